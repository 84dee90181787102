//! The lists that a console shows: filtered, sorted and cut into pages. Each value is a string.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use ferrymq_broker::{Broker, ConnectionFacts, ConsumerFacts};
use serde_json::{Value as Json, json};

use super::{Failure, attributes};

pub(super) fn session_id(connection: &ConnectionFacts, number: i64) -> String {
    format!("{}:{number}", connection.number)
}

pub(super) fn session_of(consumer: &ConsumerFacts) -> String {
    session_id(&consumer.connection, consumer.options.session)
}

/// `None` if there is no such list.
pub(super) fn rows(broker: &Broker, operation: &str) -> Option<Vec<Json>> {
    Some(match operation {
        "listQueues" => {
            let queues =
                broker.queue_names().into_iter().filter_map(|it| broker.queue_figures(&it));
            queues.map(|it| attributes::of_queue(&it)).collect()
        }
        "listAddresses" => {
            let all =
                broker.address_names().into_iter().filter_map(|it| broker.address_figures(&it));
            all.map(|it| attributes::of_address(&it)).collect()
        }
        "listConnections" => broker.connections().iter().map(|it| on(it, json!({}))).collect(),
        "listSessions" => {
            let mut consumer_counts = BTreeMap::new();
            for it in broker.consumers() {
                *consumer_counts.entry((it.connection.number, it.options.session)).or_insert(0) +=
                    1;
            }
            Vec::from_iter(broker.sessions().iter().map(|(it, number)| {
                let count = consumer_counts.get(&(it.number, *number)).unwrap_or(&0);
                on(it, json!({ "id": session_id(it, *number), "consumerCount": count }))
            }))
        }
        "listConsumers" => Vec::from_iter(broker.consumer_figures().iter().map(|it| {
            let row = json!({
                "id": it.facts.id.number(),
                "session": session_of(&it.facts),
                "queue": it.queue.name,
                "address": it.queue.address,
                "queueType": attributes::routing_name(it.queue.routing).to_lowercase(),
                "filter": it.facts.options.selector.as_ref().map(|it| it.text()),
                "messagesDelivered": it.delivered,
                "messagesInTransit": it.in_flight,
            });
            on(&it.facts.connection, row)
        })),
        "listProducers" => Vec::from_iter(broker.producers().iter().map(|it| {
            let address = it.targets.first().map_or("ANONYMOUS", |it| &it.destination.address);
            on(&it.connection, json!({ "id": it.label.name, "address": address }))
        })),
        _ => return None,
    })
}

fn on(connection: &ConnectionFacts, mut row: Json) -> Json {
    row["connectionID"] = connection.number.into();
    row["clientID"] = connection.client_id.as_deref().into();
    row["user"] = connection.user.as_deref().into();
    row["remoteAddress"] = connection.peer.as_str().into();
    row
}

pub(super) fn spelled(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Consoles write a column as `messageCount` or as `MESSAGE_COUNT`.
fn cell(row: &Json, column: &str) -> Option<String> {
    let column = column.replace('_', "");
    row.as_object()?
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(&column))
        .map(|it| spelled(it.1))
}

fn compare(one: &str, other: &str) -> Ordering {
    one.parse::<i64>()
        .ok()
        .zip(other.parse().ok())
        .map_or_else(|| one.cmp(other), |(one, other)| one.cmp(&other))
}

/// Pages count from 1. With a page or a size below that, there is one page.
pub(super) fn page(
    mut rows: Vec<Json>,
    options: &str,
    page: i64,
    size: i64,
) -> Result<String, Failure> {
    let options: Json = match options.trim() {
        "" => Json::Null,
        text => serde_json::from_str(text)
            .map_err(|_| Failure::Bad("the list's options are not JSON"))?,
    };
    let option = |name: &str| spelled(options.get(name).unwrap_or(&Json::Null));
    let (field, wanted) = (option("field"), option("value"));
    let passes: fn(&str, &str) -> bool = match option("operation").as_str() {
        "" => |_, _| true,
        "EQUALS" => |cell, wanted| cell == wanted,
        "NOT_EQUALS" => |cell, wanted| cell != wanted,
        "CONTAINS" => |cell, wanted| cell.contains(wanted),
        "NOT_CONTAINS" => |cell, wanted| !cell.contains(wanted),
        "GREATER_THAN" => |cell, wanted| compare(cell, wanted).is_gt(),
        "LESS_THAN" => |cell, wanted| compare(cell, wanted).is_lt(),
        _ => {
            return Err(Failure::Bad(
                "the list's operation is unknown; use one such as EQUALS or CONTAINS",
            ));
        }
    };
    if !field.is_empty() {
        if rows.first().is_some_and(|row| cell(row, &field).is_none()) {
            return Err(Failure::Bad(
                "the list has no such field to filter by; name one of a row's",
            ));
        }
        rows.retain(|row| cell(row, &field).is_some_and(|cell| passes(&cell, &wanted)));
    }
    let column =
        Some(option("sortColumn")).filter(|it| !it.is_empty()).unwrap_or(option("sortField"));
    rows.sort_by_cached_key(|row| cell(row, &column).map(|it| (it.parse::<i64>().ok(), it)));
    if option("sortOrder").eq_ignore_ascii_case("desc") {
        rows.reverse();
    }
    let (skip, size) =
        if page < 1 || size < 1 { (0, i64::MAX) } else { ((page - 1).saturating_mul(size), size) };
    let shown = rows.iter().skip(skip as usize).take(size as usize).filter_map(Json::as_object);
    let in_strings = |row: &serde_json::Map<_, _>| -> Json {
        row.iter().map(|(name, value): (&String, _)| (name.clone(), spelled(value))).collect()
    };
    Ok(json!({ "data": shown.map(in_strings).collect::<Json>(), "count": rows.len() }).to_string())
}
