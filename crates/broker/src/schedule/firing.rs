//! Delivers the jobs that are due. A delivery, and the job's end or next due time, are one batch.

use std::sync::Arc;

use ferrymq_message::{Field, Message, Revision, Target, Timestamp, Value};

use super::{JOB_ID_PROPERTY, Job, Key, Return, State, timing};
use crate::Broker;
use crate::effects::Effects;
use crate::queue::later_by;
use crate::reading::{Found, READ_ROUND_BYTES, READ_ROUND_ENTRIES};
use crate::routing::{Post, Recipient};
use crate::transaction::Transaction;

/// How many of one destination's jobs go into a round before the next destination's.
const TURN_JOBS: usize = 128;
const ROUNDS_PER_TICK: u32 = 16;

impl Broker {
    /// One round at a time. Each starts the next, until the thread has other work to return to.
    pub(super) fn fire_due_jobs(
        self: &Arc<Self>,
        now: Timestamp,
        earlier_rounds: u32,
        effects: &mut Effects,
    ) {
        let mut state = self.scheduler.state.lock();
        state.is_behind = earlier_rounds == ROUNDS_PER_TICK;
        if state.is_firing || state.is_behind {
            return;
        }
        while let Some((&key, job)) = state.next_unseen(now.unix_ms()) {
            let target = job.target.clone();
            state.ready.entry(target).or_default().push_back(key);
            state.seen_until = key;
        }
        let round = self.choose_round(&mut state, now);
        if round.is_empty() {
            return;
        }
        state.is_firing = true;
        let places = round.iter().map(|key| state.jobs[key].place()).collect();
        self.read_each(places, effects, move |broker, found, effects| {
            // A test may have ticked ahead of the clock.
            let now = now.max(crate::broker::now());
            broker.fire(round, found, now, effects);
            let broker = Arc::downgrade(broker);
            effects.afterwards.push(Box::new(move || {
                let (Some(broker), mut effects) = (broker.upgrade(), Effects::default()) else {
                    return;
                };
                broker.scheduler.state.lock().is_firing = false;
                broker.fire_due_jobs(now, earlier_rounds + 1, &mut effects);
                broker.run_and_flush(effects);
            }));
        });
    }

    fn choose_round(&self, state: &mut State, now: Timestamp) -> Vec<Key> {
        let State { jobs, ready, .. } = state;
        let (mut round, mut round_bytes) = (Vec::new(), 0);
        ready.retain(|target, keys| {
            let is_round_full = |round: &Vec<Key>, bytes| {
                round.len() >= READ_ROUND_ENTRIES || bytes >= READ_ROUND_BYTES
            };
            if is_round_full(&round, round_bytes) || !self.has_room_at(target) {
                return true;
            }
            let turn_end = round.len() + TURN_JOBS;
            // The clock may have been put back.
            while round.len() < turn_end
                && !is_round_full(&round, round_bytes)
                && let Some(key) = keys.pop_front_if(|(due_ms, _)| *due_ms <= now.unix_ms())
            {
                if let Some(job) = jobs.get(&key) {
                    round_bytes += u64::from(job.size_bytes);
                    round.push(key);
                }
            }
            !keys.is_empty()
        });
        round
    }

    fn has_room_at(&self, target: &Target) -> bool {
        let route = match target.is_temporary {
            true => self.temporary_route(&target.destination).ok(),
            false => self.existing_route(&target.destination),
        };
        route.is_none_or(|route| !self.is_full(&route))
    }

    fn fire(
        self: &Arc<Self>,
        round: Vec<Key>,
        found: Found,
        now: Timestamp,
        effects: &mut Effects,
    ) {
        // Held until the batch is appended, so that a removal comes wholly before or after.
        let mut state = self.scheduler.state.lock();
        let mut batch = Transaction::new(self);
        for (key, message) in round.into_iter().zip(found) {
            let Some(mut job) = state.remove(key) else { continue };
            let to = self.recipient(&job);
            let next = job.schedule.next(key.0, job.repeats_left, now.unix_ms());
            let Some((message, to)) = message.zip(to) else {
                batch.records.extend(job.removal(key.0));
                continue;
            };
            let body = self.hold(self.as_delivered(&job, message, now));
            batch.add_post(Post { to, body, sender: None, is_retained: job.is_retained });
            match next {
                Some((due_ms, repeats_left)) => {
                    job.repeats_left = repeats_left;
                    batch.records.extend([job.row_deletion(key.0), job.row(due_ms, None)]);
                    state.insert(due_ms, job);
                }
                None => batch.records.extend(job.removal(key.0)),
            }
        }
        // It fails only by halting the broker.
        let _ = batch.commit(self, || {}, effects);
    }

    /// `None` if the job's temporary destination or subscription has gone.
    fn recipient(&self, job: &Job) -> Option<Recipient> {
        let route = || self.route_unchecked_to(&job.target).ok();
        let Some(Return { queue, delivery_count }) = job.returns else {
            return route().map(Recipient::Route);
        };
        let queue = match job.target.destination.is_topic() {
            true => self.table.read().durable_queue_by_id(queue).cloned()?,
            false => route()?.0.own_queue()?,
        };
        Some(Recipient::Queue { queue, delivery_count })
    }

    fn as_delivered(&self, job: &Job, mut message: Message, now: Timestamp) -> Message {
        let mut revision = Revision {
            id: (!job.schedule.fires_once()).then(|| self.mint_id()),
            set_properties: vec![(JOB_ID_PROPERTY.to_owned(), Value::Text(self.job_name(job.id)))],
            removed_properties: timing::PROPERTIES,
            ..Revision::default()
        };
        // The time to live starts now.
        if let Some(expires_at) = message.header.expires_at
            && let Some(sent_ms @ 1..) = self.formats.field(&message, Field::Timestamp).to_integer()
            && let Some(time_to_live_ms @ 1..) = expires_at.unix_ms().checked_sub(sent_ms as u64)
            && later_by(now, time_to_live_ms) > expires_at
        {
            message.header.expires_at = Some(later_by(now, time_to_live_ms));
            revision.timestamp = Some(now);
        }
        self.formats.revise(&mut message, &revision);
        message
    }
}
