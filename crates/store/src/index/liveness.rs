//! Which segments still hold live facts, and the records that would restate them.

use std::collections::BTreeMap;

use bytes::Bytes;
use ferrymq_message::{MessageId, Value};

use super::{Body, Generation, Homed, Index, ListId};
use crate::{Binding, Entry, EntryKey, Prepared, QueueId, Record, TableId, TransactionId};

/// Entries looked at in one call, which bounds how long the index stays locked.
const ENTRIES_PER_SCAN: usize = 16_384;
/// About what a record takes besides its variable parts.
const RECORD_BYTES: u64 = 48;

/// Roughly the bytes that restating some facts would write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Weight {
    pub message_bytes: u64,
    pub definition_bytes: u64,
}

impl Weight {
    fn message(bytes: u64) -> Self {
        Self { message_bytes: bytes, definition_bytes: 0 }
    }

    fn definition(variable_bytes: usize) -> Self {
        Self { message_bytes: 0, definition_bytes: RECORD_BYTES + variable_bytes as u64 }
    }

    pub fn total_bytes(self) -> u64 {
        self.message_bytes + self.definition_bytes
    }
}

pub(super) trait Weigh {
    fn weigh(&self) -> Weight;
}

impl<B: Body> Weigh for B {
    fn weigh(&self) -> Weight {
        Weight::message(self.stored_bytes())
    }
}

impl Weigh for Entry {
    fn weigh(&self) -> Weight {
        let property_bytes = |(name, value): &(String, Value)| match value {
            Value::Text(text) => 16 + name.len() + text.len(),
            Value::Bytes(bytes) => 16 + name.len() + bytes.len(),
            _ => 16 + name.len(),
        };
        let overlay_bytes = self.overlay.as_ref().map_or(0, |overlay| {
            let names = overlay.destination.address.len() + overlay.origin.address.len();
            16 + names + overlay.properties.iter().map(property_bytes).sum::<usize>()
        });
        Weight::message(RECORD_BYTES + overlay_bytes as u64)
    }
}

impl Weigh for Binding {
    fn weigh(&self) -> Weight {
        Weight::definition(self.name.len() + self.destination.address.len())
    }
}

impl Weigh for Prepared {
    fn weigh(&self) -> Weight {
        Weight::definition(self.name.len() + 16 * self.consumed.len())
    }
}

impl Weigh for (&Bytes, &Bytes) {
    fn weigh(&self) -> Weight {
        Weight::definition(self.0.len() + self.1.len())
    }
}

#[derive(Default)]
pub(super) struct Usage(BTreeMap<Generation, Weight>);

impl Usage {
    pub fn add(&mut self, home: Generation, weight: Weight) {
        let live = self.0.entry(home).or_default();
        live.message_bytes += weight.message_bytes;
        live.definition_bytes += weight.definition_bytes;
    }

    pub fn remove<T: Weigh>(&mut self, fact: Option<Homed<T>>) {
        let Some(Homed { value, home }) = fact else { return };
        let weight = value.weigh();
        let live = self.0.get_mut(&home).expect("a live fact is counted in its home");
        live.message_bytes -= weight.message_bytes;
        live.definition_bytes -= weight.definition_bytes;
        if live.total_bytes() == 0 {
            self.0.remove(&home);
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Fact {
    Binding(QueueId),
    Prepared(TransactionId),
    Row(TableId, Bytes),
    Entry(ListId, EntryKey, MessageId),
}

/// Where a scan of the entries goes on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cursor(ListId, EntryKey);

impl Cursor {
    pub const START: Self = Self((None, QueueId(0)), EntryKey(0));
}

impl<B: Body> Index<B> {
    pub fn live_bytes(&self) -> u64 {
        self.usage.0.values().map(|weight| weight.total_bytes()).sum()
    }

    pub fn live_in(&self, segment: Generation) -> Weight {
        self.usage.0.get(&segment).copied().unwrap_or_default()
    }

    /// Everything but messages that is at home in a segment up to `through`, with its size.
    pub fn old_definitions(&self, through: Generation) -> Vec<(Fact, u64)> {
        let bindings = self.bindings.iter().filter(|(_, binding)| binding.home <= through);
        let prepared = self.prepared.iter().filter(|(_, prepared)| prepared.home <= through);
        let rows = self.rows.iter().filter(|(_, row)| row.home <= through);
        let bindings = bindings.map(|(id, old)| (Fact::Binding(*id), old.value.weigh()));
        let prepared = prepared.map(|(id, old)| (Fact::Prepared(*id), old.value.weigh()));
        let rows = rows
            .map(|((table, key), old)| (Fact::Row(*table, key.clone()), (key, &old.value).weigh()));
        let all = bindings.chain(prepared).chain(rows);
        all.map(|(fact, weight)| (fact, weight.total_bytes())).collect()
    }

    /// The next entries, up to about `max_bytes`, that are or whose bodies are at home in a
    /// segment up to `through`; and the cursor to go on from, unless the scan has ended.
    pub fn old_entries(
        &self,
        through: Generation,
        Cursor(start_list, start_key): Cursor,
        max_bytes: u64,
    ) -> (Vec<Fact>, Option<Cursor>) {
        let entries = self.lists.range(start_list..).flat_map(|(list, entries)| {
            let from = if *list == start_list { start_key } else { EntryKey(0) };
            entries.range(from..).map(move |(_, entry)| (*list, entry))
        });
        let mut facts = Vec::new();
        let mut found_bytes = 0;
        for (scanned, (list, entry)) in entries.enumerate() {
            let Entry { key, message, .. } = entry.value;
            if scanned == ENTRIES_PER_SCAN || found_bytes >= max_bytes {
                return (facts, Some(Cursor(list, key)));
            }
            let old_body = self.body(message).filter(|body| body.home <= through);
            if entry.home <= through || old_body.is_some() {
                found_bytes += entry.value.weigh().total_bytes();
                found_bytes += old_body.map_or(0, |body| body.value.stored_bytes());
                facts.push(Fact::Entry(list, key, message));
            }
        }
        (facts, None)
    }

    /// The record that states `fact` as it is now, if it is still alive.
    pub fn restate(&self, fact: &Fact) -> Option<Record<'static>> {
        Some(match fact {
            Fact::Binding(queue) => Record::Bound(self.bindings.get(queue)?.value.clone()),
            Fact::Prepared(id) => Record::Prepared(self.prepared.get(id)?.value.clone()),
            Fact::Row(table, key) => {
                let value = self.rows.get(&(*table, key.clone()))?.value.clone();
                Record::RowPut { table: *table, key: key.clone(), value }
            }
            Fact::Entry(list, key, _) => {
                let entry = self.lists.get(list)?.get(key)?.value.clone();
                match *list {
                    (None, queue) => Record::Enqueued(queue, entry),
                    (Some(transaction), queue) => Record::Staged(transaction, queue, entry),
                }
            }
        })
    }
}
