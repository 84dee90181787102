//! Routes for a sender that names an address, and perhaps a routing type or one of its queues.

use std::sync::Arc;

use ferrymq_message::{Destination, RoutingType};

use super::catalog::{Listed, ROUTING_TYPES};
use super::forwarding::Forwarding;
use super::{Address, Bound, Table};
use crate::queue::{Pinned, QueueHandle};
use crate::reload::Live;
use crate::{Broker, Route};

/// What a name stands for.
pub(crate) enum Found {
    Route(Route),
    /// It does not exist yet.
    Destination(Destination),
}

impl Broker {
    /// An address that does not exist, and is given no type, has the `default` one.
    pub(crate) fn find_route(
        &self,
        name: &str,
        routing: Option<RoutingType>,
        default: RoutingType,
    ) -> Found {
        let (table, address) = (self.table.read(), Arc::<str>::from(name));
        let halves = ROUTING_TYPES.map(|routing| Destination { address: address.clone(), routing });
        let routing = routing.or_else(|| match halves.each_ref().map(|it| table.has_address(it)) {
            [true, true] => None,
            [true, false] => Some(RoutingType::Anycast),
            [false, true] => Some(RoutingType::Multicast),
            [false, false] => Some(default),
        });
        let [queue, topic] = halves;
        let destination = match routing {
            Some(RoutingType::Anycast) => queue,
            None if table.has_anycast_queue(&queue) => {
                return Found::Route(self.entrance_to_both(queue, topic));
            }
            _ => topic,
        };
        let known = table.any_address(&destination).cloned();
        known.map_or(Found::Destination(destination), |it| Found::Route(Route(it)))
    }

    fn entrance_to_both(&self, queue: Destination, topic: Destination) -> Route {
        let mut entrance = Address::new(queue.clone().into(), self).without_rules();
        entrance.forwarding = Live::new(Forwarding::to_each([queue, topic]));
        entrance.is_of_both_types = true;
        entrance.end_plainness();
        Route(Arc::new(entrance))
    }

    /// It leads nowhere once the queue has been deleted.
    pub(crate) fn entrance_to(&self, queue: &Arc<QueueHandle>) -> Route {
        let mut entrance =
            Address::new(queue.binding.destination.clone().into(), self).without_rules();
        entrance.bind(Bound::to(queue));
        entrance.skips_rotation = true;
        entrance._pin = Some(Pinned::new(Arc::clone(queue)));
        // Only a planned send notices the deletion.
        entrance.end_plainness();
        Route(Arc::new(entrance))
    }

    /// It passes by the address's other queues.
    pub(crate) fn route_to_listed(&self, table: &Table, listed: &Listed) -> Option<Route> {
        let destination = &listed.queue.binding.destination;
        if listed.is_multicast() {
            return Some(self.entrance_to(&listed.queue));
        }
        let route = Route(Arc::clone(table.any_address(destination)?));
        Some(if route.0.has_members() { self.entrance_to_own_queue(&route) } else { route })
    }
}

impl Table {
    pub(super) fn has_anycast_queue(&self, address: &Destination) -> bool {
        self.lasting.contains_key(address) || !self.members_of(&address.address).is_empty()
    }
}
