//! Puts a delivery together from its transfers. A large one goes to the store as it arrives.

use ferrymq_broker::TransactionId;
use ferrymq_protocol::{Intake, LARGE_BODY_BYTES, LargeBody};

use super::conversation::Conversation;
use super::inlet::{Inlet, Purpose};
use super::large::{Large, no_memory};
use super::links::{Link, LinkId};
use super::problem::*;
use crate::codec::{DecodeError, Field, State, Transfer};

/// For all the unfinished deliveries of a connection. A large one counts as [`LARGE_BODY_BYTES`].
const MAX_PARTIAL_BYTES: usize = 32 << 20;

/// A delivery of the peer's, and how it is to be answered.
#[derive(Debug, Clone, Copy)]
pub(super) struct Arrival {
    pub link: LinkId,
    /// This end's number.
    pub channel: u16,
    pub id: u32,
    pub is_settled: bool,
    pub transaction: Option<TransactionId>,
}

pub(super) enum Payload<'a> {
    Whole(&'a [u8]),
    /// Its head, and the rest.
    Large(&'a [u8], LargeBody),
}

pub(super) struct Partial {
    arrival: Arrival,
    size_bytes: u64,
    /// What the store has not taken yet.
    buffer: Vec<u8>,
    large: Option<Large>,
    /// The rest is passed over, to answer at its end.
    refusal: Option<Problem>,
    has_ended: bool,
}

impl Partial {
    fn held_bytes(&self) -> usize {
        let large_bytes = self.large.as_ref().map(|it| it.head.len() + LARGE_BODY_BYTES);
        size_of::<Self>() + large_bytes.unwrap_or(self.buffer.len())
    }
}

impl Conversation {
    /// Returns whether the peer may be waiting for an answer. A problem ends the session.
    pub fn take_transfer(
        &mut self,
        link: LinkId,
        transfer: &Transfer<'_>,
        payload: &[u8],
    ) -> Result<bool, Problem> {
        if let Some(channel) = self.channels.get_mut(&link.channel) {
            channel.count_received_frame(payload.len())?;
        }
        let result = match self.inlets.by_id.contains_key(&link) {
            true => self.take_part(link, transfer, payload),
            false if self.link(link)? == Link::Detached => Ok(false),
            false => {
                Err(Problem::new(ILLEGAL_STATE, "a receiver has sent a transfer; check its role"))
            }
        };
        // A sender hears that its credit has gone before it hears of more window.
        match self.channels.get_mut(&link.channel) {
            Some(_) if self.inlets.holds_up_window(link.channel) => self.inlets.was_held_up = true,
            Some(channel) => channel.top_up_window(&mut self.outbox),
            None => {}
        }
        result.or_else(|problem| self.fail_link(link, problem).map(|()| true))
    }

    /// A problem ends the link.
    fn take_part(
        &mut self,
        link: LinkId,
        transfer: &Transfer<'_>,
        payload: &[u8],
    ) -> Result<bool, Problem> {
        let transaction = match State::read(transfer.state)? {
            State::Transactional(state) => Some(super::coordinating::transaction_id(state.txn_id)),
            _ => None,
        };
        let limit_bytes = self.max_message_bytes();
        let Some(inlet) = self.inlets.by_id.get_mut(&link) else { return Ok(false) };
        let mut arrival = match &inlet.partial {
            Some(partial) if transfer.delivery_id.is_none_or(|id| id == partial.arrival.id) => {
                partial.arrival
            }
            Some(_) => {
                let cause = "a delivery began before the last had ended; send them one by one";
                return Err(Problem::new(ILLEGAL_STATE, cause));
            }
            None => {
                let no_id = DecodeError::BadField { of: "Transfer", field: "delivery_id" };
                let no_credit =
                    || Problem::new(NO_CREDIT, "a delivery came without credit; wait for a flow");
                let id = transfer.delivery_id.ok_or(no_id)?;
                let left = inlet.credit.checked_sub(1).or(inlet.is_stopped.then_some(0));
                inlet.credit = left.ok_or_else(no_credit)?;
                inlet.delivery_count = inlet.delivery_count.wrapping_add(1);
                Arrival { link, channel: inlet.own.channel, id, is_settled: false, transaction }
            }
        };
        arrival.is_settled |= transfer.settled;
        arrival.transaction = arrival.transaction.or(transaction);

        let size_bytes =
            inlet.partial.as_ref().map_or(0, |it| it.size_bytes) + payload.len() as u64;
        let refusal = transfer.message_format.filter(|format| *format != 0).map(|format| {
            Problem::new(
                NOT_IMPLEMENTED,
                format_args!("message-format is {format:#x}; send format 0"),
            )
        });
        if transfer.aborted {
            // Its sender knows that it is no part of a transaction.
            self.take_partial(link);
            self.top_up_credit(link);
            return Ok(false);
        } else if size_bytes > limit_bytes {
            let cause = format_args!(
                "a message has over {limit_bytes} bytes, which is the limit; split it, or raise \
                 wireFormat.maxFrameSize"
            );
            arrival.transaction.into_iter().for_each(|id| self.client.doom(id, cause.to_string()));
            return Err(Problem::new(MESSAGE_TOO_LARGE, cause));
        } else if inlet.partial.is_none() && !transfer.more {
            return self.take_delivery(arrival, refusal.map_or(Ok(Payload::Whole(payload)), Err));
        }
        let mut partial = self.take_partial(link).unwrap_or_else(|| {
            Box::new(Partial {
                arrival,
                size_bytes,
                buffer: Vec::new(),
                large: None,
                refusal,
                has_ended: false,
            })
        });
        (partial.arrival, partial.size_bytes, partial.has_ended) =
            (arrival, size_bytes, !transfer.more);
        if partial.refusal.is_none() {
            partial.buffer.extend_from_slice(payload);
        }
        self.carry_on(partial)
    }

    fn take_partial(&mut self, link: LinkId) -> Option<Box<Partial>> {
        let partial = self.inlets.by_id.get_mut(&link)?.partial.take()?;
        self.inlets.partial_bytes -= partial.held_bytes();
        self.inlets.stuck.take_if(|stuck| *stuck == link);
        Some(partial)
    }

    /// Its transaction would lack a message.
    pub fn abandon_partial(&mut self, link: LinkId) {
        if let Some(id) = self.take_partial(link).and_then(|partial| partial.arrival.transaction) {
            self.client.doom(id, "a link ended in the middle of a message".into());
        }
    }

    fn carry_on(&mut self, mut partial: Box<Partial>) -> Result<bool, Problem> {
        if let Err(refusal) = self.feed(&mut partial) {
            refusal.check_can_be_told()?;
            (partial.refusal, partial.large, partial.buffer) = (Some(refusal), None, Vec::new());
        }
        let (link, intake) = (partial.arrival.link, partial.large.as_ref().map(|it| &it.intake));
        let is_stuck = intake.is_some_and(Intake::awaits_room);
        if is_stuck || !partial.has_ended {
            self.inlets.note_deadline(intake.and_then(Intake::deadline));
            self.inlets.stuck = is_stuck.then_some(link).or(self.inlets.stuck);
            self.inlets.partial_bytes += partial.held_bytes();
            self.inlets.by_id.entry(link).and_modify(|inlet| inlet.partial = Some(partial));
            return Ok(false);
        }
        let Partial { arrival, buffer, large, refusal, .. } = *partial;
        let (head, body) = large.map(Large::finish).unzip();
        let payload = match (refusal, body) {
            (Some(refusal), _) | (_, Some(Err(refusal))) => Err(refusal),
            (_, Some(Ok(body))) => Ok(Payload::Large(head.as_deref().unwrap_or_default(), body)),
            (_, None) => Ok(Payload::Whole(&buffer)),
        };
        self.take_delivery(arrival, payload)
    }

    /// Hands the store what it takes of a large message.
    fn feed(&mut self, partial: &mut Partial) -> Result<(), Problem> {
        if partial.large.is_none() {
            partial.large = Large::begin(&mut partial.buffer, &self.client, self.now.instant)?;
        }
        if self.inlets.partial_bytes + partial.held_bytes() > MAX_PARTIAL_BYTES {
            let cause = format_args!(
                "the connection's unfinished messages hold over {MAX_PARTIAL_BYTES} bytes; send \
                 fewer large ones at a time"
            );
            return Err(Problem::new(LIMIT_EXCEEDED, cause));
        }
        let Some(large) = &mut partial.large else { return Ok(()) };
        large.feed(&mut partial.buffer, &mut self.client, self.now.instant)?;
        // Waiting for memory would stop the input that the message which has it needs.
        let is_large = |it: &Inlet| it.partial.as_ref().is_some_and(|it| it.large.is_some());
        let waits_for_memory = large.intake.awaits_room() && !self.client.broker().is_persistent();
        match waits_for_memory && self.inlets.by_id.values().any(is_large) {
            true => Err(no_memory()),
            false => Ok(()),
        }
    }

    /// Whether a message of this transaction has begun and not ended.
    pub fn has_partial_in(&self, id: TransactionId) -> bool {
        let is_in =
            |it: &Inlet| it.partial.as_ref().is_some_and(|it| it.arrival.transaction == Some(id));
        self.inlets.partial_bytes > 0 && self.inlets.by_id.values().any(is_in)
    }

    fn take_delivery(
        &mut self,
        arrival: Arrival,
        payload: Result<Payload<'_>, Problem>,
    ) -> Result<bool, Problem> {
        let inlet = self.inlets.by_id.get(&arrival.link);
        let is_command = inlet.is_some_and(|it| matches!(it.purpose, Purpose::Coordinator));
        let result = payload.and_then(|payload| match is_command {
            true => self.take_command(arrival, payload).map(|()| true),
            false => self.take_message(arrival, payload),
        });
        let is_awaited = result.or_else(|problem| self.reject(arrival, problem).map(|()| true))?;
        self.top_up_credit(arrival.link);
        Ok(is_awaited)
    }

    pub fn use_room(&mut self) -> Result<(), Problem> {
        if let Some(link) = self.inlets.stuck
            && let Some(partial) = self.take_partial(link)
            && let Err(problem) = self.carry_on(partial)
        {
            self.fail_link(link, problem)?;
        }
        self.retry_parked()
    }

    /// Ends the links whose large messages have stalled, and the sends that are out of patience.
    pub fn watch_inlets(&mut self, was_paused: bool) -> Result<(), Problem> {
        let now = self.now.instant;
        self.inlets.was_held_up |= was_paused;
        if self.inlets.deadline.take_if(|deadline| *deadline <= now).is_none() {
            return Ok(());
        }
        let is_held_up =
            was_paused || self.channels.keys().any(|it| self.inlets.holds_up_window(*it));
        let was_held_up = std::mem::replace(&mut self.inlets.was_held_up, is_held_up);
        let intakes = self.inlets.by_id.iter_mut().filter_map(|(link, inlet)| {
            let intake = &mut inlet.partial.as_mut()?.large.as_mut()?.intake;
            if was_held_up {
                intake.excuse(now);
            }
            Some((*link, intake.deadline(), intake.check_progress(now)))
        });
        for (link, deadline, progress) in intakes.collect::<Vec<_>>() {
            match progress {
                Ok(()) => self.inlets.note_deadline(deadline),
                Err(stalled) => self.fail_link(link, Problem::new(LIMIT_EXCEEDED, stalled))?,
            }
        }
        self.retry_parked()
    }
}
