//! SEND.

use ferrymq_broker::{BrokerError, Charge, Outgoing, Route, Schedule, TransactionId};
use ferrymq_message::{Format, Message, Revision};
use ferrymq_protocol::{LargeBody, Verdict, judge};

use super::answers::Answer;
use super::conversation::{Conversation, Turn};
use super::intake::Content;
use super::naming::routing_type;
use super::parking::Work;
use super::refusal::{Refusal, number};
use super::sent::{RETAIN, SCHEDULED_TIME, Sent, is_true};
use crate::StompFormat;
use crate::codec::{Headers, Lines, Text, text, with_scratch};
use crate::conversion::REPLY_TO;
use crate::envelope::{Envelope, Place};

pub(super) struct Send {
    first: Outgoing,
    /// For the further parts of a composite destination.
    others: Vec<Outgoing>,
    pub transaction: Option<TransactionId>,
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

impl Conversation {
    /// With the frame's `receipt` header.
    pub fn send<'a>(
        &mut self,
        headers: Headers<'a>,
        has_content_length: bool,
        content: Content<'_>,
        turn: &mut Turn<'_>,
    ) -> (Option<Text<'a>>, Result<Answer, Refusal>) {
        with_scratch(|lines| {
            let sent = Sent::sort(headers, lines);
            let result = self.transactions.find(sent.transaction.as_deref()).and_then(|id| {
                let send =
                    self.prepare(&sent, lines, has_content_length, content, turn.now.unix_ms);
                let send = send.map(|send| Send { transaction: id, ..send });
                let result = send.and_then(|it| self.offer(it, sent.receipt.as_deref(), turn));
                self.doom_if_refused(id, result)
            });
            (sent.receipt, result)
        })
    }

    fn prepare(
        &mut self,
        sent: &Sent<'_>,
        lines: &mut Vec<u8>,
        has_content_length: bool,
        content: Content<'_>,
        now_ms: u64,
    ) -> Result<Send, Refusal> {
        let (header, is_bytes) = (sent.header()?, sent.is_bytes(has_content_length)?);
        let timestamp_ms = number("timestamp", sent.timestamp.as_deref())?;
        let (route, other_routes) = self.routes(sent)?;
        let mut reply_to = None;
        if let Some(spelled) = sent.reply_to.as_deref() {
            reply_to = self.resolve_reply_to(&text(spelled.into()))?;
            // Each connection has its own name for a temporary one.
            if reply_to.as_ref().is_none_or(|it| !it.is_temporary) {
                Lines::stored(lines).put(REPLY_TO, spelled);
            }
        }
        let envelope = Envelope {
            is_bytes,
            is_counted: is_bytes || has_content_length,
            states_persistence: sent.persistent.is_some(),
            timestamp_ms: timestamp_ms.unwrap_or(now_ms as i64),
            arrived_ms: now_ms as i64,
            id: self.names.next_id(),
            destination: route.target().into(),
            reply_to: reply_to.as_ref().map(Place::from),
            ..Envelope::default()
        };
        let inline = if let Content::Inline(body) = content { body } else { &[] };
        let (mut message, mut intake) = (envelope.seal(header, lines, inline), None);
        match content {
            Content::Inline(_) => {}
            Content::Large(body) => match body? {
                LargeBody::Held(body, charge) => (message.body, intake) = (body, charge),
                LargeBody::Stored(blob) => message.blob = Some(blob),
            },
        }

        let has_scheduler = self.client.broker().has_scheduler();
        let schedule = if has_scheduler { schedule(sent, &message, now_ms)? } else { None };
        let outgoing = |route, message| {
            let mut outgoing =
                Outgoing { schedule: schedule.clone(), ..Outgoing::new(route, message) };
            if is_true(sent.retain.as_deref()) {
                retain(&mut outgoing);
            }
            outgoing
        };
        let copy = |route: Route| {
            let envelope = Envelope { destination: route.target().into(), ..envelope };
            let (body, blob) = (message.body.clone(), message.blob.clone());
            let copy = Message { body, blob, ..envelope.seal(header, lines, &[]) };
            outgoing(route, copy)
        };
        let others = other_routes.into_iter().map(copy).collect();
        Ok(Send { first: outgoing(route, message), others, transaction: None, _intake: intake })
    }

