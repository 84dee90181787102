//! Random batches, within and across journals, through crashes of any of the disks.
//!
//! Each batch leaves its number wherever it writes: as the delivery count of a queue's first entry,
//! or in a row. After a crash, a batch counts if any of those has reached its number. The store
//! must then hold just what a store in memory makes of those batches. That fails if one is partly
//! there, or is there without an earlier one that wrote to the same place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use fastrand::Rng;
use ferrymq_message::{Message, MessageId};
use ferrymq_store::suite::{Fixture, binding, entry, key, message};
use ferrymq_store::{
    Entry, Fate, MemoryStore, Prepared, QueueId, Record, RecoveredTransaction, Row, StoreError,
    SyncPolicy, TableId, TransactionId,
};

use super::{Disks, layout};

const PLAIN: TableId = TableId(1);
const SEQUENCES: TableId = TableId(3);
/// Stands for the table `PLAIN` among the places that a batch writes to.
const ROWS: QueueId = QueueId::SCHEDULE;

#[derive(Default)]
struct Batch {
    number: u32,
    bodies: Vec<(MessageId, Message)>,
    records: Vec<Record<'static>>,
    places: BTreeSet<QueueId>,
    producer: Option<u8>,
}

#[derive(Debug, PartialEq)]
struct Contents {
    queues: BTreeMap<QueueId, Vec<(Entry, Message)>>,
    rows: [Vec<Row>; 2],
    prepared: Vec<RecoveredTransaction>,
}

struct Branch {
    id: TransactionId,
    staged: Vec<(QueueId, Entry)>,
    is_prepared: bool,
}

struct Workload {
    random: Rng,
    last_id: u64,
    /// Without the first entry of each.
    queues: BTreeMap<QueueId, Vec<Entry>>,
    branches: Vec<Branch>,
    batch: Batch,
}

impl Batch {
    fn whole(&self) -> Vec<Record<'_>> {
        let bodies = self.bodies.iter().map(|(id, body)| Record::Stored(*id, body));
        bodies.chain(self.records.iter().cloned()).collect()
    }
}

impl Contents {
    fn of(store: &Fixture) -> Self {
        let queues = store.recovered.queues.iter().map(|it| it.binding.queue);
        Self {
            queues: queues.map(|queue| (queue, store.backlog(queue))).collect(),
            rows: [PLAIN, SEQUENCES].map(|table| store.rows(table, "", usize::MAX)),
            prepared: store.recovered.prepared.clone(),
        }
    }

    /// The last batch that has written there. A queue that has been deleted has had them all.
    fn reached(&self, place: QueueId, batches: &[Batch]) -> u32 {
        let number = |(_, value): &Row| u32::from_le_bytes(value[..].try_into().unwrap());
        let in_rows = self.rows[0].first().map_or(0, number);
        let deletes =
            |it: &Batch| it.number <= in_rows && it.records.contains(&Record::Unbound(place));
        match self.queues.get(&place) {
            _ if place == ROWS => in_rows,
            Some(entries) => entries.first().map_or(0, |(first, _)| first.delivery_count),
            None if batches.iter().any(deletes) => u32::MAX,
            None => 0,
        }
    }
}

