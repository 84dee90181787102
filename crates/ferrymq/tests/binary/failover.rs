//! Several processes on one store.

use std::collections::BTreeMap;
use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::SystemTime;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use test_databases::{DATABASE, DatabaseServer, PASSWORD, Product, USER};

use crate::admin::http::Http;
use crate::client::Client;
use crate::instance::{Instance, wait_until};
use crate::process::{Broker, LISTENER, PATIENCE};

const PRIMARY: &str = "[failover]\nrole = 'primary'\n";
const BACKUP: &str = "[failover]\nrole = 'backup'\ncheck_period_ms = 50\n";

/// A directory, and perhaps a database.
struct Shared(TempDir, Option<DatabaseServer>);

impl Shared {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), None)
    }

    fn of_each_kind() -> impl Iterator<Item = Self> {
        let products = [None, Some(Product::Postgres), Some(Product::MariaDb)].into_iter();
        products.map(|it| Self(tempfile::tempdir().unwrap(), it.map(DatabaseServer::start)))
    }

    fn spawn(&self, toml: &str, admin: &str) -> Broker {
        let listener = if toml.contains("[[listener]]") { "" } else { LISTENER };
        let store = match &self.1 {
            None => "[journal]\nsegment_size = 65536".to_owned(),
            Some(it) => database_section(it),
        };
        let toml = format!("{toml}\n{listener}{store}\n");
        Broker::spawn("ferrymq.toml", &toml, &["--admin", admin, "--data", self.path()])
    }

    fn start(&self, toml: &str, awaited: &str) -> Broker {
        let mut broker = self.spawn(toml, "127.0.0.1:0");
        broker.line_with(awaited);
        broker
    }

    fn active(&self, toml: &str) -> Broker {
        self.start(toml, "is ready")
    }

    fn standby(&self, toml: &str) -> Broker {
        self.start(toml, "waiting as a standby")
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn lock_file(&self) -> PathBuf {
        self.0.path().join("ferrymq-journal/lock")
    }
}

fn database_section(server: &DatabaseServer) -> String {
    let url = server.url(DATABASE);
    format!(
        "[database]\nurl = '{url}'\nuser = '{USER}'\npassword = '{PASSWORD}'\nlock_retry_ms = 100"
    )
}

fn signal(broker: &Broker, signal: Signal) {
    kill_process(Pid::from_raw(broker.id() as i32).unwrap(), signal).unwrap();
}

#[track_caller]
fn wait_for_readiness(broker: &mut Broker, text: &str) {
    let http = Http::anonymous(broker);
    wait_until(|| http.get("/readyz").text().contains(text));
}

fn first_message(broker: &mut Broker) -> i64 {
    let mut client = Client::connect(broker, "consumer");
    client.consume("Q");
    client.receive().producer_sequence
}

fn changes_below(directory: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(directory).unwrap().flatten() {
        let facts = entry.metadata().unwrap();
        found.insert(entry.path(), facts.modified().unwrap());
        if facts.is_dir() {
            found.extend(changes_below(&entry.path()));
        }
    }
    found
}

#[test]
fn a_standby_touches_nothing_says_who_has_the_lock_and_takes_over() {
    let shared = Shared::new();
    let mut active = shared.active("");
    Client::connect(&mut active, "producer").send("Q", 7);
    // Frozen, it changes no file itself.
    signal(&active, Signal::STOP);
    wait_until(|| active.fact("status", "State:")[0] == "T");
    let before = changes_below(shared.0.path());

    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let listener = LISTENER.replace("127.0.0.1:0", &port.to_string());
    let mut standby = shared.standby(&format!("delete_all_messages_on_start = true\n{listener}"));
    let http = Http::anonymous(&mut standby);
    let (ready, holder) = (http.get("/readyz"), format!("held by process {} on host", active.id()));
    assert!(ready.status == 503 && ready.text().contains(&holder), "{}", ready.text());
    assert_eq!(http.get("/healthz").status, 200);
    assert!(TcpStream::connect(port).is_err());
    shared.standby("").stop(Signal::TERM);
    assert_eq!(changes_below(shared.0.path()), before);

    drop(active);
    standby.line_with("is ready");
    assert_eq!((first_message(&mut standby), http.get("/readyz").status), (7, 200));
}

