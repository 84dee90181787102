//! One consumer's messages, from their arrival until they are settled.
//!
//! The broker sends while `unsettled - extension < prefetch`. The inbox does the same sums, and
//! extends the window when the application holds half of it without acknowledging.

use std::collections::VecDeque;
use std::task::Waker;

use ferrymq_openwire::codec::{
    ConsumerId, ConsumerInfo, MessageAck, RemoveInfo, Throwable, TransactionId, WireDestination,
};
use tokio::time::Instant;

use super::Mode;
use super::acks::{Delivery, Runs};
use super::audit::Audit;
use super::outbox::Outbox;
use crate::RedeliveryPolicy;

pub(super) struct Inbox {
    pub id: ConsumerId,
    pub destination: WireDestination,
    pub mode: Mode,
    pub prefetch: usize,
    pub policy: RedeliveryPolicy,
    pub is_browser: bool,
    pub has_browsed_all: bool,
    pub is_closed: bool,
    /// In the order of their numbers.
    pub waiting: VecDeque<Delivery>,
    /// With the application and not settled, in the order in which it took them.
    pub taken: VecDeque<Delivery>,
    /// How many more a transaction has acknowledged whose outcome is open.
    pub enlisted: usize,
    pub accepted: Runs,
    /// When `accepted` is sent at the latest, if not at once.
    pub flush_at: Option<Instant>,
    pub is_unflushed: bool,
    pub paused_until: Option<Instant>,
    pub pull: Pull,
    pub audit: Option<Audit>,
    pub last_number: u64,
    /// Deliveries up to this number came over an earlier link.
    pub lost_until: u64,
    /// How many links were lost since the application last got a message that was new.
    pub lost_links: u32,
    pub waker: Option<Waker>,
    extension: usize,
    /// The number and the broker sequence of the newest delivery that the application has seen.
    newest_seen: Option<(u64, i64)>,
}

/// Each with the deadline of the receive that it is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pull {
    None,
    Open(Option<Instant>),
    Empty(Option<Instant>),
}

impl Inbox {
    pub fn new(
        id: ConsumerId,
        destination: WireDestination,
        info: &ConsumerInfo,
        mode: Mode,
        policy: RedeliveryPolicy,
    ) -> Self {
        Self {
            id,
            destination,
            mode,
            prefetch: info.prefetch as usize,
            policy,
            is_browser: info.is_browser,
            has_browsed_all: false,
            is_closed: false,
            waiting: VecDeque::new(),
            taken: VecDeque::new(),
            enlisted: 0,
            accepted: Runs::default(),
            flush_at: None,
            is_unflushed: false,
            paused_until: None,
            pull: Pull::None,
            audit: None,
            last_number: 0,
            lost_until: 0,
            lost_links: 0,
            waker: None,
            extension: 0,
            newest_seen: None,
        }
    }

