//! Who is connected, consuming and producing.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use ferrymq_message::{Target, Timestamp};
use ferrymq_store::QueueId;
use parking_lot::Mutex;

use crate::events::{EventKind, EventStream};
use crate::mailbox::Mailbox;
use crate::queue::QueueHandle;
use crate::{Acceptor, Broker, Change, ConsumerId, ConsumerOptions, Event, QueueStats};

/// How a protocol knows one of its connections, consumers or producers.
#[derive(Debug, Clone, Default)]
pub struct Label {
    pub name: String,
    /// Its own description, for those who speak that protocol.
    pub detail: Option<Arc<dyn Any + Send + Sync>>,
}

impl Label {
    pub fn detail<T: Any>(&self) -> Option<&T> {
        self.detail.as_deref()?.downcast_ref()
    }
}

#[derive(Debug, Clone, Default)]
pub struct ConnectionFacts {
    /// Unique in the broker.
    pub number: u64,
    pub label: Label,
    pub client_id: Option<Arc<str>>,
    pub user: Option<String>,
    /// Says where the connection comes from, in errors and logs.
    pub peer: String,
    /// The name of the format that it [speaks](crate::Client::speak), if any.
    pub protocol: &'static str,
}

impl ConnectionFacts {
    /// Whether this is the same client as `other`, on a new socket.
    pub(crate) fn replaces(&self, other: &Self) -> bool {
        self.number > other.number
            && self.client_id.is_some()
            && self.user == other.user
            && (&self.client_id, &self.label.name) == (&other.client_id, &other.label.name)
    }
}

#[derive(Debug)]
pub struct ConsumerFacts {
    pub id: ConsumerId,
    pub connection: Arc<ConnectionFacts>,
    /// Their names may have wildcards.
    pub sources: Vec<Target>,
    pub options: ConsumerOptions,
}

/// Unique in a broker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProducerId(pub(crate) u64);

impl ProducerId {
    pub fn number(self) -> u64 {
        self.0
    }
}

#[derive(Debug)]
pub struct ProducerFacts {
    pub id: ProducerId,
    pub connection: Arc<ConnectionFacts>,
    /// None, if each of its messages names its own.
    pub targets: Vec<Target>,
    pub label: Label,
}

/// One kind of member, oldest first.
pub(crate) struct Members<T> {
    by_number: Mutex<BTreeMap<u64, Arc<T>>>,
    kind: EventKind,
    event: fn(Change, Arc<T>) -> Event,
}

impl<T> Members<T> {
    fn new(kind: EventKind, event: fn(Change, Arc<T>) -> Event) -> Self {
        Self { by_number: Mutex::default(), kind, event }
    }

    pub fn add(&self, number: u64, member: &Arc<T>, events: &EventStream) {
        self.by_number.lock().insert(number, Arc::clone(member));
        events.emit(self.kind, || (self.event)(Change::Added, Arc::clone(member)));
    }

    pub fn remove(&self, number: u64, events: &EventStream) {
        let removed = self.by_number.lock().remove(&number);
        if let Some(member) = removed {
            events.emit(self.kind, || (self.event)(Change::Removed, member));
        }
    }

    fn all(&self) -> Vec<Arc<T>> {
        self.by_number.lock().values().cloned().collect()
    }
}

pub(crate) struct Roster {
    pub connections: Members<ConnectionFacts>,
    /// Those that have identified themselves since the start.
    pub total_connections: AtomicU64,
    /// Of the connections, by their numbers.
    pub mailboxes: Mutex<BTreeMap<u64, Weak<Mailbox>>>,
    /// Likewise, the numbers of their sessions.
    pub sessions: Mutex<BTreeMap<u64, BTreeSet<i64>>>,
    pub total_sessions: AtomicU64,
    pub consumers: Members<ConsumerFacts>,
    pub producers: Members<ProducerFacts>,
    /// What the queues that have been deleted had counted. Lock the table first.
    pub departed: Mutex<QueueStats>,
    /// Subscriptions that have left the table, and are still being read. Likewise.
    pub unfed: Mutex<BTreeMap<QueueId, Arc<QueueHandle>>>,
    pub acceptors: Mutex<Vec<Arc<Acceptor>>>,
    pub started_at: Timestamp,
}

impl Default for Roster {
    fn default() -> Self {
        Self {
            connections: Members::new(EventKind::Connection, Event::Connection),
            total_connections: AtomicU64::new(0),
            mailboxes: Mutex::default(),
            sessions: Mutex::default(),
            total_sessions: AtomicU64::new(0),
            consumers: Members::new(EventKind::Consumer, Event::Consumer),
            producers: Members::new(EventKind::Producer, Event::Producer),
            departed: Mutex::default(),
            unfed: Mutex::default(),
            acceptors: Mutex::default(),
            started_at: crate::broker::now(),
        }
    }
}

impl Broker {
    pub fn connections(&self) -> Vec<Arc<ConnectionFacts>> {
        self.roster.connections.all()
    }

    /// Each with its number in its connection.
    pub fn sessions(&self) -> Vec<(Arc<ConnectionFacts>, i64)> {
        let (connections, sessions) = (self.connections(), self.roster.sessions.lock());
        let of_one = |it: Arc<ConnectionFacts>| {
            let numbers = sessions.get(&it.number).into_iter().flatten();
            numbers.map(move |number| (Arc::clone(&it), *number))
        };
        connections.into_iter().flat_map(of_one).collect()
    }

    pub fn consumers(&self) -> Vec<Arc<ConsumerFacts>> {
        self.roster.consumers.all()
    }

    pub fn producers(&self) -> Vec<Arc<ProducerFacts>> {
        self.roster.producers.all()
    }
}
