//! One pass over the messages that a queue holds as it starts, a round at a time. It never comes
//! to one that arrives later, and holds two rounds at most.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use ferrymq_message::{Field, Message, MessageId, Priority};
use ferrymq_selector::Selector;
use ferrymq_store::{Entry, EntryKey, MessageTest};
use foldhash::HashSet;

use crate::broker::now;
use crate::dead_letters::{Marked, generalize};
use crate::effects::Effects;
use crate::filter::Formats;
use crate::mailbox::Mailbox;
use crate::queue::{Claim, Item, Queue, QueueHandle};
use crate::{Broker, Client};

/// The messages that meet every condition which is given.
#[derive(Clone, Default)]
pub struct Choice {
    /// Each stands for the first message that has it.
    pub ids: Vec<MessageId>,
    /// As `JMSMessageID`.
    pub jms_ids: Vec<String>,
    pub selector: Option<Arc<Selector>>,
    /// Of a dead letter, whatever ids and numbers are in it. Other messages have the empty one.
    pub cause: Option<String>,
    /// Likewise.
    pub origin: Option<String>,
    pub max: Option<u64>,
}

impl Choice {
    pub fn id(id: MessageId) -> Self {
        Self { ids: vec![id], ..Self::default() }
    }

    pub fn jms_id(id: &str) -> Self {
        Self { jms_ids: vec![id.to_owned()], max: Some(1), ..Self::default() }
    }

    pub fn selecting(selector: Option<Arc<Selector>>) -> Self {
        Self { selector, ..Self::default() }
    }

    fn test(&self, formats: Formats) -> MessageTest {
        let jms_ids = HashSet::from_iter(self.jms_ids.iter().cloned());
        let (selector, origin) = (self.selector.clone(), self.origin.clone());
        let cause = self.cause.as_deref().map(generalize);
        Arc::new(move |entry: &Entry, message: &Message| {
            let has_id = || {
                let id = formats.field(message, Field::MessageId);
                id.as_text().is_some_and(|it| jms_ids.contains(it))
            };
            let is_in_group = || {
                let group = Marked { formats, entry, message }.group();
                cause.as_ref().is_none_or(|it| *it == group.0)
                    && origin.as_ref().is_none_or(|it| *it == group.1)
            };
            (jms_ids.is_empty() || has_id())
                && selector.as_ref().is_none_or(|it| formats.selects(it, message, Some(entry)))
                && (cause.is_none() && origin.is_none() || is_in_group())
        })
    }
}

/// A place in a queue, from which a search goes on. It holds whatever comes or goes meanwhile.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor(pub(super) EntryKey);

impl Cursor {
    /// Reads what it prints as.
    pub fn parse(text: &str) -> Option<Self> {
        let (level, position) = text.split_once('-')?;
        Some(Self(EntryKey::new(Priority::clamped(level.parse().ok()?), position.parse().ok()?)))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.priority().level(), self.0.position())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Also at the messages that consumers have, if there is memory for a snapshot.
    Look,
    LookAtWaiting,
    Take,
}

pub(super) struct Pass {
    broker: Arc<Broker>,
    mailbox: Arc<Mailbox>,
    queue: Arc<QueueHandle>,
    pub takes: bool,
    /// `None` while the queue has it.
    claim: Option<Claim>,
    /// All before it have been looked at.
    pub next: Option<Cursor>,
    /// What has been found, and is yet to be dealt with.
    pub hand: VecDeque<Item>,
    pub total: u64,
    pub examined: u64,
}

impl Pass {
    pub fn start(
        client: &Client,
        queue: &Arc<QueueHandle>,
        (choice, after): (&Choice, Option<Cursor>),
        reach: Reach,
    ) -> Self {
        let (broker, mailbox) = (client.shared_broker(), Arc::clone(client.mailbox()));
        let stats = queue.stats();
        let snapshot = (reach == Reach::Look).then(|| queue.unseen_snapshot(&broker)).flatten();
        let total =
            stats.depth.saturating_sub(if snapshot.is_some() { 0 } else { stats.in_flight });
        let queue = snapshot.unwrap_or_else(|| Arc::clone(queue));
        let (mut ids, takes) = (choice.ids.clone(), reach == Reach::Take);
        ids.sort_unstable();
        let from = after.unwrap_or(Cursor(EntryKey::new(Priority::HIGHEST, 0)));
        let claim = Some(Claim {
            mailbox: Arc::clone(&mailbox),
            ids: (!ids.is_empty()).then_some(ids),
            test: choice.test(broker.formats),
            takes,
            from: Some(from.0),
            until: queue.inspect(Queue::end_of_waiting),
            wanted: choice.max.unwrap_or(u64::MAX),
            examined: 0,
            found: Vec::new(),
            is_ready: false,
        });
        let (next, hand) = (Some(from), VecDeque::new());
        let mut pass =
            Self { broker, mailbox, queue, takes, claim, next, hand, total, examined: 0 };
        pass.go_on();
        pass
    }

    pub fn is_over(&self) -> bool {
        self.hand.is_empty() && self.claim.as_ref().is_some_and(Claim::is_over)
    }

    /// Fills the hand, if a round has ended.
    pub fn collect(&mut self) {
        if self.claim.is_none()
            && let Some(mut claim) = self.change(|queue, _| queue.collect_claim(&self.mailbox))
        {
            self.hand.extend(claim.found.drain(..));
            (self.next, self.examined) = (claim.from.map(Cursor), claim.examined);
            self.claim = Some(claim);
        }
    }

    /// Starts the next round, once the hand is empty. The mailbox hears of its end.
    pub fn go_on(&mut self) {
        if let Some(claim) = self.claim.take_if(|it| self.hand.is_empty() && !it.is_over()) {
            self.change(|queue, _| queue.claim(claim));
        }
    }

    /// So many more may be found, in place of some that were of no use.
    pub fn allow_more(&mut self, count: u64) {
        self.claim.iter_mut().for_each(|claim| claim.wanted += count);
    }

    fn change<T>(&self, change: impl FnOnce(&mut Queue, &mut Effects) -> T) -> T {
        let mut effects = Effects::default();
        let result = self.queue.update(now(), &mut effects, change);
        self.broker.run_and_flush(effects);
        result
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let hand = std::mem::take(&mut self.hand);
        self.change(|queue, _| {
            queue.withdraw_claim(&self.mailbox);
            hand.into_iter().filter(|_| self.takes).for_each(|item| queue.put_back(item));
        });
    }
}
