//! The plugin that answers requests to `ActiveMQ.Statistics.…` with maps, in Classic's names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferrymq_message::{Destination, Field, Format, Message, Operand, Reply, Target, Value};

use crate::address::DestinationStats;
use crate::broker::now;
use crate::effects::{Afterwards, Effects};
use crate::queue::{ConsumerStats, Oldest, Queue};
use crate::requests::REPLY_TYPE;
use crate::{Broker, BrokerError, QueueStats, Route, Usage, Waits};

const DESTINATION: &str = "ActiveMQ.Statistics.Destination";
const SUBSCRIPTION: &str = "ActiveMQ.Statistics.Subscription";
const BROKER: &str = "ActiveMQ.Statistics.Broker";
const RESET: &str = "ActiveMQ.Statistics.Broker.Reset";
const END_WITH_EMPTY: &str = "ActiveMQ.Statistics.Destination.List.End.With.Null";
const WITH_FIRST_ARRIVAL: &str = "ActiveMQ.Statistics.Destination.Include.First.Message.Timestamp";

type DiskGauge = fn(&Path) -> Option<f64>;
type Entries = Vec<(&'static str, Value)>;

/// What only the broker's owner knows.
#[derive(Debug, Clone, Default)]
pub struct Premises {
    /// Those of its listeners.
    pub urls: Vec<String>,
    pub data_directory: String,
    pub dialect: crate::Dialect,
    /// The store's directory, and what tells the share of its disk that is in use.
    pub disk: Option<(PathBuf, DiskGauge)>,
}

pub(crate) fn is_statistics(name: &str) -> bool {
    [DESTINATION, SUBSCRIPTION, BROKER].iter().any(|start| name.starts_with(start))
}

struct Request {
    format: &'static dyn Format,
    message: Message,
    reply_to: Route,
    ends_with_empty: bool,
    afterwards: Afterwards,
}

impl Request {
    fn has(&self, flag: &str) -> bool {
        self.format.property(&self.message, flag) != Operand::Null
    }
}

impl Broker {
    pub fn set_premises(&self, premises: Premises) {
        *self.plugins.premises.lock() = premises;
    }

    pub(crate) fn give_statistics(
        self: &Arc<Self>,
        format: &'static dyn Format,
        sent_to: &Target,
        message: Message,
        afterwards: Afterwards,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let reply_to = self.route_to(&format.reply_to(&message).ok_or(BrokerError::EmptyName)?)?;
        let mut request = Request { format, message, reply_to, ends_with_empty: false, afterwards };
        let Destination { address: name, routing } = &sent_to.destination;
        let mut destinations = Vec::new();
        if let Some(rest) = name.strip_prefix(DESTINATION) {
            request.ends_with_empty = rest.contains(END_WITH_EMPTY) || request.has(END_WITH_EMPTY);
            let address = rest.strip_prefix('.').unwrap_or(rest).replace(END_WITH_EMPTY, "").into();
            destinations =
                self.destination_stats(Some(&Destination { address, routing: *routing }.into()));
        } else if name.starts_with(SUBSCRIPTION) {
            self.consumer_stats()
                .iter()
                .for_each(|it| self.reply(&request, self.of_consumer(it), effects));
        } else {
            self.reply(&request, self.of_broker(request.has(RESET)), effects);
        }
        self.describe_each(request, destinations.into_iter(), effects);
        Ok(())
    }

    /// A first message that is not in memory is read before the next destination has its turn.
    fn describe_each(
        self: &Arc<Self>,
        request: Request,
        mut rest: std::vec::IntoIter<DestinationStats>,
        effects: &mut Effects,
    ) {
        let wants_first = request.has(WITH_FIRST_ARRIVAL);
        while let Some(destination) = rest.next() {
            let queues = destination.queues.iter().filter(|_| wants_first);
            let first = match queues
                .max_by_key(|it| it.stats().depth)
                .and_then(|it| it.inspect(Queue::oldest))
            {
                Some(Oldest::OnDisk(place)) => {
                    return self.read_each(vec![place], effects, move |broker, found, effects| {
                        broker.reply(
                            &request,
                            broker.of_destination(&destination, found[0].as_ref()),
                            effects,
                        );
                        broker.describe_each(request, rest, effects);
                    });
                }
                Some(Oldest::InMemory(body)) => Some(body),
                None => None,
            };
            let entries = self.of_destination(&destination, first.as_ref().map(|it| &it.message));
            self.reply(&request, entries, effects);
        }
        if request.ends_with_empty {
            self.reply(&request, Vec::new(), effects);
        }
        effects.afterwards.push(request.afterwards);
    }

    /// A requester that has let its replies pile up misses this one.
    fn reply(&self, request: &Request, entries: Entries, effects: &mut Effects) {
        let entries: Vec<_> = entries.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
        let (destination, type_name) = (request.reply_to.target(), REPLY_TYPE);
        let reply = Reply {
            id: self.mint_id(),
            destination,
            timestamp: now(),
            type_name,
            entries: &entries,
        };
        if !self.is_full(&request.reply_to)
            && let Some(message) = request.format.reply(&request.message, &reply)
        {
            self.post(&request.reply_to, message, effects);
        }
    }

    fn names(&self) -> Entries {
        vec![
            ("brokerName", text(self.name())),
            ("brokerId", text(&format!("ID:{}", self.node_id()))),
        ]
    }

    fn of_destination(&self, destination: &DestinationStats, first: Option<&Message>) -> Entries {
        let DestinationStats { target, stats, producers, .. } = destination;
        let limit_bytes = self.queue_limit_bytes(&self.policy_for(target));
        let arrived_ms =
            first.and_then(|it| self.formats.field(it, Field::BrokerInTime).to_integer());
        let mut entries = self.names();
        entries.push(("destinationName", text(&target.to_uri())));
        entries.extend(counts(stats, *producers));
        entries.extend(usage(
            ["memoryUsage", "memoryLimit", "memoryPercentUsage"],
            stats.memory_bytes,
            limit_bytes,
        ));
        entries.extend(arrived_ms.map(|it| ("firstMessageTimestamp", Value::Long(it))));
        entries
    }

    fn of_broker(&self, resets: bool) -> Entries {
        let (totals, producers) = self.totals();
        let mut baseline = self.plugins.baseline.lock();
        if resets {
            *baseline = totals;
        }
        let mut entries = self.names();
        entries.extend(counts(&totals.since(&baseline), producers));
        let (used_bytes, limit_bytes) = (self.memory.used_bytes(), self.memory.limit_bytes());
        entries.extend(usage(
            ["memoryUsage", "memoryLimit", "memoryPercentUsage"],
            used_bytes,
            limit_bytes,
        ));
        let spool = self.spool.as_ref().map(|spool| &*spool.store);
        for (names, store) in [
            (["storeUsage", "storeLimit", "storePercentUsage"], Some(&*self.store)),
            (["tempUsage", "tempLimit", "tempPercentUsage"], spool),
        ] {
            let (used_bytes, limit_bytes) = store.map_or((0, None), |store| store.usage_bytes());
            entries.extend(usage(names, used_bytes, limit_bytes.unwrap_or(0)));
        }
        let premises = self.plugins.premises.lock();
        for (name, scheme) in [
            ("openwire", "tcp"),
            ("stomp", "stomp"),
            ("ssl", "ssl"),
            ("stomp+ssl", "stomp+ssl"),
            ("vm", "vm"),
        ] {
            let url = premises.urls.iter().find(|url| url.split("://").next() == Some(scheme));
            entries.push((name, text(url.map_or("", String::as_str))));
        }
        entries.push(("dataDirectory", text(&premises.data_directory)));
        entries
    }

    /// Those of queues first. A consumer of several queues comes once.
    fn consumer_stats(&self) -> Vec<ConsumerStats> {
        let (queues, mut merged) =
            (self.table.read().queues(), BTreeMap::<_, ConsumerStats>::new());
        for stats in queues.iter().flat_map(|queue| queue.inspect(Queue::consumer_stats)) {
            let is_of_topics = stats.facts.sources.iter().any(|it| it.destination.is_topic());
            merged
                .entry((is_of_topics, stats.facts.id))
                .and_modify(|it| it.add(&stats))
                .or_insert(stats);
        }
        merged.into_values().collect()
    }

    fn of_consumer(&self, stats: &ConsumerStats) -> Entries {
        let (options, connection) = (&stats.facts.options, &stats.facts.connection);
        let sources: Vec<_> =
            stats.facts.sources.iter().map(|it| &*it.destination.address).collect();
        let int = |count: u32| Value::Int(count.try_into().unwrap_or(i32::MAX));
        let mut entries = self.names();
        entries.extend([
            ("destinationName", text(&sources.join(","))),
            ("clientId", connection.client_id.as_deref().map_or(Value::Null, text)),
            ("connectionId", text(&connection.label.name)),
            ("sessionId", Value::Long(options.session)),
            ("selector", options.selector.as_ref().map_or(Value::Null, |it| text(it.text()))),
            ("enqueueCounter", long(stats.assigned)),
            ("dequeueCounter", long(stats.dispatched.saturating_sub(stats.in_flight))),
            ("dispatchedCounter", long(stats.dispatched)),
            ("dispatchedQueueSize", long(stats.in_flight)),
            ("prefetchSize", int(stats.prefetch)),
            ("maximumPendingMessageLimit", int(options.pending_limit.unwrap_or(0))),
            ("exclusive", Value::Bool(options.is_exclusive)),
            ("retroactive", Value::Bool(options.is_retroactive)),
            ("slowConsumer", Value::Bool(stats.is_slow)),
        ]);
        entries
    }
}

fn counts(stats: &QueueStats, producers: u64) -> Entries {
    let Waits { shortest_ms, longest_ms, .. } = stats.waits;
    vec![
        ("size", long(stats.depth)),
        ("enqueueCount", long(stats.enqueued)),
        ("dequeueCount", long(stats.dequeued())),
        ("dispatchCount", long(stats.dispatched)),
        ("expiredCount", long(stats.expired)),
        ("inflightCount", long(stats.in_flight)),
        ("messagesCached", long(stats.in_memory)),
        ("averageMessageSize", long(stats.average_bytes())),
        ("averageEnqueueTime", Value::Double(stats.waits.average_ms())),
        ("minEnqueueTime", Value::Double(shortest_ms.unwrap_or(0) as f64)),
        ("maxEnqueueTime", Value::Double(longest_ms.unwrap_or(0) as f64)),
        ("consumerCount", long(stats.consumers as u64)),
        ("producerCount", long(producers)),
    ]
}

/// A limit of 0 is none.
fn usage([used, limit, percent]: [&'static str; 3], used_bytes: u64, limit_bytes: u64) -> Entries {
    let share = Usage { used_bytes, limit_bytes: Some(limit_bytes) }.percent();
    let share = Value::Int(share.try_into().unwrap_or(i32::MAX));
    vec![(used, long(used_bytes)), (limit, long(limit_bytes)), (percent, share)]
}

fn long(count: u64) -> Value {
    Value::Long(count.try_into().unwrap_or(i64::MAX))
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}
