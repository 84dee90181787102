//! The accept loop, and the bounds on what a client can hold.

use std::cell::LazyCell;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use ferrymq_tls::{Acceptor, Socket};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::{Instrument, debug, warn};

use crate::wire::{Tap, Wire};

/// With no file descriptor left, `accept` fails at once for as long as a client is waiting.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub connections: usize,
    pub header_bytes: usize,
    /// Also between two requests.
    pub header_time: Duration,
    /// After so long a connection takes no further request.
    pub connection_time: Duration,
    /// What its last request may then take, which also ends a client that never reads its answer.
    pub stranger_time: Duration,
    /// The same after a login. An operation on a large backlog needs it.
    pub operator_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 64,
            header_bytes: 16 << 10,
            header_time: Duration::from_secs(5),
            connection_time: Duration::from_secs(10),
            stranger_time: Duration::from_secs(10),
            operator_time: Duration::from_secs(3600),
        }
    }
}

/// Each request has that of its connection as an extension.
#[derive(Clone)]
pub(crate) struct Line {
    pub peer: SocketAddr,
    pub is_secure: bool,
    pub has_logged_in: Arc<AtomicBool>,
    pub tap: Tap,
}

/// The router is made for the first client, so that a start does not wait for it.
pub(crate) async fn run(
    listener: TcpListener,
    tls: Option<Acceptor>,
    router: impl FnOnce() -> Router,
    limits: Limits,
) {
    // Dropping the set aborts its tasks, so no connection outlives this future.
    let mut connections = JoinSet::new();
    let (router, mut failing) = (LazyCell::new(router), false);
    loop {
        while connections.try_join_next().is_some() {}
        // Waiting instead of refusing lets a health probe succeed late rather than fail.
        if connections.len() >= limits.connections {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((socket, peer)) => {
                failing = false;
                let _ = socket.set_nodelay(true);
                let (has_logged_in, tap) = Default::default();
                let line = Line { peer, is_secure: tls.is_some(), has_logged_in, tap };
                let may_stay = connections.len() < limits.connections / 2;
                let (tls, visit) =
                    (tls.clone(), Visit { line, router: router.clone(), limits, may_stay });
                let serve = async move {
                    let Some(tls) = tls else { return visit.answer(socket).await };
                    match tls.accept(socket).await {
                        Ok(Some(accepted)) => visit.answer(accepted.stream).await,
                        Ok(None) => {}
                        Err(cause) => warn!("closed the admin connection from {peer}: {cause}"),
                    }
                };
                connections.spawn(serve.in_current_span());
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

struct Visit {
    line: Line,
    router: Router,
    limits: Limits,
    /// Otherwise connections are scarce, and it gets one answer.
    may_stay: bool,
}

impl Visit {
    async fn answer(self, socket: impl Socket) {
        let Self { line, router, limits, may_stay } = self;
        let socket = Wire::new(socket, line.tap.clone());
        let (router, has_logged_in) =
            (TowerToHyperService::new(router), line.has_logged_in.clone());
        let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(line.clone());
            router.call(request)
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(limits.header_time)
                .max_buf_size(limits.header_bytes)
                .keep_alive(may_stay)
                // `printf … | nc` closes its sending side before it reads the answer.
                .half_close(true)
                .serve_connection(TokioIo::new(socket), service)
        );
        let mut outcome = timeout(limits.connection_time, connection.as_mut()).await;
        if outcome.is_err() {
            connection.as_mut().graceful_shutdown();
            outcome = timeout(limits.stranger_time, connection.as_mut()).await;
        }
        if outcome.is_err() && has_logged_in.load(Relaxed) {
            outcome = timeout(limits.operator_time, connection).await;
        }
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) => debug!("closed an admin connection: {error}"),
            Err(_) => debug!("closed an admin connection whose request took too long"),
        }
    }
}
