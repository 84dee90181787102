//! Jolokia's guards and limits. `interop/suite` compares its answers with ActiveMQ's.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::application::{Application, STOMP};
use super::http::Http;
use crate::process::{Broker, LISTENER};

const BASE: &str = "/api/jolokia";
const CLASSIC: &str = "org.apache.activemq:type=Broker,brokerName=localhost";
const VIEWER: &str = "[[admin.user]]\nname = 'watcher'\npassword = 'w'\nrole = 'viewer'\n";

fn queue(name: &str) -> String {
    format!("{CLASSIC},destinationType=Queue,destinationName={name}")
}

fn exec(http: &Http, bean: &str, operation: &str, arguments: Value) -> Value {
    let request =
        json!({ "type": "exec", "mbean": bean, "operation": operation, "arguments": arguments });
    http.post(BASE, request).ok()
}

#[test]
fn only_an_admin_on_the_same_site_changes_anything_and_that_is_audited() {
    let mut broker = Broker::start(&format!("{LISTENER}{VIEWER}"));
    let (admin, own) = (Http::admin(&mut broker), queue("q"));
    for base in [BASE, "/api/jolokia/", "/console/jolokia/version"] {
        Http::anonymous(&mut broker).get(base).refused(401, "login_needed");
        assert_eq!(admin.get(base).ok()["value"]["info"]["product"], "FerryMQ");
    }
    exec(&admin, CLASSIC, "addQueue", json!(["q"]));
    let sent = exec(&admin, &own, "sendTextMessage", json!(["a secret", "user", "a secret"]));
    assert_eq!(sent["status"], 200, "{sent}");
    let (viewer, misled) = (admin.as_user("watcher", "w"), admin.with("User-Agent", "Mozilla/5.0"));
    let artemis = "org.apache.activemq.artemis:broker=%22localhost%22,component=addresses,\
                   address=%22q%22,subcomponent=queues,routing-type=%22anycast%22,queue=%22q%22";
    for http in [&viewer, &misled] {
        for change in [format!("{own}/purge()"), format!("{artemis}/removeAllMessages")] {
            assert_eq!(http.get(&format!("{BASE}/exec/{change}")).ok()["status"], 403);
        }
    }
    assert_eq!(exec(&viewer, &own, "browse", json!([]))["value"][0]["Text"], "a secret");
    let log = broker.stop(Signal::TERM).join("\n");
    assert!(log.contains("has called sendTextMessage(body, user, password) of the MBean"), "{log}");
    assert!(log.contains("has been refused purge()") && !log.contains("a secret"), "{log}");
}

/// It goes by `list`, so it covers each MBean, attribute and operation that is ever added.
#[test]
fn all_that_is_listed_can_be_read_and_called_and_a_viewer_changes_nothing() {
    let mut broker = Broker::start(&format!("{LISTENER}{VIEWER}"));
    let admin = Http::admin(&mut broker);
    let viewer = admin.as_user("watcher", "w");
    exec(&admin, CLASSIC, "addQueue", json!(["q"]));
    exec(&admin, CLASSIC, "addTopic", json!(["t"]));
    let (tree, all) =
        (admin.get("/api/jolokia/list").ok(), admin.get("/api/jolokia/read/*:*").ok());
    let entries = |it: &Value| it.as_object().unwrap().clone().into_iter();
    let beans = entries(&tree["value"]).flat_map(|(domain, beans)| {
        entries(&beans).map(move |(keys, it)| (format!("{domain}:{keys}"), it))
    });
    let mut calls = 0;
    for (bean, description) in beans {
        let names = |it: &Value| Vec::from_iter(entries(it).map(|it| it.0));
        assert_eq!(names(&description["attr"]), names(&all["value"][&bean]), "{bean}");
        for (operation, overloads) in entries(&description["op"]) {
            for overload in overloads.as_array().cloned().unwrap_or(vec![overloads]) {
                let sample = |it: &Value| match it["type"].as_str().unwrap() {
                    "int" | "long" => json!(1),
                    "boolean" => json!(false),
                    "java.util.Map" => json!({}),
                    _ => json!("absent"),
                };
                let arguments: Value =
                    overload["args"].as_array().unwrap().iter().map(sample).collect();
                let starts = ["browse", "connectionCount", "count", "get", "health", "list"];
                let is_refused =
                    exec(&viewer, &bean, &operation, arguments.clone())["status"] == 403;
                assert_eq!(
                    is_refused,
                    !starts.iter().any(|it| operation.starts_with(it)),
                    "{operation}"
                );
                let error = exec(&admin, &bean, &operation, arguments)["error"].to_string();
                let is_unknown =
                    ["no operation", "is null", "no MBean"].map(|it| error.contains(it));
                assert_eq!(is_unknown, [false; 3], "{operation} of {bean}: {error}");
                calls += 1;
            }
        }
    }
    assert!(calls > 80, "{calls}");
}

