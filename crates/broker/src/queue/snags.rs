//! What holds a queue's messages back, as figures. Each way in which dispatch can decline has its
//! counterpart here.

use std::sync::Arc;

use ferrymq_message::Timestamp;
use ferrymq_store::TransactionId;

use super::prospects::Prospects;
use super::vigil::{PATIENCE_MS, elapsed_ms, judge};
use super::{Consumer, Queue};
use crate::Hindrance::{self, *};
use crate::{ConsumerFacts, Severity};

/// Of the consumers behind one snag, and of the transactions.
pub(crate) const MAX_NAMED: usize = 5;
const MAX_LOANS_SEEN: usize = 1000;
/// A durable subscriber is meant to be away at times.
const OFFLINE_PATIENCE_MS: u64 = 3_600_000;
/// More than any client's default allows before it gives up on a message.
const MANY_DELIVERIES: u32 = 12;

pub(crate) struct Snag {
    pub cause: Hindrance,
    pub severity: Severity,
    pub messages: u64,
    /// More may be among those that were not looked at.
    pub is_at_least: bool,
    /// How long it has lasted.
    pub lasted_ms: u64,
    /// How long until it ends by itself.
    pub remaining_ms: Option<u64>,
    pub suspects: Vec<Suspect>,
    /// With those that are not named.
    pub suspect_count: usize,
    pub transaction: Option<TransactionId>,
}

pub(crate) struct Suspect {
    pub facts: Arc<ConsumerFacts>,
    pub in_flight: u64,
    pub prefetch: u32,
    pub quiet_ms: u64,
    /// It wants more messages, and has no room for their bytes.
    pub lacks_bytes: bool,
}

/// What the queue itself does not know of its purpose.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    pub is_for_dead_letters: bool,
    pub is_durable_subscription: bool,
}

impl Snag {
    pub fn new(cause: Hindrance, severity: Severity, messages: u64) -> Self {
        Self {
            cause,
            severity,
            messages,
            is_at_least: false,
            lasted_ms: 0,
            remaining_ms: None,
            suspects: Vec::new(),
            suspect_count: 0,
            transaction: None,
        }
    }

    fn blaming<'a>(mut self, all: impl IntoIterator<Item = &'a Consumer>, now: Timestamp) -> Self {
        all.into_iter().for_each(|consumer| self.blame(consumer, now));
        self
    }

    fn blame(&mut self, consumer: &Consumer, now: Timestamp) {
        self.suspect_count += 1;
        if self.suspects.len() < MAX_NAMED {
            self.suspects.push(Suspect {
                facts: Arc::clone(&consumer.facts),
                in_flight: consumer.in_flight.len() as u64,
                prefetch: consumer.prefetch,
                quiet_ms: consumer.quiet_ms(now),
                lacks_bytes: consumer.wants_messages() && !consumer.has_credit(),
            });
        }
    }
}

fn stuck_if(is_stuck: bool) -> Severity {
    if is_stuck { Severity::Stuck } else { Severity::Waiting }
}

impl Consumer {
    fn quiet_ms(&self, now: Timestamp) -> u64 {
        let elsewhere = self.pool.as_ref().and_then(|pool| pool.answered_at());
        elapsed_ms(
            elsewhere.map_or(self.pulse.quiet_since, |it| it.max(self.pulse.quiet_since)),
            now,
        )
    }

    /// One that holds nothing has kept nobody waiting for longer than the oldest message has.
    fn stall(&self, oldest_ms: u64, now: Timestamp) -> Option<Severity> {
        let waited_ms = match self.in_flight.is_empty() {
            true if self.has_credit() => return None,
            true => self.quiet_ms(now).min(oldest_ms),
            false => self.quiet_ms(now),
        };
        judge(waited_ms, self.pulse.patience_ms())
    }
}

