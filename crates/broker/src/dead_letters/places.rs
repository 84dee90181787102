//! Tells the queues that are for dead letters from the others.

use foldhash::HashSet;
use parking_lot::RwLock;

use crate::address::Listed;
use crate::{Broker, DeadLetterTarget, Policy};

/// The addresses that some queue's policy has named for its dead letters since the start.
#[derive(Default)]
pub(crate) struct Places(RwLock<HashSet<String>>);

fn targets(policy: &Policy) -> impl Iterator<Item = &DeadLetterTarget> {
    policy.expired_target.iter().chain([&policy.dead_letters.target])
}

impl Places {
    pub fn note(&self, policy: &Policy) {
        for target in targets(policy) {
            let address = match target {
                DeadLetterTarget::Shared(destination) => &*destination.address,
                DeadLetterTarget::Address { name, .. } => name,
                DeadLetterTarget::Individual { .. } | DeadLetterTarget::Discard => continue,
            };
            if !self.0.read().contains(address) {
                self.0.write().insert(address.to_owned());
            }
        }
    }
}

impl Broker {
    pub(crate) fn is_for_dead_letters(&self, listed: &Listed) -> bool {
        let (rules, destination) = (self.rules(), &listed.queue.binding.destination);
        let is_individual = |target: &DeadLetterTarget| {
            matches!(target, DeadLetterTarget::Individual { of_queues, of_topics, .. }
                if of_queues.could_give(destination) || of_topics.could_give(destination))
        };
        self.dead_letter_places.0.read().contains(&*listed.address)
            || targets(&listed.queue.policy).any(is_individual)
            || rules.policies.iter().any(|(_, policy)| targets(policy).any(is_individual))
    }
}
