//! Why a queue's messages are not delivered, or its producers are held back.
//!
//! A queue's row and the full answer come from the same look, so they agree. That takes the
//! queue's lock once, reads no disk, and costs no more for a deep queue than for a shallow one.

mod ages;
mod deliveries;
mod phrases;
mod sends;

use std::sync::Arc;

use ferrymq_message::Timestamp;

use crate::broker::now;
use crate::queue::{QueueHandle, Role, Snag};
use crate::{Broker, BrokerError, QueueInfo};
pub(crate) use ages::Undated;

macro_rules! hindrances {
    ($($variant:ident = $name:literal,)*) => {
        /// Of two that are as severe, the first is the better explanation.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Hindrance {
            $($variant,)*
        }

        impl Hindrance {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// It stays the same in later releases.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

hindrances! {
    Paused = "paused",
    NoConsumer = "no_consumer",
    OfflineSubscriber = "offline_subscriber",
    AwaitingConsumers = "awaiting_consumers",
    StalledExclusive = "stalled_exclusive",
    StalledGroup = "stalled_group",
    ConsumerHoldsPrefetch = "consumer_holds_prefetch",
    HeldByTransaction = "held_by_transaction",
    NoCredit = "no_credit",
    NoMatchingSelector = "no_matching_selector",
    RefusedByConsumers = "refused_by_consumers",
    ProducersBlocked = "producers_blocked",
    Rebalancing = "rebalancing",
    Purging = "purging",
    RedeliveredAgain = "redelivered_again",
    RedeliveryDelay = "redelivery_delay",
    UncommittedSends = "uncommitted_sends",
    Scheduled = "scheduled",
    AwaitingStore = "awaiting_store",
    DeadLetters = "dead_letters",
    NonDestructive = "non_destructive",
    ConsumersBusy = "consumers_busy",
    Disabled = "disabled",
    DropsMessages = "drops_messages",
    Full = "full",
    ConsumerLimit = "consumer_limit",
    Filtered = "filtered",
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It is unlikely to pass unless someone acts.
    Stuck,
    /// It may pass by itself.
    Waiting,
    /// It is as it should be, but may surprise.
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stuck => "stuck",
            Self::Waiting => "waiting",
            Self::Note => "note",
        }
    }
}

/// The kind of file that the broker's settings came from, in whose words advice is given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Native,
    Classic,
    Artemis,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QueueHealth {
    pub stuck: Option<Hindrance>,
    /// When the oldest message came to the broker. Of one that is only on disk it may take a tick
    /// or two to find out.
    pub oldest_at: Option<Timestamp>,
}

#[derive(Debug, Clone)]
pub struct Diagnosis {
    pub is_stuck: bool,
    pub summary: String,
    /// The most severe first.
    pub findings: Vec<Finding>,
}

/// Users' text is quoted in it, and has no control character.
#[derive(Debug, Clone)]
pub struct Finding {
    pub cause: Hindrance,
    pub severity: Severity,
    pub what: String,
    pub fix: String,
    pub messages: u64,
    /// The numbers of a few of those that it is about.
    pub consumers: Vec<u64>,
    pub connections: Vec<u64>,
}

impl Finding {
    fn new(cause: Hindrance, severity: Severity, messages: u64, what: String, fix: String) -> Self {
        Self { cause, severity, what, fix, messages, consumers: vec![], connections: vec![] }
    }
}

/// One queue, as it is being explained.
struct Inquiry<'a> {
    broker: &'a Broker,
    info: &'a QueueInfo,
    queue: &'a Arc<QueueHandle>,
    /// Its name as a word of a command.
    word: String,
    dialect: Dialect,
    now: Timestamp,
}

fn role(info: &QueueInfo, queue: &QueueHandle) -> Role {
    Role {
        is_for_dead_letters: info.is_dead_letter_queue,
        is_durable_subscription: queue.subscriber.is_some() && queue.definition.is_none(),
    }
}

