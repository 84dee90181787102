//! Lists jobs to a reply queue, as fast as that has room.

use std::sync::Arc;

use ferrymq_message::{Revision, Value};
use foldhash::HashSet;

use super::management::{Request, Span};
use super::scanning::Stretch;
use super::{JOB_ID_PROPERTY, Job, State};
use crate::effects::{Afterwards, Effects};
use crate::reading::{Found, READ_ROUND_BYTES, READ_ROUND_ENTRIES};
use crate::requests::REPLY_TYPE;
use crate::{Broker, Route};

const MAX_PAUSED_BROWSES: usize = 64;
/// The earliest are remembered, since they are the likeliest to fire during the browse.
const MAX_LISTED_REPEATING: usize = 16_384;

pub(super) struct Browse {
    reply_to: Route,
    rest: Span,
    /// These may fire, and come again further on.
    listed_repeating: HashSet<u64>,
    /// Runs at the end, or at the first pause, since the requester may not read until then.
    afterwards: Option<Afterwards>,
}

impl Browse {
    pub fn new(reply_to: Route, rest: Span, afterwards: Afterwards) -> Self {
        Self { reply_to, rest, listed_repeating: HashSet::default(), afterwards: Some(afterwards) }
    }

    fn choose_round(&mut self, stretch: Stretch) -> Vec<Job> {
        let (mut round, mut round_bytes) = (Vec::new(), 0);
        for (key, job) in self.rest.take(stretch) {
            if round_bytes >= READ_ROUND_BYTES {
                self.rest.keys.start = key;
                break;
            } else if self.listed_repeating.contains(&job.id) {
                continue;
            }
            if !job.schedule.fires_once() && self.listed_repeating.len() < MAX_LISTED_REPEATING {
                self.listed_repeating.insert(job.id);
            }
            round_bytes += u64::from(job.size_bytes);
            round.push(job);
        }
        round
    }
}

impl Broker {
    /// Returns whether it has started a round.
    pub(super) fn browse_jobs(
        self: &Arc<Self>,
        state: &mut State,
        mut browse: Browse,
        effects: &mut Effects,
    ) -> bool {
        if browse.rest.keys.is_empty() || browse.reply_to.is_stale() {
            effects.afterwards.extend(browse.afterwards);
            return false;
        } else if self.is_full(&browse.reply_to) {
            effects.afterwards.extend(browse.afterwards.take());
            pause(&mut state.requests.paused, browse);
            return false;
        }
        let question = (browse.rest.keys.start, state.window.scan_rows().min(READ_ROUND_ENTRIES));
        self.scan_jobs(state, question, effects, move |broker, state, stretch, effects| {
            let round = browse.choose_round(stretch);
            if round.is_empty() {
                return broker.end_round(state, Some(Request::Browse(browse)), effects);
            }
            let places = round.iter().map(Job::place).collect();
            broker.read_each(places, effects, move |broker, found, effects| {
                broker.list_jobs(&browse.reply_to, &round, found, effects);
                let mut state = broker.scheduler.state.lock();
                broker.end_round(&mut state, Some(Request::Browse(browse)), effects);
            });
        });
        true
    }

    pub(super) fn resume_browses(self: &Arc<Self>, state: &mut State, effects: &mut Effects) {
        for browse in std::mem::take(&mut state.requests.paused) {
            self.add_request(state, Request::Browse(browse), effects);
        }
    }

    fn list_jobs(&self, reply_to: &Route, round: &[Job], found: Found, effects: &mut Effects) {
        for (job, message) in round.iter().zip(found) {
            let Some(mut message) = message else { continue };
            (message.header.durable, message.header.expires_at) = (false, None);
            let name = Value::Text(self.job_name(job.first_key()));
            let revision = Revision {
                id: Some(self.mint_id()),
                destination: Some(reply_to.target().clone()),
                type_name: Some(REPLY_TYPE),
                set_properties: vec![(JOB_ID_PROPERTY.to_owned(), name)],
                ..Revision::default()
            };
            self.formats.revise(&mut message, &revision);
            self.post(reply_to, message, effects);
        }
    }
}

fn pause(paused: &mut Vec<Browse>, browse: Browse) {
    if paused.len() >= MAX_PAUSED_BROWSES {
        let reply_to = paused.remove(0).reply_to;
        tracing::warn!(
            "gave up listing the scheduled jobs to {}, which is full; consume from it",
            reply_to.target(),
        );
    }
    paused.push(browse);
}
