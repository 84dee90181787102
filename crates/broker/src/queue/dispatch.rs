//! Hands visible messages to consumers with credit: by priority, and then in turn.
//!
//! Each consumer remembers how far it has passed over messages that are not for it, so that it
//! looks at each one once, at any depth. A long search yields, and resumes in a later turn.

use std::sync::Arc;

use ferrymq_message::{Field, Operand, RoutingType, Timestamp};
use ferrymq_store::{EntryKey, Position};

use super::lane::Slot;
use super::seeking::Want;
use super::{Home, Item, Lifetime, Queue};
use crate::budget::ENTRY_BYTES;
use crate::dead_letters::Cause;
use crate::effects::Effects;
use crate::{Credit, Delivery, EventKind, Notice};

/// How many messages one dispatch may pass over.
const SEARCH_STEPS: usize = 4096;

#[derive(Clone, Copy)]
struct Found {
    consumer: usize,
    lane: usize,
    position: Position,
}

enum Search {
    Found(Found),
    OnDisk(EntryKey),
    Nothing,
    OutOfSteps,
}

impl Queue {
    /// Follows every change.
    pub fn dispatch(&mut self, now: Timestamp, effects: &mut Effects) {
        self.end_delays(self.purge.is_none().then_some(now), effects);
        self.coalesce();
        let purging_at = self.continue_purge(effects);
        let pruning_at = self.prune(effects);
        let claiming_at = if self.claims.is_empty() { None } else { self.pursue_claims(effects) };
        self.is_rebalancing = self.is_rebalancing && self.away_count() > self.delays.count();
        let mut wanted = match self.has_pools {
            true => self.deliver_with_pools(now, effects),
            false => self.deliver_all(now, effects),
        };
        wanted.extend(purging_at.or(pruning_at).or(claiming_at).map(Want::Page));
        wanted.extend(self.sweep(now, effects).map(Want::Expired));
        self.ask_disk(&wanted, now, effects);
        self.watch_pace(now, effects);
        self.evict_overflow(effects);
        self.set_timer(now, effects);
        self.changed_at = now;
        self.unattended_since =
            self.consumers.is_empty().then(|| self.unattended_since.unwrap_or(now));
        let in_flight: usize = self.consumers.iter().map(|it| it.in_flight.len()).sum();
        let entries = ((self.slot_count() + in_flight) as u64 + self.lent_count as u64)
            .min(self.usage.count());
        self.charge.resize(entries * ENTRY_BYTES + self.last_value_bytes());
        self.count_unpaged();
    }

    /// Returns where consumers wait for the disk.
    pub(super) fn deliver_all(&mut self, now: Timestamp, effects: &mut Effects) -> Vec<Want> {
        let (mut steps, mut wanted) = (SEARCH_STEPS, Vec::new());
        if self.starts_at.is_some_and(|starts_at| starts_at <= now || self.has_enough_consumers()) {
            self.starts_at = None;
        }
        while self.purge.is_none()
            && !self.is_pruning
            && self.deliver_one(now, &mut steps, &mut wanted, effects)
        {
            wanted.clear();
        }
        wanted
    }

    /// A consumer counts from its first credit, or the others would take everything before it.
    fn has_enough_consumers(&self) -> bool {
        let ready =
            self.consumers.iter().filter(|it| it.credit != Credit::default() || it.pool.is_some());
        let count = self.policy.consumers_before_dispatch as usize;
        count > 0 && ready.count() >= count
    }

