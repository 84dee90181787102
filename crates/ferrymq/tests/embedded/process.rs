//! What concerns the whole process. Each test runs its body in a process of its own.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use rustix::process::{Resource, Rlimit, Signal, getpid, kill_process, setrlimit};

use super::*;

const IS_CHILD: &str = "FERRYMQ_TEST_CHILD";

/// Runs the calling test again in an empty directory, where this runs `body`, and exits.
fn in_own_process(body: impl Future<Output = ()>) -> (Output, String) {
    if std::env::var_os(IS_CHILD).is_some() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { tokio::time::timeout(PATIENCE, body).await }).unwrap();
        println!("the body has ended");
        std::process::exit(0);
    }
    let directory = tempfile::tempdir().unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(IS_CHILD, "1")
        .current_dir(&directory)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    (output, said)
}

#[track_caller]
fn passes_in_own_process(body: impl Future<Output = ()>) -> String {
    let (output, said) = in_own_process(body);
    assert!(output.status.success() && said.contains("the body has ended"), "{said}");
    said
}

fn count(directory: &str) -> usize {
    std::fs::read_dir(directory).unwrap().count()
}

#[test]
fn a_broker_in_memory_leaves_no_thread_task_or_file() {
    passes_in_own_process(async {
        let traces = || {
            let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
            [count("/proc/self/task"), tasks, count("/proc/self/fd"), count(".")]
        };
        let before = traces();
        let connectors = [ANY_PORT, "udp://127.0.0.1:0", "http://127.0.0.1:0"];
        let builder =
            connectors.into_iter().fold(in_memory("a").admin("127.0.0.1:0"), Builder::connector);
        let broker = builder.start().await.unwrap();
        assert!(traces()[0] > before[0] && traces()[2] > before[2]);
        let mut connections = vec![broker.connect().await.unwrap()];
        for connector in broker.connectors() {
            connections.push(connect(&connector.url).await.unwrap());
        }
        for connection in &connections {
            send(connection, "a").await;
            assert_eq!(receive(connection).await, "a");
            connection.close().await.unwrap();
        }
        broker.stop().await.unwrap();

        // A thread that has been joined is listed for a moment longer, and tasks end on their next turn.
        while traces() != before {
            println!("{:?} are left of {before:?}", traces());
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    });
}

#[test]
fn localhost_or_no_name_falls_back_to_the_first() {
    passes_in_own_process(async {
        assert!(Broker::lookup("localhost").is_none());
        let first = in_memory("first").start().await.unwrap();
        let _second = in_memory("second").start().await.unwrap();
        for url in ["vm://localhost", "vm://"] {
            send(&connect(url).await.unwrap(), "a").await;
        }
        assert_eq!(depth(&first).await, 2);
        assert!(Broker::lookup("third").is_none());

        let _named = in_memory("localhost").start().await.unwrap();
        assert_eq!(
            ["localhost", ""].map(|name| Broker::lookup(name).unwrap().url()),
            ["vm://localhost", "vm://first"]
        );
    });
}

#[test]
fn each_log_line_names_its_broker() {
    let log = passes_in_own_process(async {
        tracing_subscriber::fmt().with_target(false).init();
        for name in ["east", "west"] {
            let uri = format!("broker:({ANY_PORT}?trace=true)/{name}?useJmx=true");
            let broker = Builder::from_uri(uri).start().await.unwrap();
            let connection = connect(&broker.url()).await.unwrap();
            send(&connection, name).await;
            connection.close().await.unwrap();
        }
    });
    let lines: Vec<&str> = log.lines().filter(|line| line.contains(" INFO ")).collect();
    assert!(lines.iter().all(|line| line.contains(" broker{name=")), "{log}");
    for name in ["east", "west"] {
        let own =
            lines.iter().filter(|line| line.contains(&format!("broker{{name=\"{name}\"}}: ")));
        let own: Vec<_> = own.collect();
        for said in ["not needed", "is ready", &format!("{name}\"), properties"), "stopped"] {
            assert!(own.iter().any(|line| line.contains(said)), "no `{said}` in {log}");
        }
    }
}

#[test]
fn a_signal_stops_hooked_brokers_and_then_ends_the_process() {
    let (output, said) = in_own_process(async {
        let uri = "broker:()?persistent=false&useShutdownHook=true";
        let brokers = [Builder::from_uri(uri), in_memory("b").stop_on_signal(true)]
            .map(|it| it.build().unwrap());
        for broker in &brokers {
            broker.on_shutdown(|| println!("a hook ran"));
            broker.start().await.unwrap();
        }
        kill_process(getpid(), Signal::TERM).unwrap();
        std::future::pending().await
    });
    assert_eq!(
        (output.status.signal(), said.matches("a hook ran").count()),
        (Some(15), 2),
        "{said}"
    );
}

#[test]
fn a_signal_during_a_stop_ends_the_process_after_the_hooks() {
    let (output, said) = in_own_process(async {
        let broker = in_memory("a").stop_on_signal(true).start().await.unwrap();
        broker.on_shutdown(|| signal_hook::low_level::raise(Signal::TERM.as_raw()).unwrap());
        broker.on_shutdown(|| println!("the last hook ran"));
        broker.stop().await.unwrap();
    });
    assert!(output.status.signal() == Some(15) && said.contains("the last hook ran"), "{said}");
}

#[test]
fn connections_without_a_socket_do_not_count_as_open_files() {
    passes_in_own_process(async {
        setrlimit(Resource::Nofile, Rlimit { current: Some(128), maximum: Some(128) }).unwrap();
        let (broker, mut connections) =
            (in_memory("a").io_threads(1).start().await.unwrap(), Vec::new());
        for _ in 0..10 {
            connections.push(broker.connect().await.unwrap());
        }
    });
}

#[test]
fn a_signal_works_as_before_once_the_broker_has_stopped() {
    let (output, said) = in_own_process(async {
        drop(in_memory("a").stop_on_signal(true).start().await.unwrap());
        kill_process(getpid(), Signal::INT).unwrap();
        std::future::pending().await
    });
    assert_eq!(output.status.signal(), Some(2), "{said}");
}

#[test]
fn the_process_can_exit_with_its_broker() {
    let (output, said) = in_own_process(async {
        let uri =
            "broker:()?persistent=false&systemExitOnShutdown=true&systemExitOnShutdownExitCode=7";
        let broker = Builder::from_uri(uri).start().await.unwrap();
        broker.on_shutdown(|| println!("the hook ran"));
        broker.stop().await.unwrap();
    });
    assert!(output.status.code() == Some(7) && said.contains("the hook ran"), "{said}");
}
