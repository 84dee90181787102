//! The process reloads on SIGHUP, and when its file changes.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::{Pid, Signal, kill_process};

use crate::dialects::{self, Flow};
use crate::process::{Broker, LISTENER};

fn hang_up(broker: &Broker) {
    kill_process(Pid::from_raw(broker.id() as i32).unwrap(), Signal::HUP).unwrap();
}

/// `change` puts the new text into the file, in some way.
fn check_flow_in_each_dialect(period_ms: u64, change: impl Fn(&mut Broker, &str, String)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for dialect in dialects::ALL {
        let text = dialect.forwarding_to("old", period_ms);
        let mut broker = Broker::spawn(dialect.file, &text, &["--admin", "off", "--data", "data"]);
        let url = format!("tcp://{}", broker.address("listening on tcp://"));
        let (connection, flow) = runtime.block_on(async {
            let connection = ferrymq::connection_factory(&url).unwrap().connect().await.unwrap();
            let flow = Flow::start(&connection).await;
            (connection, flow)
        });
        change(&mut broker, dialect.file, dialect.forwarding_to("new", period_ms));
        runtime.block_on(async {
            let waiting = tokio::task::spawn_blocking(move || {
                broker.line_with("reloaded the configuration: changed routing rules");
                broker
            });
            let _broker = waiting.await.unwrap();
            flow.finish().await;
            drop(connection);
        });
    }
}

#[test]
fn sighup_brings_new_rules_to_open_connections() {
    check_flow_in_each_dialect(0, |broker, file, text| {
        fs::write(broker.directory.path().join(file), text).unwrap();
        hang_up(broker);
    });
}

#[test]
fn a_file_that_is_replaced_does_too() {
    check_flow_in_each_dialect(10, |broker, file, text| {
        let [file, draft] = [file, "draft"].map(|name| broker.directory.path().join(name));
        fs::write(&draft, text).unwrap();
        fs::remove_file(&file).unwrap();
        fs::rename(draft, file).unwrap();
    });
}

#[test]
fn a_link_that_is_turned_is_followed_and_each_outcome_is_logged_once() {
    let watched = format!("reload_period_ms = 10\n{LISTENER}");
    let mut broker = Broker::start(&watched);
    let directory = broker.directory.path().to_owned();
    let turn = |link: &str, target: &str| {
        symlink(target, directory.join("draft")).unwrap();
        fs::rename(directory.join("draft"), directory.join(link)).unwrap();
    };
    let steps = [
        (format!("queues = ['a']\n{watched}"), "changed destinations"),
        (format!("queus = ['b']\n{watched}"), "the settings in force stay: ferrymq.toml:1"),
        (String::new(), "ferrymq.toml has become empty"),
        (format!("io_threads = 3\n{watched}"), "restart is needed to change the number of I/O"),
    ];
    for (index, (text, outcome)) in steps.iter().enumerate() {
        // As Kubernetes does.
        let version = format!("..{index}");
        fs::create_dir(directory.join(&version)).unwrap();
        fs::write(directory.join(&version).join("ferrymq.toml"), text).unwrap();
        turn("..data", &version);
        if index == 0 {
            turn("ferrymq.toml", "..data/ferrymq.toml");
        }
        broker.line_with(outcome);
    }
    let log = broker.stop(Signal::TERM);
    assert_eq!(log.iter().filter(|it| it.contains("reloaded")).count(), steps.len(), "{log:#?}");
}
