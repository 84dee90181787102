//! Binds a broker's listeners, and joins each to its protocol.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ferrymq_config::{Carrier, Config, Listener};
use ferrymq_http::HttpListener;
use ferrymq_transport::{Entrance, ListenError, Workers};
use ferrymq_udp::UdpListener;
use ferrymq_uri::vm_url;
use tokio::task::JoinSet;
use tracing::info;

use crate::protocols::Protocols;
use crate::{Connector, Error, ErrorKind};

const BIND_RETRIES: u32 = 40;
const BIND_RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Every port is bound before any is served, so a start that fails has accepted nobody.
pub(crate) struct Ports<'a> {
    pub sockets: Vec<Bound<'a>>,
}

impl<'a> Ports<'a> {
    pub fn bind(config: &'a Config) -> Result<Self, Error> {
        let mut sockets = Vec::new();
        for (listener, origin) in config.listeners.iter().zip(&config.origins.listeners) {
            let (prefix, name) = (&origin.prefix, listener.name.escape_debug());
            sockets.push(Bound::new(listener).map_err(|cause| {
                Error::new(ErrorKind::Listen, format!("{prefix}the listener '{name}' {cause}"))
            })?);
        }
        Ok(Self { sockets })
    }

    /// A broker on this machine that has just been killed may lose its lock before its ports.
    pub fn bind_patiently(config: &'a Config) -> Result<Self, Error> {
        (0..BIND_RETRIES).fold(Self::bind(config), |bound, _| {
            bound.or_else(|_| {
                std::thread::sleep(BIND_RETRY_PAUSE);
                Self::bind(config)
            })
        })
    }
}

/// A listener that has its port, and accepts nobody yet.
pub(crate) struct Bound<'a> {
    listener: &'a Listener,
    socket: Socket,
}

enum Socket {
    Tcp(ferrymq_transport::Listener),
    Udp(UdpListener),
    Http(Box<HttpListener>),
    InProcess,
}

impl<'a> Bound<'a> {
    fn new(listener: &'a Listener) -> Result<Self, ListenError> {
        let Listener { socket, wire, carrier, .. } = listener;
        let socket = match carrier {
            Carrier::Tcp | Carrier::Auto { .. } => {
                Socket::Tcp(ferrymq_transport::Listener::bind(socket)?)
            }
            Carrier::Udp(settings) => Socket::Udp(UdpListener::bind(socket, settings, wire)?),
            Carrier::Http(settings) => {
                Socket::Http(HttpListener::bind(socket, settings, wire)?.into())
            }
            Carrier::InProcess => Socket::InProcess,
        };
        Ok(Self { listener, socket })
    }

    fn address(&self) -> Option<SocketAddr> {
        match &self.socket {
            Socket::Tcp(socket) => Some(socket.address()),
            Socket::Udp(socket) => Some(socket.address()),
            Socket::Http(socket) => Some(socket.address()),
            Socket::InProcess => None,
        }
    }

    pub fn url(&self) -> String {
        let Listener { scheme, socket, .. } = self.listener;
        match self.address() {
            Some(address) if socket.tls.is_some() && ["tcp", "nio"].contains(&scheme.as_str()) => {
                format!("ssl://{address}")
            }
            Some(address) => format!("{scheme}://{address}"),
            None => vm_url(&self.listener.socket.address.host),
        }
    }

    pub fn connector(&self) -> Connector {
        Connector { name: self.listener.name.clone(), url: self.url(), address: self.address() }
    }

    pub fn serve(
        self,
        broker: &Arc<ferrymq_broker::Broker>,
        workers: &Arc<Workers>,
        tasks: &mut JoinSet<()>,
    ) -> Entrance {
        let (url, most) = (self.url(), self.listener.socket.max_connections);
        let protocols = Protocols::of(self.listener, broker, &url);
        info!("listening on {url} for {}", protocols.names());
        let entrance = Entrance::new(url, Arc::clone(workers), most, protocols);
        match self.socket {
            Socket::Tcp(socket) => drop(tasks.spawn(socket.serve(entrance.clone()))),
            Socket::Udp(socket) => drop(tasks.spawn(socket.serve(entrance.clone()))),
            Socket::Http(socket) => drop(tasks.spawn(socket.serve(entrance.clone()))),
            Socket::InProcess => {}
        }
        entrance
    }
}
