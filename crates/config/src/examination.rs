//! The outcome of reading a configuration.

use std::path::PathBuf;

use crate::Config;
use crate::diagnostics::{ConfigError, Finding, Report, Verdict};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loaded {
    pub config: Config,
    /// One line for each setting that is not needed, or that was adjusted.
    pub notices: Vec<String>,
    /// One line for each limit that the machine cannot meet, and each setting that risks messages.
    pub warnings: Vec<String>,
    /// Those that were read, and those that would have been if they were there.
    pub files: Vec<PathBuf>,
}

pub struct Examination {
    /// In the order of the files.
    pub findings: Vec<Finding>,
    /// As in [`Loaded`].
    pub files: Vec<PathBuf>,
    /// `None` if a setting was refused.
    pub config: Option<Config>,
}

impl Examination {
    /// `config` may be missing only when something was refused.
    pub(crate) fn new(config: Option<Config>, report: Report) -> Self {
        let (findings, files) = report.conclude();
        let config = config.filter(|_| findings.iter().all(|it| it.verdict != Verdict::Refused));
        Self { findings, files, config }
    }

    pub fn problems(&self) -> Vec<&Finding> {
        self.findings.iter().filter(|it| it.verdict.stops_the_start()).collect()
    }

    /// What the broker starts with.
    pub fn conclude(self) -> Result<Loaded, ConfigError> {
        let error = ConfigError::new(&self.problems(), &self.files);
        let is_accepted = self.problems().is_empty();
        let config = self.config.filter(|_| is_accepted).ok_or(error)?;
        let lines = |verdicts: &[Verdict]| {
            let chosen = self.findings.iter().filter(|it| verdicts.contains(&it.verdict));
            chosen.map(Finding::to_string).collect()
        };
        let notices = lines(&[Verdict::Notice, Verdict::NotNeeded]);
        Ok(Loaded { config, notices, warnings: lines(&[Verdict::Warning]), files: self.files })
    }
}
