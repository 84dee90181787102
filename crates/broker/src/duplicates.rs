//! Recognises a message by the id that its sender gave it, among an address's latest.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use ferrymq_store::{Record, Row, TableId, TransactionId};
use foldhash::{HashMap, HashSet};

use crate::address::address_of;
use crate::{Broker, BrokerError, Outgoing};

pub const DUPLICATE_ID_PROPERTY: &str = "_AMQ_DUPL_ID";
/// A little-endian `u32` length, an address and an id → a big-endian `u64` that orders the rows.
pub(crate) const TABLE: TableId = TableId(22);
/// A prepared transaction, as a big-endian `u64`, and a key of that table → how many ids the
/// address remembers, as a little-endian `u32`.
pub(crate) const PREPARED_IDS_TABLE: TableId = TableId(24);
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

impl DuplicateId {
    pub fn prepared_row(&self, transaction: TransactionId) -> Record<'static> {
        let value = Bytes::copy_from_slice(&(self.count as u32).to_le_bytes());
        Record::RowPut { table: PREPARED_IDS_TABLE, key: self.prepared_key(transaction), value }
    }

    pub fn prepared_removal(&self, transaction: TransactionId) -> Record<'static> {
        Record::RowDeleted { table: PREPARED_IDS_TABLE, key: self.prepared_key(transaction) }
    }

    fn prepared_key(&self, transaction: TransactionId) -> Bytes {
        [&transaction.0.to_be_bytes(), &self.key[..]].concat().into()
    }

    fn from_prepared_row((mut key, mut value): Row) -> Option<(TransactionId, Self)> {
        let transaction = TransactionId(key.try_get_u64().ok()?);
        let (address, count) = (address_in(&key)?.into(), value.try_get_u32_le().ok()?.max(1));
        let key = Bytes::copy_from_slice(&key);
        Some((transaction, Self { address, key, count: count as usize }))
    }
}

fn address_in(mut key: &[u8]) -> Option<&str> {
    let length = key.try_get_u32_le().ok()?;
    str::from_utf8(key.get(..length as usize)?).ok()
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
            if let (Some(address), Some(order)) = (address_in(&key), order.first_chunk()) {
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
    /// After the branches.
    pub(crate) fn recover_prepared_ids(&self, rows: Vec<Row>) {
        let mut branches = self.branches.lock();
        for (transaction, id) in rows.into_iter().filter_map(DuplicateId::from_prepared_row) {
            if let Some(transaction) = branches.transaction(transaction) {
                transaction.duplicate_ids.push((id, true));
            }
        }
    }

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
