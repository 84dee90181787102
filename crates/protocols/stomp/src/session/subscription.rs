//! A subscription's unsettled deliveries, and the credit that its windows come to.
//!
//! Acknowledgements and credit are gathered, and reach the broker once for each batch of input.

use std::collections::VecDeque;
use std::ops::Range;

use ferrymq_broker::{Client, ConsumerId, Credit, DeliveryTag, Outcome, Ticket};
use ferrymq_message::Target;
use ferrymq_protocol::SocketWindow;
use ferrymq_transport::Output;
use foldhash::HashMap;

use super::conversation::Conversation;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum AckMode {
    Auto,
    Cumulative,
    Individual,
}

/// What SUBSCRIBE has asked for.
pub(super) struct Terms {
    /// STOMP 1.0 needs none.
    pub id: Option<Box<[u8]>>,
    pub targets: Box<[Target]>,
    /// In place of Classic's, in the `destination` of its deliveries.
    pub prefix: Option<Box<str>>,
    pub ack_mode: AckMode,
    /// How much it may have unacknowledged.
    pub window: Credit,
    pub transformation: Option<&'static str>,
    pub is_browser: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Unsettled {
    pub tag: DeliveryTag,
    /// What an ACK names it by: a rising number in STOMP 1.2, and otherwise its id's hash.
    pub key: u64,
    pub cost_bytes: u64,
}

pub(super) struct Subscription {
    pub terms: Terms,
    /// In order of tags, without those that a transaction has.
    pub unsettled: VecDeque<Unsettled>,
    pub sent: Credit,
    settled: Credit,
    granted: Credit,
    socket: SocketWindow,
    /// Accepted, and not yet passed on.
    accepted: Range<DeliveryTag>,
    /// Its receipt comes before its first message.
    starts_after: Option<Ticket>,
    has_browsed: bool,
    is_stale: bool,
}

impl Subscription {
    pub fn count_settled(&mut self, delivery: &Unsettled) {
        self.settled.messages += 1;
        self.settled.bytes += delivery.cost_bytes;
    }

    pub fn accept(&mut self, consumer: ConsumerId, delivery: &Unsettled, client: &mut Client) {
        self.count_settled(delivery);
        if self.accepted.end != delivery.tag {
            self.settle_accepted(consumer, client);
            self.accepted.start = delivery.tag;
        }
        self.accepted.end = delivery.tag + 1;
    }

    pub fn restore(&mut self, deliveries: impl Iterator<Item = Unsettled>) {
        for delivery in deliveries {
            self.settled.messages -= 1;
            self.settled.bytes -= delivery.cost_bytes;
            self.unsettled.push_back(delivery);
        }
        self.unsettled.make_contiguous().sort_by_key(|delivery| delivery.tag);
    }

    /// Returns false if it had ended already: a drain may cross the answer to an earlier one.
    pub fn end_browse(&mut self) -> bool {
        !std::mem::replace(&mut self.has_browsed, true)
    }

    fn settle_accepted(&mut self, consumer: ConsumerId, client: &mut Client) {
        if !self.accepted.is_empty() {
            client.settle(consumer, self.accepted.clone(), &Outcome::Accepted);
            self.accepted.start = self.accepted.end;
        }
    }

    /// Returns whether more is due once the output has moved.
    fn grant(&mut self, consumer: ConsumerId, client: &mut Client, is_backed_up: bool) -> bool {
        let (Terms { window, ack_mode, .. }, sent) = (&self.terms, self.sent);
        let awaits_output = self.socket.top_up(sent.bytes, is_backed_up);
        let bytes = self.socket.limit_bytes().min(self.settled.bytes.saturating_add(window.bytes));
        let has_plenty = self.granted.messages > sent.messages + window.messages / 2;
        let messages = match ack_mode {
            // Otherwise its queue would keep messages for it that others could take.
            _ if sent.bytes >= bytes => sent.messages,
            AckMode::Auto if has_plenty => self.granted.messages,
            _ => self.settled.messages + window.messages,
        };
        if self.granted != (Credit { messages, bytes }) && !self.has_browsed {
            self.granted = Credit { messages, bytes };
            client.grant(consumer, self.granted);
            if self.terms.is_browser {
                client.drain(consumer);
            }
        }
        awaits_output
    }
}

#[derive(Default)]
pub(super) struct Subscriptions {
    by_consumer: HashMap<ConsumerId, Subscription>,
    by_id: HashMap<Box<[u8]>, ConsumerId>,
    /// Those that may have something to tell the broker.
    stale: Vec<ConsumerId>,
    /// Numbers the deliveries that need an ACK.
    pub last_key: u64,
}

impl Subscriptions {
    pub fn with_id(&self, id: &[u8]) -> Option<ConsumerId> {
        self.by_id.get(id).copied()
    }

    /// The oldest that passes the test.
    pub fn find(&self, test: impl Fn(&Subscription) -> bool) -> Option<ConsumerId> {
        self.by_consumer.iter().filter(|(_, it)| test(it)).map(|(consumer, _)| *consumer).min()
    }

    pub fn add(&mut self, consumer: ConsumerId, terms: Terms, starts_after: Option<Ticket>) {
        self.by_id.extend(terms.id.clone().map(|id| (id, consumer)));
        let subscription = Subscription {
            terms,
            unsettled: VecDeque::new(),
            sent: Credit::default(),
            settled: Credit::default(),
            granted: Credit::default(),
            socket: SocketWindow::default(),
            accepted: 0..0,
            starts_after,
            has_browsed: false,
            is_stale: false,
        };
        self.by_consumer.insert(consumer, subscription);
        self.touch(consumer);
    }

    /// The subscription, marked as one whose credit may change.
    pub fn touch(&mut self, consumer: ConsumerId) -> Option<&mut Subscription> {
        let subscription = self.by_consumer.get_mut(&consumer)?;
        if !std::mem::replace(&mut subscription.is_stale, true) {
            self.stale.push(consumer);
        }
        Some(subscription)
    }
}

impl Conversation {
    /// Passes on what has been gathered.
    pub fn update_subscriptions(&mut self, output: &Output) {
        let Subscriptions { by_consumer, stale, .. } = &mut self.subscriptions;
        let is_backed_up = self.outbox.line.is_backed_up(output);
        stale.retain(|consumer| {
            by_consumer.get_mut(consumer).is_some_and(|it| {
                it.settle_accepted(*consumer, &mut self.client);
                it.is_stale = it.starts_after.is_some_and(|ticket| !self.answers.has_sent(ticket))
                    || it.grant(*consumer, &mut self.client, is_backed_up);
                it.is_stale
            })
        });
    }

    pub fn end_subscription(&mut self, consumer: ConsumerId) {
        let Some(mut it) = self.subscriptions.by_consumer.remove(&consumer) else { return };
        it.terms.id.iter().for_each(|id| _ = self.subscriptions.by_id.remove(id));
        it.settle_accepted(consumer, &mut self.client);
        // Otherwise each restart would bring prefetched messages nearer to being dead letters.
        let seen_until = if self.client.broker().is_stopping() { 0 } else { it.sent.messages };
        self.client.unsubscribe(consumer, seen_until);
    }

    pub fn end_subscriptions(&mut self) {
        let consumers: Vec<ConsumerId> = self.subscriptions.by_consumer.keys().copied().collect();
        // What one of them returns must not go to the next.
        consumers.iter().for_each(|consumer| self.client.grant(*consumer, Credit::default()));
        consumers.into_iter().for_each(|consumer| self.end_subscription(consumer));
    }
}
