//! When a queue's oldest message came. That is in the message, so the queue remembers it of one
//! that is only on disk, and has it read once if it does not know.

use std::cell::Cell;
use std::sync::Arc;

use ferrymq_message::{Field, Message, Timestamp};
use ferrymq_store::{EntryKey, Position};

use super::lane::Slot;
use super::vigil::elapsed_ms;
use super::{Item, Queue};
use crate::HeldMessage;
use crate::reading::Place;

/// For this long after a message was seen to be the oldest, it stands in for an unread successor.
const STAND_IN_MS: u64 = 60_000;

#[derive(Clone, Copy)]
struct Dated {
    position: Position,
    arrived_at: Option<Timestamp>,
    seen_at: Timestamp,
}

#[derive(Default)]
pub(super) struct Dating {
    last: Cell<Option<Dated>>,
    is_reading: Cell<bool>,
}

/// When it came, as far as that is known, and what must be read to know better.
pub(crate) type Age = (Option<Timestamp>, Option<Place>);

impl Queue {
    /// Whoever is given a place must answer with [`Queue::learn_arrival`].
    pub fn age(&self, now: Timestamp) -> Age {
        let (arrived_at, unread) = self.known_age(now);
        (arrived_at, unread.filter(|_| !self.dating.is_reading.replace(true)))
    }

    pub fn learn_arrival(&self, place: Place, found: Option<&Message>, now: Timestamp) {
        self.dating.is_reading.set(false);
        self.date(place.from.position(), found.and_then(|it| self.arrival_of(it)), now);
    }

    /// Before a new item is left to the disk.
    pub(super) fn date_if_first(&self, item: &Item) {
        if let (0, Some(body)) = (self.usage.count(), &item.body) {
            self.date(item.position(), self.arrival_of(&body.message), self.changed_at);
        }
    }

    pub(super) fn known_age(&self, now: Timestamp) -> Age {
        let Some((from, body)) = self.first_entry() else {
            self.dating.last.set(None);
            return (None, None);
        };
        let last = self.dating.last.get();
        let arrived_at = match (last.filter(|it| it.position == from.position()), body) {
            (Some(known), _) => known.arrived_at,
            (None, Some(body)) => self.arrival_of(&body.message),
            (None, None) => {
                let recent = last.filter(|it| elapsed_ms(it.seen_at, now) < STAND_IN_MS);
                let (queue, homes) = (self.binding.queue, self.homes());
                let place = Place { queue, homes, from, is_exact: false };
                let is_on_disk = self.usage.count() > self.usage.pinned_count;
                return (recent.and_then(|it| it.arrived_at), is_on_disk.then_some(place));
            }
        };
        self.date(from.position(), arrived_at, now);
        (arrived_at, None)
    }

    pub(super) fn arrival_of(&self, message: &Message) -> Option<Timestamp> {
        let unix_ms = self.formats.field(message, Field::BrokerInTime).to_integer()?;
        Timestamp::from_unix_ms(unix_ms.try_into().ok()?)
    }

    fn date(&self, position: Position, arrived_at: Option<Timestamp>, seen_at: Timestamp) {
        self.dating.last.set(Some(Dated { position, arrived_at, seen_at }));
    }

    /// Of those that wait or are in flight.
    pub(super) fn first_present(&self) -> Option<(EntryKey, Option<&Arc<HeldMessage>>)> {
        let waiting = self.lanes.iter().filter_map(|lane| match lane.next_from(0)? {
            (_, Slot::Item(item)) => Some((item.entry.key, item.body.as_ref())),
            (position, Slot::Paged { .. }) => Some((EntryKey::new(lane.priority, position), None)),
        });
        let in_flight = self.consumers.iter().flat_map(|consumer| &consumer.in_flight);
        let in_flight = in_flight.map(|(_, item)| (item.entry.key, item.body.as_ref()));
        waiting.chain(in_flight).min_by_key(|(key, _)| key.position())
    }

    /// What is lent counts too, if it can be dated: the queue has nothing of it but its key.
    fn first_entry(&self) -> Option<(EntryKey, Option<&Arc<HeldMessage>>)> {
        if self.usage.count() == 0 {
            return None;
        }
        let dated = self.dating.last.get().map(|it| it.position);
        let lent = self.paging.lent.iter();
        let lent = lent.filter(|it| self.usage.pinned_count == 0 || dated == Some(it.position()));
        lent.map(|key| (*key, None)).chain(self.first_present()).min_by_key(|it| it.0.position())
    }
}
