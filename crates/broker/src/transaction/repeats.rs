//! Recognises a client that has missed the answer to a branch's commit, and repeats all its work.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut, Bytes};
use ferrymq_store::{Record, Row, TableId};
use foldhash::HashMap;

use super::Xid;
use crate::ConnectionFacts;

/// A running number, as a big-endian `u64` → the length of a connection's name as a little-endian
/// `u32`, that name, and a branch's id. The name starts with that of its user, in quotes.
pub(crate) const TABLE: TableId = TableId(5);
const REMEMBERED_COMMITS: usize = 65_536;

#[derive(Default)]
pub(crate) struct Commits {
    by_number: BTreeMap<u64, Bytes>,
    /// The connection that each was made on; 0 for one from before a restart.
    connections: HashMap<Bytes, u64>,
}

impl Commits {
    pub fn recover(rows: Vec<Row>) -> Self {
        let rows =
            rows.into_iter().filter_map(|(mut key, name)| Some((key.try_get_u64().ok()?, name)));
        let by_number: BTreeMap<_, _> = rows.collect();
        Self { connections: by_number.values().map(|name| (name.clone(), 0)).collect(), by_number }
    }

    /// `records` must go into the commit's own batch.
    pub fn remember(
        &mut self,
        xid: &Xid,
        connection: &ConnectionFacts,
        records: &mut Vec<Record<'_>>,
    ) {
        let key = |number: u64| Bytes::copy_from_slice(&number.to_be_bytes());
        let name = name(xid, connection);
        if self.connections.insert(name.clone(), connection.number).is_some() {
            return;
        }
        let number = self.by_number.last_key_value().map_or(0, |(last, _)| last + 1);
        records.push(Record::RowPut { table: TABLE, key: key(number), value: name.clone() });
        self.by_number.insert(number, name);
        if self.by_number.len() > REMEMBERED_COMMITS
            && let Some((oldest, name)) = self.by_number.pop_first()
        {
            self.connections.remove(&name);
            records.push(Record::RowDeleted { table: TABLE, key: key(oldest) });
        }
    }

    /// On the socket that committed it, an id may be used again for new work.
    pub fn is_repeat(&self, xid: &Xid, connection: &ConnectionFacts) -> bool {
        self.connections.get(&name(xid, connection)).is_some_and(|it| *it != connection.number)
    }
}

fn name(xid: &Xid, connection: &ConnectionFacts) -> Bytes {
    let (mut name, own) = (Vec::new(), &connection.label.name);
    let own = connection.user.as_ref().map_or_else(|| own.clone(), |user| format!("{user:?}{own}"));
    name.put_u32_le(own.len() as u32);
    name.put_slice(own.as_bytes());
    name.put_slice(&xid.encode());
    name.into()
}
