//! A broker with several journals, and `ferrymq data` on them.

use std::fs;
use std::path::Path;

use ferrymq_openwire::codec::WireMessage;
use rustix::process::Signal;

use crate::client::{Client, message};
use crate::data::{check, drain};
use crate::process::{Broker, LISTENER};

const FILTERS: &str = "[[journal.filter]]\nqueue = 'small'\ndirectory = 'data/a'\nlimit = '256 KiB'\n\
                       [[journal.filter]]\nqueue = 'each.>'\nper_destination = true\n";
const QUEUES: [&str; 3] = ["small", "each.one", "other"];

fn spawn_on(data: &Path, filters: &str) -> Broker {
    let flags = ["--admin", "off", "--data", data.to_str().unwrap()];
    Broker::spawn("ferrymq.toml", &format!("{LISTENER}{filters}"), &flags)
}

fn sized(queue: &str, sequence: i64, size_bytes: usize) -> WireMessage {
    let content = Some(vec![7; size_bytes].into());
    WireMessage { is_persistent: true, content, ..message(queue, sequence) }
}

#[test]
fn a_journal_at_its_limit_refuses_only_its_own_queues() {
    let mut broker = Broker::start(&format!("when_full = 'fail'\n{LISTENER}{FILTERS}"));
    let mut client = Client::connect(&mut broker, "producer");
    let refusal = (1..20).find_map(|it| client.ask(&sized("small", it, 40_000)).err()).unwrap();
    assert!(refusal.contains("its limit of 262144 bytes"), "{refusal}");
    client.send("each.one", 20);
    client.send("other", 21);
}

#[test]
fn the_data_commands_cover_every_journal_and_no_filter_is_needed_to_find_them() {
    let mut broker = Broker::start(&format!("{LISTENER}{FILTERS}"));
    let mut client = Client::connect(&mut broker, "producer");
    QUEUES.into_iter().zip(1..).for_each(|(queue, sequence)| client.send(queue, sequence));
    // Its chunks are in the main journal.
    client.ask(&sized("each.large", 4, 3 << 20)).unwrap();
    check(&broker, &["usage"], true, &["small", "each.one", "other"]);
    check(&broker, &["print", "--destination", "each.one"], true, &["enqueued"]);
    check(&broker, &["print", "--destination", "none"], false, &["there is no queue"]);
    check(&broker, &["backup", "copy"], false, &["stop it first"]);
    broker.stop(Signal::TERM);
    assert_eq!(check(&broker, &["verify"], true, &[]).matches("is sound").count(), 5);
    check(&broker, &["compact"], true, &[]);
    check(&broker, &["backup", "copy"], true, &["verified the copy"]);

    let root = broker.directory.path();
    fs::rename(root.join("data/a"), root.join("away")).unwrap();
    check(&broker, &["verify"], false, &["is missing"]);
    assert!(spawn_on(&root.join("data"), FILTERS).refusal().contains("mount its disk"));
    fs::rename(root.join("away"), root.join("data/a")).unwrap();
    for (data, filters) in [("copy", FILTERS), ("data", "")] {
        let mut again = spawn_on(&root.join(data), filters);
        again.line_with("recovered 4 message(s)");
        assert_eq!(QUEUES.map(|queue| drain(&mut again, queue)), [[1], [2], [3]]);
    }
}
