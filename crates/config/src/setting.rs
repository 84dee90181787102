//! One named value from any dialect, and the spellings of booleans, numbers, sizes and paths.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::diagnostics::{Report, quote};

/// Puts a setting into `Target`.
pub(crate) type Apply<Target> = fn(&mut Target, &Setting, &mut Report) -> Outcome;

/// The error is the message that refuses the setting.
pub(crate) type Outcome = Result<(), String>;

const MAX_PROPERTY_NAME_BYTES: usize = 255;

const SIZE_UNITS: [(&str, u32); 5] = [("", 0), ("k", 10), ("m", 20), ("g", 30), ("t", 40)];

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
pub(crate) struct Placed<T> {
    pub value: T,
    pub at: usize,
}

impl Setting<'_> {
    pub fn apply<T>(&self, apply: Apply<T>, target: &mut T, report: &mut Report) {
        let outcome = if self.text.contains(char::REPLACEMENT_CHARACTER) {
            Err(self.invalid("has bytes that are invalid in the file's encoding; save it as UTF-8"))
        } else {
            apply(target, self, report)
        };
        if let Err(message) = outcome {
            report.refuse(self.at, message);
        }
    }

    pub fn placed<T>(&self, value: T) -> Option<Placed<T>> {
        Some(Placed { value, at: self.at })
    }

    pub fn invalid(&self, cause_and_fix: impl Display) -> String {
        format!("`{}` is {}, which {cause_and_fix}", self.name, quote(self.text))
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

    /// Takes the spellings that Spring does.
    pub fn boolean(&self) -> Result<bool, String> {
        match self.text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.invalid("is not a boolean; write true or false")),
        }
    }

    pub fn switch(&self) -> Result<Option<Placed<bool>>, String> {
        Ok(self.placed(self.boolean()?))
    }

    /// The meaning of one of a few words, in any case.
    pub fn one_of<T, const N: usize>(&self, choices: [(&str, T); N]) -> Result<T, String> {
        let words = choices.each_ref().map(|(word, _)| *word);
        let is_meant = |(word, _): &(&str, T)| word.eq_ignore_ascii_case(self.text.trim());
        choices.into_iter().find(is_meant).map(|(_, meaning)| meaning).ok_or_else(|| {
            let (others, last) = (words[..N - 1].join(", "), words[N - 1]);
            self.invalid(format_args!("is not known; write {others} or {last}"))
        })
    }

    /// For a switch whose one position is what FerryMQ does anyway.
    pub fn require(&self, position: bool, why: &str) -> Result<(), String> {
        if self.boolean()? == position {
            return Ok(());
        }
        Err(self.invalid(format_args!("{why}; set it to {position}, or remove it")))
    }

    pub fn integer<T>(&self, range: RangeInclusive<T>) -> Result<T, String>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        let refuse = |cause| {
            let (least, most) = (range.start(), range.end());
            self.invalid(format_args!("{cause}; write a whole number from {least} to {most}"))
        };
        let number: i128 = self.text.trim().parse().map_err(|_| refuse("is not a whole number"))?;
        let in_range = T::try_from(number).ok().filter(|number| range.contains(number));
        in_range.ok_or_else(|| refuse("is out of range"))
    }

    pub fn size(&self, range: RangeInclusive<u64>) -> Result<u64, String> {
        let Some(bytes) = parse_size(self.text) else {
            return Err(self.invalid("is not a size; write bytes, or a number with kb, mb or gb"));
        };
        let (bound, bytes) = match u64::try_from(bytes) {
            Ok(bytes) if range.contains(&bytes) => return Ok(bytes),
            Ok(bytes) if bytes < *range.start() => ("small; write at least", range.start()),
            _ => ("large; write at most", range.end()),
        };
        Err(self.invalid(format_args!("is too {bound} {}", display_size(*bytes))))
    }
}

/// Every unit is a power of 1024, as in ActiveMQ.
fn parse_size(text: &str) -> Option<u128> {
    let text = text.trim().to_ascii_lowercase();
    let unit_start = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);
    let (_, shift) = SIZE_UNITS.into_iter().find(|(prefix, shift)| {
        match unit.trim_start().strip_prefix(prefix) {
            Some("" | "b" | "byte" | "bytes") => true,
            Some("i" | "ib") => *shift > 0,
            _ => false,
        }
    })?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    // `1.000` with no unit is a thousand to some readers and one to others.
    if shift == 0 && number.contains('.') {
        return None;
    }
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.saturating_mul(1 << shift) / 10_u128.checked_pow(fraction.len().try_into().ok()?)?)
}

pub(crate) fn display_size(bytes: u64) -> String {
    match SIZE_UNITS[1..].iter().rfind(|(_, shift)| bytes.trailing_zeros() >= *shift) {
        Some((prefix, shift)) => format!("{} {}iB", bytes >> shift, prefix.to_uppercase()),
        None => format!("{bytes} bytes"),
    }
}
