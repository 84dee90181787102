//! Addresses and queues by name. [`Client::barrier`] tells when a change is durable.

use std::sync::Arc;

use ferrymq_message::{Destination, RoutingType};

use super::Client;
use crate::address::{Found, Listed};
use crate::{
    AddressDefinition, BrokerError, Change, Lifespan, QueueDefinition, Quoted, Route, Ticket,
};

impl Client {
    /// One that exists gets the routing types that it lacks.
    pub fn create_address(&mut self, definition: &AddressDefinition) -> Result<(), BrokerError> {
        self.permit(|it| it.creating_address(definition))?;
        self.ask_to_create_address(definition)?;
        let is_new = self.broker.address_info(&definition.name).is_none();
        self.change_table(|broker, table, effects| {
            broker.define_address(table, definition, effects)
        })?;
        if is_new {
            self.audit_address(Change::Added, &definition.name);
        }
        Ok(())
    }

    /// Refuses while it has a queue.
    pub fn delete_address(&mut self, name: &str) -> Result<(), BrokerError> {
        self.permit(|it| it.deleting_address(name))?;
        self.change_table(|broker, table, effects| broker.delete_address(table, name, effects))?;
        self.audit_address(Change::Removed, name);
        Ok(())
    }

    fn audit_address(&self, change: Change, name: &str) {
        self.broker.audit_change(
            change,
            Some(&self.facts),
            &format_args!("the address {}", Quoted(name)),
        );
    }

    /// One that ends with the connection, and is named like an address that does not exist, is
    /// also a temporary destination.
    pub fn create_queue(&mut self, definition: QueueDefinition) -> Result<(), BrokerError> {
        self.permit(|it| it.creating_queue(&definition))?;
        let (definition, connection) = (Arc::new(definition), self.facts.number);
        let source = definition.source();
        if definition.lifespan == Lifespan::Connection
            && definition.name == definition.address
            && self.broker.address_info(&definition.address).is_none()
        {
            self.broker.check_definition(&self.broker.table.read(), &definition)?;
            self.create_defined_temporary(&source, Some(&definition))?;
            if !source.is_topic() {
                return Ok(());
            }
        }
        self.ask_to_create_queue(&definition)?;
        let queue = self.change_table(|broker, table, effects| {
            broker.check_definition(table, &definition)?;
            broker.check_address_for(table, &definition)?;
            if table.temporary_route(&source).is_ok() {
                table.check_owner(&source, connection)?;
                if !source.is_topic() || definition.lifespan == Lifespan::Durable {
                    let cause = "its address is temporary; use one that lasts";
                    return Err(BrokerError::BadQueue { name: definition.name.clone(), cause });
                }
            }
            broker.define_queue(table, &definition, effects)
        })?;
        if matches!(definition.lifespan, Lifespan::Connection | Lifespan::Consumers) {
            if self.own_queues.len() == self.own_queues.capacity() {
                let table = self.broker.table.read();
                self.own_queues.retain(|id| table.listed_queue(*id).is_some());
            }
            self.own_queues.push(queue.id());
        }
        Ok(())
    }

    /// For an operator, whatever the policy says of creating addresses.
    pub fn create_queue_and_address(&mut self, queue: QueueDefinition) -> Result<(), BrokerError> {
        self.broker.check_definition(&self.broker.table.read(), &queue)?;
        let known = self.broker.address_info(&queue.address).map(|it| it.definition);
        let creates = self.broker.policy_for(&queue.source().into()).automation.creates_addresses;
        if !creates && !known.is_some_and(|it| it.supports(queue.routing)) {
            let is_anycast = queue.routing == RoutingType::Anycast;
            let (name, is_multicast) = (queue.address.clone(), !is_anycast);
            self.create_address(&AddressDefinition {
                name,
                is_anycast,
                is_multicast,
                is_auto_created: false,
            })?;
        }
        self.create_queue(queue)
    }

