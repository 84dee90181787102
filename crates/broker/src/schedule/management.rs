//! Requests to `ActiveMQ.Scheduler.Management`, and the removals among them.
//!
//! They are served one at a time and in order, each in rounds of bounded size.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Buf;
use ferrymq_message::{Format, Message};
use foldhash::HashSet;

use super::browsing::Browse;
use super::job::{MOVES_TABLE, id_key};
use super::scanning::Stretch;
use super::timing::integer_property;
use super::{END, JOB_ID_PROPERTY, Job, Key, State};
use crate::effects::{Afterwards, Effects};
use crate::security::Clearance;
use crate::{Broker, BrokerError, Charge, Right};

const ADDRESS: &str = "ActiveMQ.Scheduler.Management";
const ACTION: &str = "AMQ_SCHEDULER_ACTION";
const START_TIME: &str = "ACTION_START_TIME";
const END_TIME: &str = "ACTION_END_TIME";
/// What a request costs while it waits, so that the memory limit bounds their number.
const REQUEST_BYTES: u64 = 512;

pub(crate) fn is_management(name: &str) -> bool {
    name.get(..ADDRESS.len()).is_some_and(|start| start.eq_ignore_ascii_case(ADDRESS))
}

/// It is told, after the sync, whether there was such a job.
type Removed = Box<dyn FnOnce(bool) + Send>;

#[derive(Default)]
pub(super) struct Requests {
    waiting: VecDeque<(Request, Charge)>,
    is_serving: bool,
    /// Each waits for room for its replies.
    pub paused: Vec<Browse>,
    /// The first keys of the jobs that waiting requests name. Such a job does not fire, and so
    /// does not move while it is looked up.
    pub doomed: HashSet<Key>,
}

pub(super) enum Request {
    Browse(Browse),
    /// By the job's first key.
    Remove(Key, Option<Clearance>, Removed),
    RemoveAll(Span, Afterwards),
}

/// The jobs that a request has yet to cover.
pub(super) struct Span {
    pub keys: Range<Key>,
    /// Those from here on were sent after the request.
    later_id: u64,
    /// A job is covered only if the requester has this right on its destination.
    right: Right,
    clearance: Option<Clearance>,
}

impl Span {
    /// Moves past the stretch, and returns the jobs that it has covered.
    pub fn take(&mut self, stretch: Stretch) -> Vec<(Key, Job)> {
        let is_covered = |(key, job): &(Key, Job)| {
            self.keys.contains(key)
                && key.1 < self.later_id
                && Clearance::allows(self.clearance.as_ref(), self.right, &job.target)
        };
        let covered = stretch.jobs.into_iter().filter(is_covered).collect();
        self.keys.start = stretch.keys.end;
        covered
    }
}

impl Broker {
    pub(crate) fn manage_jobs(
        self: &Arc<Self>,
        format: &dyn Format,
        request: &Message,
        clearance: Option<Clearance>,
        afterwards: Afterwards,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let time = |name| integer_property(format, request, name);
        let keys = match time(START_TIME)?.zip(time(END_TIME)?) {
            Some((start_ms, end_ms)) => (start_ms.max(0) as u64, 0)..(end_ms.max(0) as u64 + 1, 0),
            None => (0, 0)..END,
        };
        let span = Span { keys, later_id: self.next_id(), right: Right::Consume, clearance };
        let request = match format.property(request, ACTION).as_text() {
            Some("BROWSE") => {
                let reply_to = format
                    .reply_to(request)
                    .ok_or(BrokerError::BadJobRequest("has no reply-to"))?;
                let span = Span { right: Right::Browse, ..span };
                Request::Browse(Browse::new(self.route_to(&reply_to)?, span, afterwards))
            }
            Some("REMOVE") => {
                let name = format.property(request, JOB_ID_PROPERTY);
                let name =
                    name.as_text().ok_or(BrokerError::BadJobRequest("has no scheduledJobId"))?;
                self.remove_job(name, span.clearance, Box::new(|_| afterwards()), effects);
                return Ok(());
            }
            Some("REMOVEALL") => Request::RemoveAll(span, afterwards),
            _ => return Err(BrokerError::BadJobRequest("has no known AMQ_SCHEDULER_ACTION")),
        };
        self.add_request(&mut self.scheduler.state.lock(), request, effects);
        Ok(())
    }

