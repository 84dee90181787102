//! A send that finds no room is parked, and its confirm or window is withheld meanwhile.
//!
//! Parked work keeps its order within a JMS session, and lets other sessions pass. Only a
//! producer that nothing else holds back can fill the parking space, which pauses the input.

use std::collections::VecDeque;
use std::time::Instant;

use ferrymq_broker::{BrokerError, TransactionId};
use ferrymq_protocol::without_room;
use foldhash::HashMap;

use super::Fault;
use super::conversation::{Answer, Conversation, Turn};
use super::producing::{MESSAGE_BASE_BYTES, Send};
use super::refusal::{Failure, Refusal};
use crate::codec::TransactionInfo;

const MAX_PARKED_BYTES: usize = 16 << 20;
/// For sends that wait for neither a confirm nor a window.
const MAX_UNCHECKED_BYTES: usize = 256 << 10;

impl Send {
    /// What it adds to all parked bytes, and to the unchecked ones.
    fn parked_bytes(&self) -> (usize, usize) {
        let is_checked = self.header.response_required || self.window_refund.is_some();
        let bytes = MESSAGE_BASE_BYTES * self.copies.len()
            + self.copies.iter().map(|it| it.message.size_bytes()).max().unwrap_or(0);
        // A blob takes no memory, but something must stop its producer from sending more.
        let blob = self.copies.first().and_then(|copy| copy.message.blob.as_ref());
        let blob_bytes = blob.map_or(0, |blob| blob.size_bytes() as usize);
        (bytes, if is_checked { 0 } else { bytes + blob_bytes })
    }
}

enum Parked {
    /// With when it came.
    Send(Box<Send>, Instant),
    /// The end, preparation or commit of a transaction.
    Step(TransactionId, Box<TransactionInfo>),
}

impl Parked {
    fn transaction(&self) -> Option<TransactionId> {
        match self {
            Self::Send(send, _) => send.transaction,
            Self::Step(transaction, _) => Some(*transaction),
        }
    }

    fn parked_bytes(&self) -> (usize, usize) {
        match self {
            Self::Send(send, _) => send.parked_bytes(),
            Self::Step(..) => (MESSAGE_BASE_BYTES, MESSAGE_BASE_BYTES),
        }
    }
}

#[derive(Default)]
pub(super) struct Parking {
    /// By session. None is empty.
    lanes: HashMap<i64, VecDeque<Parked>>,
    parked_bytes: usize,
    unchecked_bytes: usize,
    /// No send runs out of time before this.
    deadline: Option<Instant>,
}

impl Parking {
    pub fn is_waiting(&self, session: i64) -> bool {
        self.lanes.contains_key(&session)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub fn has_parked(&self) -> bool {
        !self.lanes.is_empty()
    }

    pub fn is_overfull(&self) -> bool {
        self.parked_bytes > MAX_PARKED_BYTES || self.unchecked_bytes > MAX_UNCHECKED_BYTES
    }

    /// Parks a step of a transaction behind its sends, if any of them is parked.
    pub fn park_step(&mut self, transaction: TransactionId, info: &TransactionInfo) -> bool {
        let holds_it =
            |lane: &VecDeque<Parked>| lane.iter().any(|it| it.transaction() == Some(transaction));
        let Some((&session, _)) = self.lanes.iter().find(|(_, lane)| holds_it(lane)) else {
            return false;
        };
        self.park(session, Parked::Step(transaction, Box::new(info.clone())));
        true
    }

    fn park(&mut self, session: i64, parked: Parked) {
        let (bytes, unchecked_bytes) = parked.parked_bytes();
        self.parked_bytes += bytes;
        self.unchecked_bytes += unchecked_bytes;
        self.lanes.entry(session).or_default().push_back(parked);
    }

    fn count_unparked(&mut self, parked: &Parked) {
        let (bytes, unchecked_bytes) = parked.parked_bytes();
        self.parked_bytes -= bytes;
        self.unchecked_bytes -= unchecked_bytes;
    }

    fn unpark_where(&mut self, is_wanted: impl Fn(&Parked) -> bool) -> Vec<Parked> {
        let mut unparked = Vec::new();
        for (session, lane) in std::mem::take(&mut self.lanes) {
            for parked in lane {
                self.count_unparked(&parked);
                if is_wanted(&parked) { unparked.push(parked) } else { self.park(session, parked) }
            }
        }
        unparked
    }
}

impl Conversation {
    /// For a send that has no room, or is behind one that has none.
    pub fn park_send(
        &mut self,
        session: i64,
        send: Send,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let now = turn.now.instant;
        if !self.parking.is_waiting(session)
            && let Some(error) = self.time_out(&send, now, now)
        {
            return self.fail_send(send, error, turn);
        }
        self.parking.park(session, Parked::Send(Box::new(send), now));
        Ok(Answer::Arranged)
    }

