//! The names of the advisory topics.

use ferrymq_broker::EventKind;
use ferrymq_message::{Destination, Target};

const PREFIX: &str = "ActiveMQ.Advisory.";
pub(super) const CONNECTION: &str = "Connection";
pub(super) const CONSUMER: &str = "Consumer";
pub(super) const PRODUCER: &str = "Producer";
pub(super) const MASTER_BROKER: &str = "MasterBroker";
pub(super) const DESTINATION_KINDS: [&str; 4] = ["Queue", "Topic", "TempQueue", "TempTopic"];

/// The first word of each topic's name after the prefix, and the event that feeds it.
pub(super) const FAMILIES: [(&str, EventKind); 17] = [
    (CONNECTION, EventKind::Connection),
    (DESTINATION_KINDS[0], EventKind::Destination),
    (DESTINATION_KINDS[1], EventKind::Destination),
    (DESTINATION_KINDS[2], EventKind::Destination),
    (DESTINATION_KINDS[3], EventKind::Destination),
    (CONSUMER, EventKind::Consumer),
    (PRODUCER, EventKind::Producer),
    ("MessageDelivered", EventKind::Arrived),
    ("NoConsumer", EventKind::NoConsumers),
    ("MessageDispatched", EventKind::Dispatched),
    ("MessageConsumed", EventKind::Consumed),
    ("Expired", EventKind::Expired),
    ("MessageDiscarded", EventKind::Evicted),
    ("MessageDLQd", EventKind::DeadLettered),
    ("SlowConsumer", EventKind::SlowConsumer),
    ("FastProducer", EventKind::FastProducer),
    ("FULL", EventKind::Full),
];

pub(crate) fn is_advisory(destination: &Destination) -> bool {
    destination.is_topic() && destination.address.starts_with(PREFIX)
}

pub(super) fn without_prefix(topic: &Destination) -> Option<&str> {
    topic.address.strip_prefix(PREFIX).filter(|_| topic.is_topic())
}

pub(super) fn topic(name: &str) -> Destination {
    Destination::multicast(&format!("{PREFIX}{name}"))
}

pub(crate) fn of_destinations(target: &Target) -> Destination {
    topic(kind_name(target, true))
}

/// The topic on which an event of `kind` at `target` is announced.
pub(super) fn about(kind: EventKind, target: &Target) -> Destination {
    use EventKind::*;
    let family = FAMILIES.iter().find(|(_, fed_by)| *fed_by == kind).map_or("", |(name, _)| name);
    let tells_temporary = !matches!(kind, Consumer | Producer | Expired | NoConsumers);
    let name = target.destination.address.replace(',', "&sbquo;");
    topic(&format!("{family}.{}.{name}", kind_name(target, tells_temporary)))
}

fn kind_name(target: &Target, tells_temporary: bool) -> &'static str {
    let is_temporary = target.is_temporary && tells_temporary;
    DESTINATION_KINDS[2 * usize::from(is_temporary) + usize::from(target.destination.is_topic())]
}
