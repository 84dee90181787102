//! Answers, which go out in the order of their requests, and confirmations.

use std::collections::VecDeque;

use ferrymq_broker::{BrokerError, Ticket};
use ferrymq_protocol::{Halted, UnreadAnswers};
use ferrymq_transport::Output;

use super::channel::{Channel, Stall};
use super::fault::Fault;
use super::link::{Link, Turn};
use super::refusal::Refusal;
use crate::codec::{HEAD_BYTES, head, kind, packet, version};

/// Beyond this, the input waits for the store.
const MAX_PENDING_BYTES: usize = 1 << 20;
const KEPT_CAPACITY: usize = 16;

/// What is left of a request once it has been handled.
#[derive(Debug, Clone, Copy)]
pub(super) struct Asked {
    pub kind: i8,
    pub size_bytes: usize,
    /// `None` if it wants no answer.
    pub correlation: Option<i64>,
}

/// How and when a request that wants an answer gets it.
pub(super) enum Answer {
    Now,
    /// Once all that the connection has done is durable.
    WhenDurable,
    /// The broker has been given [`Answers::next_ticket`].
    WithTicket,
    Packet(Vec<u8>),
    /// Once all that any connection has done is durable.
    AfterSync(Vec<u8>),
    /// It waits for room, and the session's later packets wait behind it.
    Stalled(Box<Stall>),
}

enum Pending {
    Null { channel: i64, correlation: i64 },
    Packet(Vec<u8>),
}

impl Pending {
    fn size_bytes(&self) -> usize {
        size_of::<Self>() + if let Self::Packet(bytes) = self { bytes.len() } else { 0 }
    }
}

#[derive(Default)]
pub(super) struct Answers {
    /// Each with whether it is ready. They are numbered from `sent_count` on.
    pending: VecDeque<(Pending, bool)>,
    pending_bytes: usize,
    sent_count: u64,
    pub unread: UnreadAnswers,
}

impl Answers {
    pub fn next_ticket(&self) -> Ticket {
        Ticket(self.sent_count + self.pending.len() as u64)
    }

    pub fn is_overfull(&self) -> bool {
        self.pending_bytes > MAX_PENDING_BYTES
    }

    /// For a packet that has no place in the order.
    pub fn send_now(&mut self, packet: &[u8], output: &mut Output) {
        self.unread.size_bytes += packet.len();
        output.put(packet);
    }
}

/// A session with a confirmation window keeps each packet until it hears that this is durable.
#[derive(Debug)]
pub(super) struct Confirmations {
    window_bytes: usize,
    unconfirmed_bytes: usize,
    last_number: i32,
    /// After reconnecting, a client restores its consumers with packets that it does not number.
    /// Counting too few only delays a confirmation.
    may_be_restoring: bool,
}

impl Confirmations {
    pub fn new(window_bytes: i32, may_be_restoring: bool) -> Option<Self> {
        let window_bytes = window_bytes.try_into().ok()?;
        Some(Self { window_bytes, unconfirmed_bytes: 0, last_number: -1, may_be_restoring })
    }

    /// Returns the number to confirm, if that is due.
    fn count(&mut self, asked: Asked) -> Option<i32> {
        self.may_be_restoring &=
            asked.correlation.is_none() && !matches!(asked.kind, kind::SEND | kind::SEND_LARGE);
        if self.may_be_restoring {
            return None;
        }
        self.last_number = self.last_number.wrapping_add(1);
        self.unconfirmed_bytes += asked.size_bytes;
        let is_due = self.unconfirmed_bytes >= self.window_bytes || asked.kind == kind::CLOSE;
        is_due.then(|| self.unconfirmed_bytes = 0).map(|()| self.last_number)
    }
}

