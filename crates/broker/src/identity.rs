//! Who the broker is, and who its clients say they are.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use ferrymq_store::{Fate, Record, Store, StoreError, TableId, Term};
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::broker::{read_table, wait_for};
use crate::mailbox::Mailbox;
use crate::{BrokerError, Notice};

/// Facts about the broker itself.
const NODE_TABLE: TableId = TableId(1);
const NODE_ID_KEY: Bytes = Bytes::from_static(b"id");

/// Reads the id that the store was given at its first start, or gives it one.
pub(crate) fn node_id(store: &dyn Store, term: Term) -> Result<String, StoreError> {
    let rows = read_table(store, NODE_TABLE)?;
    if let Some((_, id)) = rows.iter().find(|(key, _)| *key == NODE_ID_KEY) {
        return Ok(String::from_utf8_lossy(id).into_owned());
    }
    let id = format!("{:032x}", fastrand::u128(..));
    let row = [Record::RowPut { table: NODE_TABLE, key: NODE_ID_KEY, value: id.clone().into() }];
    match wait_for(store, |confirm| store.append(term, &row, Some(confirm)))? {
        Fate::Durable => Ok(id),
        Fate::Failed(cause) | Fate::Unknown(cause) => Err(cause),
    }
}

struct Holder {
    incarnation: String,
    peer: String,
    mailbox: Weak<Mailbox>,
    /// How many connections have it together. Then `peer` is that of the first.
    sharer_count: usize,
}

/// The client ids in use. Each belongs to one connection at a time, or to several that share it.
#[derive(Default)]
pub(crate) struct ClientIds {
    holders: Mutex<HashMap<String, Holder>>,
}

impl ClientIds {
    pub fn claim(
        &self,
        client_id: &str,
        incarnation: &str,
        peer: &str,
        mailbox: &Arc<Mailbox>,
    ) -> Result<(), BrokerError> {
        let mut holders = self.holders.lock();
        if let Some(holder) = holders.get(client_id) {
            if holder.incarnation != incarnation || holder.sharer_count > 0 {
                let (client_id, holder) = (client_id.to_owned(), holder.peer.clone());
                return Err(BrokerError::ClientIdInUse { client_id, holder });
            }
            if let Some(stale) = holder.mailbox.upgrade() {
                stale.post_and_wake(Notice::Replaced);
            }
        }
        let (incarnation, peer) = (incarnation.to_owned(), peer.to_owned());
        let holder =
            Holder { incarnation, peer, mailbox: Arc::downgrade(mailbox), sharer_count: 0 };
        holders.insert(client_id.to_owned(), holder);
        Ok(())
    }

    pub fn share(&self, client_id: &str, peer: &str) -> Result<(), BrokerError> {
        match self.holders.lock().entry(client_id.to_owned()) {
            Entry::Occupied(held) if held.get().sharer_count == 0 => {
                let (client_id, holder) = (client_id.to_owned(), held.get().peer.clone());
                return Err(BrokerError::ClientIdInUse { client_id, holder });
            }
            Entry::Occupied(held) => held.into_mut().sharer_count += 1,
            Entry::Vacant(free) => {
                let (incarnation, mailbox) = Default::default();
                free.insert(Holder {
                    incarnation,
                    peer: peer.to_owned(),
                    mailbox,
                    sharer_count: 1,
                });
            }
        }
        Ok(())
    }

    pub fn stop_sharing(&self, client_id: &str) {
        let mut holders = self.holders.lock();
        match holders.get_mut(client_id) {
            Some(holder) if holder.sharer_count > 1 => holder.sharer_count -= 1,
            _ => drop(holders.remove(client_id)),
        }
    }

    /// Does nothing if the id has passed to another connection.
    pub fn release(&self, client_id: &str, mailbox: &Arc<Mailbox>) {
        let mut holders = self.holders.lock();
        if holders.get(client_id).is_some_and(|held| held.mailbox.as_ptr() == Arc::as_ptr(mailbox))
        {
            holders.remove(client_id);
        }
    }
}
