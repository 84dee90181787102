//! Anycast addresses with several queues, which take the address's messages in turn.
//!
//! The queue `Q` of the address `A` is the ordinary queue `A::Q`, so jobs, redeliveries and
//! deletions find it as they find any other. Only a row makes it a member of `A`, so a JMS queue
//! that merely has such a name takes nothing from another.

use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{Destination, Message};
use ferrymq_store::{QueueId, Record, Row, TableId};
use foldhash::HashMap;

use super::{Address, Bound, Listed, Table, check_name};
use crate::effects::Effects;
use crate::queue::QueueHandle;
use crate::{Broker, BrokerError, Route};

/// A queue's id, as a big-endian `u64` → the name of the address that it is a member of.
pub(crate) const TABLE: TableId = TableId(11);

/// It is apart from the addresses, because the members outlast a deletion of the queue `A`.
#[derive(Default)]
pub(super) struct Memberships {
    by_address: HashMap<Destination, Vec<Arc<QueueHandle>>>,
    by_queue: HashMap<QueueId, Destination>,
}

/// An address's copy of its members, so that a send needs no table.
#[derive(Default)]
pub(crate) struct Rotation {
    pub members: Vec<Arc<QueueHandle>>,
    next: usize,
    /// The wildcard addresses whose anycast queues get its messages too.
    pub wildcards: Vec<Destination>,
}

impl Rotation {
    /// The next member that `takes` the message. As in Artemis, a queue without a consumer for it
    /// is passed over if another has one.
    pub fn take_turn(
        &mut self,
        message: &Message,
        takes: impl Fn(&QueueHandle) -> bool,
    ) -> Option<Arc<QueueHandle>> {
        let count = self.members.len();
        let mut turns = (self.next..self.next + count).map(|turn| turn % count);
        let is_wanted =
            |index: &usize| self.members[*index].inspect(|it| it.has_consumer_for(message));
        let is_taken = |index: &usize| takes(&self.members[*index]);
        let index =
            turns.clone().filter(is_wanted).find(is_taken).or_else(|| turns.find(is_taken))?;
        self.next = index + 1;
        Some(Arc::clone(&self.members[index]))
    }
}

impl Address {
    fn add_member(&self, queue: &Arc<QueueHandle>) {
        self.rotation.lock().members.push(Arc::clone(queue));
        self.end_plainness();
    }
}

pub(super) fn full_name(address: &str, queue: &str) -> Destination {
    Destination::anycast(&format!("{address}::{queue}"))
}

fn row_key(queue: QueueId) -> Bytes {
    Bytes::copy_from_slice(&queue.0.to_be_bytes())
}

impl Table {
    /// For an address that is not in the table yet.
    pub(super) fn give_members(&self, address: &Address) {
        let members = self.memberships.by_address.get(&address.target().destination);
        members.into_iter().flatten().for_each(|queue| address.add_member(queue));
    }

    /// Returns what must be stored with the queue's end.
    pub(super) fn end_membership(&mut self, queue: &QueueHandle) -> Option<Record<'static>> {
        let Memberships { by_address, by_queue } = &mut self.memberships;
        let destination = by_queue.remove(&queue.id())?;
        let is_other = |member: &Arc<QueueHandle>| member.id() != queue.id();
        if let Some(address) = self.lasting.get(&destination) {
            address.rotation.lock().members.retain(is_other);
        }
        if let Some(members) = by_address.get_mut(&destination) {
            members.retain(is_other);
            if members.is_empty() {
                by_address.remove(&destination);
            }
        }
        Some(Record::RowDeleted { table: TABLE, key: row_key(queue.id()) })
    }

    /// The destination of a queue that is a member of `address`.
    pub fn named_queue(&self, address: &str, queue: &str) -> Option<Destination> {
        let destination = full_name(address, queue);
        let queue = self.own_queue_of(&destination)?;
        self.memberships.by_queue.contains_key(&queue.id()).then_some(destination)
    }

    pub(super) fn members_of(&self, address: &str) -> &[Arc<QueueHandle>] {
        let members = self.memberships.by_address.get(&Destination::anycast(address));
        members.map_or(&[], Vec::as_slice)
    }

    /// Whether it is the own queue of an address with members, and not one of them.
    pub(super) fn is_hidden(&self, queue: &QueueHandle) -> bool {
        self.memberships.by_address.contains_key(&queue.binding.destination)
            && !self.memberships.by_queue.contains_key(&queue.id())
            && queue.definition.is_none()
    }

    pub(super) fn is_own_and_visible(&self, queue: &QueueHandle) -> bool {
        let address = self.memberships.by_queue.get(&queue.id());
        !self.is_hidden(queue) && address.is_none_or(|it| *it == queue.binding.destination)
    }

    fn own_queue_of(&self, destination: &Destination) -> Option<Arc<QueueHandle>> {
        self.lasting.get(destination)?.own_queue()
    }

    fn add_member(&mut self, destination: &Destination, queue: &Arc<QueueHandle>) {
        let name = queue.binding.name.strip_prefix(&*destination.address);
        if let Some(name) = name.and_then(|it| it.strip_prefix("::")) {
            self.catalog.list(Listed::new(name, &destination.address, queue));
        }
        let Memberships { by_address, by_queue } = &mut self.memberships;
        by_queue.insert(queue.id(), destination.clone());
        by_address.entry(destination.clone()).or_default().push(Arc::clone(queue));
        if let Some(address) = self.lasting.get(destination) {
            address.add_member(queue);
        }
    }
}

