//! The [`Store`]: what is waiting for the writer and the reader.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use bytes::Bytes;
use ferrymq_message::MessageId;
use ferrymq_store::{
    BacklogQuery, Confirm, Fate, Fullness, OnTermLost, Page, QueueId, QueueSize, Record, Recovered,
    Reply, Row, Seek, Sought, Store, StoreError, TableId, Term,
};
use parking_lot::{Condvar, Mutex};

use crate::contents::messages::Formats;
use crate::contents::{Item, rows};
use crate::database::{Cancel, Connection, Fault};
use crate::line::Line;
use crate::lock::Tenure;
use crate::writer::Writer;
use crate::{SqlLock, SqlSettings, questions};

/// Above this, producers wait for the database.
const CONGESTED_BYTES: usize = 8 << 20;
/// What nobody waits for is written after this time, or when it is this much.
const LINGER: Duration = Duration::from_millis(10);
const WORTH_WRITING_BYTES: usize = 512 << 10;
/// How long a stop waits for the last commit.
const CLOSING_LIMIT: Duration = Duration::from_secs(20);

type Question = Box<dyn FnOnce(&mut Line) + Send>;

pub struct SqlStore {
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub settings: Arc<SqlSettings>,
    pub tenure: Arc<Tenure>,
    pub cancel: Cancel,
    pending: Mutex<Pending>,
    writer_wake: Condvar,
    reader_wake: Condvar,
    /// For a stop, and for the end of a thread.
    ending: Condvar,
    pending_bytes: AtomicUsize,
    used_bytes: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Group {
    pub items: Vec<Item>,
    pub confirms: Vec<Confirm>,
    /// Follows the rest.
    pub recovery: Option<mpsc::Sender<Result<Recovered, StoreError>>>,
}

#[derive(Default)]
struct Pending {
    /// There is none during a recovery.
    term: Option<Term>,
    on_lost: Option<OnTermLost>,
    group: Group,
    is_urgent: bool,
    /// Each asker waits for its answer before it asks more.
    questions: VecDeque<Question>,
    is_closing: bool,
    stopped: Option<StoreError>,
    has_writer: bool,
    has_reader: bool,
}

impl Group {
    fn is_empty(&self) -> bool {
        self.items.is_empty() && self.confirms.is_empty() && self.recovery.is_none()
    }
}

impl SqlStore {
    /// Starts its threads, under a lock that has been taken. The formats give the messages' ids,
    /// for people to read.
    pub fn open(lock: &SqlLock, formats: Formats) -> Result<Self, StoreError> {
        let shared = Shared {
            settings: lock.settings(),
            tenure: lock.tenure().ok_or(StoreError::Fenced)?,
            cancel: Cancel::default(),
            pending: Mutex::new(Pending {
                has_writer: true,
                has_reader: true,
                ..Pending::default()
            }),
            writer_wake: Condvar::new(),
            reader_wake: Condvar::new(),
            ending: Condvar::new(),
            pending_bytes: AtomicUsize::new(0),
            used_bytes: AtomicU64::new(0),
        };
        let store = Self { shared: Arc::new(shared) };
        store.spawn("sql-writer", move |shared| Writer::run(shared, formats))?;
        store.spawn("sql-reader", Shared::run_reader)?;
        Ok(store)
    }

    fn spawn(
        &self,
        name: &str,
        job: impl FnOnce(&Arc<Shared>) + Send + 'static,
    ) -> Result<(), StoreError> {
        // The owner's span says whose log lines these are.
        let (shared, span) = (Arc::clone(&self.shared), tracing::Span::current());
        let thread = std::thread::Builder::new().name(name.into());
        thread.spawn(move || span.in_scope(|| job(&shared))).map(drop).map_err(|cause| {
            Fault::Refused(format!("needs a thread: {cause}")).into_error(&self.shared.settings)
        })
    }

    /// Has the reader answer, once everything appended so far is committed.
    fn ask<T: 'static>(
        &self,
        reply: Reply<T>,
        ask: impl Fn(&mut Connection) -> Result<T, Fault> + Send + 'static,
    ) {
        let shared = Arc::downgrade(&self.shared);
        let confirm = move |fate| match (fate, shared.upgrade()) {
            (Fate::Durable, Some(shared)) => {
                let asker = Arc::clone(&shared);
                let question = move |line: &mut Line| {
                    let answer =
                        line.persist(|it, _| questions::in_snapshot(it, asker.tenure.number, &ask));
                    reply(answer.inspect_err(|error| asker.stop(error.clone())));
                };
                shared.pending.lock().questions.push_back(Box::new(question));
                shared.reader_wake.notify_one();
            }
            (Fate::Durable, None) => reply(Err(StoreError::Closed)),
            (Fate::Failed(error) | Fate::Unknown(error), _) => reply(Err(error)),
        };
        self.shared.pending.lock().group.confirms.push(Box::new(confirm));
        self.shared.writer_wake.notify_one();
    }
}

