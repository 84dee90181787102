//! Receiving.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use ferrymq_openwire::codec::ConsumerInfo;
use futures_core::Stream;
use tokio::time::{Instant, timeout_at};

use crate::engine::{Engine, Key, Shared};
use crate::error::optional_text;
use crate::membership::Membership;
use crate::{Destination, Error, ErrorKind, Message, RedeliveryPolicy, Result, Session};

/// How much longer than its time limit a receive waits for the answer to its pull.
const PULL_GRACE: Duration = Duration::from_secs(2);
/// As good as for ever, and safe to add to an instant.
const LONGEST_WAIT: Duration = Duration::from_secs(30 * 365 * 24 * 3600);

/// Describes a [`Consumer`]. Await it to open one.
#[derive(Debug)]
#[must_use = "await it to open the consumer"]
pub struct ConsumerBuilder {
    session: Session,
    destination: Destination,
    selector: Option<String>,
    subscription: Option<String>,
    prefetch: Option<u32>,
    redelivery: Option<RedeliveryPolicy>,
    no_local: bool,
    is_exclusive: bool,
    is_retroactive: bool,
    priority: i8,
}

impl ConsumerBuilder {
    pub(crate) fn new(session: Session, destination: Destination) -> Self {
        let settings = &session.shared().settings;
        Self {
            is_exclusive: settings.is_exclusive,
            is_retroactive: settings.is_retroactive,
            session,
            destination,
            selector: None,
            subscription: None,
            prefetch: None,
            redelivery: None,
            no_local: false,
            priority: 0,
        }
    }

    /// Receives only the messages that match a JMS selector.
    pub fn selector(self, selector: impl Into<String>) -> Self {
        Self { selector: Some(selector.into()), ..self }
    }

    /// How many messages the broker may send ahead. With 0, each receive asks for one.
    pub fn prefetch(self, messages: u32) -> Self {
        Self { prefetch: Some(messages), ..self }
    }

    /// Subscribes to a topic under this name, so that the broker keeps its messages while there
    /// is no consumer. The connection needs a [client id](crate::ConnectionFactory::client_id).
    pub fn durable(self, name: impl Into<String>) -> Self {
        Self { subscription: Some(name.into()), ..self }
    }

    /// Leaves out what this connection itself sends to the topic.
    pub fn no_local(self) -> Self {
        Self { no_local: true, ..self }
    }

    /// Asks to be the only consumer that the queue delivers to.
    pub fn exclusive(self) -> Self {
        Self { is_exclusive: true, ..self }
    }

    /// Asks for the topic's recent messages, as far as the broker keeps them.
    pub fn retroactive(self) -> Self {
        Self { is_retroactive: true, ..self }
    }

    /// A queue delivers to the consumers of the highest priority that have room. The default is 0.
    pub fn priority(self, priority: i8) -> Self {
        Self { priority, ..self }
    }

    /// Replaces the connection's policy.
    pub fn redelivery_policy(self, policy: RedeliveryPolicy) -> Self {
        Self { redelivery: Some(policy), ..self }
    }

    pub(crate) async fn open(self, is_browser: bool) -> Result<Consumer> {
        let (info, session) = (self.describe(is_browser)?, self.session);
        let policy =
            self.redelivery.unwrap_or_else(|| session.shared().settings.redelivery.clone());
        let open = |engine: &mut Engine| engine.open_consumer(session.key(), info, policy);
        let membership = Membership::confirmed(session.connection(), open).await?;
        Ok(Consumer { membership, has_ended: false, _session: session })
    }

    fn describe(&self, is_browser: bool) -> Result<ConsumerInfo> {
        let settings = &self.session.shared().settings;
        let (is_queue, is_durable) = (self.destination.is_queue(), self.subscription.is_some());
        if is_browser && !is_queue {
            return Err(Error::invalid("a topic cannot be browsed; browse a queue"));
        } else if is_durable && (is_queue || self.destination.is_temporary()) {
            return Err(Error::invalid(
                "a durable subscription needs a topic that is not temporary",
            ));
        } else if is_durable && settings.client_id.is_none() {
            return Err(Error::illegal_state(
                "a durable subscription needs a client id; set one on the connection factory",
            ));
        }
        let prefetch = self.prefetch.unwrap_or(match (is_browser, is_queue, is_durable) {
            (true, ..) => settings.prefetch.browser,
            (_, true, _) => settings.prefetch.queue,
            (.., true) => settings.prefetch.durable,
            _ => settings.prefetch.topic,
        });
        let selector = self.selector.as_deref().filter(|text| !text.trim().is_empty());
        Ok(ConsumerInfo {
            is_browser,
            destination: Some(self.destination.to_wire()?),
            // To a browser, the empty answer to a pull would look like the end.
            prefetch: prefetch.clamp(is_browser.into(), i32::MAX as u32) as i32,
            max_pending: settings.prefetch.max_pending,
            dispatch_async: settings.dispatches_async,
            selector: optional_text("selector", selector)?,
            subscription_name: optional_text("subscription's name", self.subscription.as_deref())?,
            no_local: self.no_local,
            is_exclusive: self.is_exclusive && !is_browser,
            is_retroactive: self.is_retroactive,
            priority: self.priority,
            ..ConsumerInfo::default()
        })
    }
}

