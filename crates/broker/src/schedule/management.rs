//! Browsing and removing jobs, by requests to `ActiveMQ.Scheduler.Management`.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ferrymq_message::{Format, Message, Revision, Value};
use foldhash::HashSet;

use super::timing::integer_property;
use super::{JOB_ID_PROPERTY, Key, State};
use crate::effects::{Afterwards, Effects};
use crate::reading::{Found, READ_ROUND_BYTES, READ_ROUND_ENTRIES};
use crate::requests::REPLY_TYPE;
use crate::{Broker, BrokerError, Route};

const ADDRESS: &str = "ActiveMQ.Scheduler.Management";
const ACTION: &str = "AMQ_SCHEDULER_ACTION";
const START_TIME: &str = "ACTION_START_TIME";
const END_TIME: &str = "ACTION_END_TIME";
const MAX_PAUSED_BROWSES: usize = 64;
/// A removal of more is written as several batches.
const BATCH_JOBS: usize = 10_000;

pub(crate) fn is_management(name: &str) -> bool {
    name.get(..ADDRESS.len()).is_some_and(|start| start.eq_ignore_ascii_case(ADDRESS))
}

pub(super) struct Browse {
    reply_to: Route,
    rest: RangeInclusive<Key>,
    /// These may fire, and come again further on.
    listed_repeating: HashSet<u64>,
    /// Runs at the end, or at the first pause, since the requester may not read until then.
    afterwards: Option<Afterwards>,
}

impl State {
    fn keys_within(&self, keys: &RangeInclusive<Key>) -> impl Iterator<Item = Key> {
        let range = (!keys.is_empty()).then(|| self.jobs.range(keys.clone()));
        range.into_iter().flatten().map(|(key, _)| *key)
    }
}

impl Broker {
    pub(crate) fn manage_jobs(
        self: &Arc<Self>,
        format: &dyn Format,
        request: &Message,
        afterwards: Afterwards,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let time = |name| integer_property(format, request, name);
        let keys = match time(START_TIME)?.zip(time(END_TIME)?) {
            Some((start_ms, end_ms)) => {
                (start_ms.max(0) as u64, 0)..=(end_ms.max(0) as u64, u64::MAX)
            }
            None => (0, 0)..=(u64::MAX, u64::MAX),
        };
        match format.property(request, ACTION).as_text() {
            Some("BROWSE") => {
                let reply_to = format
                    .reply_to(request)
                    .ok_or(BrokerError::BadJobRequest("has no reply-to"))?;
                let reply_to = self.route_to(&reply_to)?;
                let last = self.scheduler.state.lock().jobs.last_key_value().map(|(key, _)| *key);
                let rest = *keys.start()..=last.unwrap_or_default().min(*keys.end());
                let (listed_repeating, afterwards) = (HashSet::default(), Some(afterwards));
                self.continue_browse(
                    Browse { reply_to, rest, listed_repeating, afterwards },
                    effects,
                );
                return Ok(());
            }
            Some("REMOVE") => {
                let name = format.property(request, JOB_ID_PROPERTY);
                let name =
                    name.as_text().ok_or(BrokerError::BadJobRequest("has no scheduledJobId"))?;
                let id = name.rsplit(':').next().and_then(|number| number.parse().ok());
                let mut state = self.scheduler.state.lock();
                let id = id.filter(|id| self.job_name(*id) == name);
                let key = id.and_then(|id| Some((*state.due_times.get(&id)?, id)));
                self.remove_jobs(&mut state, &Vec::from_iter(key))?;
            }
            Some("REMOVEALL") => {
                let mut state = self.scheduler.state.lock();
                let keys: Vec<Key> = state.keys_within(&keys).collect();
                keys.chunks(BATCH_JOBS).try_for_each(|keys| self.remove_jobs(&mut state, keys))?;
            }
            _ => return Err(BrokerError::BadJobRequest("has no known AMQ_SCHEDULER_ACTION")),
        }
        effects.afterwards.push(afterwards);
        Ok(())
    }

    fn remove_jobs(&self, state: &mut State, keys: &[Key]) -> Result<(), BrokerError> {
        let removals = keys.iter().filter_map(|key| Some(state.remove(*key)?.removal(key.0)));
        self.append(&Vec::from_iter(removals.flatten()), None)
    }

    pub(super) fn continue_browse(self: &Arc<Self>, mut browse: Browse, effects: &mut Effects) {
        let mut state = self.scheduler.state.lock();
        let (mut round, mut round_bytes) = (Vec::new(), 0);
        let unlisted =
            state.keys_within(&browse.rest).filter(|(_, id)| !browse.listed_repeating.contains(id));
        for key in unlisted.take(READ_ROUND_ENTRIES) {
            if round_bytes >= READ_ROUND_BYTES {
                break;
            }
            round_bytes += u64::from(state.jobs[&key].size_bytes);
            round.push(key);
        }
        let Some(&(due_ms, id)) = round.last().filter(|_| !browse.reply_to.is_stale()) else {
            return effects.afterwards.extend(browse.afterwards);
        };
        if self.is_full(&browse.reply_to) {
            effects.afterwards.extend(browse.afterwards.take());
            if state.paused_browses.len() >= MAX_PAUSED_BROWSES {
                let reply_to = state.paused_browses.remove(0).reply_to;
                tracing::warn!(
                    "gave up listing the scheduled jobs to {}, which is full; consume from it",
                    reply_to.target(),
                );
            }
            return state.paused_browses.push(browse);
        }
        browse.rest = (due_ms, id + 1)..=*browse.rest.end();
        let repeating = round.iter().filter(|key| !state.jobs[key].schedule.fires_once());
        browse.listed_repeating.extend(repeating.map(|(_, id)| id));
        let places = round.iter().map(|key| state.jobs[key].place()).collect();
        self.read_each(places, effects, move |broker, found, effects| {
            broker.list_jobs(&browse.reply_to, &round, found, effects);
            broker.continue_browse(browse, effects);
        });
    }

    fn list_jobs(&self, reply_to: &Route, round: &[Key], found: Found, effects: &mut Effects) {
        for ((_, id), message) in round.iter().zip(found) {
            let Some(mut message) = message else { continue };
            (message.header.durable, message.header.expires_at) = (false, None);
            let revision = Revision {
                id: Some(self.mint_id()),
                destination: Some(reply_to.target().clone()),
                type_name: Some(REPLY_TYPE),
                set_properties: vec![(JOB_ID_PROPERTY.to_owned(), Value::Text(self.job_name(*id)))],
                ..Revision::default()
            };
            self.formats.revise(&mut message, &revision);
            self.post(reply_to, message, effects);
        }
    }
}
