//! A session's rows. Each key is the client id after its length, a kind, and what that adds.
//! Numbers are little-endian, and a length is a `u32`.
//!
//! | Kind | Rest of the key | Value |
//! |---|---|---|
//! | 0 | | Expiry in ms: `u64`; when its client left, or 0: `u64` |
//! | 1 | | The will: retained `u8`, delay `u64`, lifetime or `u64::MAX`, length and topic, message |
//! | 2 | A note's key | The note |
//! | 3, 4, 5 | The name of a durable subscription, a queue, a shared subscription | |

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{Destination, Timestamp};
use ferrymq_store::{Record, Row, TableId};

use super::{Holding, KeptSession, Will};
use crate::Broker;
use crate::message_row::{put_counted, put_message, take_counted, take_message};

pub(crate) const TABLE: TableId = TableId(9);

const TERMS: u8 = 0;
pub(super) const WILL: u8 = 1;
pub(super) const NOTE: u8 = 2;
const DURABLE: u8 = 3;
const QUEUE: u8 = 4;
const SHARED: u8 = 5;

impl Holding {
    pub(super) fn row_key(&self) -> (u8, &[u8]) {
        match self {
            Self::Durable(name) => (DURABLE, name.as_bytes()),
            Self::Queue(name) => (QUEUE, name.as_bytes()),
            Self::Shared(name) => (SHARED, name.as_bytes()),
        }
    }
}

impl Will {
    pub(super) fn encode(&self) -> Bytes {
        let mut row = vec![self.is_retained.into()];
        row.put_u64_le(self.delay_ms);
        row.put_u64_le(self.lifetime_ms.unwrap_or(u64::MAX));
        put_counted(&mut row, self.topic.address.as_bytes());
        put_message(&mut row, &self.message);
        row.into()
    }

    fn decode(mut row: &[u8]) -> Option<Self> {
        Some(Self {
            is_retained: row.try_get_u8().ok()? != 0,
            delay_ms: row.try_get_u64_le().ok()?,
            lifetime_ms: Some(row.try_get_u64_le().ok()?).filter(|it| *it != u64::MAX),
            topic: Destination::multicast(str::from_utf8(take_counted(&mut row)?).ok()?),
            message: take_message(row)?,
        })
    }
}

impl KeptSession {
    fn key(&self, (kind, rest): (u8, &[u8])) -> Bytes {
        let mut key = Vec::with_capacity(5 + self.client_id.len() + rest.len());
        put_counted(&mut key, self.client_id.as_bytes());
        key.put_u8(kind);
        key.put_slice(rest);
        key.into()
    }

    pub(super) fn put(&self, key: (u8, &[u8]), value: Bytes) -> Record<'static> {
        Record::RowPut { table: TABLE, key: self.key(key), value }
    }

    pub(super) fn delete(&self, key: (u8, &[u8])) -> Record<'static> {
        Record::RowDeleted { table: TABLE, key: self.key(key) }
    }

    pub(super) fn put_terms(&self) -> Record<'static> {
        let numbers = [self.expiry_ms, self.left_at.map_or(0, Timestamp::unix_ms)];
        self.put((TERMS, &[]), numbers.map(u64::to_le_bytes).concat().into())
    }

    /// All but the will's.
    pub(super) fn delete_all(&self) -> Vec<Record<'static>> {
        let notes = self.notes.keys().filter(|_| self.stores_notes).map(|key| (NOTE, &key[..]));
        let keys = notes.chain(self.holdings.iter().map(Holding::row_key));
        keys.chain([(TERMS, &[][..])]).map(|key| self.delete(key)).collect()
    }

    /// A session's rows follow each other, the terms first.
    pub(super) fn decode_all(rows: Vec<Row>, broker: &Broker) -> Vec<Self> {
        let mut sessions = Vec::new();
        for (key, value) in rows {
            Self::decode_row(&key, &value, &mut sessions, broker);
        }
        sessions
    }

    fn decode_row(
        mut key: &[u8],
        mut value: &[u8],
        sessions: &mut Vec<Self>,
        broker: &Broker,
    ) -> Option<()> {
        let client_id = str::from_utf8(take_counted(&mut key)?).ok()?;
        let kind = key.try_get_u8().ok()?;
        if kind == TERMS {
            sessions.push(Self {
                expiry_ms: value.try_get_u64_le().ok()?,
                left_at: Timestamp::from_unix_ms(value.try_get_u64_le().ok()?),
                is_stored: true,
                stores_notes: true,
                ..Self::new(Arc::from(client_id), broker)
            });
            return Some(());
        }
        let session = sessions.last_mut().filter(|it| *it.client_id == *client_id)?;
        let name = || String::from_utf8_lossy(key).into_owned();
        match kind {
            WILL => session.will = Some(broker.lodge(Will::decode(value)?)),
            NOTE => session.keep_note(key.to_vec().into(), value.to_vec().into()),
            DURABLE => drop(session.holdings.insert(Holding::Durable(name()))),
            QUEUE => drop(session.holdings.insert(Holding::Queue(name()))),
            SHARED => drop(session.holdings.insert(Holding::Shared(name()))),
            _ => return None,
        }
        Some(())
    }
}
