//! A queue as threads share it: its lock, its next position and its waiting producers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ferrymq_message::Timestamp;
use ferrymq_store::{Binding, Position, QueueId};
use parking_lot::Mutex;

use super::{Queue, QueueStats};
use crate::effects::Effects;
use crate::mailbox::{Mailbox, Waiters};
use crate::publish::Sequenced;

pub(crate) struct QueueHandle {
    pub binding: Binding,
    /// Whether the store knows this queue and keeps its durable messages.
    pub is_durable: bool,
    next_position: AtomicU64,
    /// Lets producers skip the lock while there is room.
    is_full: AtomicBool,
    state: Mutex<(Queue, Waiters)>,
}

impl QueueHandle {
    pub fn new(queue: Queue, is_durable: bool, next_position: Position) -> Arc<Self> {
        Arc::new(Self {
            binding: queue.binding.clone(),
            is_durable,
            next_position: AtomicU64::new(next_position),
            is_full: AtomicBool::new(false),
            state: Mutex::new((queue, Waiters::default())),
        })
    }

    pub fn id(&self) -> QueueId {
        self.binding.queue
    }

    pub fn stats(&self) -> QueueStats {
        self.state.lock().0.stats()
    }

    pub fn next_position(&self, _: &Sequenced) -> Position {
        self.next_position.load(Relaxed)
    }

    pub fn take_positions(&self, count: u64, sequenced: &Sequenced) -> Position {
        let first = self.next_position(sequenced);
        self.next_position.store(first + count, Relaxed);
        first
    }

    /// If there is no room, `mailbox` hears when there is.
    pub fn has_room(&self, mailbox: &Arc<Mailbox>) -> bool {
        if !self.is_full.load(Relaxed) {
            return true;
        }
        let (queue, waiters) = &mut *self.state.lock();
        if queue.is_full() {
            waiters.add(mailbox);
            queue.budget.add_waiter(mailbox);
        }
        !queue.is_full()
    }

    /// Makes one change and dispatches. The caller runs the effects.
    pub fn update<T>(
        &self,
        now: Timestamp,
        effects: &mut Effects,
        change: impl FnOnce(&mut Queue, &mut Effects) -> T,
    ) -> T {
        let (queue, waiters) = &mut *self.state.lock();
        let result = change(queue, effects);
        queue.dispatch(now, effects);
        let is_full = queue.is_full();
        self.is_full.store(is_full, Relaxed);
        if !is_full && !waiters.is_empty() {
            effects.waiters.push(std::mem::take(waiters));
        }
        result
    }

    /// Lets the producers go on that waited for a queue which is no longer bound.
    pub fn release_waiters(&self, effects: &mut Effects) {
        effects.waiters.push(std::mem::take(&mut self.state.lock().1));
    }
}
