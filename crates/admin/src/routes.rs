//! What each path answers.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;

use crate::{Health, Metrics};

pub(crate) fn router(health: Health, patience: Duration) -> Router {
    let routes = Router::new().route("/healthz", get(report_health)).fallback(not_found);
    routes.with_state((health, patience))
}

pub(crate) fn with_metrics(router: Router, metrics: Metrics) -> Router {
    let report = move || async move {
        let text = tokio::task::spawn_blocking(move || metrics()).await;
        let kind = [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
        text.map(|text| (kind, text)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    router.route("/metrics", get(report))
}

async fn report_health(State((health, patience)): State<(Health, Duration)>) -> impl IntoResponse {
    let stalled = |_| Err(format!("the broker gave no answer in {patience:?}; check its disk"));
    let (status, text) =
        match tokio::time::timeout(patience, health()).await.unwrap_or_else(stalled) {
            Ok(()) => (StatusCode::OK, "ok".to_owned()),
            Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
        };
    (status, [(header::CACHE_CONTROL, "no-store")], text)
}

async fn not_found() -> impl IntoResponse {
    (StatusCode::NOT_FOUND, "not found; FerryMQ's admin port serves /healthz\n")
}
