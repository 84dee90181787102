//! Binds a broker's listeners, and joins each to its protocol.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ferrymq_config::{Carrier, Listener};
use ferrymq_http::HttpListener;
use ferrymq_openwire::{Endpoint, OpenWireSession, Tracer, WireSettings};
use ferrymq_transport::{Detecting, Entrance, ListenError, Peer, Service, Tap, Workers};
use ferrymq_udp::UdpListener;
use ferrymq_uri::vm_url;
use tokio::task::JoinSet;
use tracing::info;

use crate::Connector;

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
    pub fn new(listener: &'a Listener) -> Result<Self, ListenError> {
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
        match self.address() {
            Some(address) => format!("{}://{address}", self.listener.scheme),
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
        let (url, Listener { socket, wire, carrier, .. }) = (self.url(), self.listener);
        info!("listening on {url} for OpenWire");
        let detection = match carrier {
            Carrier::Auto { time_limit } => Some(*time_limit),
            _ => None,
        };
        let protocols = Protocols { detection, ..Protocols::new(broker, wire, &url) };
        let entrance = Entrance::new(url, Arc::clone(workers), socket.max_connections, protocols);
        match self.socket {
            Socket::Tcp(socket) => drop(tasks.spawn(socket.serve(entrance.clone()))),
            Socket::Udp(socket) => drop(tasks.spawn(socket.serve(entrance.clone()))),
            Socket::Http(socket) => drop(tasks.spawn(socket.serve(entrance.clone()))),
            Socket::InProcess => {}
        }
        entrance
    }
}

/// What one listener speaks.
pub(crate) struct Protocols {
    openwire: Arc<Endpoint>,
    /// The time limit, if the client speaks first.
    detection: Option<Option<Duration>>,
}

impl Protocols {
    pub fn new(broker: &Arc<ferrymq_broker::Broker>, wire: &WireSettings, url: &str) -> Self {
        let (broker, settings, url) = (Arc::clone(broker), wire.clone(), url.to_owned());
        Self { openwire: Arc::new(Endpoint { broker, settings, url }), detection: None }
    }
}

impl Service for Protocols {
    type Session = Detecting<OpenWireSession>;

    fn new_session(&self, peer: Peer) -> Self::Session {
        let openwire = Arc::clone(&self.openwire);
        let Some(time_limit) = self.detection else {
            return Detecting::known(OpenWireSession::new(openwire, peer));
        };
        Detecting::new(time_limit, move |first_bytes| {
            let is_openwire = OpenWireSession::recognizes(first_bytes)?;
            Ok(is_openwire.then(|| OpenWireSession::new(Arc::clone(&openwire), peer)))
        })
    }

    fn new_tap(&self, peer: Peer) -> Option<Box<dyn Tap>> {
        let settings = &self.openwire.settings;
        settings.trace.then(|| Box::new(Tracer::new(peer.to_string(), settings)) as Box<dyn Tap>)
    }
}
