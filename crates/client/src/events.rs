//! What happens to a connection, for an application that wants to know.

use tokio::sync::broadcast::{self, error::RecvError};

use crate::Error;

/// Something that happened to a [`Connection`](crate::Connection).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// A `failover:` connection has lost its broker, and is looking for one.
    Interrupted(Error),
    /// It has a broker again.
    #[non_exhaustive]
    Resumed {
        /// That broker's URI, without options.
        broker: String,
    },
    /// The broker refused something that nobody waits for, such as an acknowledgement.
    Refused(Error),
    /// The connection has ended without being closed. This is the last event.
    Failed(Error),
}

/// A connection's events, from when [`Connection::events`](crate::Connection::events) was called.
///
/// The latest 64 are kept until they are read. It does not keep the connection open.
#[derive(Debug)]
pub struct Events(pub(crate) broadcast::Receiver<Event>);

impl Events {
    pub(crate) const KEPT: usize = 64;

    /// Waits for the next one. `None` once the connection has ended.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            match self.0.recv().await {
                Ok(event) => return Some(event),
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return None,
            }
        }
    }
}
