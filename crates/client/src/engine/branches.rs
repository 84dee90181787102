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
        self.branches.insert(xid.clone(), key);
        self.transactions
            .entry(key)
            .or_insert_with(|| Transaction::new(TransactionId::Xa(xid.clone())));
        self.session(session)?.transaction = Some(key);
        Ok(self.begin(key))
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
        let working = self.sessions.iter().filter(|(_, session)| session.transaction == Some(key));
        let working: Vec<Key> = working.map(|(session, _)| *session).collect();
        if !working.is_empty() && !is_undoing {
            return Err(Error::illegal_state("a session is still in the branch; call `end` first"));
        }
        for session in working {
            self.sessions.entry(session).and_modify(|session| session.transaction = None);
            self.redeliver_taken(session);
        }
        if let Some(doom) = self.doom_of(key).filter(|_| !is_undoing) {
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
