//! How Classic names its MBeans.

use ferrymq_broker::{Broker, Subscriber};
use ferrymq_message::{Destination, RoutingType, Target};

use super::DOMAIN;
use crate::jolokia::object_name::ObjectName;

/// After the broker's: two of a destination, and three more of one of its consumers.
pub(super) const KEYS: [&str; 5] =
    ["destinationType", "destinationName", "endpoint", "clientId", "consumerId"];

/// Each with its routing type, and whether it is temporary.
const TYPES: [(&str, RoutingType, bool); 4] = [
    ("Queue", RoutingType::Anycast, false),
    ("Topic", RoutingType::Multicast, false),
    ("TempQueue", RoutingType::Anycast, true),
    ("TempTopic", RoutingType::Multicast, true),
];

/// Classic cannot name what has a line feed.
pub(super) fn encode(text: &str) -> String {
    let text = text.replace([':', ',', '\'', '"', '\n'], "_");
    text.replace('?', "&qe;").replace('=', "&amp;").replace('*', "&ast;")
}

pub(super) fn of_broker(broker: &Broker) -> ObjectName {
    ObjectName::new(DOMAIN).with("type", "Broker").with("brokerName", encode(broker.name()))
}

pub(super) fn of_scheduler(broker: &Broker) -> ObjectName {
    of_broker(broker).with("service", "JobScheduler").with("name", "JMS")
}

pub(super) fn type_of(target: &Target) -> &'static str {
    TYPES[usize::from(target.destination.is_topic()) + 2 * usize::from(target.is_temporary)].0
}

pub(super) fn of_destination(broker: &Broker, target: &Target) -> ObjectName {
    let name = of_broker(broker).with("destinationType", type_of(target));
    name.with("destinationName", encode(&target.destination.address))
}

pub(super) fn client_id(subscriber: &Subscriber) -> &str {
    let connection = subscriber.consumer.as_ref().map(|it| &it.connection);
    let own = connection.map(|it| it.client_id.as_deref().unwrap_or(&it.label.name));
    subscriber.durable.as_ref().map(|it| &*it.client_id).or(own).unwrap_or_default()
}

pub(super) fn of_subscriber(broker: &Broker, target: &Target, it: &Subscriber) -> ObjectName {
    let id = match (&it.durable, &it.consumer) {
        (Some(durable), _) => format!("Durable({}:{})", durable.client_id, durable.name),
        (_, Some(facts)) if facts.options.label.name.starts_with("ID:") => {
            facts.options.label.name.clone()
        }
        // Another protocol's label need not be unique.
        (_, facts) => facts.as_ref().map_or(0, |it| it.id.number()).to_string(),
    };
    let name = of_destination(broker, target).with("endpoint", "Consumer");
    name.with("clientId", encode(client_id(it))).with("consumerId", encode(&id))
}

/// The destinations that `pattern` could be about.
pub(super) fn candidates(broker: &Broker, pattern: &ObjectName) -> Vec<Target> {
    let Some(encoded) = pattern.literal("destinationName") else { return broker.destinations() };
    let name = encoded.replace("&qe;", "?").replace("&amp;", "=").replace("&ast;", "*");
    let kind = pattern.literal("destinationType");
    let types = TYPES.iter().filter(|it| kind.is_none_or(|kind| kind == it.0));
    let targets = types.map(|&(_, routing, is_temporary)| Target {
        destination: Destination { address: name.as_str().into(), routing },
        is_temporary,
    });
    let exact = Vec::from_iter(targets.filter(|it| broker.has_destination(it)));
    // The encoding loses what a `_` stood for, so such a name may take a look at all the names.
    if exact.is_empty() && encoded.contains(['_', '&']) {
        let mut all = broker.destinations();
        all.retain(|it| encode(&it.destination.address) == encoded);
        return all;
    }
    exact
}
