//! Deleting a destination with its messages.

use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::{Destination, RoutingType};

use super::Address;
use crate::effects::Effects;
use crate::{Broker, BrokerError};

impl Address {
    pub(super) fn check_unused(&self) -> Result<(), BrokerError> {
        let own = |bound: &&super::Bound| bound.queue.binding.destination == self.destination;
        if self.queues.read().iter().filter(own).any(|bound| bound.queue.stats().consumers > 0) {
            return Err(BrokerError::HasConsumers(self.destination.clone()));
        }
        Ok(())
    }
}

impl Broker {
    /// A topic holds nothing itself, so deleting one deletes its durable subscriptions.
    pub(crate) fn delete_destination(
        &self,
        destination: &Destination,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let mut table = self.table.write();
        let Some(address) = table.lasting.get(destination).cloned() else { return Ok(()) };
        address.check_unused()?;
        if destination.routing == RoutingType::Anycast {
            table.lasting.remove(destination);
            return self.retire(&address, effects);
        }
        let durable =
            table.durable.iter().filter(|(_, (it, _))| it.topics == [&*destination.address]);
        for (client_id, name) in durable.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.delete_durable(&mut table, &client_id, &name, effects)?;
        }
        Ok(())
    }

    /// Ends an address that has left the table, and its own queue.
    pub(super) fn retire(
        &self,
        address: &Address,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        address.is_removed.store(true, Relaxed);
        let Some(queue) = address.own_queue() else { return Ok(()) };
        address.unbind(&queue);
        address.fed_by.iter().for_each(|topic| topic.0.unbind(&queue));
        self.delete_queue(&queue, Vec::new(), effects)
    }
}
