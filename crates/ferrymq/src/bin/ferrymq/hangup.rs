//! SIGHUP reloads the configuration.

use std::io;

use ferrymq::{Broker, Role};
use tokio::signal::unix::{SignalKind, signal};

use crate::systemd;

/// From now on the signal no longer ends the process. One that comes during the start waits.
pub fn reload_on_hangup(broker: &Broker) -> io::Result<()> {
    let (mut hangups, broker) = (signal(SignalKind::hangup())?, broker.clone());
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            if broker.role_after(&Role::Starting).await == Role::Stopped {
                return;
            }
            systemd::notify_reloading();
            // The broker logs the outcome too.
            let status = match broker.reload().await {
                Ok(reloaded) => format!("reloaded: {reloaded}"),
                Err(cause) => format!("running with the old settings: {cause}"),
            };
            systemd::notify(&["READY=1"], &status);
        }
    });
    Ok(())
}