    pub fn retry_parked(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        self.parking.deadline = None;
        for (session, mut lane) in std::mem::take(&mut self.parking.lanes) {
            while let Some(parked) = lane.pop_front() {
                let mut error = None;
                if let Parked::Send(send, since) = &parked
                    && !self.has_room(send).map_err(|_| Fault::Halted)?
                {
                    error = self.time_out(send, *since, turn.now.instant);
                    if error.is_none() {
                        lane.push_front(parked);
                        self.parking.lanes.insert(session, lane);
                        break;
                    }
                }
                self.parking.count_unparked(&parked);
                let (header, result) = match (parked, error) {
                    (Parked::Send(send, _), None) => (send.header, self.submit(*send, turn)),
                    (Parked::Send(send, _), Some(error)) => {
                        (send.header, self.fail_send(*send, error, turn))
                    }
                    (Parked::Step(_, info), _) => (info.header, self.take_step(&info, turn)),
                };
                self.conclude(header, result, turn)?;
            }
        }
        Ok(())
    }

    /// The error for a send that has had no room for too long. If that is still to come, it is
    /// noted when.
    fn time_out(&mut self, send: &Send, since: Instant, now: Instant) -> Option<BrokerError> {
        let deadline = match without_room(&self.client, send.copies.iter(), since, now) {
            Ok(deadline) => deadline,
            Err(error) => return Some(error),
        };
        self.parking.deadline = self.parking.deadline.into_iter().chain(deadline).min();
        None
    }

    fn fail_send(
        &mut self,
        send: Send,
        error: BrokerError,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        self.end_send(send.header, send.transaction, send.window_refund, Err(error.into()), turn)
    }

    /// A rollback need not wait for room for messages that it would only throw away.
    pub fn discard_parked(
        &mut self,
        is_rolled_back: impl Fn(TransactionId) -> bool,
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        if !self.parking.has_parked() {
            return Ok(());
        }
        for parked in self.parking.unpark_where(|it| it.transaction().is_some_and(&is_rolled_back))
        {
            let (header, result) = match parked {
                Parked::Send(send, _) => {
                    let Send { header, window_refund, .. } = *send;
                    (header, self.end_send(header, None, window_refund, Ok(Answer::Now), turn))
                }
                Parked::Step(_, info) => (info.header, Err(Refusal::UnknownTransaction.into())),
            };
            self.conclude(header, result, turn)?;
        }
        self.retry_parked(turn)
    }

    /// The peer believes its asynchronous sends gone, so they pass the queue's limit. The others
    /// were never confirmed.
    pub fn hand_over_parked(&mut self) {
        let sends =
            self.parking.unpark_where(|_| true).into_iter().filter_map(|parked| match parked {
                Parked::Send(send, _)
                    if send.transaction.is_none() && !send.header.response_required =>
                {
                    Some(send)
                }
                _ => None,
            });
        self.client.send_last(sends.flat_map(|send| send.copies));
    }
}
