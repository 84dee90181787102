//! Keeps the window filled, and delivers the jobs that are due. A delivery, and the job's end or
//! next due time, are one batch.

use std::sync::Arc;

use ferrymq_message::{Field, Message, Operand, Revision, Target, Timestamp, Value};
use ferrymq_store::{Fullness, QueueId};

use super::{JOB_ID_PROPERTY, Job, Key, Return, State, timing};
use crate::Broker;
use crate::effects::Effects;
use crate::plugins::DELAY_PROPERTY;
use crate::queue::later_by;
use crate::reading::Found;
use crate::routing::{Post, Recipient};
use crate::transaction::Transaction;

/// Scans and rounds of firing. The end of each starts the next, until the thread that ticked has
/// other work to return to.
const STEPS_PER_TICK: u32 = 32;
/// A job that repeats is put off by this much while the store is full.
const RETRY_MS: u64 = 5000;

#[derive(Default)]
pub(super) struct Progress {
    steps: u32,
    is_filling_upcoming: bool,
    is_filling_lanes: bool,
    is_firing: bool,
}

impl Progress {
    pub fn begin_tick(&mut self) {
        self.steps = 0;
    }

    /// Whether the next tick should come at once.
    pub fn is_busy(&self) -> bool {
        let is_filling = self.is_filling_upcoming || self.is_filling_lanes;
        self.steps >= STEPS_PER_TICK || self.is_firing || is_filling
    }
}

impl Broker {
    pub(super) fn advance_jobs(
        self: &Arc<Self>,
        state: &mut State,
        now: Timestamp,
        effects: &mut Effects,
    ) {
        if state.progress.steps >= STEPS_PER_TICK {
            return;
        }
        // A test may have ticked ahead of the clock.
        let now = now.max(crate::broker::now());
        state.window.admit_due(now.unix_ms(), |target| self.has_room_at(target));
        self.start_firing(state, now, effects);
        self.start_filling(state, now, effects);
    }

    fn start_filling(self: &Arc<Self>, state: &mut State, now: Timestamp, effects: &mut Effects) {
        let rows = state.window.scan_rows();
        if !state.progress.is_filling_upcoming
            && let Some(from) = state.window.wanted_upcoming()
        {
            state.progress.is_filling_upcoming = true;
            state.progress.steps += 1;
            self.scan_jobs(state, (from, rows), effects, move |broker, state, stretch, effects| {
                state.progress.is_filling_upcoming = false;
                state.window.fill_upcoming(stretch);
                broker.advance_jobs(state, now, effects);
            });
        }
        if !state.progress.is_filling_lanes
            && let Some(from) = state.window.wanted_by_lane()
        {
            state.progress.is_filling_lanes = true;
            state.progress.steps += 1;
            self.scan_jobs(state, (from, rows), effects, move |broker, state, stretch, effects| {
                state.progress.is_filling_lanes = false;
                state.window.fill_lanes(stretch);
                broker.advance_jobs(state, now, effects);
            });
        }
    }

    fn start_firing(self: &Arc<Self>, state: &mut State, now: Timestamp, effects: &mut Effects) {
        if state.progress.is_firing {
            return;
        }
        let round = state.window.choose_round(now.unix_ms());
        if round.is_empty() {
            return;
        }
        state.progress.is_firing = true;
        state.progress.steps += 1;
        let places = round.iter().map(|(_, job)| job.place()).collect();
        self.read_each(places, effects, move |broker, found, effects| {
            let now = now.max(crate::broker::now());
            broker.fire(round, found, now, effects);
            let broker = Arc::downgrade(broker);
            effects.afterwards.push(Box::new(move || {
                let (Some(broker), mut effects) = (broker.upgrade(), Effects::default()) else {
                    return;
                };
                let mut state = broker.scheduler.state.lock();
                state.progress.is_firing = false;
                broker.advance_jobs(&mut state, now, &mut effects);
                drop(state);
                broker.run_and_flush(effects);
            }));
        });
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
        round: Vec<(Key, Job)>,
        found: Found,
        now: Timestamp,
        effects: &mut Effects,
    ) {
        // Held until the batch is appended, so that a removal comes wholly before or after.
        let mut state = self.scheduler.state.lock();
        let mut batch = Transaction::new(self);
        // A job's last delivery takes its place there, and so needs no room.
        let is_store_full =
            self.store.fullness_for(QueueId::SCHEDULE).is_some_and(|it| it != Fullness::Behind);
        for ((key, mut job), message) in round.into_iter().zip(found) {
            // It has been removed meanwhile, or has given way and will be read again.
            if !state.window.is_in_lane(key, &job.target) {
                continue;
            }
            let is_doomed = state.requests.doomed.contains(&job.first_key());
            let to = if is_doomed { None } else { self.recipient(&job) };
            let next = job.schedule.next(key.0, job.repeats_left, now.unix_ms());
            let Some((message, to)) = message.zip(to) else {
                state.remove_job(key, &job, &mut batch.records);
                continue;
            };
            if next.is_some() && message.header.durable && is_store_full {
                state.move_job((key, job), now.unix_ms() + RETRY_MS, &mut batch.records);
                continue;
            }
            let body = self.hold(self.as_delivered(&job, message, now));
            batch.add_post(Post { to, body, sender: None, is_retained: job.is_retained });
            match next {
                Some((due_ms, repeats_left)) => {
                    job.repeats_left = repeats_left;
                    state.move_job((key, job), due_ms, &mut batch.records);
                }
                None => state.remove_job(key, &job, &mut batch.records),
            }
        }
        state.record_tally(&mut batch.records);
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
            set_properties: vec![(
                JOB_ID_PROPERTY.to_owned(),
                Value::Text(self.job_name(job.first_key())),
            )],
            removed_properties: timing::PROPERTIES,
            ..Revision::default()
        };
        // The time to live starts now, except after a JMS 2.0 delivery delay or a policy's
        // redelivery delay.
        let has_property = |name: &&str| self.formats.property(&message, name) != Operand::Null;
        if let Some(expires_at) = message.header.expires_at
            && (!job.schedule.fires_once()
                || job.returns.is_some() && has_property(&DELAY_PROPERTY)
                || timing::PROPERTIES.iter().any(has_property))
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
