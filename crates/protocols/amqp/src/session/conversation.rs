//! One connection: takes each frame and notice to the part that handles it.

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use bytes::{Buf, BytesMut};
use ferrymq_broker::{Client, Notice};
use ferrymq_protocol::{Liveness, RefusalLog};
use ferrymq_transport::{Now, Output, Peer, Received, Session, Status, Visitor};
use foldhash::HashMap;

use super::channel::Channel;
use super::coordinating::Transactions;
use super::inlet::Inlets;
use super::opening::Stage;
use super::outbox::Outbox;
use super::outlet::Outlets;
use super::problem::*;
use super::producing::Producing;
use super::{Dialling, Endpoint};
use crate::FORMAT;
use crate::codec::{EMPTY_FRAME, Frame, Performative};

/// The limit until the connection is open.
const MAX_EARLY_FRAME_BYTES: u32 = 16 << 10;

pub(super) struct Conversation {
    pub endpoint: Arc<Endpoint>,
    pub peer: Peer,
    pub client: Client,
    /// The time of this turn.
    pub now: Now,
    pub stage: Stage,
    /// When the stage must be over. The first turn sets it.
    pub stage_deadline: Option<Instant>,
    pub liveness: Liveness,
    pub outbox: Outbox,
    /// By the peer's numbers.
    pub channels: HashMap<u16, Channel>,
    pub inlets: Inlets,
    pub outlets: Outlets,
    pub producing: Producing,
    pub transactions: Transactions,
    pub refusals: RefusalLog,
    /// Only for a connection that this broker has made.
    pub dialling: Option<Box<Dialling>>,
    pub user: Option<String>,
    /// It has left SASL out.
    pub lacks_login: bool,
    /// Numbers the names that it gives out.
    pub name_count: u64,
    notices: Vec<Notice>,
}

impl Conversation {
    pub fn new(endpoint: Arc<Endpoint>, visitor: Visitor, dialling: Option<Box<Dialling>>) -> Self {
        let peer = visitor.peer;
        let (mut client, now) = (ferrymq_protocol::admit(&endpoint.broker, &visitor), Now::read());
        client.speak(FORMAT);
        Self {
            outbox: Outbox::new(endpoint.settings.trace.then_some(peer)),
            stage: Stage::Header { has_logged_in: false },
            stage_deadline: None,
            liveness: Liveness::new(None, None, now.instant),
            channels: HashMap::default(),
            inlets: Inlets::default(),
            outlets: Outlets::default(),
            producing: Producing::default(),
            transactions: Transactions::default(),
            refusals: RefusalLog::default(),
            user: None,
            lacks_login: false,
            name_count: 0,
            notices: Vec::new(),
            endpoint,
            peer,
            client,
            now,
            dialling,
        }
    }

    /// The Java client of OpenWire reads such a name as a connection's id and an `int`.
    pub fn next_name(&mut self) -> String {
        self.name_count += 1;
        format!("ID:{}:{}", self.client.unique_name(), self.name_count)
    }

    /// A problem that comes back closes the connection.
    fn take_turn(
        &mut self,
        now: Now,
        output: &mut Output,
        work: impl FnOnce(&mut Self) -> Result<(), Problem>,
    ) -> Result<(), String> {
        self.now = now;
        std::mem::swap(&mut self.outbox.output, output);
        let result = work(self).and_then(|()| self.check_frame_sizes());
        let result = result.or_else(|problem| self.close_with(problem));
        std::mem::swap(&mut self.outbox.output, output);
        result.map_err(|halted| halted.to_string())
    }

    fn take_frames(
        &mut self,
        input: &mut BytesMut,
        received: &mut Received,
    ) -> Result<(), Problem> {
        while self.status() == Status::Reading {
            if let Stage::Header { has_logged_in } = self.stage {
                match self.take_header(input, has_logged_in)? {
                    true => continue,
                    false => break,
                }
            }
            let limit = match self.stage {
                Stage::Open | Stage::Closing(_) => self.endpoint.settings.max_frame_bytes,
                _ => MAX_EARLY_FRAME_BYTES,
            };
            let Some(frame) = Frame::read(input, limit)? else { break };
            let size_bytes = frame.size_bytes;
            let result = if frame.body.is_empty() { Ok(false) } else { self.take_frame(&frame) };
            if result.is_ok() && self.client.is_logging_in() {
                break;
            }
            input.advance(size_bytes);
            received.frames += 1;
            received.is_answer_awaited |= result?;
            self.tidy()?;
            self.outbox.check_is_read().map_err(|cause| Problem::new(LIMIT_EXCEEDED, cause))?;
        }
        Ok(())
    }

    /// Returns whether the peer may be waiting for an answer.
    fn take_frame(&mut self, frame: &Frame<'_>) -> Result<bool, Problem> {
        let (performative, payload) = frame.performative()?;
        self.outbox.trace("received from", frame.channel, &performative, payload.len());
        match (&self.stage, performative) {
            (Stage::Open | Stage::Closing(_), Performative::Close(close)) => {
                self.take_close(close)?
            }
            (Stage::Open, Performative::Begin(begin)) => self.begin(frame.channel, begin)?,
            (Stage::Open, other) => return self.take_on_channel(frame.channel, other, payload),
            (Stage::Closing(_), _) => {}
            (_, other) => self.take_opening(other)?,
        }
        Ok(true)
    }