    /// With its messages. Refuses while it has consumers.
    pub fn delete_queue(&mut self, name: &str) -> Result<(), BrokerError> {
        let listed = self.find_queue(name)?;
        // Its own would go with the connection anyway, and another's temporary one is refused below.
        let is_temporary = listed.queue.is_temporary && listed.name == listed.address;
        if !is_temporary && !self.own_queues.contains(&listed.queue.id()) {
            self.permit(|it| it.deleting_queue(&listed))?;
        }
        let queue = listed.queue;
        if is_temporary {
            self.delete_temporary(&queue.binding.destination)?;
            if !queue.binding.destination.is_topic() {
                return Ok(());
            }
        }
        self.change_table(|broker, table, effects| {
            let listed = table.find_queue(name).ok_or_else(|| no_such_queue(name))?;
            broker.check_no_consumers(&listed)?;
            broker.delete_listed(table, &listed, effects)
        })
    }

    /// Removes what waits in it. The ticket comes back once that is durable.
    pub fn purge_queue(&mut self, name: &str, ticket: Option<Ticket>) -> Result<(), BrokerError> {
        let listed = self.find_queue(name)?;
        self.permit(|it| it.purging(&listed))?;
        self.purge_one(&listed.queue, ticket)
    }

    /// Without a routing type, to every type that the address has; of `address::queue`, to that
    /// queue alone. Neither of those routes may be kept for another send. What is missing is
    /// created, if its policy allows.
    pub fn address_route(
        &mut self,
        name: &str,
        routing: Option<RoutingType>,
    ) -> Result<Route, BrokerError> {
        if name.contains("::") {
            return self.queue_route(name, routing);
        } else if name == self.broker.settings.management_address {
            return self.route(&Destination::anycast(name));
        }
        let default = routing.unwrap_or_else(|| match self.broker.follows_addresses() {
            // A consumer of that name must find what was sent.
            true => self.broker.implied_routing(name),
            false => {
                self.broker.policy_for(&Destination::anycast(name).into()).default_address_routing
            }
        });
        match self.broker.find_route(name, routing, default) {
            Found::Route(route) => Ok(route),
            Found::Destination(destination) => self.route(&destination),
        }
    }

    fn queue_route(
        &mut self,
        name: &str,
        routing: Option<RoutingType>,
    ) -> Result<Route, BrokerError> {
        self.ensure_queue(name, routing)?;
        let table = self.broker.table.read();
        let route = table.find_queue(name).and_then(|it| self.broker.route_to_listed(&table, &it));
        route.ok_or_else(|| no_such_queue(name))
    }

    /// Creates `address::queue` if it is missing and its policy allows.
    pub fn ensure_queue(
        &mut self,
        name: &str,
        routing: Option<RoutingType>,
    ) -> Result<(), BrokerError> {
        let (Err(missing), Some((address, queue))) = (self.find_queue(name), name.split_once("::"))
        else {
            return self.find_queue(name).map(drop);
        };
        let policy = self.broker.policy_for(&Destination::anycast(address).into());
        if !policy.automation.creates_queues {
            return Err(missing);
        }
        let routing = routing.unwrap_or(policy.default_queue_routing);
        let definition = QueueDefinition::new(address, queue, routing);
        let created = self.create_queue(QueueDefinition { is_auto_created: true, ..definition });
        // Another connection may have been first.
        created.or_else(|cause| self.find_queue(name).map(drop).map_err(|_| cause))
    }

    fn find_queue(&self, name: &str) -> Result<Listed, BrokerError> {
        self.broker.listed(name)
    }

    pub(super) fn abandon_queues(&mut self) {
        for id in std::mem::take(&mut self.own_queues) {
            // It fails for a shared one that others still consume from.
            let _ = self.change_table(|broker, table, effects| {
                let Some(listed) = table.listed_queue(id).cloned() else { return Ok(()) };
                if listed.queue.ends_with_consumers() {
                    broker.check_no_consumers(&listed)?;
                }
                broker.delete_listed(table, &listed, effects)
            });
        }
    }
}

pub(super) fn no_such_queue(name: &str) -> BrokerError {
    BrokerError::NoSuchQueue(name.to_owned())
}
