//! Gives each delivery of another protocol's message its neutral form, so that a session only
//! knows that form and its own.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

use ferrymq_message::{FormatTag, Message, Neutral, Overlay, Unconvertible};

use super::Client;
use crate::{Broker, Delivery, Download, Notice, Outcome};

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
    /// The first is a delivery whose body is being read. Credit bounds them.
    held: VecDeque<Notice>,
    reading: Option<(Download, Vec<u8>)>,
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
    /// From now on, a delivery of any other format comes with [`Delivery::foreign`].
    pub fn speak(&mut self, format: FormatTag) {
        self.converter.format = Some(format);
    }

    /// Notices keep their order, so those behind a body that is being read wait for it.
    pub(super) fn convert(&mut self, notices: &mut Vec<Notice>, waker: &Waker) {
        let Some(own) = self.converter.format else { return };
        let is_foreign =
            |it: &Notice| matches!(it, Notice::Delivery(it) if it.message.message.format != own);
        if self.converter.held.is_empty() && !notices.iter().any(is_foreign) {
            return;
        }
        self.converter.held.extend(notices.drain(..));
        while let Some(mut notice) = self.converter.held.pop_front() {
            if is_foreign(&notice)
                && let Notice::Delivery(delivery) = &mut notice
            {
                let Poll::Ready(converted) = self.poll_neutral(delivery, waker) else {
                    return self.converter.held.push_front(notice);
                };
                delivery.foreign = Some(self.conclude(delivery, converted));
            }
            notices.push(notice);
        }
        self.converter.held = VecDeque::new();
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

    fn poll_neutral(
        &mut self,
        delivery: &Delivery,
        waker: &Waker,
    ) -> Poll<Result<Neutral, String>> {
        let (message, overlay) = (&delivery.message.message, delivery.overlay.as_deref());
        let in_words = |refusal| match refusal {
            Unconvertible::Because(cause) => cause,
            Unconvertible::BodyNeeded => {
                format!("its body is over {} bytes", Neutral::MAX_BODY_BYTES)
            }
        };
        let (mut download, mut body) = match self.converter.reading.take() {
            Some(reading) => reading,
            None => match (self.broker.neutral(message, overlay), &message.blob) {
                (Err(Unconvertible::BodyNeeded), Some(blob))
                    if blob.size_bytes() <= Neutral::MAX_BODY_BYTES as u64 =>
                {
                    (Download::new(blob.clone()), Vec::with_capacity(blob.size_bytes() as usize))
                }
                (converted, _) => return Poll::Ready(converted.map_err(in_words)),
            },
        };
        loop {
            match self.download(&mut download, waker).map_err(|cause| cause.to_string())? {
                Poll::Ready(Some(chunk)) => body.extend_from_slice(&chunk),
                Poll::Ready(None) => break,
                Poll::Pending => {
                    self.converter.reading = Some((download, body));
                    return Poll::Pending;
                }
            }
        }
        let whole = Message { body: body.into(), blob: None, ..message.clone() };
        Poll::Ready(self.broker.neutral(&whole, overlay).map_err(in_words))
    }
}
