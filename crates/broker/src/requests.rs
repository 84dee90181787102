//! Messages that the broker itself takes, and those that it writes.

use std::sync::Arc;

use ferrymq_message::{Destination, Format, Message, MessageId, MintedId};

use crate::address::Bound;
use crate::effects::Effects;
use crate::queue::{Lifetime, Pressure};
use crate::routing::Post;
use crate::{Broker, ConsumerId, HeldMessage, Route, pattern, plugins, schedule};

/// The JMS type of the broker's replies.
pub(crate) const REPLY_TYPE: &str = "Advisory";

/// What answers at an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    Scheduler,
    Statistics,
    Management,
}

impl Broker {
    pub(crate) fn service_at(&self, name: &str) -> Option<Service> {
        if self.has_scheduler() && schedule::is_management(name) {
            return Some(Service::Scheduler);
        } else if name == self.settings.management_address {
            return Some(Service::Management);
        }
        (self.plugins.has_statistics && plugins::is_statistics(name)).then_some(Service::Statistics)
    }

    /// The service, and the format that it reads `message` in. Otherwise it is an ordinary message.
    pub(crate) fn service_for(
        &self,
        route: &Route,
        message: &Message,
    ) -> Option<(Service, &'static dyn Format)> {
        let (service, format) = (route.0.service?, self.formats.of(message)?);
        let is_request = match service {
            Service::Scheduler => true,
            Service::Statistics => format.reply_to(message).is_some(),
            Service::Management => self.desk.get()?.is_request(format, message),
        };
        is_request.then_some((service, format))
    }

    pub(crate) fn hold(&self, message: Message) -> Arc<HeldMessage> {
        HeldMessage::new(MessageId(self.next_id()), message, &self.memory)
    }

    pub(crate) fn mint_id(&self) -> MintedId<'_> {
        MintedId { node: &self.incarnation, number: self.next_id() }
    }

    /// For a non-durable message of the broker's own. If its temporary destination has gone,
    /// nobody waits for it.
    pub(crate) fn post(&self, route: &Route, message: Message, effects: &mut Effects) {
        let _ = self.publish(&Post::to(route.clone(), self.hold(message)), None, || None, effects);
    }

    pub(crate) fn announce(
        &self,
        topic: &Destination,
        only: Option<ConsumerId>,
        compose: impl FnOnce(MintedId<'_>) -> Option<Message>,
        effects: &mut Effects,
    ) {
        if only.is_none() && self.settings().forwarded_topics().any(|it| pattern::covers(it, topic))
        {
            if let Ok(route) = self.route(topic)
                && !self.is_full(&route)
                && let Some(message) = compose(self.mint_id())
            {
                self.post(&route, message, effects);
            }
            return;
        }
        // An absent durable subscriber of every topic would fill up, and stop their producers.
        let listens = |bound: &Bound| {
            bound.queue.lifetime == Lifetime::Subscription
                && bound.queue.has_room(None)
                && bound.queue.pressure() != Pressure::Spooling
                && only.is_none_or(|id| bound.queue.inspect(|queue| queue.has_consumer(id)))
        };
        let mut listeners = self.table.read().bindings_of(topic);
        listeners.retain(listens);
        if !listeners.is_empty()
            && let Some(message) = compose(self.mint_id())
        {
            let body = self.hold(message);
            let admitting =
                listeners.iter().filter(|it| it.admits(self.formats, &body.message, None));
            let targets: Vec<_> = admitting.collect();
            // With nothing to store, it cannot fail.
            let _ = self.push(&self.sequencer.lock(), &targets, &body, Vec::new(), None, effects);
        }
    }
}
