//! The audit log, its counters, and the secrets that no log may have.

use std::fs;

use rustix::process::Signal;

use crate::admin::http::Http;
use crate::process::Broker;
use crate::strangers::Protocol::{self, Stomp};
use crate::strangers::{Stranger, USERS};

const RIGHTS: &str = "[[rights.rule]]\naddress = '>'\nsend = '*'\nconsume = '*'\nadmin = 'admins'\nmanage = 'admins'\n";
const MANAGE: &str = "SEND\ndestination:/queue/activemq.management\n_AMQ_ResourceName:broker";

fn start(log: &str) -> Broker {
    let listener = "[[listener]]\nuri = 'auto://127.0.0.1:0?trace=true'\n";
    Broker::start(&format!("[log]\n{log}\n{listener}{USERS}{RIGHTS}"))
}

/// Returns its address.
fn visit(broker: &mut Broker, user: &str, frames: &[(&str, &str)], last_answer: &[u8]) -> String {
    let mut it = Stranger::log_in(broker, Stomp, user, "right-secret");
    for (index, (head, body)) in frames.iter().enumerate() {
        it.say(format!("{head}\nreceipt:r{index}\n\n{body}\0").as_bytes());
    }
    it.hear(last_answer);
    it.address()
}

#[test]
fn the_audit_file_says_who_did_what_from_where() {
    let mut broker = start("audit = true\ndirectory = 'log'");
    let frames = [
        ("SEND\ndestination:/queue/a\\nb", "hidden"),
        ("SUBSCRIBE\nid:1\ndestination:/topic/t::s", ""),
        (&*format!("{MANAGE}\n_AMQ_OperationName:destroyQueue"), r#"["a\nb"]"#),
        (&*format!("{MANAGE}\n_AMQ_OperationName:addUser"), r#"["eve","hidden","r",true]"#),
    ];
    let root = visit(&mut broker, "root", &frames, b"r3");
    let ann = visit(&mut broker, "ann", &[(MANAGE, "")], b"not authorized to manage");
    let stranger = visit(&mut broker, "x` from \x1b[2J", &[], b"ERROR");

    let metrics = Http::admin(&mut broker).get("/metrics").text();
    for (name, result, count) in [
        ("authentication", "success", 2),
        ("authentication", "failure", 1),
        ("authorization", "failure", 1),
    ] {
        let line =
            format!("artemis_{name}_count{{broker=\"localhost\",result=\"{result}\"}} {count}\n");
        assert!(metrics.contains(&line), "{line} is not in {metrics}");
    }

    rustix::process::kill_process(
        rustix::process::Pid::from_raw(broker.id() as i32).unwrap(),
        Signal::HUP,
    )
    .unwrap();
    broker.line_with("reloaded the configuration");
    let console = broker.stop(Signal::TERM).join("\n");
    let audit = fs::read_to_string(broker.directory.path().join("log/audit.log")).unwrap();
    for expected in [
        format!("INFO  `root` has logged in from {root}\n"),
        format!("`root` from {root} has created queue 'a\\nb'\n"),
        format!("`root` from {root} has created the subscription `t::s` to topic 't'\n"),
        format!("`root` from {root} has called `destroyQueue` of `broker` for `a\\nb`\n"),
        format!("`root` from {root} has deleted queue 'a\\nb'\n"),
        format!("`root` from {root} has called `addUser` of `broker`, which failed\n"),
        format!("denied `ann` from {ann}: the user 'ann' is not authorized to manage"),
        format!("refused the login of `x\\u{{60}} from \\u{{1b}}[2J` from {stranger}: "),
        "a reload has read the users and rights".to_owned(),
    ] {
        assert!(audit.contains(&expected), "`{expected}` is not in {audit}");
    }
    assert!(!audit.contains("hidden") && !audit.contains("listening"), "{audit}");
    assert!(console.contains("denied `ann`") && !console.contains("has logged in"), "{console}");
}

#[test]
fn a_flood_of_denials_is_counted_and_hides_no_refused_login() {
    let mut broker = start("");
    let frames = [("SEND\ndestination:/queue/new", ""); 2000];
    visit(&mut broker, "ann", &frames, b"r1999");
    visit(&mut broker, "nobody", &[], b"ERROR");
    broker.line_with("refused the login of `nobody`");
    broker.line_with("line(s) about denials, beyond its 100 a second");
}

#[test]
fn no_password_reaches_a_trace_or_a_debugging_log() {
    let mut broker = start("level = 'debug'");
    for protocol in Protocol::ALL {
        for (password, outcome) in
            [("right-secret", "has logged in"), ("wrong-secret", "login of `ann`")]
        {
            let stranger = Stranger::log_in(&mut broker, protocol, "ann", password);
            broker.line_with(&format!("{outcome} from {}", stranger.address()));
        }
    }
    let log = broker.stop(Signal::TERM).join("\n");
    assert!(log.contains("passcode:***") && !log.contains("-secret"), "{log}");
    // Nor as a list of bytes, or in hexadecimal.
    assert!(!log.contains("115, 101, 99, 114") && !log.contains("73656372"), "{log}");
}
