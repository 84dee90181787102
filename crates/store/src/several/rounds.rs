//! Group commit across journals. One thread at a time does all that is here, and may wait.
//!
//! A round has four steps, and the next starts after the last:
//! 1. The *followers* sync what they have been given before.
//! 2. The *leader*, whose share is the largest, syncs it together with an *intent*: a row that
//!    holds the other shares. This commits the round.
//! 3. Each follower is given its share, with the round's number.
//! 4. Once they have synced, the intent is deleted.
//!
//! A start gives a follower whose number is lower than an intent's what it has missed.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, mpsc};

use super::layout::{Part, PartId};
use super::routes::Needs;
use super::rows::{self, GUARD, Intent};
use super::{Shared, opening};
use crate::codec::encode_record;
use crate::{
    BacklogQuery, Fate, Journal, Page, Prepared, Record, Reply, Store, StoreError, TransactionId,
    codec,
};

/// A batch that waits for a round.
pub(super) struct Held {
    pub ticket: u64,
    pub shares: Vec<(PartId, Vec<u8>)>,
    pub needs: Needs,
}

/// It runs after the batches that came before it, or hears why they have failed.
pub(super) type Question = Box<dyn FnOnce(Result<&Shared, StoreError>) + Send>;

#[derive(Default)]
struct Round {
    tickets: Vec<u64>,
    shares: BTreeMap<PartId, Vec<u8>>,
    guards: Vec<(PartId, TransactionId)>,
    retired: Vec<PartId>,
}

/// A round after its third step.
struct Committed {
    leader: Arc<Part>,
    followers: Vec<Arc<Part>>,
}

/// Asks each, and waits for all the answers.
pub(super) fn ask_each<'a, T: Send + 'static, With>(
    asked: impl IntoIterator<Item = (&'a Journal, With)>,
    ask: impl Fn(&Journal, With, Reply<T>),
) -> Result<Vec<T>, StoreError> {
    let send = |(journal, with): (&'a Journal, With)| {
        let (sender, answer) = mpsc::channel();
        ask(journal, with, Box::new(move |it| drop(sender.send(it))));
        (journal, answer)
    };
    let answers = Vec::from_iter(asked.into_iter().map(send));
    answers.iter().for_each(|(journal, _)| journal.flush());
    answers.iter().map(|(_, answer)| answer.recv().unwrap_or(Err(StoreError::Closed))).collect()
}

/// Waits until each has confirmed all that it has been given.
fn await_writes(journals: &[&Journal]) -> Result<(), StoreError> {
    let barrier = |journal: &Journal, (), reply: Reply<()>| {
        let confirm = move |fate| match fate {
            Fate::Durable => reply(Ok(())),
            Fate::Failed(error) | Fate::Unknown(error) => reply(Err(error)),
        };
        // A confirm that is dropped is heard of too.
        let _ = journal.write(&[], Some(Box::new(confirm)));
    };
    ask_each(journals.iter().map(|it| (*it, ())), barrier).map(drop)
}

/// The same, and until no power cut could undo it.
pub(super) fn sync<'a>(journals: impl IntoIterator<Item = &'a Journal>) -> Result<(), StoreError> {
    let journals = Vec::from_iter(journals);
    await_writes(&journals)?;
    journals.into_iter().try_for_each(Journal::sync_confirmed)
}

impl Shared {
    /// Deals with all that is held, and returns whether there was any. The caller holds `rounds`,
    /// which is the number of the last.
    pub(super) fn take_turn(&self, last_round: &mut u64) -> bool {
        let mut state = self.state.lock();
        let (mut batches, questions) = state.begin_turn();
        let mut outcome = state.stopped.clone().map_or(Ok(()), Err);
        drop(state);
        if batches.is_empty() && questions.is_empty() {
            return false;
        }
        let (mut committed, mut retired) = (None, Vec::new());
        while outcome.is_ok() && !batches.is_empty() {
            let mut round = Round::default();
            outcome = (|| {
                self.finish(committed.take())?;
                self.gather(&mut batches, &mut round)?;
                *last_round += 1;
                committed = self.commit(&round, *last_round)?;
                Ok(())
            })();
            retired.append(&mut round.retired);
            self.settle(round.tickets, &outcome);
        }
        self.settle(batches.iter().map(|it| it.ticket).collect(), &outcome);
        questions.into_iter().for_each(|ask| ask(outcome.clone().map(|()| self)));
        self.state.lock().end_turn();
        let outcome = outcome.and_then(|()| self.finish(committed));
        if let Err(error) =
            outcome.and_then(|()| retired.into_iter().try_for_each(|it| self.remove(it)))
        {
            self.stop(error);
        }
        true
    }

