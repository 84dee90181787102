//! `ferrymq check` and `ferrymq config`.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::client::Client;
use crate::process::Broker;

const CLASSIC: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<broker xmlns="http://activemq.apache.org/schema/core" brokerName="${site:main}" dedicatedTaskRunner="false">
  <destinations><queue physicalName="订单"/></destinations>
  <destinationPolicy><policyMap><policyEntries>
    <policyEntry queue=">" memoryLimit="16mb" prioritizedMessages="true"/>
  </policyEntries></policyMap></destinationPolicy>
  <transportConnectors>
    <transportConnector name="jms" uri="tcp://127.0.0.1:0?protocols=OPENWIRE&amp;maximumConnections=50"/>
  </transportConnectors>
</broker>
"#;

const ARTEMIS: &str = r##"<?xml version="1.0" encoding="UTF-8"?>
<configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
  <security-enabled>false</security-enabled>
  <max-disk-usage>100</max-disk-usage>
  <acceptors><acceptor name="jms">tcp://127.0.0.1:0?protocols=OPENWIRE;useEpoll=true</acceptor></acceptors>
  <address-settings>
    <address-setting match="#"><max-size-bytes>16mb</max-size-bytes></address-setting>
  </address-settings>
  <addresses><address name="订单"><anycast><queue name="订单" ring-size="9"/></anycast></address></addresses>
</core></configuration>
"##;

const NATIVE: &str =
    "queues = ['订单']\n[memory]\nlimit = '16mb'\n[[listener]]\nuri = 'tcp://127.0.0.1:0'\n";

/// The exit code, the output and the errors.
fn ferrymq(directory: &Path, arguments: &str, variables: &[(&str, &str)]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrymq"));
    command.args(arguments.split(' ')).current_dir(directory).envs(variables.iter().copied());
    let output = command.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code().unwrap(), out, errors)
}

fn directory_with(file: &str, content: impl AsRef<[u8]>) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join(file), content).unwrap();
    directory
}

