//! Internal to FerryMQ: the admin HTTP port.
//!
//! This crate owns the HTTP server, its limits and its routes. It must not know the wire protocols,
//! the store or the configuration files: it is handed a bound socket and a way to ask for health.

mod routes;
mod server;
#[cfg(test)]
mod tests;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use ferrymq_tls::Acceptor;
use tokio::net::TcpListener;

/// Checks the broker, and gives the reason if it is not well.
pub type Health =
    Arc<dyn Fn() -> Pin<Box<dyn Future<Output = Result<(), String>> + Send>> + Send + Sync>;

/// Gives the text for Prometheus. It may block.
pub type Metrics = Arc<dyn Fn() -> String + Send + Sync>;

const HEALTH_PATIENCE: Duration = Duration::from_secs(4);

/// Answers HTTP requests on `listener` until the future is dropped, which also ends its
/// connections. `health` runs on the calling runtime for each `/healthz`, so it must not block.
///
/// At most 64 connections are served at once, and the rest wait in the listen queue. Each has 5 s
/// to send at most 16 KiB of headers, gets one answer, and lasts at most 10 s.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Acceptor>,
    health: Health,
    metrics: Option<Metrics>,
) {
    let router = routes::router(health, HEALTH_PATIENCE);
    server::run(
        listener,
        tls,
        metrics.into_iter().fold(router, routes::with_metrics),
        server::Limits::default(),
    )
    .await;
}
