//! The broker as a resource in a distributed transaction.

use std::ops::Deref;

use bytes::Bytes;
use ferrymq_openwire::codec::{TransactionInfo, XaTransactionId};

use crate::engine::{Answer, Engine, XA_RDONLY};
use crate::{Error, ErrorKind, Result, Session};

/// The name of one branch of an XA transaction.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Xid(XaTransactionId);

impl Xid {
    /// XA allows 64 bytes for each of `global_id` and `branch_qualifier`.
    pub fn new(
        format_id: i32,
        global_id: impl AsRef<[u8]>,
        branch_qualifier: impl AsRef<[u8]>,
    ) -> Self {
        let part = |bytes| Some(Bytes::copy_from_slice(bytes));
        let (global, branch) = (part(global_id.as_ref()), part(branch_qualifier.as_ref()));
        Self(XaTransactionId { format: format_id, global, branch })
    }

    /// The number of the scheme that the other two parts follow.
    pub fn format_id(&self) -> i32 {
        self.0.format
    }

    /// The part that all branches of the transaction share.
    pub fn global_id(&self) -> &[u8] {
        self.0.global.as_deref().unwrap_or_default()
    }

    /// The part that tells this branch from the others.
    pub fn branch_qualifier(&self) -> &[u8] {
        self.0.branch.as_deref().unwrap_or_default()
    }
}

/// The broker's answer to [`XaSession::prepare`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vote {
    /// The branch is stored, and waits for a commit or a rollback.
    Prepared,
    /// The branch did nothing, and has ended.
    ReadOnly,
}

/// A [`Session`] that sends and receives only between [`start`](Self::start) and
/// [`end`](Self::end), as part of that branch.
///
/// ```no_run
/// use ferrymq_client::{Destination, Message, Vote, Xid};
///
/// # async fn example(connection: ferrymq_client::Connection) -> ferrymq_client::Result<()> {
/// let session = connection.xa_session().await?;
/// let xid = Xid::new(1, "order-17", "broker");
/// session.start(&xid).await?;
/// session.send(Destination::queue("orders"), Message::text("two anchors")).await?;
/// session.end(&xid).await?;
/// if session.prepare(&xid).await? == Vote::Prepared {
///     session.commit(&xid).await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct XaSession(pub(crate) Session);

impl XaSession {
    /// Begins a branch, or joins or resumes one that is open.
    pub async fn start(&self, xid: &Xid) -> Result<()> {
        let reply = self.shared().engine().start_branch(self.key(), &xid.0)?;
        reply.await.map(drop)
    }

    /// Ends or suspends this session's work in the branch.
    ///
    /// # Errors
    ///
    /// [`TransactionRolledBack`](ErrorKind::TransactionRolledBack) if one of its sends failed, or
    /// a failover interrupted it.
    pub async fn end(&self, xid: &Xid) -> Result<()> {
        let end = |engine: &mut Engine| engine.end_branch(self.key(), &xid.0);
        self.shared().after_sends(self.key(), end).await?.await.map(drop)
    }

    /// Has the broker store the branch, so that it can commit whatever happens.
    pub async fn prepare(&self, xid: &Xid) -> Result<Vote> {
        match self.decide(xid, TransactionInfo::PREPARE).await? {
            Answer::Number(0) => Ok(Vote::Prepared),
            Answer::Number(XA_RDONLY) => Ok(Vote::ReadOnly),
            _ => Err(Error::in_doubt(&Error::new(ErrorKind::Protocol, "the broker gave no vote"))),
        }
    }

    /// Commits a prepared branch, which any connection may do.
    pub async fn commit(&self, xid: &Xid) -> Result<()> {
        self.decide(xid, TransactionInfo::COMMIT_TWO_PHASE).await.map(drop)
    }

    /// Commits a branch without preparing it.
    pub async fn commit_one_phase(&self, xid: &Xid) -> Result<()> {
        self.decide(xid, TransactionInfo::COMMIT_ONE_PHASE).await.map(drop)
    }

    /// Rolls a branch back, prepared or not.
    ///
    /// If another connection received in it, those messages stay with their consumer until that
    /// connection closes.
    pub async fn rollback(&self, xid: &Xid) -> Result<()> {
        self.decide(xid, TransactionInfo::ROLLBACK).await.map(drop)
    }

    /// Has the broker forget a branch that it decided by itself.
    pub async fn forget(&self, xid: &Xid) -> Result<()> {
        self.decide(xid, TransactionInfo::FORGET).await.map(drop)
    }

    /// Lists the broker's prepared branches.
    pub async fn recover(&self) -> Result<Vec<Xid>> {
        let reply = self.shared().engine().list_branches()?;
        let Answer::Branches(branches) = reply.await? else {
            return Err(Error::new(ErrorKind::Refused, "the broker gave no list of branches"));
        };
        let xid = |it: Xid| Xid::new(it.format_id(), it.global_id(), it.branch_qualifier());
        Ok(branches.into_iter().map(Xid).map(xid).collect())
    }

    async fn decide(&self, xid: &Xid, operation: i8) -> Result<Answer> {
        let reply = self.shared().engine().decide_branch(&xid.0, operation)?;
        reply.await
    }
}

impl Deref for XaSession {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}
