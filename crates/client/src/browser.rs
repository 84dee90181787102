//! Looking at a queue without taking from it.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

use crate::{Consumer, ConsumerBuilder, Message, Result};

/// Describes a [`Browser`]. Await it to open one.
#[derive(Debug)]
#[must_use = "await it to open the browser"]
pub struct BrowserBuilder(pub(crate) ConsumerBuilder);

impl BrowserBuilder {
    /// Shows only the messages that match a JMS selector.
    pub fn selector(self, selector: impl Into<String>) -> Self {
        Self(self.0.selector(selector))
    }

    /// How many messages the broker may send ahead, at least 1.
    pub fn prefetch(self, messages: u32) -> Self {
        Self(self.0.prefetch(messages))
    }
}

impl IntoFuture for BrowserBuilder {
    type Output = Result<Browser>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.0.open(true).await.map(Browser) })
    }
}

/// Copies of a queue's messages, as a [`Stream`] that ends after the last.
///
/// ```no_run
/// # async fn example(session: ferrymq_client::Session) -> ferrymq_client::Result<()> {
/// let mut browser = session.browser(ferrymq_client::Destination::queue("orders")).await?;
/// while let Some(message) = browser.next().await {
///     println!("{:?}", message?.body());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Browser(Consumer);

impl Browser {
    /// The next message, or `None` after the last.
    ///
    /// A failover ends the browse with [`Interrupted`](crate::ErrorKind::Interrupted).
    pub async fn next(&mut self) -> Option<Result<Message>> {
        poll_fn(|context| Pin::new(&mut self.0).poll_next(context)).await
    }
}

impl Stream for Browser {
    type Item = Result<Message>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        Pin::new(&mut self.0).poll_next(context)
    }
}
