//! What management shows of the broker as a whole, beside its counts of messages.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::Broker;
use crate::broker::now;

/// A listener, which only the broker's owner knows.
pub struct Acceptor {
    pub name: String,
    pub url: String,
    /// Counts the connections that it has now.
    pub connections: Box<dyn Fn() -> usize + Send + Sync>,
}

impl Broker {
    pub fn set_acceptors(&self, acceptors: impl IntoIterator<Item = Acceptor>) {
        *self.roster.acceptors.lock() = acceptors.into_iter().map(Arc::new).collect();
    }

    pub fn acceptors(&self) -> Vec<Arc<Acceptor>> {
        self.roster.acceptors.lock().clone()
    }

    pub fn data_directory(&self) -> String {
        self.plugins.premises.lock().data_directory.clone()
    }

    pub fn uptime_ms(&self) -> u64 {
        now().unix_ms().saturating_sub(self.roster.started_at.unix_ms())
    }

    /// As both ActiveMQs word it, such as `2 days 3 hours`.
    pub fn uptime_in_words(&self) -> String {
        let seconds = self.uptime_ms() as f64 / 1000.0;
        let count = |unit: &str, length: f64, wrap: u64| match (seconds / length) as u64 % wrap {
            1 => format!("1 {unit}"),
            count => format!("{count} {unit}s"),
        };
        let (minutes, hours) = (count("minute", 60.0, 60), count("hour", 3600.0, 24));
        match seconds as u64 {
            0..60 => format!("{seconds:.3} seconds"),
            60..3600 => minutes,
            3600..86_400 => format!("{hours} {minutes}"),
            _ => format!("{} {hours}", count("day", 86_400.0, u64::MAX)),
        }
    }

    /// How many connections there are, and how many there have been since the start.
    pub fn connection_counts(&self) -> (usize, u64) {
        let total = self.roster.total_connections.load(Relaxed);
        (self.connections().len(), total)
    }
}
