//! All that a connection knows, behind one lock. It does no I/O.
//!
//! A handle takes the lock, encodes its frame into the output and wakes the driver, which writes
//! all that has gathered in one call. Every step is taken whole under the lock, and its outcome is
//! applied here whether or not anybody still waits for it. That is what makes cancelling safe.

mod acks;
mod answers;
mod audit;
mod branches;
mod inbox;
mod lifecycle;
mod members;
mod outbox;
mod receiving;
mod reply;
mod sending;
mod transactions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ferrymq_openwire::codec::{ConnectionId, Text, XaTransactionId};
use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, broadcast};

pub(crate) use branches::XA_RDONLY;
pub(crate) use members::Announced;
pub(crate) use outbox::{Link, Stage};
pub(crate) use reply::{Answer, Reply};

use crate::settings::{Failover, Settings};
use crate::{Acknowledge, Error, Event, Events, Result};

/// Names a session, producer, consumer, temporary destination or transaction. Later ones are higher.
pub(crate) type Key = i64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Auto,
    DupsOk,
    Client,
    Individual,
    Transacted,
    Xa,
}

impl Mode {
    fn has_transactions(self) -> bool {
        matches!(self, Self::Transacted | Self::Xa)
    }
}

impl From<Acknowledge> for Mode {
    fn from(acknowledge: Acknowledge) -> Self {
        match acknowledge {
            Acknowledge::Auto => Self::Auto,
            Acknowledge::DupsOk => Self::DupsOk,
            Acknowledge::Client => Self::Client,
            Acknowledge::Individual => Self::Individual,
            Acknowledge::Transacted => Self::Transacted,
        }
    }
}

/// What the handles and the driver have in common.
pub(crate) struct Shared {
    pub settings: Arc<Settings>,
    pub client_id: String,
    engine: Mutex<Engine>,
    progress: Arc<Notify>,
}

enum Phase {
    Open,
    Closing,
    /// With the error that every call now gets, and the result of closing.
    Ended(Error, Result<()>),
}

pub(crate) struct Engine {
    settings: Arc<Settings>,
    failover: Option<Failover>,
    id: Text,
    client_id: Text,
    phase: Phase,
    pub outbox: outbox::Outbox,
    last_key: Key,
    members: BTreeMap<Key, members::Member>,
    /// Members that are closed, and cannot be taken from the broker yet.
    closing: Vec<Key>,
    sessions: HashMap<Key, members::SessionState>,
    producers: HashMap<Key, sending::ProducerState>,
    inboxes: HashMap<Key, inbox::Inbox>,
    /// Why the consumers ended that were not closed by the application.
    dismissed: HashMap<Key, Error>,
    /// Consumers with acknowledgements to send at the driver's next turn.
    unflushed: Vec<Key>,
    transactions: HashMap<Key, transactions::Transaction>,
    branches: HashMap<XaTransactionId, Key>,
    /// `None` once the connection has ended.
    events: Option<broadcast::Sender<Event>>,
    progress: Arc<Notify>,
}

impl Shared {
    pub fn new(
        settings: Settings,
        failover: Option<Failover>,
        id: Text,
        client_id: String,
    ) -> Self {
        let (settings, progress) = (Arc::new(settings), Arc::new(Notify::new()));
        let engine = Engine {
            settings: settings.clone(),
            outbox: outbox::Outbox::new(failover.is_some()),
            failover,
            id,
            client_id: client_id.as_str().into(),
            phase: Phase::Open,
            last_key: 0,
            members: BTreeMap::new(),
            closing: Vec::new(),
            sessions: HashMap::default(),
            producers: HashMap::default(),
            inboxes: HashMap::default(),
            dismissed: HashMap::default(),
            unflushed: Vec::new(),
            transactions: HashMap::default(),
            branches: HashMap::default(),
            events: Some(broadcast::Sender::new(Events::KEPT)),
            progress: progress.clone(),
        };
        Self { settings, client_id, engine: Mutex::new(engine), progress }
    }

    pub fn engine(&self) -> MutexGuard<'_, Engine> {
        self.engine.lock()
    }

    /// Makes the attempt again whenever the broker has answered something, or something has ended.
    pub async fn until<T>(&self, mut attempt: impl FnMut(&mut Engine) -> Option<T>) -> T {
        loop {
            let progress = self.progress.notified();
            if let Some(outcome) = attempt(&mut self.engine()) {
                return outcome;
            }
            progress.await;
        }
    }

    /// `limit` comes with the option that set it. Only a call that has to wait starts a timer.
    pub async fn until_within<T>(
        &self,
        limit: Option<(Duration, &str)>,
        awaited: &str,
        mut attempt: impl FnMut(&mut Engine) -> Option<Result<T>>,
    ) -> Result<T> {
        if let Some(outcome) = attempt(&mut self.engine()) {
            return outcome;
        }
        let Some((limit, option)) = limit else { return self.until(attempt).await };
        let outcome = tokio::time::timeout(limit, self.until(attempt)).await;
        outcome.unwrap_or_else(|_| Err(Error::timeout(awaited, limit, option)))
    }
}

impl Engine {
    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open)
    }

    pub fn subscribe_to_events(&self) -> broadcast::Receiver<Event> {
        self.events.as_ref().map_or_else(|| broadcast::channel(1).1, broadcast::Sender::subscribe)
    }

    fn check_open(&self) -> Result<()> {
        match &self.phase {
            Phase::Open => Ok(()),
            Phase::Closing => Err(Error::closed("connection")),
            Phase::Ended(error, _) => Err(error.clone()),
        }
    }

    fn next_key(&mut self) -> Key {
        self.last_key += 1;
        self.last_key
    }

    fn connection_id(&self) -> Option<ConnectionId> {
        Some(ConnectionId { value: Some(self.id.clone()) })
    }

    fn tell(&self, event: Event) {
        // There may be no listener.
        let _ = self.events.as_ref().map(|events| events.send(event));
    }
}
