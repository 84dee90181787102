//! Binds a TCP port and hands its connections to the I/O threads.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::{ListenerSettings, Session, Workers, connection};

const BACKLOG: u32 = 4096;
/// Accepting mostly fails for want of file descriptors, and then fails again at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {host}:{port}: {cause}; {}", advice(cause))]
pub struct ListenError {
    host: String,
    port: u16,
    cause: io::Error,
}

fn advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::AddrInUse => "stop the program that has this port, or choose another port",
        io::ErrorKind::PermissionDenied => "choose a port above 1023",
        _ => "give an address of this machine, or 0.0.0.0 for all of them",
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

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    max_connections: usize,
}

impl Listener {
    /// Must be called inside a tokio runtime. It blocks while it resolves a host name.
    pub fn bind(settings: &ListenerSettings) -> Result<Self, ListenError> {
        let ListenerSettings { host, port, max_connections } = settings.clone();
        let bound = bind(&host, port).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, socket) = bound.map_err(|cause| ListenError { host, port, cause })?;
        Ok(Self { socket, address, max_connections })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// For a server that brings its own connection loop.
    pub fn into_socket(self) -> TcpListener {
        self.socket
    }

    /// Accepts until the future is dropped.
    pub async fn serve<S: Session>(
        self,
        workers: Arc<Workers>,
        new_session: impl Fn(SocketAddr) -> S,
    ) {
        let seats = Seats::new(self.max_connections);
        let mut warned_at: Option<Instant> = None;
        let mut warn = |problem: String| {
            if warned_at.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
                warned_at = Some(Instant::now());
                tracing::warn!("the listener on {} {problem}", self.address);
            }
        };
        loop {
            match self.socket.accept().await.and_then(|(it, peer)| Ok((it.into_std()?, peer))) {
                Ok((_, peer)) if seats.are_all_taken() => warn(format!(
                    "refused a connection from {peer}: it already has {}, which is its maximum; \
                     close connections, or raise maximumConnections",
                    self.max_connections
                )),
                Ok((_, peer)) if workers.seats.are_all_taken() => warn(format!(
                    "refused a connection from {peer}: the broker already has {}, which is all \
                     that its open-file limit leaves room for; raise that limit (ulimit -Hn)",
                    workers.seats.count
                )),
                Ok((stream, peer)) => {
                    let held = [&seats, &workers.seats].map(|seats| Arc::clone(&seats.taken));
                    workers.spawn(serve(stream, peer, new_session(peer), held));
                }
                Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(cause) => {
                    warn(format!("cannot accept: {cause}; check the open-file limit (ulimit -n)"));
                    tokio::time::sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }
}

async fn serve(
    stream: std::net::TcpStream,
    peer: SocketAddr,
    session: impl Session,
    _seats: [Arc<()>; 2],
) {
    // Writes are batched already, and Nagle's algorithm would only delay them.
    match stream.set_nodelay(true).and_then(|()| TcpStream::from_std(stream)) {
        Ok(stream) => connection::serve(stream, peer, session).await,
        Err(cause) => tracing::warn!("cannot serve the connection from {peer}: {cause}"),
    }
}

fn bind(host: &str, port: u16) -> io::Result<TcpListener> {
    // Java clients try a name's IPv4 address first.
    let address = (host, port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or_else(|| io::Error::other("the name has no address"))?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart must not wait for the last run's connections to time out.
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
