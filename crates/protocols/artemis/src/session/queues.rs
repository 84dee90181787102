//! Questions about addresses and queues, and their creation. A client creates what it misses
//! itself, if the answer says that it may.

use ferrymq_broker::{
    AddressDefinition, BrokerError, LAST_VALUE_PROPERTY, Lifespan, Policy, QueueAttribute,
    QueueDefinition,
};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};

use super::answers::Answer;
use super::link::Link;
use super::refusal::Refusal;
use crate::codec::{QueueOptions, QueueRequest, Writer, kind, packet, routing_byte, version};
use crate::envelope::QUEUE_SEPARATOR;

impl Link {
    pub fn describe_address(&self, channel: i64, spelled: &str) -> Answer {
        let (name, broker) = (self.endpoint.resolve(spelled).0, self.client.broker());
        let (address, queue) = split(name);
        let (info, policy) = (broker.address_info(address), broker.address_policy(address));
        let is_management = self.is_management(address);
        let supports = |routing| {
            is_management || info.as_ref().is_some_and(|it| it.definition.supports(routing))
        };
        let names = info.iter().flat_map(|it| &it.queues);
        let names: Vec<String> = match queue.is_some() && self.version() < version::CORRELATED {
            true => names.map(|it| format!("{address}{QUEUE_SEPARATOR}{it}")).collect(),
            false => names.cloned().collect(),
        };
        let has_types = self.version() >= version::ADDRESS_ANSWER_V5;
        let kind = if has_types { kind::ADDRESS_ANSWER_V5 } else { kind::ADDRESS_ANSWER_V4 };
        Answer::Packet(packet(kind, channel, |out| {
            out.bool(info.is_some() || is_management).i32(names.len() as i32);
            names.iter().for_each(|name| _ = out.name(name));
            out.bool(policy.automation.creates_queues).bool(policy.automation.creates_addresses);
            options_of(&policy, None).write_defaults(out);
            if has_types { out.bool(supports(Multicast)).bool(supports(Anycast)) } else { out }
        }))
    }

    /// The client compares a subscription's address and filter with its own, to the letter.
    pub fn describe_queue(&self, channel: i64, spelled: &str) -> Answer {
        let (name, broker) = (self.endpoint.resolve(spelled).0, self.client.broker());
        let (info, (address, queue)) = (broker.queue_info(name), split(name));
        let missing = QueueDefinition::new(address, queue.unwrap_or(address), Multicast);
        let it = info.as_ref().map_or(&missing, |info| &info.definition);
        let policy =
            info.as_ref().map_or_else(|| broker.address_policy(address), |it| it.policy.clone());
        let stats = info.as_ref().map(|info| info.stats).unwrap_or_default();
        let prefix = self.endpoint.settings.prefixes.of(it.routing).filter(|_| info.is_some());
        let address = format!("{}{}", prefix.unwrap_or_default(), it.address);
        let name = if self.version() < version::CORRELATED { name } else { &it.name };
        Answer::Packet(packet(kind::QUEUE_ANSWER, channel, |out| {
            out.bool(info.is_some() || self.is_management(&it.name))
                .bool(it.lifespan == Lifespan::Durable)
                .bool(matches!(it.lifespan, Lifespan::Connection | Lifespan::Consumers))
                .i32(stats.consumers as i32)
                .i64(stats.depth as i64)
                .nullable(it.filter.as_deref(), Writer::name)
                .nullable(Some(address.as_str()), Writer::name)
                .nullable(Some(name), Writer::name)
                .bool(policy.automation.creates_queues)
                .bool(it.is_auto_created)
                .bool(policy.kind.purges_without_consumers)
                .i8(routing_byte(it.routing));
            options_of(&policy, info.as_ref().map(|it| it.is_auto_deleted()))
                .write_all(policy.consumer_window_bytes, out)
                .nullable(Some(info.as_ref().is_some_and(|it| it.is_configured)), Writer::bool)
        }))
    }

    pub fn create_address(
        &mut self,
        spelled: &str,
        routing: &[RoutingType],
        is_auto_created: bool,
    ) -> Result<Answer, Refusal> {
        let (name, prefixed_as) = self.endpoint.resolve(spelled);
        let has = |wanted| prefixed_as.map_or(routing.contains(&wanted), |it| it == wanted);
        let name = split(name).0.to_owned();
        let (is_anycast, is_multicast) = (has(Anycast), has(Multicast));
        self.client.create_address(&AddressDefinition {
            name,
            is_anycast,
            is_multicast,
            is_auto_created,
        })?;
        Ok(Answer::WhenDurable)
    }

