//! The journal on a real directory, with its threads.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use ferrymq_store::suite::{Fixture, binding, key, message};
use ferrymq_store::{Fate, Journal, JournalSettings, QueueId, Record};

use crate::small_segments;

const QUEUE: QueueId = QueueId(1);

fn open(settings: &JournalSettings) -> Fixture {
    Fixture::recover(Arc::new(Journal::open(settings).unwrap()))
}

#[test]
fn second_journal_is_refused_even_if_it_would_delete_everything() {
    let directory = tempfile::tempdir().unwrap();
    let settings = small_segments(directory.path().join("not/there/yet"));
    let deleting = JournalSettings { delete_all_on_start: true, ..settings.clone() };
    let first = open(&settings);
    first.commit(&[Record::Bound(binding(QUEUE))]);

    let error = Journal::open(&deleting).err().unwrap().to_string();
    assert!(
        error.contains(&format!("in use by process {} on host", std::process::id())),
        "{error}"
    );
    first.store.close().unwrap();

    let second = open(&settings);
    assert_eq!(second.recovered.queues.len(), 1);
    second.store.close().unwrap();
    assert_eq!(open(&deleting).recovered.queues, []);
}

#[test]
fn a_small_segment_of_an_earlier_start_holds_no_producer_back() {
    let directory = tempfile::tempdir().unwrap();
    open(&small_segments(directory.path())).store.close().unwrap();
    assert_eq!(open(&JournalSettings::new(directory.path())).store.fullness(), None);
}

#[test]
fn batch_is_written_even_if_nobody_flushes() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&small_segments(directory.path()));
    for _ in 0..3 {
        let (sender, fate) = mpsc::channel();
        let confirm = Box::new(move |fate| sender.send(fate).unwrap());
        store.store.append(store.term(), &[Record::Bound(binding(QUEUE))], Some(confirm)).unwrap();
        assert!(matches!(fate.recv_timeout(Duration::from_secs(60)), Ok(Fate::Durable)));
    }
}

#[test]
fn threads_write_and_read_while_segments_are_collected() {
    let directory = tempfile::tempdir().unwrap();
    let settings = small_segments(directory.path());
    let store = open(&settings);
    let kept = |queue: u64| (0..300).step_by(50).map(move |n| queue * 1000 + n);
    let check = |store: &Fixture, queue: u64| {
        let found = store.backlog(QueueId(queue)).into_iter().map(|(_, message)| message);
        assert!(found.eq(kept(queue).map(|id| message(id, 3000))));
    };
    std::thread::scope(|scope| {
        for queue in 1..=4 {
            let (shared, recovered) = (store.store.clone(), store.recovered.clone());
            scope.spawn(move || {
                let store = Fixture { store: shared, recovered, lost: mpsc::channel().1 };
                store.commit(&[Record::Bound(binding(QueueId(queue)))]);
                for id in queue * 1000..queue * 1000 + 300 {
                    store.send(QueueId(queue), id, 3000);
                    assert_eq!(store.places(QueueId(queue)).last(), Some(&(id, id)));
                    if id % 50 != 0 {
                        store.commit(&[Record::Removed(QueueId(queue), key(id))]);
                    }
                }
                check(&store, queue);
            });
        }
    });
    store.store.close().unwrap();
    let store = open(&settings);
    (1..=4).for_each(|queue| check(&store, queue));
}

#[test]
fn newer_format_is_refused_before_the_lock_file_is_written() {
    let directory = tempfile::tempdir().unwrap();
    let header = [&b"FerryMQJ\x02"[..], &[0; 5000]].concat();
    std::fs::write(directory.path().join("0000000007.seg"), header).unwrap();
    let error = Journal::open(&small_segments(directory.path())).err().unwrap().to_string();
    assert!(error.contains("0000000007.seg has format version 2"), "{error}");
    assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 1);
}
