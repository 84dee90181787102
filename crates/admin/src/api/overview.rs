//! The broker as a whole, and its store.

use ferrymq_broker::Usage;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::why::with_ages;
use crate::error::ApiResult;
use crate::extract::{Json, blocking};
use crate::stage::Active;

/// Totals count from the broker's start. A message counts once for each queue that it has reached.
#[derive(Serialize, ToSchema)]
struct Overview {
    name: String,
    version: &'static str,
    node_id: String,
    started_at: u64,
    /// The broker's clock, by which ages are right wherever they are shown.
    now_at: u64,
    connectors: Vec<String>,
    connections: usize,
    consumers: usize,
    producers: usize,
    addresses: usize,
    queues: usize,
    /// Those in flight included, and the scheduled not.
    messages: u64,
    in_flight: u64,
    scheduled: usize,
    enqueued: u64,
    acknowledged: u64,
    expired: u64,
    dead_lettered: u64,
    oldest_at: Option<u64>,
    memory: Use,
    store: Store,
}

#[derive(Serialize, ToSchema)]
struct Use {
    used_bytes: u64,
    limit_bytes: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct Store {
    kind: &'static str,
    location: Option<String>,
    is_persistent: bool,
    used_bytes: u64,
    limit_bytes: Option<u64>,
    /// From 0 to 1: how much of its disk is in use, by anything.
    disk_share: Option<f64>,
    temporary: Option<Use>,
    /// Why producers wait for it, and what to do.
    holding_back: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(show_overview)).routes(routes!(show_store))
}

/// The broker's figures
#[utoipa::path(get, path = "/overview", tag = "broker", responses((status = OK, body = Overview)))]
async fn show_overview(active: Active) -> ApiResult<Json<Overview>> {
    with_ages(&active.clone(), move |_| Json(Overview::of(&active))).await
}

/// The store's figures
#[utoipa::path(get, path = "/store", tag = "broker", responses((status = OK, body = Store)))]
async fn show_store(active: Active) -> ApiResult<Json<Store>> {
    blocking(move || Json(Store::of(&active))).await
}

impl Overview {
    fn of(active: &Active) -> Self {
        let (broker, facts) = (&active.broker, &active.facts);
        let (traffic, (addresses, queues)) = (broker.traffic(), broker.name_counts());
        Self {
            name: broker.name().to_owned(),
            version: env!("CARGO_PKG_VERSION"),
            node_id: broker.node_id().to_owned(),
            started_at: facts.started_at_ms,
            now_at: crate::history::now_ms(),
            connectors: facts.connectors.iter().map(|(_, url)| url.clone()).collect(),
            connections: broker.connections().len(),
            consumers: broker.consumers().len(),
            producers: broker.producers().len(),
            addresses,
            queues,
            messages: traffic.depth,
            in_flight: traffic.in_flight,
            scheduled: broker.job_count(),
            enqueued: traffic.enqueued,
            acknowledged: traffic.acknowledged,
            expired: traffic.expired,
            dead_lettered: traffic.rejected,
            oldest_at: broker.oldest_at().map(|it| it.unix_ms()),
            memory: broker.memory_usage().into(),
            store: Store::of(active),
        }
    }
}

impl Store {
    fn of(active: &Active) -> Self {
        let figures = active.broker.store_figures();
        Self {
            kind: active.facts.store_kind,
            location: active.facts.store_location.clone(),
            is_persistent: active.broker.is_persistent(),
            used_bytes: figures.store.used_bytes,
            limit_bytes: figures.store.limit_bytes,
            disk_share: figures.disk_share,
            temporary: figures.temporary.map(Use::from),
            holding_back: figures.shortage.map(|it| it.to_string()),
        }
    }
}

impl From<Usage> for Use {
    fn from(Usage { used_bytes, limit_bytes }: Usage) -> Self {
        Self { used_bytes, limit_bytes }
    }
}
