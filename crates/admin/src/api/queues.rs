//! Queues: listing, creating and deleting.

use axum::http::StatusCode;
use ferrymq_broker::{Broker, BrokerError, Lifespan, QueueDefinition, QueueFigures, Quoted};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::changes::{Routing, change};
use super::paging::Cell::{Number, Text};
use super::paging::{Column, Page, Paging};
use super::why::with_ages;
use crate::access::Caller;
use crate::error::ApiResult;
use crate::extract::{Json, Path, Query};
use crate::stage::Active;

/// Totals count from the broker's start.
#[derive(Serialize, ToSchema)]
struct Queue {
    /// What names it in a path: its name, or `ADDRESS::NAME` if another has that too.
    key: String,
    name: String,
    address: String,
    routing: Routing,
    filter: Option<String>,
    is_durable: bool,
    is_temporary: bool,
    is_paused: bool,
    is_dead_letter_queue: bool,
    /// Those in flight included, and the scheduled not.
    messages: u64,
    in_flight: u64,
    scheduled: u64,
    size_bytes: u64,
    consumers: usize,
    enqueued: u64,
    acknowledged: u64,
    expired: u64,
    dead_lettered: u64,
    /// When its oldest message came to the broker.
    oldest_at: Option<u64>,
    /// The first cause that `why` gives, if it is stuck.
    stuck: Option<&'static str>,
    /// Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    settings: Option<Box<Settings>>,
}

#[derive(Serialize, ToSchema)]
struct Settings {
    is_configured: bool,
    is_auto_created: bool,
    is_auto_deleted: bool,
    is_enabled: bool,
    is_prioritized: bool,
    is_exclusive: bool,
    is_non_destructive: bool,
    purges_without_consumers: bool,
    last_value_key: Option<String>,
    ring_size: Option<u64>,
    max_consumers: Option<u32>,
    max_messages: Option<u64>,
    max_size_bytes: Option<u64>,
    memory_limit_bytes: Option<u64>,
    max_delivery_attempts: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Narrowing {
    address: Option<String>,
    /// Only dead-letter queues, or only the others.
    dead_letters: Option<bool>,
    stuck: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewQueue {
    name: String,
    /// By default, the name. It is created if it is missing.
    address: Option<String>,
    /// By default, anycast.
    routing: Option<Routing>,
    filter: Option<String>,
}

const COLUMNS: &[Column<Queue>] = &[
    ("name", |it| Text(&it.name)),
    ("address", |it| Text(&it.address)),
    ("messages", |it| Number(it.messages)),
    ("in_flight", |it| Number(it.in_flight)),
    ("scheduled", |it| Number(it.scheduled)),
    ("size_bytes", |it| Number(it.size_bytes)),
    ("consumers", |it| Number(it.consumers as u64)),
    ("enqueued", |it| Number(it.enqueued)),
    ("acknowledged", |it| Number(it.acknowledged)),
    ("expired", |it| Number(it.expired)),
    ("dead_lettered", |it| Number(it.dead_lettered)),
    ("oldest_at", |it| it.oldest_at.into()),
];

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_queues, create_queue))
        .routes(routes!(show_queue, delete_queue))
}

/// List queues
#[utoipa::path(get, path = "/queues", tag = "queues", params(Paging, Narrowing),
    responses((status = OK, body = Page<Queue>)))]
async fn list_queues(
    active: Active,
    Query(paging): Query<Paging>,
    Query(only): Query<Narrowing>,
) -> ApiResult<Json<Page<Queue>>> {
    let list = move |broker: &Broker| {
        let rows = broker.all_queue_figures().map(|(key, figures)| Queue::of(broker, key, figures));
        paging.apply(rows.filter(|it| only.admits(it)), COLUMNS).map(Json)
    };
    with_ages(&active, list).await?
}

/// One queue, with its settings
#[utoipa::path(get, path = "/queues/{name}", tag = "queues", params(("name" = String, Path)),
    responses((status = OK, body = Queue)))]
