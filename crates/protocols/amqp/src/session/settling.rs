//! What the peer says of this end's deliveries (sections 2.6.12, 3.4 and 4.4.2).

use std::ops::Range;

use ferrymq_broker::{ConsumerId, DeliveryTag, Outcome, TransactionId};

use super::channel::Channel;
use super::conversation::Conversation;
use super::coordinating::transaction_id;
use super::problem::*;
use crate::Undeliverable;
use crate::codec::{Disposition, Encoded, Field, Modified, Rejected, State};

#[derive(Debug, Clone, Copy)]
pub(super) struct Unsettled {
    pub id: u64,
    pub consumer: ConsumerId,
    pub tag: DeliveryTag,
    /// An open transaction has its outcome.
    pub is_retired: bool,
}

/// A delivery with an outcome that takes effect if its transaction commits.
pub(super) struct Retired {
    channel: u16,
    delivery: Unsettled,
    pub outcome: Outcome,
}

impl Channel {
    /// Where the deliveries from `first` to `last` are. Ids are serial numbers (RFC 1982).
    fn find_unsettled(&self, first: u32, last: u32) -> Result<Range<usize>, Problem> {
        let next = self.next_delivery_id;
        let first_id = next as i64 + i64::from(first.wrapping_sub(next as u32) as i32);
        let Ok(further) = u32::try_from(last.wrapping_sub(first) as i32) else {
            return Err(Problem::new(INVALID_FIELD, "a disposition's last is before its first"));
        };
        let index_of = |id: i64| match self.unsettled.front() {
            // Most are settled in order.
            Some(front) if id <= front.id as i64 => 0,
            _ => self.unsettled.partition_point(|it| (it.id as i64) < id),
        };
        let (start, end_id) = (index_of(first_id), first_id + i64::from(further) + 1);
        let within = self.unsettled.range(start..).take_while(|it| (it.id as i64) < end_id);
        Ok(start..start + within.count())
    }

    fn index_of(&self, delivery: &Unsettled) -> Option<usize> {
        let index = self.unsettled.binary_search_by_key(&delivery.id, |it| it.id).ok()?;
        // The channel may be a later one with the same number.
        (self.unsettled[index].consumer == delivery.consumer).then_some(index)
    }
}

impl Conversation {
    /// `None` if it is no outcome.
    pub fn outcome_of(&self, state: State<'_>) -> Option<Outcome> {
        let settings = &self.endpoint.settings;
        let dead = |cause: String| Outcome::Dead { cause: cause.into() };
        Some(match state {
            State::Accepted => Outcome::Accepted,
            State::Released => Outcome::Released { counted: false },
            State::Rejected(_) if settings.redelivers_rejected => {
                Outcome::Released { counted: true }
            }
            State::Rejected(Rejected { error }) => {
                dead(format!("an AMQP consumer rejected it, with {}", describe(error)))
            }
            State::Modified(Modified { delivery_failed: counted, undeliverable_here }) => {
                match (undeliverable_here, settings.undeliverable) {
                    (false, _) => Outcome::Released { counted },
                    (true, Some(Undeliverable::DeadLetter)) => {
                        dead("an AMQP consumer said that it is undeliverable there".into())
                    }
                    (true, _) => Outcome::Refused { counted },
                }
            }
            State::Declared(_) | State::Transactional(_) | State::Unfinished => return None,
        })
    }

    /// A problem ends the session.
    pub fn take_disposition(
        &mut self,
        number: u16,
        disposition: &Disposition<'_>,
    ) -> Result<(), Problem> {
        // This end settles what it receives, so what a sender says of that changes nothing.
        if !disposition.is_receiver {
            return Ok(());
        }
        let (outcome, transaction) = match State::read(disposition.state)? {
            State::Transactional(state) => {
                (self.outcome_of(State::read(state.outcome)?), Some(transaction_id(state.txn_id)))
            }
            state => (self.check_peer_has_room(state).map(|()| self.outcome_of(state))?, None),
        };
        let Some(channel) = self.channels.get(&number) else { return Ok(()) };
        let Disposition { first, last, settled, .. } = *disposition;
        let (own_number, found) =
            (channel.number, channel.find_unsettled(first, last.unwrap_or(first))?);
        // A peer that settles second waits for this end to.
        let needs_answer =
            !settled && outcome.is_some() && transaction.is_none() && !found.is_empty();
        let mut breach = None;
        if settled || outcome.is_some() {
            breach = self.apply(number, found.clone(), outcome, transaction);
        }
        if let Some(channel) = self.channels.get_mut(&number).filter(|_| settled || needs_answer) {
            channel.unsettled.drain(found);
        }
        if let Some((consumers, problem)) = breach {
            return consumers.into_iter().try_for_each(|it| self.fail_outlet(it, problem.clone()));
        }
        if needs_answer {
            self.pass_on_acceptances();
            self.client.barrier(self.outbox.next_ticket())?;
            let answer = Disposition { is_receiver: false, settled: true, ..*disposition };
            let state = brief(disposition.state);
            self.outbox.answer(
                own_number,
                &Disposition { state: Encoded::of(&state), ..answer },
                true,
            );
        }
        Ok(())
    }

