//! Collects problems and notices while files are read, and words them with their places.

mod findings;
mod lines;
mod sources;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub(crate) use ferrymq_uri::safe_text::{quote, shorten};
pub use findings::{ConfigError, Finding, Verdict};
use lines::{HIDDEN, Lines};
pub(crate) use sources::Source;
use sources::{Sources, Text};

/// A place in a [`Source`], or `None` for what no line says.
pub(crate) type Place = Option<usize>;

/// The place of a setting that a program or a URI gave.
pub(crate) const NOWHERE: usize = usize::MAX;

/// The words by which a notice tells that a setting has no effect.
pub(crate) const NOT_NEEDED: &str = " is not needed";

#[derive(Default)]
pub(crate) struct Report {
    sources: Sources,
    remarks: Vec<(Verdict, Place, String)>,
    concealed: Vec<usize>,
    /// Where a text starts that says again what has been read.
    repetition: Option<usize>,
    pub secrets: crate::secrets::Secrets,
    #[cfg(test)]
    pub consulted: Vec<crate::survey::Consulted>,
}

impl Report {
    /// Reads a file of the configuration. The error is the cause and the fix, without the path.
    pub fn open(&mut self, path: &Path) -> Result<Source, String> {
        self.sources.open(path)
    }

    /// For a file that may be left out. It is `None` if there is none, or it is refused.
    pub fn open_if_present(&mut self, path: &Path) -> Option<Source> {
        self.sources.watch(path);
        let opened = path.exists().then(|| self.open(path))?;
        opened.map_err(|cause| self.refuse_file(path, cause)).ok()
    }

    /// Gives places to a text that is in no file. Messages about it start with `name`.
    pub fn invent(&mut self, name: impl Into<PathBuf>, text: String) -> Source {
        self.sources.add(Text { name: name.into(), content: None }, text)
    }

    /// Like [`invent`](Self::invent), for the last text, which restates the earlier ones. Only
    /// refusals are reported of it.
    pub fn repeat(&mut self, name: &Path, text: String) -> Source {
        let source = self.invent(name, text);
        self.repetition = Some(source.start);
        source
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.sources.texts.iter().any(|it| it.content.as_ref().is_some_and(|it| it.contains(word)))
    }

    /// No excerpt shows the line, which may hold a secret under any name.
    pub fn conceal(&mut self, at: usize) {
        self.concealed.push(at);
    }

    pub fn has_refused(&self) -> bool {
        self.remarks.iter().any(|(verdict, ..)| *verdict == Verdict::Refused)
    }

    /// Makes one text of parts of others. Each comes with its place.
    pub fn join(&mut self, parts: &[(usize, String)]) -> Source {
        self.sources.join(parts)
    }

    pub fn refuse_file(&mut self, path: &Path, cause: String) {
        let at = self.invent(path, String::new()).start;
        self.refuse(at, cause);
    }

    /// Stops the start. The message names the thing, the cause and the fix.
    pub fn refuse(&mut self, at: impl Into<Place>, message: impl Into<String>) {
        self.add(Verdict::Refused, at.into(), message.into());
    }

    /// Stops the start for what is on the disk, though the settings are valid.
    pub fn obstruct(&mut self, at: impl Into<Place>, message: impl Into<String>) {
        self.add(Verdict::Obstructed, at.into(), message.into());
    }

    /// For a setting that is [`NOT_NEEDED`], or that was adjusted.
    pub fn notice(&mut self, at: impl Into<Place>, message: impl Into<String>) {
        let message = message.into();
        let is_unneeded = message.contains(NOT_NEEDED);
        self.add(
            if is_unneeded { Verdict::NotNeeded } else { Verdict::Notice },
            at.into(),
            message,
        );
    }

    /// For what the operator should act on, though the broker starts.
    pub fn warn(&mut self, at: impl Into<Place>, message: impl Into<String>) {
        self.add(Verdict::Warning, at.into(), message.into());
    }

    /// Counts the setting as applied, unless `apply` refuses it or finds it not needed.
    pub fn applying(&mut self, at: usize, name: &str, apply: impl FnOnce(&mut Self)) {
        let before = self.remarks.len();
        apply(self);
        // A part of a value, such as one option of a URI, has a place of its own.
        let had_effect = |(verdict, place, _): &(Verdict, Place, String)| match verdict {
            Verdict::NotNeeded => *place != Some(at),
            other => !other.stops_the_start(),
        };
        if self.remarks[before..].iter().all(had_effect) {
            self.add(Verdict::Applied, Some(at), name.to_owned());
        }
    }

    /// `FILE:LINE: `, with which a later message about this place can start.
    pub fn prefix(&self, at: usize) -> Option<String> {
        let (text, offset) = self.sources.locate(at)?;
        let Text { name, content } = &self.sources.texts[text];
        let line = content.as_deref().map(|it| format!(":{}", Lines::new(it).number(offset)));
        let prefix = format!("{}{}: ", name.display(), line.unwrap_or_default());
        Some(ferrymq_uri::safe_text::escape(&prefix))
    }

    fn add(&mut self, verdict: Verdict, at: Place, message: String) {
        let is_repeated = self.repetition.is_some_and(|start| at.is_none_or(|at| at >= start));
        if verdict == Verdict::Refused || !is_repeated {
            self.remarks.push((verdict, at.filter(|at| *at != NOWHERE), message));
        }
    }

    /// The findings in the order of the files, and the files that were read or looked for.
    pub fn conclude(self) -> (Vec<Finding>, Vec<PathBuf>) {
        let Self { sources, remarks, concealed, .. } = self;
        let locate = |(verdict, at, message): (Verdict, Place, String)| {
            (at.and_then(|at| sources.locate(at)), verdict, message)
        };
        let mut remarks = Vec::from_iter(remarks.into_iter().map(locate));
        remarks.sort_by_key(|(at, ..)| *at);
        // A file that is included twice has its faults once.
        remarks.dedup();
        let lines =
            Vec::from_iter(sources.texts.iter().map(|it| it.content.as_deref().map(Lines::new)));
        let line_of =
            |(text, offset): (usize, usize)| Some((text, lines[text].as_ref()?.number(offset)));
        let concealed = HashSet::<_>::from_iter(
            concealed.iter().filter_map(|at| line_of(sources.locate(*at)?)),
        );
        let main_file = sources.files.first();
        let word = |(at, verdict, message): (Option<(usize, usize)>, Verdict, String)| {
            let file = at.map(|(text, _)| &sources.texts[text].name).or(main_file).cloned();
            let line = at.and_then(|(text, offset)| Some((lines[text].as_ref()?, offset)));
            let position = line.map(|(lines, at)| (lines.number(at), lines.column(at)));
            let is_concealed = at.and_then(line_of).is_some_and(|it| concealed.contains(&it));
            let show = |(it, at): (&Lines, usize)| {
                if is_concealed { HIDDEN.to_owned() } else { it.excerpt(at) }
            };
            let excerpt = line.filter(|_| verdict.stops_the_start()).map(show);
            Finding { verdict, file, position, message, excerpt }
        };
        (remarks.into_iter().map(word).collect(), sources.files.clone())
    }
}
