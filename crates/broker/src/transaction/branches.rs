//! XA transaction branches. Any connection may join one, and a prepared one belongs to none. Where
//! there are rights, its outcome is for the user who began it, or one who could have done its work.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Weak};

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{Destination, Target, Timestamp};
use ferrymq_store::{RecoveredTransaction, TransactionId};
use foldhash::HashMap;

use super::{Commits, Transaction};
use crate::broker::now;
use crate::effects::Effects;
use crate::mailbox::Mailbox;
use crate::schedule::NewJob;
use crate::security::Clearance;
use crate::{Broker, BrokerError, ConnectionFacts, Right, Rollback, TransactionStep};

const MAX_BRANCHES: usize = 100_000;
/// XA allows 64.
const MAX_XID_PART_BYTES: usize = 1024;
const REMEMBERED_LOSSES: usize = 1024;
const HAS_USER: u32 = 1 << 31;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Xid {
    pub format: i32,
    pub global: Bytes,
    pub branch: Bytes,
}

impl Xid {
    /// Stored: the format and the global id's length, each of 4 little-endian bytes, then both ids.
    pub(super) fn encode(&self) -> Bytes {
        let mut name = Vec::new();
        name.put_i32_le(self.format);
        name.put_u32_le(self.global.len() as u32);
        name.put_slice(&self.global);
        name.put_slice(&self.branch);
        name.into()
    }

    /// For a branch of a user, the length has its highest bit set, and is followed by the user's
    /// name, after a length of its own.
    fn encode_with(&self, user: Option<&str>) -> Bytes {
        let Some(user) = user else { return self.encode() };
        let mut name = Vec::new();
        name.put_i32_le(self.format);
        name.put_u32_le(self.global.len() as u32 | HAS_USER);
        name.put_u32_le(user.len() as u32);
        [&name, user.as_bytes(), &self.global, &self.branch].concat().into()
    }

    fn decode(mut name: Bytes) -> (Self, Option<String>) {
        let take = |name: &mut Bytes, length: u32| name.split_to(name.len().min(length as usize));
        let format = name.try_get_i32_le().unwrap_or(0);
        let length = name.try_get_u32_le().unwrap_or(0);
        let user = (length & HAS_USER != 0).then(|| {
            let length = name.try_get_u32_le().unwrap_or(0);
            String::from_utf8_lossy(&take(&mut name, length)).into_owned()
        });
        (Self { format, global: take(&mut name, length & !HAS_USER), branch: name }, user)
    }
}

impl fmt::Display for Xid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.format)?;
        for part in [&self.global, &self.branch] {
            f.write_str(":")?;
            part.iter().take(64).try_for_each(|byte| write!(f, "{byte:02x}"))?;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    Commit,
    /// It did nothing, and has ended.
    ReadOnly,
}

/// How a branch ended that a connection had joined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resolution {
    pub transaction: TransactionId,
    pub is_committed: bool,
}

/// One that waits for its manager's decision.
#[derive(Debug, Clone)]
pub struct PreparedBranch {
    pub id: TransactionId,
    pub xid: Xid,
    pub user: Option<String>,
    /// `None` if that was before the start.
    pub prepared_at: Option<Timestamp>,
    pub sends: u64,
    pub acknowledgements: u64,
}

pub(crate) struct Participant {
    pub connection: Arc<ConnectionFacts>,
    /// If it has logged in.
    pub user: Option<String>,
    pub mailbox: Weak<Mailbox>,
    /// Its sessions that have started or joined the branch, and not ended their work in it.
    pub active_count: u32,
    /// After reconnecting, it repeats its sends in every branch whose end it has not seen.
    pub may_repeat: bool,
}

struct Branch {
    xid: Xid,
    /// Who began it, if that was with a login.
    user: Option<String>,
    transaction: Transaction,
    prepared_at: Option<Timestamp>,
    /// The first began it, unless it was recovered.
    participants: Vec<Participant>,
}

