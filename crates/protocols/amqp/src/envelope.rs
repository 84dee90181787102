//! The stored form of an AMQP message. Old data has it, so it can only be added to.
//!
//! The properties followed by the body are the message as it was sent, without its delivery
//! annotations. They part where the body's content starts, so that a large binary is a blob that
//! any protocol can stream. The envelope is an AMQP list with what the broker knows besides.

use bytes::Bytes;
use ferrymq_message::{CorrelationHash, FormatTag, GroupHash, Message, Priority, Timestamp};

use crate::address::Place;
use crate::codec::{Binary, DecodeError, Encoded, Field, Header, Properties, Value, composite};
use crate::conversion::ids;
use crate::sections::Head;

pub const FORMAT: FormatTag = FormatTag(4);
/// It has a meaning only in the store.
const ENVELOPE: u64 = 1;

composite! {
    Envelope<'a> = ENVELOPE {
        /// A map of the properties that the broker has set, with null for those it has removed.
        amendments: Encoded<'a>,
        arrived_ms: u64,
        /// Stands for the connection. With the number, it is an id that no other message has.
        sender: Binary<'a>,
        number: u64,
        destination: Place<'a>,
        reply_to: Option<Place<'a>>,
        original_destination: Option<Place<'a>>,
    }
}

impl<'a> Envelope<'a> {
    pub fn of(message: &'a Message) -> Result<Self, DecodeError> {
        Self::read(Encoded::take(&mut &message.envelope[..])?)
    }

    /// Reads only as far as it must.
    pub fn is_amended(message: &Message) -> bool {
        let Ok(Value::Described(_, list)) = Encoded::of(&message.envelope).value() else {
            return false;
        };
        let Ok(Value::List(mut fields)) = list.value() else { return false };
        fields.next_field().is_ok_and(|amendments| !amendments.is_null())
    }

    pub fn id(&self) -> String {
        format!("ID:{}:{}", ids::hex(self.sender.0), self.number)
    }

    /// The message is one allocation of just its size.
    pub fn seal(
        &self,
        header: ferrymq_message::Header,
        head: &[&[u8]],
        body: &[u8],
        scratch: &mut Vec<u8>,
    ) -> Message {
        scratch.clear();
        self.write(scratch);
        let head_bytes: usize = head.iter().map(|part| part.len()).sum();
        let mut whole = Vec::with_capacity(scratch.len() + head_bytes + body.len());
        whole.extend_from_slice(scratch);
        head.iter().chain([&body]).for_each(|part| whole.extend_from_slice(part));
        let mut body = Bytes::from(whole);
        let (envelope, properties) = (body.split_to(scratch.len()), body.split_to(head_bytes));
        Message { header, format: FORMAT, envelope, properties, body, blob: None }
    }
}

/// A stored message, opened as far as its body.
pub(crate) struct Opened<'a> {
    pub envelope: Envelope<'a>,
    pub head: Head<'a>,
}

impl<'a> Opened<'a> {
    pub fn of(message: &'a Message) -> Result<Self, DecodeError> {
        Ok(Self { envelope: Envelope::of(message)?, head: Head::scan(&message.properties)?.0 })
    }
}

/// The absolute time wins over the time to live, as in both ActiveMQs.
pub(crate) fn expiry(
    header: &Header,
    properties: &Properties<'_>,
    arrived_ms: u64,
) -> Option<Timestamp> {
    let after_ttl = header.ttl.filter(|ttl| *ttl > 0).map(|ttl| arrived_ms + u64::from(ttl));
    time(properties.absolute_expiry_time).or(after_ttl.and_then(Timestamp::from_unix_ms))
}

pub(crate) fn time(timestamp: Encoded<'_>) -> Option<Timestamp> {
    Timestamp::from_unix_ms(timestamp.integer()?.try_into().ok()?)
}

/// What the broker needs to know.
pub(crate) fn broker_header(
    header: &Header,
    properties: &Properties<'_>,
    arrived_ms: u64,
) -> ferrymq_message::Header {
    ferrymq_message::Header {
        durable: header.durable,
        priority: header.priority.map_or(Priority::DEFAULT, |it| Priority::clamped(it.into())),
        expires_at: expiry(header, properties, arrived_ms),
        group: properties.group_id.text().map(|name| GroupHash::of(name.as_bytes())),
        correlation: ids::correlation_id(properties.correlation_id)
            .map(|id| CorrelationHash::of(&id)),
    }
}