    /// If nobody can be served, `wanted` says where consumers wait for the disk.
    fn deliver_one(
        &mut self,
        now: Timestamp,
        steps: &mut usize,
        wanted: &mut Vec<Want>,
        effects: &mut Effects,
    ) -> bool {
        if let Some(position) = self.rewind_to.take() {
            self.consumers.iter_mut().for_each(|consumer| consumer.rewind(position));
        }
        let hidden_from = self.hidden_from();
        let is_visible = |position| position < hidden_from;
        if self.starts_at.is_some()
            || self.is_rebalancing
            || self.is_paused
            || !self.lanes.iter().any(|lane| lane.first_position().is_some_and(is_visible))
        {
            self.consumers.iter_mut().for_each(|consumer| consumer.answer_drain(effects));
            return false;
        }

        let count = self.consumers.len();
        let is_strict = self.policy.has_strict_order_dispatch;
        let turn = if is_strict { 0 } else { self.next_turn.min(count) };
        for tier in 0..self.consumer_priorities.len() {
            // It has the better claim, and its session soon grants more bytes or revokes credit.
            let mut is_someone_writing = false;
            for index in (turn..count).chain(0..turn) {
                let consumer = &mut self.consumers[index];
                if consumer.priority != self.consumer_priorities[tier] || !consumer.wants_messages()
                {
                    continue;
                } else if self.exclusive.is_some_and(|only| only != consumer.id) {
                    consumer.answer_drain(effects);
                    continue;
                } else if !consumer.has_credit() && is_strict {
                    return false;
                } else if !consumer.has_credit() {
                    is_someone_writing = true;
                    continue;
                }
                match self.search(index, now, steps, effects) {
                    Search::Found(found) => {
                        let Found { consumer: index, lane, position } =
                            self.spread_group(found, now, steps, effects);
                        let item = self.take_for_delivery(index, lane, position);
                        self.deliver(item, index, now, effects);
                        return true;
                    }
                    Search::OnDisk(key) => wanted.push(Want::Delivery(index, key)),
                    Search::Nothing => self.consumers[index].answer_drain(effects),
                    Search::OutOfSteps => {
                        let consumer = &self.consumers[index];
                        effects.wakers.extend(consumer.mailbox.resume_later(consumer.id));
                    }
                }
            }
            if is_someone_writing {
                break;
            }
        }
        false
    }

    /// A new group goes to the consumer that has the fewest. If that has an older message to take
    /// first, it is served that one.
    fn spread_group(
        &mut self,
        found: Found,
        now: Timestamp,
        steps: &mut usize,
        effects: &mut Effects,
    ) -> Found {
        let Found { consumer: index, lane, position } = found;
        let spreads = self.consumers.len() > 1
            && self.exclusive.is_none()
            && self.policy.uses_consumer_priority
            && !self.policy.has_strict_order_dispatch;
        let is_new_group = |(_, slot): (_, &Slot)| matches!(slot, Slot::Item(item) if self.groups.of(item).is_some_and(|it| !self.groups.has_owner(it)));
        if !spreads || !self.lanes[lane].next_from(position).is_some_and(is_new_group) {
            return found;
        }
        let (priority, load) = (self.consumers[index].priority, |index: usize| {
            self.groups.count_of(self.consumers[index].id)
        });
        let rivals = (0..self.consumers.len()).filter(|it| {
            self.consumers[*it].priority == priority && self.consumers[*it].has_credit()
        });
        let Some(rival) = rivals.min_by_key(|it| load(*it)).filter(|it| load(*it) < load(index))
        else {
            return found;
        };
        match self.search(rival, now, steps, effects) {
            Search::Found(first) => first,
            _ => found,
        }
    }

    fn search(
        &mut self,
        index: usize,
        now: Timestamp,
        steps: &mut usize,
        effects: &mut Effects,
    ) -> Search {
        let (hidden_from, has_groups) = (self.hidden_from(), self.is_shared());
        for lane in 0..self.lanes.len() {
            let priority = self.lanes[lane].priority;
            while let consumer = &mut self.consumers[index]
                && let cursor = &mut consumer.cursors[usize::from(priority.level())]
                && let Some((position, slot)) = self.lanes[lane].next_from(*cursor)
                && position < hidden_from
            {
                *cursor = position;
                let on_disk = Search::OnDisk(EntryKey::new(priority, position));
                let Slot::Item(item) = slot else { return on_disk };
                let has_expired = item.has_expired(now);
                let group = self.groups.of(item).filter(|_| has_groups);
                if !has_expired
                    && !consumer.refused.contains(&position)
                    && consumer.correlation.is_none_or(|it| item.entry.correlation == Some(it))
                    && !group.is_some_and(|it| self.groups.withholds(it, consumer.id, position))
                {
                    let Some(body) = &item.body else { return on_disk };
                    if consumer.selector.as_ref().is_none_or(|selector| {
                        self.formats.selects(selector, &body.message, Some(&item.entry))
                    }) {
                        return Search::Found(Found { consumer: index, lane, position });
                    }
                }
                if has_expired {
                    let item = self.lanes[lane].take(position);
                    self.discard(item, Cause::Expired, effects);
                } else {
                    *cursor = position + 1;
                    consumer.passed_count = consumer.passed_count.saturating_add(1);
                }
                let Some(fewer) = steps.checked_sub(1) else { return Search::OutOfSteps };
                *steps = fewer;
            }
        }
        Search::Nothing
    }

