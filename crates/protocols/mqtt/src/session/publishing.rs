//! A client's messages: their topics, their wait for room, and their acknowledgements.

use std::borrow::Cow;
use std::time::Instant;

use bytes::Bytes;
use ferrymq_broker::{Charge, Outgoing, Route};
use ferrymq_protocol::{Verdict, Waiting, judge};
use ferrymq_transport::{Now, Output};
use foldhash::HashMap;

use super::conversation::Conversation;
use super::notes;
use crate::codec::properties::TOPIC_ALIAS;
use crate::codec::{Publish, Qos, Version, kind};
use crate::envelope::Envelope;
use crate::fault::{Fault, Reason};
use crate::topics;

pub(super) const MAX_ALIASES: u16 = 64;
const MAX_ROUTES: usize = 64;
/// Up to here, the acknowledgements that may make room are still read.
const MAX_PARKED_BYTES: u64 = 256 << 10;
const PARKED_OVERHEAD_BYTES: u64 = 320;

/// A PUBLISH that has not been answered. A refusal waits its turn too.
pub(super) struct Arrival {
    id: u16,
    qos: Qos,
    pub outgoing: Result<Outgoing, Fault>,
}

pub(super) struct Publisher {
    /// Makes its messages' ids unique.
    pub connection: u128,
    sent_count: u64,
    routes: HashMap<Box<str>, Route>,
    aliases: HashMap<u16, Box<str>>,
    /// Each with the memory that was set aside for reading it.
    parked: Waiting<(Arrival, Option<Charge>)>,
    /// When the first of those fails.
    pub gives_up_at: Option<Instant>,
}

impl Publisher {
    pub fn new(connection: u128) -> Self {
        Self {
            connection,
            sent_count: 0,
            routes: HashMap::default(),
            aliases: HashMap::default(),
            parked: Waiting::default(),
            gives_up_at: None,
        }
    }

    pub fn is_full(&self) -> bool {
        self.parked.size_bytes() >= MAX_PARKED_BYTES
    }

    /// Once its id is released, a repeat that still waits would be taken for a new message.
    fn drop_repeats(&mut self, id: u16) {
        self.parked.extract(|(arrival, _)| arrival.qos == Qos::ExactlyOnce && arrival.id == id);
    }

    /// Section 3.3.2.3.4 of MQTT 5.
    fn topic_of<'a>(&mut self, publish: &Publish<'a>) -> Result<Cow<'a, str>, Fault> {
        let (topic, alias) =
            (publish.topic, publish.properties.number(TOPIC_ALIAS).map(|it| it as u16));
        match alias {
            Some(alias) if !(1..=MAX_ALIASES).contains(&alias) => {
                let cause = format_args!("it uses the topic alias {alias}; use 1 to {MAX_ALIASES}");
                Err(Fault::new(Reason::AliasInvalid, cause))
            }
            _ if topic.is_empty() => alias
                .and_then(|alias| Some(self.aliases.get(&alias)?.to_string().into()))
                .ok_or_else(|| Fault::breach("a PUBLISH has no topic, and no known alias")),
            _ if !topics::is_valid_name(topic) => {
                let cause = "the topic of a PUBLISH has a wildcard; name one topic";
                Err(Fault::new(Reason::TopicInvalid, cause))
            }
            _ => {
                self.aliases.extend(alias.map(|alias| (alias, topic.into())));
                Ok(topic.into())
            }
        }
    }
}

