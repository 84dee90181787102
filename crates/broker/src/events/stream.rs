//! Events are queued under whatever lock orders them, and observed once no lock is held.
//!
//! Whoever has caused an event waits its turn to deliver it, so the queue cannot outgrow the
//! threads' work in hand.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use ferrymq_message::{Destination, Message, MintedId, Overlay, Target};
use ferrymq_store::TransactionId;
use parking_lot::Mutex;

use super::{Change, Event, EventKind, EventKinds, MessageEvent, Site, TransactionStep};
use crate::address::Table;
use crate::effects::Effects;
use crate::queue::QueueHandle;
use crate::routing::{Post, Recipient};
use crate::{Broker, ConsumerId, HeldMessage};

pub trait Observer: Send {
    /// It is asked again after each run of events.
    fn interest(&self) -> EventKinds;

    /// Events come one at a time, in order. Other events wait meanwhile.
    fn observe(&mut self, event: &Event, outlet: &mut Outlet<'_>);
}

#[derive(Default)]
pub(crate) struct EventStream {
    interest: AtomicU32,
    has_pending: AtomicBool,
    pending: Mutex<VecDeque<Event>>,
    observers: Mutex<Vec<Box<dyn Observer>>>,
}

impl EventStream {
    pub fn wants(&self, kind: EventKind) -> bool {
        EventKinds(self.interest.load(Relaxed)).contains(kind)
    }

    pub fn emit(&self, kind: EventKind, event: impl FnOnce() -> Event) {
        if self.wants(kind) {
            let event = event();
            let mut pending = self.pending.lock();
            pending.push_back(event);
            self.has_pending.store(true, Relaxed);
        }
    }

    /// It stays set until the last event has been observed.
    pub fn has_pending(&self) -> bool {
        self.has_pending.load(Relaxed)
    }

    fn next(&self) -> Option<Event> {
        let mut pending = self.pending.lock();
        self.has_pending.store(!pending.is_empty(), Relaxed);
        pending.pop_front()
    }

    fn gather_interest(&self, observers: &[Box<dyn Observer>]) {
        let interest = observers.iter().fold(EventKinds::default(), |all, it| all | it.interest());
        self.interest.store(interest.0, Relaxed);
    }
}

impl Broker {
    pub fn add_observer(&self, observer: Box<dyn Observer>) {
        let mut observers = self.events.observers.lock();
        observers.push(observer);
        self.events.gather_interest(&observers);
    }

    pub(crate) fn report_subscription(&self, table: &Table, change: Change, queue: &QueueHandle) {
        self.events.emit(EventKind::Subscription, || Event::Subscription {
            change,
            name: queue.binding.name.to_string(),
            topic: queue.binding.destination.clone(),
            by: table.requester().cloned(),
        });
    }

    #[inline]
    pub(crate) fn report_route<'a>(
        &self,
        post: &Post,
        queues: impl IntoIterator<Item = &'a Arc<QueueHandle>>,
    ) {
        let place = |queue: &QueueHandle| Target {
            destination: queue.binding.destination.clone(),
            is_temporary: queue.is_temporary,
        };
        self.events.emit(EventKind::Routed, || Event::Routed {
            target: match &post.to {
                Recipient::Route(route) => route.target().clone(),
                Recipient::Queue { queue, .. } => place(queue),
            },
            message: Arc::clone(&post.body),
            queues: queues
                .into_iter()
                .map(|it| (Arc::clone(&it.binding.name), place(it)))
                .collect(),
        });
    }

    pub(crate) fn report_transaction(&self, step: TransactionStep, id: TransactionId) {
        self.events.emit(EventKind::Transaction, || Event::Transaction(step, id));
    }

    pub(crate) fn deliver_events(&self, effects: &mut Effects) {
        if !self.events.has_pending() {
            return;
        }
        let mut observers = self.events.observers.lock();
        while let Some(event) = self.events.next() {
            for observer in observers.iter_mut().filter(|it| it.interest().contains(event.kind())) {
                observer.observe(&event, &mut Outlet { broker: self, effects });
            }
            self.events.gather_interest(&observers);
        }
    }
}

/// What an observer may do to the broker.
pub struct Outlet<'a> {
    broker: &'a Broker,
    effects: &'a mut Effects,
}

impl<'a> Outlet<'a> {
    pub fn broker(&self) -> &'a Broker {
        self.broker
    }

    /// Gives a non-durable message to a topic's subscribers, or to `only` one of them. It creates
    /// no topic, and never waits: a subscriber that has no room misses the message.
    pub fn announce(
        &mut self,
        topic: &Destination,
        only: Option<ConsumerId>,
        compose: impl FnOnce(MintedId<'_>) -> Option<Message>,
    ) {
        self.broker.announce(topic, (only, None), compose, self.effects);
    }

    /// Likewise, for one that shows a message of `shown`: only to those who may browse that.
    pub fn disclose(
        &mut self,
        topic: &Destination,
        shown: &Target,
        compose: impl FnOnce(MintedId<'_>) -> Option<Message>,
    ) {
        self.broker.announce(topic, (None, Some(shown)), compose, self.effects);
    }

    /// Likewise, to all of a topic's queues, or to none if one of them is full.
    pub fn notify(
        &mut self,
        topic: &Destination,
        compose: impl FnOnce(MintedId<'_>) -> Option<Message>,
    ) {
        self.broker.notify(topic, compose, self.effects);
    }
}

/// Reports what happens at one address or queue.
#[derive(Clone)]
pub(crate) struct Reporter {
    stream: Arc<EventStream>,
    kinds: EventKinds,
    pub site: Site,
}

impl Reporter {
    pub fn new(broker: &Broker, site: Site) -> Self {
        let kinds = site.policy.reports.kinds() | broker.plugins.observed_everywhere;
        Self { stream: Arc::clone(&broker.events), kinds, site }
    }

    /// Whether it would, if somebody listened.
    pub fn reports(&self, kind: EventKind) -> bool {
        self.kinds.contains(kind)
    }

    pub fn wants(&self, kind: EventKind) -> bool {
        self.reports(kind) && self.stream.wants(kind)
    }

    pub fn emit(&self, kind: EventKind, event: impl FnOnce(Site) -> Event) {
        if self.reports(kind) {
            self.stream.emit(kind, || event(self.site.clone()));
        }
    }

    pub fn message(
        &self,
        kind: EventKind,
        message: &Arc<HeldMessage>,
        overlay: &Option<Arc<Overlay>>,
    ) {
        self.message_with(kind, message, overlay, |_| {});
    }

    pub fn message_with(
        &self,
        kind: EventKind,
        message: &Arc<HeldMessage>,
        overlay: &Option<Arc<Overlay>>,
        complete: impl FnOnce(&mut MessageEvent),
    ) {
        self.emit(kind, |site| {
            let (message, overlay) = (Arc::clone(message), overlay.clone());
            let mut event =
                MessageEvent { kind, site, message, overlay, consumer: None, evicted_count: 0 };
            complete(&mut event);
            Event::Message(event)
        });
    }
}
