//! Gives each delivery of another protocol's message its neutral form, so that a session only
//! knows that form and its own.
//!
//! Credit counts a message as it is stored, and its copy may be a thousand times that. So copies
//! are made only as fast as they leave, and the large ones of all connections share a budget.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, Waker};

use ferrymq_message::{FormatTag, Message, Neutral, Overlay, Unconvertible};

use super::Client;
use crate::{Broker, Charge, ConsumerId, Delivery, Download, Notice, Outcome, Ticket};

/// A turn converts no more once its copies come to this.
const TURN_BYTES: u64 = 512 << 10;
/// A smaller copy never waits for other connections.
const LARGE_COPY_BYTES: u64 = 1 << 20;

/// What a delivery says of a message that is not in its session's format.
#[derive(Debug)]
pub enum Foreign {
    /// With the delivery's overlay and expiry applied.
    Converted(Box<Neutral>),
    /// It has been dead-lettered with the cause. The session only counts the delivery.
    Rejected,
}

#[derive(Default)]
pub(super) struct Converter {
    format: Option<FormatTag>,
    is_backed_up: bool,
    /// Tickets that must not pass a delivery.
    echoes: Vec<Ticket>,
    backlog: Option<Box<Backlog>>,
    /// For the large copy that is in the session's output.
    charge: Option<Charge>,
}

#[derive(Default)]
struct Backlog {
    /// Credit bounds the deliveries among them.
    notices: VecDeque<Notice>,
    tickets: usize,
    /// Concerns the first.
    step: Step,
}

#[derive(Default)]
enum Step {
    #[default]
    Untried,
    /// Its copy is known to be large.
    AwaitsRoom,
    Reading(Download, Vec<u8>, Charge),
}

impl Converter {
    /// Only the end of the back-up tells that a large copy has left, and further deliveries of
    /// any format could put that off for ever.
    fn awaits_large_copy(&self) -> bool {
        self.is_backed_up && self.charge.is_some()
    }

    pub fn keep_behind_deliveries(&mut self, ticket: Ticket) {
        self.echoes.extend(self.format.map(|_| ticket));
    }

    /// Its queue has taken the messages back.
    pub fn forget(&mut self, consumer: ConsumerId) {
        let Some(backlog) = &mut self.backlog else { return };
        let is_its = |it: &Notice| matches!(it, Notice::Delivery(it) if it.consumer == consumer);
        if backlog.notices.front().is_some_and(is_its) {
            backlog.step = Step::Untried;
        }
        backlog.notices.retain(|it| !is_its(it));
    }
}

impl Broker {
    pub fn neutral(
        &self,
        message: &Message,
        overlay: Option<&Overlay>,
    ) -> Result<Neutral, Unconvertible> {
        let unknown = || Unconvertible::Because("its format is not known to this broker".into());
        let mut neutral = self.formats.of(message).ok_or_else(unknown)?.neutral(message)?;
        overlay.iter().for_each(|overlay| neutral.lay_over(overlay));
        Ok(neutral)
    }
}

impl Client {
    /// From now on, a delivery of any other format comes with [`Delivery::foreign`], at the pace
    /// that [`Client::pace_conversions`] sets.
    pub fn speak(&mut self, format: FormatTag) {
        self.converter.format = Some(format);
        let known = self.broker.formats.0.iter().find(|it| it.tag() == format);
        Arc::make_mut(&mut self.facts).protocol = known.map_or("", |it| it.name());
    }

    /// Call it at the end of each turn. `is_backed_up` says that a delivery would have to wait in
    /// the session or its output, and that a turn will follow the end of that.
    pub fn pace_conversions(&mut self, is_backed_up: bool, waker: &Waker) {
        let converter = &mut self.converter;
        let was_backed_up = std::mem::replace(&mut converter.is_backed_up, is_backed_up);
        if !is_backed_up {
            converter.charge = None;
            let is_due = |it: &Backlog| was_backed_up || matches!(it.step, Step::Untried);
            if converter.backlog.as_deref().is_some_and(is_due) {
                waker.wake_by_ref();
            }
        }
    }

    /// Deliveries, drains and echoes keep their order. Other notices pass those that are held,
    /// since a peer may read nothing more until its sends have gone through.
    pub(super) fn convert(&mut self, notices: &mut Vec<Notice>, waker: &Waker) {
        let Some(own) = self.converter.format else { return };
        let is_foreign =
            |it: &Notice| matches!(it, Notice::Delivery(it) if it.message.message.format != own);
        if self.converter.backlog.is_none()
            && self.converter.echoes.is_empty()
            && !self.converter.awaits_large_copy()
            && !notices.iter().any(is_foreign)
        {
            return;
        }
        let mut backlog = self.converter.backlog.take().unwrap_or_default();
        let arrived = std::mem::replace(notices, Vec::with_capacity(notices.len()));
        let mut copied_bytes = 0;
        let mut is_held_up = !self.pass_on(&mut backlog, notices, &mut copied_bytes, waker);
        for notice in arrived {
            let keeps_order = match &notice {
                Notice::Delivery(it) if !self.consumers.contains_key(&it.consumer) => continue,
                Notice::Delivery(_) | Notice::Drained(_) => true,
                Notice::Done(ticket) => {
                    let echoes = &mut self.converter.echoes;
                    let echo =
                        echoes.iter().position(|it| it == ticket).map(|at| echoes.remove(at));
                    let keeps_order = echo.is_some() || backlog.tickets > 0;
                    backlog.tickets += usize::from(keeps_order);
                    keeps_order
                }
                _ => false,
            };
            if keeps_order {
                backlog.notices.push_back(notice);
                is_held_up =
                    is_held_up || !self.pass_on(&mut backlog, notices, &mut copied_bytes, waker);
            } else {
                notices.push(notice);
            }
        }
        self.converter.backlog = is_held_up.then_some(backlog);
    }