#[test]
fn a_broker_whose_lock_is_deleted_becomes_a_standby_and_can_take_over_again() {
    let shared = Shared::new();
    let (mut first, mut second) = (shared.active(""), shared.standby(""));
    let mut client = Client::connect(&mut first, "producer");
    fs::remove_file(shared.lock_file()).unwrap();
    first.line_with("has been deleted or replaced");
    client.wait_until_closed();
    second.line_with("is ready");
    wait_for_readiness(&mut first, &format!("held by process {}", second.id()));
    assert!(TcpStream::connect(first.address("listening on tcp://")).is_err());

    Client::connect(&mut second, "producer").send("Q", 1);
    drop(second);
    first.line_with("recovered 1 message(s)");
    let http = Http::anonymous(&mut first);
    wait_until(|| http.get("/readyz").status == 200);
}

#[test]
fn a_broker_that_may_not_restart_exits_when_it_loses_its_lock() {
    let shared = Shared::new();
    let mut broker = shared.active("failover = { restart = false, check_period_ms = 20 }");
    fs::remove_file(shared.lock_file()).unwrap();
    assert!(broker.refusal().contains("is lost: its file `lock` has been deleted"));
}

#[test]
fn a_second_start_fails_if_it_may_not_wait_or_has_the_admin_port_of_the_first() {
    let shared = Shared::new();
    let mut active = shared.active("");
    let admin = Http::anonymous(&mut active).address.to_string();
    for (toml, admin, expected) in [
        ("", &*admin, "seems to be running already"),
        ("failover.max_wait_ms = 0", "off", "the store is in use"),
    ] {
        let said = shared.spawn(toml, admin).refusal();
        assert!(said.contains(expected) && said.contains(&active.id().to_string()), "{said}");
    }
}

#[test]
fn a_start_that_may_not_wait_does_not_blame_a_broker_for_a_database_that_is_away() {
    // It takes connections, and never answers.
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("mysql://u@{}/db?connectTimeout=100", mute.local_addr().unwrap());
    let toml = format!("failover.max_wait_ms = 0\ndatabase.url = '{url}'\n{LISTENER}");
    let said = Broker::spawn("ferrymq.toml", &toml, &["--admin", "off"]).refusal();
    assert!(said.contains("bring the store back") && !said.contains("in use"), "{said}");
}

#[test]
fn without_a_lock_a_second_start_that_a_port_fails_leaves_the_first_running() {
    let server = DatabaseServer::start(Product::Postgres);
    let database = format!("{}\nlock = 'none'\n", database_section(&server));
    let mut first = Broker::start(&format!("{database}{LISTENER}"));
    let taken = LISTENER.replace("127.0.0.1:0", &first.listener().to_string());
    Broker::spawn("ferrymq.toml", &format!("{database}{taken}"), &["--admin", "off"]).refusal();
    assert_eq!(server.sql(DATABASE, "SELECT tenure FROM ferrymq_lock"), "1");
    Client::connect(&mut first, "producer").send("Q", 1);
}

#[test]
fn a_standby_takes_over_several_journals_and_empties_none() {
    let shared = Shared::new();
    let filters = format!(
        "[[journal.filter]]\nqueue = 'Q'\ndirectory = '{}/fast'\n\
         [[journal.filter]]\nqueue = '>'\nper_destination = true\n",
        shared.path()
    );
    let mut first = shared.active(&filters);
    let mut second = shared.standby(&format!("delete_all_messages_on_start = true\n{filters}"));
    let mut client = Client::connect(&mut first, "producer");
    client.send("Q", 1);
    client.send("other", 2);
    fs::remove_file(shared.lock_file()).unwrap();
    second.line_with("recovered 2 message(s)");
    Client::connect(&mut second, "next").send("third", 3);
    drop(second);
    first.line_with("recovered 3 message(s)");
}

