//! A connection that is made again for as long as it takes.

use std::sync::Arc;
use std::time::Duration;

use ferrymq_store::StoreError;
use tracing::{info, warn};

use crate::database::{Connection, Fault};
use crate::store::Shared;

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// The first failure may only mean that the connection was an old one.
const QUIET_FAILURES: u32 = 1;
const FAILURES_IN_A_HURRY: u32 = 3;

pub struct Line {
    shared: Arc<Shared>,
    connection: Option<Connection>,
    /// What waits while the database is away.
    users: &'static str,
}

impl Line {
    pub fn new(shared: &Arc<Shared>, users: &'static str) -> Self {
        Self { shared: Arc::clone(shared), connection: None, users }
    }

    pub fn hang_up(&mut self) {
        self.connection.take().into_iter().for_each(Connection::close);
    }

    /// The server ends a session that is idle for the answer timeout.
    pub fn keep_alive(&mut self) {
        let period = self.shared.idle_period();
        self.connection.take_if(|it| it.idle_time() >= period && it.execute("SELECT 1").is_err());
    }

    /// Repeats `attempt`, each time on a new connection. It is told whether the connection is new.
    ///
    /// A refusal counts the second time, since a commit is also refused for a term that has ended,
    /// and the next attempt finds that out.
    pub fn persist<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Connection, bool) -> Result<T, Fault>,
    ) -> Result<T, StoreError> {
        let shared = Arc::clone(&self.shared);
        let settings = &shared.settings;
        let timeout = Duration::from_millis(settings.answer_timeout_ms);
        let (mut failures, mut refusals, mut pause) = (0, 0, FIRST_PAUSE);
        loop {
            shared.check_running()?;
            let is_new = self.connection.is_none();
            let connection = self
                .connection
                .take()
                .map_or_else(|| Connection::open(settings, timeout, &shared.cancel), Ok);
            let fault = match connection.map(|mut it| (attempt(&mut it, is_new), it)) {
                Ok((Ok(answer), connection)) => {
                    if failures > QUIET_FAILURES {
                        info!("the database {settings} is back, and {} go on", self.users);
                    }
                    self.connection = Some(connection);
                    return Ok(answer);
                }
                Ok((Err(Fault::Store(error)), _)) | Err(Fault::Store(error)) => return Err(error),
                Ok((Err(fault), _)) => {
                    refusals += u32::from(!fault.is_passing());
                    fault
                }
                // Even a login that is refused may be mended while the broker waits.
                Err(fault) => fault,
            };
            failures += 1;
            let error = fault.into_error(settings);
            if refusals > 1 {
                return Err(error);
            } else if failures >= FAILURES_IN_A_HURRY {
                shared.give_up_if_hurried(&error)?;
            }
            if failures == QUIET_FAILURES + 1 {
                warn!("{error}; {} wait until it is back", self.users);
            }
            if failures > QUIET_FAILURES {
                shared.pause(pause);
                pause = (2 * pause).min(LONGEST_PAUSE);
            }
        }
    }
}
