//! Connections, consumers and producers.

use std::collections::HashMap;

use axum::http::StatusCode;
use ferrymq_broker::{Broker, ConnectionFacts, Consumption};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::paging::Cell::{Number, Text};
use super::paging::{Column, Page, Paging};
use crate::access::Caller;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query, blocking};
use crate::stage::Active;

#[derive(Serialize, ToSchema)]
struct Party {
    client_id: Option<String>,
    user: Option<String>,
    peer: String,
    protocol: &'static str,
}

#[derive(Serialize, ToSchema)]
struct Connection {
    id: u64,
    /// What its protocol calls it.
    name: String,
    #[serde(flatten)]
    party: Party,
    sessions: u64,
    consumers: u64,
    producers: u64,
}

/// One that reads several queues comes once for each.
#[derive(Serialize, ToSchema)]
struct Consumer {
    id: u64,
    connection: u64,
    #[serde(flatten)]
    party: Party,
    /// The key of its queue. A plain subscriber's has none.
    queue: Option<String>,
    address: String,
    selector: Option<String>,
    prefetch: u32,
    is_browser: bool,
    is_exclusive: bool,
    delivered: u64,
    in_flight: u64,
}

#[derive(Serialize, ToSchema)]
struct Producer {
    id: u64,
    connection: u64,
    #[serde(flatten)]
    party: Party,
    /// None, if each of its messages names its own.
    addresses: Vec<String>,
    #[serde(skip)]
    searched: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfQueue {
    queue: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfConnection {
    connection: Option<u64>,
}

/// Those of any row with an id and a [`Party`], and then its own.
macro_rules! columns {
    ($($own:expr),* $(,)?) => {
        &[
            ("id", |it| Number(it.id)),
            ("client_id", |it| it.party.client_id.as_deref().into()),
            ("user", |it| it.party.user.as_deref().into()),
            ("peer", |it| Text(&it.party.peer)),
            ("protocol", |it| Text(it.party.protocol)),
            $($own),*
        ]
    };
}

const CONNECTION_COLUMNS: &[Column<Connection>] = columns![
    ("name", |it| Text(&it.name)),
    ("sessions", |it| Number(it.sessions)),
    ("consumers", |it| Number(it.consumers)),
    ("producers", |it| Number(it.producers)),
];

const CONSUMER_COLUMNS: &[Column<Consumer>] = columns![
    ("connection", |it| Number(it.connection)),
    ("queue", |it| it.queue.as_deref().into()),
    ("address", |it| Text(&it.address)),
    ("selector", |it| it.selector.as_deref().into()),
    ("prefetch", |it| Number(it.prefetch.into())),
    ("delivered", |it| Number(it.delivered)),
    ("in_flight", |it| Number(it.in_flight)),
];

const PRODUCER_COLUMNS: &[Column<Producer>] =
    columns![("connection", |it| Number(it.connection)), ("addresses", |it| Text(&it.searched))];

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_connections))
        .routes(routes!(show_connection, close_connection))
        .routes(routes!(list_consumers))
        .routes(routes!(close_consumer))
        .routes(routes!(list_producers))
}

/// List connections
#[utoipa::path(get, path = "/connections", tag = "clients", params(Paging),
    responses((status = OK, body = Page<Connection>)))]
async fn list_connections(
    active: Active,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Page<Connection>>> {
    blocking(move || paging.apply(connections(&active.broker), CONNECTION_COLUMNS).map(Json))
        .await?
}

/// One connection
#[utoipa::path(get, path = "/connections/{id}", tag = "clients", params(("id" = u64, Path)),
    responses((status = OK, body = Connection)))]
async fn show_connection(active: Active, Path(id): Path<u64>) -> ApiResult<Json<Connection>> {
    let found = blocking(move || connections(&active.broker).find(|it| it.id == id)).await?;
    found.map(Json).ok_or_else(|| no_such_connection(id))
}

/// Close a connection. What its consumers hold goes back to the queues
#[utoipa::path(delete, path = "/connections/{id}", tag = "clients", params(("id" = u64, Path)),
    responses((status = NO_CONTENT)))]
async fn close_connection(
    active: Active,
    caller: Caller,
    Path(id): Path<u64>,
) -> ApiResult<StatusCode> {
    if !active.broker.close_connection(id) {
        return Err(no_such_connection(id));
    }
    caller.audit(format_args!("closed the connection {id}"));
    Ok(StatusCode::NO_CONTENT)
}

