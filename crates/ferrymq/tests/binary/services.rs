//! An instance as a service: `start`, `status`, `stop`, and what systemd is told.

use std::fs;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::{Command, Stdio};

use rustix::process::{Signal, getsid, kill_process};

use crate::instance::{AWKWARD, FORMATS, Instance, check, ferrymq, names_in, wait_until};
use crate::process::PATIENCE;

#[test]
fn it_keeps_its_messages_through_a_move_and_is_found_through_a_link() {
    for (format, _) in FORMATS {
        let mut instance = Instance::create(AWKWARD, format);
        instance.check(&["check"], 0, &["0 problems, 0 warnings"]);
        instance.check(&["status"], 3, &["is not running"]);
        instance.check(&["send", "Q", "lost"], 1, &["is not running; start it"]);
        instance.check(&["start"], 0, &["is running as process", "listening on tcp://127.0.0.1:"]);
        let pid = instance.pid();
        assert_eq!(getsid(Some(pid)), Ok(pid));
        instance.check(&["start"], 0, &["already started"]);
        instance.check(&["run"], 1, &[&format!("already running as process {pid}")]);
        instance.check(&["status"], 0, &[&format!("process {pid}"), "(mqtt)", "(the admin port)"]);
        instance.check(&["send", "Q", "two anchors"], 0, &[]);
        instance.check(&["data", "backup", "copy"], 0, &["copied 1 message"]);
        instance.check(&["stop"], 0, &["has stopped"]);
        assert!(instance.log().ends_with("INFO  stopped\n"), "{}", instance.log());
        assert_eq!(names_in(instance.root.join("tmp")), [""; 0]);
        instance.check(&["stop"], 0, &["is not running"]);

        let outside = instance.outside.path().to_owned();
        fs::rename(&instance.root, outside.join("moved")).unwrap();
        instance.root = outside.join("moved");
        std::os::unix::fs::symlink("moved/bin/ferrymq", outside.join("link")).unwrap();
        check(
            Command::new(outside.join("link")).args(["start", "--admin", "off"]).current_dir("/"),
            0,
            &[],
        );
        let receive = ["receive", "Q", "--count", "1", "--instance", "moved"];
        check(ferrymq(&outside).args(receive), 0, &["two anchors"]);
        assert_eq!(names_in(&outside), ["copy", "link", "moved"]);
    }
}

#[test]
fn relative_paths_of_classic_start_at_the_instance_and_those_of_flags_do_not() {
    let instance = Instance::create("orders", "activemq");
    instance.edit("activemq.xml", "${activemq.conf}/../data", "store");
    instance.edit(
        "activemq.xml",
        r#"tmpDataDirectory="store"#,
        r#"tmpDataDirectory="${activemq.data}"#,
    );
    check(ferrymq(&instance.outside).args(["check", "orders"]), 0, &["etc/activemq.xml"]);
    instance.check(&["start", "--log-directory", "logs"], 0, &[]);
    assert!(instance.root.join("store/ferrymq-journal").exists());
    assert_eq!(names_in(instance.root.join("data")), ["ferrymq-temp"]);
    instance.check(&["data", "verify"], 0, &[]);
    instance.check(&["restart", "--data", "other"], 0, &["has stopped", "is running"]);
    assert_eq!(names_in(&instance.outside), ["logs", "orders", "other"]);
}

#[test]
fn a_start_passes_on_the_brokers_error_and_leaves_nothing() {
    let instance = Instance::new();
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = format!("mqtt://{}", holder.local_addr().unwrap());
    let cases = [
        ("mqtt://127.0.0.1:0", &*taken, "the listener 'mqtt' cannot listen on"),
        ("[memory]", "[memroy]", "did you mean `memory`?"),
    ];
    for (good, bad, expected) in cases {
        instance.edit("ferrymq.toml", good, bad);
        instance.check(&["start"], 1, &["etc/ferrymq.toml:", expected]);
        instance.check(&["status"], 3, &[]);
        assert_eq!(["tmp", "data"].map(|it| names_in(instance.root.join(it)).len()), [0, 0]);
        instance.edit("ferrymq.toml", bad, good);
    }
    assert!(instance.log().contains(" ERROR "), "{}", instance.log());

    instance.edit("ferrymq.toml", "#limit_percent = 80", "sync = 'never'");
    instance.check(&["start"], 0, &["warning: ", "the journal is synced only"]);
    instance.edit("ferrymq.toml", "never", "seldom");
    instance.check(&["restart"], 1, &["seldom"]);
    instance.check(&["status"], 0, &[]);
}

