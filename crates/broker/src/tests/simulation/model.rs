//! What the broker should hold, all in memory, and every state that a crash may leave.
//!
//! A crash must leave the state after some whole request, no older than the last confirmed one:
//! so nothing confirmed is lost, nothing consumed returns, and no transaction is split.

use std::collections::BTreeMap;

use super::super::rig::DEAD_LETTERS;
use crate::ConsumerId;

pub const QUEUES: [&str; 7] = [
    "mixed",
    "durable",
    DEAD_LETTERS,
    "Consumer.A.VirtualTopic.T",
    "Consumer.B.VirtualTopic.T",
    "old",
    "expiring",
];
pub const MIXED: usize = 0;
/// Jobs fire into it. It takes no other kind of message, so it never lacks memory for them.
pub const DURABLE: usize = 1;
pub const DEAD: usize = 2;
/// They share each body that is sent to the topic.
pub const SUBSCRIBERS: [usize; 2] = [3, 4];
/// Nobody consumes from this or the next. What it keeps gives compaction work.
pub const OLD: usize = 5;
pub const EXPIRING: usize = 6;
/// The store holds these two like queues: jobs, and prepared XA branches.
pub const JOBS: usize = 7;
pub const BRANCHES: usize = 8;

/// A queue, and a rank that increases in order of arrival.
pub type Place = (usize, u64);
/// A number and a delivery count.
pub type Held = (u64, u32);
/// What one request does to the store.
type Batch = Vec<(Place, Option<Held>)>;

#[derive(Debug, Clone, Copy)]
pub struct Queued {
    pub place: Place,
    pub number: u64,
    pub durable: bool,
    pub count: u32,
    /// How many batches must be durable before it may be delivered.
    pub hidden_until: usize,
}

/// A transaction's work.
#[derive(Clone, Default)]
pub struct Work {
    /// Each with its queue, its number and whether it is durable.
    pub sends: Vec<(usize, u64, bool)>,
    /// Each with its consumer, unless a crash has ended that, and its tag.
    pub accepted: Vec<(Option<ConsumerId>, u64, Queued)>,
}

#[derive(Default)]
pub struct Model {
    pub waiting: BTreeMap<Place, Queued>,
    /// When a message expires or a job is due, by its number.
    pub deadlines_ms: BTreeMap<u64, u64>,
    /// By number. Ended ones stay, since a crash may undo their end.
    pub branches: BTreeMap<u64, Work>,
    /// The queue that each dead letter came from, which tells two copies of one message apart.
    pub origins: BTreeMap<Place, usize>,
    pub confirmed: usize,
    pub now_ms: u64,
    recovered: BTreeMap<Place, Held>,
    history: Vec<Batch>,
    batch: Batch,
    last_number: u64,
}

impl Model {
    pub fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn batch_count(&self) -> usize {
        self.history.len()
    }

    pub fn waiting_in(&self, queue: usize) -> impl Iterator<Item = Queued> {
        self.waiting.range((queue, 0)..(queue + 1, 0)).map(|(_, queued)| *queued)
    }

    pub fn enqueue(&mut self, queue: usize, number: u64, durable: bool, hidden_until: usize) {
        let place = (queue, self.next_number());
        self.waiting.insert(place, Queued { place, number, durable, count: 0, hidden_until });
        self.batch.extend(durable.then_some((place, Some((number, 0)))));
    }

    pub fn requeue(&mut self, mut queued: Queued, counted: bool) {
        queued.count += u32::from(counted);
        self.waiting.insert(queued.place, queued);
        if counted {
            self.store(queued);
        }
    }

    pub fn store(&mut self, queued: Queued) {
        self.batch
            .extend(queued.durable.then_some((queued.place, Some((queued.number, queued.count)))));
    }

    pub fn remove(&mut self, queued: Queued) {
        self.waiting.remove(&queued.place);
        self.batch.extend(queued.durable.then_some((queued.place, None)));
    }

