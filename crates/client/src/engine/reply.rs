//! The broker's answer to a request, on its way to the caller.

use std::pin::Pin;
use std::task::{Context, Poll};

use ferrymq_openwire::codec::XaTransactionId;
use tokio::sync::oneshot;

use crate::{Error, Result};

#[derive(Debug)]
pub(crate) enum Answer {
    Done,
    Number(i32),
    Branches(Vec<XaTransactionId>),
}

/// Dropping it changes nothing about the request. Without a channel it has already succeeded.
#[derive(Debug)]
pub(crate) struct Reply(Option<oneshot::Receiver<Result<Answer>>>);

impl Reply {
    pub const DONE: Self = Self(None);

    pub(super) fn channel() -> (oneshot::Sender<Result<Answer>>, Self) {
        let (sender, receiver) = oneshot::channel();
        (sender, Self(Some(receiver)))
    }
}

impl Future for Reply {
    type Output = Result<Answer>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(receiver) = &mut self.0 else { return Poll::Ready(Ok(Answer::Done)) };
        let answer = Pin::new(receiver).poll(context);
        answer.map(|answer| answer.unwrap_or_else(|_| Err(Error::closed("connection"))))
    }
}
