//! `/metrics`, and the files in `monitoring/`, on a real Prometheus.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::application::{Application, STOMP};
use super::http::Http;
use super::known_traffic::{self, ODD_NAME};
use crate::process::{Broker, PATIENCE, SMALL_QUEUES};

const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../monitoring");
const VIEWER: &str = "[[admin.user]]\nname = 'prometheus'\npassword = 'p'\nrole = 'viewer'\n";
const NOT_INSTALLED: &str = "Prometheus is needed, and `cargo xtask test` installs it";
const FAILING_PLUGIN: &str = r#"(module (memory (export "memory") 1) (func (export "ferrymq_abi_v1"))
    (func (export "on_connection_closed") unreachable))"#;

struct Prometheus {
    child: Child,
    http: Http,
    _directory: TempDir,
}

impl Prometheus {
    fn scraping(broker: &mut Broker) -> Self {
        let (mut http, directory) = (Http::anonymous(broker), tempfile::tempdir().unwrap());
        let config = format!(
            "global: {{ scrape_interval: 1s }}\nrule_files: ['{FILES}/alerts.yml']\n\
             scrape_configs:\n- job_name: ferrymq\n  static_configs: [{{ targets: ['{}'] }}]\n  \
             basic_auth: {{ username: prometheus, password: p }}\n",
            http.address
        );
        fs::write(directory.path().join("prometheus.yml"), config).unwrap();
        // Older releases do not say which port they were given for 0.
        http.address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut child = Command::new("prometheus")
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"])
            .arg(format!("--web.listen-address={}", http.address))
            .current_dir(&directory)
            .stderr(Stdio::piped())
            .spawn()
            .expect(NOT_INSTALLED);
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(log.any(|it| it.contains("ready to receive web requests")), "it has not started");
        std::thread::spawn(move || log.count());
        Self { child, http, _directory: directory }
    }

