//! Works a layer of changes into the tree. This is where removals meet what they remove, so it
//! is also where bodies die, and where queues and segments are counted.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use ferrymq_message::{MessageId, Priority};

use super::layer::Slot;
use super::stored::{self, Growth, Name, StoredBody};
use super::tree::{Item, Key, NO_HOME, Tree, TreeWriter};
use super::{Body, Generation, Homed, Layer, ListId};
use crate::{EntryKey, QueueId, StoreError};

/// How many changes go through the tree at a time, which bounds the memory that they take.
const CHUNK: usize = 8192;

pub(super) struct Merge<'a> {
    writer: TreeWriter<'a>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    live_bytes: BTreeMap<Generation, u64>,
    growth: BTreeMap<(QueueId, Priority), Growth>,
    /// One for each entry that has gone.
    released: Vec<MessageId>,
    has_met_nonsense: bool,
}

impl Tally {
    fn count(&mut self, home: Generation, bytes: i64) {
        let live_bytes = self.live_bytes.entry(home).or_default();
        *live_bytes = live_bytes.saturating_add_signed(bytes);
    }

    /// A value that has passed its checksum always decodes, short of a fault in this code.
    fn sensible<T>(
        &mut self,
        old: Option<Item<'_>>,
        decode: impl FnOnce(Item<'_>) -> Option<T>,
    ) -> Option<T> {
        let decoded = decode(old?);
        self.has_met_nonsense |= decoded.is_none();
        decoded
    }

    fn merge_entry(
        &mut self,
        (list, key, slot): (ListId, EntryKey, &Slot),
        old: Option<Item<'_>>,
        out: &mut Vec<u8>,
    ) -> Option<Generation> {
        let below = self.sensible(old, |item| stored::get_entry(key, item));
        let mut growth = Growth::default();
        if let Some((item, below)) = old.zip(below.as_ref()) {
            self.count(item.home, -(stored::weight(item.value) as i64));
            growth.remove(&below.value);
            self.released.extend((!matches!(slot, Slot::Count(_))).then_some(below.value.message));
        }
        let new = slot.over(key, below);
        if let Some(Homed { value, home }) = &new {
            stored::put_entry(value, out);
            self.count(*home, stored::weight(out) as i64);
            growth.add(value);
        }
        if let (None, queue) = list {
            self.growth.entry((queue, key.priority())).or_default().join(growth);
        }
        new.map(|new| new.home)
    }

    fn merge_body(
        &mut self,
        change: &BodyDelta<'_>,
        old: Option<Item<'_>>,
        keeps: bool,
        out: &mut Vec<u8>,
    ) -> Option<Generation> {
        let mut body = self.sensible(old, StoredBody::get).unwrap_or_default();
        body.at.iter().for_each(|at| self.count(at.home, -i64::from(at.value.length)));
        body.references = body.references.saturating_add_signed(change.references);
        if let Some(Homed { value: Body::InSegment(value, outline), home }) = change.stored {
            (body.at, body.outline) = (Some(Homed { value: *value, home: *home }), outline.clone());
        }
        if body.references == 0 && !(keeps && body.at.is_some()) {
            return None;
        }
        body.at.iter().for_each(|at| self.count(at.home, at.value.length.into()));
        Some(body.put(out))
    }
}

#[derive(Default, Clone, Copy)]
struct BodyDelta<'l> {
    references: i64,
    stored: Option<&'l Homed<Body>>,
}

impl<'a> Merge<'a> {
    pub fn new(writer: TreeWriter<'a>, live_bytes: BTreeMap<Generation, u64>) -> Self {
        Self { writer, tally: Tally { live_bytes, ..Tally::default() } }
    }

    /// Returns where the file ends, the new tree, and what is alive in each segment.
    pub fn finish(mut self) -> Result<(u64, Tree, BTreeMap<Generation, u64>), StoreError> {
        if self.tally.has_met_nonsense {
            return Err(self.writer.tree.damaged(0));
        }
        self.tally.live_bytes.retain(|_, bytes| *bytes > 0);
        Ok((self.writer.flush()?, self.writer.tree, self.tally.live_bytes))
    }

    /// New references are counted before any is released, or a body that has moved would die.
    pub fn add(&mut self, layer: &Layer, keeps_bodies: bool) -> Result<(), StoreError> {
        // In the order of their keys, a queue's own entries come before any staged one.
        let slots = layer
            .lists
            .iter()
            .flat_map(|(list, slots)| slots.iter().map(|(key, slot)| (*list, *key, slot)));
        self.merge_entries(slots)?;
        let added = layer.bodies.iter().map(|(id, body)| {
            (*id, BodyDelta { references: body.references.into(), stored: body.stored.as_ref() })
        });
        self.merge_bodies(added.collect(), keeps_bodies)?;
        for list in &layer.cleared {
            while self.drop_some(*list)? {
                self.merge_bodies(Vec::new(), keeps_bodies)?;
            }
        }
        self.merge_rows(layer)?;
        let growth = std::mem::take(&mut self.tally.growth);
        let changes = growth
            .into_iter()
            .map(|((queue, priority), it)| (Name::Summary(queue, priority).key(), it));
        self.in_chunks(changes, |tally, growth, old, out| {
            let mut summary = tally.sensible(old, Growth::get).unwrap_or_default();
            summary.join(*growth);
            (summary.count > 0).then(|| summary.put(out)).map(|()| NO_HOME)
        })
    }