impl Workload {
    fn resume(&mut self, contents: Contents) {
        let rest =
            |entries: Vec<(Entry, Message)>| entries.into_iter().skip(1).map(|it| it.0).collect();
        self.queues = contents.queues.into_iter().map(|(queue, it)| (queue, rest(it))).collect();
        let branch = |it: RecoveredTransaction| Branch {
            id: it.transaction,
            staged: it.staged,
            is_prepared: true,
        };
        self.branches = contents.prepared.into_iter().map(branch).collect();
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn new_entry(&mut self) -> Entry {
        let id = self.next_id();
        let body = message(id, self.random.usize(..600));
        let entry = entry(id, id, &body);
        self.batch.bodies.push((entry.message, body));
        entry
    }

    fn any_queue(&mut self) -> QueueId {
        let queue = *self.random.choice(self.queues.keys()).unwrap();
        self.batch.places.insert(queue);
        queue
    }

    fn enqueue(&mut self, queue: QueueId, entry: Entry) {
        let entry = Entry { key: key(self.next_id()), ..entry };
        self.queues.entry(queue).or_default().push(entry.clone());
        self.batch.records.push(Record::Enqueued(queue, entry));
    }

    fn take(&mut self) -> Option<Entry> {
        let queue = self.any_queue();
        let entry = self.queues.get_mut(&queue)?.pop()?;
        self.batch.records.push(Record::Removed(queue, entry.key));
        Some(entry)
    }

    fn send(&mut self, copies: usize) {
        let entry = self.new_entry();
        for _ in 0..copies {
            let queue = self.any_queue();
            self.enqueue(queue, entry.clone());
        }
    }

    fn bind(&mut self) {
        let (queue, first) = (QueueId(self.next_id() * 4 + self.random.u64(..4)), self.new_entry());
        self.queues.insert(queue, Vec::new());
        self.batch.places.extend([queue, ROWS]);
        let first = Record::Enqueued(queue, Entry { key: key(0), ..first });
        self.batch.records.extend([Record::Bound(binding(queue)), first]);
    }

    fn unbind(&mut self) {
        let queue = self.any_queue();
        if self.branches.iter().flat_map(|it| &it.staged).all(|(staged, _)| *staged != queue) {
            self.queues.remove(&queue);
            self.batch.places.insert(ROWS);
            self.batch.records.push(Record::Unbound(queue));
        }
    }

    /// Takes a transaction one step further.
    fn transact(&mut self) {
        let begun = self.branches.pop();
        let mut branch = begun.unwrap_or_else(|| Branch {
            id: TransactionId(self.next_id()),
            staged: vec![],
            is_prepared: false,
        });
        let (id, step) = (branch.id, self.random.u8(..8));
        if !branch.is_prepared && (step < 4 || branch.staged.is_empty()) {
            let (queue, entry) = (self.any_queue(), self.new_entry());
            let entry = Entry { key: key(branch.staged.len() as u64), ..entry };
            self.batch.records.push(Record::Staged(id, queue, entry.clone()));
            branch.staged.push((queue, entry));
            return self.branches.push(branch);
        }
        self.batch.places.extend(branch.staged.iter().map(|(queue, _)| *queue));
        if !branch.is_prepared && step < 6 {
            let prepared = Prepared { transaction: id, name: "xid".into(), consumed: vec![] };
            self.batch.records.push(Record::Prepared(prepared));
            self.branches.push(Branch { is_prepared: true, ..branch });
        } else if step == 7 {
            self.batch.records.push(Record::RolledBack(id));
        } else {
            let base = self.next_id();
            self.last_id += branch.staged.len() as u64;
            let bases = branch.staged.iter().map(|(queue, _)| (*queue, base)).collect();
            self.batch.records.push(Record::Committed(id, bases));
            for (queue, entry) in branch.staged {
                let shown = Entry { key: key(base + entry.key.position()), ..entry };
                self.queues.entry(queue).or_default().push(shown);
            }
        }
    }

    fn next_batch(&mut self) -> Batch {
        let number = self.next_id() as u32;
        let value = || number.to_le_bytes().to_vec().into();
        match self.random.u8(..20) {
            _ if self.queues.len() < 4 => self.bind(),
            0 if self.queues.len() < 7 => self.bind(),
            0 | 1 => self.unbind(),
            2..=4 => self.send(1),
            5 | 6 => {
                let producer = *self.batch.producer.insert(self.random.u8(..2));
                let row =
                    Record::RowPut { table: SEQUENCES, key: vec![producer].into(), value: value() };
                self.batch.records.push(row);
                self.send(1);
            }
            7 => self.send(3),
            8 | 9 => drop(self.take()),
            10 => drop((self.take(), self.send(1), self.batch.places.insert(ROWS))),
            11..=13 => {
                let (moved, target) = (self.take(), self.any_queue());
                moved.into_iter().for_each(|entry| self.enqueue(target, entry));
            }
            _ => self.transact(),
        }
        let mut batch = Batch { number, ..std::mem::take(&mut self.batch) };
        batch.records.extend(batch.places.iter().map(|&queue| match queue {
            ROWS => Record::RowPut { table: PLAIN, key: "last".into(), value: value() },
            _ => Record::Redelivered { queue, key: key(0), delivery_count: number },
        }));
        batch
    }
}

fn start(disks: &Disks, sync: SyncPolicy) -> Result<Fixture, StoreError> {
    let mut layout = layout("/".as_ref());
    layout.filters.iter_mut().for_each(|it| it.journal.sync = sync);
    let store = disks.open_store(layout)?;
    let recovered = store.recover(Box::new(drop))?;
    Ok(Fixture { store, recovered, lost: std::sync::mpsc::channel().1 })
}

fn doom(disks: &Disks, random: &mut Rng, most_changes: u64) {
    for disk in disks.each() {
        if random.bool() {
            disk.fail_after(random.u64(..most_changes));
        }
    }
    *disks.changes_left.lock() = random.bool().then(|| random.u32(..most_changes as u32 / 4));
}

/// Returns whether any disk has lost power.
fn crash(disks: &Disks, random: &mut Rng) -> bool {
    let cuts = Vec::from_iter(disks.each().into_iter().map(|disk| (disk, random.u8(..3) > 0)));
    *disks.changes_left.lock() = None;
    cuts.iter()
        .for_each(|(disk, is_cut)| if *is_cut { disk.lose_power(random) } else { disk.heal() });
    cuts.iter().any(|(_, is_cut)| *is_cut)
}

/// Appends until the store fails, and returns the batches and the last that was confirmed.
fn work(store: &Fixture, workload: &mut Workload) -> (Vec<Batch>, u32) {
    let (mut batches, confirmed) = (Vec::new(), Arc::new(AtomicU32::new(0)));
    for _ in 0..workload.random.usize(5..60) {
        let (batch, confirmed) = (workload.next_batch(), Arc::clone(&confirmed));
        let number = batch.number;
        let confirm = Box::new(move |fate| {
            assert!(!matches!(fate, Fate::Durable) || confirmed.swap(number, SeqCst) < number);
        });
        let confirm = (workload.random.u8(..4) == 0).then_some(confirm as _);
        if store.store.append(store.term(), &batch.whole(), confirm).is_err() {
            break;
        }
        batches.push(batch);
        if workload.random.u8(..3) == 0 {
            store.store.flush();
        }
    }
    (batches, confirmed.load(SeqCst))
}

/// With `has_liar`, one disk ignores its syncs.
fn run(seed: u64, sync: SyncPolicy, has_liar: bool) -> Result<(), String> {
    // The parts' ids come from it.
    fastrand::seed(seed);
    let (disks, mut random) = (Disks::default(), Rng::with_seed(seed));
    let (queues, branches, batch) = Default::default();
    let mut workload = Workload { random: random.fork(), last_id: 0, queues, branches, batch };
    let mut model = Fixture::recover(Arc::new(MemoryStore::default()));
    let mut store = start(&disks, sync).unwrap();
    for _ in 0..5 {
        if has_liar {
            disks.each().last().unwrap().ignore_syncs();
        }
        doom(&disks, &mut random, 60);
        let (batches, confirmed) = work(&store, &mut workload);
        if random.u8(..8) == 0 {
            let _ = store.store.close();
        }
        drop(store);
        let mut has_lost_power = crash(&disks, &mut random);
        if random.bool() {
            doom(&disks, &mut random, 16);
            drop(start(&disks, sync));
            has_lost_power |= crash(&disks, &mut random);
        }
        store = start(&disks, sync).map_err(|error| format!("no start: {error}"))?;
        let found = Contents::of(&store);
        let keeps_all = !has_liar && (sync == SyncPolicy::Always || !has_lost_power);
        let mut interrupted = BTreeSet::new();
        for batch in &batches {
            if batch.places.iter().any(|place| found.reached(*place, &batches) >= batch.number) {
                model.commit(&batch.whole());
                if batch.producer.is_some_and(|it| interrupted.contains(&it)) {
                    return Err(format!(
                        "batch {} has overtaken its producer's last",
                        batch.number
                    ));
                }
            } else if keeps_all && batch.number <= confirmed {
                return Err(format!("batch {} was confirmed, and is lost", batch.number));
            } else {
                interrupted.extend(batch.producer);
            }
        }
        model = Fixture::recover(model.store);
        if found != Contents::of(&model) {
            return Err("a batch is split".to_owned());
        }
        workload.resume(found);
    }
    Ok(())
}

#[test]
fn batches_are_whole_and_in_order_whichever_disks_lose_power() {
    let seeds = if std::env::var_os("FERRYMQ_TEST_FULL").is_some() { 2000 } else { 200 };
    for seed in 0..seeds {
        let sync = if seed % 3 == 0 { SyncPolicy::Never } else { SyncPolicy::Always };
        assert_eq!(run(seed, sync, false), Ok(()), "with the seed {seed}");
    }
}

#[test]
fn a_disk_that_ignores_syncs_is_caught_splitting_a_batch() {
    // It must not be what the start itself notices.
    let is_caught = |seed| run(seed, SyncPolicy::Always, true) == Err("a batch is split".into());
    assert!((0..200).any(is_caught));
}
