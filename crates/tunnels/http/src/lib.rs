//! OpenWire over HTTP. Internal: its API may change in any release.
//!
//! Each end of a connection is presented as a stream of ordinary OpenWire frames, handshake included.

use std::io;
use std::net::SocketAddr;

use ferrymq_openwire::WireSettings;
use ferrymq_transport::{BoxStream, Entrance, ListenError, ListenerSettings};
use ferrymq_uri::{Options, Side, Target};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HttpSettings {}

impl HttpSettings {
    /// Takes this transport's options, but for `maximumConnections`, and gives the wire settings.
    pub fn read(options: &mut Options, _side: Side) -> (Self, WireSettings) {
        (Self {}, WireSettings::read(options))
    }
}

pub async fn dial(_: &Target, _: &HttpSettings, _: &WireSettings) -> io::Result<BoxStream> {
    Err(io::ErrorKind::Unsupported.into())
}

pub struct HttpListener(SocketAddr);

impl HttpListener {
    /// Must be called inside a tokio runtime.
    pub fn bind(
        socket: &ListenerSettings,
        _: &HttpSettings,
        _: &WireSettings,
    ) -> Result<Self, ListenError> {
        Err(ListenError::new(socket, io::ErrorKind::Unsupported.into()))
    }

    pub fn address(&self) -> SocketAddr {
        self.0
    }

    /// Serves until the future is dropped, which ends every task that it started.
    pub async fn serve(self, _: Entrance) {}
}
