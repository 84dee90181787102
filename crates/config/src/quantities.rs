//! Counts, times and factors, with the bounds that all settings share.

use crate::setting::Setting;

/// Far beyond any machine, and low enough that sums of sizes cannot overflow.
pub(crate) const MAX_MEMORY_BYTES: u64 = 1 << 50;
/// The protocols carry counts as signed 32-bit numbers.
const MAX_COUNT: u32 = i32::MAX as u32;
/// A century, so that adding a duration to a time cannot overflow.
pub(crate) const MAX_MILLISECONDS: u64 = 100 * 365 * 24 * 3600 * 1000;
const MAX_FACTOR: f64 = 1_000_000.0;

impl Setting<'_> {
    pub fn is_negative(&self) -> bool {
        self.text.trim().parse::<i64>().is_ok_and(i64::is_negative)
    }

    pub fn count(&self) -> Result<u32, String> {
        self.integer(0..=MAX_COUNT)
    }

    /// -1 is no limit.
    pub fn count_or_unlimited(&self) -> Result<Option<u32>, String> {
        Ok(self.integer(-1..=i64::from(MAX_COUNT))?.try_into().ok())
    }

    /// -1 is never.
    pub fn milliseconds_or_never(&self) -> Result<Option<u64>, String> {
        Ok(self.integer(-1..=i128::from(MAX_MILLISECONDS))?.try_into().ok())
    }

    /// Classic takes -1 as it does 0.
    pub fn milliseconds(&self) -> Result<u64, String> {
        Ok(self.milliseconds_or_never()?.unwrap_or(0))
    }

    /// Both 0 and -1 turn it off.
    pub fn milliseconds_or_off(&self) -> Result<Option<u64>, String> {
        Ok(self.milliseconds_or_never()?.filter(|ms| *ms > 0))
    }

    /// At least a millisecond.
    pub fn period(&self) -> Result<u64, String> {
        self.integer(1..=MAX_MILLISECONDS)
    }

    /// A factor such as 1.5, to the nearest thousandth.
    pub fn thousandths(&self) -> Result<u32, String> {
        match self.text.trim().parse::<f64>() {
            Ok(factor) if (0.0..=MAX_FACTOR).contains(&factor) => {
                Ok((factor * 1000.0).round() as u32)
            }
            _ => Err(self.invalid(format_args!(
                "is not a factor; write a number such as 1.5, from 0 to {MAX_FACTOR}"
            ))),
        }
    }
}
