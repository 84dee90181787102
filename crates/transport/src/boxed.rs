//! A session of any protocol, for a port that serves several.

use std::fmt::Display;
use std::io;
use std::task::Waker;
use std::time::Instant;

use bytes::BytesMut;

use crate::{Now, Output, Received, Session, Status};

/// Its fault is in words.
pub struct AnySession(Box<dyn Session<Fault = String>>);

impl AnySession {
    pub fn new(session: impl Session) -> Self {
        Self(Box::new(InWords(session)))
    }
}

struct InWords<S>(S);

fn in_words(fault: impl Display) -> String {
    fault.to_string()
}

macro_rules! pass_on {
    () => {
        type Fault = String;

        fn receive(
            &mut self,
            now: Now,
            input: &mut BytesMut,
            output: &mut Output,
        ) -> Result<Received, String> {
            self.0.receive(now, input, output).map_err(in_words)
        }

        fn end_input(&mut self, unread: &[u8], cause: Option<io::Error>) -> Option<String> {
            self.0.end_input(unread, cause).map(in_words)
        }

        fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), String> {
            self.0.advance(now, waker, output).map_err(in_words)
        }

        fn status(&self) -> Status {
            self.0.status()
        }

        fn deadline(&self) -> Option<Instant> {
            self.0.deadline()
        }

        fn needs_flush(&self) -> bool {
            self.0.needs_flush()
        }

        fn flush(&mut self) {
            self.0.flush();
        }
    };
}

impl<S: Session> Session for InWords<S> {
    pass_on!();
}

impl Session for AnySession {
    pass_on!();
}
