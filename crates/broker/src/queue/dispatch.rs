//! Hands visible messages to consumers with credit, in turn.

use ferrymq_message::Timestamp;
use ferrymq_store::{BacklogQuery, EntryKey, Position};

use super::{Item, Lifetime, Queue};
use crate::budget::ENTRY_BYTES;
use crate::dead_letter::Cause;
use crate::effects::Effects;
use crate::{Delivery, Notice};

const PAGE_ENTRIES: usize = 1000;
const PAGE_BYTES: u64 = 1 << 20;
/// While memory is tight, many queues may each be holding a page.
const TIGHT_PAGE_BYTES: u64 = 64 << 10;

impl Queue {
    /// Follows every change.
    pub fn dispatch(&mut self, now: Timestamp, effects: &mut Effects) {
        loop {
            let Some(lane) = self.first_visible_lane() else {
                self.answer_drains(effects);
                break;
            };
            let Some(consumer) = self.next_with_credit() else { break };
            match self.lanes[lane].pop() {
                Some(item) if item.has_expired(now) => self.discard(item, Cause::Expired, effects),
                Some(item) => self.deliver(item, consumer, effects),
                None => break self.read_page(lane, effects),
            }
        }
        self.charge.resize((self.usage.stored_count + self.usage.unstored_count) * ENTRY_BYTES);
    }

    fn first_visible_lane(&self) -> Option<usize> {
        let hidden_from = self.holds.front().copied().unwrap_or(Position::MAX);
        let is_visible = |position| position < hidden_from;
        self.lanes.iter().position(|lane| lane.first_position().is_some_and(is_visible))
    }

    fn next_with_credit(&self) -> Option<usize> {
        let turn = self.next_turn.min(self.consumers.len());
        (turn..self.consumers.len()).chain(0..turn).find(|at| self.consumers[*at].has_credit())
    }

    fn deliver(&mut self, mut item: Item, index: usize, effects: &mut Effects) {
        let is_body_needed = match self.lifetime {
            Lifetime::Subscription => false,
            Lifetime::Lasting => !item.is_stored || self.has_cache_room(),
        };
        let body = if is_body_needed { item.body.clone() } else { self.usage.take_body(&mut item) };
        let message = body.expect("a lane pops only items with a body");

        self.next_turn = index + 1;
        let consumer = &mut self.consumers[index];
        let tag = consumer.sent.messages;
        consumer.sent.messages += 1;
        consumer.sent.bytes += message.cost_bytes();
        consumer.is_draining &= consumer.wants_messages();
        let delivery = Delivery {
            consumer: consumer.id,
            tag,
            message,
            delivery_count: item.entry.delivery_count,
            overlay: item.entry.overlay.clone(),
        };
        consumer.in_flight.push_back((tag, item));
        effects.wakers.extend(consumer.mailbox.post(Notice::Delivery(delivery)));
    }

    fn read_page(&mut self, lane: usize, effects: &mut Effects) {
        let lane = &self.lanes[lane];
        if !self.is_reading
            && let Some(range) = lane.range_to_read()
        {
            self.is_reading = true;
            let page_bytes = if self.budget.is_tight() { TIGHT_PAGE_BYTES } else { PAGE_BYTES };
            effects.reads.push(BacklogQuery {
                queue: self.binding.queue,
                from: EntryKey::new(lane.priority, range.start),
                until: range.end,
                max_entries: PAGE_ENTRIES,
                max_bytes: page_bytes.min(self.window_bytes()),
            });
        }
    }

    fn answer_drains(&mut self, effects: &mut Effects) {
        for consumer in self.consumers.iter_mut().filter(|consumer| consumer.is_draining) {
            consumer.is_draining = false;
            consumer.credit.messages = consumer.sent.messages;
            effects.wakers.extend(consumer.mailbox.post(Notice::Drained(consumer.id)));
        }
    }
}
