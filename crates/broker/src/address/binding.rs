//! An address, and the queues that are bound to it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ferrymq_message::{Destination, Message, Overlay, RoutingType, Target, Timestamp};
use ferrymq_store::Record;
use parking_lot::{Mutex, RwLock};

use super::forwarding::Forwarding;
use super::history::{History, Kept};
use super::lasting_history::row_removal;
use super::rotation::Rotation;
use crate::broker::now;
use crate::events::Reporter;
use crate::filter::Formats;
use crate::queue::{Pinned, QueueHandle};
use crate::reload::Live;
use crate::requests::Service;
use crate::routing::{Post, Visit};
use crate::timers::Warning;
use crate::{Broker, BrokerError, EventKind, HistoryLimit, Policy, QueueStats, Site, Unrouted};

/// Devices that each publish to a topic of their own would otherwise fill the log.
const MAX_UNROUTED_WARNINGS: u64 = 1000;

/// A destination that has been looked up. Keep it to send or subscribe without another lookup.
#[derive(Clone)]
pub struct Route(pub(crate) Arc<Address>);

impl Route {
    pub fn destination(&self) -> &Destination {
        &self.target().destination
    }

    pub fn target(&self) -> &Target {
        &self.0.reporter.site.target
    }

    /// Whether it will lead to the right queues for as long as it is not stale.
    pub fn may_be_kept(&self) -> bool {
        !self.0.skips_rotation && !self.0.is_of_both_types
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
    /// It takes only what one of its present consumers selects.
    pub is_selective: bool,
    /// Its own address has rules, through which the message must go.
    pub is_relayed: bool,
    /// While it is full it misses messages and holds no producer back, whatever its policy.
    pub is_skippable: bool,
}

impl Bound {
    pub fn to(queue: &Arc<QueueHandle>) -> Self {
        Self {
            queue: Arc::clone(queue),
            overlay: None,
            is_selective: false,
            is_relayed: false,
            is_skippable: false,
        }
    }

    /// Whether the queue takes `message` from the client `sender`.
    pub fn admits(&self, formats: Formats, message: &Message, sender: Option<&str>) -> bool {
        self.queue.filter.admits(formats, message, sender)
            && (!self.is_selective || self.queue.inspect(|it| it.has_consumer_for(message)))
            && !self.is_skipped()
            && self.queue.is_open()
    }

    pub fn is_skipped(&self) -> bool {
        (self.is_skippable || self.queue.policy.drops_when_full) && !self.queue.has_room(None)
    }

    /// As against a virtual topic's consumer queue.
    pub fn is_subscription(&self) -> bool {
        self.queue.binding.destination.routing == RoutingType::Multicast
    }
}

pub(crate) struct Address {
    pub reporter: Live<Reporter>,
    /// The generation of the settings that its policy is from.
    pub(super) generation: AtomicU64,
    pub(super) is_removed: AtomicBool,
    /// A send needs nothing of it but its queues.
    is_plain: AtomicBool,
    pub service: Option<Service>,
    pub forwarding: Live<Forwarding>,
    /// An anycast address has its own queue, and no other.
    pub queues: RwLock<Vec<Bound>>,
    /// If this has members, one of them takes each message in place of that queue.
    pub rotation: Mutex<Rotation>,
    /// It stands for `A::Q`, whose messages are for the one queue that is bound to it.
    pub skips_rotation: bool,
    /// The queue that it stands for is not deleted as unused while a send may be on its way.
    pub(super) _pin: Option<Pinned>,
    pub(super) has_had_queue: AtomicBool,
    /// It stands for an anycast and a multicast address of one name, and forwards to both.
    pub is_of_both_types: bool,
    /// The messages that no queue has taken.
    pub unrouted: AtomicU64,
    /// Rises when a subscriber is given the history, and when the address is removed.
    pub version: AtomicU64,
    /// The virtual topics that also feed its queue.
    pub(super) fed_by: Mutex<Vec<Route>>,
    pub(super) history: Mutex<History>,
    /// A topic's own counts, and those of the subscriptions that have left it.
    pub totals: Mutex<QueueStats>,
    pub producers: AtomicU64,
    pub(super) active_at_ms: AtomicU64,
    /// When a blocked producer was last logged.
    pub warned_at: Warning,
}

impl Address {
    pub(super) fn new(target: Target, broker: &Broker) -> Self {
        let (generation, policy) = (broker.generation(), broker.policy_for(&target));
        let address = Self {
            service: broker.service_at(&target.destination.address),
            forwarding: Live::new(Forwarding::new(broker, &target)),
            reporter: Live::new(Reporter::new(broker, Site { target, policy })),
            generation: AtomicU64::new(generation.0),
            is_removed: AtomicBool::new(false),
            is_plain: AtomicBool::new(true),
            queues: RwLock::default(),
            rotation: Mutex::default(),
            skips_rotation: false,
            _pin: None,
            has_had_queue: AtomicBool::new(false),
            is_of_both_types: false,
            unrouted: AtomicU64::new(0),
            version: AtomicU64::new(0),
            fed_by: Mutex::default(),
            history: Mutex::default(),
            totals: Mutex::default(),
            producers: AtomicU64::new(0),
            active_at_ms: AtomicU64::new(now().unix_ms()),
            warned_at: Warning::default(),
        };
        address.check_plainness(broker);
        address
    }

