//! XA. An outcome, and any error, is answered only after a sync.

use std::ops::Range;
use std::time::{Duration, Instant};

use ferrymq_broker::{BrokerError, Client, ConsumerId, DeliveryTag, TransactionId, Vote, Xid};
use foldhash::HashMap;

use super::acknowledging::REDELIVERED;
use super::answers::Answer;
use super::channel::Channel;
use super::link::Link;
use super::refusal::Refusal;
use super::transacting::Work;
use crate::codec::{Writer, XaRequest, kind, packet};

const XA_OK: i32 = 0;
const XA_RDONLY: i32 = 3;
const XA_RBROLLBACK: i32 = 100;
const XA_RBTIMEOUT: i32 = 106;
const XAER_RMERR: i32 = -3;
const XAER_NOTA: i32 = -4;
const XAER_PROTO: i32 = -6;
const XAER_DUPID: i32 = -8;

/// The transactions that a connection has a part in, until it hears how they have ended.
#[derive(Default)]
pub(super) struct Branches {
    by_xid: HashMap<Xid, Branch>,
    xids: HashMap<TransactionId, Xid>,
    /// Also of local ones. A failed commit and an XA rollback leave these with their consumers.
    accepted: HashMap<TransactionId, Vec<(ConsumerId, Range<DeliveryTag>)>>,
    /// No branch times out before this.
    pub deadline: Option<Instant>,
}

struct Branch {
    id: TransactionId,
    is_suspended: bool,
    deadline: Option<Instant>,
}

enum Failure {
    Broker(BrokerError),
    Xa(i32, &'static str),
}

impl From<BrokerError> for Failure {
    fn from(cause: BrokerError) -> Self {
        Self::Broker(cause)
    }
}

const BUSY: Failure = Failure::Xa(XAER_PROTO, "the session is working in a branch; end that first");

impl Branches {
    pub fn note_accepted(&mut self, id: TransactionId, by: ConsumerId, tags: Range<DeliveryTag>) {
        let runs = self.accepted.entry(id).or_default();
        match runs.last_mut() {
            Some((consumer, run)) if *consumer == by && run.end == tags.start => run.end = tags.end,
            _ => runs.push((by, tags)),
        }
    }

    pub fn resolve(&mut self, id: TransactionId, is_committed: bool, client: &mut Client) {
        let accepted = self.accepted.remove(&id).filter(|_| !is_committed);
        for (consumer, tags) in accepted.into_iter().flatten() {
            client.settle(consumer, tags, &REDELIVERED);
        }
        self.xids.remove(&id).and_then(|xid| self.by_xid.remove(&xid));
    }

    pub fn forget(&mut self, id: TransactionId) {
        self.accepted.remove(&id);
    }

