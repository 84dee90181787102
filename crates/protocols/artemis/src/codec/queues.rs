//! The four packets that create a queue, and a queue's options.

use ferrymq_message::RoutingType;

use super::{Malformed, Reader, Writer, kind};

pub fn routing_type(number: i64) -> Option<RoutingType> {
    match number {
        0 => Some(RoutingType::Multicast),
        1 => Some(RoutingType::Anycast),
        _ => None,
    }
}

pub fn routing_byte(routing: RoutingType) -> i8 {
    (routing == RoutingType::Anycast).into()
}

/// What is `None` is left to the address's settings.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct QueueOptions {
    pub max_consumers: Option<i32>,
    pub purges_when_unattended: Option<bool>,
    pub is_exclusive: Option<bool>,
    pub is_last_value: Option<bool>,
    pub last_value_key: Option<String>,
    pub is_non_destructive: Option<bool>,
    pub consumers_before_dispatch: Option<i32>,
    pub delay_before_dispatch_ms: Option<i64>,
    pub rebalances_groups: Option<bool>,
    pub group_buckets: Option<i32>,
    pub auto_deletes: Option<bool>,
    pub auto_delete_delay_ms: Option<i64>,
    pub auto_delete_message_count: Option<i64>,
    pub group_first_key: Option<String>,
    pub ring_size: Option<i64>,
    pub is_enabled: Option<bool>,
    pub pauses_to_rebalance: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct QueueRequest {
    pub address: String,
    pub name: String,
    pub filter: Option<String>,
    pub routing: Option<RoutingType>,
    pub is_durable: bool,
    pub is_temporary: bool,
    /// It may exist already. Unless it is durable, it ends with its last consumer.
    pub is_shared: bool,
    pub is_auto_created: bool,
    pub options: QueueOptions,
}

fn option<'a, T>(
    reader: &mut Reader<'a>,
    read: fn(&mut Reader<'a>) -> Result<T, Malformed>,
) -> Result<Option<T>, Malformed> {
    Ok(reader.later(|it| it.nullable(read))?.flatten())
}

impl QueueRequest {
    /// With whether it is to be answered.
    pub fn read(packet: i8, reader: &mut Reader<'_>) -> Result<(Self, bool), Malformed> {
        let mut it = Self {
            address: reader.name()?,
            name: reader.name()?,
            filter: reader.nullable(Reader::name)?,
            is_durable: reader.bool()?,
            is_shared: matches!(packet, kind::CREATE_SHARED_QUEUE | kind::CREATE_SHARED_QUEUE_V2),
            ..Self::default()
        };
        if packet == kind::CREATE_SHARED_QUEUE_V2 {
            it.routing = routing_type(reader.i8()?.into());
        } else if !it.is_shared {
            it.is_temporary = reader.bool()?;
        }
        let wants_answer = reader.bool()?;
        if packet == kind::CREATE_QUEUE_V2 {
            it.is_auto_created = reader.bool()?;
            it.routing = routing_type(reader.i8()?.into());
            it.options = QueueOptions::read(Some(reader.i32()?), Some(reader.bool()?), reader)?;
        } else if packet == kind::CREATE_SHARED_QUEUE_V2 {
            let max_consumers = option(reader, Reader::i32)?;
            it.options = QueueOptions::read(max_consumers, option(reader, Reader::bool)?, reader)?;
        }
        Ok((it, wants_answer))
    }
}

impl QueueOptions {
    fn read(
        max_consumers: Option<i32>,
        purges_when_unattended: Option<bool>,
        reader: &mut Reader<'_>,
    ) -> Result<Self, Malformed> {
        Ok(Self {
            max_consumers,
            purges_when_unattended,
            is_exclusive: option(reader, Reader::bool)?,
            is_last_value: option(reader, Reader::bool)?,
            last_value_key: option(reader, Reader::name)?,
            is_non_destructive: option(reader, Reader::bool)?,
            consumers_before_dispatch: option(reader, Reader::i32)?,
            delay_before_dispatch_ms: option(reader, Reader::i64)?,
            rebalances_groups: option(reader, Reader::bool)?,
            group_buckets: option(reader, Reader::i32)?,
            auto_deletes: option(reader, Reader::bool)?,
            auto_delete_delay_ms: option(reader, Reader::i64)?,
            auto_delete_message_count: option(reader, Reader::i64)?,
            group_first_key: option(reader, Reader::name)?,
            ring_size: option(reader, Reader::i64)?,
            is_enabled: option(reader, Reader::bool)?,
            pauses_to_rebalance: option(reader, Reader::bool)?,
        })
    }

    /// As the answer about an address has them.
    pub fn write_defaults<'a>(&self, writer: &'a mut Writer) -> &'a mut Writer {
        writer.bool(self.purges_when_unattended == Some(true));
        self.write_dispatch(self.write_kind(writer))
    }

    /// As the answer about a queue has them, after its routing type.
    pub fn write_all<'a>(&self, window_bytes: Option<i32>, out: &'a mut Writer) -> &'a mut Writer {
        self.write_dispatch(self.write_kind(out).nullable(window_bytes, Writer::i32))
            .nullable(self.rebalances_groups, Writer::bool)
            .nullable(self.group_buckets, Writer::i32)
            .nullable(self.auto_deletes, Writer::bool)
            .nullable(self.auto_delete_delay_ms, Writer::i64)
            .nullable(self.auto_delete_message_count, Writer::i64)
            .nullable(self.group_first_key.as_deref(), Writer::name)
            .nullable(self.ring_size, Writer::i64)
            .nullable(self.is_enabled, Writer::bool)
            .nullable(self.pauses_to_rebalance, Writer::bool)
    }

    fn write_kind<'a>(&self, writer: &'a mut Writer) -> &'a mut Writer {
        writer
            .i32(self.max_consumers.unwrap_or(-1))
            .nullable(self.is_exclusive, Writer::bool)
            .nullable(self.is_last_value, Writer::bool)
    }

    fn write_dispatch<'a>(&self, writer: &'a mut Writer) -> &'a mut Writer {
        writer
            .nullable(self.last_value_key.as_deref(), Writer::name)
            .nullable(self.is_non_destructive, Writer::bool)
            .nullable(self.consumers_before_dispatch, Writer::i32)
            .nullable(self.delay_before_dispatch_ms, Writer::i64)
    }
}
