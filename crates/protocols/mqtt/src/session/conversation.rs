//! A connection from its CONNECT on: what it holds, and the turns that drive it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use bytes::{Buf, BytesMut};
use ferrymq_broker::{Client, Notice};
use ferrymq_protocol::{Liveness, RefusalLog};
use ferrymq_transport::{Now, Output, Peer, Received, Status};

use super::TRACE;
use super::aliases::Aliases;
use super::connecting::{Opening, expiry_ms};
use super::delivering::{Pending, Turn};
use super::in_flight::Window;
use super::intake::Intake;
use super::outbox::Outbox;
use super::publishing::Publisher;
use super::resuming::Resumption;
use super::subscription::Subscriptions;
use crate::Endpoint;
use crate::codec::{Head, Packet, kind};
use crate::fault::{Fault, Reason};

pub(super) enum Stage {
    Opening(Box<Opening>),
    Resuming(Box<Resumption>),
    Open,
    /// It has left the broker. Answers that wait for the store still go out.
    Ended,
}

pub(super) struct Conversation {
    pub endpoint: Arc<Endpoint>,
    pub peer: Peer,
    pub client: Client,
    pub stage: Stage,
    /// Whether its session is to outlast it.
    pub is_kept: bool,
    pub liveness: Liveness,
    pub refusals: RefusalLog,
    pub aliases: Option<Box<Aliases>>,
    pub outbox: Outbox,
    pub intake: Intake,
    pub publisher: Publisher,
    pub subscriptions: Subscriptions,
    /// Deliveries that wait for the window or the socket. Credit bounds them.
    pub pending: VecDeque<Pending>,
    pub in_flight: Window,
}

impl Conversation {
    pub fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Fault> {
        self.liveness.heard_at = now.instant;
        self.try_opening(output)?;
        let mut received = Received::default();
        while self.status() == Status::Reading
            && self.continue_upload(now, input, output)?
            && let Some(head) = Head::read(input)?
        {
            self.check_size(head)?;
            let Some(body) = head.body(input) else {
                if self.intake.is_due(input.len()) && self.begin_upload(head, now, input)? {
                    continue;
                }
                self.intake.note_partial(head.packet_bytes, input.len(), now.instant, &self.client);
                break;
            };
            let packet = Packet::read(self.outbox.version, head, body)?;
            self.trace(&packet);
            received.frames += 1;
            received.is_answer_awaited |= packet.awaits_answer();
            self.handle(packet, now, output)?;
            self.intake = Intake::NotNeeded;
            input.advance(head.packet_bytes);
        }
        if let Stage::Ended = self.stage {
            input.clear();
        }
        self.outbox.unread.check(output.is_backed_up())?;
        Ok(received)
    }

    pub fn trace(&self, packet: &Packet<'_>) {
        if self.endpoint.settings.trace {
            tracing::info!(target: TRACE, "{} > {packet:?}", self.peer);
        }
    }

    fn check_size(&self, head: Head) -> Result<(), Fault> {
        let settings = &self.endpoint.settings;
        if head.packet_bytes <= settings.max_packet_bytes {
            return Ok(());
        }
        let cause = format_args!(
            "an MQTT packet has {} bytes, and the limit is {}; send less, or raise \
             wireFormat.maxFrameSize",
            head.packet_bytes,
            settings.shown_packet_limit()
        );
        Err(Fault::new(Reason::PacketTooLarge, cause))
    }

    fn handle(&mut self, packet: Packet<'_>, now: Now, output: &mut Output) -> Result<(), Fault> {
        match packet {
            Packet::Publish(publish) => return self.publish(&publish, now, output),
            Packet::PubRel(ack) => return self.release_received(ack.id, output),
            Packet::PubAck(ack) => self.complete(ack.id, kind::PUBACK),
            Packet::PubComp(ack) => self.complete(ack.id, kind::PUBCOMP),
            Packet::PubRec(ack) if ack.is_refusal => self.complete(ack.id, kind::PUBREC),
            Packet::PubRec(ack) => return self.note_received(ack.id, output),
            Packet::Subscribe { id, subscription_id, filters } => {
                return self.subscribe(id, subscription_id, &filters, now.instant, output);
            }
            Packet::Unsubscribe { id, filters } => {
                return self.unsubscribe(id, &filters, now.instant, output);
            }
            Packet::PingReq => {
                // A client pings when it is idle.
                self.in_flight.shrink();
                self.aliases.iter_mut().for_each(|it| it.forget());
                self.outbox.answer(&[kind::PINGRESP, 0], output);
            }
            Packet::Disconnect { reason, expiry_seconds } => {
                return self.disconnect(reason, expiry_seconds);
            }
        }
        Ok(())
    }

    fn disconnect(&mut self, reason: u8, expiry_seconds: Option<u32>) -> Result<(), Fault> {
        match expiry_seconds {
            Some(1..) if !self.is_kept => {
                return Err(Fault::breach(
                    "its DISCONNECT gives an expiry to a session that had none",
                ));
            }
            Some(seconds) => self.client.set_session_expiry(expiry_ms(seconds)),
            None => {}
        }
        if reason == Reason::Success as u8 {
            self.client.forget_will();
        }
        self.end();
        // Whoever sees the connection close can count on its acknowledgements.
        self.await_sync()
    }

