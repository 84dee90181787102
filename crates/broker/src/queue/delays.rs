//! Messages that have come back, and wait out a redelivery delay before they return to their places.
//!
//! Each stays in its queue on disk. A row only says until when it waits, so one that is missing or
//! left over harms no message.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{Priority, Timestamp};
use ferrymq_store::{EntryKey, QueueId, Record, Row, TableId};
use foldhash::HashMap;

use super::lane::Slot;
use super::{Home, Item, Lifetime, Queue, later_by};
use crate::Broker;
use crate::broker::now;
use crate::effects::Effects;

/// Big-endian: a queue's id `u64`, and an entry's priority `u8` and position `u64` → when it is
/// due, as `u64` Unix milliseconds.
pub(crate) const TABLE: TableId = TableId(25);
/// For each queue. Further messages wait as jobs, which take no memory.
const MAX_DELAYED: u64 = 50_000;

enum Delayed {
    Item(Item),
    /// Since before the start, so only the store has its entry.
    Stored {
        earliest_expiry: Option<Timestamp>,
    },
}

#[derive(Default)]
pub(super) struct Delays(BTreeMap<(Timestamp, EntryKey), Delayed>);

impl Delays {
    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn first_due_at(&self) -> Option<Timestamp> {
        self.0.first_key_value().map(|((due_at, _), _)| *due_at)
    }
}

fn row_key(queue: QueueId, key: EntryKey) -> Bytes {
    let mut row = Vec::new();
    row.put_u64(queue.0);
    row.put_u8(key.priority().level());
    row.put_u64(key.position());
    row.into()
}

fn decode((mut key, mut value): Row) -> Option<(QueueId, EntryKey, Timestamp)> {
    let (queue, level) = (QueueId(key.try_get_u64().ok()?), key.try_get_u8().ok()?);
    let key = EntryKey::new(Priority::clamped(level.into()), key.try_get_u64().ok()?);
    Some((queue, key, Timestamp::from_unix_ms(value.try_get_u64().ok()?)?))
}

impl Queue {
    /// `None` is at once. In a last-value queue or a ring it could outlast a newer message.
    pub(super) fn redelivery_delay_ms(&self, earlier_redeliveries: u32) -> Option<u64> {
        let may_wait = self.lifetime == Lifetime::Lasting
            && self.last_values.is_none()
            && self.policy.kind.ring_size.is_none();
        let policy = self.policy.redelivery.as_ref().filter(|_| may_wait)?;
        Some(policy.delay_ms(earlier_redeliveries))
    }

    pub(super) fn has_room_to_delay(&self) -> bool {
        self.delays.count() < MAX_DELAYED && !self.budget.is_scarce()
    }

    pub(super) fn delay(&mut self, mut item: Item, delay_ms: u64, effects: &mut Effects) {
        let (key, due_at) = (item.entry.key, later_by(now(), delay_ms));
        if item.is_stored() {
            let key = row_key(self.binding.queue, key);
            let value = Bytes::copy_from_slice(&due_at.unix_ms().to_be_bytes());
            self.write(Home::Store, Record::RowPut { table: TABLE, key, value }, effects);
        }
        if item.is_on_disk() {
            self.usage.take_body(&mut item);
        }
        self.lend(key);
        self.delays.0.insert((due_at, key), Delayed::Item(item));
    }

    /// Those that are due by `until`, or else all.
    pub(super) fn end_delays(&mut self, until: Option<Timestamp>, effects: &mut Effects) {
        while let Some(first) = self.delays.0.first_entry()
            && until.is_none_or(|until| first.key().0 <= until)
        {
            let ((_, key), delayed) = first.remove_entry();
            self.end_loan(key);
            if !matches!(&delayed, Delayed::Item(item) if !item.is_stored()) {
                let key = row_key(self.binding.queue, key);
                self.write(Home::Store, Record::RowDeleted { table: TABLE, key }, effects);
            }
            match delayed {
                Delayed::Item(item) => self.requeue(item, false, effects),
                Delayed::Stored { earliest_expiry } => {
                    self.rewind(Some(key.position()));
                    self.expiry.note(earliest_expiry);
                    self.lane(key.priority()).put_back(key.position(), earliest_expiry);
                }
            }
        }
    }

    pub(super) fn restore_delay(&mut self, key: EntryKey, due_at: Timestamp) -> bool {
        if self.redelivery_delay_ms(0).is_none() {
            return false;
        }
        let lane = self.lane(key.priority());
        let earliest_expiry = match lane.next_from(key.position()) {
            Some((at, Slot::Paged { earliest_expiry, .. })) if at == key.position() => {
                *earliest_expiry
            }
            _ => return false,
        };
        lane.carve_out(key.position());
        self.lend(key);
        self.delays.0.insert((due_at, key), Delayed::Stored { earliest_expiry });
        true
    }
}

impl Broker {
    /// After the prepared transactions have taken what is theirs.
    pub(crate) fn recover_delays(&self, mut rows: Vec<Row>) {
        if rows.is_empty() {
            return;
        }
        let queues = self.table.read().queues();
        let (queues, now) = (HashMap::from_iter(queues.iter().map(|it| (it.id(), it))), now());
        rows.retain(|row| {
            !decode(row.clone()).is_some_and(|(queue, key, due_at)| {
                due_at > now && queues.get(&queue).is_some_and(|it| it.restore_delay(key, due_at))
            })
        });
        let over = rows.into_iter().map(|(key, _)| Record::RowDeleted { table: TABLE, key });
        // It fails only by halting the broker.
        let _ = self.append(&Vec::from_iter(over), None);
    }
}
