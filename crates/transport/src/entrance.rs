//! Where a listener's connections come in: they are counted, given a session, and handed to an
//! I/O thread.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::net::TcpStream;

use crate::{BoxStream, Session, Tap, Workers, connection, stream};

const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// The other end of a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    Socket(SocketAddr),
    /// Numbered within the process.
    InProcess(u64),
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(address) => address.fmt(f),
            Self::InProcess(number) => write!(f, "vm#{number}"),
        }
    }
}

/// Counts open connections, each of which holds a clone of `taken`.
pub(crate) struct Seats {
    taken: Arc<()>,
    count: usize,
}

impl Seats {
    pub fn new(count: usize) -> Self {
        Self { taken: Arc::default(), count }
    }

    fn are_all_taken(&self) -> bool {
        Arc::strong_count(&self.taken) > self.count
    }
}

/// What a listener's connections speak.
pub trait Service: Send + Sync + 'static {
    type Session: Session;

    fn new_session(&self, peer: Peer) -> Self::Session;

    fn new_tap(&self, peer: Peer) -> Option<Box<dyn Tap>>;
}

pub(crate) enum Arrival {
    /// With its time limit for writes. The I/O thread registers the socket with its own loop.
    Tcp(std::net::TcpStream, Option<Duration>),
    Other(BoxStream),
}

type Serve = dyn Fn(&Workers, Arrival, Peer, [Arc<()>; 2]) + Send + Sync;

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
        let serve: Box<Serve> = Box::new(move |workers, arrival, peer, seats| {
            let (session, tap) = (service.new_session(peer), service.new_tap(peer));
            workers.spawn(serve(arrival, peer, session, tap, seats));
        });
        let seats = Seats::new(max_connections);
        Self(Arc::new(Shared { url, workers, seats, serve, warned_at: Mutex::default() }))
    }

    /// Returns false, and logs why, if there is no room for another connection.
    pub fn admit(&self, stream: BoxStream, peer: Peer) -> bool {
        self.let_in(Arrival::Other(stream), peer)
    }

    pub(crate) fn let_in(&self, arrival: Arrival, peer: Peer) -> bool {
        let Shared { workers, seats, serve, .. } = &*self.0;
        if seats.are_all_taken() {
            self.warn(format_args!(
                "refused a connection from {peer}: it already has {}, which is its maximum; \
                 close connections, or raise maximumConnections",
                seats.count
            ));
        } else if workers.seats.are_all_taken() {
            self.warn(format_args!(
                "refused a connection from {peer}: the broker already has {}, which is all \
                 that its open-file limit leaves room for; raise that limit (ulimit -Hn)",
                workers.seats.count
            ));
        } else {
            serve(workers, arrival, peer, [seats, &workers.seats].map(|it| Arc::clone(&it.taken)));
            return true;
        }
        false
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

async fn serve(
    arrival: Arrival,
    peer: Peer,
    session: impl Session,
    tap: Option<Box<dyn Tap>>,
    _seats: [Arc<()>; 2],
) {
    let stream = match arrival {
        Arrival::Other(stream) => stream,
        Arrival::Tcp(stream, write_limit) => match TcpStream::from_std(stream) {
            Ok(stream) => stream::limit_writes(stream, write_limit),
            Err(cause) => {
                return tracing::warn!("cannot serve the connection from {peer}: {cause}");
            }
        },
    };
    let stream = match tap {
        Some(tap) => stream::tap(stream, tap),
        None => stream,
    };
    connection::serve(stream, peer, session).await;
}
