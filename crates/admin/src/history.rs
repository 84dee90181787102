//! The recent past of a few figures, for the console's charts. It is kept in memory only.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant, SystemTime};

use ferrymq_broker::{Broker, QueueStats};
use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;

use crate::Stage;
use crate::extract::blocking;

pub(crate) const PERIOD: Duration = Duration::from_secs(2);
/// While nobody looks, the broker is sampled only in every fifth period.
const IDLE_PERIODS: u32 = 5;
const MAX_SAMPLES: usize = 900;
const MAX_QUEUES: usize = 64;
/// After so long without a request, nobody is taken to look.
const INTEREST: Duration = Duration::from_secs(600);
/// Sampling very many queues takes at most this share of one core.
const TIME_SHARE: u32 = 100;
/// Work that is shorter than this needs no thread of its own.
const BRIEF: Duration = Duration::from_millis(2);

/// `enqueued` and `acknowledged` are running totals.
#[derive(Clone, Copy, Serialize, ToSchema)]
pub(crate) struct Sample {
    at: u64,
    enqueued: u64,
    acknowledged: u64,
    messages: u64,
    in_flight: u64,
    consumers: usize,
    oldest_age_ms: Option<u64>,
    memory_bytes: u64,
    store_bytes: u64,
}

#[derive(Default)]
struct Series {
    samples: VecDeque<Sample>,
    asked_at: Option<Instant>,
}

/// By the key of a queue. `None` is the broker.
#[derive(Default)]
pub(crate) struct History(Mutex<BTreeMap<Option<String>, Series>>);

impl Sample {
    fn of(broker: &Broker, queue: Option<&str>) -> Option<Self> {
        let (stats, memory_bytes, store_bytes, oldest_at) = match queue {
            None => {
                let store_bytes = broker.store_figures().store.used_bytes;
                (broker.traffic(), broker.memory_used_bytes(), store_bytes, broker.oldest_at())
            }
            Some(key) => {
                let figures = broker.queue_figures(key)?;
                let (stats, oldest_at) =
                    (figures.info.stats, broker.health(&figures.info).oldest_at);
                (stats, stats.memory_bytes, figures.all.durable_bytes, oldest_at)
            }
        };
        let QueueStats { enqueued, acknowledged, depth: messages, in_flight, consumers, .. } =
            stats;
        Some(Self {
            at: now_ms(),
            enqueued,
            acknowledged,
            messages,
            in_flight,
            consumers,
            oldest_age_ms: oldest_at.map(|it| now_ms().saturating_sub(it.unix_ms())),
            memory_bytes,
            store_bytes,
        })
    }
}

impl Series {
    fn is_watched(&self) -> bool {
        self.asked_at.is_some_and(|it| it.elapsed() < INTEREST)
    }
}

impl History {
    /// A queue is sampled from now on. With too many, the one that was asked for longest ago is not.
    pub fn since(&self, broker: &Broker, queue: Option<String>, since_ms: u64) -> Vec<Sample> {
        if self.0.lock().entry(queue.clone()).or_default().samples.is_empty() {
            self.sample(broker, &queue);
        }
        let mut all = self.0.lock();
        let series = all.entry(queue).or_default();
        series.asked_at = Some(Instant::now());
        let samples = series.samples.iter().filter(|it| it.at > since_ms).copied().collect();
        if all.len() > MAX_QUEUES + 1 {
            let stalest = all.iter().filter(|it| it.0.is_some()).min_by_key(|it| it.1.asked_at);
            stalest.map(|it| it.0.clone()).and_then(|key| all.remove(&key));
        }
        samples
    }

    fn sample_all(&self, broker: &Broker) {
        self.0.lock().retain(|key, series| key.is_none() || series.is_watched());
        self.0.lock().entry(None).or_default();
        let keys = Vec::from_iter(self.0.lock().keys().cloned());
        keys.iter().for_each(|key| self.sample(broker, key));
    }

    fn sample(&self, broker: &Broker, key: &Option<String>) {
        let (sample, mut all) = (Sample::of(broker, key.as_deref()), self.0.lock());
        match (sample, all.get_mut(key)) {
            (Some(sample), Some(Series { samples, .. })) => {
                samples.drain(..samples.len().saturating_sub(MAX_SAMPLES - 1));
                samples.push_back(sample);
            }
            _ => drop(all.remove(key)),
        }
    }
}

pub(crate) async fn record(stage: &Stage) {
    let (mut cost, mut idle_periods) = (BRIEF, 0);
    loop {
        tokio::time::sleep(PERIOD.max(cost * TIME_SHARE)).await;
        let Ok(active) = stage.active() else { continue };
        let (history, started_at) = (active.shared::<History>(), Instant::now());
        idle_periods = (idle_periods + 1) % IDLE_PERIODS;
        if idle_periods > 0 && !history.0.lock().values().any(Series::is_watched) {
            continue;
        }
        match cost <= BRIEF {
            true => history.sample_all(&active.broker),
            false => _ = blocking(move || history.sample_all(&active.broker)).await,
        }
        cost = started_at.elapsed();
    }
}

pub(crate) fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
