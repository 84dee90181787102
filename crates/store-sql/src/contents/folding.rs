//! Turns a group of batches into their net effect. What is added and removed within it is never
//! written.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use ferrymq_message::{Message, MessageId};
use ferrymq_store::{
    Binding, Entry, EntryKey, Position, QueueId, Record, TableId, TransactionId, encode_record,
};

use super::entries::{self, Lane, Place, SHOWN};
use super::messages::{self, Formats};
use super::rows::{BINDINGS, PREPARED, id_key};
use super::{Body, Contents, Item, Purge};
use crate::database::changes::{Changes, Verb};
use crate::database::tables::{BACKLOGS, ENTRIES, QUEUES, SHARES};
use crate::database::{Cell, Dialect};

/// What a group has touched. The contents have what it is now.
struct Fold<'a> {
    contents: &'a mut Contents,
    /// Whether each was there before.
    places: BTreeMap<Place, bool>,
    bodies: BTreeMap<u64, TouchedBody>,
    lanes: BTreeSet<Lane>,
    queues: BTreeMap<QueueId, Option<Binding>>,
    rows: BTreeMap<(TableId, Bytes), Option<Bytes>>,
}

struct TouchedBody {
    /// It is 0 for one that was not stored.
    entry_count_before: u64,
    message: Option<Message>,
}

impl Contents {
    /// Follows [`Contents::look_up`]. From here on the contents are as after the commit.
    pub fn fold(
        &mut self,
        purge: Option<Purge>,
        items: Vec<Item>,
        writing: (&Dialect, Formats),
    ) -> Changes {
        let (places, bodies, lanes, queues, rows) = Default::default();
        let mut fold = Fold { contents: self, places, bodies, lanes, queues, rows };
        purge.into_iter().for_each(|purge| fold.purge(purge));
        for item in items {
            match item {
                Item::Body(id, message) => fold.store(id, message),
                Item::Other(record) => fold.apply(record),
            }
        }
        let mut changes = Changes::default();
        fold.write_bodies(writing, &mut changes);
        fold.write_rest(writing.0, &mut changes);
        changes
    }
}

