//! What the jobs for each destination come to. It is stored with them, so a start need not read them.

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::Destination;
use ferrymq_store::{Record, Row, TableId};
use foldhash::{HashMap, HashSet};

use super::Job;
use crate::queue::QueueHandle;
use crate::{Broker, Volume};

/// `Q` or `T` and the name of a queue or a topic, or `S` and a subscription's big-endian id → the
/// four numbers of a [`Volume`], each a little-endian `u64`.
pub(super) const TABLE: TableId = TableId(12);
/// A job can outlive its destination. Those for further ones are not counted.
const MAX_ROWS: usize = 200_000;

#[derive(Default)]
pub(super) struct Pending {
    by_key: HashMap<Bytes, Volume>,
    /// Since they were last recorded.
    changed: HashSet<Bytes>,
}

fn destination_key(destination: &Destination) -> Bytes {
    [if destination.is_topic() { b"T" } else { b"Q" }, destination.address.as_bytes()]
        .concat()
        .into()
}

fn subscription_key(queue: u64) -> Bytes {
    [&b"S"[..], &queue.to_be_bytes()].concat().into()
}

fn key_of(job: &Job) -> Bytes {
    match job.returns.filter(|_| job.target.destination.is_topic()) {
        Some(returns) => subscription_key(returns.queue.0),
        None => destination_key(&job.target.destination),
    }
}

impl Pending {
    pub fn recover(rows: Vec<Row>) -> Self {
        let read = |(key, mut row): Row| {
            let [count, size_bytes, durable_count, durable_bytes] =
                [(); 4].map(|()| row.try_get_u64_le().unwrap_or(0));
            (key, Volume { count, size_bytes, durable_count, durable_bytes })
        };
        Self { by_key: rows.into_iter().map(read).collect(), changed: HashSet::default() }
    }

    pub fn add(&mut self, job: &Job) {
        let key = key_of(job);
        if self.by_key.len() < MAX_ROWS || self.by_key.contains_key(&key) {
            *self.by_key.entry(key.clone()).or_default() += job.volume();
            self.changed.insert(key);
        }
    }

    pub fn remove(&mut self, job: &Job) {
        let key = key_of(job);
        let Some(volume) = self.by_key.get_mut(&key) else { return };
        *volume -= job.volume();
        if volume.count == 0 {
            self.by_key.remove(&key);
        }
        self.changed.insert(key);
    }

    pub fn record(&mut self, records: &mut Vec<Record<'_>>) {
        let mut keys = Vec::from_iter(std::mem::take(&mut self.changed));
        // The same work always makes the same batch.
        keys.sort_unstable();
        records.extend(keys.into_iter().map(|key| match self.by_key.get(&key) {
            None => Record::RowDeleted { table: TABLE, key },
            Some(it) => {
                let mut row = Vec::new();
                let numbers = [it.count, it.size_bytes, it.durable_count, it.durable_bytes];
                numbers.into_iter().for_each(|long| row.put_u64_le(long));
                Record::RowPut { table: TABLE, key, value: row.into() }
            }
        }));
    }
}

impl Broker {
    /// A topic's jobs count for each of its queues, whatever their filters.
    pub(crate) fn scheduled_for(&self, queue: &QueueHandle) -> Volume {
        let keys = [destination_key(&queue.binding.destination), subscription_key(queue.id().0)];
        let (state, mut sum) = (self.scheduler.state.lock(), Volume::default());
        keys.iter().filter_map(|key| state.pending.by_key.get(key)).for_each(|it| sum += *it);
        if !queue.is_durable {
            (sum.durable_count, sum.durable_bytes) = (0, 0);
        }
        sum
    }
}
