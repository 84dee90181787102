//! Each resource's attributes, by the names of Artemis's getters.

use std::sync::Arc;

use ferrymq_broker::{Acceptor, AddressFigures, Broker, Lifespan, QueueFigures, QueueInfo};
use ferrymq_message::RoutingType;
use serde_json::{Map, Value as Json, json};

use super::Resource;

type Attributes = Map<String, Json>;

/// A name may start with a capital or not.
pub(super) fn read(broker: &Broker, resource: Resource<'_>, name: &str) -> Option<Json> {
    let all = of(broker, resource, &[name.to_owned()])?;
    all.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// At least those that are `wanted`, or else all.
pub(super) fn of(broker: &Broker, resource: Resource<'_>, wanted: &[String]) -> Option<Attributes> {
    Some(object(match resource {
        Resource::Broker => return Some(some_of_broker(broker, wanted)),
        Resource::Address(name) => of_address(&broker.address_figures(name)?),
        Resource::Queue(name) => of_queue(&broker.queue_figures(name)?),
        Resource::Acceptor(name) => {
            of_acceptor(broker.acceptors().iter().find(|it| it.name == name)?)
        }
    }))
}

fn object(json: Json) -> Attributes {
    if let Json::Object(all) = json { all } else { Map::new() }
}

/// Each part costs more than the one before, and is made only if something is still wanted.
fn some_of_broker(broker: &Broker, wanted: &[String]) -> Attributes {
    let mut all = Map::new();
    for part in [state_of_broker, totals_of_broker, names_in_broker] {
        all.extend(object(part(broker)));
        let is_there = |name: &String| all.keys().any(|it| it.eq_ignore_ascii_case(name));
        if !wanted.is_empty() && wanted.iter().all(is_there) {
            break;
        }
    }
    all
}

pub(super) fn routing_name(routing: RoutingType) -> &'static str {
    if routing == RoutingType::Anycast { "ANYCAST" } else { "MULTICAST" }
}

fn state_of_broker(broker: &Broker) -> Json {
    let acceptor = |it: &Arc<Acceptor>| json!({ "name": it.name, "params": parameters(it) });
    json!({
        "name": broker.name(),
        "version": env!("CARGO_PKG_VERSION"),
        "nodeID": crate::envelope::print_node(broker),
        "started": true,
        "active": !broker.is_stopping(),
        "backup": false,
        "replicaSync": false,
        "uptime": broker.uptime_in_words(),
        "uptimeMillis": broker.uptime_ms(),
        "currentTimeMillis": super::now_ms(),
        "persistenceEnabled": broker.is_persistent(),
        "managementAddress": broker.management_address(),
        "managementNotificationAddress": broker.settings().notification_address,
        "acceptorsAsJSON": broker.acceptors().iter().map(acceptor).collect::<Json>().to_string(),
    })
}

fn names_in_broker(broker: &Broker) -> Json {
    let (queues, addresses) = (broker.queue_names(), broker.address_names());
    json!({
        "queueCount": queues.len(),
        "queueNames": queues,
        "addressCount": addresses.len(),
        "addressNames": addresses,
    })
}

fn of_acceptor(acceptor: &Acceptor) -> Json {
    json!({ "name": acceptor.name, "started": true, "parameters": parameters(acceptor) })
}

fn parameters(acceptor: &Acceptor) -> Json {
    let (scheme, address) = acceptor.url.split_once("://").unwrap_or_default();
    match address.rsplit_once(':') {
        Some((host, port)) => json!({ "scheme": scheme, "host": host, "port": port }),
        None => json!({ "scheme": scheme, "host": address }),
    }
}

fn totals_of_broker(broker: &Broker) -> Json {
    let it = broker.figures();
    json!({
        "addressMemoryUsage": it.memory_used_bytes,
        "addressMemoryUsagePercentage": it.memory_used_bytes * 100 / it.memory_limit_bytes.max(1),
        "globalMaxSize": it.memory_limit_bytes,
        "maxDiskUsage": broker.settings().max_disk_usage_percent.map_or(-1, i32::from),
        "diskStoreUsage": it.disk_share,
        "connectionCount": it.connections,
        "totalConnectionCount": it.total_connections,
        "sessionCount": it.sessions,
        "totalSessionCount": it.total_sessions,
        "authenticationSuccessCount": it.logins.allowed,
        "authenticationFailureCount": it.logins.refused,
        "authorizationSuccessCount": it.rights.allowed,
        "authorizationFailureCount": it.rights.refused,
        "totalMessageCount": it.queues.depth + broker.job_count() as u64,
        "totalMessagesAdded": it.queues.enqueued,
        "totalMessagesAcknowledged": it.queues.acknowledged,
        "totalConsumerCount": it.queues.consumers,
    })
}

/// A backlog is in the store's one log, so there are no pages to count.
pub(super) fn of_address(figures: &AddressFigures) -> Json {
    let AddressFigures { info, queues, routed, messages, limit_percent } = figures;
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
        "addressLimitPercent": limit_percent,
        "numberOfMessages": messages,
        "messageCount": messages,
        "routedMessageCount": routed,
        "unroutedMessageCount": info.unrouted,
        "numberOfPages": 0,
        "numberOfBytesPerPage": 0,
    })
}

pub(super) fn of_queue(QueueFigures { info, all, delivering, scheduled }: &QueueFigures) -> Json {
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
        "paused": info.is_paused,
        "consumerCount": stats.consumers,
        "messageCount": all.count,
        "persistentSize": all.size_bytes,
        "durableMessageCount": all.durable_count,
        "durablePersistentSize": all.durable_bytes,
        "deliveringCount": delivering.count,
        "deliveringSize": delivering.size_bytes,
        "durableDeliveringCount": delivering.durable_count,
        "durableDeliveringSize": delivering.durable_bytes,
        "scheduledCount": scheduled.count,
        "scheduledSize": scheduled.size_bytes,
        "durableScheduledCount": scheduled.durable_count,
        "durableScheduledSize": scheduled.durable_bytes,
        "messagesAdded": stats.enqueued,
        "messagesAcknowledged": stats.acknowledged,
        "messagesAcked": stats.acknowledged,
        "messagesExpired": stats.expired,
        "messagesKilled": stats.rejected,
    })
}