    /// One that has ceased to be plain stays so.
    pub(super) fn check_plainness(&self, broker: &Broker) {
        let (policy, is_topic) = (self.policy(), self.is_topic());
        let is_tracked = policy.reports.arrived
            || policy.reports.no_consumers
            || policy.unrouted == Unrouted::DeadLettered
            || self.keeps_history()
            || is_topic && (policy.inactive_timeout_ms.is_some() || broker.plugins.has_statistics);
        let is_choosy = self.own_queue().is_some_and(|queue| queue.is_choosy());
        if is_tracked || is_choosy || !self.forwarding.is_empty() {
            self.end_plainness();
        }
    }

    /// Of anycast addresses only a retroactive one does, and `address::queue` is no address.
    fn keeps_history(&self) -> bool {
        let (policy, name) = (self.policy(), &self.target().destination.address);
        policy.history != HistoryLimit::None
            && !self.skips_rotation
            && (self.is_topic() || policy.has_lasting_history && !name.contains("::"))
    }

    pub(super) fn removed(self) -> Self {
        Self { is_removed: AtomicBool::new(true), ..self }
    }

    pub(super) fn without_rules(self) -> Self {
        let (is_plain, forwarding) = (AtomicBool::new(true), Live::new(Forwarding::default()));
        Self { is_plain, forwarding, service: None, ..self }
    }

    pub fn target(&self) -> &Target {
        &self.reporter.site.target
    }

    pub fn policy(&self) -> &Arc<Policy> {
        &self.reporter.site.policy
    }

    pub fn is_topic(&self) -> bool {
        self.target().destination.routing == RoutingType::Multicast
    }

    pub fn is_plain(&self) -> bool {
        self.is_plain.load(Relaxed)
    }

    pub(super) fn end_plainness(&self) {
        self.is_plain.store(false, Relaxed);
    }

    pub fn has_members(&self) -> bool {
        !self.is_plain() && !self.rotation.lock().members.is_empty()
    }

    pub fn members(&self) -> Vec<Arc<QueueHandle>> {
        self.rotation.lock().members.clone()
    }

    pub fn own_queue(&self) -> Option<Arc<QueueHandle>> {
        let queues = self.queues.read();
        queues.first().filter(|_| !self.is_topic()).map(|bound| Arc::clone(&bound.queue))
    }

    /// For a topic. A queue counts its own.
    pub fn count_arrival(&self, message: &Message) {
        self.totals.lock().count_arrival(message.whole_size_bytes());
    }

    pub fn note_activity(&self) {
        self.active_at_ms.store(now().unix_ms(), Relaxed);
    }

    /// It looks only if that would be reported. `admitting` are those of its queues that take a
    /// message.
    pub fn may_have_consumers<'a>(&self, mut admitting: impl Iterator<Item = &'a Bound>) -> bool {
        !self.reporter.wants(EventKind::NoConsumers)
            || admitting.any(|bound| match self.is_topic() {
                true => bound.is_subscription(),
                false => bound.queue.inspect(|queue| queue.consumer_count() > 0),
            })
            || self.members().iter().any(|it| it.inspect(|queue| queue.consumer_count() > 0))
    }

    pub(super) fn bind_own(&self, queue: &Arc<QueueHandle>) {
        self.bind(Bound::to(queue));
        if queue.is_choosy() {
            self.end_plainness();
        }
    }

    pub(super) fn bind(&self, bound: Bound) {
        self.bind_locked(&mut self.queues.write(), bound);
    }

