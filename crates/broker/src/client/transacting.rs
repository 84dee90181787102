//! A connection's local transactions.

use std::ops::Range;
use std::sync::Arc;

use ferrymq_message::Message;
use ferrymq_store::TransactionId;

use super::{Attachment, Client};
use crate::broker::now;
use crate::transaction::Transaction;
use crate::{BrokerError, ConsumerId, DeliveryTag, Notice, Route, Ticket};

const MAX_TRANSACTIONS: usize = 100_000;

/// What a rollback does with the deliveries that the transaction had acknowledged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rollback {
    /// They are in flight again under their old tags, for a client that redelivers by itself.
    LeaveWithConsumer,
    Requeue,
}

impl Client {
    pub fn begin(&mut self) -> Result<TransactionId, BrokerError> {
        if self.transactions.len() >= MAX_TRANSACTIONS {
            let things = "open transactions";
            return Err(BrokerError::TooMany { things, limit: MAX_TRANSACTIONS });
        }
        let transaction = Transaction::new(&self.broker);
        let id = transaction.id;
        self.transactions.insert(id, transaction);
        Ok(id)
    }

    pub fn send_in(
        &mut self,
        id: TransactionId,
        route: &Route,
        message: Message,
    ) -> Result<(), BrokerError> {
        let transaction = self.transactions.get_mut(&id).ok_or(BrokerError::UnknownTransaction)?;
        let route = self.broker.current(route)?;
        transaction.send(&self.broker, &route, message)
    }

    /// Accepts those of `tags` that are in flight, if the transaction commits.
    pub fn accept_in(
        &mut self,
        id: TransactionId,
        consumer: ConsumerId,
        tags: Range<DeliveryTag>,
    ) -> Result<(), BrokerError> {
        let transaction = self.transactions.get_mut(&id).ok_or(BrokerError::UnknownTransaction)?;
        if let Some(Attachment { queue, .. }) = self.consumers.get(&consumer) {
            let taken = queue.update(now(), &mut self.effects, |it, _| it.enlist(consumer, tags));
            transaction.enlist(queue, consumer, taken);
            self.run_effects();
        }
        Ok(())
    }

    /// The ticket comes back once the commit is durable and its sends are visible. After an
    /// error other than a halt, it has been rolled back, leaving deliveries with their consumers.
    pub fn commit(&mut self, id: TransactionId, ticket: Option<Ticket>) -> Result<(), BrokerError> {
        let transaction = self.transactions.remove(&id).ok_or(BrokerError::UnknownTransaction)?;
        let mailbox = Arc::clone(&self.mailbox);
        let then = move || {
            if let Some(ticket) = ticket {
                mailbox.post_and_wake(Notice::Done(ticket));
            }
        };
        let is_stored =
            transaction.commit(&self.broker, self.client_id.as_deref(), then, &mut self.effects);
        self.run_effects();
        self.track(ticket, is_stored?)
    }

    pub fn roll_back(&mut self, id: TransactionId, mode: Rollback) {
        if let Some(transaction) = self.transactions.remove(&id) {
            transaction.roll_back(mode, &mut self.effects);
            self.run_effects();
        }
    }
}
