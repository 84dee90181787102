//! A connection's local transactions, and its part in XA branches.

use std::ops::Range;
use std::sync::Arc;

use ferrymq_store::TransactionId;

use super::Client;
use super::limiting::check_room;
use super::producing::Admitted;
use crate::broker::now;
use crate::effects::Effects;
use crate::routing::{Post, Recipient};
use crate::transaction::{Branches, Participant, Transaction};
use crate::{
    Broker, BrokerError, ConsumerId, DeliveryTag, Outgoing, Resolution, Ticket, TransactionStep,
    Vote, Xid,
};

/// What a rollback does with the deliveries that the transaction had acknowledged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rollback {
    /// They are in flight again under their old tags, for a client that redelivers by itself.
    LeaveWithConsumer,
    Requeue,
}

impl Client {
    pub fn begin(&mut self) -> Result<TransactionId, BrokerError> {
        self.check_room_for_transaction()?;
        let transaction = Transaction::new(&self.broker);
        let id = transaction.id;
        self.transactions.insert(id, transaction);
        self.broker.report_transaction(TransactionStep::Begun, id);
        self.run_effects();
        Ok(id)
    }

    /// Whether this local transaction has yet to end.
    pub fn is_open(&self, id: TransactionId) -> bool {
        self.transactions.contains_key(&id)
    }

    /// A request to the broker is answered at once, whatever becomes of the transaction.
    pub fn send_in(&mut self, id: TransactionId, outgoing: Outgoing) -> Result<(), BrokerError> {
        self.broker.follow_reload(&outgoing.route);
        let duplicate_id = self.broker.duplicate_id(&outgoing)?;
        let is_durable = outgoing.message.header.durable;
        let admitted = self.admit(outgoing, None)?;
        if let Admitted::Post(Post { to: Recipient::Route(route), .. }) = &admitted {
            self.note_uncommitted(id, route.destination());
        }
        self.work_in(id, |transaction, client, _| {
            match admitted {
                Admitted::Post(post) => transaction.send(client.broker, post)?,
                Admitted::Job(job) => transaction.schedule(client.broker, *job)?,
                Admitted::Request | Admitted::Dropped => return Ok(()),
            }
            duplicate_id.map_or(Ok(()), |id| transaction.claim(client.broker, id, is_durable))
        })
    }

    /// Accepts those of `tags` that are in flight, if the transaction commits.
    pub fn accept_in(
        &mut self,
        id: TransactionId,
        consumer: ConsumerId,
        tags: Range<DeliveryTag>,
    ) -> Result<(), BrokerError> {
        self.work_in(id, |transaction, client, effects| {
            if let Some(attachment) = client.consumers.get(&consumer) {
                attachment.for_each_holding(&tags, |queue| {
                    let taken = queue.update(now(), effects, |it, _| {
                        let taken = it.enlist(consumer, tags.clone());
                        it.note_loan(id, consumer, taken.len());
                        taken
                    });
                    transaction.enlist(queue, consumer, taken);
                });
            }
            Ok(())
        })
    }

    /// Says that part of the transaction has failed unnoticed, so that it can only roll back.
    pub fn doom(&mut self, id: TransactionId, cause: String) {
        // One that has ended or been prepared is past that.
        let _ = self.work_in(id, |transaction, _, _| {
            transaction.doom(cause);
            Ok(())
        });
    }

    /// The ticket comes back once the commit is durable and its sends are visible. After an
    /// error other than a halt, it has been rolled back, leaving deliveries with their consumers.
    pub fn commit(&mut self, id: TransactionId, ticket: Option<Ticket>) -> Result<(), BrokerError> {
        let transaction = self.transactions.remove(&id).ok_or(BrokerError::UnknownTransaction)?;
        self.forget_uncommitted(id);
        let is_stored = transaction.commit(&self.broker, self.promise(ticket), &mut self.effects);
        self.broker.report_transaction(TransactionStep::ending(is_stored.is_ok()), id);
        self.run_effects();
        self.track(ticket, is_stored?)
    }

    pub fn roll_back(&mut self, id: TransactionId, mode: Rollback) {
        if let Some(transaction) = self.transactions.remove(&id) {
            self.forget_uncommitted(id);
            transaction.roll_back(&self.broker, mode, &mut self.effects);
            self.broker.report_transaction(TransactionStep::RolledBack, id);
            self.run_effects();
        }
    }

    fn check_room_for_transaction(&self) -> Result<(), BrokerError> {
        let open = self.transactions.len() + self.branches.len();
        check_room(open, self.limits().transactions, "open transactions")
    }

