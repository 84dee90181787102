//! Decides which stored messages are in memory, and asks the store for the others.

use std::collections::VecDeque;
use std::ops::Range;

use ferrymq_message::Priority;
use ferrymq_store::{Backlog, BacklogQuery, Entry, EntryKey, Position};

use super::consumer::Consumer;
use super::{Item, Queue};
use crate::effects::Effects;

/// The most that one queue keeps of new messages that the store has too. Pages may add as much.
const MAX_WINDOW_BYTES: u64 = 8 << 20;
const PAGE_ENTRIES: usize = 1000;
const PAGE_BYTES: u64 = 1 << 20;
/// While memory is tight, many queues may each be holding a page.
const TIGHT_PAGE_BYTES: u64 = 64 << 10;
const REMEMBERED_PAGES: usize = 32;

#[derive(Default)]
pub(super) struct Paging {
    is_reading: bool,
    read_count: usize,
    /// The latest pages. What a search has left of them makes way for the next.
    loaded: VecDeque<(Priority, Range<Position>)>,
}

impl Queue {
    pub fn recover(&mut self, backlog: Backlog) {
        self.usage.stored_count += backlog.count;
        self.expiry.note(backlog.earliest_expiry);
        self.lane(backlog.priority)
            .push_paged(backlog.from..backlog.until, backlog.earliest_expiry);
    }

    /// Positions must increase from one push to the next.
    pub fn push(&mut self, item: Item) {
        self.totals.count_arrival(item.entry.size_bytes.into());
        let Entry { key, expires_at, .. } = item.entry;
        self.expiry.note(expires_at);
        let is_worth_keeping = || !self.is_cache_full() || self.can_deliver_at_once();
        if item.is_stored && (item.body.is_none() || !is_worth_keeping()) {
            self.usage.stored_count += 1;
            self.lane(key.priority()).push_paged(key.position()..key.position() + 1, expires_at);
        } else {
            self.usage.add(&item);
            self.lane(key.priority()).insert(item);
        }
    }

    /// Takes the answer to the read that [`Queue::dispatch`] asked for.
    pub fn fill(&mut self, from: EntryKey, next: Position, page: Vec<Item>) {
        self.paging.is_reading = false;
        self.paging.loaded.push_back((from.priority(), from.position()..next));
        let lane = self.lane_index(from.priority());
        self.lanes[lane].fill(from.position()..next, page, &mut self.usage);
    }

    /// One read at a time, for each of those who wait in turn.
    pub(super) fn read_page(&mut self, wanted: &[EntryKey], effects: &mut Effects) {
        if wanted.is_empty() || std::mem::replace(&mut self.paging.is_reading, true) {
            return;
        }
        while (self.usage.cached_bytes >= 2 * self.window_bytes()
            || self.budget.is_tight()
            || self.paging.loaded.len() >= REMEMBERED_PAGES)
            && let Some((priority, range)) = self.paging.loaded.pop_front()
        {
            let lane = self.lane_index(priority);
            self.lanes[lane].page_out(range, &mut self.usage);
        }

        self.paging.read_count += 1;
        let from = wanted[self.paging.read_count % wanted.len()];
        let page_bytes = if self.budget.is_tight() { TIGHT_PAGE_BYTES } else { PAGE_BYTES };
        let query = BacklogQuery {
            queue: self.binding.queue,
            from,
            until: self.lane(from.priority()).end_of_read(from.position()),
            max_entries: PAGE_ENTRIES,
            max_bytes: page_bytes.min(self.window_bytes()),
        };
        effects.reads.push((self.handle.clone(), query));
    }

    pub(super) fn page_out_if_tight(&mut self) {
        if self.usage.cached_bytes > 0 && self.budget.is_tight() {
            self.lanes.iter_mut().for_each(|lane| lane.page_out(0..Position::MAX, &mut self.usage));
        }
    }

    pub(super) fn is_cache_full(&self) -> bool {
        self.usage.cached_bytes >= self.window_bytes() || self.budget.is_tight()
    }

    fn window_bytes(&self) -> u64 {
        self.limit_bytes.min(MAX_WINDOW_BYTES)
    }

    fn can_deliver_at_once(&self) -> bool {
        self.holds.is_empty()
            && self.lanes.iter().all(|lane| lane.first_position().is_none())
            && self.consumers.iter().any(Consumer::has_credit)
    }
}
