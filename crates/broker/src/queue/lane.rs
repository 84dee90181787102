//! The waiting messages of one priority, in order. Only a window of them is in memory.

use std::ops::Range;

use ferrymq_message::{Priority, Timestamp};
use ferrymq_store::Position;

use super::item::{Item, Usage};
use super::slots::Slots;

/// How many slots one read may fill.
const READ_AHEAD_SLOTS: usize = 1000;
/// How far a range with expiring entries grows, so that finding those looks at little else.
const EXPIRING_SPAN: Position = 65_536;

#[derive(Clone)]
pub(super) enum Slot {
    Item(Item),
    /// Every entry that is on disk from the slot's position to `end`. None is in flight, and
    /// none expires before `earliest_expiry`.
    Paged {
        end: Position,
        earliest_expiry: Option<Timestamp>,
    },
}

impl Slot {
    pub fn end(&self) -> Position {
        match self {
            Self::Item(item) => item.position() + 1,
            Self::Paged { end, .. } => *end,
        }
    }

    fn needs_reading(&self) -> bool {
        !matches!(self, Self::Item(Item { body: Some(_), .. }))
    }
}

pub(super) fn earlier(one: Option<Timestamp>, other: Option<Timestamp>) -> Option<Timestamp> {
    one.into_iter().chain(other).min()
}

fn may_join(range: Range<Position>, expiry: Option<Timestamp>) -> bool {
    expiry.is_none() || range.end - range.start <= EXPIRING_SPAN
}

#[derive(Clone)]
pub(super) struct Lane {
    pub priority: Priority,
    slots: Slots,
    /// One past the last position that was pushed.
    end: Position,
}

