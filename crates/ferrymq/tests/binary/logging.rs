//! The log's formats, its files, and outlets that fail.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::instance::{Instance, check, names_in, wait_until};
use crate::process::{Broker, LISTENER};

/// About 1 MB of lines, from an instance that traces.
fn make_noise(instance: &Instance) {
    instance.check(&["perf", "--count", "1000", "--size", "100", "--non-persistent"], 0, &[]);
}

fn tracing(format: &str, file: &str) -> Instance {
    let instance = Instance::create("orders", format);
    instance.edit(file, "tcp://127.0.0.1:0", "tcp://127.0.0.1:0?trace=true");
    instance
}

#[test]
fn lines_have_the_local_time_and_the_level_and_no_colour() {
    let instance = Instance::new();
    check(instance.command(&["start"]).env("TZ", "IST-5:30"), 0, &[]);
    let log = instance.log();
    assert!(log.ends_with("'orders' is ready\n") && !log.contains('\x1b'), "{log}");
    assert!(log.lines().all(|line| line[23..].starts_with("+05:30 INFO  ")), "{log}");
}

#[test]
fn the_table_chooses_json_and_a_directory_and_flags_win() {
    let table = "[log]\nformat = 'json'\nlevel = 'error'\ndirectory = 'logs'\n";
    let toml = format!("name = 'a\"b'\npersistent = false\n[journal]\n{table}{LISTENER}");
    let flags = ["--admin", "off", "--log-level", "info"];
    let mut broker = Broker::spawn("ferrymq.toml", &toml, &flags);
    broker.line_with("is ready");
    let console = broker.stop(rustix::process::Signal::TERM);
    let file = fs::read_to_string(broker.directory.path().join("logs/ferrymq.log")).unwrap();
    assert_eq!(Vec::from_iter(file.lines()), console);

    let lines = Vec::from_iter(file.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    assert!(lines[0]["message"].as_str().unwrap().contains("is not needed"), "{file}");
    for line in lines {
        assert_eq!([&line["level"], &line["broker"]], ["INFO", "a\"b"]);
        assert!(line["time"].as_str().unwrap().contains('T'), "{line}");
    }
}

#[test]
fn a_level_leaves_out_what_is_below_it() {
    let instance = Instance::new();
    instance.edit("ferrymq.toml", "#level", "level");
    instance.edit("ferrymq.toml", "#limit_percent = 80", "sync = 'never'");
    instance.check(&["start"], 0, &[]);
    let log = instance.log();
    assert!(log.lines().count() == 1 && log.contains(" WARN  "), "{log}");
}

#[test]
fn files_are_rotated_within_their_bound() {
    let instance = tracing("activemq", "activemq.xml");
    instance.check(&["start", "--log-file-size", "64KiB", "--log-file-count", "3"], 0, &[]);
    make_noise(&instance);
    instance.check(&["stop"], 0, &[]);
    let names = names_in(instance.root.join("log"));
    assert_eq!(names, ["ferrymq.log", "ferrymq.log.1", "ferrymq.log.2", "stderr.log"]);
    for name in &names[..3] {
        let text = fs::read_to_string(instance.root.join("log").join(name)).unwrap();
        assert!(text.len() <= 64 << 10 && text.starts_with('2') && text.ends_with('\n'), "{name}");
    }
    assert!(instance.log().ends_with("stopped\n"));
}

#[test]
fn a_full_disk_costs_lines_and_the_log_says_how_many() {
    let instance = Instance::new();
    let file = instance.root.join("log/ferrymq.log");
    std::os::unix::fs::symlink("/dev/full", &file).unwrap();
    instance.check(&["start"], 0, &[]);
    instance.check(&["send", "Q", "served"], 0, &[]);
    fs::remove_file(file).unwrap();
    instance.check(&["stop"], 0, &[]);
    assert!(instance.log().contains("WARN  this log lacks "), "{}", instance.log());
}

#[test]
fn a_console_that_nobody_reads_holds_up_neither_clients_nor_the_file_nor_the_stop() {
    let instance = tracing("toml", "ferrymq.toml");
    let mut broker = instance.command(&["run"]).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| instance.command(&["send", "Q", "ready"]).output().unwrap().status.success());
    make_noise(&instance);
    instance.check(&["stop"], 0, &[]);
    assert!(broker.wait().unwrap().success());
    let log = instance.log();
    assert!(log.len() > 256 << 10 && log.ends_with("stopped\n"), "{}", log.len());
}
