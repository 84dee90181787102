//! What there is to say about a configuration, with its file, line and excerpt.

use std::fmt;
use std::path::PathBuf;

use ferrymq_uri::safe_text::escape;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It stops the start.
    Refused,
    /// It stops the start, for what is on the disk and not for what the file says.
    Obstructed,
    Warning,
    /// A setting was adjusted.
    Notice,
    NotNeeded,
    /// The message is the setting's name.
    Applied,
}

impl Verdict {
    pub fn stops_the_start(self) -> bool {
        matches!(self, Self::Refused | Self::Obstructed)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub verdict: Verdict,
    /// Or the name of the variable that it is about.
    pub file: Option<PathBuf>,
    /// The line and the column, from 1.
    pub position: Option<(usize, usize)>,
    /// The thing, the cause and the fix.
    pub message: String,
    /// The line and a caret under it, for what stops the start.
    pub excerpt: Option<String>,
}

impl Finding {
    /// The way out, which follows the first semicolon that is not in a quoted value.
    pub fn fix(&self) -> Option<&str> {
        let is_outside = |at: &usize| self.message[..*at].matches('`').count().is_multiple_of(2);
        let at = self.message.match_indices("; ").map(|(at, _)| at).find(is_outside)?;
        Some(&self.message[at + 2..])
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = match self.position {
            Some((line, column)) if self.excerpt.is_some() => format!(":{line}:{column}"),
            Some((line, _)) => format!(":{line}"),
            None => String::new(),
        };
        let origin = self.file.as_ref().map(|file| format!("{}{position}: ", file.display()));
        f.write_str(&escape(&(origin.unwrap_or_default() + &self.message)))?;
        self.excerpt.iter().try_for_each(|excerpt| write!(f, "\n{excerpt}"))
    }
}

/// Every problem of a configuration, in the order of its files, ready to print.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", problems.join("\n"))]
pub struct ConfigError {
    problems: Vec<String>,
    files: Vec<PathBuf>,
}

impl ConfigError {
    /// More problems than this are only counted.
    pub const MAX_SHOWN: usize = 200;

    pub(crate) fn new(problems: &[&Finding], files: &[PathBuf]) -> Self {
        let mut shown =
            Vec::from_iter(problems.iter().take(Self::MAX_SHOWN).map(|it| it.to_string()));
        if problems.len() > shown.len() {
            shown.push(format!("and {} more problems", problems.len() - shown.len()));
        }
        Self { problems: shown, files: files.to_vec() }
    }

    /// Those that were read or looked for.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }
}
