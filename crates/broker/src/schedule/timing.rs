//! When a job fires, and the message properties that say so.

use ferrymq_cron::Cron;
use ferrymq_message::{Format, Message, Operand};

use super::JOB_ID_PROPERTY;
use crate::BrokerError;

const DELAY: &str = "AMQ_SCHEDULED_DELAY";
const PERIOD: &str = "AMQ_SCHEDULED_PERIOD";
const REPEAT: &str = "AMQ_SCHEDULED_REPEAT";
const CRON: &str = "AMQ_SCHEDULED_CRON";
pub(super) const PROPERTIES: &[&str] = &[DELAY, PERIOD, REPEAT, CRON];
/// Far enough to be never, and near enough to be added to any time.
const MAX_SPAN_MS: u64 = 1 << 60;

/// A run is one delivery and its repeats.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schedule {
    /// Before a run. Without it, a run starts after one period.
    pub delay_ms: u64,
    pub period_ms: u64,
    /// `None` is without end.
    pub repeats: Option<u32>,
    /// A run follows each time that this matches, in place of one that follows the send.
    pub cron: Option<Box<str>>,
}

impl Schedule {
    /// What the names of the properties start with.
    pub const PROPERTY_PREFIX: &str = "AMQ_SCHEDULED_";

    pub fn once_after(delay_ms: u64) -> Self {
        Self { delay_ms, period_ms: 0, repeats: Some(0), cron: None }
    }

    /// Reads the `AMQ_SCHEDULED_…` properties.
    pub fn of(format: &dyn Format, message: &Message) -> Result<Option<Self>, BrokerError> {
        let number = |name| integer_property(format, message, name);
        if format.property(message, JOB_ID_PROPERTY) != Operand::Null {
            return Ok(None);
        }
        let (delay, period, cron) =
            (number(DELAY)?, number(PERIOD)?, format.property(message, CRON));
        if delay.is_none() && period.is_none() && cron == Operand::Null {
            return Ok(None);
        }
        let span_ms = |span: Option<i64>| span.unwrap_or(0).try_into().unwrap_or(0);
        let repeats = u64::try_from(number(REPEAT)?.unwrap_or(0)).ok();
        Ok(Some(Self {
            delay_ms: span_ms(delay),
            period_ms: span_ms(period),
            repeats: repeats.map(|count| count.try_into().unwrap_or(u32::MAX)),
            cron: cron.to_text().filter(|text| !text.trim().is_empty()).map(Box::from),
        }))
    }

    pub(crate) fn check(&self, max_repeats: u32, now_ms: u64) -> Result<(), BrokerError> {
        if let Some(count) = self.repeats.filter(|count| *count > max_repeats) {
            return Err(BrokerError::TooManyRepeats { count, limit: max_repeats });
        }
        match self.cron.as_deref().map(Cron::parse).transpose()? {
            Some(cron) if cron.next_after(now_ms).is_none() => Err(BrokerError::CronNeverMatches),
            _ => Ok(()),
        }
    }

    pub(super) fn fires_once(&self) -> bool {
        self.repeats == Some(0) && self.cron.is_none()
    }

    pub(super) fn first_due_ms(&self, now_ms: u64) -> u64 {
        self.next_match_ms(now_ms).unwrap_or(now_ms) + self.lead_ms()
    }

    /// After a delivery: when the next is due, and the repeats that are left then. Deliveries
    /// that were missed are not made up for.
    pub(super) fn next(
        &self,
        due_ms: u64,
        left: Option<u32>,
        now_ms: u64,
    ) -> Option<(u64, Option<u32>)> {
        if left == Some(0) {
            let matched_ms = self.next_match_ms(now_ms.saturating_sub(self.lead_ms()))?;
            return Some((matched_ms + self.lead_ms(), self.repeats));
        }
        let period_ms = self.period_ms.clamp(1, MAX_SPAN_MS);
        let from_ms = if due_ms + period_ms > now_ms { due_ms } else { now_ms };
        Some((from_ms + period_ms, left.map(|left| left - 1)))
    }

    fn lead_ms(&self) -> u64 {
        if self.delay_ms > 0 { self.delay_ms } else { self.period_ms }.min(MAX_SPAN_MS)
    }

    fn next_match_ms(&self, after_ms: u64) -> Option<u64> {
        Cron::parse(self.cron.as_deref()?).ok()?.next_after(after_ms)
    }
}

/// An integer, or a text that spells one.
pub(super) fn integer_property(
    format: &dyn Format,
    message: &Message,
    name: &'static str,
) -> Result<Option<i64>, BrokerError> {
    match format.property(message, name) {
        Operand::Null => Ok(None),
        value => value.to_integer().map(Some).ok_or(BrokerError::NotAnInteger { property: name }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fires `late_ms` after each due time.
    fn due_times(schedule: &Schedule, late_ms: u64) -> Vec<u64> {
        let first = (schedule.first_due_ms(1000), schedule.repeats);
        let next = |(due_ms, left): &(u64, _)| schedule.next(*due_ms, *left, due_ms + late_ms);
        std::iter::successors(Some(first), next).map(|(due_ms, _)| due_ms).take(5).collect()
    }

    #[test]
    fn repeats_keep_their_rhythm_unless_one_is_missed() {
        let schedule = Schedule { delay_ms: 50, period_ms: 100, repeats: Some(2), cron: None };
        assert_eq!(due_times(&schedule, 30), [1050, 1150, 1250]);
        assert_eq!(due_times(&schedule, 500), [1050, 1650, 2250]);
        assert_eq!(due_times(&Schedule::once_after(u64::MAX), 0), [1000 + MAX_SPAN_MS]);
    }

    #[test]
    fn each_match_of_a_cron_expression_starts_a_run() {
        let cron = Some("* * * * *".into());
        let runs = Schedule { delay_ms: 5, period_ms: 100, repeats: Some(1), cron };
        assert_eq!(due_times(&runs, 0), [60_005, 60_105, 120_005, 120_105, 180_005]);
        let delayed = Schedule { delay_ms: 150_000, repeats: Some(0), ..runs };
        assert_eq!(due_times(&delayed, 0)[..3], [210_000, 270_000, 330_000]);
    }
}
