//! Messages that are delivered later, or again and again.
//!
//! A job's body waits in the store, under [`QueueId::SCHEDULE`](ferrymq_store::QueueId::SCHEDULE),
//! and its row in the table of due times. Only a window of the earliest rows is in memory.

mod browsing;
mod changes;
mod firing;
mod job;
mod listing;
mod management;
mod pending;
mod scanning;
mod timing;
mod window;

use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::Timestamp;
use ferrymq_store::{Confirm, StoreError, TransactionId};
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::broker::{now, wait_for};
use crate::budget::Budget;
use crate::effects::Effects;
use crate::publish::Published;
use crate::{Broker, BrokerError, Charge, Sequence};
use changes::Tally;
use firing::Progress;
use job::{JOB_BYTES, Job, MOVES_TABLE, TABLE, UNDECIDED, encode_key};
pub(crate) use job::{NewJob, Return};
pub(crate) use listing::JobListing;
pub use listing::{JobInfo, JobQuery};
use management::Requests;
pub(crate) use management::is_management;
use pending::Pending;
use scanning::Scans;
pub use timing::Schedule;
use window::Window;

/// Names the job that a message has come from. Such a message is not scheduled again.
pub(crate) const JOB_ID_PROPERTY: &str = "scheduledJobId";
const MAX_WINDOW_JOBS: u64 = 4096;

/// When a job is due, in milliseconds since 1970, and its id.
type Key = (u64, u64);

/// After every job whose time runs, and before those of prepared transactions.
const END: Key = (UNDECIDED, 0);

fn after((due_ms, id): Key) -> Key {
    (due_ms, id + 1)
}

pub(crate) struct Scheduler {
    state: Mutex<State>,
    /// The part of the broker's memory that jobs hold in a store that is not persistent.
    budget: Arc<Budget>,
}

struct State {
    window: Window,
    scans: Scans,
    tally: Tally,
    pending: Pending,
    progress: Progress,
    requests: Requests,
}

impl Scheduler {
    pub fn new(limit_bytes: u64) -> Self {
        let window_jobs = (limit_bytes / 8 / JOB_BYTES).clamp(1, MAX_WINDOW_JOBS);
        let state = State {
            window: Window::new(window_jobs as usize, true),
            scans: Scans::default(),
            tally: Tally::default(),
            pending: Pending::default(),
            progress: Progress::default(),
            requests: Requests::default(),
        };
        Self { state: Mutex::new(state), budget: Budget::new(limit_bytes) }
    }

    #[cfg(test)]
    pub fn set_window_size(&self, jobs: usize) {
        self.state.lock().window.size = jobs;
    }

    #[cfg(test)]
    pub fn jobs_in_window(&self) -> usize {
        self.state.lock().window.job_count()
    }

    pub fn next_due_ms(&self) -> Option<u64> {
        let state = self.state.lock();
        let due_ms = if state.progress.is_busy() { 0 } else { state.window.next_due_ms() };
        (due_ms < END.0).then_some(due_ms)
    }

    pub fn check_room(&self) -> Result<(), BrokerError> {
        let limit_bytes = self.budget.limit_bytes();
        if self.budget.used_bytes() >= limit_bytes {
            return Err(BrokerError::TooManyJobs { limit_bytes });
        }
        Ok(())
    }
}

impl Broker {
    /// Whether `AMQ_SCHEDULED_…` properties and the management topic have a meaning. Jobs run in
    /// any case, for the protocols that have a delivery time of their own.
    pub fn has_scheduler(&self) -> bool {
        self.settings.has_scheduler
    }

    pub fn job_count(&self) -> usize {
        self.scheduler.state.lock().tally.count as usize
    }

    /// Returns those that wait for a prepared transaction. The others are read when ticks ask.
    pub(crate) fn recover_jobs(&self) -> Result<HashMap<TransactionId, Vec<NewJob>>, StoreError> {
        let scan = |table, from, max_rows| {
            wait_for(&*self.store, |reply| {
                self.store.scan(table, from, max_rows, reply);
                Ok(())
            })?
        };
        let tally = Tally::recover(self, scan(MOVES_TABLE, Bytes::new(), 1)?.first());
        let mut prepared = HashMap::<_, Vec<_>>::default();
        // The limit on open transactions bounds these.
        for row in scan(TABLE, encode_key(END), usize::MAX)? {
            if let Some((_, Some(id), job)) = Job::read(self, &row) {
                prepared.entry(id).or_default().push(NewJob::written(self, job));
            }
        }
        let pending = Pending::recover(scan(pending::TABLE, Bytes::new(), usize::MAX)?);
        let mut state = self.scheduler.state.lock();
        state.window = Window::new(state.window.size, tally.count == 0);
        (state.tally, state.pending) = (tally, pending);
        Ok(prepared)
    }

    /// Outside a transaction.
    pub(crate) fn schedule(
        &self,
        job: NewJob,
        sequence: Option<&Sequence>,
        confirm: Option<Confirm>,
        effects: &mut Effects,
    ) -> Result<Published, BrokerError> {
        let mut starter = self.scheduler.starter();
        let (mut sequenced, mut records) = (self.sequencer.lock(), Vec::new());
        effects.has_appended = true;
        if sequence.is_some_and(|it| !sequenced.sequences.admit(it, true, &mut records)) {
            return Ok(Published::Repeat);
        }
        starter.start(std::slice::from_ref(&job), now(), &mut records);
        self.append(&records, confirm)?;
        Ok(Published::Stored)
    }

    pub(crate) fn run_scheduler(self: &Arc<Self>, now: Timestamp, effects: &mut Effects) {
        let mut state = self.scheduler.state.lock();
        state.progress.begin_tick();
        self.advance_jobs(&mut state, now, effects);
        self.resume_browses(&mut state, effects);
    }

    /// Nothing, unless the store keeps them in memory.
    fn charge_for_stored_jobs(&self, bytes: u64) -> Vec<Charge> {
        match self.store.is_persistent() {
            true => Vec::new(),
            false => vec![self.memory.charge(bytes), self.scheduler.budget.charge(bytes)],
        }
    }

    /// It holds the job's first key, by which a removal finds the row.
    fn job_name(&self, (first_due_ms, id): Key) -> String {
        format!("ID:{}:0:{first_due_ms}:{id}", self.node_id())
    }

    fn first_key_of(&self, job_name: &str) -> Option<Key> {
        let mut numbers = job_name.rsplit(':').map(|number| number.parse().ok());
        let (id, first_due_ms) = (numbers.next()??, numbers.next()??);
        Some((first_due_ms, id)).filter(|key| *key < END && self.job_name(*key) == job_name)
    }
}
