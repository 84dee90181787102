//! Temporary destinations. Each belongs to one connection, is never stored, and is never
//! created by a send. They have names of their own, apart from other destinations'.

use std::sync::{Arc, Weak};

use ferrymq_message::{Destination, RoutingType};
use foldhash::HashMap;

use super::{Address, Table};
use crate::effects::Effects;
use crate::mailbox::{Event, Mailbox};
use crate::queue::{Lifetime, QueueHandle};
use crate::{Broker, BrokerError, Notice, Route};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Owner {
    pub connection: u64,
    pub client_id: Option<String>,
}

#[derive(Default)]
pub(super) struct Temporaries {
    by_destination: HashMap<Destination, (Arc<Address>, Owner)>,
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

    /// Under the table's lock, so that everyone hears of a destination before it can be used.
    fn announce(&self, event: &Event, effects: &mut Effects) {
        for mailbox in self.watchers.values().filter_map(Weak::upgrade) {
            effects.wakers.extend(mailbox.post(Notice::Event(event.clone())));
        }
    }
}

impl Table {
    /// Returns those that exist; later changes come as events.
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

    /// Only its owner may consume from a temporary destination, or delete it.
    pub fn check_owner(&self, route: &Route, connection: u64) -> Result<(), BrokerError> {
        let destination = || route.destination().clone();
        match self.temporary.by_destination.get(route.destination()) {
            _ if !route.0.is_temporary => Ok(()),
            Some((_, owner)) if owner.connection == connection => Ok(()),
            Some(_) => Err(BrokerError::ForeignTemporary(destination())),
            None => Err(BrokerError::NoSuchTemporary(destination())),
        }
    }
}

impl Broker {
    pub(crate) fn temporary_route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        let table = self.table.read();
        let known = table.temporary.by_destination.get(destination);
        let route = known.map(|(address, _)| Route(Arc::clone(address)));
        route.ok_or_else(|| BrokerError::NoSuchTemporary(destination.clone()))
    }

    /// A client that has connected again takes its destination over, with its messages.
    pub(crate) fn create_temporary(
        &self,
        destination: &Destination,
        owner: Owner,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let mut table = self.table.write();
        if let Some((_, known)) = table.temporary.by_destination.get_mut(destination) {
            if *known != owner && (known.client_id != owner.client_id || owner.client_id.is_none())
            {
                return Err(BrokerError::ForeignTemporary(destination.clone()));
            }
            *known = owner;
            return Ok(());
        }
        table.check_room(destination)?;
        let address = self.new_address(destination, true);
        if destination.routing == RoutingType::Anycast {
            let spec = self.new_spec(destination, Lifetime::Lasting, true);
            address.bind(&QueueHandle::new(spec, 0, self), None);
        }
        table.temporary.by_destination.insert(destination.clone(), (Arc::new(address), owner));
        table.temporary.announce(&Event::TemporaryCreated(destination.clone()), effects);
        Ok(())
    }

    pub(crate) fn delete_temporary(
        &self,
        destination: &Destination,
        connection: u64,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let Ok(route) = self.temporary_route(destination) else { return Ok(()) };
        let mut table = self.table.write();
        table.check_owner(&route, connection)?;
        route.0.check_unused()?;
        table.temporary.by_destination.remove(destination);
        table.temporary.announce(&Event::TemporaryDeleted(destination.clone()), effects);
        self.retire(&route.0, effects)
    }
}