#[derive(Default)]
pub(crate) struct Branches {
    by_id: HashMap<TransactionId, Branch>,
    ids: HashMap<Xid, TransactionId>,
    /// Rolled back with work in them that a client does not repeat after reconnecting:
    /// acknowledgements, or another connection's. It must not be able to commit the rest alone.
    lost: VecDeque<Xid>,
    commits: Commits,
}

impl Branches {
    pub fn recover(
        &mut self,
        broker: &Broker,
        prepared: Vec<RecoveredTransaction>,
        mut jobs: HashMap<TransactionId, Vec<NewJob>>,
        commits: Commits,
    ) {
        self.commits = commits;
        let queues = broker.table.read().queues().into_iter().map(|it| (it.id(), it)).collect();
        for recovered in prepared {
            let (xid, user) = Xid::decode(recovered.name.clone());
            tracing::info!("the XA transaction {xid} is prepared, and waits for its manager");
            let jobs = jobs.remove(&recovered.transaction).unwrap_or_default();
            self.insert(xid, user, Transaction::recover(broker, recovered, jobs, &queues));
        }
    }

    pub fn transaction(&mut self, id: TransactionId) -> Option<&mut Transaction> {
        self.by_id.get_mut(&id).map(|branch| &mut branch.transaction)
    }

    pub fn state(&self, xid: &Xid) -> Option<(TransactionId, bool)> {
        let id = *self.ids.get(xid)?;
        Some((id, self.by_id[&id].transaction.is_prepared))
    }

    /// And whether it is prepared.
    pub fn branch_of(&self, id: TransactionId) -> Option<(Xid, bool)> {
        self.by_id.get(&id).map(|it| (it.xid.clone(), it.transaction.is_prepared))
    }

    /// With the connection that began it.
    pub(super) fn each(
        &self,
    ) -> impl Iterator<Item = (&Transaction, Option<&Arc<ConnectionFacts>>)> {
        let all = self.by_id.values();
        all.map(|it| (&it.transaction, it.participants.first().map(|it| &it.connection)))
    }

    pub fn prepared(&self) -> Vec<Xid> {
        let prepared = self.by_id.values().filter(|branch| branch.transaction.is_prepared);
        prepared.map(|branch| branch.xid.clone()).collect()
    }

    /// Whether a connection may prepare, commit or roll back the branch. A transaction manager
    /// may recover with another login than the application's.
    pub fn check_decider(
        &self,
        broker: &Broker,
        xid: &Xid,
        clearance: Option<&Clearance>,
    ) -> Result<(), BrokerError> {
        let Some(clearance) = clearance else { return Ok(()) };
        let identity = clearance.identity.as_ref().ok_or(BrokerError::LoginRefused)?;
        let Some(branch) = self.ids.get(xid).map(|id| &self.by_id[id]) else { return Ok(()) };
        let has = |right, target: &Target| Clearance::allows(Some(clearance), right, target);
        if branch.user.as_ref().is_none_or(|user| *user == identity.user)
            || has(Right::Manage, &Destination::anycast(broker.management_address()).into())
            || branch.transaction.needs().all(|(right, target)| has(right, &target))
        {
            return Ok(());
        }
        Err(BrokerError::Denied(format!(
            "the XA transaction {xid} is another user's; resolve it as that user, or as one with \
             the rights to all that it has sent and consumed"
        )))
    }

    /// Begins the branch if it is new.
    pub fn join(
        &mut self,
        broker: &Broker,
        xid: &Xid,
        newcomer: Participant,
        effects: &mut Effects,
    ) -> Result<TransactionId, BrokerError> {
        if let Some(branch) = self.ids.get(xid).and_then(|id| self.by_id.get(id))
            && !branch.transaction.is_prepared
            && branch.participants.iter().any(|it| newcomer.connection.replaces(&it.connection))
        {
            // It is about to repeat its work.
            self.abandon(broker, branch.transaction.id, effects);
        }
        let id = match self.ids.get(xid) {
            Some(id) => *id,
            None => self.begin(broker, xid, &newcomer)?,
        };
        let participants = &mut self.by_id.get_mut(&id).expect("each id has a branch").participants;
        match participants.iter_mut().find(|it| it.connection.number == newcomer.connection.number)
        {
            Some(known) => known.active_count = known.active_count.saturating_add(1),
            None => participants.push(newcomer),
        }
        Ok(id)
    }

