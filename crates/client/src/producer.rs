//! Sending.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use ferrymq_openwire::codec::{WireDestination, WireMessage};
use tokio::time::Instant;

use crate::engine::{Engine, Key, Reply, Shared};
use crate::membership::Membership;
use crate::{Destination, ErrorKind, Message, MessageId, Result, Session};

/// Sends to one destination. Tasks may share it.
///
/// Dropping it closes it once its sends are confirmed.
///
/// ```no_run
/// use ferrymq_client::Message;
///
/// # async fn example(producer: ferrymq_client::Producer) -> ferrymq_client::Result<()> {
/// let mut confirmations = Vec::new();
/// for number in 0..10_000 {
///     confirmations.push(producer.send_pipelined(Message::text(number.to_string())).await?);
/// }
/// for confirmation in confirmations {
///     confirmation.await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Producer {
    membership: Membership,
    destination: WireDestination,
    _session: Session,
}

impl Producer {
    pub(crate) async fn open(session: &Session, destination: Destination) -> Result<Self> {
        let destination = destination.to_wire()?;
        let open = |it: &mut Engine| it.open_producer(session.key(), Some(destination.clone()));
        let membership = Membership::confirmed(session.connection(), open).await?;
        Ok(Self { membership, destination, _session: session.clone() })
    }

    /// Sends, and waits for the broker to confirm. A persistent message is then stored.
    ///
    /// In a transaction it is the commit that says whether the message was sent.
    pub async fn send(&self, message: Message) -> Result<MessageId> {
        self.send_pipelined(message).await?.await
    }

    /// Sends without waiting for the broker, and gives a future for its answer. Messages keep
    /// their order.
    ///
    /// It waits while the producer has 1,024 messages or 4 MiB (`jms.producerWindowSize`)
    /// unconfirmed. If it is cancelled, the message has not been sent.
    pub async fn send_pipelined(&self, message: Message) -> Result<Confirmation> {
        self.send_stamped(message, |_| {}).await
    }

    pub(crate) async fn send_stamped(
        &self,
        message: Message,
        stamp: impl FnMut(&mut WireMessage),
    ) -> Result<Confirmation> {
        let Membership { connection, key } = &self.membership;
        enqueue(connection.shared(), *key, self.destination.clone(), message, stamp).await
    }

    /// Waits until its sends are answered, and closes it.
    pub async fn close(self) -> Result<()> {
        self.membership.close().await
    }
}

/// `stamp` sees the message once it has its id, and before it leaves.
pub(crate) async fn enqueue(
    shared: &Shared,
    producer: Key,
    destination: WireDestination,
    message: Message,
    mut stamp: impl FnMut(&mut WireMessage),
) -> Result<Confirmation> {
    // A loop of sends that never wait would keep the connection's task from writing them.
    tokio::task::coop::consume_budget().await;
    let mut wire = message.into_wire(&shared.settings)?;
    wire.destination = Some(destination);
    let (mut unsent, started) = (Some(wire), Instant::now());
    let limit = shared.settings.send_timeout.map(|limit| (limit, "jms.sendTimeout"));
    let send = |it: &mut Engine| it.send(producer, &mut unsent, started, &mut stamp).transpose();
    let (id, reply) =
        shared.until_within(limit, "room to send", send).await.inspect_err(|error| {
            if error.kind() == ErrorKind::Timeout {
                shared.engine().miss_send(producer, error);
            }
        })?;
    Ok(Confirmation { id: MessageId(id), reply })
}

/// The broker's answer to one pipelined send. Dropping it does not stop the send.
#[derive(Debug)]
#[must_use = "without it, a send that the broker refuses goes unnoticed"]
pub struct Confirmation {
    id: MessageId,
    reply: Reply,
}

impl Future for Confirmation {
    type Output = Result<MessageId>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let answer = ready!(Pin::new(&mut self.reply).poll(context));
        Poll::Ready(answer.map(|_| self.id.clone()))
    }
}
