//! One end of a connection, between the local side's stream of frames and the peer's datagrams.
//!
//! It owns no socket and reads no clock. The local side gets whole frames in the order in which
//! they were sent, each once, or else the connection ends.

mod joining;
mod ordering;
mod requests;
mod sending;
mod splitting;

use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use ferrymq_openwire::WireSettings;
use ferrymq_openwire::codec::{
    CommandHeader, ConnectionError, KeepAliveInfo, ShutdownInfo, Throwable, WireFormatInfo,
};
use ferrymq_transport::Output;
use ferrymq_uri::Side;

use self::joining::Joiner;
use self::ordering::{Content, Orderer};
use self::requests::Requests;
use self::sending::Sender;
use self::splitting::Splitter;
use crate::UdpSettings;
use crate::datagram::{self, Datagram, Piece, TYPE_AT};
use crate::ending::Ending;
use crate::settings::fixed_format;

/// The first wait for an answer. It doubles up to the heartbeat.
const RETRY: Duration = Duration::from_millis(40);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long the last frames may take once the local side has closed.
pub(crate) const LINGER: Duration = Duration::from_secs(5);
/// What may wait for its turn or for the local side, beyond one frame of the largest size.
const BACKLOG_BYTES: usize = 32 << 20;
/// What holding a datagram costs beyond its bytes.
const ENTRY_BYTES: usize = 96;
/// The Java client gives up 30 s after its start unless it has been greeted, and never says
/// whether it has been.
const REPEATED_GREETINGS: u8 = 10;

#[derive(Clone, Copy)]
struct Timing {
    /// How long the peer may be silent, and a datagram missing.
    patience: Duration,
    heartbeat: Duration,
}

impl Timing {
    fn new(wire: &WireSettings) -> Self {
        let patience = Duration::from_millis(match wire.max_inactivity_ms {
            0 => WireSettings::default().max_inactivity_ms,
            ms => ms.min(i32::MAX as u64),
        });
        Self { patience, heartbeat: HEARTBEAT.min(patience / 3) }
    }

    fn longer(&self, pause: Duration) -> Duration {
        (2 * pause).min(self.heartbeat)
    }
}

/// Who the peer has turned out to be, by the way in which it answers a probe.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Unproven,
    ActiveMq,
    FerryMq,
}

pub(crate) struct Link {
    /// For the peer.
    pub outgoing: Vec<Bytes>,
    /// For the local side.
    pub deliveries: Output,
    timing: Timing,
    version: u8,
    max_held_bytes: usize,
    splitter: Splitter,
    sender: Sender,
    orderer: Orderer,
    joiner: Joiner,
    requests: Requests,
    dialect: Dialect,
    /// A client's greeting is sent before it has a link.
    greeting: Option<Bytes>,
    greetings_left: u8,
    greet_at: Instant,
    keep_alive_at: Instant,
    has_said_busy: bool,
    has_peer_shut_down: bool,
    /// Set once the local side has closed.
    give_up_at: Option<Instant>,
}

impl Link {
    pub fn new(side: Side, settings: &UdpSettings, wire: &WireSettings, now: Instant) -> Self {
        let timing = Timing::new(wire);
        let greeting = (side == Side::Listening).then(|| datagram::greeting(wire, None));
        let mut deliveries = Output::default();
        deliveries.put(&datagram::encode(&WireFormatInfo::offering(&fixed_format(wire))));
        Self {
            outgoing: Vec::new(),
            deliveries,
            timing,
            version: wire.version,
            max_held_bytes: wire.max_frame_bytes as usize + BACKLOG_BYTES,
            splitter: Splitter::new(settings.datagram_bytes),
            sender: Sender::new(timing, now),
            orderer: Orderer::new(timing),
            joiner: Joiner::new(wire.max_frame_bytes as usize),
            requests: Requests::default(),
            dialect: Dialect::Unproven,
            greeting,
            greetings_left: REPEATED_GREETINGS,
            greet_at: now,
            keep_alive_at: now + timing.patience / 3,
            has_said_busy: false,
            has_peer_shut_down: false,
            give_up_at: None,
        }
    }

    pub fn receive(&mut self, now: Instant, bytes: &Bytes) -> Result<(), Ending> {
        // The Java client sends these when a repeat collides with the original.
        if bytes.is_empty() {
            return Ok(());
        }
        match Datagram::parse(bytes)? {
            Datagram::Greeting { version } if version != i32::from(self.version) => {
                return Err(Ending::OtherVersion { theirs: version, own: self.version });
            }
            Datagram::Greeting { .. } => self.repeat_greeting(now),
            Datagram::Data { number, piece, bytes: data } => {
                if number == 1 {
                    self.repeat_greeting(now);
                }
                if piece == Piece::Part {
                    self.sender.put_off_probe(now);
                }
                self.take(number, Some((piece, bytes.slice_ref(data))))?;
            }
            Datagram::Report { number, expected, has_gap } => {
                self.dialect = Dialect::ActiveMq;
                self.repeat_greeting(now);
                if has_gap {
                    self.sender.take_gap(now, expected, &mut self.outgoing);
                } else {
                    self.sender.take_status(now, expected, false, &mut self.outgoing);
                }
                self.take(number, None)?;
            }
            Datagram::Request { first, last } => {
                self.sender.resend(now, first, last, &mut self.outgoing);
            }
            Datagram::Probe => self.send_status(),
            Datagram::Status { expected, is_busy } => {
                (self.dialect, self.greetings_left) = (Dialect::FerryMq, 0);
                self.sender.take_status(now, expected, is_busy, &mut self.outgoing);
            }
            Datagram::Close { reason: [] } => return Err(Ending::Closed),
            Datagram::Close { reason } => {
                return Err(Ending::Dismissed(datagram::printable(reason)));
            }
            Datagram::Unknown => return Err(Ending::Forgotten),
        }
        Ok(())
    }

