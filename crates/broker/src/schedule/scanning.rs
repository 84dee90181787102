//! Reads jobs from the store as they are when the answer arrives, not when it was asked for.
//!
//! An answer may or may not show what was appended after the question. So each scan in flight is
//! told of every change, and those overrule its rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_store::{Row, TableId};

use super::job::{TABLE, decode_key, encode_key};
use super::{END, Job, Key, State, after};
use crate::Broker;
use crate::effects::Effects;

/// Every job that has one of these keys. The first key that was asked for is always among them.
pub(super) struct Stretch {
    pub keys: Range<Key>,
    pub jobs: BTreeMap<Key, Job>,
}

/// At most one each is in flight for the upcoming jobs, the lanes, a request and each errand.
#[derive(Default)]
pub(super) struct Scans {
    by_number: BTreeMap<u64, Scan>,
}

struct Scan {
    keys: Range<Key>,
    /// `None` is a removal.
    changes: BTreeMap<Key, Option<Job>>,
    max_rows: usize,
}

impl Scans {
    pub fn note(&mut self, key: Key, job: Option<&Job>) {
        for scan in self.by_number.values_mut().filter(|scan| scan.keys.contains(&key)) {
            scan.changes.insert(key, job.cloned());
            // It stays small by covering less.
            if scan.changes.len() > scan.max_rows
                && let Some((last, _)) = scan.changes.pop_last()
            {
                scan.keys.end = last;
            }
        }
    }
}

impl Scan {
    fn finish(self, broker: &Broker, rows: &[Row]) -> Stretch {
        let Self { mut keys, changes, max_rows } = self;
        if let Some(last) = rows.get(max_rows - 1).and_then(|(key, _)| decode_key(key))
            && last < END
        {
            keys.end = keys.end.min(after(last));
        }
        let decoded = rows.iter().filter_map(|row| Job::read(broker, row));
        let mut jobs: BTreeMap<_, _> = decoded.map(|(key, _, job)| (key, job)).collect();
        for (key, change) in changes {
            match change {
                Some(job) => jobs.insert(key, job),
                None => jobs.remove(&key),
            };
        }
        jobs.split_off(&keys.end);
        Stretch { keys, jobs }
    }
}

impl Broker {
    /// `then` runs later, with the scheduler locked, and never if the broker halts.
    pub(super) fn scan_jobs(
        self: &Arc<Self>,
        state: &mut State,
        (from, max_rows): (Key, usize),
        effects: &mut Effects,
        then: impl FnOnce(&Arc<Self>, &mut State, Stretch, &mut Effects) + Send + 'static,
    ) {
        let scans = &mut state.scans.by_number;
        let number = scans.keys().next_back().map_or(0, |last| last + 1);
        scans.insert(number, Scan { keys: from..END, changes: BTreeMap::new(), max_rows });
        let question = (TABLE, encode_key(from), max_rows);
        self.scan_rows(question, effects, move |broker, state, rows, effects| {
            let scan = state.scans.by_number.remove(&number).expect("a scan is answered once");
            then(broker, state, scan.finish(broker, rows), effects);
        });
    }

    /// Likewise, but the rows may be out of date.
    pub(super) fn scan_rows(
        self: &Arc<Self>,
        (table, from, max_rows): (TableId, Bytes, usize),
        effects: &mut Effects,
        then: impl FnOnce(&Arc<Self>, &mut State, &[Row], &mut Effects) + Send + 'static,
    ) {
        let broker = Arc::downgrade(self);
        let reply = move |rows: Result<Vec<Row>, _>| {
            let (Some(broker), mut effects) = (broker.upgrade(), Effects::default()) else {
                return;
            };
            match rows {
                Ok(rows) => then(&broker, &mut broker.scheduler.state.lock(), &rows, &mut effects),
                Err(cause) => return broker.halt(cause),
            }
            broker.run_and_flush(effects);
        };
        self.store.scan(table, from, max_rows, Box::new(reply));
        effects.needs_flush = true;
    }
}
