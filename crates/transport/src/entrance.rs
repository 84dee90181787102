//! Where a listener's connections come in: they are counted, given a session, and handed to an
//! I/O thread.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrymq_tls::{Accepted, Acceptor};
use parking_lot::Mutex;
use tokio::net::TcpStream;

use crate::{BoxStream, Peer, Session, Tap, Visitor, Workers, connection, stream};

const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// Counts open connections or sockets, each of which holds a clone of `taken`.
pub(crate) struct Seats {
    taken: Arc<()>,
    count: usize,
}

impl Seats {
    pub fn new(count: usize) -> Self {
        Self { taken: Arc::default(), count }
    }

    fn take(&self) -> Option<Seat> {
        let seat = Seat { _taken: Arc::clone(&self.taken) };
        (Arc::strong_count(&self.taken) - 1 <= self.count).then_some(seat)
    }
}

/// Dropping it makes room for another.
pub struct Seat {
    _taken: Arc<()>,
}

/// What a listener's connections speak.
pub trait Service: Send + Sync + 'static {
    type Session: Session;

    fn new_session(&self, visitor: Visitor) -> Self::Session;

    fn new_tap(&self, peer: Peer) -> Option<Box<dyn Tap>>;
}

pub(crate) enum Arrival {
    /// With its time limit for writes. The I/O thread registers the socket with its own loop.
    Tcp(std::net::TcpStream, Option<Duration>, Option<Acceptor>, Seat),
    Other(BoxStream),
}

type Serve = dyn Fn(&Workers, Arrival, Visitor, Seat) + Send + Sync;

#[derive(Clone)]
pub struct Entrance(Arc<Shared>);

struct Shared {
    url: String,
    workers: Arc<Workers>,
    seats: Seats,
    serve: Box<Serve>,
    warned_at: Mutex<Option<Instant>>,
}

impl Entrance {
    pub fn new(
        url: String,
        workers: Arc<Workers>,
        max_connections: usize,
        service: impl Service,
    ) -> Self {
        let service = Arc::new(service);
        let serve: Box<Serve> = Box::new(move |workers, arrival, visitor, seat| {
            workers.spawn(serve(arrival, visitor, Arc::clone(&service), seat));
        });
        let seats = Seats::new(max_connections);
        Self(Arc::new(Shared { url, workers, seats, serve, warned_at: Mutex::default() }))
    }

    /// Tells how many connections it has, and does not keep it alive.
    pub fn connection_counter(&self) -> impl Fn() -> usize + Send + Sync + use<> {
        let shared = Arc::downgrade(&self.0);
        move || shared.upgrade().map_or(0, |it| Arc::strong_count(&it.seats.taken) - 1)
    }

    /// Returns false, and logs why, if there is no room for another connection.
    pub fn admit(&self, stream: BoxStream, visitor: impl Into<Visitor>) -> bool {
        self.let_in(Arrival::Other(stream), visitor.into())
    }

    pub(crate) fn let_in(&self, arrival: Arrival, visitor: Visitor) -> bool {
        let peer = visitor.peer;
        let Shared { workers, seats, serve, .. } = &*self.0;
        let Some(seat) = seats.take() else {
            self.warn(format_args!(
                "refused a connection from {peer}: it already has {}, which is its maximum; \
                 close connections, or raise maximumConnections",
                seats.count
            ));
            return false;
        };
        serve(workers, arrival, visitor, seat);
        true
    }

    /// Every accepted socket must hold one, so that the store is left the files that it needs.
    /// Logs why if there is none.
    pub fn seat_for_socket(&self, peer: SocketAddr) -> Option<Seat> {
        let files = &self.0.workers.seats;
        let seat = files.take();
        if seat.is_none() {
            self.warn(format_args!(
                "refused a connection from {peer}: the broker already has {}, which is all \
                 that its open-file limit leaves room for; raise that limit (ulimit -Hn)",
                files.count
            ));
        }
        seat
    }

    /// Logs at most one line in ten seconds. `problem` follows "the listener on <url>".
    pub fn warn(&self, problem: fmt::Arguments<'_>) {
        let mut warned_at = self.0.warned_at.lock();
        if warned_at.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
            *warned_at = Some(Instant::now());
            tracing::warn!("the listener on {} {problem}", self.0.url);
        }
    }
}

async fn serve(arrival: Arrival, visitor: Visitor, service: Arc<impl Service>, _seat: Seat) {
    let peer = visitor.peer;
    let (stream, visitor, _file) = match arrival {
        Arrival::Other(stream) => (stream, visitor, None),
        Arrival::Tcp(stream, write_limit, tls, file) => {
            let stream = match TcpStream::from_std(stream) {
                Ok(stream) => stream::limit_writes(stream, write_limit),
                Err(cause) => {
                    return tracing::warn!("cannot serve the connection from {peer}: {cause}");
                }
            };
            let Some((stream, visitor)) = secure(stream, peer, tls.as_ref()).await else { return };
            (stream, visitor, Some(file))
        }
    };
    let stream = match service.new_tap(peer) {
        Some(tap) => stream::tap(stream, tap),
        None => stream,
    };
    connection::serve(stream, peer, service.new_session(visitor)).await;
}

/// Puts an accepted socket under TLS, if the listener has it. Logs why if that fails.
pub async fn secure(
    stream: BoxStream,
    peer: Peer,
    tls: Option<&Acceptor>,
) -> Option<(BoxStream, Visitor)> {
    let Some(tls) = tls else { return Some((stream, peer.into())) };
    // Boxed, so that no connection's task is larger for it.
    let accepted = Box::pin(tls.accept(stream)).await;
    let report = |cause| tracing::warn!("closed the connection from {peer}: {cause}");
    let Accepted { stream, certificate_subject } = accepted.map_err(report).ok()??;
    Some((Box::new(stream), Visitor { certificate_subject, ..peer.into() }))
}