    pub(crate) fn remove_job(
        self: &Arc<Self>,
        name: &str,
        clearance: Option<Clearance>,
        removed: Removed,
        effects: &mut Effects,
    ) {
        let Some(first_key) = self.first_key_of(name) else {
            return effects.afterwards.push(Box::new(|| removed(false)));
        };
        let mut state = self.scheduler.state.lock();
        state.requests.doomed.insert(first_key);
        self.add_request(&mut state, Request::Remove(first_key, clearance, removed), effects);
    }

    pub(super) fn add_request(
        self: &Arc<Self>,
        state: &mut State,
        request: Request,
        effects: &mut Effects,
    ) {
        state.requests.waiting.push_back((request, self.memory.charge(REQUEST_BYTES)));
        self.serve_requests(state, effects);
    }

    /// Starts a round, unless one is under way. Each ends with [`Self::end_round`].
    fn serve_requests(self: &Arc<Self>, state: &mut State, effects: &mut Effects) {
        while !state.requests.is_serving
            && let Some((request, _)) = state.requests.waiting.pop_front()
        {
            state.requests.is_serving = match request {
                Request::Browse(browse) => self.browse_jobs(state, browse, effects),
                Request::Remove(first_key, clearance, removed) => {
                    self.remove_named_job(first_key, clearance, removed, effects);
                    true
                }
                Request::RemoveAll(span, afterwards) => {
                    self.remove_span(state, span, afterwards, effects);
                    true
                }
            };
        }
    }

    /// What is left of the request goes before the others.
    pub(super) fn end_round(
        self: &Arc<Self>,
        state: &mut State,
        rest: Option<Request>,
        effects: &mut Effects,
    ) {
        if let Some(rest) = rest {
            state.requests.waiting.push_front((rest, self.memory.charge(REQUEST_BYTES)));
        }
        state.requests.is_serving = false;
        self.serve_requests(state, effects);
    }

    fn remove_named_job(
        self: &Arc<Self>,
        first_key @ (first_due_ms, id): Key,
        clearance: Option<Clearance>,
        removed: Removed,
        effects: &mut Effects,
    ) {
        self.scan_rows(
            (MOVES_TABLE, id_key(id), 1),
            effects,
            move |broker, state, rows, effects| {
                let moved = rows.first().filter(|(key, row)| *key == id_key(id) && row.len() == 8);
                let due_ms = moved.map_or(first_due_ms, |(_, row)| (&row[..]).get_u64_le());
                let question = ((due_ms, id), 1);
                broker.scan_jobs(
                    state,
                    question,
                    effects,
                    move |broker, state, stretch, effects| {
                        let named = stretch.jobs.into_iter().find(|(_, it)| {
                            it.first_key() == first_key
                                && Clearance::allows(clearance.as_ref(), Right::Consume, &it.target)
                        });
                        broker.remove_jobs(state, named.as_slice());
                        state.requests.doomed.remove(&first_key);
                        let is_found = named.is_some();
                        effects.afterwards.push(Box::new(move || removed(is_found)));
                        broker.end_round(state, None, effects);
                    },
                );
            },
        );
    }

    /// A job that repeats meanwhile moves to a later key, so it does not slip behind the scan.
    fn remove_span(
        self: &Arc<Self>,
        state: &mut State,
        mut span: Span,
        afterwards: Afterwards,
        effects: &mut Effects,
    ) {
        let question = (span.keys.start, state.window.scan_rows());
        self.scan_jobs(state, question, effects, move |broker, state, stretch, effects| {
            broker.remove_jobs(state, &span.take(stretch));
            if span.keys.is_empty() {
                effects.afterwards.push(afterwards);
                broker.end_round(state, None, effects);
            } else {
                broker.end_round(state, Some(Request::RemoveAll(span, afterwards)), effects);
            }
        });
    }

    fn remove_jobs(&self, state: &mut State, jobs: &[(Key, Job)]) {
        if !jobs.is_empty() {
            let mut records = Vec::new();
            jobs.iter().for_each(|(key, job)| state.remove_job(*key, job, &mut records));
            state.record_tally(&mut records);
            // It fails only by halting the broker, after which nothing is confirmed.
            let _ = self.append(&records, None);
        }
    }
}
