//! `[wildcards]` and `[[address]]`.

use ferrymq_broker::{
    AddressDefinition, Lifespan, QueueAttribute, QueueDefinition, WildcardSyntax,
};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};

use super::{Document, Value};

pub(super) fn routing_word(routing: RoutingType) -> &'static str {
    match routing {
        Anycast => "anycast",
        Multicast => "multicast",
    }
}

/// `queues` are in the order of their addresses.
pub(super) fn write(
    out: &mut Document,
    wildcards: Option<WildcardSyntax>,
    addresses: &[AddressDefinition],
    queues: &[QueueDefinition],
) {
    if let Some(WildcardSyntax { delimiter, any_words, single_word, routes }) = wildcards {
        out.table("wildcards");
        for (key, character) in
            [("delimiter", delimiter), ("any_words", any_words), ("single_word", single_word)]
        {
            out.key(key, &character.to_string());
        }
        out.setting("routing_enabled", routes, true);
    }
    let mut queues = queues.iter().peekable();
    for address in addresses {
        let types =
            Vec::from_iter([Anycast, Multicast].into_iter().filter(|it| address.supports(*it)));
        out.list_item("address");
        out.key("name", &address.name);
        out.key("routing_type", Value::list(types.iter().map(|it| routing_word(*it))));
        while let Some(queue) = queues.next_if(|it| it.address == address.name) {
            write_queue(out, queue, types.len() > 1);
        }
    }
}

fn write_queue(out: &mut Document, queue: &QueueDefinition, needs_type: bool) {
    let QueueDefinition {
        name,
        address: _,
        routing,
        filter,
        lifespan,
        is_auto_created: _,
        attributes,
    } = queue;
    out.list_item("address.queue");
    out.key("name", name);
    out.optional("routing_type", needs_type.then(|| routing_word(*routing)));
    out.optional("filter", filter.as_ref());
    out.changed("durable", *lifespan == Lifespan::Durable, true);
    for attribute in attributes {
        let (key, value) = spell(attribute);
        out.key(key, value);
    }
}

fn spell(attribute: &QueueAttribute) -> (&'static str, Value) {
    use QueueAttribute::*;
    match attribute {
        MaxConsumers(it) => ("max_consumers", Value::or_none(*it)),
        PurgesWithoutConsumers(it) => ("purge_on_no_consumers", (*it).into()),
        Exclusive(it) => ("exclusive", (*it).into()),
        LastValueKey(Some(key)) => ("last_value_key", key.into()),
        LastValueKey(None) => ("last_value", false.into()),
        NonDestructive(it) => ("non_destructive", (*it).into()),
        RingSize(it) => ("ring_size", Value::or_none(*it)),
        Enabled(it) => ("enabled", (*it).into()),
        ConsumersBeforeDispatch(it) => ("consumers_before_dispatch", (*it).into()),
        DelayBeforeDispatchMs(it) => ("delay_before_dispatch", Value::or_none(*it)),
        RebalancesGroups(it) => ("group_rebalance", (*it).into()),
        PausesToRebalance(it) => ("group_rebalance_pause_dispatch", (*it).into()),
        GroupBuckets(it) => ("group_buckets", Value::or_none(*it)),
        GroupFirstKey(key) => ("group_first_key", key.as_deref().unwrap_or_default().into()),
        AutoDelete(it) => ("auto_delete", (*it).into()),
        AutoDeleteDelayMs(it) => ("auto_delete_delay", (*it).into()),
        AutoDeleteMessageCount(it) => ("auto_delete_message_count", Value::or_none(*it)),
    }
}
