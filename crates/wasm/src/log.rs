//! A module's own lines in the broker's log.

use std::time::{Duration, Instant};

use ferrymq_uri::safe_text::escape;
use parking_lot::Mutex;
use tracing::{Level, debug, error, info, warn};

const LINES_PER_PERIOD: u64 = 20;
const PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Log(Mutex<Allowance>);

#[derive(Default)]
struct Allowance {
    ends_at: Option<Instant>,
    lines: u64,
}

pub(crate) fn level(number: u32) -> Result<Level, String> {
    let levels = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG];
    let level = levels.get(number as usize).copied();
    level.ok_or_else(|| format!("{number} is no level; pass 0 for an error, up to 3 for debugging"))
}

impl Log {
    pub fn write(&self, name: &str, level: Level, text: &str) {
        // Lines that nobody would see must not crowd out the others.
        if level == Level::DEBUG && !tracing::enabled!(Level::DEBUG) {
            return;
        }
        let Some(dropped) = self.0.lock().admit(Instant::now()) else { return };
        if dropped > 0 {
            warn!(
                "the plugin '{name}' logs more than {LINES_PER_PERIOD} lines a second, so \
                 {dropped} were left out"
            );
        }
        let line = format!("the plugin '{name}' says: {}", escape(text));
        match level {
            Level::ERROR => error!("{line}"),
            Level::WARN => warn!("{line}"),
            Level::INFO => info!("{line}"),
            _ => debug!("{line}"),
        }
    }
}

impl Allowance {
    /// If a line may be written, how many before it were not.
    fn admit(&mut self, now: Instant) -> Option<u64> {
        let mut dropped = 0;
        if self.ends_at.is_none_or(|end| now >= end) {
            dropped = self.lines.saturating_sub(LINES_PER_PERIOD);
            *self = Self { ends_at: Some(now + PERIOD), lines: 0 };
        }
        self.lines += 1;
        (self.lines <= LINES_PER_PERIOD).then_some(dropped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_off_and_counted_in_the_next_period() {
        let (mut allowance, start) = (Allowance::default(), Instant::now());
        assert_eq!((0..50).filter_map(|_| allowance.admit(start)).count(), 20);
        assert_eq!(allowance.admit(start + PERIOD / 2), None);
        assert_eq!(allowance.admit(start + PERIOD), Some(31));
        assert_eq!(allowance.admit(start + PERIOD), Some(0));
    }
}
