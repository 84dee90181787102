//! The message, whose seven types share one layout.

use bytes::Bytes;

use super::layout::fields;
use super::{
    Advice, BrokerId, CommandHeader, ConsumerId, DecodeError, MessageId, ProducerId, Reader,
    Structure, Text, TransactionId, WireDestination, Writer,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MessageKind {
    #[default]
    Plain = 23,
    Bytes = 24,
    Map = 25,
    Object = 26,
    Stream = 27,
    Text = 28,
    Blob = 29,
}

impl MessageKind {
    pub const ALL: [Self; 7] =
        [Self::Plain, Self::Bytes, Self::Map, Self::Object, Self::Stream, Self::Text, Self::Blob];

    pub(super) fn from_code(code: u8) -> Option<Self> {
        Self::ALL.get(usize::from(code.wrapping_sub(Self::Plain as u8))).copied()
    }

    pub fn exists_in(self, version: u8) -> bool {
        self != Self::Blob || version >= 3
    }
}

fields! {
    WireMessage + {
        kind: MessageKind,
        /// Only for [`MessageKind::Blob`].
        blob: Option<Box<Blob>>,
    } {
        header: CommandHeader = header,
        producer: Option<ProducerId> = cached,
        destination: Option<WireDestination> = cached,
        transaction: Option<TransactionId> = cached,
        original_destination: Option<WireDestination> = cached,
        id: Option<MessageId> = object,
        original_transaction: Option<TransactionId> = cached,
        group: Option<Text> = text,
        group_sequence: i32 = int,
        correlation_id: Option<Text> = text,
        is_persistent: bool = flag,
        expiration_ms: i64 = long,
        priority: i8 = byte,
        reply_to: Option<WireDestination> = object,
        timestamp_ms: i64 = long,
        jms_type: Option<Text> = text,
        /// Like `properties`, a slice of the frame that it was read from.
        content: Option<Bytes> = content,
        properties: Option<Bytes> = shared_bytes,
        advice: Option<Box<Advice>> = object,
        target_consumer: Option<ConsumerId> = cached,
        is_compressed: bool = flag,
        redelivery_count: i32 = int,
        broker_path: Option<Vec<BrokerId>> = array,
        arrival: i64 = long,
        user_id: Option<Text> = text,
        came_by_bridge: bool = flag,
        is_droppable: bool = flag since 2,
        cluster: Option<Vec<BrokerId>> = array since 3,
        broker_in_ms: i64 = long since 3,
        broker_out_ms: i64 = long since 3,
        is_first_of_group: bool = flag since 10,
    }
}

fields! {
    /// Says where a body is, in place of carrying it.
    Blob {
        url: Option<Text> = text,
        mime_type: Option<Text> = text,
        is_deleted_by_broker: bool = flag,
    }
}

impl Structure for WireMessage {
    fn code(&self) -> u8 {
        self.kind as u8
    }

    fn read(code: u8, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::read_boxed(code, reader).map(|message| *message)
    }

    fn read_boxed(code: u8, reader: &mut Reader<'_>) -> Result<Box<Self>, DecodeError> {
        let kind = MessageKind::from_code(code).filter(|kind| kind.exists_in(reader.version()));
        let kind =
            kind.ok_or(DecodeError::UnexpectedType { found: code, expected: "a message" })?;
        let mut message = Box::<Self>::default();
        message.read_fields(reader)?;
        message.kind = kind;
        if kind == MessageKind::Blob {
            message.blob.insert(Box::default()).read_fields(reader)?;
        }
        Ok(message)
    }

    fn write(&self, writer: &mut Writer) {
        self.write_fields(writer);
        if self.kind == MessageKind::Blob {
            self.blob.as_deref().unwrap_or(&Blob::default()).write_fields(writer);
        }
    }
}
