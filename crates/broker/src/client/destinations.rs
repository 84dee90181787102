//! Looking destinations up, creating them and deleting them.

use ferrymq_message::Destination;

use super::Client;
use crate::address::Owner;
use crate::{BrokerError, Route};

impl Client {
    /// Looks a destination up, and creates it if it is new.
    pub fn route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        self.broker.route(destination)
    }

    /// Refuses while it has consumers. [`Client::barrier`] tells when that is durable.
    pub fn delete_destination(&mut self, destination: &Destination) -> Result<(), BrokerError> {
        let deleted = self.broker.delete_destination(destination, &mut self.effects);
        self.run_effects();
        deleted
    }

    pub fn temporary_route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        self.broker.temporary_route(destination)
    }

    /// It lasts until this connection deletes it or leaves.
    pub fn create_temporary(&mut self, destination: &Destination) -> Result<(), BrokerError> {
        let owner = Owner { connection: self.connection, client_id: self.client_id.clone() };
        self.broker.create_temporary(destination, owner, &mut self.effects)?;
        self.temporaries.insert(destination.clone());
        self.run_effects();
        Ok(())
    }

    pub fn delete_temporary(&mut self, destination: &Destination) -> Result<(), BrokerError> {
        self.broker.delete_temporary(destination, self.connection, &mut self.effects)?;
        self.temporaries.remove(destination);
        self.run_effects();
        Ok(())
    }

    /// Returns the temporary destinations that exist. Later changes come as events.
    pub fn watch_temporaries(&mut self) -> Vec<Destination> {
        self.is_watching = true;
        self.broker.table.write().watch_temporaries(self.connection, &self.mailbox)
    }

    pub fn stop_watching(&mut self) {
        if std::mem::take(&mut self.is_watching) {
            self.broker.table.write().stop_watching(self.connection);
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
