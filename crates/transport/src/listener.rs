//! Binds a TCP port and hands its connections to the I/O threads.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use ferrymq_tls::Acceptor;
use ferrymq_uri::Address;
use tokio::net::TcpListener;

use crate::entrance::Arrival;
use crate::{Entrance, ListenerSettings, Peer, tcp};

/// Accepting mostly fails for want of file descriptors, and then fails again at once.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {problem}")]
pub struct ListenError {
    address: Address,
    problem: String,
}

impl ListenError {
    pub fn new(settings: &ListenerSettings, cause: io::Error) -> Self {
        Self { address: settings.address.clone(), problem: format!("{cause}; {}", advice(&cause)) }
    }
}

fn advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::AddrInUse => "stop the program that has this port, or choose another port",
        io::ErrorKind::PermissionDenied => "choose a port above 1023",
        _ => "give an address of this machine, or 0.0.0.0 for all of them",
    }
}

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    write_time_limit: Option<Duration>,
    tls: Option<Acceptor>,
}

impl Listener {
    /// Must be called inside a tokio runtime. It blocks while it resolves a host name, and
    /// reads the files for TLS.
    pub fn bind(settings: &ListenerSettings) -> Result<Self, ListenError> {
        let bound = bind(settings).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, socket) = bound.map_err(|cause| ListenError::new(settings, cause))?;
        let start = |tls| Acceptor::start(tls, format!("the listener on {address}"));
        let tls = settings.tls.as_deref().map(start).transpose().map_err(|cause| ListenError {
            address: settings.address.clone(),
            problem: cause.to_string(),
        })?;
        Ok(Self { socket, address, write_time_limit: settings.socket.write_time_limit, tls })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// For a server that brings its own connection loop.
    pub fn into_parts(self) -> (TcpListener, Option<Acceptor>) {
        (self.socket, self.tls)
    }

    /// Accepts until the future is dropped.
    pub async fn serve(self, entrance: Entrance) {
        loop {
            match self.socket.accept().await.and_then(|(it, peer)| Ok((it.into_std()?, peer))) {
                Ok((stream, peer)) => {
                    let Some(file) = entrance.seat_for_socket(peer) else { continue };
                    let arrival =
                        Arrival::Tcp(stream, self.write_time_limit, self.tls.clone(), file);
                    entrance.let_in(arrival, Peer::Socket(peer).into());
                }
                Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(cause) => {
                    entrance.warn(format_args!(
                        "cannot accept: {cause}; check the open-file limit (ulimit -n)"
                    ));
                    tokio::time::sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }
}

/// It blocks while it resolves a host name.
pub fn local_address(Address { host, port }: &Address) -> io::Result<SocketAddr> {
    // Java clients try a name's IPv4 address first.
    let address = (&**host, *port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
    address.ok_or_else(|| io::Error::other("the name has no address"))
}

fn bind(settings: &ListenerSettings) -> io::Result<TcpListener> {
    let address = local_address(&settings.address)?;
    let socket = tcp::open(address, &settings.socket)?;
    socket.bind(address)?;
    socket.listen(settings.backlog)
}
