//! Splits a batch among the journals. It remembers where things are, and does no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{Destination, Message, MessageId};
use foldhash::HashMap;

use super::layout::{Layout, MAIN, Part, PartId};
use super::rows;
use crate::{
    Entry, EntryKey, Fullness, Prepared, QueueId, Record, Row, Store, TableId, TransactionId,
};

/// Producers' sequences and duplicate ids. Their rows come with plain sends, and are kept in the
/// journal of their message, or each such send would be a batch across two.
pub(super) const ROAMING_TABLES: [TableId; 2] = [TableId(3), TableId(22)];

#[derive(Default)]
pub(super) struct Routes {
    pub parts: BTreeMap<PartId, Arc<Part>>,
    /// Those that get nothing more, and are about to be removed.
    pub leaving: BTreeSet<PartId>,
    /// Any other queue is the main journal's.
    queues: HashMap<QueueId, PartId>,
    queue_counts: HashMap<PartId, usize>,
    own_parts: HashMap<Destination, PartId>,
    transactions: HashMap<TransactionId, Spread>,
    roaming: BTreeMap<(TableId, Bytes), (PartId, Bytes)>,
    pub highest_id: u64,
    has_warned_of_limit: bool,
}

/// The journals that know of a transaction.
#[derive(Default)]
struct Spread {
    parts: BTreeSet<PartId>,
    is_prepared: bool,
}

#[derive(Default)]
pub(super) struct Split<'a> {
    pub shares: Vec<(PartId, Vec<Record<'a>>)>,
    pub needs: Needs,
}

/// What a round must do besides writing the shares.
#[derive(Default)]
pub(super) struct Needs {
    /// A journal drops what an unprepared transaction has staged as it opens, before it could be
    /// given a share that it has missed.
    pub guards: Vec<(PartId, TransactionId)>,
    /// For entries that move to another journal than has their bodies.
    pub bodies: BTreeSet<(PartId, MessageId)>,
    /// Entries that point at those.
    pub sources: Vec<(PartId, QueueId, EntryKey)>,
    pub retired: Vec<PartId>,
}

impl<'a> Split<'a> {
    fn share(&mut self, part: PartId) -> &mut Vec<Record<'a>> {
        let index = self.shares.iter().position(|(id, _)| *id == part).unwrap_or_else(|| {
            self.shares.push((part, Vec::new()));
            self.shares.len() - 1
        });
        &mut self.shares[index].1
    }
}

/// The bodies that a batch brings, and the journals that have got each so far.
struct Bodies<'a> {
    messages: BTreeMap<MessageId, &'a Message>,
    given: BTreeSet<(PartId, MessageId)>,
}

impl<'a> Bodies<'a> {
    fn supply(&mut self, part: PartId, entry: &Entry, split: &mut Split<'a>) {
        let id = entry.message;
        match self.messages.get(&id) {
            Some(body) if self.given.insert((part, id)) => {
                split.share(part).push(Record::Stored(id, body));
            }
            Some(_) => {}
            None => _ = split.needs.bodies.insert((part, id)),
        }
    }
}

impl Routes {
    pub fn over(parts: BTreeMap<PartId, Arc<Part>>) -> Self {
        Self { parts, ..Self::default() }
    }

    pub fn part_of(&self, queue: QueueId) -> &Arc<Part> {
        &self.parts[&self.id_of(queue)]
    }

    fn id_of(&self, queue: QueueId) -> PartId {
        self.queues.get(&queue).copied().unwrap_or(MAIN)
    }

    pub fn note_queue(&mut self, queue: QueueId, destination: &Destination, id: PartId) {
        self.highest_id = self.highest_id.max(queue.0);
        self.queues.insert(queue, id);
        *self.queue_counts.entry(id).or_default() += 1;
        let part = &self.parts[&id];
        if part.listing.is_for_one && part.filter.is_some() {
            self.own_parts.insert(destination.clone(), id);
        }
    }

    pub fn note_prepared(&mut self, transaction: TransactionId, part: PartId) {
        let spread = self.transactions.entry(transaction).or_default();
        spread.parts.insert(part);
        spread.is_prepared = true;
    }

    pub fn note_roaming(&mut self, table: TableId, rows: Vec<Row>, part: PartId) {
        self.roaming.extend(rows.into_iter().map(|(key, value)| ((table, key), (part, value))));
    }

