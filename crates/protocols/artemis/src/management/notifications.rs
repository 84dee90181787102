//! Tells the queues of the notification address of the broker's events.

use ferrymq_broker::{
    Broker, Change, ConnectionFacts, ConsumerFacts, Event, EventKind, EventKinds, Observer, Outlet,
};
use ferrymq_message::{Destination, Header, Value};

use crate::codec::{Wide, properties, routing_byte};
use crate::envelope::{Envelope, QUEUE_SEPARATOR, id_for, print_node};

type Details = Vec<(&'static str, Value)>;

pub(super) fn start(broker: &Broker) {
    let topic = Destination::multicast(&broker.settings().notification_address);
    broker.add_observer(Box::new(Notifications { topic }));
}

struct Notifications {
    topic: Destination,
}

impl Observer for Notifications {
    fn interest(&self) -> EventKinds {
        use EventKind::*;
        [Connection, Consumer, Destination, Subscription, SlowConsumer].into_iter().collect()
    }

    fn observe(&mut self, event: &Event, outlet: &mut Outlet<'_>) {
        let either = |change: &Change, [added, removed]: [&'static str; 2]| {
            if *change == Change::Added { added } else { removed }
        };
        const BINDING: [&str; 2] = ["BINDING_ADDED", "BINDING_REMOVED"];
        let broker = outlet.broker();
        let mut tell = |kind, describe: &dyn Fn() -> Details| self.tell(kind, describe, outlet);
        match event {
            Event::Connection(change, it) => {
                tell(either(change, ["CONNECTION_CREATED", "CONNECTION_DESTROYED"]), &|| {
                    of_connection(it)
                });
            }
            Event::Consumer(change, it) => {
                tell(either(change, ["CONSUMER_CREATED", "CONSUMER_CLOSED"]), &|| {
                    of_consumer(it, broker)
                });
            }
            Event::SlowConsumer(_, it) => tell("CONSUMER_SLOW", &|| of_consumer(it, broker)),
            Event::Destination { change, target, .. } => {
                let destination = &target.destination;
                if !destination.address.contains(QUEUE_SEPARATOR) {
                    tell(either(change, ["ADDRESS_ADDED", "ADDRESS_REMOVED"]), &|| {
                        of_queue(destination, None, broker)
                    });
                }
                if !destination.is_topic() {
                    tell(either(change, BINDING), &|| of_queue(destination, None, broker));
                }
            }
            Event::Subscription { change, name, topic, .. } => {
                tell(either(change, BINDING), &|| of_queue(topic, Some(name), broker));
            }
            _ => {}
        }
    }
}

impl Notifications {
    fn tell(&self, kind: &str, describe: &dyn Fn() -> Details, outlet: &mut Outlet<'_>) {
        outlet.notify(&self.topic, |id| {
            let now_ms = super::now_ms();
            let mut details = describe();
            details.extend([
                ("_AMQ_NotifType", text(kind)),
                ("_AMQ_NotifTimestamp", Value::Long(now_ms)),
            ]);
            let address = Wide::encode(&self.topic.address);
            let envelope = Envelope {
                is_topic: true,
                priority: 4,
                timestamp_ms: now_ms,
                arrived_ms: now_ms,
                id: id_for(&format!("{}:{}", id.node, id.number)),
                address: Wide(&address),
                ..Envelope::default()
            };
            let properties = properties::encode(details.iter().map(|(name, it)| (*name, it)));
            Some(envelope.seal(Header::default(), &properties, &[]))
        });
    }
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

fn of_connection(it: &ConnectionFacts) -> Details {
    vec![
        ("_AMQ_ConnectionName", text(&it.number.to_string())),
        ("_AMQ_RemoteAddress", text(&it.peer)),
        ("_AMQ_User", it.user.as_deref().map_or(Value::Null, text)),
        ("_AMQ_Client_ID", it.client_id.as_deref().map_or(Value::Null, text)),
    ]
}

/// An anycast queue's name is in its destination, and it is routed to by its address.
fn of_queue(destination: &Destination, name: Option<&str>, broker: &Broker) -> Details {
    let whole = &*destination.address;
    let (address, own) = whole.split_once(QUEUE_SEPARATOR).unwrap_or((whole, whole));
    vec![
        ("_AMQ_Address", text(address)),
        ("_AMQ_RoutingName", text(name.filter(|_| destination.is_topic()).unwrap_or(address))),
        ("_AMQ_ClusterName", Value::Text(format!("{}{}", name.unwrap_or(own), print_node(broker)))),
        ("_AMQ_Routing_Type", Value::Byte(routing_byte(destination.routing))),
        ("_AMQ_Distance", Value::Int(0)),
    ]
}

/// A Core consumer's label has the name of its queue.
fn of_consumer(it: &ConsumerFacts, broker: &Broker) -> Details {
    let mut details = of_connection(&it.connection);
    details.push(("_AMQ_ConsumerName", Value::Long(it.id.number() as i64)));
    details.extend(it.options.selector.iter().map(|it| ("_AMQ_FilterString", text(it.text()))));
    if let Some(source) = it.sources.first() {
        let named = it.options.label.detail::<String>().map(String::as_str);
        let own = (!source.destination.is_topic()).then_some(&*source.destination.address);
        let queue = named.or(own).and_then(|name| broker.queue_info(name));
        details.extend(of_queue(
            &source.destination,
            queue.as_ref().map(|it| &*it.definition.name),
            broker,
        ));
        details
            .extend(queue.map(|it| ("_AMQ_ConsumerCount", Value::Int(it.stats.consumers as i32))));
    }
    details
}
