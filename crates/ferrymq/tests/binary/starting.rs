//! Starts that must fail, and say why.

use std::net::TcpListener;

use crate::client::Client;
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
    for (toml, admin) in
        [(LISTENER.replace("127.0.0.1:0", &taken), "off"), (LISTENER.into(), &taken)]
    {
        let said = Broker::spawn("a.toml", &toml, &["--admin", admin]).refusal();
        assert!(said.contains(&format!("cannot listen on {taken}")), "{said}");
        assert!(said.contains("choose another port") && !said.contains("listening on"), "{said}");
    }
}

#[test]
fn second_broker_on_a_directory_says_who_holds_it() {
    let mut first = Broker::start(LISTENER);
    Client::connect(&mut first, "producer").send("Q", 1);
    let data = first.directory.path().join("data");
    let toml = format!("delete_all_messages_on_start = true\n{LISTENER}");
    let flags = ["--admin", "off", "--data", data.to_str().unwrap()];
    let said = Broker::spawn("a.toml", &toml, &flags).refusal();
    assert!(said.contains(&first.id().to_string()), "{said}");

    first.stop(rustix::process::Signal::TERM);
    Broker::spawn("a.toml", LISTENER, &flags).line_with("recovered 1 message(s)");
}
