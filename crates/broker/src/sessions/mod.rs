//! What a client id keeps between its connections: its protocol's notes, the subscriptions that
//! end with it, and a will.
//!
//! A connection takes its session out of the registry, and so works on it without a lock. The next
//! one waits until it is back.

mod ending;
mod rows;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{Destination, Message, Timestamp};
use ferrymq_store::{Record, Row};
use foldhash::HashMap;

use crate::broker::now;
use crate::client::OWNER_NOTE;
use crate::effects::Effects;
use crate::mailbox::{Mailbox, Waiters};
use crate::{Broker, BrokerError, Charge};
pub(crate) use rows::TABLE as SESSIONS_TABLE;

const MAX_ABSENT_SESSIONS: usize = 100_000;
/// What a note in memory costs beyond its bytes.
const NOTE_OVERHEAD_BYTES: u64 = 128;

#[derive(Debug, Clone, Default)]
pub struct SessionTerms {
    /// Ends the session that the client id has.
    pub is_fresh: bool,
    /// How long it outlasts its connection. `u64::MAX` is for ever.
    pub expiry_ms: u64,
    pub will: Option<Will>,
}

/// Published once its client has been away for the delay, or its session ends.
#[derive(Debug, Clone)]
pub struct Will {
    pub topic: Destination,
    /// It has no blob.
    pub message: Message,
    pub is_retained: bool,
    pub delay_ms: u64,
    /// From its publication on.
    pub lifetime_ms: Option<u64>,
}

/// What is deleted, with its messages, when the session ends.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    /// A durable subscription of the session's client id.
    Durable(String),
    Queue(String),
    /// A shared subscription, which goes with the last session that holds it.
    Shared(String),
}

pub(crate) struct KeptSession {
    client_id: Arc<str>,
    pub expiry_ms: u64,
    left_at: Option<Timestamp>,
    will: Option<Box<(Will, Charge)>>,
    pub notes: BTreeMap<Bytes, Bytes>,
    /// For the notes: of the broker's memory, and of their part of it.
    charges: [Charge; 2],
    holdings: BTreeSet<Holding>,
    is_stored: bool,
    /// One that cannot be resumed is stored only for its will and its holdings.
    stores_notes: bool,
}

#[derive(Default)]
pub(crate) struct Sessions {
    /// With the connections that wait for each.
    present: HashMap<Arc<str>, Waiters>,
    absent: HashMap<Arc<str>, Box<KeptSession>>,
    /// The next will or expiry of each that is absent, in Unix milliseconds.
    due: BTreeSet<(u64, Arc<str>)>,
    /// How many sessions hold each shared subscription.
    sharers: HashMap<String, usize>,
}

fn note_bytes(key_bytes: usize, value: &[u8]) -> u64 {
    (key_bytes + value.len()) as u64 + NOTE_OVERHEAD_BYTES
}

impl KeptSession {
    fn new(client_id: Arc<str>, broker: &Broker) -> Self {
        Self {
            client_id,
            expiry_ms: 0,
            left_at: None,
            will: None,
            notes: BTreeMap::new(),
            charges: [broker.memory.charge(0), broker.notes.charge(0)],
            holdings: BTreeSet::new(),
            is_stored: false,
            stores_notes: false,
        }
    }

    pub fn put_note(&mut self, key: Bytes, value: Bytes) -> Option<Record<'static>> {
        let record = self.note_record(&key, &value);
        self.keep_note(key, value);
        record
    }

    /// For one that is stored already.
    pub fn keep_note(&mut self, key: Bytes, value: Bytes) {
        let (key_bytes, added_bytes) = (key.len(), note_bytes(key.len(), &value));
        let replaced = self.notes.insert(key, value);
        self.recharge(added_bytes, replaced.map_or(0, |it| note_bytes(key_bytes, &it)));
    }

    fn recharge(&mut self, added_bytes: u64, freed_bytes: u64) {
        self.charges.iter_mut().for_each(|it| it.resize(it.bytes() + added_bytes - freed_bytes));
    }

    pub fn note_record(&self, key: &[u8], value: &Bytes) -> Option<Record<'static>> {
        self.stores_notes.then(|| self.put((rows::NOTE, key), value.clone()))
    }

    pub fn erase_note(&mut self, key: &[u8]) -> Option<Record<'static>> {
        let value = self.notes.remove(key)?;
        self.recharge(0, note_bytes(key.len(), &value));
        self.stores_notes.then(|| self.delete((rows::NOTE, key)))
    }

    pub fn forget_will(&mut self) -> Option<Record<'static>> {
        self.will.take()?;
        self.is_stored.then(|| self.delete((rows::WILL, &[])))
    }
}

impl Sessions {
    fn shelve(&mut self, session: Box<KeptSession>) {
        self.due.insert((session.due_ms(), Arc::clone(&session.client_id)));
        self.absent.insert(Arc::clone(&session.client_id), session);
    }

