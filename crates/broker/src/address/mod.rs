//! The address table: which queues a destination routes to.

mod durable;
mod removal;
mod subscription;
mod temporary;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ferrymq_message::{Destination, Message, Overlay, RoutingType};
use ferrymq_store::{Binding, QueueId, Record, RecoveredQueue};
use foldhash::HashMap;
use parking_lot::RwLock;

use crate::broker::now;
use crate::effects::Effects;
use crate::filter::{Filter, Formats};
use crate::queue::{Lifetime, QueueHandle, QueueSpec};
use crate::{Broker, BrokerError, BrokerSettings, Policy, pattern};
pub(crate) use durable::{DurableDefinition, TABLE as DURABLE_TABLE};
pub(crate) use subscription::Subscription;
pub(crate) use temporary::Owner;

const MAX_ADDRESSES: usize = 100_000;
const VIRTUAL_CONSUMERS: &str = "Consumer.*.VirtualTopic.>";

/// A destination that has been looked up. Keep it to send or subscribe without another lookup.
#[derive(Clone)]
pub struct Route(pub(crate) Arc<Address>);

impl Route {
    pub fn destination(&self) -> &Destination {
        &self.0.destination
    }

    /// Such a route still works, by looking its destination up again each time.
    pub fn is_stale(&self) -> bool {
        self.0.is_removed.load(Relaxed)
    }
}

/// A queue as one address feeds it.
#[derive(Clone)]
pub(crate) struct Bound {
    pub queue: Arc<QueueHandle>,
    /// For a queue that consumers know by another name.
    pub overlay: Option<Arc<Overlay>>,
}

pub(crate) struct Address {
    destination: Destination,
    is_temporary: bool,
    is_removed: AtomicBool,
    policy: Arc<Policy>,
    /// An anycast address has its own queue, and no other.
    pub queues: RwLock<Vec<Bound>>,
    /// The virtual topic that also feeds that queue.
    fed_by: Option<Route>,
    /// When a blocked producer was last logged.
    pub warned_at_ms: AtomicU64,
}

impl Address {
    pub fn own_queue(&self) -> Option<Arc<QueueHandle>> {
        let is_anycast = self.destination.routing == RoutingType::Anycast;
        self.queues.read().first().filter(|_| is_anycast).map(|bound| Arc::clone(&bound.queue))
    }

    fn bind(&self, queue: &Arc<QueueHandle>, overlay: Option<Arc<Overlay>>) {
        self.queues.write().push(Bound { queue: Arc::clone(queue), overlay });
    }

    fn unbind(&self, queue: &Arc<QueueHandle>) {
        self.queues.write().retain(|bound| !Arc::ptr_eq(&bound.queue, queue));
    }
}

/// Those of `queues` that take `message` from the client `sender`.
pub(crate) fn targets<'a>(
    queues: &'a [Bound],
    formats: Formats,
    message: &Message,
    sender: Option<&str>,
) -> impl Iterator<Item = &'a Bound> {
    queues.iter().filter(move |bound| bound.queue.filter.admits(formats, message, sender))
}

#[derive(Default)]
pub(crate) struct Table {
    lasting: HashMap<Destination, Arc<Address>>,
    temporary: temporary::Temporaries,
    /// Each is bound to every topic that it matches, and to each new one.
    wildcards: Vec<(String, Arc<QueueHandle>)>,
    durable: durable::Subscriptions,
}

impl Table {
    /// Each once.
    pub fn queues(&self) -> Vec<Arc<QueueHandle>> {
        let addresses = self.lasting.values().chain(self.temporary.addresses());
        let bound = addresses.flat_map(|address| address.queues.read().clone());
        let wildcards = self.wildcards.iter().map(|(_, queue)| Arc::clone(queue));
        let mut queues: Vec<_> = bound.map(|bound| bound.queue).chain(wildcards).collect();
        queues.sort_by_key(|queue| queue.id());
        queues.dedup_by_key(|queue| queue.id());
        queues
    }

