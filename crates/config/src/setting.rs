//! One named value from any dialect, with its place in the file.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use ferrymq_uri::Value;
pub(crate) use ferrymq_uri::display_size;

use crate::diagnostics::{NOWHERE, Report};

/// Puts a setting into `Target`.
pub(crate) type Apply<Target> = fn(&mut Target, &Setting, &mut Report) -> Outcome;

/// The error is the message that refuses the setting.
pub(crate) type Outcome = Result<(), String>;

const MAX_PROPERTY_NAME_BYTES: usize = 255;

pub(crate) struct Setting<'a> {
    pub name: &'a str,
    /// The value, with escapes and placeholders resolved.
    pub text: &'a str,
    /// Where the value starts in the file.
    pub at: usize,
    /// The value as the file spells it, to find the place of a part of it.
    pub spelling: &'a str,
}

/// A value that a later check may have to point at.
#[derive(Clone)]
pub(crate) struct Placed<T> {
    pub value: T,
    pub at: usize,
}

impl<'a> Setting<'a> {
    /// One that stands in no file.
    pub fn given(name: &'a str, text: &'a str) -> Self {
        Self { name, text, at: NOWHERE, spelling: "" }
    }

    pub fn apply<T>(&self, apply: Apply<T>, target: &mut T, report: &mut Report) {
        report.applying(self.at, self.name, |report| {
            let outcome = if self.text.contains(char::REPLACEMENT_CHARACTER) {
                Err(self
                    .invalid("has bytes that are invalid in the file's encoding; save it as UTF-8"))
            } else {
                apply(target, self, report)
            };
            if let Err(message) = outcome {
                report.refuse(self.at, message);
            }
        });
    }

    pub fn placed<T>(&self, value: T) -> Option<Placed<T>> {
        Some(Placed { value, at: self.at })
    }

    pub fn invalid(&self, cause_and_fix: impl Display) -> String {
        self.value().invalid(cause_and_fix)
    }

    /// For a setting that cannot take effect, because of another.
    pub fn not_needed(&self, why: &str, report: &mut Report) {
        report.notice(self.at, format!("`{}` is not needed: {why}", self.name));
    }

    pub fn line_of_text(&self) -> Result<&str, String> {
        match self.text.trim() {
            "" => Err(format!("`{}` is empty; give it a value", self.name)),
            text if text.contains(char::is_control) => Err(self.invalid(
                "has a control character; remove it (in TOML, put backslashes in 'single quotes')",
            )),
            text => Ok(text),
        }
    }

    pub fn text_or_nothing(&self) -> Result<&str, String> {
        if self.text.trim().is_empty() { Ok("") } else { self.line_of_text() }
    }

    pub fn property_name(&self) -> Result<String, String> {
        let (name, most) = (self.line_of_text()?, MAX_PROPERTY_NAME_BYTES);
        if name.len() > most {
            return Err(self.invalid(format_args!("is too long; write at most {most} bytes")));
        }
        Ok(name.to_owned())
    }

    pub fn path(&self) -> Result<PathBuf, String> {
        match self.line_of_text()? {
            text if text == "~" || text.starts_with("~/") => {
                Err(self.invalid("starts with a `~` that only a shell expands; write it in full"))
            }
            text => Ok(text.into()),
        }
    }

    /// Spring takes a `file:` URL where Classic wants a file.
    pub fn without_file_scheme(&self) -> Setting<'_> {
        let text = self.text.trim();
        let text = text.strip_prefix("file://").or(text.strip_prefix("file:")).unwrap_or(text);
        Setting { text, ..*self }
    }

    pub fn switch(&self) -> Result<Option<Placed<bool>>, String> {
        Ok(self.placed(self.boolean()?))
    }

    pub fn boolean(&self) -> Result<bool, String> {
        self.value().boolean()
    }

    pub fn one_of<T, const N: usize>(&self, choices: [(&str, T); N]) -> Result<T, String> {
        self.value().one_of(choices)
    }

    pub fn require(&self, position: bool, why: &str) -> Outcome {
        self.value().require(position, why)
    }

    pub fn integer<T>(&self, range: RangeInclusive<T>) -> Result<T, String>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        self.value().integer(range)
    }

    pub fn size(&self, range: RangeInclusive<u64>) -> Result<u64, String> {
        self.value().size(range)
    }

    fn value(&self) -> Value<'_> {
        Value { name: self.name, text: self.text }
    }
}
