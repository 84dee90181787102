//! The address table: which queues a destination routes to.

mod anycast_wildcards;
mod binding;
mod catalog;
mod census;
mod configured;
mod defining;
mod definition_rows;
mod diverts;
mod durable;
mod entrances;
mod forwarding;
mod graph;
mod history;
mod inventory;
mod lasting_history;
mod queue_sets;
mod reaping;
mod removal;
mod renewal;
mod retained;
mod rotation;
mod shared;
mod subscribers;
mod subscription;
mod survey;
mod temporary;
mod virtual_topic;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{Destination, RoutingType, Target};
use ferrymq_store::{Binding, QueueId, Record, RecoveredQueue};
use foldhash::HashMap;
use parking_lot::RwLockWriteGuard;

use crate::broker::now;
use crate::client::ASIDE_TOPIC;
use crate::effects::Effects;
use crate::filter::Filter;
use crate::queue::{Lifetime, Pool, QueueHandle, QueueSpec};
use crate::{
    Broker, BrokerError, BrokerSettings, Change, ConnectionFacts, Event, EventKind, Policy,
    QueueStats, WildcardSyntax, pattern,
};
pub use binding::Route;
pub(crate) use binding::{Address, Bound};
pub use catalog::{AddressInfo, QueueInfo};
pub(crate) use catalog::{Listed, address_of};
pub use census::DestinationStats;
pub(crate) use definition_rows::{ADDRESSES_TABLE, QUEUES_TABLE};
pub use durable::subscription_queue_name;
pub(crate) use durable::{DurableDefinition, TABLE as DURABLE_TABLE};
pub(crate) use entrances::Found;
pub use graph::{Edge, Graph, Link, Node};
pub use history::RETAINED_PROPERTY;
pub use inventory::{AddressSummary, Consumption, SubscriptionFigures};
pub(crate) use lasting_history::TABLE as HISTORY_TABLE;
pub(crate) use retained::TABLE as RETAINED_TABLE;
pub(crate) use rotation::TABLE as MEMBERS_TABLE;
pub use subscribers::{DestinationFigures, DurableName, Subscriber};
pub(crate) use subscription::{Newcomer, Subscription};

const MAX_ADDRESSES: usize = 200_000;

/// A queue that is bound to every topic that matches, and to each new one.
struct Wildcard {
    pattern: String,
    /// Without one, the wildcards are `*` and `>`.
    syntax: Option<WildcardSyntax>,
    /// A topic must match this too.
    within: Option<String>,
    bound: Bound,
}

impl Wildcard {
    fn matches(&self, topic: &str) -> bool {
        let by_syntax = self.syntax.map(|it| it.matches(&self.pattern, topic));
        by_syntax.unwrap_or_else(|| pattern::matches(&self.pattern, topic))
            && self.within.as_ref().is_none_or(|within| pattern::matches(within, topic))
    }
}

#[derive(Default)]
pub(crate) struct Table {
    lasting: HashMap<Destination, Arc<Address>>,
    /// The names of the topics among those, so that a wildcard need not look at all of them.
    topic_names: BTreeSet<Arc<str>>,
    temporary: temporary::Temporaries,
    wildcards: Vec<Wildcard>,
    anycast_wildcards: Vec<anycast_wildcards::AnycastWildcard>,
    /// Each consumes from every queue that one of its patterns matches, and from each new one.
    queue_wildcards: Vec<(Vec<String>, Arc<Pool>)>,
    durable: durable::Subscriptions,
    transient_shared: shared::Transient,
    memberships: rotation::Memberships,
    catalog: catalog::Catalog,
    lagging: renewal::Lagging,
    /// What the destinations that have been removed had counted.
    retired: QueueStats,
    /// The connection that the table is locked for, to be named in events.
    requester: Option<Arc<ConnectionFacts>>,
}

pub(crate) struct LockedTable<'a>(RwLockWriteGuard<'a, Table>);

impl Deref for LockedTable<'_> {
    type Target = Table;

    fn deref(&self) -> &Table {
        &self.0
    }
}

impl DerefMut for LockedTable<'_> {
    fn deref_mut(&mut self) -> &mut Table {
        &mut self.0
    }
}

impl Drop for LockedTable<'_> {
    fn drop(&mut self) {
        self.0.requester = None;
    }
}

