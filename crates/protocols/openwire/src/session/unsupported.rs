//! Recognises what Classic would act on and this broker cannot yet, so that it is refused
//! instead of being ignored.

use ferrymq_message::Destination;

use super::refusal::Refusal;
use crate::codec::{ConsumerInfo, DestinationKind, WireDestination, WireMessage, primitive_map};

/// Every Java connection watches these. With no temporary destinations, there is nothing to tell.
const TEMPORARY_ADVISORIES: [&str; 2] =
    ["ActiveMQ.Advisory.TempQueue", "ActiveMQ.Advisory.TempTopic"];

fn refuse_any(features: &[(bool, &'static str)]) -> Result<(), Refusal> {
    let used = features.iter().find(|(is_used, _)| *is_used);
    used.map_or(Ok(()), |(_, feature)| Err(Refusal::Unsupported(feature)))
}

pub(super) fn plain_destination(wire: &WireDestination) -> Result<Destination, Refusal> {
    let name = wire.name.decode();
    let destination = match wire.kind {
        DestinationKind::Queue => Destination::anycast(&name),
        DestinationKind::Topic => Destination::multicast(&name),
        _ => return Err(Refusal::Unsupported("temporary destinations are")),
    };
    refuse_any(&[
        (name.contains(','), "composite destinations are"),
        (name.split('.').any(|part| part == "*" || part == ">"), "wildcard destinations are"),
    ])?;
    Ok(destination)
}

pub(super) fn watches_temporary_destinations(wire: &WireDestination) -> bool {
    wire.kind == DestinationKind::Topic
        && wire.name.decode().split(',').all(|name| TEMPORARY_ADVISORIES.contains(&name))
}

pub(super) fn check_consumer(info: &ConsumerInfo, wire: &WireDestination) -> Result<(), Refusal> {
    let name = wire.name.decode();
    let (is_queue, is_topic) =
        (wire.kind == DestinationKind::Queue, wire.kind == DestinationKind::Topic);
    let is_virtual =
        name.starts_with("Consumer.") && name.split('.').nth(2) == Some("VirtualTopic");
    let has_selector = info.selector.as_ref().is_some_and(|it| !it.decode().trim().is_empty());
    refuse_any(&[
        (has_selector || info.predicate.is_some(), "message selectors are"),
        (info.is_browser, "queue browsers are"),
        (info.subscription_name.is_some(), "durable subscriptions are"),
        (info.no_local && is_topic, "noLocal consumers are"),
        (info.is_exclusive, "exclusive consumers are"),
        (info.is_retroactive, "retroactive consumers are"),
        (info.priority != 0, "consumer priorities are"),
        (is_queue && is_virtual, "virtual topics are"),
        (is_topic && name.starts_with("ActiveMQ.Advisory."), "advisory topics are"),
    ])
}

pub(super) fn check_message(message: &WireMessage) -> Result<(), Refusal> {
    let mut is_scheduled = false;
    let properties = message.properties.as_deref().unwrap_or_default();
    primitive_map::visit(properties, |it| is_scheduled |= it.name.starts_with(b"AMQ_SCHEDULED_"))
        .map_err(Refusal::BadProperties)?;
    let is_queue = message.destination.as_ref().is_some_and(|it| it.kind == DestinationKind::Queue);
    refuse_any(&[
        (is_scheduled, "scheduled messages (AMQ_SCHEDULED_*) are"),
        (is_queue && message.group.is_some(), "message groups (JMSXGroupID) are"),
        (message.target_consumer.is_some(), "messages for one named consumer are"),
    ])
}
