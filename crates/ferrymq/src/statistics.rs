//! What a broker's destinations hold, and have seen.

use std::sync::Arc;

use ferrymq_broker::{DestinationStats, PluginCounts};
use ferrymq_store::QueueSize;
use tokio::sync::oneshot;

use crate::running::Running;
use crate::{Error, ErrorKind};

/// The counts of one moment, from [`Broker::statistics`](crate::Broker::statistics).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The memory that messages take.
    pub memory_bytes: u64,
    /// Messages that wait for their delay to pass.
    pub scheduled_messages: u64,
    /// How often the configuration has been [reloaded](crate::Broker::reload) since the start.
    pub reloads: u64,
    /// How often it could not be.
    pub failed_reloads: u64,
    /// Every queue, and each topic that is in use.
    pub destinations: Vec<DestinationStatistics>,
    /// The [plugins](crate::plugin) that are not built in, in the order of the chain.
    pub plugins: Vec<PluginStatistics>,
}

/// The counts of one plugin, from the broker's start.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PluginStatistics {
    /// What it calls itself.
    pub name: String,
    /// The operations that it has said no to.
    pub refusals: u64,
    /// Its hooks that have failed or panicked. They are not among the refusals.
    pub failures: u64,
}

/// The counts of one queue or topic. Those of events run from the broker's start.
///
/// A topic's messages are those of its durable subscriptions, and one that several of them hold
/// counts for each.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DestinationStatistics {
    /// Without `queue://` or `topic://`.
    pub name: String,
    /// Whether it is a queue or a topic.
    pub kind: DestinationKind,
    /// Whether it goes with the connection that made it.
    pub is_temporary: bool,
    /// Messages that have not been consumed, those in flight included.
    pub messages: u64,
    /// Messages that consumers have, and have not acknowledged.
    pub in_flight: u64,
    /// The persistent ones among `messages`, which the store holds.
    pub stored_messages: u64,
    /// Their size, with headers and properties.
    pub stored_bytes: u64,
    /// Its consumers and browsers, or its subscriptions.
    pub consumers: u64,
    /// The producers that name it.
    pub producers: u64,
    /// Messages that have arrived.
    pub enqueued: u64,
    /// Messages that have been acknowledged.
    pub acknowledged: u64,
    /// Messages whose time to live ran out.
    pub expired: u64,
}

/// How a destination hands out its messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DestinationKind {
    /// Each to one consumer.
    Queue,
    /// Each to every subscriber.
    Topic,
}

impl Statistics {
    /// The counts of this queue, if it exists.
    pub fn queue(&self, name: &str) -> Option<&DestinationStatistics> {
        self.find(DestinationKind::Queue, name)
    }

    /// The counts of this topic, if it is in use.
    pub fn topic(&self, name: &str) -> Option<&DestinationStatistics> {
        self.find(DestinationKind::Topic, name)
    }

    /// The counts of the first plugin of this name.
    pub fn plugin(&self, name: &str) -> Option<&PluginStatistics> {
        self.plugins.iter().find(|it| it.name == name)
    }

    fn find(&self, kind: DestinationKind, name: &str) -> Option<&DestinationStatistics> {
        self.destinations.iter().find(|it| it.kind == kind && it.name == name)
    }
}

/// Gives `None` if the broker stops meanwhile. The future holds nothing of the broker.
pub(crate) fn gather(
    running: &Running,
) -> impl Future<Output = Option<Result<Statistics, Error>>> + use<> {
    let (reply, answer) = oneshot::channel();
    let broker = Arc::clone(&running.broker);
    // On the broker's own thread, since it may sync.
    running.workers.spawn(async move {
        let (memory_bytes, scheduled_messages) =
            (broker.memory_used_bytes(), broker.job_count() as u64);
        let reloads = broker.reload_counts();
        let plugins = broker.plugin_counts().into_iter().map(describe_plugin).collect();
        broker.stored_stats(Box::new(move |destinations| {
            let statistics = destinations.map(|destinations| Statistics {
                memory_bytes,
                scheduled_messages,
                reloads: reloads.succeeded,
                failed_reloads: reloads.failed,
                destinations: destinations.into_iter().map(describe).collect(),
                plugins,
            });
            drop(reply.send(statistics.map_err(ErrorKind::Store.because())));
        }));
    });
    async { answer.await.ok() }
}

fn describe_plugin(PluginCounts { name, refusals, failures }: PluginCounts) -> PluginStatistics {
    PluginStatistics { name, refusals, failures }
}

fn describe((counted, stored): (DestinationStats, QueueSize)) -> DestinationStatistics {
    let DestinationStats { target, stats, producers, .. } = counted;
    let is_topic = target.destination.is_topic();
    DestinationStatistics {
        name: target.destination.address.to_string(),
        kind: if is_topic { DestinationKind::Topic } else { DestinationKind::Queue },
        is_temporary: target.is_temporary,
        messages: stats.depth,
        in_flight: stats.in_flight,
        stored_messages: stored.count,
        stored_bytes: stored.size_bytes,
        consumers: stats.consumers as u64,
        producers,
        enqueued: stats.enqueued,
        acknowledged: stats.acknowledged,
        expired: stats.expired,
    }
}
