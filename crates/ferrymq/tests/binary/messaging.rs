//! `ferrymq send`, `receive`, `browse` and `perf`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::process::{Broker, LISTENER, SMALL_QUEUES};

struct Shell {
    url: String,
    _broker: Broker,
}

impl Shell {
    fn new(toml: &str) -> Self {
        let mut broker = Broker::start(&format!("{toml}{LISTENER}"));
        Self { url: format!("tcp://{}", broker.address("listening on tcp://")), _broker: broker }
    }

    /// The arguments are separated by spaces, and `_` is a space within one.
    fn spawn(&self, arguments: &str) -> Child {
        Command::new(env!("CARGO_BIN_EXE_ferrymq"))
            .args(arguments.split(' ').map(|argument| argument.replace('_', " ")))
            .env("FERRYMQ_URL", &self.url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    fn pipe(&self, input: &[u8], arguments: &str) -> Result<Vec<u8>, String> {
        let mut child = self.spawn(arguments);
        // It may stop reading at an error.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        if output.status.success() { Ok(output.stdout) } else { Err(said) }
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        String::from_utf8(self.pipe(b"", arguments).unwrap()).unwrap()
    }
}

fn numbers(range: std::ops::Range<u32>) -> String {
    range.map(|number| format!("{number}\n")).collect()
}

#[test]
fn what_is_sent_is_browsed_and_then_received() {
    let shell = Shell::new("");
    assert_eq!(shell.run("send Q hello_world") + &shell.run("browse empty"), "");
    shell.pipe(numbers(0..1000).as_bytes(), "send Q").unwrap();

    assert_eq!(shell.run("browse Q --count 2"), "hello world\n0\n");
    assert_eq!(shell.run("receive Q --count 1"), "hello world\n");
    assert_eq!(shell.run("receive Q -n 250"), numbers(0..250));
    assert_eq!(shell.run("browse Q"), numbers(250..1000));
    let rest = shell.run("receive Q -n 750 --json");
    assert!(rest.lines().all(|line| line.contains(r#""delivery_count":1,"#)));
    assert_eq!(shell.run("receive Q --timeout 10ms"), "");
    assert!(shell.pipe(b"", "receive Q -n 1 --timeout 10ms").unwrap_err().contains("only 0 of 1"));
}

#[test]
fn input_is_read_as_people_save_it() {
    let shell = Shell::new("");
    shell.pipe("\u{feff}a\r\n\r\n\nb 🚢\nc".as_bytes(), "send Q").unwrap();
    shell.pipe(b"d\ne\n", "send Q --whole").unwrap();
    shell.pipe(b"\xff\0\n", "send Q --bytes").unwrap();
    let refusal = shell.pipe(b"f\n\xff\nnever\n", "send Q").unwrap_err();
    assert!(
        refusal.contains("line 2: the input is not UTF-8; add --bytes; the broker confirmed 1 "),
        "{refusal}"
    );

    let expected = ["a\nb 🚢\nc\nd\ne\n\n".as_bytes(), b"\xff\0\nf\n"].concat();
    assert_eq!(shell.pipe(b"", "browse Q").unwrap(), expected);
}

#[test]
fn json_shows_what_the_flags_set_and_selectors_see_it() {
    let shell = Shell::new("");
    shell.run("send Q first -p size:int=1");
    shell.run("send Q later --delay 1h");
    shell.run("send Q second -p size:int=9 -p to=a=b --priority 7 --ttl 1h --correlation-id c --group-id g --non-persistent --bytes");

    assert_eq!(shell.run("browse Q --selector size_<_5"), "first\n");
    let line: Value =
        serde_json::from_str(&shell.run("receive Q -n 1 --json --selector size_>_5")).unwrap();
    assert_eq!(line["properties"], json!({ "size": 9, "to": "a=b" }));
    assert_eq!(line["group_id"], "g");
    let shown = ["destination", "priority", "correlation_id", "persistent", "body_type", "body"];
    assert_eq!(
        json!(shown.map(|key| &line[key])),
        json!(["queue://Q", 7, "c", false, "bytes", "c2Vjb25k"])
    );
    assert_eq!(
        line["expiration"].as_u64().unwrap() - line["timestamp"].as_u64().unwrap(),
        3_600_000
    );
    assert_eq!(shell.run("browse Q"), "first\n");
}

#[test]
fn a_message_that_cannot_be_written_out_stays() {
    let shell = Shell::new("");
    let mut receiver = shell.spawn("receive Q");
    drop(receiver.stdout.take());
    shell.run("send Q kept");

    assert!(receiver.wait().unwrap().success());
    assert_eq!(shell.run("browse Q"), "kept\n");
}

#[test]
fn both_ends_of_a_pipe_work_line_by_line_until_interrupted() {
    let shell = Shell::new("");
    let (mut sender, mut receiver) = (shell.spawn("send Q"), shell.spawn("receive Q"));
    let mut lines = BufReader::new(receiver.stdout.take().unwrap()).lines();
    for text in ["a", "b"] {
        writeln!(sender.stdin.as_mut().unwrap(), "{text}").unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), text);
    }
    kill_process(Pid::from_child(&receiver), Signal::INT).unwrap();

    assert!(sender.wait().unwrap().success() && receiver.wait().unwrap().success());
    assert_eq!(shell.run("browse Q"), "");
}

#[test]
fn an_interruption_neither_cuts_a_message_short_nor_repeats_it() {
    let (shell, body) = (Shell::new(""), vec![b'x'; 1 << 20]);
    shell.pipe(&body, "send Q --whole").unwrap();
    let mut receiver = shell.spawn("receive Q");
    // The rest does not fit into the pipe, so the signal comes during the write.
    receiver.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&receiver), Signal::INT).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(200));

