//! What queues decide must happen, and its carrying out once they are unlocked.

use std::sync::{Arc, Weak};
use std::task::Waker;

use ferrymq_message::Timestamp;
use ferrymq_store::{BacklogQuery, Page, Record, StoreError};

use crate::broker::now;
use crate::dead_letters::DeadLetter;
use crate::mailbox::Waiters;
use crate::queue::{Item, QueueHandle};
use crate::{Broker, HeldMessage};

pub(crate) type Afterwards = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Effects {
    pub wakers: Vec<Waker>,
    pub waiters: Vec<Waiters>,
    /// Nobody waits for these; the store syncs them within its bounded delay.
    pub records: Vec<Record<'static>>,
    /// These run once all that has been appended is durable.
    pub afterwards: Vec<Afterwards>,
    pub reads: Vec<(Weak<QueueHandle>, BacklogQuery)>,
    pub timers: Vec<(Timestamp, Weak<QueueHandle>)>,
    pub dead_letters: Vec<DeadLetter>,
    /// Something was appended, so a barrier would have something to wait for.
    pub has_appended: bool,
    /// Something waits for the store, so it should be flushed soon.
    pub needs_flush: bool,
}

impl Broker {
    /// A store that fails here halts the broker, which closes every connection.
    pub(crate) fn run(self: &Arc<Self>, effects: &mut Effects) {
        while !effects.dead_letters.is_empty() || self.events.has_pending() {
            self.deliver_events(effects);
            let dead_letters = std::mem::take(&mut effects.dead_letters);
            self.take_dead_letters(dead_letters, effects);
        }
        if !effects.records.is_empty() {
            effects.has_appended |= self.append(&effects.records, None).is_ok();
            effects.records.clear();
        }
        for afterwards in effects.afterwards.drain(..) {
            effects.needs_flush |= self.append(&[], Some(self.once_durable(afterwards))).is_ok();
        }
        for (queue, query) in effects.reads.drain(..) {
            let broker = Arc::downgrade(self);
            let reply = move |page| {
                if let Some(broker) = broker.upgrade() {
                    broker.take_page(&queue, query, page);
                }
            };
            self.store.read(query, Box::new(reply));
            effects.needs_flush = true;
        }
        self.set_timers(effects);
        effects.waiters.drain(..).for_each(Waiters::announce_room);
        effects.wakers.drain(..).for_each(Waker::wake);
    }

    pub(crate) fn set_timers(&self, effects: &mut Effects) {
        effects.timers.drain(..).for_each(|(due_at, queue)| self.timers.add(due_at, queue));
    }

    /// For callers that have no connection loop to flush for them.
    pub(crate) fn run_and_flush(self: &Arc<Self>, mut effects: Effects) {
        self.run(&mut effects);
        if effects.needs_flush {
            self.store.flush();
        }
    }

    fn take_page(
        self: &Arc<Self>,
        queue: &Weak<QueueHandle>,
        query: BacklogQuery,
        page: Result<Page, StoreError>,
    ) {
        let page = match page {
            Ok(page) => page,
            Err(error) => return self.halt(error),
        };
        let Some(queue) = queue.upgrade() else { return };
        let items = page.entries.into_iter().map(|(entry, message)| {
            let body = Some(HeldMessage::new(entry.message, message, &self.memory));
            Item { entry, is_stored: true, body }
        });
        let (items, mut effects) = (items.collect(), Effects::default());
        queue.update(now(), &mut effects, |queue, _| queue.fill(query.from, page.next, items));
        self.run_and_flush(effects);
    }
}