impl Shared {
    pub fn check_running(&self) -> Result<(), StoreError> {
        let stopped = self.pending.lock().stopped.clone();
        stopped.or_else(|| self.tenure.loss()).map_or(Ok(()), Err)
    }

    /// A stop does not wait for a database that is away. Nor does a start: it goes back to waiting
    /// for the lock, where the operator can see why.
    pub fn give_up_if_hurried(&self, error: &StoreError) -> Result<(), StoreError> {
        let pending = self.pending.lock();
        if pending.is_closing {
            return Err(error.clone());
        }
        pending.term.map(drop).ok_or_else(|| self.tenure.lose(error.to_string()))
    }

    pub fn pause(&self, time: Duration) {
        let mut pending = self.pending.lock();
        if pending.stopped.is_none() && !pending.is_closing {
            self.ending.wait_for(&mut pending, time);
        }
    }

    pub fn idle_period(&self) -> Duration {
        Duration::from_millis(self.settings.answer_timeout_ms.div_ceil(4))
    }

    pub fn set_usage(&self, bytes: u64) {
        self.used_bytes.store(bytes, Relaxed);
    }

    /// Refuses appends from now on. Only the first reason is kept.
    pub fn stop(&self, reason: StoreError) {
        let mut pending = self.pending.lock();
        pending.stopped.get_or_insert(reason.clone());
        let on_lost = pending.on_lost.take();
        drop(pending);
        self.cancel.cancel();
        self.writer_wake.notify_one();
        self.ending.notify_all();
        on_lost.into_iter().for_each(|on_lost| on_lost(reason.clone()));
    }

    /// Waits for the writer's next turn. `None` ends it. A group is empty after an idle period, or
    /// sooner with `has_chores`.
    pub fn next_group(&self, has_chores: bool) -> Option<Group> {
        let mut pending = self.pending.lock();
        let mut due_at = None;
        while pending.stopped.is_none() && !pending.is_closing && !pending.is_urgent {
            if pending.group.is_empty() && !has_chores {
                let waited = self.writer_wake.wait_for(&mut pending, self.idle_period());
                pending.is_urgent |= waited.timed_out();
            } else {
                let due_at = *due_at.get_or_insert_with(|| Instant::now() + LINGER);
                pending.is_urgent |= self.writer_wake.wait_until(&mut pending, due_at).timed_out();
            }
        }
        if pending.group.is_empty() && (pending.stopped.is_some() || pending.is_closing) {
            pending.stopped.get_or_insert(StoreError::Closed);
            pending.has_writer = false;
            self.reader_wake.notify_one();
            self.ending.notify_all();
            return None;
        }
        pending.is_urgent = false;
        self.pending_bytes.store(0, Relaxed);
        Some(std::mem::take(&mut pending.group))
    }

    fn run_reader(self: &Arc<Self>) {
        let mut line = Line::new(self, "reads");
        let mut pending = self.pending.lock();
        while pending.has_writer || !pending.questions.is_empty() {
            match pending.questions.pop_front() {
                Some(question) => {
                    parking_lot::MutexGuard::unlocked(&mut pending, || question(&mut line))
                }
                None if self.reader_wake.wait_for(&mut pending, self.idle_period()).timed_out() => {
                    parking_lot::MutexGuard::unlocked(&mut pending, || line.keep_alive());
                }
                None => {}
            }
        }
        pending.has_reader = false;
        drop(pending);
        self.ending.notify_all();
        line.hang_up();
    }
}

impl Store for SqlStore {
    fn recover(&self, on_lost: OnTermLost) -> Result<Recovered, StoreError> {
        let (reply, answer) = mpsc::channel();
        let mut pending = self.shared.pending.lock();
        pending.stopped.clone().map_or(Ok(()), Err)?;
        // What the old term had already appended still counts.
        (pending.term, pending.group.recovery, pending.is_urgent) = (None, Some(reply), true);
        let previous = pending.on_lost.take();
        drop(pending);
        self.shared.writer_wake.notify_one();
        previous.into_iter().for_each(|on_lost| on_lost(StoreError::Fenced));

        let recovered = answer.recv().map_err(|_| StoreError::Fenced)??;
        let mut pending = self.shared.pending.lock();
        pending.stopped.clone().map_or(Ok(()), Err)?;
        (pending.term, pending.on_lost) = (Some(recovered.term), Some(on_lost));
        Ok(recovered)
    }

