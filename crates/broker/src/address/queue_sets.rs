//! Finds the queues of a consumer that names several, or a wildcard.

use std::sync::Arc;

use ferrymq_message::Destination;

use super::{Table, check_name};
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::{Pool, QueueHandle};
use crate::{Broker, BrokerError};

impl Table {
    /// From now on, each new queue that one of `names` matches joins the pool.
    pub fn watch_queues(&mut self, broker: &Broker, names: &[&str], pool: &Arc<Pool>) {
        let patterns = names.iter().filter(|name| self.spans_queues(broker, name));
        let patterns: Vec<String> = patterns.map(ToString::to_string).collect();
        if !patterns.is_empty() {
            self.queue_wildcards.push((patterns, Arc::clone(pool)));
        }
    }

    /// A wildcard that has anycast queues of its own gets copies, and a consumer of it takes those.
    fn spans_queues(&self, broker: &Broker, name: &str) -> bool {
        broker.is_wildcard(name) && !self.has_anycast_wildcard(name)
    }

    pub fn stop_watching_queues(&mut self, pool: &Arc<Pool>) {
        self.queue_wildcards.retain(|(_, known)| !Arc::ptr_eq(known, pool));
    }
}

impl Broker {
    /// Creates those that are named without a wildcard.
    pub(crate) fn find_queues(
        &self,
        table: &mut Table,
        names: &[&str],
    ) -> Result<Vec<Arc<QueueHandle>>, BrokerError> {
        let mut queues = Vec::new();
        for name in names {
            check_name(name)?;
            let (destination, is_pattern) =
                (Destination::anycast(name), table.spans_queues(self, name));
            if !is_pattern || self.is_virtual_consumer(name) {
                queues.extend(self.create(table, &destination)?.0.own_queue());
            }
            if is_pattern {
                let matching = table
                    .lasting
                    .iter()
                    .filter(|(it, _)| !it.is_topic() && self.reaches(name, &it.address));
                queues.extend(matching.filter_map(|(_, address)| address.own_queue()));
            }
        }
        queues.sort_by_key(|queue| queue.id());
        queues.dedup_by_key(|queue| queue.id());
        Ok(queues)
    }

    fn reaches(&self, pattern: &str, queue: &str) -> bool {
        self.matches(pattern, queue) && self.may_span(pattern, queue)
    }

    pub(super) fn attach_wildcard_consumers(&self, table: &Table, queue: &Arc<QueueHandle>) {
        let (name, mut effects) = (&queue.binding.destination.address, Effects::default());
        for (patterns, pool) in &table.queue_wildcards {
            if patterns.iter().any(|it| self.reaches(it, name)) {
                pool.join(queue, now(), &mut effects);
            }
        }
        // An empty queue has no other effects.
        self.set_timers(&mut effects);
    }
}
