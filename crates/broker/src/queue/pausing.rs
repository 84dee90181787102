//! A paused queue takes messages, and delivers none. It can still be browsed.

use std::sync::Arc;

use bytes::Bytes;
use ferrymq_store::{QueueId, Record, Row, TableId};
use foldhash::HashMap;

use crate::broker::now;
use crate::effects::Effects;
use crate::{Broker, BrokerError};

/// The big-endian id of a queue that stays paused over a restart → nothing.
pub(crate) const TABLE: TableId = TableId(40);

fn row_key(queue: QueueId) -> Bytes {
    Bytes::copy_from_slice(&queue.0.to_be_bytes())
}

impl Broker {
    /// One that `is_kept` outlasts a restart, from the next sync on.
    pub fn pause_queue(self: &Arc<Self>, name: &str, is_kept: bool) -> Result<(), BrokerError> {
        self.set_paused(name, true, |key| {
            is_kept.then_some(Record::RowPut { table: TABLE, key, value: Bytes::new() })
        })
    }

    pub fn resume_queue(self: &Arc<Self>, name: &str) -> Result<(), BrokerError> {
        self.set_paused(name, false, |key| Some(Record::RowDeleted { table: TABLE, key }))
    }

    fn set_paused(
        self: &Arc<Self>,
        name: &str,
        is_paused: bool,
        record: impl FnOnce(Bytes) -> Option<Record<'static>>,
    ) -> Result<(), BrokerError> {
        let (queue, mut effects) = (self.listed(name)?.queue, Effects::default());
        // The queue and its row must agree on which of two requests came last.
        let sequenced = self.sequencer.lock();
        if let Some(record) = record(row_key(queue.id())).filter(|_| queue.is_durable) {
            self.append(&[record], None)?;
        }
        queue.update(now(), &mut effects, |queue, _| queue.is_paused = is_paused);
        drop(sequenced);
        self.run_and_flush(effects);
        Ok(())
    }

    /// Drops the rows of queues that have been deleted.
    pub(crate) fn recover_pauses(&self, rows: Vec<Row>, effects: &mut Effects) {
        if rows.is_empty() {
            return;
        }
        let queues = self.table.read().queues();
        let queues = HashMap::from_iter(queues.iter().map(|it| (row_key(it.id()), it)));
        for (key, _) in rows {
            match queues.get(&key) {
                Some(queue) => queue.update(now(), effects, |queue, _| queue.is_paused = true),
                None => effects.records.push(Record::RowDeleted { table: TABLE, key }),
            }
        }
    }
}
