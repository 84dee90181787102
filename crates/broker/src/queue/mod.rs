//! A queue is a state machine: calls in, [`Effects`] out, the time passed in, no I/O.
//!
//! Calls only change state; [`Queue::dispatch`] then delivers what has become possible.
//! Deliveries go straight into mailboxes, which keeps them in order between threads.

mod claims;
mod consumer;
mod dating;
mod delays;
mod dispatch;
mod eviction;
mod expiry;
mod groups;
mod handle;
mod item;
mod kinds;
mod lane;
mod last_values;
mod paging;
mod pausing;
mod pool;
mod pressure;
mod prospects;
mod purge;
mod renewal;
mod seeking;
mod settling;
mod slots;
mod slowness;
mod snags;
mod stats;
mod vigil;
mod volumes;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use ferrymq_message::{Message, Priority, Target, Timestamp};
use ferrymq_plugin::Hooks;
use ferrymq_store::{Binding, Position};

use crate::broker::now;
use crate::budget::{Budget, Charge, ENTRY_BYTES};
use crate::effects::Effects;
use crate::events::Reporter;
use crate::filter::Formats;
use crate::{Broker, Policy, Site};
pub(crate) use claims::Claim;
pub(crate) use consumer::{Consumer, InFlight};
pub use consumer::{ConsumerId, Credit, DeliveryTag, Outcome};
pub(crate) use dating::Age;
use dating::Dating;
use delays::Delays;
pub(crate) use delays::TABLE as DELAYS_TABLE;
use expiry::Expiry;
pub(crate) use expiry::later_by;
use groups::Groups;
pub(crate) use handle::{Pinned, QueueHandle, QueueSpec};
use item::Usage;
pub(crate) use item::{Home, Item};
use lane::Lane;
use last_values::LastValues;
use paging::Paging;
pub(crate) use paging::Unwritten;
pub(crate) use pausing::TABLE as PAUSES_TABLE;
pub(crate) use pool::Pool;
pub(crate) use pressure::{Booked, Pressure};
use purge::Purge;
pub(crate) use seeking::Question;
pub(crate) use snags::{MAX_NAMED, Role, Snag, Suspect};
pub(crate) use stats::{ConsumerStats, Oldest};
pub use stats::{QueueStats, Waits};
use vigil::Vigil;
pub(crate) use vigil::{PATIENCE_MS, elapsed_ms, judge};
pub use volumes::Volume;

/// How long dispatch waits for a count of consumers, if the policy gives no time.
const DEFAULT_START_WAIT_MS: u64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// Outlives its consumers.
    Lasting,
    /// Ends with its one consumer, and delivers nothing twice unless that may release messages.
    Subscription,
    /// The same, for a browser: a copy of another queue's index that changes nothing in the store.
    Snapshot,
}

pub(crate) struct Queue {
    handle: Weak<QueueHandle>,
    binding: Binding,
    lifetime: Lifetime,
    is_shared_subscription: bool,
    /// For one that does not last: its consumer may release what it has in flight.
    takes_back: bool,
    /// For a subscription that does not last: it keeps what is in flight, to show it to plugins.
    shows_acknowledgements: bool,
    policy: Arc<Policy>,
    reporter: Reporter,
    formats: Formats,
    limit_bytes: u64,
    budget: Arc<Budget>,
    /// For entries; bodies carry their own.
    charge: Charge,
    usage: Usage,
    booked: Booked,
    /// Its share of the broker's limit on messages, if that applies to it.
    unpaged: Option<Charge>,
    /// The deliveries that transactions have, and those in `delays`.
    lent_count: usize,
    delays: Delays,
    /// The deliveries that transactions have.
    lent: Volume,
    may_spool: bool,
    /// The most urgent first.
    lanes: Vec<Lane>,
    /// Where each commit or move starts that is not durable yet. Nothing from the first of
    /// them on is visible, so that later sends do not overtake it.
    holds: VecDeque<Position>,
    paging: Paging,
    expiry: Expiry,
    groups: Groups,
    purge: Option<Purge>,
    claims: Vec<Claim>,
    last_values: Option<Box<LastValues>>,
    is_non_destructive: bool,
    /// It has to read the disk to drop what has been replaced or pushed out.
    is_pruning: bool,
    /// Dispatch waits until nothing is in flight.
    is_rebalancing: bool,
    pub is_paused: bool,
    was_attended: bool,
    /// In order of ids.
    consumers: Vec<Consumer>,
    /// Each once, the highest first.
    consumer_priorities: Vec<i8>,
    exclusive: Option<ConsumerId>,
    has_pools: bool,
    next_turn: usize,
    /// Until then, dispatch waits for more consumers.
    starts_at: Option<Timestamp>,
    /// Where consumers must look again at messages that they have passed over.
    rewind_to: Option<Position>,
    /// When consumers are next checked for slowness.
    pace_check_at: Option<Timestamp>,
    /// During a change, the time of that.
    changed_at: Timestamp,
    /// While it has no consumer.
    unattended_since: Option<Timestamp>,
    /// Whether it is worth reading each message's time of arrival.
    totals: QueueStats,
    vigil: Vigil,
    dating: Dating,
}