impl Conversation {
    /// As other listeners see it, or `None` if clients may not publish there.
    pub(super) fn full_topic<'a>(&self, topic: &'a str) -> Option<Cow<'a, str>> {
        let settings = &self.endpoint.settings;
        // Under that strategy, subscribers see a topic without the prefix.
        let bare =
            topic.strip_prefix(topics::VIRTUAL_PREFIX).filter(|_| settings.uses_virtual_topics);
        match topics::prefix_for(topic, settings.uses_virtual_topics) {
            _ if bare.unwrap_or(topic).starts_with('$') && !settings.takes_dollar_topics => None,
            "" => Some(topic.into()),
            prefix => Some([prefix, topic].concat().into()),
        }
    }

    pub(super) fn publish(
        &mut self,
        publish: &Publish<'_>,
        now: Now,
        output: &mut Output,
    ) -> Result<(), Fault> {
        let arrival = self.arrival(publish, now)?;
        let charge = self.intake.take_charge();
        self.admit(arrival, charge, now, output)
    }

    pub(super) fn arrival(&mut self, publish: &Publish<'_>, now: Now) -> Result<Arrival, Fault> {
        let topic = self.publisher.topic_of(publish)?;
        Ok(Arrival { id: publish.id, qos: publish.qos, outgoing: self.seal(&topic, publish, now) })
    }

    pub(super) fn admit(
        &mut self,
        arrival: Arrival,
        charge: Option<Charge>,
        now: Now,
        output: &mut Output,
    ) -> Result<(), Fault> {
        let is_first = self.publisher.parked.is_empty();
        if is_first && self.has_room(&arrival)? {
            return self.send(arrival, now, output);
        }
        if let (Ok(outgoing), true) = (&arrival.outgoing, is_first) {
            self.client.report_blocked(outgoing, None);
        }
        let message_bytes = arrival.outgoing.as_ref().map_or(0, |it| it.message.whole_size_bytes());
        let size_bytes = message_bytes + PARKED_OVERHEAD_BYTES;
        self.publisher.parked.push((arrival, charge), size_bytes, now.instant);
        if is_first || self.publisher.is_full() { self.send_parked(now, output) } else { Ok(()) }
    }

    fn seal(&mut self, topic: &str, publish: &Publish<'_>, now: Now) -> Result<Outgoing, Fault> {
        let topic = self.full_topic(topic).ok_or_else(|| {
            let cause = "it published to a topic that starts with '$'; use another, or set \
                         transport.publishDollarTopics=true";
            Fault::new(Reason::NotAuthorized, cause)
        })?;
        let route = self.route(&topic)?;
        self.publisher.sent_count += 1;
        let envelope = Envelope {
            qos: publish.qos,
            is_retained: publish.is_retained,
            arrived_ms: now.unix_ms,
            connection: self.publisher.connection,
            number: self.publisher.sent_count,
            topic: &topic,
            client_id: self.client.client_id().unwrap_or_default().as_bytes(),
            amendments: &self.endpoint.spelling.amendments(),
        };
        let message = envelope.seal(publish.properties, publish.payload.0);
        Ok(Outgoing { is_retained: publish.is_retained, ..Outgoing::new(route, message) })
    }

    fn route(&mut self, topic: &str) -> Result<Route, Fault> {
        let routes = &mut self.publisher.routes;
        if let Some(route) = routes.get(topic).filter(|it| !it.is_stale()) {
            return Ok(route.clone());
        }
        let route = self.client.route(&self.endpoint.spelling.destination(topic))?;
        if routes.len() >= MAX_ROUTES {
            routes.clear();
        }
        routes.insert(topic.into(), route.clone());
        Ok(route)
    }

    fn is_repeat(&self, arrival: &Arrival) -> bool {
        arrival.qos == Qos::ExactlyOnce && self.client.has_note(&notes::received_key(arrival.id))
    }

    fn has_room(&mut self, arrival: &Arrival) -> Result<bool, Fault> {
        match &arrival.outgoing {
            Ok(outgoing) if !self.is_repeat(arrival) => Ok(self.client.has_room(outgoing)?),
            _ => Ok(true),
        }
    }

    /// `None` if nothing is parked.
    fn judge_first(&mut self, now: Now) -> Result<Option<Verdict>, Fault> {
        let Some(((arrival, _), since)) = self.publisher.parked.first() else { return Ok(None) };
        let Some(outgoing) = arrival.outgoing.as_ref().ok().filter(|_| !self.is_repeat(arrival))
        else {
            return Ok(Some(Verdict::Send));
        };
        let verdict = judge(&mut self.client, std::iter::once(outgoing), since, now.instant)?;
        // Reading has paused, so the acknowledgements that would make room cannot arrive.
        let may_be_stuck = matches!(verdict, Verdict::Wait(_))
            && self.publisher.is_full()
            && !self.in_flight.is_empty();
        Ok(Some(match may_be_stuck.then(|| self.client.break_own_deadlock(outgoing)).flatten() {
            Some(Ok(())) => Verdict::Send,
            Some(Err(cause)) => Verdict::Refuse(cause),
            None => verdict,
        }))
    }

    pub(super) fn send_parked(&mut self, now: Now, output: &mut Output) -> Result<(), Fault> {
        self.publisher.gives_up_at = None;
        while let Some(verdict) = self.judge_first(now)? {
            if let Verdict::Wait(deadline) = verdict {
                self.publisher.gives_up_at = deadline;
                break;
            }
            let Some((mut arrival, _charge)) = self.publisher.parked.pop() else { break };
            if let Verdict::Refuse(cause) = verdict {
                arrival.outgoing = Err(cause.into());
            }
            self.send(arrival, now, output)?;
        }
        Ok(())
    }

    fn send(&mut self, arrival: Arrival, now: Now, output: &mut Output) -> Result<(), Fault> {
        let (id, qos, ticket) = (arrival.id, arrival.qos, self.outbox.next_ticket());
        let is_awaited = if self.is_repeat(&arrival) {
            // The first copy may have come by an earlier connection, and not be durable yet.
            self.client.sync(ticket).map(|()| true).map_err(Fault::from)
        } else {
            let note =
                (qos == Qos::ExactlyOnce).then(|| Bytes::copy_from_slice(&notes::received_key(id)));
            let ticket = (qos != Qos::AtMostOnce).then_some(ticket);
            arrival.outgoing.and_then(|it| Ok(self.client.send_lasting(it, note, ticket)?))
        };
        let reason = match is_awaited {
            Ok(true) => {
                self.outbox.close_gate();
                Reason::Success
            }
            Ok(false) => Reason::Success,
            Err(fault) => {
                let [high, low] = id.to_be_bytes();
                let kind = if qos == Qos::ExactlyOnce { kind::PUBREC } else { kind::PUBACK };
                let parts = (&[high, low, fault.reason as u8][..], &[][..]);
                let explained = self.outbox.explain(kind, parts, &fault);
                let reason = self.refuse(fault, qos, now)?;
                if let Some(packet) = explained.filter(|_| qos != Qos::AtMostOnce) {
                    self.outbox.answer(&packet, output);
                    return Ok(());
                }
                reason
            }
        };
        match qos {
            Qos::AtMostOnce => {}
            Qos::AtLeastOnce => self.outbox.acknowledge(kind::PUBACK, id, reason, output),
            Qos::ExactlyOnce => self.outbox.acknowledge(kind::PUBREC, id, reason, output),
        }
        Ok(())
    }

    /// Where no acknowledgement can say no, the connection closes. As in Classic, a message for a
    /// `$` topic is only dropped, and so is a denied one that asks for no acknowledgement.
    fn refuse(&mut self, fault: Fault, qos: Qos, now: Now) -> Result<Reason, Fault> {
        let can_say_no = self.outbox.version == Version::V5 && qos != Qos::AtMostOnce;
        let is_dropped =
            fault.reason == Reason::NotAuthorized && (!fault.is_denial || qos == Qos::AtMostOnce);
        if fault.is_outcome_unknown() || !(can_say_no || is_dropped) {
            return Err(fault);
        }
        self.log_refusal(&fault, now.instant);
        Ok(fault.reason)
    }

    /// If a crash brought the note back, the next message with this id would be dropped. So the
    /// PUBCOMP follows the sync.
    pub(super) fn release_received(&mut self, id: u16, output: &mut Output) -> Result<(), Fault> {
        let key = notes::received_key(id);
        let reason = if self.client.has_note(&key) {
            self.publisher.drop_repeats(id);
            Reason::Success
        } else {
            Reason::PacketIdNotFound
        };
        self.client.erase_note(&key);
        self.await_sync()?;
        self.outbox.acknowledge(kind::PUBCOMP, id, reason, output);
        Ok(())
    }

    /// The client repeats those that it has had no acknowledgement of.
    pub(super) fn send_last(&mut self) {
        let mut parked = std::mem::take(&mut self.publisher.parked);
        let unanswered = parked.extract(|(arrival, _)| arrival.qos == Qos::AtMostOnce);
        self.client.send_last(unanswered.into_iter().filter_map(|(it, _)| it.outgoing.ok()));
        self.publisher.gives_up_at = None;
    }
}
