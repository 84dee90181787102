//! Lists jobs to an operator, in the order in which they are due, from their rows alone.

use std::sync::Arc;
use std::task::Poll;

use ferrymq_message::Target;
use parking_lot::Mutex;

use super::scanning::Stretch;
use super::{END, Key, Schedule};
use crate::effects::Effects;
use crate::mailbox::Mailbox;
use crate::{Broker, Notice};

#[derive(Debug, Clone, Default)]
pub struct JobQuery {
    /// A part of the address, in any case.
    pub search: String,
    pub offset: u64,
    pub limit: usize,
}

#[derive(Debug, Clone)]
pub struct JobInfo {
    /// Its `scheduledJobId`.
    pub id: String,
    pub target: Target,
    pub due_ms: u64,
    pub schedule: Schedule,
    /// `None` is without end.
    pub repeats_left: Option<u32>,
    pub size_bytes: u64,
}

pub(crate) struct JobListing {
    query: JobQuery,
    /// `None` while a scan is under way.
    from: Option<Key>,
    answer: Arc<Mutex<Option<Stretch>>>,
    matched: u64,
    jobs: Vec<JobInfo>,
}

impl JobListing {
    pub fn new(query: JobQuery) -> Self {
        let query = JobQuery { search: query.search.to_lowercase(), ..query };
        Self { query, from: Some((0, 0)), answer: Arc::default(), matched: 0, jobs: Vec::new() }
    }

    /// Gives the page, and how many jobs match. `mailbox` hears when to poll again.
    pub fn poll(
        &mut self,
        broker: &Arc<Broker>,
        mailbox: &Arc<Mailbox>,
    ) -> Poll<(Vec<JobInfo>, u64)> {
        let stretch = self.answer.lock().take();
        stretch.into_iter().for_each(|it| self.take(broker, it));
        let Some(from) = self.from.take() else { return Poll::Pending };
        if from >= END {
            return Poll::Ready((std::mem::take(&mut self.jobs), self.matched));
        } else if self.query.search.is_empty() && self.jobs.len() == self.query.limit {
            return Poll::Ready((std::mem::take(&mut self.jobs), broker.job_count() as u64));
        }
        let (answer, mailbox) = (Arc::clone(&self.answer), Arc::clone(mailbox));
        let (mut state, mut effects) = (broker.scheduler.state.lock(), Effects::default());
        let question = (from, state.window.scan_rows());
        broker.scan_jobs(&mut state, question, &mut effects, move |_, _, stretch, effects| {
            *answer.lock() = Some(stretch);
            effects.wakers.extend(mailbox.post(Notice::Room));
        });
        drop(state);
        broker.run_and_flush(effects);
        Poll::Pending
    }

    fn take(&mut self, broker: &Broker, stretch: Stretch) {
        self.from = Some(stretch.keys.end);
        for ((due_ms, _), job) in stretch.jobs {
            if !job.target.destination.address.to_lowercase().contains(&self.query.search) {
                continue;
            }
            self.matched += 1;
            if self.matched > self.query.offset && self.jobs.len() < self.query.limit {
                self.jobs.push(JobInfo {
                    id: broker.job_name(job.first_key()),
                    size_bytes: job.volume().size_bytes,
                    due_ms,
                    target: job.target,
                    schedule: job.schedule,
                    repeats_left: job.repeats_left,
                });
            }
        }
    }
}
