//! Looking destinations up, creating them and deleting them.

use std::sync::Arc;

use ferrymq_message::{Destination, RoutingType, Target};

use super::Client;
use super::limiting::check_room;
use crate::address::Table;
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::QueueHandle;
use crate::{Broker, BrokerError, QueueDefinition, Right, Route, Ticket};

impl Client {
    /// Looks a destination up, and creates it if it is new and not one that the broker serves.
    pub fn route(&mut self, destination: &Destination) -> Result<Route, BrokerError> {
        let known = self
            .broker
            .existing_route(destination)
            .or_else(|| self.broker.service_route(destination));
        let known = if known.is_some() { known } else { self.route_by_queue_name(destination)? };
        known.map_or_else(|| self.create(destination), Ok)
    }

    /// It may exist already. [`Client::barrier`] tells when it is durable.
    pub fn create_destination(&mut self, destination: &Destination) -> Result<Route, BrokerError> {
        self.effects.has_appended |= !destination.is_topic();
        self.create(destination)
    }

    pub(super) fn create(&mut self, destination: &Destination) -> Result<Route, BrokerError> {
        self.permit(|it| it.creating(destination))?;
        self.ask_to_create(&destination.clone().into())?;
        self.change_table(|broker, table, _| broker.create(table, destination))
    }

    pub(super) fn change_table<T>(
        &mut self,
        change: impl FnOnce(&Broker, &mut Table, &mut Effects) -> T,
    ) -> T {
        let broker = &self.broker;
        let result = change(broker, &mut broker.lock_table_for(&self.facts), &mut self.effects);
        self.run_effects();
        result
    }

    /// Refuses while it has consumers. [`Client::barrier`] tells when that is durable.
    pub fn delete_destination(&mut self, destination: &Destination) -> Result<(), BrokerError> {
        self.permit(|it| it.deleting_destination(destination))?;
        self.change_table(|broker, table, effects| {
            broker.delete_destination(table, destination, effects)
        })
    }

    /// Removes what waits in a queue. The ticket comes back once that is durable.
    pub fn purge(&mut self, route: &Route, ticket: Option<Ticket>) -> Result<(), BrokerError> {
        self.check(Right::Consume, route.target())?;
        let Some(queue) = route.0.own_queue() else { return self.track(ticket, false) };
        self.purge_one(&queue, ticket)
    }

    pub(super) fn purge_one(
        &mut self,
        queue: &QueueHandle,
        ticket: Option<Ticket>,
    ) -> Result<(), BrokerError> {
        let afterwards = self.promise(ticket);
        queue.update(now(), &mut self.effects, |queue, _| queue.purge(afterwards));
        self.run_effects();
        self.track(ticket, true)
    }

    /// To the durable [`Source::Shared`](crate::Source::Shared) of this name, and no other queue of
    /// its topics. It leads nowhere once that is deleted, so look it up for each send. A
    /// scheduled or retained message cannot take it.
    pub fn shared_route(&self, name: &str) -> Result<Route, BrokerError> {
        self.broker.shared_route(name).or_else(|unknown| {
            let table = self.broker.table.read();
            let listed = table.find_queue(name).filter(|it| it.is_multicast());
            listed.and_then(|it| self.broker.route_to_listed(&table, &it)).ok_or(unknown)
        })
    }

    /// To one queue of an anycast address, which from now on takes the address's messages in turn
    /// with the others. It is created if it is new; [`Client::barrier`] tells when that is durable.
    pub fn named_queue_route(&mut self, address: &str, queue: &str) -> Result<Route, BrokerError> {
        self.permit(|it| it.joining(address, queue))?;
        self.ask_to_create_queue(&QueueDefinition::new(address, queue, RoutingType::Anycast))?;
        self.change_table(|broker, table, effects| {
            broker.open_named_queue(table, address, queue, effects)
        })
    }

    /// The destination by which such a queue is deleted, if it exists.
    pub fn named_queue(&self, address: &str, queue: &str) -> Option<Destination> {
        self.broker.table.read().named_queue(address, queue)
    }

    pub fn temporary_route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        self.broker.temporary_route(destination)
    }

    /// It lasts until this connection deletes it or leaves.
    pub fn create_temporary(&mut self, destination: &Destination) -> Result<(), BrokerError> {
        self.permit(|it| it.creating_temporary(destination))?;
        self.create_defined_temporary(destination, None)
    }

    pub(super) fn create_defined_temporary(
        &mut self,
        destination: &Destination,
        definition: Option<&Arc<QueueDefinition>>,
    ) -> Result<(), BrokerError> {
        if !self.temporaries.contains(destination) {
            check_room(
                self.temporaries.len(),
                self.limits().temporaries,
                "temporary destinations",
            )?;
        }
        self.ask_to_create(&Target { destination: destination.clone(), is_temporary: true })?;
        self.broker.create_temporary(destination, definition, &self.facts, &mut self.effects)?;
        self.temporaries.insert(destination.clone());
        self.run_effects();
        Ok(())
    }

    pub fn delete_temporary(&mut self, destination: &Destination) -> Result<(), BrokerError> {
        self.broker.delete_temporary(destination, &self.facts, &mut self.effects)?;
        self.temporaries.remove(destination);
        self.run_effects();
        Ok(())
    }

    /// Returns the temporary destinations that exist. Later changes come as notices.
    pub fn watch_temporaries(&mut self) -> Vec<Destination> {
        self.is_watching = true;
        self.broker.table.write().watch_temporaries(self.facts.number, &self.mailbox)
    }

    pub fn stop_watching(&mut self) {
        if std::mem::take(&mut self.is_watching) {
            self.broker.table.write().stop_watching(self.facts.number);
        }
    }

    pub(super) fn abandon_temporaries(&mut self) {
        self.stop_watching();
        for destination in std::mem::take(&mut self.temporaries) {
            // It fails for one that this client's next connection has taken over.
            let _ = self.delete_temporary(&destination);
        }
    }
}
