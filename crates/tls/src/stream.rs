//! A stream under TLS, which reads and ends as a socket does.

use std::io::{self, Cursor, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio_rustls::TlsStream;

use crate::explain::explain;
use crate::guests::Guest;

const GULP_BYTES: usize = 64 << 10;
/// Those that a record starts with: a handshake and an alert.
const RECORD_KINDS: [u8; 2] = [0x16, 0x15];

pub trait Socket: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Socket for T {}

/// It holds back up to 64 KiB of what it is given, until it is flushed.
pub struct Secured<T: Socket> {
    stream: Box<TlsStream<Gulping<T>>>,
    /// It came behind data, which is handed over first.
    failure: Option<io::Error>,
}

impl<T: Socket> Secured<T> {
    pub(crate) fn new(stream: impl Into<TlsStream<Gulping<T>>>) -> Self {
        Self { stream: Box::new(stream.into()), failure: None }
    }

    fn check(&self) -> io::Result<()> {
        self.stream.get_ref().0.check()
    }
}

impl<T: Socket> AsyncRead for Secured<T> {
    /// Gives all the records that are there, so that a session handles them as one batch.
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        while self.failure.is_none() && buffer.remaining() > 0 {
            let before = buffer.remaining();
            match Pin::new(&mut self.stream).poll_read(context, buffer) {
                Poll::Pending if before == room => return Poll::Pending,
                Poll::Ready(Ok(())) if buffer.remaining() < before => {}
                // Many clients just close. Every protocol here notices a frame that is cut short.
                Poll::Ready(Err(cause)) if cause.kind() != io::ErrorKind::UnexpectedEof => {
                    self.failure = Some(explain(cause));
                }
                _ => break,
            }
        }
        Poll::Ready(self.failure.take_if(|_| buffer.remaining() == room).map_or(Ok(()), Err))
    }
}

impl<T: Socket> Drop for Secured<T> {
    /// Says goodbye if the socket takes it at once. OpenSSL's clients report an end without.
    fn drop(&mut self) {
        self.stream.get_mut().1.send_close_notify();
        let _ = Pin::new(&mut self.stream).poll_flush(&mut Context::from_waker(Waker::noop()));
    }
}

/// rustls asks for 4 KiB at a time. This spares the system calls, and holds no buffer while idle.
pub(crate) struct Gulping<T> {
    stream: T,
    unread: Cursor<Vec<u8>>,
    pub has_heard: bool,
    /// Once its certificate is revoked, reads and writes fail.
    pub guest: Option<Arc<Guest>>,
}

impl<T> Gulping<T> {
    pub fn new(stream: T) -> Self {
        Self { stream, unread: Cursor::default(), has_heard: false, guest: None }
    }

    fn check(&self) -> io::Result<()> {
        self.guest.as_ref().map_or(Ok(()), |it| it.check())
    }
}

impl<T: Socket> AsyncRead for Gulping<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.guest.iter().for_each(|it| it.wake_at_dismissal(context.waker()));
        self.check()?;
        if self.unread.get_ref().is_empty() {
            let mut gulp = Vec::with_capacity(GULP_BYTES);
            ready!(pin!(self.stream.read_buf(&mut gulp)).poll(context))?;
            if let Some(first) = gulp.first()
                && !std::mem::replace(&mut self.has_heard, true)
                && !RECORD_KINDS.contains(first)
            {
                let problem = "it speaks without TLS, and this side needs it; check the scheme \
                               and the port";
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::InvalidData, problem)));
            }
            self.unread = Cursor::new(gulp);
        }
        ready!(Pin::new(&mut self.unread).poll_read(context, buffer))?;
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            self.unread = Cursor::default();
        }
        Poll::Ready(Ok(()))
    }
}

macro_rules! write_through {
    ($wrapper:ident) => {
        impl<T: Socket> AsyncWrite for $wrapper<T> {
            write_through!(poll_write(bytes: &[u8]) -> usize);
            write_through!(poll_write_vectored(slices: &[IoSlice<'_>]) -> usize);
            write_through!(poll_flush() -> ());
            write_through!(poll_shutdown() -> ());

            fn is_write_vectored(&self) -> bool {
                self.stream.is_write_vectored()
            }
        }
    };
    ($method:ident($($argument:ident: $kind:ty)?) -> $output:ty) => {
        fn $method(
            mut self: Pin<&mut Self>,
            context: &mut Context<'_>,
            $($argument: $kind)?
        ) -> Poll<io::Result<$output>> {
            self.check()?;
            Pin::new(&mut self.stream).$method(context, $($argument)?)
        }
    };
}

write_through!(Secured);
write_through!(Gulping);

pub(crate) async fn handshake_within<T>(
    limit: Duration,
    handshake: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let Ok(result) = tokio::time::timeout(limit, Box::pin(handshake)).await else {
        let problem = format!(
            "it did not finish the TLS handshake within {} ms; check that it speaks TLS, or raise \
             sslHandshakeTimeout",
            limit.as_millis()
        );
        return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
    };
    result.map_err(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof
        | io::ErrorKind::ConnectionReset
        | io::ErrorKind::BrokenPipe => {
            let problem = "it left during the TLS handshake; check that it speaks TLS, and that \
                           each side trusts the other's certificate";
            io::Error::new(io::ErrorKind::ConnectionAborted, problem)
        }
        _ => explain(cause),
    })
}
