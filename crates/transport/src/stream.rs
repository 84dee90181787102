//! A connection's bytes, whatever carries them, and what can be wrapped around them.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Sleep;

/// How much each direction of a [`pipe`] holds.
const PIPE_BYTES: usize = 256 << 10;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for T {}

pub type BoxStream = Box<dyn Stream>;

/// The two ends of a connection within the process.
pub fn pipe() -> (BoxStream, BoxStream) {
    let (one, other) = tokio::io::duplex(PIPE_BYTES);
    (Box::new(one), Box::new(other))
}

/// Sees every byte that passes, in pieces of any size.
pub trait Tap: Send + 'static {
    fn received(&mut self, bytes: &[u8]);
    fn sent(&mut self, bytes: &[u8]);
}

pub fn tap(stream: impl Stream, tap: Box<dyn Tap>) -> BoxStream {
    Box::new(Watched { stream, tap: Some(tap), write_limit: None, stalled: None })
}

/// Fails a stream that takes no byte for `write_limit`.
pub fn limit_writes(stream: impl Stream, write_limit: Option<Duration>) -> BoxStream {
    match write_limit {
        Some(_) => Box::new(Watched { stream, tap: None, write_limit, stalled: None }),
        None => Box::new(stream),
    }
}

struct Watched<T> {
    stream: T,
    tap: Option<Box<dyn Tap>>,
    write_limit: Option<Duration>,
    /// Runs while a write waits. Once it has run out, reads fail too.
    stalled: Option<Pin<Box<Sleep>>>,
}

impl<T> Watched<T> {
    fn check_stall(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        let (Some(timer), Some(limit)) = (&mut self.stalled, self.write_limit) else {
            return Ok(());
        };
        if timer.as_mut().poll(context).is_pending() {
            return Ok(());
        }
        let problem = format!("it took no data for {} ms (soWriteTimeout)", limit.as_millis());
        Err(io::Error::new(io::ErrorKind::TimedOut, problem))
    }
}

impl<T: Stream> AsyncRead for Watched<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.check_stall(context)?;
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if let Some(tap) = &mut self.tap {
            tap.received(&buffer.filled()[start..]);
        }
        Poll::Ready(Ok(()))
    }
}

impl<T: Stream> AsyncWrite for Watched<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Poll::Ready(count) = Pin::new(&mut self.stream).poll_write_vectored(context, slices)?
        else {
            if let (None, Some(limit)) = (&self.stalled, self.write_limit) {
                self.stalled = Some(Box::pin(tokio::time::sleep(limit)));
            }
            // The reader is to hear of it as well.
            self.check_stall(context).inspect_err(|_| context.waker().wake_by_ref())?;
            return Poll::Pending;
        };
        self.stalled = None;
        if let Some(tap) = &mut self.tap {
            let mut left = count;
            for slice in slices {
                let taken = left.min(slice.len());
                tap.sent(&slice[..taken]);
                left -= taken;
            }
        }
        Poll::Ready(Ok(count))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_write_that_stands_still_runs_into_the_limit() {
        let (near, mut far) = pipe();
        let mut near = limit_writes(near, Some(Duration::from_secs(2)));
        let slow_reader = async {
            for _ in 0..4 {
                tokio::time::sleep(Duration::from_secs(1)).await;
                far.read_exact(&mut vec![0; PIPE_BYTES]).await.unwrap();
            }
        };
        let bytes = vec![0; 5 * PIPE_BYTES];
        tokio::join!(near.write_all(&bytes), slow_reader).0.unwrap();

        let error = near.write_all(b"more").await.unwrap_err();
        assert_eq!(error.to_string(), "it took no data for 2000 ms (soWriteTimeout)");
        assert_eq!(near.read_u8().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
