//! Each resource's attributes, by the names of Artemis's getters.

use ferrymq_broker::{AddressFigures, Broker, Glimpse, Lifespan, QueueInfo};
use ferrymq_message::{Body, RoutingType, Value};
use serde_json::{Value as Json, json};

use super::Resource;
use crate::conversion::unix_ms;

/// A name may start with a capital or not.
pub(super) fn read(broker: &Broker, resource: Resource<'_>, name: &str) -> Option<Json> {
    let all = match resource {
        Resource::Broker => of_broker(broker, name),
        Resource::Address(name) => of_address(&broker.address_figures(name)?),
        Resource::Queue(name) => of_queue(&broker.queue_info(name)?),
    };
    let Json::Object(all) = all else { return None };
    all.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

pub(super) fn routing_name(routing: RoutingType) -> &'static str {
    if routing == RoutingType::Anycast { "ANYCAST" } else { "MULTICAST" }
}

/// The lists are long, and are made only for whoever asks for them.
fn of_broker(broker: &Broker, wanted: &str) -> Json {
    let (it, wants_names) = (broker.figures(), wanted.ends_with("Names"));
    json!({
        "name": broker.name(),
        "version": env!("CARGO_PKG_VERSION"),
        "nodeID": crate::envelope::print_node(broker),
        "started": true,
        "active": !broker.is_stopping(),
        "replicaSync": false,
        "addressMemoryUsage": it.memory_used_bytes,
        "addressMemoryUsagePercentage": it.memory_used_bytes * 100 / it.memory_limit_bytes.max(1),
        "globalMaxSize": it.memory_limit_bytes,
        "maxDiskUsage": 100,
        "diskStoreUsage": it.store_limit_bytes.map_or(0.0, |limit| it.store_used_bytes as f64 / limit.max(1) as f64),
        "connectionCount": it.connections,
        "totalConnectionCount": it.total_connections,
        "totalMessageCount": it.queues.depth,
        "totalMessagesAdded": it.queues.enqueued,
        "totalMessagesAcknowledged": it.queues.acknowledged,
        "totalConsumerCount": it.queues.consumers,
        "queueNames": wants_names.then(|| broker.queue_names()),
        "addressNames": wants_names.then(|| broker.address_names()),
    })
}

/// A backlog is in the store's one log, so there are no pages to count.
pub(super) fn of_address(AddressFigures { info, queues, routed }: &AddressFigures) -> Json {
    let types = [RoutingType::Anycast, RoutingType::Multicast].into_iter();
    let types = types.filter(|it| info.definition.supports(*it)).map(routing_name);
    json!({
        "name": info.definition.name,
        "address": info.definition.name,
        "routingTypes": types.collect::<Vec<_>>(),
        "autoCreated": info.definition.is_auto_created,
        "queueNames": info.queues,
        "queueCount": info.queues.len(),
        "addressSize": queues.memory_bytes,
        "numberOfMessages": queues.depth,
        "messageCount": queues.depth,
        "routedMessageCount": routed,
        "unroutedMessageCount": info.unrouted,
        "numberOfPages": 0,
        "numberOfBytesPerPage": 0,
    })
}

pub(super) fn of_queue(info: &QueueInfo) -> Json {
    let QueueInfo { definition, policy, stats, .. } = info;
    let kind = &policy.kind;
    json!({
        "id": info.id,
        "name": definition.name,
        "address": definition.address,
        "routingType": routing_name(definition.routing),
        "filter": definition.filter,
        "durable": definition.lifespan == Lifespan::Durable,
        "temporary": matches!(definition.lifespan, Lifespan::Connection | Lifespan::Consumers),
        "autoCreated": definition.is_auto_created,
        "autoDelete": info.is_auto_deleted(),
        "configurationManaged": info.is_configured,
        "maxConsumers": kind.max_consumers.map_or(-1, i64::from),
        "purgeOnNoConsumers": kind.purges_without_consumers,
        "exclusive": policy.are_all_consumers_exclusive,
        "lastValue": kind.last_value_key.is_some(),
        "lastValueKey": kind.last_value_key,
        "ringSize": kind.ring_size.map_or(-1, u64::cast_signed),
        "enabled": kind.is_enabled,
        "consumerCount": stats.consumers,
        "messageCount": stats.depth,
        "deliveringCount": stats.in_flight,
        "messagesAdded": stats.enqueued,
        "messagesAcknowledged": stats.acknowledged,
        "messagesAcked": stats.acknowledged,
        "messagesExpired": stats.expired,
        "messagesKilled": stats.rejected,
    })
}

pub(super) fn of_message(glimpse: &Glimpse) -> Json {
    let message = &glimpse.message;
    let properties = message.properties.iter().map(|(name, value)| (name.clone(), of_value(value)));
    json!({
        "messageID": glimpse.id.0.to_string(),
        "userID": message.id,
        "address": message.destination.as_ref().map(|it| &*it.destination.address),
        "durable": message.header.durable,
        "priority": message.header.priority.level(),
        "timestamp": unix_ms(message.timestamp),
        "expiration": unix_ms(message.header.expires_at),
        "redelivered": glimpse.delivery_count > 0,
        "largeMessage": glimpse.is_large,
        "persistentSize": glimpse.size_bytes,
        "properties": properties.collect::<serde_json::Map<_, _>>(),
        "text": if let Body::Text(text) = &message.body { Some(text) } else { None },
    })
}

fn of_value(value: &Value) -> Json {
    const MAX_CHARACTERS: usize = 256;
    match value {
        Value::Bool(it) => (*it).into(),
        Value::Float(it) => (*it).into(),
        Value::Double(it) => (*it).into(),
        Value::Char(it) => String::from_utf16_lossy(&[*it]).into(),
        Value::Text(it) => it.chars().take(MAX_CHARACTERS).collect::<String>().into(),
        Value::Bytes(it) => it.iter().take(MAX_CHARACTERS).map(|byte| byte.cast_signed()).collect(),
        other => other.as_integer().into(),
    }
}
