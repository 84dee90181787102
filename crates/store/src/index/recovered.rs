//! What a start needs of the index. Its cost follows the queues and the changes since the
//! checkpoint, never the backlog.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::Priority;

use super::stored::{self, Name};
use super::{BINDINGS, Checkpoint, Index, PREPARED, Reading};
use crate::codec::decode_record;
use crate::{
    BacklogQuery, Entry, EntryKey, Prepared, QueueId, Record, Recovered, RecoveredQueue,
    RecoveredTransaction, StoreError, TableId, Term,
};

impl Index {
    pub fn from_checkpoint(checkpoint: Arc<Checkpoint>) -> Result<Self, StoreError> {
        let highest_id = checkpoint.highest_id;
        let mut index = Self { highest_id, settled_body_id: highest_id, ..Self::default() };
        for ((queue, priority), summary) in checkpoint.summaries()? {
            index.settled_until.insert(((None, queue), priority), summary.until);
        }
        checkpoint.tree.scan(stored::STAGED_ENTRIES, |item| {
            let Some(Name::Entry(list @ (Some(transaction), queue), key)) = Name::of(item.key)
            else {
                return ControlFlow::Break(());
            };
            index.settled_until.insert((list, key.priority()), key.position() + 1);
            let entry = stored::get_entry(key, item).map(|entry| ((queue, key), entry));
            index.staged.entry(transaction).or_default().extend(entry);
            ControlFlow::Continue(())
        })?;
        index.settle(checkpoint);
        Ok(index)
    }

    /// Drops what no broker can finish: transactions that were open and not prepared. Returns how
    /// many entries they had staged.
    pub fn drop_open_transactions(&mut self) -> Result<usize, StoreError> {
        let mut open: std::collections::BTreeSet<_> = self.staged.keys().copied().collect();
        self.prepared()?.iter().for_each(|prepared| _ = open.remove(&prepared.transaction));
        let count = open.iter().filter_map(|it| self.staged.get(it)).map(BTreeMap::len).sum();
        open.into_iter().for_each(|transaction| self.end_transaction(transaction, BTreeMap::new()));
        Ok(count)
    }

    pub fn recovered(&self, term: Term) -> Result<Recovered, StoreError> {
        let summaries = self.recent_summaries().resolve()?;
        let queues = self.own_records(BINDINGS)?.filter_map(|record| {
            let Record::Bound(binding) = record else { return None };
            let lanes = summaries
                .range((binding.queue, Priority::clamped(0))..=(binding.queue, Priority::HIGHEST));
            let backlogs = lanes.filter_map(|((_, priority), it)| it.backlog(*priority)).collect();
            Some(RecoveredQueue { binding, backlogs })
        });
        let prepared = self.prepared()?.into_iter().map(|prepared| self.transaction(prepared));
        Ok(Recovered {
            term,
            highest_id: self.highest_id,
            queues: queues.collect(),
            prepared: prepared.collect::<Result<_, _>>()?,
        })
    }

    fn own_records(
        &self,
        table: TableId,
    ) -> Result<impl Iterator<Item = Record<'static>>, StoreError> {
        Ok(self
            .rows(table, Bytes::new(), usize::MAX)?
            .into_iter()
            .filter_map(|(_, row)| decode_record(&row)))
    }

    fn prepared(&self) -> Result<Vec<Prepared>, StoreError> {
        let prepared = self.own_records(PREPARED)?.filter_map(|record| match record {
            Record::Prepared(prepared) => Some(prepared),
            _ => None,
        });
        Ok(prepared.collect())
    }

    fn transaction(&self, prepared: Prepared) -> Result<RecoveredTransaction, StoreError> {
        let Prepared { transaction, name, consumed: keys } = prepared;
        let staged = self.staged.get(&transaction).into_iter().flatten();
        let staged = staged.map(|((queue, _), entry)| (*queue, entry.value.clone())).collect();
        let mut consumed = Vec::new();
        for (queue, key) in keys {
            consumed.extend(self.entry(queue, key)?.map(|entry| (queue, entry)));
        }
        Ok(RecoveredTransaction { transaction, name, staged, consumed })
    }

    fn entry(&self, queue: QueueId, key: EntryKey) -> Result<Option<Entry>, StoreError> {
        let query = BacklogQuery {
            queue,
            from: key,
            until: key.position() + 1,
            max_entries: 1,
            max_bytes: 0,
        };
        Ok(self.stretch(&query, key.position(), 1)?.entries.pop())
    }
}
