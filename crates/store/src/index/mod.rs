//! The state that committed records add up to: a checkpoint on disk, and what has changed since.
//!
//! Every live fact has a home: the segment whose record last stated it. The log's start is cut
//! off as facts are restated further on, so a rebuild may meet a fact before those it refers to.

mod checkpoint;
mod contents;
mod file;
mod layer;
mod memory_file;
mod merge;
mod old_facts;
mod queries;
mod recovered;
mod seeking;
mod stored;
mod summaries;
mod tree;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry as HashEntry;
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{FormatTag, Message, MessageId, Priority};

use crate::{Entry, EntryKey, Position, QueueId, Record, TableId, TransactionId, codec};
pub(crate) use checkpoint::{Checkpoint, LogPlace};
pub(crate) use contents::Content;
pub(crate) use file::{IndexFile, NAME as INDEX_NAME};
pub(crate) use layer::Layer;
use layer::Slot;
pub(crate) use old_facts::Fact;
pub(crate) use queries::{Found, Reading};

/// Numbers the journal's segments, from 1.
pub(crate) type Generation = u32;

/// A queue's entries, or those that a transaction has staged for it.
type ListId = (Option<TransactionId>, QueueId);

/// The index's own tables, whose rows are whole records under an id.
const BINDINGS: TableId = TableId(u16::MAX - 1);
const PREPARED: TableId = TableId(u16::MAX);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Homed<T> {
    pub value: T,
    pub home: Generation,
}

/// The fields of a [`Record::Stored`] in its segment.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Location {
    pub offset: u32,
    pub length: u32,
}

/// A copy of a message's properties, so that most selectors can pass over it without reading it.
#[derive(Debug, Clone)]
pub(crate) struct Outline {
    pub format: FormatTag,
    pub properties: Bytes,
}

impl Outline {
    const MAX_BYTES: usize = 1024;

