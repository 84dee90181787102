//! BEGIN, COMMIT and ABORT.

use ferrymq_broker::{BrokerError, BrokerSettings, ConsumerId, Rollback, TransactionId};
use foldhash::HashMap;

use super::answers::Answer;
use super::conversation::{Conversation, Turn};
use super::parking::Work;
use super::refusal::{Refusal, Shown};
use super::subscription::Unsettled;
use crate::codec::Headers;

const MAX_NAME_BYTES: usize = BrokerSettings::MAX_DESTINATION_NAME_BYTES;

pub(super) struct Transaction {
    pub id: TransactionId,
    /// The broker has lent it these.
    pub accepted: Vec<(ConsumerId, Unsettled)>,
    /// These stay in flight until it commits.
    pub rejected: Vec<(ConsumerId, Unsettled)>,
}

#[derive(Default)]
pub(super) struct Transactions(HashMap<Box<[u8]>, Transaction>);

impl Transactions {
    /// That of a `transaction` header, if there is one.
    pub fn get(&mut self, name: Option<&[u8]>) -> Result<Option<&mut Transaction>, Refusal> {
        name.map(|name| self.0.get_mut(name).ok_or_else(|| unknown(name))).transpose()
    }

    pub fn find(&mut self, name: Option<&[u8]>) -> Result<Option<TransactionId>, Refusal> {
        Ok(self.get(name)?.map(|transaction| transaction.id))
    }

    fn remove(&mut self, headers: &Headers<'_>) -> Result<Transaction, Refusal> {
        let name = headers.get("transaction").ok_or(Refusal::Missing("transaction"))?;
        self.0.remove(&*name).ok_or_else(|| unknown(&name))
    }
}

fn unknown(name: &[u8]) -> Refusal {
    Refusal::UnknownTransaction(Shown::new(name))
}

impl Conversation {
    pub fn begin(&mut self, headers: &Headers<'_>) -> Result<Answer, Refusal> {
        let name = headers.get("transaction").ok_or(Refusal::Missing("transaction"))?;
        if self.transactions.0.contains_key(&*name) {
            return Err(Refusal::TransactionExists(Shown::new(&name)));
        } else if name.len() > MAX_NAME_BYTES {
            return Err(Refusal::Invalid { header: "transaction", expected: "at most 1024 bytes" });
        }
        let (id, accepted, rejected) = (self.client.begin()?, Vec::new(), Vec::new());
        self.transactions.0.insert(name.into(), Transaction { id, accepted, rejected });
        Ok(Answer::Now)
    }

    pub fn commit(
        &mut self,
        headers: &Headers<'_>,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Refusal> {
        let (transaction, receipt) = (self.transactions.remove(headers)?, headers.get("receipt"));
        if self.parking.has_send_in(transaction.id) {
            let work = Work::Commit(transaction);
            return Ok(self.parking.park(work, receipt.as_deref(), turn.now.instant));
        }
        self.finish_commit(transaction, receipt.is_some())
    }

    pub fn finish_commit(
        &mut self,
        transaction: Transaction,
        wants_receipt: bool,
    ) -> Result<Answer, Refusal> {
        let has_rejected = !transaction.rejected.is_empty();
        let ticket = (wants_receipt && !has_rejected).then(|| self.answers.next_ticket());
        if let Err(cause) = self.client.commit(transaction.id, ticket) {
            self.restore(transaction);
            return Err(cause.into());
        }
        transaction.rejected.iter().for_each(|(consumer, it)| self.reject(*consumer, it.tag));
        if wants_receipt && has_rejected {
            self.client.sync(self.answers.next_ticket())?;
        }
        Ok(Answer::WithTicket)
    }

    pub fn abort(&mut self, headers: &Headers<'_>, turn: &mut Turn<'_>) -> Result<Answer, Refusal> {
        let transaction = self.transactions.remove(headers)?;
        for receipt in self.parking.discard(transaction.id, turn.now.instant) {
            self.conclude(Some(&receipt), Ok(Answer::Now), turn)
                .map_err(|_| BrokerError::Halted)?;
        }
        self.client.roll_back(transaction.id, Rollback::LeaveWithConsumer);
        self.restore(transaction);
        Ok(Answer::Now)
    }

    pub fn abandon_transactions(&mut self) {
        for transaction in std::mem::take(&mut self.transactions).0.into_values() {
            self.client.roll_back(transaction.id, Rollback::LeaveWithConsumer);
        }
    }

    /// A client may send COMMIT before it has read the ERROR, and must not commit only a part.
    pub fn doom_if_refused(
        &mut self,
        transaction: Option<TransactionId>,
        result: Result<Answer, Refusal>,
    ) -> Result<Answer, Refusal> {
        if let (Some(id), Err(refusal)) = (transaction, &result) {
            self.client.doom(id, refusal.to_string());
        }
        result
    }

    /// As in Classic, they are not sent again, and await another ACK.
    fn restore(&mut self, transaction: Transaction) {
        let mut taken = transaction.accepted;
        taken.extend(transaction.rejected);
        taken.sort_by_key(|(consumer, _)| *consumer);
        for run in taken.chunk_by(|one, other| one.0 == other.0) {
            if let Some(subscription) = self.subscriptions.touch(run[0].0) {
                subscription.restore(run.iter().map(|(_, delivery)| *delivery));
            }
        }
    }
}
