//! What a request would create or touch, for judging it before it does.

use ferrymq_message::{Destination, Target};

use super::defining::ADVISORY_PREFIX;
use super::virtual_topic::virtual_topics;
use super::{DurableDefinition, Listed, Table, address_of};
use crate::{Broker, Lifespan, Right};

impl Table {
    /// The rights that it takes to bring a destination into being by naming it.
    pub fn rights_to_create(&self, destination: &Destination) -> Vec<Right> {
        let Destination { address: name, routing } = destination;
        let is_own = destination.is_topic() && name.starts_with(ADVISORY_PREFIX);
        if is_own || self.lasting.contains_key(destination) {
            return Vec::new();
        }
        let address = Destination { address: address_of(name).into(), routing: *routing };
        let lacks_queue = !destination.is_topic() && self.members_of(name).is_empty();
        let rights = [
            (!self.has_address(&address)).then_some(Right::CreateAddress),
            lacks_queue.then_some(Right::CreateDurableQueue),
        ];
        rights.into_iter().flatten().collect()
    }

    pub fn knows_address(&self, destination: &Destination) -> bool {
        self.has_address(destination)
    }

    /// By a client id, or the empty one of those that are shared.
    pub fn subscription(
        &self,
        (client_id, name): (&str, &str),
        is_durable: bool,
    ) -> Option<&DurableDefinition> {
        let known = match is_durable {
            true => self.durable.get(&(client_id.to_owned(), name.to_owned())),
            false => self.transient_shared.get(name),
        };
        known.map(|(definition, _)| definition)
    }

    /// Where a queue's messages come from. A subscription is listed under its first topic alone.
    pub fn sources_of(&self, listed: &Listed) -> Vec<Target> {
        let (binding, is_temporary) = (&listed.queue.binding, listed.queue.is_temporary);
        let key = (listed.client_id.as_deref().unwrap_or_default(), &*binding.name);
        let subscription = self.subscription(key, listed.client_id.is_some());
        let destinations = match subscription.filter(|_| listed.is_multicast()) {
            Some(it) => it.topics.iter().map(|topic| Destination::multicast(topic)).collect(),
            None => vec![binding.destination.clone()],
        };
        destinations.into_iter().map(|destination| Target { destination, is_temporary }).collect()
    }
}

impl Listed {
    pub fn is_durable(&self) -> bool {
        self.lifespan() == Lifespan::Durable
    }
}

impl Broker {
    /// The virtual topics that would feed a queue of this name.
    pub(crate) fn topics_feeding(&self, queue: &str) -> Vec<String> {
        virtual_topics(&self.settings().routing, queue).map(|(_, topic)| topic.to_owned()).collect()
    }
}
