//! One consumer: its credit in bytes on the wire, and what it has been sent.

use std::collections::VecDeque;
use std::ops::Range;

use ferrymq_broker::{Client, ConsumerId, Credit, Delivery, DeliveryTag, TransactionId};
use ferrymq_protocol::SocketWindow;

use super::channel::Channel;
use super::delivering::Transfer;
use crate::codec::ConsumerRequest;

const CHUNK_BYTES: std::ops::RangeInclusive<i32> = 1 << 10..=256 << 10;

pub(super) struct Consumer {
    pub id: ConsumerId,
    pub channel: i64,
    /// The client's, within its session.
    pub number: i64,
    pub queue: String,
    pub is_browser: bool,
    /// It acknowledges nothing, so a message is settled as it is written.
    pub settles_on_delivery: bool,
    pub chunk_bytes: usize,
    pub is_started: bool,
    pub is_listed_as_changed: bool,
    /// What has come from the broker, in the broker's measure.
    pub received: Credit,
    /// These have come while it was stopped, or in the middle of a large message.
    pub waiting: VecDeque<Delivery>,
    pub transfer: Option<Box<Transfer>>,
    /// Each with the id that the client knows it by.
    pub unsettled: VecDeque<(DeliveryTag, i64)>,
    /// Acknowledgements that the broker has yet to hear of.
    pub accepted: Option<(Range<DeliveryTag>, Option<TransactionId>)>,
    pub forced: Option<Forced>,
    /// It may go below 0. `None` is without limit.
    credit_bytes: Option<i64>,
    granted: Credit,
    window: SocketWindow,
}

/// The client waits until it gets a message, or a marker which says that there is none.
pub(super) struct Forced {
    pub sequence: i64,
    is_asked: bool,
    is_drained: bool,
}

impl Consumer {
    pub fn new(id: ConsumerId, request: ConsumerRequest, channel: &Channel) -> Self {
        Self {
            id,
            channel: channel.id,
            number: request.id,
            queue: request.queue,
            is_browser: request.is_browser,
            settles_on_delivery: request.is_browser || channel.terms.pre_acknowledges,
            chunk_bytes: channel.terms.chunk_bytes.clamp(*CHUNK_BYTES.start(), *CHUNK_BYTES.end())
                as usize,
            is_started: request.is_browser || channel.is_started,
            is_listed_as_changed: false,
            received: Credit::default(),
            waiting: VecDeque::new(),
            transfer: None,
            unsettled: VecDeque::new(),
            accepted: None,
            forced: None,
            credit_bytes: Some(0),
            granted: Credit::default(),
            window: SocketWindow::default(),
        }
    }

    pub fn add_credit(&mut self, bytes: i32) {
        self.credit_bytes = match bytes {
            -1 => None,
            0 => Some(0),
            _ => self.credit_bytes.map(|it| it.saturating_add(bytes.into())),
        };
    }

    /// The client gives back exactly the size of each packet.
    pub fn charge(&mut self, packet_bytes: usize) {
        self.credit_bytes = self.credit_bytes.map(|it| it.saturating_sub(packet_bytes as i64));
    }

    pub fn can_take(&self) -> bool {
        self.is_started && self.credit_bytes.is_none_or(|it| it > 0)
    }

    pub fn is_in_the_clear(&self) -> bool {
        self.transfer.is_none() && self.waiting.is_empty()
    }

    /// The deliveries before this one may have reached the application.
    pub fn seen_until(&self) -> DeliveryTag {
        self.waiting.front().map_or(self.received.messages, |it| it.tag)
    }

    pub fn force(&mut self, sequence: i64) {
        self.forced = Some(Forced { sequence, is_asked: false, is_drained: false });
    }

    /// The broker has also taken its credit back.
    pub fn note_drained(&mut self) {
        self.granted = Credit::default();
        self.forced.iter_mut().for_each(|forced| forced.is_drained = forced.is_asked);
    }

    /// Returns whether it has to wait for the output to move.
    ///
    /// A message costs more in the broker's measure than on the wire, so what is left of the
    /// client's credit is granted again until it is spent, and never overdrawn.
    pub fn update_credit(&mut self, client: &mut Client, is_backed_up: bool) -> bool {
        let (received, granted) = (self.received, self.granted);
        if !self.can_take() || !self.is_in_the_clear() {
            if granted != Credit::default() {
                self.granted = Credit::default();
                client.grant(self.id, received);
            }
            return false;
        }
        let must_wait = self.window.top_up(received.bytes, is_backed_up);
        let window_bytes = self.window.limit_bytes().saturating_sub(received.bytes);
        let wanted_bytes = self.credit_bytes.map_or(window_bytes, |it| window_bytes.min(it as u64));
        let left_bytes = granted.bytes.saturating_sub(received.bytes);
        if granted == Credit::default()
            || left_bytes > wanted_bytes
            || 2 * left_bytes < wanted_bytes
        {
            self.granted = Credit { messages: u64::MAX, bytes: received.bytes + wanted_bytes };
            client.grant(self.id, self.granted);
        }
        must_wait
    }

    /// Returns the sequence of a forced delivery whose marker is due.
    pub fn take_marker(&mut self, client: &mut Client) -> Option<i64> {
        let (can_take, is_in_the_clear) = (self.can_take(), self.is_in_the_clear());
        let forced = self.forced.as_mut()?;
        if self.is_started && !is_in_the_clear || self.is_browser && !can_take && !forced.is_drained
        {
            // Its credit has been revoked, and the question with it. A browser's refund may come
            // after its question, and it would take a marker for the end of the queue.
            forced.is_asked = false;
            return None;
        } else if can_take && !forced.is_drained {
            if !std::mem::replace(&mut forced.is_asked, true) {
                client.drain(self.id);
            }
            return None;
        } else if forced.is_asked && !forced.is_drained {
            // Without credit, this withdraws the question.
            client.drain(self.id);
        }
        self.forced.take().map(|it| it.sequence)
    }
}