    /// Takes as much of the local side's `input` as the peer has room for, and does what is due.
    /// Call it after anything has happened, and at the deadline.
    pub fn advance(&mut self, now: Instant, input: &mut BytesMut) -> Result<(), Ending> {
        let mut is_drained = false;
        while self.sender.has_room() && !is_drained {
            match self.splitter.next(self.sender.next_number(), input, &mut self.requests)? {
                Some(bytes) => self.sender.send(now, bytes, &mut self.outgoing)?,
                None => is_drained = true,
            }
        }
        if let Some(give_up_at) = self.give_up_at {
            self.deliveries = Output::default();
            let is_done = (is_drained || input.is_empty()) && self.sender.is_all_confirmed();
            if is_done || self.has_peer_shut_down {
                return Err(Ending::Finished);
            }
            if now >= give_up_at {
                return Err(self.sender.undelivered(LINGER));
            }
        }
        if self.has_said_busy && !self.deliveries.is_backed_up() {
            self.send_status();
        }
        if now >= self.keep_alive_at {
            // The link judges the peer. The local side's keep-alives stay on, because a session
            // that has paused notices the end of its stream only when it writes.
            self.keep_alive_at = now + self.timing.patience / 3;
            if self.deliveries.is_empty() {
                self.deliveries.put(&datagram::encode(&KeepAliveInfo::default()));
            }
        }
        self.orderer.advance(now, &mut self.outgoing)?;
        self.sender.advance(now, &mut self.outgoing).map_err(|ending| {
            // The Java client sends its second command only when its first has been answered.
            let has_heard_us = self.greeting.is_some() && self.orderer.expected() > 2;
            let ignores_probes = has_heard_us && self.dialect == Dialect::Unproven;
            if ignores_probes { Ending::Unreliable } else { ending }
        })
    }

    /// The local side has closed.
    pub fn end_input(&mut self, now: Instant) {
        self.give_up_at.get_or_insert(now + LINGER);
    }

    pub fn deadline(&self) -> Instant {
        let always = self.sender.deadline().min(self.keep_alive_at);
        [self.orderer.deadline(), self.give_up_at].into_iter().flatten().fold(always, Instant::min)
    }

    /// What the peer has sent and the local side has not taken.
    pub fn held_bytes(&self) -> usize {
        self.orderer.held_bytes() + self.joiner.held_bytes() + self.deliveries.remaining()
    }

    /// Tells the peer, once. If that is lost, it finds out with its next datagram.
    pub fn say_goodbye(&mut self, ending: &Ending) {
        let peer = if self.greeting.is_some() { "client" } else { "broker" };
        let reason = match ending {
            Ending::Closed | Ending::Dismissed(_) | Ending::Forgotten => return,
            Ending::Finished => String::new(),
            Ending::Silent(_) if self.dialect == Dialect::Unproven => {
                return self.outgoing.push(datagram::unknown());
            }
            _ => format!("gave up on the {peer}: {ending}"),
        };
        if ending.is_failure() && self.dialect == Dialect::ActiveMq && self.greeting.is_some() {
            // The Java client cannot read the reason in a close.
            let class = Some("java.io.IOException".into());
            let message = Some(format!("the broker {reason}").as_str().into());
            self.outgoing.push(datagram::encode(&ConnectionError {
                header: CommandHeader { id: self.sender.next_number(), response_required: false },
                exception: Some(Throwable { class, message }),
                connection: None,
            }));
        }
        self.outgoing.push(datagram::close(&reason));
    }

    fn take(&mut self, number: i32, content: Content) -> Result<(), Ending> {
        self.orderer.add(number, content, &mut self.outgoing);
        while let Some((number, content)) = self.orderer.next() {
            match content {
                Some((Piece::Whole, frame)) => self.deliver(frame, &[])?,
                Some((Piece::Part, part)) => self.joiner.add(number, part)?,
                Some((Piece::LastPart, part)) => {
                    let (start, rest) = self.joiner.finish(part)?;
                    self.deliver(start, &rest)?;
                }
                None => {}
            }
        }
        match self.held_bytes() {
            bytes if bytes > self.max_held_bytes => Err(Ending::Overrun(bytes)),
            _ => Ok(()),
        }
    }

    fn deliver(&mut self, start: Bytes, rest: &[Bytes]) -> Result<(), Ending> {
        self.has_peer_shut_down |= start.get(TYPE_AT) == Some(&ShutdownInfo::CODE);
        self.deliveries.put_shared(&self.requests.restore(start)?);
        rest.iter().for_each(|part| self.deliveries.put_shared(part));
        Ok(())
    }

    fn send_status(&mut self) {
        self.has_said_busy = self.deliveries.is_backed_up();
        self.outgoing.push(datagram::status(self.orderer.expected(), self.has_said_busy));
    }

    fn repeat_greeting(&mut self, now: Instant) {
        if self.greetings_left > 0 && now >= self.greet_at {
            self.greetings_left -= 1;
            self.greet_at = now + HEARTBEAT / 2;
            self.outgoing.extend(self.greeting.clone());
        }
    }
}
