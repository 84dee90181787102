//! Turns a whole delivery into the broker's message, and answers it.

use ferrymq_broker::{Charge, Outgoing, Route, Schedule};
use ferrymq_message::{Format, Message, Revision};
use ferrymq_protocol::LargeBody;
use foldhash::HashMap;

use super::conversation::Conversation;
use super::inlet::{Purpose, Way};
use super::outbox::Acceptance;
use super::problem::*;
use super::receiving::{Arrival, Payload};
use crate::AmqpFormat;
use crate::address::{Kind, Place};
use crate::codec::{Binary, Budget, Disposition, Encoded, Field, Modified, Rejected, State, Value};
use crate::conversion::{DESTINATION_KIND, REPLY_TO_KIND};
use crate::envelope::{Envelope, broker_header};
use crate::sections::Head;

const MAX_RELAY_ROUTES: usize = 1024;
const RETAIN: &str = "ActiveMQ.Retain";

pub(super) struct Producing {
    /// With a number, it makes an id that no other message has.
    sender: [u8; 16],
    sent_count: u64,
    /// By a `to` of one part, with the kind that it came with.
    relay_routes: HashMap<Box<str>, (Option<Kind>, Route)>,
}

impl Default for Producing {
    fn default() -> Self {
        Self {
            sender: fastrand::u128(..).to_be_bytes(),
            sent_count: 0,
            relay_routes: HashMap::default(),
        }
    }
}

pub(super) struct Send {
    pub arrival: Arrival,
    first: Outgoing,
    /// For the further parts of a composite address.
    others: Vec<Outgoing>,
    _intake: Option<Charge>,
}

impl Send {
    pub fn copies(&self) -> impl Iterator<Item = &Outgoing> + Clone {
        [&self.first].into_iter().chain(&self.others)
    }

    pub fn into_copies(self) -> impl Iterator<Item = Outgoing> {
        [self.first].into_iter().chain(self.others)
    }
}

/// What a message's annotations and properties ask of the broker, gathered in one pass.
#[derive(Default)]
struct Wishes {
    destination_kind: Option<Kind>,
    reply_to_kind: Option<Kind>,
    schedule: Option<Schedule>,
    /// It has some of Classic's `AMQ_SCHEDULED_…` properties.
    has_schedule_properties: bool,
    is_retained: bool,
}

impl Wishes {
    fn of(head: &Head<'_>, now_ms: u64) -> Self {
        let mut it = Self::default();
        for (key, value) in head.annotations.value.entries() {
            match key.text_bytes().unwrap_or_default() {
                name if name == DESTINATION_KIND.as_bytes() || name == b"x-opt-to-type" => {
                    it.destination_kind = Kind::of_annotation(value);
                }
                name if name == REPLY_TO_KIND.as_bytes() || name == b"x-opt-reply-type" => {
                    it.reply_to_kind = Kind::of_annotation(value);
                }
                name if let Some(part) = name.strip_prefix(b"x-opt-delivery-") => {
                    it.take_timing(part, value, now_ms);
                }
                _ => {}
            }
        }
        for (key, value) in head.application.value.entries() {
            let name = key.text_bytes().unwrap_or_default();
            it.has_schedule_properties |= name.starts_with(Schedule::PROPERTY_PREFIX.as_bytes());
            it.is_retained |= name == RETAIN.as_bytes() && value.value() == Ok(Value::Bool(true));
        }
        it.schedule.take_if(|it| it.delay_ms == 0 && it.period_ms == 0 && it.cron.is_none());
        it
    }

    /// The time and the delay are the JMS mapping's and Artemis's, and the others Classic's.
    fn take_timing(&mut self, part: &[u8], value: Encoded<'_>, now_ms: u64) {
        let number = value.integer().and_then(|it| u64::try_from(it).ok()).unwrap_or(0);
        let schedule = self.schedule.get_or_insert(Schedule::once_after(0));
        match part {
            b"time" => schedule.delay_ms = schedule.delay_ms.max(number.saturating_sub(now_ms)),
            b"delay" => schedule.delay_ms = schedule.delay_ms.max(number),
            b"period" => schedule.period_ms = number,
            b"repeat" => schedule.repeats = Some(number.try_into().unwrap_or(u32::MAX)),
            b"cron" => {
                schedule.cron = value.text().filter(|it| !it.trim().is_empty()).map(Box::from)
            }
            _ => {}
        }
    }
}