impl IntoFuture for ConsumerBuilder {
    type Output = Result<Consumer>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.open(false))
    }
}

/// Receives from a queue or a topic.
///
/// As a [`Stream`] it ends when it is closed, or after the error that ended it. Dropping it gives
/// its prefetched messages back, and they do not count as delivered.
#[derive(Debug)]
pub struct Consumer {
    membership: Membership,
    has_ended: bool,
    _session: Session,
}

impl Consumer {
    /// Waits for the next message. If it is cancelled, no message is lost.
    ///
    /// # Errors
    ///
    /// After [`UnreadableMessage`](ErrorKind::UnreadableMessage), that message has gone to the
    /// dead-letter queue, and the consumer goes on.
    pub async fn receive(&mut self) -> Result<Message> {
        let message = poll_fn(|context| self.poll_receive(context)).await?;
        message.ok_or_else(|| Error::closed("consumer"))
    }

    /// Like [`receive`](Self::receive), and gives `None` if no message comes within `limit`.
    pub async fn receive_timeout(&mut self, limit: Duration) -> Result<Option<Message>> {
        let deadline = Instant::now() + limit.min(LONGEST_WAIT);
        // Outside the timer, which would take a task that only has to yield for one without a message.
        tokio::task::coop::consume_budget().await;
        let Membership { connection, key } = &self.membership;
        let shared = connection.shared();
        let take = |waker: &Waker| shared.engine().take(*key, waker, Some(deadline), shared);
        if let Poll::Ready(taken) = take(Waker::noop()) {
            return taken;
        }
        // A broker that is pulled from keeps the time, so that no message is left waiting here.
        let grace = if shared.engine().is_pulling(*key) { PULL_GRACE } else { Duration::ZERO };
        timeout_at(deadline + grace, poll_fn(|context| take(context.waker())))
            .await
            .unwrap_or(Ok(None))
    }

    /// Closes it, and waits until the broker has its acknowledgements and has taken the other
    /// messages back. If it has received in an open transaction, that happens at its end.
    pub async fn close(self) -> Result<()> {
        self.membership.close().await
    }

    /// `None` is the end of a browse.
    fn poll_receive(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Message>>> {
        // A loop over prefetched messages would keep the connection's task from acknowledging.
        let budget = ready!(tokio::task::coop::poll_proceed(context));
        let shared = self.membership.shared();
        let taken =
            ready!(shared.engine().take(self.membership.key, context.waker(), None, shared));
        budget.made_progress();
        Poll::Ready(taken)
    }
}

impl Stream for Consumer {
    type Item = Result<Message>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.has_ended {
            return Poll::Ready(None);
        }
        let item = ready!(self.poll_receive(context)).transpose();
        let kind = item.as_ref().and_then(|item| item.as_ref().err()).map(Error::kind);
        let is_passing =
            |kind| matches!(kind, ErrorKind::UnreadableMessage | ErrorKind::IllegalState);
        self.has_ended = item.is_none() || kind.is_some_and(|kind| !is_passing(kind));
        Poll::Ready(item.filter(|_| kind != Some(ErrorKind::Closed)))
    }
}

/// Lets a message acknowledge itself. It keeps neither its consumer nor its connection open.
#[derive(Clone)]
pub(crate) struct Receipt {
    pub shared: Arc<Shared>,
    pub consumer: Key,
    pub number: u64,
}

impl Receipt {
    pub async fn acknowledge(&self) -> Result<()> {
        let reply = self.shared.engine().acknowledge(self.consumer, self.number)?;
        reply.await.map(drop)
    }
}

impl fmt::Debug for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receipt").finish_non_exhaustive()
    }
}
