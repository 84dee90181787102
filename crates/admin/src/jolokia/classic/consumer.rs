//! The MBeans of consumers and durable subscriptions.

use std::sync::Arc;

use ferrymq_broker::{Broker, ConsumerFacts, Subscriber};
use ferrymq_message::Target;
use serde_json::Value as Json;

use super::broker::change;
use super::{Attribute, Class, Instance, messages, naming};
use crate::jolokia::bean::Search;
use crate::jolokia::fault::Fault;

struct View {
    broker: Arc<Broker>,
    target: Target,
    own: Subscriber,
}

const ATTRIBUTES: &[Attribute<View>] = &[
    ("String", "ClientId", |it| naming::client_id(&it.own).into()),
    ("String", "ConnectionId", |it| {
        it.facts().map_or("NOTSET", |it| &it.connection.label.name).into()
    }),
    ("String", "UserName", |it| it.facts().and_then(|it| it.connection.user.as_deref()).into()),
    ("long", "SessionId", |it| it.facts().map_or(0, |it| it.options.session).into()),
    ("String", "DestinationName", |it| (*it.target.destination.address).into()),
    ("boolean", "DestinationQueue", |it| (!it.target.destination.is_topic()).into()),
    ("boolean", "DestinationTopic", |it| it.target.destination.is_topic().into()),
    ("boolean", "DestinationTemporary", |it| it.target.is_temporary.into()),
    ("String", "SubscriptionName", |it| it.own.durable.as_ref().map(|it| &*it.name).into()),
    ("String", "Selector", |it| it.own.selector.as_deref().into()),
    ("boolean", "Active", |it| it.facts().is_some().into()),
    ("boolean", "Durable", |it| it.own.durable.is_some().into()),
    ("boolean", "NoLocal", |it| it.own.no_local.into()),
    ("boolean", "Exclusive", |it| it.facts().is_some_and(|it| it.options.is_exclusive).into()),
    ("boolean", "Retroactive", |it| it.facts().is_some_and(|it| it.options.is_retroactive).into()),
    ("byte", "Priority", |it| it.facts().map_or(0, |it| it.options.priority).into()),
    ("int", "PrefetchSize", |it| it.own.prefetch.into()),
    ("int", "MaximumPendingMessageLimit", |it| {
        it.facts().and_then(|it| it.options.pending_limit).unwrap_or(0).into()
    }),
    ("boolean", "SlowConsumer", |it| it.own.is_slow.into()),
    ("int", "PendingQueueSize", |it| it.own.pending.into()),
    ("int", "DispatchedQueueSize", |it| it.own.in_flight.into()),
    ("int", "MessageCountAwaitingAcknowledge", |it| it.own.in_flight.into()),
    ("long", "EnqueueCounter", |it| it.own.enqueued.into()),
    ("long", "DispatchedCounter", |it| it.own.dispatched.into()),
    ("long", "DequeueCounter", |it| it.own.dequeued.into()),
    ("long", "ConsumedCount", |it| it.own.dequeued.into()),
];

const CONSUMER: Class<View> = Class {
    name: "org.apache.activemq.broker.jmx.SubscriptionView",
    attributes: &[ATTRIBUTES],
    operations: &[],
    call: View::call,
};

const DURABLE: Class<View> = Class {
    name: "org.apache.activemq.broker.jmx.DurableSubscriptionView",
    operations: &[
        "CompositeData[] browse()
         TabularData browseAsTable()",
        "void destroy()
         void removeMessage(String messageId)",
    ],
    ..CONSUMER
};

pub(super) fn offer(
    broker: &Arc<Broker>,
    target: &Target,
    search: &mut Search,
) -> Result<(), Fault> {
    for own in broker.subscribers(target) {
        let name = naming::of_subscriber(broker, target, &own);
        let class = if own.durable.is_some() { &DURABLE } else { &CONSUMER };
        let view = || View { broker: Arc::clone(broker), target: target.clone(), own };
        search.offer(name, || Some(Instance(class, view())))?;
    }
    Ok(())
}

impl View {
    fn facts(&self) -> Option<&ConsumerFacts> {
        self.own.consumer.as_deref()
    }

    /// Only a durable subscription has operations.
    fn call(&self, operation: &str, arguments: &[Json]) -> Result<Json, Fault> {
        let queue = self.own.durable.as_ref().map_or("", |it| &it.queue);
        match operation {
            "destroy" => change(&self.broker, |client| client.delete_queue(queue)),
            "removeMessage" => {
                messages::call(&self.broker, queue, operation, arguments).map(|_| Json::Null)
            }
            _ => messages::call(&self.broker, queue, operation, arguments),
        }
    }
}
