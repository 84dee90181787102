//! Works out which queues a message reaches, by the rules of each address on its way.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::Overlay;
use ferrymq_store::QueueId;

use crate::address::{Address, Bound};
use crate::dead_letters::mark_origin;
use crate::filter::Formats;
use crate::publish::Sequenced;
use crate::queue::QueueHandle;
use crate::{Broker, BrokerError, DeadLetterTarget, HeldMessage, Route, Unrouted};

/// A message stays at the address that would forward it further than this, or in a circle.
const MAX_HOPS: usize = 32;

/// A message on its way.
pub(crate) struct Post {
    pub to: Recipient,
    pub body: Arc<HeldMessage>,
    /// A client id.
    pub sender: Option<Arc<str>>,
    /// It replaces the topic's retained message, or clears it if it has no body.
    pub is_retained: bool,
}

pub(crate) enum Recipient {
    Route(Route),
    /// Back to a queue that it has been in, whatever the rules.
    Queue {
        queue: Arc<QueueHandle>,
        delivery_count: u32,
    },
}

impl Post {
    /// A message of the broker's own.
    pub fn to(route: Route, body: Arc<HeldMessage>) -> Self {
        Self { to: Recipient::Route(route), body, sender: None, is_retained: false }
    }
}

/// An address that keeps track of what arrives at it.
pub(crate) struct Visit {
    pub address: Arc<Address>,
    pub overlay: Option<Arc<Overlay>>,
    /// Of its bindings, when they were read.
    version: u64,
    pub has_consumers: bool,
}

impl Visit {
    /// A subscriber that came meanwhile has had the history without this message.
    pub fn is_current(&self, _: &Sequenced) -> bool {
        self.address.version.load(Relaxed) == self.version
    }
}

/// Whether a prepared send is in a queue already, so that its commit must not pick another.
pub(crate) type IsStagedIn<'a> = &'a dyn Fn(QueueId) -> bool;

#[derive(Default)]
pub(crate) struct Plan {
    /// Each queue once.
    pub targets: Vec<Bound>,
    pub visits: Vec<Visit>,
    /// The addresses that the message is being forwarded through.
    path: Vec<Arc<Address>>,
    /// For each of them, one in how many turns of its diverts goes each way.
    strides: Vec<usize>,
    passed: Vec<Arc<Address>>,
    /// The addresses with members that it has reached, each with its own queue.
    rotating: Vec<(Arc<Address>, Bound)>,
    /// It is for a prepare, where a message that is not stored takes no turn.
    is_for_staging: bool,
    /// It takes no turn and counts nothing, and has every queue that the message might reach.
    is_preview: bool,
}

impl Plan {
    pub fn for_staging() -> Self {
        Self { is_for_staging: true, ..Self::default() }
    }

    pub fn preview() -> Self {
        Self { is_preview: true, ..Self::default() }
    }

    /// Picks one queue of each address that has several.
    fn take_turns(&mut self, formats: Formats, post: &Post, is_staged_in: Option<IsStagedIn>) {
        for (address, own) in self.rotating.drain(..) {
            if self.is_for_staging && !own.queue.stores(&post.body) {
                continue;
            }
            let mut rotation = address.rotation.lock();
            let queues = || rotation.members.iter().chain([&own.queue]);
            let staged = is_staged_in.and_then(|holds| queues().find(|it| holds(it.id())).cloned());
            let takes = |it: &QueueHandle| {
                it.filter.admits(formats, &post.body.message, None)
                    && it.is_open()
                    && (!it.policy.drops_when_full || it.has_room(None))
            };
            if self.is_preview {
                self.targets.extend(rotation.members.iter().filter(|it| takes(it)).map(Bound::to));
                continue;
            }
            // The last member may have gone since the address was looked at.
            let fallback = rotation.members.is_empty().then(|| Arc::clone(&own.queue));
            let queue =
                staged.or_else(|| rotation.take_turn(&post.body.message, takes)).or(fallback);
            self.targets.extend(queue.map(|queue| Bound { queue, ..own }));
        }
    }

    /// No lock is held between planning and publishing, so a plan may have to be made again.
    pub fn is_current(&self, sequenced: &Sequenced) -> bool {
        self.visits.iter().all(|visit| visit.is_current(sequenced))
            && !self.targets.iter().any(|bound| bound.queue.is_deleted(sequenced))
    }
}

impl Broker {
    /// Replaces what `plan` held.
    pub(crate) fn plan(
        &self,
        post: &Post,
        is_staged_in: Option<IsStagedIn>,
        plan: &mut Plan,
    ) -> Result<(), BrokerError> {
        plan.targets.clear();
        plan.visits.clear();
        plan.passed.clear();
        plan.path.clear();
        plan.strides.clear();
        plan.rotating.clear();
        match &post.to {
            Recipient::Route(route) => self.follow(route, None, post, plan)?,
            Recipient::Queue { queue, .. } if queue.was_deleted() => {
                // It may only have been removed as unused. A subscription's end is for good.
                let destination = &queue.binding.destination;
                if !destination.is_topic() && !queue.is_temporary {
                    let successor = self.route_unchecked(destination)?.0.own_queue();
                    plan.targets.extend(successor.as_ref().map(Bound::to));
                }
            }
            Recipient::Queue { queue, .. } => plan.targets.push(Bound::to(queue)),
        }
        self.settle_plan(post, is_staged_in, plan);
        if let Recipient::Route(route) = &post.to
            && plan.targets.is_empty()
            && !plan.is_preview
        {
            if !plan.is_for_staging && !post.is_retained {
                self.note_unrouted(route);
            }
            if route.0.policy().unrouted == Unrouted::DeadLettered
                && let DeadLetterTarget::Address { name, .. } =
                    &route.0.policy().dead_letters.target
            {
                let (next, origin) = (self.untyped_route(name)?, route.destination());
                let mut overlay = Overlay::new(next.destination().clone(), origin.clone());
                mark_origin(&mut overlay, origin);
                self.follow(&next, Some(Arc::new(overlay)), post, plan)?;
                self.settle_plan(post, is_staged_in, plan);
            }
        }
        Ok(())
    }

