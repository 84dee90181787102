//! The plugin that schedules a rejected message to come back to its queue.

use ferrymq_message::Value;

use crate::dead_letters::{Cause, DeadLetter, Fate};
use crate::schedule::{NewJob, Return};
use crate::{Broker, RedeliveryPolicy, RedeliverySettings, Schedule};

pub(crate) const DELAY_PROPERTY: &str = "redeliveryDelay";

impl RedeliveryPolicy {
    pub(crate) fn delay_ms(&self, earlier_redeliveries: u32) -> u64 {
        if earlier_redeliveries == 0 {
            return self.first_delay_ms;
        }
        let mut delay_ms = self.delay_ms as f64;
        if self.back_off_thousandths > 1000 && self.first_delay_ms > 0 {
            let factor = f64::from(self.back_off_thousandths) / 1000.0;
            let longest_ms = self.max_delay_ms.map_or(u64::MAX, |it| it.max(self.delay_ms));
            let grown_ms = self.first_delay_ms as f64 * factor.powf(earlier_redeliveries.into());
            delay_ms = grown_ms.min(longest_ms as f64);
        }
        let jitter = f64::from(self.jitter_percent) / 100.0 * (2.0 * fastrand::f64() - 1.0);
        (delay_ms * (1.0 + jitter)).round() as u64
    }
}

impl RedeliverySettings {
    pub(super) fn judge(&self, letter: &DeadLetter) -> Option<Fate> {
        let Cause::Rejected(_) = letter.cause else { return None };
        let (source, count) = (&letter.site.target, letter.item.entry.delivery_count);
        let passes_on = match self.rules.iter().find(|(scope, _)| scope.covers(source)) {
            Some((_, policy)) if policy.max_redeliveries.is_none_or(|max| count < max) => {
                return Some(Fate::Redelivered { delay_ms: policy.delay_ms(count) });
            }
            Some(_) => self.passes_on_exhausted,
            None => self.passes_on_uncovered,
        };
        (!passes_on).then_some(Fate::Dropped)
    }
}

impl Broker {
    /// `None` without a body, which is when its queue has been deleted.
    pub(crate) fn redelivery(&self, letter: &DeadLetter, delay_ms: u64) -> Option<NewJob> {
        let entry = &letter.item.entry;
        let mut message = letter.item.body.as_ref()?.message.clone();
        message.header.expires_at = entry.expires_at;
        let delay =
            (DELAY_PROPERTY.to_owned(), Value::Long(delay_ms.try_into().unwrap_or(i64::MAX)));
        let delay = matches!(letter.cause, Cause::Rejected(_)).then_some(delay);
        self.bake(&mut message, entry.overlay.as_deref(), Vec::from_iter(delay));
        let job = NewJob::new(
            self,
            letter.site.target.clone(),
            Schedule::once_after(delay_ms),
            self.hold(message),
        );
        let delivery_count = entry.delivery_count.saturating_add(1);
        Some(job.returning(Return { queue: letter.source.id(), delivery_count }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_back_off_to_their_maximum_and_stay_within_their_jitter() {
        let steady = RedeliveryPolicy { first_delay_ms: 500, delay_ms: 2000, ..Default::default() };
        assert_eq!([0, 1, 9].map(|count| steady.delay_ms(count)), [500, 2000, 2000]);
        let growing =
            RedeliveryPolicy { back_off_thousandths: 3000, max_delay_ms: Some(9000), ..steady };
        assert_eq!(
            [0, 1, 2, 3, u32::MAX].map(|it| growing.delay_ms(it)),
            [500, 1500, 4500, 9000, 9000]
        );
        let jittery = RedeliveryPolicy { jitter_percent: 10, ..steady };
        let delays: Vec<_> = (0..100).map(|_| jittery.delay_ms(1)).collect();
        assert!(delays.iter().all(|delay| (1800..=2200).contains(delay)), "{delays:?}");
        assert!(delays.iter().any(|delay| *delay != 2000));
    }
}