    /// Returns false if the queue is bound already, as one may be that is matched twice.
    pub(super) fn bind_locked(&self, queues: &mut Vec<Bound>, bound: Bound) -> bool {
        // A queue makes all its bindings in one go.
        if queues.last().is_some_and(|last| Arc::ptr_eq(&last.queue, &bound.queue)) {
            return false;
        }
        self.is_plain.fetch_and(!bound.is_relayed, Relaxed);
        self.has_had_queue.store(true, Relaxed);
        // Most addresses never have a second.
        queues.reserve_exact(usize::from(queues.is_empty()));
        queues.push(bound);
        true
    }

    pub(super) fn unbind(&self, queue: &Arc<QueueHandle>) {
        let mut queues = self.queues.write();
        if let Some(index) = queues.iter().position(|bound| Arc::ptr_eq(&bound.queue, queue))
            && queues.remove(index).is_subscription()
        {
            self.note_activity();
            self.totals.lock().add_subscription(&queue.stats().ended());
        }
    }
}

impl Broker {
    pub(crate) fn note_unrouted(&self, route: &Route) {
        let is_entrance =
            !route.0.is_plain() && (route.0.is_of_both_types || route.0.skips_rotation);
        let listed = is_entrance.then(|| self.existing_route(route.destination())).flatten();
        let address = &listed.as_ref().unwrap_or(route).0;
        if address.unrouted.fetch_add(1, Relaxed) == 0
            && (!address.is_topic() || address.policy().unrouted != Unrouted::Counted)
            && address.policy().unrouted != Unrouted::DeadLettered
            && !(address.is_topic() && address.policy().history != HistoryLimit::None)
            && self.unrouted_warnings.fetch_add(1, Relaxed) < MAX_UNROUTED_WARNINGS
        {
            tracing::warn!(
                "no queue took a message for {}, so it was dropped, and later ones are only \
                 counted; give the address a queue that is open and whose filter matches",
                address.target(),
            );
        }
    }

    /// Under the sequencer, so that a topic's history has the order of its queues. `records` must
    /// go into the message's own batch; if it `is_lasting`, they store it as retained too.
    pub(crate) fn note_arrival(
        &self,
        visit: &Visit,
        post: &Post,
        is_lasting: bool,
        records: &mut Vec<Record<'_>>,
    ) {
        let (Visit { address, overlay, .. }, body, now) = (visit, &post.body, now());
        address.active_at_ms.store(now.unix_ms(), Relaxed);
        address.reporter.message(EventKind::Arrived, body, overlay);
        if !visit.has_consumers && !body.message.header.durable {
            address.reporter.message(EventKind::NoConsumers, body, overlay);
        }
        let kept = || Kept { body: Arc::clone(body), overlay: overlay.clone(), arrived_at: now };
        if address.is_topic() {
            address.count_arrival(&body.message);
            if post.is_retained {
                self.retain(address, kept(), is_lasting.then_some(&mut *records));
            }
        }
        // An entrance to both types passes the message on to the addresses themselves.
        if address.keeps_history() && !address.is_of_both_types {
            self.add_to_history(address, kept(), records);
        }
    }

    pub(crate) fn check_room_to_retain(
        &self,
        route: &Route,
        message: &Message,
    ) -> Result<(), BrokerError> {
        let (limit_bytes, replaced_bytes) =
            (self.retained.limit_bytes(), route.0.history.lock().retained_bytes());
        let used_bytes = self.retained.used_bytes() + message.size_bytes() as u64;
        if message.has_body() && used_bytes > limit_bytes + replaced_bytes {
            return Err(BrokerError::TooMuchRetained { limit_bytes });
        }
        Ok(())
    }

    /// Nobody was promised a history, so it gives way when memory is scarce.
    pub(crate) fn trim_history(&self, address: &Address, now: Timestamp) {
        let mut records = Vec::new();
        self.trim_history_into(address, now, &mut records);
        self.append_removals(records);
    }

    pub(super) fn trim_history_into(
        &self,
        address: &Address,
        now: Timestamp,
        records: &mut Vec<Record<'_>>,
    ) {
        let policy = address.policy();
        let max_bytes = if self.memory.is_scarce() { 0 } else { self.queue_limit_bytes(policy) };
        let rows = address.history.lock().trim(policy.history, max_bytes, now);
        records.extend(rows.into_iter().map(|row| row_removal(address, row)));
    }
}
