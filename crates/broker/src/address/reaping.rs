//! Deletes the queues and addresses that their policy lets go once nobody uses them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::{Destination, Timestamp};

use super::{Address, Bound, Listed, MAX_ADDRESSES};
use crate::effects::Effects;
use crate::queue::later_by;
use crate::{Broker, Policy};

impl Broker {
    pub(crate) fn reap(&self, now: Timestamp, effects: &mut Effects) {
        let deletes =
            |it: &Policy| it.automation.deletes_addresses || it.automation.may_delete_queues();
        let rules = self.rules();
        if rules.settings.resolver.is_none()
            && !rules.policies.iter().any(|(_, policy)| deletes(policy))
            && !self.table.read().catalog.has_had_auto_deleted
        {
            return;
        }
        let queues = self
            .table
            .read()
            .named_queues(|it| it.policy.automation.may_delete_queues() && !it.is_temporary);
        let has_jobs = self.scheduler.next_due_ms().is_some();
        for listed in queues.iter().filter(|it| it.queue.is_dispensable(now)) {
            // A job creates a plain queue again, but could not bring any other back.
            let is_plain = listed.name == listed.address
                && listed
                    .queue
                    .definition
                    .as_ref()
                    .is_none_or(|it| it.is_auto_created && it.filter.is_none());
            if self.describe(listed).is_auto_deleted()
                && (!has_jobs || is_plain && !listed.is_multicast())
            {
                self.reap_queue(listed, now, effects);
            }
        }
        self.reap_addresses(now, effects);
    }

    fn reap_queue(&self, listed: &Listed, now: Timestamp, effects: &mut Effects) {
        let (mut table, queue) = (self.table.write(), &listed.queue);
        let address = table.lasting.get(&queue.binding.destination).cloned();
        let is_over = |_: &[Bound]| !queue.was_deleted() && queue.is_dispensable(now);
        let is_sealed = match address {
            // A producer's route must go on leading to the queue that can hold it back.
            Some(address) if !listed.is_multicast() => {
                address.producers.load(Relaxed) == 0 && self.seal(&address, is_over)
            }
            _ => {
                // With the sequencer, nothing arrives between the look and the end.
                let sequenced = self.sequencer.lock();
                let is_over = is_over(&[]) && !table.has_entrance_in_use(listed);
                is_over.then(|| queue.mark_deleted(&sequenced)).is_some()
            }
        };
        if is_sealed {
            tracing::debug!("deleting the queue '{}', which is unused", listed.name.escape_debug());
            // It fails only by halting the broker.
            let _ = self.delete_listed(&mut table, listed, effects);
        }
    }

    fn reap_addresses(&self, now: Timestamp, effects: &mut Effects) {
        let mut table = self.table.write();
        let settings = self.settings();
        let mut declared = std::mem::take(&mut table.catalog.addresses);
        // Those that were never used must not take the room of new ones.
        let is_crowded = declared.len() > MAX_ADDRESSES / 2;
        declared.retain(|name, it| {
            let source = Destination::anycast(name);
            let automation = self.policy_for(&source.into()).automation;
            if !it.definition.is_auto_created || !automation.deletes_addresses {
                return true;
            }
            // One whole period passes first, in which its creator can add a queue.
            let is_over =
                it.unused_since.is_some_and(|at| later_by(at, automation.address_delay_ms) <= now);
            it.unused_since =
                table.queues_of(name).is_empty().then(|| it.unused_since.unwrap_or(now));
            let topic = table.lasting.get(&Destination::multicast(name));
            it.has_had_queue |=
                it.unused_since.is_none() || topic.is_some_and(|it| it.has_had_queue.load(Relaxed));
            let may_go = it.has_had_queue || automation.deletes_unused_addresses || is_crowded;
            !(is_over && may_go) || it.unused_since.is_none()
        });
        table.catalog.addresses = declared;

        let is_candidate = |topic: &&Arc<Address>| {
            let destination = &topic.target().destination;
            let automation = &topic.policy().automation;
            topic.is_topic()
                && automation.deletes_addresses
                && (automation.deletes_unused_addresses || topic.has_had_queue.load(Relaxed))
                && topic.queues.read().is_empty()
                && !table.catalog.addresses.contains_key(&destination.address)
                && !settings.destinations.contains(destination)
        };
        for topic in Vec::from_iter(table.lasting.values().filter(is_candidate).cloned()) {
            let delay_ms = topic.policy().automation.address_delay_ms;
            let is_over = |queues: &[Bound]| {
                queues.is_empty()
                    && topic.producers.load(Relaxed) == 0
                    && topic.history.lock().is_empty()
                    && topic.active_at_ms.load(Relaxed).saturating_add(delay_ms) < now.unix_ms()
            };
            if self.seal(&topic, is_over) {
                let _ = self.retire(&mut table, &topic, effects);
            }
        }
    }
}
