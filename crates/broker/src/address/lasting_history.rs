//! The stored part of a history: the durable messages of a retroactive address.

use bytes::{BufMut, Bytes};
use ferrymq_message::Destination;
use ferrymq_store::{Record, Row, TableId};

use super::Address;
use super::history::Kept;
use crate::broker::now;
use crate::message_row::{put_message, take_message};
use crate::{Broker, HistoryLimit};

/// A big-endian `u64` that rises within an address, and the address's name → a message.
pub(crate) const TABLE: TableId = TableId(23);
/// Set in that number for an anycast address.
const ANYCAST: u64 = 1 << 63;

fn row_key(topic: &Address, number: u64) -> Bytes {
    let mut key = Vec::new();
    key.put_u64(if topic.is_topic() { number } else { number | ANYCAST });
    key.put_slice(topic.target().destination.address.as_bytes());
    key.into()
}

pub(super) fn row_removal(topic: &Address, number: u64) -> Record<'static> {
    Record::RowDeleted { table: TABLE, key: row_key(topic, number) }
}

impl Broker {
    /// Under the sequencer. `records` must go into the message's own batch.
    pub(super) fn add_to_history(
        &self,
        topic: &Address,
        kept: Kept,
        records: &mut Vec<Record<'_>>,
    ) {
        let (message, mut history) = (&kept.body.message, topic.history.lock());
        let is_stored = topic.policy().has_lasting_history
            && self.store.is_persistent()
            && !topic.target().is_temporary
            && message.header.durable
            && message.blob.is_none();
        let row = is_stored.then_some(history.last_row + 1);
        if let Some(number) = row {
            let mut value = Vec::new();
            put_message(&mut value, message);
            records.push(Record::RowPut {
                table: TABLE,
                key: row_key(topic, number),
                value: value.into(),
            });
        }
        history.add(kept, row);
        drop(history);
        self.trim_history_into(topic, now(), records);
    }

    /// For an address that is being removed.
    pub(super) fn forget_history(&self, topic: &Address) {
        let rows = topic.history.lock().trim(HistoryLimit::None, 0, now());
        self.append_removals(rows.into_iter().map(|row| row_removal(topic, row)).collect());
    }

    pub(super) fn append_removals(&self, records: Vec<Record<'_>>) {
        if !records.is_empty() {
            // It fails only by halting the broker.
            let _ = self.append(&records, None);
        }
    }

    pub(crate) fn recover_histories(&self, rows: Vec<Row>) {
        for (key, row) in rows {
            let Some((number, name)) = key.split_first_chunk() else { continue };
            let (number, name) = (u64::from_be_bytes(*number), String::from_utf8_lossy(name));
            let topic = match number & ANYCAST {
                0 => Destination::multicast(&name),
                _ => Destination::anycast(&name),
            };
            if let (Some(message), Ok(route)) = (take_message(&row), self.route_unchecked(&topic)) {
                let kept = Kept { body: self.hold(message), overlay: None, arrived_at: now() };
                route.0.history.lock().add(kept, Some(number & !ANYCAST));
                self.trim_history(&route.0, now());
            }
        }
    }
}