#[test]
fn names_have_sorted_keys_unless_asked_and_bad_requests_fail_alone() {
    let mut broker = Broker::start(LISTENER);
    let http = Http::admin(&mut broker);
    let read = |config| json!({ "type": "READ", "mbean": "*:type=Broker,brokerName=*", "attribute": "Slave", "config": config });
    let bulk = json!([
        read(json!({ "canonicalNaming": true })),
        read(json!({})),
        read(json!({ "maxDepth": -1 })),
        7,
        { "type": "read", "mbean": "no name" },
        { "type": "read", "mbean": CLASSIC, "target": { "url": "elsewhere" } },
        { "type": "exec", "mbean": CLASSIC, "operation": "addQueue", "arguments": [null] },
    ]);
    let replies = http.post("/console/jolokia/?canonicalNaming=false", bulk).ok();
    let sorted = "org.apache.activemq:brokerName=localhost,type=Broker";
    assert_eq!(replies[0]["value"], json!({ sorted: { "Slave": false } }));
    assert_eq!(replies[1]["value"], json!({ CLASSIC: { "Slave": false } }));
    assert!((2..7).all(|it| replies[it]["status"] == 400), "{replies:#}");

    let too_many = Value::from(vec![json!({}); 10_001]).to_string();
    for (body, cause) in [("{", "not JSON"), (&too_many, "at most 10,000")] {
        let answer = http.send("POST", BASE, body.as_bytes());
        assert!(answer.status == 400 && answer.text().contains(cause), "{}", answer.text());
    }
}

#[test]
fn a_policy_file_gets_a_warning() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("activemq.xml");
    std::fs::write(&file, activemq_xml("")).unwrap();
    std::fs::write(directory.path().join("jolokia-access.xml"), "<restrict/>").unwrap();
    let mut check = std::process::Command::new(env!("CARGO_BIN_EXE_ferrymq"));
    let output = check.args(["check", "--config"]).arg(file).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(text.contains("jolokia-access.xml is not applied"), "{text}");
}

fn activemq_xml(destinations: &str) -> String {
    format!(
        "<broker xmlns='http://activemq.apache.org/schema/core' persistent='false'>\
         <destinations>{destinations}</destinations><transportConnectors>\
         <transportConnector uri='tcp://127.0.0.1:0'/></transportConnectors></broker>"
    )
}

#[test]
fn a_pattern_has_a_bound_and_a_single_name_has_none() {
    let destinations =
        String::from_iter((0..7000).map(|it| format!("<queue physicalName='q{it}'/>")));
    let xml = activemq_xml(&destinations);
    let mut broker = Broker::spawn("activemq.xml", &xml, &["--admin", "127.0.0.1:0"]);
    broker.line_with("is ready");
    let http = Http::admin(&mut broker);
    assert!(http.get("/api/jolokia/list").text().contains("more than 20,000 MBeans"));
    let sizes = http.get(&format!("{BASE}/read/{}/QueueSize", queue("q*"))).ok();
    assert_eq!(sizes["value"].as_object().unwrap().len(), 7000);
    assert_eq!(http.get(&format!("{BASE}/read/{}/QueueSize", queue("q6999"))).ok()["value"], 0);
}

#[test]
fn operations_that_wait_leave_threads_for_the_rest_of_the_port() {
    let full = "[[address_setting]]\nmatch = 'full'\nmax_size_messages = 1\n\
                address_full_policy = 'block'\n";
    let mut broker = Broker::start(&format!("{STOMP}{full}"));
    let (http, mut stalled) = (Http::admin(&mut broker), Application::connect(&mut broker, "c"));
    stalled.ask("SUBSCRIBE\nid:1\ndestination:/queue/full\nack:client", "");
    stalled.send("/queue/full", 1);
    stalled.send("/queue/q", 1);
    http.get("/api/v1/overview").ok();
    let copy = format!("{BASE}/exec/{}/copyMatchingMessagesTo/TRUE/full", queue("q"));
    let waiting = Vec::from_iter((0..20).map(|_| http.begin("GET", &copy, b"")));
    broker.line_with("has called copyMatchingMessagesTo");
    (0..3).for_each(|_| drop(http.get("/api/v1/overview").ok()));
    for socket in waiting {
        socket.set_nonblocking(true).unwrap();
        assert!(socket.peek(&mut [0]).is_err(), "the overview has waited for a copy");
    }
}