    fn work_in(
        &mut self,
        id: TransactionId,
        work: impl FnOnce(&mut Transaction, Worker<'_>, &mut Effects) -> Result<(), BrokerError>,
    ) -> Result<(), BrokerError> {
        let worker = Worker { broker: &self.broker, consumers: &self.consumers };
        let mut branches = self.branches.contains(&id).then(|| self.broker.branches.lock());
        let transaction = match &mut branches {
            Some(branches) => branches.transaction(id),
            None => self.transactions.get_mut(&id),
        };
        let result = transaction.ok_or(BrokerError::UnknownTransaction).and_then(|transaction| {
            transaction.check_open()?;
            work(transaction, worker, &mut self.effects)
        });
        drop(branches);
        self.run_effects();
        result
    }
}

struct Worker<'a> {
    broker: &'a Broker,
    consumers: &'a foldhash::HashMap<ConsumerId, super::Attachment>,
}

/// No answer about a branch, not even an error, may reach its manager before a [`Client::sync`]:
/// it may rest on what another connection has just done.
impl Client {
    /// Begins, joins or resumes a branch. A client that `may_repeat` its sends after reconnecting
    /// then gets [`BrokerError::AlreadyPrepared`] for those that the broker has.
    pub fn join_branch(
        &mut self,
        xid: &Xid,
        may_repeat: bool,
    ) -> Result<TransactionId, BrokerError> {
        if let Err(cause) = self.check_room_for_transaction()
            && self.branch_state(xid).is_none_or(|(id, _)| !self.branches.contains(&id))
        {
            return Err(cause);
        }
        let (connection, mailbox) = (Arc::clone(&self.facts), Arc::downgrade(&self.mailbox));
        let user = self.logged_in_user().map(str::to_owned);
        let participant = Participant { connection, user, mailbox, active_count: 1, may_repeat };
        let id =
            self.with_branches(|it, broker, effects| it.join(broker, xid, participant, effects))?;
        self.branches.insert(id);
        Ok(id)
    }

    /// Ends or suspends what [`Client::join_branch`] started.
    pub fn end_branch(&mut self, id: TransactionId) {
        self.broker.branches.lock().end(id, self.facts.number);
    }

    /// After [`BrokerError::RolledBack`] the branch has ended.
    pub fn prepare_branch(&mut self, xid: &Xid) -> Result<Vote, BrokerError> {
        self.decide_branch(xid, |it, broker, effects| it.prepare(broker, xid, effects))
    }

    pub fn commit_branch(&mut self, xid: &Xid, is_one_phase: bool) -> Result<(), BrokerError> {
        self.decide_branch(xid, |it, broker, effects| it.commit(broker, xid, is_one_phase, effects))
    }

    /// Deliveries stay with their consumers, if those are still there.
    pub fn roll_back_branch(&mut self, xid: &Xid) -> Result<(), BrokerError> {
        self.decide_branch(xid, |it, broker, effects| it.roll_back(broker, xid, effects))
    }

    /// Of one that has not ended: its transaction, and whether that is prepared.
    pub fn branch_state(&self, xid: &Xid) -> Option<(TransactionId, bool)> {
        self.broker.branches.lock().state(xid)
    }

    /// Those that it may commit or roll back.
    pub fn prepared_branches(&self) -> Vec<Xid> {
        let clearance = self.known_clearance();
        let branches = self.broker.branches.lock();
        let mut prepared = branches.prepared();
        prepared.retain(|xid| branches.check_decider(&self.broker, xid, clearance).is_ok());
        prepared
    }

    /// Ask before handling input: a client may know the outcome from another connection.
    pub fn take_resolutions(&mut self) -> Vec<Resolution> {
        if self.branches.is_empty() {
            return Vec::new();
        }
        let resolutions = self.mailbox.take_resolutions();
        resolutions.iter().for_each(|resolution| _ = self.branches.remove(&resolution.transaction));
        resolutions
    }

    pub(super) fn leave_branches(&mut self) {
        let connection = self.facts.number;
        for id in std::mem::take(&mut self.branches) {
            self.with_branches(|it, broker, effects| it.leave(broker, id, connection, effects));
        }
    }

    fn decide_branch<T>(
        &mut self,
        xid: &Xid,
        decide: impl FnOnce(&mut Branches, &Arc<Broker>, &mut Effects) -> Result<T, BrokerError>,
    ) -> Result<T, BrokerError> {
        let clearance = self.clearance().cloned();
        let outcome = self.with_branches(|it, broker, effects| {
            it.check_decider(broker, xid, clearance.as_ref()).map(|()| decide(it, broker, effects))
        });
        self.witness(outcome)?
    }

    fn with_branches<T>(
        &mut self,
        work: impl FnOnce(&mut Branches, &Arc<Broker>, &mut Effects) -> T,
    ) -> T {
        let result = work(&mut self.broker.branches.lock(), &self.broker, &mut self.effects);
        self.run_effects();
        result
    }
}
