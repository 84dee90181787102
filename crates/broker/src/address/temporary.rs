//! Temporary destinations. Each belongs to one connection, is never stored, and is never
//! created by a send. They have names of their own, apart from other destinations'.

use std::sync::{Arc, Weak};

use ferrymq_message::{Destination, RoutingType, Target};
use foldhash::HashMap;

use super::{Address, Table};
use crate::effects::Effects;
use crate::mailbox::Mailbox;
use crate::queue::{Lifetime, QueueHandle};
use crate::{Broker, BrokerError, Change, ConnectionFacts, Notice, QueueDefinition, Route};

#[derive(Default)]
pub(super) struct Temporaries {
    by_destination: HashMap<Destination, (Arc<Address>, Arc<ConnectionFacts>)>,
    /// By connection.
    watchers: HashMap<u64, Weak<Mailbox>>,
}

impl Temporaries {
    pub fn len(&self) -> usize {
        self.by_destination.len()
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Arc<Address>> {
        self.by_destination.values().map(|(address, _)| address)
    }

    pub fn address(&self, destination: &Destination) -> Option<&Arc<Address>> {
        self.by_destination.get(destination).map(|(address, _)| address)
    }

    /// Under the table's lock, so that everyone hears of a destination before it can be used.
    fn announce(&self, change: Change, destination: &Destination, effects: &mut Effects) {
        for mailbox in self.watchers.values().filter_map(Weak::upgrade) {
            effects.wakers.extend(mailbox.post(Notice::Temporary(change, destination.clone())));
        }
    }
}

impl Table {
    /// Returns those that exist; later changes come as notices.
    pub fn watch_temporaries(
        &mut self,
        connection: u64,
        mailbox: &Arc<Mailbox>,
    ) -> Vec<Destination> {
        self.temporary.watchers.insert(connection, Arc::downgrade(mailbox));
        self.temporary.by_destination.keys().cloned().collect()
    }

    pub fn stop_watching(&mut self, connection: u64) {
        self.temporary.watchers.remove(&connection);
    }

    pub fn temporary_route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        let route = self.temporary.address(destination).cloned().map(Route);
        route.ok_or_else(|| BrokerError::NoSuchTemporary(destination.clone()))
    }

    /// Only its owner may consume from a temporary destination, or delete it.
    pub fn check_owner(
        &self,
        destination: &Destination,
        connection: u64,
    ) -> Result<(), BrokerError> {
        match self.temporary.by_destination.get(destination) {
            Some((_, owner)) if owner.number == connection => Ok(()),
            Some(_) => Err(BrokerError::ForeignTemporary(destination.clone())),
            None => Err(BrokerError::NoSuchTemporary(destination.clone())),
        }
    }
}

impl Broker {
    pub(crate) fn temporary_route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        self.table.read().temporary_route(destination)
    }

    /// A client that has connected again takes its destination over, with its messages.
    pub(crate) fn create_temporary(
        &self,
        destination: &Destination,
        definition: Option<&Arc<QueueDefinition>>,
        owner: &Arc<ConnectionFacts>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let mut table = self.lock_table_for(owner);
        if let Some((_, known)) = table.temporary.by_destination.get_mut(destination) {
            if known.number != owner.number
                && (owner.client_id.is_none()
                    || (&known.client_id, &known.user) != (&owner.client_id, &owner.user))
            {
                return Err(BrokerError::ForeignTemporary(destination.clone()));
            }
            *known = Arc::clone(owner);
            return Ok(());
        }
        table.check_room(destination)?;
        let address =
            Address::new(Target { destination: destination.clone(), is_temporary: true }, self);
        if destination.routing == RoutingType::Anycast {
            let spec = self.new_spec(destination, Lifetime::Lasting, true);
            self.charge_queue(&table, &spec)?;
            address.bind_own(&QueueHandle::new(self.defined(spec, definition), 0, self));
        }
        self.report_destination(&table, Change::Added, &address);
        table
            .temporary
            .by_destination
            .insert(destination.clone(), (Arc::new(address), Arc::clone(owner)));
        table.temporary.announce(Change::Added, destination, effects);
        Ok(())
    }

    pub(crate) fn delete_temporary(
        &self,
        destination: &Destination,
        requester: &Arc<ConnectionFacts>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let mut table = self.lock_table_for(requester);
        let Ok(route) = table.temporary_route(destination) else { return Ok(()) };
        table.check_owner(destination, requester.number)?;
        route.0.check_unused()?;
        table.temporary.by_destination.remove(destination);
        table.temporary.announce(Change::Removed, destination, effects);
        self.retire(&mut table, &route.0, effects)
    }
}
