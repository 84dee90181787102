//! Anycast queues on wildcard addresses. Such an address is an ordinary one, to which each anycast
//! address that it matches passes a copy. Its queues then take turns, as any address's do.

use ferrymq_message::Destination;
use ferrymq_store::QueueId;

use super::{Address, Table};
use crate::queue::QueueHandle;
use crate::{Broker, WildcardSyntax};

pub(super) struct AnycastWildcard {
    queue: QueueId,
    address: Destination,
    syntax: WildcardSyntax,
}

impl AnycastWildcard {
    /// Neither a wildcard nor one queue of an address passes anything on.
    fn matches(&self, address: &Address) -> bool {
        let name = &*address.target().destination.address;
        !address.is_topic()
            && self.syntax.matches(&self.address.address, name)
            && !self.syntax.is_pattern(name)
            && !name.contains("::")
    }
}

impl Address {
    pub fn anycast_wildcards(&self) -> Vec<Destination> {
        if self.is_plain() { Vec::new() } else { self.rotation.lock().wildcards.clone() }
    }
}

impl Table {
    pub(super) fn give_wildcards(&self, address: &Address) {
        let matching = self.anycast_wildcards.iter().filter(|it| it.matches(address));
        let mut wildcards = Vec::from_iter(matching.map(|it| it.address.clone()));
        wildcards.sort();
        wildcards.dedup();
        if !wildcards.is_empty() {
            address.end_plainness();
        }
        address.rotation.lock().wildcards = wildcards;
    }

    pub(super) fn remove_anycast_wildcard(&mut self, queue: &QueueHandle) {
        if let Some(index) = self.anycast_wildcards.iter().position(|it| it.queue == queue.id()) {
            self.anycast_wildcards.swap_remove(index);
            self.lasting.values().for_each(|address| self.give_wildcards(address));
        }
    }
}

impl Broker {
    /// Does nothing for a queue that is not defined on a wildcard.
    pub(super) fn add_anycast_wildcard(&self, table: &mut Table, queue: &QueueHandle) {
        if let Some(definition) = &queue.definition
            && let Some(syntax) = self.wildcard_syntax(&definition.address, true)
        {
            let (queue, address) = (queue.id(), definition.source());
            table.anycast_wildcards.push(AnycastWildcard { queue, address, syntax });
            table.lasting.values().for_each(|address| table.give_wildcards(address));
        }
    }
}