impl Table {
    pub fn requester(&self) -> Option<&Arc<ConnectionFacts>> {
        self.requester.as_ref()
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Arc<Address>> {
        self.lasting.values().chain(self.temporary.addresses())
    }

    /// Each once.
    pub fn queues(&self) -> Vec<Arc<QueueHandle>> {
        let bound = self.addresses().flat_map(|address| address.queues.read().clone());
        let wildcards = self.wildcards.iter().map(|wildcard| wildcard.bound.clone());
        let mut queues: Vec<_> = bound.chain(wildcards).map(|bound| bound.queue).collect();
        queues.sort_by_key(|queue| queue.id());
        queues.dedup_by_key(|queue| queue.id());
        queues
    }

    /// What a topic is bound to, or would be if it existed.
    pub fn bindings_of(&self, topic: &Destination) -> Vec<Bound> {
        if let Some(address) = self.lasting.get(topic) {
            return address.queues.read().clone();
        }
        let matching = self.wildcards.iter().filter(|it| it.matches(&topic.address));
        let mut bindings: Vec<_> = matching.map(|it| it.bound.clone()).collect();
        bindings.dedup_by_key(|bound| bound.queue.id());
        bindings
    }

    /// In order of names.
    fn topics_matching(&self, pattern: &str) -> impl Iterator<Item = &Arc<Address>> {
        self.topics_from(pattern::fixed_start(pattern), move |name| pattern::matches(pattern, name))
    }

    fn topics_under(&self, wildcard: &Wildcard) -> impl Iterator<Item = &Arc<Address>> {
        let start = match wildcard.syntax {
            Some(syntax) => syntax.fixed_start(&wildcard.pattern),
            None => pattern::fixed_start(&wildcard.pattern),
        };
        self.topics_from(start, |name| wildcard.matches(name))
    }

    fn topics_from(
        &self,
        start: &str,
        matches: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = &Arc<Address>> {
        let names = self.topic_names.range::<str, _>((Included(start), Unbounded));
        let names = names.take_while(move |name| name.starts_with(start));
        names.filter(move |name| matches(name)).filter_map(|name| {
            let (address, routing) = (Arc::clone(name), RoutingType::Multicast);
            self.lasting.get(&Destination { address, routing })
        })
    }

    fn add_wildcard(&mut self, wildcard: Wildcard, mut bind: impl FnMut(&Address, Bound)) {
        self.topics_under(&wildcard).for_each(|address| bind(address, wildcard.bound.clone()));
        self.wildcards.push(wildcard);
    }

    fn remove_wildcards(&mut self, queue: &Arc<QueueHandle>) {
        let is_its = |wildcard: &mut Wildcard| Arc::ptr_eq(&wildcard.bound.queue, queue);
        for wildcard in Vec::from_iter(self.wildcards.extract_if(.., is_its)) {
            self.topics_under(&wildcard).for_each(|address| address.unbind(queue));
        }
    }

    fn check_room(&mut self, destination: &Destination) -> Result<(), BrokerError> {
        check_name(&destination.address)?;
        let is_full = |table: &Self| table.lasting.len() + table.temporary.len() >= MAX_ADDRESSES;
        if is_full(self) {
            // Whoever uses a topic holds a route to it, and wildcards bind again.
            let unused = self.lasting.extract_if(|_, address| {
                address.is_topic()
                    && Arc::strong_count(address) == 1
                    && address.history.lock().is_empty()
            });
            unused.for_each(|(topic, _)| _ = self.topic_names.remove(&topic.address));
        }
        if is_full(self) {
            let (destination, limit) = (destination.clone(), MAX_ADDRESSES);
            return Err(BrokerError::TooManyAddresses { destination, limit });
        }
        Ok(())
    }
}

fn check_name(name: &str) -> Result<(), BrokerError> {
    const LIMIT: usize = BrokerSettings::MAX_DESTINATION_NAME_BYTES;
    match name.len() {
        0 => Err(BrokerError::EmptyName),
        1..=LIMIT => Ok(()),
        length => Err(BrokerError::NameTooLong { length, limit: LIMIT }),
    }
}

impl Broker {
    pub(crate) fn lock_table_for(&self, requester: &Arc<ConnectionFacts>) -> LockedTable<'_> {
        let mut table = self.table.write();
        table.requester = Some(Arc::clone(requester));
        LockedTable(table)
    }

    pub(crate) fn route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        match self.existing_route(destination) {
            Some(route) => Ok(route),
            None => self.create(&mut self.table.write(), destination),
        }
    }

