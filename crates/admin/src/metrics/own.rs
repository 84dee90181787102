//! FerryMQ's own names. They are public, and keep their meaning in later releases.

use ferrymq_broker::{AddressFigures, Broker, PluginCounts};

use super::scrape::{Queue, Whole, limit_bytes};
use super::table::{Gathering, Metric, Table};

const PREFIX: &str = "ferrymq_";

const OF_PROCESS: &[Metric<bool>] =
    &[("active", "1 while it serves clients; 0 in standby, recovery or a stop.", |it| {
        (*it).into()
    })];
const OF_BUILD: &[Metric<()>] = &[("build_info", "Always 1; see its labels.", |()| 1.0)];
const OF_NAMES: &[Metric<()>] = &[("broker_info", "Always 1; see its labels.", |()| 1.0)];

#[rustfmt::skip]
const OF_BROKER: &[Metric<Whole>] = &[
    ("active_since_seconds", "When it became active, as Unix time.", |it| seconds(it.started_at_ms)),
    ("connections", "Open connections.", |it| it.figures.connections as f64),
    ("connections_opened_total", "Connections that have been opened.", |it| it.figures.total_connections as f64),
    ("consumers", "Consumers of all queues and subscriptions.", |it| it.figures.queues.consumers as f64),
    ("producers", "Open producers.", |it| it.producers as f64),
    ("blocked_producers", "Connections whose sends find no room.", |it| it.blocked_producers as f64),
    ("queues", "Queues and named subscriptions.", |it| it.tally.queues as f64),
    ("stuck_queues", "Queues whose messages will not move until somebody acts.", |it| it.tally.stuck_queues as f64),
    ("messages", "Messages in all queues, those in flight included.", |it| it.figures.queues.depth as f64),
    ("in_flight_messages", "Messages that are delivered and not acknowledged.", |it| it.figures.queues.in_flight as f64),
    ("scheduled_messages", "Scheduled messages that are not due yet.", |it| it.jobs as f64),
    ("dead_letters", "Messages in dead-letter queues.", |it| it.tally.dead_letters as f64),
    ("oldest_message_age_seconds", "Age of the oldest message outside dead-letter queues.", |it| seconds(it.tally.oldest_age_ms)),
    ("enqueued_total", "Messages that have arrived, once for each queue or subscription.", |it| it.traffic.enqueued as f64),
    ("enqueued_bytes_total", "The size of the messages that have arrived.", |it| it.traffic.enqueued_bytes as f64),
    ("acknowledged_total", "Messages that consumers have acknowledged.", |it| it.traffic.acknowledged as f64),
    ("expired_total", "Messages that have expired.", |it| it.traffic.expired as f64),
    ("dead_lettered_total", "Messages that have been given up as undeliverable.", |it| it.traffic.rejected as f64),
    ("memory_used_bytes", "Memory that messages take.", |it| it.memory.used_bytes as f64),
    ("memory_limit_bytes", "Memory that messages may take.", |it| limit_bytes(it.memory)),
    ("store_used_bytes", "What counts against the store's limit.", |it| it.store.used_bytes as f64),
    ("store_limit_bytes", "The store's limit, if it has one.", |it| limit_bytes(it.store)),
    ("store_full", "1 if either store is at its limit, or its disk is full.", |it| it.is_store_full.into()),
    ("temporary_store_used_bytes", "What counts against the temporary store's limit.", |it| it.spool.used_bytes as f64),
    ("temporary_store_limit_bytes", "The temporary store's limit, if it has one.", |it| limit_bytes(it.spool)),
    ("disk_used_ratio", "How much of the store's disk is in use, by anything.", |it| it.figures.disk_share),
    ("logins_total", "Logins that were allowed.", |it| it.figures.logins.allowed as f64),
    ("logins_refused_total", "Logins that were refused.", |it| it.figures.logins.refused as f64),
    ("denials_total", "Requests that were denied for want of a right.", |it| it.figures.rights.refused as f64),
    ("reloads_total", "Reloads of the configuration that succeeded.", |it| it.reloads.succeeded as f64),
    ("reloads_failed_total", "Reloads of the configuration that failed.", |it| it.reloads.failed as f64),
];

