//! Gives the broker's events to the hooks that only observe.

use ferrymq_message::Target;
use ferrymq_plugin::{Hooks, host};

use super::{Customs, views};
use crate::client::ASIDE_TOPIC;
use crate::{Broker, Change, Event, EventKind, EventKinds, MessageEvent, Observer, Outlet};

pub(super) struct Teller(pub EventKinds);

pub(super) fn kinds(customs: &Customs) -> EventKinds {
    EventKinds::switched(&[
        (customs.want(Hooks::DESTINATIONS), EventKind::Destination),
        (customs.want(Hooks::ROUTE), EventKind::Routed),
        (customs.want(Hooks::DELIVER), EventKind::Dispatched),
        (customs.want(Hooks::ACKNOWLEDGE), EventKind::Consumed),
        (customs.want(Hooks::EXPIRE), EventKind::Expired),
    ])
}

impl Observer for Teller {
    fn interest(&self) -> EventKinds {
        self.0
    }

    fn observe(&mut self, event: &Event, outlet: &mut Outlet<'_>) {
        let broker = outlet.broker();
        let customs = &broker.plugins.customs;
        match event {
            Event::Destination { change, target, .. } if !is_aside(target) => {
                let destination = host::show_destination(target);
                customs.tell((Hooks::DESTINATIONS, "destination"), |plugin| match change {
                    Change::Added => plugin.destination_created(&destination),
                    Change::Removed => plugin.destination_removed(&destination),
                });
            }
            Event::Routed { target, message, queues } => {
                let message = &message.message;
                let shown = host::show_message(broker.formats.of(message), message, None, target);
                let queues = Vec::from_iter(queues.iter().map(views::queue));
                customs.tell((Hooks::ROUTE, "message"), |it| it.message_routed(&shown, &queues));
            }
            Event::Message(event) if !is_aside(&event.site.target) => tell_of(broker, event),
            _ => {}
        }
    }
}

/// What a session has set aside was reported where it came from.
fn is_aside(target: &Target) -> bool {
    &*target.destination.address == ASIDE_TOPIC
}

fn tell_of(broker: &Broker, event: &MessageEvent) {
    let (customs, message) = (&broker.plugins.customs, &event.message.message);
    let (format, target) = (broker.formats.of(message), &event.site.target);
    // A subscription's site is only the first of its topics, or a wildcard.
    let sent_to = target.destination.is_topic().then(|| match &event.overlay {
        Some(overlay) => Some(overlay.destination.clone().into()),
        None => format?.destination(message),
    });
    let sent_to = sent_to.flatten().filter(|it| it.destination.is_topic() && !target.is_temporary);
    let target = sent_to.as_ref().unwrap_or(target);
    let shown = host::show_message(format, message, event.overlay.clone(), target);
    match (event.kind, event.consumer.as_deref().map(views::consumer)) {
        (EventKind::Dispatched, Some(consumer)) => {
            customs.tell((Hooks::DELIVER, "message"), |it| it.message_delivered(&shown, &consumer));
        }
        (EventKind::Consumed, Some(consumer)) if consumer.is_browser() => {}
        (EventKind::Consumed, consumer) => customs.tell((Hooks::ACKNOWLEDGE, "message"), |it| {
            it.message_acknowledged(&shown, consumer.as_ref())
        }),
        (EventKind::Expired, _) => {
            customs.tell((Hooks::EXPIRE, "message"), |it| it.message_expired(&shown));
        }
        _ => {}
    }
}
