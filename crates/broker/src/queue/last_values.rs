//! A last-value queue keeps only the newest waiting message of each key.
//!
//! The index is in memory and is never stored. After a start it is rebuilt from the queue, a page
//! at a time, before anything is delivered.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use ferrymq_message::Priority;
use ferrymq_store::{Entry, EntryKey, Position};
use foldhash::HashMap;

use super::lane::Slot;
use super::{Home, Item, Queue};
use crate::effects::Effects;
use crate::filter::Formats;

/// What a key costs beside its text.
const KEY_BYTES: u64 = 128;

/// Enough of an entry to remove it without reading it.
#[derive(Clone, Copy)]
struct Holder {
    key: EntryKey,
    home: Home,
    size_bytes: u32,
}

#[derive(Default)]
pub(super) struct LastValues {
    property: String,
    by_value: HashMap<Arc<str>, Holder>,
    by_entry: HashMap<EntryKey, Arc<str>>,
    pub cost_bytes: u64,
    /// Waiting messages whose keys are not known yet.
    unread: VecDeque<(Priority, Range<Position>)>,
    superseded: Vec<Holder>,
}

impl LastValues {
    pub fn new(property: &str) -> Box<Self> {
        Box::new(Self { property: property.to_owned(), ..Self::default() })
    }

    pub fn expect(&mut self, priority: Priority, range: Range<Position>) {
        match self.unread.back_mut() {
            Some((last, known)) if *last == priority && known.end == range.start => {
                known.end = range.end;
            }
            _ => self.unread.push_back((priority, range)),
        }
    }

    /// For an item that has come to wait. The order of these calls does not matter.
    pub fn note(&mut self, item: &Item, formats: Formats) {
        let Entry { key, size_bytes, .. } = item.entry;
        let Some(body) = &item.body else {
            return self.expect(key.priority(), key.position()..key.position() + 1);
        };
        let Some(value) = formats.property(&body.message, &self.property).to_text() else { return };
        let new = Holder { key, home: item.home, size_bytes };
        match self.by_value.get(&*value).copied() {
            Some(known) if known.key == key => return,
            Some(known) if known.key.position() > key.position() => {
                return self.superseded.push(new);
            }
            Some(known) => {
                self.forget(known.key);
                self.superseded.push(known);
            }
            None => {}
        }
        let value = Arc::<str>::from(value);
        self.cost_bytes += KEY_BYTES + value.len() as u64;
        self.by_entry.insert(key, Arc::clone(&value));
        self.by_value.insert(value, new);
    }

    /// For an entry that waits no longer.
    pub fn forget(&mut self, key: EntryKey) {
        if let Some(value) = self.by_entry.remove(&key) {
            self.cost_bytes -= KEY_BYTES + value.len() as u64;
            self.by_value.remove(&value);
        }
    }
}

impl Queue {
    /// Returns where it waits for the store, if it does.
    pub(super) fn drop_superseded(&mut self, effects: &mut Effects) -> Option<EntryKey> {
        let mut index = self.last_values.take()?;
        let wanted = loop {
            index.superseded.drain(..).for_each(|holder| self.drop_holder(holder, effects));
            let Some((priority, range)) = index.unread.front_mut() else { break None };
            let (priority, lane) = (*priority, self.lane_index(*priority));
            match self.lanes[lane].next_from(range.start).filter(|(at, _)| *at < range.end) {
                Some((position, Slot::Item(item))) if item.body.is_some() => {
                    range.start = position + 1;
                    index.note(item, self.formats);
                }
                Some((position, _)) => break Some(EntryKey::new(priority, position)),
                None => drop(index.unread.pop_front()),
            }
        };
        self.last_values = Some(index);
        wanted
    }

    fn drop_holder(&mut self, holder: Holder, effects: &mut Effects) {
        let (key, lane) = (holder.key, self.lane(holder.key.priority()));
        match lane.next_from(key.position()).filter(|(at, _)| *at == key.position()) {
            Some((position, Slot::Item(_))) => {
                let item = lane.take(position);
                self.usage.remove(&item);
            }
            Some((position, Slot::Paged { .. })) => {
                lane.carve_out(position);
                self.usage.remove_unread(holder.home, holder.size_bytes);
            }
            None => return,
        }
        self.remove_entry(holder.home, key, effects);
        self.totals.dropped += 1;
    }

    pub(super) fn forget_last_value(&mut self, item: &Item) {
        if let Some(index) = &mut self.last_values {
            index.forget(item.entry.key);
        }
    }

    pub(super) fn last_value_bytes(&self) -> u64 {
        self.last_values.as_ref().map_or(0, |index| index.cost_bytes)
    }
}