    let output = receiver.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(0), body.len()));
    assert_eq!(shell.run("browse Q").len(), 0);
}

#[test]
fn a_refusal_says_how_far_the_input_got() {
    let shell = Shell::new(&format!("persistent = false\nwhen_full = 'fail'\n{SMALL_QUEUES}"));
    let refusal = shell.pipe(numbers(1..500).as_bytes(), "send Q").unwrap_err();

    let kept = shell.run("browse Q").lines().count();
    assert!(
        refusal.starts_with(&format!("error: line {}: the broker refused", kept + 1)),
        "{refusal}"
    );
    assert!(refusal.contains(&format!("confirmed {kept} message(s)")), "{refusal}");
}

#[test]
fn wrong_arguments_are_named() {
    let shell = Shell::new("");
    for (arguments, expected) in [
        ("send Q a --url tpc://a:1", "did you mean `tcp`?"),
        ("browse Q --url tcp://a:1?conectionTimeout=1", "did you mean `connectionTimeout`?"),
        ("receive Q --selector a_=", "selector"),
        ("browse topic://T", "browse a queue"),
        ("send qeue://Q a", "write queue://NAME or topic://NAME"),
        ("send Q a -p n:int=x", "not of the type int"),
        ("send Q a -p JMSXGroupID=g", "write --group-id"),
        ("perf --size 1", "24"),
    ] {
        let said = shell.pipe(b"", arguments).unwrap_err();
        assert!(said.contains(expected), "{said}");
    }
}

fn row(report: &str, name: &str) -> Vec<f64> {
    let line = report.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("");
    line.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

#[test]
fn perf_counts_every_message_and_leaves_none() {
    let shell = Shell::new("");
    for (arguments, counts) in [
        ("perf -n 30 --consumers 0 --window 1", [Some(30.0), None]),
        ("perf -n 500 --producers 3 --consumers 2", [Some(500.0), Some(500.0)]),
        (
            "perf topic://T -n 200 --consumers 3 --non-persistent --size 24",
            [Some(200.0), Some(600.0)],
        ),
    ] {
        let report = shell.run(arguments);
        let rows = ["confirmed", "received"].map(|name| row(&report, name));
        assert_eq!(rows.each_ref().map(|row| row.first().copied()), counts, "{report}");
        assert!(rows[0].len() == 8 && rows[0][3] > 0.0 && rows[0][3..].is_sorted(), "{report}");
    }
    assert_eq!(shell.run("browse ferrymq.perf"), "");
}

#[test]
fn perf_keeps_to_its_rate_shows_progress_and_reports_when_interrupted() {
    let shell = Shell::new("");
    let mut perf = shell.spawn("perf --rate 50 --duration 1h");
    let mut progress = BufReader::new(perf.stderr.take().unwrap()).lines();
    assert!(progress.next().unwrap().unwrap().contains("p99 so far"));
    kill_process(Pid::from_child(&perf), Signal::INT).unwrap();

    let report = String::from_utf8(perf.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(row(&report, "confirmed")[0], row(&report, "received")[0], "{report}");
    assert!(row(&report, "confirmed")[1] <= 52.0, "{report}");
}

#[test]
fn perf_ends_cleanly_when_nobody_reads_its_output() {
    let shell = Shell::new("");
    let mut perf = shell.spawn("perf --rate 10 --duration 1200ms");
    drop((perf.stdout.take(), perf.stderr.take()));
    assert_eq!(perf.wait().unwrap().code(), Some(0));
}

#[test]
fn perf_leaves_other_messages_alone() {
    let shell = Shell::new("");
    shell.run("send Q precious");
    assert!(shell.pipe(b"", "perf Q -n 5").unwrap_err().contains("that `perf` did not send"));
    assert_eq!(shell.run("browse Q -n 1"), "precious\n");
}
