//! Frames on their way out, and the requests that the broker has yet to answer.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::Duration;

use ferrymq_openwire::codec::{
    Command, CommandHeader, Encoder, KeepAliveInfo, Structure, WireMessage,
};
use ferrymq_transport::Output;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Answer, Engine, Key, Reply};
use crate::Result;

/// The engine's part of one stream to a broker. A `failover:` connection has one after another.
pub(crate) struct Link {
    pub stage: Stage,
    pub(super) encoder: Encoder,
    pub(super) output: Output,
    /// How many frames in `output` no window limits.
    pub(super) posted: usize,
    pub(super) max_outgoing_bytes: usize,
    pub(super) max_incoming_bytes: usize,
}

impl Link {
    pub fn new(encoder: Encoder, max_outgoing_bytes: usize, max_incoming_bytes: usize) -> Self {
        let (stage, output) = (Stage::Active, Output::default());
        Self { stage, encoder, output, posted: 0, max_outgoing_bytes, max_incoming_bytes }
    }
}

/// After the first, each has the time by which the link is to be gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Active,
    /// Nothing new is written, and the last answers are awaited.
    Draining(Instant),
    /// The broker has been asked to forget the connection.
    Parting(Instant),
    /// It is left only to write the output.
    Done(Instant),
}

/// What the answer to a request means to the engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Send {
        producer: Key,
        bytes: usize,
        transaction: Option<Key>,
    },
    Announce(Key),
    Restore(Key),
    Withdraw(Key),
    Begin(Key),
    /// Any other of `TransactionInfo`'s operations. A branch may be another connection's.
    Step {
        transaction: Option<Key>,
        operation: i8,
        is_xa: bool,
    },
    Acknowledge,
    /// The answer matters only to the caller.
    Query,
    Farewell,
}

enum Frame {
    Message(Box<WireMessage>),
    Other(Box<Command>),
}

pub(super) struct Request {
    pub purpose: Purpose,
    /// `None` once the caller has been told that its time is up.
    pub reply: Option<oneshot::Sender<Result<Answer>>>,
    pub started: Instant,
    /// On how many links it has been written.
    pub writes: u8,
    /// Whether the present link is one of them.
    pub is_on_link: bool,
    /// How many links broke while it was the oldest without an answer.
    pub strikes: u8,
    /// Kept only if it may have to be written again.
    frame: Option<Frame>,
}

pub(crate) struct Outbox {
    pub link: Option<Link>,
    pub(super) requests: BTreeMap<u64, Request>,
    /// Nothing that has a time limit is due sooner.
    pub(super) alarm: Option<Instant>,
    pub(super) offline_since: Option<Instant>,
    /// The latest link's, which is the best guess for the next.
    pub(super) max_outgoing_bytes: usize,
    /// The wire has its low 32 bits.
    last_id: u64,
    may_replay: bool,
    driver: Option<Waker>,
}

impl Outbox {
    pub(super) fn new(may_replay: bool) -> Self {
        let (link, requests, alarm, offline_since, driver) = Default::default();
        let max_outgoing_bytes = i32::MAX as usize;
        // The login is command 1.
        Self {
            link,
            requests,
            alarm,
            offline_since,
            max_outgoing_bytes,
            last_id: 1,
            may_replay,
            driver,
        }
    }

    pub fn wake_on_change(&mut self, driver: &Waker) {
        self.driver = Some(driver.clone());
    }

    pub fn alarm(&self) -> Option<Instant> {
        self.alarm
    }

    /// Exchanges the output for `written`, which is empty.
    pub fn swap_output(&mut self, written: &mut Output) {
        if let Some(link) = &mut self.link {
            std::mem::swap(&mut link.output, written);
            link.posted = 0;
        }
    }

    /// Writes a frame that gets no answer. Without a link it is dropped, since it is about that link.
    pub(super) fn post(&mut self, frame: &impl Structure) {
        if let Some(link) = self.active_link() {
            link.encoder.encode(frame, &mut link.output);
            link.posted += 1;
            self.wake_driver();
        }
    }

    /// Also while the link is being left, which may take longer than the broker bears silence.
    pub fn post_keep_alive(&mut self, keep_alive: &KeepAliveInfo) {
        if let Some(link) = self.link.as_mut().filter(|link| link.output.is_empty()) {
            link.encoder.encode(keep_alive, &mut link.output);
        }
    }