    /// The first, and any others. A wildcard is only part of a name.
    fn routes(&mut self, sent: &Sent<'_>) -> Result<(Route, Vec<Route>), Refusal> {
        let header = sent.destination.as_deref().ok_or(Refusal::Missing("destination"))?;
        let routing = routing_type("destination-type", sent.destination_type.as_deref())?;
        if let Some(route) = self.names.known_route(header, routing) {
            return Ok((route, Vec::new()));
        }
        let (mut routes, mut may_remember) = (Vec::new(), true);
        for part in self.resolve(&text(header.into()), routing)? {
            may_remember &= part.shared_queue.is_none() && !part.is_untyped;
            routes.push(match part.shared_queue {
                None => self.open(&part)?,
                Some(_)
                    if sent.schedules || sent.scheduled_time.is_some() || sent.retain.is_some() =>
                {
                    return Err(Refusal::Unsupported(
                        "a message for one queue of a topic cannot be scheduled or retained; \
                         send it to the topic",
                    ));
                }
                Some(name) => self.client.shared_route(name)?,
            });
        }
        self.client.check_sends(&routes)?;
        let first = routes.remove(0);
        if routes.is_empty() && may_remember && first.may_be_kept() {
            self.names.remember_route(header, routing, &first);
        }
        Ok((first, routes))
    }

    fn offer(
        &mut self,
        send: Send,
        receipt: Option<&[u8]>,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Refusal> {
        if self.parking.is_empty() {
            let now = turn.now.instant;
            let verdict = judge(&mut self.client, send.copies(), now, now);
            let deadline = match verdict.map_err(|_| BrokerError::Halted)? {
                Verdict::Send => return self.submit(send, receipt.is_some()),
                Verdict::Wait(deadline) => Ok(deadline),
                Verdict::Refuse(error) => Err(error),
            };
            send.copies().for_each(|copy| self.client.report_blocked(copy, None));
            self.parking.deadline = deadline?;
        }
        Ok(self.parking.park(Work::Send(Box::new(send)), receipt, turn.now.instant))
    }

    pub fn submit(&mut self, send: Send, wants_receipt: bool) -> Result<Answer, Refusal> {
        if let Some(id) = send.transaction {
            send.into_copies().try_for_each(|copy| self.client.send_in(id, copy))?;
            return Ok(Answer::Now);
        }
        // Only a ticket waits for a request to the broker, and has the sync go before the delivery.
        if send.others.is_empty() {
            self.client.send(send.first, wants_receipt.then(|| self.answers.next_ticket()))?;
            return Ok(Answer::WithTicket);
        }
        send.into_copies().try_for_each(|copy| self.client.send(copy, None))?;
        Ok(Answer::WhenDurable)
    }
}

fn schedule(
    sent: &Sent<'_>,
    message: &Message,
    now_ms: u64,
) -> Result<Option<Box<Schedule>>, Refusal> {
    let due_ms = number::<u64>(SCHEDULED_TIME, sent.scheduled_time.as_deref())?;
    let at_time = due_ms.filter(|it| *it > now_ms).map(|it| Schedule::once_after(it - now_ms));
    let by_headers = if sent.schedules { Schedule::of(&StompFormat, message)? } else { None };
    Ok(by_headers.or(at_time).map(Box::new))
}

fn retain(outgoing: &mut Outgoing) {
    let revision = Revision { removed_properties: &[RETAIN], ..Revision::default() };
    if outgoing.route.destination().is_topic()
        && let Some(revised) = StompFormat.revise(&outgoing.message, &revision)
    {
        (outgoing.message, outgoing.is_retained) = (revised, true);
    }
}
