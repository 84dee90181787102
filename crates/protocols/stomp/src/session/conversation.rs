//! One connection: takes each frame and notice to the part that handles it.

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use ferrymq_broker::{Client, Notice};
use ferrymq_protocol::{Liveness, RefusalLog};
use ferrymq_transport::{Now, Output, Peer, Received, Session, Status, Visitor};

use super::Endpoint;
use super::answers::Answers;
use super::connecting::Stage;
use super::fault::Fault;
use super::intake::{Content, LargeFrame};
use super::naming::Names;
use super::outbox::Outbox;
use super::parking::Parking;
use super::subscription::Subscriptions;
use super::transacting::Transactions;
use crate::codec::{Command, Decoder, Extent, HEART_BEAT, Head, Headers, Limits, Version};
use crate::{FORMAT, trace};

/// The limit until CONNECT has been accepted.
const MAX_EARLY_FRAME_BYTES: u64 = 16 << 10;
/// For a frame of up to 1 MiB, which is the pace that is asked of a larger one.
const FRAME_TIME_LIMIT: Duration = Duration::from_secs(120);

/// What every handler is given.
pub(super) struct Turn<'a> {
    pub now: Now,
    pub output: &'a mut Output,
}

pub(super) struct Conversation {
    pub endpoint: Arc<Endpoint>,
    pub peer: Peer,
    pub client: Client,
    pub stage: Stage,
    pub version: Version,
    /// From CONNECTED on.
    pub liveness: Option<Liveness>,
    pub outbox: Outbox,
    pub answers: Answers,
    pub names: Names,
    pub parking: Parking,
    pub subscriptions: Subscriptions,
    pub transactions: Transactions,
    pub intake: Option<Box<LargeFrame>>,
    pub refusals: RefusalLog,
    /// For the frame that has begun, unless that is large.
    frame_deadline: Option<Instant>,
    decoder: Decoder,
    notices: Vec<Notice>,
}

impl Conversation {
    pub fn new(endpoint: Arc<Endpoint>, visitor: Visitor) -> Self {
        let peer = visitor.peer;
        let mut client = ferrymq_protocol::admit(&endpoint.broker, &visitor);
        client.speak(FORMAT);
        Self {
            outbox: Outbox::new(endpoint.settings.trace.then_some(peer)),
            names: Names::new(&client.unique_name()),
            endpoint,
            peer,
            client,
            stage: Stage::Anonymous { deadline: None },
            version: Version::V1_0,
            liveness: None,
            answers: Answers::default(),
            parking: Parking::default(),
            subscriptions: Subscriptions::default(),
            transactions: Transactions::default(),
            intake: None,
            refusals: RefusalLog::default(),
            frame_deadline: None,
            decoder: Decoder::default(),
            notices: Vec::new(),
        }
    }

    fn limits(&self) -> Limits {
        let settings = &self.endpoint.settings;
        let frame_bytes = match self.stage {
            Stage::Connected => settings.max_frame_bytes,
            _ => settings.max_frame_bytes.min(MAX_EARLY_FRAME_BYTES),
        };
        Limits { body_bytes: settings.max_body_bytes, frame_bytes }
    }

    fn take_frames(
        &mut self,
        input: &mut BytesMut,
        received: &mut Received,
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        while self.stage.takes_frames() && self.status() == Status::Reading {
            let is_answer_awaited = if self.intake.is_some() {
                let Some((head, bytes, content)) = self.pass_body(input, turn.now.instant)? else {
                    break;
                };
                self.take_frame(&head, &bytes, content, turn)?
            } else {
                match self.decoder.next(input, self.limits())? {
                    None => break,
                    Some(Extent::Large(head)) => {
                        self.begin_intake(head, input, turn.now.instant);
                        continue;
                    }
                    Some(Extent::Whole(head, end)) => {
                        let (bytes, body) = input[..end].split_at(head.body_start);
                        let is_awaited =
                            self.take_frame(&head, bytes, Content::Inline(body), turn)?;
                        if self.client.is_logging_in() {
                            break;
                        }
                        input.advance(end + 1);
                        is_awaited
                    }
                }
            };
            received.frames += 1;
            received.is_answer_awaited |= is_answer_awaited;
            // An error can be far larger than its frame, and one read holds many.
            self.outbox.line.check_is_read(turn.output)?;
        }
        Ok(())
    }

