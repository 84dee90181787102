//! The state that committed records add up to.
//!
//! Every live fact has a home: the segment whose record last stated it. The log's start is cut
//! off as facts are restated further on, so a replay may meet a fact before those it refers to.

mod liveness;
mod queries;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry as HashEntry;
use std::ops::RangeInclusive;

use bytes::Bytes;
use ferrymq_message::MessageId;
use foldhash::HashMap;

use crate::{Binding, Entry, EntryKey, Prepared, QueueId, Record, TableId, TransactionId};
pub(crate) use liveness::{Cursor, Fact};
use liveness::{Usage, Weigh};

/// Numbers the journal's segments, from 1.
pub(crate) type Generation = u32;

/// A queue's entries, or those that a transaction has staged for it.
type ListId = (Option<TransactionId>, QueueId);

fn staged_lists(transaction: TransactionId) -> RangeInclusive<ListId> {
    (Some(transaction), QueueId(0))..=(Some(transaction), QueueId(u64::MAX))
}

#[derive(Debug, Clone)]
pub(crate) struct Homed<T> {
    pub value: T,
    pub home: Generation,
}

/// Where a store keeps a message's bytes.
pub(crate) trait Body: Clone {
    fn stored_bytes(&self) -> u64;
}

struct SharedBody<B> {
    references: u32,
    stored: Option<Homed<B>>,
}

pub(crate) struct Index<B> {
    bindings: BTreeMap<QueueId, Homed<Binding>>,
    lists: BTreeMap<ListId, BTreeMap<EntryKey, Homed<Entry>>>,
    bodies: HashMap<MessageId, SharedBody<B>>,
    /// Bodies that may have lost their last entry since the last sweep.
    unreferenced: Vec<MessageId>,
    prepared: BTreeMap<TransactionId, Homed<Prepared>>,
    rows: BTreeMap<(TableId, Bytes), Homed<Bytes>>,
    usage: Usage,
    highest_id: u64,
}

impl<B: Body> Index<B> {
    pub fn new() -> Self {
        Self {
            bindings: BTreeMap::new(),
            lists: BTreeMap::new(),
            bodies: HashMap::default(),
            unreferenced: Vec::new(),
            prepared: BTreeMap::new(),
            rows: BTreeMap::new(),
            usage: Usage::default(),
            highest_id: 0,
        }
    }

    pub fn highest_id(&self) -> u64 {
        self.highest_id
    }

    pub fn note_id(&mut self, id: u64) {
        self.highest_id = self.highest_id.max(id);
    }

    /// Applies a [`Record::Stored`], whose bytes each store keeps in its own way.
    pub fn store_body(&mut self, id: MessageId, body: B, home: Generation) {
        self.note_id(id.0);
        self.usage.add(home, body.weigh());
        let shared = self.bodies.entry(id).or_insert(SharedBody { references: 0, stored: None });
        self.usage.remove(shared.stored.replace(Homed { value: body, home }));
        self.unreferenced.push(id);
    }