impl Broker {
    pub fn health(&self, info: &QueueInfo) -> QueueHealth {
        let Some(queue) = info.handle.upgrade() else { return QueueHealth::default() };
        let now = now();
        let (snags, age) = queue.inspect(|it| (it.snags(role(info, &queue), now), it.age(now)));
        let stuck = snags.iter().filter(|it| it.severity == Severity::Stuck).map(|it| it.cause);
        let is_blocked = self.holdups_at(&queue, now).is_some_and(|it| it.0 == Severity::Stuck);
        QueueHealth {
            stuck: stuck.chain(is_blocked.then_some(Hindrance::ProducersBlocked)).min(),
            oldest_at: self.undated.note(&queue, age),
        }
    }

    /// By the queue's name, or by `address::name`.
    pub fn why(&self, name: &str) -> Result<Diagnosis, BrokerError> {
        let listed = self.listed(name)?;
        let (info, queue, now) = (&self.describe(&listed), &listed.queue, now());
        let (word, dialect) = (phrases::shell_word(name), self.plugins.premises.lock().dialect);
        let inquiry = Inquiry { broker: self, info, queue, word, dialect, now };
        let mut snags = queue.inspect(|it| it.snags(role(info, queue), now));
        let scheduled = self.scheduled_for(queue).count;
        if scheduled > 0 {
            snags.push(Snag::new(Hindrance::Scheduled, Severity::Waiting, scheduled));
        }
        let mut findings = Vec::from_iter(snags.iter().map(|snag| inquiry.explain(snag)));
        findings.extend(inquiry.blocked_producers());
        findings.extend(inquiry.uncommitted_sends());
        findings.extend(inquiry.restrictions());
        findings.sort_by_key(|it| (it.severity, it.cause));
        let is_stuck = findings.first().is_some_and(|it| it.severity == Severity::Stuck);
        Ok(Diagnosis { is_stuck, summary: inquiry.summary(findings.first()), findings })
    }
}

impl Inquiry<'_> {
    fn summary(&self, first: Option<&Finding>) -> String {
        match first.map(|it| (it.severity, headline(it.cause))) {
            Some((Severity::Stuck, headline)) => format!("It is stuck: {headline}."),
            Some((Severity::Waiting, headline)) => format!("It is not stuck, but {headline}."),
            _ if self.info.stats.depth == 0 => "It is not stuck: it is empty.".to_owned(),
            Some((Severity::Note, headline)) => format!("It is not stuck: {headline}."),
            None => "It is not stuck: its consumers are working on all that it holds.".to_owned(),
        }
    }
}

fn headline(cause: Hindrance) -> &'static str {
    use Hindrance::*;
    match cause {
        Paused => "it is paused",
        NoConsumer => "it has no consumer",
        OfflineSubscriber => "its subscriber is offline",
        AwaitingConsumers => "delivery has yet to start",
        StalledExclusive => "its exclusive consumer has gone quiet",
        StalledGroup => "the owner of a message group has gone quiet",
        ConsumerHoldsPrefetch => "a consumer holds messages and does not acknowledge them",
        HeldByTransaction => "a transaction holds messages",
        NoCredit => "its consumers ask for nothing",
        NoMatchingSelector => "no consumer's selector matches some messages",
        RefusedByConsumers => "its consumers have refused some messages",
        ProducersBlocked => "producers find no room",
        Rebalancing => "it is handing out its message groups anew",
        Purging => "it is being purged",
        RedeliveredAgain => "a message is delivered again and again",
        RedeliveryDelay => "messages wait to be redelivered",
        UncommittedSends => "sends wait for their commit",
        Scheduled => "messages are scheduled for later",
        AwaitingStore => "messages wait for the disk",
        DeadLetters => "it keeps dead letters until someone deals with them",
        NonDestructive => "it keeps its messages when they are consumed",
        ConsumersBusy => "its consumers are working through it",
        Disabled => "it is disabled",
        DropsMessages => "it drops new messages",
        Full => "it is full",
        ConsumerLimit => "it takes no further consumer",
        Filtered => "it takes only what its filter matches",
    }
}