    fn take_notices(&mut self, waker: &Waker) -> Result<(), Problem> {
        self.update_outlets();
        let mut notices = std::mem::take(&mut self.notices);
        self.client.take_notices(waker, &mut notices);
        // Answers are still owed after a problem, so no notice is skipped.
        let mut result = Ok(());
        for notice in notices.drain(..) {
            result = result.and(self.take_notice(notice));
        }
        self.notices = notices;
        result
    }

    fn take_notice(&mut self, notice: Notice) -> Result<(), Problem> {
        match notice {
            Notice::Delivery(delivery) => self.deliver(&delivery),
            Notice::Drained(consumer) => self.queue_end_of_drain(consumer),
            Notice::Done(ticket) => self.outbox.take_ticket(ticket),
            Notice::Room => self.use_room()?,
            Notice::TooSlow { consumer, closes_connection } => {
                let cause = "the consumer is too slow for its destination's policy; settle sooner";
                match closes_connection {
                    true => return Err(Problem::new(LIMIT_EXCEEDED, cause)),
                    false => self.fail_outlet(consumer, Problem::new(LIMIT_EXCEEDED, cause))?,
                }
            }
            Notice::Dismissed { consumer } => {
                let problem = Problem::new(FORCED, "an operator has asked for that");
                match consumer {
                    Some(consumer) => self.fail_outlet(consumer, problem)?,
                    None => return Err(problem),
                }
            }
            Notice::Revoked { consumer: None, cause } => return Err((*cause).into()),
            Notice::Revoked { consumer: Some(consumer), cause } => {
                self.fail_outlet(consumer, (*cause).into())?
            }
            Notice::Replaced => {
                return Err(Problem::new(
                    FORCED,
                    "another connection has taken over its container id",
                ));
            }
            Notice::Temporary(..) => {}
        }
        Ok(())
    }

    fn keep_time(&mut self, was_paused: bool) -> Result<(), Problem> {
        let now = self.now.instant;
        if !matches!(self.stage, Stage::Open) {
            return self.keep_time_to_open();
        } else if self.has_links_to_come() {
            self.keep_time_to_open()?;
        } else {
            self.stage_deadline = None;
        }
        self.watch_inlets(was_paused)?;
        // The silence is the broker's own doing.
        if was_paused {
            self.liveness.heard_at = now;
        }
        if let Some(limit) = self.liveness.passed_limit(now) {
            let cause = format_args!(
                "nothing came for {} ms; send frames within the idle-time-out, or raise \
                 amqpIdleTimeout",
                limit.as_millis()
            );
            return Err(Problem::new(LIMIT_EXCEEDED, cause));
        }
        Ok(())
    }

    fn write_what_is_ready(&mut self, waker: &Waker) -> Result<(), Problem> {
        self.tidy()?;
        self.outbox.release();
        self.pump_channels(waker)?;
        self.update_outlets();
        self.client.pace_conversions(self.holds_up_conversions(), waker);
        if self.liveness.is_beat_due(self.now.instant) && self.outbox.output.is_empty() {
            self.outbox.send_raw(&EMPTY_FRAME);
        }
        if !self.outbox.output.is_empty() {
            self.liveness.spoke_at = self.now.instant;
        }
        Ok(())
    }

    fn check_frame_sizes(&mut self) -> Result<(), Problem> {
        self.outbox.oversized_bytes.take().map_or(Ok(()), |size_bytes| {
            let cause = format_args!("an answer has {size_bytes} bytes; raise the max-frame-size");
            Err(Problem::new(FRAME_TOO_SMALL, cause))
        })
    }
}

impl Session for Conversation {
    type Fault = String;

    fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, String> {
        self.liveness.heard_at = now.instant;
        let mut received = Received::default();
        self.take_turn(now, output, |it| {
            it.take_frames(input, &mut received).inspect_err(|_| input.clear())
        })?;
        Ok(received)
    }

    /// Many clients leave without a close, which is not worth a line.
    fn end_input(&mut self, unread: &[u8], cause: Option<io::Error>) -> Option<String> {
        self.lose_peer(!unread.is_empty(), cause)
    }

    fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), String> {
        let was_paused = self.status() == Status::Paused;
        self.take_turn(now, output, |it| it.keep_time(was_paused))?;
        self.take_turn(now, output, |it| {
            let taken = it.take_notices(waker);
            it.write_what_is_ready(waker).and(taken)
        })?;
        self.finish_closing()
    }

    fn status(&self) -> Status {
        match self.stage {
            Stage::Ended => Status::Finished,
            _ if self.client.is_logging_in() => Status::Paused,
            Stage::Open if self.inlets.holds_up_input() || self.outbox.is_overfull() => {
                Status::Paused
            }
            _ => Status::Reading,
        }
    }

    fn deadline(&self) -> Option<Instant> {
        let deadlines = [self.stage_deadline, self.liveness.deadline(), self.inlets.deadline];
        deadlines.into_iter().flatten().min()
    }

    fn needs_flush(&self) -> bool {
        self.client.needs_flush()
    }

    fn flush(&mut self) {
        self.client.flush();
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.leave(false);
    }
}
