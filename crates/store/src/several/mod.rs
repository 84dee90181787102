//! One [`Store`] over several journals, so that destinations can live on different disks.
//!
//! Each queue is wholly in one journal. The *main* one lists the others, the *parts*, and has the
//! tables, the scheduled jobs and the large bodies. A batch for one journal goes straight to it;
//! one for several waits for a round, and so does whatever follows it to the same journals.
//!
//! What always holds: a batch is whole or absent after any crash; it is durable only with every
//! earlier batch that has a journal in common with it; and a confirm follows all earlier batches.
//!
//! Locks are taken in the order `last_round`, `state`, and then the tickets' or a journal's own.

mod layout;
mod opening;
mod recovery;
mod rounds;
mod routes;
pub(crate) mod rows;
mod state;
mod tickets;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;

use bytes::Bytes;
use ferrymq_message::MessageId;
pub use layout::{Choice, Filter, Layout, PART_PREFIX, Site};
use layout::{MAIN, OsSite, Part};
use opening::Found;
use parking_lot::{Condvar, Mutex};
use rounds::{ask_each, sync};
use routes::{ROAMING_TABLES, Routes, Split};
use state::State;
use tickets::Tickets;

use crate::disk::FileLock;
use crate::{
    BacklogQuery, Confirm, Fullness, Journal, JournalSettings, OnTermLost, Page, QueueId,
    QueueSize, Record, Recovered, Reply, Row, Seek, Sought, Store, StoreError, TableId, Term,
};

/// An empty file beside the main journal's segments, which tells the data tools to look for parts.
pub(crate) const MARK_FILE: &str = "parts";

struct Shared {
    this: Weak<Shared>,
    layout: Layout,
    site: Box<dyn Site>,
    main: Arc<Part>,
    epoch: AtomicU64,
    /// Whoever holds it is the one thread that runs rounds.
    last_round: Mutex<u64>,
    state: Mutex<State>,
    has_work: Condvar,
    tickets: Arc<Tickets>,
}

struct Several {
    shared: Arc<Shared>,
    has_thread: bool,
    thread: Mutex<Option<JoinHandle<()>>>,
}

/// Opens the main journal, and any parts that it has or is to have. Without those it is the store.
pub fn open(layout: Layout, lock: Option<&Arc<FileLock>>) -> Result<Arc<dyn Store>, StoreError> {
    let mark = layout.main.directory.join(MARK_FILE);
    let site = OsSite(lock.cloned());
    let found = opening::open(&layout, &site)?;
    if matches!(found, Found::Several { .. }) && !mark.exists() {
        std::fs::write(&mark, "").map_err(|cause| StoreError::io("create", mark, cause))?;
    }
    assemble(layout, Box::new(site), found, true)
}

/// The same with no thread, for journals that have none: [`Store::flush`] does everything.
#[cfg(feature = "testing")]
pub fn open_stepped(layout: Layout, site: Box<dyn Site>) -> Result<Arc<dyn Store>, StoreError> {
    let found = opening::open(&layout, &*site)?;
    assemble(layout, site, found, false)
}

/// The parts that these rows of a main journal list.
pub(crate) fn find_parts(
    layout: &Layout,
    own: Vec<Row>,
) -> Result<Vec<JournalSettings>, StoreError> {
    let listed = rows::Rows::read(own, &layout.main.directory)?.parts;
    let live = listed.iter().filter(|(_, listing)| listing.is_live);
    live.map(|(id, listing)| {
        let found = layout.find(&OsSite(None), *id, listing)?;
        found.map(|part| part.settings).map_err(|expected| opening::missing(&expected, ""))
    })
    .collect()
}

fn assemble(
    layout: Layout,
    site: Box<dyn Site>,
    found: Found,
    has_thread: bool,
) -> Result<Arc<dyn Store>, StoreError> {
    let (mut parts, epoch, last_round) = match found {
        Found::One(journal) => return Ok(Arc::new(journal)),
        Found::Several { parts, epoch, last_round } => (parts, epoch, last_round),
    };
    let is_served = |filter: &usize| {
        parts.values().any(|it| it.filter == Some(*filter) && !it.listing.is_for_one)
    };
    let unserved = (0..layout.filters.len()).filter(|it| !is_served(it));
    let new = Vec::from_iter(unserved.map(|filter| Arc::new(layout.new_part(filter, None))));
    parts.extend(new.iter().map(|it| (it.id, Arc::clone(it))));
    let mut state = State::default();
    state.routes = Routes::over(parts);
    let shared = Arc::new_cyclic(|this| Shared {
        this: this.clone(),
        layout,
        site,
        main: Arc::clone(&state.routes.parts[&MAIN]),
        epoch: epoch.into(),
        last_round: last_round.into(),
        state: state.into(),
        has_work: Condvar::new(),
        tickets: Arc::default(),
    });
    new.iter().try_for_each(|part| opening::create(&shared, part))?;
    let (own, span) = (Arc::clone(&shared), tracing::Span::current());
    let run = move || span.in_scope(|| own.run_rounds());
    let thread =
        has_thread.then(|| std::thread::Builder::new().name("journal-rounds".into()).spawn(run));
    let directory = &shared.layout.main.directory;
    let failed = |cause| StoreError::io("start a thread for", directory.clone(), cause);
    let thread = thread.transpose().map_err(failed)?.into();
    Ok(Arc::new(Several { shared, has_thread, thread }))
}

