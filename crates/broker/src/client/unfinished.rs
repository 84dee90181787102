//! Sends that have not reached a queue, because they wait for room or for a commit. They are noted
//! where [`Broker::why`](crate::Broker::why) can see them.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use ferrymq_message::{Destination, Timestamp};
use ferrymq_store::TransactionId;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Client, Outgoing};
use crate::broker::now;
use crate::queue::QueueHandle;
use crate::room::Demand;
use crate::{ConnectionFacts, Shortage};

/// Of each kind, for one connection. Further ones go unnoted.
const MAX_NOTES: usize = 64;

/// A connection's sends to one destination find no room.
#[derive(Clone)]
pub(crate) struct Holdup {
    pub connection: Arc<ConnectionFacts>,
    pub destination: Destination,
    pub shortage: Shortage,
    /// The queue that has none, unless it is the whole broker.
    pub queue: Weak<QueueHandle>,
    pub since: Timestamp,
    /// They fail, at once or after a while.
    pub is_refused: bool,
}

/// Under the destination that is sent to and that of the full queue, by the connection's number.
pub(crate) type Holdups = Mutex<HashMap<Destination, BTreeMap<u64, Holdup>>>;

/// A connection's own record of a [`Holdup`], so that asking again takes no lock.
pub(super) struct Held {
    /// The first is the one that is sent to.
    listed_under: Vec<Destination>,
    shortage: Shortage,
    since: Timestamp,
}

/// What a local transaction has sent to one destination.
pub(crate) struct Uncommitted {
    pub transaction: TransactionId,
    pub destination: Destination,
    pub count: u64,
    pub since: Timestamp,
}

impl Client {
    pub(super) fn note_holdup(&mut self, outgoing: &Outgoing, shortage: Shortage) {
        let destination = outgoing.route.destination();
        let known = self.held.iter().find(|it| it.listed_under[0] == *destination);
        if shortage.passes_by_itself() || known.is_some_and(|it| it.shortage == shortage) {
            return;
        }
        let since = known.map_or_else(now, |it| it.since);
        self.end_holdups(Some(destination));
        if self.held.len() >= MAX_NOTES {
            return;
        }
        let blockage = self.broker.blockage(&outgoing.route, Demand::of(&outgoing.message), None);
        let queue = blockage.map(|it| it.queue);
        let mut listed_under = vec![destination.clone()];
        listed_under.extend(queue.as_ref().map(|it| it.binding.destination.clone()));
        listed_under.dedup();
        let holdup = Holdup {
            connection: Arc::clone(&self.facts),
            destination: destination.clone(),
            shortage,
            queue: queue.as_ref().map(Arc::downgrade).unwrap_or_default(),
            since,
            is_refused: self.patience(outgoing).is_some(),
        };
        let mut holdups = self.broker.holdups.lock();
        for key in &listed_under {
            holdups.entry(key.clone()).or_default().insert(self.facts.number, holdup.clone());
        }
        self.held.push(Held { listed_under, shortage, since });
    }

    /// Of sends to one destination, or of all.
    pub(super) fn end_holdups(&mut self, to: Option<&Destination>) {
        let is_over = |held: &mut Held| to.is_none_or(|it| *it == held.listed_under[0]);
        for key in self.held.extract_if(.., is_over).flat_map(|held| held.listed_under) {
            let mut holdups = self.broker.holdups.lock();
            let Some(listed) = holdups.get_mut(&key) else { continue };
            listed.remove(&self.facts.number);
            if listed.is_empty() {
                holdups.remove(&key);
            }
        }
    }

    pub(super) fn note_uncommitted(&self, transaction: TransactionId, to: &Destination) {
        let mut notes = self.mailbox.uncommitted.lock();
        let is_it = |it: &&mut Uncommitted| it.transaction == transaction && it.destination == *to;
        if let Some(note) = notes.iter_mut().rfind(is_it) {
            note.count += 1;
        } else if notes.len() < MAX_NOTES && self.is_open(transaction) {
            notes.push(Uncommitted {
                transaction,
                destination: to.clone(),
                count: 1,
                since: now(),
            });
        }
    }

    pub(super) fn forget_uncommitted(&self, transaction: TransactionId) {
        self.mailbox.uncommitted.lock().retain(|it| it.transaction != transaction);
    }
}
