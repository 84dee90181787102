//! Waits for the lock, with no store and no client port open.

use std::time::{Duration, Instant};

use ferrymq_config::FailoverRole;
use ferrymq_store::{Attempt, Lock};
use tokio::time::sleep;
use tracing::info;

use super::keeper::Keeper;
use super::{Turn, Turns, told_to_stop};
use crate::supervisor::Phase;
use crate::{Error, ErrorKind};

/// A broker that has just given the lock up lets the others try first.
const COURTESY: Duration = Duration::from_millis(500);

impl Turns<'_> {
    pub(super) fn try_lock(&mut self) -> Result<Turn, Error> {
        let Some(lock) = self.lock.clone() else { return Ok(Turn::Active) };
        let (role, subject) = (self.failover.role, lock.subject());
        let is_backup = role == FailoverRole::Backup;
        if is_backup && lock.is_asked_for() {
            return Ok(Turn::Standby(format!("the lock on {subject} is left to the primary")));
        }
        let attempt = lock.try_take().map_err(ErrorKind::Store.because())?;
        self.is_out_of_reach = matches!(attempt, Attempt::Unreachable(_));
        let reason = match attempt {
            Attempt::Taken => {
                self.keeper =
                    Some(Keeper::start(lock, is_backup && self.failover.allows_failback)?);
                self.has_had_lock = true;
                return Ok(Turn::Active);
            }
            Attempt::HeldBy(holder) => {
                if role == FailoverRole::Primary && self.failover.max_wait_ms != Some(0) {
                    lock.ask_for();
                }
                format!("the lock on {subject} is held by {holder}")
            }
            Attempt::Unreachable(cause) => {
                format!("the lock on {subject} is out of reach: {cause}")
            }
        };
        Ok(Turn::Standby(reason))
    }

    pub(super) async fn stand_by(&mut self, mut reason: String) -> Result<Turn, Error> {
        let period = self.lock.as_deref().map(Lock::pace).map_or(COURTESY, |it| it.try_take);
        let mut pause = if self.has_had_lock { COURTESY } else { period };
        // Only the start has a limit.
        let limit = self.failover.max_wait_ms.filter(|_| !self.has_had_lock);
        let (limit, began) = (limit.map_or(Duration::MAX, Duration::from_millis), Instant::now());
        if limit.is_zero() {
            return Err(self.gave_up(&reason));
        }
        let reading = self.reading();
        let reloader = self.start_reloader(&reading, None)?;
        self.storage.keep_messages();
        if !self.has_stood_by && !self.has_had_lock {
            self.admin.iter().for_each(|it| it.announce(&reading.loaded.config));
        }
        self.has_stood_by = true;
        loop {
            self.tell_admin(&format!("the broker is a standby: {reason}"));
            self.run.enter(Phase::Standby(reason.clone()), reloader.as_ref());
            info!("waiting as a standby: {reason}");
            reason = loop {
                tokio::select! {
                    biased;
                    () = told_to_stop(self.run, self.signals) => return Ok(Turn::Stop),
                    () = sleep(std::mem::replace(&mut pause, period)) => {}
                }
                match self.try_lock()? {
                    Turn::Standby(latest) if began.elapsed() >= limit => {
                        return Err(self.gave_up(&latest));
                    }
                    Turn::Standby(latest) if latest == reason => {}
                    Turn::Standby(latest) => break latest,
                    next => {
                        self.tell_admin("the broker has taken the store over, and recovers it");
                        self.run.enter(Phase::Starting, None);
                        info!("has the lock, and takes over");
                        return Ok(next);
                    }
                }
            };
        }
    }

    fn gave_up(&self, reason: &str) -> Error {
        let wait = "wait as a standby by removing `max_wait_ms`, `failIfLocked` or \
                    <journal-lock-acquisition-timeout>";
        let problem = if self.is_out_of_reach {
            format!(
                "{reason}; bring the store back or correct its address, or let the broker {wait}"
            )
        } else {
            format!(
                "the store is in use: {reason}; stop that broker, give this one a store of its own, \
                 or let it {wait}"
            )
        };
        Error::new(ErrorKind::Store, problem)
    }

    /// A standby needs an admin port of its own, so this is what starting one broker twice comes to.
    pub(super) fn explain_failed_port(&self, cause: Error, turn: &Turn) -> Error {
        let (Turn::Standby(reason), false) = (turn, self.is_out_of_reach) else { return cause };
        let problem = format!(
            "this broker seems to be running already: {reason}; stop that one, or give this one its \
             own directory with --data. To be its standby, it needs another admin port: {cause}"
        );
        Error::new(ErrorKind::Store, problem)
    }
}