impl Queue {
    /// Its work is bounded by the number of consumers and what is in flight, at any depth.
    pub fn snags(&self, role: Role, now: Timestamp) -> Vec<Snag> {
        let (waiting, mut snags) = (self.usage.count().saturating_sub(self.away_count()), vec![]);
        if self.is_paused {
            let severity = if waiting > 0 { Severity::Stuck } else { Severity::Note };
            snags.push(Snag::new(Paused, severity, waiting));
        }
        if self.usage.count() == 0 {
            return snags;
        }
        let gate = self.gate(waiting, now).filter(|_| waiting > 0);
        let is_open = gate.is_none() && !self.is_paused && !self.is_non_destructive;
        snags.extend(gate);
        if self.is_non_destructive {
            snags.push(Snag::new(NonDestructive, Severity::Note, waiting));
        } else if self.consumers.is_empty() && waiting > 0 && self.purge.is_none() {
            snags.push(self.absence(role, waiting, now));
        }
        if !self.consumers.is_empty() {
            self.examine_consumers(if is_open { waiting } else { 0 }, now, &mut snags);
        }
        self.examine_loans(now, &mut snags);
        if let Some(due_at) = self.delays.first_due_at() {
            let delayed = Snag::new(RedeliveryDelay, Severity::Waiting, self.delays.count());
            snags.push(Snag { remaining_ms: Some(elapsed_ms(now, due_at)), ..delayed });
        }
        if !self.holds.is_empty() || self.is_pruning {
            snags.push(Snag::new(AwaitingStore, Severity::Waiting, 0));
        }
        snags
    }

    /// What stops all dispatch for a while.
    fn gate(&self, waiting: u64, now: Timestamp) -> Option<Snag> {
        if self.purge.is_some() {
            return Some(Snag::new(Purging, Severity::Waiting, waiting));
        } else if self.is_rebalancing {
            let busy = self.consumers.iter().filter(|it| !it.in_flight.is_empty());
            return Some(Snag::new(Rebalancing, Severity::Waiting, waiting).blaming(busy, now));
        }
        let starts_at = self.starts_at.filter(|_| !self.consumers.is_empty())?;
        let lasted_ms = elapsed_ms(self.vigil.attended_at?, now);
        let snag = Snag::new(AwaitingConsumers, stuck_if(lasted_ms >= PATIENCE_MS), waiting);
        let remaining_ms = Some(elapsed_ms(now, starts_at));
        Some(Snag { lasted_ms, remaining_ms, ..snag }.blaming(&self.consumers, now))
    }

    /// A client that polls has no consumer most of the time, so one that has just left is awaited.
    fn absence(&self, role: Role, waiting: u64, now: Timestamp) -> Snag {
        let lasted_ms = self.unattended_since.map_or(0, |since| elapsed_ms(since, now));
        let (cause, severity) = if role.is_for_dead_letters {
            (DeadLetters, Severity::Note)
        } else if role.is_durable_subscription {
            (OfflineSubscriber, stuck_if(lasted_ms >= OFFLINE_PATIENCE_MS))
        } else {
            (NoConsumer, stuck_if(self.vigil.attended_at.is_none() || lasted_ms >= PATIENCE_MS))
        };
        Snag { lasted_ms, ..Snag::new(cause, severity, waiting) }
    }

    /// `waiting` is 0 if dispatch would not offer them.
    fn examine_consumers(&self, waiting: u64, now: Timestamp, snags: &mut Vec<Snag>) {
        let oldest_ms = self.known_age(now).0.map_or(u64::MAX, |it| elapsed_ms(it, now));
        let stalls = Vec::from_iter(self.consumers.iter().map(|it| it.stall(oldest_ms, now)));
        let prospects = match waiting {
            0 => Prospects::default(),
            _ => self.prospects(&Vec::from_iter(stalls.iter().map(Option::is_some))),
        };
        for (index, stall) in stalls.into_iter().enumerate() {
            let Some(severity) = stall else { continue };
            let Some(found) = self.stall_of(index, severity, waiting, &prospects) else { continue };
            // Those that have only just gone quiet are told apart from those that are stuck.
            let is_same = |it: &Snag| (it.cause, it.severity) == (found.cause, severity);
            let at = snags.iter().position(is_same).unwrap_or_else(|| {
                snags.push(Snag::new(found.cause, severity, 0));
                snags.len() - 1
            });
            let snag = &mut snags[at];
            snag.messages = match found.cause {
                NoCredit => found.messages.max(snag.messages),
                _ => found.messages + snag.messages,
            };
            snag.is_at_least |= found.is_at_least;
            snag.blame(&self.consumers[index], now);
        }
        self.examine_unwanted(waiting, &prospects, now, snags);
        if prospects.flowing > 0 {
            let unwanted = prospects.unselected + prospects.refused;
            let messages = if prospects.is_exact {
                prospects.flowing
            } else {
                waiting - unwanted.min(waiting)
            };
            let busy = Snag::new(ConsumersBusy, Severity::Note, messages);
            snags.push(busy.blaming(&self.consumers, now));
        }
        let is_looping = |it: &&Consumer| {
            it.in_flight.front().is_some_and(|(_, it)| it.entry.delivery_count >= MANY_DELIVERIES)
        };
        let looping = Snag::new(RedeliveredAgain, Severity::Waiting, 0)
            .blaming(self.consumers.iter().filter(is_looping), now);
        if looping.suspect_count > 0 && self.policy.max_delivery_attempts.is_none() {
            snags.push(Snag { messages: looping.suspect_count as u64, ..looping });
        }
    }

