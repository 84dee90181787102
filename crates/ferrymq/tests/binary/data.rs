//! `ferrymq data`, on the directories of real brokers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use ferrymq_openwire::codec::{
    ConsumerId, ConsumerInfo, MessageAck, MessageId, ProducerId, WireMessage,
};
use rustix::process::Signal;

use crate::client::{Client, message};
use crate::process::{Broker, LISTENER};

const JOURNAL: &str = "data/ferrymq-journal";

fn configuration() -> String {
    format!("[journal]\nsegment_size = 65536\n{LISTENER}")
}

/// Returns whether it succeeded, and all that it said.
fn data(directory: impl AsRef<Path>, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrymq"));
    let output = command.arg("data").args(arguments).current_dir(directory).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
pub fn check(broker: &Broker, arguments: &[&str], succeeds: bool, expected: &[&str]) -> String {
    let (has_succeeded, said) = data(&broker.directory, arguments);
    assert!(has_succeeded == succeeds && expected.iter().all(|it| said.contains(it)), "{said}");
    said
}

fn send(client: &mut Client, queue: &str, sequence: i64) {
    let content = Some(format!("body\x1b{sequence:05}{:2000}", "").into());
    client.ask(&WireMessage { is_persistent: true, content, ..message(queue, sequence) }).unwrap();
}

fn acknowledge(client: &mut Client, queue: &str, id: MessageId) {
    let ack = MessageAck {
        destination: message(queue, 0).destination,
        consumer: Some(ConsumerId::default()),
        kind: MessageAck::INDIVIDUAL,
        first: Some(id.clone()),
        last: Some(id),
        count: 1,
        ..Default::default()
    };
    client.say(&ack);
}

/// 100 messages in `orders`, over several segments, and one in a queue with an awkward name.
fn filled() -> Broker {
    let mut broker = Broker::start(&configuration());
    let mut client = Client::connect(&mut broker, "producer");
    (1..=100).for_each(|sequence| send(&mut client, "orders", sequence));
    send(&mut client, "odd\nname", 101);
    broker
}

fn stopped() -> Broker {
    let mut broker = filled();
    broker.stop(Signal::TERM);
    broker
}

fn start_on(data: &Path) -> Broker {
    let flags = ["--admin", "off", "--data", data.to_str().unwrap()];
    let mut broker = Broker::spawn("ferrymq.toml", &configuration(), &flags);
    broker.line_with("is ready");
    broker
}

/// Everything in the queue, up to a message that is sent now.
pub fn drain(broker: &mut Broker, queue: &str) -> Vec<i64> {
    let mut client = Client::connect(broker, &format!("drain {queue}"));
    let producer = Some(ProducerId { value: 1, ..Default::default() });
    let id = Some(MessageId { producer, producer_sequence: -1, ..Default::default() });
    client.ask(&WireMessage { id, ..message(queue, 0) }).unwrap();
    let (id, destination) = (Some(ConsumerId::default()), message(queue, 0).destination);
    client.say(&ConsumerInfo { id, destination, prefetch: 30_000, ..Default::default() });
    std::iter::repeat_with(|| client.receive().producer_sequence)
        .take_while(|it| *it != -1)
        .collect()
}

fn files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let file = |path: PathBuf| Some((path.file_name()?.into(), fs::read(&path).ok()?));
    paths.filter_map(file).collect()
}

/// Returns the name of the segment.
fn damage_body(journal: &Path, sequence: i64) -> String {
    let mark = format!("body\x1b{sequence:05}").into_bytes();
    let find = |(name, bytes): (PathBuf, Vec<u8>)| {
        Some((name, bytes.windows(mark.len()).position(|it| it == mark)?, bytes))
    };
    let (name, at, mut bytes) = files(journal).into_iter().find_map(find).unwrap();
    bytes[at] ^= 1;
    fs::write(journal.join(&name), bytes).unwrap();
    name.display().to_string()
}

#[test]
fn missing_or_empty_directory_is_named_and_not_created() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir_all(directory.path().join("empty/ferrymq-journal")).unwrap();
    for command in ["verify", "print", "usage", "repair", "compact", "backup copy"] {
        for place in ["absent", "empty"] {
            let arguments: Vec<_> = command.split(' ').chain(["--data", place]).collect();
            let (has_succeeded, said) = data(&directory, &arguments);
            assert!(!has_succeeded && said.contains("there is no journal in"), "{said}");
        }
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    assert!(files(&directory.path().join("empty/ferrymq-journal")).is_empty());
}

#[test]
fn running_broker_can_be_read_and_not_rewritten() {
    let broker = filled();
    check(
        &broker,
        &["verify", "--config", "ferrymq.toml"],
        true,
        &["101 stored messages", "is sound"],
    );
    let usage = check(&broker, &["usage"], true, &["queue 'odd\\nname'", "dead", "reserve"]);
    let largest: Vec<_> = usage.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!((largest[0], &largest[3..]), ("100", &["1", "queue", "'orders'"][..]), "{usage}");
    let holder = format!("in use by process {} on host", broker.id());
    check(&broker, &["repair"], false, &[&holder]);
    check(&broker, &["compact"], false, &[&holder]);
}

#[test]
fn print_escapes_and_narrows() {
    let broker = stopped();
    let expected = ["segment 1 offset 4096", "bound queue 'odd\\nname'", "\"body\\x1b00001"];
    assert!(!check(&broker, &["print"], true, &expected).contains('\x1b'));
    let narrow =
        check(&broker, &["print", "--destination", "odd\nname"], true, &["body\\x1b00101"]);
    assert!(
        !narrow.contains("orders") && narrow.matches("stored message").count() == 1,
        "{narrow}"
    );
    check(&broker, &["print", "--destination", "other"], false, &["named 'other'"]);
}

