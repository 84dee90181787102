//! What becomes of a message that has expired, or has been rejected or evicted.

mod addresses;
mod marks;
mod moving;
mod places;
mod target;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use ferrymq_message::Destination;
use ferrymq_store::Record;

use crate::effects::Effects;
use crate::queue::{Home, Item, Pinned, Unwritten};
use crate::reading::{Homes, Place, READ_ROUND_BYTES, READ_ROUND_ENTRIES};
use crate::transaction::Transaction;
use crate::{Broker, EventKind, HeldMessage, Route, Site, subscription_queue_name};
pub(crate) use addresses::mark_origin;
pub use marks::DeadLetterMarks;
pub(crate) use marks::{Marked, ORIGINAL_QUEUE, Origin, generalize};
pub(crate) use places::Places;

#[derive(Debug)]
pub(crate) enum Cause {
    Expired,
    Rejected(Arc<str>),
    Evicted,
    /// It is to be delivered again later.
    Delayed {
        delay_ms: u64,
    },
}

/// It has left its queue, and the disk still has it there.
pub(crate) struct DeadLetter {
    pub source: Pinned,
    /// Whose policy applies. For a subscription of several topics, it is the one that had the message.
    pub site: Site,
    pub item: Item,
    pub cause: Cause,
    pub unwritten: Unwritten,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fate {
    Dropped,
    Redelivered { delay_ms: u64 },
    Moved(Destination),
}

impl DeadLetter {
    /// The one by which the catalogue knows its queue.
    fn queue_name(&self) -> String {
        let name = &*self.source.binding.name;
        let subscriber = self.source.subscriber.as_deref();
        match subscriber.and_then(|it| it.strip_suffix(name)?.strip_suffix(':')) {
            Some(client_id) => subscription_queue_name(Some(client_id), name),
            None => name.split_once("::").map_or(name, |(_, queue)| queue).to_owned(),
        }
    }

    fn removal(&self) -> Option<Record<'static>> {
        self.item.is_stored().then(|| Record::Removed(self.source.id(), self.item.entry.key))
    }

    fn remove_from_disk(&self, effects: &mut Effects) {
        let removal = Record::Removed(self.source.id(), self.item.entry.key);
        effects.write(self.item.home, removal, &self.unwritten);
    }

    fn events(&self, fate: &Fate) -> impl Iterator<Item = EventKind> + use<> {
        let expired = matches!(self.cause, Cause::Expired).then_some(EventKind::Expired);
        expired.into_iter().chain(matches!(fate, Fate::Moved(_)).then_some(EventKind::DeadLettered))
    }
}

/// A queue that a stored entry can simply be pointed at.
fn takes_entries(route: &Route) -> bool {
    route.0.is_plain() && !route.0.is_topic()
}

impl Broker {
    /// If any of this fails the broker has halted, and the store has the messages where they were.
    pub(crate) fn take_dead_letters(
        self: &Arc<Self>,
        letters: Vec<DeadLetter>,
        effects: &mut Effects,
    ) {
        let judged = letters.into_iter().map(|letter| {
            // Its body says which topic it came from, and whether a spooled one is durable.
            let DeadLetter { source, item, .. } = &letter;
            let is_known = !source.has_several_sources
                && (item.home != Home::Spool || item.body.is_some() || source.is_durable);
            (is_known.then(|| self.judge(&letter)), letter)
        });
        self.read_and_dispose(judged.collect(), effects);
    }

    fn judge(&self, letter: &DeadLetter) -> Fate {
        if let Cause::Delayed { delay_ms } = letter.cause {
            return Fate::Redelivered { delay_ms };
        }
        let by_policy = || {
            letter
                .target()
                .inspect(|_| drop(self.provide_queue(letter)))
                .map_or(Fate::Dropped, Fate::Moved)
        };
        self.plugins.judge(letter).unwrap_or_else(by_policy)
    }

    fn judge_by_body(&self, letter: &mut DeadLetter) -> Fate {
        if !letter.source.has_several_sources {
            return self.judge(letter);
        }
        let Item { entry, body, .. } = &letter.item;
        let forwarded_to = entry.overlay.as_ref().map(|it| it.destination.clone().into());
        let sent_to =
            || body.as_ref().and_then(|it| self.formats.of(&it.message)?.destination(&it.message));
        if let Some(target) = forwarded_to.or_else(sent_to) {
            letter.site = Site { policy: self.policy_for(&target), target };
        }
        self.judge(letter)
    }

