//! The settings of one queue, and of one divert.

use ferrymq_broker::{
    Divert, DivertRouting, LAST_VALUE_PROPERTY, Lifespan, QueueAttribute, QueueDefinition,
    parse_filter,
};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};

use super::{amount, name, routing_type};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::Rules;
use crate::setting::{Apply, Setting};

pub(crate) struct QueueDraft(pub QueueDefinition);

impl QueueDraft {
    pub fn new(address: &str, routing: RoutingType) -> Self {
        Self(QueueDefinition::new(address, "", routing))
    }
}

pub(crate) const QUEUE: &Rules<Apply<QueueDraft>> = &[
    ("name", Applied(|to, s, _| name(s).map(|it| to.0.name = it))),
    ("address", Applied(|to, s, _| name(s).map(|it| to.0.address = it))),
    ("routing-type", Applied(|to, s, _| routing_type(s).map(|it| to.0.routing = it))),
    ("filter", Applied(|to, s, _| filter(s).map(|it| to.0.filter = it))),
    (
        "durable",
        Applied(|to, s, _| {
            to.0.lifespan = if s.boolean()? { Lifespan::Durable } else { Lifespan::UntilRestart };
            Ok(())
        }),
    ),
    ("last-value", Applied(|to, s, _| attribute(s).map(|it| to.0.attributes.push(it)))),
    (
        "last-value-key max-consumers purge-on-no-consumers exclusive non-destructive ring-size
         enabled consumers-before-dispatch delay-before-dispatch group-rebalance
         group-rebalance-pause-dispatch group-buckets group-first-key",
        Applied(|to, s, _| attribute(s).map(|it| to.0.attributes.push(it))),
    ),
    ("user", NotNeeded("it counts the queue against a user's limits, and there are no users")),
];

pub(crate) struct DivertDraft(pub Divert);

impl Default for DivertDraft {
    fn default() -> Self {
        let (address, to, routing) = (String::new(), Vec::new(), DivertRouting::Any);
        Self(Divert { address, to, routing_name: None, filter: None, is_exclusive: false, routing })
    }
}

pub(crate) const DIVERT: &Rules<Apply<DivertDraft>> = &[
    // It tells diverts apart for whoever reads the file.
    ("name", Applied(|_, s, _| s.line_of_text().map(drop))),
    ("address", Applied(|to, s, _| name(s).map(|it| to.0.address = it))),
    (
        "forwarding-address",
        Applied(|to, s, _| {
            let names = s.text.split(',').map(|text| name(&Setting { text, ..*s }));
            names.collect::<Result<_, _>>().map(|it| to.0.to = it)
        }),
    ),
    ("filter", Applied(|to, s, _| filter(s).map(|it| to.0.filter = it))),
    ("exclusive", Applied(|to, s, _| s.boolean().map(|on| to.0.is_exclusive = on))),
    (
        "routing-type",
        Applied(|to, s, _| {
            to.0.routing = s.one_of([
                ("strip", DivertRouting::Any),
                ("pass", DivertRouting::Same),
                ("anycast", DivertRouting::Only(Anycast)),
                ("multicast", DivertRouting::Only(Multicast)),
            ])?;
            Ok(())
        }),
    ),
    ("routing-name", Applied(|to, s, _| name(s).map(|it| to.0.routing_name = Some(it)))),
    ("transformer transformer-class-name", NotYet("it is Java code, so transform in a consumer")),
];

fn filter(setting: &Setting) -> Result<Option<String>, String> {
    parse_filter(setting.text).map_err(|error| error.to_string())?;
    Ok(Some(setting.text.trim().to_owned()).filter(|it| !it.is_empty()))
}

/// A queue's, or the default that an address setting gives it.
pub(super) fn attribute(s: &Setting) -> Result<QueueAttribute, String> {
    use QueueAttribute::*;
    let name = s.name.trim_start_matches("default-").trim_end_matches("-queue");
    Ok(match name {
        "last-value" => LastValueKey(s.boolean()?.then(|| LAST_VALUE_PROPERTY.to_owned())),
        "last-value-key" => LastValueKey(Some(s.property_name()?)),
        "max-consumers" => MaxConsumers(s.count_or_unlimited()?),
        "purge-on-no-consumers" => PurgesWithoutConsumers(s.boolean()?),
        "exclusive" => Exclusive(s.boolean()?),
        "non-destructive" => NonDestructive(s.boolean()?),
        "ring-size" => match amount(s)? {
            Some(0) => return Err(s.invalid("would keep nothing; write at least 1, or -1")),
            size => RingSize(size),
        },
        "enabled" => Enabled(s.boolean()?),
        "consumers-before-dispatch" => ConsumersBeforeDispatch(s.count()?),
        "delay-before-dispatch" => DelayBeforeDispatchMs(s.milliseconds_or_never()?),
        "group-rebalance" => RebalancesGroups(s.boolean()?),
        "group-rebalance-pause-dispatch" => PausesToRebalance(s.boolean()?),
        "group-buckets" => GroupBuckets(s.count_or_unlimited()?),
        _ => GroupFirstKey(Some(s.property_name()?)),
    })
}
