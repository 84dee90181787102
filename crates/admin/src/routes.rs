//! What each path answers.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;

type Health = Arc<dyn Fn() -> Result<(), String> + Send + Sync>;

pub(crate) fn router(health: Health) -> Router {
    Router::new().route("/healthz", get(report_health)).fallback(not_found).with_state(health)
}

async fn report_health(State(health): State<Health>) -> impl IntoResponse {
    let (status, text) = match health() {
        Ok(()) => (StatusCode::OK, "ok".to_owned()),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
    };
    (status, [(header::CACHE_CONTROL, "no-store")], text)
}

async fn not_found() -> impl IntoResponse {
    (StatusCode::NOT_FOUND, "not found; FerryMQ's admin port serves /healthz\n")
}
