//! Random work on a disk that fails at a random moment, then drops and tears what was not
//! synced. Recovery must give the state after some batch no older than the last confirmed one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use ferrymq_message::MessageId;
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::suite::{Fixture, binding, entry, key, message};
use ferrymq_store::{
    Fate, Journal, JournalSettings, Prepared, QueueId, Record, SyncPolicy, TransactionId, data,
};

use crate::{open_stepped, open_with, small_segments};

const QUEUES: [QueueId; 3] = [QueueId(1), QueueId(2), QueueId(3)];
/// Stands in the model for the sends of the prepared transaction.
const PREPARED: QueueId = QueueId(4);

/// (queue, position) to (message id, body size, delivery count).
type Model = BTreeMap<(QueueId, u64), (u64, usize, u32)>;

struct Run {
    random: Rng,
    /// The model after each batch of this life of the journal.
    history: Vec<Model>,
    confirmed: Arc<AtomicUsize>,
    next_id: u64,
    staged: Option<(TransactionId, Vec<(u64, usize)>)>,
}

impl Run {
    fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    fn body_bytes(&mut self) -> usize {
        let limit = [100, 3000, 3000, 3000, 20_000][self.random.usize(..5)];
        if self.random.u8(..100) == 0 { 80_000 } else { self.random.usize(..limit) }
    }

    /// Returns false once the journal has stopped.
    fn step(&mut self, disk: &SimulatedDisk, journal: &Journal, store: &Fixture) -> bool {
        let mut model = self.history.last().unwrap().clone();
        let (id, body_bytes) = (self.new_id(), self.body_bytes());
        let body = message(id, body_bytes);
        let stored = Record::Stored(MessageId(id), &body);
        // The newest half comes and goes, so that old entries have to be carried forward.
        let mut by_age: Vec<_> = model.iter().map(|(place, held)| (*place, *held)).collect();
        by_age.retain(|((queue, _), _)| *queue != PREPARED);
        let is_prepared = by_age.len() < model.len();
        by_age.sort_by_key(|((_, position), _)| *position);
        let oldest = if self.random.u8(..10) == 0 { 0 } else { by_age.len() / 2 };
        let victim = self.random.choice(by_age[oldest..].iter().copied());

        let batch = match (self.random.u8(..21), victim) {
            (0..=1, _) => {
                store.store.flush();
                return true;
            }
            (2, _) => {
                // Aims at the checkpoints and the collection.
                if self.random.u8(..6) == 0 {
                    disk.fail_after(self.random.u64(..40));
                }
                return journal.maintain().is_ok();
            }
            (3..=10, Some(((queue, position), _))) => {
                model.remove(&(queue, position));
                vec![Record::Removed(queue, key(position))]
            }
            (11, Some(((queue, position), (moved, size, _)))) => {
                model.remove(&(queue, position));
                model.insert((QUEUES[2], id), (moved, size, 0));
                let entry = entry(id, moved, &message(moved, size));
                vec![Record::Enqueued(QUEUES[2], entry), Record::Removed(queue, key(position))]
            }
            (12, Some(((queue, position), (held, size, count)))) => {
                model.insert((queue, position), (held, size, count + 1));
                vec![Record::Redelivered { queue, key: key(position), delivery_count: count + 1 }]
            }
            (13, _) if !is_prepared => {
                let fresh = TransactionId(self.new_id());
                let (transaction, sends) = self.staged.get_or_insert((fresh, Vec::new()));
                let entry = entry(sends.len() as u64, id, &body);
                sends.push((id, body_bytes));
                vec![stored, Record::Staged(*transaction, QUEUES[0], entry)]
            }
            (15, _) if self.staged.is_some() && !is_prepared => {
                let (transaction, sends) = self.staged.clone().unwrap();
                let sends = (0..).zip(sends);
                model.extend(sends.map(|(offset, (id, size))| ((PREPARED, offset), (id, size, 0))));
                vec![Record::Prepared(Prepared {
                    transaction,
                    name: "xid".into(),
                    consumed: vec![],
                })]
            }
            (14, _) if self.staged.is_some() && self.random.bool() => {
                model.retain(|(queue, _), _| *queue != PREPARED);
                let (transaction, sends) = self.staged.take().unwrap();
                for (offset, (staged, size)) in (0..).zip(sends) {
                    model.insert((QUEUES[0], id + offset), (staged, size, 0));
                    self.next_id += 1;
                }
                vec![Record::Committed(transaction, vec![(QUEUES[0], id)])]
            }
            _ => {
                let queues = &QUEUES[..self.random.usize(1..=2)];
                model.extend(queues.iter().map(|queue| ((*queue, id), (id, body_bytes, 0))));
                let enqueue = |queue: &QueueId| Record::Enqueued(*queue, entry(id, id, &body));
                [stored].into_iter().chain(queues.iter().map(enqueue)).collect()
            }
        };

        let (confirmed, number) = (self.confirmed.clone(), self.history.len());
        let confirm = move |fate| {
            if matches!(fate, Fate::Durable) {
                assert_eq!(confirmed.swap(number, Ordering::Relaxed) + 1, number);
            }
        };
        let appended = store.store.append(store.term(), &batch, Some(Box::new(confirm))).is_ok();
        self.history.extend(appended.then_some(model));
        appended
    }
}

