//! The names that jmx_exporter's example rules give to the attributes of Classic's MBeans.

use ferrymq_broker::{Broker, DestinationFigures, QueueStats, Usage};

use super::scrape::{Whole, percent, ratio};
use super::table::{Gathering, Metric, Table};

const OF_BROKER: &[Metric<Whole>] = &[
    ("connections", "", |it| it.figures.connections as f64),
    ("connections_total", "", |it| it.figures.total_connections as f64),
    ("memory_usage_ratio", "", |it| ratio(it.memory)),
    ("store_usage_ratio", "", |it| ratio(it.store)),
    ("temp_usage_ratio", "", |it| ratio(it.spool)),
];

/// With the count of producers. A message for a topic arrives once.
const OF_TOTALS: &[Metric<(QueueStats, u64)>] = &[
    ("consumer_total", "", |it| it.0.consumers as f64),
    ("producer_total", "", |it| it.1 as f64),
    ("enqueue_total", "", |it| it.0.enqueued as f64),
    ("dequeue_total", "", |it| it.0.dequeued() as f64),
];

/// Classic leaves out what topics hold.
const OF_QUEUES: &[Metric<u64>] = &[("message_total", "", |it| *it as f64)];

const OF_DESTINATION: &[Metric<DestinationFigures>] = &[
    ("queue_size", "", |it| it.census.stats.depth as f64),
    ("enqueue_count", "", |it| it.census.stats.enqueued as f64),
    ("dequeue_count", "", |it| it.census.stats.dequeued() as f64),
    ("dispatch_count", "", |it| it.census.stats.dispatched as f64),
    ("expired_count", "", |it| it.census.stats.expired as f64),
    ("in_flight_count", "", |it| it.census.stats.in_flight as f64),
    ("consumer_count", "", |it| it.census.stats.consumers as f64),
    ("producer_count", "", |it| it.census.producers as f64),
    ("memory_usage_byte_count", "", |it| it.census.stats.memory_bytes as f64),
    ("memory_limit", "", |it| it.memory_limit_bytes as f64),
    ("memory_percent_usage", "", |it| {
        let (used_bytes, limit_bytes) = (it.census.stats.memory_bytes, it.memory_limit_bytes);
        percent(Usage { used_bytes, limit_bytes: Some(limit_bytes) })
    }),
    ("store_message_size", "", |it| it.stored_bytes as f64),
    ("average_message_size", "", |it| {
        (it.census.stats.enqueued_bytes / it.census.stats.enqueued.max(1)) as f64
    }),
    ("average_enqueue_time", "", |it| it.census.stats.waits.average_ms()),
    ("min_enqueue_time", "", |it| it.census.stats.waits.shortest_ms.unwrap_or(0) as f64),
    ("max_enqueue_time", "", |it| it.census.stats.waits.longest_ms.unwrap_or(0) as f64),
];

pub(super) fn of_broker(broker: &Broker, whole: &Whole) -> [Table; 3] {
    let queues = broker.queue_stats().into_iter().filter(|(source, _)| !source.is_topic());
    let depth: u64 = queues.map(|(_, stats)| stats.depth).sum();
    [
        Gathering::new("activemq_", OF_QUEUES).with(&[], &depth).table,
        Gathering::new("activemq_", OF_BROKER).with(&[], whole).table,
        Gathering::new("activemq_", OF_TOTALS).with(&[], &broker.totals()).table,
    ]
}

pub(super) fn of_destinations(broker: &Broker) -> [Table; 2] {
    let mut gatherings =
        ["activemq_queue_", "activemq_topic_"].map(|prefix| Gathering::new(prefix, OF_DESTINATION));
    for target in broker.destinations().iter().filter(|it| !it.is_temporary) {
        if let Some(figures) = broker.destination_figures(target) {
            let gathering = &mut gatherings[usize::from(target.destination.is_topic())];
            gathering.add(&[("destination", &target.destination.address)], &figures);
        }
    }
    gatherings.map(|it| it.table)
}
