//! Deleting a destination: with its messages when a client asks, or when it has been unused.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::{Destination, Timestamp};

use super::{Address, Bound, Table};
use crate::effects::Effects;
use crate::queue::Queue;
use crate::{Broker, BrokerError, Change};

impl Address {
    pub(super) fn check_unused(&self) -> Result<(), BrokerError> {
        let destination = &self.target().destination;
        let own = |bound: &&Bound| bound.queue.binding.destination == *destination;
        if self
            .queues
            .read()
            .iter()
            .filter(own)
            .any(|it| it.queue.inspect(Queue::consumer_count) > 0)
        {
            return Err(BrokerError::HasConsumers(destination.clone()));
        }
        Ok(())
    }
}

impl Broker {
    /// A topic holds nothing itself, so deleting one deletes its durable subscriptions. It stays
    /// while another subscription or a virtual topic's queue names it.
    pub(crate) fn delete_destination(
        &self,
        table: &mut Table,
        destination: &Destination,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let Some(address) = table.lasting.get(destination).cloned() else { return Ok(()) };
        address.check_unused()?;
        if address.is_topic() {
            let durable =
                table.durable.iter().filter(|(_, (it, _))| it.topics == [&*destination.address]);
            for (client_id, name) in durable.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
                self.delete_durable(table, &client_id, &name, effects)?;
            }
            let is_by_wildcard = |bound: &Bound| {
                let mut its =
                    table.wildcards.iter().filter(|it| it.bound.queue.id() == bound.queue.id());
                its.any(|wildcard| wildcard.matches(&destination.address))
            };
            if !address.queues.read().iter().all(is_by_wildcard) {
                return Ok(());
            }
        }
        self.retire(table, &address, effects)
    }

    /// Removes the destinations whose policy lets them go, and that have been unused long enough.
    pub(crate) fn remove_inactive(&self, now: Timestamp, effects: &mut Effects) {
        let table = self.table.read();
        let has_timeout = |address: &&Arc<Address>| address.policy().inactive_timeout_ms.is_some();
        let candidates: Vec<_> = table.lasting.values().filter(has_timeout).cloned().collect();
        drop(table);
        for address in candidates.iter().filter(|it| is_inactive(it, &it.queues.read(), now)) {
            let mut table = self.table.write();
            if !self.seal(address, |queues| is_inactive(address, queues, now)) {
                continue;
            }
            tracing::info!("removing {}, which has been inactive", address.target());
            // It fails only by halting the broker.
            let _ = self.retire(&mut table, address, effects);
        }
    }

    /// Closes an address to senders, if it `is_over`. The table must be locked until it is retired.
    pub(super) fn seal(&self, address: &Address, is_over: impl FnOnce(&[Bound]) -> bool) -> bool {
        // With these locks nothing can be on its way in, so what is empty now stays empty.
        let queues = address.queues.write();
        let sequenced = self.sequencer.lock();
        if !is_over(&queues) || address.is_removed.swap(true, Relaxed) {
            return false;
        }
        address.version.fetch_add(1, Relaxed);
        queues.iter().for_each(|bound| bound.queue.mark_deleted(&sequenced));
        true
    }

    /// Takes an address out of the table, and ends its own queue.
    pub(super) fn retire(
        &self,
        table: &mut Table,
        address: &Address,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let target = address.target();
        if !target.is_temporary {
            table.lasting.remove(&target.destination);
            if address.is_topic() {
                table.topic_names.remove(&target.destination.address);
            }
        }
        address.is_removed.store(true, Relaxed);
        self.forget_retained(address);
        self.forget_history(address);
        self.report_destination(table, Change::Removed, address);
        table.retired.add(&address.census().stats.ended());
        let Some(queue) = address.own_queue() else {
            address.queues.write().clear();
            return Ok(());
        };
        address.unbind(&queue);
        table.catalog.unlist(&queue);
        table.unbind_from_virtual_topics(address, &queue);
        table.remove_anycast_wildcard(&queue);
        self.delete_queue(&queue, Vec::from_iter(table.end_membership(&queue)), effects)
    }
}

/// `queues` are the address's own. Being in use now counts as activity.
fn is_inactive(address: &Address, queues: &[Bound], now: Timestamp) -> bool {
    let unused_since = match queues {
        _ if address.producers.load(Relaxed) > 0 => None,
        [] => Some(Timestamp::EARLIEST),
        [only] if !address.is_topic() => only.queue.vacant_since(),
        _ => None,
    };
    let Some(unused_since) = unused_since else {
        address.active_at_ms.store(now.unix_ms(), Relaxed);
        return false;
    };
    let since_ms = unused_since.unix_ms().max(address.active_at_ms.load(Relaxed));
    let timeout_ms = address.policy().inactive_timeout_ms.unwrap_or(u64::MAX);
    now.unix_ms().saturating_sub(since_ms) >= timeout_ms
}
