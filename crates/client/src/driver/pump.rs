//! Moves frames between one stream and the engine.

use std::fmt::Display;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use ferrymq_openwire::Liveness;
use ferrymq_openwire::codec::Command;
use ferrymq_transport::{BoxStream, Output};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::Instant;

use super::alarm::Alarm;
use super::frames::Frames;
use super::handshake::Channel;
use crate::engine::{Engine, Link, Shared, Stage};
use crate::{Error, ErrorKind, Result};

/// After these, other tasks get the thread.
const MAX_TURNS: usize = 16;
/// Frames are decoded outside the engine's lock, this many at a time.
const BATCH: usize = 64;

pub(super) struct Pump {
    pub endpoint: usize,
    name: String,
    stream: BoxStream,
    frames: Frames,
    commands: Vec<Command>,
    output: Output,
    needs_flush: bool,
    liveness: Option<Liveness>,
    alarm: Alarm,
}

impl Pump {
    pub fn attach(channel: Channel, shared: &Arc<Shared>) -> Self {
        let Channel { endpoint, name, wire, stream, frames, encoder, agreement, .. } = channel;
        let link = Link::new(encoder, channel.max_outgoing_bytes, wire.max_frame_bytes as usize);
        shared.engine().attach(link, &name);
        Self {
            endpoint,
            name,
            stream,
            frames,
            commands: Vec::new(),
            output: Output::default(),
            needs_flush: false,
            liveness: Liveness::start(&agreement, &wire, Instant::now().into_std()),
            alarm: Alarm::new(),
        }
    }

    /// Returns why the link has ended. It may be cancelled and called again.
    pub async fn run(&mut self, shared: &Shared) -> Error {
        poll_fn(|context| {
            for _ in 0..MAX_TURNS {
                match self.turn(shared, context) {
                    Ok(true) => {}
                    Ok(false) => return Poll::Pending,
                    Err(cause) => return Poll::Ready(cause),
                }
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await
    }

    /// For when there is no more waiting.
    pub fn write_what_fits(&mut self, shared: &Shared) {
        let mut rest = Output::default();
        shared.engine().outbox.swap_output(&mut rest);
        self.output.append(rest);
        let _ = self.poll_write(&mut Context::from_waker(Waker::noop()));
    }

    /// Returns whether there may be more to do at once.
    fn turn(&mut self, shared: &Shared, context: &mut Context<'_>) -> Result<bool> {
        let read = self.frames.poll_fill(&mut self.stream, context);
        let now = Instant::now();
        self.take_frames(shared)?;
        let has_read = read.map_err(|cause| self.lost(cause))?.is_ready();

        let mut engine = shared.engine();
        self.keep_alive(&mut engine, has_read, now)?;
        engine.check_timers(now);
        engine.flush_acks();
        let was_writing = !self.output.is_empty();
        if !was_writing {
            engine.outbox.swap_output(&mut self.output);
        }
        engine.outbox.wake_on_change(context.waker());
        let (alarm, stage) =
            (engine.outbox.alarm(), engine.outbox.link.as_ref().map(|it| it.stage));
        drop(engine);

        if let Some(liveness) = self.liveness.as_mut().filter(|_| !self.output.is_empty()) {
            liveness.spoke(now.into_std());
        }
        let written =
            self.poll_write(context).map_err(|cause| self.salvage(shared, context, cause));
        let is_written = written?.is_ready();
        if is_written
            && !was_writing
            && matches!(stage, Some(Stage::Done(_)))
            && Pin::new(&mut self.stream).poll_shutdown(context).is_ready()
        {
            return Err(Error::closed("connection"));
        }
        let leave_by = match stage {
            Some(Stage::Draining(at) | Stage::Parting(at) | Stage::Done(at)) => Some(at),
            _ => None,
        };
        if leave_by.is_some_and(|at| at <= now) {
            let limit = shared.settings.close_timeout;
            return Err(Error::timeout("answer to the close", limit, "jms.closeTimeout"));
        }
        let liveness = self.liveness.as_ref().map(|it| Instant::from_std(it.deadline()));
        self.alarm.wake_at([alarm, leave_by, liveness].into_iter().flatten().min(), context);
        Ok(has_read || (is_written && was_writing))
    }

    fn take_frames(&mut self, shared: &Shared) -> Result<()> {
        loop {
            let next = self.frames.next().map(|command| command.map(|it| self.commands.push(it)));
            let has_more = matches!(next, Ok(Some(())));
            if !has_more || self.commands.len() == BATCH {
                shared.engine().receive(self.commands.drain(..))?;
            }
            if !has_more {
                return next.map(drop);
            }
        }
    }

    /// Answers may have come just before a write failed, and each spares a caller the doubt.
    fn salvage(&mut self, shared: &Shared, context: &mut Context<'_>, cause: io::Error) -> Error {
        for _ in 0..MAX_TURNS {
            let has_read =
                matches!(self.frames.poll_fill(&mut self.stream, context), Poll::Ready(Ok(())));
            if !has_read || self.take_frames(shared).is_err() {
                break;
            }
        }
        self.lost(cause)
    }

    fn keep_alive(&mut self, engine: &mut Engine, has_read: bool, now: Instant) -> Result<()> {
        let (Some(liveness), now) = (&mut self.liveness, now.into_std()) else { return Ok(()) };
        if has_read {
            liveness.heard(now);
        }
        match liveness.check(now) {
            Ok(None) => {}
            Ok(Some(keep_alive)) => {
                liveness.spoke(now);
                engine.outbox.post_keep_alive(&keep_alive);
            }
            Err(silence) => {
                return Err(self.lost(format_args!(
                    "the broker was silent for {} ms (wireFormat.maxInactivityDuration)",
                    silence.period_ms
                )));
            }
        }
        Ok(())
    }

    fn poll_write(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.output.is_empty() {
            self.needs_flush = true;
            if ready!(pin!(self.stream.write_buf(&mut self.output)).poll(context))? == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
        }
        if self.needs_flush {
            ready!(Pin::new(&mut self.stream).poll_flush(context))?;
            self.needs_flush = false;
        }
        Poll::Ready(Ok(()))
    }

    fn lost(&self, cause: impl Display) -> Error {
        let problem = format_args!("the connection to {} was lost: {cause}", self.name);
        Error::new(ErrorKind::ConnectionLost, problem)
    }
}
