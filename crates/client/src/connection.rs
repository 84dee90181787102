//! The handle of a connection.

use std::fmt;
use std::sync::Arc;

use crate::engine::{Mode, Shared};
use crate::{
    Acknowledge, Destination, Events, Requestor, Result, Session, TemporaryDestination, XaSession,
};

/// A connection to a broker. Clones are cheap, and stand for the same connection.
///
/// It closes in the background once all clones, and all that was made from them, are dropped.
#[derive(Clone)]
pub struct Connection(Arc<CloseOnDrop>);

struct CloseOnDrop(Arc<Shared>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.engine().close();
    }
}

impl Connection {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self(Arc::new(CloseOnDrop(shared)))
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    /// Opens a session that acknowledges each message as it is received.
    pub async fn session(&self) -> Result<Session> {
        self.session_with(Acknowledge::Auto).await
    }

    /// Opens a session with another way to acknowledge, or with transactions.
    pub async fn session_with(&self, acknowledge: Acknowledge) -> Result<Session> {
        Session::open(self, acknowledge.into()).await
    }

    /// Opens a session for XA transactions.
    pub async fn xa_session(&self) -> Result<XaSession> {
        Session::open(self, Mode::Xa).await.map(XaSession)
    }

    /// Makes a queue that only this connection can receive from.
    pub async fn temporary_queue(&self) -> Result<TemporaryDestination> {
        TemporaryDestination::queue(self).await
    }

    /// Makes a topic that only this connection can subscribe to.
    pub async fn temporary_topic(&self) -> Result<TemporaryDestination> {
        TemporaryDestination::topic(self).await
    }

    /// Makes a helper that sends requests to `destination` and waits for their replies.
    pub async fn requestor(&self, destination: impl Into<Destination>) -> Result<Requestor> {
        Requestor::open(self, destination.into()).await
    }

    /// Deletes a durable subscription of this client id, with its messages. It must have no
    /// consumer.
    pub async fn unsubscribe(&self, name: &str) -> Result<()> {
        let reply = self.shared().engine().unsubscribe(name)?;
        reply.await.map(drop)
    }

    /// The client id, which is made up if none was set.
    pub fn client_id(&self) -> &str {
        &self.shared().client_id
    }

    /// Tells of interruptions, and of the connection's failure.
    pub fn events(&self) -> Events {
        Events(self.shared().engine().subscribe_to_events())
    }

    /// Closes the connection for all its handles, and waits until that is done.
    ///
    /// Sends that are under way are confirmed, and acknowledgements are delivered. Open
    /// transactions are rolled back. It does not wait for a broker that is away: unconfirmed sends
    /// then fail, and acknowledgements may be lost. Closing a connection that has already ended, or
    /// breaks meanwhile, succeeds.
    ///
    /// # Errors
    ///
    /// If the broker takes longer than `jms.closeTimeout`. The connection is closed all the same.
    pub async fn close(&self) -> Result<()> {
        self.shared().engine().close();
        self.shared().until(|engine| engine.outcome_of_close()).await
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("client_id", &self.client_id()).finish_non_exhaustive()
    }
}