const OF_PLUGIN: &[Metric<PluginCounts>] = &[
    ("refusals_total", "Requests that the plugin has refused.", |it| it.refusals as f64),
    ("failures_total", "Calls in which the plugin has failed.", |it| it.failures as f64),
];

pub(super) const OF_ADDRESS: &[Metric<AddressFigures>] =
    &[("unrouted_total", "Messages that no queue has taken.", |it| it.info.unrouted as f64)];

#[rustfmt::skip]
pub(super) const OF_QUEUE: &[Metric<Queue>] = &[
    ("messages", "Its messages, those in flight included.", |it| it.figures.info.stats.depth as f64),
    ("in_flight_messages", "Its messages that are delivered and not acknowledged.", |it| it.figures.info.stats.in_flight as f64),
    ("scheduled_messages", "Messages that are scheduled for it.", |it| it.figures.scheduled.count as f64),
    ("size_bytes", "The size of its messages, scheduled ones included.", |it| it.figures.all.size_bytes as f64),
    ("consumers", "Its consumers.", |it| it.figures.info.stats.consumers as f64),
    ("oldest_message_age_seconds", "Age of its oldest message, or 0.", |it| seconds(it.oldest_age_ms)),
    ("stuck", "1 if its messages will not move until somebody acts.", |it| it.is_stuck.into()),
    ("paused", "1 if it is paused.", |it| it.figures.info.is_paused.into()),
    ("holds_dead_letters", "1 if it is a dead-letter queue.", |it| it.figures.info.is_dead_letter_queue.into()),
    ("enqueued_total", "Messages that have arrived in it.", |it| it.figures.info.stats.enqueued as f64),
    ("acknowledged_total", "Its messages that have been acknowledged.", |it| it.figures.info.stats.acknowledged as f64),
    ("expired_total", "Its messages that have expired.", |it| it.figures.info.stats.expired as f64),
    ("dead_lettered_total", "Its messages that have been given up as undeliverable.", |it| it.figures.info.stats.rejected as f64),
    ("dropped_total", "Its messages that a limit or a newer value has displaced.", |it| it.figures.info.stats.dropped as f64),
];

pub(super) const OF_CAUSE: &[Metric<()>] =
    &[("stuck_cause", "Is there, as 1, while the queue is stuck; see its label.", |()| 1.0)];

fn seconds(ms: u64) -> f64 {
    ms as f64 / 1000.0
}

pub(super) fn of_process(is_active: bool) -> [Table; 2] {
    let version = [("version", env!("CARGO_PKG_VERSION"))];
    [
        Gathering::new(PREFIX, OF_PROCESS).with(&[], &is_active).table,
        Gathering::new(PREFIX, OF_BUILD).with(&version, &()).table,
    ]
}

pub(super) fn of_broker(broker: &Broker, store_kind: &str, whole: &Whole) -> [Table; 3] {
    let mut plugins = Gathering::new("ferrymq_plugin_", OF_PLUGIN);
    let mut counts = broker.plugin_counts();
    counts.sort_by(|one, other| one.name.cmp(&other.name));
    for namesakes in counts.chunk_by(|one, other| one.name == other.name) {
        let sum = |count: fn(&PluginCounts) -> u64| namesakes.iter().map(count).sum();
        let (refusals, failures) = (sum(|it| it.refusals), sum(|it| it.failures));
        let sum = PluginCounts { name: namesakes[0].name.clone(), refusals, failures };
        plugins.add(&[("plugin", &sum.name)], &sum);
    }
    let names = [("broker", broker.name()), ("node_id", broker.node_id()), ("store", store_kind)];
    [
        Gathering::new(PREFIX, OF_NAMES).with(&names, &()).table,
        Gathering::new(PREFIX, OF_BROKER).with(&[], whole).table,
        plugins.table,
    ]
}
