//! The outcome of reading a configuration.

use std::path::PathBuf;

use crate::diagnostics::{ConfigError, Finding, Report, Verdict};
use crate::export::{self, Asked, Purpose};
use crate::machine::Machine;
use crate::{AskedLimits, Config};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loaded {
    pub config: Config,
    /// One line for each setting that is not needed, or that was adjusted.
    pub notices: Vec<String>,
    /// One line for each limit that the machine cannot meet, and each setting that risks messages.
    pub warnings: Vec<String>,
    /// Those that were read, and those that would have been if they were there.
    pub files: Vec<PathBuf>,
    pub asked: AskedLimits,
}

pub struct Examination {
    /// In the order of the files.
    pub findings: Vec<Finding>,
    /// As in [`Loaded`].
    pub files: Vec<PathBuf>,
    /// `None` if a setting was refused.
    finished: Option<(Config, Asked)>,
    machine: Machine,
    unveiled: Vec<crate::secrets::Unveiled>,
}

impl Examination {
    /// `finished` may be missing only when something was refused.
    pub(crate) fn new(
        finished: Option<(Config, Asked)>,
        machine: Machine,
        mut report: Report,
    ) -> Self {
        let finished = finished.filter(|_| !report.has_refused());
        let unveiled = std::mem::take(&mut report.secrets.unveiled);
        let (findings, files) = report.conclude();
        Self { findings, files, finished, machine, unveiled }
    }

    /// The settings in force as TOML, with the defaults and without secrets.
    pub fn show(&self) -> Result<String, String> {
        let (config, asked) = self.valid()?;
        Ok(export::write(config, asked, Purpose::Show))
    }

    /// A `ferrymq.toml` that has been read back and found to give the same settings.
    pub fn convert(&self) -> Result<String, String> {
        let (config, asked) = self.valid()?;
        let text = export::write(config, asked, Purpose::Convert);
        export::proof::check(&text, config, self.machine)?;
        export::write_veiled(config, asked, &self.unveiled)
    }

    /// Even if something would keep it from starting here.
    pub fn config(&self) -> Result<&Config, String> {
        self.valid().map(|(config, _)| config)
    }

    /// Even if its files are missing.
    pub fn login(&self) -> Option<&ferrymq_login::LoginSettings> {
        Some(&self.finished.as_ref()?.0.security.as_ref()?.login)
    }

    /// Adds what a start would find wrong with its directories, as far as looking can tell.
    pub fn check_directories(&mut self) {
        let Some((config, _)) = &self.finished else { return };
        let problems = config.unusable_paths(crate::directories::ask_permission);
        self.findings.extend(problems.into_iter().chain(config.unusable_log()).map(|message| {
            Finding {
                verdict: Verdict::Obstructed,
                file: None,
                position: None,
                message,
                excerpt: None,
            }
        }));
    }

    fn valid(&self) -> Result<&(Config, Asked), String> {
        self.finished.as_ref().ok_or_else(|| ConfigError::new(&self.problems(), &[]).to_string())
    }

    pub fn problems(&self) -> Vec<&Finding> {
        self.findings.iter().filter(|it| it.verdict.stops_the_start()).collect()
    }

    /// What the broker starts with.
    pub fn conclude(self) -> Result<Loaded, ConfigError> {
        let error = ConfigError::new(&self.problems(), &self.files);
        let is_accepted = self.problems().is_empty();
        let (config, asked) = self.finished.filter(|_| is_accepted).ok_or(error)?;
        let lines = |verdicts: &[Verdict]| {
            let chosen = self.findings.iter().filter(|it| verdicts.contains(&it.verdict));
            chosen.map(Finding::to_string).collect()
        };
        let notices = lines(&[Verdict::Notice, Verdict::NotNeeded]);
        Ok(Loaded {
            config,
            notices,
            warnings: lines(&[Verdict::Warning]),
            files: self.files,
            asked: AskedLimits::of(&asked),
        })
    }
}
