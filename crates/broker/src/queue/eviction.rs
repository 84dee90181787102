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
        while self.slot_count() as u64 > allowed {
            for key in self.choose_victims() {
                let item = self.lane(key.priority()).take(key.position());
                self.report_eviction(&item);
                self.discard(item, Cause::Evicted, effects);
            }
        }
    }

    /// At least one, unless the queue is empty.
    fn choose_victims(&self) -> Vec<EntryKey> {
        let items = self.lanes.iter().flat_map(Lane::items);
        let firsts = self.lanes.iter().filter_map(|lane| lane.items().next());
        let oldest = firsts.min_by_key(|item| item.position());
        let victims = match &self.policy.eviction {
            Eviction::Oldest => Vec::new(),
            Eviction::OldestOfLowestPriority => {
                let priority =
                    |item: &Item| item.body.as_ref().map(|it| it.message.header.priority);
                Vec::from_iter(items.min_by_key(|item| (priority(item), item.position())))
            }
            Eviction::UniqueProperty(name) => self.superseded(items.collect(), name),
        };
        let victims = if victims.is_empty() { Vec::from_iter(oldest) } else { victims };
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