    /// `None` unless it is much smaller than the record that it saves reading.
    pub fn of(format: FormatTag, properties: &[u8], record_bytes: usize) -> Option<Self> {
        (properties.len() <= Self::MAX_BYTES.min(record_bytes / 4))
            .then(|| Self { format, properties: Bytes::copy_from_slice(properties) })
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Body {
    InSegment(Location, Option<Outline>),
    InMemory(Arc<Message>),
}

#[derive(Default)]
pub(crate) struct Index {
    hot: Layer,
    /// It lies between the two others, while it is being written.
    frozen: Option<Arc<Layer>>,
    cold: Option<Arc<Checkpoint>>,
    /// No entry below the hot layer has this position, or a later one. So a message that is
    /// consumed promptly leaves no trace.
    settled_until: BTreeMap<(ListId, Priority), Position>,
    /// Likewise, no body there has a higher id.
    settled_body_id: u64,
    /// A copy of every staged entry, for its commit to move.
    staged: BTreeMap<TransactionId, BTreeMap<(QueueId, EntryKey), Homed<Entry>>>,
    /// Bodies that may have lost their last entry since the last sweep.
    unreferenced: Vec<MessageId>,
    last_put: Option<Arc<Entry>>,
    highest_id: u64,
}

impl Index {
    pub fn highest_id(&self) -> u64 {
        self.highest_id
    }

    pub fn note_id(&mut self, id: u64) {
        self.highest_id = self.highest_id.max(id);
    }

    pub fn change_count(&self) -> usize {
        self.hot.change_count()
    }

    pub fn has_removals(&self) -> bool {
        self.hot.has_removals
    }

    pub fn checkpoint(&self) -> Option<Arc<Checkpoint>> {
        self.cold.clone()
    }

    /// Sets the changes so far aside, for [`Index::settle`] to replace with a checkpoint.
    pub fn freeze(&mut self) -> Arc<Layer> {
        let layer = Arc::new(std::mem::take(&mut self.hot));
        for (list, slots) in &layer.lists {
            for key in slots.keys() {
                let until = self.settled_until.entry((*list, key.priority())).or_default();
                *until = (*until).max(key.position() + 1);
            }
        }
        self.settled_body_id =
            layer.bodies.keys().fold(self.settled_body_id, |most, id| most.max(id.0));
        self.frozen.insert(layer).clone()
    }

    pub fn settle(&mut self, checkpoint: Arc<Checkpoint>) {
        (self.frozen, self.cold) = (None, Some(checkpoint));
    }

    /// Takes a copy of the checkpoint in its place.
    pub fn rebase(&mut self, checkpoint: Arc<Checkpoint>) {
        self.cold = Some(checkpoint);
    }

    /// Applies a [`Record::Stored`], whose bytes each store keeps in its own way.
    pub fn store_body(&mut self, id: MessageId, body: Body, home: Generation) {
        self.note_id(id.0);
        self.hot.bodies.entry(id).or_default().stored = Some(Homed { value: body, home });
        self.unreferenced.push(id);
    }

    pub fn apply(&mut self, record: Record<'_>, home: Generation) {
        match record {
            Record::Stored(..) => unreachable!("bodies go through store_body"),
            Record::Bound(ref binding) => {
                self.put_own_row(BINDINGS, binding.queue.0, &record, home)
            }
            Record::Unbound(queue) => {
                self.set_row(BINDINGS, id_key(queue.0), None);
                self.clear((None, queue));
            }
            Record::Enqueued(queue, value) => self.insert((None, queue), Homed { value, home }),
            Record::Removed(queue, key) => {
                let mark = self.may_be_settled((None, queue), key).then_some(Slot::Gone);
                self.hot.has_removals |= mark.is_some();
                let removed = self.hot.set((None, queue), key, mark);
                self.release(removed);
            }
            Record::Redelivered { queue, key, delivery_count } => {
                let (list, count) = ((None, queue), Slot::Count(delivery_count));
                let known = self.hot.slot(list, key);
                if known.is_some() || self.may_be_settled(list, key) {
                    self.hot.set(list, key, Some(count.after(known)));
                }
            }
            Record::Staged(transaction, queue, value) => {
                self.note_id(transaction.0);
                let entry = Homed { value, home };
                self.staged
                    .entry(transaction)
                    .or_default()
                    .insert((queue, entry.value.key), entry.clone());
                self.insert((Some(transaction), queue), entry);
            }
            Record::Prepared(ref prepared) => {
                self.put_own_row(PREPARED, prepared.transaction.0, &record, home)
            }
            Record::Committed(transaction, bases) => {
                self.end_transaction(transaction, bases.into_iter().collect())
            }
            Record::RolledBack(transaction) => self.end_transaction(transaction, BTreeMap::new()),
            Record::RowPut { table, key, value } => {
                self.set_row(table, key, Some(Homed { value, home }))
            }
            Record::RowDeleted { table, key } => self.set_row(table, key, None),
        }
    }

    /// Forgets the new bodies that nothing points at. A rebuild must not, since a restated entry
    /// may still be to come.
    pub fn sweep(&mut self, keeps_bodies: bool) {
        while let Some(id) = self.unreferenced.pop() {
            if let HashEntry::Occupied(body) = self.hot.bodies.entry(id)
                && body.get().references == 0
                && (body.get().stored.is_none() || (id.0 > self.settled_body_id && !keeps_bodies))
            {
                body.remove();
            }
        }
        self.unreferenced.shrink_to(4096);
    }

    fn may_be_settled(&self, list: ListId, key: EntryKey) -> bool {
        self.settled_until.get(&(list, key.priority())).is_some_and(|until| key.position() < *until)
    }

    fn insert(&mut self, list: ListId, entry: Homed<Entry>) {
        self.hot.bodies.entry(entry.value.message).or_default().references += 1;
        let Homed { value: entry, home } = entry;
        let key = entry.key;
        let shared = match &self.last_put {
            Some(last) if **last == Entry { key: last.key, ..entry.clone() } => last,
            _ => self.last_put.insert(Arc::new(entry)),
        };
        let replaced = self.hot.set(list, key, Some(Slot::Put(Arc::clone(shared), home)));
        self.release(replaced);
    }

    fn release(&mut self, slot: Option<Slot>) {
        if let Some(Slot::Put(entry, _)) = slot
            && let Some(body) = self.hot.bodies.get_mut(&entry.message)
        {
            body.references -= 1;
            self.unreferenced.push(entry.message);
        }
    }

    fn clear(&mut self, list: ListId) {
        let slots = self.hot.lists.remove(&list).unwrap_or_default();
        self.hot.slot_count -= slots.len();
        slots.into_values().for_each(|slot| self.release(Some(slot)));
        let lanes = (list, Priority::clamped(0))..=(list, Priority::HIGHEST);
        if self.settled_until.extract_if(lanes, |_, _| true).count() > 0 {
            self.hot.cleared.insert(list);
            self.hot.has_removals = true;
        }
    }

    /// Shows the staged entries of each queue that has a base, and drops the rest.
    fn end_transaction(&mut self, transaction: TransactionId, bases: BTreeMap<QueueId, Position>) {
        self.set_row(PREPARED, id_key(transaction.0), None);
        let mut last_queue = None;
        for ((queue, key), mut entry) in self.staged.remove(&transaction).unwrap_or_default() {
            if last_queue.replace(queue) != Some(queue) {
                self.clear((Some(transaction), queue));
            }
            if let Some(base) = bases.get(&queue) {
                entry.value.key =
                    EntryKey::new(key.priority(), base.saturating_add(key.position()));
                self.insert((None, queue), entry);
            }
        }
    }

    fn put_own_row(&mut self, table: TableId, id: u64, record: &Record<'_>, home: Generation) {
        self.note_id(id);
        let value = codec::encode_record(record);
        self.set_row(table, id_key(id), Some(Homed { value: value.into(), home }));
    }

    fn set_row(&mut self, table: TableId, key: Bytes, row: Option<Homed<Bytes>>) {
        if row.is_some() || self.frozen.is_some() || self.cold.is_some() {
            self.hot.has_removals |= row.is_none();
            self.hot.rows.insert((table, key), row);
        } else {
            self.hot.rows.remove(&(table, key));
        }
    }
}

fn id_key(id: u64) -> Bytes {
    Bytes::copy_from_slice(&id.to_be_bytes())
}

pub(crate) fn read_as_node(bytes: &[u8]) {
    let Some((items, _)) = tree::Items::decode(bytes) else { return };
    for item in items.iter_from(0) {
        stored::weight(item.value);
        stored::get_entry(EntryKey(0), item);
        tree::Pointer::decode(&mut &*item.value);
    }
}