    pub fn end(&mut self, id: TransactionId, connection: u64) {
        let participants = self.by_id.get_mut(&id).into_iter().flat_map(|it| &mut it.participants);
        for participant in participants.filter(|it| it.connection.number == connection) {
            participant.active_count = participant.active_count.saturating_sub(1);
        }
    }

    /// Unless it is prepared, a branch goes with the connection that began it, or with one whose
    /// work in it is incomplete.
    pub fn leave(
        &mut self,
        broker: &Broker,
        id: TransactionId,
        connection: u64,
        effects: &mut Effects,
    ) {
        let Some(branch) = self.by_id.get(&id).filter(|it| !it.transaction.is_prepared) else {
            return;
        };
        let mut participants = branch.participants.iter().enumerate();
        if participants.any(|(index, it)| {
            it.connection.number == connection && (index == 0 || it.active_count > 0)
        }) {
            self.abandon(broker, id, effects);
        }
    }

    pub fn prepare(
        &mut self,
        broker: &Broker,
        xid: &Xid,
        effects: &mut Effects,
    ) -> Result<Vote, BrokerError> {
        let id = self.id_of(xid)?;
        let Branch { transaction, user, prepared_at, .. } =
            self.by_id.get_mut(&id).expect("each id has a branch");
        if transaction.is_prepared {
            return Ok(Vote::Commit);
        } else if transaction.is_empty() {
            self.remove(id).conclude(broker, true, effects);
            return Ok(Vote::ReadOnly);
        }
        if let Err(error) = transaction.prepare(broker, xid.encode_with(user.as_deref())) {
            self.roll_back(broker, xid, effects)?;
            return Err(error);
        }
        *prepared_at = Some(now());
        broker.report_transaction(TransactionStep::Prepared, id);
        Ok(Vote::Commit)
    }

    pub fn commit(
        &mut self,
        broker: &Arc<Broker>,
        xid: &Xid,
        is_one_phase: bool,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let id = self.id_of(xid)?;
        if !is_one_phase && !self.by_id[&id].transaction.is_prepared {
            return Err(BrokerError::NotPrepared(xid.clone()));
        }
        let Branch { mut transaction, participants, .. } = self.remove(id);
        // A client does not repeat a branch that it has tried to commit in one phase.
        for participant in participants.iter().filter(|it| it.may_repeat && transaction.is_prepared)
        {
            self.commits.remember(xid, &participant.connection, &mut transaction.records);
        }
        let committed = transaction.commit(broker, || {}, effects);
        announce(
            broker,
            &participants,
            Resolution { transaction: id, is_committed: committed.is_ok() },
            effects,
        );
        committed.map(drop)
    }

    pub fn roll_back(
        &mut self,
        broker: &Broker,
        xid: &Xid,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let id = self.id_of(xid)?;
        self.remove(id).conclude(broker, false, effects);
        Ok(())
    }

    /// For an operator. Returns whether there is such a prepared branch.
    pub fn resolve(
        &mut self,
        broker: &Arc<Broker>,
        id: TransactionId,
        commits: bool,
        effects: &mut Effects,
    ) -> Result<bool, BrokerError> {
        let branch = self.by_id.get(&id).filter(|it| it.transaction.is_prepared);
        match branch.map(|it| it.xid.clone()) {
            Some(xid) if commits => self.commit(broker, &xid, false, effects)?,
            Some(xid) => self.roll_back(broker, &xid, effects)?,
            None => return Ok(false),
        }
        Ok(true)
    }