    fn is_suspended(&self, xid: &Xid) -> bool {
        self.by_xid.get(xid).is_some_and(|it| it.is_suspended)
    }
}

impl Link {
    pub fn take_xa_step(
        &mut self,
        channel: &mut Channel,
        request: XaRequest,
        now: Instant,
    ) -> Result<Answer, Refusal> {
        self.pass_on_acknowledgements();
        let id = channel.id;
        let answer = |is_error, code, text: Option<&str>| {
            packet(kind::XA_ANSWER, id, |it| {
                it.bool(is_error).i32(code).nullable(text, Writer::string)
            })
        };
        let at_once = |()| Answer::Packet(answer(false, XA_OK, None));
        let outcome = |code| Answer::AfterSync(answer(false, code, None));
        let result = match request {
            XaRequest::Start(xid) => self.start_branch(channel, xid, now).map(at_once),
            XaRequest::Join(xid) => self.rejoin(channel, xid, false, now).map(at_once),
            XaRequest::Resume(xid) => self.rejoin(channel, xid, true, now).map(at_once),
            XaRequest::Suspend => self.suspend(channel).map(at_once),
            XaRequest::End { xid, has_failed } => {
                self.end(channel, &xid, has_failed, now).map(at_once)
            }
            XaRequest::Failed(xid) => self.enter(channel, xid, now).map(|id| {
                self.client.doom(id, "its connection broke".to_owned());
                Answer::Now
            }),
            XaRequest::Prepare(xid) => self.check_ended(channel, &xid).and_then(|()| {
                let vote = self.client.prepare_branch(&xid)?;
                Ok(outcome(if vote == Vote::ReadOnly { XA_RDONLY } else { XA_OK }))
            }),
            XaRequest::Commit { xid, is_one_phase } => {
                self.check_ended(channel, &xid).and_then(|()| {
                    self.client.commit_branch(&xid, is_one_phase)?;
                    Ok(outcome(XA_OK))
                })
            }
            XaRequest::Rollback(xid) => {
                self.roll_back_branch(channel, &xid).map(|()| outcome(XA_OK))
            }
            XaRequest::Forget => Err(Failure::Xa(XAER_NOTA, "no outcome here is ever heuristic")),
            XaRequest::Recover => {
                let xids = self.client.prepared_branches();
                let list = packet(kind::XA_RECOVERED, id, |it| {
                    xids.iter().fold(it.i32(xids.len() as i32), Writer::xid)
                });
                Ok(Answer::AfterSync(list))
            }
            XaRequest::SetTimeout { seconds } => {
                let asked =
                    u64::try_from(seconds).ok().filter(|it| *it > 0).map(Duration::from_secs);
                channel.transaction_timeout =
                    asked.unwrap_or(self.endpoint.settings.transaction_timeout);
                Ok(Answer::Packet(packet(kind::XA_TIMEOUT_SET, id, |it| it.bool(true))))
            }
            XaRequest::GetTimeout => {
                let seconds = channel.transaction_timeout.as_secs().try_into().unwrap_or(i32::MAX);
                Ok(Answer::Packet(packet(kind::XA_TIMEOUT, id, |it| it.i32(seconds))))
            }
        };
        self.take_resolutions();
        let (code, text) = match result {
            Ok(answer) => return Ok(answer),
            Err(Failure::Broker(halted @ BrokerError::Halted)) => return Err(halted.into()),
            Err(Failure::Broker(cause)) => (code_of(&cause), cause.to_string()),
            Err(Failure::Xa(code, text)) => (code, text.to_owned()),
        };
        // The client passes on only the code.
        self.refusals.note(self.peer, &text, now);
        Ok(Answer::AfterSync(answer(true, code, Some(&text))))
    }

    pub fn take_resolutions(&mut self) {
        for it in self.client.take_resolutions() {
            self.branches.resolve(it.transaction, it.is_committed, &mut self.client);
        }
    }

    /// Rolls back those that have not been prepared in time.
    pub fn time_out_branches(&mut self, now: Instant) {
        if self.branches.deadline.is_none_or(|deadline| now < deadline) {
            return;
        }
        let mut late = Vec::new();
        for (xid, branch) in &mut self.branches.by_xid {
            late.extend(branch.deadline.take_if(|it| *it <= now).map(|_| (xid.clone(), branch.id)));
        }
        self.branches.deadline = self.branches.by_xid.values().filter_map(|it| it.deadline).min();
        for (xid, id) in late {
            if self.undo_unless_prepared(&xid, id, "it timed out") {
                tracing::warn!(
                    "rolled back the XA transaction {xid} of {}, which timed out; end it sooner, \
                     or raise its timeout",
                    self.peer
                );
            }
        }
    }

    /// The one that the session is working in.
    pub fn abandon_branch(&mut self, channel: &mut Channel) {
        if let Work::Branch { id, xid, .. } = &channel.work {
            self.client.end_branch(*id);
            self.undo_unless_prepared(xid, *id, "its session left it unfinished");
            channel.work = Work::None;
        }
    }

    fn undo_unless_prepared(&mut self, xid: &Xid, id: TransactionId, cause: &str) -> bool {
        self.pass_on_acknowledgements();
        // From here on, no other connection can prepare it.
        self.client.doom(id, cause.to_owned());
        let is_undone = self.client.branch_state(xid) == Some((id, false))
            && self.client.roll_back_branch(xid).is_ok();
        self.take_resolutions();
        is_undone
    }

    fn start_branch(
        &mut self,
        channel: &mut Channel,
        xid: Xid,
        now: Instant,
    ) -> Result<(), Failure> {
        self.abandon_branch(channel);
        if self.client.branch_state(&xid).is_some() {
            return Err(Failure::Xa(XAER_DUPID, "a branch with that id exists; join it"));
        }
        self.enter(channel, xid, now).map(drop)
    }

