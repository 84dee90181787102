//! Recognises what Classic would act on and this broker cannot yet, so that it is refused
//! instead of being ignored.

use super::refusal::Refusal;
use crate::codec::{ConsumerInfo, DestinationKind, WireDestination, WireMessage, primitive_map};

fn refuse_any(features: &[(bool, &'static str)]) -> Result<(), Refusal> {
    let used = features.iter().find(|(is_used, _)| *is_used);
    used.map_or(Ok(()), |(_, feature)| Err(Refusal::Unsupported(feature)))
}

pub(super) fn check_consumer(
    info: &ConsumerInfo,
    parts: &[WireDestination],
) -> Result<(), Refusal> {
    let is_advisory = |part: &WireDestination| {
        part.kind == DestinationKind::Topic
            && part.name.as_bytes().starts_with(b"ActiveMQ.Advisory.")
    };
    refuse_any(&[
        (info.predicate.is_some(), "networks of brokers are"),
        (info.is_retroactive, "retroactive consumers are"),
        (parts.iter().any(is_advisory), "advisory topics are"),
    ])
}

pub(super) fn check_message(message: &WireMessage) -> Result<(), Refusal> {
    let mut is_scheduled = false;
    let properties = message.properties.as_deref().unwrap_or_default();
    primitive_map::visit(properties, |it| is_scheduled |= it.name.starts_with(b"AMQ_SCHEDULED_"))
        .map_err(Refusal::BadProperties)?;
    refuse_any(&[
        (is_scheduled, "scheduled messages (AMQ_SCHEDULED_*) are"),
        (message.target_consumer.is_some(), "messages for one named consumer are"),
    ])
}
