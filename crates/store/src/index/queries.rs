//! Reads through the layers. The index is locked only to copy what is in memory; the disk is
//! read afterwards, from the checkpoint of that moment.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{Message, MessageId};
use foldhash::HashMap;

use super::layer::Slot;
use super::stored::{self, Name, StoredBody};
use super::{Body, Checkpoint, Homed, Index, Layer};
use crate::{
    BacklogQuery, Entry, EntryKey, Page, Position, QueueId, Row, Seek, Sought, StoreError, TableId,
};

/// How many entries are taken from the index at a time.
pub(super) const STRETCH_ENTRIES: usize = 2048;

pub(crate) type Found = (MessageId, Homed<Body>);

/// A store's way to its index and its bodies.
pub(crate) trait Reading {
    fn with_index<T>(&self, look: impl FnOnce(&Index) -> T) -> T;

    /// Unless they are `kept`, the messages may share a larger buffer.
    fn bodies(&self, wanted: &[Found], are_kept: bool) -> Result<Vec<Message>, StoreError>;

    fn page(&self, query: &BacklogQuery) -> Result<Page, StoreError> {
        let (mut page, mut page_bytes) =
            (Page { entries: Vec::new(), next: query.from.position() }, 0);
        while page.next < query.until {
            let most = query.max_entries.saturating_sub(page.entries.len()).saturating_add(1);
            let mut stretch = self.stretch(query, page.next, most)?;
            let fits = |(index, entry): (usize, &Entry)| {
                page_bytes += u64::from(entry.size_bytes);
                let count = page.entries.len() + index;
                count == 0 || (count < query.max_entries && page_bytes <= query.max_bytes)
            };
            let count =
                stretch.entries.iter().enumerate().map(fits).take_while(|fits| *fits).count();
            let beyond = stretch.entries.get(count).map(|entry| entry.key.position());
            stretch.entries.truncate(count);
            let messages =
                self.bodies(&stretch.locate(&Vec::from_iter(&stretch.entries))?, true)?;
            page.entries.extend(stretch.entries.into_iter().zip(messages));
            page.next = beyond.unwrap_or(stretch.next);
            if beyond.is_some() {
                break;
            }
        }
        Ok(page)
    }

    fn seek(&self, query: &BacklogQuery, seek: &Seek) -> Result<Sought, StoreError> {
        super::seeking::seek(self, query, seek)
    }

    fn rows(
        &self,
        table: TableId,
        mut from: Bytes,
        max_rows: usize,
    ) -> Result<Vec<Row>, StoreError> {
        let mut rows = Vec::new();
        while rows.len() < max_rows {
            let most = (max_rows - rows.len()).min(STRETCH_ENTRIES);
            let next = self
                .with_index(|index| index.recent_rows(table, &from, most))
                .resolve(table, &from, most, &mut rows)?;
            let Some(next) = next else { break };
            from = next;
        }
        rows.truncate(max_rows);
        Ok(rows)
    }

    /// Whether each has a body. For one that has died since the last checkpoint, it may say yes.
    fn holds(&self, ids: &[MessageId]) -> Result<Vec<bool>, StoreError> {
        let (mut held, cold): (Vec<_>, _) = self.with_index(|index| {
            (ids.iter().map(|id| index.recent_body(*id).is_some()).collect(), index.checkpoint())
        });
        let mut keys: Vec<_> =
            ids.iter().enumerate().map(|(at, id)| (Name::Body(*id).key(), at)).collect();
        keys.sort_unstable();
        cold.map_or(Ok(()), |cold| cold.tree.look_up(&keys, |at, _| held[*at] = true))?;
        Ok(held)
    }

    /// Every entry from `from` on, up to some position: no more than about `most` of them.
    fn stretch(
        &self,
        query: &BacklogQuery,
        from: Position,
        most: usize,
    ) -> Result<Stretch, StoreError> {
        let [from, until] = [from, query.until].map(|it| EntryKey::new(query.from.priority(), it));
        let most = most.clamp(16, STRETCH_ENTRIES);
        self.with_index(|index| index.recent_entries(query.queue, from..until, most))
            .resolve(query.queue, most)
    }
}

struct RecentEntries {
    slots: BTreeMap<EntryKey, Slot>,
    keys: Range<EntryKey>,
    bodies: HashMap<MessageId, Homed<Body>>,
    is_cleared: bool,
    cold: Option<Arc<Checkpoint>>,
}

pub(crate) struct Stretch {
    pub(super) entries: Vec<Entry>,
    pub(super) next: Position,
    bodies: HashMap<MessageId, Homed<Body>>,
    cold: Option<Arc<Checkpoint>>,
}

struct RecentRows {
    rows: BTreeMap<Bytes, Option<Bytes>>,
    until: Option<Bytes>,
    cold: Option<Arc<Checkpoint>>,
}

impl Index {
    /// The older first.
    pub(super) fn layers(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.frozen.as_deref().into_iter().chain([&self.hot])
    }

    fn recent_body(&self, id: MessageId) -> Option<&Homed<Body>> {
        self.layers().rev().find_map(|layer| layer.bodies.get(&id)?.stored.as_ref())
    }

