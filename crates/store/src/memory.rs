//! The store without files.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use ferrymq_message::MessageId;
use parking_lot::Mutex;

use crate::index::{Body, Index, Reading};
use crate::{
    BacklogQuery, Confirm, Fate, Fullness, OnTermLost, Page, QueueId, QueueSize, Record, Recovered,
    Reply, Row, Seek, Sought, Store, StoreError, TableId, Term,
};

/// Keeps records in memory. Having no thread, it runs its callbacks in [`Store::flush`].
pub struct MemoryStore {
    state: Mutex<State>,
}

struct State {
    index: Index,
    term: Term,
    on_lost: Option<OnTermLost>,
    closed: bool,
    callbacks: VecDeque<Box<dyn FnOnce() + Send>>,
    /// One thread at a time runs callbacks, which keeps them in order.
    running_callbacks: bool,
}

impl Default for MemoryStore {
    fn default() -> Self {
        let state = State {
            index: Index::default(),
            term: Term::default(),
            on_lost: None,
            closed: false,
            callbacks: VecDeque::new(),
            running_callbacks: false,
        };
        Self { state: Mutex::new(state) }
    }
}

impl MemoryStore {
    fn answer<T: Send + 'static>(
        &self,
        reply: Reply<T>,
        ask: impl FnOnce(&Index) -> Result<T, StoreError>,
    ) {
        let mut state = self.state.lock();
        let answer = ask(&state.index);
        state.callbacks.push_back(Box::new(|| reply(answer)));
    }
}

impl Store for MemoryStore {
    fn recover(&self, on_lost: OnTermLost) -> Result<Recovered, StoreError> {
        let mut state = self.state.lock();
        if state.closed {
            return Err(StoreError::Closed);
        }
        state.term.0 += 1;
        state.index.drop_open_transactions()?;
        state.index.sweep(false);
        let recovered = state.index.recovered(state.term)?;
        let previous = state.on_lost.replace(on_lost);
        drop(state);
        if let Some(on_lost) = previous {
            on_lost(StoreError::Fenced);
        }
        Ok(recovered)
    }

    fn append(
        &self,
        term: Term,
        batch: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        let mut state = self.state.lock();
        if state.closed {
            return Err(StoreError::Closed);
        }
        if term != state.term {
            return Err(StoreError::Fenced);
        }
        for record in batch {
            match *record {
                Record::Stored(id, message) => {
                    state.index.store_body(id, Body::InMemory(message.clone().into()), 0)
                }
                _ => state.index.apply(record.clone(), 0),
            }
        }
        state.index.sweep(false);
        if let Some(confirm) = confirm {
            state.callbacks.push_back(Box::new(|| confirm(Fate::Durable)));
        }
        Ok(())
    }

    fn flush(&self) {
        let mut state = self.state.lock();
        if state.running_callbacks {
            return;
        }
        state.running_callbacks = true;
        while let Some(callback) = state.callbacks.pop_front() {
            parking_lot::MutexGuard::unlocked(&mut state, callback);
        }
        state.running_callbacks = false;
    }

    fn is_congested(&self) -> bool {
        false
    }

    fn fullness(&self) -> Option<Fullness> {
        None
    }

    fn read(&self, query: BacklogQuery, reply: Reply<Page>) {
        self.answer(reply, |index| index.page(&query));
    }

    fn seek(&self, query: BacklogQuery, seek: Seek, reply: Reply<Sought>) {
        self.answer(reply, |index| index.seek(&query, &seek));
    }

    fn holds(&self, bodies: Vec<MessageId>, reply: Reply<Vec<bool>>) {
        self.answer(reply, |index| index.holds(&bodies));
    }

    fn scan(&self, table: TableId, from_key: Bytes, max_rows: usize, reply: Reply<Vec<Row>>) {
        self.answer(reply, |index| index.rows(table, from_key, max_rows));
    }

    fn queue_sizes(&self, reply: Reply<BTreeMap<QueueId, QueueSize>>) {
        self.answer(reply, |index| index.recent_summaries().queue_sizes());
    }

    /// The broker counts what it holds as memory.
    fn usage_bytes(&self) -> (u64, Option<u64>) {
        (0, None)
    }

    fn is_persistent(&self) -> bool {
        false
    }

    fn close(&self) -> Result<(), StoreError> {
        self.state.lock().closed = true;
        self.flush();
        Ok(())
    }
}
