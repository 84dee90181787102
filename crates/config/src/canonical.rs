//! Takes out of the settings what tells two files apart and not two brokers, so that files which
//! mean the same give the same [`Config`](crate::Config).

use std::mem::discriminant;

use ferrymq_broker::{BrokerSettings, PluginSettings, QueueAttribute, RoutingRule, Scope};

use crate::policy::patterns::includes;

pub(crate) fn arrange(broker: &mut BrokerSettings) {
    broker.routing.sort_by_key(|rule| match rule {
        RoutingRule::VirtualTopic(_) => 0,
        RoutingRule::Composite(_) => 1,
        RoutingRule::Mirror(_) => 2,
        RoutingRule::Divert(_) => 3,
    });
    drop_unreachable(&mut broker.policies, |rule| &rule.scope);
    for plugin in &mut broker.plugins {
        if let PluginSettings::Redelivery(settings) = plugin {
            drop_unreachable(&mut settings.rules, |(scope, _)| scope);
        }
    }
    broker.queues.sort_by(|one, other| one.address.cmp(&other.address));
    broker.queues.iter_mut().for_each(|queue| keep_the_last(&mut queue.attributes));
}

/// The first rule that covers a destination applies.
fn drop_unreachable<T>(rules: &mut Vec<T>, scope: fn(&T) -> &Scope) {
    for rule in std::mem::take(rules) {
        if !rules.iter().any(|earlier| includes(scope(earlier), scope(&rule))) {
            rules.push(rule);
        }
    }
}

fn keep_the_last(attributes: &mut Vec<QueueAttribute>) {
    for attribute in std::mem::take(attributes).into_iter().rev() {
        if attributes.iter().all(|later| discriminant(later) != discriminant(&attribute)) {
            attributes.push(attribute);
        }
    }
    attributes.sort_by_cached_key(|it| format!("{it:?}"));
}
