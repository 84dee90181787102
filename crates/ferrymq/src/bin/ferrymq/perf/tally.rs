//! A run's counts and latencies, and how they are shown.

use std::fmt::Write;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

const PERCENTILES: [f64; 5] = [50.0, 90.0, 99.0, 99.9, 100.0];
const LONGEST_MICROSECONDS: u64 = 24 * 3600 * 1_000_000;

pub struct Tally {
    pub sent: u64,
    pub acknowledged: u64,
    /// From a send to the broker's answer.
    pub confirmed: Latencies,
    /// From a send to its consumer.
    pub received: Latencies,
    started: Instant,
    shown_at: Instant,
}

pub struct Latencies {
    microseconds: Histogram<u64>,
    last_at: Instant,
    shown_count: u64,
}

impl Latencies {
    fn new() -> Self {
        let microseconds = Histogram::new_with_max(LONGEST_MICROSECONDS, 3).expect("valid bounds");
        Self { microseconds, last_at: Instant::now(), shown_count: 0 }
    }

    pub fn record(&mut self, latency: Duration) {
        self.microseconds.saturating_record(latency.as_micros() as u64);
        self.last_at = Instant::now();
    }

    pub fn count(&self) -> u64 {
        self.microseconds.len()
    }

    fn milliseconds_at(&self, percentile: f64) -> f64 {
        self.microseconds.value_at_percentile(percentile) as f64 / 1000.0
    }

    fn rate_since_shown(&mut self, time: Duration) -> f64 {
        let count = self.count();
        (count - std::mem::replace(&mut self.shown_count, count)) as f64 / time.as_secs_f64()
    }
}

impl Tally {
    pub fn new() -> Self {
        let (confirmed, received, now) = (Latencies::new(), Latencies::new(), Instant::now());
        Self { sent: 0, acknowledged: 0, confirmed, received, started: now, shown_at: now }
    }

    pub fn idle_time(&self) -> Duration {
        self.confirmed.last_at.max(self.received.last_at).elapsed()
    }

    /// The rates are those since the last call.
    pub fn progress(&mut self) -> String {
        let time = std::mem::replace(&mut self.shown_at, Instant::now()).elapsed();
        let latest = if self.received.count() > 0 { &self.received } else { &self.confirmed };
        let p99 = latest.milliseconds_at(99.0);
        format!(
            "{:4.0} s   sent {:7.0}/s   received {:7.0}/s   p99 so far {p99:.2} ms",
            self.started.elapsed().as_secs_f64(),
            self.confirmed.rate_since_shown(time),
            self.received.rate_since_shown(time),
        )
    }

    pub fn summary(&self, size_bytes: u32) -> String {
        let mut text = format!("{:9}{:>11}{:>11}{:>8}", "", "messages", "per second", "MiB/s");
        text.extend(
            ["p50", "p90", "p99", "p99.9", "max"].map(|it| format!("{:>10}", format!("{it} ms"))),
        );
        for (name, row) in [("confirmed", &self.confirmed), ("received", &self.received)] {
            if row.count() == 0 {
                continue;
            }
            let rate = row.count() as f64 / (row.last_at - self.started).as_secs_f64();
            let mebibytes = rate * f64::from(size_bytes) / f64::from(1 << 20);
            let _ = write!(text, "\n{name:9}{:>11}{rate:>11.0}{mebibytes:>8.1}", row.count());
            text.extend(PERCENTILES.map(|it| format!("{:>10.2}", row.milliseconds_at(it))));
        }
        text + "\n"
    }
}