    pub(super) fn wake_driver(&mut self) {
        if let Some(driver) = self.driver.take() {
            driver.wake();
        }
    }

    pub(super) fn set_alarm(&mut self, at: Instant) {
        if self.alarm.is_none_or(|alarm| at < alarm) {
            self.alarm = Some(at);
            self.wake_driver();
        }
    }

    pub(super) fn active_link(&mut self) -> Option<&mut Link> {
        self.link.as_mut().filter(|link| link.stage == Stage::Active)
    }

    pub(super) fn take_answered(&mut self, correlation_id: i32) -> Option<Request> {
        let age = (self.last_id as u32).wrapping_sub(correlation_id as u32);
        let id = self.last_id.checked_sub(age.into())?;
        self.requests.get(&id).filter(|request| request.is_on_link)?;
        self.requests.remove(&id)
    }

    /// Writes, in their order, the requests that the present link has not had.
    pub(super) fn replay(&mut self) {
        if let Some(link) = &mut self.link {
            self.requests.values_mut().filter(|it| !it.is_on_link).for_each(|it| it.write(link));
        }
    }

    fn next_header(&mut self) -> CommandHeader {
        self.last_id += 1;
        CommandHeader { id: self.last_id as i32, response_required: true }
    }
}

impl Request {
    fn write(&mut self, link: &mut Link) {
        match &self.frame {
            Some(Frame::Message(message)) => link.encoder.encode(message, &mut link.output),
            Some(Frame::Other(command)) => link.encoder.encode(command, &mut link.output),
            None => return,
        }
        (self.writes, self.is_on_link) = (self.writes.saturating_add(1), true);
    }
}

impl Engine {
    /// Writes a request now, or on the next link.
    pub(super) fn request(
        &mut self,
        purpose: Purpose,
        command: impl FnOnce(CommandHeader) -> Command,
    ) -> Reply {
        let command = Box::new(command(self.outbox.next_header()));
        self.submit(purpose, Frame::Other(command), Instant::now())
    }

    pub(super) fn request_send(
        &mut self,
        purpose: Purpose,
        mut message: Box<WireMessage>,
        started: Instant,
    ) -> Reply {
        message.header = self.outbox.next_header();
        self.submit(purpose, Frame::Message(message), started)
    }

    fn submit(&mut self, purpose: Purpose, frame: Frame, started: Instant) -> Reply {
        let (sender, reply) = Reply::channel();
        let (frame, sender) = (Some(frame), Some(sender));
        let mut request = Request {
            purpose,
            reply: sender,
            started,
            writes: 0,
            is_on_link: false,
            strikes: 0,
            frame,
        };
        let is_writable =
            |link: &&mut Link| link.stage == Stage::Active || purpose == Purpose::Farewell;
        if let Some(link) = self.outbox.link.as_mut().filter(is_writable) {
            request.write(link);
            self.outbox.wake_driver();
        }
        if !self.outbox.may_replay {
            request.frame = None;
        }
        if let Some((due, ..)) = self.time_limit_of(&request) {
            self.outbox.set_alarm(due);
        }
        self.outbox.requests.insert(self.outbox.last_id, request);
        reply
    }

    /// When its caller stops waiting, after how long, and by which option.
    pub(super) fn time_limit_of(
        &self,
        request: &Request,
    ) -> Option<(Instant, Duration, &'static str)> {
        request.reply.as_ref()?;
        let (limit, option) = match request.purpose {
            // What follows them depends on them.
            Purpose::Restore(_) | Purpose::Farewell => return None,
            Purpose::Begin(key) if !self.is_branch(key) => return None,
            Purpose::Send { .. } => (self.settings.send_timeout, "jms.sendTimeout"),
            _ => (self.settings.request_timeout, "jms.requestTimeout"),
        };
        let own = limit.map(|limit| (request.started + limit, limit, option));
        let offline = self.outbox.offline_since.and_then(|since| {
            let limit = self.failover.as_ref()?.timeout?;
            Some((since.max(request.started) + limit, limit, "the timeout of failover:"))
        });
        own.into_iter().chain(offline).min()
    }
}
