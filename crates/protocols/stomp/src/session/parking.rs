//! A send that finds no room is parked, with all later sends and what must follow them.
//!
//! Acknowledgements and subscriptions pass, since they may be what makes room. Once too much is
//! parked, the input pauses.

use std::time::Instant;

use ferrymq_broker::TransactionId;
use ferrymq_protocol::{Verdict, Waiting, judge};

use super::answers::Answer;
use super::conversation::{Conversation, Turn};
use super::fault::Fault;
use super::producing::Send;
use super::transacting::Transaction;

const MAX_PARKED_BYTES: u64 = 256 << 10;
const OVERHEAD_BYTES: u64 = 512;

pub(super) enum Work {
    Send(Box<Send>),
    Commit(Transaction),
    Disconnect,
}

struct Parked {
    work: Work,
    receipt: Option<Box<[u8]>>,
}

#[derive(Default)]
pub(super) struct Parking {
    parked: Waiting<Parked>,
    /// When the first is to be tried again, whether or not there is room.
    pub deadline: Option<Instant>,
}

impl Parking {
    pub fn is_empty(&self) -> bool {
        self.parked.is_empty()
    }

    pub fn is_overfull(&self) -> bool {
        self.parked.size_bytes() > MAX_PARKED_BYTES
    }

    pub fn needs_retry(&self, now: Instant) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now)
    }

    pub fn has_send_in(&self, id: TransactionId) -> bool {
        self.parked.iter().any(|it| it.is_send_in(id))
    }

    pub fn park(&mut self, work: Work, receipt: Option<&[u8]>, since: Instant) -> Answer {
        // A blob takes no memory, but something must stop its producer from sending more.
        let copies_bytes = match &work {
            Work::Send(send) => {
                send.copies().map(|it| OVERHEAD_BYTES + it.message.whole_size_bytes()).sum()
            }
            _ => OVERHEAD_BYTES,
        };
        let size_bytes = copies_bytes + receipt.map_or(0, |it| it.len() as u64);
        self.parked.push(Parked { work, receipt: receipt.map(Box::from) }, size_bytes, since);
        Answer::Parked
    }

    /// A rollback need not wait for room for what it would throw away. Returns their receipts.
    pub fn discard(&mut self, id: TransactionId, now: Instant) -> Vec<Box<[u8]>> {
        let gone = self.parked.extract(|it| it.is_send_in(id));
        self.deadline = (!self.parked.is_empty()).then_some(now);
        gone.into_iter().filter_map(|it| it.receipt).collect()
    }
}

impl Parked {
    fn is_send_in(&self, id: TransactionId) -> bool {
        matches!(&self.work, Work::Send(send) if send.transaction == Some(id))
    }
}

impl Conversation {
    pub fn retry_parked(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        self.parking.deadline = None;
        while let Some((parked, since)) = self.parking.parked.first() {
            let mut patience = Ok(());
            if let Work::Send(send) = &parked.work {
                let verdict = judge(&mut self.client, send.copies(), since, turn.now.instant);
                match verdict.map_err(|_| Fault::Halted)? {
                    Verdict::Send => {}
                    Verdict::Refuse(error) => patience = Err(error.into()),
                    Verdict::Wait(deadline) => {
                        self.parking.deadline = deadline;
                        break;
                    }
                }
            }
            let Some(parked) = self.parking.parked.pop() else { break };
            let wants_receipt = parked.receipt.is_some();
            let result = match parked.work {
                Work::Send(send) => {
                    let transaction = send.transaction;
                    let result = patience.and_then(|()| self.submit(*send, wants_receipt));
                    self.doom_if_refused(transaction, result)
                }
                Work::Commit(transaction) => self.finish_commit(transaction, wants_receipt),
                Work::Disconnect => Ok(self.finish_disconnecting()),
            };
            self.conclude(parked.receipt.as_deref(), result, turn)?;
        }
        Ok(())
    }

    /// The peer believes that its sends without a receipt have gone, so they pass the queue's
    /// limit. The others were never confirmed.
    pub fn hand_over_parked(&mut self) {
        let parked = std::mem::take(&mut self.parking).parked.extract(|_| true);
        let sends = parked.into_iter().filter_map(|it| match it.work {
            Work::Send(send) if send.transaction.is_none() && it.receipt.is_none() => Some(send),
            _ => None,
        });
        self.client.send_last(sends.flat_map(|send| send.into_copies()));
    }
}
