//! Who the broker is, and who its clients say they are.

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
}

/// The client ids in use. Each belongs to one connection at a time.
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
            if holder.incarnation != incarnation {
                let (client_id, holder) = (client_id.to_owned(), holder.peer.clone());
                return Err(BrokerError::ClientIdInUse { client_id, holder });
            }
            if let Some(stale) = holder.mailbox.upgrade() {
                stale.post_and_wake(Notice::Replaced);
            }
        }
        let (incarnation, peer) = (incarnation.to_owned(), peer.to_owned());
        let holder = Holder { incarnation, peer, mailbox: Arc::downgrade(mailbox) };
        holders.insert(client_id.to_owned(), holder);
        Ok(())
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