    fn recent_entries(
        &self,
        queue: QueueId,
        mut keys: Range<EntryKey>,
        most: usize,
    ) -> RecentEntries {
        let (list, mut slots) = ((None, queue), BTreeMap::new());
        let is_cleared = self.layers().any(|layer| layer.cleared.contains(&list));
        for changes in
            self.layers().filter_map(|layer| layer.lists.get(&list)).filter(|_| !is_cleared)
        {
            let mut changes = changes.range(keys.clone());
            for (key, slot) in changes.by_ref().take(most) {
                slots.insert(*key, slot.after(slots.get(key)));
            }
            keys.end = changes.next().map_or(keys.end, |(key, _)| *key);
        }
        let bodies = slots.values().filter_map(|slot| match slot {
            Slot::Put(entry, _) => Some((entry.message, self.recent_body(entry.message)?.clone())),
            _ => None,
        });
        RecentEntries { bodies: bodies.collect(), slots, keys, is_cleared, cold: self.checkpoint() }
    }

    fn recent_rows(&self, table: TableId, from: &Bytes, most: usize) -> RecentRows {
        let (mut rows, mut until) = (BTreeMap::new(), None::<Bytes>);
        for layer in self.layers() {
            let mut changes =
                layer.rows.range((table, from.clone())..).take_while(|((it, _), _)| *it == table);
            let taken = changes.by_ref().take(most);
            rows.extend(
                taken.map(|((_, key), row)| (key.clone(), row.as_ref().map(|it| it.value.clone()))),
            );
            until = until.into_iter().chain(changes.next().map(|((_, key), _)| key.clone())).min();
        }
        RecentRows { rows, until, cold: self.checkpoint() }
    }
}

impl RecentEntries {
    fn resolve(self, queue: QueueId, most: usize) -> Result<Stretch, StoreError> {
        let Self { slots, mut keys, bodies, is_cleared, cold } = self;
        let mut below = Vec::new();
        if let Some(cold) = cold.as_ref().filter(|_| !is_cleared) {
            let mut is_sensible = true;
            cold.tree.scan(
                &Name::Entry((None, queue), keys.start).key(),
                |item| match Name::of(item.key) {
                    Some(Name::Entry((None, found), key)) if found == queue && key < keys.end => {
                        if below.len() == most {
                            keys.end = key;
                            return ControlFlow::Break(());
                        }
                        let entry = stored::get_entry(key, item);
                        is_sensible &= entry.is_some();
                        below.extend(entry);
                        ControlFlow::Continue(())
                    }
                    _ => ControlFlow::Break(()),
                },
            )?;
            is_sensible.then_some(()).ok_or_else(|| cold.tree.damaged(0))?;
        }
        let (mut entries, mut below) =
            (Vec::with_capacity(below.len()), below.into_iter().peekable());
        for (key, slot) in slots.range(keys.clone()) {
            entries.extend(
                std::iter::from_fn(|| below.next_if(|it| it.value.key < *key)).map(|it| it.value),
            );
            entries.extend(
                slot.over(*key, below.next_if(|it| it.value.key == *key)).map(|it| it.value),
            );
        }
        entries.extend(below.map(|it| it.value));
        Ok(Stretch { entries, next: keys.end.position(), bodies, cold })
    }
}

impl Stretch {
    pub(super) fn locate(&self, entries: &[&Entry]) -> Result<Vec<Found>, StoreError> {
        let mut found: Vec<_> =
            entries.iter().map(|entry| self.bodies.get(&entry.message).cloned()).collect();
        if let Some(cold) = &self.cold {
            let settled = entries.iter().enumerate().filter(|(at, _)| found[*at].is_none());
            let mut keys: Vec<_> =
                settled.map(|(at, entry)| (Name::Body(entry.message).key(), at)).collect();
            keys.sort_unstable();
            cold.tree.look_up(&keys, |at, item| {
                found[*at] =
                    StoredBody::get(item).and_then(|StoredBody { at, outline, .. }| {
                        at.map(|it| Homed {
                            value: Body::InSegment(it.value, outline),
                            home: it.home,
                        })
                    });
            })?;
        }
        let with_id = |(entry, body): (&&Entry, Option<_>)| {
            Ok((entry.message, body.ok_or(StoreError::MissingBody { message: entry.message.0 })?))
        };
        entries.iter().zip(found).map(with_id).collect()
    }
}

impl RecentRows {
    /// Adds every row up to some key to `out`, and returns that key unless the table has ended.
    fn resolve(
        self,
        table: TableId,
        from: &[u8],
        most: usize,
        out: &mut Vec<Row>,
    ) -> Result<Option<Bytes>, StoreError> {
        let (Self { mut rows, mut until, cold }, mut count) = (self, 0);
        if let Some(cold) = cold {
            cold.tree.scan(&Name::Row(table, from).key(), |item| match Name::of(item.key) {
                Some(Name::Row(found, key))
                    if found == table && until.as_ref().is_none_or(|it| key < it) =>
                {
                    let key = Bytes::copy_from_slice(key);
                    if count == most {
                        until = Some(key);
                        return ControlFlow::Break(());
                    }
                    count += 1;
                    rows.entry(key).or_insert_with(|| Some(stored::get_row(item).value));
                    ControlFlow::Continue(())
                }
                _ => ControlFlow::Break(()),
            })?;
        }
        let whole =
            rows.into_iter().take_while(|(key, _)| until.as_ref().is_none_or(|until| key < until));
        out.extend(whole.filter_map(|(key, row)| Some((key, row?))));
        Ok(until)
    }
}

/// For whoever has the index locked, or to itself.
impl Reading for Index {
    fn with_index<T>(&self, look: impl FnOnce(&Index) -> T) -> T {
        look(self)
    }

    fn bodies(&self, wanted: &[Found], _: bool) -> Result<Vec<Message>, StoreError> {
        let in_memory = |(id, body): &Found| match &body.value {
            Body::InMemory(message) => Ok(Message::clone(message)),
            Body::InSegment(..) => Err(StoreError::MissingBody { message: id.0 }),
        };
        wanted.iter().map(in_memory).collect()
    }
}
