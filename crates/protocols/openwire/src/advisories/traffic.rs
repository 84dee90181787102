//! Advisories about messages, and about those who send or take them too fast or too slowly.

use ferrymq_broker::{Broker, ConsumerFacts, EventKind, MessageEvent, Outlet, ProducerFacts, Site};
use ferrymq_message::{BlobRef, Format, Message, Target, Value};

use super::message::{Details, TYPE};
use super::{Advisories, is_advisory, names, seal};
use crate::codec::{Advice, ConsumerInfo, ProducerInfo, WireMessage};
use crate::conversion::from_neutral;
use crate::{OpenWireFormat, envelope};

/// A plugin may have had the event reported where no policy asks for an advisory.
fn is_advised(site: &Site, kind: EventKind) -> bool {
    site.policy.reports.kinds().contains(kind) && !is_advisory(&site.target.destination)
}

/// Another protocol's message is converted, without a large body that would have to be read.
fn open(broker: &Broker, event: &MessageEvent) -> Option<(Box<WireMessage>, Option<BlobRef>)> {
    let (message, overlay) = (&event.message.message, event.overlay.as_deref());
    if message.format == envelope::FORMAT {
        return Some((envelope::open(message, overlay).ok()?, message.blob.clone()));
    }
    let without_body = |_| broker.neutral(&Message { blob: None, ..message.clone() }, overlay);
    let neutral = broker.neutral(message, overlay).or_else(without_body).ok()?;
    Some((from_neutral(&neutral), neutral.blob().cloned()))
}

impl Advisories {
    pub(super) fn tell_of_message(&mut self, event: &MessageEvent, outlet: &mut Outlet<'_>) {
        let MessageEvent { kind, site, message, overlay, .. } = event;
        let opened = is_advised(site, *kind).then(|| open(outlet.broker(), event));
        let Some((mut wire, mut blob)) = opened.flatten() else { return };
        // A subscription may be fed by many topics.
        let sent_to = wire.destination.as_ref().filter(|_| site.target.destination.is_topic());
        let target = sent_to.map_or_else(|| site.target.clone(), Target::from);
        // One that a rule has forwarded from an advisory topic would otherwise come round for ever.
        let first_sent_to =
            overlay.as_ref().and_then(|_| OpenWireFormat.destination(&message.message));
        if is_advisory(&first_sent_to.as_ref().unwrap_or(&target).destination)
            || is_advisory(&target.destination)
            || wire.jms_type == Some(TYPE.into())
        {
            return;
        }
        let topic = names::about(*kind, &target);
        if *kind == EventKind::NoConsumers {
            wire.destination = Some((&topic).into());
            return outlet.disclose(&topic, &target, |_| {
                Some(Message { blob, ..seal(&mut self.sealer, &mut wire)? })
            });
        }
        if !site.policy.reports.with_bodies {
            (wire.content, blob) = (None, None);
        }
        outlet.disclose(&topic, &target, |id| {
            let details = details(event, &wire, &target);
            let mut wire = self.origin.advisory(id, &topic, Some(Advice::Message(wire)), details);
            Some(Message { blob, ..seal(&mut self.sealer, &mut wire)? })
        });
    }

    pub(super) fn tell_of_slow_consumer(
        &mut self,
        site: &Site,
        consumer: &ConsumerFacts,
        outlet: &mut Outlet<'_>,
    ) {
        let label = &consumer.options.label;
        let advice = label.detail::<ConsumerInfo>().cloned().map(Advice::Consumer);
        let details = vec![("consumerId", Value::Text(label.name.clone()))];
        self.tell_at(site, EventKind::SlowConsumer, advice, details, outlet);
    }

    pub(super) fn tell_of_fast_producer(
        &mut self,
        site: &Site,
        producer: &ProducerFacts,
        outlet: &mut Outlet<'_>,
    ) {
        let advice = producer.label.detail::<ProducerInfo>().cloned().map(Advice::Producer);
        let details = vec![("producerId", Value::Text(producer.label.name.clone()))];
        self.tell_at(site, EventKind::FastProducer, advice, details, outlet);
    }

    pub(super) fn tell_of_full(&mut self, site: &Site, used_bytes: u64, outlet: &mut Outlet<'_>) {
        let details = vec![
            ("usageName", Value::Text(format!("default:memory:{}:memory", site.target.to_uri()))),
            ("usageCount", Value::Long(used_bytes.try_into().unwrap_or(i64::MAX))),
        ];
        self.tell_at(site, EventKind::Full, None, details, outlet);
    }

    fn tell_at(
        &mut self,
        site: &Site,
        kind: EventKind,
        advice: Option<Advice>,
        details: Details,
        outlet: &mut Outlet<'_>,
    ) {
        if is_advised(site, kind) {
            self.tell(&names::about(kind, &site.target), outlet, || Some((advice, details)));
        }
    }
}

/// The misspelt names are Classic's.
fn details(event: &MessageEvent, wire: &WireMessage, target: &Target) -> Details {
    use EventKind::*;
    let id = wire.id.as_ref().and_then(|id| id.printed()).filter(|_| event.kind != DeadLettered);
    let destination = (!matches!(event.kind, Expired | DeadLettered)).then(|| target.to_uri());
    let consumer = event.consumer.as_ref().filter(|_| event.kind != Consumed);
    let consumer = consumer.map(|it| it.options.label.name.clone());
    let texts =
        [("orignalMessageId", id), ("orignalDestination", destination), ("consumerId", consumer)];
    let mut details: Details =
        texts.into_iter().filter_map(|(name, it)| Some((name, Value::Text(it?)))).collect();
    if event.kind == Evicted {
        details.push((
            "discardedCount",
            Value::Int(event.evicted_count.try_into().unwrap_or(i32::MAX)),
        ));
    }
    details
}