    fn check_room(&mut self, destination: &Destination) -> Result<(), BrokerError> {
        check_name(&destination.address)?;
        let is_full = |table: &Self| table.lasting.len() + table.temporary.len() >= MAX_ADDRESSES;
        if is_full(self) {
            // Whoever uses a topic holds a route to it, and wildcards bind again.
            self.lasting.retain(|destination, address| {
                destination.routing == RoutingType::Anycast || Arc::strong_count(address) > 1
            });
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
    /// Creates the address if it is new, and for an anycast one its queue.
    pub(crate) fn route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        if let Some(address) = self.table.read().lasting.get(destination) {
            return Ok(Route(Arc::clone(address)));
        }
        let mut table = self.table.write();
        table.check_room(destination)?;
        self.find_or_create(&mut table, destination)
    }

    /// For the broker's own destinations, which no limit may refuse.
    pub(crate) fn route_unchecked(&self, destination: &Destination) -> Result<Route, BrokerError> {
        self.find_or_create(&mut self.table.write(), destination)
    }

    /// `route` itself, or what has taken its place if it is stale.
    pub(crate) fn current<'a>(&self, route: &'a Route) -> Result<Cow<'a, Route>, BrokerError> {
        if !route.is_stale() {
            Ok(Cow::Borrowed(route))
        } else if route.0.is_temporary {
            self.temporary_route(route.destination()).map(Cow::Owned)
        } else {
            self.route(route.destination()).map(Cow::Owned)
        }
    }

    pub(crate) fn recover_queue(&self, recovered: RecoveredQueue, row: Option<DurableDefinition>) {
        let RecoveredQueue { binding, backlogs } = recovered;
        let mut table = self.table.write();
        let next_position = backlogs.iter().map(|backlog| backlog.until).max().unwrap_or(0);
        let policy = self.policy_for(&binding.destination, false);
        let filter = row.as_ref().map(DurableDefinition::filter).unwrap_or_default();
        let spec =
            QueueSpec { binding, lifetime: Lifetime::Lasting, is_durable: true, policy, filter };
        let queue = QueueHandle::new(spec, next_position, self);
        match row {
            Some(definition) => self.bind_durable(&mut table, definition, &queue),
            None => drop(self.add_address(&mut table, &queue.binding.destination, Some(&queue))),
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
        if is_durable {
            self.append(&[Record::Bound(spec.binding.clone())], None)?;
        }
        Ok(self.add_address(table, destination, Some(&QueueHandle::new(spec, 0, self))))
    }

    fn topic(&self, table: &mut Table, destination: &Destination) -> Route {
        let known = table.lasting.get(destination).cloned();
        known.map_or_else(|| self.add_address(table, destination, None), Route)
    }

    fn add_address(
        &self,
        table: &mut Table,
        destination: &Destination,
        queue: Option<&Arc<QueueHandle>>,
    ) -> Route {
        let mut address = self.new_address(destination, false);
        if let Some(queue) = queue {
            address.bind(queue, None);
            address.fed_by = self.bind_to_virtual_topic(table, queue);
        } else {
            let matching =
                table.wildcards.iter().filter(|(it, _)| pattern::matches(it, &destination.address));
            let mut queues: Vec<_> = matching.map(|(_, queue)| queue).collect();
            queues.dedup_by_key(|queue| queue.id());
            queues.into_iter().for_each(|queue| address.bind(queue, None));
        }
        let address = Arc::new(address);
        table.lasting.insert(destination.clone(), Arc::clone(&address));
        Route(address)
    }

    fn bind_to_virtual_topic(&self, table: &mut Table, queue: &Arc<QueueHandle>) -> Option<Route> {
        let destination = queue.binding.destination.clone();
        if !self.settings.has_virtual_topics
            || !pattern::matches(VIRTUAL_CONSUMERS, &destination.address)
        {
            return None;
        }
        let origin = Destination::multicast(destination.address.splitn(3, '.').last()?);
        let topic = self.topic(table, &origin);
        topic
            .0
            .bind(queue, Some(Arc::new(Overlay { destination, origin, properties: Vec::new() })));
        Some(topic)
    }

    fn new_address(&self, destination: &Destination, is_temporary: bool) -> Address {
        Address {
            destination: destination.clone(),
            is_temporary,
            is_removed: AtomicBool::new(false),
            policy: self.policy_for(destination, is_temporary),
            queues: RwLock::default(),
            fed_by: None,
            warned_at_ms: AtomicU64::new(0),
        }
    }

    /// Of a queue that the store does not know, and that takes every message.
    fn new_spec(
        &self,
        destination: &Destination,
        lifetime: Lifetime,
        is_temporary: bool,
    ) -> QueueSpec {
        let (queue, name) = (QueueId(self.next_id()), Arc::clone(&destination.address));
        QueueSpec {
            binding: Binding { queue, name, destination: destination.clone() },
            lifetime,
            is_durable: false,
            policy: self.policy_for(destination, is_temporary),
            filter: Filter::default(),
        }
    }

    fn policy_for(&self, destination: &Destination, is_temporary: bool) -> Arc<Policy> {
        let covering =
            self.policies.iter().find(|(scope, _)| scope.covers(destination, is_temporary));
        Arc::clone(&covering.expect("the last policy covers everything").1)
    }

    /// Ends a queue that no address feeds any more. `records` go into the same batch.
    fn delete_queue(
        &self,
        queue: &QueueHandle,
        mut records: Vec<Record<'_>>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        queue.release_waiters(effects);
        let sequenced = self.sequencer.lock();
        queue.mark_deleted(&sequenced);
        if queue.is_durable {
            records.push(Record::Unbound(queue.id()));
            self.append(&records, None)?;
            effects.has_appended = true;
        }
        Ok(())
    }
}
