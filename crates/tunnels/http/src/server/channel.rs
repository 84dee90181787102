//! A channel is one client's connection to the broker, whichever sockets its requests come on.
//! Its session ends when the channel is closed and the last request has let go of it.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use ferrymq_openwire::WireSettings;
use ferrymq_transport::{Entrance, LoginState, Visitor};
use hyper::header::HeaderValue;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::refusal::Refusal;
use crate::HttpSettings;
use crate::frames::{self, FrameReader, FrameWriter};

pub struct Channel {
    name: Vec<u8>,
    pub visitor: Visitor,
    /// A POST holds it from its first byte on, which keeps commands in order and one in memory.
    pub to_broker: tokio::sync::Mutex<FrameWriter>,
    pub from_broker: tokio::sync::Mutex<FrameReader>,
    pub has_connected: Flag,
    pub login: LoginState,
    pub has_said_goodbye: Flag,
    pub compresses: Flag,
    /// A command went out on a socket that has brought no request since.
    pub awaits_receipt: Flag,
    pub exception_count: AtomicUsize,
    opened_at: Instant,
    heard_at: Mutex<Option<Instant>>,
    is_closed: watch::Sender<bool>,
}

#[derive(Default)]
pub struct Flag(AtomicBool);

impl Flag {
    pub fn get(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    pub fn set(&self, value: bool) {
        self.0.store(value, Ordering::Release);
    }
}

impl Channel {
    pub fn hear(&self) {
        *self.heard_at.lock() = Some(Instant::now());
    }

    pub async fn closed(&self) {
        // It cannot fail, since the sender is ours.
        let _ = self.is_closed.subscribe().wait_for(|it| *it).await;
    }

    /// Completes "it ..." if the client has been silent for too long.
    fn silence(&self, settings: &HttpSettings) -> Option<String> {
        // A client that is pushed back may be unable to poll.
        if self.to_broker.try_lock().is_err() {
            return None;
        }
        let (since, limit, option) = match *self.heard_at.lock() {
            Some(heard_at) => (heard_at, settings.silence_limit?, "readCheckTime"),
            None => (self.opened_at, settings.opening_limit, "connectAttemptTimeout"),
        };
        (since.elapsed() >= limit).then(|| {
            let ms = limit.as_millis();
            format!("it made no request for {ms} ms; check the client, or raise {option}")
        })
    }
}

pub struct Channels {
    by_name: Mutex<HashMap<Vec<u8>, Arc<Channel>>>,
    max_count: usize,
    pub entrance: Entrance,
}

impl Channels {
    pub fn new(max_count: usize, entrance: Entrance) -> Self {
        Self { by_name: Mutex::default(), max_count, entrance }
    }

    pub async fn open(
        &self,
        name: &HeaderValue,
        visitor: &Visitor,
        wire: &WireSettings,
    ) -> Result<(), Refusal> {
        let (stream, reader, writer) = frames::open(wire).await?;
        let (name, mut by_name) = (name.as_bytes().to_vec(), self.by_name.lock());
        if by_name.contains_key(&name) {
            return Err(Refusal::NameInUse);
        }
        // A channel can outlast its session, so the entrance's own count is not enough.
        if by_name.len() >= self.max_count {
            self.entrance.warn(format_args!(
                "refused a connection from {}: it already has {}, which is its maximum; \
                 close connections, or raise maximumConnections",
                visitor.peer, self.max_count
            ));
            return Err(Refusal::Full);
        }
        let login = LoginState::default();
        if !self.entrance.admit(stream, Visitor { login: Some(login.clone()), ..visitor.clone() }) {
            return Err(Refusal::Full);
        }
        let channel = Channel {
            name: name.clone(),
            visitor: visitor.clone(),
            to_broker: writer.into(),
            from_broker: reader.into(),
            has_connected: Flag::default(),
            login,
            has_said_goodbye: Flag::default(),
            compresses: Flag::default(),
            awaits_receipt: Flag::default(),
            exception_count: AtomicUsize::new(0),
            opened_at: Instant::now(),
            heard_at: Mutex::default(),
            is_closed: watch::Sender::new(false),
        };
        by_name.insert(name, Arc::new(channel));
        Ok(())
    }

    /// A channel has the rights of the certificate that opened it, so no other may use it.
    pub fn find(&self, name: &HeaderValue, asker: &Visitor) -> Result<Arc<Channel>, Refusal> {
        let is_own =
            |it: &Arc<Channel>| it.visitor.certificate_subject == asker.certificate_subject;
        self.by_name.lock().get(name.as_bytes()).cloned().filter(is_own).ok_or(Refusal::Closed)
    }

    /// Returns false if it was closed already.
    pub fn close(&self, channel: &Channel) -> bool {
        let was_open = !channel.is_closed.send_replace(true);
        if was_open {
            self.by_name.lock().remove(&channel.name);
        }
        was_open
    }

    pub fn close_because(&self, channel: &Channel, cause: impl Display) {
        if self.close(channel) && !channel.has_said_goodbye.get() {
            self.entrance
                .warn(format_args!("closed the channel of {}: {cause}", channel.visitor.peer));
        }
    }

    pub fn close_silent(&self, settings: &HttpSettings) {
        let judge = |it: &Arc<Channel>| it.silence(settings).map(|cause| (Arc::clone(it), cause));
        let silent: Vec<_> = self.by_name.lock().values().filter_map(judge).collect();
        for (channel, cause) in silent {
            self.close_because(&channel, cause);
        }
    }
}