    fn begin(
        &mut self,
        broker: &Broker,
        xid: &Xid,
        by: &Participant,
    ) -> Result<TransactionId, BrokerError> {
        if self.by_id.len() >= MAX_BRANCHES {
            return Err(BrokerError::TooManyBranches { limit: MAX_BRANCHES });
        } else if xid.global.len().max(xid.branch.len()) > MAX_XID_PART_BYTES {
            return Err(BrokerError::XidTooLong { limit: MAX_XID_PART_BYTES });
        }
        let mut transaction = Transaction::new(broker);
        if by.may_repeat && self.commits.is_repeat(xid, &by.connection) {
            // It takes no work, and commits nothing.
            transaction.is_prepared = true;
        } else if by.may_repeat && self.lost.contains(xid) {
            transaction.doom("a connection that had worked in it broke".to_owned());
        }
        let id = transaction.id;
        broker.report_transaction(TransactionStep::Begun, id);
        self.insert(xid.clone(), by.user.clone(), transaction);
        Ok(id)
    }

    fn abandon(&mut self, broker: &Broker, id: TransactionId, effects: &mut Effects) {
        let branch = self.remove(id);
        if branch.participants.len() > 1 || !branch.transaction.enlisted.is_empty() {
            self.lost.truncate(REMEMBERED_LOSSES - 1);
            self.lost.push_front(branch.xid.clone());
        }
        branch.conclude(broker, false, effects);
    }

    fn id_of(&self, xid: &Xid) -> Result<TransactionId, BrokerError> {
        self.ids.get(xid).copied().ok_or_else(|| BrokerError::UnknownBranch(xid.clone()))
    }

    fn insert(&mut self, xid: Xid, user: Option<String>, transaction: Transaction) {
        self.ids.insert(xid.clone(), transaction.id);
        self.by_id.insert(
            transaction.id,
            Branch { xid, user, transaction, prepared_at: None, participants: Vec::new() },
        );
    }

    fn remove(&mut self, id: TransactionId) -> Branch {
        let branch = self.by_id.remove(&id).expect("each id has a branch");
        self.ids.remove(&branch.xid);
        branch
    }
}

impl Broker {
    /// The oldest first.
    pub fn prepared_transactions(&self) -> Vec<PreparedBranch> {
        let branches = self.branches.lock();
        let prepared = branches.by_id.values().filter(|it| it.transaction.is_prepared);
        let mut prepared = Vec::from_iter(prepared.map(Branch::describe));
        prepared.sort_by_key(|it| it.id);
        prepared
    }
}

impl Branch {
    fn describe(&self) -> PreparedBranch {
        let Transaction { id, send_count, jobs, enlisted, .. } = &self.transaction;
        PreparedBranch {
            id: *id,
            xid: self.xid.clone(),
            user: self.user.clone(),
            prepared_at: self.prepared_at,
            sends: send_count + jobs.len() as u64,
            acknowledgements: enlisted.values().map(|it| it.deliveries.len() as u64).sum(),
        }
    }

    /// Without an effect: `is_committed` is for one that has done nothing.
    fn conclude(self, broker: &Broker, is_committed: bool, effects: &mut Effects) {
        let transaction = self.transaction.id;
        self.transaction.roll_back(broker, Rollback::LeaveWithConsumer, effects);
        announce(broker, &self.participants, Resolution { transaction, is_committed }, effects);
    }
}

fn announce(
    broker: &Broker,
    participants: &[Participant],
    resolution: Resolution,
    effects: &mut Effects,
) {
    broker.report_transaction(
        TransactionStep::ending(resolution.is_committed),
        resolution.transaction,
    );
    for mailbox in participants.iter().filter_map(|participant| participant.mailbox.upgrade()) {
        effects.wakers.extend(mailbox.post_resolution(resolution));
    }
}