impl Conversation {
    /// Returns whether its sender may be waiting for the answer. A problem rejects it.
    pub fn take_message(
        &mut self,
        arrival: Arrival,
        payload: Payload<'_>,
    ) -> Result<bool, Problem> {
        let (bytes, large) = match payload {
            Payload::Whole(bytes) => (bytes, None),
            Payload::Large(head, body) => (head, Some(body)),
        };
        let ((head, rest), mut budget) = (Head::scan(bytes)?, Budget::for_bytes(bytes.len()));
        head.validate(&mut budget)?;
        if large.is_none() {
            head.validate_tail(rest, &mut budget)?;
        }
        let (properties, now_ms) = (head.properties()?, self.now.unix_ms);
        let (header, wishes) =
            (broker_header(&head.header()?, &properties, now_ms), Wishes::of(&head, now_ms));
        let (route, other_routes, may_wait) =
            self.routes(arrival, properties.to, wishes.destination_kind)?;

        self.producing.sent_count += 1;
        let reply_to = properties.reply_to.text().filter(|it| !it.is_empty());
        let prefixes = &self.endpoint.settings.prefixes;
        let envelope = Envelope {
            arrived_ms: now_ms,
            sender: Binary(&self.producing.sender),
            number: self.producing.sent_count,
            destination: route.target().into(),
            reply_to: reply_to.as_ref().map(|it| Place::parse(it, wishes.reply_to_kind, prefixes)),
            ..Envelope::default()
        };
        let scratch = &mut self.outbox.scratch;
        let (mut message, mut intake) = (envelope.seal(header, &head.parts(), rest, scratch), None);
        match large {
            Some(LargeBody::Held(body, charge)) => (message.body, intake) = (body, charge),
            Some(LargeBody::Stored(blob)) => message.blob = Some(blob),
            None => {}
        }

        let by_properties =
            match wishes.has_schedule_properties && self.client.broker().has_scheduler() {
                true => Schedule::of(&AmqpFormat, &message)?,
                false => None,
            };
        let schedule = by_properties.or(wishes.schedule).map(Box::new);
        if !may_wait && (schedule.is_some() || wishes.is_retained) {
            let cause = "a message for one queue of a topic cannot be scheduled or retained; send \
                         it to the topic";
            return Err(Problem::new(NOT_IMPLEMENTED, cause));
        }
        let outgoing = |route, message| {
            let outgoing = Outgoing { schedule: schedule.clone(), ..Outgoing::new(route, message) };
            if wishes.is_retained { retained(outgoing) } else { outgoing }
        };
        let copy = |route: Route| {
            let envelope = Envelope { destination: route.target().into(), ..envelope };
            let sealed = envelope.seal(header, &head.parts(), &[], scratch);
            outgoing(
                route,
                Message { body: message.body.clone(), blob: message.blob.clone(), ..sealed },
            )
        };
        let others = other_routes.into_iter().map(copy).collect();
        self.offer(Send { arrival, first: outgoing(route, message), others, _intake: intake })?;
        Ok(header.durable && !arrival.is_settled && arrival.transaction.is_none())
    }

