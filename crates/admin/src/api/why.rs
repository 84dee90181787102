//! Why a queue is stuck, and how old its messages are.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrymq_broker::Broker;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::error::ApiResult;
use crate::extract::{Json, Path, blocking};
use crate::stage::Active;

/// How long an answer waits for ages that are being read from the disk, as after a start.
const AGES_PATIENCE: Duration = Duration::from_millis(400);

#[derive(Serialize, ToSchema)]
struct Diagnosis {
    is_stuck: bool,
    summary: String,
    /// The most severe first.
    findings: Vec<Finding>,
}

#[derive(Serialize, ToSchema)]
struct Finding {
    /// Such as `no_consumer` or `consumer_holds_prefetch`. Later releases may add others.
    cause: &'static str,
    /// `stuck`, `waiting` or `note`.
    severity: &'static str,
    /// Names, settings and commands are between backticks, here and in `fix`.
    what: String,
    fix: String,
    /// How many it holds back. Where `what` says "at least", there may be more.
    messages: u64,
    /// The ids of up to five that it is about.
    consumers: Vec<u64>,
    connections: Vec<u64>,
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(explain_queue))
}

/// What holds a queue's messages or its producers back, and what to do
#[utoipa::path(get, path = "/queues/{name}/why", tag = "queues", params(("name" = String, Path)),
    responses((status = OK, body = Diagnosis)))]
async fn explain_queue(active: Active, Path(name): Path<String>) -> ApiResult<Json<Diagnosis>> {
    let found = blocking(move || active.broker.why(&name)).await??;
    let findings = found.findings.into_iter().map(|it| Finding {
        cause: it.cause.name(),
        severity: it.severity.name(),
        what: it.what,
        fix: it.fix,
        messages: it.messages,
        consumers: it.consumers,
        connections: it.connections,
    });
    let (is_stuck, summary) = (found.is_stuck, found.summary);
    Ok(Json(Diagnosis { is_stuck, summary, findings: findings.collect() }))
}

/// Looks off the port's thread, and once more if ages were missing and have come in time.
pub(super) async fn with_ages<T: Send + 'static>(
    active: &Active,
    look: impl Fn(&Broker) -> T + Send + 'static,
) -> ApiResult<T> {
    let broker = Arc::clone(&active.broker);
    blocking(move || {
        let (first, looked_at) = (look(&broker), Instant::now());
        while broker.lacks_ages() && looked_at.elapsed() < AGES_PATIENCE {
            std::thread::sleep(AGES_PATIENCE / 80);
            if !broker.lacks_ages() {
                return look(&broker);
            }
        }
        first
    })
    .await
}
