//! Queues and topics that end with their handle.

use std::ops::Deref;

use ferrymq_openwire::codec::DestinationKind;

use crate::engine::Engine;
use crate::membership::Membership;
use crate::{Connection, Destination, Result};

/// A temporary queue or topic. Pass a reference to it wherever a [`Destination`] is wanted.
///
/// Dropping it deletes it, once it has no consumer. After a failover it is there again, but empty.
#[derive(Debug)]
pub struct TemporaryDestination {
    membership: Membership,
    destination: Destination,
}

impl TemporaryDestination {
    pub(crate) async fn queue(connection: &Connection) -> Result<Self> {
        Self::open(connection, DestinationKind::TemporaryQueue).await
    }

    pub(crate) async fn topic(connection: &Connection) -> Result<Self> {
        Self::open(connection, DestinationKind::TemporaryTopic).await
    }

    async fn open(connection: &Connection, kind: DestinationKind) -> Result<Self> {
        let wire = connection.shared().engine().name_temporary(kind);
        let destination = Destination::from_wire(&wire);
        let open = |engine: &mut Engine| engine.open_temporary(wire);
        Ok(Self { membership: Membership::confirmed(connection, open).await?, destination })
    }

    /// Deletes it with its messages, and waits for the broker. If it has consumers, that happens
    /// once they are closed.
    pub async fn delete(self) -> Result<()> {
        self.membership.close().await
    }
}

impl Deref for TemporaryDestination {
    type Target = Destination;

    fn deref(&self) -> &Destination {
        &self.destination
    }
}

impl From<&TemporaryDestination> for Destination {
    fn from(temporary: &TemporaryDestination) -> Self {
        temporary.destination.clone()
    }
}
