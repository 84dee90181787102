//! The MBeans of the broker and of its connectors.

use std::cell::OnceCell;
use std::sync::Arc;

use ferrymq_broker::{
    Acceptor, Broker, BrokerError, Client, Errand, QueueStats, Subscriber, Usage,
};
use ferrymq_message::{Destination, Target};
use serde_json::Value as Json;

use super::destination::jms_queue;
use super::{Attribute, Class, Instance, messages, naming, null_argument, reference};
use crate::jolokia::bean::Search;
use crate::jolokia::fault::Fault;
use crate::jolokia::object_name::ObjectName;
use crate::stage::Active;

/// What takes a look at every destination is worked out only if it is asked for, and then once.
struct View {
    broker: Arc<Broker>,
    totals: OnceCell<(QueueStats, u64)>,
    destinations: OnceCell<Vec<Target>>,
}

const ATTRIBUTES: &[Attribute<View>] = &[
    ("String", "BrokerName", |it| it.broker.name().into()),
    ("String", "BrokerId", |it| format!("ID:{}", it.broker.node_id()).into()),
    ("String", "BrokerVersion", |_| env!("CARGO_PKG_VERSION").into()),
    ("String", "Uptime", |it| it.broker.uptime_in_words().into()),
    ("long", "UptimeMillis", |it| it.broker.uptime_ms().into()),
    ("boolean", "Persistent", |it| it.broker.is_persistent().into()),
    // A standby has no MBeans.
    ("boolean", "Slave", |_| false.into()),
    ("boolean", "StatisticsEnabled", |_| true.into()),
    ("String", "DataDirectory", |it| it.broker.data_directory().into()),
    ("int", "CurrentConnectionsCount", |it| it.broker.connection_counts().0.into()),
    ("long", "TotalConnectionsCount", |it| it.broker.connection_counts().1.into()),
    ("long", "TotalEnqueueCount", |it| it.totals().0.enqueued.into()),
    ("long", "TotalDequeueCount", |it| it.totals().0.dequeued().into()),
    ("long", "TotalMessageCount", |it| {
        // Classic leaves out what topics hold.
        let queues = it.broker.queue_stats().into_iter().filter(|(source, _)| !source.is_topic());
        queues.map(|(_, stats)| stats.depth).sum::<u64>().into()
    }),
    ("long", "TotalConsumerCount", |it| it.totals().0.consumers.into()),
    ("long", "TotalProducerCount", |it| it.totals().1.into()),
    ("long", "AverageMessageSize", |it| it.totals().0.average_bytes().into()),
    ("long", "MemoryLimit", |it| it.broker.memory_usage().limit_bytes.into()),
    ("int", "MemoryPercentUsage", |it| it.broker.memory_usage().percent().into()),
    ("long", "StoreLimit", |it| it.broker.store_figures().store.limit_bytes.unwrap_or(0).into()),
    ("int", "StorePercentUsage", |it| it.broker.store_figures().store.percent().into()),
    ("long", "TempLimit", |it| it.temporary().limit_bytes.unwrap_or(0).into()),
    ("int", "TempPercentUsage", |it| it.temporary().percent().into()),
    ("int", "TotalQueuesCount", |it| it.of_type("Queue").count().into()),
    ("int", "TotalTopicsCount", |it| it.of_type("Topic").count().into()),
    ("int", "TotalTemporaryQueuesCount", |it| it.of_type("TempQueue").count().into()),
    ("int", "TotalTemporaryTopicsCount", |it| it.of_type("TempTopic").count().into()),
    ("ObjectName[]", "Queues", |it| it.names("Queue")),
    ("ObjectName[]", "Topics", |it| it.names("Topic")),
    ("ObjectName[]", "TemporaryQueues", |it| it.names("TempQueue")),
    ("ObjectName[]", "TemporaryTopics", |it| it.names("TempTopic")),
    ("ObjectName[]", "QueueSubscribers", |it| it.subscribers("Queue", |_| true)),
    ("ObjectName[]", "TopicSubscribers", |it| it.subscribers("Topic", |it| it.durable.is_none())),
    ("ObjectName[]", "DurableTopicSubscribers", |it| {
        it.subscribers("Topic", |it| it.durable.is_some() && it.consumer.is_some())
    }),
    ("ObjectName[]", "InactiveDurableTopicSubscribers", |it| {
        it.subscribers("Topic", |it| it.consumer.is_none())
    }),
    ("ObjectName[]", "TemporaryQueueSubscribers", |it| it.subscribers("TempQueue", |_| true)),
    ("ObjectName[]", "TemporaryTopicSubscribers", |it| it.subscribers("TempTopic", |_| true)),
    ("ObjectName", "JMSJobScheduler", |it| {
        it.broker.has_scheduler().then(|| reference(&naming::of_scheduler(&it.broker))).into()
    }),
    ("Map", "TransportConnectors", |it| {
        it.broker.acceptors().iter().map(|it| (it.name.clone(), it.url.clone())).collect()
    }),
];

