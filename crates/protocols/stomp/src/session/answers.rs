//! Receipts and errors, which go out in the order of their frames.

use std::collections::VecDeque;

use ferrymq_broker::{BrokerError, Ticket};
use ferrymq_transport::Output;

use super::conversation::{Conversation, Turn};
use super::fault::Fault;
use super::refusal::Refusal;
use crate::codec::{Lines, Version};

/// Beyond this, the input waits for the store.
const MAX_PENDING_BYTES: usize = 1 << 20;
const KEPT_CAPACITY: usize = 16;

/// When a frame that has asked for a receipt gets it.
pub(super) enum Answer {
    Now,
    /// Once all that the connection has done is durable.
    WhenDurable,
    /// The broker has been given [`Answers::next_ticket`].
    WithTicket,
    Parked,
}

#[derive(Default)]
pub(super) struct Answers {
    /// Each with whether it is ready. They are numbered from `sent_count` on.
    pending: VecDeque<(Vec<u8>, bool)>,
    pending_bytes: usize,
    sent_count: u64,
}

impl Answers {
    pub fn next_ticket(&self) -> Ticket {
        Ticket(self.sent_count + self.pending.len() as u64)
    }

    pub fn has_sent(&self, ticket: Ticket) -> bool {
        ticket.0 < self.sent_count
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn is_overfull(&self) -> bool {
        self.pending_bytes > MAX_PENDING_BYTES
    }

    fn push(&mut self, frame: Vec<u8>, is_ready: bool) {
        self.pending_bytes += frame.len();
        self.pending.push_back((frame, is_ready));
    }
}

impl Conversation {
    /// Answers a frame whose handler has returned.
    pub fn conclude(
        &mut self,
        receipt: Option<&[u8]>,
        result: Result<Answer, Refusal>,
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        match (result, receipt) {
            (Err(Refusal::Broker(BrokerError::Halted)), _) => return Err(Fault::Halted),
            (Err(refusal), _) => {
                self.refusals.note(self.peer, &refusal, turn.now.instant);
                self.send_error(&refusal.to_string(), receipt, turn.output);
            }
            (Ok(Answer::Parked), _) | (Ok(_), None) => {}
            (Ok(answer), Some(receipt)) => {
                if let Answer::WhenDurable = answer {
                    self.update_subscriptions(turn.output);
                    self.client.barrier(self.answers.next_ticket()).map_err(|_| Fault::Halted)?;
                }
                let mut frame = Vec::with_capacity(receipt.len() + 24);
                let mut lines = Lines::of_frame("RECEIPT", &mut frame, self.version);
                lines.put("receipt-id", receipt);
                lines.end();
                self.answers.push(frame, matches!(answer, Answer::Now));
                self.send_ready(turn.output);
            }
        }
        Ok(())
    }

    pub fn send_error(&mut self, cause: &str, receipt: Option<&[u8]>, output: &mut Output) {
        let mut frame = Vec::new();
        let mut lines = Lines::of_frame("ERROR", &mut frame, self.version);
        lines.put("message", cause);
        receipt.iter().for_each(|receipt| lines.put("receipt-id", receipt));
        if self.liveness.is_none() {
            lines.put("version", Version::NEWEST_FIRST.map(Version::name).join(","));
        }
        // Clients show the body. Without a length, even the simplest can read it.
        lines.put("content-type", "text/plain");
        lines.end();
        frame.extend(cause.bytes().filter(|byte| *byte != 0));
        self.answers.push(frame, true);
        self.send_ready(output);
    }

    /// A commit's ticket may come back after later ones.
    pub fn take_ticket(&mut self, ticket: Ticket, output: &mut Output) {
        let index = ticket.0.wrapping_sub(self.answers.sent_count) as usize;
        if let Some((_, is_ready)) = self.answers.pending.get_mut(index) {
            *is_ready = true;
        }
        self.send_ready(output);
    }

    fn send_ready(&mut self, output: &mut Output) {
        let Answers { pending, pending_bytes, sent_count } = &mut self.answers;
        while let Some((frame, _)) = pending.pop_front_if(|(_, is_ready)| *is_ready) {
            *pending_bytes -= frame.len();
            *sent_count += 1;
            self.outbox.answer(&frame, output);
        }
        if pending.is_empty() {
            pending.shrink_to(KEPT_CAPACITY);
        }
    }
}
