//! One connection: the handshake, and then the inner session between frames.

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use ferrymq_transport::{AnySession, Now, Output, Received, Session, Status};

use crate::fault::Fault;
use crate::frames::{self, Control, Reader};
use crate::{WebSocketSettings, handshake};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);
const NORMAL_CLOSURE: u16 = 1000;

/// The protocol for the subprotocols that a client offers.
pub struct Choice {
    /// One of those offered. It is `None` only if none was.
    pub subprotocol: Option<String>,
    /// Whether a frame that is UTF-8 goes out as a text message. If not, none may come in either.
    pub prefers_text: bool,
    pub session: AnySession,
}

/// The error says what the port serves instead.
type Choose = Box<dyn Fn(&[String]) -> Result<Choice, String> + Send>;

pub struct WebSocket {
    settings: Arc<WebSocketSettings>,
    phase: Phase,
}

enum Phase {
    Opening { choose: Choose, deadline: Option<Instant> },
    Open(Box<Open>),
    Gone,
}

struct Open {
    inner: AnySession,
    prefers_text: bool,
    reader: Reader,
    data: BytesMut,
    pending: Output,
    is_within_message: bool,
    /// Only the latest ping is answered, so a peer that does not read cannot pile answers up.
    ping: Option<Bytes>,
    heard_at: Instant,
    has_input_ended: bool,
    has_closed: bool,
}

impl WebSocket {
    pub fn new(
        settings: Arc<WebSocketSettings>,
        choose: impl Fn(&[String]) -> Result<Choice, String> + Send + 'static,
    ) -> Self {
        Self { settings, phase: Phase::Opening { choose: Box::new(choose), deadline: None } }
    }

    fn shake_hands(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<(), Fault> {
        let Phase::Opening { choose, .. } = &self.phase else { return Ok(()) };
        let Some(request) = handshake::read(input, &self.settings)? else { return Ok(()) };
        let refuse = |cause| Fault::Refused(handshake::BAD_REQUEST, cause);
        let Choice { subprotocol, prefers_text, session } =
            choose(&request.subprotocols).map_err(refuse)?;
        handshake::accept(&request, subprotocol.as_deref(), output);
        let mut open = Box::new(Open {
            inner: session,
            prefers_text,
            reader: Reader::new(prefers_text),
            data: BytesMut::new(),
            pending: Output::framed(),
            is_within_message: false,
            ping: None,
            heard_at: now.instant,
            has_input_ended: false,
            has_closed: false,
        });
        // It gets the connection's waker later in this turn.
        let started = open.inner.advance(now, Waker::noop(), &mut open.pending);
        self.phase = Phase::Open(open);
        started.map_err(Fault::Inner)
    }

    /// Says the last words that the phase has for a fault.
    fn conclude<T>(&mut self, outcome: Result<T, Fault>, output: &mut Output) -> Result<T, Fault> {
        match (&outcome, &mut self.phase) {
            (Err(Fault::Refused(status, cause)), _) => handshake::refuse(status, cause, output),
            (Err(fault), Phase::Open(open)) => open.close(fault.close_code(), output),
            (Ok(_), Phase::Open(open)) if open.inner.status() == Status::Finished => {
                open.close(NORMAL_CLOSURE, output);
            }
            _ => {}
        }
        outcome
    }
}

impl Open {
    fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        settings: &WebSocketSettings,
    ) -> Result<Received, Fault> {
        self.heard_at = now.instant;
        let mut is_closing = Ok(false);
        while !self.has_input_ended && matches!(is_closing, Ok(false)) {
            match self.reader.read(input, &mut self.data, settings) {
                Ok(None) => break,
                Ok(Some(Control { opcode: frames::PING, payload })) => self.ping = Some(payload),
                Ok(Some(Control { opcode, .. })) => is_closing = Ok(opcode == frames::CLOSE),
                Err(fault) => is_closing = Err(fault),
            }
        }
        // What came before a fault or a close still counts.
        let received = self.feed(now)?;
        self.has_input_ended |= is_closing?;
        if self.has_input_ended {
            input.clear();
            if self.inner.status() == Status::Reading {
                self.inner
                    .end_input(&std::mem::take(&mut self.data), None)
                    .map_or(Ok(()), |it| Err(Fault::Inner(it)))?;
            }
        }
        Ok(received)
    }

    fn feed(&mut self, now: Now) -> Result<Received, Fault> {
        if self.inner.status() != Status::Reading {
            return Ok(Received::default());
        }
        let received = self.inner.receive(now, &mut self.data, &mut self.pending);
        if self.data.is_empty() {
            // An idle connection holds no buffer.
            self.data = BytesMut::new();
        }
        received.map_err(Fault::Inner)
    }