    /// Returns the id of a message that has an entry and no body, if there is one.
    pub fn drop_unreferenced_bodies(&mut self) -> Result<Option<u64>, StoreError> {
        let (mut from, mut bodiless) = (Some(stored::BODIES.to_vec()), None);
        while let Some(start) = from.take() {
            let mut dead = Vec::new();
            self.writer.tree.scan(&start, |item| {
                let Some(Name::Body(id)) = Name::of(item.key) else {
                    return ControlFlow::Break(());
                };
                if dead.len() == CHUNK {
                    from = Some(item.key.to_vec());
                    return ControlFlow::Break(());
                }
                match StoredBody::get(item).unwrap_or_default() {
                    StoredBody { references: 0, .. } => dead.push((id, BodyDelta::default())),
                    StoredBody { at: None, .. } => bodiless = Some(id.0),
                    _ => {}
                }
                ControlFlow::Continue(())
            })?;
            self.merge_bodies(dead, false)?;
        }
        Ok(bodiless)
    }

    fn merge_entries<'s>(
        &mut self,
        slots: impl Iterator<Item = (ListId, EntryKey, &'s Slot)>,
    ) -> Result<(), StoreError> {
        let changes = slots.map(|change| (Name::Entry(change.0, change.1).key(), change));
        self.in_chunks(changes, |tally, change, old, out| tally.merge_entry(*change, old, out))
    }

    /// Together with the references that have been released so far.
    fn merge_bodies(
        &mut self,
        mut deltas: Vec<(MessageId, BodyDelta<'_>)>,
        keeps: bool,
    ) -> Result<(), StoreError> {
        let released = self.tally.released.drain(..);
        deltas.extend(released.map(|id| (id, BodyDelta { references: -1, stored: None })));
        deltas.sort_unstable_by_key(|(id, _)| *id);
        let changes = deltas.chunk_by(|one, other| one.0 == other.0).map(|same| {
            let references = same.iter().map(|(_, delta)| delta.references).sum();
            let stored = same.iter().find_map(|(_, delta)| delta.stored);
            (Name::Body(same[0].0).key(), BodyDelta { references, stored })
        });
        self.in_chunks(changes, |tally, change, old, out| tally.merge_body(change, old, keeps, out))
    }

    /// Returns false once the list is empty.
    fn drop_some(&mut self, list: ListId) -> Result<bool, StoreError> {
        let mut keys = Vec::new();
        self.writer.tree.scan(&Name::Entry(list, EntryKey(0)).key(), |item| {
            match Name::of(item.key) {
                Some(Name::Entry(found, key)) if found == list && keys.len() < CHUNK => {
                    keys.push(key);
                    ControlFlow::Continue(())
                }
                _ => ControlFlow::Break(()),
            }
        })?;
        self.merge_entries(keys.iter().map(|key| (list, *key, &Slot::Gone)))?;
        Ok(!keys.is_empty())
    }

    fn merge_rows(&mut self, layer: &Layer) -> Result<(), StoreError> {
        let changes = layer
            .rows
            .iter()
            .map(|((table, key), row)| (Name::Row(*table, key).key(), (key.len(), row)));
        self.in_chunks(changes, |tally, (key_bytes, row), old, out| {
            let weight = |value: &[u8]| stored::weight(value) as i64 + *key_bytes as i64;
            old.iter().for_each(|old| tally.count(old.home, -weight(old.value)));
            let Homed { value, home } = row.as_ref()?;
            tally.count(*home, weight(value));
            out.extend_from_slice(value);
            Some(*home)
        })
    }

    fn in_chunks<T>(
        &mut self,
        mut changes: impl Iterator<Item = (Key, T)>,
        mut merge: impl FnMut(&mut Tally, &T, Option<Item<'_>>, &mut Vec<u8>) -> Option<Generation>,
    ) -> Result<(), StoreError> {
        loop {
            let chunk: Vec<_> = changes.by_ref().take(CHUNK).collect();
            if chunk.is_empty() {
                return Ok(());
            }
            self.writer
                .update(&chunk, |change, old, out| merge(&mut self.tally, change, old, out))?;
        }
    }
}
