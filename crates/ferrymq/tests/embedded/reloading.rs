//! A running broker takes on what its file now says.

use std::path::PathBuf;

use ferrymq::ErrorKind;
use tempfile::TempDir;

use super::*;

const FORWARDING: &str = "[[composite]]\nqueue = 'in'\nforward = [{ queue = 'Q' }]\n";

struct Instance {
    broker: Broker,
    file: PathBuf,
    _directory: TempDir,
}

impl Instance {
    async fn start(name: &str, text: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join(name);
        std::fs::write(&file, text).unwrap();
        let builder =
            Builder::from_file(&file).name(name).data_directory(directory.path().join("data"));
        Self { broker: builder.start().await.unwrap(), file, _directory: directory }
    }

    async fn reload(&self, text: &str) -> Result<ferrymq::Reloaded, ferrymq::Error> {
        std::fs::write(&self.file, text).unwrap();
        self.broker.reload().await
    }

    /// Whether a message for `in` reaches `Q`.
    async fn forwards(&self) -> bool {
        let (before, connection) =
            (depth(&self.broker).await, self.broker.connect().await.unwrap());
        let session = connection.session().await.unwrap();
        session.send(Destination::queue("in"), Message::text("a")).await.unwrap();
        depth(&self.broker).await > before
    }
}

#[tokio::test]
async fn open_producers_and_consumers_follow_new_rules_in_each_dialect() {
    for dialect in dialects::ALL {
        let instance = Instance::start(dialect.file, &dialect.forwarding_to("old", 0)).await;
        let connection = instance.broker.connect().await.unwrap();
        let flow = dialects::Flow::start(&connection).await;
        let reloaded = instance.reload(&dialect.forwarding_to("new", 0)).await.unwrap();
        assert_eq!(reloaded.to_string(), "changed routing rules", "{}", dialect.file);
        flow.finish().await;
    }
}

#[tokio::test]
async fn an_invalid_file_changes_nothing_and_says_why() {
    let instance = Instance::start("invalid.toml", FORWARDING).await;
    let error = instance.reload("queus = ['a']").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert!(error.to_string().contains("invalid.toml:1"), "{error}");
    assert!(instance.forwards().await);

    instance.broker.stop().await.unwrap();
    assert_eq!(instance.broker.reload().await.unwrap_err().kind(), ErrorKind::NotRunning);
    instance.broker.start().await.unwrap();
    assert!(instance.forwards().await);

    instance.broker.reload().await.unwrap_err();
    instance.reload("# nothing").await.unwrap();
    assert!(!instance.forwards().await);
    let statistics = instance.broker.statistics().await.unwrap();
    assert_eq!((statistics.reloads, statistics.failed_reloads), (1, 1));
}

#[tokio::test]
async fn what_needs_a_restart_is_named_until_a_restart_brings_it() {
    let instance = Instance::start("restart.toml", "# nothing").await;
    let listener = format!("[[listener]]\nname = 'extra'\nuri = '{ANY_PORT}'\n");
    let limits = "[memory]\nlimit = '64 MiB'\n[journal]\nlimit = '64 MiB'\n";
    let waiting = ["the memory limit", "the journal's limit", "the listener 'extra'"];
    for applied in [&["routing rules"][..], &[]] {
        let reloaded = instance.reload(&format!("{listener}{limits}{FORWARDING}")).await.unwrap();
        assert_eq!(reloaded.applied, applied);
        assert_eq!(reloaded.needs_restart, waiting);
    }
    assert_eq!(instance.broker.connectors(), []);

    instance.broker.stop().await.unwrap();
    instance.broker.start().await.unwrap();
    assert_eq!(instance.broker.connectors()[0].name, "extra");
    assert!(instance.forwards().await);
    assert_eq!(instance.broker.reload().await.unwrap().to_string(), "nothing in force has changed");
}

#[tokio::test]
async fn a_limit_that_follows_the_free_space_is_no_change() {
    let instance = Instance::start("fitted.toml", "[journal]\nlimit = '900000 GiB'\n").await;
    std::fs::write(instance.file.with_file_name("ballast"), vec![1; 4 << 20]).unwrap();
    assert_eq!(instance.broker.reload().await.unwrap().needs_restart, [""; 0]);
}

#[tokio::test]
async fn a_new_name_comes_with_the_next_start() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("ferrymq.toml");
    std::fs::write(&file, "name = 'maiden'").unwrap();
    let broker = Builder::from_file(&file).persistent(false).start().await.unwrap();
    std::fs::write(&file, "name = 'married'").unwrap();
    assert_eq!(broker.reload().await.unwrap().needs_restart, ["the broker's name"]);
    assert_eq!(broker.name(), "maiden");
    broker.stop().await.unwrap();
    broker.start().await.unwrap();
    assert_eq!(Broker::lookup("married").unwrap().name(), "married");
}

#[tokio::test]
async fn a_file_that_names_a_period_is_watched() {
    let instance = Instance::start("watched.toml", "reload_period_ms = 10\n").await;
    std::fs::write(&instance.file, FORWARDING).unwrap();
    let reloaded = async {
        while instance.broker.statistics().await.unwrap().reloads == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, reloaded).await.unwrap();
    assert!(instance.forwards().await);
}

#[tokio::test]
async fn a_broker_without_a_file_has_nothing_to_reload() {
    let broker = in_memory("no file").start().await.unwrap();
    assert_eq!(broker.reload().await.unwrap_err().kind(), ErrorKind::Config);
}
