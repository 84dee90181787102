//! Reads one field into the set of values that it selects.

use crate::CronError;

pub const MINUTE: Field = Field { name: "minute", first: 0, last: 59, excess: Excess::Ignored };
pub const HOUR: Field = Field { name: "hour", first: 0, last: 23, excess: Excess::Ignored };
pub const DAY: Field = Field { name: "day of month", first: 1, last: 31, excess: Excess::Ignored };
pub const MONTH: Field = Field { name: "month", first: 1, last: 12, excess: Excess::Refused };
pub const WEEKDAY: Field = Field { name: "day of week", first: 0, last: 6, excess: Excess::Wraps };

/// Bit n stands for the value n.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Values(u64);

impl Values {
    pub fn contains(self, value: i8) -> bool {
        self.0 >> value & 1 == 1
    }

    pub fn first_from(self, value: i8) -> Option<i8> {
        let rest = self.0 >> value;
        (rest != 0).then(|| value + rest.trailing_zeros() as i8)
    }
}

pub struct Field {
    name: &'static str,
    first: u32,
    last: u32,
    excess: Excess,
}

/// What becomes of the value just past a field's last.
#[derive(PartialEq)]
enum Excess {
    /// Classic takes ranges such as 0-60.
    Ignored,
    /// Sunday is 7 as well as 0.
    Wraps,
    Refused,
}

impl Field {
    pub fn all(&self) -> Values {
        Values(span(self.first, self.last))
    }

    pub fn parse(&self, text: &str) -> Result<Values, CronError> {
        // In Classic a step filters the whole list, and counts from zero, not from a range's start.
        let (list, step) = text.split_once('/').unwrap_or((text, "1"));
        let mut bits = 0;
        for item in list.split(',').filter(|item| !item.is_empty()) {
            bits |= self.item(item)?;
        }
        bits &= self.multiples(step)?;
        if self.excess == Excess::Wraps {
            bits |= bits >> (self.last + 1);
        }
        bits &= self.all().0;
        if bits == 0 {
            let Self { name: field, first, last, .. } = *self;
            return Err(CronError::Empty { field, text: text.into(), first, last });
        }
        Ok(Values(bits))
    }

    fn item(&self, text: &str) -> Result<u64, CronError> {
        if matches!(text, "*" | "?") {
            return Ok(self.all().0);
        }
        let Self { name: field, first, last, .. } = *self;
        let allowed = first..=last + u32::from(self.excess != Excess::Refused);
        let number = |digits: &str| digits.parse().ok().filter(|value| allowed.contains(value));
        let (low, high) = text.split_once('-').unwrap_or((text, text));
        match (number(low), number(high)) {
            (Some(low), Some(high)) => Ok(span(low, high)),
            _ => Err(CronError::Value { field, text: text.into(), first, last }),
        }
    }

    fn multiples(&self, step: &str) -> Result<u64, CronError> {
        match step.parse() {
            Ok(step @ 1..) => Ok((0..u64::BITS).step_by(step).map(|value| 1 << value).sum()),
            _ => Err(CronError::Step { field: self.name, text: step.into() }),
        }
    }
}

/// Empty if the bounds are the wrong way round.
fn span(low: u32, high: u32) -> u64 {
    (u64::MAX << low) & (u64::MAX >> (63 - high))
}