    fn take_absent(&mut self, client_id: &str) -> Option<Box<KeptSession>> {
        let (client_id, session) = self.absent.remove_entry(client_id)?;
        self.due.remove(&(session.due_ms(), client_id));
        Some(session)
    }

    fn count_sharer(&mut self, holding: &Holding) {
        if let Holding::Shared(name) = holding {
            *self.sharers.entry(name.clone()).or_default() += 1;
        }
    }
}

impl Broker {
    /// A client that was connected has left now.
    pub(crate) fn recover_sessions(&self, rows: Vec<Row>) {
        let (mut sessions, mut records) = (self.sessions.lock(), Vec::new());
        for mut session in KeptSession::decode_all(rows, self) {
            if session.left_at.is_none() {
                session.left_at = Some(now());
                records.push(session.put_terms());
            }
            session.holdings.iter().for_each(|holding| sessions.count_sharer(holding));
            sessions.shelve(Box::new(session));
        }
        self.write_rows(&records, &mut Effects::default());
    }

    /// With whether it was resumed. After a `None`, `mailbox` hears when to ask again.
    pub(crate) fn open_session(
        &self,
        (client_id, user): (&Arc<str>, Option<&str>),
        terms: SessionTerms,
        mailbox: &Arc<Mailbox>,
        effects: &mut Effects,
    ) -> Result<Option<(Box<KeptSession>, bool)>, BrokerError> {
        let mut sessions = self.sessions.lock();
        if let Some(waiters) = sessions.present.get_mut(client_id) {
            waiters.add(mailbox);
            return Ok(None);
        }
        let owner = sessions.absent.get(client_id).and_then(|it| it.notes.get(OWNER_NOTE));
        if owner.zip(user).is_some_and(|(owner, user)| owner != user) {
            let cause = "the client id has a session of another user; use another client id";
            return Err(BrokerError::Denied(cause.to_owned()));
        }
        let (is_kept, limit_bytes) = (terms.expiry_ms > 0, self.retained.limit_bytes());
        if !sessions.absent.contains_key(client_id) {
            if is_kept && sessions.absent.len() >= MAX_ABSENT_SESSIONS {
                return Err(BrokerError::TooManySessions { limit: MAX_ABSENT_SESSIONS });
            } else if terms.will.is_some() && self.retained.used_bytes() >= limit_bytes {
                return Err(BrokerError::TooMuchRetained { limit_bytes });
            }
        }
        let earlier = sessions.take_absent(client_id).and_then(|mut earlier| {
            earlier.expiry_ms = if terms.is_fresh { 0 } else { earlier.expiry_ms };
            self.age(&mut sessions, earlier, now(), effects)
        });
        let is_resumed = earlier.is_some();
        let mut session =
            earlier.unwrap_or_else(|| KeptSession::new(client_id.clone(), self).into());
        let mut records = Vec::from_iter(session.forget_will());
        (session.expiry_ms, session.left_at) = (terms.expiry_ms, None);
        session.stores_notes |= is_kept && self.store.is_persistent();
        session.is_stored |= (is_kept || terms.will.is_some()) && self.store.is_persistent();
        if session.is_stored {
            records.push(session.put_terms());
            records.extend(terms.will.iter().map(|it| session.put((rows::WILL, &[]), it.encode())));
        }
        session.will = terms.will.map(|will| self.lodge(will));
        self.write_rows(&records, effects);
        sessions.present.insert(Arc::clone(client_id), Waiters::default());
        Ok(Some((session, is_resumed)))
    }

    pub(crate) fn hold_for(
        &self,
        session: &mut KeptSession,
        holding: Holding,
        effects: &mut Effects,
    ) {
        if session.holdings.contains(&holding) {
            return;
        }
        self.sessions.lock().count_sharer(&holding);
        if self.store.is_persistent() {
            session.is_stored = true;
            let records = [session.put_terms(), session.put(holding.row_key(), Bytes::new())];
            self.write_rows(&records, effects);
        }
        session.holdings.insert(holding);
    }

    pub(crate) fn check_room_for_note(&self) -> Result<(), BrokerError> {
        let limit_bytes = self.notes.limit_bytes();
        match self.notes.used_bytes() < limit_bytes {
            true => Ok(()),
            false => Err(BrokerError::TooMuchSessionState { limit_bytes }),
        }
    }

    /// Wills share the budget of retained messages.
    fn lodge(&self, will: Will) -> Box<(Will, Charge)> {
        let charge = self.retained.charge(will.message.size_bytes() as u64);
        Box::new((will, charge))
    }

    /// It fails only by halting the broker.
    pub(crate) fn write_rows(&self, records: &[Record<'_>], effects: &mut Effects) {
        effects.has_appended |= !records.is_empty() && self.append(records, None).is_ok();
    }
}
