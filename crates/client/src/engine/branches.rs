//! The steps that only XA transactions have.

use ferrymq_openwire::codec::{TransactionId, TransactionInfo, XaTransactionId};

use super::outbox::Purpose;
use super::transactions::Transaction;
use super::{Engine, Key, Reply};
use crate::{Error, Result};

pub(crate) const XA_RDONLY: i32 = 3;
pub(super) const XAER_NOTA: i32 = -4;
const MAX_PART_BYTES: usize = 64;

impl Engine {
    pub fn start_branch(&mut self, session: Key, xid: &XaTransactionId) -> Result<Reply> {
        if [&xid.global, &xid.branch].into_iter().flatten().any(|it| it.len() > MAX_PART_BYTES) {
            let problem = format_args!("a part of the xid is longer than {MAX_PART_BYTES} bytes");
            return Err(Error::invalid(problem));
        } else if self.session(session)?.transaction.is_some() {
            return Err(Error::illegal_state("the XA session is in a branch; call `end` first"));
        }
        let key = self.branches.get(xid).copied().unwrap_or_else(|| self.next_key());
        // Beginning it again would let the later part of its work commit alone.
        self.doom_of(key).map_or(Ok(()), Err)?;
        let known = self.transactions.get(&key);
        if known.is_some_and(|it| it.may_be_prepared) {
            return Err(Error::illegal_state("the branch is prepared, and takes no more work"));
        }
        // Artemis refuses a second begin, and the others need none.
        let is_begun = known.is_some();
        self.branches.insert(xid.clone(), key);
        self.transactions
            .entry(key)
            .or_insert_with(|| Transaction::new(TransactionId::Xa(xid.clone())));
        self.session(session)?.transaction = Some(key);
        Ok(if is_begun { Reply::DONE } else { self.begin(key) })
    }

    /// Its session is free for another, and the xid, which may be somebody else's, is left alone.
    pub(super) fn forget_refused_branch(&mut self, key: Key) {
        if self.is_branch(key) {
            self.release_sessions(key);
            self.conclude(key, false);
        }
    }

    pub(super) fn is_branch(&self, key: Key) -> bool {
        self.transactions.get(&key).is_some_and(|it| matches!(it.id, TransactionId::Xa(_)))
    }

    fn release_sessions(&mut self, branch: Key) {
        let working = self.sessions.iter_mut().filter_map(|(key, session)| {
            session.transaction.take_if(|key| *key == branch).map(|_| *key)
        });
        for session in working.collect::<Vec<_>>() {
            self.redeliver_taken(session);
        }
    }

    /// Gives `None` while sends are unanswered.
    pub fn end_branch(&mut self, session: Key, xid: &XaTransactionId) -> Result<Option<Reply>> {
        let current = self.session(session)?.transaction;
        let Some(key) = current.filter(|key| self.branches.get(xid) == Some(key)) else {
            return Err(Error::illegal_state("the XA session is not in this branch"));
        };
        if self.is_awaiting_answers(key) {
            return Ok(None);
        } else if let Some(doom) = self.doom_of(key) {
            // Now, since the prepare may come over a connection that knows nothing of the failure.
            self.abandon_transaction(session);
            return Err(doom);
        }
        self.session(session)?.transaction = None;
        self.enlist_taken(session, key);
        Ok(Some(self.step(key, TransactionInfo::END)))
    }

    /// Prepares, commits, rolls back or forgets.
    pub fn decide_branch(&mut self, xid: &XaTransactionId, operation: i8) -> Result<Reply> {
        self.check_open()?;
        let Some(&key) = self.branches.get(xid) else {
            let purpose = Purpose::Step { transaction: None, operation, is_xa: true };
            return Ok(self.request_step(purpose, Some(TransactionId::Xa(xid.clone())), operation));
        };
        let is_undoing = matches!(operation, TransactionInfo::ROLLBACK | TransactionInfo::FORGET);
        if is_undoing {
            self.release_sessions(key);
        } else if self.sessions.values().any(|session| session.transaction == Some(key)) {
            return Err(Error::illegal_state("a session is still in the branch; call `end` first"));
        }
        // Another connection may have prepared it, so a two-phase commit is the broker's to judge.
        let would_seal =
            matches!(operation, TransactionInfo::PREPARE | TransactionInfo::COMMIT_ONE_PHASE);
        if let Some(doom) = self.doom_of(key).filter(|_| would_seal) {
            self.undo(key);
            self.conclude(key, false);
            self.withdraw_closed();
            return Err(doom);
        }
        if operation == TransactionInfo::PREPARE {
            self.transactions.entry(key).and_modify(|it| it.may_be_prepared = true);
        }
        Ok(self.step(key, operation))
    }

    pub fn list_branches(&mut self) -> Result<Reply> {
        self.check_open()?;
        Ok(self.request_step(Purpose::Query, None, TransactionInfo::RECOVER))
    }
}
