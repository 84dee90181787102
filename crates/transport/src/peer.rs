//! The other end of a connection.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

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
#[derive(Debug, Clone)]
pub struct Visitor {
    pub peer: Peer,
    /// Of the client certificate that TLS has verified, as Java's `X500Principal.toString` spells
    /// it, and so as both ActiveMQs' user files do: `CN=app, O=Shop, C=DE`.
    pub certificate_subject: Option<Arc<str>>,
    pub allowance: Allowance,
    /// For a transport that takes a frame whole before the session sees any of it.
    pub login: Option<LoginState>,
}

/// Whether a session is waiting for its client to log in. Its clones share that.
#[derive(Debug, Clone, Default)]
pub struct LoginState(Arc<AtomicBool>);

impl LoginState {
    pub fn is_awaited(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn set_awaited(&self, is_awaited: bool) {
        self.0.store(is_awaited, Relaxed);
    }
}

impl From<Peer> for Visitor {
    fn from(peer: Peer) -> Self {
        Self { peer, certificate_subject: None, allowance: Allowance::default(), login: None }
    }
}

/// The most of each that a listener lets one connection have. `None` leaves it to the broker.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Allowance {
    pub consumers: Option<u32>,
    pub producers: Option<u32>,
    pub sessions: Option<u32>,
    pub temporaries: Option<u32>,
    pub transactions: Option<u32>,
}
