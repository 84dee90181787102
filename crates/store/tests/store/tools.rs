//! The data tools, on real directories.

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ferrymq_message::{BlobId, BlobRef, Message, MessageId};
use ferrymq_store::data::{self, DataError, Loss, Step};
use ferrymq_store::disk::OsDisk;
use ferrymq_store::suite::{self, Fixture, binding, entry, key, message};
use ferrymq_store::{Journal, JournalSettings, Prepared, QueueId, Record, Store, TransactionId};
use tempfile::TempDir;

use crate::{ids, pass_through, small_segments};

const QUEUE: QueueId = QueueId(1);
const QUIET: data::Progress<'_> = &|_, _| {};

fn open(settings: &JournalSettings) -> (Arc<Journal>, Fixture) {
    let disk = Arc::new(OsDisk::lock(&settings.directory).unwrap());
    let journal = Arc::new(Journal::open_stepped(disk, settings).unwrap());
    (journal.clone(), Fixture::recover(journal))
}

fn ids_at_start(settings: &JournalSettings) -> Vec<u64> {
    ids(&Fixture::recover(Arc::new(Journal::open(settings).unwrap())), QUEUE)
}

/// Messages 10 to 33, seven to a segment, of which 10 has been removed in the second.
fn filled() -> (TempDir, JournalSettings) {
    let directory = tempfile::tempdir().unwrap();
    let settings = small_segments(directory.path().join("journal"));
    let (journal, store) = open(&settings);
    store.store.append(store.term(), &[Record::Bound(binding(QUEUE))], None).unwrap();
    for id in 10..34 {
        if id == 18 {
            store.store.append(store.term(), &[Record::Removed(QUEUE, key(10))], None).unwrap();
        }
        store.send(QUEUE, id, 7_800);
    }
    journal.maintain().unwrap();
    journal.close().unwrap();
    (directory, settings)
}

fn segment(settings: &JournalSettings, number: u32) -> std::path::PathBuf {
    settings.directory.join(format!("{number:010}.seg"))
}

