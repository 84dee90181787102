//! The spellings of booleans, numbers, times and sizes. Each error is a whole message.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::safe_text::quote;

const SIZE_UNITS: [(&str, u32); 5] = [("", 0), ("k", 10), ("m", 20), ("g", 30), ("t", 40)];

pub struct Value<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Value<'_> {
    pub fn invalid(&self, cause_and_fix: impl Display) -> String {
        format!("`{}` is {}, which {cause_and_fix}", self.name, quote(self.text))
    }

    /// Takes the spellings that Spring does.
    pub fn boolean(&self) -> Result<bool, String> {
        match self.text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.invalid("is not a boolean; write true or false")),
        }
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

    /// ActiveMQ takes a negative time as 0, and people write -1 for "off".
    pub fn milliseconds(&self) -> Result<u64, String> {
        match self.text.trim().parse::<i64>() {
            Ok(..0) => Ok(0),
            _ => self.integer(0..=i32::MAX as u64),
        }
    }

    /// In milliseconds. 0 or less is no limit.
    pub fn time_limit(&self) -> Result<Option<Duration>, String> {
        Ok(Some(self.milliseconds()?).filter(|ms| *ms > 0).map(Duration::from_millis))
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

pub fn display_size(bytes: u64) -> String {
    match SIZE_UNITS[1..].iter().rfind(|(_, shift)| bytes.trailing_zeros() >= *shift) {
        Some((prefix, shift)) => format!("{} {}iB", bytes >> shift, prefix.to_uppercase()),
        None => format!("{bytes} bytes"),
    }
}