    fn query(&self, query: &str) -> Vec<Value> {
        let answer = self.http.get(&path_of(query)).ok();
        answer["data"]["result"].as_array().unwrap().clone()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn path_of(query: &str) -> String {
    format!(
        "/api/v1/query?query={}",
        String::from_iter(query.bytes().map(|it| format!("%{it:02X}")))
    )
}

fn promtool(arguments: &[&str], input: Stdio) {
    let mut command = Command::new("promtool");
    let output =
        command.args(arguments).current_dir(FILES).stdin(input).output().expect(NOT_INSTALLED);
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
}

/// Of a dashboard or of rules.
fn queries_in(json: &Value) -> Vec<String> {
    match json {
        Value::Array(items) => items.iter().flat_map(queries_in).collect(),
        Value::Object(fields) => Vec::from_iter(fields.iter().flat_map(|(name, value)| {
            match (name.as_str(), value.as_str()) {
                ("expr" | "query", Some(query)) if query.contains("ferrymq") => {
                    let listed =
                        query.strip_prefix("label_values(").and_then(|it| it.rsplit_once(','));
                    vec![listed.map_or(query, |it| it.0).to_owned()]
                }
                _ => queries_in(value),
            }
        })),
        _ => Vec::new(),
    }
}

fn series_of(text: &str) -> Vec<&str> {
    let lines = text.split_terminator('\n').filter(|it| !it.starts_with('#'));
    lines.map(|it| it.rsplit_once(' ').unwrap().0).collect()
}

#[test]
fn prometheus_gets_the_right_numbers_and_can_run_every_query() {
    let module = tempfile::NamedTempFile::new().unwrap();
    fs::write(&module, wat::parse_str(FAILING_PLUGIN).unwrap()).unwrap();
    let plugin = format!("[[plugin]]\ntype = 'wasm'\nname = 'guard'\nfile = {:?}\n", module.path());
    let limits = "[journal]\nlimit = '1 GiB'\n[temporary_store]\nlimit = '2 GiB'\n";
    let admin = format!(
        "[[admin.user]]\nname = 'admin'\npassword = '{}'\nrole = 'admin'\n",
        crate::process::ADMIN_PASSWORD
    );
    let mut broker = Broker::start(&format!("{STOMP}{VIEWER}{admin}{plugin}{limits}"));
    let _open = known_traffic::run(&mut broker);
    let prometheus = Prometheus::scraping(&mut broker);
    let is_settled =
        "ferrymq_plugin_failures_total{plugin='guard'} == 1 and on () ferrymq_connections == 1";
    prometheus.http.get_when(&path_of(is_settled), |it| !it["data"]["result"][0].is_null());
    for (query, expected) in [
        ("ferrymq_active", "1"),
        ("ferrymq_enqueued_total", "14"),
        ("ferrymq_acknowledged_total", "4"),
        ("ferrymq_messages", "10"),
        ("ferrymq_in_flight_messages", "4"),
        ("ferrymq_store_limit_bytes / 2^30", "1"),
        ("ferrymq_temporary_store_limit_bytes / 2^30", "2"),
        ("ferrymq_queue_messages{address='orders',queue='orders',routing='anycast'}", "3"),
        ("ferrymq_queue_stuck_cause{queue='orders',cause='no_consumer'}", "1"),
        ("ferrymq_queue_stuck{queue='done'}", "0"),
        ("0 < ferrymq_queue_oldest_message_age_seconds{queue='orders'} < bool 600", "1"),
        ("ferrymq_queue_oldest_message_age_seconds{queue='done'}", "0"),
        ("count(ferrymq_queue_messages)", "6"),
        ("activemq_connections", "1"),
        ("activemq_connections_total", "2"),
        ("activemq_queue_queue_size{destination='orders'}", "3"),
        ("activemq_queue_in_flight_count{destination='work'}", "2"),
        ("activemq_queue_consumer_count{destination='work'}", "1"),
        ("activemq_queue_dequeue_count{destination='done'}", "4"),
        ("activemq_topic_enqueue_count{destination='news'}", "2"),
        ("artemis_message_count{address='news',queue='off.s',broker='localhost'}", "2"),
        ("artemis_delivering_count{queue='work'}", "2"),
        ("artemis_messages_acknowledged{queue='done'}", "4"),
        ("artemis_routed_message_count{address='news'}", "2"),
    ] {
        let values =
            Vec::from_iter(prometheus.query(query).into_iter().map(|it| it["value"][1].clone()));
        assert_eq!(values, [expected], "{query}");
    }
    assert_eq!(prometheus.query("ferrymq_queue_messages == 1")[0]["metric"]["queue"], ODD_NAME);

    let dashboard = fs::read_to_string(format!("{FILES}/dashboard.json")).unwrap();
    let variables = [("$instance", ".*"), ("$queue", ".*"), ("$__rate_interval", "1m")];
    let dashboard = variables.iter().fold(dashboard, |text, (name, it)| text.replace(name, it));
    for json in [dashboard.parse().unwrap(), prometheus.http.get("/api/v1/rules").ok()] {
        let queries = queries_in(&json);
        assert!(queries.len() >= 12, "{queries:?}");
        for query in queries {
            prometheus.query(&query);
            let words = query.split(|it: char| !it.is_alphanumeric() && it != '_');
            for name in words.filter(|it| it.starts_with("ferrymq_")) {
                assert!(!prometheus.query(name).is_empty(), "there is no {name} for {query}");
            }
        }
    }
}

#[test]
fn the_alerts_fire_when_they_should() {
    promtool(&["check", "rules", "alerts.yml"], Stdio::null());
    promtool(&["test", "rules", "alerts.test.yml"], Stdio::null());
}

#[test]
fn a_scrape_has_each_series_once_and_only_those_that_it_asks_for() {
    let mut broker = Broker::start(STOMP);
    let mut client = known_traffic::run(&mut broker);
    // Artemis's labels cannot tell these two queues apart.
    client.ask("SUBSCRIBE\nid:x\ndestination:/topic/on.x\nactivemq.subscriptionName:x", "");
    client.send("/queue/on.x", 1);
    Http::anonymous(&mut broker).get("/metrics").refused(401, "login_needed");
    let http = Http::admin(&mut broker);
    let all = http.get("/metrics").text();
    let mut seen = HashSet::new();
    let heads = all.lines().filter(|it| it.starts_with("# TYPE"));
    assert_eq!(series_of(&all).into_iter().chain(heads).find(|it| !seen.insert(*it)), None);
    assert_eq!(all.matches("\nferrymq_queue_messages{address=\"on.x\"").count(), 2);
    for (query, expected) in [
        ("family=ferrymq", &["ferrymq"][..]),
        ("family=activemq&family=artemis", &["activemq", "artemis"]),
        ("scope=all", &["activemq", "artemis", "ferrymq"]),
    ] {
        let text = http.get(&format!("/metrics?{query}")).text();
        let families = series_of(&text).into_iter().map(|it| it.split('_').next().unwrap());
        assert_eq!(HashSet::<_>::from_iter(families), HashSet::from_iter(expected.iter().copied()));
    }
    let brief = http.get("/metrics?scope=broker").text();
    assert!(brief.contains("\nferrymq_dead_letters 0\n") && !brief.contains("orders"), "{brief}");
    assert!(http.get("/metrics?family=jvm").refused(400, "bad_request").contains("family=jvm"));
    let own = broker.directory.path().join("own.txt");
    fs::write(&own, http.get("/metrics?family=ferrymq").body).unwrap();
    promtool(&["check", "metrics"], fs::File::open(own).unwrap().into());
}

#[test]
fn a_producer_counts_as_blocked_until_it_has_room() {
    let mut broker = Broker::start(&format!("{STOMP}{SMALL_QUEUES}"));
    let (mut producer, http) = (Application::connect(&mut broker, "p"), Http::admin(&mut broker));
    let wait_for = |count: u8| {
        let (line, started_at) = (format!("\nferrymq_blocked_producers {count}\n"), Instant::now());
        while !http.get("/metrics?scope=broker").text().contains(&line) {
            assert!(started_at.elapsed() < PATIENCE, "there is no {line}");
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    let frame = format!("SEND\ndestination:/queue/q\n\n{}\0", "x".repeat(10_000));
    producer.0.say(frame.repeat(4).as_bytes());
    wait_for(1);
    let mut consumer = Application::connect(&mut broker, "c");
    consumer.ask("SUBSCRIBE\nid:1\ndestination:/queue/q", "");
    wait_for(0);
}
