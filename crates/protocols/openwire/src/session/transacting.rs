//! Transactions, by the ids that the client gave them.

use ferrymq_broker::{DeliveryTag, Resolution, Rollback, TransactionId};
use foldhash::HashMap;

use super::consuming::Handle;
use super::conversation::{Answer, Conversation, Turn, ticket};
use super::refusal::{Failure, Refusal};
use super::window::{Identity, Unsettled};
use crate::codec::{self, CommandHeader, TransactionInfo, XaTransactionId};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Local(i64),
    Xa(XaTransactionId),
}

impl From<&codec::TransactionId> for Name {
    fn from(id: &codec::TransactionId) -> Self {
        match id {
            codec::TransactionId::Local(id) => Self::Local(id.value),
            codec::TransactionId::Xa(id) => Self::Xa(id.clone()),
        }
    }
}

struct Transaction {
    name: Name,
    acknowledged: HashMap<Handle, Vec<Unsettled>>,
    lane: Option<i64>,
}

#[derive(Default)]
pub(super) struct Transactions {
    open: HashMap<TransactionId, Transaction>,
    ids: HashMap<Name, TransactionId>,
}

impl Transactions {
    pub fn id_of(&self, name: &Name) -> Result<TransactionId, Refusal> {
        self.ids.get(name).copied().ok_or(Refusal::UnknownTransaction)
    }

    /// That of a send or an acknowledgement.
    pub fn find(
        &self,
        id: Option<&codec::TransactionId>,
    ) -> Result<Option<TransactionId>, Refusal> {
        id.map(|id| self.id_of(&id.into())).transpose()
    }

    pub fn add(&mut self, name: Name, id: TransactionId) {
        self.ids.insert(name.clone(), id);
        self.open.entry(id).or_insert(Transaction {
            name,
            acknowledged: HashMap::default(),
            lane: None,
        });
    }

    /// The session whose order a send keeps. All of a transaction's keep that of its first, so
    /// that its end has one place to wait.
    pub fn lane(&mut self, id: Option<TransactionId>, session: i64) -> i64 {
        let open = id.and_then(|id| self.open.get_mut(&id));
        open.map_or(session, |open| *open.lane.get_or_insert(session))
    }

    pub fn enlist(
        &mut self,
        id: TransactionId,
        consumer: Handle,
        taken: impl Iterator<Item = Unsettled>,
    ) {
        if let Some(open) = self.open.get_mut(&id) {
            open.acknowledged.entry(consumer).or_default().extend(taken);
        }
    }

    pub fn enlisted_tag(&self, consumer: Handle, identity: Identity) -> Option<DeliveryTag> {
        let mut enlisted =
            self.open.values().filter_map(|it| it.acknowledged.get(&consumer)).flatten();
        enlisted.find(|it| it.identity == identity).map(|it| it.tag)
    }

    fn remove(&mut self, id: TransactionId) -> Option<Transaction> {
        let open = self.open.remove(&id)?;
        // An XA branch of that name may have been begun again.
        if self.ids.get(&open.name) == Some(&id) {
            self.ids.remove(&open.name);
        }
        Some(open)
    }
}

impl Conversation {
    pub fn transact(
        &mut self,
        info: TransactionInfo,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        if let Ok(Some(id)) = self.transactions.find(info.transaction.as_ref()) {
            match info.operation {
                TransactionInfo::BEGIN => {}
                TransactionInfo::ROLLBACK | TransactionInfo::FORGET => {
                    self.discard_parked(|it| it == id, turn).map_err(Failure::Fatal)?;
                }
                _ if self.parking.park_step(id, &info) => return Ok(Answer::Arranged),
                _ => {}
            }
        }
        self.take_step(&info, turn)
    }

    /// None of the transaction's sends is parked any more.
    pub fn take_step(
        &mut self,
        info: &TransactionInfo,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let name = match &info.transaction {
            Some(codec::TransactionId::Local(id)) => Name::Local(id.value),
            Some(codec::TransactionId::Xa(id)) => return self.take_xa_step(info, id, turn),
            None if info.operation == TransactionInfo::RECOVER => {
                return self.recover_branches(info.header);
            }
            None => return Err(Refusal::Missing("transaction id").into()),
        };
        match (info.operation, self.transactions.id_of(&name)) {
            (TransactionInfo::BEGIN, Ok(_)) => {}
            (TransactionInfo::BEGIN, Err(_)) => self.transactions.add(name, self.client.begin()?),
            (TransactionInfo::COMMIT_ONE_PHASE, id) => {
                let transaction = id?;
                let committed = self.client.commit(transaction, ticket(info.header));
                self.settle_windows(Resolution { transaction, is_committed: committed.is_ok() });
                committed?;
                return Ok(Answer::Arranged);
            }
            (TransactionInfo::ROLLBACK, id) => {
                let transaction = id?;
                self.client.roll_back(transaction, Rollback::LeaveWithConsumer);
                self.settle_windows(Resolution { transaction, is_committed: false });
            }
            (value, _) => {
                let what = "operation on a local transaction";
                return Err(Refusal::UnknownCode { what, value }.into());
            }
        }
        Ok(Answer::Now)
    }

    /// A failure that the calling thread was not told of must not be committed over.
    pub fn doom_if_unseen(
        &mut self,
        header: CommandHeader,
        id: Option<TransactionId>,
        result: &Result<Answer, Failure>,
    ) {
        if let (Err(Failure::Refused(refusal)), Some(id), false) =
            (result, id, header.response_required)
        {
            self.client.doom(id, refusal.to_string());
        }
    }

    /// The broker's side of these ends when the client leaves.
    pub fn abandon_transactions(&mut self) {
        self.take_resolutions();
        for transaction in self.transactions.open.keys().copied().collect::<Vec<_>>() {
            self.settle_windows(Resolution { transaction, is_committed: false });
        }
    }

    /// Of XA branches, which any connection may have ended.
    pub fn take_resolutions(&mut self) {
        self.client.take_resolutions().into_iter().for_each(|it| self.settle_windows(it));
    }

    fn settle_windows(&mut self, Resolution { transaction, is_committed }: Resolution) {
        for (handle, deliveries) in
            self.transactions.remove(transaction).into_iter().flat_map(|it| it.acknowledged)
        {
            let count = deliveries.len() as u64;
            match self.consumers.touch(handle) {
                Some(consumer) if is_committed => consumer.window.count_settled(count, count),
                Some(consumer) => consumer.window.restore(deliveries),
                None => {}
            }
        }
    }
}
