//! Finds expired messages that no consumer comes to. A queue where nothing can have expired is
//! never looked through, and of a backlog on disk only the ranges that hold such a message are.

use ferrymq_message::{Priority, Timestamp};
use ferrymq_store::EntryKey;

use super::lane::{Slot, earlier};
use super::{Lifetime, Queue};
use crate::dead_letters::Cause;
use crate::effects::Effects;
use crate::{PendingLimit, Policy};

/// How many slots one turn may look at.
const SWEEP_STEPS: usize = 16_384;
/// A timer outlives its queue by no more than this.
const LONGEST_TIMER_MS: u64 = 60_000;
/// Under a pending limit, expired messages must not take the place of live ones for long.
const LIMITED_PERIOD_MS: u64 = 100;

#[derive(Default)]
pub(super) struct Expiry {
    /// The least time between two sweeps; 0 is none at all.
    period_ms: u64,
    /// Nothing that waits, and that a running sweep is not still to reach, expires before this.
    earliest: Option<Timestamp>,
    next_sweep_ms: u64,
    /// How far a running sweep has come.
    cursor: Option<EntryKey>,
    /// A sweep that is out of steps goes on with the timer, not with every send.
    resumes_at: Option<Timestamp>,
    timer_at: Option<Timestamp>,
    /// Where a seek has last found an expired message.
    pub sighting: Option<EntryKey>,
}

impl Expiry {
    pub fn new(policy: &Policy, lifetime: Lifetime) -> Self {
        let period_ms = match lifetime {
            Lifetime::Snapshot => 0,
            Lifetime::Subscription if policy.pending_limit != PendingLimit::None => {
                LIMITED_PERIOD_MS
            }
            _ => policy.expiry_period_ms,
        };
        Self { period_ms, ..Self::default() }
    }

    pub fn take_on(&mut self, policy: &Policy, lifetime: Lifetime) {
        let period_ms = Self::new(policy, lifetime).period_ms;
        if period_ms != self.period_ms {
            (self.period_ms, self.next_sweep_ms) = (period_ms, 0);
        }
    }

    pub fn note(&mut self, expires_at: Option<Timestamp>) {
        self.earliest = earlier(self.earliest, expires_at);
    }
}

pub(crate) fn later_by(time: Timestamp, span_ms: u64) -> Timestamp {
    Timestamp::from_unix_ms(time.unix_ms().saturating_add(span_ms)).unwrap_or(time)
}

impl Queue {
    /// Returns where it waits for the store, if it does.
    pub(super) fn sweep(&mut self, now: Timestamp, effects: &mut Effects) -> Option<EntryKey> {
        if self.sweep_due_at().is_some_and(|due_at| due_at <= now) {
            self.expiry.earliest = None;
            self.expiry.next_sweep_ms = now.unix_ms().saturating_add(self.expiry.period_ms);
            self.expiry.cursor = Some(EntryKey::new(Priority::HIGHEST, 0));
        }
        self.expiry.resumes_at.take_if(|resumes_at| *resumes_at <= now);
        let start = self.expiry.cursor.filter(|_| self.expiry.resumes_at.is_none())?;

        let (hidden_from, mut steps) = (self.hidden_from(), 0);
        let first_lane = self.lanes.partition_point(|lane| lane.priority > start.priority());
        for lane in first_lane..self.lanes.len() {
            let priority = self.lanes[lane].priority;
            let mut cursor = if priority == start.priority() { start.position() } else { 0 };
            while let Some((position, slot)) = self.lanes[lane].next_from(cursor) {
                self.expiry.cursor = Some(EntryKey::new(priority, position));
                steps += 1;
                if steps > SWEEP_STEPS {
                    self.expiry.resumes_at = Some(later_by(now, 1));
                    return None;
                }
                cursor = slot.end();
                let expires_at = match slot {
                    Slot::Item(item) => item.entry.expires_at,
                    Slot::Paged { earliest_expiry, .. } => *earliest_expiry,
                };
                if position >= hidden_from || expires_at.is_none_or(|expires_at| expires_at >= now)
                {
                    self.expiry.note(expires_at);
                } else if let Slot::Paged { .. } = slot {
                    return self.expiry.cursor;
                } else {
                    let item = self.lanes[lane].take(position);
                    self.discard(item, Cause::Expired, effects);
                }
            }
        }
        self.expiry.cursor = None;
        None
    }

    pub(super) fn set_timer(&mut self, now: Timestamp, effects: &mut Effects) {
        self.expiry.timer_at.take_if(|timer_at| *timer_at <= now);
        let due_at = earlier(earlier(self.sweep_due_at(), self.expiry.resumes_at), self.starts_at);
        let due_at = earlier(earlier(due_at, self.pace_check_at), self.delays.first_due_at());
        if let Some(due_at) = due_at.map(|due_at| due_at.min(later_by(now, LONGEST_TIMER_MS)))
            && self.expiry.timer_at.is_none_or(|timer_at| due_at < timer_at)
        {
            self.expiry.timer_at = Some(due_at);
            effects.timers.push((due_at, self.handle.clone()));
        }
    }

    fn sweep_due_at(&self) -> Option<Timestamp> {
        let earliest = self.expiry.earliest?;
        let wait_ms = self.expiry.next_sweep_ms.saturating_sub(earliest.unix_ms()).max(1);
        (self.expiry.period_ms > 0 && self.expiry.cursor.is_none())
            .then(|| later_by(earliest, wait_ms))
    }
}