impl Link {
    /// Answers a request whose handler has returned.
    pub fn conclude(
        &mut self,
        channel: &mut Channel,
        asked: Asked,
        result: Result<Answer, Refusal>,
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        let null = |correlation| Pending::Null { channel: channel.id, correlation };
        let answer = match (result, asked.correlation) {
            (Ok(Answer::Stalled(stall)), _) => {
                self.park(channel, stall, asked);
                return Ok(());
            }
            (Err(refusal), correlation) => {
                let is_send = matches!(asked.kind, kind::SEND | kind::SEND_CHUNK);
                if correlation.is_none() && is_send && channel.confirmations.is_some() {
                    return Err(Fault::Unreportable(refusal.to_string()));
                }
                self.refuse(channel.id, &refusal, correlation, turn)?;
                None
            }
            (Ok(_), None) => None,
            (Ok(Answer::Now), Some(id)) => Some((null(id), true)),
            (Ok(Answer::WithTicket), Some(id)) => Some((null(id), false)),
            (Ok(Answer::Packet(bytes)), _) => Some((Pending::Packet(bytes), true)),
            (Ok(Answer::WhenDurable), Some(id)) => {
                self.await_own_work()?;
                Some((null(id), false))
            }
            (Ok(Answer::AfterSync(bytes)), _) => {
                self.client.sync(self.answers.next_ticket()).map_err(|_| Halted)?;
                Some((Pending::Packet(bytes), false))
            }
        };
        // The client stops listening to a channel once its close is answered.
        let is_last = asked.kind == kind::CLOSE && matches!(answer, Some((_, false)));
        match channel.confirmations.as_mut().and_then(|it| it.count(asked)) {
            None => answer.into_iter().for_each(|it| self.enqueue(it, turn.output)),
            Some(number) => {
                let confirmed = packet(kind::CONFIRMED, channel.id, |it| it.i32(number));
                let mut both = [answer, Some((Pending::Packet(confirmed), false))];
                if is_last {
                    both.reverse();
                }
                let [first, second] = both;
                first.into_iter().for_each(|it| self.enqueue(it, turn.output));
                self.await_own_work()?;
                second.into_iter().for_each(|it| self.enqueue(it, turn.output));
            }
        }
        Ok(())
    }

    /// An exception that was not asked for would fail whichever call is waiting.
    pub fn refuse(
        &mut self,
        channel: i64,
        refusal: &Refusal,
        correlation: Option<i64>,
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        match refusal {
            Refusal::Broker(BrokerError::Halted) => return Err(Halted.into()),
            // Clients create their queues by trying.
            Refusal::Broker(BrokerError::QueueExists(_)) => {}
            _ => self.refusals.note(self.peer, refusal, turn.now.instant),
        }
        if let Some(correlation) = correlation {
            let exception = packet(kind::EXCEPTION, channel, |it| {
                it.i32(refusal.code()).bool(true).string(&refusal.to_string());
                if self.version() >= version::CORRELATED { it.i64(correlation) } else { it }
            });
            self.enqueue((Pending::Packet(exception), true), turn.output);
        }
        Ok(())
    }

    /// A commit's ticket may come back after later ones.
    pub fn take_ticket(&mut self, ticket: Ticket, output: &mut Output) {
        let index = ticket.0.wrapping_sub(self.answers.sent_count) as usize;
        if let Some((_, is_ready)) = self.answers.pending.get_mut(index) {
            *is_ready = true;
        }
        self.send_ready(output);
    }

    fn await_own_work(&mut self) -> Result<(), Halted> {
        self.pass_on_acknowledgements();
        self.client.barrier(self.answers.next_ticket()).map_err(|_| Halted)
    }

    fn enqueue(&mut self, (answer, is_ready): (Pending, bool), output: &mut Output) {
        self.answers.pending_bytes += answer.size_bytes();
        self.answers.pending.push_back((answer, is_ready));
        self.send_ready(output);
    }

    fn send_ready(&mut self, output: &mut Output) {
        let id_bytes = if self.version() >= version::CORRELATED { size_of::<i64>() } else { 0 };
        let answers = &mut self.answers;
        while let Some((answer, _)) = answers.pending.pop_front_if(|(_, is_ready)| *is_ready) {
            answers.pending_bytes -= answer.size_bytes();
            answers.sent_count += 1;
            match answer {
                Pending::Packet(bytes) => answers.send_now(&bytes, output),
                Pending::Null { channel, correlation } => {
                    answers.send_now(&head(HEAD_BYTES + id_bytes, kind::NULL, channel), output);
                    answers.send_now(&correlation.to_be_bytes()[..id_bytes], output);
                }
            }
        }
        if answers.pending.is_empty() {
            answers.pending.shrink_to(KEPT_CAPACITY);
        }
    }
}
