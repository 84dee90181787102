//! Moves one link's bytes between the socket and the local side, and keeps its time.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::{Buf, Bytes, BytesMut};
use ferrymq_transport::{BoxStream, LoginState, Output, pipe};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::UdpSocket;
use tokio::sync::mpsc;
use tokio::time::Sleep;

use crate::ending::Ending;
use crate::link::{LINGER, Link};
use crate::socket;

/// A driver takes them all on each turn, so whoever reads the socket never waits for long.
const QUEUED_DATAGRAMS: usize = 128;
/// No more is read from the local side while this much waits. It exceeds any datagram.
const INPUT_BYTES: usize = 64 << 10;
const READ_BYTES: usize = 8 << 10;
/// A connection that holds less is not to blame for a spent budget.
const BLAMELESS_BYTES: usize = 64 << 10;
/// For a client that has yet to log in.
const MAX_EARLY_BYTES: usize = 256 << 10;

/// The bound on what all links of one socket hold together.
pub(crate) struct Budget {
    limit_bytes: usize,
    used_bytes: AtomicUsize,
}

impl Budget {
    pub fn new(limit_bytes: usize) -> Arc<Self> {
        Arc::new(Self { limit_bytes, used_bytes: AtomicUsize::new(0) })
    }
}

struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Share {
    /// Returns false if it grew beyond the budget.
    fn resize(&mut self, bytes: usize) -> bool {
        let Budget { limit_bytes, used_bytes } = &*self.budget;
        let before = std::mem::replace(&mut self.bytes, bytes);
        if bytes <= before {
            used_bytes.fetch_sub(before - bytes, Ordering::Relaxed);
            return true;
        }
        let others = used_bytes.fetch_add(bytes - before, Ordering::Relaxed) - before;
        bytes <= BLAMELESS_BYTES || others + bytes <= *limit_bytes
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.resize(0);
    }
}

pub(crate) struct Driver {
    link: Link,
    socket: Arc<UdpSocket>,
    peer: SocketAddr,
    arrivals: mpsc::Receiver<Bytes>,
    local: BoxStream,
    input: BytesMut,
    has_input_ended: bool,
    share: Share,
    pub login: LoginState,
    failure: Arc<OnceLock<Ending>>,
}

impl Driver {
    /// Also gives the way in for the peer's datagrams, and the local side's stream.
    pub fn new(
        link: Link,
        socket: Arc<UdpSocket>,
        peer: SocketAddr,
        budget: Arc<Budget>,
    ) -> (Self, mpsc::Sender<Bytes>, BoxStream) {
        let (inlet, arrivals) = mpsc::channel(QUEUED_DATAGRAMS);
        let (local, pipe) = pipe();
        let failure = Arc::default();
        let stream = Box::new(LocalEnd { pipe, failure: Arc::clone(&failure) });
        let (input, share) = (BytesMut::new(), Share { budget, bytes: 0 });
        let (has_input_ended, login) = (false, LoginState::default());
        let it = Self {
            link,
            socket,
            peer,
            arrivals,
            local,
            input,
            has_input_ended,
            share,
            login,
            failure,
        };
        (it, inlet, stream)
    }

    pub async fn run(mut self) {
        let mut timer = pin!(tokio::time::sleep_until(self.link.deadline().into()));
        let ending = poll_fn(|context| match self.take_turn(context, timer.as_mut()) {
            Ok(()) => Poll::Pending,
            Err(ending) => Poll::Ready(ending),
        });
        let ending = ending.await;
        self.link.say_goodbye(&ending);
        self.send_datagrams();
        drop(self.arrivals);
        // What has arrived in order is good, whatever came after it.
        let rest = self.local.write_all_buf(&mut self.link.deliveries);
        if ending.is_failure() {
            let _ = self.failure.set(ending);
        }
        let _ = tokio::time::timeout(LINGER, rest).await;
    }

    fn take_turn(
        &mut self,
        context: &mut Context<'_>,
        mut timer: Pin<&mut Sleep>,
    ) -> Result<(), Ending> {
        let (now, mut arrived) = (Instant::now(), Vec::new());
        let _ = self.arrivals.poll_recv_many(context, &mut arrived, QUEUED_DATAGRAMS);
        let mut has_more = !arrived.is_empty();
        arrived.iter().try_for_each(|datagram| self.link.receive(now, datagram))?;
        self.write_local(context);
        has_more |= self.read_local(now, context);

        let before = (self.input.len(), self.link.deliveries.remaining());
        self.link.advance(now, &mut self.input)?;
        has_more |= before != (self.input.len(), self.link.deliveries.remaining());
        self.send_datagrams();
        if !self.share.resize(self.link.held_bytes()) {
            return Err(Ending::Overrun(self.link.held_bytes()));
        } else if self.login.is_awaited() && self.link.held_bytes() > MAX_EARLY_BYTES {
            return Err(Ending::NoLogin(MAX_EARLY_BYTES));
        }

        timer.as_mut().reset(self.link.deadline().into());
        if has_more || timer.poll(context).is_ready() {
            context.waker().wake_by_ref();
        }
        Ok(())
    }

    fn write_local(&mut self, context: &mut Context<'_>) {
        let deliveries = &mut self.link.deliveries;
        while !deliveries.is_empty() {
            match Pin::new(&mut self.local).poll_write(context, deliveries.chunk()) {
                Poll::Ready(Ok(count)) => deliveries.advance(count),
                Poll::Ready(Err(_)) => break,
                Poll::Pending => return,
            }
        }
        // Gives back the memory of a burst.
        *deliveries = Output::default();
    }

    /// Returns whether it read anything.
    fn read_local(&mut self, now: Instant, context: &mut Context<'_>) -> bool {
        if self.has_input_ended || self.input.len() >= INPUT_BYTES {
            return false;
        }
        self.input.reserve(READ_BYTES);
        let Poll::Ready(result) = pin!(self.local.read_buf(&mut self.input)).poll(context) else {
            return false;
        };
        if !matches!(result, Ok(1..)) {
            self.has_input_ended = true;
            self.link.end_input(now);
        }
        true
    }

    fn send_datagrams(&mut self) {
        for datagram in self.link.outgoing.drain(..) {
            socket::send(&self.socket, &datagram, self.peer);
        }
    }
}

/// A pipe that ends with the reason, if the connection has failed.
struct LocalEnd {
    pipe: BoxStream,
    failure: Arc<OnceLock<Ending>>,
}

impl LocalEnd {
    fn failure(&self) -> Option<io::Error> {
        self.failure.get().cloned().map(io::Error::from)
    }
}

impl AsyncRead for LocalEnd {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        ready!(Pin::new(&mut self.pipe).poll_read(context, buffer))?;
        let has_ended = room > 0 && buffer.remaining() == room;
        Poll::Ready(has_ended.then(|| self.failure()).flatten().map_or(Ok(()), Err))
    }
}

impl AsyncWrite for LocalEnd {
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
        let written = Pin::new(&mut self.pipe).poll_write_vectored(context, slices);
        written.map_err(|broken| self.failure().unwrap_or(broken))
    }

    fn is_write_vectored(&self) -> bool {
        self.pipe.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.pipe).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.pipe).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_refuses_only_large_shares_until_one_is_dropped() {
        let budget = Budget::new(1 << 20);
        let [mut first, mut second] = [(); 2].map(|()| Share { budget: budget.clone(), bytes: 0 });
        assert!(first.resize(1 << 20));
        assert!(second.resize(BLAMELESS_BYTES));
        assert!(!second.resize(BLAMELESS_BYTES + 1));

        drop(first);
        assert!(second.resize(1 << 20));
    }
}