    /// `bytes` are those of the head. Returns whether the client may be waiting for an answer.
    fn take_frame(
        &mut self,
        head: &Head,
        bytes: &[u8],
        content: Content<'_>,
        turn: &mut Turn<'_>,
    ) -> Result<bool, Fault> {
        if self.endpoint.settings.trace {
            trace::log("received from", self.peer, bytes, content.at_hand());
        }
        let headers = Headers::new(&bytes[head.headers.clone()], self.version);
        let receipt = || headers.get("receipt");
        let (receipt, result) = match (head.command, &self.stage) {
            (Command::Connect, Stage::Connected) => return Err(Fault::AlreadyConnected),
            (Command::Connect, _) => return self.connect(&headers, turn).map(|()| true),
            (_, Stage::Anonymous { .. }) => return Err(Fault::NotConnected),
            (Command::Send, _) => self.send(headers, head.content_length.is_some(), content, turn),
            (Command::Ack, _) => self.acknowledge(headers, true),
            (Command::Nack, _) => self.acknowledge(headers, false),
            (Command::Subscribe, _) => (receipt(), self.subscribe(&headers)),
            (Command::Unsubscribe, _) => (receipt(), self.unsubscribe(&headers)),
            (Command::Begin, _) => (receipt(), self.begin(&headers)),
            (Command::Commit, _) => (receipt(), self.commit(&headers, turn)),
            (Command::Abort, _) => (receipt(), self.abort(&headers, turn)),
            (Command::Disconnect, _) => (receipt(), Ok(self.disconnect(&headers, turn))),
        };
        self.conclude(receipt.as_deref(), result, turn)?;
        Ok(receipt.is_some())
    }

    fn take_notices(&mut self, waker: &Waker, turn: &mut Turn<'_>) -> Result<(), Fault> {
        self.outbox.line.check_is_read(turn.output)?;
        if self.parking.needs_retry(turn.now.instant) {
            self.retry_parked(turn)?;
        }
        self.update_subscriptions(turn.output);
        let mut notices = std::mem::take(&mut self.notices);
        self.client.take_notices(waker, &mut notices);
        for notice in notices.drain(..) {
            // Receipts are still owed after a fault, so no notice is skipped.
            let result = self.take_notice(notice, turn);
            self.survive(result, turn)?;
        }
        self.notices = notices;
        self.outbox
            .line
            .stream(&mut self.client, waker, turn.output)
            .map_err(Fault::of_download)?;
        self.update_subscriptions(turn.output);
        self.client.pace_conversions(self.outbox.line.is_backed_up(turn.output), waker);
        Ok(())
    }

    fn take_notice(&mut self, notice: Notice, turn: &mut Turn<'_>) -> Result<(), Fault> {
        match notice {
            Notice::Delivery(delivery) => self.deliver(&delivery, turn.output)?,
            Notice::Drained(consumer) => self.end_browse(consumer, turn.output),
            Notice::Done(ticket) => self.take_ticket(ticket, turn.output),
            Notice::Room => {
                self.intake.iter_mut().for_each(|intake| intake.body.resume(turn.now.instant));
                self.retry_parked(turn)?;
            }
            // STOMP cannot tell a client that one subscription has ended.
            Notice::TooSlow { .. } => return Err(Fault::TooSlow),
            Notice::Dismissed { .. } => return Err(Fault::Dismissed),
            Notice::Revoked { cause, .. } => return Err(Fault::Refused((*cause).into())),
            Notice::Replaced => return Err(Fault::Replaced),
            Notice::Temporary(..) => {}
        }
        Ok(())
    }

