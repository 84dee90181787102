//! The handle of a session.

use std::sync::Arc;

use crate::engine::{Key, Mode, Shared};
use crate::membership::Membership;
use crate::{
    BrowserBuilder, Connection, ConsumerBuilder, Destination, Error, Message, MessageId, Producer,
    Result, producer,
};

/// When the broker may forget a message that a session has received.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Acknowledge {
    /// As soon as it is handed to the application.
    #[default]
    Auto,
    /// Likewise, but in batches, so a crash repeats more messages.
    DupsOk,
    /// Once [`Message::acknowledge`] is called on any message of the session.
    Client,
    /// Once [`Message::acknowledge`] is called on that message.
    Individual,
    /// At [`Session::commit`], which also releases the session's sends.
    Transacted,
}

/// A group of producers and consumers that acknowledge, or commit, together.
///
/// Clones stand for the same session. It closes once they, and its producers and consumers, are
/// dropped.
///
/// ```no_run
/// use ferrymq_client::{Acknowledge, Destination};
///
/// # async fn example(connection: ferrymq_client::Connection) -> ferrymq_client::Result<()> {
/// let session = connection.session_with(Acknowledge::Transacted).await?;
/// let mut orders = session.consumer(Destination::queue("orders")).await?;
/// session.send(Destination::queue("invoices"), orders.receive().await?).await?;
/// session.commit().await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Session(Arc<Membership>);

impl Session {
    pub(crate) async fn open(connection: &Connection, mode: Mode) -> Result<Self> {
        let membership = Membership::confirmed(connection, |engine| engine.open_session(mode));
        Ok(Self(Arc::new(membership.await?)))
    }

    pub(crate) fn key(&self) -> Key {
        self.0.key
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        self.0.shared()
    }

    /// The connection that it belongs to.
    pub fn connection(&self) -> &Connection {
        &self.0.connection
    }

    /// Opens a producer for one destination.
    pub async fn producer(&self, destination: impl Into<Destination>) -> Result<Producer> {
        Producer::open(self, destination.into()).await
    }

    /// Describes a consumer. Awaiting the result opens it.
    pub fn consumer(&self, destination: impl Into<Destination>) -> ConsumerBuilder {
        ConsumerBuilder::new(self.clone(), destination.into())
    }

    /// Describes a look at a queue's messages, which leaves them there. Awaiting the result
    /// begins it.
    pub fn browser(&self, queue: impl Into<Destination>) -> BrowserBuilder {
        BrowserBuilder(self.consumer(queue))
    }

    /// Sends to any destination, and waits like [`Producer::send`].
    pub async fn send(&self, to: impl Into<Destination>, message: Message) -> Result<MessageId> {
        let destination = to.into().to_wire()?;
        let producer = self.shared().engine().anonymous_producer(self.key())?;
        producer::enqueue(self.shared(), producer, destination, message, |_| {}).await?.await
    }

    /// Sends `reply` to where `request` asks. Its correlation id is the request's, or else the
    /// request's message id.
    pub async fn reply(&self, request: &Message, mut reply: Message) -> Result<MessageId> {
        let no_address = "the request has no reply-to destination; check `reply_to` first";
        let destination = request.reply_to().ok_or_else(|| Error::invalid(no_address))?;
        let correlation_id = request.correlation_id().map(str::to_owned);
        if let Some(id) = correlation_id.or_else(|| request.id().map(MessageId::to_string)) {
            reply = reply.with_correlation_id(id);
        }
        self.send(destination, reply).await
    }

    /// Commits what a [`Transacted`](Acknowledge::Transacted) session has sent and received.
    /// Whatever the result, the next transaction begins.
    ///
    /// # Errors
    ///
    /// [`TransactionRolledBack`](crate::ErrorKind::TransactionRolledBack) if one of its sends
    /// failed, or a failover interrupted it.
    /// [`TransactionInDoubt`](crate::ErrorKind::TransactionInDoubt) if the commit was sent and
    /// not answered, or another call on the session ended the transaction first. If the broker
    /// refuses with another kind, its outcome is not known either.
    pub async fn commit(&self) -> Result<()> {
        let reply = self.shared().after_sends(self.key(), |it| it.commit(self.key())).await?;
        reply.await.map(drop)
    }

    /// Discards what a [`Transacted`](Acknowledge::Transacted) session has sent, and delivers
    /// again what it has received, by each consumer's [`RedeliveryPolicy`](crate::RedeliveryPolicy).
    pub async fn rollback(&self) -> Result<()> {
        let reply = self.shared().engine().roll_back(self.key())?;
        reply.await.map(drop)
    }

    /// Delivers again what the session has received and not acknowledged, by each consumer's
    /// [`RedeliveryPolicy`](crate::RedeliveryPolicy). It is for sessions without transactions.
    pub async fn recover(&self) -> Result<()> {
        self.shared().engine().recover(self.key())
    }

    /// Closes it with its producers and consumers, and waits for the broker. An open transaction
    /// is rolled back, and what is not acknowledged goes back to the broker.
    pub async fn close(&self) -> Result<()> {
        self.0.close().await
    }
}