    pub fn wake(&mut self) {
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    pub fn is_in_transaction(&self) -> bool {
        self.mode.has_transactions() && self.taken.len() + self.enlisted > 0
    }

    /// The broker counts a redelivery for this message and those before it, and not for the rest.
    pub fn last_delivered(&self) -> i64 {
        self.newest_seen.map_or(RemoveInfo::NOTHING_DELIVERED, |(_, sequence)| sequence)
    }

    pub fn has_seen(&self, delivery: &Delivery) -> bool {
        self.newest_seen.is_some_and(|(number, _)| delivery.number <= number)
    }

    /// How many messages that the application has seen may be waiting to be delivered again.
    pub fn seen_count(&self) -> usize {
        self.waiting.partition_point(|delivery| self.has_seen(delivery))
    }

    pub fn hand_over(&mut self, delivery: Delivery) {
        let sequence = delivery.message.id.as_ref().map_or(0, |id| id.broker_sequence);
        self.newest_seen = self.newest_seen.max(Some((delivery.number, sequence)));
        if delivery.redelivery_count == 0 {
            self.lost_links = 0;
        }
        match self.mode {
            Mode::Auto | Mode::DupsOk => self.accept(&delivery),
            _ => self.taken.push_back(delivery),
        }
    }

    pub fn accept(&mut self, delivery: &Delivery) {
        self.accepted.add(&self.id, delivery);
        if let Some(audit) = &mut self.audit {
            audit.remember(&delivery.message);
        }
    }

    /// Whether the broker should hear from it at the driver's next turn.
    pub fn is_due(&self) -> bool {
        let batch = if self.mode == Mode::DupsOk { self.half_window() } else { 1 };
        self.accepted.count() >= batch || self.taken.len() >= self.extension + self.half_window()
    }

    pub fn flush(&mut self, outbox: &mut Outbox) {
        self.take_accepted().for_each(|ack| outbox.post(&ack));
        self.extend_window(self.half_window(), outbox);
    }

    pub fn take_accepted(&mut self) -> impl Iterator<Item = MessageAck> {
        self.flush_at = None;
        self.extension = self.extension.saturating_sub(self.accepted.count());
        self.accepted.drain()
    }

    /// Tells the broker of what the application holds, if that is at least `least` more.
    pub fn extend_window(&mut self, least: usize, outbox: &mut Outbox) {
        let count = self.taken.len().saturating_sub(self.extension);
        let (Some(first), Some(last)) = (self.taken.get(self.extension), self.taken.back()) else {
            return;
        };
        if count >= least && self.prefetch > 0 {
            let (first, ack) =
                (first.message.id.clone(), last.ack(&self.id, MessageAck::DELIVERED));
            outbox.post(&MessageAck { first, count: count as i32, ..ack });
            self.extension += count;
        }
    }

    /// An acknowledgement of any kind that settles just this one.
    pub fn settle(&mut self, delivery: &Delivery, kind: i8) -> MessageAck {
        self.extension = self.extension.saturating_sub(1);
        delivery.ack(&self.id, kind)
    }

    pub fn dead_letter(&mut self, delivery: &Delivery, cause: &str, outbox: &mut Outbox) {
        // Java peers build the class that is named here.
        let (class, message) = (Some("java.lang.Throwable".into()), Some(cause.into()));
        let ack = self.settle(delivery, MessageAck::POISON);
        outbox.post(&MessageAck { poison_cause: Some(Throwable { class, message }), ..ack });
    }

    pub fn dead_letter_exhausted(&mut self, delivery: &Delivery, outbox: &mut Outbox) {
        let count = delivery.redelivery_count;
        let cause =
            format!("it was delivered {count} time(s), which exhausts the redelivery policy");
        self.dead_letter(delivery, &cause, outbox);
    }

    /// Acknowledges in a transaction all that the application holds.
    pub fn enlist(&mut self, transaction: &TransactionId, outbox: &mut Outbox) -> Vec<Delivery> {
        let mut runs = Runs::default();
        self.taken.iter().for_each(|delivery| runs.add(&self.id, delivery));
        for ack in runs.drain() {
            outbox.post(&MessageAck { transaction: Some(transaction.clone()), ..ack });
        }
        self.extension = self.extension.saturating_sub(self.taken.len());
        self.enlisted += self.taken.len();
        self.taken.drain(..).collect()
    }

    pub fn redeliver_taken(&mut self, outbox: &mut Outbox) {
        let taken = self.taken.drain(..).collect();
        self.redeliver(taken, outbox);
    }

    /// The broker does not send them again: they are still this consumer's.
    pub fn redeliver(&mut self, deliveries: Vec<Delivery>, outbox: &mut Outbox) {
        if self.is_closed {
            return;
        }
        let mut highest_count = None;
        for mut delivery in deliveries.into_iter().rev() {
            delivery.redelivery_count = delivery.redelivery_count.saturating_add(1);
            if self.policy.is_exhausted_by(delivery.failures()) {
                self.dead_letter_exhausted(&delivery, outbox);
                continue;
            }
            highest_count = highest_count.max(Some(delivery.failures()));
            let place = self.waiting.partition_point(|it| it.number < delivery.number);
            self.waiting.insert(place, delivery);
        }
        if let Some(pause) = highest_count.map(|count| self.policy.pause(count)) {
            self.paused_until = (!pause.is_zero()).then(|| Instant::now() + pause);
            self.paused_until.into_iter().for_each(|until| outbox.set_alarm(until));
            self.wake();
        }
    }

    pub fn close(&mut self, outbox: &mut Outbox) {
        self.take_accepted().for_each(|ack| outbox.post(&ack));
        self.is_closed = true;
        self.waiting.clear();
        self.wake();
    }

    /// The link is gone, and the broker has taken back all that it had sent over it.
    pub fn forget_deliveries(&mut self) {
        self.waiting.clear();
        self.taken.clear();
        self.take_accepted().for_each(drop);
        (self.enlisted, self.extension, self.lost_until) = (0, 0, self.last_number);
        (self.newest_seen, self.paused_until, self.pull) = (None, None, Pull::None);
        // It counts a redelivery even for those that were only prefetched.
        self.lost_links = self.lost_links.saturating_add(1);
        self.audit.iter_mut().for_each(Audit::note_interruption);
    }

    fn half_window(&self) -> usize {
        self.prefetch.div_ceil(2).max(1)
    }
}
