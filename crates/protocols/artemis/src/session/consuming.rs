//! A connection's consumers. What has changed in a turn goes to the broker once, at its end.

use std::sync::Arc;
use std::task::Waker;

use ferrymq_broker::{ConsumerId, ConsumerOptions, DeliveryTag, Label, Source};
use ferrymq_selector::Selector;
use ferrymq_transport::Output;
use foldhash::HashMap;

use super::answers::Answer;
use super::channel::Channel;
use super::consumer::Consumer;
use super::fault::Fault;
use super::link::Link;
use super::refusal::Refusal;
use crate::codec::{ConsumerRequest, kind, packet};

/// The broker measures a backlog in messages. This is about what the default window holds.
const NOMINAL_PREFETCH: u32 = 1000;

#[derive(Default)]
pub(super) struct Consumers {
    pub by_id: HashMap<ConsumerId, Consumer>,
    pub changed: Vec<ConsumerId>,
}

impl Consumers {
    /// For a change, which the end of the turn passes on.
    pub fn touch(&mut self, id: ConsumerId) -> Option<&mut Consumer> {
        let consumer = self.by_id.get_mut(&id)?;
        if !std::mem::replace(&mut consumer.is_listed_as_changed, true) {
            self.changed.push(id);
        }
        Some(consumer)
    }

    /// Likewise, by the client's number.
    pub fn on(&mut self, channel: &Channel, number: i64) -> Option<&mut Consumer> {
        self.touch(*channel.consumers.get(&number)?)
    }

    pub fn seen_until(&self, id: ConsumerId) -> DeliveryTag {
        self.by_id.get(&id).map_or(0, Consumer::seen_until)
    }
}

impl Link {
    pub fn create_consumer(
        &mut self,
        channel: &mut Channel,
        request: ConsumerRequest,
    ) -> Result<Answer, Refusal> {
        if channel.consumers.contains_key(&request.id) {
            return Err(Refusal::OutOfOrder("the session already has a consumer with that id"));
        }
        let name = self.endpoint.resolve(&request.queue).0.to_owned();
        // A topic's consumer repeats the filter of the queue that it has just made.
        let applied = self.client.broker().queue_info(&name).and_then(|it| it.definition.filter);
        let filter = request.filter.as_ref().filter(|it| !it.trim().is_empty());
        let filter = filter.filter(|it| Some(*it) != applied.as_ref());
        let options = ConsumerOptions {
            selector: filter.map(|it| Selector::parse_filter(it)).transpose()?.map(Arc::new),
            is_browser: request.is_browser,
            priority: request.priority.clamp(i8::MIN.into(), i8::MAX.into()) as i8,
            prefetch: NOMINAL_PREFETCH,
            session: channel.id,
            label: Label {
                name: format!("{}:{}", channel.label(), request.id),
                detail: Some(Arc::new(name.clone())),
            },
            ..ConsumerOptions::default()
        };
        let id = self.client.subscribe(Source::Queue(name), options)?;
        let answer = self.describe_queue(channel.id, &request.queue);
        channel.consumers.insert(request.id, id);
        self.consumers.by_id.insert(id, Consumer::new(id, request, channel));
        Ok(answer)
    }

    /// What it has not acknowledged does not count as delivered.
    pub fn close_consumer(&mut self, channel: &mut Channel, number: i64) -> Answer {
        channel.consumers.remove(&number).into_iter().for_each(|id| self.end_consumer(id, 0));
        Answer::WhenDurable
    }

    /// For the broker's own reasons. The client then closes it too.
    pub fn dismiss(&mut self, id: ConsumerId, output: &mut Output) {
        let Some(consumer) = self.consumers.by_id.get(&id) else { return };
        let notice = packet(kind::CONSUMER_CLOSED, consumer.channel, |it| it.i64(consumer.number));
        self.answers.send_now(&notice, output);
        self.end_consumer(id, consumer.seen_until());
    }

    fn end_consumer(&mut self, id: ConsumerId, seen_until: DeliveryTag) {
        self.pass_on_acknowledgements();
        self.consumers.by_id.remove(&id);
        self.client.unsubscribe(id, seen_until);
    }

    pub fn set_started(&mut self, channel: &mut Channel, is_started: bool) {
        channel.is_started = is_started;
        for id in channel.consumers.values() {
            self.consumers
                .touch(*id)
                .into_iter()
                .for_each(|it| it.is_started = is_started || it.is_browser);
        }
    }

    /// At once, so that what a stopped session gives back does not come to it again.
    pub fn update_credit(&mut self, channel: &Channel) {
        for id in channel.consumers.values() {
            if let Some(consumer) = self.consumers.touch(*id) {
                consumer.update_credit(&mut self.client, true);
            }
        }
    }

    pub fn update_consumers(&mut self, waker: &Waker, output: &mut Output) -> Result<(), Fault> {
        let Self { consumers: Consumers { by_id, changed }, client, branches, answers, .. } = self;
        let mut result = Ok(());
        changed.retain(|id| {
            let Some(consumer) = by_id.get_mut(id) else { return false };
            if let Err(fault) = consumer.catch_up(client, waker, output) {
                result = Err(fault);
            }
            consumer.pass_on_accepted(client, branches);
            let must_wait = consumer.update_credit(client, output.is_backed_up());
            if let Some(sequence) = consumer.take_marker(client) {
                answers.unread.size_bytes += consumer.write_marker(sequence, output);
            }
            consumer.is_listed_as_changed = must_wait || consumer.transfer.is_some();
            consumer.is_listed_as_changed
        });
        result
    }
}
