//! The gauges of Artemis's Prometheus plugin, in Prometheus's text format.

use std::fmt::Write;

use ferrymq_broker::Broker;
use serde_json::Value as Json;

use super::attributes::{of_address, of_broker, of_queue};

/// Of each, addresses and queues. It bounds the text, which is made whole.
const MAX_LISTED: usize = 10_000;

/// Each gauge's name after `artemis_`, and its attribute.
type Gauges = [(&'static str, &'static str)];

const OF_BROKER: &Gauges = &[
    ("connection_count", "connectionCount"),
    ("total_connection_count", "totalConnectionCount"),
    ("session_count", "sessionCount"),
    ("total_session_count", "totalSessionCount"),
    ("address_memory_usage", "addressMemoryUsage"),
    ("address_memory_usage_percentage", "addressMemoryUsagePercentage"),
    ("disk_store_usage", "diskStoreUsage"),
    ("replica_sync", "replicaSync"),
    ("active", "active"),
];

const OF_ADDRESS: &Gauges = &[
    ("routed_message_count", "routedMessageCount"),
    ("unrouted_message_count", "unroutedMessageCount"),
    ("address_size", "addressSize"),
    ("number_of_pages", "numberOfPages"),
    ("limit_percent", "addressLimitPercent"),
];

const OF_QUEUE: &Gauges = &[
    ("message_count", "messageCount"),
    ("durable_message_count", "durableMessageCount"),
    ("persistent_size", "persistentSize"),
    ("durable_persistent_size", "durablePersistentSize"),
    ("delivering_message_count", "deliveringCount"),
    ("delivering_durable_message_count", "durableDeliveringCount"),
    ("delivering_persistent_size", "deliveringSize"),
    ("delivering_durable_persistent_size", "durableDeliveringSize"),
    ("scheduled_message_count", "scheduledCount"),
    ("scheduled_durable_message_count", "durableScheduledCount"),
    ("scheduled_persistent_size", "scheduledSize"),
    ("scheduled_durable_persistent_size", "durableScheduledSize"),
    ("messages_added", "messagesAdded"),
    ("messages_acknowledged", "messagesAcknowledged"),
    ("messages_killed", "messagesKilled"),
    ("messages_expired", "messagesExpired"),
    ("consumer_count", "consumerCount"),
];

pub fn prometheus_metrics(broker: &Broker) -> String {
    let own = format!("broker=\"{}\"", escape(broker.name()));
    let label = |name: &str, value: &Json| {
        format!("{name}=\"{}\"", escape(value.as_str().unwrap_or_default()))
    };
    let (addresses, queues) = (broker.address_names(), broker.queue_names());
    let mut text = String::new();
    let attributes = of_broker(broker, "");
    for name in ["authentication", "authorization"] {
        let _ = writeln!(text, "# TYPE artemis_{name}_count gauge");
        for (result, part) in [("success", "Success"), ("failure", "Failure")] {
            let count = &attributes[format!("{name}{part}Count")];
            let _ = writeln!(text, "artemis_{name}_count{{{own},result=\"{result}\"}} {count}");
        }
    }
    write(&mut text, OF_BROKER, [attributes], |_| own.clone());
    let each = addresses.iter().take(MAX_LISTED).filter_map(|it| broker.address_figures(it));
    write(&mut text, OF_ADDRESS, each.map(|it| of_address(&it)), |it| {
        format!("{},{own}", label("address", &it["address"]))
    });
    let each = queues.iter().take(MAX_LISTED).filter_map(|it| broker.queue_figures(it));
    write(&mut text, OF_QUEUE, each.map(|it| of_queue(&it)), |it| {
        format!("{},{own},{}", label("address", &it["address"]), label("queue", &it["name"]))
    });
    let unlisted =
        addresses.len().saturating_sub(MAX_LISTED) + queues.len().saturating_sub(MAX_LISTED);
    text + &format!("# TYPE ferrymq_unlisted gauge\nferrymq_unlisted{{{own}}} {unlisted}\n")
}

/// The format wants all the lines of one gauge together.
fn write(
    text: &mut String,
    gauges: &Gauges,
    resources: impl IntoIterator<Item = Json>,
    labels: impl Fn(&Json) -> String,
) {
    let mut groups =
        Vec::from_iter(gauges.iter().map(|(name, _)| format!("# TYPE artemis_{name} gauge\n")));
    for attributes in resources {
        let labels = labels(&attributes);
        for ((name, attribute), group) in gauges.iter().zip(&mut groups) {
            let value = &attributes[attribute];
            let number = value.as_bool().map(f64::from).or(value.as_f64()).unwrap_or(f64::NAN);
            let _ = writeln!(group, "artemis_{name}{{{labels}}} {number}");
        }
    }
    text.extend(groups);
}

fn escape(label: &str) -> String {
    label.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}
