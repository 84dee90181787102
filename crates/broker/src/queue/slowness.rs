//! Finds the consumers that have fallen behind, reports them, and has them closed.

use std::sync::Arc;

use ferrymq_message::Timestamp;

use super::lane::earlier;
use super::{Consumer, Lifetime, Queue, later_by};
use crate::effects::Effects;
use crate::{Event, EventKind, Notice, SlowConsumerPolicy, Slowness};

/// Any consumer of a deep queue is out of credit most of the time. A slow one stays so.
const STALL_MS: u64 = 500;

#[derive(Default)]
pub(crate) struct Pace {
    /// It has settled something or asked for more, since it was last looked at.
    pub has_answered: bool,
    /// Since it last kept up with a rate.
    pub settled_count: u64,
    quiet_since: Option<Timestamp>,
    slow_since: Option<Timestamp>,
    slow_count: u32,
    is_dismissed: bool,
}

impl Pace {
    fn is_past(&self, policy: &SlowConsumerPolicy, now: Timestamp) -> bool {
        self.slow_since.is_some_and(|since| {
            policy.max_duration_ms.is_some_and(|max_ms| later_by(since, max_ms) <= now)
                || policy.max_count.is_some_and(|max| self.slow_count >= max)
        })
    }
}

impl Queue {
    pub(super) fn watch_pace(&mut self, now: Timestamp, effects: &mut Effects) {
        let policy = self.policy.slow_consumers;
        if (policy.is_none() && !self.reporter.reports(EventKind::SlowConsumer))
            || self.lifetime == Lifetime::Snapshot
        {
            return;
        }
        let slowness = policy.map_or(Slowness::Backlog, |policy| policy.slowness);
        let is_check_due = self.pace_check_at.take_if(|check_at| *check_at <= now).is_some();
        let period_ms = policy.map_or(STALL_MS, |policy| policy.check_period_ms);
        for index in 0..self.consumers.len() {
            let patience_ms = self.patience_ms(&self.consumers[index], slowness);
            let Consumer { id, facts, mailbox, pace, .. } = &mut self.consumers[index];
            if let Slowness::Rate { messages, .. } = slowness {
                pace.has_answered = pace.settled_count >= messages || patience_ms.is_none();
                pace.settled_count *= u64::from(!pace.has_answered);
            }
            let has_answered = std::mem::take(&mut pace.has_answered) && patience_ms != Some(0);
            let quiet_since = pace.quiet_since.filter(|_| !has_answered).unwrap_or(now);
            pace.quiet_since = patience_ms.map(|_| quiet_since);
            let is_slow = patience_ms.is_some_and(|it| later_by(quiet_since, it) <= now);
            let has_become_slow = is_slow && pace.slow_since.is_none();
            pace.slow_since = is_slow.then(|| pace.slow_since.unwrap_or(now));
            if has_become_slow {
                let event = |site| Event::SlowConsumer(site, Arc::clone(facts));
                self.reporter.emit(EventKind::SlowConsumer, event);
            }
            if is_check_due && !is_slow {
                pace.slow_count = 0;
            }
            pace.slow_count += u32::from(match slowness {
                Slowness::Backlog => has_become_slow,
                Slowness::Silence { .. } | Slowness::Rate { .. } => is_slow && is_check_due,
            });
            if let Some(policy) = policy.filter(|it| is_check_due && pace.is_past(it, now))
                && !std::mem::replace(&mut pace.is_dismissed, true)
            {
                let closes_connection = policy.closes_connection;
                tracing::warn!(
                    "closing the {} '{}' at {}, because it is too slow for {}; speed it up, or \
                     change the slow-consumer policy",
                    if closes_connection { "connection of the consumer" } else { "consumer" },
                    facts.options.label.name.escape_debug(),
                    facts.connection.peer,
                    self.reporter.site.target,
                );
                let notice = Notice::TooSlow { consumer: *id, closes_connection };
                effects.wakers.extend(mailbox.post(notice));
            }
            if patience_ms.is_some() && (policy.is_some() || !is_slow) {
                self.pace_check_at = earlier(self.pace_check_at, Some(later_by(now, period_ms)));
            }
        }
    }

    /// How long it may stay as it is before it is slow, if it can be.
    fn patience_ms(&self, consumer: &Consumer, slowness: Slowness) -> Option<u64> {
        match slowness {
            Slowness::Silence { limit_ms, spares_idle } => {
                // One of several queues cannot tell whether the consumer is idle.
                let may_idle = spares_idle || consumer.pool.is_some();
                (!may_idle || !consumer.in_flight.is_empty()).then_some(limit_ms)
            }
            Slowness::Rate { messages, period_ms } => {
                let is_passed_over = consumer.is_exhausted && consumer.has_credit();
                let waiting = self.usage.count().saturating_sub(self.away_count());
                let share = if is_passed_over { 0 } else { waiting / self.consumers.len() as u64 };
                let left = consumer.in_flight.len() as u64 + share;
                (left > 0 && left + consumer.pace.settled_count >= messages).then_some(period_ms)
            }
            Slowness::Backlog if !self.is_behind(consumer) => None,
            Slowness::Backlog if self.lifetime == Lifetime::Lasting => Some(STALL_MS),
            Slowness::Backlog => Some(0),
        }
    }

    pub(super) fn is_behind(&self, consumer: &Consumer) -> bool {
        let waiting = self.slot_count() as u64;
        match self.lifetime {
            Lifetime::Lasting => {
                waiting > 0 && !consumer.has_credit() && !consumer.in_flight.is_empty()
            }
            // It stays slow until it has caught up.
            _ if consumer.pace.slow_since.is_some() => waiting > 0,
            _ => {
                let limit = consumer.pending_limit(self.policy.pending_limit).unwrap_or(u64::MAX);
                !consumer.wants_messages() && waiting > limit.min(consumer.prefetch.into())
            }
        }
    }
}
