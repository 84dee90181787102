//! Binds a consumer queue to the virtual topics that its name stands for.

use std::sync::Arc;

use ferrymq_message::{Destination, Overlay};

use super::{Address, Bound, Table, Wildcard};
use crate::queue::QueueHandle;
use crate::{Broker, RoutingRule, VirtualTopic, WhenFull, pattern};

impl VirtualTopic {
    /// What stands between the prefix and the suffix in a queue's name.
    fn topic_of<'a>(&self, queue: &'a str) -> Option<&'a str> {
        let mut rest = queue;
        for part in self.prefix.split_inclusive('.') {
            rest = match part {
                "*." => rest.split_once('.')?.1,
                _ => rest.strip_prefix(part)?,
            };
        }
        let mut suffix = &*self.suffix;
        while !suffix.is_empty() {
            let part;
            (suffix, part) = suffix.split_at(suffix.rfind('.').unwrap_or(0));
            rest = match part {
                ".*" => rest.rsplit_once('.')?.0,
                _ => rest.strip_suffix(part)?,
            };
        }
        Some(rest).filter(|topic| !topic.is_empty() && pattern::overlap(&self.topics, topic))
    }
}

fn virtual_topics<'a>(
    routing: &'a [RoutingRule],
    queue: &'a str,
) -> impl Iterator<Item = (&'a VirtualTopic, &'a str)> {
    routing.iter().filter_map(move |rule| match rule {
        RoutingRule::VirtualTopic(rule) => Some((rule, rule.topic_of(queue)?)),
        _ => None,
    })
}

impl Table {
    pub(super) fn unbind_from_virtual_topics(
        &mut self,
        address: &Address,
        queue: &Arc<QueueHandle>,
    ) {
        let topics = std::mem::take(&mut *address.fed_by.lock());
        topics.iter().for_each(|topic| topic.0.unbind(queue));
        self.remove_wildcards(queue);
    }
}

impl Broker {
    /// A consumer of such a wildcard gets a queue of that very name, fed by every virtual topic
    /// that it matches.
    pub(super) fn is_virtual_consumer(&self, queue: &str) -> bool {
        virtual_topics(&self.settings().routing, queue).any(|(_, topic)| pattern::is_pattern(topic))
    }

    /// `before` are the rules by which it was bound.
    pub(super) fn rebind_to_virtual_topics(
        &self,
        table: &mut Table,
        address: &Address,
        before: &[RoutingRule],
    ) {
        let Some(queue) = address.own_queue().filter(|it| !it.is_temporary) else { return };
        if virtual_topics(before, &queue.binding.destination.address).next().is_some() {
            table.unbind_from_virtual_topics(address, &queue);
        }
        self.bind_to_virtual_topics(table, address, &queue);
    }

    pub(super) fn bind_to_virtual_topics(
        &self,
        table: &mut Table,
        address: &Address,
        queue: &Arc<QueueHandle>,
    ) {
        let (destination, settings) = (&queue.binding.destination, self.settings());
        for (rule, name) in virtual_topics(&settings.routing, &destination.address) {
            let origin = Destination::multicast(name);
            let overlay = Overlay::new(destination.clone(), origin.clone());
            let bound = Bound {
                overlay: rule.renames.then(|| Arc::new(overlay)),
                is_selective: rule.is_selector_aware,
                is_relayed: !address.is_plain(),
                is_skippable: rule.skips_full_queues
                    && self.when_full(&queue.policy) != WhenFull::Wait,
                ..Bound::to(queue)
            };
            if pattern::is_pattern(name) {
                let (pattern, within) = (name.to_owned(), Some(rule.topics.clone()));
                table.add_wildcard(
                    Wildcard { pattern, syntax: None, within, bound },
                    |topic, bound| topic.bind(bound),
                );
            } else {
                let topic = self.topic(table, &origin);
                topic.0.bind(bound);
                address.fed_by.lock().push(topic);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queues_name_gives_its_topic() {
        for (prefix, suffix, queue, topic) in [
            ("Consumer.*.", "", "Consumer.A.T.x", Some("T.x")),
            ("Consumer.*.", "", "Consumer.A.T.>", Some("T.>")),
            ("Consumer.*.", "", "Consumer.A.U.x", None),
            ("Consumer.*.", "", "Consumer.A", None),
            ("C_", "", "C_T.x", Some("T.x")),
            ("", ".*.in", "T.x.A.in", Some("T.x")),
            ("", ".*.in", "T.x.A.out", None),
            ("Q.", "_in", "Q.T_in", Some("T")),
        ] {
            let (topics, prefix, suffix) = ("T.>".into(), prefix.into(), suffix.into());
            let rule = VirtualTopic { topics, prefix, suffix, ..VirtualTopic::default() };
            assert_eq!(rule.topic_of(queue), topic, "{queue}");
        }
    }
}
