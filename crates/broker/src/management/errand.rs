//! An operator's work, which may have to wait for the disk. It is done by a client of the broker's
//! own that nobody else sees, and a backlog of any depth takes bounded memory.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

use ferrymq_store::TransactionId;

use super::relocation::Relocation;
use super::rounds::{Purpose, Rounds};
use super::{Choice, Draft, Progress, Report, Task};
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::QueueHandle;
use crate::schedule::JobListing;
use crate::{Broker, BrokerError, Client, JobQuery, Notice, Ticket};

pub struct Errand {
    work: Work,
    client: Client,
    progress: Progress,
    is_stopped: bool,
}

enum Work {
    Passing(Box<Rounds>),
    Purging {
        queue: Arc<QueueHandle>,
        purged_before: u64,
    },
    ListingJobs(JobListing),
    /// With whether it was found.
    RemovingJob(Arc<AtomicBool>),
    Syncing(Report),
}

impl Errand {
    pub const MAX_BROWSED: usize = 1000;

    fn begin(
        broker: &Arc<Broker>,
        begin: impl FnOnce(&mut Client) -> Result<Work, BrokerError>,
    ) -> Result<Self, BrokerError> {
        let mut client = broker.connect_trusted("management".to_owned());
        let (work, mut progress) = (begin(&mut client)?, Progress::default());
        match &work {
            Work::Passing(rounds) => progress.total = rounds.total(),
            Work::Syncing(_) => client.sync(Ticket(0))?,
            _ => {}
        }
        Ok(Self { work, client, progress, is_stopped: false })
    }

    /// It ends once all that any connection has done is durable.
    pub fn sync(broker: &Arc<Broker>) -> Result<Self, BrokerError> {
        Self::begin(broker, |_| Ok(Work::Syncing(Report::Done)))
    }

    pub fn start(broker: &Arc<Broker>, name: &str, task: Task) -> Result<Self, BrokerError> {
        let (listed, mut after) = (broker.listed(name)?, None);
        let relocation =
            |disposal, is_patient| Relocation::new(broker, listed.clone(), disposal, is_patient);
        let (choice, purpose) = match task {
            Task::Browse { filter, skip, count } => {
                let max = Some(skip.saturating_add(count.min(Self::MAX_BROWSED) as u64));
                let purpose = Purpose::Browse { skip, glimpses: Vec::new() };
                (Choice { max, ..Choice::selecting(filter) }, purpose)
            }
            Task::Search(choice, cursor) => {
                let size = choice.max.unwrap_or(u64::MAX).min(Self::MAX_BROWSED as u64) as usize;
                after = cursor;
                (choice, Purpose::Search { size, glimpses: Vec::new(), next: None })
            }
            Task::Read(choice) => (choice, Purpose::Read(Default::default())),
            Task::Count(filter) => (Choice::selecting(filter), Purpose::Count),
            Task::Tally(choice) => (choice, Purpose::Count),
            Task::Summarize(choice) => (choice, Purpose::Summarize(Default::default())),
            Task::Purge => return Self::purge(broker, name, listed.queue),
            Task::Dispose(id, it) => (Choice::id(id), Purpose::Dispose(relocation(it, false)?)),
            Task::DisposeAll(choice, it) => (choice, Purpose::DisposeAll(relocation(it, true)?)),
        };
        Self::begin(broker, |client| {
            Ok(Work::Passing(Box::new(Rounds::start(client, &listed, (choice, after), purpose))))
        })
    }

    fn purge(
        broker: &Arc<Broker>,
        name: &str,
        queue: Arc<QueueHandle>,
    ) -> Result<Self, BrokerError> {
        let stats = queue.stats();
        let mut errand = Self::begin(broker, |client| {
            client.purge_queue(name, Some(Ticket(0)))?;
            Ok(Work::Purging { queue, purged_before: stats.purged })
        })?;
        errand.progress.total = stats.depth.saturating_sub(stats.in_flight);
        Ok(errand)
    }

    /// It does not wait for room.
    pub fn send(broker: &Arc<Broker>, draft: Draft) -> Result<Self, BrokerError> {
        Self::begin(broker, |client| Ok(Work::Syncing(Report::Sent(draft.send(client)?))))
    }

    pub fn list_jobs(broker: &Arc<Broker>, query: JobQuery) -> Result<Self, BrokerError> {
        Self::begin(broker, |_| Ok(Work::ListingJobs(JobListing::new(query))))
    }

    pub fn remove_job(broker: &Arc<Broker>, id: &str) -> Result<Self, BrokerError> {
        Self::begin(broker, |client| {
            let (is_found, mailbox) = (Arc::<AtomicBool>::default(), Arc::clone(client.mailbox()));
            let (work, mut effects) =
                (Work::RemovingJob(Arc::clone(&is_found)), Effects::default());
            let answer = Box::new(move |found| {
                is_found.store(found, Relaxed);
                mailbox.post_and_wake(Notice::Done(Ticket(0)));
            });
            broker.remove_job(id, None, answer, &mut effects);
            broker.run_and_flush(effects);
            Ok(work)
        })
    }

    /// Decides a prepared XA branch in its manager's place, who then finds it unknown.
    pub fn resolve(
        broker: &Arc<Broker>,
        id: TransactionId,
        commits: bool,
    ) -> Result<Self, BrokerError> {
        Self::begin(broker, |_| {
            let mut effects = Effects::default();
            let is_found = broker.branches.lock().resolve(broker, id, commits, &mut effects);
            broker.run_and_flush(effects);
            Ok(Work::Syncing(Report::Found(is_found?)))
        })
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// A task ends early, and reports what it has done by then. Poll it again.
    pub fn stop(&mut self) {
        self.is_stopped = true;
        if let Work::Purging { queue, .. } = &self.work {
            let mut effects = Effects::default();
            queue.update(now(), &mut effects, |queue, effects| queue.give_up_purge(effects));
            self.client.shared_broker().run_and_flush(effects);
        }
    }

    /// It may sync on this thread. Drop the errand once it is ready. Nothing wakes it for a halt,
    /// a stop of the broker or the end of its patience with a full queue, so poll now and then.
    pub fn poll(&mut self, waker: &Waker) -> Result<Poll<Report>, BrokerError> {
        let (broker, mut notices) = (self.client.shared_broker(), Vec::new());
        broker.check_running()?;
        self.client.take_notices(waker, &mut notices);
        let is_synced = notices.iter().any(|it| matches!(it, Notice::Done(_)));
        let progress = &mut self.progress;
        let report = match &mut self.work {
            Work::Passing(rounds) => {
                if is_synced {
                    rounds.note_sync(progress);
                }
                rounds.poll(&mut self.client, progress, (waker, self.is_stopped))?
            }
            Work::Purging { queue, purged_before } => {
                let purged = queue.stats().purged.saturating_sub(*purged_before);
                (progress.examined, progress.affected) = (purged, purged);
                if is_synced { Poll::Ready(Report::Count(purged)) } else { Poll::Pending }
            }
            Work::ListingJobs(listing) => {
                let page = listing.poll(&broker, self.client.mailbox());
                page.map(|(jobs, total)| Report::Jobs(jobs, total))
            }
            Work::RemovingJob(_) | Work::Syncing(_) if !is_synced => Poll::Pending,
            Work::RemovingJob(is_found) => Poll::Ready(Report::Found(is_found.load(Relaxed))),
            Work::Syncing(report) => Poll::Ready(std::mem::replace(report, Report::Done)),
        };
        self.client.flush();
        if report.is_pending() && broker.is_stopping() {
            return Err(BrokerError::Stopping);
        }
        Ok(report)
    }
}
