//! Adds, moves and removes jobs: in the records of a batch, the window, the scans and the tally.
//!
//! The scheduler stays locked until that batch is appended. So a scan, which is asked for under
//! the same lock, either comes after the batch or is told of its changes.

use bytes::{Buf, BufMut};
use ferrymq_message::Timestamp;
use ferrymq_store::{Record, Row};
use parking_lot::MutexGuard;

use super::job::{MOVES_TABLE, id_key};
use super::{Job, Key, NewJob, Scheduler, State};
use crate::{Broker, Charge};

/// No job has this id, so its row in the table of moves is free for the tally.
const TALLY_ID: u64 = 0;

/// Of all jobs but the prepared. It is stored, as two little-endian `u64`, so that a start need
/// not read them.
#[derive(Default)]
pub(super) struct Tally {
    pub count: u64,
    /// What they cost in a store that is not persistent.
    bytes: u64,
    charges: Vec<Charge>,
}

impl Tally {
    /// From the first row of the table of moves.
    pub fn recover(broker: &Broker, first: Option<&Row>) -> Self {
        let mut row = first.filter(|row| row.0 == id_key(TALLY_ID)).map_or(&[][..], |row| &row.1);
        let [count, bytes] = [(); 2].map(|()| row.try_get_u64_le().unwrap_or(0));
        Self { count, bytes, charges: broker.charge_for_stored_jobs(bytes) }
    }
}

impl State {
    pub(super) fn move_job(
        &mut self,
        (from, job): (Key, Job),
        due_ms: u64,
        records: &mut Vec<Record<'_>>,
    ) {
        records.extend([job.row_deletion(from.0), job.row(due_ms, None), job.move_row(due_ms)]);
        self.note_gone(from, &job);
        self.note_added((due_ms, job.id), job);
    }

    /// It must exist. Call [`Self::record_tally`] for the same batch.
    pub(super) fn remove_job(&mut self, key: Key, job: &Job, records: &mut Vec<Record<'_>>) {
        records.extend(job.removal(key.0));
        if key.0 != job.first_due_ms {
            records.push(Record::RowDeleted { table: MOVES_TABLE, key: id_key(job.id) });
        }
        self.note_gone(key, job);
        self.pending.remove(job);
        self.tally.count = self.tally.count.saturating_sub(1);
        self.tally.bytes = self.tally.bytes.saturating_sub(job.stored_bytes());
    }

    pub(super) fn record_tally(&mut self, records: &mut Vec<Record<'_>>) {
        self.pending.record(records);
        let Tally { count, bytes, charges } = &mut self.tally;
        charges.iter_mut().for_each(|charge| charge.resize(*bytes));
        let mut row = Vec::new();
        [*count, *bytes].into_iter().for_each(|long| row.put_u64_le(long));
        records.push(Record::RowPut {
            table: MOVES_TABLE,
            key: id_key(TALLY_ID),
            value: row.into(),
        });
    }

    fn note_added(&mut self, key: Key, job: Job) {
        self.scans.note(key, Some(&job));
        self.window.insert(key, job);
    }

    fn note_gone(&mut self, key: Key, job: &Job) {
        self.scans.note(key, None);
        self.window.remove(key, &job.target);
    }
}

/// The right to start jobs. Keep it until their batch is appended.
pub(crate) struct Starter<'a>(MutexGuard<'a, State>);

impl Scheduler {
    /// Call it before the sequencer is locked.
    pub fn starter(&self) -> Starter<'_> {
        Starter(self.state.lock())
    }
}

impl Starter<'_> {
    pub fn start<'a>(&mut self, jobs: &'a [NewJob], now: Timestamp, records: &mut Vec<Record<'a>>) {
        for new in jobs {
            let job = new.record_commit(now, records);
            self.0.pending.add(&job);
            self.0.tally.count += 1;
            self.0.tally.bytes += job.stored_bytes();
            self.0.note_added(job.first_key(), job);
        }
        self.0.record_tally(records);
    }
}
