//! Messages that are delivered later, or again and again.
//!
//! A job's body waits in the store, under [`QueueId::SCHEDULE`](ferrymq_store::QueueId::SCHEDULE).
//! Its row in the table of due times is also kept in memory.

mod firing;
mod job;
mod management;
mod timing;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use ferrymq_message::{Target, Timestamp};
use ferrymq_store::{Confirm, Row, TransactionId};
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::broker::now;
use crate::budget::Budget;
use crate::effects::Effects;
use crate::publish::Published;
use crate::{Broker, BrokerError, Sequence};
use job::Job;
pub(crate) use job::{NewJob, Return, TABLE};
use management::Browse;
pub(crate) use management::is_management;
pub use timing::Schedule;

/// Names the job that a message has come from. Such a message is not scheduled again.
pub(crate) const JOB_ID_PROPERTY: &str = "scheduledJobId";

/// When a job is due, in milliseconds since 1970, and its id.
type Key = (u64, u64);

pub(crate) struct Scheduler {
    state: Mutex<State>,
    /// The part of the broker's memory that jobs hold.
    budget: Arc<Budget>,
}

#[derive(Default)]
struct State {
    jobs: BTreeMap<Key, Job>,
    due_times: HashMap<u64, u64>,
    /// The jobs that have fallen due, by destination, so that a full one holds up no other. Some
    /// may have been removed since.
    ready: HashMap<Target, VecDeque<Key>>,
    /// Every job up to here is in `ready`, or being fired.
    seen_until: Key,
    is_firing: bool,
    /// The last rounds have left jobs that could fire.
    is_behind: bool,
    /// Each waits for room for its replies.
    paused_browses: Vec<Browse>,
}

impl State {
    fn insert(&mut self, due_ms: u64, job: Job) {
        let key = (due_ms, job.id);
        if key <= self.seen_until {
            self.ready.entry(job.target.clone()).or_default().push_back(key);
        }
        self.due_times.insert(job.id, due_ms);
        self.jobs.insert(key, job);
    }

    fn remove(&mut self, key: Key) -> Option<Job> {
        let job = self.jobs.remove(&key)?;
        self.due_times.remove(&job.id);
        Some(job)
    }

    fn next_unseen(&self, until_ms: u64) -> Option<(&Key, &Job)> {
        let until = (until_ms, u64::MAX).max(self.seen_until);
        self.jobs.range((Excluded(self.seen_until), Included(until))).next()
    }
}

impl Scheduler {
    pub fn new(limit_bytes: u64) -> Self {
        Self { state: Mutex::default(), budget: Budget::new(limit_bytes) }
    }

    /// Each has been appended, with this due time.
    pub fn start_jobs(&self, jobs: impl IntoIterator<Item = (u64, NewJob)>) {
        let mut state = self.state.lock();
        jobs.into_iter().for_each(|(due_ms, new)| state.insert(due_ms, new.job));
    }

    pub fn next_due_ms(&self) -> Option<u64> {
        let state = self.state.lock();
        let unseen = || state.next_unseen(u64::MAX).map(|((due_ms, _), _)| *due_ms);
        (state.is_behind || state.is_firing).then_some(0).or_else(unseen)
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
    pub fn has_scheduler(&self) -> bool {
        self.settings.has_scheduler
    }

    pub fn job_count(&self) -> usize {
        self.scheduler.state.lock().jobs.len()
    }

    /// Returns those that wait for a prepared transaction.
    pub(crate) fn recover_jobs(&self, rows: Vec<Row>) -> HashMap<TransactionId, Vec<NewJob>> {
        let (mut state, mut prepared) =
            (self.scheduler.state.lock(), HashMap::<_, Vec<_>>::default());
        for row in rows {
            match Job::decode(self, &row) {
                Some((due_ms, None, job)) => state.insert(due_ms, job),
                Some((_, Some(id), job)) => {
                    prepared.entry(id).or_default().push(NewJob::written(job))
                }
                None => tracing::error!("a scheduled job cannot be read, and stays in the store"),
            }
        }
        if !self.has_scheduler() && !state.jobs.is_empty() {
            tracing::warn!(
                "{} scheduled job(s) will not fire, because the scheduler is off; turn it on",
                state.jobs.len(),
            );
        }
        prepared
    }

    /// Outside a transaction.
    pub(crate) fn schedule(
        &self,
        job: NewJob,
        sequence: Option<&Sequence>,
        confirm: Option<Confirm>,
        effects: &mut Effects,
    ) -> Result<Published, BrokerError> {
        let (mut sequenced, mut records) = (self.sequencer.lock(), Vec::new());
        effects.has_appended = true;
        if sequence.is_some_and(|it| !sequenced.sequences.admit(it, true, &mut records)) {
            return Ok(Published::Repeat);
        }
        let due_ms = job.record_commit(now(), &mut records);
        self.append(&records, confirm)?;
        drop((sequenced, records));
        self.scheduler.start_jobs([(due_ms, job)]);
        Ok(Published::Stored)
    }

    pub(crate) fn run_scheduler(self: &Arc<Self>, now: Timestamp, effects: &mut Effects) {
        if self.has_scheduler() {
            self.fire_due_jobs(now, 0, effects);
            let paused = std::mem::take(&mut self.scheduler.state.lock().paused_browses);
            paused.into_iter().for_each(|browse| self.continue_browse(browse, effects));
        }
    }

    fn job_name(&self, id: u64) -> String {
        format!("ID:{}:0:0:{id}", self.node_id())
    }
}