/// List consumers
#[utoipa::path(get, path = "/consumers", tag = "clients", params(Paging, OfQueue, OfConnection),
    responses((status = OK, body = Page<Consumer>)))]
async fn list_consumers(
    active: Active,
    Query(paging): Query<Paging>,
    Query(OfQueue { queue }): Query<OfQueue>,
    Query(OfConnection { connection }): Query<OfConnection>,
) -> ApiResult<Json<Page<Consumer>>> {
    let key = queue.map(|name| active.broker.queue_key(&name).unwrap_or(name));
    let is_wanted = move |it: &Consumer| {
        (key.is_none() || key == it.queue) && connection.is_none_or(|id| id == it.connection)
    };
    let rows = move || active.broker.consumptions().into_iter().map(Consumer::from);
    blocking(move || paging.apply(rows().filter(is_wanted), CONSUMER_COLUMNS).map(Json)).await?
}

/// Close a consumer, or its connection if its protocol has no way to end one
#[utoipa::path(delete, path = "/consumers/{id}", tag = "clients", params(("id" = u64, Path)),
    responses((status = NO_CONTENT)))]
async fn close_consumer(
    active: Active,
    caller: Caller,
    Path(id): Path<u64>,
) -> ApiResult<StatusCode> {
    if !active.broker.close_consumer(id) {
        let message = format!("there is no consumer {id}; it may have closed already");
        return Err(ApiError::not_found("no_such_consumer", message));
    }
    caller.audit(format_args!("closed the consumer {id}"));
    Ok(StatusCode::NO_CONTENT)
}

/// List producers
#[utoipa::path(get, path = "/producers", tag = "clients", params(Paging, OfConnection),
    responses((status = OK, body = Page<Producer>)))]
async fn list_producers(
    active: Active,
    Query(paging): Query<Paging>,
    Query(OfConnection { connection }): Query<OfConnection>,
) -> ApiResult<Json<Page<Producer>>> {
    let list = move || {
        let rows = active.broker.producers().into_iter().map(|it| {
            let addresses =
                Vec::from_iter(it.targets.iter().map(|it| it.destination.address.to_string()));
            let (id, party) = (it.id.number(), Party::of(&it.connection));
            let (connection, searched) = (it.connection.number, addresses.join(","));
            Producer { id, connection, party, addresses, searched }
        });
        let rows = rows.filter(|it| connection.is_none_or(|id| id == it.connection));
        paging.apply(rows, PRODUCER_COLUMNS).map(Json)
    };
    blocking(list).await?
}

fn no_such_connection(id: u64) -> ApiError {
    let message = format!("there is no connection {id}; it may have closed already");
    ApiError::not_found("no_such_connection", message)
}

fn connections(broker: &Broker) -> impl Iterator<Item = Connection> {
    let mut counts = HashMap::<u64, [u64; 3]>::new();
    let mut count = |connection: &ConnectionFacts, kind: usize| {
        counts.entry(connection.number).or_default()[kind] += 1;
    };
    broker.sessions().iter().for_each(|(connection, _)| count(connection, 0));
    broker.consumers().iter().for_each(|it| count(&it.connection, 1));
    broker.producers().iter().for_each(|it| count(&it.connection, 2));
    broker.connections().into_iter().map(move |it| {
        let [sessions, consumers, producers] = counts.get(&it.number).copied().unwrap_or_default();
        let (id, name) = (it.number, it.label.name.clone());
        Connection { id, name, party: Party::of(&it), sessions, consumers, producers }
    })
}

impl Party {
    fn of(connection: &ConnectionFacts) -> Self {
        Self {
            client_id: connection.client_id.as_deref().map(str::to_owned),
            user: connection.user.clone(),
            peer: connection.peer.clone(),
            protocol: connection.protocol,
        }
    }
}

impl From<Consumption> for Consumer {
    fn from(consumption: Consumption) -> Self {
        let Consumption { facts, queue, address, prefetch, delivered, in_flight } = consumption;
        Self {
            id: facts.id.number(),
            connection: facts.connection.number,
            party: Party::of(&facts.connection),
            queue,
            address,
            selector: facts.options.selector.as_ref().map(|it| it.text().to_owned()),
            prefetch,
            is_browser: facts.options.is_browser,
            is_exclusive: facts.options.is_exclusive,
            delivered,
            in_flight,
        }
    }
}
