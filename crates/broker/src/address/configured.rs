//! Brings the addresses and queues in line with those that the configuration defines.

use std::sync::Arc;

use ferrymq_message::Destination;
use foldhash::HashSet;

use super::definition_rows::{address_row, configured_queue_row};
use super::{Listed, Table};
use crate::effects::Effects;
use crate::{AddressDefinition, Automation, Broker, BrokerError, BrokerSettings, QueueDefinition};

impl Listed {
    pub(super) fn is_at_the_place_of(&self, wanted: &QueueDefinition) -> bool {
        *self.address == *wanted.address && self.queue.binding.destination.routing == wanted.routing
    }
}

impl Table {
    /// Those that have the name of one of `wanted`, and another address or routing type.
    fn misplaced(&self, wanted: &[QueueDefinition]) -> impl Iterator<Item = Listed> {
        let find = |wanted: &QueueDefinition| {
            self.find_queue(&wanted.name).filter(|it| !it.is_at_the_place_of(wanted))
        };
        wanted.iter().filter_map(find)
    }
}

impl Broker {
    /// Changes nothing if a configured queue is stored elsewhere and may not be deleted. Returns
    /// what [`Broker::create_configured`] does.
    pub(crate) fn start_with_definitions(
        &self,
        settings: &BrokerSettings,
        effects: &mut Effects,
    ) -> Result<Vec<String>, BrokerError> {
        let table = &mut *self.table.write();
        if let Some(known) = table.misplaced(&settings.queues).find(|it| !self.may_delete(it)) {
            let routing = known.queue.binding.destination.routing;
            return Err(BrokerError::QueueElsewhere {
                name: known.name.to_string(),
                place: Destination { address: known.address, routing },
                depth: known.queue.stats().depth,
            });
        }
        self.delete_unconfigured(table, settings, effects);
        Ok(self.create_configured(table, settings, effects))
    }

    /// Deletes what `settings` no longer define, or define elsewhere, if its policy says so.
    pub(super) fn delete_unconfigured(
        &self,
        table: &mut Table,
        settings: &BrokerSettings,
        effects: &mut Effects,
    ) {
        let names = HashSet::from_iter(settings.queues.iter().map(|it| it.name.as_str()));
        let former = table.catalog.once_configured.iter().filter_map(|id| table.listed_queue(*id));
        let former = former.filter(|it| !names.contains(&*it.name)).cloned();
        let unwanted = former.chain(table.misplaced(&settings.queues));
        // These fail only by halting the broker.
        for listed in Vec::from_iter(unwanted.filter(|it| self.may_delete(it))) {
            let _ = self.delete_unwanted(table, &listed, effects);
        }
        let _ = self.delete_unwanted_addresses(table, &settings.addresses, effects);
    }

    /// Returns a sentence for each queue that it cannot create.
    pub(super) fn create_configured(
        &self,
        table: &mut Table,
        settings: &BrokerSettings,
        effects: &mut Effects,
    ) -> Vec<String> {
        // These and the destinations fail only by halting the broker.
        for address in &settings.addresses {
            let _ = self.configure_address(table, address, effects);
        }
        let warnings = Vec::from_iter(settings.queues.iter().filter_map(|wanted| {
            let cause = self.configure_queue(table, wanted, effects).err()?;
            Some(format!(
                "the configured queue '{}' is not created on the address '{}': {cause}",
                wanted.name.escape_debug(),
                wanted.address.escape_debug(),
            ))
        }));
        for destination in &settings.destinations {
            let _ = self.find_or_create(table, destination);
        }
        warnings
    }

    fn may_delete(&self, listed: &Listed) -> bool {
        self.automation_at(&listed.address).deletes_unconfigured_queues
    }

    fn automation_at(&self, address: &str) -> Automation {
        self.policy_for(&Destination::anycast(address).into()).automation
    }

    fn delete_unwanted(
        &self,
        table: &mut Table,
        listed: &Listed,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        tracing::warn!(
            "deleting the queue '{}' and its {} message(s), since the configuration no longer \
             defines it on the address '{}'",
            listed.name.escape_debug(),
            listed.queue.stats().depth,
            listed.address.escape_debug(),
        );
        self.delete_listed(table, listed, effects)
    }

    fn delete_unwanted_addresses(
        &self,
        table: &mut Table,
        addresses: &[AddressDefinition],
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let names = HashSet::from_iter(addresses.iter().map(|it| it.name.as_str()));
        let unwanted = table.catalog.addresses.iter().filter(|(name, it)| {
            it.is_configured
                && !names.contains(&***name)
                && self.automation_at(name).deletes_unconfigured_addresses
        });
        for name in Vec::from_iter(unwanted.map(|(name, _)| Arc::clone(name))) {
            for listed in table.queues_of(&name) {
                self.delete_unwanted(table, &listed, effects)?;
            }
            if let Err(cause) = self.delete_address(table, &name, effects) {
                tracing::warn!("an address that is no longer configured stays: {cause}");
            }
        }
        Ok(())
    }

    fn configure_address(
        &self,
        table: &mut Table,
        wanted: &AddressDefinition,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        self.define_address(table, wanted, effects)?;
        if let Some(declared) = table.catalog.addresses.get_mut(wanted.name.as_str())
            && !std::mem::replace(&mut declared.is_configured, true)
        {
            self.append(&[address_row(&declared.definition, true)], None)?;
            effects.has_appended = true;
        }
        Ok(())
    }

    fn configure_queue(
        &self,
        table: &mut Table,
        wanted: &QueueDefinition,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let queue = match table.find_queue(&wanted.name) {
            // A reload has said why it stays.
            Some(known) if !known.is_at_the_place_of(wanted) => return Ok(()),
            Some(known) if known.is_multicast() => known.queue,
            Some(known) => {
                // Its creation may have been cut short.
                self.join_address(table, &wanted.address, &known.queue, effects)?;
                known.queue
            }
            None => {
                self.check_definition(table, wanted)?;
                self.retire_leftover(table, wanted, effects)?;
                self.define_queue(table, &Arc::new(wanted.clone()), effects)?
            }
        };
        if let Some(definition) = &queue.definition
            && table.catalog.once_configured.insert(queue.id())
            && queue.is_durable
        {
            self.append(&[configured_queue_row(queue.id(), definition)], None)?;
            effects.has_appended = true;
        }
        Ok(())
    }
}
