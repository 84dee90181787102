//! A send that finds no room is parked, with all later sends and what must follow them.
//!
//! Acknowledgements and subscriptions pass, since they may be what makes room. Once too much is
//! parked, the input pauses.

use std::collections::VecDeque;
use std::time::Instant;

use ferrymq_broker::TransactionId;

use super::answers::Answer;
use super::conversation::{Conversation, Turn};
use super::fault::Fault;
use super::producing::Send;
use super::refusal::Refusal;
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
    since: Instant,
    size_bytes: u64,
}

#[derive(Default)]
pub(super) struct Parking {
    parked: VecDeque<Parked>,
    parked_bytes: u64,
    /// When the first is to be tried again, whether or not there is room.
    deadline: Option<Instant>,
}

impl Parking {
    pub fn is_empty(&self) -> bool {
        self.parked.is_empty()
    }

    pub fn is_overfull(&self) -> bool {
        self.parked_bytes > MAX_PARKED_BYTES
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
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
        self.parked_bytes += size_bytes;
        self.parked.push_back(Parked { work, receipt: receipt.map(Box::from), since, size_bytes });
        Answer::Parked
    }

    /// A rollback need not wait for room for what it would throw away. Returns their receipts.
    pub fn discard(&mut self, id: TransactionId, now: Instant) -> Vec<Box<[u8]>> {
        let (gone, kept): (VecDeque<_>, _) =
            self.parked.drain(..).partition(|it| it.is_send_in(id));
        self.parked_bytes -= gone.iter().map(|it| it.size_bytes).sum::<u64>();
        self.deadline = (!kept.is_empty()).then_some(now);
        self.parked = kept;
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
        while let Some(parked) = self.parking.parked.pop_front() {
            let mut patience = Ok(());
            if let Work::Send(send) = &parked.work
                && !self.has_room(send).map_err(|_| Fault::Halted)?
            {
                patience = self.check_patience(send, parked.since, turn.now.instant);
                if patience.is_ok() {
                    self.parking.parked.push_front(parked);
                    return Ok(());
                }
            }
            self.parking.parked_bytes -= parked.size_bytes;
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
        self.parking.parked.shrink_to_fit();
        Ok(())
    }

    /// Refuses a send that has had no room for too long. If that is still to come, it notes when.
    pub fn check_patience(
        &mut self,
        send: &Send,
        since: Instant,
        now: Instant,
    ) -> Result<(), Refusal> {
        let limits = send.copies().filter_map(|copy| self.client.patience(copy));
        let Some((patience, error)) = limits.min_by_key(|(patience, _)| *patience) else {
            return Ok(());
        };
        match since.checked_add(patience) {
            Some(deadline) if deadline <= now => return Err(error.into()),
            deadline => self.parking.deadline = deadline,
        }
        Ok(())
    }

    /// The peer believes that its sends without a receipt have gone, so they pass the queue's
    /// limit. The others were never confirmed.
    pub fn hand_over_parked(&mut self) {
        let parked = std::mem::take(&mut self.parking).parked;
        let sends = parked.into_iter().filter_map(|it| match it.work {
            Work::Send(send) if send.transaction.is_none() && it.receipt.is_none() => Some(send),
            _ => None,
        });
        self.client.send_last(sends.flat_map(|send| send.into_copies()));
    }
}
