//! The file lock, and a journal under it.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrymq_store::suite::{Fixture, binding};
use ferrymq_store::{Attempt, Fate, FileLock, Journal, Lock, QueueId, Record};

use crate::small_segments;

fn lock_on(directory: &Path) -> Arc<FileLock> {
    Arc::new(FileLock::new(directory, FileLock::DEFAULT_KEEP_PERIOD))
}

fn takes(lock: &FileLock) -> bool {
    matches!(lock.try_take().unwrap(), Attempt::Taken)
}

fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(30), "it did not happen");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_holder_that_never_looks_confirms_nothing_once_another_has_a_new_file() {
    let spoilers: [fn(&Path); 2] = [
        |file| fs::remove_file(file).unwrap(),
        |file| {
            let copy = file.with_extension("copy");
            fs::copy(file, &copy).and_then(|_| fs::rename(&copy, file)).unwrap();
        },
    ];
    for (spoil, journal) in spoilers.into_iter().zip(["", "below"]) {
        let directory = tempfile::tempdir().unwrap();
        let [old, new] = [(); 2].map(|()| lock_on(directory.path()));
        assert!(takes(&old));
        let journal = Journal::open_under(&small_segments(directory.path().join(journal)), &old);
        let store = Fixture::recover(Arc::new(journal.unwrap()));
        store.commit(&[Record::Bound(binding(QueueId(1)))]);

        spoil(&directory.path().join("lock"));
        assert!(takes(&new));
        let (sender, fate) = std::sync::mpsc::channel();
        let confirm = Box::new(move |fate| sender.send(fate).unwrap());
        let batch = [Record::Bound(binding(QueueId(2)))];
        let appended = store.store.append(store.term(), &batch, Some(confirm));
        let fate = appended.map_or_else(Fate::Failed, |()| fate.recv().unwrap());
        let (Fate::Failed(cause) | Fate::Unknown(cause)) = fate else { panic!("it was confirmed") };
        assert!(cause.is_loss_of_lock() && new.keep().is_ok(), "{cause}");
    }
}

#[test]
fn a_standby_waits_for_the_holder_of_a_deleted_file() {
    let directory = tempfile::tempdir().unwrap();
    let [holder, standby] = [(); 2].map(|()| lock_on(directory.path()));
    assert!(takes(&holder) && !takes(&standby));
    fs::remove_file(directory.path().join("lock")).unwrap();
    assert!(!takes(&standby));
    assert!(holder.keep().unwrap_err().to_string().contains("deleted or replaced"));
    holder.release();
    assert!(takes(&standby) && !takes(&holder));
}

#[test]
fn another_signature_is_a_loss_and_a_directory_that_has_gone_is_not_made_again() {
    let parent = tempfile::tempdir().unwrap();
    let directory = parent.path().join("mounted");
    let lock = lock_on(&directory);
    assert!(takes(&lock));
    fs::write(directory.join("lock"), "process 1 on host other\n").unwrap();
    assert!(lock.keep().unwrap_err().is_loss_of_lock());
    lock.release();
    fs::remove_dir_all(&directory).unwrap();
    assert!(matches!(lock.try_take(), Ok(Attempt::Unreachable(_))) && !directory.exists());
}

#[test]
fn a_request_lapses_and_a_reservation_lasts_until_the_lock_is_taken() {
    let directory = tempfile::tempdir().unwrap();
    let [holder, asker] = [(); 2].map(|()| lock_on(directory.path()));
    assert!(takes(&holder) && !holder.is_asked_for());
    asker.ask_for();
    assert!(holder.is_asked_for());
    wait_until(|| !holder.is_asked_for());
    holder.reserve();
    holder.release();
    assert!(holder.is_asked_for() && takes(&asker) && !holder.is_asked_for());
}
