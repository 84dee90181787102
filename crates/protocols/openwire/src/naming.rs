//! Between OpenWire's ids and destinations and the broker's.

use ferrymq_message::{Destination, MintedId, RoutingType, Target};

use crate::codec::{DestinationKind, MessageId, ProducerId, Text, WireDestination};

impl From<&WireDestination> for Target {
    fn from(wire: &WireDestination) -> Self {
        let (routing, is_temporary) = match wire.kind {
            DestinationKind::Queue => (RoutingType::Anycast, false),
            DestinationKind::Topic => (RoutingType::Multicast, false),
            DestinationKind::TemporaryQueue => (RoutingType::Anycast, true),
            DestinationKind::TemporaryTopic => (RoutingType::Multicast, true),
        };
        Self {
            destination: Destination { address: wire.name.decode().into(), routing },
            is_temporary,
        }
    }
}

impl From<&Target> for WireDestination {
    fn from(Target { destination, is_temporary }: &Target) -> Self {
        let kind = match (destination.routing, is_temporary) {
            (RoutingType::Anycast, false) => DestinationKind::Queue,
            (RoutingType::Multicast, false) => DestinationKind::Topic,
            (RoutingType::Anycast, true) => DestinationKind::TemporaryQueue,
            (RoutingType::Multicast, true) => DestinationKind::TemporaryTopic,
        };
        Self { kind, name: (*destination.address).into() }
    }
}

impl From<&Destination> for WireDestination {
    fn from(destination: &Destination) -> Self {
        Self::from(&Target::from(destination.clone()))
    }
}

impl From<MintedId<'_>> for MessageId {
    fn from(id: MintedId<'_>) -> Self {
        let connection = Some(format!("ID:{}", id.node).as_str().into());
        let producer = Some(ProducerId { connection, value: 0, session: 0 });
        Self { producer, producer_sequence: id.number as i64, ..Self::default() }
    }
}

impl MessageId {
    /// As `getJMSMessageID` gives it.
    pub fn printed(&self) -> Option<String> {
        if let Some(view) = &self.text_view {
            let view = view.decode();
            return Some(format!("ID:{}", view.strip_prefix("ID:").unwrap_or(&view)));
        }
        let ProducerId { connection, session, value } = self.producer.as_ref()?;
        let producer = printed_child(Some(connection.as_ref()?), *session, *value);
        Some(format!("{producer}:{}", self.producer_sequence))
    }
}

/// The id of a producer or a consumer, as Java prints it.
pub(crate) fn printed_child(connection: Option<&Text>, session: i64, value: i64) -> String {
    format!("{}:{session}:{value}", connection.map(Text::decode).unwrap_or_default())
}