    fn settle_plan(&self, post: &Post, is_staged_in: Option<IsStagedIn>, plan: &mut Plan) {
        let may_repeat = !plan.passed.is_empty() || !plan.rotating.is_empty();
        if !plan.rotating.is_empty() {
            plan.take_turns(self.formats, post, is_staged_in);
        }
        if may_repeat {
            plan.targets.sort_by_key(|bound| bound.queue.id());
            plan.targets.dedup_by_key(|bound| bound.queue.id());
        }
    }

    fn follow(
        &self,
        route: &Route,
        overlay: Option<Arc<Overlay>>,
        post: &Post,
        plan: &mut Plan,
    ) -> Result<(), BrokerError> {
        let route = self.current(route)?;
        let address = &route.0;
        let is_among = |known: &[Arc<Address>]| known.iter().any(|it| Arc::ptr_eq(it, address));
        if !address.forwarding.is_empty() && plan.path.len() < MAX_HOPS && !is_among(&plan.path) {
            if is_among(&plan.passed) {
                return Ok(());
            }
            let mut stride = plan.strides.last().copied().unwrap_or(1);
            let (onward, is_kept) = address.forwarding.of(self, &post.body, &mut stride);
            plan.strides.push(stride);
            plan.passed.push(Arc::clone(address));
            plan.path.push(Arc::clone(address));
            for onward in onward {
                let next = self.route_unchecked(&onward.destination)?;
                let own = (!address.is_of_both_types).then(|| Arc::clone(onward));
                self.follow(&next, own.or_else(|| overlay.clone()), post, plan)?;
            }
            plan.path.pop();
            plan.strides.pop();
            if !is_kept {
                address.note_activity();
                return Ok(());
            }
        }
        self.arrive(&route, overlay, post, plan)
    }

    fn arrive(
        &self,
        route: &Route,
        overlay: Option<Arc<Overlay>>,
        post: &Post,
        plan: &mut Plan,
    ) -> Result<(), BrokerError> {
        let address = &route.0;
        let queues = address.queues.read();
        if route.is_stale() {
            drop(queues);
            return self.arrive(&*self.current(route)?, overlay, post, plan);
        }
        let (message, sender) = (&post.body.message, post.sender.as_deref());
        let rotates = address.has_members();
        let admitting = queues.iter().filter(|bound| {
            rotates
                || !(address.skips_rotation && bound.queue.was_deleted())
                    && bound.admits(self.formats, message, sender)
        });
        if (!address.is_plain() || address.is_topic() || post.is_retained)
            && !plan.visits.iter().any(|visit| Arc::ptr_eq(&visit.address, address))
        {
            plan.visits.push(Visit {
                address: Arc::clone(address),
                overlay: overlay.clone(),
                version: address.version.load(Relaxed),
                has_consumers: address.may_have_consumers(admitting.clone()),
            });
        }
        let mut relayed = Vec::new();
        for bound in admitting {
            let overlay = bound.overlay.clone().or_else(|| overlay.clone());
            match bound.is_relayed {
                true => relayed.push((bound.queue.binding.destination.clone(), overlay)),
                false if rotates => {
                    if !plan.rotating.iter().any(|(known, _)| Arc::ptr_eq(known, address)) {
                        plan.rotating
                            .push((Arc::clone(address), Bound { overlay, ..bound.clone() }));
                    }
                }
                false => plan.targets.push(Bound { overlay, ..bound.clone() }),
            }
        }
        drop(queues);
        for (destination, overlay) in relayed {
            if let Some(next) = self.existing_route(&destination) {
                self.follow(&next, overlay, post, plan)?;
            }
        }
        for wildcard in address.anycast_wildcards() {
            let next = self.route_unchecked(&wildcard)?;
            // Otherwise its own dead letters would come back to it, for ever.
            if next.0.policy().gives_up_to(&route.destination().address) {
                continue;
            }
            self.follow(&next, overlay.clone(), post, plan)?;
            plan.passed.push(Arc::clone(address));
        }
        Ok(())
    }

    /// The addresses that a message for `route` could be passed on to, whatever it holds.
    pub(crate) fn onward_routes(&self, route: &Route) -> Vec<Route> {
        let mut reached = vec![route.clone()];
        for index in 0.. {
            let Some(Route(address)) = reached.get(index).cloned() else { break };
            let relayed = address
                .queues
                .read()
                .iter()
                .filter(|it| it.is_relayed)
                .cloned()
                .collect::<Vec<_>>();
            let relayed = relayed.iter().map(|bound| &bound.queue.binding.destination);
            let wildcards = address.anycast_wildcards();
            for next in address.forwarding.destinations().chain(relayed).chain(&wildcards) {
                let next = self.existing_route(next);
                let is_new = |next: &Route| !reached.iter().any(|it| Arc::ptr_eq(&it.0, &next.0));
                reached.extend(next.filter(is_new));
            }
        }
        reached.split_off(1)
    }
}
