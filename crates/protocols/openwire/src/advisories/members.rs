//! Advisories about connections, destinations, consumers and producers, as they come and go.

use ferrymq_broker::{
    Change, ConnectionFacts, ConsumerFacts, EventKind, Outlet, ProducerFacts, overlap,
};
use ferrymq_message::{Destination, Target, Value};

use super::foreign::{connection_info, consumer_info, producer_info};
use super::{Advisories, is_advisory, names};
use crate::codec::{
    Advice, ConnectionInfo, DestinationInfo, Identifier, ProducerInfo, RemoveInfo,
    RemoveSubscriptionInfo,
};

pub(crate) fn destination_advice(
    change: Change,
    target: &Target,
    by: Option<&ConnectionFacts>,
) -> Advice {
    Advice::Destination(DestinationInfo {
        connection: by.and_then(|it| it.label.detail::<ConnectionInfo>()?.id.clone()),
        destination: Some(target.into()),
        operation: if change == Change::Added {
            DestinationInfo::ADD
        } else {
            DestinationInfo::REMOVE
        },
        ..DestinationInfo::default()
    })
}

impl Advisories {
    /// A listener is told what exists only of the families that it names, and not through a
    /// wildcard in their place.
    pub(super) fn replay(&mut self, topics: &[&Destination], outlet: &mut Outlet<'_>) {
        let broker = outlet.broker();
        let names_family = |family: &str| {
            let mut named = topics.iter().filter_map(|topic| names::without_prefix(topic));
            named.any(|name| name.split('.').next() == Some(family))
        };
        let master = names::topic(names::MASTER_BROKER);
        if topics.iter().any(|topic| overlap(&topic.address, &master.address)) {
            self.tell(&master, outlet, || Some((None, Vec::new())));
        }
        if names_family(names::CONNECTION) {
            broker
                .connections()
                .iter()
                .for_each(|it| self.tell_of_connection(Change::Added, it, outlet));
        }
        if names::DESTINATION_KINDS.into_iter().any(names_family) {
            broker
                .destinations()
                .iter()
                .for_each(|it| self.tell_of_destination(Change::Added, it, None, outlet));
        }
        if names_family(names::PRODUCER) {
            broker
                .producers()
                .iter()
                .for_each(|it| self.tell_of_producer(Change::Added, it, outlet));
        }
        if names_family(names::CONSUMER) {
            broker
                .consumers()
                .iter()
                .for_each(|it| self.tell_of_consumer(Change::Added, it, outlet));
        }
    }

    pub(super) fn tell_of_connection(
        &mut self,
        change: Change,
        connection: &ConnectionFacts,
        outlet: &mut Outlet<'_>,
    ) {
        self.tell(&names::topic(names::CONNECTION), outlet, || {
            let info = connection_info(connection);
            let advice = match change {
                Change::Added => Advice::Connection(info),
                Change::Removed => removal(info.id.map(Identifier::Connection)),
            };
            Some((Some(advice), Vec::new()))
        });
    }

    pub(super) fn tell_of_destination(
        &mut self,
        change: Change,
        target: &Target,
        by: Option<&ConnectionFacts>,
        outlet: &mut Outlet<'_>,
    ) {
        if !is_advisory(&target.destination) {
            let describe = || Some((Some(destination_advice(change, target, by)), Vec::new()));
            self.tell(&names::of_destinations(target), outlet, describe);
        }
    }

    pub(super) fn tell_of_consumer(
        &mut self,
        change: Change,
        consumer: &ConsumerFacts,
        outlet: &mut Outlet<'_>,
    ) {
        let info = consumer_info(consumer);
        let Some(named) = info.destination.as_ref().map(Target::from) else { return };
        self.tell_of_consumers(&named, &consumer.sources, outlet, || match change {
            Change::Added => Advice::Consumer(info.into_owned()),
            Change::Removed => removal(info.id.clone().map(Identifier::Consumer)),
        });
    }

    pub(super) fn tell_of_unsubscription(
        &mut self,
        connection: &ConnectionFacts,
        name: &str,
        topics: &[String],
        outlet: &mut Outlet<'_>,
    ) {
        let sources: Vec<Target> =
            topics.iter().map(|it| Destination::multicast(it).into()).collect();
        self.tell_of_consumers(
            &Destination::multicast(&topics.join(",")).into(),
            &sources,
            outlet,
            || {
                Advice::Unsubscription(RemoveSubscriptionInfo {
                    connection: connection
                        .label
                        .detail::<ConnectionInfo>()
                        .and_then(|it| it.id.clone()),
                    subscription_name: Some(name.into()),
                    client_id: connection.client_id.as_deref().map(Into::into),
                    ..RemoveSubscriptionInfo::default()
                })
            },
        );
    }

    /// `named` is the consumer's destination as it was written.
    fn tell_of_consumers(
        &mut self,
        named: &Target,
        sources: &[Target],
        outlet: &mut Outlet<'_>,
        advice: impl FnOnce() -> Advice,
    ) {
        let broker = outlet.broker();
        if !sources.iter().any(|source| is_advisory(&source.destination)) {
            self.tell(&names::about(EventKind::Consumer, named), outlet, || {
                let count = sum(sources.iter().map(|it| broker.consumer_count(it)));
                Some((Some(advice()), vec![("consumerCount", count)]))
            });
        }
    }

    pub(super) fn tell_of_producer(
        &mut self,
        change: Change,
        producer: &ProducerFacts,
        outlet: &mut Outlet<'_>,
    ) {
        let (broker, info) = (outlet.broker(), producer_info(producer));
        let describe = |targets: &[Target]| {
            let destination = targets.first().map(Into::into);
            let advice = match change {
                Change::Added => Advice::Producer(ProducerInfo { destination, ..info.clone() }),
                Change::Removed => removal(info.id.clone().map(Identifier::Producer)),
            };
            Some((
                Some(advice),
                vec![("producerCount", sum(targets.iter().map(|it| broker.producer_count(it))))],
            ))
        };
        if producer.targets.is_empty() && broker.settings().advises_anonymous_producers {
            self.tell(&names::topic(&format!("{}.Anonymous", names::PRODUCER)), outlet, || {
                describe(&[])
            });
        }
        for target in producer.targets.iter().filter(|it| !is_advisory(&it.destination)) {
            let topic = names::about(EventKind::Producer, target);
            self.tell(&topic, outlet, || describe(std::slice::from_ref(target)));
        }
    }
}

fn removal(id: Option<Identifier>) -> Advice {
    Advice::Removal(RemoveInfo { id, ..RemoveInfo::default() })
}

fn sum(counts: impl Iterator<Item = u64>) -> Value {
    Value::Int(counts.sum::<u64>().try_into().unwrap_or(i32::MAX))
}