impl Queue {
    fn new(spec: &QueueSpec, handle: Weak<QueueHandle>, broker: &Broker) -> Self {
        let destination = spec.binding.destination.clone();
        let target = Target { destination, is_temporary: spec.is_temporary };
        let created_at = now();
        broker.dead_letter_places.note(&spec.policy);
        Self {
            handle,
            binding: spec.binding.clone(),
            lifetime: spec.lifetime,
            is_shared_subscription: spec.is_shared_subscription,
            takes_back: false,
            shows_acknowledgements: spec.lifetime == Lifetime::Subscription
                && broker.plugins.customs.want(Hooks::ACKNOWLEDGE),
            policy: Arc::clone(&spec.policy),
            reporter: Reporter::new(broker, Site { target, policy: Arc::clone(&spec.policy) }),
            formats: broker.formats,
            limit_bytes: broker.queue_limit_bytes(&spec.policy),
            budget: Arc::clone(&broker.memory),
            charge: broker.memory.charge(0),
            usage: Usage::default(),
            booked: Booked::default(),
            unpaged: spec.unpaged_share(broker),
            lent_count: 0,
            delays: Delays::default(),
            lent: Volume::default(),
            may_spool: spec.may_spool(broker),
            lanes: Vec::new(),
            holds: VecDeque::new(),
            paging: Paging::default(),
            expiry: Expiry::new(&spec.policy, spec.lifetime),
            groups: spec.groups(),
            purge: None,
            claims: Vec::new(),
            last_values: spec.last_values(),
            is_non_destructive: spec.is_non_destructive(),
            is_pruning: false,
            is_rebalancing: false,
            is_paused: false,
            was_attended: false,
            consumers: Vec::new(),
            consumer_priorities: Vec::new(),
            exclusive: None,
            has_pools: false,
            next_turn: 0,
            starts_at: None,
            rewind_to: None,
            pace_check_at: None,
            changed_at: created_at,
            unattended_since: Some(created_at),
            totals: QueueStats::default(),
            vigil: Vigil::default(),
            dating: Dating::default(),
        }
    }

    /// Takes on what `source` holds now, whether waiting or in flight. Bodies are shared.
    /// Returns false if there is no memory for that.
    fn copy_from(&mut self, source: &Self) -> bool {
        let in_flight: usize = source.consumers.iter().map(|it| it.in_flight.len()).sum();
        if !self.budget.can_spare((source.slot_count() + in_flight) as u64 * ENTRY_BYTES) {
            return false;
        }
        self.lanes = source.lanes.clone();
        self.usage = source.usage.clone();
        self.holds = source.holds.clone();
        let delivered = source.consumers.iter().filter(|_| !source.is_non_destructive);
        for (_, item) in delivered.flat_map(|consumer| &consumer.in_flight) {
            self.lane(item.entry.key.priority()).insert(item.clone());
        }
        true
    }

    fn slot_count(&self) -> usize {
        self.lanes.iter().map(Lane::slot_count).sum()
    }

    pub fn consumer_count(&self) -> usize {
        self.consumers.len()
    }

    pub fn has_consumer(&self, id: ConsumerId) -> bool {
        self.index_of(id).is_some()
    }

    pub fn has_consumer_for(&self, message: &Message) -> bool {
        let selects = |selector: &Arc<_>| self.formats.selects(selector, message, None);
        self.consumers.iter().any(|consumer| consumer.selector.as_ref().is_none_or(selects))
    }

    pub fn unattended_since(&self) -> Option<Timestamp> {
        self.unattended_since
    }

    pub fn hold_from(&mut self, position: Position) {
        self.holds.push_back(position);
    }

    pub fn release_hold(&mut self, position: Position) {
        self.holds.retain(|held| *held != position);
    }