    fn rejoin(
        &mut self,
        channel: &mut Channel,
        xid: Xid,
        resumes: bool,
        now: Instant,
    ) -> Result<(), Failure> {
        match (self.client.branch_state(&xid), self.branches.by_xid.get(&xid)) {
            (None, _) => Err(BrokerError::UnknownBranch(xid).into()),
            (Some((_, true)), _) => Err(BrokerError::AlreadyPrepared.into()),
            _ if resumes && !matches!(channel.work, Work::None) => Err(BUSY),
            (_, Some(branch)) if branch.is_suspended != resumes => {
                Err(Failure::Xa(XAER_PROTO, "a suspended branch is resumed, and any other joined"))
            }
            _ => self.enter(channel, xid, now).map(drop),
        }
    }

    fn enter(
        &mut self,
        channel: &mut Channel,
        xid: Xid,
        now: Instant,
    ) -> Result<TransactionId, Failure> {
        match channel.work {
            Work::Local(_) => return Err(BUSY),
            Work::Branch { id, .. } => self.client.end_branch(id),
            Work::None => {}
        }
        let id = self.client.join_branch(&xid, false)?;
        self.take_resolutions();
        let branches = &mut self.branches;
        let deadline = now.checked_add(channel.transaction_timeout);
        let new = Branch { id, is_suspended: false, deadline };
        let branch = branches.by_xid.entry(xid.clone()).or_insert(new);
        branch.is_suspended = false;
        branches.deadline = branches.deadline.into_iter().chain(branch.deadline).min();
        branches.xids.insert(id, xid.clone());
        channel.work = Work::Branch { id, xid, deadline: branch.deadline };
        Ok(id)
    }

    fn suspend(&mut self, channel: &mut Channel) -> Result<(), Failure> {
        let Work::Branch { id, xid, .. } = &channel.work else {
            return Err(Failure::Xa(XAER_PROTO, "the session is working in no branch"));
        };
        self.client.end_branch(*id);
        self.branches.by_xid.get_mut(xid).into_iter().for_each(|it| it.is_suspended = true);
        channel.work = Work::None;
        Ok(())
    }

    fn end(
        &mut self,
        channel: &mut Channel,
        xid: &Xid,
        has_failed: bool,
        now: Instant,
    ) -> Result<(), Failure> {
        let mut lost = Failure::Broker(BrokerError::UnknownBranch(xid.clone()));
        if let Work::Branch { id, xid: own, deadline } = &channel.work
            && own == xid
        {
            lost = match deadline.is_some_and(|it| it <= now) {
                true => Failure::Xa(XA_RBTIMEOUT, "the branch has timed out; raise its timeout"),
                false => Failure::Xa(XA_RBROLLBACK, "the branch has been rolled back"),
            };
            self.client.end_branch(*id);
            channel.work = Work::None;
        }
        let (id, _) = self.client.branch_state(xid).ok_or(lost)?;
        self.branches.by_xid.get_mut(xid).into_iter().for_each(|it| it.is_suspended = false);
        if has_failed {
            self.client.doom(id, "its session ended it as failed".to_owned());
        }
        Ok(())
    }

    fn check_ended(&self, channel: &Channel, xid: &Xid) -> Result<(), Failure> {
        if matches!(&channel.work, Work::Branch { xid: own, .. } if own == xid) {
            Err(BUSY)
        } else if self.branches.is_suspended(xid) {
            Err(Failure::Xa(XAER_PROTO, "the branch is suspended; resume or end it first"))
        } else {
            Ok(())
        }
    }

    /// The client has emptied its buffers, whatever the outcome.
    fn roll_back_branch(&mut self, channel: &mut Channel, xid: &Xid) -> Result<(), Failure> {
        self.update_credit(channel);
        let result =
            self.check_ended(channel, xid).and_then(|()| Ok(self.client.roll_back_branch(xid)?));
        self.take_resolutions();
        self.take_back(channel, false);
        result
    }
}

fn code_of(error: &BrokerError) -> i32 {
    // A manager tries again after it, and takes the outcome for neither of the two.
    const XAER_RMFAIL: i32 = -7;
    match error {
        _ if error.is_of_security() => XAER_RMFAIL,
        BrokerError::UnknownBranch(_) => XAER_NOTA,
        BrokerError::NotPrepared(_) | BrokerError::AlreadyPrepared => XAER_PROTO,
        BrokerError::RolledBack(_) | BrokerError::DuplicateId(_) => XA_RBROLLBACK,
        _ => XAER_RMERR,
    }
}
