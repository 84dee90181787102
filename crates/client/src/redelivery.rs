//! How often and how soon a message is delivered again after a rollback or a recover.

use std::time::Duration;

use ferrymq_uri::Options;

use crate::settings::{Backoff, count_or_unlimited, milliseconds, multiplier};

/// What a consumer does with the messages of a rollback or a recover.
///
/// The consumer pauses, so that their order is kept, and then delivers them again. One that has
/// had its redeliveries goes to the broker's dead-letter queue. The default is Java's: six
/// redeliveries, a second apart.
///
/// ```
/// use std::time::Duration;
///
/// let policy = ferrymq_client::RedeliveryPolicy::default()
///     .max_redeliveries(Some(10))
///     .delay(Duration::from_millis(100))
///     .exponential_backoff(2.0, Duration::from_secs(30));
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct RedeliveryPolicy {
    max_redeliveries: Option<u32>,
    first_delay: Duration,
    later_delay: Duration,
    multiplier: Option<f64>,
    max_delay: Duration,
    jitter: f64,
    /// Whether the limit also holds for a message whose redeliveries the broker has counted.
    pub(crate) checks_arrivals: bool,
}

impl Default for RedeliveryPolicy {
    fn default() -> Self {
        Self {
            max_redeliveries: Some(6),
            first_delay: Duration::from_secs(1),
            later_delay: Duration::from_secs(1),
            multiplier: None,
            max_delay: Duration::MAX,
            jitter: 0.0,
            checks_arrivals: true,
        }
    }
}

impl RedeliveryPolicy {
    /// How often a message is delivered again. `None` is without end.
    pub fn max_redeliveries(self, max_redeliveries: Option<u32>) -> Self {
        Self { max_redeliveries, ..self }
    }

    /// The pause before each redelivery.
    pub fn delay(self, delay: Duration) -> Self {
        Self { first_delay: delay, later_delay: delay, ..self }
    }

    /// Makes each pause `multiplier` times the last, up to `max_delay`.
    pub fn exponential_backoff(self, multiplier: f64, max_delay: Duration) -> Self {
        Self { multiplier: Some(multiplier), max_delay, ..self }
    }

    /// Varies each pause at random by up to this fraction of it, from 0 to 1.
    pub fn jitter(self, fraction: f64) -> Self {
        Self { jitter: if fraction > 0.0 { fraction.min(1.0) } else { 0.0 }, ..self }
    }

    pub(crate) fn is_exhausted_by(&self, redelivery_count: u32) -> bool {
        self.max_redeliveries.is_some_and(|max| redelivery_count > max)
    }

    /// The pause before a message's `count`th redelivery.
    pub(crate) fn pause(&self, count: u32) -> Duration {
        let backoff = |first| {
            let multiplier = self.multiplier.unwrap_or(1.0);
            Backoff { first, multiplier, max: self.max_delay.max(first) }
        };
        let pause = match count.checked_sub(2) {
            None => backoff(self.first_delay).delay(0),
            Some(step) if self.multiplier.is_some() && !self.first_delay.is_zero() => {
                backoff(self.first_delay).delay(step + 1)
            }
            Some(step) => backoff(self.later_delay).delay(step),
        };
        pause.mul_f64(1.0 + self.jitter * (2.0 * fastrand::f64() - 1.0))
    }

    pub(crate) fn read(options: &mut Options) -> Self {
        let mut it = Self::default();
        let max = &mut it.max_redeliveries;
        options.set("jms.redeliveryPolicy.maximumRedeliveries", max, count_or_unlimited);
        options.set(
            "jms.redeliveryPolicy.initialRedeliveryDelay",
            &mut it.first_delay,
            milliseconds,
        );
        options.set("jms.redeliveryPolicy.redeliveryDelay", &mut it.later_delay, milliseconds);
        options.set("jms.redeliveryPolicy.maximumRedeliveryDelay", &mut it.max_delay, |value| {
            Ok(value.time_limit()?.unwrap_or(Duration::MAX))
        });
        options.set_switch("jms.redeliveryPolicy.preDispatchCheck", &mut it.checks_arrivals);

        let factor = options.take("jms.redeliveryPolicy.backOffMultiplier", multiplier);
        if options.take("jms.redeliveryPolicy.useExponentialBackOff", |it| it.boolean())
            == Some(true)
        {
            it.multiplier = Some(factor.unwrap_or(5.0));
        } else {
            let remark = "is not needed without useExponentialBackOff=true";
            options.notice("jms.redeliveryPolicy.backOffMultiplier", remark);
            options.notice("jms.redeliveryPolicy.maximumRedeliveryDelay", remark);
        }
        const PERCENT: &str = "jms.redeliveryPolicy.collisionAvoidancePercent";
        let percent = options.take(PERCENT, |it| it.integer(0..=100_u8));
        if options.take("jms.redeliveryPolicy.useCollisionAvoidance", |it| it.boolean())
            == Some(true)
        {
            it.jitter = f64::from(percent.unwrap_or(15)) / 100.0;
        } else {
            options.notice(PERCENT, "is not needed without useCollisionAvoidance=true");
        }
        it
    }
}
