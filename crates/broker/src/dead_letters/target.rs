//! Where a policy sends a dead letter.

use ferrymq_message::Destination;

use super::{Cause, DeadLetter};
use crate::address::address_of;
use crate::{DeadLetterName, DeadLetterTarget};

impl DeadLetterName {
    pub(super) fn could_give(&self, destination: &Destination) -> bool {
        let Self { prefix, suffix, routing } = self;
        *routing == destination.routing
            && prefix.len() + suffix.len() > 0
            && destination.address.starts_with(prefix)
            && destination.address.ends_with(suffix)
    }

    fn around(&self, name: &str, subscriber: Option<&str>) -> Destination {
        let name = subscriber.map_or_else(|| name.to_owned(), |it| format!("{name}.{it}"));
        let address = format!("{}{name}{}", self.prefix, self.suffix).into();
        Destination { address, routing: self.routing }
    }
}

impl DeadLetter {
    pub(super) fn policy_target(&self) -> &DeadLetterTarget {
        let policy = &self.site.policy;
        let own = policy.expired_target.as_ref().filter(|_| matches!(self.cause, Cause::Expired));
        own.unwrap_or(&policy.dead_letters.target)
    }

    /// `None` if the message is dropped.
    pub(super) fn target(&self) -> Option<Destination> {
        let (policy, source) = (&self.site.policy.dead_letters, &self.site.target.destination);
        if !(self.item.is_durable() || policy.takes_non_persistent)
            || (matches!(self.cause, Cause::Expired) && !policy.takes_expired)
        {
            return None;
        }
        let target = match self.policy_target() {
            DeadLetterTarget::Discard => return None,
            DeadLetterTarget::Shared(destination) => destination.clone(),
            DeadLetterTarget::Address { name, .. } if name == address_of(&source.address) => {
                source.clone()
            }
            DeadLetterTarget::Address { name, .. } => Destination::anycast(name),
            // A policy for `>` covers the dead letters' destinations too.
            DeadLetterTarget::Individual { of_queues, of_topics, .. }
                if of_queues.could_give(source) || of_topics.could_give(source) =>
            {
                source.clone()
            }
            DeadLetterTarget::Individual { of_queues, of_topics, is_per_durable_subscriber } => {
                let subscriber =
                    self.source.subscriber.as_deref().filter(|_| *is_per_durable_subscriber);
                if source.is_topic() { of_topics } else { of_queues }
                    .around(&source.address, subscriber)
            }
        };
        // A dead letter that has had its time is over; one that is rejected again goes to the back.
        (target != *source || matches!(self.cause, Cause::Rejected(_))).then_some(target)
    }
}