impl Fold<'_> {
    fn purge(&mut self, Purge { lane, keys }: Purge) {
        keys.iter().for_each(|key| _ = self.take((SHOWN, lane.0, *key)));
        let summary = self.contents.summaries.entry(lane).or_default();
        match keys.last() {
            Some(last) => summary.from = last.position() + 1,
            None => summary.count = 0,
        }
        self.lanes.insert(lane);
    }

    fn store(&mut self, id: MessageId, message: Message) {
        self.note_id(id.0);
        self.contents.highest_body_id = self.contents.highest_body_id.max(id.0);
        self.body(id);
        self.bodies.entry(id.0).and_modify(|touched| touched.message = Some(message));
    }

    fn apply(&mut self, record: Record<'_>) {
        match record {
            Record::Stored(id, message) => self.store(id, message.clone()),
            Record::Bound(ref binding) => {
                self.put_own_row(BINDINGS, binding.queue.0, &record);
                self.queues.insert(binding.queue, Some(binding.clone()));
            }
            Record::Unbound(queue) => self.unbind(queue),
            Record::Enqueued(queue, entry) => self.put((SHOWN, queue, entry.key), entry),
            Record::Removed(queue, key) => _ = self.take((SHOWN, queue, key)),
            Record::Redelivered { queue, key, delivery_count } => {
                if let Some(entry) = self.contents.recent_entries.get_mut(&(SHOWN, queue, key)) {
                    entry.delivery_count = delivery_count;
                    self.places.entry((SHOWN, queue, key)).or_insert(true);
                }
            }
            Record::Staged(transaction, queue, entry) => {
                self.note_id(transaction.0);
                self.put((transaction, queue, entry.key), entry);
            }
            Record::Prepared(ref prepared) => {
                self.contents.prepared.insert(prepared.transaction);
                self.put_own_row(PREPARED, prepared.transaction.0, &record);
            }
            Record::Committed(transaction, bases) => {
                self.end(transaction, &bases.into_iter().collect())
            }
            Record::RolledBack(transaction) => self.end(transaction, &BTreeMap::new()),
            Record::RowPut { table, key, value } => _ = self.rows.insert((table, key), Some(value)),
            Record::RowDeleted { table, key } => _ = self.rows.insert((table, key), None),
        }
    }

    /// Its entries go with the next commits, so that none is large.
    fn unbind(&mut self, queue: QueueId) {
        self.rows.insert((BINDINGS, id_key(queue.0)), None);
        self.queues.insert(queue, None);
        for lane in Vec::from_iter(self.contents.lanes_of(queue).map(|(lane, _)| *lane)) {
            self.contents.summaries.entry(lane).or_default().is_deleted = true;
            self.contents.deleted.insert(lane);
            self.lanes.insert(lane);
        }
    }

    /// Shows the staged entries of each queue that has a base, and drops the rest.
    fn end(&mut self, transaction: TransactionId, bases: &BTreeMap<QueueId, Position>) {
        if self.contents.prepared.remove(&transaction) {
            self.rows.insert((PREPARED, id_key(transaction.0)), None);
        }
        let places = Vec::from_iter(self.contents.staged_in(transaction).map(|(place, _)| *place));
        for place @ (_, queue, key) in places {
            if let Some((entry, base)) = self.take(place).zip(bases.get(&queue)) {
                let key = EntryKey::new(key.priority(), base.saturating_add(key.position()));
                self.put((SHOWN, queue, key), Entry { key, ..entry });
            }
        }
    }

    fn put(&mut self, place @ (transaction, queue, key): Place, entry: Entry) {
        self.take(place);
        self.places.entry(place).or_insert(false);
        self.body(entry.message).entry_count += 1;
        if transaction == SHOWN {
            self.contents.summaries.entry((queue, key.priority())).or_default().add(&entry);
            self.lanes.insert((queue, key.priority()));
            self.contents.recent_entries.insert(place, entry);
        } else {
            self.contents.staged.insert(place, entry);
        }
    }

    fn take(&mut self, place @ (transaction, queue, key): Place) -> Option<Entry> {
        let entry;
        if transaction == SHOWN {
            entry = self.contents.recent_entries.remove(&place)?;
            self.contents.summaries.entry((queue, key.priority())).or_default().remove(&entry);
            self.lanes.insert((queue, key.priority()));
        } else {
            entry = self.contents.staged.remove(&place)?;
        }
        self.places.entry(place).or_insert(true);
        let body = self.body(entry.message);
        body.entry_count = body.entry_count.saturating_sub(1);
        Some(entry)
    }

    fn body(&mut self, id: MessageId) -> &mut Body {
        let body = self.contents.recent_bodies.entry(id).or_default();
        let untouched = TouchedBody { entry_count_before: body.entry_count, message: None };
        self.bodies.entry(id.0).or_insert(untouched);
        body
    }

    fn put_own_row(&mut self, table: TableId, id: u64, record: &Record<'_>) {
        self.note_id(id);
        self.rows.insert((table, id_key(id)), Some(encode_record(record).into()));
    }

    fn note_id(&mut self, id: u64) {
        self.contents.highest_id = self.contents.highest_id.max(id);
    }

    fn write_bodies(&mut self, writing: (&Dialect, Formats), changes: &mut Changes) {
        let Contents { recent_bodies, message_bytes, .. } = &mut *self.contents;
        for (id, TouchedBody { entry_count_before: before, message }) in
            std::mem::take(&mut self.bodies)
        {
            let id = MessageId(id);
            let mut body = recent_bodies.remove(&id).unwrap_or_default();
            match (before, body.entry_count, message) {
                (0, 0, _) | (0, _, None) => continue,
                (0, _, Some(message)) => {
                    body.size_bytes = message.size_bytes() as u64;
                    body.part_count = messages::insert(id, message, writing, changes);
                    *message_bytes += body.size_bytes;
                }
                (_, 0, _) => {
                    messages::delete(id, body.part_count, changes);
                    *message_bytes = message_bytes.saturating_sub(body.size_bytes);
                }
                _ => {}
            }
            if body.entry_count > 1 && body.entry_count != before {
                changes.add(Verb::Put, &SHARES, [id.0, body.entry_count].map(Cell::Number).into());
            } else if body.entry_count <= 1 && before > 1 {
                changes.add(Verb::Delete, &SHARES, messages::key(id));
            }
            recent_bodies.extend((body.entry_count > 0).then_some((id, body)));
        }
    }

    fn write_rest(self, dialect: &Dialect, changes: &mut Changes) {
        let contents = self.contents;
        for (place, was_there) in self.places {
            match (was_there, contents.recent_entries.get(&place).or(contents.staged.get(&place))) {
                (false, None) => {}
                (false, Some(entry)) => {
                    changes.add(Verb::Insert, &ENTRIES, entries::row(place, entry))
                }
                (true, Some(entry)) => changes.add(Verb::Put, &ENTRIES, entries::row(place, entry)),
                (true, None) => changes.add(Verb::Delete, &ENTRIES, entries::key(place)),
            }
        }
        for lane in self.lanes {
            let summary = contents.summaries[&lane];
            if summary.is_deleted && summary.count == 0 {
                contents.summaries.remove(&lane);
                contents.deleted.remove(&lane);
                changes.add(Verb::Delete, &BACKLOGS, entries::lane_key(lane));
            } else {
                changes.add(Verb::Put, &BACKLOGS, summary.row(lane));
            }
        }
        for (queue, binding) in self.queues {
            let mut row = vec![Cell::Number(queue.0)];
            if let Some(Binding { name, destination, .. }) = &binding {
                row.extend([name, &destination.address].map(|it| dialect.readable(it)));
                row.push(Cell::Number(destination.is_topic().into()));
            }
            changes.add(binding.map_or(Verb::Delete, |_| Verb::Put), &QUEUES, row);
        }
        for ((table, key), value) in self.rows {
            contents.split_rows.write(table, key, value, changes);
        }
    }
}
