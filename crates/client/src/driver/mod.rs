//! A connection's one task: it moves the bytes, keeps the time, and reconnects.

mod alarm;
mod dialler;
mod frames;
mod handshake;
mod pump;

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::time::Instant;

use crate::engine::Shared;
use crate::settings::{Route, Settings};
use crate::{Error, ErrorKind, Result};
use alarm::Alarm;
use dialler::Dialler;
use handshake::Login;
use pump::Pump;

/// A link that has lasted this long was no failed attempt, however it ends.
const SOUND_AFTER: Duration = Duration::from_secs(10);

/// Connects in the caller's task, so that cancelling leaves nothing behind.
pub(crate) async fn start(route: Arc<Route>, settings: Settings) -> Result<Arc<Shared>> {
    let login = Login::new(&settings, route.failover.is_some())?;
    let (id, client_id) = (login.connection_id.clone(), login.client_id.clone());
    let shared = Arc::new(Shared::new(settings, route.failover.clone(), id, client_id));
    let dialler = Dialler { route, login };
    let pump = Pump::attach(dialler.connect().await?, &shared);
    tokio::spawn(Task { pump: Some(pump), dialler, shared: shared.clone() }.run());
    Ok(shared)
}

struct Task {
    pump: Option<Pump>,
    dialler: Dialler,
    shared: Arc<Shared>,
}

impl Task {
    async fn run(mut self) {
        let cause = self.serve().await;
        self.pump = None;
        self.shared.engine().end(cause);
    }

    /// Returns why the connection has ended.
    async fn serve(&mut self) -> Error {
        let Self { pump: slot, dialler, shared } = self;
        let (mut probes, mut breaches) = (0, 0_u32);
        while let Some(pump) = slot {
            let began = Instant::now();
            let (cause, preferred) = tokio::select! {
                biased;
                better = dialler.find_preferred(pump.endpoint, &mut probes) => {
                    let moving = "the connection moves to a broker with priority";
                    let cause = Error::new(ErrorKind::Interrupted, moving);
                    shared.engine().leave(&cause);
                    pump.run(shared).await;
                    (cause, Some(better))
                }
                cause = pump.run(shared) => (cause, None),
            };
            let lost = pump.endpoint;
            *slot = None;
            // A frame that cannot be read, such as one too large, comes again on each new link.
            let is_breach = cause.kind() == ErrorKind::Protocol;
            let relapses = if is_breach && began.elapsed() < SOUND_AFTER { breaches } else { 0 };
            breaches = relapses.saturating_add(is_breach.into());
            if !shared.engine().is_open()
                || (preferred.is_none() && !dialler.may_reconnect(relapses))
            {
                return cause;
            }
            shared.engine().interrupt(cause);
            tokio::select! {
                biased;
                () = wait_for_close(shared) => break,
                channel = dialler.reconnect(lost, preferred, relapses) => match channel {
                    Ok(channel) => *slot = Some(Pump::attach(channel, shared)),
                    Err(error) => return Error::new(ErrorKind::ConnectionLost, error),
                },
            }
        }
        Error::closed("connection")
    }
}

/// The runtime drops its tasks when it stops, which may be just after the last handle is dropped.
impl Drop for Task {
    fn drop(&mut self) {
        let cause = "the runtime of the connection's task has stopped";
        let cause = Error::new(ErrorKind::ConnectionLost, cause);
        if let Some(mut pump) = self.pump.take() {
            self.shared.engine().leave(&cause);
            pump.write_what_fits(&self.shared);
        }
        self.shared.engine().end(cause);
    }
}

/// Keeps the engine's time while there is no link.
async fn wait_for_close(shared: &Shared) {
    let mut alarm = Alarm::new();
    poll_fn(|context| {
        let mut engine = shared.engine();
        engine.check_timers(Instant::now());
        engine.outbox.wake_on_change(context.waker());
        alarm.wake_at(engine.outbox.alarm(), context);
        if engine.is_open() { Poll::Pending } else { Poll::Ready(()) }
    })
    .await;
}
