//! Finds one waiting message for an operator, whichever consumer it is meant for.

use std::sync::Arc;
use std::task::Poll;

use ferrymq_message::{MessageId, Priority};
use ferrymq_store::EntryKey;

use super::lane::Slot;
use super::{Item, Queue};
use crate::Notice;
use crate::effects::Effects;
use crate::mailbox::Mailbox;

pub(super) struct Claim {
    /// It is woken when the search ends, and has one claim at a time.
    mailbox: Arc<Mailbox>,
    message: MessageId,
    /// Otherwise the message stays in its place.
    takes: bool,
    progress: Progress,
}

enum Progress {
    SearchingFrom(EntryKey),
    Ended(Option<Item>),
}

impl Queue {
    /// If it `takes`, what it finds is lent, until [`Queue::consume`] or [`Queue::put_back`].
    pub fn claim(&mut self, message: MessageId, takes: bool, mailbox: &Arc<Mailbox>) {
        let progress = Progress::SearchingFrom(EntryKey::new(Priority::HIGHEST, 0));
        self.claims.push(Claim { mailbox: Arc::clone(mailbox), message, takes, progress });
    }

    /// Ends a claim whose search is over. An item has its body.
    pub fn collect_claim(&mut self, mailbox: &Arc<Mailbox>) -> Poll<Option<Item>> {
        let has_ended = |it: &Claim| matches!(it.progress, Progress::Ended(_));
        match self.remove_claim(|it| Arc::ptr_eq(&it.mailbox, mailbox) && has_ended(it)) {
            Some(Claim { progress: Progress::Ended(found), .. }) => Poll::Ready(found),
            _ => Poll::Pending,
        }
    }

    pub fn withdraw_claim(&mut self, mailbox: &Arc<Mailbox>) {
        if let Some(Claim { takes: true, progress: Progress::Ended(Some(item)), .. }) =
            self.remove_claim(|it| Arc::ptr_eq(&it.mailbox, mailbox))
        {
            self.put_back(item);
        }
    }

    /// It has not been delivered, and does not count as that.
    pub fn put_back(&mut self, item: Item) {
        self.end_item_loan(&item);
        self.reinsert(item);
    }

    fn remove_claim(&mut self, is_it: impl Fn(&Claim) -> bool) -> Option<Claim> {
        self.claims.iter().position(is_it).map(|index| self.claims.remove(index))
    }

    /// Returns where one of them waits for the disk, if any does.
    pub(super) fn pursue_claims(&mut self, effects: &mut Effects) -> Option<EntryKey> {
        let (mut claims, mut wanted) = (std::mem::take(&mut self.claims), None);
        for claim in &mut claims {
            let Progress::SearchingFrom(from) = claim.progress else { continue };
            claim.progress = self.search_for(claim, from);
            match claim.progress {
                Progress::SearchingFrom(key) => wanted = wanted.or(Some(key)),
                Progress::Ended(_) => effects.wakers.extend(claim.mailbox.post(Notice::Room)),
            }
        }
        self.claims = claims;
        wanted
    }

    fn search_for(&mut self, claim: &Claim, from: EntryKey) -> Progress {
        let hidden_from = self.hidden_from();
        for lane in self.lanes.iter_mut().filter(|it| it.priority <= from.priority()) {
            let mut cursor = if lane.priority == from.priority() { from.position() } else { 0 };
            while let Some((position, slot)) = lane.next_from(cursor)
                && position < hidden_from
            {
                match slot {
                    Slot::Item(item) if item.entry.message != claim.message => {
                        cursor = position + 1
                    }
                    Slot::Item(Item { body: None, .. }) | Slot::Paged { .. } => {
                        return Progress::SearchingFrom(EntryKey::new(lane.priority, position));
                    }
                    Slot::Item(item) if !claim.takes => return Progress::Ended(Some(item.clone())),
                    Slot::Item(_) => {
                        let item = lane.take(position);
                        self.forget_last_value(&item);
                        self.lend_item(&item);
                        return Progress::Ended(Some(item));
                    }
                }
            }
        }
        Progress::Ended(None)
    }
}
