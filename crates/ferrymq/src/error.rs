//! Why a broker did not start, or stopped.

use std::fmt::Display;
use std::sync::Arc;

/// Its message names the thing, the cause and the fix.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Arc<str>,
}

/// What an [`Error`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting, a file or a URI is wrong.
    Config,
    /// The store cannot be opened, read or closed. Another broker may have it.
    Store,
    /// An address cannot be listened on.
    Listen,
    /// The process is out of threads or open files.
    System,
    /// The broker stopped by itself, so as to confirm nothing that it could not keep.
    Halted,
    /// The broker has not started, is a standby, or has stopped.
    NotRunning,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string().into() }
    }

    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// This is what `main` and `unwrap` print, so the message is not escaped.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

impl ErrorKind {
    pub(crate) fn because<E: Display>(self) -> impl Fn(E) -> Error {
        move |cause| Error::new(self, cause)
    }
}

pub(crate) fn no_threads(cause: std::io::Error) -> Error {
    let fix = "check the limits on processes and open files";
    Error::new(ErrorKind::System, format!("cannot start the broker's threads: {cause}; {fix}"))
}