#[test]
fn check_sums_up_a_valid_file_and_opens_and_writes_nothing() {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let text = CLASSIC.replace("127.0.0.1:0", &holder.local_addr().unwrap().to_string());
    let directory = directory_with("activemq.xml", text);
    let (code, out, _) = ferrymq(directory.path(), "check --config activemq.xml", &[]);
    assert_eq!(code, 0, "{out}");
    assert!(
        out.contains("prioritizedMessages")
            && out.contains("activemq.xml:2: `dedicatedTaskRunner`"),
        "{out}"
    );
    assert!(
        out.contains("can run from activemq.xml: 0 problems") && out.ends_with("1 not needed.\n"),
        "{out}"
    );
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn check_lists_every_problem_that_run_would() {
    let text = CLASSIC.replace("16mb", "lots").replace("maximumConnections", "maximumConections");
    let directory = directory_with("a.xml", &text);
    let (code, out, _) = ferrymq(directory.path(), "check a.xml", &[]);
    let refusal = Broker::spawn("a.xml", &text, &[]).refusal();
    assert!(code == 1 && out.contains(refusal.trim_start_matches("error: ")), "{out}\n{refusal}");

    let (code, out, _) = ferrymq(directory.path(), "check a.xml --json", &[]);
    let report: Value = serde_json::from_str(&out).unwrap();
    assert_eq!((code, &report["accepted"]), (1, &false.into()));
    let [size, typo] = &report["problems"].as_array().unwrap()[..] else { panic!("{out}") };
    assert_eq!((&size["file"], &size["line"]), (&"a.xml".into(), &5.into()));
    assert!(size["excerpt"].as_str().unwrap().contains("memoryLimit=\"lots\""));
    assert_eq!(typo["fix"], "did you mean `maximumConnections`?");
    assert_eq!(report["not_needed"][0]["line"], 2);
}

#[test]
fn stored_messages_of_activemq_stop_a_check_and_not_a_conversion() {
    let directory = directory_with("a.xml", CLASSIC);
    let store = directory.path().join("activemq-data/kahadb");
    fs::create_dir_all(&store).and_then(|()| fs::write(store.join("db.data"), "")).unwrap();
    assert_eq!(ferrymq(directory.path(), "check a.xml", &[]).0, 1);
    let (code, _, errors) = ferrymq(directory.path(), "config convert a.xml", &[]);
    assert!(code == 0 && errors.contains("holds an ActiveMQ store"), "{errors}");
}

#[test]
fn a_file_shows_the_same_however_it_was_saved() {
    for (file, text) in
        [("activemq.xml", CLASSIC), ("broker.xml", ARTEMIS), ("ferrymq.toml", NATIVE)]
    {
        let directory = directory_with(file, text);
        let clean = ferrymq(directory.path(), "config show .", &[]);
        assert!(
            clean.0 == 0 && clean.1.contains("订单") && clean.1.contains("sync = \"always\""),
            "{clean:?}"
        );
        let utf16 = |text: String| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        let mut variants = vec![
            format!("\u{feff}{text}").into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            utf16(format!("\u{feff}{}", text.replace("UTF-8", "UTF-16"))),
            text.replace("&amp;", ";\n  ").into_bytes(),
        ];
        if file.ends_with("xml") {
            let parts = text.replace("UTF-8", "GBK");
            let parts = Vec::from_iter(parts.split("订单").map(str::as_bytes));
            variants.push(parts.join(&b"\xb6\xa9\xb5\xa5"[..]));
        }
        for saved in variants {
            fs::write(directory.path().join(file), saved).unwrap();
            assert_eq!(ferrymq(directory.path(), "config show .", &[]), clean);
        }
    }
}

#[test]
fn a_converted_file_shows_the_same_and_runs() {
    for (file, text) in [("activemq.xml", CLASSIC), ("broker.xml", ARTEMIS)] {
        let directory = directory_with(file, text);
        let run = |arguments: &str| ferrymq(directory.path(), arguments, &[]);
        let (code, _, errors) = run(&format!("config convert {file} --output new.toml"));
        assert!(code == 0 && errors.contains("is not needed"), "{errors}");
        assert_eq!(run("config show new.toml").1, run(&format!("config show {file}")).1);
        let (code, _, errors) = run(&format!("config convert {file} --output new.toml"));
        assert!(code == 1 && errors.contains("new.toml exists"), "{errors}");

        let converted = fs::read_to_string(directory.path().join("new.toml")).unwrap();
        Client::connect(&mut Broker::start(&converted), "producer").send("Q", 1);
    }
}

#[test]
fn flags_win_over_variables_and_those_over_the_file() {
    let directory = directory_with("a.xml", CLASSIC);
    let variables = [
        ("FERRYMQ_CONFIG", "a.xml"),
        ("FERRYMQ_ADMIN_ADDRESS", "127.0.0.1:1"),
        ("FERRYMQ_IO_THREADS", "3"),
    ];
    let (_, out, errors) =
        ferrymq(directory.path(), "config show -Dsite=east --admin off", &variables);
    for line in ["name = \"east\"", "io_threads = 3", "address = \"off\""] {
        assert!(out.lines().any(|it| it == line), "{line} is not in {out}{errors}");
    }
}

#[test]
fn the_schema_describes_nested_keys() {
    let (_, out, _) = ferrymq(Path::new("/"), "config schema", &[]);
    let schema: Value = serde_json::from_str(&out).unwrap();
    let policy = &schema["properties"]["policy"]["items"];
    assert_eq!(policy["additionalProperties"], false);
    assert_eq!(policy["properties"]["dead_letters"]["properties"]["target"]["enum"][2], "discard");
}

#[test]
fn check_refuses_the_paths_that_run_would() {
    for setting in [
        "data_directory = 'taken'",
        "log.directory = 'taken'",
        "[[plugin]]\ntype = 'destinations'\nfile = '.'",
    ] {
        let directory = directory_with("taken", "");
        fs::write(directory.path().join("a.toml"), setting).unwrap();
        let (code, out, _) = ferrymq(directory.path(), "check a.toml", &[]);
        assert!(code == 1 && out.contains("is not a "), "{setting}: {out}");
    }
}

#[test]
fn the_prometheus_plugins_series_are_served_after_a_login() {
    let plugin =
        "<metrics><plugin class-name='com.example.ArtemisPrometheusMetricsPlugin'/></metrics>";
    let text = ARTEMIS.replace("<acceptors>", &format!("<name>a\"b</name>{plugin}<acceptors>"));
    let mut broker = Broker::spawn("broker.xml", &text, &["--admin", "127.0.0.1:0"]);
    broker.line_with("is ready");
    Client::connect(&mut broker, "producer").send("Q", 1);
    broker.line_with("/metrics needs a login");
    let answer = crate::admin::http::Http::admin(&mut broker).get("/metrics").text();
    for line in [
        r#"artemis_durable_message_count{address="Q",broker="a\"b",queue="Q"} 1"#,
        r#"artemis_routed_message_count{address="订单",broker="a\"b"} 0"#,
        r#"artemis_active{broker="a\"b"} 1"#,
    ] {
        assert!(answer.lines().any(|it| it == line), "{line} is not in {answer}");
    }
    assert!(!answer.contains("NaN"), "{answer}");
}
