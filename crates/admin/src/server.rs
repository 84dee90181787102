//! The accept loop, and the bounds on what a client can hold.

use std::time::Duration;

use axum::Router;
use ferrymq_tls::{Acceptor, Socket};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

/// With no file descriptor left, `accept` fails at once for as long as a client is waiting.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub connections: usize,
    pub header_bytes: usize,
    pub header_time: Duration,
    /// Also ends a client that never reads its answer.
    pub connection_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 64,
            header_bytes: 16 << 10,
            header_time: Duration::from_secs(5),
            connection_time: Duration::from_secs(10),
        }
    }
}

pub(crate) async fn run(
    listener: TcpListener,
    tls: Option<Acceptor>,
    router: Router,
    limits: Limits,
) {
    // Dropping the set aborts its tasks, so no connection outlives this future.
    let mut connections = JoinSet::new();
    let mut failing = false;
    loop {
        while connections.try_join_next().is_some() {}
        // Waiting instead of refusing lets a health probe succeed late rather than fail.
        if connections.len() >= limits.connections {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((socket, peer)) => {
                failing = false;
                let (tls, router) = (tls.clone(), router.clone());
                connections.spawn(async move {
                    let Some(tls) = tls else { return answer(socket, router, limits).await };
                    match tls.accept(socket).await {
                        Ok(Some(accepted)) => answer(accepted.stream, router, limits).await,
                        Ok(None) => {}
                        Err(cause) => warn!("closed the admin connection from {peer}: {cause}"),
                    }
                });
            }
            Err(error) => {
                if !failing {
                    warn!("the admin port cannot accept a connection and keeps trying: {error}");
                }
                failing = true;
                sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

async fn answer(socket: impl Socket, router: Router, limits: Limits) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.header_time)
        .max_buf_size(limits.header_bytes)
        .keep_alive(false)
        // `printf … | nc` closes its sending side before it reads the answer.
        .half_close(true)
        .serve_connection(TokioIo::new(socket), TowerToHyperService::new(router));
    match timeout(limits.connection_time, connection).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => debug!("closed an admin connection: {error}"),
        Err(_) => debug!("closed an admin connection after {:?}", limits.connection_time),
    }
}