    fn deliver(&mut self, mut item: Item, index: usize, now: Timestamp, effects: &mut Effects) {
        let is_first_of_group = self.follow_group(&item, index);
        let is_body_needed = self.lifetime == Lifetime::Lasting
            && (!(item.is_on_disk() && self.is_cache_full())
                || self.reporter.wants(EventKind::Consumed));
        let is_body_needed = is_body_needed | self.takes_back | self.shows_acknowledgements;
        let body = if is_body_needed { item.body.clone() } else { self.usage.take_body(&mut item) };
        let message = body.expect("only items with a body are found");

        if item.home == Home::Spool && self.lifetime == Lifetime::Subscription {
            // If it is delivered again, that is from memory.
            self.remove_from_disk(&item, effects);
            self.usage.remove(&item);
            item.home = Home::Memory;
            self.usage.add(&item);
        }
        let first_mark = if is_first_of_group { self.mark_first(&item) } else { None };
        self.next_turn = index + 1;
        self.totals.dispatched += 1;
        self.time_wait(&message, now);
        let consumer = &mut self.consumers[index];
        if self.lifetime != Lifetime::Snapshot {
            self.reporter.message_with(
                EventKind::Dispatched,
                &message,
                &item.entry.overlay,
                |it| {
                    it.consumer = Some(Arc::clone(&consumer.facts));
                },
            );
        }
        if consumer.in_flight.is_empty() {
            consumer.pulse.quiet_since = now;
        }
        consumer.delivered += 1;
        (consumer.is_exhausted, consumer.passed_count) = (false, 0);
        let tag = consumer.sent.messages;
        consumer.sent.messages += 1;
        consumer.sent.bytes += message.whole_cost_bytes();
        consumer.is_draining &= consumer.wants_messages();
        let delivery = Delivery {
            foreign: None,
            consumer: consumer.id,
            tag,
            message,
            delivery_count: item.entry.delivery_count,
            expires_at: item.entry.expires_at,
            overlay: first_mark.or_else(|| item.entry.overlay.clone()),
            is_first_of_group,
        };
        consumer.in_flight.push_back((tag, item));
        effects.wakers.extend(consumer.mailbox.post(Notice::Delivery(delivery)));
    }

    fn follow_group(&mut self, item: &Item, index: usize) -> bool {
        let (Some(group), Some(body), true) = (self.groups.of(item), &item.body, self.is_shared())
        else {
            return false;
        };
        let in_flight = self.consumers.iter().flat_map(|consumer| &consumer.in_flight);
        let pruned = self.groups.prune(in_flight.map(|(_, item)| item).chain([item]));
        self.rewind(pruned);

        let is_first = self.groups.assign(group, self.consumers[index].id, item.position());
        if matches!(self.formats.field(&body.message, Field::GroupSequence), Operand::Int(..0)) {
            let closed = self.groups.close(group);
            self.rewind(closed);
        }
        is_first
    }

    /// Whether consumers compete for its messages.
    pub(super) fn is_shared(&self) -> bool {
        self.lifetime == Lifetime::Lasting
            && (self.binding.destination.routing == RoutingType::Anycast
                || self.is_shared_subscription)
    }
}
