//! Collects problems and notices while a file is read, and words them with their places.

mod lines;

use std::path::Path;

use ferrymq_uri::safe_text::escape;
pub(crate) use ferrymq_uri::safe_text::{quote, shorten};
use lines::Lines;

use crate::{Config, Loaded};

/// More problems than this are only counted.
const MAX_PROBLEMS_SHOWN: usize = 200;

/// A byte offset into the decoded text, or `None` for what no line of the file says.
pub(crate) type Place = Option<usize>;

/// The offset of a setting that a program or a URI gave.
pub(crate) const NOWHERE: usize = usize::MAX;

/// Every problem of a configuration, in the order of the file, ready to print.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", problems.join("\n"))]
pub struct ConfigError {
    problems: Vec<String>,
}

impl ConfigError {
    pub(crate) fn about_file(file: &Path, cause: &str) -> Self {
        Self { problems: vec![escape(&format!("{}: {cause}", file.display()))] }
    }
}

#[derive(Default)]
pub(crate) struct Report {
    problems: Vec<(Place, String)>,
    notices: Vec<(Place, String)>,
    warnings: Vec<(Place, String)>,
}

impl Report {
    /// Stops the start. The message names the thing, the cause and the fix.
    pub fn refuse(&mut self, at: impl Into<Place>, message: impl Into<String>) {
        self.problems.push((at.into().filter(|at| *at != NOWHERE), message.into()));
    }

    pub fn notice(&mut self, at: impl Into<Place>, message: impl Into<String>) {
        self.notices.push((at.into().filter(|at| *at != NOWHERE), message.into()));
    }

    /// For what the operator should act on, though the broker starts.
    pub fn warn(&mut self, at: impl Into<Place>, message: impl Into<String>) {
        self.warnings.push((at.into().filter(|at| *at != NOWHERE), message.into()));
    }

    /// `config` may be missing only when something was refused.
    pub fn conclude(
        mut self,
        file: Option<&Path>,
        text: &str,
        config: Option<Config>,
    ) -> Result<Loaded, ConfigError> {
        let lines = Lines::new(text);
        let headline = |position: String, message: &str| match file {
            Some(file) => escape(&format!("{}{position}: {message}", file.display())),
            None => escape(message),
        };
        if let Some(config) = config.filter(|_| self.problems.is_empty()) {
            let [notices, warnings] = [self.notices, self.warnings].map(|mut remarks| {
                remarks.sort_by_key(|(at, _)| *at);
                let line =
                    |at: Place| at.map_or(String::new(), |at| format!(":{}", lines.number(at)));
                remarks.iter().map(|(at, message)| headline(line(*at), message)).collect()
            });
            return Ok(Loaded { config, notices, warnings });
        }

        self.problems.sort_by_key(|(at, _)| *at);
        let shown = self.problems.iter().take(MAX_PROBLEMS_SHOWN).map(|(at, message)| match *at {
            Some(at) => {
                let position = format!(":{}:{}", lines.number(at), lines.column(at));
                format!("{}\n{}", headline(position, message), lines.excerpt(at))
            }
            None => headline(String::new(), message),
        });
        let mut problems: Vec<String> = shown.collect();
        if self.problems.len() > problems.len() {
            problems.push(format!("and {} more problems", self.problems.len() - problems.len()));
        }
        Err(ConfigError { problems })
    }
}
