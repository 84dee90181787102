//! Work on a queue's messages, which may have to wait for the disk. It is done by a client of the
//! broker's own, so a move is one transaction, and a backlog of any depth takes bounded memory.

use std::sync::Arc;
use std::task::{Poll, Waker};

use ferrymq_message::{Body, Destination, Message, MessageId, Neutral, Overlay, Value};
use ferrymq_selector::Selector;

use crate::address::Bound;
use crate::dead_letters::mark_origin;
use crate::{
    Broker, BrokerError, Client, ConsumerId, ConsumerOptions, Credit, Delivery, Notice, Outcome,
    Outgoing, QueueDefinition, Source, Ticket,
};

const ORIGINAL_QUEUE: &str = "_AMQ_ORIG_QUEUE";
const ROUND_BYTES: u64 = 2 << 20;
const MAX_GLIMPSED_BODY_BYTES: usize = 64 << 10;
const MAX_GLIMPSED_CHARACTERS: usize = 256;

/// A message that is with a consumer, or that only a certain consumer may have, is not found.
pub enum Task {
    Browse {
        filter: Option<Arc<Selector>>,
        skip: u64,
        count: usize,
    },
    Count(Option<Arc<Selector>>),
    Purge,
    Remove(MessageId),
    Move {
        message: MessageId,
        to: String,
    },
    Copy {
        message: MessageId,
        to: String,
    },
    /// Moves a dead letter back to the queue that it came from.
    Retry(MessageId),
}

#[derive(Debug)]
pub enum Report {
    Done,
    Count(u64),
    Found(bool),
    /// The queue that it was to go to would have dropped it, so it stays.
    NotTaken,
    Messages(Vec<Glimpse>),
}

#[derive(Debug)]
pub struct Glimpse {
    pub id: MessageId,
    pub size_bytes: u64,
    pub is_large: bool,
    pub delivery_count: u32,
    /// Its body is the start of a text, or empty.
    pub message: Neutral,
}

pub struct Errand {
    client: Client,
    work: Option<Work>,
    /// As it stands.
    report: Report,
}

struct Work {
    task: Task,
    queue: QueueDefinition,
    consumer: ConsumerId,
    seen: Credit,
}

impl Errand {
    pub const MAX_BROWSED: usize = 1000;

    /// It ends once all that any connection has done is durable.
    pub fn sync(broker: &Arc<Broker>) -> Result<Self, BrokerError> {
        let mut client = broker.connect_trusted("management".to_owned());
        client.sync(Ticket(0))?;
        Ok(Self { client, work: None, report: Report::Done })
    }

    pub fn start(broker: &Arc<Broker>, name: &str, task: Task) -> Result<Self, BrokerError> {
        let mut client = broker.connect_trusted("management".to_owned());
        let info = broker.queue_info(name).ok_or_else(|| BrokerError::NoSuchQueue(name.into()))?;
        let by_id = |id: &MessageId| Some(Arc::new(Selector::of_message(*id)));
        let (selector, is_browser, report) = match &task {
            Task::Purge => {
                client.purge_queue(name, Some(Ticket(0)))?;
                let report = Report::Count(info.stats.depth.saturating_sub(info.stats.in_flight));
                return Ok(Self { client, work: None, report });
            }
            Task::Browse { filter, .. } => (filter.clone(), true, Report::Messages(Vec::new())),
            Task::Count(filter) => (filter.clone(), true, Report::Count(0)),
            Task::Copy { message, .. } => (by_id(message), true, Report::Found(false)),
            Task::Remove(message) | Task::Retry(message) | Task::Move { message, .. } => {
                (by_id(message), false, Report::Found(false))
            }
        };
        let options = ConsumerOptions { selector, is_browser, ..ConsumerOptions::default() };
        let consumer = client.subscribe(Source::Queue(name.to_owned()), options)?;
        let work = Work { task, queue: info.definition, consumer, seen: Credit::default() };
        work.ask_for_more(&mut client);
        Ok(Self { client, work: Some(work), report })
    }

    /// It may sync on this thread. Drop the errand once it is ready.
    pub fn poll(&mut self, waker: &Waker) -> Result<Poll<Report>, BrokerError> {
        let (mut notices, mut has_progressed) = (Vec::new(), false);
        self.client.take_notices(waker, &mut notices);
        for notice in notices {
            let is_over = match (notice, &mut self.work) {
                (Notice::Delivery(delivery), Some(work)) => {
                    has_progressed = true;
                    let wants_more = work.take(&delivery, &mut self.client, &mut self.report);
                    if wants_more != Ok(true) {
                        self.client.unsubscribe(work.consumer, 0);
                        self.work = None;
                        wants_more.and_then(|_| self.client.sync(Ticket(0)))?;
                    }
                    false
                }
                (Notice::Drained(_), work) => work.is_some(),
                (notice, _) => matches!(notice, Notice::Done(_)),
            };
            if is_over {
                return Ok(Poll::Ready(std::mem::replace(&mut self.report, Report::Done)));
            }
        }
        self.work
            .iter()
            .filter(|_| has_progressed)
            .for_each(|it| it.ask_for_more(&mut self.client));
        self.client.flush();
        Ok(Poll::Pending)
    }
}

