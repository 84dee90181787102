//! Identifiers and destinations. All but [`MessageId`] can stand in the marshal cache.

use bytes::Bytes;

use super::layout::{choice, structures};
use super::{DecodeError, Reader, Structure, Text, Writer};

structures! {
    #[derive(Hash)]
    ConnectionId = 120 {
        value: Option<Text> = text,
    }

    #[derive(Hash)]
    SessionId = 121 {
        connection: Option<Text> = text,
        value: i64 = long,
    }

    #[derive(Hash)]
    ConsumerId = 122 {
        connection: Option<Text> = text,
        session: i64 = long,
        value: i64 = long,
    }

    #[derive(Hash)]
    ProducerId = 123 {
        connection: Option<Text> = text,
        value: i64 = long,
        session: i64 = long,
    }

    #[derive(Hash)]
    BrokerId = 124 {
        value: Option<Text> = text,
    }

    #[derive(Hash)]
    LocalTransactionId = 111 {
        value: i64 = long,
        connection: Option<ConnectionId> = cached,
    }

    #[derive(Hash)]
    XaTransactionId = 112 {
        format: i32 = int,
        global: Option<Bytes> = bytes,
        branch: Option<Bytes> = bytes,
    }

    /// The producer and its sequence alone identify a message.
    MessageId = 110 {
        text_view: Option<Text> = text since 10,
        producer: Option<ProducerId> = cached,
        producer_sequence: i64 = long,
        broker_sequence: i64 = long,
    }
}

choice! {
    #[derive(Hash)]
    TransactionId, "a transaction id" {
        Local(LocalTransactionId) = LocalTransactionId::CODE,
        Xa(XaTransactionId) = XaTransactionId::CODE,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DestinationKind {
    Queue = 100,
    Topic = 101,
    TemporaryQueue = 102,
    TemporaryTopic = 103,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct WireDestination {
    pub kind: DestinationKind,
    pub name: Text,
}

impl Structure for WireDestination {
    fn code(&self) -> u8 {
        self.kind as u8
    }

    fn read(code: u8, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        use DestinationKind::*;
        let kinds = [Queue, Topic, TemporaryQueue, TemporaryTopic];
        let kind = kinds.into_iter().find(|kind| *kind as u8 == code);
        let unexpected = DecodeError::UnexpectedType { found: code, expected: "a destination" };
        Ok(Self { kind: kind.ok_or(unexpected)?, name: reader.text()?.unwrap_or_default() })
    }

    fn write(&self, writer: &mut Writer) {
        writer.present_text(&self.name);
    }
}

choice! {
    /// What a slot of the marshal cache holds.
    #[derive(Hash)]
    Identifier, "an id or a destination" {
        Connection(ConnectionId) = ConnectionId::CODE,
        Session(SessionId) = SessionId::CODE,
        Consumer(ConsumerId) = ConsumerId::CODE,
        Producer(ProducerId) = ProducerId::CODE,
        Broker(BrokerId) = BrokerId::CODE,
        Transaction(TransactionId) = LocalTransactionId::CODE | XaTransactionId::CODE,
        Destination(WireDestination) = 100..=103,
    }
}

/// A type that an [`Identifier`] can be.
pub trait Cacheable: Structure + Clone + Eq + std::hash::Hash {
    const EXPECTED: &str;

    fn within(identifier: &Identifier) -> Option<&Self>;

    fn into_identifier(self) -> Identifier;
}

impl Cacheable for Identifier {
    const EXPECTED: &str = "an id";

    fn within(identifier: &Identifier) -> Option<&Self> {
        Some(identifier)
    }

    fn into_identifier(self) -> Identifier {
        self
    }
}

macro_rules! cacheable {
    ($($variant:ident($type:ident),)*) => {$(
        impl Cacheable for $type {
            const EXPECTED: &str = concat!("a ", stringify!($type));

            fn within(identifier: &Identifier) -> Option<&Self> {
                match identifier {
                    Identifier::$variant(inner) => Some(inner),
                    _ => None,
                }
            }

            fn into_identifier(self) -> Identifier {
                Identifier::$variant(self)
            }
        }
    )*};
}

cacheable! {
    Connection(ConnectionId),
    Session(SessionId),
    Consumer(ConsumerId),
    Producer(ProducerId),
    Broker(BrokerId),
    Transaction(TransactionId),
    Destination(WireDestination),
}
