//! The store without files.

use std::collections::VecDeque;

use bytes::Bytes;
use ferrymq_message::Message;
use parking_lot::Mutex;

use crate::index::{Body, Index};
use crate::{
    BacklogQuery, Confirm, Fate, OnTermLost, Page, Record, Recovered, Reply, Row, Store,
    StoreError, TableId, Term,
};

impl Body for Message {
    fn stored_bytes(&self) -> u64 {
        // Never 0, which would count as dead.
        1 + self.size_bytes() as u64
    }
}

/// Keeps records in memory. Having no thread, it runs its callbacks in [`Store::flush`].
pub struct MemoryStore {
    state: Mutex<State>,
}

struct State {
    index: Index<Message>,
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
            index: Index::new(),
            term: Term::default(),
            on_lost: None,
            closed: false,
            callbacks: VecDeque::new(),
            running_callbacks: false,
        };
        Self { state: Mutex::new(state) }
    }
}

impl Store for MemoryStore {
    fn recover(&self, on_lost: OnTermLost) -> Result<Recovered, StoreError> {
        let mut state = self.state.lock();
        if state.closed {
            return Err(StoreError::Closed);
        }
        state.term.0 += 1;
        state.index.drop_open_transactions();
        let recovered = state.index.recovered(state.term);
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
                Record::Stored(id, message) => state.index.store_body(id, message.clone(), 0),
                _ => state.index.apply(record.clone(), 0),
            }
        }
        state.index.sweep();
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

    fn read(&self, query: BacklogQuery, reply: Reply<Page>) {
        let mut state = self.state.lock();
        let (entries, next) = state.index.page(&query);
        let entries = entries.into_iter().map(|(entry, body)| (entry, body.value)).collect();
        state.callbacks.push_back(Box::new(move || reply(Ok(Page { entries, next }))));
    }

    fn scan(&self, table: TableId, from_key: Bytes, max_rows: usize, reply: Reply<Vec<Row>>) {
        let mut state = self.state.lock();
        let rows = state.index.rows(table, from_key, max_rows);
        state.callbacks.push_back(Box::new(|| reply(Ok(rows))));
    }

    fn live_bytes(&self) -> u64 {
        self.state.lock().index.live_bytes()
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
