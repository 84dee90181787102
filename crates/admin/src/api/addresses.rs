//! Addresses, and the subscriptions to those that are topics.

use axum::http::StatusCode;
use ferrymq_broker::{AddressDefinition, AddressSummary, BrokerError, Quoted, SubscriptionFigures};
use ferrymq_message::RoutingType;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::changes::{Routing, change};
use super::paging::Cell::{Number, Text};
use super::paging::{Column, Page, Paging};
use super::{Routes, queues};
use crate::access::Caller;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query, blocking};
use crate::stage::Active;

#[derive(Serialize, ToSchema)]
struct Address {
    name: String,
    routing: Vec<Routing>,
    /// Each subscription is one.
    queues: u64,
    messages: u64,
    consumers: u64,
    /// Since the start, the messages that some queue has taken.
    routed: u64,
    /// Those that none has.
    unrouted: u64,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewAddress {
    name: String,
    routing: Vec<Routing>,
}

#[derive(Serialize, ToSchema)]
struct Subscription {
    /// That of its queue. One that ends with its only consumer has neither this nor a name.
    key: Option<String>,
    name: Option<String>,
    client_id: Option<String>,
    topic: String,
    filter: Option<String>,
    is_durable: bool,
    is_active: bool,
    messages: u64,
    in_flight: u64,
    enqueued: u64,
    acknowledged: u64,
}

const ADDRESS_COLUMNS: &[Column<Address>] = &[
    ("name", |it| Text(&it.name)),
    ("queues", |it| Number(it.queues)),
    ("messages", |it| Number(it.messages)),
    ("consumers", |it| Number(it.consumers)),
    ("routed", |it| Number(it.routed)),
    ("unrouted", |it| Number(it.unrouted)),
];

const SUBSCRIPTION_COLUMNS: &[Column<Subscription>] = &[
    ("name", |it| it.name.as_deref().into()),
    ("client_id", |it| it.client_id.as_deref().into()),
    ("topic", |it| Text(&it.topic)),
    ("is_durable", |it| Number(it.is_durable.into())),
    ("is_active", |it| Number(it.is_active.into())),
    ("messages", |it| Number(it.messages)),
    ("in_flight", |it| Number(it.in_flight)),
    ("enqueued", |it| Number(it.enqueued)),
    ("acknowledged", |it| Number(it.acknowledged)),
];

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_addresses, create_address))
        .routes(routes!(show_address, delete_address))
        .routes(routes!(list_subscriptions))
        .routes(routes!(delete_subscription))
}

/// List addresses
#[utoipa::path(get, path = "/addresses", tag = "addresses", params(Paging),
    responses((status = OK, body = Page<Address>)))]
async fn list_addresses(
    active: Active,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Page<Address>>> {
    let list = move || {
        let names = active.broker.address_names().into_iter();
        let rows = names.filter_map(|it| active.broker.address_summary(&it)).map(Address::from);
        paging.apply(rows, ADDRESS_COLUMNS).map(Json)
    };
    blocking(list).await?
}

/// One address
#[utoipa::path(get, path = "/addresses/{name}", tag = "addresses", params(("name" = String, Path)),
    responses((status = OK, body = Address)))]
async fn show_address(active: Active, Path(name): Path<String>) -> ApiResult<Json<Address>> {
    let find = move || active.broker.address_summary(&name).ok_or(BrokerError::NoSuchAddress(name));
    Ok(Json(blocking(find).await??.into()))
}

/// Create an address, or give one the routing types that it lacks
#[utoipa::path(post, path = "/addresses", tag = "addresses", request_body = NewAddress,
    responses((status = CREATED, body = Address)))]
async fn create_address(
    active: Active,
    caller: Caller,
    Json(NewAddress { name, routing }): Json<NewAddress>,
) -> ApiResult<(StatusCode, Json<Address>)> {
    if routing.is_empty() {
        return Err(ApiError::bad_request("`routing` is empty; give anycast, multicast or both"));
    }
    let [is_anycast, is_multicast] =
        [Routing::Anycast, Routing::Multicast].map(|it| routing.contains(&it));
    let definition =
        AddressDefinition { name: name.clone(), is_anycast, is_multicast, is_auto_created: false };
    let deed = format!("created the address {}", Quoted(&name));
    change(&active, caller, deed, move |client| client.create_address(&definition)).await?;
    Ok((StatusCode::CREATED, show_address(active, Path(name)).await?))
}

/// Delete an address that has no queue
#[utoipa::path(delete, path = "/addresses/{name}", tag = "addresses",
    params(("name" = String, Path)), responses((status = NO_CONTENT)))]
async fn delete_address(
    active: Active,
    caller: Caller,
    Path(name): Path<String>,
) -> ApiResult<StatusCode> {
    let deed = format!("deleted the address {}", Quoted(&name));
    change(&active, caller, deed, move |client| client.delete_address(&name)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List subscriptions
#[utoipa::path(get, path = "/subscriptions", tag = "subscriptions", params(Paging),
    responses((status = OK, body = Page<Subscription>)))]
async fn list_subscriptions(
    active: Active,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Page<Subscription>>> {
    let rows = move || active.broker.subscription_figures().into_iter().map(Subscription::from);
    blocking(move || paging.apply(rows(), SUBSCRIPTION_COLUMNS).map(Json)).await?
}

/// Delete a subscription and its messages, unless it has consumers
#[utoipa::path(delete, path = "/subscriptions/{key}", tag = "subscriptions",
    params(("key" = String, Path)), responses((status = NO_CONTENT)))]
async fn delete_subscription(
    active: Active,
    caller: Caller,
    Path(key): Path<String>,
) -> ApiResult<StatusCode> {
    let routing = active.broker.queue_info(&key).map(|it| it.definition.routing);
    if routing != Some(RoutingType::Multicast) {
        let message =
            format!("no subscription has the key {}; take one from the list", Quoted(&key));
        return Err(ApiError::not_found("no_such_subscription", message));
    }
    queues::delete_queue(active, caller, Path(key)).await
}

impl From<AddressSummary> for Address {
    fn from(summary: AddressSummary) -> Self {
        let AddressSummary { name, queues, messages, consumers, routed, unrouted, .. } = summary;
        let both =
            [(summary.is_anycast, Routing::Anycast), (summary.is_multicast, Routing::Multicast)];
        let routing = both.into_iter().filter_map(|(has, it)| has.then_some(it)).collect();
        Self { name, routing, queues, messages, consumers, routed, unrouted }
    }
}

impl From<SubscriptionFigures> for Subscription {
    fn from(figures: SubscriptionFigures) -> Self {
        let SubscriptionFigures { key, name, client_id, topic, filter, is_durable, stats } =
            figures;
        Self {
            key,
            name,
            client_id,
            topic,
            filter,
            is_durable,
            is_active: stats.consumers > 0,
            messages: stats.depth,
            in_flight: stats.in_flight,
            enqueued: stats.enqueued,
            acknowledged: stats.acknowledged,
        }
    }
}
