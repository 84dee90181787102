//! What has changed since a checkpoint. Making a change never needs a look at the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::MessageId;
use foldhash::HashMap;

use super::{Body, Generation, Homed, ListId};
use crate::{Entry, EntryKey, TableId};

#[derive(Debug, Clone)]
pub(super) enum Slot {
    /// The queues that get one message share its entry, so the key in that counts for nothing.
    Put(Arc<Entry>, Generation),
    /// A new delivery count for the entry below.
    Count(u32),
    Gone,
}

impl Slot {
    pub fn over(&self, key: EntryKey, below: Option<Homed<Entry>>) -> Option<Homed<Entry>> {
        match *self {
            Self::Put(ref entry, home) => {
                Some(Homed { value: Entry { key, ..Entry::clone(entry) }, home })
            }
            Self::Count(delivery_count) => below.map(|Homed { value, home }| Homed {
                value: Entry { delivery_count, ..value },
                home,
            }),
            Self::Gone => None,
        }
    }

    /// The one change that has the effect of `below` and then this.
    pub fn after(&self, below: Option<&Self>) -> Self {
        match (self, below) {
            (&Self::Count(delivery_count), Some(Self::Put(entry, home))) => {
                Self::Put(Arc::new(Entry { delivery_count, ..Entry::clone(entry) }), *home)
            }
            (Self::Count(_), Some(Self::Gone)) => Self::Gone,
            _ => self.clone(),
        }
    }
}

#[derive(Default)]
pub(super) struct BodyChange {
    /// By the entries of this layer. Those that it removes below are counted at the checkpoint.
    pub references: u32,
    pub stored: Option<Homed<Body>>,
}

#[derive(Default)]
pub(crate) struct Layer {
    pub(super) lists: BTreeMap<ListId, BTreeMap<EntryKey, Slot>>,
    pub(super) slot_count: usize,
    /// These have lost every entry below. A list's id is never used again.
    pub(super) cleared: BTreeSet<ListId>,
    pub(super) bodies: HashMap<MessageId, BodyChange>,
    pub(super) rows: BTreeMap<(TableId, Bytes), Option<Homed<Bytes>>>,
    /// Whether a checkpoint might find that something below has died.
    pub(super) has_removals: bool,
}

impl Layer {
    pub(super) fn change_count(&self) -> usize {
        // A row takes about four times the memory of the others.
        self.slot_count + self.cleared.len() + self.bodies.len() + 4 * self.rows.len()
    }

    pub(super) fn slot(&self, list: ListId, key: EntryKey) -> Option<&Slot> {
        if self.cleared.contains(&list) {
            Some(&Slot::Gone)
        } else {
            self.lists.get(&list)?.get(&key)
        }
    }

    /// Returns the slot that was there.
    pub(super) fn set(&mut self, list: ListId, key: EntryKey, slot: Option<Slot>) -> Option<Slot> {
        self.slot_count += usize::from(slot.is_some());
        let replaced = match slot {
            Some(slot) => self.lists.entry(list).or_default().insert(key, slot),
            None => self.lists.get_mut(&list)?.remove(&key),
        };
        self.slot_count -= usize::from(replaced.is_some());
        replaced
    }
}
