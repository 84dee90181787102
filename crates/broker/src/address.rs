//! The address table: which queues a destination routes to.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use ferrymq_message::{Destination, RoutingType};
use ferrymq_store::{Binding, QueueId, Record, RecoveredQueue};
use foldhash::HashMap;
use parking_lot::RwLock;

use crate::broker::now;
use crate::effects::Effects;
use crate::queue::{Lifetime, Queue, QueueHandle};
use crate::{Broker, BrokerError};

const MAX_ADDRESSES: usize = 100_000;
const MAX_NAME_BYTES: usize = 1024;

/// A destination that has been looked up. Keep it to send or subscribe without another lookup.
#[derive(Clone)]
pub struct Route(pub(crate) Arc<Address>);

impl Route {
    pub fn destination(&self) -> &Destination {
        &self.0.destination
    }
}

pub(crate) struct Address {
    destination: Destination,
    pub queues: RwLock<Vec<Arc<QueueHandle>>>,
    next_turn: AtomicUsize,
    /// When a blocked producer was last logged.
    pub warned_at_ms: AtomicU64,
}

impl Address {
    fn new(destination: Destination) -> Arc<Self> {
        let (queues, next_turn, warned_at_ms) = Default::default();
        Arc::new(Self { destination, queues, next_turn, warned_at_ms })
    }

    /// Those of `queues` that get the next message.
    pub fn targets<'a>(&self, queues: &'a [Arc<QueueHandle>]) -> &'a [Arc<QueueHandle>] {
        match self.destination.routing {
            RoutingType::Anycast if queues.len() > 1 => {
                std::slice::from_ref(&queues[self.next_turn.fetch_add(1, Relaxed) % queues.len()])
            }
            _ => queues,
        }
    }
}

#[derive(Default)]
pub(crate) struct Addresses {
    by_destination: RwLock<HashMap<Destination, Arc<Address>>>,
    durable_queues: RwLock<HashMap<QueueId, Arc<QueueHandle>>>,
}

impl Addresses {
    pub fn durable_queue(&self, id: QueueId) -> Option<Arc<QueueHandle>> {
        self.durable_queues.read().get(&id).cloned()
    }

    pub fn queues(&self) -> Vec<Arc<QueueHandle>> {
        let table = self.by_destination.read();
        table.values().flat_map(|address| address.queues.read().clone()).collect()
    }

    fn bind(&self, address: &Address, queue: &Arc<QueueHandle>) {
        if queue.is_durable {
            self.durable_queues.write().insert(queue.id(), Arc::clone(queue));
        }
        address.queues.write().push(Arc::clone(queue));
    }
}

impl Broker {
    /// Creates the address if it is new, and for an anycast one its queue.
    pub(crate) fn route(&self, destination: &Destination) -> Result<Route, BrokerError> {
        if let Some(address) = self.addresses.by_destination.read().get(destination) {
            return Ok(Route(Arc::clone(address)));
        }
        match destination.address.len() {
            0 => return Err(BrokerError::EmptyName),
            1..=MAX_NAME_BYTES => {}
            length => return Err(BrokerError::NameTooLong { length, limit: MAX_NAME_BYTES }),
        }
        self.create_address(destination, MAX_ADDRESSES)
    }

    /// With a `limit`, so that the broker's own addresses can go beyond it.
    pub(crate) fn create_address(
        &self,
        destination: &Destination,
        limit: usize,
    ) -> Result<Route, BrokerError> {
        let mut table = self.addresses.by_destination.write();
        if let Some(address) = table.get(destination) {
            return Ok(Route(Arc::clone(address)));
        }
        if table.len() >= limit {
            // An address with no queue and no user holds nothing worth remembering.
            table.retain(|_, address| {
                Arc::strong_count(address) > 1 || !address.queues.read().is_empty()
            });
        }
        if table.len() >= limit {
            return Err(BrokerError::TooManyAddresses { destination: destination.clone(), limit });
        }

        let address = Address::new(destination.clone());
        if destination.routing == RoutingType::Anycast {
            let binding = self.new_binding(destination);
            let is_durable = self.store.is_persistent();
            if is_durable {
                self.append(&[Record::Bound(binding.clone())], None)?;
            }
            let queue = self.new_queue(binding, Lifetime::Lasting);
            self.addresses.bind(&address, &QueueHandle::new(queue, is_durable, 0));
        }
        table.insert(destination.clone(), Arc::clone(&address));
        Ok(Route(address))
    }

    /// The queue that a new consumer of `route` reads: the shared one, or one of its own.
    pub(crate) fn queue_for_consumer(&self, route: &Route) -> Arc<QueueHandle> {
        let destination = route.destination();
        if destination.routing == RoutingType::Anycast
            && let Some(queue) = route.0.queues.read().first()
        {
            return Arc::clone(queue);
        }
        let queue = self.new_queue(self.new_binding(destination), Lifetime::Subscription);
        let queue = QueueHandle::new(queue, false, 0);
        self.addresses.bind(&route.0, &queue);
        queue
    }

    /// Ends the queue if it was the consumer's own.
    pub(crate) fn consumer_left(&self, route: &Route, queue: &QueueHandle, effects: &mut Effects) {
        if route.destination().routing == RoutingType::Multicast {
            route.0.queues.write().retain(|bound| bound.id() != queue.id());
            queue.release_waiters(effects);
        }
    }

    pub(crate) fn recover_queue(&self, recovered: RecoveredQueue) {
        let RecoveredQueue { binding, backlogs } = recovered;
        let destination = binding.destination.clone();
        let next_position = backlogs.iter().map(|backlog| backlog.until).max().unwrap_or(0);
        let queue = self.new_queue(binding, Lifetime::Lasting);
        let queue = QueueHandle::new(queue, true, next_position);
        queue.update(now(), &mut Effects::default(), |queue, _| {
            backlogs.into_iter().for_each(|backlog| queue.recover(backlog));
        });
        let mut table = self.addresses.by_destination.write();
        let address = table.entry(destination.clone()).or_insert_with(|| Address::new(destination));
        self.addresses.bind(address, &queue);
    }

    fn new_binding(&self, destination: &Destination) -> Binding {
        let name = Arc::clone(&destination.address);
        Binding { queue: QueueId(self.next_id()), name, destination: destination.clone() }
    }

    fn new_queue(&self, binding: Binding, lifetime: Lifetime) -> Queue {
        Queue::new(binding, lifetime, self.settings.queue_limit_bytes(), Arc::clone(&self.memory))
    }
}