impl Broker {
    /// Finds or creates the queue, and makes it a member.
    pub(crate) fn open_named_queue(
        &self,
        table: &mut Table,
        address: &str,
        queue: &str,
        effects: &mut Effects,
    ) -> Result<Route, BrokerError> {
        check_name(address)?;
        check_name(queue)?;
        let destination = Destination::anycast(address);
        if address == queue {
            let route = self.create(table, &destination)?;
            self.claim_own_queue(table, &destination, effects)?;
            return Ok(self.entrance_to_own_queue(&route));
        }
        let route = self.create(table, &full_name(address, queue))?;
        route
            .0
            .own_queue()
            .iter()
            .try_for_each(|it| self.join_address(table, address, it, effects))?;
        Ok(route)
    }

    pub(super) fn join_address(
        &self,
        table: &mut Table,
        address: &str,
        queue: &Arc<QueueHandle>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let destination = Destination::anycast(address);
        if queue.binding.destination == destination {
            return self.claim_own_queue(table, &destination, effects);
        }
        // A queue that has had all of the address's messages so far keeps a share.
        let is_first = !table.memberships.by_address.contains_key(&destination);
        let own = table.own_queue_of(&destination).filter(|_| is_first);
        if let Some(source) = table.lasting.get(&destination)
            && source.policy().has_lasting_history
            && !table.memberships.by_queue.contains_key(&queue.id())
        {
            // Before it has a turn, so that no message comes twice.
            self.give_history(source, &Bound::to(queue), &self.sequencer.lock(), effects);
        }
        self.enrol(table, &destination, own.into_iter().chain([Arc::clone(queue)]), effects)
    }

    /// It is stale from the start, so each use looks the address itself up. The queue is bound
    /// only so that it can hold producers back.
    pub(super) fn entrance_to_own_queue(&self, route: &Route) -> Route {
        let mut entrance = Address::new(route.target().clone(), self).removed();
        entrance.skips_rotation = true;
        route.0.own_queue().iter().for_each(|queue| entrance.bind(Bound::to(queue)));
        Route(Arc::new(entrance))
    }

    /// Beside named queues, the address's own has no turn until somebody asks for it. A send
    /// creates it too, and would otherwise leave messages where nobody looks.
    pub(crate) fn claim_own_queue(
        &self,
        table: &mut Table,
        destination: &Destination,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        if !table.memberships.by_address.contains_key(destination) {
            return Ok(());
        }
        let own = table.own_queue_of(destination);
        if own
            .as_ref()
            .is_some_and(|it| table.is_hidden(it) && !it.policy.automation.creates_queues)
        {
            return Err(BrokerError::NoSuchQueue(destination.address.to_string()));
        }
        self.enrol(table, destination, own.into_iter(), effects)
    }

    fn enrol(
        &self,
        table: &mut Table,
        destination: &Destination,
        queues: impl Iterator<Item = Arc<QueueHandle>>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let new: Vec<_> =
            queues.filter(|it| !table.memberships.by_queue.contains_key(&it.id())).collect();
        let row = |queue: &Arc<QueueHandle>| Record::RowPut {
            table: TABLE,
            key: row_key(queue.id()),
            value: Bytes::copy_from_slice(destination.address.as_bytes()),
        };
        let rows: Vec<_> = new.iter().filter(|it| it.is_durable).map(row).collect();
        if !rows.is_empty() {
            self.append(&rows, None)?;
            effects.has_appended = true;
        }
        new.iter().for_each(|queue| table.add_member(destination, queue));
        Ok(())
    }

    /// After the queues.
    pub(crate) fn recover_memberships(&self, rows: Vec<Row>) {
        if rows.is_empty() && self.table.read().catalog.by_id.is_empty() {
            return;
        }
        let (mut table, rows) = (self.table.write(), HashMap::from_iter(rows));
        for queue in table.queues() {
            if let Some(Ok(address)) = rows.get(&row_key(queue.id())).map(|it| str::from_utf8(it)) {
                table.add_member(&Destination::anycast(address), &queue);
            } else if let Some(definition) = &queue.definition
                && !definition.source().is_topic()
                && definition.name != definition.address
            {
                // A crash has come between its creation and its row.
                table.add_member(&definition.source(), &queue);
            }
        }
    }
}
