//! SIGHUP reloads the configuration.

use std::io;

use ferrymq::Broker;
use tokio::signal::unix::{SignalKind, signal};

/// From now on the signal no longer ends the process. One that comes during the start waits.
pub fn reload_on_hangup(broker: &Broker) -> io::Result<()> {
    let (mut hangups, broker) = (signal(SignalKind::hangup())?, broker.clone());
    tokio::spawn(async move {
        while broker.wait_until_started().await.is_ok() && hangups.recv().await.is_some() {
            // The broker logs the outcome.
            let _ = broker.reload().await;
        }
    });
    Ok(())
}
