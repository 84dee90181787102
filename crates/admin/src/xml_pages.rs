//! The three XML pages of Classic's console, which Telegraf and Datadog read.

use std::collections::HashMap;
use std::fmt::{self, Display, Write};
use std::sync::Arc;

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use ferrymq_broker::{Broker, QueueStats, SubscriptionFigures};
use ferrymq_message::{RoutingType, Target};

use crate::Admin;
use crate::error::ApiResult;
use crate::extract::blocking;
use crate::stage::Active;
use crate::streaming::stream;

/// With the id of its consumer's connection.
type Subscriber = (SubscriptionFigures, Option<String>);

pub(crate) fn routes() -> Router<Admin> {
    let queues = |active| page(active, "queues", |it| list(it, RoutingType::Anycast), write_queue);
    let topics =
        |active| page(active, "topics", |it| list(it, RoutingType::Multicast), write_topic);
    let subscribers = |active| page(active, "subscribers", list_subscribers, write_subscriber);
    Router::new()
        .route("/admin/xml/queues.jsp", get(queues))
        .route("/admin/xml/topics.jsp", get(topics))
        .route("/admin/xml/subscribers.jsp", get(subscribers))
}

async fn page<T: Send + Unpin + 'static>(
    active: Active,
    root: &'static str,
    list: fn(&Broker) -> Vec<T>,
    write: fn(&Broker, &T, &mut String) -> fmt::Result,
) -> ApiResult<Response> {
    // A slow reader must not keep a broker that has stopped.
    let broker = Arc::downgrade(&active.broker);
    let mut entries = blocking(move || list(&active.broker)).await?.into_iter();
    let mut start = Some(format!("<{root}>\n"));
    Ok(stream("text/xml;charset=utf-8", move |text| {
        text.extend(start.take());
        let Some(entry) = entries.next() else {
            text.extend(["</", root, ">\n"]);
            return false;
        };
        // Without its end, nobody takes the page for the whole list.
        broker.upgrade().is_some_and(|broker| write(&broker, &entry, text).is_ok())
    }))
}

fn list(broker: &Broker, routing: RoutingType) -> Vec<Target> {
    let mut targets = broker.destinations();
    targets.retain(|it| !it.is_temporary && it.destination.routing == routing);
    targets.sort_unstable_by(|one, other| one.destination.cmp(&other.destination));
    targets
}

/// The durable ones, and of those the active ones first.
fn list_subscribers(broker: &Broker) -> Vec<Subscriber> {
    let consumers = broker.consumptions().into_iter();
    let mut connections: HashMap<_, _> = consumers
        .filter_map(|it| Some((it.queue?, it.facts.connection.label.name.clone())))
        .collect();
    let mut durable = broker.subscription_figures();
    durable.retain(|it| it.is_durable);
    durable.sort_by_cached_key(|it| (it.stats.consumers == 0, it.key.clone()));
    let with_connection = |it: SubscriptionFigures| {
        let connection = it.key.as_ref().and_then(|key| connections.remove(key));
        (it, connection)
    };
    durable.into_iter().map(with_connection).collect()
}

fn write_queue(broker: &Broker, target: &Target, text: &mut String) -> fmt::Result {
    let Some(figures) = broker.destination_figures(target) else { return Ok(()) };
    let name = Escaped(&target.destination.address);
    writeln!(text, "<queue name=\"{name}\">")?;
    write_stats(&figures.census.stats, text)?;
    let feed = format!("queueBrowse/{name}?view=rss&amp;amp;feedType=");
    writeln!(text, "  <feed><atom>{feed}atom_1.0</atom><rss>{feed}rss_2.0</rss></feed>\n</queue>")
}

/// Classic ends the name with a space, which has become a part of its users' series.
fn write_topic(broker: &Broker, target: &Target, text: &mut String) -> fmt::Result {
    let Some(figures) = broker.destination_figures(target) else { return Ok(()) };
    writeln!(text, "<topic name=\"{} \">", Escaped(&target.destination.address))?;
    write_stats(&figures.census.stats, text)?;
    writeln!(text, "</topic>")
}

fn write_stats(stats: &QueueStats, text: &mut String) -> fmt::Result {
    let (QueueStats { depth, consumers, enqueued, .. }, dequeued) = (stats, stats.dequeued());
    writeln!(
        text,
        "  <stats size=\"{depth}\" consumerCount=\"{consumers}\" enqueueCount=\"{enqueued}\" \
         dequeueCount=\"{dequeued}\"/>"
    )
}

fn write_subscriber(_: &Broker, (it, connection): &Subscriber, text: &mut String) -> fmt::Result {
    let [client_id, name, selector] =
        [&it.client_id, &it.name, &it.filter].map(|it| Escaped(it.as_deref().unwrap_or_default()));
    let (connection, topic) =
        (Escaped(connection.as_deref().unwrap_or("NOTSET")), Escaped(&it.topic));
    let QueueStats { depth, in_flight, consumers, dispatched, enqueued, .. } = it.stats;
    let active = if consumers > 0 { "yes" } else { "no" };
    let (pending, dequeued) = (depth.saturating_sub(in_flight), it.stats.dequeued());
    writeln!(
        text,
        "<subscriber clientId=\"{client_id}\" subscriptionName=\"{name}\" \
         connectionId=\"{connection}\" destinationName=\"{topic}\" selector=\"{selector}\" \
         active=\"{active}\">\n  <stats pendingQueueSize=\"{pending}\" \
         dispatchedQueueSize=\"{in_flight}\" dispatchedCounter=\"{dispatched}\" \
         enqueueCounter=\"{enqueued}\" dequeueCounter=\"{dequeued}\"/>\n</subscriber>"
    )
}

/// For an attribute or an element. What XML cannot hold at all becomes U+FFFD.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '"' | '\'' | '\t' | '\n' | '\r' => {
                write!(f, "&#{};", u32::from(character))
            }
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(character),
        })
    }
}
