//! The table as it is seen by name: addresses with routing types, and their queues.
//!
//! It only indexes. An anycast queue is a destination, and a multicast one is a subscription,
//! whichever protocol made them.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use ferrymq_message::{Destination, RoutingType, Target, Timestamp};
use ferrymq_store::QueueId;
use foldhash::{HashMap, HashSet};

use super::{Address, Table};
use crate::queue::QueueHandle;
use crate::{AddressDefinition, Broker, Lifespan, Policy, QueueDefinition, QueueStats};

pub(super) const ROUTING_TYPES: [RoutingType; 2] = [RoutingType::Anycast, RoutingType::Multicast];

pub struct AddressInfo {
    pub definition: AddressDefinition,
    pub queues: Vec<String>,
    /// The messages that no queue has taken.
    pub unrouted: u64,
}

pub struct QueueInfo {
    pub id: u64,
    pub definition: QueueDefinition,
    /// With the queue's attributes applied.
    pub policy: Arc<Policy>,
    pub stats: QueueStats,
    pub is_paused: bool,
    /// Some policy sends dead letters or expired messages to it.
    pub is_dead_letter_queue: bool,
    pub is_configured: bool,
    pub(crate) handle: Weak<QueueHandle>,
}

impl QueueInfo {
    pub fn is_auto_deleted(&self) -> bool {
        match self.definition.is_auto_created {
            true => self.policy.automation.deletes_queues,
            false => self.policy.automation.deletes_defined_queues && !self.is_configured,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Listed {
    pub name: Arc<str>,
    pub address: Arc<str>,
    pub queue: Arc<QueueHandle>,
    /// That of a durable subscription, which is empty for a shared one.
    pub(super) client_id: Option<Arc<str>>,
}

impl Listed {
    pub(super) fn new(name: &str, address: &str, queue: &Arc<QueueHandle>) -> Self {
        Self { name: name.into(), address: address.into(), queue: queue.clone(), client_id: None }
    }

    fn own(queue: Arc<QueueHandle>) -> Self {
        let name = Arc::clone(&queue.binding.destination.address);
        Self { address: Arc::clone(&name), name, queue, client_id: None }
    }

    pub(super) fn lifespan(&self) -> Lifespan {
        match &self.queue.definition {
            Some(definition) => definition.lifespan,
            None if self.queue.is_temporary => Lifespan::Connection,
            None if self.is_multicast() && self.client_id.is_none() => Lifespan::Consumers,
            None => Lifespan::Durable,
        }
    }

    pub fn is_multicast(&self) -> bool {
        self.queue.binding.destination.is_topic()
    }
}

pub(super) struct Declared {
    pub definition: AddressDefinition,
    /// A configuration has defined it, if not the present one.
    pub is_configured: bool,
    pub has_had_queue: bool,
    /// When it was first found to have no queue.
    pub unused_since: Option<Timestamp>,
}

/// A queue that is named like its address is listed only if it has a definition.
#[derive(Default)]
pub(super) struct Catalog {
    /// Of two subscriptions that other protocols keep apart, the first has the name.
    by_name: HashMap<Arc<str>, QueueId>,
    pub by_id: HashMap<QueueId, Listed>,
    pub addresses: HashMap<Arc<str>, Declared>,
    pub has_had_auto_deleted: bool,
    /// The queues that a configuration has defined, if not the present one.
    pub once_configured: HashSet<QueueId>,
}

impl Catalog {
    pub fn list(&mut self, listed: Listed) {
        self.has_had_auto_deleted |= listed.queue.policy.automation.may_delete_queues();
        self.addresses.get_mut(&listed.address).into_iter().for_each(|it| it.has_had_queue = true);
        self.by_name.entry(Arc::clone(&listed.name)).or_insert(listed.queue.id());
        self.by_id.insert(listed.queue.id(), listed);
    }

    pub fn unlist(&mut self, queue: &QueueHandle) {
        self.once_configured.remove(&queue.id());
        if let Some(Listed { name, .. }) = self.by_id.remove(&queue.id())
            && self.by_name.get(&name) == Some(&queue.id())
        {
            self.by_name.remove(&name);
        }
    }
}

/// The address of `address::queue`.
pub(crate) fn address_of(name: &str) -> &str {
    name.split_once("::").map_or(name, |(address, _)| address)
}

impl Table {
    pub(super) fn any_address(&self, destination: &Destination) -> Option<&Arc<Address>> {
        self.lasting.get(destination).or_else(|| self.temporary.address(destination))
    }

    pub(super) fn list_defined(&mut self, queue: &Arc<QueueHandle>) {
        if let Some(definition) = &queue.definition {
            self.catalog.list(Listed::new(&definition.name, &definition.address, queue));
        }
    }

    pub fn listed_queue(&self, id: QueueId) -> Option<&Listed> {
        self.catalog.by_id.get(&id)
    }

    /// By its name, or by `address::name`.
    pub fn find_queue(&self, name: &str) -> Option<Listed> {
        let Some((address, name)) = name.split_once("::") else {
            let listed = self.catalog.by_name.get(name).and_then(|id| self.listed_queue(*id));
            // Only a queue that was defined by its name has been checked against the others.
            let defined = listed.filter(|it| it.queue.definition.is_some()).cloned();
            return defined.or_else(|| self.visible_own_queue(name)).or_else(|| listed.cloned());
        };
        let by_name = self.find_queue(name).filter(|it| *it.address == *address);
        by_name.or_else(|| self.queues_of(address).into_iter().find(|it| *it.name == *name))
    }

    fn visible_own_queue(&self, address: &str) -> Option<Listed> {
        let queue = self.any_address(&Destination::anycast(address))?.own_queue()?;
        self.is_own_and_visible(&queue).then(|| Listed::own(queue))
    }

    pub fn queues_of(&self, address: &str) -> Vec<Listed> {
        let mut ids = Vec::from_iter(self.members_of(address).iter().map(|it| it.id()));
        if let Some(topic) = self.any_address(&Destination::multicast(address)) {
            ids.extend(topic.queues.read().iter().map(|bound| bound.queue.id()));
        }
        let wildcards = self.wildcards.iter().filter(|it| it.pattern == address);
        ids.extend(wildcards.map(|it| it.bound.queue.id()));
        let listed = ids.into_iter().filter_map(|id| self.listed_queue(id));
        let mut queues: Vec<_> = listed.filter(|it| *it.address == *address).cloned().collect();
        queues.extend(self.visible_own_queue(address));
        queues.sort_by_key(|it| it.queue.id());
        queues.dedup_by_key(|it| it.queue.id());
        queues
    }

    pub(super) fn named_queues(&self, is_wanted: impl Fn(&QueueHandle) -> bool) -> Vec<Listed> {
        let own = self.addresses().filter_map(|address| address.own_queue());
        let own = own.filter(|it| {
            is_wanted(it) && self.is_own_and_visible(it) && self.listed_queue(it.id()).is_none()
        });
        let listed = self.catalog.by_id.values().filter(|it| is_wanted(&it.queue));
        own.map(Listed::own).chain(listed.cloned()).collect()
    }

    /// Some come twice.
    fn address_names(&self) -> impl Iterator<Item = &Arc<str>> {
        let is_listed = |queue: Arc<QueueHandle>| self.listed_queue(queue.id()).is_some();
        let in_use = self.addresses().filter(move |it| !it.own_queue().is_some_and(is_listed));
        let in_use = in_use.map(|it| &it.target().destination.address);
        let listed = self.catalog.by_id.values().map(|it| &it.address);
        in_use.chain(listed).chain(self.catalog.addresses.keys())
    }

    /// Whether an address has this routing type, by its definition or by what uses it.
    pub(super) fn has_address(&self, destination: &Destination) -> bool {
        let Destination { address, routing } = destination;
        self.any_address(destination).is_some()
            || self
                .catalog
                .addresses
                .get(address)
                .is_some_and(|it| it.definition.supports(*routing))
            || (!destination.is_topic() && !self.members_of(address).is_empty())
    }

    pub fn find_address(&self, name: &str) -> Option<AddressDefinition> {
        let declared = self.catalog.addresses.get(name);
        let [is_anycast, is_topic] = ROUTING_TYPES
            .map(|routing| self.has_address(&Destination { address: name.into(), routing }));
        let is_multicast = is_topic || self.wildcards.iter().any(|it| it.pattern == name);
        (is_anycast || is_multicast || declared.is_some()).then(|| AddressDefinition {
            name: name.to_owned(),
            is_anycast,
            is_multicast,
            is_auto_created: declared.is_none_or(|it| it.definition.is_auto_created),
        })
    }
}

impl Broker {
    /// Of `address::queue`, that of the address.
    pub fn address_info(&self, name: &str) -> Option<AddressInfo> {
        let (table, name) = (self.table.read(), address_of(name));
        let halves = ROUTING_TYPES.map(|routing| Destination { address: name.into(), routing });
        let halves = halves.iter().filter_map(|it| table.any_address(it));
        Some(AddressInfo {
            definition: table.find_address(name)?,
            queues: table.queues_of(name).iter().map(|it| it.name.to_string()).collect(),
            unrouted: halves.map(|it| it.unrouted.load(Relaxed)).sum(),
        })
    }

    /// By its name, or by `address::name`.
    pub fn queue_info(&self, name: &str) -> Option<QueueInfo> {
        let listed = self.table.read().find_queue(name)?;
        Some(self.describe(&listed))
    }

    pub(crate) fn describe(&self, listed: &Listed) -> QueueInfo {
        let Listed { name, address, queue, .. } = listed;
        let destination = &queue.binding.destination;
        let rules = self.rules();
        let is_configured = rules.configured.contains_key(&**name)
            || !listed.is_multicast() && rules.settings.destinations.contains(destination);
        let implied = || QueueDefinition {
            filter: queue.filter.selector.as_ref().map(|it| it.text().to_owned()),
            lifespan: listed.lifespan(),
            is_auto_created: !listed.is_multicast() && !queue.is_temporary && !is_configured,
            ..QueueDefinition::new(address, name, destination.routing)
        };
        QueueInfo {
            id: queue.id().0,
            definition: queue.definition.as_deref().cloned().unwrap_or_else(implied),
            policy: Arc::clone(&queue.policy),
            stats: queue.stats(),
            is_paused: queue.inspect(|it| it.is_paused),
            is_dead_letter_queue: self.is_for_dead_letters(listed),
            is_configured,
            handle: Arc::downgrade(queue),
        }
    }

    pub fn address_names(&self) -> Vec<String> {
        let names = Vec::from_iter(self.table.read().address_names().cloned());
        BTreeSet::from_iter(names).iter().map(|it| it.to_string()).collect()
    }

    /// How many addresses and how many queues have names.
    pub fn name_counts(&self) -> (usize, usize) {
        let table = self.table.read();
        (HashSet::from_iter(table.address_names()).len(), table.named_queues(|_| true).len())
    }

    pub fn queue_names(&self) -> Vec<String> {
        let queues = self.table.read().named_queues(|_| true);
        BTreeSet::from_iter(queues.iter().map(|it| it.name.to_string())).into_iter().collect()
    }

    /// Whether or not the address exists. One that is only a topic has the topic's.
    pub fn address_policy(&self, name: &str) -> Arc<Policy> {
        let name = address_of(name);
        let address = self.table.read().find_address(name);
        self.policy_for(&Target::from(match address.is_some_and(|it| !it.is_anycast) {
            true => Destination::multicast(name),
            false => Destination::anycast(name),
        }))
    }
}
