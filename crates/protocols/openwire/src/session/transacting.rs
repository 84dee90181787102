//! Local transactions, by the numbers that the client gave them.

use ferrymq_broker::Rollback;
use foldhash::HashMap;

use super::consuming::Handle;
use super::conversation::{Answer, Conversation, Turn, ticket};
use super::refusal::{Failure, Refusal};
use super::window::Unsettled;
use crate::codec::{CommandHeader, TransactionId, TransactionInfo};

struct Transaction {
    id: ferrymq_broker::TransactionId,
    acknowledged: HashMap<Handle, Vec<Unsettled>>,
    /// Why it can only roll back.
    doom: Option<Refusal>,
    lane: Option<i64>,
}

#[derive(Default)]
pub(super) struct Transactions(HashMap<i64, Transaction>);

pub(super) fn local_number(id: Option<&TransactionId>) -> Result<Option<i64>, Refusal> {
    match id {
        None => Ok(None),
        Some(TransactionId::Local(id)) => Ok(Some(id.value)),
        Some(TransactionId::Xa(_)) => Err(Refusal::Unsupported("XA transactions are")),
    }
}

impl Transactions {
    pub fn broker_id(&self, number: i64) -> Result<ferrymq_broker::TransactionId, Refusal> {
        self.0.get(&number).map(|open| open.id).ok_or(Refusal::UnknownTransaction(number))
    }

    /// The session whose order a send keeps. All of a transaction's keep that of its first, so
    /// that its commit has one place to wait.
    pub fn lane(&mut self, number: Option<i64>, session: i64) -> i64 {
        let open = number.and_then(|number| self.0.get_mut(&number));
        open.map_or(session, |open| *open.lane.get_or_insert(session))
    }

    pub fn enlist(
        &mut self,
        number: i64,
        consumer: Handle,
        taken: impl Iterator<Item = Unsettled>,
    ) {
        if let Some(open) = self.0.get_mut(&number) {
            open.acknowledged.entry(consumer).or_default().extend(taken);
        }
    }

    /// A failure that the calling thread was not told of must not be committed over.
    pub fn doom_if_unseen(
        &mut self,
        header: CommandHeader,
        number: Option<i64>,
        result: &Result<Answer, Failure>,
    ) {
        if let Err(Failure::Refused(refusal)) = result
            && !header.response_required
            && let Some(open) = number.and_then(|number| self.0.get_mut(&number))
        {
            open.doom.get_or_insert_with(|| refusal.clone());
        }
    }
}

impl Conversation {
    pub fn transact(
        &mut self,
        info: &TransactionInfo,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        // Only XA's recover comes without an id.
        let number = local_number(info.transaction.as_ref())?;
        let number = number.ok_or(Refusal::Unsupported("XA transactions are"))?;
        match info.operation {
            TransactionInfo::BEGIN if self.transactions.0.contains_key(&number) => {}
            TransactionInfo::BEGIN => {
                let (id, acknowledged) = (self.client.begin()?, HashMap::default());
                self.transactions
                    .0
                    .insert(number, Transaction { id, acknowledged, doom: None, lane: None });
            }
            TransactionInfo::COMMIT_ONE_PHASE if self.parking.park_commit(info.header, number) => {
                return Ok(Answer::Arranged);
            }
            TransactionInfo::COMMIT_ONE_PHASE => return self.commit(info.header, number),
            TransactionInfo::ROLLBACK => {
                self.discard_parked(|it| it == number, turn).map_err(Failure::Fatal)?;
                if let Some(open) = self.transactions.0.remove(&number) {
                    self.roll_back(open);
                }
            }
            value => {
                let what = "operation on a local transaction";
                return Err(Refusal::UnknownCode { what, value }.into());
            }
        }
        Ok(Answer::Now)
    }

    pub fn commit(&mut self, header: CommandHeader, number: i64) -> Result<Answer, Failure> {
        let open = self.transactions.0.remove(&number);
        let mut open = open.ok_or(Refusal::UnknownTransaction(number))?;
        if let Some(cause) = open.doom.take() {
            self.roll_back(open);
            return Err(Refusal::RolledBack(Box::new(cause)).into());
        }
        match self.client.commit(open.id, ticket(header)).map_err(Failure::from) {
            Err(Failure::Refused(cause)) => {
                self.restore_windows(open);
                return Err(Refusal::RolledBack(Box::new(cause)).into());
            }
            result => result?,
        }
        for (handle, deliveries) in open.acknowledged {
            if let Some(consumer) = self.consumers.touch(handle) {
                let count = deliveries.len() as u64;
                consumer.window.count_settled(count, count);
            }
        }
        Ok(Answer::Arranged)
    }

    /// The broker's side of these ends when the client leaves.
    pub fn abandon_transactions(&mut self) {
        for open in std::mem::take(&mut self.transactions.0).into_values() {
            self.restore_windows(open);
        }
    }

    fn roll_back(&mut self, open: Transaction) {
        self.client.roll_back(open.id, Rollback::LeaveWithConsumer);
        self.restore_windows(open);
    }

    fn restore_windows(&mut self, open: Transaction) {
        for (handle, deliveries) in open.acknowledged {
            if let Some(consumer) = self.consumers.touch(handle) {
                consumer.window.restore(deliveries);
            }
        }
    }
}