    /// What stays behind makes the inner session's own output back up.
    fn pass_on(&mut self, output: &mut Output, is_final: bool) {
        if let Some(ping) = self.ping.take_if(|_| !output.is_backed_up()) {
            frames::write(frames::PONG, true, &ping, output);
        }
        while (is_final || !output.is_backed_up())
            && let Some((payload, has_ended)) = self.pending.take_frame()
        {
            let opcode = match std::mem::replace(&mut self.is_within_message, !has_ended) {
                true => frames::CONTINUATION,
                false if has_ended && self.prefers_text && str::from_utf8(&payload).is_ok() => {
                    frames::TEXT
                }
                false => frames::BINARY,
            };
            frames::write(opcode, has_ended, &payload, output);
        }
        if self.pending.is_empty() && !self.is_within_message {
            self.pending = Output::framed();
        }
    }

    fn close(&mut self, code: u16, output: &mut Output) {
        if !std::mem::replace(&mut self.has_closed, true) {
            self.pass_on(output, true);
            frames::write(
                frames::CLOSE,
                true,
                &Bytes::copy_from_slice(&code.to_be_bytes()),
                output,
            );
        }
    }

    fn advance(
        &mut self,
        now: Now,
        waker: &Waker,
        output: &mut Output,
        idle_limit: Option<Duration>,
    ) -> Result<(), Fault> {
        self.pass_on(output, false);
        let was_paused = self.inner.status() == Status::Paused;
        // A frame is passed on whole, however large, and its memory is the inner session's to count.
        self.pending.set_outlet_backed_up(output.is_backed_up());
        self.inner.advance(now, waker, &mut self.pending).map_err(Fault::Inner)?;
        self.pending.set_outlet_backed_up(false);
        let was_backed_up = self.pending.is_backed_up();
        self.pass_on(output, false);
        if was_backed_up && !self.pending.is_backed_up() {
            waker.wake_by_ref();
        }
        if was_paused {
            // The silence is the broker's own doing.
            self.heard_at = now.instant;
        }
        let has_run_out = |limit: &Duration| now.instant >= self.heard_at + *limit;
        idle_limit.filter(has_run_out).map_or(Ok(()), |limit| Err(Fault::Idle(limit)))
    }
}

impl Session for WebSocket {
    type Fault = Fault;

    fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Fault> {
        let received = self.shake_hands(now, input, output).and_then(|()| match &mut self.phase {
            Phase::Open(open) => open.receive(now, input, &self.settings),
            _ => Ok(Received::default()),
        });
        self.conclude(received, output)
    }

    fn end_input(&mut self, _: &[u8], cause: Option<io::Error>) -> Option<Fault> {
        let Phase::Open(open) = &mut self.phase else {
            self.phase = Phase::Gone;
            return None;
        };
        let is_news = !std::mem::replace(&mut open.has_input_ended, true)
            || open.inner.status() == Status::Paused;
        is_news.then(|| open.inner.end_input(&open.data, cause))?.map(Fault::Inner)
    }

    fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), Fault> {
        let outcome = match &mut self.phase {
            Phase::Open(open) => open.advance(now, waker, output, self.settings.idle_limit),
            Phase::Opening { deadline, .. } => {
                let is_late = now.instant >= *deadline.get_or_insert(now.instant + HANDSHAKE_LIMIT);
                if is_late { Err(Fault::NoHandshake(HANDSHAKE_LIMIT)) } else { Ok(()) }
            }
            Phase::Gone => Ok(()),
        };
        self.conclude(outcome, output)
    }

    fn status(&self) -> Status {
        match &self.phase {
            Phase::Opening { .. } => Status::Reading,
            Phase::Open(open) => open.inner.status(),
            Phase::Gone => Status::Finished,
        }
    }

    fn deadline(&self) -> Option<Instant> {
        match &self.phase {
            Phase::Opening { deadline, .. } => *deadline,
            Phase::Open(open) => {
                let idle_at = self.settings.idle_limit.map(|limit| open.heard_at + limit);
                open.inner.deadline().into_iter().chain(idle_at).min()
            }
            Phase::Gone => None,
        }
    }

    fn needs_flush(&self) -> bool {
        matches!(&self.phase, Phase::Open(open) if open.inner.needs_flush())
    }

    fn flush(&mut self) {
        if let Phase::Open(open) = &mut self.phase {
            open.inner.flush();
        }
    }
}