    /// Moves on what it can. Returns whether that was all.
    fn pass_on(
        &mut self,
        backlog: &mut Backlog,
        released: &mut Vec<Notice>,
        copied_bytes: &mut u64,
        waker: &Waker,
    ) -> bool {
        while let Some(notice) = backlog.notices.front_mut() {
            match notice {
                Notice::Delivery(it)
                    if Some(it.message.message.format) != self.converter.format =>
                {
                    if self.converter.is_backed_up || *copied_bytes >= TURN_BYTES {
                        return false;
                    }
                    let Poll::Ready(copy) = self.poll_copy(it, &mut backlog.step, waker) else {
                        return false;
                    };
                    // A refusal may have cost as much work as the largest copy.
                    *copied_bytes += copy.as_ref().map_or(TURN_BYTES, |(_, bytes)| *bytes);
                    it.foreign = Some(self.conclude(it, copy.map(|(neutral, _)| neutral)));
                }
                Notice::Delivery(_) if self.converter.awaits_large_copy() => return false,
                Notice::Done(_) => backlog.tickets -= 1,
                _ => {}
            }
            released.extend(backlog.notices.pop_front());
        }
        true
    }

    fn conclude(&mut self, delivery: &Delivery, converted: Result<Neutral, String>) -> Foreign {
        match converted {
            Ok(mut neutral) => {
                neutral.header.expires_at = delivery.expires_at;
                Foreign::Converted(Box::new(neutral))
            }
            Err(cause) => {
                let cause = format!(
                    "it cannot be converted for a consumer of another protocol, because {cause}"
                );
                let outcome = Outcome::Dead { cause: cause.as_str().into() };
                self.settle(delivery.consumer, delivery.tag..delivery.tag + 1, &outcome);
                Foreign::Rejected
            }
        }
    }

    /// With the copy's size. That is known only once it is made, so a large one may be made, dropped
    /// for want of room, and made again.
    fn poll_copy(
        &mut self,
        delivery: &Delivery,
        step: &mut Step,
        waker: &Waker,
    ) -> Poll<Result<(Neutral, u64), String>> {
        let (message, overlay) = (&delivery.message.message, delivery.overlay.as_deref());
        let in_words = |refusal| match refusal {
            Unconvertible::Because(cause) => cause,
            Unconvertible::BodyNeeded => {
                format!("its body is over {} bytes", Neutral::MAX_BODY_BYTES)
            }
        };
        let (mut download, mut body, charge) = match std::mem::take(step) {
            Step::Reading(download, body, charge) => (download, body, charge),
            Step::AwaitsRoom if !self.has_room_for_copy(step) => return Poll::Pending,
            _ => match (self.broker.neutral(message, overlay), &message.blob) {
                (Err(Unconvertible::BodyNeeded), Some(blob))
                    if blob.size_bytes() <= Neutral::MAX_BODY_BYTES as u64 =>
                {
                    if !self.has_room_for_copy(step) {
                        return Poll::Pending;
                    }
                    let body = Vec::with_capacity(blob.size_bytes() as usize);
                    (
                        Download::new(blob.clone()),
                        body,
                        self.broker.copies.charge(blob.size_bytes()),
                    )
                }
                (converted, _) => {
                    return self.charge_copy(converted.map_err(in_words)?, message, step).map(Ok);
                }
            },
        };
        loop {
            match self.download(&mut download, waker).map_err(|cause| cause.to_string())? {
                Poll::Ready(Some(chunk)) => body.extend_from_slice(&chunk),
                Poll::Ready(None) => break,
                Poll::Pending => {
                    *step = Step::Reading(download, body, charge);
                    return Poll::Pending;
                }
            }
        }
        let whole = Message { body: body.into(), blob: None, ..message.clone() };
        let neutral = self.broker.neutral(&whole, overlay).map_err(in_words)?;
        let size_bytes = neutral.size_bytes_beside(message);
        if size_bytes > charge.bytes() {
            // Many may have been let in by their compressed sizes.
            drop(charge);
            return self.charge_copy(neutral, message, step).map(Ok);
        }
        self.converter.charge = Some(charge);
        Poll::Ready(Ok((neutral, size_bytes)))
    }

    fn charge_copy(
        &mut self,
        copy: Neutral,
        of: &Message,
        step: &mut Step,
    ) -> Poll<(Neutral, u64)> {
        let size_bytes = copy.size_bytes_beside(of);
        if size_bytes >= LARGE_COPY_BYTES {
            if !self.has_room_for_copy(step) {
                return Poll::Pending;
            }
            self.converter.charge = Some(self.broker.copies.charge(size_bytes));
        }
        Poll::Ready((copy, size_bytes))
    }

    /// If not, [`Notice::Room`] brings the turn in which to ask again.
    fn has_room_for_copy(&self, step: &mut Step) -> bool {
        if self.broker.copies.has_room(&self.mailbox) {
            return true;
        }
        *step = Step::AwaitsRoom;
        if self.broker.copies_warned_at.take_turn() {
            tracing::warn!(
                "the consumer at {} waits for a large message of another protocol, because other \
                 consumers have yet to read theirs; close those that have stopped reading, or \
                 raise limit under [memory]",
                self.facts.peer,
            );
        }
        false
    }
}
