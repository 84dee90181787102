//! Brings the addresses and queues that exist into line with new settings.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use ferrymq_message::Target;
use ferrymq_store::QueueId;

use super::forwarding::Forwarding;
use super::{Address, Listed, Table, definition_rows};
use crate::broker::now;
use crate::effects::Effects;
use crate::events::Reporter;
use crate::queue::{QueueHandle, QueueSpec};
use crate::reload::Rules;
use crate::{Broker, QueueAttribute, QueueDefinition, Route, Site};

/// The queues that take on the rest of their policy once they are empty.
pub(super) type Lagging = BTreeMap<QueueId, Weak<QueueHandle>>;

impl Broker {
    /// While no send can pass. Returns a sentence for each thing that it could not do.
    pub(crate) fn renew_all(
        &self,
        table: &mut Table,
        before: &Rules,
        effects: &mut Effects,
    ) -> Vec<String> {
        let (rules, mut warnings) = (self.rules(), Vec::new());
        let (old, new) = (&before.settings, &rules.settings);
        self.delete_unconfigured(table, new, effects);
        for wanted in &new.queues {
            let previous = before.configured.get(&wanted.name).map(|it| &**it);
            if let Some(known) = table.find_queue(&wanted.name).filter(|_| previous != Some(wanted))
            {
                warnings.extend(self.redefine(table, &known, wanted, previous, effects).err());
            }
        }
        for queue in table.queues() {
            self.renew_queue(table, &queue, queue.definition.clone(), effects);
        }
        let has_new_routing = old.routing != new.routing;
        // In order, so that the same settings always make the same bindings.
        let mut addresses = Vec::from_iter(table.addresses().cloned());
        addresses.sort_by(|one, other| one.target().destination.cmp(&other.target().destination));
        for address in addresses {
            let (target, was_plain) = (address.target(), address.is_plain());
            let has_new_policy = self.renew_policy(&address);
            if has_new_routing
                && !self.rules_for(&old.routing, target).eq(self.rules_for(&new.routing, target))
            {
                address.forwarding.set(Forwarding::new(self, target));
            }
            address.check_plainness(self);
            if has_new_policy {
                self.trim_history(&address, now());
            }
            if has_new_routing
                || has_new_policy
                || old.when_full != new.when_full
                || was_plain != address.is_plain()
            {
                self.rebind_to_virtual_topics(table, &address, &old.routing);
            }
        }
        warnings.extend(self.create_configured(table, new, effects));
        warnings.extend(describe_lag(&table.lagging));
        warnings
    }

    /// For a route that is in no table, and so was passed over by the reload.
    pub(crate) fn follow_reload(&self, route: &Route) {
        if route.0.generation.load(Relaxed) != self.generation().0 {
            let _table = self.table.write();
            self.renew_policy(&route.0);
        }
    }

    pub(crate) fn renew_lagging(&self, effects: &mut Effects) {
        let lagging = Vec::from_iter(self.table.read().lagging.values().cloned());
        if lagging.iter().any(|it| it.upgrade().is_none_or(|queue| queue.may_have_caught_up())) {
            let mut table = self.table.write();
            for queue in std::mem::take(&mut table.lagging).values().filter_map(Weak::upgrade) {
                self.renew_queue(&mut table, &queue, queue.definition.clone(), effects);
            }
        }
    }

    /// Returns whether it has changed.
    fn renew_policy(&self, address: &Address) -> bool {
        // That which a reload under way will end with.
        address.generation.store(self.generation().0.next_multiple_of(2), Relaxed);
        let policy = self.policy_for(address.target());
        let is_new = policy != *address.policy();
        if is_new {
            let site = Site { target: address.target().clone(), policy };
            address.reporter.set(Reporter::new(self, site));
        }
        is_new
    }

    fn renew_queue(
        &self,
        table: &mut Table,
        queue: &Arc<QueueHandle>,
        definition: Option<Arc<QueueDefinition>>,
        effects: &mut Effects,
    ) {
        let present = QueueSpec::clone(queue);
        let spec = match &definition {
            Some(_) => self.defined(present, definition.as_ref()),
            None => {
                let destination = queue.binding.destination.clone();
                let target = Target { destination, is_temporary: queue.is_temporary };
                QueueSpec { policy: self.policy_for(&target), ..present }
            }
        };
        match queue.renew(spec, self, effects) {
            true => table.lagging.remove(&queue.id()),
            false => table.lagging.insert(queue.id(), Arc::downgrade(queue)),
        };
    }

    /// The attributes that it did not have from the configuration stay, unless that now has them.
    fn redefine(
        &self,
        table: &mut Table,
        known: &Listed,
        wanted: &QueueDefinition,
        previous: Option<&QueueDefinition>,
        effects: &mut Effects,
    ) -> Result<(), String> {
        let (queue, name) = (&known.queue, wanted.name.escape_debug());
        if !known.is_at_the_place_of(wanted) || known.lifespan() != wanted.lifespan {
            return Err(format!(
                "the queue '{name}' stays as it is, on the address '{}', because its address, \
                 routing type and durability cannot change; delete it, or give the new one \
                 another name",
                known.address.escape_debug(),
            ));
        }
        let is_own = |it: &&QueueAttribute| {
            let is_alike = |other| std::mem::discriminant(other) == std::mem::discriminant(*it);
            !previous.is_some_and(|previous| previous.attributes.contains(it))
                && !wanted.attributes.iter().any(is_alike)
        };
        let own = queue.definition.iter().flat_map(|it| &it.attributes).filter(is_own);
        let attributes = own.chain(&wanted.attributes).cloned().collect();
        let definition = Arc::new(QueueDefinition { attributes, ..wanted.clone() });
        if queue.is_durable {
            let row = definition_rows::configured_queue_row(queue.id(), &definition);
            self.append(&[row], None).map_err(|cause| cause.to_string())?;
        }
        self.renew_queue(table, queue, Some(definition), effects);
        table.catalog.list(known.clone());
        Ok(())
    }
}

fn describe_lag(lagging: &Lagging) -> Option<String> {
    let first = lagging.values().find_map(Weak::upgrade)?;
    let others = match lagging.len() - 1 {
        0 => String::new(),
        count => format!(", like {count} more,"),
    };
    Some(format!(
        "the queue '{}'{others} holds messages, so a change to its priority order, last-value key, \
         non-destructiveness, group buckets or pending limit waits until it is empty",
        first.binding.name.escape_debug(),
    ))
}