#[test]
fn verify_names_damage_and_repair_saves_the_rest() {
    let broker = stopped();
    let journal = broker.directory.path().join(JOURNAL);
    check(&broker, &["repair"], true, &["is sound; nothing was changed"]);
    let place = format!("{} is damaged at offset", damage_body(&journal, 7));
    let mut before = files(&journal);
    check(&broker, &["verify"], false, &[&place, "run `ferrymq data repair`"]);
    check(&broker, &["print"], false, &[&place, "body\\x1b00008"]);
    check(&broker, &["backup", "copy"], false, &[&place]);
    assert!(
        files(&journal) == before && !broker.directory.path().join("copy/ferrymq-journal").exists()
    );

    let expected = ["of queue 'orders'", "saved 100 messages and lost 1 message"];
    let said = check(&broker, &["repair"], true, &expected);
    let original = said.split_once("the original is in ").unwrap().1.split_once(';').unwrap().0;
    before.retain(|name, _| {
        name.extension().is_some_and(|it| it == "seg") || name == Path::new("index")
    });
    assert!(files(&broker.directory.path().join(original)) == before);
    check(&broker, &["verify", "--data", original], false, &[&place]);
    check(&broker, &["verify"], true, &["is sound"]);
    let found = drain(&mut start_on(&broker.directory.path().join("data")), "orders");
    assert_eq!(found, Vec::from_iter((1..=100).filter(|it| *it != 7)));
}

#[test]
fn verify_tells_a_damaged_index_from_lost_messages() {
    let broker = stopped();
    fs::write(broker.directory.path().join(JOURNAL).join("index"), "noise").unwrap();
    check(&broker, &["verify"], false, &["index is damaged at offset 0", "no message is lost"]);
}

#[test]
fn repair_without_an_index_warns_of_repeats() {
    let broker = stopped();
    let journal = broker.directory.path().join(JOURNAL);
    ["index", "0000000002.seg"].iter().for_each(|it| fs::remove_file(journal.join(it)).unwrap());
    check(&broker, &["repair"], true, &["0000000002.seg is missing", "may be delivered again"]);
    let found = drain(&mut start_on(&broker.directory.path().join("data")), "orders");
    assert!((60..100).contains(&found.len()) && found.is_sorted(), "{found:?}");
}

#[test]
fn compact_shrinks_the_journal_and_keeps_its_messages() {
    let broker = stopped();
    let size =
        || files(&broker.directory.path().join(JOURNAL)).values().map(Vec::len).sum::<usize>();
    let before = size();
    check(&broker, &["compact", "--config", "ferrymq.toml"], true, &["compacted"]);
    assert!(size() < before && size() < 350_000, "{} bytes of {before} are left", size());
    let found = drain(&mut start_on(&broker.directory.path().join("data")), "orders");
    assert_eq!(found, Vec::from_iter(1..=100));
}

#[test]
fn backup_of_a_stopped_broker_never_overwrites_another() {
    let broker = stopped();
    check(&broker, &["backup", "copy"], true, &["copied 101 messages", "verified"]);
    check(&broker, &["backup", "copy"], false, &["exists already"]);
    let found = drain(&mut start_on(&broker.directory.path().join("copy")), "orders");
    assert_eq!(found, Vec::from_iter(1..=100));
}

#[test]
fn backup_is_consistent_while_messages_flow_and_segments_retire() {
    let mut broker = Broker::start(&configuration());
    let mut producer = Client::connect(&mut broker, "producer");
    let mut consumer = Client::connect(&mut broker, "consumer");
    consumer.consume("busy");
    let (confirmed, is_done) = (AtomicI64::new(0), AtomicBool::new(false));
    let (first_segment, mut copies) =
        (broker.directory.path().join(JOURNAL).join("0000000001.seg"), Vec::new());
    std::thread::scope(|scope| {
        let flow = scope.spawn(|| {
            // Every twentieth stays, and has to be carried forward.
            for sequence in (1..100_000).take_while(|_| !is_done.load(SeqCst)) {
                if sequence % 20 == 0 {
                    send(&mut producer, "kept", sequence);
                    confirmed.store(sequence, SeqCst);
                } else {
                    send(&mut producer, "busy", sequence);
                    let id = consumer.receive();
                    acknowledge(&mut consumer, "busy", id);
                }
            }
        });
        while !flow.is_finished() && copies.len() < 5 {
            let (name, at_least) = (format!("copy-{}", copies.len()), confirmed.load(SeqCst));
            let verdict = data(&broker.directory, &["verify"]);
            if !verdict.0 || !first_segment.exists() {
                let copy = data(&broker.directory, &["backup", &name, "--config", "ferrymq.toml"]);
                copies.push((name, at_least, [verdict, copy]));
            }
        }
        is_done.store(true, SeqCst);
    });
    assert_eq!(copies.len(), 5);
    for (name, at_least, outcomes) in copies {
        assert!(outcomes.iter().all(|(has_succeeded, _)| *has_succeeded), "{outcomes:?}");
        let mut copy = start_on(&broker.directory.path().join(name));
        let (kept, busy) = (drain(&mut copy, "kept"), drain(&mut copy, "busy"));
        let last = kept.last().copied().unwrap_or(0);
        assert!(last >= at_least && kept == Vec::from_iter((20..=last).step_by(20)), "{kept:?}");
        let expected = (busy.first().copied().unwrap_or(0)..).filter(|it| it % 20 != 0);
        assert!(busy.iter().copied().eq(expected.take(busy.len())), "{busy:?}");
        assert!(busy.last().is_none_or(|it| (it - last).abs() < 20), "{busy:?} with {last}");
    }
}