fn tamper(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

/// Returns the messages that it named as lost, and whether it knew that to be all.
fn repair(settings: &JournalSettings) -> (Vec<u64>, bool) {
    assert!(!data::verify(settings, QUIET).unwrap().is_sound());
    let mut lost = Vec::new();
    let repaired = data::repair(settings, QUIET, &mut |loss| {
        if let Loss::Message(_, _, entry) = loss {
            lost.push(entry.message.0);
        }
    });
    assert!(data::verify(settings, QUIET).unwrap().is_sound());
    (lost, repaired.unwrap().gaps.is_empty())
}

#[test]
fn journal_passes_the_suite_when_each_restart_is_from_a_backup() {
    let (root, number) = (tempfile::tempdir().unwrap(), Cell::new(0));
    let settings = |number: u32| small_segments(root.path().join(number.to_string()));
    let open = || -> Arc<dyn Store> { open(&settings(number.get())).0 };
    let create = || {
        number.set(number.get() + 1);
        open()
    };
    suite::check(&create, &|_running| {
        let from = number.replace(number.get() + 1);
        data::backup(&settings(from), &settings(from + 1).directory, QUIET).unwrap();
        open()
    });
}

#[test]
fn repair_with_an_index_names_each_lost_message_and_brings_none_back() {
    let (_directory, settings) = filled();
    fs::remove_file(segment(&settings, 2)).unwrap();
    assert_eq!(repair(&settings), (Vec::from_iter(17..24), true));
    assert_eq!(ids_at_start(&settings), Vec::from_iter((11..17).chain(24..34)));
}

#[test]
fn repair_without_an_index_saves_what_is_around_the_damage() {
    type Damage = fn(&mut Vec<u8>);
    let all_but = |lost: &[u64]| Vec::from_iter((11..34).filter(|it| !lost.contains(it)));
    let cases: [(Damage, Vec<u64>); 5] = [
        (|file| file[..4096].fill(0), all_but(&[])),
        (|file| file[4096 + 500] ^= 1, all_but(&[17])),
        (|file| file[4096 + 6 * 8192 + 500] ^= 1, all_but(&[23])),
        (|file| file.truncate(4096 + 5 * 8192 + 100), all_but(&[22, 23])),
        // The removal of message 10 was there.
        (|file| file[4096 + 8192] ^= 1, [vec![10], all_but(&[18])].concat()),
    ];
    for (damage, expected) in cases {
        let (_directory, settings) = filled();
        fs::remove_file(settings.directory.join("index")).unwrap();
        tamper(&segment(&settings, 2), damage);
        assert_eq!(repair(&settings), (vec![], false));
        assert_eq!(ids_at_start(&settings), expected);
    }
}

#[test]
fn repair_gives_a_queue_whose_name_is_lost_a_new_one() {
    let (_directory, settings) = filled();
    fs::remove_file(settings.directory.join("index")).unwrap();
    fs::remove_file(segment(&settings, 1)).unwrap();
    repair(&settings);
    let (_, store) = open(&settings);
    assert_eq!(&*store.recovered.queues[0].binding.name, "recovered.1");
    assert_eq!(ids(&store, QUEUE), Vec::from_iter(17..34));
}

#[test]
fn start_discards_a_draft_and_finishes_a_committed_replacement() {
    let names = |directory: &Path| {
        let names = fs::read_dir(directory).unwrap().map(|it| it.unwrap().file_name());
        let mut names = Vec::from_iter(names.map(|it| it.into_string().unwrap()));
        names.retain(|it| it.ends_with(".seg") || it == "index");
        names.sort();
        names
    };
    for moves_done in 0..12 {
        let (_directory, settings) = filled();
        let (journal, old) = (&settings.directory, names(&settings.directory));
        let (draft, first) = (journal.join("replacement.partial"), old.len());
        data::backup(&settings, &draft, QUIET).unwrap();
        if moves_done == 0 {
            assert_eq!(ids_at_start(&settings), Vec::from_iter(11..34));
            assert!(!draft.exists());
            continue;
        }
        let fresh = journal.join(format!("{first:010}.replacement"));
        let original = journal.join(format!("before-repair-{first}"));
        fs::create_dir(&original).and_then(|()| fs::rename(draft, &fresh)).unwrap();
        let out = old.iter().map(|it| (journal.join(it), original.join(it)));
        let into = names(&fresh).into_iter().rev().map(|it| (fresh.join(&it), journal.join(&it)));
        out.chain(into).take(moves_done - 1).for_each(|(from, to)| fs::rename(from, to).unwrap());

        assert!(matches!(data::verify(&settings, QUIET), Err(DataError::Unfinished { .. })));
        assert_eq!(ids_at_start(&settings), Vec::from_iter(11..34));
        assert!(names(&original) == old && !fresh.exists());
    }
}

#[test]
fn reader_holds_segments_back_only_while_it_lives_and_there_is_room() {
    for limit_bytes in [None, Some(1 << 20)] {
        let (directory, settings) = filled();
        let (journal, store) = open(&JournalSettings { limit_bytes, ..settings.clone() });
        let has_run = Cell::new(false);
        let meanwhile = |step, _| {
            if step == Step::Reading && !has_run.replace(true) {
                store.commit(&Vec::from_iter((11..34).map(|id| Record::Removed(QUEUE, key(id)))));
                pass_through(&journal, &store, QUEUE, 100..400);
            }
        };
        let copy = directory.path().join("copy");
        match data::backup(&settings, &copy, &meanwhile) {
            Ok(_) => assert!(limit_bytes.is_none() && segment(&settings, 1).exists()),
            Err(DataError::Overtaken { .. }) => assert!(limit_bytes.is_some() && !copy.exists()),
            Err(error) => panic!("{error}"),
        }
        journal.maintain().unwrap();
        assert!(!segment(&settings, 1).exists());
    }
}

#[test]
fn usage_counts_queues_jobs_and_prepared_transactions() {
    let (_directory, settings) = filled();
    let (_journal, store) = open(&settings);
    store.send(QueueId::SCHEDULE, 40, 100);
    let (transaction, body) = (TransactionId(41), message(43, 100));
    store.commit(&[
        Record::Stored(MessageId(43), &body),
        Record::Staged(transaction, QUEUE, entry(0, 43, &body)),
        Record::Prepared(Prepared { transaction, name: "xid".into(), consumed: vec![] }),
    ]);
    let usage = data::usage(&settings, QUIET).unwrap();
    let queues = usage.queues.iter().map(|(id, _, it)| (*id, it.message_count, it.oldest_segment));
    assert_eq!(Vec::from_iter(queues), [(QueueId::SCHEDULE, 1, Some(4)), (QUEUE, 23, Some(1))]);
    assert_eq!(usage.prepared[0].1.size_bytes, body.size_bytes() as u64);
    assert!(usage.live_bytes > 23 * 7_800 && usage.dead_bytes > 7_800, "{usage:?}");
    let files = fs::read_dir(&settings.directory).unwrap().map(Result::unwrap);
    let sizes = files.filter(|it| it.file_name() != "lock").map(|it| it.metadata().unwrap().len());
    let counted = usage.live_bytes + usage.dead_bytes + usage.reserve_bytes + usage.index_bytes;
    assert_eq!(counted, sizes.sum());
}

/// Messages 10 and 20, each with two chunks that have a segment to themselves.
fn with_large_messages(removed_chunk: Option<u64>) -> (TempDir, JournalSettings) {
    let directory = tempfile::tempdir().unwrap();
    let settings = small_segments(directory.path().join("journal"));
    let (journal, store) = open(&settings);
    store.commit(&[Record::Bound(binding(QUEUE))]);
    let put = |queue, position, id, body: &Message| {
        let entry = Record::Enqueued(queue, entry(position, id, body));
        store.commit(&[Record::Stored(MessageId(id), body), entry]);
    };
    for id in [10, 20] {
        for at in 0..2 {
            let chunk = Message { blob: None, ..message(id, 256 << 10) };
            put(QueueId::BLOBS, (id + 1) * 8192 + at, id + 2 + at, &chunk);
        }
        let blob = Some(BlobRef::new(BlobId(id + 1), 512 << 10));
        put(QUEUE, id, id, &Message { blob, ..message(id, 0) });
    }
    if let Some(at) = removed_chunk {
        store.commit(&[Record::Removed(QueueId::BLOBS, key(11 * 8192 + at))]);
    }
    journal.maintain().unwrap();
    journal.close().unwrap();
    (directory, settings)
}

#[test]
fn chunks_are_not_counted_as_messages() {
    let (directory, settings) = with_large_messages(None);
    let copied = data::backup(&settings, &directory.path().join("copy"), QUIET).unwrap();
    assert_eq!((copied.entry_count, data::usage(&settings, QUIET).unwrap().queues.len()), (2, 1));
}

#[test]
fn repair_drops_a_large_message_that_has_lost_a_chunk() {
    for removed_chunk in [None, Some(0), Some(1)] {
        let (_directory, settings) = with_large_messages(removed_chunk);
        if removed_chunk.is_none() {
            let is_chunk = |path: &_| fs::metadata(path).is_ok_and(|it| it.len() > 256 << 10);
            let first = (1..99).map(|number| segment(&settings, number)).find(is_chunk);
            tamper(&first.unwrap(), |file| file[100_000] ^= 1);
        }
        assert_eq!(repair(&settings), (vec![10], true));
        assert_eq!(ids_at_start(&settings), [20]);
    }
}

#[test]
fn compact_moves_the_old_segments_to_the_archive() {
    let (directory, settings) = filled();
    let (archive, old) =
        (directory.path().join("archive"), fs::read(segment(&settings, 2)).unwrap());
    let settings = JournalSettings { archive_directory: Some(archive.clone()), ..settings };
    assert!(data::compact(&settings, QUIET).unwrap().after_bytes.is_some());
    assert!(fs::read(archive.join("0000000002.seg")).unwrap() == old);
    assert_eq!(ids_at_start(&settings), Vec::from_iter(11..34));
}
