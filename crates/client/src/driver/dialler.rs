//! Picks the broker to connect to, and how long to wait between attempts.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::handshake::{Channel, Login};
use crate::settings::{Failover, Route};
use crate::{Error, ErrorKind, Result};

/// Looking for a broker with priority goes on for as long as it is away.
const SHORTEST_PROBE_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Dialler {
    pub route: Arc<Route>,
    pub login: Login,
}

impl Dialler {
    pub async fn connect(&self) -> Result<Channel> {
        let Some(failover) = &self.route.failover else { return self.attempt(0, false).await };
        let mut last_failure = None;
        let attempts = self.keep_trying(failover, None, &mut last_failure);
        let Some(limit) = failover.timeout else { return attempts.await };
        timeout(limit, attempts).await.unwrap_or_else(|_| {
            let late = Error::timeout("connection", limit, "the timeout of failover:");
            let last = last_failure.map(|it| format!("; {it}")).unwrap_or_default();
            Err(Error::new(ErrorKind::Connect, format_args!("{late}{last}")))
        })
    }

    /// `relapses` counts the latest attempts that led only to another breach of the protocol.
    pub fn may_reconnect(&self, relapses: u32) -> bool {
        self.route
            .failover
            .as_ref()
            .is_some_and(|it| it.max_attempts.is_none_or(|max| relapses < max))
    }

    pub async fn reconnect(
        &self,
        lost: usize,
        opened: Option<Channel>,
        relapses: u32,
    ) -> Result<Channel> {
        let failover = self.route.failover.as_ref().ok_or_else(|| Error::closed("connection"))?;
        if let Some(channel) = opened {
            match channel.log_in(&self.login, true).await {
                Ok(channel) => return Ok(channel),
                Err(error) => tracing::warn!("{error}"),
            }
        }
        let step = relapses.checked_sub(1);
        sleep(step.map_or(failover.initial_delay, |step| failover.backoff.delay(step))).await;
        self.keep_trying(failover, Some(lost), &mut None).await
    }

    /// Waits until a broker with priority answers, or for ever if there is none to prefer.
    ///
    /// `step` outlasts the call, since one that answers and then refuses the login costs a link.
    pub async fn find_preferred(&self, current: usize, step: &mut u32) -> Channel {
        let Route { endpoints, failover } = &*self.route;
        let preferred = || endpoints.iter().enumerate().filter(|(_, it)| it.is_preferred);
        let is_wanted = !endpoints[current].is_preferred && preferred().next().is_some();
        let Some(failover) = failover.as_ref().filter(|_| is_wanted) else {
            *step = 0;
            return std::future::pending().await;
        };
        loop {
            sleep(failover.backoff.delay(*step).max(SHORTEST_PROBE_PAUSE)).await;
            *step = step.saturating_add(1);
            for (index, endpoint) in preferred() {
                if let Ok(channel) = Channel::open(index, endpoint).await {
                    return channel;
                }
            }
        }
    }

    async fn attempt(&self, index: usize, is_reconnect: bool) -> Result<Channel> {
        let channel = Channel::open(index, &self.route.endpoints[index]).await?;
        channel.log_in(&self.login, is_reconnect).await
    }

    async fn keep_trying(
        &self,
        failover: &Failover,
        lost: Option<usize>,
        last_failure: &mut Option<Error>,
    ) -> Result<Channel> {
        let is_reconnect = lost.is_some();
        let limit =
            if is_reconnect { failover.max_attempts } else { failover.max_startup_attempts };
        let mut attempts = 0_u32;
        loop {
            for index in self.order(failover, lost) {
                match self.attempt(index, is_reconnect).await {
                    Ok(channel) => return Ok(channel),
                    Err(error) if is_final(&error, is_reconnect) => return Err(error),
                    Err(error) => *last_failure = Some(error),
                }
            }
            attempts = attempts.saturating_add(1);
            let last = last_failure.as_ref().map(Error::to_string).unwrap_or_default();
            if limit.is_some_and(|limit| attempts >= limit) {
                let problem = format_args!("failover gave up after {attempts} attempt(s): {last}");
                return Err(Error::new(ErrorKind::Connect, problem));
            } else if attempts.is_multiple_of(failover.warn_every) {
                tracing::warn!("failover goes on after {attempts} attempts: {last}");
            }
            sleep(failover.backoff.delay(attempts - 1)).await;
        }
    }

    /// Those with priority come first, and among equals the one that was just lost comes last.
    fn order(&self, failover: &Failover, lost: Option<usize>) -> Vec<usize> {
        let endpoints = &self.route.endpoints;
        let mut order: Vec<usize> = (0..endpoints.len()).collect();
        if failover.randomizes {
            fastrand::shuffle(&mut order);
        }
        order.sort_by_key(|index| (!endpoints[*index].is_preferred, Some(*index) == lost));
        order
    }
}

/// After an interruption, the client id may be in use only by the link that was lost.
fn is_final(error: &Error, is_reconnect: bool) -> bool {
    error.kind() == ErrorKind::Security
        || (error.kind() == ErrorKind::InvalidClientId && !is_reconnect)
}