#[test]
fn a_stale_pid_is_never_signalled() {
    let instance = Instance::new();
    instance.check(&["start"], 0, &[]);
    kill_process(instance.pid(), Signal::KILL).unwrap();
    wait_until(|| !instance.command(&["status"]).output().unwrap().status.success());
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let reuse = || fs::write(instance.root.join("tmp/ferrymq.pid"), bystander.id().to_string());

    reuse().unwrap();
    instance.check(&["status"], 1, &["it was killed, or it crashed"]);
    instance.check(&["stop", "--force", "--timeout", "0"], 0, &["is not running"]);
    instance.check(&["status"], 3, &[]);
    reuse().unwrap();
    instance.check(&["start"], 0, &[]);
    reuse().unwrap();
    instance.check(&["stop"], 0, &["has stopped"]);
    assert!(bystander.wait().unwrap().success());
}

#[test]
fn a_stop_has_a_time_limit() {
    let instance = Instance::new();
    instance.check(&["start"], 0, &[]);
    kill_process(instance.pid(), Signal::STOP).unwrap();
    let stat = format!("/proc/{}/stat", instance.pid());
    wait_until(|| fs::read_to_string(&stat).unwrap().contains(") T "));
    instance.check(&["stop", "--timeout", "50ms"], 1, &["not stopped within 50ms", "--force"]);
    instance.check(&["stop", "--timeout", "50ms", "--force"], 0, &["and was killed"]);
    instance.check(&["status"], 3, &[]);
}

#[test]
fn what_is_no_instance_is_explained() {
    let instance = Instance::new();
    check(ferrymq(&instance.root).arg("stop"), 1, &["--instance DIR"]);
    check(ferrymq(&instance.root).args(["status", "--instance", "etc"]), 4, &["not an instance"]);
    fs::write(instance.root.join("etc/broker.xml"), "").unwrap();
    instance.check(&["start"], 1, &["both ferrymq.toml and broker.xml"]);
}

#[test]
fn systemd_hears_of_each_state() {
    for is_abstract in [false, true] {
        let instance = Instance::new();
        let path = instance.outside.path().join("notify").display().to_string();
        let (address, variable) = match is_abstract {
            true => (SocketAddr::from_abstract_name(&path), format!("@{path}")),
            false => (SocketAddr::from_pathname(&path), path),
        };
        let socket = UnixDatagram::bind_addr(&address.unwrap()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let hear = |expected: &str| {
            let mut buffer = [0; 4096];
            let length = socket.recv(&mut buffer).unwrap();
            let heard = String::from_utf8_lossy(&buffer[..length]);
            assert!(heard.starts_with(expected), "{heard}");
        };
        let mut run = instance.command(&["run"]);
        let mut broker = run.env("NOTIFY_SOCKET", variable).stdout(Stdio::null()).spawn().unwrap();
        hear("READY=1\nSTATUS=listening on tcp://127.0.0.1:");
        assert_eq!(instance.pid().to_string(), broker.id().to_string());
        let pid = rustix::process::Pid::from_child(&broker);
        rustix::process::kill_process(pid, rustix::process::Signal::HUP).unwrap();
        hear("RELOADING=1\nMONOTONIC_USEC=");
        hear("READY=1\nSTATUS=reloaded: nothing in force has changed");
        instance.check(&["send", "Q", "ready"], 0, &[]);
        instance.check(&["stop"], 0, &[]);
        hear("STOPPING=1\n");
        assert!(broker.wait().unwrap().success());
    }
}
