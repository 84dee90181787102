//! What a queue remembers only so that it can say why messages wait. None of it bears on dispatch.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrymq_message::Timestamp;
use ferrymq_store::TransactionId;

use super::{ConsumerId, Queue};
use crate::{ConsumerFacts, Severity};

/// A shorter wait is not worth a word.
const NOTICE_MS: u64 = 1000;
/// What has not moved for this long is stuck, unless it is known to take its time.
pub(crate) const PATIENCE_MS: u64 = 30_000;
const MAX_PATIENCE_MS: u64 = 3_600_000;

pub(crate) fn elapsed_ms(since: Timestamp, now: Timestamp) -> u64 {
    now.unix_ms().saturating_sub(since.unix_ms())
}

/// Of a wait that has lasted `waited_ms`.
pub(crate) fn judge(waited_ms: u64, patience_ms: u64) -> Option<Severity> {
    let severity = if waited_ms >= patience_ms { Severity::Stuck } else { Severity::Waiting };
    (waited_ms >= NOTICE_MS).then_some(severity)
}

/// A consumer's signs of life: it settles something, or asks for more.
pub(crate) struct Pulse {
    /// Its last sign, or when it was last given work while it had none.
    pub quiet_since: Timestamp,
    /// The longest that it has lately been quiet over its work, and then answered.
    longest_pause_ms: u64,
}

impl Default for Pulse {
    fn default() -> Self {
        Self { quiet_since: Timestamp::EARLIEST, longest_pause_ms: 0 }
    }
}

impl Pulse {
    pub fn beat(&mut self, has_worked: bool, now: Timestamp) {
        if has_worked && now > self.quiet_since {
            let fading_ms = self.longest_pause_ms - self.longest_pause_ms / 8;
            self.longest_pause_ms = fading_ms.max(elapsed_ms(self.quiet_since, now));
        }
        self.quiet_since = now;
    }

    pub fn patience_ms(&self) -> u64 {
        self.longest_pause_ms.saturating_mul(3).clamp(PATIENCE_MS, MAX_PATIENCE_MS)
    }
}

/// What one transaction has acknowledged in a queue.
pub(super) struct Loan {
    pub count: u64,
    pub since: Timestamp,
    pub grown_at: Timestamp,
    /// The first. There is none from before a restart.
    pub consumer: Option<Arc<ConsumerFacts>>,
}

#[derive(Default)]
pub(super) struct Vigil {
    /// When it last went from no consumer to one.
    pub attended_at: Option<Timestamp>,
    pub loans: BTreeMap<TransactionId, Loan>,
}

impl Queue {
    pub fn note_loan(&mut self, to: TransactionId, by: ConsumerId, count: usize) {
        if count == 0 {
            return;
        }
        let (now, index) = (self.changed_at, self.index_of(by));
        let loan = self.vigil.loans.entry(to).or_insert_with(|| {
            let consumer = index.map(|index| Arc::clone(&self.consumers[index].facts));
            Loan { count: 0, since: now, grown_at: now, consumer }
        });
        (loan.count, loan.grown_at) = (loan.count + count as u64, now);
    }

    pub fn note_end_of(&mut self, transaction: TransactionId) {
        let now = self.changed_at;
        if let Some(Loan { consumer: Some(facts), .. }) = self.vigil.loans.remove(&transaction)
            && let Some(consumer) = self.consumer(facts.id)
        {
            consumer.pulse.beat(true, now);
        }
    }
}
