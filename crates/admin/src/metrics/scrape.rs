//! Reads the broker's figures, once for all the names that they go by.

use ferrymq_broker::{
    Broker, BrokerFigures, Lifespan, QueueFigures, QueueStats, ReloadCounts, Usage,
};
use ferrymq_message::RoutingType;

use super::table::{ABSENT, Gathering, Table};
use super::{Wish, artemis, classic, own};
use crate::stage::Active;

/// Of the broker as a whole.
pub(super) struct Whole {
    pub figures: BrokerFigures,
    pub traffic: QueueStats,
    pub producers: usize,
    pub blocked_producers: usize,
    pub is_store_full: bool,
    pub memory: Usage,
    pub store: Usage,
    pub spool: Usage,
    pub jobs: usize,
    pub reloads: ReloadCounts,
    pub max_disk_usage_percent: Option<u8>,
    pub started_at_ms: u64,
    pub tally: Tally,
}

/// What is counted on the way through the queues.
#[derive(Default)]
pub(super) struct Tally {
    pub queues: u64,
    pub stuck_queues: u64,
    pub dead_letters: u64,
    pub oldest_age_ms: u64,
}

pub(super) struct Queue {
    pub figures: QueueFigures,
    pub is_stuck: bool,
    /// 0 if it is empty.
    pub oldest_age_ms: u64,
}

pub(super) fn of_absent(wish: &Wish) -> Vec<Table> {
    let mut tables = Vec::new();
    tables.extend(wish.own.then(|| own::of_process(false)).into_iter().flatten());
    tables.extend(wish.artemis.then(|| artemis::of_activity(&[], false)));
    tables
}

pub(super) fn of_active(active: &Active, wish: &Wish) -> Vec<Table> {
    let (broker, mut tables, mut tally) = (&*active.broker, Vec::new(), Tally::default());
    if wish.own || wish.artemis && !wish.is_brief {
        tables.extend(walk(broker, wish, &mut tally));
    }
    let stores = broker.store_figures();
    let whole = Whole {
        figures: broker.figures(),
        traffic: broker.traffic(),
        producers: broker.producers().len(),
        blocked_producers: broker.blocked_connection_count(),
        is_store_full: stores.shortage.is_some(),
        memory: broker.memory_usage(),
        store: stores.store,
        spool: stores.temporary.unwrap_or(Usage { used_bytes: 0, limit_bytes: None }),
        jobs: broker.job_count(),
        reloads: broker.reload_counts(),
        max_disk_usage_percent: broker.settings().max_disk_usage_percent,
        started_at_ms: active.facts.started_at_ms,
        tally,
    };
    if wish.own {
        tables.extend(own::of_process(!broker.is_stopping()));
        tables.extend(own::of_broker(broker, active.facts.store_kind, &whole));
    }
    if wish.artemis {
        tables.extend(artemis::of_broker(broker, &whole));
    }
    if wish.classic {
        tables.extend(classic::of_broker(broker, &whole));
        tables.extend(
            (!wish.is_brief).then(|| classic::of_destinations(broker)).into_iter().flatten(),
        );
    }
    tables
}

/// Through each address and its queues.
fn walk(broker: &Broker, wish: &Wish, tally: &mut Tally) -> [Table; 5] {
    let mut own_queues = Gathering::new("ferrymq_queue_", own::OF_QUEUE);
    let mut own_causes = Gathering::new("ferrymq_queue_", own::OF_CAUSE);
    let mut own_addresses = Gathering::new("ferrymq_address_", own::OF_ADDRESS);
    let mut artemis_queues = Gathering::new("artemis_", artemis::OF_QUEUE);
    let mut artemis_addresses = Gathering::new("artemis_", artemis::OF_ADDRESS);
    let (lists_own, lists_artemis) = (wish.own && !wish.is_brief, wish.artemis && !wish.is_brief);
    let now_ms = crate::history::now_ms();
    // Such a name stands for a queue of the address before the colons.
    for name in broker.address_names().into_iter().filter(|it| !it.contains("::")) {
        let (address, broker_name) = (("address", name.as_str()), ("broker", broker.name()));
        let mut is_temporary = false;
        let figures = broker.visit_address(&name, |figures| {
            let health = broker.health(&figures.info);
            let oldest_age_ms =
                health.oldest_at.map_or(0, |it| now_ms.saturating_sub(it.unix_ms()));
            let row = Queue { figures, is_stuck: health.stuck.is_some(), oldest_age_ms };
            tally.count(&row);
            let definition = &row.figures.info.definition;
            let queue = ("queue", definition.name.as_str());
            if lists_artemis {
                artemis_queues.add(&[address, broker_name, queue], &row);
            }
            // A queue for each request's reply would flood Prometheus with series.
            if definition.lifespan == Lifespan::Connection {
                is_temporary = definition.name == name;
            } else if lists_own {
                let is_anycast = definition.routing == RoutingType::Anycast;
                let routing = ("routing", if is_anycast { "anycast" } else { "multicast" });
                if own_queues.add(&[address, queue, routing], &row)
                    && let Some(cause) = health.stuck
                {
                    own_causes.add(&[address, queue, routing, ("cause", cause.name())], &());
                }
            }
        });
        if let Some(figures) = figures {
            if lists_artemis {
                artemis_addresses.add(&[address, broker_name], &figures);
            }
            if lists_own && !is_temporary {
                own_addresses.add(&[address], &figures);
            }
        }
    }
    [
        own_queues.table,
        own_causes.table,
        own_addresses.table,
        artemis_queues.table,
        artemis_addresses.table,
    ]
}

impl Tally {
    fn count(&mut self, queue: &Queue) {
        self.queues += 1;
        self.stuck_queues += u64::from(queue.is_stuck);
        match queue.figures.info.is_dead_letter_queue {
            true => self.dead_letters += queue.figures.info.stats.depth,
            false => self.oldest_age_ms = self.oldest_age_ms.max(queue.oldest_age_ms),
        }
    }
}

/// From 0 to 1, and 0 without a limit.
pub(super) fn ratio(usage: Usage) -> f64 {
    usage.limit_bytes.map_or(0.0, |it| usage.used_bytes as f64 / it.max(1) as f64)
}

/// A whole number, as both ActiveMQs give it.
pub(super) fn percent(usage: Usage) -> f64 {
    usage.percent() as f64
}

pub(super) fn limit_bytes(usage: Usage) -> f64 {
    usage.limit_bytes.map_or(ABSENT, |it| it as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_percentage_is_not_rounded_down() {
        assert_eq!(percent(Usage { used_bytes: 29, limit_bytes: Some(100) }), 29.0);
    }
}
