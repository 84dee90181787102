//! What queues decide must happen, and its carrying out once they are unlocked.

use std::sync::{Arc, Weak};
use std::task::Waker;

use ferrymq_message::Timestamp;
use ferrymq_store::Record;

use crate::broker::now;
use crate::dead_letters::DeadLetter;
use crate::mailbox::Waiters;
use crate::queue::{Home, Item, Question, Queue, QueueHandle, Unwritten};
use crate::reading::Loaded;
use crate::{Broker, HeldMessage};

pub(crate) type Afterwards = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Effects {
    pub wakers: Vec<Waker>,
    pub waiters: Vec<Waiters>,
    /// Nobody waits for these; the store syncs them within its bounded delay.
    pub records: Vec<Record<'static>>,
    spool_records: Vec<Record<'static>>,
    /// Of the queues that those two are about.
    unwritten: Vec<Unwritten>,
    /// These run once all that has been appended is durable.
    pub afterwards: Vec<Afterwards>,
    pub questions: Vec<(Weak<QueueHandle>, Question)>,
    pub timers: Vec<(Timestamp, Weak<QueueHandle>)>,
    pub dead_letters: Vec<DeadLetter>,
    /// Something was appended, so a barrier would have something to wait for.
    pub has_appended: bool,
    /// Something waits for the store, so it should be flushed soon.
    pub needs_flush: bool,
}

impl Effects {
    /// A change to an entry that is at `home`.
    pub fn write(&mut self, home: Home, record: Record<'static>, of: &Unwritten) {
        match home {
            Home::Memory => return,
            Home::Store => self.records.push(record),
            Home::Spool => self.spool_records.push(record),
        }
        if !self.unwritten.last().is_some_and(|last| last.is_same(of)) {
            self.unwritten.push(of.clone());
        }
    }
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
        if !effects.spool_records.is_empty() {
            let _ = self.append_to_spool(&effects.spool_records, None);
            effects.spool_records.clear();
        }
        effects.unwritten.clear();
        for afterwards in effects.afterwards.drain(..) {
            effects.needs_flush |= self.append(&[], Some(self.once_durable(afterwards))).is_ok();
        }
        for (queue, question) in effects.questions.drain(..) {
            self.ask_for(queue, question);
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
            self.flush();
        }
    }

    fn ask_for(self: &Arc<Self>, queue: Weak<QueueHandle>, question: Question) {
        let Question { homes, query, seek } = question;
        match seek {
            Some((seeker, seek)) => self.seek(homes, query, seek, move |broker, sought| {
                broker.answer(&queue, |queue| queue.skip(seeker, query.from, sought));
            }),
            None => self.load(homes, query, move |broker, Loaded { entries, next }| {
                let items = entries.into_iter().map(|(home, entry, message)| {
                    let body = Some(HeldMessage::new(entry.message, message, &broker.memory));
                    Item { entry, home, body }
                });
                let items = items.collect();
                broker.answer(&queue, |queue| queue.fill(query.from, next, items));
            }),
        }
    }

    fn answer(self: &Arc<Self>, queue: &Weak<QueueHandle>, change: impl FnOnce(&mut Queue)) {
        if let Some(queue) = queue.upgrade() {
            let mut effects = Effects::default();
            queue.update(now(), &mut effects, |queue, _| change(queue));
            self.run_and_flush(effects);
        }
    }
}
