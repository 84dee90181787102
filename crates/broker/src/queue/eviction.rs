//! A subscriber that has fallen behind loses messages, if its policy says so.

use std::sync::Arc;

use ferrymq_store::EntryKey;
use foldhash::HashSet;

use super::lane::Lane;
use super::{Consumer, Item, Lifetime, Queue};
use crate::dead_letters::Cause;
use crate::effects::Effects;
use crate::{EventKind, Eviction, PendingLimit};

impl Consumer {
    pub(super) fn pending_limit(&self, policy: PendingLimit) -> Option<u64> {
        let of_policy = match policy {
            PendingLimit::None => return None,
            PendingLimit::Subscribers => None,
            PendingLimit::Messages(count) => Some(count.into()),
            PendingLimit::ThousandthsOfPrefetch(thousandths) => {
                Some(u64::from(self.prefetch.max(1)) * u64::from(thousandths) / 1000)
            }
        };
        of_policy.into_iter().chain(self.facts.options.pending_limit.map(u64::from)).min()
    }
}

impl Queue {
    pub(super) fn evict_overflow(&mut self, effects: &mut Effects) {
        let (Lifetime::Subscription, [consumer]) = (self.lifetime, &self.consumers[..]) else {
            return;
        };
        let Some(limit) = consumer.pending_limit(self.policy.pending_limit) else { return };
        // One that has not been given credit yet is about to take its prefetch.
        let credit = consumer.credit.messages.max(consumer.prefetch.into());
        let allowed = credit.saturating_sub(consumer.sent.messages).saturating_add(limit);
        while let Some(excess @ 1..) = (self.slot_count() as u64).checked_sub(allowed) {
            for key in self.choose_victims(excess as usize) {
                let item = self.lane(key.priority()).take(key.position());
                self.report_eviction(&item);
                self.discard(item, Cause::Evicted, effects);
            }
        }
    }

    /// Up to `excess` of them, unless more are superseded.
    fn choose_victims(&self, excess: usize) -> Vec<EntryKey> {
        let items = || self.lanes.iter().flat_map(Lane::items);
        let mut victims = match &self.policy.eviction {
            Eviction::Oldest => Vec::new(),
            Eviction::OldestOfLowestPriority => {
                let priority =
                    |item: &Item| item.body.as_ref().map(|it| it.message.header.priority);
                least(items().collect(), excess, |item| (priority(item), item.position()))
            }
            Eviction::UniqueProperty(name) => self.superseded(items().collect(), name),
        };
        if victims.is_empty() {
            let firsts = self.lanes.iter().flat_map(|lane| lane.items().take(excess));
            victims = least(firsts.collect(), excess, Item::position);
        }
        victims.into_iter().map(|item| item.entry.key).collect()
    }

    /// Those with a value of `property` that a newer one has too, the oldest first.
    fn superseded<'a>(&self, mut items: Vec<&'a Item>, property: &str) -> Vec<&'a Item> {
        items.sort_by_key(|item| item.position());
        let mut seen = HashSet::default();
        let newest_first = items.into_iter().rev().filter(|item| {
            let body = item.body.as_ref();
            let value = body.and_then(|it| self.formats.property(&it.message, property).to_text());
            value.is_some_and(|value| !seen.insert(value))
        });
        let mut superseded: Vec<_> = newest_first.collect();
        superseded.reverse();
        superseded
    }

    fn report_eviction(&self, item: &Item) {
        let Some(body) = &item.body else { return };
        self.reporter.message_with(EventKind::Evicted, body, &item.entry.overlay, |event| {
            event.consumer = self.consumers.first().map(|consumer| Arc::clone(&consumer.facts));
            event.evicted_count = self.totals.dropped + 1;
        });
    }
}

/// The `count` least, in order.
fn least<Rank: Ord>(
    mut items: Vec<&Item>,
    count: usize,
    rank: impl Fn(&Item) -> Rank,
) -> Vec<&Item> {
    if count < items.len() {
        items.select_nth_unstable_by_key(count, |item| rank(item));
        items.truncate(count);
    }
    items.sort_by_key(|item| rank(item));
    items
}
