//! One connection: cuts its input into packets, and takes each packet and notice to its session.

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use bytes::{Buf, BytesMut};
use ferrymq_broker::{Charge, Notice};
use ferrymq_protocol::{LARGE_BODY_BYTES, Liveness, LoginDeadline, Progress};
use ferrymq_transport::{Now, Output, Received, Session, Status, Visitor};
use foldhash::{HashMap, HashSet};

use super::Endpoint;
use super::channel::Channel;
use super::connecting::{DEFAULT_TTL, FIRST_SESSION_CHANNEL, PING_CHANNEL};
use super::fault::Fault;
use super::link::{Link, Turn};
use crate::codec::{GREETING, HEAD_BYTES, Head, kind, packet};

/// The limit for a packet outside any session. A token takes two bytes for each character.
const MAX_CONTROL_BYTES: usize = 32 << 10;
/// Beyond this, the input waits for room.
const MAX_PARKED_BYTES: u64 = 1 << 20;

#[derive(PartialEq, Eq)]
enum Stage {
    BeforeGreeting,
    Open,
    Ended,
}

/// A packet so large that the broker sets memory aside for it.
enum Bulk {
    None,
    AwaitsRoom,
    Arriving {
        charge: Charge,
        progress: Progress,
    },
    /// It has arrived, and waits for room.
    Parked {
        _charge: Charge,
    },
}

pub(super) struct Conversation {
    pub link: Link,
    pub channels: HashMap<i64, Box<Channel>>,
    /// From the first turn on.
    pub liveness: Option<Liveness>,
    pub has_reconnected: bool,
    pub login_deadline: LoginDeadline,
    stage: Stage,
    bulk: Bulk,
    /// The channels that room, or the passing of time, may change something for.
    waiting: HashSet<i64>,
    /// That of the last turn.
    now: Option<Now>,
    notices: Vec<Notice>,
}

impl Conversation {
    pub fn new(endpoint: Arc<Endpoint>, visitor: Visitor) -> Self {
        Self {
            link: Link::new(endpoint, visitor),
            channels: HashMap::default(),
            liveness: None,
            has_reconnected: false,
            login_deadline: LoginDeadline::default(),
            stage: Stage::BeforeGreeting,
            bulk: Bulk::None,
            waiting: HashSet::default(),
            now: None,
            notices: Vec::new(),
        }
    }

    /// Whatever it has been sent may have reached its application.
    pub fn leave(&mut self) {
        self.stage = Stage::Ended;
        let link = &mut self.link;
        link.pass_on_acknowledgements();
        for (_, mut channel) in self.channels.drain() {
            self.now.into_iter().for_each(|now| link.send_parked(&mut channel, now));
            link.release_metadata(&mut channel);
        }
        let consumers = std::mem::take(&mut link.consumers);
        link.client.leave(|id| consumers.seen_until(id));
    }

    fn take_packets(
        &mut self,
        input: &mut BytesMut,
        turn: &mut Turn<'_>,
    ) -> Result<Received, Fault> {
        let mut received = Received::default();
        if self.stage == Stage::BeforeGreeting {
            match Endpoint::recognizes(input) {
                None => return Ok(received),
                Some(false) => return Err(Fault::NoGreeting),
                Some(true) => input.advance(GREETING.len()),
            }
            self.stage = Stage::Open;
            self.login_deadline = LoginDeadline::start(&self.link.client, turn.now.instant);
        }
        self.link.take_resolutions();
        while self.status() == Status::Reading
            && let Some(head) = Head::read(input).map_err(Fault::NoPacket)?
            && self.admit(head, input.len(), turn.now.instant)?
        {
            let body = &input[HEAD_BYTES..head.size_bytes];
            received.is_answer_awaited |= if head.channel < FIRST_SESSION_CHANNEL {
                self.take_control(head.kind, body, turn).map(|()| true)?
            } else {
                self.on_channel(head.channel, |link, it| {
                    link.take_packet(it, head.kind, body, turn)
                })?
            };
            if self.link.client.is_logging_in() {
                break;
            }
            received.frames += 1;
            self.login_deadline.spend(head.size_bytes)?;
            input.advance(head.size_bytes);
            if let Bulk::Arriving { charge, .. } = std::mem::replace(&mut self.bulk, Bulk::None) {
                self.bulk = Bulk::Parked { _charge: charge };
                self.release_bulk();
            }
            // An answer can be far larger than its request, and one read holds many.
            self.link.answers.unread.check(turn.output.is_backed_up())?;
        }
        Ok(received)
    }