    fn keep_time(&mut self, was_paused: bool, turn: &mut Turn<'_>) -> Result<(), Fault> {
        let now = turn.now.instant;
        if let Stage::Anonymous { deadline } = &mut self.stage {
            let limit = self.endpoint.settings.connect_limit;
            let is_late = now >= *deadline.get_or_insert(now + limit);
            return if is_late { Err(Fault::NoConnect(limit)) } else { Ok(()) };
        }
        self.intake.as_ref().map_or(Ok(()), |intake| intake.body.check_progress(now))?;
        if self.frame_deadline.take_if(|deadline| was_paused || now >= *deadline).is_some()
            && !was_paused
        {
            return Err(Fault::Unfinished(FRAME_TIME_LIMIT));
        }
        let Some(liveness) = self.liveness.as_mut().filter(|_| self.stage.is_open()) else {
            return Ok(());
        };
        // The silence is the broker's own doing, or the client has said its last.
        if was_paused || !self.stage.takes_frames() {
            liveness.heard_at = now;
        }
        if let Some(limit) = liveness.passed_limit(now) {
            return Err(Fault::Silent(limit));
        }
        if liveness.is_beat_due(now) && self.outbox.line.is_idle(turn.output) {
            turn.output.put(HEART_BEAT);
            turn.output.end_frame();
        }
        if !self.outbox.line.is_idle(turn.output) {
            liveness.spoke_at = now;
        }
        Ok(())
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
        self.liveness.iter_mut().for_each(|liveness| liveness.heard_at = now.instant);
        let (turn, mut received) = (&mut Turn { now, output }, Received::default());
        let result = self.take_frames(input, &mut received, turn);
        self.survive(result, turn).map_err(|fault| fault.to_string())?;
        if !self.stage.takes_frames() {
            input.clear();
        }
        let earlier = self.frame_deadline.take().filter(|_| received.frames == 0);
        if !input.is_empty() && self.intake.is_none() {
            self.frame_deadline = earlier.or(Some(now.instant + FRAME_TIME_LIMIT));
        }
        Ok(received)
    }

    /// Many clients leave without DISCONNECT, which is not worth a line.
    fn end_input(&mut self, unread: &[u8], cause: Option<io::Error>) -> Option<String> {
        let is_truncated = self.intake.is_some() || !unread.trim_ascii().is_empty();
        self.leave();
        // A peer that has closed only its own half still reads its receipts.
        self.close(None, cause.is_none() && !self.outbox.line.is_streaming());
        is_truncated.then(|| Fault::Truncated.to_string())
    }

    fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), String> {
        let (turn, was_paused) = (&mut Turn { now, output }, self.status() == Status::Paused);
        let result = self.take_notices(waker, turn).and_then(|()| self.keep_time(was_paused, turn));
        let result = self.survive(result, turn).and_then(|()| self.finish_closing(now.instant));
        result.map_err(|fault| fault.to_string())
    }

    fn status(&self) -> Status {
        match self.stage {
            Stage::Ended => Status::Finished,
            Stage::Anonymous { .. } if self.client.is_logging_in() => Status::Paused,
            Stage::Connected
                if self.parking.is_overfull()
                    || self.answers.is_overfull()
                    || self.intake.as_ref().is_some_and(|it| it.body.awaits_room()) =>
            {
                Status::Paused
            }
            _ => Status::Reading,
        }
    }

    fn deadline(&self) -> Option<Instant> {
        if let Stage::Anonymous { deadline } | Stage::Closing { deadline, .. } = self.stage {
            return deadline;
        }
        let liveness = self.liveness.as_ref().and_then(Liveness::deadline);
        let intake = self.intake.as_ref().and_then(|it| it.body.deadline());
        [liveness, intake, self.frame_deadline, self.parking.deadline].into_iter().flatten().min()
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
        self.leave();
    }
}
