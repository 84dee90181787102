//! What the console draws: the recent past, and the routes from an address.

use ferrymq_broker::{BrokerError, ConnectionFacts, Link};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::error::ApiResult;
use crate::extract::{Json, Path, Query, blocking};
use crate::history::{History, PERIOD, Sample};
use crate::stage::Active;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Span {
    /// Only the samples after this time.
    since: Option<u64>,
    /// A queue is sampled from when it is first asked for, until ten minutes after the last time.
    queue: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Samples {
    /// The least time between two. It is longer while nobody asks, and with very many queues.
    period_ms: u64,
    samples: Vec<Sample>,
}

#[derive(Serialize, ToSchema)]
struct Diagram {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// The links that were left out, beyond 200 nodes, or 12 clients of one.
    omitted: usize,
}

#[derive(Serialize, ToSchema)]
struct Node {
    id: String,
    /// `producer`, `address`, `queue` or `consumer`.
    kind: &'static str,
    name: String,
    /// That of a queue, or the id of a client's connection.
    key: Option<String>,
    messages: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct Edge {
    from: String,
    to: String,
    /// `sends`, `anycast`, `multicast`, `forward`, `dead_letter` or `delivers`.
    kind: &'static str,
    filter: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(show_history)).routes(routes!(show_routes))
}

/// Up to 900 recent samples of the broker, or of a queue
#[utoipa::path(get, path = "/history", tag = "broker", params(Span),
    responses((status = OK, body = Samples)))]
async fn show_history(active: Active, Query(span): Query<Span>) -> ApiResult<Json<Samples>> {
    let key = |name: String| active.broker.queue_key(&name).ok_or(BrokerError::NoSuchQueue(name));
    let (queue, since) = (span.queue.map(key).transpose()?, span.since.unwrap_or(0));
    let samples = blocking(move || active.shared::<History>().since(&active.broker, queue, since));
    Ok(Json(Samples { period_ms: PERIOD.as_millis() as u64, samples: samples.await? }))
}

/// How an address routes to queues and consumers
#[utoipa::path(get, path = "/addresses/{name}/routes", tag = "addresses",
    params(("name" = String, Path)), responses((status = OK, body = Diagram)))]
async fn show_routes(active: Active, Path(name): Path<String>) -> ApiResult<Json<Diagram>> {
    let walk = move || active.broker.routes_from(&name).ok_or(BrokerError::NoSuchAddress(name));
    let graph = blocking(walk).await??;
    let nodes = Vec::from_iter(graph.nodes.into_iter().map(Node::of));
    let edges = graph.edges.into_iter().map(|it| Edge {
        from: nodes[it.from].id.clone(),
        to: nodes[it.to].id.clone(),
        kind: match it.link {
            Link::Sends => "sends",
            Link::Anycast => "anycast",
            Link::Multicast => "multicast",
            Link::Forward => "forward",
            Link::DeadLetter => "dead_letter",
            Link::Delivers => "delivers",
        },
        filter: it.filter,
    });
    Ok(Json(Diagram { edges: edges.collect(), nodes, omitted: graph.omitted }))
}

impl Node {
    fn of(node: ferrymq_broker::Node) -> Self {
        use ferrymq_broker::Node::*;
        let client = |kind, it: &ConnectionFacts| {
            let name = it.client_id.as_deref().unwrap_or(&it.peer).to_owned();
            (kind, name, Some(it.number.to_string()), None)
        };
        let id = node.id();
        let (kind, name, key, messages) = match node {
            Producer(it) => client("producer", &it.connection),
            Address(name) => ("address", name, None, None),
            Queue { name, key, messages, .. } => ("queue", name, key, Some(messages)),
            Consumer(it) => client("consumer", &it.connection),
        };
        Self { id, kind, name, key, messages }
    }
}
