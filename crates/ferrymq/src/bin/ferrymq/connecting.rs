//! What the commands that talk to a broker share.

use std::path::PathBuf;

use ferrymq::client::{Connection, ConnectionFactory};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::Outcome;
use crate::instance::{Instance, control};

/// It is not a flag, since other users can see a process's arguments.
const PASSWORD_VARIABLE: &str = "FERRYMQ_PASSWORD";

#[derive(clap::Args)]
pub struct Broker {
    /// Any OpenWire broker: tcp://, ssl://, udp://, http://, https:// or failover:(…), with options.
    /// [default: the instance's, or else tcp://localhost:61616]
    #[arg(long, env = "FERRYMQ_URL", hide_env_values = true)]
    url: Option<String>,

    /// Logs in as this user, with the password in FERRYMQ_PASSWORD.
    #[arg(long, env = "FERRYMQ_USER")]
    user: Option<String>,

    #[arg(from_global)]
    instance: Option<PathBuf>,
}

impl Broker {
    pub async fn connect(&self) -> Outcome<Connection> {
        let url = match (&self.url, &self.instance) {
            (Some(url), _) => url.clone(),
            (None, Some(directory)) => control::client_url(&Instance::at(directory)?)?,
            (None, None) => "tcp://localhost:61616".to_owned(),
        };
        let mut factory = ConnectionFactory::new(&url)?;
        if let Some(user) = &self.user {
            factory =
                factory.credentials(user, std::env::var(PASSWORD_VARIABLE).unwrap_or_default());
        }
        Ok(factory.connect().await?)
    }
}

/// From when it is made, Ctrl-C and SIGTERM no longer end the process.
pub struct Interruption([Signal; 2]);

impl Interruption {
    pub fn listen() -> Outcome<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn wait(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

/// Reads `500ms`, `30s`, `5m`, `2h` or `1d`. A bare number is seconds.
pub fn duration(text: &str) -> Result<std::time::Duration, &'static str> {
    const UNITS: [(&str, f64); 6] =
        [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("", 1.0)];
    const MAX_SECONDS: f64 = 3650.0 * 86_400.0;
    let in_unit = |(unit, seconds): (&str, f64)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * seconds)
    };
    let seconds = UNITS.into_iter().find_map(in_unit).filter(|it| (0.0..=MAX_SECONDS).contains(it));
    let seconds = seconds.ok_or("write a time such as 500ms, 30s, 5m, 2h or 1d, up to 3650d")?;
    Ok(std::time::Duration::from_secs_f64(seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_units() {
        let ms = |text| duration(text).ok().map(|it| it.as_millis());
        assert_eq!(
            ["250ms", "1.5", "2 m", "1d"].map(ms),
            [250, 1500, 120_000, 86_400_000].map(Some)
        );
        assert_eq!(["-1s", "NaN", "1e30", "s", "1w"].map(ms), [None; 5]);
    }
}
