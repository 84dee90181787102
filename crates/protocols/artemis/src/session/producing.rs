//! Producers and their sends.

use std::time::Instant;

use bytes::Bytes;
use ferrymq_broker::{Charge, Label, Outgoing, Schedule};
use ferrymq_message::{Destination, Header, Priority, Target, Timestamp};
use ferrymq_protocol::{Verdict, judge};
use ferrymq_transport::Now;

use super::answers::Answer;
use super::channel::{Channel, Stall};
use super::link::Link;
use super::outlet::existing_route;
use super::refusal::Refusal;
use crate::codec::properties::Raw;
use crate::codec::{Wide, WireHeader, WireMessage};
use crate::conversion::time;
use crate::envelope::{Envelope, with_hashes};

pub(super) struct Send {
    pub outgoing: Outgoing,
    pub has_credit: bool,
    /// For a large body that is in memory.
    pub intake: Option<Charge>,
}

impl Link {
    pub fn add_producer(
        &mut self,
        channel: &mut Channel,
        id: i32,
        address: Option<String>,
    ) -> Result<(), Refusal> {
        let name = address.as_deref().map(|it| self.endpoint.resolve(it).0);
        let route = name.and_then(|name| existing_route(&mut self.client, name));
        let unused = || name.map(|name| Target::from(Destination::multicast(name)));
        let target = route.as_ref().map(|it| it.target().clone()).or_else(unused);
        let label = Label { name: format!("{}:{id}", channel.label()), detail: None };
        let added =
            self.client.add_producer(Vec::from_iter(target), Vec::from_iter(route), label)?;
        channel
            .producers
            .insert(id, added)
            .into_iter()
            .for_each(|it| self.client.remove_producer(it));
        Ok(())
    }

    pub fn send(
        &mut self,
        channel: &mut Channel,
        message: &WireMessage<'_>,
        wants_answer: bool,
        now: Now,
    ) -> Result<Answer, Refusal> {
        match self.prepare(channel, &message.header, message.body, false, now) {
            Ok(send) => self.offer(channel, send, wants_answer, None, now.instant),
            Err(refusal) => Err(self.doom_sends(channel, refusal)),
        }
    }

    pub fn prepare(
        &mut self,
        channel: &mut Channel,
        wire: &WireHeader<'_>,
        body: &[u8],
        is_large: bool,
        now: Now,
    ) -> Result<Send, Refusal> {
        let index = self.outlet_for(channel, wire)?;
        let outlet = channel.outlets.get(index);
        let route = outlet.route(wire.routing, &mut self.client)?;
        let envelope = Envelope {
            shows_id: wire.user_id.is_some(),
            is_large,
            body_type: wire.body_type,
            priority: wire.priority,
            timestamp_ms: wire.timestamp_ms,
            arrived_ms: now.unix_ms as i64,
            id: wire.user_id.unwrap_or_else(|| self.next_id()),
            ..Envelope::default()
        };
        let envelope = envelope.addressed(route.target(), Wide(&outlet.address));
        let mut outgoing = Outgoing::new(route, envelope.seal(header(wire), wire.properties, body));
        let delay_ms = wire.due_ms.map(|due_ms| due_ms.saturating_sub(now.unix_ms as i64));
        if let Some(delay_ms @ 1..) = delay_ms {
            if !self.client.broker().has_scheduler() {
                return Err(Refusal::NoScheduler);
            }
            outgoing.schedule = Some(Box::new(Schedule::once_after(delay_ms as u64)));
        }
        outgoing.duplicate_id = wire.duplicate_id.and_then(|id| match id {
            Raw::Bytes(bytes) => Some(Bytes::copy_from_slice(bytes)),
            other => other.to_text().map(Bytes::from),
        });
        outlet.was_durable = Some(wire.is_durable);
        let has_credit = outlet.spend(outgoing.message.size_bytes() as u64);
        Ok(Send { outgoing, has_credit, intake: None })
    }

    /// An older client leaves out the address if it is the session's first.
    fn outlet_for(
        &mut self,
        channel: &mut Channel,
        wire: &WireHeader<'_>,
    ) -> Result<usize, Refusal> {
        let default = &mut channel.terms.default_address;
        let Some(address) = wire.address else {
            let address = Wide::encode(default.as_deref().ok_or(Refusal::NoAddress)?);
            return Ok(channel.outlets.open(Wide(&address), self)?);
        };
        let index = channel.outlets.open(address, self)?;
        default.get_or_insert_with(|| address.decode());
        Ok(index)
    }

    /// `stalled_since` is when it came, if it has been offered before.
    pub fn offer(
        &mut self,
        channel: &mut Channel,
        send: Send,
        wants_answer: bool,
        stalled_since: Option<Instant>,
        now: Instant,
    ) -> Result<Answer, Refusal> {
        let since = stalled_since.or(channel.deferred_since).unwrap_or(now);
        let verdict = judge(&mut self.client, [&send.outgoing].into_iter(), since, now)?;
        if stalled_since.is_none() && !matches!(verdict, Verdict::Send) {
            self.client.report_blocked(&send.outgoing, None);
        }
        let result = match verdict {
            Verdict::Refuse(cause) => Err(cause.into()),
            Verdict::Wait(deadline)
                if deadline.is_some()
                    || !send.has_credit
                    || !self.client.may_overdraw(&send.outgoing) =>
            {
                Ok(Answer::Stalled(Box::new(Stall::Send { send: Box::new(send), since, deadline })))
            }
            _ => self.submit(channel, send, wants_answer),
        };
        result.map_err(|refusal| self.doom_sends(channel, refusal))
    }

    fn submit(
        &mut self,
        channel: &mut Channel,
        send: Send,
        wants_answer: bool,
    ) -> Result<Answer, Refusal> {
        let Send { outgoing, intake: _held_until_taken, .. } = send;
        if let Some(id) = self.transaction(channel, channel.terms.commits_sends)? {
            self.client.send_in(id, outgoing)?;
            return Ok(Answer::Now);
        }
        self.client.send(outgoing, wants_answer.then(|| self.answers.next_ticket()))?;
        Ok(Answer::WithTicket)
    }

    pub fn doom_sends(&mut self, channel: &mut Channel, refusal: Refusal) -> Refusal {
        self.doom(channel, channel.terms.commits_sends, refusal)
    }
}

fn header(wire: &WireHeader<'_>) -> Header {
    let header = Header {
        durable: wire.is_durable,
        priority: Priority::clamped(wire.priority.into()),
        expires_at: time(wire.expiration_ms)
            .or((wire.expiration_ms < 0).then_some(Timestamp::EARLIEST)),
        ..Header::default()
    };
    with_hashes(header, wire.group, wire.correlation_id)
}
