//! Retained messages that outlast a restart, and their delivery on request.

use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::Destination;
use ferrymq_store::{Record, Row, TableId};

use super::history::Kept;
use super::{Address, Bound, Table};
use crate::broker::now;
use crate::budget::ENTRY_BYTES;
use crate::effects::Effects;
use crate::message_row::{put_message, take_message};
use crate::queue::QueueHandle;
use crate::{Broker, pattern};

/// A topic's name → its retained message.
pub(crate) const TABLE: TableId = TableId(10);

fn row_key(address: &Address) -> Bytes {
    Bytes::copy_from_slice(address.target().destination.address.as_bytes())
}

impl Table {
    fn topics_of(&self, broker: &Broker, topics: &str) -> Vec<&Arc<Address>> {
        if let Some(syntax) = broker.wildcard_syntax(topics, false) {
            let matches = |name: &str| syntax.matches(topics, name);
            return self.topics_from(syntax.fixed_start(topics), matches).collect();
        }
        match pattern::is_pattern(topics) {
            true => self.topics_matching(topics).collect(),
            false => Vec::from_iter(self.lasting.get(&Destination::multicast(topics))),
        }
    }
}

impl Broker {
    /// Under the sequencer. With a `batch`, the change goes into it and outlasts a restart.
    pub(super) fn retain(
        &self,
        address: &Address,
        kept: Kept,
        batch: Option<&mut Vec<Record<'_>>>,
    ) {
        let (message, mut history) = (&kept.body.message, address.history.lock());
        let is_stored = batch.is_some()
            && self.store.is_persistent()
            && !address.target().is_temporary
            && !message.body.is_empty();
        let had_row = std::mem::replace(&mut history.has_row, is_stored);
        let record = if is_stored {
            let mut row = Vec::new();
            put_message(&mut row, message);
            Some(Record::RowPut { table: TABLE, key: row_key(address), value: row.into() })
        } else {
            had_row.then(|| Record::RowDeleted { table: TABLE, key: row_key(address) })
        };
        history.retain(kept, &address.target().destination, &self.retained);
        drop(history);
        match (record, batch) {
            (Some(record), Some(batch)) => batch.push(record),
            // It fails only by halting the broker.
            (Some(record), None) => drop(self.append(&[record], None)),
            (None, _) => {}
        }
    }

    /// For an address that is being removed.
    pub(super) fn forget_retained(&self, address: &Address) {
        if std::mem::take(&mut address.history.lock().has_row) {
            let _ =
                self.append(&[Record::RowDeleted { table: TABLE, key: row_key(address) }], None);
        }
    }

    pub(crate) fn recover_retained(&self, rows: Vec<Row>) {
        for (name, row) in rows {
            let topic = Destination::multicast(&String::from_utf8_lossy(&name));
            if let (Some(message), Ok(route)) = (take_message(&row), self.route_unchecked(&topic)) {
                let kept = Kept { body: self.hold(message), overlay: None, arrived_at: now() };
                let mut history = route.0.history.lock();
                history.retain(kept, &topic, &self.retained);
                history.has_row = true;
            }
        }
    }

    /// Copies share their bodies, so each costs an entry. One for every retained message fits
    /// while half of the memory is free.
    pub(crate) fn has_room_to_give_retained(&self, topics: &str) -> bool {
        !self.memory.is_tight() || {
            let table = self.table.read();
            let addresses = table.topics_of(self, topics).into_iter();
            let count = addresses.filter(|it| it.history.lock().retained_bytes() > 0).count();
            count == 0 || self.memory.can_spare(count as u64 * ENTRY_BYTES)
        }
    }

    /// Adds to `queue` the retained message of each topic that `topics` names or matches.
    /// Returns the bytes of credit that they take.
    pub(crate) fn give_retained(
        &self,
        topics: &str,
        queue: &Arc<QueueHandle>,
        effects: &mut Effects,
    ) -> u64 {
        let (table, now, mut given_bytes) = (self.table.read(), now(), 0);
        for address in table.topics_of(self, topics) {
            // With it, no later message of the topic can get in front.
            let sequenced = self.sequencer.lock();
            let Some(kept) = address.history.lock().retained() else { continue };
            let has_expired = kept.body.message.header.expires_at.is_some_and(|it| it < now);
            if !has_expired && !queue.is_deleted(&sequenced) {
                let target = Bound { overlay: kept.overlay, ..Bound::to(queue) };
                // It fails only by halting the broker.
                let _ = self.push(&sequenced, &[&target], &kept.body, Vec::new(), None, effects);
                given_bytes += kept.body.whole_cost_bytes();
            }
        }
        given_bytes
    }
}