    /// The first, any others, and whether all of them can be found again later.
    fn routes(
        &mut self,
        arrival: Arrival,
        to: Encoded<'_>,
        hint: Option<Kind>,
    ) -> Result<(Route, Vec<Route>, bool), Problem> {
        let ways = match self.inlets.by_id.get(&arrival.link).map(|it| &it.purpose) {
            Some(Purpose::Fixed(ways)) => match &ways[..] {
                [Way::Route(route)] => return Ok((route.clone(), Vec::new(), true)),
                _ => ways.clone(),
            },
            _ => {
                let cause = "a message on a link without a target has no `to`; give it an address";
                let to = to.text().ok_or_else(|| Problem::new(INVALID_FIELD, cause))?;
                if let Some((known_for, route)) = self.producing.relay_routes.get(&*to)
                    && *known_for == hint
                    && !route.is_stale()
                {
                    return Ok((route.clone(), Vec::new(), true));
                }
                let ways = self.open_ways(&to, hint)?;
                self.producing.remember(&to, hint, &ways);
                ways
            }
        };
        let may_wait = ways.iter().all(|way| matches!(way, Way::Route(_)));
        let route = |way| match way {
            Way::Route(route) => Ok(route),
            Way::Subscription(name) => self.client.shared_route(&name),
        };
        let mut routes = ways.into_iter().map(route).collect::<Result<Vec<Route>, _>>()?;
        self.client.check_sends(&routes)?;
        Ok((routes.remove(0), routes, may_wait))
    }

    /// For a send that has room. A problem rejects it.
    pub fn submit(&mut self, send: Send) -> Result<(), Problem> {
        let Arrival { channel, id, is_settled, transaction, .. } = send.arrival;
        let (ticket, mut awaits_ticket) = ((!is_settled).then(|| self.outbox.next_ticket()), false);
        if let Some(transaction) = transaction {
            self.transactions.check(transaction)?;
            send.into_copies().try_for_each(|copy| self.client.send_in(transaction, copy))?;
        } else if send.others.is_empty() {
            awaits_ticket = self.client.send_lasting(send.first, None, ticket)?;
        } else {
            send.into_copies().try_for_each(|copy| self.client.send(copy, None))?;
            awaits_ticket = ticket.map(|it| self.client.barrier(it)).transpose()?.is_some();
        }
        if !is_settled {
            self.outbox
                .accept(Acceptance { channel, first: id, last: id, transaction }, awaits_ticket);
        }
        Ok(())
    }

    /// The sender of a settled delivery can only be told by the end of its link, for which the
    /// problem is returned.
    pub fn reject(&mut self, arrival: Arrival, problem: Problem) -> Result<(), Problem> {
        problem.check_can_be_told()?;
        // A commit may be on its way already, and must not commit only a part.
        arrival.transaction.into_iter().for_each(|id| self.client.doom(id, problem.to_string()));
        if arrival.is_settled {
            return Err(problem);
        }
        self.refusals.note(self.peer, &problem, self.now.instant);
        let may_pass =
            problem.condition == LIMIT_EXCEEDED && self.endpoint.settings.modifies_when_full;
        problem.with_error(|error| {
            let state = match may_pass {
                true => {
                    State::Modified(Modified { delivery_failed: true, undeliverable_here: false })
                }
                false => State::Rejected(Rejected { error: Some(error) }),
            };
            self.settle_arrival(arrival, state, false);
        });
        Ok(())
    }

    pub fn settle_arrival(&mut self, arrival: Arrival, state: State<'_>, awaits_ticket: bool) {
        let state = state.to_vec();
        let (first, state) = (arrival.id, Encoded::of(&state));
        let disposition =
            Disposition { is_receiver: true, first, last: None, settled: true, state };
        self.outbox.answer(arrival.channel, &disposition, awaits_ticket);
    }
}

impl Producing {
    fn remember(&mut self, to: &str, hint: Option<Kind>, ways: &[Way]) {
        const MAX_ADDRESS_BYTES: usize = 2048;
        if let ([Way::Route(route)], ..=MAX_ADDRESS_BYTES) = (ways, to.len()) {
            if self.relay_routes.len() >= MAX_RELAY_ROUTES {
                self.relay_routes.clear();
            }
            self.relay_routes.insert(to.into(), (hint, route.clone()));
        }
    }
}

fn retained(outgoing: Outgoing) -> Outgoing {
    let revision = Revision { removed_properties: &[RETAIN], ..Revision::default() };
    let is_topic = outgoing.route.destination().is_topic();
    match AmqpFormat.revise(&outgoing.message, &revision).filter(|_| is_topic) {
        Some(message) => Outgoing { message, is_retained: true, ..outgoing },
        None => outgoing,
    }
}