fn read_model(store: &Fixture) -> Result<Model, String> {
    let mut model = Model::new();
    for queue in QUEUES {
        for (entry, found) in store.backlog(queue) {
            let (id, size) = (entry.message.0, found.body.len());
            if found != message(id, size) {
                return Err(format!("message {id} changed"));
            }
            model.insert((queue, entry.key.position()), (id, size, entry.delivery_count));
        }
    }
    for (_, staged) in store.recovered.prepared.iter().flat_map(|it| &it.staged) {
        let id = staged.message.0;
        let size = staged.size_bytes.wrapping_sub(message(id, 0).size_bytes() as u32);
        model.insert((PREPARED, staged.key.position()), (id, size as usize, 0));
    }
    Ok(model)
}

fn simulate(seed: u64, disk: &SimulatedDisk, sync: SyncPolicy) -> Result<(), String> {
    let settings = JournalSettings { sync, ..small_segments("") };
    let mut run = Run {
        random: Rng::with_seed(seed),
        history: vec![Model::new()],
        confirmed: Arc::default(),
        next_id: 10,
        staged: None,
    };
    let (_, first) = open_stepped(disk).map_err(|error| error.to_string())?;
    first.commit(&QUEUES.map(|queue| Record::Bound(binding(queue))));
    drop(first);

    let mut has_lost_power = false;
    for life in 0..8 {
        if run.random.u8(..6) == 0 && disk.contents().contains_key("index") {
            disk.tamper("index", Vec::clear);
        }
        // Recovery itself may be what the power cut interrupts.
        if run.random.u8(..4) == 0 {
            disk.fail_after(run.random.u64(..12));
            drop(Journal::open_stepped(Arc::new(disk.clone()), &settings));
            disk.lose_power(&mut run.random);
            has_lost_power = true;
        }
        let verdict = data::verify_on(Arc::new(disk.clone())).map_err(|it| it.to_string())?;
        if !verdict.damage.is_empty() || verdict.index == data::IndexState::Wrong {
            return Err(format!("life {life}: {verdict:?}"));
        }
        let (journal, store) = open_with(disk, &settings).map_err(|error| error.to_string())?;
        let found = read_model(&store)?;
        let confirmed = run.confirmed.swap(0, Ordering::Relaxed);
        let confirmed = if has_lost_power && sync != SyncPolicy::Always { 0 } else { confirmed };
        if !run.history[confirmed..].contains(&found) || store.recovered.queues.len() != 3 {
            return Err(format!("life {life} does not start from a confirmed or later state"));
        }
        let sends = found.range((PREPARED, 0)..).map(|(_, (id, size, _))| (*id, *size));
        run.staged = store.recovered.prepared.first().map(|it| (it.transaction, sends.collect()));
        run.history = vec![found];

        disk.fail_after(run.random.u64(..400));
        while run.step(disk, &journal, &store) {}
        assert!(store.lost.try_recv().is_ok(), "the term's holder hears of the failure");
        drop((journal, store));
        has_lost_power = run.random.u8(..4) != 0;
        if has_lost_power { disk.lose_power(&mut run.random) } else { disk.heal() }
    }
    Ok(())
}

fn simulate_seeds(sync: SyncPolicy) {
    let seeds = if std::env::var_os("FERRYMQ_TEST_FULL").is_some() { 600 } else { 25 };
    for seed in 0..seeds {
        assert_eq!(simulate(seed, &SimulatedDisk::default(), sync), Ok(()), "seed {seed}");
    }
}

#[test]
fn nothing_confirmed_is_lost_and_no_batch_is_split() {
    simulate_seeds(SyncPolicy::Always);
}

#[test]
fn without_syncs_only_a_power_cut_loses_batches_and_only_the_last() {
    simulate_seeds(SyncPolicy::Never);
}

#[test]
fn the_simulation_notices_a_missing_sync() {
    let disk = SimulatedDisk::default();
    drop(open_stepped(&disk));
    disk.ignore_syncs();
    assert!(simulate(1, &disk, SyncPolicy::Always).is_err());
}

#[test]
fn after_a_failed_sync_nothing_more_is_confirmed() {
    let disk = SimulatedDisk::default();
    let (_, store) = open_stepped(&disk).unwrap();
    let batch = [Record::Bound(binding(QUEUES[0]))];
    disk.fail_after(1);
    assert!(matches!(store.try_commit(&batch), Fate::Unknown(_)));
    disk.heal();
    assert!(matches!(store.try_commit(&batch), Fate::Failed(_)));
    let reason = store.lost.try_recv().unwrap().to_string();
    assert!(reason.starts_with("cannot write and sync 0000000001.seg: simulated"), "{reason}");
}
