//! Recovers the store and serves clients, for as long as the lock is held.

use std::sync::Arc;

use ferrymq_store::StoreError;
use tracing::{info, warn};

use super::keeper::{Keeper, News};
use super::{Turn, Turns, told_to_stop};
use crate::listening::Ports;
use crate::reload::Reading;
use crate::running::{Failure, Parts, check_health};
use crate::supervisor::Phase;
use crate::{Error, ErrorKind, watchdog};

enum End {
    Stop,
    FailBack,
    Lost(StoreError),
}

impl Turns<'_> {
    /// `ports` are those that have been bound already.
    pub(super) async fn be_active(&mut self, ports: Option<Ports<'_>>) -> Result<Turn, Error> {
        let (reading, mut parts) = (self.reading(), Parts::default());
        let end = self.serve(&reading, ports, &mut parts).await;
        let next = end.as_ref().map_err(Error::clone).and_then(|end| self.after(end));
        if let Ok(Turn::Standby(reason)) = &next {
            self.tell_admin(&format!("the broker is a standby: {reason}"));
            self.run.enter(Phase::Standby(reason.clone()), None);
        } else {
            self.admin = None;
            self.run.request_stop();
            self.run.enter(Phase::Starting, None);
        }
        let closed = parts.release().await;
        let keeper = self.keeper.take();
        if matches!((&end, &closed), (Ok(End::Stop), Ok(()))) && !self.failover.fails_over_on_stop {
            keeper.iter().for_each(|it| it.lock.reserve());
        }
        match closed {
            Err(cause) if !cause.is_loss_of_lock() && !matches!(end, Ok(End::Lost(_))) => {
                next.and(Err(Error::new(ErrorKind::Store, cause)))
            }
            _ => next,
        }
    }

    async fn serve(
        &mut self,
        reading: &Arc<Reading>,
        ports: Option<Ports<'_>>,
        parts: &mut Parts,
    ) -> Result<End, Error> {
        let config = &reading.loaded.config;
        let running = match parts.start(config, &self.storage, ports, self.has_stood_by) {
            Ok(running) => Arc::new(running),
            // The last holder may still have the temporary store.
            Err(Failure::Store(cause @ StoreError::Locked { .. })) if self.has_stood_by => {
                return Ok(End::Lost(cause));
            }
            Err(Failure::Store(cause)) => {
                return self.loss(cause).map_err(ErrorKind::Store.because());
            }
            Err(Failure::Other(cause)) => return Err(cause),
        };
        if let Some(admin) = &self.admin {
            (!self.has_stood_by).then(|| admin.announce(config));
            admin.present(config, &running);
        }
        let (broker, workers) = (Arc::clone(&running.broker), Arc::clone(&running.workers));
        let probe = || check_health(Arc::clone(&broker), Arc::clone(&workers));
        let reloader = self.start_reloader(reading, Some(&broker))?;
        info!("FerryMQ {} '{}' is ready", env!("CARGO_PKG_VERSION"), broker.name().escape_debug());
        self.run.enter(Phase::Active(running), reloader.as_ref());

        let end = tokio::select! {
            () = told_to_stop(self.run, self.signals) => Ok(End::Stop),
            cause = parts.halted() => self.loss(cause).map_err(halted),
            cause = watchdog::watch(config.lifecycle.watchdog, probe) => Err(cause),
            news = Keeper::news(&mut self.keeper) => Ok(match news {
                News::Lost(cause) => End::Lost(cause),
                News::AskedFor => End::FailBack,
            }),
        };
        match &end {
            Ok(End::Lost(cause)) => warn!("closing every connection: {cause}"),
            Ok(End::FailBack) => info!("handing over to the primary"),
            Err(_) => info!("stopping"),
            Ok(End::Stop) => {
                info!("stopping");
                self.tell_admin("the broker is stopping");
                parts.wait_for_clients(config.lifecycle.shutdown_wait_ms).await;
            }
        }
        end
    }

    /// A file server that has taken the lock away may say so by any error.
    fn loss(&self, cause: StoreError) -> Result<End, StoreError> {
        if cause.is_loss_of_lock() {
            return Ok(End::Lost(cause));
        }
        let loss = self.keeper.as_ref().and_then(|it| it.lock.keep().err());
        loss.filter(StoreError::is_loss_of_lock).map(End::Lost).ok_or(cause)
    }

    fn after(&self, end: &End) -> Result<Turn, Error> {
        match end {
            End::Lost(cause) if self.failover.restarts => Ok(Turn::Standby(cause.to_string())),
            End::Lost(cause) => Err(halted(cause.clone())),
            End::FailBack if self.failover.restarts_after_failback => {
                Ok(Turn::Standby("it has handed over to the primary".to_owned()))
            }
            End::FailBack | End::Stop => Ok(Turn::Stop),
        }
    }
}

fn halted(cause: StoreError) -> Error {
    let what = "the broker stopped, so as to confirm nothing that it cannot keep";
    Error::new(ErrorKind::Halted, format!("{what}: {cause}"))
}