impl Shared {
    /// When one journal stops, they all do. Only this store fences or closes one.
    fn watcher(&self) -> OnTermLost {
        let this = self.this.clone();
        Box::new(move |reason| match (reason, this.upgrade()) {
            (StoreError::Fenced, _) | (_, None) => {}
            (reason, Some(store)) => store.stop(reason),
        })
    }

    /// Only the first reason is kept.
    fn stop(&self, reason: StoreError) {
        let mut state = self.state.lock();
        let (reason, on_lost) = (state.stopped.get_or_insert(reason).clone(), state.on_lost.take());
        drop(state);
        self.has_work.notify_one();
        on_lost.into_iter().for_each(|on_lost| on_lost(reason.clone()));
    }

    fn run_rounds(&self) {
        loop {
            let mut state = self.state.lock();
            self.has_work.wait_while(&mut state, |it| !it.holds_any() && it.stopped.is_none());
            let stopped = state.stopped.clone();
            drop(state);
            self.take_turn(&mut self.last_round.lock());
            if let Some(reason) = stopped {
                // An append that fails cannot tell the term's holder itself.
                return self.stop(reason);
            }
        }
    }

    /// Returns whether any had something waiting.
    fn flush_parts(&self) -> bool {
        let parts = self.state.lock().take_unflushed();
        parts.iter().for_each(|it| it.journal().flush());
        !parts.is_empty()
    }

    fn add(
        &self,
        state: &mut State,
        split: Split<'_>,
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        let added = state.add(split, confirm, &self.tickets);
        state.stopped = state.stopped.take().or(added.as_ref().err().cloned());
        if !matches!(added, Ok(false)) {
            self.has_work.notify_one();
        }
        added.map(drop)
    }

    /// Asks the journal that has `queue`.
    fn ask<T: 'static>(
        &self,
        queue: QueueId,
        reply: Reply<T>,
        ask: impl FnOnce(&Journal, Reply<T>) + Send + 'static,
    ) {
        let mut state = self.state.lock();
        let part = Arc::clone(state.routes.part_of(queue));
        if state.is_free(part.id) {
            state.note_question(part.id);
            return ask(part.journal(), reply);
        }
        let id = part.id;
        let question = move |store: Result<&Shared, StoreError>| match store {
            Ok(_) => {
                ask(part.journal(), reply);
                part.journal().flush();
            }
            Err(error) => reply(Err(error)),
        };
        state.hold_question(Some(id), Box::new(question));
        self.has_work.notify_one();
    }

    /// No round runs meanwhile, so nothing moves from a journal that is yet to answer to one that has.
    fn ask_all<T: 'static>(
        &self,
        reply: Reply<T>,
        ask: impl FnOnce(&Shared, &[&Journal]) -> Result<T, StoreError> + Send + 'static,
    ) {
        let question = move |store: Result<&Shared, StoreError>| {
            reply(store.and_then(|store| {
                let parts = Vec::from_iter(store.state.lock().routes.parts.values().cloned());
                ask(store, &Vec::from_iter(parts.iter().filter_map(|it| it.opened.get())))
            }));
        };
        self.state.lock().hold_question(None, Box::new(question));
        self.has_work.notify_one();
    }

    /// `None` while its journal is being made.
    fn look_at<T>(&self, queue: QueueId, look: impl FnOnce(&Journal) -> T) -> Option<T> {
        self.state.lock().routes.part_of(queue).opened.get().map(look)
    }
}

impl Several {
    fn join_thread(&self) {
        let thread = self.thread.lock().take();
        // A callback can hold the last reference, and so drop the store on that thread.
        if let Some(thread) = thread.filter(|it| it.thread().id() != std::thread::current().id()) {
            let _ = thread.join();
        }
    }
}

impl Store for Several {
    fn recover(&self, on_lost: OnTermLost) -> Result<Recovered, StoreError> {
        let shared = &self.shared;
        let mut last_round = shared.last_round.lock();
        let mut state = shared.state.lock();
        let previous = state.on_lost.take();
        state.term = None;
        drop(state);
        previous.into_iter().for_each(|on_lost| on_lost(StoreError::Fenced));
        // What the old term had already appended still counts.
        shared.take_turn(&mut last_round);
        shared.state.lock().stopped.clone().map_or(Ok(()), Err)?;
        let (recovered, mut routes) =
            recovery::recover(shared).inspect_err(|it| shared.stop(it.clone()))?;

        let mut split = Split::default();
        routes.retire_unused(routes.parts.keys().copied().collect(), &mut split);
        let mut state = shared.state.lock();
        state.stopped.clone().map_or(Ok(()), Err)?;
        (state.routes, state.term, state.on_lost) = (routes, Some(recovered.term), Some(on_lost));
        shared.add(&mut state, split, None).map(|()| recovered)
    }

