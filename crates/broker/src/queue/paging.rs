//! Decides which messages that are on disk are also in memory.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use ferrymq_message::Priority;
use ferrymq_store::{Backlog, BacklogQuery, Entry, EntryKey, Position};
use foldhash::HashSet;

use super::consumer::Consumer;
use super::{Home, Item, Lifetime, Queue};
use crate::reading::Homes;

/// The most that one queue keeps of new messages that the store has too. Pages may add as much.
const MAX_WINDOW_BYTES: u64 = 8 << 20;
pub(super) const PAGE_ENTRIES: usize = 1000;
const PAGE_BYTES: u64 = 1 << 20;
/// While memory is tight, many queues may each be holding a page.
const TIGHT_PAGE_BYTES: u64 = 64 << 10;
const REMEMBERED_PAGES: usize = 32;

/// A clone is held for as long as the disk has not been told of a change to a queue's entries.
#[derive(Clone, Default)]
pub(crate) struct Unwritten(Arc<()>);

impl Unwritten {
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Default)]
pub(super) struct Paging {
    pub is_asking: bool,
    pub question_count: usize,
    /// The earliest message that has come back since the last question.
    pub rewound_to: Option<Position>,
    /// What transactions have. Each may come back, so no paged range may span its place.
    pub lent: HashSet<EntryKey>,
    pub unwritten: Unwritten,
    /// The latest pages. What a search has left of them makes way for the next.
    loaded: VecDeque<(Priority, Range<Position>)>,
    /// The fewest slots without a body that there have been since they were last joined.
    fewest_fragments: usize,
}

impl Queue {
    pub fn recover(&mut self, backlog: Backlog) {
        self.usage.stored_count += backlog.count;
        self.expiry.note(backlog.earliest_expiry);
        self.lane(backlog.priority)
            .push_paged(backlog.from..backlog.until, backlog.earliest_expiry);
        if let Some(index) = &mut self.last_values {
            index.expect(backlog.priority, backlog.from..backlog.until);
        }
        self.purge_if_unattended();
    }

    /// Positions must increase from one push to the next.
    pub fn push(&mut self, item: Item) {
        self.totals.count_arrival(item.entry.size_bytes.into());
        let Entry { key, expires_at, .. } = item.entry;
        self.expiry.note(expires_at);
        if let Some(index) = &mut self.last_values {
            index.note(&item, self.formats);
        }
        let is_worth_keeping =
            || (item.home == Home::Store && !self.is_cache_full()) || self.can_deliver_at_once();
        if item.is_on_disk() && (item.body.is_none() || !is_worth_keeping()) {
            self.date_if_first(&item);
            self.usage.add_unread(&item);
            self.lane(key.priority()).push_paged(key.position()..key.position() + 1, expires_at);
        } else {
            self.usage.add(&item);
            self.lane(key.priority()).insert(item);
        }
    }

    /// Takes the page that [`Queue::dispatch`] asked for.
    pub fn fill(&mut self, from: EntryKey, next: Position, page: Vec<Item>) {
        self.paging.is_asking = false;
        self.paging.loaded.push_back((from.priority(), from.position()..next));
        let lane = self.lane_index(from.priority());
        self.lanes[lane].fill(from.position()..next, page, &mut self.usage);
    }

    /// Makes room for a page from `from` on, and says what to read.
    pub(super) fn page_query(&mut self, from: EntryKey, max_entries: usize) -> BacklogQuery {
        while (self.usage.cached_bytes >= 2 * self.window_bytes()
            || self.budget.is_tight()
            || self.paging.loaded.len() >= REMEMBERED_PAGES)
            && let Some((priority, range)) = self.paging.loaded.pop_front()
        {
            let lane = self.lane_index(priority);
            self.lanes[lane].page_out(range, &mut self.usage);
        }
        let page_bytes = if self.budget.is_tight() { TIGHT_PAGE_BYTES } else { PAGE_BYTES };
        BacklogQuery {
            queue: self.binding.queue,
            from,
            until: self.lane(from.priority()).end_of_read(from.position()),
            max_entries,
            max_bytes: page_bytes.min(self.window_bytes()),
        }
    }

    pub(super) fn homes(&self) -> Homes {
        match (self.usage.stored_count, self.usage.spooled_count) {
            (_, 0) => Homes::Store,
            (0, _) => Homes::Spool,
            _ => Homes::Both,
        }
    }

    pub(super) fn page_out_unattended(&mut self) {
        if self.usage.cached_bytes > 0 && !self.budget.is_ample() {
            // While the oldest can still be dated without a read.
            self.known_age(self.changed_at);
            self.lanes.iter_mut().for_each(|lane| lane.page_out(0..Position::MAX, &mut self.usage));
        }
    }

    pub(super) fn is_cache_full(&self) -> bool {
        let is_short = if self.consumers.is_empty() {
            !self.budget.is_ample()
        } else {
            self.budget.is_tight()
        };
        is_short || self.usage.cached_bytes >= self.window_bytes()
    }

    /// Each message that is taken from the middle of a backlog leaves a gap between two slots.
    /// A gap may be closed once no read can show what was in it.
    pub(super) fn coalesce(&mut self) {
        let fragments = self.fragment_count();
        self.paging.fewest_fragments = self.paging.fewest_fragments.min(fragments);
        let is_worth_it = (fragments - self.paging.fewest_fragments) * 4 > self.slot_count().max(8);
        if !is_worth_it || self.paging.is_asking || Arc::strong_count(&self.paging.unwritten.0) > 1
        {
            return;
        }
        // Pairs with the release of the last clone, which follows its append.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        let in_flight = self.consumers.iter().flat_map(|consumer| &consumer.in_flight);
        let in_flight = in_flight.map(|(_, item)| item.entry.key);
        let mut away: Vec<_> = in_flight.chain(self.paging.lent.iter().copied()).collect();
        away.sort_unstable();
        for lane in &mut self.lanes {
            let its = away.iter().filter(|key| key.priority() == lane.priority);
            // What a browser has seen is still on disk, but it never looks back.
            let until = match (self.lifetime, self.consumers.first()) {
                (Lifetime::Snapshot, browser) => {
                    browser.map_or(0, |it| it.cursors[usize::from(lane.priority.level())])
                }
                _ => Position::MAX,
            };
            lane.coalesce(until, &Vec::from_iter(its.map(|key| key.position())));
        }
        self.paging.fewest_fragments = self.fragment_count();
    }

    /// Bodies in flight make it seem smaller.
    fn fragment_count(&self) -> usize {
        self.slot_count().saturating_sub(self.usage.body_count as usize)
    }

    fn window_bytes(&self) -> u64 {
        self.limit_bytes.min(MAX_WINDOW_BYTES)
    }

    fn can_deliver_at_once(&self) -> bool {
        self.holds.is_empty()
            && !self.is_waited_in()
            && self.consumers.iter().any(Consumer::has_credit)
    }
}
