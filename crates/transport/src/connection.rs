//! The one connection loop. Each turn reads what is there, lets the session handle it, and
//! writes all that is ready at once. There is no task, timer or system call per message.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::time::Sleep;

use crate::{Now, Output, Peer, Session, Status, buffers, pacing};

const MAX_WRITE_SLICES: usize = 64;
/// How long a closing connection may take to write its last bytes. Those may be messages that
/// count as consumed, for a peer that is still working through the ones before.
const LINGER: Duration = Duration::from_secs(30);
const LINGER_AFTER_FAULT: Duration = Duration::from_secs(2);

struct Connection<T> {
    stream: T,
    peer: Peer,
    input: BytesMut,
    output: Output,
    has_input_ended: bool,
    /// The session paused, perhaps with whole frames left in `input`.
    was_paused: bool,
    /// Reading goes on after a write has failed: what the peer had sent may still be there.
    is_write_broken: bool,
    /// TLS may hold back bytes that it has taken.
    may_hold_output: bool,
    is_flush_due: bool,
    timer: Pin<Box<Sleep>>,
}

pub(crate) async fn serve<T, S>(stream: T, peer: Peer, mut session: S)
where
    T: AsyncRead + AsyncWrite + Unpin,
    S: Session,
{
    let mut connection = Connection {
        stream,
        peer,
        input: BytesMut::new(),
        output: Output::default(),
        has_input_ended: false,
        was_paused: false,
        is_write_broken: false,
        may_hold_output: false,
        is_flush_due: false,
        timer: Box::pin(tokio::time::sleep(Duration::MAX)),
    };
    let mut is_first_turn = true;
    let turns = poll_fn(|context| {
        if std::mem::take(&mut is_first_turn) {
            session.advance(Now::read(), context.waker(), &mut connection.output)?;
        }
        buffers::lend(&mut connection.input, &mut connection.output);
        let result = connection.take_turn(&mut session, context);
        buffers::take_back(&mut connection.input, &mut connection.output);
        result
    });
    let mut linger = LINGER;
    if let Err(fault) = turns.await {
        connection.report(fault);
        linger = LINGER_AFTER_FAULT;
    }
    drop(session);
    let _ = tokio::time::timeout(linger, poll_fn(|context| connection.write(context))).await;
}

impl<T: AsyncRead + AsyncWrite + Unpin> Connection<T> {
    fn take_turn<S: Session>(
        &mut self,
        session: &mut S,
        context: &mut Context<'_>,
    ) -> Poll<Result<(), S::Fault>> {
        if std::mem::take(&mut self.is_flush_due) {
            session.flush();
        }
        let now = Now::read();
        let mut has_more = self.read(session, now, context)?;
        session.advance(now, context.waker(), &mut self.output)?;

        let was_backed_up = self.output.is_backed_up();
        let _ = self.write(context);
        has_more |= was_backed_up && !self.output.is_backed_up();

        if self.is_write_broken && session.status() == Status::Paused {
            // The room that it waits for may be held by its own consumers.
            self.input.clear();
            self.end_input(session, Some(io::ErrorKind::BrokenPipe.into()));
        }
        match session.status() {
            Status::Finished => return Poll::Ready(Ok(())),
            Status::Paused => self.was_paused = true,
            Status::Reading => has_more |= self.was_paused,
        }
        self.is_flush_due = session.needs_flush();
        if has_more || self.has_reached(session.deadline(), context) {
            // To the back of the line, behind the thread's other ready connections.
            context.waker().wake_by_ref();
        } else if self.is_flush_due {
            // Also behind those that the sockets report by now, so that they share the flush.
            let _ = pin!(tokio::task::yield_now()).poll(context);
        }
        Poll::Pending
    }

    /// Returns whether there may be more to read at once.
    fn read<S: Session>(
        &mut self,
        session: &mut S,
        now: Now,
        context: &mut Context<'_>,
    ) -> Result<bool, S::Fault> {
        if session.status() == Status::Reading && std::mem::take(&mut self.was_paused) {
            session.receive(now, &mut self.input, &mut self.output)?;
        }
        while !self.has_input_ended && session.status() == Status::Reading {
            // Grows with what has arrived, never with a length that a frame declares.
            self.input.reserve(buffers::READ_BYTES / 2);
            let room_bytes = self.input.capacity() - self.input.len();
            let Poll::Ready(result) = pin!(self.stream.read_buf(&mut self.input)).poll(context)
            else {
                break;
            };
            match result {
                Ok(0) | Err(_) => self.end_input(session, result.err()),
                Ok(count) => {
                    pacing::note(session.receive(now, &mut self.input, &mut self.output)?);
                    // A pause must be noted below, since it may be over before this turn is.
                    if count == room_bytes && session.status() != Status::Paused {
                        return Ok(true);
                    }
                }
            }
        }
        self.was_paused |= session.status() == Status::Paused;
        Ok(false)
    }

    fn end_input<S: Session>(&mut self, session: &mut S, cause: Option<io::Error>) {
        if !std::mem::replace(&mut self.has_input_ended, true)
            && let Some(fault) = session.end_input(&self.input, cause)
        {
            self.report(fault);
        }
    }

    fn write(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while !self.output.is_empty() && !self.is_write_broken {
            self.may_hold_output = true;
            match ready!(self.write_once(context)) {
                Ok(0) | Err(_) => self.is_write_broken = true,
                Ok(count) => self.output.advance(count),
            }
        }
        if self.may_hold_output && !self.is_write_broken {
            self.is_write_broken = ready!(Pin::new(&mut self.stream).poll_flush(context)).is_err();
            self.may_hold_output = false;
        }
        if self.is_write_broken {
            self.output = Output::default();
        }
        Poll::Ready(())
    }

    fn write_once(&mut self, context: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let stream = Pin::new(&mut self.stream);
        if self.output.chunk().len() == self.output.remaining() {
            return stream.poll_write(context, self.output.chunk());
        }
        let mut slices = [IoSlice::new(&[]); MAX_WRITE_SLICES];
        let count = self.output.chunks_vectored(&mut slices);
        stream.poll_write_vectored(context, &slices[..count])
    }

    /// Deadlines mostly move later. The timer is then left to fire early, and is set only then.
    fn has_reached(&mut self, deadline: Option<Instant>, context: &mut Context<'_>) -> bool {
        let Some(deadline) = deadline.map(tokio::time::Instant::from_std) else { return false };
        if !self.timer.is_elapsed() && self.timer.deadline() <= deadline {
            return false;
        }
        self.timer.as_mut().reset(deadline);
        self.timer.as_mut().poll(context).is_ready()
    }

    fn report(&self, fault: impl std::fmt::Display) {
        tracing::warn!("closed the connection from {}: {fault}", self.peer);
    }
}

#[cfg(test)]
mod tests;
