//! Each kind of damage, and what the start says about it.

use ferrymq_store::disk::{Disk, SimulatedDisk};
use ferrymq_store::suite::{binding, whole};
use ferrymq_store::{QueueId, Record, Store};

use crate::open_stepped;

const QUEUE: QueueId = QueueId(1);
const FIRST: &str = "0000000001.seg";
const MIDDLE: &str = "0000000002.seg";
const LAST: &str = "0000000003.seg";
/// Each message below makes a batch of this size, so a segment takes six.
const BATCH: usize = 10_240;
const START: usize = 4096;

/// Messages 10 to 24: six in the first segment, six in the second, three in the third.
fn three_segments(close: bool) -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    let (journal, store) = open_stepped(&disk).unwrap();
    store.store.append(store.term(), &[Record::Bound(binding(QUEUE))], None).unwrap();
    (10..25).for_each(|id| store.send(QUEUE, id, 9_900));
    if close {
        journal.close().unwrap();
    }
    disk
}

fn flip(name: &'static str, offset: usize) -> impl Fn(&SimulatedDisk) {
    move |disk| disk.tamper(name, |file| file[offset] ^= 1)
}

fn check_refused(damage: impl Fn(&SimulatedDisk), expected: &str) {
    let disk = three_segments(true);
    damage(&disk);
    let before = disk.contents();
    let error = open_stepped(&disk).err().expect(expected).to_string();
    assert!(error.starts_with(expected), "{error}");
    assert!(disk.contents() == before, "a refused start changes nothing");
}

#[test]
fn damage_stops_the_start_with_file_and_offset() {
    let at = |name, offset| format!("{name} is damaged at offset {offset}:");
    check_refused(flip(MIDDLE, 0), &at(MIDDLE, 0));
    check_refused(flip(MIDDLE, 17), &at(MIDDLE, 0));
    check_refused(flip(FIRST, START + 500), &at(FIRST, START));
    check_refused(flip(MIDDLE, START + BATCH + 10), &at(MIDDLE, START + BATCH));
    check_refused(flip(MIDDLE, START + BATCH + 5000), &at(MIDDLE, START + BATCH));
    check_refused(flip(MIDDLE, START + 5 * BATCH + 5000), &at(MIDDLE, START + 5 * BATCH));
    check_refused(flip(LAST, START + 2 * BATCH + 5000), &at(LAST, START + 2 * BATCH));
    check_refused(|disk| disk.tamper(FIRST, |file| file[START..].fill(0)), &at(FIRST, START));
    check_refused(|disk| disk.tamper(MIDDLE, Vec::clear), &at(MIDDLE, 0));
    check_refused(|disk| disk.tamper(LAST, |file| file.truncate(20_000)), &at(LAST, 20_000));
    check_refused(|disk| disk.tamper(LAST, |file| file.truncate(20_480)), &at(LAST, 20_480));
    let copy_first = |disk: &SimulatedDisk| {
        let first = disk.contents().remove(FIRST).unwrap();
        disk.tamper(MIDDLE, |file| *file = first);
    };
    check_refused(copy_first, &at(MIDDLE, 0));
}

#[test]
fn missing_segment_is_named() {
    for name in [FIRST, MIDDLE] {
        let expected = format!("the journal segment {name} is missing");
        check_refused(|disk| disk.remove(name).unwrap(), &expected);
    }
}

#[test]
fn missing_last_segment_is_named_if_it_was_prepared_ahead() {
    let disk = SimulatedDisk::default();
    let (journal, store) = open_stepped(&disk).unwrap();
    for id in 10..18 {
        store.send(QUEUE, id, 9_900);
        if id == 12 {
            journal.maintain().unwrap();
        }
    }
    disk.remove(MIDDLE).unwrap();
    let error = open_stepped(&disk).err().unwrap().to_string();
    assert!(error.starts_with("the journal segment 0000000002.seg is missing"), "{error}");
}

#[test]
fn newer_format_is_refused_untouched() {
    let expected = "0000000001.seg has format version 2, and this release reads up to version 1";
    check_refused(|disk| disk.tamper(FIRST, |file| file[8] = 2), expected);
}

#[test]
fn torn_tail_is_cut_off_and_written_over() {
    let disk = three_segments(false);
    flip(LAST, START + 2 * BATCH + 5000)(&disk);
    let (_, store) = open_stepped(&disk).unwrap();
    store.send(QUEUE, 30, 10);
    let (_, store) = open_stepped(&disk).unwrap();
    let ids: Vec<u64> = store.places(QUEUE).into_iter().map(|(_, id)| id).collect();
    assert_eq!(ids, (10..24).chain([30]).collect::<Vec<_>>());
}

#[test]
fn body_damaged_after_the_start_is_never_returned() {
    let disk = three_segments(true);
    let (_, store) = open_stepped(&disk).unwrap();
    flip(MIDDLE, START + 5000)(&disk);
    let error = store.read(whole(QUEUE)).unwrap_err().to_string();
    assert!(error.contains("0000000002.seg is damaged") && error.contains("message 16"), "{error}");
}

fn check_refused_after_a_checkpoint(damage: impl Fn(&SimulatedDisk), name: &str, offset: usize) {
    let disk = three_segments(false);
    open_stepped(&disk).unwrap().0.maintain().unwrap();
    damage(&disk);
    let error = open_stepped(&disk).err().expect("it is refused").to_string();
    assert!(error.starts_with(&format!("{name} is damaged at offset {offset}:")), "{error}");
    assert!(!ferrymq_store::data::verify_on(std::sync::Arc::new(disk)).unwrap().is_sound());
}

#[test]
fn header_and_size_are_checked_before_the_checkpoint() {
    check_refused_after_a_checkpoint(flip(MIDDLE, 17), MIDDLE, 0);
    let cut = |disk: &SimulatedDisk| disk.tamper(MIDDLE, |file| file.truncate(20_480));
    check_refused_after_a_checkpoint(cut, MIDDLE, 20_480);
}

#[test]
fn batch_of_the_checkpoint_is_never_a_torn_tail() {
    let last = START + 2 * BATCH;
    for within in [0, 5, 9, 5000] {
        check_refused_after_a_checkpoint(flip(LAST, last + within), LAST, last);
    }
}
