//! The MBeans of queues and topics.

use std::cell::OnceCell;
use std::sync::Arc;

use ferrymq_broker::{Broker, BrokerError, DestinationFigures, QueueInfo, QueueStats, Usage};
use ferrymq_message::Target;
use serde_json::Value as Json;

use super::{Attribute, Class, Instance, messages, naming, reference};
use crate::jolokia::fault::Fault;

pub(super) struct View {
    broker: Arc<Broker>,
    figures: DestinationFigures,
    queue: OnceCell<Option<QueueInfo>>,
}

const OF_BOTH: &[Attribute<View>] = &[
    ("String", "Name", |it| (*it.target().destination.address).into()),
    ("long", "QueueSize", |it| it.stats().depth.into()),
    ("long", "EnqueueCount", |it| it.stats().enqueued.into()),
    ("long", "DequeueCount", |it| it.stats().dequeued().into()),
    ("long", "DispatchCount", |it| it.stats().dispatched.into()),
    ("long", "InFlightCount", |it| it.stats().in_flight.into()),
    ("long", "ExpiredCount", |it| it.stats().expired.into()),
    ("long", "ConsumerCount", |it| it.stats().consumers.into()),
    ("long", "ProducerCount", |it| it.figures.census.producers.into()),
    ("long", "MessagesCachedCount", |it| it.stats().in_memory.into()),
    ("long", "StoreMessageSize", |it| it.figures.stored_bytes.into()),
    ("long", "AverageMessageSize", |it| it.stats().average_bytes().into()),
    ("double", "AverageEnqueueTime", |it| it.stats().waits.average_ms().into()),
    ("long", "MinEnqueueTime", |it| it.stats().waits.shortest_ms.unwrap_or(0).into()),
    ("long", "MaxEnqueueTime", |it| it.stats().waits.longest_ms.unwrap_or(0).into()),
    ("long", "MemoryUsageByteCount", |it| it.memory().used_bytes.into()),
    ("long", "MemoryLimit", |it| it.memory().limit_bytes.into()),
    ("int", "MemoryPercentUsage", |it| it.memory().percent().into()),
    ("boolean", "ProducerFlowControl", |it| it.figures.policy.has_flow_control.into()),
    ("boolean", "PrioritizedMessages", |it| it.figures.policy.is_prioritized.into()),
    ("boolean", "AlwaysRetroactive", |it| it.figures.policy.is_always_retroactive.into()),
    ("ObjectName[]", "Subscriptions", |it| {
        let name = |one| reference(&naming::of_subscriber(&it.broker, it.target(), one));
        it.broker.subscribers(it.target()).iter().map(name).collect()
    }),
];

const OF_QUEUE: &[Attribute<View>] = &[
    ("boolean", "Paused", |it| it.queue().is_some_and(|it| it.is_paused).into()),
    ("boolean", "DLQ", |it| it.queue().is_some_and(|it| it.is_dead_letter_queue).into()),
];

const QUEUE: Class<View> = Class {
    name: "org.apache.activemq.broker.jmx.QueueView",
    attributes: &[OF_BOTH, OF_QUEUE],
    operations: &[messages::LOOKS, messages::CHANGES, messages::SENDS],
    call: View::call,
};

const TOPIC: Class<View> = Class {
    name: "org.apache.activemq.broker.jmx.TopicView",
    attributes: &[OF_BOTH],
    operations: &["", messages::SENDS],
    call: View::call,
};

pub(super) fn bean(broker: &Arc<Broker>, target: &Target) -> Option<Instance<View>> {
    let (figures, queue) = (broker.destination_figures(target)?, OnceCell::new());
    let class = if target.destination.is_topic() { &TOPIC } else { &QUEUE };
    Some(Instance(class, View { broker: Arc::clone(broker), figures, queue }))
}

/// The name that leads to a JMS queue. A subscription may have the plain one.
pub(super) fn jms_queue(broker: &Broker, name: &str) -> Result<String, BrokerError> {
    let address = name.split("::").next().unwrap_or(name);
    let is_it = |key: &String| {
        broker.queue_info(key).map(|it| it.definition).is_some_and(|it| {
            it.address == address && it.routing == ferrymq_message::RoutingType::Anycast
        })
    };
    let mut keys = [name.to_owned(), format!("{name}::{name}")].into_iter();
    keys.find(is_it).ok_or_else(|| BrokerError::NoSuchQueue(name.into()))
}

impl View {
    fn target(&self) -> &Target {
        &self.figures.census.target
    }

    fn stats(&self) -> &QueueStats {
        &self.figures.census.stats
    }

    fn memory(&self) -> Usage {
        let limit_bytes = Some(self.figures.memory_limit_bytes);
        Usage { used_bytes: self.stats().memory_bytes, limit_bytes }
    }

    fn queue(&self) -> Option<&QueueInfo> {
        let key = || jms_queue(&self.broker, &self.target().destination.address).ok();
        self.queue.get_or_init(|| self.broker.queue_info(&key()?)).as_ref()
    }

    fn call(&self, operation: &str, arguments: &[Json]) -> Result<Json, Fault> {
        let (broker, destination) = (&self.broker, &self.target().destination);
        match operation.starts_with("send") {
            true => messages::send(broker, destination, operation, arguments),
            false => messages::call(
                broker,
                &jms_queue(broker, &destination.address)?,
                operation,
                arguments,
            ),
        }
    }
}