impl Work {
    fn ask_for_more(&self, client: &mut Client) {
        let is_search = !matches!(self.task, Task::Browse { .. } | Task::Count(_));
        let messages = if is_search { 1 } else { u64::MAX };
        client.grant(self.consumer, Credit { messages, bytes: self.seen.bytes + ROUND_BYTES });
        client.drain(self.consumer);
    }

    /// Returns whether it wants more.
    fn take(
        &mut self,
        delivery: &Delivery,
        client: &mut Client,
        report: &mut Report,
    ) -> Result<bool, BrokerError> {
        self.seen.messages += 1;
        self.seen.bytes += delivery.message.whole_cost_bytes();
        let tags = delivery.tag..delivery.tag + 1;
        let to = match (&self.task, &mut *report) {
            (Task::Browse { skip, count, .. }, Report::Messages(glimpses)) => {
                client.settle(self.consumer, tags, &Outcome::Accepted);
                let count = Errand::MAX_BROWSED.min(*count);
                if self.seen.messages > *skip && glimpses.len() < count {
                    glimpses.push(glimpse(client.broker(), delivery));
                }
                return Ok(glimpses.len() < count);
            }
            (Task::Move { to, .. } | Task::Copy { to, .. }, _) => Some(to.clone()),
            (Task::Retry(_), _) => match origin(&glimpse(client.broker(), delivery).message) {
                None => return Ok(false),
                origin => origin,
            },
            (Task::Remove(_), _) => None,
            _ => {
                client.settle(self.consumer, tags, &Outcome::Accepted);
                *report = Report::Count(self.seen.messages);
                return Ok(true);
            }
        };
        let copy = to.as_ref().map(|to| self.copy(delivery, to, client)).transpose()?;
        if to.zip(copy.as_ref()).is_some_and(|(to, it)| !takes(client.broker(), &to, &it.message)) {
            *report = Report::NotTaken;
            return Ok(false);
        }
        let transaction = client.begin()?;
        copy.into_iter().try_for_each(|copy| client.send_in(transaction, copy))?;
        client.accept_in(transaction, self.consumer, tags)?;
        client.commit(transaction, None)?;
        *report = Report::Found(true);
        Ok(false)
    }

    fn copy(
        &self,
        delivery: &Delivery,
        to: &str,
        client: &mut Client,
    ) -> Result<Outgoing, BrokerError> {
        let broker = client.broker();
        let to =
            broker.queue_info(to).ok_or_else(|| BrokerError::NoSuchQueue(to.into()))?.definition;
        let place = |it: &QueueDefinition| Destination {
            address: it.address.as_str().into(),
            routing: it.routing,
        };
        let mut overlay = Overlay::new(place(&to), place(&self.queue));
        mark_origin(&mut overlay, &place(&self.queue));
        overlay.set_property(ORIGINAL_QUEUE, Value::Text(self.queue.name.clone()));
        let mut message = delivery.message.message.clone();
        message.header.expires_at = delivery.expires_at;
        broker.bake(&mut message, delivery.overlay.as_deref(), Vec::new());
        broker.bake(&mut message, Some(&overlay), Vec::new());
        let route =
            client.address_route(&format!("{}::{}", to.address, to.name), Some(to.routing))?;
        Ok(Outgoing::new(route, message))
    }
}

fn takes(broker: &Broker, queue: &str, message: &Message) -> bool {
    let listed = broker.table.read().find_queue(queue);
    listed.is_some_and(|it| Bound::to(&it.queue).admits(broker.formats, message, None))
}

fn origin(message: &Neutral) -> Option<String> {
    match message.properties.iter().find(|(name, _)| name == ORIGINAL_QUEUE) {
        Some((_, Value::Text(queue))) => Some(queue.clone()),
        _ => {
            let before = &message.original_destination.as_ref()?.destination;
            (!before.is_topic()).then(|| before.address.to_string())
        }
    }
}

fn glimpse(broker: &Broker, delivery: &Delivery) -> Glimpse {
    let (held, overlay) = (&delivery.message.message, delivery.overlay.as_deref());
    let is_small = held.blob.is_none() && held.body.len() <= MAX_GLIMPSED_BODY_BYTES;
    let bodiless = || Message { body: Default::default(), blob: None, ..held.clone() };
    let whole = is_small.then(|| broker.neutral(held, overlay).ok()).flatten();
    let mut message =
        whole.or_else(|| broker.neutral(&bodiless(), overlay).ok()).unwrap_or_default();
    message.header = held.header;
    message.header.expires_at = delivery.expires_at;
    message.body = match message.body {
        Body::Text(text) if is_small => {
            Body::Text(text.chars().take(MAX_GLIMPSED_CHARACTERS).collect())
        }
        _ => Body::Empty,
    };
    Glimpse {
        id: delivery.message.id,
        size_bytes: held.whole_size_bytes(),
        is_large: held.blob.is_some(),
        delivery_count: delivery.delivery_count,
        message,
    }
}