    /// What a consumer that has stalled holds back, if anything.
    fn stall_of(
        &self,
        index: usize,
        severity: Severity,
        waiting: u64,
        prospects: &Prospects,
    ) -> Option<Snag> {
        let (consumer, has_rivals) = (&self.consumers[index], self.consumers.len() > 1);
        let count_in = |counts: &[u64]| counts.get(index).copied().unwrap_or(0);
        let (awaiting, grouped) = (count_in(&prospects.awaiting), count_in(&prospects.grouped));
        let held = consumer.in_flight.len() as u64;
        let is_everything = prospects.flowing + prospects.unselected + prospects.refused == 0;
        let behind = if is_everything && awaiting > 0 { waiting } else { awaiting };
        let is_unsure = !prospects.is_exact && !is_everything;
        let (cause, messages, is_at_least) = match self.exclusive {
            _ if held + awaiting == 0 => return None,
            Some(only) if only == consumer.id && has_rivals => {
                (StalledExclusive, held + behind, is_unsure)
            }
            None if grouped > 0 && has_rivals => (StalledGroup, grouped, !prospects.is_exact),
            _ if held > 0 => (ConsumerHoldsPrefetch, held, false),
            _ => (NoCredit, behind, is_unsure),
        };
        Some(Snag { is_at_least, ..Snag::new(cause, severity, messages) })
    }

    fn examine_unwanted(
        &self,
        waiting: u64,
        prospects: &Prospects,
        now: Timestamp,
        snags: &mut Vec<Snag>,
    ) {
        let Prospects { is_exact, unselected, unselected_at, refused, .. } = *prospects;
        let eligible =
            || self.consumers.iter().filter(|it| self.exclusive.is_none_or(|only| only == it.id));
        if unselected > 0 {
            // A reply may come a moment before the consumer that selects it.
            let is_fresh = unselected_at.is_some_and(|it| elapsed_ms(it, now) < PATIENCE_MS);
            let severity = stuck_if(!is_fresh || self.totals.dispatched == 0);
            let is_all = refused == 0 && self.holds.is_empty() && self.have_all_passed_everything();
            let snag = Snag {
                is_at_least: !is_exact && !is_all,
                ..Snag::new(NoMatchingSelector, severity, if is_all { waiting } else { unselected })
            };
            snags.push(snag.blaming(eligible().filter(|it| it.selector.is_some()), now));
        }
        if refused > 0 {
            let snag = Snag::new(RefusedByConsumers, Severity::Stuck, refused);
            let refusing = eligible().filter(|it| !it.refused.is_empty());
            snags.push(Snag { is_at_least: !is_exact, ..snag }.blaming(refusing, now));
        }
    }

    fn examine_loans(&self, now: Timestamp, snags: &mut Vec<Snag>) {
        let loans = self.vigil.loans.iter().take(MAX_LOANS_SEEN);
        let mut held = Vec::from_iter(loans.filter_map(|(id, loan)| {
            let consumer = loan.consumer.as_ref().and_then(|it| self.index_of(it.id));
            let patience_ms =
                consumer.map_or(PATIENCE_MS, |it| self.consumers[it].pulse.patience_ms());
            Some((judge(elapsed_ms(loan.grown_at, now), patience_ms)?, *id, loan))
        }));
        held.sort_by_key(|(severity, ..)| *severity);
        snags.extend(held.into_iter().take(MAX_NAMED).map(|(severity, id, loan)| {
            let lasted_ms = elapsed_ms(loan.since, now);
            let suspects = Vec::from_iter(loan.consumer.clone().map(|facts| Suspect {
                facts,
                in_flight: 0,
                prefetch: 0,
                quiet_ms: lasted_ms,
                lacks_bytes: false,
            }));
            let snag = Snag::new(HeldByTransaction, severity, loan.count);
            Snag {
                lasted_ms,
                transaction: Some(id),
                suspect_count: suspects.len(),
                suspects,
                ..snag
            }
        }));
    }

    pub fn limit_bytes(&self) -> u64 {
        self.limit_bytes
    }
}