    /// Returns whether all of the packet has arrived.
    fn admit(&mut self, head: Head, arrived_bytes: usize, now: Instant) -> Result<bool, Fault> {
        let (size_bytes, limit_bytes) =
            (head.size_bytes, self.link.endpoint.settings.max_packet_bytes);
        if size_bytes <= MAX_CONTROL_BYTES.min(limit_bytes) {
            return Ok(size_bytes <= arrived_bytes);
        } else if head.channel < FIRST_SESSION_CHANNEL || self.link.client.client_id().is_none() {
            return Err(Fault::TooLargeEarly(size_bytes));
        } else if size_bytes > limit_bytes {
            return Err(Fault::TooLarge { size_bytes, limit_bytes });
        } else if let Bulk::Arriving { progress, .. } = &mut self.bulk {
            progress.note(arrived_bytes as u64, now);
        } else if size_bytes > LARGE_BODY_BYTES.max(arrived_bytes) {
            let progress = Progress::new(arrived_bytes as u64, now);
            let charge = self.link.client.reserve_intake(size_bytes as u64);
            self.bulk =
                charge.map_or(Bulk::AwaitsRoom, |charge| Bulk::Arriving { charge, progress });
        }
        Ok(size_bytes <= arrived_bytes)
    }

    /// The input is paused for as long as a packet keeps its charge. Without a disk, an upload
    /// ahead of it needs that same memory, and is charged for as much.
    fn release_bulk(&mut self) {
        let link = &self.link;
        let is_needed = || link.buffered_bytes > 0 && !link.client.broker().is_persistent();
        if matches!(self.bulk, Bulk::Parked { .. })
            && (link.parked_bytes <= MAX_PARKED_BYTES || is_needed())
        {
            self.bulk = Bulk::None;
        }
    }

    /// Does nothing for a session that has closed, whose last packets may still arrive.
    fn on_channel<T: Default>(
        &mut self,
        id: i64,
        work: impl FnOnce(&mut Link, &mut Channel) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let Some(channel) = self.channels.get_mut(&id) else { return Ok(T::default()) };
        let result = work(&mut self.link, channel);
        if channel.is_closed {
            self.channels.remove(&id);
        } else if channel.is_waiting() {
            self.waiting.insert(id);
        }
        result
    }

    fn retry(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        let mut waiting = std::mem::take(&mut self.waiting).into_iter();
        waiting.try_for_each(|id| self.on_channel(id, |link, channel| link.retry(channel, turn)))
    }

    fn excuse_uploads(&mut self, now: Instant) {
        for id in &self.waiting {
            let upload = self.channels.get_mut(id).and_then(|it| it.upload.as_mut());
            upload.into_iter().for_each(|upload| upload.excuse(now));
        }
    }

    fn waiting_deadline(&self) -> Option<Instant> {
        self.waiting.iter().filter_map(|id| self.channels.get(id)?.deadline()).min()
    }

