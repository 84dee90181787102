//! Decides for each batch whether it goes straight to its journal, or waits for a round.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::layout::{MAIN, Part, PartId};
use super::rounds::{Held, Question};
use super::routes::{Routes, Split};
use super::tickets::Tickets;
use crate::{Confirm, OnTermLost, Record, Store, StoreError, Term, codec};

/// Above this, producers wait for a round.
const CONGESTED_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct State {
    /// There is none during a recovery or the stop.
    pub term: Option<Term>,
    pub on_lost: Option<OnTermLost>,
    pub stopped: Option<StoreError>,
    pub routes: Routes,
    batches: VecDeque<Held>,
    questions: Vec<Question>,
    held_bytes: usize,
    /// Those for which something is held, so that all else for them must be too.
    awaited: BTreeSet<PartId>,
    /// The same for what the present turn has taken.
    in_turn: BTreeSet<PartId>,
    /// Those with a batch that no ticket waits for yet.
    unwatched: BTreeSet<PartId>,
    unflushed: BTreeSet<PartId>,
    congested: BTreeSet<PartId>,
}

impl State {
    pub fn holds_any(&self) -> bool {
        !self.batches.is_empty() || !self.questions.is_empty()
    }

    pub fn is_free(&self, part: PartId) -> bool {
        self.stopped.is_none() && !self.awaited.contains(&part) && !self.in_turn.contains(&part)
    }

    /// Returns whether it is held. After an error the store must stop.
    pub fn add(
        &mut self,
        Split { shares, needs }: Split<'_>,
        confirm: Option<Confirm>,
        tickets: &Arc<Tickets>,
    ) -> Result<bool, StoreError> {
        let direct = match &shares[..] {
            [] => Some((MAIN, &[][..])),
            [(part, records)] if self.is_free(*part) => Some((*part, &records[..])),
            _ => None,
        };
        if confirm.is_some() {
            let own = direct.map(|(part, _)| part);
            for other in
                std::mem::take(&mut self.unwatched).into_iter().filter(|it| Some(*it) != own)
            {
                self.write_watched(other, &[], None, tickets)?;
            }
        }
        let Some((part, records)) = direct else {
            self.hold(tickets.issue(confirm), Split { shares, needs });
            return Ok(true);
        };
        if confirm.is_some() {
            self.write_watched(part, records, confirm, tickets)?;
        } else {
            self.routes.parts[&part].journal().write(records, None)?;
            self.unwatched.insert(part);
        }
        if self.routes.parts[&part].journal().is_congested() {
            self.congested.insert(part);
        }
        Ok(false)
    }

    fn write_watched(
        &mut self,
        part: PartId,
        records: &[Record<'_>],
        confirm: Option<Confirm>,
        tickets: &Arc<Tickets>,
    ) -> Result<(), StoreError> {
        let settle = tickets.settling(tickets.issue(confirm));
        self.unflushed.insert(part);
        let written = self.routes.parts[&part].journal().write(records, Some(settle));
        written.inspect_err(|_| drop(tickets.withdraw()))
    }

    fn hold(&mut self, ticket: u64, Split { shares, needs }: Split<'_>) {
        let encode = |(part, records): (PartId, Vec<Record<'_>>)| {
            let mut bytes = Vec::new();
            codec::encode(&records, &mut bytes);
            self.held_bytes += bytes.len();
            self.awaited.insert(part);
            (part, bytes)
        };
        let shares = shares.into_iter().map(encode).collect();
        self.batches.push_back(Held { ticket, shares, needs });
    }

    /// Answers from one `part` keep their order.
    pub fn hold_question(&mut self, part: Option<PartId>, question: Question) {
        self.awaited.extend(part);
        self.questions.push(question);
    }

    pub fn note_question(&mut self, part: PartId) {
        self.unflushed.insert(part);
    }

    pub fn take_unflushed(&mut self) -> Vec<Arc<Part>> {
        let ids = std::iter::from_fn(|| self.unflushed.pop_first());
        ids.map(|id| Arc::clone(&self.routes.parts[&id])).collect()
    }

    pub fn is_congested(&mut self) -> bool {
        self.congested.retain(|id| self.routes.parts[id].journal().is_congested());
        !self.congested.is_empty() || self.held_bytes > CONGESTED_BYTES
    }

    pub fn begin_turn(&mut self) -> (VecDeque<Held>, Vec<Question>) {
        (self.in_turn, self.held_bytes) = (std::mem::take(&mut self.awaited), 0);
        (std::mem::take(&mut self.batches), std::mem::take(&mut self.questions))
    }

    pub fn end_turn(&mut self) {
        self.in_turn.clear();
    }

    /// All that it was given is durable.
    pub fn forget(&mut self, part: PartId) {
        self.routes.parts.remove(&part);
        let Self { unwatched, unflushed, congested, routes, .. } = self;
        for set in [unwatched, unflushed, congested, &mut routes.leaving] {
            set.remove(&part);
        }
    }
}
