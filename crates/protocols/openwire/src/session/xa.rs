//! The steps of XA transactions. Each outcome is answered only after a sync.

use std::collections::VecDeque;

use ferrymq_broker::{BrokerError, Ticket, Vote, Xid};

use super::conversation::{Answer, Conversation, Turn};
use super::refusal::{Failure, Refusal};
use super::transacting::Name;
use crate::codec::{
    CommandHeader, DataArrayResponse, IntegerResponse, TransactionInfo, XaTransactionId,
};

/// No command's id gives this one.
pub(super) const VERDICT_TICKET: Ticket = Ticket(1 << 32);
/// The most that OpenWire can put in an array. The rest are listed once these are resolved.
const MAX_LISTED_BRANCHES: usize = i16::MAX as usize;
const MAX_WAITING_LISTS: usize = 16;
const XA_OK: i32 = 0;
const XA_RDONLY: i32 = 3;

enum Verdict {
    Done,
    Voted(Vote),
    Prepared(Vec<Xid>),
    Refused(Refusal),
}

/// In the order of their tickets.
#[derive(Default)]
pub(super) struct Verdicts {
    waiting: VecDeque<(CommandHeader, Verdict)>,
    list_count: usize,
}

impl Conversation {
    pub fn take_xa_step(
        &mut self,
        info: &TransactionInfo,
        id: &XaTransactionId,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let (global, branch) =
            (id.global.clone().unwrap_or_default(), id.branch.clone().unwrap_or_default());
        let may_repeat = self.may_repeat();
        let (xid, client) = (Xid { format: id.format, global, branch }, &mut self.client);
        let verdict = match info.operation {
            TransactionInfo::BEGIN => {
                self.transactions.add(Name::Xa(id.clone()), client.join_branch(&xid, may_repeat)?);
                return Ok(Answer::Now);
            }
            TransactionInfo::END => {
                self.transactions
                    .id_of(&Name::Xa(id.clone()))
                    .into_iter()
                    .for_each(|it| client.end_branch(it));
                return Ok(Answer::Now);
            }
            TransactionInfo::RECOVER => return self.recover_branches(info.header),
            TransactionInfo::PREPARE => client.prepare_branch(&xid).map(Verdict::Voted),
            TransactionInfo::COMMIT_ONE_PHASE => {
                client.commit_branch(&xid, true).map(|()| Verdict::Done)
            }
            TransactionInfo::COMMIT_TWO_PHASE => {
                client.commit_branch(&xid, false).map(|()| Verdict::Done)
            }
            // No outcome is ever heuristic, so what is forgotten is still undecided.
            TransactionInfo::ROLLBACK | TransactionInfo::FORGET => {
                client.roll_back_branch(&xid).map(|()| Verdict::Done)
            }
            value => {
                return Err(
                    Refusal::UnknownCode { what: "operation on an XA transaction", value }.into()
                );
            }
        };
        self.take_resolutions();
        self.update_consumers(turn.output);
        let verdict = match verdict {
            Err(BrokerError::Halted) => return Err(BrokerError::Halted.into()),
            verdict => verdict.unwrap_or_else(|cause| Verdict::Refused(Refusal::Xa(cause))),
        };
        self.answer_after_sync(info.header, verdict)
    }

    pub fn recover_branches(&mut self, header: CommandHeader) -> Result<Answer, Failure> {
        if self.verdicts.list_count >= MAX_WAITING_LISTS {
            let things = "requests for the prepared transactions under way";
            return Err(BrokerError::TooMany { things, limit: MAX_WAITING_LISTS }.into());
        }
        let mut prepared = self.client.prepared_branches();
        prepared.truncate(MAX_LISTED_BRANCHES);
        self.verdicts.list_count += 1;
        self.answer_after_sync(header, Verdict::Prepared(prepared))
    }

    fn answer_after_sync(
        &mut self,
        header: CommandHeader,
        verdict: Verdict,
    ) -> Result<Answer, Failure> {
        self.client.sync(VERDICT_TICKET)?;
        self.verdicts.waiting.push_back((header, verdict));
        Ok(Answer::Arranged)
    }

    pub fn give_verdict(&mut self, turn: &mut Turn<'_>) {
        let Some((header, verdict)) = self.verdicts.waiting.pop_front() else { return };
        self.verdicts.list_count -= usize::from(matches!(verdict, Verdict::Prepared(_)));
        let (correlation_id, output) = (header.id, &mut *turn.output);
        match verdict {
            Verdict::Refused(refusal) => {
                self.outbox.refuse(header, &refusal, turn.now.instant, output)
            }
            _ if !header.response_required => {}
            Verdict::Done => self.outbox.confirm(correlation_id, output),
            Verdict::Voted(vote) => {
                let result = if vote == Vote::ReadOnly { XA_RDONLY } else { XA_OK };
                self.outbox.send(
                    &IntegerResponse { correlation_id, result, ..Default::default() },
                    output,
                );
            }
            Verdict::Prepared(xids) => {
                let wire = |it: Xid| XaTransactionId {
                    format: it.format,
                    global: Some(it.global),
                    branch: Some(it.branch),
                };
                let data = Some(xids.into_iter().map(wire).collect());
                self.outbox.send(
                    &DataArrayResponse { correlation_id, data, ..Default::default() },
                    output,
                );
            }
        }
    }
}