impl Lane {
    pub fn new(priority: Priority) -> Self {
        Self { priority, slots: Slots::default(), end: 0 }
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub fn first_position(&self) -> Option<Position> {
        self.slots.first().map(|(position, _)| position)
    }

    pub fn end(&self) -> Position {
        self.end
    }

    pub fn slots(&self) -> impl Iterator<Item = (Position, &Slot)> {
        self.slots.starting_from(0)
    }

    /// Those that are in memory.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.slots.starting_from(0).filter_map(|(_, slot)| match slot {
            Slot::Item(item) => Some(item),
            Slot::Paged { .. } => None,
        })
    }

    /// The first slot that reaches past `cursor`, and where in it that is.
    pub fn next_from(&self, cursor: Position) -> Option<(Position, &Slot)> {
        let (start, slot) = match self.slots.first()? {
            _ if cursor >= self.end => return None,
            (start, slot) if cursor <= start => (start, slot),
            _ => {
                let around = self.slots.last_before(cursor).filter(|(_, it)| it.end() > cursor);
                around.or_else(|| self.slots.starting_from(cursor).next())?
            }
        };
        Some((cursor.max(start), slot))
    }

    /// Gives back what an empty lane has kept for its next messages.
    pub fn shrink(&mut self) {
        if self.slots.len() == 0 {
            self.slots = Slots::default();
        }
    }

    /// Adds a new item, or puts a delivered one back in its old place.
    pub fn insert(&mut self, item: Item) {
        self.end = self.end.max(item.position() + 1);
        self.slots.tree().insert(item.position(), Slot::Item(item));
    }

    pub fn push_paged(&mut self, range: Range<Position>, expiry: Option<Timestamp>) {
        // Nothing of this priority lies between the last push and this one.
        let gap_start = std::mem::replace(&mut self.end, range.end);
        self.insert_paged(gap_start, range, expiry);
    }

    /// Undoes [`Lane::carve_out`].
    pub fn put_back(&mut self, position: Position, expiry: Option<Timestamp>) {
        self.insert_paged(position, position..position + 1, expiry);
    }

    /// Joins a range that ends at `joins_at`. Any other gap may hold entries that are in flight.
    fn insert_paged(
        &mut self,
        joins_at: Position,
        range: Range<Position>,
        expiry: Option<Timestamp>,
    ) {
        if let Some((start, Slot::Paged { end, earliest_expiry })) =
            self.slots.last_before_mut(range.start)
            && *end == joins_at
            && may_join(start..range.end, earlier(*earliest_expiry, expiry))
        {
            (*end, *earliest_expiry) = (range.end, earlier(*earliest_expiry, expiry));
        } else {
            self.slots.insert_sparingly(
                range.start,
                Slot::Paged { end: range.end, earliest_expiry: expiry },
            );
        }
    }

    pub fn take(&mut self, position: Position) -> Item {
        match self.slots.tree().remove(&position) {
            Some(Slot::Item(item)) => item,
            _ => unreachable!("only an item that was just found is taken"),
        }
    }

    /// Takes one entry out of a paged range.
    pub fn carve_out(&mut self, position: Position) {
        self.split_at(position);
        self.split_at(position + 1);
        self.slots.tree().remove(&position);
    }

    /// Where a read from `start` should end. It may span entries in memory or in flight.
    pub fn end_of_read(&self, start: Position) -> Position {
        let first_end = self.next_from(start).map_or(start, |(_, slot)| slot.end());
        let ahead = self.slots.starting_from(start).take(READ_AHEAD_SLOTS).map(|(_, slot)| slot);
        ahead.filter(|slot| slot.needs_reading()).map(Slot::end).fold(first_end, Position::max)
    }

    /// Takes what it lacks from `page`, which holds every stored entry in `covered`.
    pub fn fill(&mut self, covered: Range<Position>, page: Vec<Item>, usage: &mut Usage) {
        self.split_at(covered.start);
        self.split_at(covered.end);
        let lacking: Vec<_> =
            self.slots.tree().extract_if(covered, |_, it| it.needs_reading()).collect();
        let mut page = page.into_iter().peekable();
        for (start, slot) in lacking {
            while page.next_if(|read| read.position() < start).is_some() {}
            let end = slot.end();
            // An item knows its delivery count sooner than the store does.
            let known = match slot {
                Slot::Item(item) => Some(item.entry),
                Slot::Paged { .. } => None,
            };
            while let Some(mut read) = page.next_if(|read| read.position() < end) {
                read.entry = known.clone().unwrap_or(read.entry);
                usage.add_body(&read);
                self.insert(read);
            }
        }
    }

    /// Leaves to the disk what it has of `range`.
    pub fn page_out(&mut self, range: Range<Position>, usage: &mut Usage) {
        let is_cached = |_: &_, slot: &mut _| matches!(slot, Slot::Item(item) if item.is_on_disk());
        let cached: Vec<_> = self.slots.tree().extract_if(range, is_cached).collect();
        for (position, slot) in cached {
            let Slot::Item(mut item) = slot else { continue };
            usage.take_body(&mut item);
            if item.entry.delivery_count == 0 {
                self.insert_paged(position, position..position + 1, item.entry.expires_at);
            } else {
                self.insert(item);
            }
        }
    }

    /// Joins the slots before `until` that are only on disk, across every gap that holds none of
    /// the sorted positions in `away`. The disk must be up to date with all else that has left.
    pub fn coalesce(&mut self, until: Position, away: &[Position]) {
        let mut joined: Vec<(Position, Slot)> = Vec::new();
        for (start, slot) in std::mem::take(self.slots.tree()) {
            let (end, expiry) = match slot {
                Slot::Paged { end, earliest_expiry } if end <= until => (end, earliest_expiry),
                Slot::Item(ref item) if start < until && slot.needs_reading() => {
                    (start + 1, item.entry.expires_at)
                }
                slot => {
                    joined.push((start, slot));
                    continue;
                }
            };
            let is_clear_from = |gap_start: Position| {
                away.get(away.partition_point(|it| *it < gap_start)).is_none_or(|it| *it >= start)
            };
            match joined.last_mut() {
                Some((first, Slot::Paged { end: last_end, earliest_expiry }))
                    if is_clear_from(*last_end)
                        && may_join(*first..end, earlier(*earliest_expiry, expiry)) =>
                {
                    (*last_end, *earliest_expiry) = (end, earlier(*earliest_expiry, expiry));
                }
                _ => joined.push((start, Slot::Paged { end, earliest_expiry: expiry })),
            }
        }
        *self.slots.tree() = joined.into_iter().collect();
    }

    /// Notes that nothing on disk in `range` expires before `expiry`.
    pub fn set_earliest_expiry(&mut self, range: Range<Position>, expiry: Option<Timestamp>) {
        self.split_at(range.start);
        self.split_at(range.end);
        for (_, slot) in self.slots.tree().range_mut(range) {
            if let Slot::Paged { earliest_expiry, .. } = slot {
                *earliest_expiry = expiry;
            }
        }
    }

    fn split_at(&mut self, position: Position) {
        if let Some((_, Slot::Paged { end, earliest_expiry })) =
            self.slots.last_before_mut(position)
            && *end > position
        {
            let (end, earliest_expiry) = (std::mem::replace(end, position), *earliest_expiry);
            self.slots.tree().insert(position, Slot::Paged { end, earliest_expiry });
        }
    }
}
