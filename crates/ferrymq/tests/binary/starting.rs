//! Starts that must fail, and say why.

use std::net::TcpListener;

use crate::client::Client;
use crate::instance::names_in;
use crate::process::{Broker, LISTENER};

#[test]
fn wrong_configuration_is_refused_with_file_and_line() {
    let xml = |inner: &str, options: &str| {
        format!(
            "<broker>\n{inner}\n<transportConnectors>\n<transportConnector \
             uri='tcp://127.0.0.1:0{options}'/>\n</transportConnectors>\n</broker>"
        )
    };
    let cases = [
        ("a.toml", format!("\npersistant = false\n{LISTENER}"), 2, "persistant"),
        ("a.toml", format!("{LISTENER}name ="), 3, "name ="),
        ("a.toml", LISTENER.replace("?", "?wireFormat.tight=true&"), 2, "wireFormat.tight"),
        ("a.xml", xml("<nonsense/>", ""), 2, "nonsense"),
        ("a.xml", xml("", "?nonsense=1"), 4, "nonsense"),
    ];
    for (file, content, line, culprit) in cases {
        let said = Broker::spawn(file, &content, &["--admin", "off"]).refusal();
        assert!(said.contains(&format!("{file}:{line}:")) && said.contains(culprit), "{said}");
    }
}

#[test]
fn port_in_use_is_named() {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = holder.local_addr().unwrap().to_string();
    let named = format!("{}name = 'main'", LISTENER.replace("127.0.0.1:0", &taken));
    let cases: [(String, &[&str], &str); 3] = [
        (named, &["--admin", "off"], "a.toml:2: the listener 'main'"),
        (format!("admin.address = '{taken}'\n{LISTENER}"), &[], "a.toml:1: the admin port"),
        (LISTENER.into(), &["--admin", &taken], "error: the admin port"),
    ];
    for (toml, flags, setting) in cases {
        let said = refusal_that_leaves_nothing("a.toml", &toml, flags);
        assert!(said.contains(&format!("{setting} cannot listen on {taken}")), "{said}");
        assert!(said.contains("choose another port") && !said.contains("listening on"), "{said}");
    }
}

#[test]
fn port_in_use_keeps_a_start_from_emptying_the_store() {
    let mut first = Broker::start(LISTENER);
    Client::connect(&mut first, "producer").send("Q", 1);
    first.stop(rustix::process::Signal::TERM);
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let (taken, data) = (holder.local_addr().unwrap(), first.directory.path().join("data"));
    let toml = format!("delete_all_messages_on_start = true\n{LISTENER}");
    let data = data.to_str().unwrap();
    Broker::spawn("a.toml", &toml, &["--data", data, "--admin", &taken.to_string()]).refusal();
    let flags = ["--data", data, "--admin", "off"];
    Broker::spawn("a.toml", LISTENER, &flags).line_with("recovered 1 message(s)");
}

#[test]
fn directory_that_cannot_be_written_is_named_with_its_setting() {
    let toml = |setting: &str| format!("\n{setting} = 'a/x'\n{LISTENER}");
    let classic = |attribute: &str, child: &str| {
        let uris = "transportConnectorURIs='tcp://127.0.0.1:0'";
        format!("<broker {uris}\n{attribute}>{child}</broker>")
    };
    let kahadb = "<persistenceAdapter><kahaDB directory='a/x'/></persistenceAdapter>";
    let artemis = "<core><security-enabled>false</security-enabled>\n\
                   <paging-directory>a/x</paging-directory><acceptors>\
                   <acceptor name='a'>tcp://127.0.0.1:0</acceptor></acceptors></core>";
    let cases = [
        (toml("data_directory"), "the journal", "`data_directory`"),
        (toml("journal.directory"), "the journal", "`journal.directory`"),
        (toml("journal.archive_directory"), "the archive", "`journal.archive_directory`"),
        (toml("temporary_store.directory"), "the temporary store", "`temporary_store.directory`"),
        (toml("log.directory"), "the log", "`log.directory`"),
        (classic("dataDirectory='a/x'", ""), "the journal", "<broker dataDirectory>"),
        (classic("", kahadb), "the journal", "<kahaDB directory>"),
        (artemis.to_owned(), "the temporary store", "<paging-directory>"),
    ];
    for (content, user, setting) in cases {
        // The configuration is itself the file that stands where a directory should.
        let said = refusal_that_leaves_nothing("a", &content, &["--admin", "off"]);
        let start = format!("a:2: cannot keep {user} in ");
        assert!(said.contains(&start) && said.ends_with(setting), "{said}");
    }
    for flag in ["--data", "--log-directory"] {
        let said = refusal_that_leaves_nothing("a", LISTENER, &["--admin", "off", flag, "/proc/x"]);
        assert!(said.contains(" in /proc/x") && said.ends_with(flag), "{said}");
    }
}

fn refusal_that_leaves_nothing(file: &str, content: &str, flags: &[&str]) -> String {
    let mut broker = Broker::spawn(file, content, flags);
    let said = broker.refusal();
    assert_eq!(names_in(&broker.directory), [file], "{said}");
    said
}

#[test]
fn second_broker_on_a_directory_says_who_holds_it() {
    let mut first = Broker::start(LISTENER);
    Client::connect(&mut first, "producer").send("Q", 1);
    let data = first.directory.path().join("data");
    let toml = format!("delete_all_messages_on_start = true\nfailover.max_wait_ms = 0\n{LISTENER}");
    let flags = ["--admin", "off", "--data", data.to_str().unwrap()];
    let said = Broker::spawn("a.toml", &toml, &flags).refusal();
    assert!(said.contains(&first.id().to_string()), "{said}");

    first.stop(rustix::process::Signal::TERM);
    Broker::spawn("a.toml", LISTENER, &flags).line_with("recovered 1 message(s)");
}