    pub fn create_queue(&mut self, request: QueueRequest) -> Result<Answer, Refusal> {
        let (address, prefixed_as) = self.endpoint.resolve(&request.address);
        let (address, name) = (split(address).0, self.endpoint.resolve(&request.name).0);
        let name = split(name).1.unwrap_or(name);
        let policy = self.client.broker().address_policy(address);
        let routing = prefixed_as.or(request.routing).unwrap_or(policy.default_queue_routing);
        let filter = request.filter.filter(|it| !it.trim().is_empty());
        let definition = QueueDefinition {
            filter: filter.clone(),
            lifespan: match (request.is_temporary, request.is_durable, request.is_shared) {
                (true, ..) => Lifespan::Connection,
                (_, true, _) => Lifespan::Durable,
                (.., true) => Lifespan::Consumers,
                _ => Lifespan::UntilRestart,
            },
            is_auto_created: request.is_auto_created,
            attributes: attributes(request.options, &policy),
            ..QueueDefinition::new(address, name, routing)
        };
        match self.client.create_queue(definition) {
            Err(BrokerError::QueueExists(name)) if request.is_shared => {
                let differs = match self.client.broker().queue_info(&name) {
                    Some(it) if it.definition.address != address => "address",
                    Some(it) if it.definition.filter != filter => "filter",
                    _ => return Ok(Answer::WhenDurable),
                };
                Err(Refusal::SharedQueueDiffers { name, differs })
            }
            created => Ok(created.map(|()| Answer::WhenDurable)?),
        }
    }

    pub fn delete_queue(&mut self, spelled: &str) -> Result<Answer, Refusal> {
        self.client.delete_queue(self.endpoint.resolve(spelled).0)?;
        Ok(Answer::WhenDurable)
    }
}

/// The address, and the queue if it names one.
fn split(name: &str) -> (&str, Option<&str>) {
    name.split_once(QUEUE_SEPARATOR).map_or((name, None), |(address, queue)| (address, Some(queue)))
}

/// Artemis writes -1 for "no limit".
fn signed<T: TryFrom<u64> + From<i8>>(number: Option<impl Into<u64>>) -> Option<T> {
    Some(number.and_then(|it| it.into().try_into().ok()).unwrap_or(T::from(-1)))
}

fn options_of(policy: &Policy, auto_deletes: Option<bool>) -> QueueOptions {
    let (kind, automation) = (&policy.kind, &policy.automation);
    QueueOptions {
        max_consumers: signed(kind.max_consumers),
        purges_when_unattended: Some(kind.purges_without_consumers),
        is_exclusive: Some(policy.are_all_consumers_exclusive),
        is_last_value: Some(kind.last_value_key.is_some()),
        last_value_key: kind.last_value_key.clone(),
        is_non_destructive: Some(kind.is_non_destructive),
        consumers_before_dispatch: signed(Some(policy.consumers_before_dispatch)),
        delay_before_dispatch_ms: signed(policy.delay_before_dispatch_ms()),
        rebalances_groups: Some(kind.rebalances_groups),
        group_buckets: signed(kind.group_buckets),
        auto_deletes: auto_deletes.or(Some(automation.deletes_queues)),
        auto_delete_delay_ms: signed(Some(automation.queue_delay_ms)),
        auto_delete_message_count: signed(automation.queue_message_count),
        group_first_key: kind.group_first_key.clone(),
        ring_size: signed(kind.ring_size),
        is_enabled: Some(kind.is_enabled),
        pauses_to_rebalance: Some(kind.pauses_to_rebalance),
    }
}

/// Clients repeat the two defaults that they cannot leave out. Those stay the address's.
fn attributes(it: QueueOptions, policy: &Policy) -> Vec<QueueAttribute> {
    use QueueAttribute::*;
    let (count, size) = (|it: i32| u32::try_from(it).ok(), |it: i64| u64::try_from(it).ok());
    let usual_key = || policy.kind.last_value_key.clone().unwrap_or(LAST_VALUE_PROPERTY.to_owned());
    let last_value_key =
        it.last_value_key.map(Some).or(it.is_last_value.map(|is_on| is_on.then(usual_key)));
    let attributes = [
        it.max_consumers.map(count).filter(|it| *it != policy.kind.max_consumers).map(MaxConsumers),
        it.purges_when_unattended
            .filter(|it| *it != policy.kind.purges_without_consumers)
            .map(PurgesWithoutConsumers),
        it.is_exclusive.map(Exclusive),
        last_value_key.map(LastValueKey),
        it.is_non_destructive.map(NonDestructive),
        it.ring_size.map(size).map(RingSize),
        it.is_enabled.map(Enabled),
        it.consumers_before_dispatch.and_then(count).map(ConsumersBeforeDispatch),
        it.delay_before_dispatch_ms.map(size).map(DelayBeforeDispatchMs),
        it.rebalances_groups.map(RebalancesGroups),
        it.pauses_to_rebalance.map(PausesToRebalance),
        it.group_buckets.map(count).map(GroupBuckets),
        it.group_first_key.map(Some).map(GroupFirstKey),
        it.auto_deletes.map(AutoDelete),
        it.auto_delete_delay_ms.and_then(size).map(AutoDeleteDelayMs),
        it.auto_delete_message_count.map(size).map(AutoDeleteMessageCount),
    ];
    attributes.into_iter().flatten().collect()
}
