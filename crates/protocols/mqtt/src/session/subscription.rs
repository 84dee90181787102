//! A subscription: what it is in the broker, and its credit.

use std::sync::Arc;

use ferrymq_broker::{ConsumerId, Credit, Holding};
use ferrymq_message::MessageId;
use foldhash::HashMap;

use super::handover::Handover;
use crate::codec::{Qos, SubscriptionOptions};
use crate::topics::{self, Filter, Spelling};

/// How many messages the broker may hand over ahead of the socket.
const AHEAD_MESSAGES: u64 = 512;
/// What one member of a group holds, the others cannot have.
const SHARED_AHEAD_MESSAGES: u64 = 16;
pub(super) const AHEAD_BYTES: u64 = 512 << 10;

/// What a session keeps of one.
pub(super) struct Definition {
    /// As the client wrote it.
    pub filter: Arc<str>,
    pub options: SubscriptionOptions,
    /// 0 for none.
    pub id: u32,
    /// Its topics have a prefix that the client does not see.
    pub is_virtual: bool,
    /// Without one, nothing is queued while the client is away.
    pub holding: Option<Holding>,
}

impl Definition {
    pub fn is_shared(&self) -> bool {
        matches!(self.holding, Some(Holding::Shared(_)))
    }

    fn levels(&self) -> &str {
        match self.is_shared() {
            true => Filter::parse(&self.filter).map_or("", |it| it.levels),
            false => &self.filter,
        }
    }

    /// The broker's name or pattern for its topics.
    pub fn topics(&self, spelling: Spelling) -> String {
        let prefix = if self.is_virtual { topics::VIRTUAL_PREFIX } else { "" };
        spelling.address(&[prefix, self.levels()].concat())
    }

    /// Whether the broker's pattern matches a topic that the filter is not meant to.
    pub fn hides(&self, topic: &str) -> bool {
        let topic = topics::shown(topic, self.is_virtual);
        topic.is_empty() || (topics::is_reserved(topic) && self.levels().starts_with(['+', '#']))
    }

    /// For one of a kept session. A queue has the name that Classic gives it.
    pub fn lasting_holding(&self, client_id: &str) -> Option<Holding> {
        let qos = match self.options.qos() {
            Qos::AtMostOnce => return None,
            _ if !self.is_virtual => return Some(Holding::Durable(self.filter.to_string())),
            Qos::AtLeastOnce => "AT_LEAST_ONCE",
            Qos::ExactlyOnce => "EXACTLY_ONCE",
        };
        // It must be one word, and no other client id's.
        let word = Spelling::CLASSIC.address(&client_id.replace('%', "%25").replace('/', "%2F"));
        Some(Holding::Queue(format!("Consumer.{word}:{qos}.{}", self.topics(Spelling::CLASSIC))))
    }

    pub fn ahead_messages(&self) -> u64 {
        if self.is_shared() { SHARED_AHEAD_MESSAGES } else { AHEAD_MESSAGES }
    }
}

pub(super) struct Subscription {
    pub definition: Definition,
    /// What has gone to the client, or been dropped.
    pub taken: Credit,
    /// Its queue may not start with what it was given back, or not at once.
    pub may_withhold: bool,
    /// Messages that its queue may start with, and that have come from the queue before it.
    pub repeats: Box<[MessageId]>,
    granted: Credit,
    /// When that many bytes have been taken, so have the retained messages that it asked for.
    retained_until_bytes: u64,
}

impl Subscription {
    pub fn new(definition: Definition, may_withhold: bool) -> Self {
        Self {
            definition,
            taken: Credit::default(),
            may_withhold,
            repeats: Box::default(),
            granted: Credit::default(),
            retained_until_bytes: 0,
        }
    }

    fn unsent_retained_bytes(&self) -> u64 {
        self.retained_until_bytes.saturating_sub(self.taken.bytes)
    }

    /// New credit, once half of the last has been used.
    pub fn renew(&mut self) -> Option<Credit> {
        let (ahead, Credit { messages, bytes }) = (self.definition.ahead_messages(), self.taken);
        let is_due = messages + ahead / 2 >= self.granted.messages
            || bytes + AHEAD_BYTES / 2 >= self.granted.bytes;
        is_due.then(|| {
            self.granted = Credit { messages: messages + ahead, bytes: bytes + AHEAD_BYTES };
            self.granted
        })
    }
}

#[derive(Default)]
pub(super) struct Subscriptions {
    pub by_consumer: HashMap<ConsumerId, Subscription>,
    pub by_filter: HashMap<Arc<str>, ConsumerId>,
    pub handovers: Vec<Handover>,
    /// At least as many as are unsent. It is counted again only when it reaches the limit.
    retained_bytes: u64,
}

impl Subscriptions {
    pub fn handover_from(&mut self, old: ConsumerId) -> Option<&mut Handover> {
        self.handovers.iter_mut().find(|it| it.old == old)
    }

    pub fn note_retained(&mut self, consumer: ConsumerId, size_bytes: u64) {
        if let Some(it) = self.by_consumer.get_mut(&consumer) {
            it.retained_until_bytes = it.retained_until_bytes.max(it.taken.bytes) + size_bytes;
            self.retained_bytes += size_bytes;
        }
    }

    pub fn has_room_for_retained(&mut self, limit_bytes: u64) -> bool {
        if self.retained_bytes >= limit_bytes {
            self.retained_bytes =
                self.by_consumer.values().map(Subscription::unsent_retained_bytes).sum();
        }
        self.retained_bytes < limit_bytes
    }
}
