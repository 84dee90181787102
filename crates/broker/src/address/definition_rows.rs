//! How the definitions of addresses and queues are stored.

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::RoutingType;
use ferrymq_store::{Binding, QueueId, Record, Row, TableId};

use super::DurableDefinition;
use super::catalog::Declared;
use crate::{AddressDefinition, Broker, QueueAttribute, QueueDefinition};

/// An address's name → a byte of flags.
pub(crate) const ADDRESSES_TABLE: TableId = TableId(20);
/// A queue's id, as a big-endian `u64` → a byte of flags; its name, address and filter, each after
/// a little-endian `u32` length; and for each attribute a tag, a little-endian `u64` and a text.
pub(crate) const QUEUES_TABLE: TableId = TableId(21);

const ANYCAST: u8 = 1;
const MULTICAST: u8 = 2;
const AUTO_CREATED: u8 = 4;
const CONFIGURED: u8 = 8;
/// Stands for no number.
const NONE: u64 = u64::MAX;

fn flag(is_set: bool, flag: u8) -> u8 {
    if is_set { flag } else { 0 }
}

pub(super) fn address_row(address: &AddressDefinition, is_configured: bool) -> Record<'static> {
    let flags = flag(address.is_anycast, ANYCAST)
        | flag(address.is_multicast, MULTICAST)
        | flag(is_configured, CONFIGURED);
    Record::RowPut {
        table: ADDRESSES_TABLE,
        key: address.name.clone().into(),
        value: vec![flags].into(),
    }
}

pub(super) fn address_removal(name: &str) -> Record<'static> {
    Record::RowDeleted { table: ADDRESSES_TABLE, key: name.to_owned().into() }
}

pub(super) fn is_configured(row: &[u8]) -> bool {
    row.first().is_some_and(|flags| flags & CONFIGURED != 0)
}

pub(super) fn configured_queue_row(id: QueueId, queue: &QueueDefinition) -> Record<'static> {
    flagged_queue_row(id, queue, CONFIGURED)
}

pub(super) fn queue_row(id: QueueId, queue: &QueueDefinition) -> Record<'static> {
    flagged_queue_row(id, queue, 0)
}

fn flagged_queue_row(id: QueueId, queue: &QueueDefinition, flags: u8) -> Record<'static> {
    let routing = if queue.routing == RoutingType::Anycast { ANYCAST } else { MULTICAST };
    let mut row = vec![flags | routing | flag(queue.is_auto_created, AUTO_CREATED)];
    for text in [&queue.name, &queue.address, queue.filter.as_deref().unwrap_or_default()] {
        put_text(&mut row, text);
    }
    for (tag, number, text) in queue.attributes.iter().map(QueueAttribute::to_parts) {
        row.put_u8(tag);
        row.put_u64_le(number);
        put_text(&mut row, text.unwrap_or_default());
    }
    Record::RowPut { table: QUEUES_TABLE, key: DurableDefinition::row_key(id), value: row.into() }
}

pub(super) fn queue_removal(id: QueueId) -> Record<'static> {
    Record::RowDeleted { table: QUEUES_TABLE, key: DurableDefinition::row_key(id) }
}

pub(super) fn put_text(row: &mut Vec<u8>, text: &str) {
    row.put_u32_le(text.len() as u32);
    row.put_slice(text.as_bytes());
}

pub(super) fn take_text(row: &mut &[u8]) -> Option<String> {
    let length = row.try_get_u32_le().ok()?;
    String::from_utf8(row.split_off(..length as usize)?.to_vec()).ok()
}

fn decode_queue(mut row: &[u8]) -> Option<QueueDefinition> {
    let flags = row.try_get_u8().ok()?;
    let routing = if flags & ANYCAST != 0 { RoutingType::Anycast } else { RoutingType::Multicast };
    let (name, address) = (take_text(&mut row)?, take_text(&mut row)?);
    let mut queue = QueueDefinition::new(&address, &name, routing);
    queue.is_auto_created = flags & AUTO_CREATED != 0;
    queue.filter = Some(take_text(&mut row)?).filter(|it| !it.is_empty());
    while let Ok(tag) = row.try_get_u8() {
        let (number, text) = (row.try_get_u64_le().ok()?, take_text(&mut row)?);
        queue.attributes.extend(QueueAttribute::from_parts(tag, number, text));
    }
    Some(queue)
}

