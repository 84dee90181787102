//! Memory accounting. Whatever holds memory holds a [`Charge`], and dropping it makes room.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use ferrymq_message::{Message, MessageId, Timestamp};
use parking_lot::Mutex;

use crate::mailbox::{Mailbox, Waiters};

/// What a message in memory costs beyond its bytes.
pub(crate) const MESSAGE_OVERHEAD_BYTES: u64 = 320;
/// What an entry costs without its message, in a queue's memory.
pub(crate) const ENTRY_BYTES: u64 = 192;

/// Queues that nobody reads keep bodies in memory only while less than this is in use.
const AMPLE_BYTES: u64 = 16 << 20;

/// Admits while it is below its limit, so it is overrun by at most one message per thread.
pub(crate) struct Budget {
    limit_bytes: u64,
    used_bytes: AtomicU64,
    has_waiters: AtomicBool,
    waiters: Mutex<Waiters>,
}

impl Budget {
    pub fn new(limit_bytes: u64) -> Arc<Self> {
        Arc::new(Self {
            limit_bytes,
            used_bytes: AtomicU64::new(0),
            has_waiters: AtomicBool::new(false),
            waiters: Mutex::default(),
        })
    }

    pub fn limit_bytes(&self) -> u64 {
        self.limit_bytes
    }

    pub fn used_bytes(&self) -> u64 {
        self.used_bytes.load(Relaxed)
    }

    /// Whether messages that can be read back from the store should give way.
    pub fn is_tight(&self) -> bool {
        self.used_bytes.load(SeqCst) >= self.limit_bytes / 2
    }

    pub fn is_ample(&self) -> bool {
        self.used_bytes() < AMPLE_BYTES && !self.is_tight()
    }

    /// Whether what is left is kept for queues that hold little.
    pub fn is_scarce(&self) -> bool {
        self.used_bytes.load(SeqCst) >= self.scarce_bytes()
    }

    /// Whether `bytes` may go to something that can be done without. A little may, until the end.
    pub fn can_spare(&self, bytes: u64) -> bool {
        let is_little = bytes < self.limit_bytes / 64;
        self.used_bytes() + bytes < if is_little { self.limit_bytes } else { self.scarce_bytes() }
    }

    /// If there is no room, `mailbox` hears when there may be.
    pub fn has_room(&self, mailbox: &Arc<Mailbox>) -> bool {
        self.used_bytes() < self.limit_bytes || {
            self.add_waiter(mailbox);
            self.used_bytes.load(SeqCst) < self.limit_bytes
        }
    }

    /// It hears when the budget stops being full, scarce or tight. Look again afterwards: memory
    /// may have been freed by someone who saw no waiter yet.
    pub fn add_waiter(&self, mailbox: &Arc<Mailbox>) {
        let mut waiters = self.waiters.lock();
        waiters.add(mailbox);
        self.has_waiters.store(true, SeqCst);
    }

    pub fn take_waiters(&self) -> Waiters {
        let mut waiters = self.waiters.lock();
        self.has_waiters.store(false, SeqCst);
        std::mem::take(&mut *waiters)
    }

    pub fn charge(self: &Arc<Self>, bytes: u64) -> Charge {
        let mut charge = Charge { budget: Arc::clone(self), bytes: 0 };
        charge.resize(bytes);
        charge
    }

    fn scarce_bytes(&self) -> u64 {
        self.limit_bytes / 4 * 3
    }

    fn release(&self, bytes: u64) {
        let before = self.used_bytes.fetch_sub(bytes, SeqCst);
        let falls_below = |mark: u64| before >= mark && before - bytes < mark;
        let marks = [self.limit_bytes, self.scarce_bytes(), self.limit_bytes / 2];
        if marks.into_iter().any(falls_below) && self.has_waiters.load(SeqCst) {
            self.take_waiters().announce_room();
        }
    }
}

/// A share of a memory budget, which is returned when this is dropped.
pub struct Charge {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Charge {
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn resize(&mut self, bytes: u64) {
        if bytes > self.bytes {
            self.budget.used_bytes.fetch_add(bytes - self.bytes, Relaxed);
        } else if bytes < self.bytes {
            self.budget.release(self.bytes - bytes);
        }
        self.bytes = bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.resize(0);
    }
}

impl fmt::Debug for Charge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Charge({} bytes)", self.bytes)
    }
}

/// A message in memory. It is charged once, however many queues share it.
#[derive(Debug)]
pub struct HeldMessage {
    pub id: MessageId,
    pub message: Message,
    charge: Charge,
    is_given_up: AtomicBool,
    /// 0 until it has taken one.
    turn: AtomicU32,
    /// 0 until it is in a queue, and if it has been read from the disk.
    queued_at_ms: AtomicU64,
}

impl HeldMessage {
    pub(crate) fn new(id: MessageId, message: Message, budget: &Arc<Budget>) -> Arc<Self> {
        let charge = budget.charge(message.size_bytes() as u64 + MESSAGE_OVERHEAD_BYTES);
        let (is_given_up, turn, queued_at_ms) = Default::default();
        Arc::new(Self { id, message, charge, is_given_up, turn, queued_at_ms })
    }

    /// It keeps the first time, since its other queues may still have it.
    pub(crate) fn note_queued(&self, now: Timestamp) {
        if self.queued_at().is_none() {
            self.queued_at_ms.store(now.unix_ms(), Relaxed);
        }
    }

    pub(crate) fn queued_at(&self) -> Option<Timestamp> {
        Timestamp::from_unix_ms(self.queued_at_ms.load(Relaxed))
    }

    /// It keeps its first, since a message may be planned several times.
    pub(crate) fn turn_from(&self, turns: &AtomicU32) -> u32 {
        if self.turn.load(Relaxed) == 0 {
            self.turn.store(turns.fetch_add(1, Relaxed) % u32::MAX + 1, Relaxed);
        }
        self.turn.load(Relaxed) - 1
    }

    /// True only for the first of the subscribers that lose it, so that it is one dead letter.
    pub(crate) fn give_up(&self) -> bool {
        !self.is_given_up.swap(true, Relaxed)
    }

    /// What it costs in memory.
    pub fn cost_bytes(&self) -> u64 {
        self.charge.bytes
    }

    /// With its blob. This is what it takes of a consumer's credit.
    pub fn whole_cost_bytes(&self) -> u64 {
        self.charge.bytes + self.message.blob_bytes()
    }
}