const BROKER: Class<View> = Class {
    name: "org.apache.activemq.broker.jmx.BrokerView",
    attributes: &[ATTRIBUTES],
    operations: &[
        "String getTransportConnectorByType(String type)
         CompositeData[] browseQueue(String name)",
        "void addQueue(String name)
         void addTopic(String name)
         void removeQueue(String name)
         void removeTopic(String name)
         void destroyDurableSubscriber(String clientId, String subscriberName)",
    ],
    call: View::call,
};

type Connector = (Arc<Broker>, Arc<Acceptor>);

const CONNECTOR: Class<Connector> = Class {
    name: "org.apache.activemq.broker.jmx.ConnectorView",
    attributes: &[&[
        ("String", "Name", |(_, it)| it.name.as_str().into()),
        ("String", "BrokerName", |(broker, _)| broker.name().into()),
        ("String", "URI", |(_, it)| it.url.as_str().into()),
        ("boolean", "Started", |(broker, _)| (!broker.is_stopping()).into()),
        ("int", "ConnectionCount", |(_, it)| (it.connections)().into()),
    ]],
    operations: &["int connectionCount()"],
    call: |(_, it), _, _| Ok((it.connections)().into()),
};

pub(super) fn offer(active: &Active, root: &ObjectName, search: &mut Search) -> Result<(), Fault> {
    let broker = || Arc::clone(&active.broker);
    let view = View { broker: broker(), totals: OnceCell::new(), destinations: OnceCell::new() };
    search.offer(root.clone(), || Some(Instance(&BROKER, view)))?;
    for acceptor in active.broker.acceptors() {
        let name = root.clone().with("connector", "clientConnectors");
        let name = name.with("connectorName", naming::encode(&acceptor.name));
        search.offer(name, || Some(Instance(&CONNECTOR, (broker(), acceptor))))?;
    }
    Ok(())
}

impl View {
    fn totals(&self) -> &(QueueStats, u64) {
        self.totals.get_or_init(|| self.broker.totals())
    }

    fn temporary(&self) -> Usage {
        self.broker.store_figures().temporary.unwrap_or_default()
    }

    fn of_type(&self, kind: &'static str) -> impl Iterator<Item = &Target> {
        let all = self.destinations.get_or_init(|| self.broker.destinations());
        all.iter().filter(move |it| naming::type_of(it) == kind)
    }

    fn names(&self, kind: &'static str) -> Json {
        self.of_type(kind).map(|it| reference(&naming::of_destination(&self.broker, it))).collect()
    }

    fn subscribers(&self, kind: &'static str, is_wanted: fn(&Subscriber) -> bool) -> Json {
        let of_one = |target| {
            let wanted = self.broker.subscribers(target).into_iter().filter(is_wanted);
            wanted.map(move |it| reference(&naming::of_subscriber(&self.broker, target, &it)))
        };
        self.of_type(kind).flat_map(of_one).collect()
    }

    fn call(&self, operation: &str, arguments: &[Json]) -> Result<Json, Fault> {
        let broker = &self.broker;
        let texts: Option<Vec<&str>> = arguments.iter().map(Json::as_str).collect();
        let destination = |name| match operation.ends_with("Topic") {
            true => Destination::multicast(name),
            false => Destination::anycast(name),
        };
        match (operation, &texts.unwrap_or_default()[..]) {
            ("getTransportConnectorByType", [scheme]) => {
                let (all, start) = (broker.acceptors(), format!("{scheme}://"));
                Ok(all.iter().map(|it| &*it.url).find(|url| url.starts_with(&start)).into())
            }
            ("browseQueue", [name]) => {
                messages::call(broker, &jms_queue(broker, name)?, "browse", &[])
            }
            ("addQueue" | "addTopic", [name]) => {
                change(broker, |client| client.create_destination(&destination(name)).map(drop))
            }
            ("removeQueue" | "removeTopic", [name]) => {
                change(broker, |client| client.delete_destination(&destination(name)))
            }
            ("destroyDurableSubscriber", [client_id, name]) => change(broker, |client| {
                let unknown = || BrokerError::UnknownSubscription(name.to_string());
                client
                    .delete_queue(&broker.durable_queue_name(client_id, name).ok_or_else(unknown)?)
            }),
            _ => Err(null_argument(operation)),
        }
    }
}

/// It returns once the change is durable.
pub(super) fn change(
    broker: &Arc<Broker>,
    change: impl FnOnce(&mut Client) -> Result<(), BrokerError>,
) -> Result<Json, Fault> {
    change(&mut broker.connect_trusted("management".to_owned()))?;
    crate::errands::wait(Errand::sync(broker)?)?;
    Ok(Json::Null)
}
