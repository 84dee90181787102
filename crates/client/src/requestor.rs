//! Request and reply.

use std::collections::HashMap;
use std::time::Duration;

use ferrymq_openwire::codec::WireMessage;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{
    Connection, Consumer, Destination, Error, ErrorKind, Message, MessageId, Producer, Result,
    TemporaryDestination,
};

type Waiting = Mutex<HashMap<String, oneshot::Sender<Message>>>;

/// Sends requests to one destination, and gives each its reply. Tasks may share it.
///
/// The other side answers with [`Session::reply`](crate::Session::reply). In Java it sends to
/// `JMSReplyTo`, with the request's correlation id or message id as the correlation id.
///
/// ```no_run
/// use std::time::Duration;
///
/// use ferrymq_client::{Destination, Message};
///
/// # async fn example(connection: ferrymq_client::Connection) -> ferrymq_client::Result<()> {
/// let prices = connection.requestor(Destination::queue("prices")).await?;
/// let reply = prices.request(Message::text("anchor"), Duration::from_secs(5)).await?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Requestor {
    producer: Producer,
    /// Whichever request holds it receives for all.
    consumer: tokio::sync::Mutex<Consumer>,
    replies: TemporaryDestination,
    waiting: Waiting,
}

impl Requestor {
    pub(crate) async fn open(connection: &Connection, destination: Destination) -> Result<Self> {
        let (session, replies) = (connection.session().await?, connection.temporary_queue().await?);
        let producer = session.producer(destination).await?;
        let consumer = session.consumer(&replies).await?.into();
        Ok(Self { producer, consumer, replies, waiting: Waiting::default() })
    }

    /// Sends `request`, with its reply-to and correlation id replaced, and waits for the reply.
    /// One that comes after `limit` is discarded.
    pub async fn request(&self, request: Message, limit: Duration) -> Result<Message> {
        let late = |_| Error::timeout("reply", limit, "the request's time limit");
        tokio::time::timeout(limit, self.exchange(request)).await.map_err(late)?
    }

    async fn exchange(&self, request: Message) -> Result<Message> {
        let (sender, reply) = oneshot::channel();
        let (mut sender, mut entry) = (Some(sender), Entry { waiting: &self.waiting, id: None });
        // With the message id as the correlation id, both conventions for a reply come to the same.
        let stamp = |wire: &mut WireMessage| {
            let id = MessageId(wire.id.clone().unwrap_or_default()).to_string();
            wire.correlation_id = Some(id.as_str().into());
            self.waiting.lock().extend(sender.take().map(|sender| (id.clone(), sender)));
            entry.id = Some(id);
        };
        self.producer.send_stamped(request.with_reply_to(&self.replies), stamp).await?.await?;
        tokio::select! {
            biased;
            Ok(reply) = reply => Ok(reply),
            error = self.hand_out_replies() => Err(error),
        }
    }

    async fn hand_out_replies(&self) -> Error {
        let mut consumer = self.consumer.lock().await;
        loop {
            match consumer.receive().await {
                Ok(reply) => {
                    let sender =
                        reply.correlation_id().and_then(|id| self.waiting.lock().remove(id));
                    if let Some(sender) = sender {
                        // Its request may have been cancelled just now.
                        let _ = sender.send(reply);
                    }
                }
                Err(error) if error.kind() == ErrorKind::UnreadableMessage => {
                    tracing::warn!("{error}")
                }
                Err(error) => return error,
            }
        }
    }
}

/// Forgets a request however it ends.
struct Entry<'a> {
    waiting: &'a Waiting,
    id: Option<String>,
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        if let Some(id) = &self.id {
            self.waiting.lock().remove(id);
        }
    }
}
