//! What the broker asks of the index.

use bytes::Bytes;
use ferrymq_message::MessageId;

use super::{Body, Homed, Index, staged_lists};
use crate::{
    Backlog, BacklogQuery, Entry, EntryKey, Position, Prepared, QueueId, Recovered, RecoveredQueue,
    RecoveredTransaction, Row, TableId, Term,
};

impl<B: Body> Index<B> {
    pub fn recovered(&self, term: Term) -> Recovered {
        let queues = self.bindings.values().map(|binding| RecoveredQueue {
            binding: binding.value.clone(),
            backlogs: self.backlogs(binding.value.queue),
        });
        Recovered {
            term,
            highest_id: self.highest_id,
            queues: queues.collect(),
            prepared: self.prepared.values().map(|it| self.transaction(&it.value)).collect(),
        }
    }

    fn transaction(&self, prepared: &Prepared) -> RecoveredTransaction {
        let staged = self.lists.range(staged_lists(prepared.transaction));
        let staged = staged.flat_map(|((_, queue), list)| {
            list.values().map(|entry| (*queue, entry.value.clone()))
        });
        let consumed = prepared.consumed.iter().filter_map(|(queue, key)| {
            Some((*queue, self.lists.get(&(None, *queue))?.get(key)?.value.clone()))
        });
        RecoveredTransaction {
            transaction: prepared.transaction,
            name: prepared.name.clone(),
            staged: staged.collect(),
            consumed: consumed.collect(),
        }
    }

    fn backlogs(&self, queue: QueueId) -> Vec<Backlog> {
        let mut backlogs: Vec<Backlog> = Vec::new();
        for (key, entry) in self.lists.get(&(None, queue)).into_iter().flatten() {
            let expires_at = entry.value.expires_at;
            let (priority, position) = (key.priority(), key.position());
            match backlogs.last_mut() {
                Some(last) if last.priority == priority => {
                    last.until = position + 1;
                    last.count += 1;
                    last.earliest_expiry = last.earliest_expiry.into_iter().chain(expires_at).min();
                }
                _ => backlogs.push(Backlog {
                    priority,
                    from: position,
                    until: position + 1,
                    count: 1,
                    earliest_expiry: expires_at,
                }),
            }
        }
        backlogs
    }

    /// The entries that answer `query`, and the position to go on from.
    pub fn page(&self, query: &BacklogQuery) -> (Vec<(Entry, Homed<B>)>, Position) {
        let end = EntryKey::new(query.from.priority(), query.until).max(query.from);
        let list = self.lists.get(&(None, query.queue));
        let mut page = Vec::new();
        let mut page_bytes = 0;
        for (key, entry) in list.into_iter().flat_map(|list| list.range(query.from..end)) {
            page_bytes += u64::from(entry.value.size_bytes);
            if !page.is_empty() && (page.len() >= query.max_entries || page_bytes > query.max_bytes)
            {
                return (page, key.position());
            }
            let body = self.body(entry.value.message).expect("an entry keeps its body alive");
            page.push((entry.value.clone(), body.clone()));
        }
        (page, query.until)
    }

    pub fn rows(&self, table: TableId, from_key: Bytes, max_rows: usize) -> Vec<Row> {
        self.rows
            .range((table, from_key)..)
            .take_while(|((found, _), _)| *found == table)
            .take(max_rows)
            .map(|((_, key), row)| (key.clone(), row.value.clone()))
            .collect()
    }

    pub fn body(&self, id: MessageId) -> Option<&Homed<B>> {
        self.bodies.get(&id)?.stored.as_ref()
    }

    /// An entry whose body no record holds. A whole log has none.
    pub fn entry_without_body(&self) -> Option<&Homed<Entry>> {
        let mut entries = self.lists.values().flat_map(|list| list.values());
        entries.find(|entry| self.body(entry.value.message).is_none())
    }
}