    fn settle(&self, tickets: Vec<u64>, outcome: &Result<(), StoreError>) {
        let fate = outcome.clone().map_or_else(Fate::Unknown, |()| Fate::Durable);
        if let Err(error) = outcome {
            // Before anything can get past the batches that have failed.
            self.stop(error.clone());
        }
        self.tickets.settle(tickets, &fate);
    }

    pub(super) fn part(&self, id: PartId) -> Arc<Part> {
        Arc::clone(&self.state.lock().routes.parts[&id])
    }

    /// Takes batches up to one that needs a body which only an earlier one of them brings.
    fn gather(&self, batches: &mut VecDeque<Held>, round: &mut Round) -> Result<(), StoreError> {
        while let Some(batch) = batches.front() {
            for part in batch.shares.iter().map(|(id, _)| self.part(*id)) {
                if part.opened.get().is_none() {
                    opening::create(self, &part)?;
                }
            }
            let bodies = match self.fetch(&batch.needs)? {
                Ok(bodies) => bodies,
                Err(missing) if round.tickets.is_empty() => return Err(missing),
                Err(_) => break,
            };
            let Some(Held { ticket, shares, needs }) = batches.pop_front() else { break };
            round.tickets.push(ticket);
            round.guards.extend(needs.guards);
            round.retired.extend(needs.retired);
            for (part, mut records) in bodies.into_iter().chain(shares) {
                round.shares.entry(part).or_default().append(&mut records);
            }
        }
        Ok(())
    }

    /// The bodies as records, each with the journal that is to get it.
    fn fetch(&self, needs: &Needs) -> Result<Result<Shares, StoreError>, StoreError> {
        if needs.bodies.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let parts = Vec::from_iter(needs.sources.iter().map(|(id, ..)| self.part(*id)));
        let queries = needs.sources.iter().map(|&(_, queue, from)| BacklogQuery {
            queue,
            from,
            until: from.position() + 1,
            max_entries: 1,
            max_bytes: 0,
        });
        let pages: Vec<Page> =
            ask_each(parts.iter().map(|it| it.journal()).zip(queries), Journal::read)?;
        let entries = pages.iter().flat_map(|page| &page.entries);
        let found = BTreeMap::from_iter(entries.map(|(entry, body)| (entry.message, body)));
        let restate = |&(part, id): &(PartId, _)| match found.get(&id) {
            Some(body) => Ok((part, encode_record(&Record::Stored(id, body)))),
            None => Err(StoreError::MissingBody { message: id.0 }),
        };
        Ok(needs.bodies.iter().map(restate).collect())
    }

    fn commit(&self, round: &Round, number: u64) -> Result<Option<Committed>, StoreError> {
        let largest = round.shares.iter().max_by_key(|(_, records)| records.len());
        let Some((leader, own)) = largest.map(|(id, own)| (self.part(*id), own)) else {
            return Ok(None);
        };
        if round.shares.len() == 1 {
            leader.journal().write_encoded(&[own])?;
            return await_writes(&[leader.journal()]).map(|()| None);
        }
        let others = || round.shares.iter().filter(|(id, _)| **id != leader.id);
        let followers = Vec::from_iter(others().map(|(id, _)| self.part(*id)));
        for &(part, transaction) in round.guards.iter().filter(|(part, _)| *part != leader.id) {
            let guard = Prepared { transaction, name: GUARD.into(), consumed: Vec::new() };
            self.part(part).journal().write(&[Record::Prepared(guard)], None)?;
        }
        sync(followers.iter().map(|it| it.journal()))?;

        let (mut intent, mark) = (Vec::new(), encode_record(&rows::round(number)));
        codec::encode(&[Intent::row(number, others().map(|(id, it)| (*id, &it[..])))], &mut intent);
        leader.journal().write_encoded(&[own, &intent, &mark])?;
        sync([leader.journal()])?;

        for (follower, (_, records)) in followers.iter().zip(others()) {
            follower.journal().write_encoded(&[records, &mark])?;
        }
        Ok(Some(Committed { leader, followers }))
    }

    fn finish(&self, committed: Option<Committed>) -> Result<(), StoreError> {
        let Some(Committed { leader, followers }) = committed else { return Ok(()) };
        sync(followers.iter().map(|it| it.journal()))?;
        leader.journal().write(&[Intent::deletion()], None)
    }

    fn remove(&self, id: PartId) -> Result<(), StoreError> {
        let part = self.part(id);
        // It answers in order, so it owes nothing after this.
        ask_each([(part.journal(), ())], |journal, (), reply| journal.queue_sizes(reply))?;
        self.state.lock().forget(id);
        opening::remove(self, &part)
    }
}

type Shares = Vec<(PartId, Vec<u8>)>;
