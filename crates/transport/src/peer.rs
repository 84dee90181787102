//! The other end of a connection.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

/// Where it is, as logs name it.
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

/// What a new session is told of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Visitor {
    pub peer: Peer,
    /// Of the client certificate that TLS has verified, as Java's `X500Principal.toString` spells
    /// it, and so as both ActiveMQs' user files do: `CN=app, O=Shop, C=DE`.
    pub certificate_subject: Option<Arc<str>>,
}

impl From<Peer> for Visitor {
    fn from(peer: Peer) -> Self {
        Self { peer, certificate_subject: None }
    }
}
