//! The waiting messages of one priority, in order. Only a window of them is in memory.

use std::collections::VecDeque;
use std::ops::Range;

use ferrymq_message::Priority;
use ferrymq_store::Position;

use super::item::{Item, Usage};

/// How many slots one read may fill.
const READ_AHEAD_SLOTS: usize = 1000;

enum Slot {
    Item(Item),
    /// Every entry that the store has in this range. None of them has been delivered.
    Paged(Range<Position>),
}

impl Slot {
    fn start(&self) -> Position {
        match self {
            Self::Item(item) => item.position(),
            Self::Paged(range) => range.start,
        }
    }

    fn range_to_read(&self) -> Option<Range<Position>> {
        match self {
            Self::Item(Item { body: Some(_), .. }) => None,
            Self::Item(item) => Some(item.position()..item.position() + 1),
            Self::Paged(range) => Some(range.clone()),
        }
    }
}

pub(super) struct Lane {
    pub priority: Priority,
    slots: VecDeque<Slot>,
    /// One past the last position that was pushed.
    end: Position,
}

impl Lane {
    pub fn new(priority: Priority) -> Self {
        Self { priority, slots: VecDeque::new(), end: 0 }
    }

    pub fn first_position(&self) -> Option<Position> {
        self.slots.front().map(Slot::start)
    }

    pub fn push(&mut self, item: Item) {
        self.end = item.position() + 1;
        self.slots.push_back(Slot::Item(item));
    }

    pub fn push_paged(&mut self, range: Range<Position>) {
        let previous_end = std::mem::replace(&mut self.end, range.end);
        match self.slots.back_mut() {
            // Otherwise the gap may hold entries that are in flight.
            Some(Slot::Paged(last)) if last.end == previous_end => last.end = range.end,
            _ => self.slots.push_back(Slot::Paged(range)),
        }
    }

    /// Puts a delivered item back in its old place.
    pub fn restore(&mut self, item: Item) {
        let index = self.slots.partition_point(|slot| slot.start() < item.position());
        self.slots.insert(index, Slot::Item(item));
    }

    /// Takes the first item, if it is in memory.
    pub fn pop(&mut self) -> Option<Item> {
        let Slot::Item(item) = self.slots.pop_front_if(|slot| slot.range_to_read().is_none())?
        else {
            unreachable!("a paged slot always has a range to read")
        };
        if self.slots.is_empty() {
            self.slots.shrink_to(READ_AHEAD_SLOTS / 4);
        }
        Some(item)
    }

    /// What to ask the store for. It may span entries that are in memory or in flight.
    pub fn range_to_read(&self) -> Option<Range<Position>> {
        let mut ranges = self.slots.iter().take(READ_AHEAD_SLOTS).filter_map(Slot::range_to_read);
        let first = ranges.next()?;
        Some(first.start..ranges.next_back().map_or(first.end, |last| last.end))
    }

    /// Takes what it lacks from `page`, which holds every stored entry in `covered`.
    pub fn fill(&mut self, covered: Range<Position>, page: Vec<Item>, usage: &mut Usage) {
        let mut page = page.into_iter().peekable();
        let mut filled = Vec::new();
        while let Some(slot) = self.slots.pop_front_if(|slot| slot.start() < covered.end) {
            while page.next_if(|read| read.position() < slot.start()).is_some() {}
            match slot {
                Slot::Item(mut item) => {
                    if item.body.is_none()
                        && let Some(read) = page.next_if(|read| read.entry.key == item.entry.key)
                    {
                        usage.remove(&item);
                        item.body = read.body;
                        usage.add(&item);
                    }
                    filled.push(Slot::Item(item));
                }
                Slot::Paged(range) => {
                    while let Some(read) = page.next_if(|read| read.position() < range.end) {
                        usage.stored_count -= 1;
                        usage.add(&read);
                        filled.push(Slot::Item(read));
                    }
                    if covered.end < range.end {
                        filled.push(Slot::Paged(covered.end..range.end));
                    }
                }
            }
        }
        filled.into_iter().rev().for_each(|slot| self.slots.push_front(slot));
    }

    pub fn drop_stored_bodies(&mut self, usage: &mut Usage) {
        for slot in &mut self.slots {
            match slot {
                Slot::Item(item) if item.is_stored => drop(usage.take_body(item)),
                _ => {}
            }
        }
    }
}
