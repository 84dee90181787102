//! A consumer of several queues. They share its credit, and one series of delivery tags.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Weak};

use ferrymq_message::Timestamp;
use ferrymq_store::QueueId;
use foldhash::HashSet;
use parking_lot::Mutex;

use super::seeking::Want;
use super::{Consumer, Credit, DeliveryTag, Queue, QueueHandle};
use crate::effects::Effects;
use crate::mailbox::Mailbox;
use crate::{ConsumerFacts, Notice};

pub(crate) struct Pool {
    facts: Arc<ConsumerFacts>,
    mailbox: Arc<Mailbox>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    credit: Credit,
    sent: Credit,
    /// When it last asked for more.
    answered_at: Option<Timestamp>,
    is_draining: bool,
    /// A queue may be keeping messages from others, until it is granted more bytes.
    has_claim: bool,
    members: Vec<Arc<QueueHandle>>,
    /// The queues that may have something for it.
    offering: HashSet<QueueId>,
    /// Each of `offering` in turn, among queues that no longer offer.
    turns: VecDeque<(QueueId, Weak<QueueHandle>)>,
    has_turn: HashSet<QueueId>,
    /// The queues with deliveries in flight, and the span of their tags.
    busy: BTreeMap<QueueId, (Weak<QueueHandle>, Range<DeliveryTag>)>,
}

impl Pool {
    pub fn new(facts: &Arc<ConsumerFacts>, mailbox: &Arc<Mailbox>) -> Arc<Self> {
        let (facts, mailbox) = (Arc::clone(facts), Arc::clone(mailbox));
        Arc::new(Self { facts, mailbox, state: Mutex::default() })
    }

    pub fn join(self: &Arc<Self>, queue: &Arc<QueueHandle>, now: Timestamp, effects: &mut Effects) {
        self.state.lock().members.push(Arc::clone(queue));
        let pool = Some(Arc::clone(self));
        let consumer = Consumer { pool, ..Consumer::new(&self.facts, &self.mailbox) };
        queue.update(now, effects, |queue, _| queue.subscribe(consumer, now));
    }

    /// Returns its queues, each of which the consumer must leave.
    pub fn dissolve(&self) -> Vec<Arc<QueueHandle>> {
        std::mem::take(&mut *self.state.lock()).members
    }

    /// The queues that may have some of `tags` in flight.
    pub fn holding(&self, tags: &Range<DeliveryTag>) -> Vec<Arc<QueueHandle>> {
        let state = self.state.lock();
        let busy = state.busy.values();
        let holding = busy.filter(|(_, span)| span.start < tags.end && tags.start < span.end);
        holding.filter_map(|(queue, _)| queue.upgrade()).collect()
    }

    pub fn grant(&self, credit: Credit) {
        let mut state = self.state.lock();
        if credit.messages > state.credit.messages {
            state.answered_at = Some(crate::broker::now());
        }
        state.credit = credit;
    }

    pub fn answered_at(&self) -> Option<Timestamp> {
        self.state.lock().answered_at
    }

    pub fn drain(&self) {
        let mut state = self.state.lock();
        state.is_draining = state.sent.messages < state.credit.messages;
    }

    /// Gives each queue that offers something a turn, for as long as the credit lasts.
    pub fn serve(&self, now: Timestamp, effects: &mut Effects) {
        let turns = self.state.lock().turns.len();
        for _ in 0..turns {
            let Some(queue) = self.state.lock().next_turn() else { break };
            queue.update(now, effects, |_, _| {});
        }
        let waiting = self.state.lock().give_up_claim();
        waiting.iter().for_each(|queue| queue.update(now, effects, |_, _| {}));
        self.answer_drain(&mut self.state.lock(), effects);
    }

    fn answer_drain(&self, state: &mut State, effects: &mut Effects) {
        state.is_draining &= state.sent.messages < state.credit.messages;
        if state.offering.is_empty() && std::mem::take(&mut state.is_draining) {
            state.credit.messages = state.sent.messages;
            effects.wakers.extend(self.mailbox.post(Notice::Drained(self.facts.id)));
        }
    }
}

impl State {
    fn next_turn(&mut self) -> Option<Arc<QueueHandle>> {
        while self.sent.messages < self.credit.messages && self.sent.bytes < self.credit.bytes {
            let (id, queue) = self.turns.pop_front()?;
            self.has_turn.remove(&id);
            if self.offering.contains(&id) {
                self.offer(id, &queue);
                return queue.upgrade();
            }
        }
        None
    }

    /// Once it wants no more messages, returns the queues that may have been waiting for it.
    fn give_up_claim(&mut self) -> Vec<Arc<QueueHandle>> {
        if self.sent.messages < self.credit.messages || !std::mem::take(&mut self.has_claim) {
            return Vec::new();
        }
        self.turns.iter().filter_map(|(_, queue)| queue.upgrade()).collect()
    }

    fn offer(&mut self, id: QueueId, queue: &Weak<QueueHandle>) {
        self.offering.insert(id);
        if self.has_turn.insert(id) {
            self.turns.push_back((id, queue.clone()));
        }
    }

    fn take_back(&mut self, consumer: &Consumer, id: QueueId, queue: &Weak<QueueHandle>) {
        self.sent = consumer.sent;
        self.has_claim |= consumer.wants_messages() && !consumer.has_credit();
        if consumer.is_exhausted {
            self.offering.remove(&id);
        } else {
            self.offer(id, queue);
        }
        match consumer.in_flight.front().zip(consumer.in_flight.back()) {
            Some(((first, _), (last, _))) => {
                self.busy.insert(id, (queue.clone(), *first..last + 1))
            }
            None => self.busy.remove(&id),
        };
    }
}

impl Queue {
    /// The pools stay locked throughout, in the order of their consumers' ids.
    pub(super) fn deliver_with_pools(
        &mut self,
        now: Timestamp,
        effects: &mut Effects,
    ) -> Vec<Want> {
        let pooled = self.consumers.iter().enumerate();
        let pools: Vec<_> =
            pooled.filter_map(|(index, it)| Some((index, it.pool.clone()?))).collect();
        let mut states: Vec<_> = pools.iter().map(|(_, pool)| pool.state.lock()).collect();
        for ((index, _), state) in pools.iter().zip(&states) {
            let consumer = &mut self.consumers[*index];
            consumer.grant(state.credit);
            (consumer.sent, consumer.is_exhausted) = (state.sent, false);
        }
        let wanted = self.deliver_all(now, effects);
        for ((index, pool), state) in pools.iter().zip(&mut states) {
            state.take_back(&self.consumers[*index], self.binding.queue, &self.handle);
            pool.answer_drain(state, effects);
        }
        wanted
    }
}