    /// Without an outcome or a default one, a message stays with its link until that ends. Returns
    /// the links on which the peer has asked for what cannot be.
    fn apply(
        &mut self,
        number: u16,
        found: Range<usize>,
        outcome: Option<Outcome>,
        transaction: Option<TransactionId>,
    ) -> Option<(Vec<ConsumerId>, Problem)> {
        let (mut returned, mut in_breach) = (Vec::new(), Vec::new());
        let mut open = transaction.map(|id| self.transactions.get(id)).transpose();
        for delivery in self.channels.get_mut(&number)?.unsettled.range_mut(found) {
            let Unsettled { consumer, tag, is_retired, .. } = *delivery;
            let outlet = self.outlets.touch(consumer).filter(|it| !it.terms.is_browser);
            let Some(outlet) = outlet else { continue };
            let is_contrary = is_retired && outcome.is_some() && transaction.is_none();
            let (Ok(open), false) = (&mut open, is_contrary) else {
                in_breach.push(consumer);
                continue;
            };
            let outcome = outcome.clone().or_else(|| outlet.terms.default_outcome.clone());
            let Some(outcome) = outcome.filter(|_| !is_retired) else { continue };
            match (&outcome, transaction) {
                (Outcome::Accepted, _) => {
                    outlet.accept(consumer, tag, transaction, &mut self.client)
                }
                (_, None) => returned.push((consumer, tag, outcome.clone())),
                (_, Some(id)) if !outlet.retired_in.contains(&id) => {
                    outlet.retired_in.retain(|it| self.client.is_open(*it));
                    outlet.retired_in.push(id);
                }
                _ => {}
            }
            if let Some(open) = open {
                delivery.is_retired = true;
                open.retired.push(Retired { channel: number, delivery: *delivery, outcome });
            }
        }
        let unknown = open.err();
        self.give_back(returned);
        let contrary = "a delivery has an outcome in an open transaction; discharge that first";
        let problem =
            || unknown.map_or_else(|| Problem::new(ILLEGAL_STATE, contrary), Problem::from);
        (!in_breach.is_empty()).then(|| (in_breach, problem()))
    }

    /// A run goes back at once, so that other consumers too get it in its order.
    fn give_back(&mut self, mut returned: Vec<(ConsumerId, DeliveryTag, Outcome)>) {
        returned.sort_by_key(|(consumer, tag, _)| (*consumer, *tag));
        for run in
            returned.chunk_by(|one, next| (one.0, one.1 + 1, &one.2) == (next.0, next.1, &next.2))
        {
            let (consumer, first, outcome) = &run[0];
            self.suspend_credit(*consumer);
            self.client.settle(*consumer, *first..first + run.len() as u64, outcome);
        }
    }

    /// After a commit. What the peer has left unsettled, this end settles.
    pub fn complete_retirements(&mut self, retired: Vec<Retired>) {
        let mut returned = Vec::new();
        for Retired { channel, delivery, outcome } in retired {
            if let Some(channel) = self.channels.get_mut(&channel)
                && let Some(index) = channel.index_of(&delivery)
            {
                channel.unsettled.remove(index);
                let state =
                    if outcome == Outcome::Accepted { State::Accepted } else { State::Unfinished };
                let (first, state) = (delivery.id as u32, state.to_vec());
                let settled = Disposition {
                    first,
                    settled: true,
                    state: Encoded::of(&state),
                    ..Default::default()
                };
                self.outbox.answer(channel.number, &settled, false);
            }
            if outcome != Outcome::Accepted {
                returned.push((delivery.consumer, delivery.tag, outcome));
            }
        }
        self.give_back(returned);
    }

    /// After a rollback. What the peer has settled is delivered again, and the rest it still has.
    pub fn undo_retirements(&mut self, retired: Vec<Retired>) {
        let mut returned = Vec::new();
        for Retired { channel, delivery, .. } in retired {
            let channel = self.channels.get_mut(&channel);
            match channel
                .and_then(|it| it.index_of(&delivery).map(|index| &mut it.unsettled[index]))
            {
                Some(unsettled) => unsettled.is_retired = false,
                None => returned.push((
                    delivery.consumer,
                    delivery.tag,
                    Outcome::Released { counted: true },
                )),
            }
        }
        self.give_back(returned);
    }
}

/// Without what the peer has attached to it, which may be of any size.
fn brief(state: Encoded<'_>) -> Vec<u8> {
    match State::read(state).unwrap_or(State::Unfinished) {
        State::Rejected(_) => Rejected::default().to_vec(),
        other => other.to_vec(),
    }
}