impl QueueAttribute {
    fn to_parts(&self) -> (u8, u64, Option<&str>) {
        let number = |tag, number: Option<u64>| (tag, number.unwrap_or(NONE), None);
        let flag = |tag, is_set: &bool| (tag, u64::from(*is_set), None);
        match self {
            Self::MaxConsumers(it) => number(0, it.map(u64::from)),
            Self::PurgesWithoutConsumers(it) => flag(1, it),
            Self::Exclusive(it) => flag(2, it),
            Self::LastValueKey(it) => (3, 0, it.as_deref()),
            Self::NonDestructive(it) => flag(4, it),
            Self::RingSize(it) => number(5, *it),
            Self::Enabled(it) => flag(6, it),
            Self::ConsumersBeforeDispatch(it) => number(7, Some((*it).into())),
            Self::DelayBeforeDispatchMs(it) => number(8, *it),
            Self::RebalancesGroups(it) => flag(9, it),
            Self::PausesToRebalance(it) => flag(10, it),
            Self::GroupBuckets(it) => number(11, it.map(u64::from)),
            Self::GroupFirstKey(it) => (12, 0, it.as_deref()),
            Self::AutoDelete(it) => flag(13, it),
            Self::AutoDeleteDelayMs(it) => number(14, Some(*it)),
            Self::AutoDeleteMessageCount(it) => number(15, *it),
        }
    }

    fn from_parts(tag: u8, number: u64, text: String) -> Option<Self> {
        let (is_set, small) = (number != 0, u32::try_from(number).ok());
        let (large, text) =
            ((number != NONE).then_some(number), (!text.is_empty()).then_some(text));
        Some(match tag {
            0 => Self::MaxConsumers(small),
            1 => Self::PurgesWithoutConsumers(is_set),
            2 => Self::Exclusive(is_set),
            3 => Self::LastValueKey(text),
            4 => Self::NonDestructive(is_set),
            5 => Self::RingSize(large),
            6 => Self::Enabled(is_set),
            7 => Self::ConsumersBeforeDispatch(small?),
            8 => Self::DelayBeforeDispatchMs(large),
            9 => Self::RebalancesGroups(is_set),
            10 => Self::PausesToRebalance(is_set),
            11 => Self::GroupBuckets(small),
            12 => Self::GroupFirstKey(text),
            13 => Self::AutoDelete(is_set),
            14 => Self::AutoDeleteDelayMs(number),
            15 => Self::AutoDeleteMessageCount(large),
            _ => return None,
        })
    }
}

impl Broker {
    pub(crate) fn recover_addresses(&self, rows: Vec<Row>) {
        let mut table = self.table.write();
        for (name, flags) in rows {
            let (Ok(name), Some(flags)) = (str::from_utf8(&name), flags.first()) else { continue };
            let definition = AddressDefinition {
                name: name.to_owned(),
                is_anycast: flags & ANYCAST != 0,
                is_multicast: flags & MULTICAST != 0,
                is_auto_created: false,
            };
            let is_configured = flags & CONFIGURED != 0;
            let declared =
                Declared { definition, is_configured, has_had_queue: true, unused_since: None };
            table.catalog.addresses.insert(name.into(), declared);
        }
    }

    /// The configuration's, if that has this queue, and otherwise the stored one.
    pub(super) fn recover_definition(
        &self,
        binding: &Binding,
        subscription: Option<&DurableDefinition>,
        row: Option<&Bytes>,
    ) -> Option<Arc<QueueDefinition>> {
        let stored = row.and_then(|row| decode_queue(row));
        let name = match subscription {
            Some(subscription) => subscription.queue_name(),
            None => binding.name.rsplit("::").next().unwrap_or_default().to_owned(),
        };
        let rules = self.rules();
        let configured = rules.configured.get(&name).filter(|it| match subscription {
            Some(subscription) => it.source().is_topic() && subscription.topics == [&*it.address],
            None => it.destination() == binding.destination,
        });
        let Some(configured) = configured else { return stored.map(Arc::new) };
        if stored.as_ref() != Some(configured) {
            // It fails only by halting the broker.
            let _ = self.append(&[configured_queue_row(binding.queue, configured)], None);
        }
        Some(Arc::clone(configured))
    }
}
