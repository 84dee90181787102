//! Finds waiting messages for an operator, a round at a time, whichever consumer they are meant for.

use std::sync::Arc;

use ferrymq_message::MessageId;
use ferrymq_store::{EntryKey, MessageTest, Position};

use super::lane::{Lane, Slot};
use super::{Item, Lifetime, Queue};
use crate::Notice;
use crate::effects::Effects;
use crate::mailbox::Mailbox;

/// How many messages one round may look at, with the queue locked.
const ROUND_STEPS: u64 = 1024;
/// The message that crosses it is still in the round.
const ROUND_BYTES: u64 = 1 << 20;

/// It goes back and forth between an errand and the queue.
pub(crate) struct Claim {
    /// It is woken when a round ends, and has one claim at a time.
    pub mailbox: Arc<Mailbox>,
    /// Those yet to be found, in order. Each stands for one entry, since dead letters may share one.
    pub ids: Option<Vec<MessageId>>,
    pub test: MessageTest,
    /// What it finds is then lent, until [`Queue::consume`] or [`Queue::put_back`].
    pub takes: bool,
    /// `None` after the last message.
    pub from: Option<EntryKey>,
    pub until: Position,
    /// How many more it is to find.
    pub wanted: u64,
    pub examined: u64,
    /// Each with its body.
    pub found: Vec<Item>,
    pub is_ready: bool,
}

impl Claim {
    pub fn is_over(&self) -> bool {
        self.from.is_none() || self.wanted == 0 || self.ids.as_ref().is_some_and(Vec::is_empty)
    }

    /// `None` if that takes reading the disk.
    fn chooses(&mut self, slot: &Slot) -> Option<bool> {
        let Slot::Item(Item { entry, body, .. }) = slot else { return None };
        let Ok(index) = self.ids.as_ref().map(|it| it.binary_search(&entry.message)).transpose()
        else {
            return Some(false);
        };
        let message = &body.as_ref()?.message;
        let is_chosen = (self.test)(entry, message);
        if let (true, Some(ids), Some(index)) = (is_chosen, &mut self.ids, index) {
            ids.remove(index);
        }
        Some(is_chosen)
    }
}

impl Queue {
    /// What arrives from now on has this position or a later one.
    pub fn end_of_waiting(&self) -> Position {
        self.lanes.iter().map(Lane::end).max().unwrap_or(0).min(self.hidden_from())
    }

    /// Starts a round.
    pub fn claim(&mut self, claim: Claim) {
        self.claims.push(Claim { is_ready: false, ..claim });
    }

    /// Hands back a claim whose round has ended.
    pub fn collect_claim(&mut self, mailbox: &Arc<Mailbox>) -> Option<Claim> {
        self.remove_claim(|it| Arc::ptr_eq(&it.mailbox, mailbox) && it.is_ready)
    }

    pub fn withdraw_claim(&mut self, mailbox: &Arc<Mailbox>) {
        if let Some(Claim { takes: true, found, .. }) =
            self.remove_claim(|it| Arc::ptr_eq(&it.mailbox, mailbox))
        {
            found.into_iter().for_each(|item| self.put_back(item));
        }
    }

    /// It has not been delivered, and does not count as that.
    pub fn put_back(&mut self, item: Item) {
        let (lane, position) = (self.lane_index(item.entry.key.priority()), item.position());
        self.end_item_loan(&item);
        self.reinsert(item);
        // The rest of its page may have made way for another by now.
        if self.is_cache_full() && self.lifetime == Lifetime::Lasting {
            self.lanes[lane].page_out(position..position + 1, &mut self.usage);
        }
    }

    fn remove_claim(&mut self, is_it: impl Fn(&Claim) -> bool) -> Option<Claim> {
        self.claims.iter().position(is_it).map(|index| self.claims.remove(index))
    }

    /// Returns where one of them waits for the disk, if any does.
    pub(super) fn pursue_claims(&mut self, effects: &mut Effects) -> Option<EntryKey> {
        let (mut claims, mut wanted) = (std::mem::take(&mut self.claims), None);
        for claim in claims.iter_mut().filter(|it| !it.is_ready) {
            let examined_before = claim.examined;
            claim.from = claim.from.and_then(|from| self.search_for(claim, from, effects));
            claim.is_ready = claim.is_over() || claim.examined > examined_before;
            match claim.is_ready {
                true => effects.wakers.extend(claim.mailbox.post(Notice::Room)),
                false => wanted = wanted.or(claim.from),
            }
        }
        self.claims = claims;
        wanted
    }

    /// Returns where it has stopped, unless that is the end.
    fn search_for(
        &mut self,
        claim: &mut Claim,
        from: EntryKey,
        effects: &mut Effects,
    ) -> Option<EntryKey> {
        let (last_step, mut found_bytes) = (claim.examined + ROUND_STEPS, 0);
        let first_lane = self.lanes.partition_point(|lane| lane.priority > from.priority());
        for lane in first_lane..self.lanes.len() {
            let priority = self.lanes[lane].priority;
            let mut cursor = if priority == from.priority() { from.position() } else { 0 };
            while let Some((position, slot)) = self.lanes[lane].next_from(cursor)
                && position < claim.until
            {
                let goes_on =
                    !claim.is_over() && claim.examined < last_step && found_bytes < ROUND_BYTES;
                let Some(is_chosen) = goes_on.then(|| claim.chooses(slot)).flatten() else {
                    return Some(EntryKey::new(priority, position));
                };
                (cursor, claim.examined) = (position + 1, claim.examined + 1);
                if is_chosen && let Slot::Item(item) = slot {
                    found_bytes += item.body.as_ref().map_or(0, |body| body.cost_bytes());
                    claim.wanted -= 1;
                    claim.found.push(item.clone());
                }
                if self.lifetime == Lifetime::Snapshot {
                    // It never looks back.
                    self.drop_waiting(lane, position, effects);
                } else if is_chosen && claim.takes {
                    let item = self.lanes[lane].take(position);
                    self.forget_last_value(&item);
                    self.lend_item(&item);
                }
            }
        }
        None
    }
}