    pub fn roaming_rows(&self, table: TableId, from_key: Bytes, max_rows: usize) -> Vec<Row> {
        let rows = self.roaming.range((table, from_key)..).take_while(|(key, _)| key.0 == table);
        rows.take(max_rows).map(|((_, key), (_, value))| (key.clone(), value.clone())).collect()
    }

    pub fn split<'a>(&mut self, batch: &[Record<'a>], layout: &Layout) -> Split<'a> {
        let stored = batch.iter().filter_map(|record| match record {
            Record::Stored(id, body) => Some((*id, *body)),
            _ => None,
        });
        let mut bodies = Bodies { messages: stored.collect(), given: BTreeSet::new() };
        let (mut split, mut roaming, mut vacated) = (Split::default(), Vec::new(), Vec::new());
        for record in batch {
            let part = match record {
                Record::Stored(id, _) => {
                    self.highest_id = self.highest_id.max(id.0);
                    continue;
                }
                Record::Bound(binding) => {
                    // All that come and go are ordered by the main journal.
                    split.share(MAIN);
                    if !self.queues.contains_key(&binding.queue) {
                        let part = self.place(&binding.destination, layout);
                        self.note_queue(binding.queue, &binding.destination, part);
                    }
                    self.id_of(binding.queue)
                }
                Record::Unbound(queue) => {
                    split.share(MAIN);
                    let part = self.queues.remove(queue);
                    self.queue_counts.entry(part.unwrap_or(MAIN)).and_modify(|count| {
                        *count -= usize::from(part.is_some());
                    });
                    vacated.extend(part);
                    part.unwrap_or(MAIN)
                }
                Record::Enqueued(queue, entry) => {
                    bodies.supply(self.id_of(*queue), entry, &mut split);
                    self.id_of(*queue)
                }
                Record::Staged(transaction, queue, entry) => {
                    let part = self.id_of(*queue);
                    self.highest_id = self.highest_id.max(transaction.0);
                    self.transactions.entry(*transaction).or_default().parts.insert(part);
                    bodies.supply(part, entry, &mut split);
                    part
                }
                Record::Removed(queue, _) | Record::Redelivered { queue, .. } => self.id_of(*queue),
                Record::Prepared(prepared) => {
                    self.prepare(prepared, &mut split);
                    continue;
                }
                Record::Committed(transaction, _) | Record::RolledBack(transaction) => {
                    vacated.extend(self.end(*transaction, record, &mut split));
                    continue;
                }
                Record::RowPut { table, .. } | Record::RowDeleted { table, .. }
                    if ROAMING_TABLES.contains(table) =>
                {
                    roaming.push(record);
                    continue;
                }
                Record::RowPut { .. } | Record::RowDeleted { .. } => MAIN,
            };
            split.share(part).push(record.clone());
        }
        roaming.into_iter().for_each(|row| self.roam(row, &mut split));
        self.find_sources(batch, &mut split.needs);
        self.retire_unused(vacated, &mut split);
        split
    }

    /// A queue stays in the journal that it gets here.
    fn place(&mut self, destination: &Destination, layout: &Layout) -> PartId {
        let Some(filter) = (layout.choose)(destination) else { return MAIN };
        let of_filter = || self.parts.values().filter(|it| it.filter == Some(filter));
        let shared = of_filter().find(|it| !it.listing.is_for_one).map_or(MAIN, |it| it.id);
        if !layout.filters[filter].is_per_destination {
            return shared;
        }
        let own = self.own_parts.get(destination);
        if let Some(own) = own.filter(|id| self.parts[id].filter == Some(filter)) {
            return *own;
        }
        let is_full = |it: &Arc<Part>| {
            it.opened.get().is_some_and(|it| it.fullness() == Some(Fullness::DiskFull))
        };
        if of_filter().any(is_full) {
            tracing::warn!("{destination} shares its filter's journal, because the disk is full");
            return shared;
        }
        let most = Layout::MAX_OWN_JOURNALS;
        let is_counted = |it: &&Arc<Part>| it.listing.is_for_one && !self.leaving.contains(&it.id);
        if self.parts.values().filter(is_counted).count() >= most {
            if !std::mem::replace(&mut self.has_warned_of_limit, true) {
                tracing::warn!(
                    "{most} destinations have a journal of their own, which is the most; \
                     {destination} and further ones share their filter's"
                );
            }
            return shared;
        }
        let part = Arc::new(layout.new_part(filter, Some(destination)));
        self.parts.entry(part.id).or_insert(part).id
    }

    /// Each journal gets a record of its own, with what was consumed there.
    fn prepare(&mut self, prepared: &Prepared, split: &mut Split<'_>) {
        let transaction = prepared.transaction;
        self.highest_id = self.highest_id.max(transaction.0);
        let mut spread = self.transactions.remove(&transaction).unwrap_or_default();
        spread.guard(transaction, split);
        spread.parts.extend(prepared.consumed.iter().map(|(queue, _)| self.id_of(*queue)));
        spread.parts.extend(spread.parts.is_empty().then_some(MAIN));
        for part in &spread.parts {
            let mut own = prepared.clone();
            own.consumed.retain(|(queue, _)| self.id_of(*queue) == *part);
            split.share(*part).push(Record::Prepared(own));
        }
        self.transactions.insert(transaction, Spread { is_prepared: true, ..spread });
    }

    /// Returns the journals that knew of it.
    fn end<'a>(
        &mut self,
        transaction: TransactionId,
        record: &Record<'a>,
        split: &mut Split<'a>,
    ) -> BTreeSet<PartId> {
        let spread = self.transactions.remove(&transaction).unwrap_or_default();
        if matches!(record, Record::Committed(..)) {
            spread.guard(transaction, split);
        }
        for part in &spread.parts {
            let mut own = record.clone();
            if let Record::Committed(_, bases) = &mut own {
                bases.retain(|(queue, _)| self.id_of(*queue) == *part);
            }
            split.share(*part).push(own);
        }
        spread.parts
    }

    /// A row that changes its journal makes a batch across both. So a producer's later sequence
    /// is never durable without its earlier messages.
    fn roam<'a>(&mut self, record: &Record<'a>, split: &mut Split<'a>) {
        let (Record::RowPut { table, key, .. } | Record::RowDeleted { table, key }) = record else {
            return;
        };
        // The key and the value may be slices of a whole frame.
        let place = (*table, Bytes::copy_from_slice(key));
        let mut old = self.roaming.remove(&place).map(|(part, _)| part);
        if let Record::RowPut { value, .. } = record {
            let written = || split.shares.iter().map(|(part, _)| *part);
            let same = old.filter(|old| written().any(|part| part == *old));
            let part = same.or(written().next()).or(old).unwrap_or(MAIN);
            self.roaming.insert(place, (part, Bytes::copy_from_slice(value)));
            split.share(part).push(record.clone());
            old = old.filter(|old| *old != part);
        }
        if let Some(old) = old {
            split.share(old).push(Record::RowDeleted { table: *table, key: key.clone() });
        }
    }

    /// An entry that comes without its body has been removed elsewhere in the same batch.
    fn find_sources(&self, batch: &[Record<'_>], needs: &mut Needs) {
        if needs.bodies.is_empty() {
            return;
        }
        needs.sources.extend(batch.iter().filter_map(|record| match record {
            Record::Removed(queue, key) => Some((self.id_of(*queue), *queue, *key)),
            _ => None,
        }));
        needs.bodies.retain(|(part, _)| needs.sources.iter().any(|(source, ..)| source != part));
    }

    /// Hands to the main journal what must outlast them.
    pub fn retire_unused(&mut self, candidates: Vec<PartId>, split: &mut Split<'_>) {
        for id in candidates {
            let is_used = !self.parts[&id].is_passing()
                || self.queue_counts.get(&id).is_some_and(|count| *count > 0)
                || self.transactions.values().any(|it| it.parts.contains(&id));
            if is_used || !self.leaving.insert(id) {
                continue;
            }
            self.queue_counts.remove(&id);
            self.own_parts.retain(|_, part| *part != id);
            split.share(id);
            split.needs.retired.push(id);
            split.share(MAIN).push(rows::highest_id(self.highest_id));
            for ((table, key), (part, value)) in self.roaming.iter_mut().filter(|it| it.1.0 == id) {
                let (table, value) = (*table, value.clone());
                *part = MAIN;
                split.share(MAIN).push(Record::RowPut { table, key: key.clone(), value });
                split.share(id).push(Record::RowDeleted { table, key: key.clone() });
            }
        }
    }
}

impl Spread {
    fn guard(&self, transaction: TransactionId, split: &mut Split<'_>) {
        let parts = self.parts.iter().filter(|_| !self.is_prepared);
        split.needs.guards.extend(parts.map(|part| (*part, transaction)));
    }
}
