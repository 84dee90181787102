//! Deliveries that a session must be able to finish, whatever becomes of their queue.
//!
//! They move to a durable subscription of the session's own, which nothing else feeds. There they
//! do not expire, nothing new gets in front of them, and no other consumer can have them.

use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::Priority;
use ferrymq_selector::Selector;
use ferrymq_store::Record;

use super::{Client, ConsumerOptions, Source};
use crate::broker::now;
use crate::queue::Home;
use crate::{BrokerError, ConsumerId, DeliveryTag, HeldMessage, Holding, Label};

/// No MQTT filter has this name.
const NAME: &str = "#unfinished";
/// No address setting reaches it, since none may delay, drop or refuse what is set aside.
pub(crate) const TOPIC: &str = "FerryMQ.Unfinished";

impl Client {
    /// A consumer, without credit, of what this session has set aside and not settled.
    pub fn open_aside(&mut self) -> Result<ConsumerId, BrokerError> {
        self.trusting(|client| client.hold(Holding::Durable(NAME.into())))?;
        let options = ConsumerOptions {
            selector: Selector::parse("FALSE").ok().map(Arc::new),
            label: Label { name: NAME.into(), detail: None },
            ..ConsumerOptions::default()
        };
        let source = Source::Durable { name: NAME.into(), topics: vec![TOPIC.into()] };
        self.trusting(|client| client.subscribe(source, options))
    }

    /// Makes a delivery one of the consumer `aside`, in one batch with a note, and returns its tag
    /// there. A message that the store does not keep may need its `body` given.
    pub fn set_aside(
        &mut self,
        (from, tag): (ConsumerId, DeliveryTag),
        aside: ConsumerId,
        body: Option<&Arc<HeldMessage>>,
        (key, value): (Bytes, Bytes),
    ) -> Option<DeliveryTag> {
        let (source, target) = (self.queue_of(from)?.clone(), self.queue_of(aside)?.clone());
        let (session, effects, now) = (self.session.as_mut()?, &mut self.effects, now());
        let (_, lent) = source.update(now, effects, |it, _| it.enlist(from, tag..tag + 1)).pop()?;
        let mut item = lent.clone();
        let mut records = Vec::from_iter(session.put_note(key, value));
        let sequenced = self.broker.sequencer.lock();
        item.entry.key = target.key(Priority::DEFAULT, target.take_positions(1, &sequenced));
        item.entry.expires_at = None;
        if lent.is_stored() && !source.is_deleted(&sequenced) {
            records.push(Record::Enqueued(target.id(), item.entry.clone()));
            records.push(Record::Removed(source.id(), lent.entry.key));
        } else {
            (item.home, item.body) = (Home::Memory, item.body.or_else(|| body.cloned()));
        }
        self.broker.write_rows(&records, effects);
        let is_whole = item.is_stored() || item.body.is_some();
        let tag = is_whole.then(|| target.update(now, effects, |it, _| it.adopt(aside, item)));
        drop(sequenced);
        source.update(now, effects, |queue, effects| queue.consume(from, &lent, effects));
        self.run_effects();
        tag.flatten()
    }

    /// Whether a message that comes later may be delivered before one that has been put back.
    pub fn is_prioritized(&self, consumer: ConsumerId) -> bool {
        self.queue_of(consumer).is_some_and(|queue| queue.policy.is_prioritized)
    }
}