    /// Most moves need no body. The others' are read a round at a time, which keeps their order.
    fn read_and_dispose(
        self: &Arc<Self>,
        mut rest: VecDeque<(Option<Fate>, DeadLetter)>,
        effects: &mut Effects,
    ) {
        let (mut round, mut unread, mut unread_bytes) = (Vec::new(), Vec::new(), 0);
        while unread.len() < READ_ROUND_ENTRIES
            && unread_bytes < READ_ROUND_BYTES
            && let Some((fate, letter)) = rest.pop_front()
        {
            if letter.item.body.is_none()
                && fate.as_ref().is_none_or(|it| self.needs_body(it, &letter))
            {
                unread_bytes += u64::from(letter.item.entry.size_bytes);
                unread.push(round.len());
            }
            round.push((fate, letter));
        }
        if unread.is_empty() {
            return self.dispose(round, effects);
        }
        let place = |index: &usize| {
            let DeadLetter { source, item, .. } = &round[*index].1;
            let homes = if item.home == Home::Spool { Homes::Spool } else { Homes::Store };
            Place { queue: source.id(), homes, from: item.entry.key, is_exact: true }
        };
        self.read_each(
            unread.iter().map(place).collect(),
            effects,
            move |broker, found, effects| {
                for (index, message) in unread.into_iter().zip(found) {
                    let item = &mut round[index].1.item;
                    item.body =
                        message.map(|it| HeldMessage::new(item.entry.message, it, &broker.memory));
                }
                broker.dispose(round, effects);
                broker.read_and_dispose(rest, effects);
            },
        );
    }

    /// An operator who has set a limit on deliveries may not know that nothing catches the message.
    fn warn_of_drop(&self, letter: &DeadLetter) {
        if let Cause::Rejected(cause) = &letter.cause
            && letter.site.policy.max_delivery_attempts.is_some()
            && self.drop_warned_at.take_turn()
        {
            tracing::warn!(
                "dropped a message of {}: {}; give it a dead-letter address to keep such messages",
                letter.site.target,
                cause.escape_debug(),
            );
        }
    }

    fn needs_body(&self, fate: &Fate, letter: &DeadLetter) -> bool {
        letter.events(fate).any(|kind| self.events.wants(kind))
            || match fate {
                Fate::Dropped => false,
                Fate::Redelivered { .. } => true,
                Fate::Moved(_) if letter.item.home == Home::Spool => true,
                Fate::Moved(target) => {
                    self.dead_letter_route(target, letter).is_ok_and(|it| !takes_entries(&it))
                }
            }
    }

    fn dispose(self: &Arc<Self>, letters: Vec<(Option<Fate>, DeadLetter)>, effects: &mut Effects) {
        let mut by_target: BTreeMap<Destination, Vec<DeadLetter>> = BTreeMap::new();
        let mut redeliveries = Vec::new();
        // A queue that was deleted meanwhile has taken its messages with it.
        for (fate, mut letter) in letters.into_iter().filter(|(_, it)| !it.source.was_deleted()) {
            let fate = fate.unwrap_or_else(|| self.judge_by_body(&mut letter));
            for kind in letter.events(&fate).filter(|kind| self.events.wants(*kind)) {
                letter.source.inspect(|queue| queue.report(kind, &letter.item));
            }
            // Anything else leaves the store in one batch with its arrival elsewhere.
            if fate == Fate::Dropped || letter.item.home == Home::Spool {
                letter.remove_from_disk(effects);
            }
            match fate {
                Fate::Dropped => self.warn_of_drop(&letter),
                Fate::Redelivered { delay_ms } => redeliveries.push((delay_ms, letter)),
                Fate::Moved(target) => by_target.entry(target).or_default().push(letter),
            }
        }
        if !redeliveries.is_empty() {
            let mut batch = Transaction::new(self);
            for (delay_ms, letter) in &redeliveries {
                if let Some(job) = self.redelivery(letter, *delay_ms) {
                    batch.add_job(job);
                    batch.records.extend(letter.removal());
                }
            }
            let _ = batch.commit(self, || {}, effects);
        }
        for (target, letters) in by_target {
            let _pins = Vec::from_iter(letters.iter().filter_map(|it| self.provide_queue(it)));
            // The target may have got rules or further queues since their bodies were passed over.
            let is_unread = letters.iter().any(|letter| letter.item.body.is_none());
            let repoints = |route: &Route| takes_entries(route) || is_unread && !route.0.is_topic();
            let route = self.dead_letter_route(&target, &letters[0]);
            let _ = route.and_then(|route| match repoints(&route) {
                true => self.repoint(route.destination(), letters, effects),
                false => self.republish(&route, &letters, effects),
            });
        }
    }
}
