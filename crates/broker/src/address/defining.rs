//! Creates and deletes addresses and queues by name.

use std::sync::Arc;

use ferrymq_message::{Destination, RoutingType, Target};
use ferrymq_store::Record;

use super::catalog::{Declared, Listed, ROUTING_TYPES, address_of};
use super::rotation::full_name;
use super::{DurableDefinition, MAX_ADDRESSES, Newcomer, Table, check_name, definition_rows};
use crate::effects::Effects;
use crate::filter::{Filter, parse_filter};
use crate::queue::{Lifetime, Queue, QueueHandle, QueueSpec};
use crate::{AddressDefinition, Broker, BrokerError, Lifespan, Policy, QueueDefinition};

pub(super) const ADVISORY_PREFIX: &str = "ActiveMQ.Advisory.";

impl QueueDefinition {
    /// The table's name for an anycast one.
    pub(super) fn destination(&self) -> Destination {
        match self.name == self.address {
            true => self.source(),
            false => full_name(&self.address, &self.name),
        }
    }
}

impl Broker {
    /// Adds to what is known of an address.
    pub(crate) fn define_address(
        &self,
        table: &mut Table,
        definition: &AddressDefinition,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let name = definition.name.as_str();
        check_name(name)?;
        let declared = table.catalog.addresses.get(name);
        let (is_configured, has_had_queue) =
            declared.map_or((false, false), |it| (it.is_configured, it.has_had_queue));
        let known = declared.map(|it| &it.definition);
        if known.is_none() && table.catalog.addresses.len() >= MAX_ADDRESSES {
            let (destination, limit) = (Destination::anycast(name), MAX_ADDRESSES);
            return Err(BrokerError::TooManyAddresses { destination, limit });
        }
        let mut merged = definition.clone();
        if let Some(known) = known {
            merged.is_anycast |= known.is_anycast;
            merged.is_multicast |= known.is_multicast;
            merged.is_auto_created &= known.is_auto_created;
        }
        if known != Some(&merged) && !merged.is_auto_created {
            self.append(&[definition_rows::address_row(&merged, is_configured)], None)?;
            effects.has_appended = true;
        }
        let declared =
            Declared { definition: merged, is_configured, has_had_queue, unused_since: None };
        table.catalog.addresses.insert(name.into(), declared);
        Ok(())
    }

    pub(crate) fn delete_address(
        &self,
        table: &mut Table,
        name: &str,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let address = table.find_address(name);
        let address = address.ok_or_else(|| BrokerError::NoSuchAddress(name.to_owned()))?;
        if !table.queues_of(name).is_empty() {
            return Err(BrokerError::AddressHasQueues(name.to_owned()));
        }
        self.delete_destination(table, &Destination::multicast(name), effects)?;
        table.catalog.addresses.remove(name);
        if !address.is_auto_created {
            self.append(&[definition_rows::address_removal(name)], None)?;
            effects.has_appended = true;
        }
        Ok(())
    }

    /// Whether a client may bring a destination into being by naming it.
    pub(crate) fn check_auto_creation(
        &self,
        table: &Table,
        destination: &Destination,
    ) -> Result<(), BrokerError> {
        let name = &*destination.address;
        // The broker itself sends to these, and needs no leave to create them.
        if destination.is_topic()
            && (name.starts_with(ADVISORY_PREFIX) || name == self.settings().notification_address)
        {
            return Ok(());
        }
        let automation = self.policy_for(&destination.clone().into()).automation;
        let address =
            || Destination { address: address_of(name).into(), routing: destination.routing };
        if !automation.creates_addresses && !table.has_address(&address()) {
            return Err(missing_address(table, &address()));
        }
        let needs_queue = !destination.is_topic()
            && table.members_of(name).is_empty()
            && !self.diverts_everything(name);
        match needs_queue && !automation.creates_queues {
            true => Err(BrokerError::NoSuchQueue(name.to_owned())),
            false => Ok(()),
        }
    }

    /// All that can be said against it before anything is created.
    pub(crate) fn check_definition(
        &self,
        table: &Table,
        definition: &QueueDefinition,
    ) -> Result<(), BrokerError> {
        let QueueDefinition { name, address, .. } = definition;
        check_name(name)?;
        check_name(address)?;
        let bad = |cause| Err(BrokerError::BadQueue { name: name.clone(), cause });
        let is_shared =
            table.durable_queue("", name).is_some() || table.transient_shared.contains_key(name);
        if is_shared || table.find_queue(name).is_some() {
            return Err(BrokerError::QueueExists(name.clone()));
        } else if name.contains("::") || address.contains("::") {
            return bad("'::' stands between an address and a queue; leave it out of both names");
        }
        let filter = definition.filter.as_deref().map(parse_filter).transpose();
        filter.map(drop).map_err(|cause| BrokerError::BadFilter(cause.to_string()))
    }

    pub(crate) fn check_address_for(
        &self,
        table: &Table,
        definition: &QueueDefinition,
    ) -> Result<(), BrokerError> {
        let source = definition.source();
        match table.has_address(&source)
            || self.policy_for(&source.clone().into()).automation.creates_addresses
        {
            true => Ok(()),
            false => Err(missing_address(table, &source)),
        }
    }

