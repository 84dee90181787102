//! A port on which the client speaks first, and its first bytes choose the session.

use std::io;
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::BytesMut;

use crate::{Now, Output, Received, Session, Status};

/// Gives `None` while the bytes do not tell yet. It must decide within a few of them.
type Detect<S> = Box<dyn Fn(&[u8]) -> Result<Option<S>, <S as Session>::Fault> + Send>;

#[derive(Debug, thiserror::Error)]
pub enum DetectionFault<F> {
    #[error("{0}")]
    Session(F),

    #[error(
        "it did not show its protocol within {} ms; check the client, or raise \
         protocolDetectionTimeOut",
        .0.as_millis()
    )]
    Silent(Duration),

    #[error("it speaks TLS, and this port does not; check the client's scheme and port")]
    Tls,
}

pub struct Detecting<S: Session> {
    phase: Phase<S>,
    has_heard: bool,
}

enum Phase<S: Session> {
    Waiting {
        detect: Detect<S>,
        time_limit: Option<Duration>,
        deadline: Option<Instant>,
        if_silent: Option<Box<dyn FnOnce() -> Option<S> + Send>>,
    },
    Chosen(S),
    Gone,
}

impl<S: Session> Detecting<S> {
    pub fn new(
        time_limit: Option<Duration>,
        detect: impl Fn(&[u8]) -> Result<Option<S>, S::Fault> + Send + 'static,
    ) -> Self {
        let phase = Phase::Waiting {
            detect: Box::new(detect),
            time_limit,
            deadline: None,
            if_silent: None,
        };
        Self { phase, has_heard: false }
    }

    /// For a protocol in which the broker may speak first. Its session gets a client that is
    /// still silent at the time limit.
    pub fn if_silent(mut self, open: impl FnOnce() -> Option<S> + Send + 'static) -> Self {
        if let Phase::Waiting { if_silent, .. } = &mut self.phase {
            *if_silent = Some(Box::new(open));
        }
        self
    }

    /// For a port with one protocol.
    pub fn known(session: S) -> Self {
        Self { phase: Phase::Chosen(session), has_heard: false }
    }
}

impl<S: Session> Session for Detecting<S> {
    type Fault = DetectionFault<S::Fault>;

    fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Self::Fault> {
        if !std::mem::replace(&mut self.has_heard, true) && ferrymq_tls::is_handshake(input) {
            return Err(DetectionFault::Tls);
        }
        if let Phase::Waiting { detect, .. } = &self.phase
            && let Some(mut session) = detect(input).map_err(DetectionFault::Session)?
        {
            // It gets the connection's waker later in this turn.
            session.advance(now, Waker::noop(), output).map_err(DetectionFault::Session)?;
            self.phase = Phase::Chosen(session);
        }
        let Phase::Chosen(session) = &mut self.phase else { return Ok(Received::default()) };
        session.receive(now, input, output).map_err(DetectionFault::Session)
    }

    fn end_input(&mut self, unread: &[u8], cause: Option<io::Error>) -> Option<Self::Fault> {
        let Phase::Chosen(session) = &mut self.phase else {
            self.phase = Phase::Gone;
            return None;
        };
        session.end_input(unread, cause).map(DetectionFault::Session)
    }

    fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), Self::Fault> {
        match &mut self.phase {
            Phase::Chosen(it) => it.advance(now, waker, output).map_err(DetectionFault::Session),
            Phase::Waiting { time_limit: Some(limit), deadline, if_silent, .. } => {
                if now.instant < *deadline.get_or_insert(now.instant + *limit) {
                    return Ok(());
                }
                let session = if_silent.take().and_then(|open| open());
                self.phase = Phase::Chosen(session.ok_or(DetectionFault::Silent(*limit))?);
                self.advance(now, waker, output)
            }
            _ => Ok(()),
        }
    }

    fn status(&self) -> Status {
        match &self.phase {
            Phase::Waiting { .. } => Status::Reading,
            Phase::Chosen(session) => session.status(),
            Phase::Gone => Status::Finished,
        }
    }

    fn deadline(&self) -> Option<Instant> {
        match &self.phase {
            Phase::Waiting { deadline, .. } => *deadline,
            Phase::Chosen(session) => session.deadline(),
            Phase::Gone => None,
        }
    }

    fn needs_flush(&self) -> bool {
        matches!(&self.phase, Phase::Chosen(session) if session.needs_flush())
    }

    fn flush(&mut self) {
        if let Phase::Chosen(session) = &mut self.phase {
            session.flush();
        }
    }
}