    fn take_notices(&mut self, waker: &Waker, turn: &mut Turn<'_>) -> Result<(), Fault> {
        self.link.answers.unread.check(turn.output.is_backed_up())?;
        self.link.take_resolutions();
        self.link.time_out_branches(turn.now.instant);
        self.link.update_consumers(waker, turn.output)?;
        let mut may_go_on = self.waiting_deadline().is_some_and(|it| it <= turn.now.instant);
        self.link.client.take_notices(waker, &mut self.notices);
        for notice in self.notices.drain(..) {
            match notice {
                Notice::Delivery(delivery) => self.link.deliver(delivery, turn.output),
                Notice::Done(ticket) => self.link.take_ticket(ticket, turn.output),
                Notice::Drained(id) => {
                    self.link.consumers.touch(id).into_iter().for_each(|it| it.note_drained());
                }
                Notice::Room => may_go_on = true,
                Notice::TooSlow { closes_connection: true, .. } => return Err(Fault::TooSlow),
                Notice::Dismissed { consumer: None } => return Err(Fault::Dismissed),
                Notice::TooSlow { consumer, .. }
                | Notice::Dismissed { consumer: Some(consumer) } => {
                    self.link.dismiss(consumer, turn.output)
                }
                Notice::Revoked { consumer: None, cause } => return Err(Fault::Revoked(*cause)),
                Notice::Revoked { consumer: Some(consumer), cause } => {
                    self.link.refusals.note(self.link.peer, &cause, turn.now.instant);
                    self.link.dismiss(consumer, turn.output)
                }
                Notice::Replaced | Notice::Temporary(..) => {}
            }
        }
        if may_go_on {
            if matches!(self.bulk, Bulk::AwaitsRoom) {
                self.bulk = Bulk::None;
            }
            self.retry(turn)?;
            self.release_bulk();
        }
        self.link.update_consumers(waker, turn.output)
    }

    fn keep_time(&mut self, was_paused: bool, turn: &mut Turn<'_>) -> Result<(), Fault> {
        let (now, ttl) = (turn.now.instant, self.link.endpoint.settings.ttl_override);
        self.login_deadline.check(now)?;
        if let Bulk::Arriving { progress, .. } = &self.bulk {
            progress.check(now)?;
        }
        let liveness =
            self.liveness.get_or_insert(Liveness::new(ttl.or(Some(DEFAULT_TTL)), None, now));
        // The silence is the broker's own doing.
        if was_paused {
            liveness.heard_at = now;
        }
        if let Some(limit) = liveness.passed_limit(now) {
            return Err(Fault::Silent(limit));
        }
        // Its pings are not read while the input is paused, and so not echoed.
        if liveness.is_beat_due(now) && turn.output.is_empty() {
            turn.output.put(&packet(kind::PING, PING_CHANNEL, |it| it.i64(-1)));
        }
        if !turn.output.is_empty() {
            liveness.spoke_at = now;
        }
        Ok(())
    }
}

impl Session for Conversation {
    type Fault = Fault;

    fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Fault> {
        self.now = Some(now);
        self.liveness.iter_mut().for_each(|liveness| liveness.heard_at = now.instant);
        self.take_packets(input, &mut Turn { now, output })
    }

    /// A client that has closed its sessions just closes its socket.
    fn end_input(&mut self, unread: &[u8], _: Option<io::Error>) -> Option<Fault> {
        self.leave();
        (!unread.is_empty()).then_some(Fault::Truncated)
    }

    fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), Fault> {
        let (turn, status) = (&mut Turn { now, output }, self.status());
        if status == Status::Finished {
            return Ok(());
        }
        if status == Status::Paused {
            self.excuse_uploads(now.instant);
        }
        self.take_notices(waker, turn)?;
        self.keep_time(status == Status::Paused, turn)
    }

    fn status(&self) -> Status {
        if self.stage == Stage::Ended {
            Status::Finished
        } else if self.link.parked_bytes > MAX_PARKED_BYTES
            || self.link.answers.is_overfull()
            || self.link.client.is_logging_in()
            || matches!(self.bulk, Bulk::AwaitsRoom)
        {
            Status::Paused
        } else {
            Status::Reading
        }
    }

    fn deadline(&self) -> Option<Instant> {
        let liveness = self.liveness.as_ref().and_then(Liveness::deadline);
        let bulk = if let Bulk::Arriving { progress, .. } = &self.bulk {
            Some(progress.deadline())
        } else {
            None
        };
        [
            liveness,
            bulk,
            self.login_deadline.due,
            self.waiting_deadline(),
            self.link.branches.deadline,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    fn needs_flush(&self) -> bool {
        self.link.client.needs_flush()
    }

    fn flush(&mut self) {
        self.link.client.flush();
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.leave();
    }
}
