//! A thread that keeps something up to date.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use crate::LoadError;

/// How soon a server that has failed is tried again.
pub(super) const RETRY_PERIOD: Duration = Duration::from_secs(1);

/// Its thread ends once it has been dropped.
pub(super) struct Periodic {
    _stop: Sender<()>,
}

impl Periodic {
    /// The `chore` runs at once, and returns the pause before its next turn.
    pub fn start(mut chore: impl FnMut() -> Duration + Send + 'static) -> Result<Self, LoadError> {
        let (_stop, stopped) = mpsc::channel();
        let work = move || while stopped.recv_timeout(chore()) == Err(RecvTimeoutError::Timeout) {};
        std::thread::Builder::new().name("ferrymq-ldap".to_owned()).spawn(work).map_err(
            |cause| LoadError(format!("cannot start a thread for LDAP: {cause}; raise the limit")),
        )?;
        Ok(Self { _stop })
    }
}
