//! The client's end of the pipe, which owns the tunnel's task and reports how it ended.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use ferrymq_transport::BoxStream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

pub struct Tunnelled {
    pipe: BoxStream,
    /// Reading and writing may be done by two tasks, so each waits on a signal of its own.
    read_end: End,
    write_end: End,
    _task: JoinSet<()>,
}

type Failure = Option<(io::ErrorKind, String)>;

enum End {
    Awaited(oneshot::Receiver<Failure>),
    Known(Failure),
}

impl End {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Self::Awaited(signal) = self {
            *self = Self::Known(ready!(Pin::new(signal).poll(context)).unwrap_or_default());
        }
        Poll::Ready(match self {
            Self::Known(Some((kind, problem))) => Err(io::Error::new(*kind, problem.clone())),
            _ => Ok(()),
        })
    }
}

impl Tunnelled {
    /// `tunnel` holds the other end of `pipe`.
    pub fn start(
        pipe: BoxStream,
        tunnel: impl Future<Output = io::Result<()>> + Send + 'static,
    ) -> Self {
        let ((to_reader, read_end), (to_writer, write_end)) =
            (oneshot::channel(), oneshot::channel());
        let mut task = JoinSet::new();
        task.spawn(async move {
            let failure = tunnel.await.err().map(|it| (it.kind(), it.to_string()));
            let _stream_may_be_gone = (to_reader.send(failure.clone()), to_writer.send(failure));
        });
        let (read_end, write_end) = (End::Awaited(read_end), End::Awaited(write_end));
        Self { pipe, read_end, write_end, _task: task }
    }
}

impl AsyncRead for Tunnelled {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room_bytes = buffer.remaining();
        ready!(Pin::new(&mut self.pipe).poll_read(context, buffer))?;
        if room_bytes > 0 && buffer.remaining() == room_bytes {
            return self.read_end.poll(context);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Tunnelled {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.pipe).poll_write(context, bytes));
        if written.is_err() {
            ready!(self.write_end.poll(context))?;
        }
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.pipe).poll_flush(context)
    }

    /// Waits until all that was written has been posted, since dropping the stream would lose it.
    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.pipe).poll_shutdown(context))?;
        self.write_end.poll(context)
    }
}
