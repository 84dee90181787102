//! Frees the blobs that nothing holds. A pass goes through the table, one round at each tick.
//!
//! A round leaves alone every blob that has been in memory since the round began. Only a message
//! in memory can be stored, so the rows that it has read of the others are all that they have.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use ferrymq_message::{MessageId, Timestamp};
use ferrymq_store::{QueueId, Record, Row};

use super::rows::{BlobRow, Key, TABLE};
use super::{Blobs, chunk_key};
use crate::Broker;
use crate::effects::Effects;

const ROUND_ROWS: usize = 512;
/// A round ends early once it has this many records to append.
const ROUND_RECORDS: usize = 16_384;
const SHORTEST_PAUSE_MS: u64 = 1000;
/// A store may go on holding a dead body for a while, so passes repeat, ever more rarely.
const LONGEST_PAUSE_MS: u64 = 3_600_000;

#[derive(Default)]
pub(super) struct Sweep {
    /// Where the pass goes on, if there is one.
    resume_at: Option<Key>,
    is_in_round: bool,
    looked_at_ms: u64,
    passed_at_ms: u64,
    pause_ms: u64,
}

impl Blobs {
    fn begin_round(&self, now_ms: u64) -> Option<Key> {
        let mut sweep = self.sweep.lock();
        let is_resting =
            sweep.resume_at.is_none() && now_ms.abs_diff(sweep.looked_at_ms) < SHORTEST_PAUSE_MS;
        if sweep.is_in_round || is_resting {
            return None;
        }
        sweep.looked_at_ms = now_ms;
        self.forget_dropped();
        if sweep.resume_at.is_none() {
            if !self.may_exist.load(SeqCst) {
                return None;
            } else if self.may_be_unused.swap(false, SeqCst) {
                sweep.pause_ms = SHORTEST_PAUSE_MS;
            } else if now_ms.abs_diff(sweep.passed_at_ms) >= sweep.pause_ms {
                sweep.pause_ms = (2 * sweep.pause_ms).min(LONGEST_PAUSE_MS);
            } else {
                return None;
            }
            self.may_exist.store(false, SeqCst);
        }
        (sweep.is_in_round, sweep.passed_at_ms) = (true, now_ms);
        Some(sweep.resume_at.unwrap_or_default())
    }

    fn end_round(&self, resume_at: Option<Key>) {
        let mut sweep = self.sweep.lock();
        (sweep.is_in_round, sweep.resume_at) = (false, resume_at);
    }

    fn forget_dropped(&self) {
        let mut in_memory = self.in_memory.lock();
        let count = in_memory.len();
        in_memory.retain(|_, watch| watch.reference().is_some());
        let left = in_memory.len();
        if left < count {
            in_memory.shrink_to(2 * left);
            self.may_be_unused.store(true, SeqCst);
        }
    }
}

impl Broker {
    pub(crate) fn sweep_blobs(self: &Arc<Self>, now: Timestamp, effects: &mut Effects) {
        if let Some(from) = self.store.blobs.begin_round(now.unix_ms()) {
            let reply = self.unless_failed(move |broker, rows| broker.ask_about_blobs(from, rows));
            self.store.scan(TABLE, from.to_bytes(), ROUND_ROWS, reply);
            effects.needs_flush = true;
        }
    }

    fn ask_about_blobs(self: &Arc<Self>, from: Key, rows: Vec<Row>) {
        let is_last = rows.len() < ROUND_ROWS;
        let rows: Vec<BlobRow> = rows.iter().filter_map(BlobRow::decode).collect();
        if rows.is_empty() {
            return self.store.blobs.end_round(None);
        }
        self.store.blobs.may_exist.store(true, SeqCst);
        let bodies = rows.iter().filter_map(|row| match row {
            BlobRow::NamedBy(_, body) => Some(*body),
            BlobRow::Chunks(..) => None,
        });
        let bodies: Vec<MessageId> = bodies.collect();
        let reply = self.unless_failed(move |broker, held| {
            let reached = broker.free_blobs(from, &rows, held);
            let is_done = is_last && reached == rows.last().map(|row| row.key());
            broker.store.blobs.end_round(reached.filter(|_| !is_done).map(Key::next));
        });
        self.store.holds(bodies, reply);
        self.store.flush();
    }

    /// Returns the last row that it has dealt with. `held` answers for each that names a body.
    fn free_blobs(&self, from: Key, rows: &[BlobRow], held: Vec<bool>) -> Option<Key> {
        let (blobs, mut held) = (&self.store.blobs, held.into_iter());
        let (mut records, mut reached) = (Vec::new(), None);
        for rows in rows.chunk_by(|one, other| one.blob() == other.blob()) {
            let blob = rows[0].blob();
            let is_in_memory = blobs.in_memory.lock().contains_key(&blob);
            // If the round before had some of its rows, a later pass decides.
            let mut is_needed = is_in_memory || from > Key::first_of(blob);
            for row in rows {
                match *row {
                    BlobRow::NamedBy(..) if held.next() != Some(false) => is_needed = true,
                    BlobRow::NamedBy(..) if !is_in_memory => records.push(row.deletion()),
                    BlobRow::Chunks(_, count) if !is_needed => {
                        let removal = |at| Record::Removed(QueueId::BLOBS, chunk_key(blob, at));
                        records.extend((0..count).map(removal).chain([row.deletion()]));
                    }
                    _ => {}
                }
                reached = Some(row.key());
            }
            if records.len() >= ROUND_RECORDS {
                break;
            }
        }
        if !records.is_empty() && self.append(&records, None).is_ok() {
            blobs.may_be_unused.store(true, SeqCst);
        }
        reached
    }
}
