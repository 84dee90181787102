//! Tells a request what becomes of its connection's socket, which hyper keeps to itself.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

#[derive(Clone, Default)]
pub(crate) struct Tap(Arc<Mutex<Wishes>>);

#[derive(Default)]
struct Wishes {
    ends_with_input: bool,
    once_written: Vec<Box<dyn FnOnce() + Send>>,
}

impl Tap {
    /// From now on, a client that closes its sending side has left, and its request is dropped.
    pub fn end_with_input(&self) {
        self.0.lock().ends_with_input = true;
    }

    /// Calls `then` once the socket has taken all that hyper has now, or drops it on a failure.
    pub fn once_written(&self, then: impl FnOnce() + Send + 'static) {
        self.0.lock().once_written.push(Box::new(then));
    }
}

pub(crate) struct Wire<S> {
    socket: S,
    tap: Tap,
    /// It was read in looking for the end of the input.
    early: Option<u8>,
}

impl<S> Wire<S> {
    pub fn new(socket: S, tap: Tap) -> Self {
        Self { socket, tap, early: None }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Wire<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        match self.early.take_if(|_| buffer.remaining() > 0) {
            Some(byte) => buffer.put_slice(&[byte]),
            None => ready!(Pin::new(&mut self.socket).poll_read(context, buffer))?,
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Wire<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    /// Hyper calls it at each of its turns, once its own buffer is empty.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.socket).poll_flush(context))?;
        let (waiting, ends_with_input) = {
            let mut wishes = self.tap.0.lock();
            (std::mem::take(&mut wishes.once_written), wishes.ends_with_input)
        };
        waiting.into_iter().for_each(|then| then());
        if ends_with_input && self.early.is_none() {
            let mut byte = [0];
            let mut buffer = ReadBuf::new(&mut byte);
            if Pin::new(&mut self.socket).poll_read(context, &mut buffer)?.is_ready() {
                self.early = Some(*buffer.filled().first().ok_or(io::ErrorKind::UnexpectedEof)?);
                context.waker().wake_by_ref();
            }
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
