//! The plugin that writes events to the log. It never writes a body, a property or a password.

use ferrymq_message::{Field, Message, Target};
use tracing::info;

use crate::filter::Formats;
use crate::{
    Change, ConnectionFacts, Event, EventKind, EventKinds, MessageEvent, Observer, Outlet,
    PluginSettings, Route, TransactionStep,
};

pub(super) struct Logger(pub EventKinds);

pub(super) fn kinds(plugins: &[PluginSettings]) -> EventKinds {
    use EventKind::*;
    let of_each = plugins.iter().filter_map(|plugin| match plugin {
        PluginSettings::Logging(it) => Some([
            (it.connections, &[Connection][..]),
            (it.consumers, &[Consumer, Consumed]),
            (it.producers, &[Producer]),
            (it.transactions, &[Transaction]),
            (it.internals, &[Destination, Dispatched, Expired, Evicted, DeadLettered]),
            (it.internals, &[SlowConsumer, FastProducer, Full]),
        ]),
        _ => None,
    });
    of_each.flatten().filter(|(is_on, _)| *is_on).flat_map(|(_, kinds)| kinds).copied().collect()
}

pub(super) fn send(formats: Formats, sender: &ConnectionFacts, route: &Route, message: &Message) {
    let (name, size_bytes) = (name_of(formats, message), message.whole_size_bytes());
    info!("{} sent {name} of {size_bytes} bytes to {}", sender.peer, route.target());
}

impl Observer for Logger {
    fn interest(&self) -> EventKinds {
        self.0
    }

    fn observe(&mut self, event: &Event, outlet: &mut Outlet<'_>) {
        let line = match event {
            Event::Connection(change, it) => format!(
                "{} the connection {:?} from {}, with the client id {:?} and the user {:?}",
                verb(*change),
                it.label.name,
                it.peer,
                it.client_id.as_deref().unwrap_or_default(),
                it.user.as_deref().unwrap_or_default(),
            ),
            Event::Consumer(change, it) => {
                format!(
                    "{} the consumer {:?} of {}",
                    verb(*change),
                    it.options.label.name,
                    list(&it.sources)
                )
            }
            Event::Unsubscribed { connection, name, .. } => {
                let client_id = connection.client_id.as_deref().unwrap_or_default();
                format!("removed the durable subscription {name:?} of the client id {client_id:?}")
            }
            Event::Producer(change, it) => {
                format!(
                    "{} the producer {:?} for {}",
                    verb(*change),
                    it.label.name,
                    list(&it.targets)
                )
            }
            Event::Destination { change, target, .. } => format!("{} {target}", verb(*change)),
            Event::Subscription { .. } | Event::Forwarding(..) | Event::Routed { .. } => return,
            Event::Transaction(step, id) => {
                let step = match step {
                    TransactionStep::Begun => "began",
                    TransactionStep::Prepared => "prepared",
                    TransactionStep::Committed => "committed",
                    TransactionStep::RolledBack => "rolled back",
                };
                format!("{step} transaction {}", id.0)
            }
            Event::Message(event) => describe(outlet.broker().formats, event),
            Event::SlowConsumer(site, it) => {
                format!("the consumer {:?} is slow on {}", it.options.label.name, site.target)
            }
            Event::FastProducer(site, it) => {
                format!("the producer {:?} is too fast for {}", it.label.name, site.target)
            }
            Event::Full { site, used_bytes } => {
                format!("{} is full, with {used_bytes} bytes", site.target)
            }
        };
        info!("{line}");
    }
}

fn describe(formats: Formats, event: &MessageEvent) -> String {
    let what = match event.kind {
        EventKind::Dispatched => "was dispatched from",
        EventKind::Consumed => "was consumed from",
        EventKind::Expired => "expired in",
        EventKind::Evicted => "was evicted from",
        EventKind::DeadLettered => "became a dead letter of",
        _ => "arrived at",
    };
    let consumer =
        event.consumer.as_ref().map(|it| format!(" for the consumer {:?}", it.options.label.name));
    let name = name_of(formats, &event.message.message);
    format!("{name} {what} {}{}", event.site.target, consumer.unwrap_or_default())
}

fn name_of(formats: Formats, message: &Message) -> String {
    format!(
        "the message {:?}",
        formats.field(message, Field::MessageId).as_text().unwrap_or_default()
    )
}

fn verb(change: Change) -> &'static str {
    match change {
        Change::Added => "added",
        Change::Removed => "removed",
    }
}

fn list(targets: &[Target]) -> String {
    match targets {
        [] => "any destination".to_owned(),
        _ => targets.iter().map(Target::to_string).collect::<Vec<_>>().join(", "),
    }
}