    pub fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), Fault> {
        if self.status() == Status::Paused {
            self.liveness.heard_at = now.instant;
        }
        let (mut notices, mut has_room) = (Vec::new(), false);
        self.client.take_notices(waker, &mut notices);
        let turn = &mut Turn { now, output, head: Vec::new() };
        for notice in notices {
            match notice {
                Notice::Done(ticket) => self.outbox.open_gate(ticket, turn.output),
                _ if matches!(self.stage, Stage::Ended) => {}
                Notice::Delivery(delivery) => self.take_delivery(delivery, turn)?,
                Notice::Drained(consumer) => self.note_drained(consumer),
                Notice::Room => has_room = true,
                Notice::Dismissed { .. } => {
                    return Err(Fault::new(
                        Reason::AdministrativeAction,
                        "an operator has asked for that",
                    ));
                }
                Notice::Revoked { cause, .. } => return Err((*cause).into()),
                Notice::Replaced => {
                    let cause = "another connection has taken its MQTT client id over; if both are \
                                 meant to run, give each its own";
                    return Err(Fault::new(Reason::SessionTakenOver, cause));
                }
                Notice::TooSlow { .. } => {
                    let cause = "it is a slow consumer, and its topic's policy is to close those";
                    return Err(Fault::new(Reason::QuotaExceeded, cause));
                }
                Notice::Temporary(..) => {}
            }
        }
        if has_room {
            self.intake.note_room(now.instant);
            self.try_opening(turn.output)?;
        }
        if has_room || self.publisher.gives_up_at.is_some_and(|it| it <= now.instant) {
            self.send_parked(now, turn.output)?;
        }
        self.try_resuming(turn.output);
        self.deliver_pending(turn)?;
        while self.outbox.stream(&mut self.client, waker, turn.output)? {
            self.deliver_pending(turn)?;
        }
        let is_backed_up = !self.pending.is_empty() || !self.outbox.takes_deliveries(turn.output);
        self.client.pace_conversions(is_backed_up, waker);
        self.settle_accepted();
        if !self.subscriptions.handovers.is_empty() {
            self.finish_handovers();
        }
        // Only now may it turn out that the client's own acknowledgements are what it waits for.
        if self.publisher.is_full() {
            self.send_parked(now, turn.output)?;
        }
        self.intake.check_progress(now.instant)?;
        self.check_silence(now)
    }

    fn check_silence(&self, now: Now) -> Result<(), Fault> {
        let passed = self.liveness.passed_limit(now.instant);
        let Some(limit) = passed.filter(|_| self.status() == Status::Reading) else {
            return Ok(());
        };
        let cause = format_args!(
            "it was silent for {limit:?}, which is one and a half times its MQTT keep-alive; check \
             the client and the network"
        );
        Err(Fault::new(Reason::KeepAliveTimeout, cause))
    }

    fn silence_deadline(&self) -> Option<Instant> {
        self.liveness.deadline().filter(|_| self.status() == Status::Reading)
    }

    pub fn status(&self) -> Status {
        let must_wait =
            || self.publisher.is_full() || self.intake.is_awaited() || self.outbox.is_full();
        match self.stage {
            Stage::Open if !must_wait() => Status::Reading,
            Stage::Ended if self.outbox.is_empty() => Status::Finished,
            _ => Status::Paused,
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let deadlines =
            [self.silence_deadline(), self.publisher.gives_up_at, self.intake.deadline()];
        deadlines.into_iter().flatten().min()
    }

    /// Holds later packets back until all that the connection has done is durable.
    pub fn await_sync(&mut self) -> Result<(), Fault> {
        if self.client.barrier_if_needed(self.outbox.next_ticket())? {
            self.outbox.close_gate();
        }
        Ok(())
    }

    /// For one that leaves the connection open.
    pub fn log_refusal(&mut self, fault: &Fault, now: Instant) {
        self.refusals.note(self.peer, fault, now);
    }

    /// A client that has had no CONNACK may get no DISCONNECT.
    pub fn fail(&mut self, fault: &Fault, output: &mut Output) {
        let is_connected = self.outbox.has_written;
        match self.stage {
            Stage::Ended => {}
            _ if is_connected => self.outbox.say_farewell(kind::DISCONNECT, fault, output),
            // A CONNACK has no code for these.
            _ if matches!(fault.reason, Reason::SessionTakenOver | Reason::KeepAliveTimeout) => {}
            _ => self.outbox.say_farewell(kind::CONNACK, fault, output),
        }
    }

    /// Leaves the broker, which takes care of the will and the session.
    pub fn end(&mut self) {
        if let Stage::Ended = std::mem::replace(&mut self.stage, Stage::Ended) {
            return;
        }
        self.settle_accepted();
        self.send_last();
        self.outbox.abandon_stream();
        (self.pending, self.intake) = (VecDeque::new(), Intake::NotNeeded);
        let subscriptions = &self.subscriptions.by_consumer;
        self.client
            .leave(|consumer| subscriptions.get(&consumer).map_or(0, |it| it.taken.messages));
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.end();
    }
}