    /// Creates the address if it is new, and for an anycast one its queue.
    pub(crate) fn create(
        &self,
        table: &mut Table,
        destination: &Destination,
    ) -> Result<Route, BrokerError> {
        if !table.lasting.contains_key(destination) {
            table.check_room(destination)?;
            self.check_auto_creation(table, destination)?;
        }
        self.find_or_create(table, destination)
    }

    /// A route that is stale from the start, so that only a message which is not a request to
    /// the broker creates its address.
    pub(crate) fn service_route(&self, destination: &Destination) -> Option<Route> {
        self.service_at(&destination.address)
            .filter(|_| check_name(&destination.address).is_ok())?;
        Some(Route(Arc::new(Address::new(destination.clone().into(), self).removed())))
    }

    /// For the broker's own destinations, which no limit may refuse.
    pub(crate) fn route_unchecked(&self, destination: &Destination) -> Result<Route, BrokerError> {
        match self.existing_route(destination) {
            Some(route) => Ok(route),
            None => self.find_or_create(&mut self.table.write(), destination),
        }
    }

    pub(crate) fn existing_route(&self, destination: &Destination) -> Option<Route> {
        self.table.read().lasting.get(destination).cloned().map(Route)
    }

    pub(crate) fn route_to(&self, target: &Target) -> Result<Route, BrokerError> {
        match target.is_temporary {
            true => self.temporary_route(&target.destination),
            false => self.route(&target.destination),
        }
    }

    pub(crate) fn route_unchecked_to(&self, target: &Target) -> Result<Route, BrokerError> {
        match target.is_temporary {
            true => self.temporary_route(&target.destination),
            false => self.route_unchecked(&target.destination),
        }
    }

