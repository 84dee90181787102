//! The names of Artemis's Prometheus plugin. In each list they are followed by those that only
//! jmx_exporter's example rules give.

use ferrymq_broker::{AddressFigures, Broker, Verdicts};

use super::scrape::{Queue, Whole, limit_bytes, percent};
use super::table::{ABSENT, Gathering, Metric, Table};

const PREFIX: &str = "artemis_";

const OF_ACTIVITY: &[Metric<bool>] = &[("active", "", |it| (*it).into())];

const OF_BROKER: &[Metric<Whole>] = &[
    ("connection_count", "", |it| it.figures.connections as f64),
    ("total_connection_count", "", |it| it.figures.total_connections as f64),
    ("session_count", "", |it| it.figures.sessions as f64),
    ("total_session_count", "", |it| it.figures.total_sessions as f64),
    ("address_memory_usage", "", |it| it.memory.used_bytes as f64),
    ("address_memory_usage_percentage", "", |it| percent(it.memory)),
    ("disk_store_usage", "", |it| it.figures.disk_share),
    ("replica_sync", "", |_| 0.0),
    ("global_max_size", "", |it| limit_bytes(it.memory)),
    ("max_disk_usage", "", |it| it.max_disk_usage_percent.map_or(-1.0, f64::from)),
    ("total_message_count", "", |it| it.figures.queues.depth as f64 + it.jobs as f64),
    ("total_messages_added", "", |it| it.figures.queues.enqueued as f64),
    ("total_messages_acknowledged", "", |it| it.figures.queues.acknowledged as f64),
    ("total_consumer_count", "", |it| it.figures.queues.consumers as f64),
];

/// Of logins, and of rights.
const OF_RESULT: &[Metric<[u64; 2]>] = &[
    ("authentication_count", "", |it| it[0] as f64),
    ("authorization_count", "", |it| it[1] as f64),
];

pub(super) const OF_ADDRESS: &[Metric<AddressFigures>] = &[
    ("routed_message_count", "", |it| it.routed as f64),
    ("unrouted_message_count", "", |it| it.info.unrouted as f64),
    ("address_size", "", |it| it.queues.memory_bytes as f64),
    // A backlog is in the store's one log, so there are no pages to count.
    ("number_of_pages", "", |_| 0.0),
    ("limit_percent", "", |it| it.limit_percent as f64),
    ("un_routed_message_count", "", |it| it.info.unrouted as f64),
    ("address_limit_percent", "", |it| it.limit_percent as f64),
    ("number_of_messages", "", |it| it.messages as f64),
];

pub(super) const OF_QUEUE: &[Metric<Queue>] = &[
    ("message_count", "", |it| it.figures.all.count as f64),
    ("durable_message_count", "", |it| it.figures.all.durable_count as f64),
    ("persistent_size", "", |it| it.figures.all.size_bytes as f64),
    ("durable_persistent_size", "", |it| it.figures.all.durable_bytes as f64),
    ("delivering_message_count", "", |it| it.figures.delivering.count as f64),
    ("delivering_durable_message_count", "", |it| it.figures.delivering.durable_count as f64),
    ("delivering_persistent_size", "", |it| it.figures.delivering.size_bytes as f64),
    ("delivering_durable_persistent_size", "", |it| it.figures.delivering.durable_bytes as f64),
    ("scheduled_message_count", "", |it| it.figures.scheduled.count as f64),
    ("scheduled_durable_message_count", "", |it| it.figures.scheduled.durable_count as f64),
    ("scheduled_persistent_size", "", |it| it.figures.scheduled.size_bytes as f64),
    ("scheduled_durable_persistent_size", "", |it| it.figures.scheduled.durable_bytes as f64),
    ("messages_added", "", |it| it.figures.info.stats.enqueued as f64),
    ("messages_acknowledged", "", |it| it.figures.info.stats.acknowledged as f64),
    ("messages_killed", "", |it| it.figures.info.stats.rejected as f64),
    ("messages_expired", "", |it| it.figures.info.stats.expired as f64),
    ("consumer_count", "", |it| it.figures.info.stats.consumers as f64),
    ("delivering_count", "", |it| it.figures.delivering.count as f64),
    ("delivering_size", "", |it| it.figures.delivering.size_bytes as f64),
    ("scheduled_count", "", |it| it.figures.scheduled.count as f64),
    ("scheduled_size", "", |it| it.figures.scheduled.size_bytes as f64),
    ("max_consumers", "", |it| it.figures.info.policy.kind.max_consumers.map_or(-1.0, f64::from)),
    ("paused", "", |it| it.figures.info.is_paused.into()),
    ("first_message_age", "", |it| match it.figures.info.stats.depth {
        0 => ABSENT,
        _ => it.oldest_age_ms as f64,
    }),
];

pub(super) fn of_activity(labels: &[(&str, &str)], is_active: bool) -> Table {
    Gathering::new(PREFIX, OF_ACTIVITY).with(labels, &is_active).table
}

pub(super) fn of_broker(broker: &Broker, whole: &Whole) -> [Table; 3] {
    let name = ("broker", broker.name());
    let verdicts: [Verdicts; 2] = [whole.figures.logins, whole.figures.rights];
    let results = Gathering::new(PREFIX, OF_RESULT)
        .with(&[name, ("result", "success")], &verdicts.map(|it| it.allowed))
        .with(&[name, ("result", "failure")], &verdicts.map(|it| it.refused));
    [
        of_activity(&[name], !broker.is_stopping()),
        Gathering::new(PREFIX, OF_BROKER).with(&[name], whole).table,
        results.table,
    ]
}
