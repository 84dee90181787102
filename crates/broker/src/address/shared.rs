//! Shared subscriptions: queues on topics, known broker-wide by a name, whose consumers compete.
//!
//! A durable one is a durable subscription with an empty client id. The others end with their
//! last consumer, and have names of their own.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Address, Bound, DurableDefinition, Listed, Newcomer, Subscription, Table, check_name};
use crate::effects::Effects;
use crate::queue::{Queue, QueueHandle};
use crate::{Broker, BrokerError, Change, Lifespan, QueueDefinition, Route};

/// Those that are not durable, by name.
pub(super) type Transient = HashMap<String, (DurableDefinition, Subscription)>;

impl Table {
    /// Whether a sender has what [`Broker::shared_route`] gave it for this queue.
    pub(super) fn has_entrance_in_use(&self, listed: &Listed) -> bool {
        let known = self.durable.get(&(String::new(), listed.queue.binding.name.to_string()));
        let entrance = known.and_then(|(_, it)| it.entrance.as_ref());
        entrance.is_some_and(|route| Arc::strong_count(&route.0) > 1)
    }
}

impl Broker {
    /// Finds or creates one. Its messages belong to others too, so it is never redefined.
    pub(crate) fn open_shared(
        &self,
        table: &mut Table,
        definition: DurableDefinition,
        is_durable: bool,
        newcomer: Newcomer<'_>,
    ) -> Result<Arc<QueueHandle>, BrokerError> {
        let known = match is_durable {
            true => table.durable.get(&definition.key()),
            false => table.transient_shared.get(&definition.name),
        };
        match known {
            Some((known, it)) if *known == definition => return Ok(Arc::clone(&it.queue)),
            Some(_) => return Err(BrokerError::SharedSubscriptionDiffers(definition.name)),
            None if is_durable => return self.open_durable(table, definition, newcomer),
            None => {}
        }
        check_name(&definition.name)?;
        table.check_topics(&definition.topics)?;
        self.add_transient(table, definition, None, newcomer)
    }

    pub(super) fn add_transient(
        &self,
        table: &mut Table,
        definition: DurableDefinition,
        defined: Option<&Arc<QueueDefinition>>,
        newcomer: Newcomer<'_>,
    ) -> Result<Arc<QueueHandle>, BrokerError> {
        let temporary = defined.and_then(|it| table.temporary_route(&it.source()).ok());
        let spec = self.lasting_spec(&definition, defined, temporary.is_some());
        self.charge_queue(table, &spec)?;
        let queue = QueueHandle::new(spec, 0, self);
        let subscription = match temporary {
            Some(route) => self.bind_to_temporary(route, Arc::clone(&queue), newcomer),
            None => self.bind_to_topics(table, &definition.topics, &queue, Some(newcomer)),
        };
        self.report_subscription(table, Change::Added, &queue);
        table.catalog.list(definition.listed(&queue));
        table.transient_shared.insert(definition.name.clone(), (definition, subscription));
        Ok(queue)
    }

    pub(super) fn end_transient(&self, table: &mut Table, name: &str, effects: &mut Effects) {
        if let Some((_, subscription)) = table.transient_shared.remove(name) {
            table.catalog.unlist(&subscription.queue);
            self.report_subscription(table, Change::Removed, &subscription.queue);
            table.unbind(&subscription);
            // With nothing to store, it cannot fail.
            let _ = self.delete_queue(&subscription.queue, Vec::new(), effects);
        }
    }

    /// Ends the queue that a consumer has left, if it was the last and the queue ends with that.
    pub(crate) fn leave_shared(&self, queue: &Arc<QueueHandle>, effects: &mut Effects) {
        // Consumers join under this lock.
        let mut table = self.table.write();
        if let Some(listed) = table.listed_queue(queue.id()).cloned()
            && listed.lifespan() == Lifespan::Consumers
            && queue.inspect(Queue::consumer_count) == 0
        {
            let _ = self.delete_listed(&mut table, &listed, effects);
        }
    }

    /// A way into a durable one that passes by its topics, and their rules and other queues.
    pub(crate) fn shared_route(&self, name: &str) -> Result<Route, BrokerError> {
        let key = (String::new(), name.to_owned());
        let known = self.table.read().durable.get(&key).and_then(|(_, it)| it.entrance.clone());
        if let Some(route) = known {
            return Ok(route);
        }
        let mut table = self.table.write();
        let unknown = || BrokerError::UnknownSharedSubscription(name.to_owned());
        let (_, Subscription { queue, entrance, .. }) =
            table.durable.get_mut(&key).ok_or_else(unknown)?;
        let open = || {
            let address =
                Address::new(queue.binding.destination.clone().into(), self).without_rules();
            address.bind(Bound::to(queue));
            Route(Arc::new(address))
        };
        Ok(entrance.get_or_insert_with(open).clone())
    }

    /// Deletes a durable one. Returns the topics that it had.
    pub(crate) fn delete_shared(
        &self,
        table: &mut Table,
        name: &str,
        effects: &mut Effects,
    ) -> Result<Vec<String>, BrokerError> {
        match table.durable_queue("", name).map(|queue| queue.inspect(Queue::consumer_count)) {
            None => Err(BrokerError::UnknownSharedSubscription(name.to_owned())),
            Some(0) => self.delete_durable(table, "", name, effects),
            Some(_) => Err(BrokerError::SubscriptionInUse(name.to_owned())),
        }
    }
}