    /// `route` itself, or what has taken its place if it is stale.
    pub(crate) fn current<'a>(&self, route: &'a Route) -> Result<Cow<'a, Route>, BrokerError> {
        match route.is_stale() {
            true => self.route_unchecked_to(route.target()).map(Cow::Owned),
            false => Ok(Cow::Borrowed(route)),
        }
    }

    pub(crate) fn recover_queue(
        &self,
        recovered: RecoveredQueue,
        row: Option<DurableDefinition>,
        definition_row: Option<&Bytes>,
    ) {
        let RecoveredQueue { binding, backlogs } = recovered;
        let definition = self.recover_definition(&binding, row.as_ref(), definition_row);
        let undefined = row.as_ref().filter(|_| definition.is_none());
        let mut table = self.table.write();
        if definition_row.is_some_and(|row| definition_rows::is_configured(row)) {
            table.catalog.once_configured.insert(binding.queue);
        }
        let next_position = backlogs.iter().map(|backlog| backlog.until).max().unwrap_or(0);
        let spec = QueueSpec {
            is_durable: true,
            filter: undefined.map(DurableDefinition::filter).unwrap_or_default(),
            has_several_sources: row.as_ref().is_some_and(|it| self.are_several(&it.topics)),
            is_shared_subscription: row.as_ref().is_some_and(DurableDefinition::is_shared),
            subscriber: row.as_ref().map(DurableDefinition::subscriber),
            ..self.spec(binding, Lifetime::Lasting, false)
        };
        let queue = QueueHandle::new(self.defined(spec, definition.as_ref()), next_position, self);
        match row {
            Some(definition) => self.bind_durable(&mut table, definition, &queue, None),
            None => drop(self.add_queue_address(&mut table, &queue)),
        }
        // What has expired meanwhile is left to the first tick, when every queue is back.
        queue.restore(backlogs);
        self.timers.add(now(), Arc::downgrade(&queue));
    }

    fn find_or_create(
        &self,
        table: &mut Table,
        destination: &Destination,
    ) -> Result<Route, BrokerError> {
        if destination.routing == RoutingType::Multicast {
            return Ok(self.topic(table, destination));
        }
        if let Some(address) = table.lasting.get(destination) {
            return Ok(Route(Arc::clone(address)));
        }
        let is_durable = self.store.is_persistent();
        let spec = QueueSpec { is_durable, ..self.new_spec(destination, Lifetime::Lasting, false) };
        let mut records = vec![Record::Bound(spec.binding.clone())];
        // Beside named queues it is hidden, and takes nothing.
        if table.members_of(&destination.address).is_empty() {
            records.extend(self.charge_queue(table, &spec)?);
        }
        if is_durable {
            self.append(&records, None)?;
        }
        Ok(self.add_queue_address(table, &QueueHandle::new(spec, 0, self)))
    }

    fn topic(&self, table: &mut Table, destination: &Destination) -> Route {
        if let Some(address) = table.lasting.get(destination) {
            return Route(Arc::clone(address));
        }
        let address = Address::new(destination.clone().into(), self);
        table.bindings_of(destination).into_iter().for_each(|bound| address.bind(bound));
        self.add_address(table, address)
    }

    fn add_queue_address(&self, table: &mut Table, queue: &Arc<QueueHandle>) -> Route {
        let address = Address::new(queue.binding.destination.clone().into(), self);
        address.bind_own(queue);
        table.list_defined(queue);
        self.attach_wildcard_consumers(table, queue);
        self.bind_to_virtual_topics(table, &address, queue);
        table.give_members(&address);
        self.add_anycast_wildcard(table, queue);
        table.give_wildcards(&address);
        self.add_address(table, address)
    }

    fn add_address(&self, table: &mut Table, address: Address) -> Route {
        let route = Route(Arc::new(address));
        if route.0.is_topic() {
            table.topic_names.insert(Arc::clone(&route.destination().address));
        }
        table.lasting.insert(route.destination().clone(), Arc::clone(&route.0));
        self.report_destination(table, Change::Added, &route.0);
        route
    }

    fn report_destination(&self, table: &Table, change: Change, address: &Address) {
        let event = || Event::Destination {
            change,
            target: address.target().clone(),
            by: table.requester.clone(),
        };
        self.events.emit(EventKind::Destination, event);
    }

    /// Of a queue that the store does not know, and that takes every message.
    fn new_spec(
        &self,
        destination: &Destination,
        lifetime: Lifetime,
        is_temporary: bool,
    ) -> QueueSpec {
        let (queue, name) = (QueueId(self.next_id()), Arc::clone(&destination.address));
        self.spec(Binding { queue, name, destination: destination.clone() }, lifetime, is_temporary)
    }

    fn spec(&self, binding: Binding, lifetime: Lifetime, is_temporary: bool) -> QueueSpec {
        let target = Target { destination: binding.destination.clone(), is_temporary };
        let policy = self.policy_for(&target);
        let (filter, subscriber) = (Filter::default(), None);
        QueueSpec {
            binding,
            lifetime,
            is_temporary,
            has_several_sources: false,
            is_shared_subscription: false,
            is_durable: false,
            policy,
            filter,
            subscriber,
            definition: None,
        }
    }

    pub fn policy_for(&self, target: &Target) -> Arc<Policy> {
        let rules = self.rules();
        let covering = rules.policies.iter().position(|(scope, _)| scope.covers(target));
        let index = covering.expect("the last policy covers everything");
        match &rules.settings.resolver {
            Some(resolver)
                if index == rules.settings.policies.len()
                    && &*target.destination.address != ASIDE_TOPIC =>
            {
                resolver.0.policy_for(address_of(&target.destination.address))
            }
            _ => Arc::clone(&rules.policies[index].1),
        }
    }

    /// Ends a queue that no address feeds any more. `records` go into the same batch.
    fn delete_queue(
        &self,
        queue: &QueueHandle,
        mut records: Vec<Record<'_>>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        queue.release_waiters(effects);
        records.extend(self.discharge_queue(queue.id()));
        let sequenced = self.sequencer.lock();
        self.mark_deleted(queue, &sequenced);
        if queue.is_durable {
            records.push(Record::Unbound(queue.id()));
            records.extend(
                queue.definition.as_ref().map(|_| definition_rows::queue_removal(queue.id())),
            );
            self.append(&records, None)?;
            effects.has_appended = true;
        }
        Ok(())
    }
}
