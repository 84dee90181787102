//! Recognises a message by the id that its sender gave it, among an address's latest.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_store::{Record, Row, TableId};
use foldhash::{HashMap, HashSet};

use crate::address::address_of;
use crate::{Broker, BrokerError, Outgoing};

pub const DUPLICATE_ID_PROPERTY: &str = "_AMQ_DUPL_ID";
/// A little-endian `u32` length, an address and an id → a big-endian `u64` that orders the rows.
pub(crate) const TABLE: TableId = TableId(22);
const DEFAULT_COUNT: u32 = 20_000;
const MAX_ID_BYTES: usize = 1024;
/// For all addresses together. Beyond it, the one that has the most forgets its older half.
const MAX_BYTES: usize = 64 << 20;
/// What an id costs beside its key.
const ID_BYTES: usize = 128;

pub(crate) struct DuplicateId {
    pub address: Arc<str>,
    /// That of its row.
    pub key: Bytes,
    /// How many ids the address remembers.
    count: usize,
}

#[derive(Default)]
pub(crate) struct Duplicates {
    /// Each with whether it has a row.
    known: HashMap<Bytes, bool>,
    /// The oldest first.
    by_address: HashMap<Arc<str>, VecDeque<Bytes>>,
    cost_bytes: usize,
    clock: u64,
}

impl Duplicates {
    pub fn recover(mut rows: Vec<Row>) -> Self {
        rows.sort_by(|one, other| one.1.cmp(&other.1));
        let mut duplicates = Self::default();
        for (key, order) in rows {
            let length = key.first_chunk().map(|it| u32::from_le_bytes(*it) as usize);
            let address = length.and_then(|it| str::from_utf8(key.get(4..4 + it)?).ok());
            if let (Some(address), Some(order)) = (address, order.first_chunk()) {
                duplicates.clock = u64::from_be_bytes(*order);
                duplicates.add(&address.into(), Bytes::copy_from_slice(&key), true);
            }
        }
        duplicates
    }

    pub fn has(&self, id: &DuplicateId) -> bool {
        self.known.contains_key(&id.key)
    }

    /// For a transaction's, which may also repeat each other.
    pub fn check(&self, ids: &[(DuplicateId, bool)]) -> Result<(), BrokerError> {
        let mut seen = HashSet::default();
        match ids.iter().find(|(id, _)| self.has(id) || !seen.insert(&id.key)) {
            Some((id, _)) => Err(BrokerError::DuplicateId(id.address.to_string())),
            None => Ok(()),
        }
    }

    /// `records` must go into the message's own batch.
    pub fn remember(&mut self, id: &DuplicateId, is_stored: bool, records: &mut Vec<Record<'_>>) {
        if self.has(id) {
            return;
        }
        self.forget_oldest(&id.address, id.count - 1, records);
        while self.cost_bytes > MAX_BYTES
            && let Some((address, ids)) = self.by_address.iter().max_by_key(|(_, ids)| ids.len())
        {
            self.forget_oldest(&Arc::clone(address), ids.len() / 2, records);
        }
        self.add(&id.address, id.key.clone(), is_stored);
        if is_stored {
            self.clock += 1;
            let value = Bytes::copy_from_slice(&self.clock.to_be_bytes());
            records.push(Record::RowPut { table: TABLE, key: id.key.clone(), value });
        }
    }

    fn add(&mut self, address: &Arc<str>, key: Bytes, has_row: bool) {
        self.cost_bytes += ID_BYTES + key.len();
        self.by_address.entry(Arc::clone(address)).or_default().push_back(key.clone());
        self.known.insert(key, has_row);
    }

    fn forget_oldest(&mut self, address: &str, kept: usize, records: &mut Vec<Record<'_>>) {
        let Some(keys) = self.by_address.get_mut(address) else { return };
        for key in keys.drain(..keys.len().saturating_sub(kept)) {
            self.cost_bytes -= ID_BYTES + key.len();
            if self.known.remove(&key) == Some(true) {
                records.push(Record::RowDeleted { table: TABLE, key });
            }
        }
        if keys.is_empty() {
            self.by_address.remove(address);
        }
    }
}

impl Broker {
    pub(crate) fn duplicate_id(
        &self,
        outgoing: &Outgoing,
    ) -> Result<Option<DuplicateId>, BrokerError> {
        let count = outgoing.route.0.policy().duplicate_id_count;
        let id = match (&outgoing.duplicate_id, count) {
            (_, Some(0)) | (None, None) => None,
            (Some(id), _) => Some(id.clone()),
            (None, Some(_)) => self
                .formats
                .property(&outgoing.message, DUPLICATE_ID_PROPERTY)
                .to_text()
                .map(Bytes::from),
        };
        let Some(id) = id else { return Ok(None) };
        if id.len() > MAX_ID_BYTES {
            return Err(BrokerError::DuplicateIdTooLong { limit: MAX_ID_BYTES });
        }
        let address = address_of(&outgoing.route.destination().address);
        let key = [&(address.len() as u32).to_le_bytes(), address.as_bytes(), &id].concat();
        let count = count.unwrap_or(DEFAULT_COUNT) as usize;
        Ok(Some(DuplicateId { address: address.into(), key: key.into(), count }))
    }
}