    fn append(
        &self,
        term: Term,
        batch: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        let mut state = self.shared.state.lock();
        state.stopped.clone().map_or(Ok(()), Err)?;
        if state.term != Some(term) {
            return Err(StoreError::Fenced);
        }
        let split = state.routes.split(batch, &self.shared.layout);
        self.shared.add(&mut state, split, confirm)
    }

    fn flush(&self) {
        let shared = &self.shared;
        if self.has_thread && shared.state.lock().stopped.is_none() {
            shared.flush_parts();
        } else if let Some(mut last_round) = shared.last_round.try_lock() {
            // With no thread there is nobody to hand over to.
            while shared.take_turn(&mut last_round) | shared.flush_parts() {}
        }
    }

    fn is_congested(&self) -> bool {
        self.shared.state.lock().is_congested()
    }

    fn fullness(&self) -> Option<Fullness> {
        let state = self.shared.state.lock();
        let each = state.routes.parts.values().filter_map(|it| it.opened.get()?.fullness());
        each.min_by_key(|it| *it == Fullness::Behind)
    }

    fn fullness_for(&self, queue: QueueId) -> Option<Fullness> {
        self.shared.look_at(queue, Journal::fullness).flatten()
    }

    fn read(&self, query: BacklogQuery, reply: Reply<Page>) {
        self.shared.ask(query.queue, reply, move |journal, reply| journal.read(query, reply));
    }

    fn seek(&self, query: BacklogQuery, seek: Seek, reply: Reply<Sought>) {
        self.shared.ask(query.queue, reply, move |it, reply| it.seek(query, seek, reply));
    }

    fn holds(&self, bodies: Vec<MessageId>, reply: Reply<Vec<bool>>) {
        self.shared.ask_all(reply, move |_, journals| {
            let each = journals.iter().map(|it| (*it, bodies.clone()));
            let answers = ask_each(each, Journal::holds)?;
            // A no frees chunks in the main journal, so no power cut may bring the body back.
            sync(journals.iter().copied())?;
            Ok((0..bodies.len()).map(|at| answers.iter().any(|held| held[at])).collect())
        });
    }

    fn scan(&self, table: TableId, from_key: Bytes, max_rows: usize, reply: Reply<Vec<Row>>) {
        if ROAMING_TABLES.contains(&table) {
            return self.shared.ask_all(reply, move |store, _| {
                Ok(store.state.lock().routes.roaming_rows(table, from_key, max_rows))
            });
        }
        let scan = move |journal: &Journal, reply| journal.scan(table, from_key, max_rows, reply);
        self.shared.ask(QueueId::SCHEDULE, reply, scan);
    }

    fn queue_sizes(&self, reply: Reply<BTreeMap<QueueId, QueueSize>>) {
        self.shared.ask_all(reply, |_, journals| {
            let each = journals.iter().map(|it| (*it, ()));
            let sizes = ask_each(each, |journal, (), reply| journal.queue_sizes(reply))?;
            Ok(sizes.into_iter().flatten().collect())
        });
    }

    fn usage_bytes(&self) -> (u64, Option<u64>) {
        let state = self.shared.state.lock();
        let each = state.routes.parts.values().filter_map(|it| it.opened.get());
        each.map(Journal::usage_bytes).fold((0, Some(0_u64)), |(used, limit), (more, own)| {
            (used + more, limit.zip(own).map(|(limit, own)| limit.saturating_add(own)))
        })
    }

    fn usage_bytes_for(&self, queue: QueueId) -> (u64, Option<u64>) {
        self.shared.look_at(queue, Journal::usage_bytes).unwrap_or_default()
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn close(&self) -> Result<(), StoreError> {
        let shared = &self.shared;
        let mut last_round = shared.last_round.lock();
        shared.state.lock().term = None;
        shared.take_turn(&mut last_round);
        let mut state = shared.state.lock();
        state.on_lost = None;
        let (failure, parts) = (state.stopped.clone(), state.routes.parts.clone());
        drop((state, last_round));
        shared.stop(StoreError::Closed);
        self.join_thread();
        let raised = match failure {
            None => opening::raise_epoch(&parts, shared.epoch.load(Relaxed)).map(drop),
            Some(StoreError::Closed) => Ok(()),
            Some(failure) => Err(failure),
        };
        let journals = parts.values().filter_map(|it| it.opened.get());
        Vec::from_iter(journals.map(Journal::close)).into_iter().fold(raised, Result::and)
    }
}

/// Dropping without [`Store::close`] is a crash.
impl Drop for Several {
    fn drop(&mut self) {
        self.shared.state.lock().on_lost = None;
        self.shared.stop(StoreError::Closed);
        self.join_thread();
    }
}