    pub fn subscribe(&mut self, mut consumer: Consumer, now: Timestamp) {
        if self.consumers.is_empty() && self.is_shared() {
            self.starts_at = self.end_of_start_wait(now);
        }
        if self.consumers.is_empty() {
            self.vigil.attended_at = Some(now);
        }
        consumer.pulse.quiet_since = now;
        self.takes_back = self.lifetime != Lifetime::Lasting && consumer.facts.options.may_release;
        consumer.take_rank(&self.policy);
        let index = self.consumers.partition_point(|other| other.id < consumer.id);
        // A subscription never has a second.
        self.consumers.reserve_exact(usize::from(self.consumers.is_empty()));
        self.consumers.insert(index, consumer);
        self.was_attended = true;
        self.rebalance_groups();
        self.rank_consumers();
    }

    fn end_of_start_wait(&self, now: Timestamp) -> Option<Timestamp> {
        let Policy { consumers_before_dispatch: count, time_before_dispatch_ms, .. } = *self.policy;
        let wait_ms = Some(time_before_dispatch_ms).filter(|wait_ms| *wait_ms > 0);
        (count > 0 || wait_ms.is_some())
            .then(|| later_by(now, wait_ms.unwrap_or(DEFAULT_START_WAIT_MS)))
    }

    /// Requeues what is in flight. Deliveries before `seen_until` count as redeliveries.
    pub fn unsubscribe(&mut self, id: ConsumerId, seen_until: DeliveryTag, effects: &mut Effects) {
        let Some(index) = self.index_of(id) else { return };
        if index < self.next_turn {
            self.next_turn -= 1;
        }
        self.takes_back = false;
        for (tag, item) in self.consumers.remove(index).in_flight {
            self.requeue(item, tag < seen_until, effects);
        }
        let released = self.groups.release(|owner| owner == id);
        self.rewind(released);
        self.rank_consumers();
        if self.consumers.is_empty() {
            self.purge_if_unattended();
            self.page_out_unattended();
            self.lanes.iter_mut().for_each(Lane::shrink);
            self.consumers.shrink_to_fit();
        }
    }

    pub fn grant(&mut self, id: ConsumerId, credit: Credit) {
        let now = self.changed_at;
        if let Some(consumer) = self.consumer(id) {
            if credit.messages > consumer.credit.messages {
                consumer.pulse.beat(!consumer.in_flight.is_empty(), now);
            }
            consumer.grant(credit);
        }
    }

    pub fn set_prefetch(&mut self, id: ConsumerId, prefetch: u32) {
        if let Some(consumer) = self.consumer(id) {
            consumer.prefetch = prefetch;
        }
    }

    /// Asks for [`Notice::Drained`](crate::Notice::Drained) if the credit outlasts the messages.
    pub fn drain(&mut self, id: ConsumerId) {
        if let Some(consumer) = self.consumer(id) {
            consumer.is_draining = consumer.wants_messages();
        }
    }

    fn rank_consumers(&mut self) {
        self.has_pools = self.consumers.iter().any(|consumer| consumer.pool.is_some());
        self.consumer_priorities.clear();
        self.consumer_priorities.extend(self.consumers.iter().map(|consumer| consumer.priority));
        self.consumer_priorities.sort_by_key(|priority| Reverse(*priority));
        self.consumer_priorities.dedup();
        let exclusive = self.consumers.iter().filter(|consumer| consumer.is_exclusive);
        self.exclusive = exclusive.min_by_key(|it| Reverse(it.priority)).map(|it| it.id);
        if let Some(exclusive) = self.exclusive {
            let released = self.groups.release(|owner| owner != exclusive);
            self.rewind(released);
        }
    }

    fn rewind(&mut self, position: Option<Position>) {
        self.rewind_to = self.rewind_to.into_iter().chain(position).min();
        self.paging.rewound_to = self.paging.rewound_to.into_iter().chain(position).min();
    }

    fn hidden_from(&self) -> Position {
        self.holds.front().copied().unwrap_or(Position::MAX)
    }

    fn lane(&mut self, priority: Priority) -> &mut Lane {
        let index = self.lane_index(priority);
        &mut self.lanes[index]
    }

    fn lane_index(&mut self, priority: Priority) -> usize {
        let index = self.lanes.partition_point(|lane| lane.priority > priority);
        if self.lanes.get(index).is_none_or(|lane| lane.priority != priority) {
            self.lanes.reserve_exact(1);
            self.lanes.insert(index, Lane::new(priority));
        }
        index
    }

    fn index_of(&self, id: ConsumerId) -> Option<usize> {
        self.consumers.binary_search_by_key(&id, |consumer| consumer.id).ok()
    }

    fn consumer(&mut self, id: ConsumerId) -> Option<&mut Consumer> {
        self.index_of(id).map(|index| &mut self.consumers[index])
    }
}