    pub fn apply(&mut self, record: Record<'_>, home: Generation) {
        match record {
            Record::Stored(..) => unreachable!("bodies go through store_body"),
            Record::Bound(binding) => {
                self.note_id(binding.queue.0);
                self.usage.add(home, binding.weigh());
                let replaced = self.bindings.insert(binding.queue, Homed { value: binding, home });
                self.usage.remove(replaced);
            }
            Record::Unbound(queue) => {
                self.usage.remove(self.bindings.remove(&queue));
                self.drop_list((None, queue));
            }
            Record::Enqueued(queue, entry) => self.insert((None, queue), entry, home),
            Record::Removed(queue, key) => {
                let list = self.lists.get_mut(&(None, queue));
                if let Some(removed) = list.and_then(|list| list.remove(&key)) {
                    self.release(removed);
                }
            }
            Record::Redelivered { queue, key, delivery_count } => {
                let list = self.lists.get_mut(&(None, queue));
                if let Some(entry) = list.and_then(|list| list.get_mut(&key)) {
                    entry.value.delivery_count = delivery_count;
                }
            }
            Record::Staged(transaction, queue, entry) => {
                self.note_id(transaction.0);
                self.insert((Some(transaction), queue), entry, home);
            }
            Record::Prepared(prepared) => {
                let transaction = prepared.transaction;
                self.note_id(transaction.0);
                self.usage.add(home, prepared.weigh());
                let replaced = self.prepared.insert(transaction, Homed { value: prepared, home });
                self.usage.remove(replaced);
            }
            Record::Committed(transaction, bases) => {
                for (queue, base) in bases {
                    self.show_staged(transaction, queue, base);
                }
                self.end_transaction(transaction);
            }
            Record::RolledBack(transaction) => self.end_transaction(transaction),
            Record::RowPut { table, key, value } => {
                self.delete_row(table, key.clone());
                self.usage.add(home, (&key, &value).weigh());
                self.rows.insert((table, key), Homed { value, home });
            }
            Record::RowDeleted { table, key } => self.delete_row(table, key),
        }
    }

    /// Forgets bodies that nothing points at. A replay calls this only at its end, since a
    /// restated entry may still be to come.
    pub fn sweep(&mut self) {
        while let Some(id) = self.unreferenced.pop() {
            if let HashEntry::Occupied(body) = self.bodies.entry(id)
                && body.get().references == 0
            {
                self.usage.remove(body.remove().stored);
            }
        }
    }

    /// Drops what no broker can finish: transactions that were open and not prepared.
    pub fn drop_open_transactions(&mut self) {
        let is_open = |list: &&ListId| list.0.is_some_and(|id| !self.prepared.contains_key(&id));
        let open: Vec<ListId> = self.lists.keys().filter(is_open).copied().collect();
        open.into_iter().for_each(|list| self.drop_list(list));
        self.sweep();
        self.unreferenced.shrink_to_fit();
        self.bodies.shrink_to_fit();
    }

    fn insert(&mut self, list: ListId, entry: Entry, home: Generation) {
        self.usage.add(home, entry.weigh());
        let body = self.bodies.entry(entry.message);
        body.or_insert(SharedBody { references: 0, stored: None }).references += 1;
        let entries = self.lists.entry(list).or_default();
        if let Some(replaced) = entries.insert(entry.key, Homed { value: entry, home }) {
            self.release(replaced);
        }
    }

    fn release(&mut self, entry: Homed<Entry>) {
        if let Some(body) = self.bodies.get_mut(&entry.value.message) {
            body.references -= 1;
            self.unreferenced.push(entry.value.message);
        }
        self.usage.remove(Some(entry));
    }

    fn drop_list(&mut self, list: ListId) {
        for entry in self.lists.remove(&list).unwrap_or_default().into_values() {
            self.release(entry);
        }
    }

    fn show_staged(&mut self, transaction: TransactionId, queue: QueueId, base: u64) {
        let staged = self.lists.remove(&(Some(transaction), queue)).unwrap_or_default();
        for (key, mut entry) in staged {
            let key = EntryKey::new(key.priority(), base.saturating_add(key.position()));
            entry.value.key = key;
            if let Some(replaced) = self.lists.entry((None, queue)).or_default().insert(key, entry)
            {
                self.release(replaced);
            }
        }
    }

    fn end_transaction(&mut self, transaction: TransactionId) {
        self.usage.remove(self.prepared.remove(&transaction));
        let staged = self.lists.range(staged_lists(transaction));
        let staged: Vec<ListId> = staged.map(|(list, _)| *list).collect();
        staged.into_iter().for_each(|list| self.drop_list(list));
    }

    fn delete_row(&mut self, table: TableId, key: Bytes) {
        if let Some(((_, key), row)) = self.rows.remove_entry(&(table, key)) {
            self.usage.remove(Some(Homed { value: (&key, &row.value), home: row.home }));
        }
    }
}
