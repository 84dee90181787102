//! A live queue takes on another policy.

use std::sync::Arc;

use ferrymq_message::Timestamp;

use super::groups::Groups;
use super::last_values::LastValues;
use super::slowness::Pace;
use super::{Lifetime, Queue, QueueSpec};
use crate::events::Reporter;
use crate::{Broker, PendingLimit, Policy, Site};

impl Queue {
    /// As much of `wanted` as it can take now. The rest says how its messages are filed, and would
    /// reorder, repeat or drop those that it holds, or that are staged for it.
    pub(super) fn bearable(&self, wanted: &Arc<Policy>, is_pinned: bool) -> Arc<Policy> {
        let (mut policy, present) = (Policy::clone(wanted), &self.policy);
        if is_pinned || self.usage.count() > 0 {
            policy.is_prioritized = present.is_prioritized;
            policy.kind.last_value_key.clone_from(&present.kind.last_value_key);
            policy.kind.is_non_destructive = present.kind.is_non_destructive;
            policy.kind.group_buckets = present.kind.group_buckets;
        }
        let is_all_in_memory = || {
            self.usage.spooled_count == 0
                && self.lanes.iter().all(|lane| lane.items().count() == lane.slot_count())
        };
        if self.lifetime == Lifetime::Subscription && !is_all_in_memory() {
            policy.pending_limit = present.pending_limit;
        }
        if policy == **wanted { Arc::clone(wanted) } else { Arc::new(policy) }
    }

    /// Its policy must be a bearable one.
    pub(super) fn take_on(&mut self, spec: &QueueSpec, broker: &Broker, now: Timestamp) {
        let policy = &spec.policy;
        let before = std::mem::replace(&mut self.policy, Arc::clone(policy));
        let site = Site { policy: Arc::clone(policy), ..self.reporter.site.clone() };
        self.reporter = Reporter::new(broker, site);
        broker.dead_letter_places.note(policy);
        self.limit_bytes = broker.queue_limit_bytes(policy);
        self.may_spool = spec.may_spool(broker);
        self.unpaged = spec.unpaged_share(broker);
        self.count_unpaged();
        self.expiry.take_on(policy, self.lifetime);
        self.is_non_destructive = spec.is_non_destructive();
        if before.kind.last_value_key != policy.kind.last_value_key {
            self.last_values = spec.last_values();
        }
        if group_buckets(&before) != group_buckets(policy) {
            self.groups = spec.groups();
        }
        let start = |it: &Policy| (it.consumers_before_dispatch, it.time_before_dispatch_ms);
        if start(&before) != start(policy) {
            self.starts_at = self.starts_at.and_then(|_| self.end_of_start_wait(now));
        }
        if before.slow_consumers != policy.slow_consumers {
            self.pace_check_at = None;
            self.consumers.iter_mut().for_each(|consumer| consumer.pace = Pace::default());
        }
        self.consumers.iter_mut().for_each(|consumer| consumer.take_rank(policy));
        self.rank_consumers();
    }
}

fn group_buckets(policy: &Policy) -> Option<u32> {
    if policy.kind.is_non_destructive { Some(0) } else { policy.kind.group_buckets }
}

/// What a queue's state takes from its policy.
impl QueueSpec {
    /// Eviction needs every waiting message in memory, and keeps them few.
    pub(super) fn may_spool(&self, broker: &Broker) -> bool {
        broker.spool.is_some()
            && self.policy.spools
            && (self.lifetime == Lifetime::Lasting
                || self.policy.pending_limit == PendingLimit::None)
    }

    pub(super) fn groups(&self) -> Groups {
        Groups::new(group_buckets(&self.policy))
    }

    pub(super) fn last_values(&self) -> Option<Box<LastValues>> {
        let key = self.policy.kind.last_value_key.as_deref();
        key.filter(|_| self.lifetime == Lifetime::Lasting).map(LastValues::new)
    }

    pub(super) fn is_non_destructive(&self) -> bool {
        self.policy.kind.is_non_destructive && self.lifetime == Lifetime::Lasting
    }
}