    pub fn reject(&mut self, queued: Queued) {
        self.remove(queued);
        if queued.durable {
            self.enqueue(DEAD, queued.number, true, self.batch_count() + 1);
            let origin = self.origins.get(&queued.place).copied().unwrap_or(queued.place.0);
            self.origins.insert((DEAD, self.last_number), origin);
        }
    }

    pub fn commit(&mut self, work: Work) {
        work.accepted.into_iter().for_each(|(.., queued)| self.remove(queued));
        let is_stored = !self.batch.is_empty() || work.sends.iter().any(|(.., durable)| *durable);
        let hidden_until = if is_stored { self.batch_count() + 1 } else { 0 };
        for (queue, number, durable) in work.sends {
            self.enqueue(queue, number, durable, hidden_until);
        }
    }

    /// What it has accepted is out of sight until it ends.
    pub fn prepare(&mut self, number: u64, work: Work) {
        work.accepted.iter().for_each(|(.., queued)| self.remove(*queued));
        self.enqueue(BRANCHES, number, true, 0);
        self.branches.insert(number, work);
    }

    /// Moves what is due in `from`, one batch each, and returns how many.
    pub fn move_due(&mut self, from: usize, to: usize) -> usize {
        let deadline_ms = |queued: &Queued| self.deadlines_ms[&queued.number];
        let mut due =
            Vec::from_iter(self.waiting_in(from).filter(|it| deadline_ms(it) < self.now_ms));
        if from == JOBS {
            due.sort_by_key(deadline_ms);
        }
        for queued in &due {
            self.remove(*queued);
            if queued.durable {
                self.enqueue(to, queued.number, true, 0);
                self.origins.extend((to == DEAD).then_some(((to, self.last_number), from)));
            }
            self.end_batch();
        }
        due.len()
    }

    /// Returns how many batches there are now, or 0 if the request stored nothing.
    pub fn end_batch(&mut self) -> usize {
        if self.batch.is_empty() {
            return 0;
        }
        self.history.push(std::mem::take(&mut self.batch));
        self.history.len()
    }

    /// Goes on from the state that `found` shows, which must be one that a crash may leave. It
    /// has a 0 for each job's number.
    pub fn recover(&mut self, found: &[(usize, Held)]) {
        let mut history = std::mem::take(&mut self.history).into_iter();
        let state = &mut self.recovered;
        let apply = |state: &mut BTreeMap<Place, Held>, batch: Batch| {
            for (place, held) in batch {
                match held {
                    Some(held) => state.insert(place, held),
                    None => state.remove(&place),
                };
            }
        };
        history.by_ref().take(std::mem::take(&mut self.confirmed)).for_each(|it| apply(state, it));
        let confirmed = visible(state);
        while state.len() != found.len() || visible(state) != found {
            let Some(batch) = history.next() else {
                let lost = Vec::from_iter(confirmed.iter().filter(|it| !found.contains(it)));
                let extra = Vec::from_iter(found.iter().filter(|it| !confirmed.contains(it)));
                panic!(
                    "no request leaves this; of what was confirmed, it lacks {lost:?} and adds {extra:?}"
                );
            };
            apply(state, batch);
        }
        let waiting = state.iter().map(|(&place, &(number, count))| {
            (place, Queued { place, number, durable: true, count, hidden_until: 0 })
        });
        self.waiting = waiting.collect();
        for Work { sends, accepted } in self.branches.values_mut() {
            sends.retain(|(.., durable)| *durable);
            accepted.retain(|(.., queued)| queued.durable);
            for (consumer, _, queued) in accepted {
                (*consumer, queued.hidden_until) = (None, 0);
            }
        }
    }
}

fn visible(state: &BTreeMap<Place, Held>) -> Vec<(usize, Held)> {
    let mut all = Vec::from_iter(state.iter().map(|(&(queue, _), &held)| match queue {
        JOBS => (queue, (0, 0)),
        _ => (queue, held),
    }));
    // Branches have no order.
    let first_branch = all.partition_point(|(queue, _)| *queue < BRANCHES);
    all[first_branch..].sort_unstable();
    all
}