    pub(crate) fn define_queue(
        &self,
        table: &mut Table,
        definition: &Arc<QueueDefinition>,
        effects: &mut Effects,
    ) -> Result<Arc<QueueHandle>, BrokerError> {
        if definition.routing == RoutingType::Anycast {
            return self.define_anycast_queue(table, definition, effects);
        }
        let subscription = DurableDefinition {
            no_local: false,
            client_id: String::new(),
            name: definition.name.clone(),
            selector: definition.filter.clone().unwrap_or_default(),
            topics: vec![definition.address.clone()],
        };
        table.check_topics(&subscription.topics)?;
        let newcomer = Newcomer { is_retroactive: false, effects };
        match definition.lifespan {
            Lifespan::Durable => self.add_durable(table, subscription, Some(definition), newcomer),
            _ => self.add_transient(table, subscription, Some(definition), newcomer),
        }
    }

    fn define_anycast_queue(
        &self,
        table: &mut Table,
        definition: &Arc<QueueDefinition>,
        effects: &mut Effects,
    ) -> Result<Arc<QueueHandle>, BrokerError> {
        let destination = definition.destination();
        self.retire_hidden_queue(table, &destination, effects)?;
        if table.lasting.contains_key(&destination) {
            return Err(BrokerError::QueueExists(definition.name.clone()));
        }
        table.check_room(&destination)?;
        let is_durable = definition.lifespan == Lifespan::Durable && self.store.is_persistent();
        let spec = self.new_spec(&destination, Lifetime::Lasting, false);
        let spec = QueueSpec { is_durable, ..self.defined(spec, Some(definition)) };
        let creator = self.charge_queue(table, &spec)?;
        if is_durable {
            let row = definition_rows::queue_row(spec.binding.queue, definition);
            let records = [Record::Bound(spec.binding.clone()), row].into_iter().chain(creator);
            self.append(&Vec::from_iter(records), None)?;
            effects.has_appended = true;
        }
        let queue = QueueHandle::new(spec, 0, self);
        self.add_queue_address(table, &queue);
        self.join_address(table, &definition.address, &queue, effects)?;
        Ok(queue)
    }

    /// Gives a queue the filter and the attributes of its definition.
    pub(super) fn defined(
        &self,
        spec: QueueSpec,
        definition: Option<&Arc<QueueDefinition>>,
    ) -> QueueSpec {
        let Some(definition) = definition else { return spec };
        let is_temporary = spec.is_temporary;
        let mut policy =
            self.policy_for(&Target { destination: definition.source(), is_temporary });
        let mut own = Policy::clone(&policy);
        own.apply(&definition.attributes);
        if own != *policy {
            policy = Arc::new(own);
        }
        let text = definition.filter.as_deref().filter(|it| !it.trim().is_empty());
        let selector = text.map(parse_filter).transpose().unwrap_or_else(|cause| {
            // Keeping too much can be put right later; dropping messages cannot.
            let name = definition.name.escape_debug();
            tracing::warn!("the queue '{name}' keeps every message: {cause}");
            None
        });
        QueueSpec {
            policy,
            filter: Filter { selector: selector.map(Arc::new), not_from: None },
            has_several_sources: self.wildcard_syntax(&definition.address, true).is_some(),
            definition: Some(Arc::clone(definition)),
            ..spec
        }
    }

    pub(crate) fn check_no_consumers(&self, listed: &Listed) -> Result<(), BrokerError> {
        match listed.queue.inspect(Queue::consumer_count) {
            0 => Ok(()),
            _ => Err(BrokerError::QueueHasConsumers(listed.name.to_string())),
        }
    }

    /// With its messages. A consumer that it still has gets nothing more.
    pub(crate) fn delete_listed(
        &self,
        table: &mut Table,
        listed: &Listed,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let binding = &listed.queue.binding;
        match &listed.client_id {
            Some(client_id) => {
                drop(self.delete_durable(table, client_id, &binding.name, effects)?)
            }
            None if listed.is_multicast() => self.end_transient(table, &binding.name, effects),
            None => {
                let source = Destination::anycast(&listed.address);
                if table.members_of(&listed.address).len() == 1 {
                    self.retire_hidden_queue(table, &source, effects)?;
                }
                if let Some(address) = table.lasting.get(&binding.destination).cloned() {
                    self.retire(table, &address, effects)?;
                }
            }
        }
        Ok(())
    }

    /// A send to an address with named queues creates the address's own, which takes nothing.
    fn retire_hidden_queue(
        &self,
        table: &mut Table,
        destination: &Destination,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let is_hidden =
            |queue: Arc<QueueHandle>| table.is_hidden(&queue) && queue.stats().depth == 0;
        match table.lasting.get(destination).filter(|it| it.own_queue().is_some_and(is_hidden)) {
            Some(address) => self.retire(table, &Arc::clone(address), effects),
            None => Ok(()),
        }
    }

    /// A restart keeps an address's hidden queue but not its transient members, beside which it would
    /// now look like the address's first queue, and get a share.
    pub(super) fn retire_leftover(
        &self,
        table: &mut Table,
        wanted: &QueueDefinition,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let is_first_transient = wanted.lifespan != Lifespan::Durable
            && wanted.routing == RoutingType::Anycast
            && table.members_of(&wanted.address).is_empty();
        let is_leftover = |it: Arc<QueueHandle>| it.definition.is_none() && it.stats().depth == 0;
        match table.lasting.get(&wanted.source()).cloned().filter(|_| is_first_transient) {
            Some(own) if own.own_queue().is_some_and(is_leftover) => {
                self.retire(table, &own, effects)
            }
            _ => Ok(()),
        }
    }
}

fn missing_address(table: &Table, destination: &Destination) -> BrokerError {
    let address = &destination.address;
    let exists = |routing| table.has_address(&Destination { address: address.clone(), routing });
    match ROUTING_TYPES.into_iter().any(exists) {
        true => BrokerError::WrongRoutingType(destination.clone()),
        false => BrokerError::NoSuchAddress(address.to_string()),
    }
}
