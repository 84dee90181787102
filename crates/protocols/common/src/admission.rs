//! A new connection's way into the broker, and what it may spend until it has logged in.

use std::sync::Arc;
use std::time::Instant;

use ferrymq_broker::{Broker, Client, ConnectionLimits};
use ferrymq_transport::{Allowance, Visitor};

const MAX_EARLY_BYTES: usize = 256 << 10;
/// An answer may be much larger than its request.
const LEAST_FRAME_BYTES: usize = 256;

/// A client with the visitor's certificate and the limits of its listener.
pub fn admit(broker: &Arc<Broker>, visitor: &Visitor) -> Client {
    let Allowance { consumers, producers, sessions, temporaries, transactions } = visitor.allowance;
    let (mut client, usual) =
        (broker.connect(visitor.peer.to_string()), ConnectionLimits::default());
    client.set_certificate_subject(visitor.certificate_subject.clone());
    client.set_limits(ConnectionLimits {
        consumers: consumers.unwrap_or(usual.consumers),
        producers: producers.unwrap_or(usual.producers),
        sessions: sessions.unwrap_or(usual.sessions),
        temporaries: temporaries.unwrap_or(usual.temporaries),
        transactions: transactions.unwrap_or(usual.transactions),
    });
    client
}

#[derive(Debug, thiserror::Error)]
pub enum NoLogin {
    #[error(
        "it has not logged in within its time; check its credentials, and use it once it is made"
    )]
    Late,

    #[error("it has sent more than {MAX_EARLY_BYTES} bytes without logging in; check the client")]
    Talkative,
}

/// For a protocol in which other frames may come before the login. The default never runs out.
#[derive(Debug, Clone, Copy, Default)]
pub struct LoginDeadline {
    pub due: Option<Instant>,
    spent_bytes: usize,
}

impl LoginDeadline {
    /// There is none on a broker without users.
    pub fn start(client: &Client, now: Instant) -> Self {
        Self { due: client.login_time_limit().map(|limit| now + limit), spent_bytes: 0 }
    }

    pub fn check(self, now: Instant) -> Result<(), NoLogin> {
        if self.due.is_some_and(|due| due <= now) { Err(NoLogin::Late) } else { Ok(()) }
    }

    /// For each frame that has been taken.
    #[inline]
    pub fn spend(&mut self, frame_bytes: usize) -> Result<(), NoLogin> {
        if self.due.is_none() {
            return Ok(());
        }
        self.spent_bytes += frame_bytes.max(LEAST_FRAME_BYTES);
        if self.spent_bytes > MAX_EARLY_BYTES { Err(NoLogin::Talkative) } else { Ok(()) }
    }
}
