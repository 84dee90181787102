//! The two checks that need no login. Each answers `ok`, or 503 with the reason.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;

use crate::Admin;
use crate::stage::Active;

pub(crate) const PATIENCE: Duration = Duration::from_secs(4);

pub(crate) fn routes(patience: Duration) -> Router<Admin> {
    // A restart would help neither a standby nor a long recovery.
    let is_alive = move |State(admin): State<Admin>| async move {
        let Ok(active) = admin.stage.active() else { return answer(Ok(())) };
        answer(probe(&active, patience).await)
    };
    // A full broker stays ready: only its consumers can make room.
    let is_ready = move |State(admin): State<Admin>| async move {
        answer(async { probe(&admin.stage.active()?, patience).await }.await)
    };
    Router::new().route("/healthz", get(is_alive)).route("/readyz", get(is_ready))
}

pub(crate) async fn probe(active: &Active, patience: Duration) -> Result<(), String> {
    let stalled = |_| Err(format!("the broker gave no answer in {patience:?}; check its store"));
    tokio::time::timeout(patience, active.probe()).await.unwrap_or_else(stalled)
}

fn answer(health: Result<(), String>) -> (StatusCode, String) {
    match health {
        Ok(()) => (StatusCode::OK, "ok".to_owned()),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason),
    }
}
