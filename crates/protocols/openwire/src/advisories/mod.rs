//! Classic's advisory topics, fed from the broker's events. It asks only for the events that
//! somebody listens to.

mod foreign;
mod members;
mod message;
mod names;
mod traffic;

use ferrymq_broker::{
    Broker, Change, ConsumerFacts, ConsumerId, Event, EventKind, EventKinds, Observer, Outlet,
    overlap,
};
use ferrymq_message::Destination;

use crate::codec::{Advice, WireMessage};
use crate::envelope::{self, Sealer};
pub(crate) use members::destination_advice;
use message::Details;
pub(crate) use message::Origin;
use names::FAMILIES;
pub(crate) use names::{is_advisory, of_destinations};

/// Call it before any client connects. `url` is what advisories give as the broker's address.
pub fn start_advisories(broker: &Broker, url: &str) {
    if broker.settings().has_advisories {
        let mut advisories = Advisories {
            origin: Origin::new(broker, url),
            sealer: Sealer::default(),
            families: FAMILIES.iter().map(|(name, kind)| Family::new(name, *kind)).collect(),
            heard: EventKinds::default(),
            only: None,
        };
        for topic in broker.settings().forwarded_topics() {
            advisories.count_listener(topic, Change::Added);
        }
        broker.add_observer(Box::new(advisories));
    }
}

struct Family {
    /// Matches all its topics.
    pattern: Destination,
    kind: EventKind,
    listener_count: u64,
}

impl Family {
    fn new(name: &str, kind: EventKind) -> Self {
        Self { pattern: names::topic(&format!("{name}.>")), kind, listener_count: 0 }
    }
}

struct Advisories {
    origin: Origin,
    sealer: Sealer,
    families: Vec<Family>,
    heard: EventKinds,
    /// The new listener that is being told of what exists.
    only: Option<ConsumerId>,
}

impl Observer for Advisories {
    fn interest(&self) -> EventKinds {
        self.heard | EventKind::Consumer.into() | EventKind::Forwarding.into()
    }

    fn observe(&mut self, event: &Event, outlet: &mut Outlet<'_>) {
        match event {
            Event::Consumer(change, consumer) => self.note_listener(*change, consumer, outlet),
            Event::Forwarding(change, topic) => self.count_listener(topic, *change),
            _ => {}
        }
        if !self.heard.contains(event.kind()) {
            return;
        }
        match event {
            Event::Connection(change, it) => self.tell_of_connection(*change, it, outlet),
            Event::Consumer(change, it) => self.tell_of_consumer(*change, it, outlet),
            Event::Unsubscribed { connection, name, topics } => {
                self.tell_of_unsubscription(connection, name, topics, outlet);
            }
            Event::Producer(change, it) => self.tell_of_producer(*change, it, outlet),
            Event::Destination { change, target, by } => {
                self.tell_of_destination(*change, target, by.as_deref(), outlet);
            }
            Event::Message(event) => self.tell_of_message(event, outlet),
            Event::SlowConsumer(site, it) => self.tell_of_slow_consumer(site, it, outlet),
            Event::FastProducer(site, it) => self.tell_of_fast_producer(site, it, outlet),
            Event::Full { site, used_bytes } => self.tell_of_full(site, *used_bytes, outlet),
            Event::Transaction(..) | Event::Subscription { .. } | Event::Forwarding(..) => {}
            Event::Routed { .. } => {}
        }
    }
}

impl Advisories {
    fn note_listener(&mut self, change: Change, consumer: &ConsumerFacts, outlet: &mut Outlet<'_>) {
        let sources =
            consumer.sources.iter().filter(|it| it.destination.is_topic() && !it.is_temporary);
        let topics: Vec<_> = sources.map(|it| &it.destination).collect();
        topics.iter().for_each(|topic| self.count_listener(topic, change));
        if change == Change::Added && !topics.is_empty() {
            self.only = Some(consumer.id);
            self.replay(&topics, outlet);
            self.only = None;
        }
    }

    fn count_listener(&mut self, topic: &Destination, change: Change) {
        let step = if change == Change::Added { 1 } else { -1 };
        for family in
            self.families.iter_mut().filter(|it| overlap(&it.pattern.address, &topic.address))
        {
            family.listener_count = family.listener_count.saturating_add_signed(step);
        }
        self.heard =
            self.families.iter().filter(|it| it.listener_count > 0).map(|it| it.kind).collect();
    }

    /// `describe` runs only if the topic has a listener.
    fn tell(
        &mut self,
        topic: &Destination,
        outlet: &mut Outlet<'_>,
        describe: impl FnOnce() -> Option<(Option<Advice>, Details)>,
    ) {
        outlet.announce(topic, self.only, |id| {
            let (advice, details) = describe()?;
            seal(&mut self.sealer, &mut self.origin.advisory(id, topic, advice, details))
        });
    }
}

/// What a client sent is one level deeper in an advisory, which can pass the decoder's limits.
fn seal(sealer: &mut Sealer, wire: &mut WireMessage) -> Option<ferrymq_message::Message> {
    Some(sealer.seal(wire)).filter(|message| envelope::open(message, None).is_ok())
}