    fn append(
        &self,
        term: Term,
        batch: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        let mut pending = self.shared.pending.lock();
        pending.stopped.clone().map_or(Ok(()), Err)?;
        if pending.term != Some(term) {
            return Err(StoreError::Fenced);
        }
        let (was_empty, start) = (pending.group.is_empty(), pending.group.items.len());
        pending.group.items.extend(batch.iter().map(Item::of));
        pending.group.confirms.extend(confirm);
        let added_bytes = pending.group.items[start..].iter().map(Item::size_bytes).sum();
        let size_bytes = self.shared.pending_bytes.fetch_add(added_bytes, Relaxed) + added_bytes;
        pending.is_urgent |= size_bytes > WORTH_WRITING_BYTES;
        if was_empty || pending.is_urgent {
            self.shared.writer_wake.notify_one();
        }
        Ok(())
    }

    fn flush(&self) {
        let mut pending = self.shared.pending.lock();
        if pending.group.confirms.is_empty() {
            return;
        }
        if let Some(error) = pending.stopped.clone().filter(|_| !pending.has_writer) {
            let confirms = std::mem::take(&mut pending.group.confirms);
            drop(pending);
            return confirms.into_iter().for_each(|confirm| confirm(Fate::Failed(error.clone())));
        }
        pending.is_urgent = true;
        self.shared.writer_wake.notify_one();
    }

    fn is_congested(&self) -> bool {
        self.shared.pending_bytes.load(Relaxed) > CONGESTED_BYTES
    }

    fn fullness(&self) -> Option<Fullness> {
        let (used_bytes, limit_bytes) = self.usage_bytes();
        limit_bytes
            .filter(|it| used_bytes >= *it)
            .map(|limit_bytes| Fullness::AtLimit { limit_bytes })
    }

    fn read(&self, query: BacklogQuery, reply: Reply<Page>) {
        self.ask(reply, move |connection| questions::page(connection, &query));
    }

    fn seek(&self, query: BacklogQuery, seek: Seek, reply: Reply<Sought>) {
        self.ask(reply, move |connection| questions::seek(connection, &query, &seek));
    }

    fn holds(&self, bodies: Vec<MessageId>, reply: Reply<Vec<bool>>) {
        self.ask(reply, move |connection| questions::holds(connection, &bodies));
    }

    fn scan(&self, table: TableId, from_key: Bytes, max_rows: usize, reply: Reply<Vec<Row>>) {
        self.ask(reply, move |connection| rows::scan(connection, table, &from_key, max_rows));
    }

    fn queue_sizes(&self, reply: Reply<BTreeMap<QueueId, QueueSize>>) {
        self.ask(reply, questions::queue_sizes);
    }

    fn usage_bytes(&self) -> (u64, Option<u64>) {
        (self.shared.used_bytes.load(Relaxed), self.shared.settings.limit_bytes)
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn close(&self) -> Result<(), StoreError> {
        let shared = &self.shared;
        let mut pending = shared.pending.lock();
        (pending.is_closing, pending.on_lost) = (true, None);
        shared.writer_wake.notify_one();
        shared.ending.notify_all();
        let loss = shared.tenure.loss();
        let patience = if loss.is_some() { Duration::ZERO } else { CLOSING_LIMIT };
        let is_writing = |pending: &mut Pending| pending.has_writer;
        shared.ending.wait_while_for(&mut pending, is_writing, patience);
        let silence = Fault::Passing("has not answered the last commit".into());
        let reason = pending
            .stopped
            .clone()
            .or(loss)
            .unwrap_or_else(|| silence.into_error(&shared.settings));
        drop(pending);
        shared.stop(reason.clone());
        shared.ending.wait_while(&mut shared.pending.lock(), |it| it.has_writer || it.has_reader);
        if matches!(reason, StoreError::Closed) { Ok(()) } else { Err(reason) }
    }
}

/// Dropping without [`Store::close`] is a crash: what was not yet written is lost.
impl Drop for SqlStore {
    fn drop(&mut self) {
        self.shared.pending.lock().on_lost = None;
        self.shared.stop(StoreError::Closed);
    }
}