#[test]
fn a_standby_reaches_its_database_over_tls_and_a_gap_in_trust_is_named() {
    let own = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let (certificate, key) = (own.cert.pem(), own.signing_key.serialize_pem());
    let server = DatabaseServer::start_with_tls(Product::Postgres, &certificate, &key);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, certificate).unwrap();
    let (database, file) = (database_section(&server), file.path().display());
    let spawn = |mode: &str| {
        let tls = format!("tls = '{mode}'\ntls_authority_file = '{file}'");
        Broker::spawn(
            "ferrymq.toml",
            &format!("{database}\n{tls}\n{LISTENER}"),
            &["--admin", "off"],
        )
    };
    let mut first = spawn("require");
    first.line_with("the authority's file has no effect");
    Client::connect(&mut first, "producer").send("Q", 5);
    let mut second = spawn("verify-ca");
    second.line_with("any public certificate would pass");
    second.line_with("waiting as a standby");
    drop(first);
    assert_eq!(first_message(&mut second), 5);
}

#[test]
fn a_backup_hands_back_to_its_primary_and_stands_by_or_stops() {
    Shared::of_each_kind().for_each(|shared| fail_back(&shared));
}

fn fail_back(shared: &Shared) {
    let mut backup = shared.active(BACKUP);
    Client::connect(&mut backup, "producer").send("Q", 3);
    let mut primary = shared.active(PRIMARY);
    assert_eq!(first_message(&mut primary), 3);
    wait_for_readiness(&mut backup, &format!("process {} on", primary.id()));
    backup.stop(Signal::INT);

    let mut backup = shared.standby(&format!("{BACKUP}restart_after_failback = false"));
    primary.stop(Signal::TERM);
    backup.line_with("is ready");
    let _primary = shared.active(PRIMARY);
    backup.line_with("stopped");
}

#[test]
fn a_backup_leaves_the_store_to_a_primary_that_was_stopped_on_purpose() {
    for shared in Shared::of_each_kind() {
        let primary = format!("{PRIMARY}on_stop = false");
        shared.active(&primary).stop(Signal::TERM);
        let mut backup = shared.standby(BACKUP);
        wait_for_readiness(&mut backup, "is left to the primary");
        drop(shared.active(&primary));
        backup.line_with("is ready");
    }
}

#[test]
fn a_backup_that_allows_no_failback_stays_active() {
    let shared = Shared::new();
    let backup = shared.active(&format!("{BACKUP}allow_failback = false"));
    let mut primary = shared.standby(PRIMARY);
    let request = || fs::read(shared.lock_file().with_extension("wanted")).unwrap_or_default();
    for _ in 0..3 {
        let before = request();
        wait_until(|| request() != before);
    }
    wait_for_readiness(&mut primary, &format!("held by process {}", backup.id()));
}

#[test]
fn a_standby_takes_over_with_what_it_has_reloaded() {
    let shared = Shared::new();
    let (active, mut standby) = (shared.active(""), shared.standby(""));
    let file = standby.directory.path().join("ferrymq.toml");
    fs::write(&file, format!("queues = ['new']\n{}", fs::read_to_string(&file).unwrap())).unwrap();
    signal(&standby, Signal::HUP);
    standby.line_with("changed what this standby will take over with");
    drop(active);
    standby.line_with("recovered 0 message(s) in 1 queue(s)");
}

#[test]
fn the_commands_of_an_instance_and_systemd_know_a_standby() {
    let (shared, instance) = (Shared::new(), Instance::new());
    let active = shared.active("");
    let holder = format!("held by process {}", active.id());
    instance.check(&["start", "--data", shared.path()], 0, &["is a standby as process", &holder]);
    instance.check(&["start"], 0, &["already started"]);
    instance.check(&["status"], 0, &[&holder, "(the admin port)"]);
    instance.check(&["send", "Q", "early"], 1, &["is a standby"]);
    instance.check(&["stop"], 0, &["has stopped"]);

    let path = instance.outside.path().join("notify");
    let (socket, mut buffer) = (UnixDatagram::bind(&path).unwrap(), [0; 4096]);
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut hear = || socket.recv(&mut buffer).map(|it| buffer[..it].to_vec()).unwrap();
    let mut run = instance.command(&["run", "--data", shared.path()]);
    let mut process = run.env("NOTIFY_SOCKET", path).stdout(Stdio::null()).spawn().unwrap();
    assert!(hear().starts_with(b"READY=1\nSTATUS=a standby: the lock on"));
    drop(active);
    while !hear().starts_with(b"READY=1\nSTATUS=listening on") {}
    instance.check(&["send", "Q", "late"], 0, &[]);
    instance.check(&["stop"], 0, &["has stopped"]);
    assert!(process.wait().unwrap().success());
}