async fn show_queue(active: Active, Path(name): Path<String>) -> ApiResult<Json<Queue>> {
    let show = move |broker: &Broker| {
        let found = broker.queue_key(&name).zip(broker.queue_figures(&name));
        let (key, figures) = found.ok_or_else(|| BrokerError::NoSuchQueue(name.clone()))?;
        let settings = Some(Box::new(Settings::of(&figures)));
        Ok(Json(Queue { settings, ..Queue::of(broker, key, figures) }))
    };
    with_ages(&active, show).await?
}

/// Create a durable queue
#[utoipa::path(post, path = "/queues", tag = "queues", request_body = NewQueue,
    responses((status = CREATED, body = Queue)))]
async fn create_queue(
    active: Active,
    caller: Caller,
    Json(NewQueue { name, address, routing, filter }): Json<NewQueue>,
) -> ApiResult<(StatusCode, Json<Queue>)> {
    let address = address.filter(|it| !it.is_empty()).unwrap_or_else(|| name.clone());
    let routing = routing.unwrap_or(Routing::Anycast).into();
    let filter = filter.filter(|it| !it.trim().is_empty());
    let definition = QueueDefinition { filter, ..QueueDefinition::new(&address, &name, routing) };
    let deed = format!("created the queue {}", Quoted(&name));
    change(&active, caller, deed, move |client| client.create_queue_and_address(definition))
        .await?;
    Ok((StatusCode::CREATED, show_queue(active, Path(format!("{address}::{name}"))).await?))
}

/// Delete a queue and its messages, unless it has consumers
#[utoipa::path(delete, path = "/queues/{name}", tag = "queues", params(("name" = String, Path)),
    responses((status = NO_CONTENT)))]
pub(super) async fn delete_queue(
    active: Active,
    caller: Caller,
    Path(name): Path<String>,
) -> ApiResult<StatusCode> {
    let deed = format!("deleted the queue {}", Quoted(&name));
    change(&active, caller, deed, move |client| client.delete_queue(&name)).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl Narrowing {
    fn admits(&self, queue: &Queue) -> bool {
        self.address.as_ref().is_none_or(|it| *it == queue.address)
            && self.dead_letters.is_none_or(|it| it == queue.is_dead_letter_queue)
            && self.stuck.is_none_or(|it| it == queue.stuck.is_some())
    }
}

impl Queue {
    fn of(broker: &Broker, key: String, figures: QueueFigures) -> Self {
        let QueueFigures { info, all, scheduled, .. } = figures;
        let health = broker.health(&info);
        let (definition, stats) = (info.definition, info.stats);
        Self {
            key,
            name: definition.name,
            address: definition.address,
            routing: definition.routing.into(),
            filter: definition.filter,
            is_durable: definition.lifespan == Lifespan::Durable,
            is_temporary: definition.lifespan == Lifespan::Connection,
            is_paused: info.is_paused,
            is_dead_letter_queue: info.is_dead_letter_queue,
            messages: stats.depth,
            in_flight: stats.in_flight,
            scheduled: scheduled.count,
            size_bytes: all.size_bytes - scheduled.size_bytes,
            consumers: stats.consumers,
            enqueued: stats.enqueued,
            acknowledged: stats.acknowledged,
            expired: stats.expired,
            dead_lettered: stats.rejected,
            oldest_at: health.oldest_at.map(|it| it.unix_ms()),
            stuck: health.stuck.map(|it| it.name()),
            settings: None,
        }
    }
}

impl Settings {
    fn of(QueueFigures { info, .. }: &QueueFigures) -> Self {
        let (policy, kind) = (&info.policy, &info.policy.kind);
        Self {
            is_configured: info.is_configured,
            is_auto_created: info.definition.is_auto_created,
            is_auto_deleted: info.is_auto_deleted(),
            is_enabled: kind.is_enabled,
            is_prioritized: policy.is_prioritized,
            is_exclusive: policy.are_all_consumers_exclusive,
            is_non_destructive: kind.is_non_destructive,
            purges_without_consumers: kind.purges_without_consumers,
            last_value_key: kind.last_value_key.clone(),
            ring_size: kind.ring_size,
            max_consumers: kind.max_consumers,
            max_messages: policy.max_messages,
            max_size_bytes: policy.max_size_bytes,
            memory_limit_bytes: policy.memory_limit_bytes,
            max_delivery_attempts: policy.max_delivery_attempts,
        }
    }
}
