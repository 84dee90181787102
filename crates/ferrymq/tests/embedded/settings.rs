//! What the builder sets takes effect.

use std::io::{Read, Write};
use std::net::TcpStream;

use ferrymq::client::ErrorKind::ResourceExhausted;
use ferrymq::{ErrorKind, Journal, Store, Syncing, WhenFull};

use super::*;

#[tokio::test]
async fn messages_outlive_a_restart_unless_they_are_deleted_or_in_memory() {
    let directory = tempfile::tempdir().unwrap();
    let builder = Broker::builder().name("restart").data_directory(directory.path());
    for (builder, expected) in [
        (builder.clone(), 1),
        (builder.clone().store(Store::Memory), 0),
        (builder.clone(), 2),
        (builder.delete_all_messages_on_start(true), 0),
    ] {
        let broker = builder.start().await.unwrap();
        send(&broker.connect().await.unwrap(), "a").await;
        broker.stop().await.unwrap();
        broker.start().await.unwrap();
        assert_eq!(depth(&broker).await, expected);
    }
}

#[tokio::test]
async fn the_journal_goes_where_it_is_told() {
    let [data, fast] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let journal =
        Journal::new().directory(fast.path()).segment_size(64 << 10).syncing(Syncing::Never);
    let builder = Broker::builder().name("journal").data_directory(data.path()).store(journal);
    let _broker = builder.start().await.unwrap();

    let segment = fast.path().join("ferrymq-journal/0000000001.seg");
    assert_eq!(segment.metadata().unwrap().len(), 64 << 10);
    assert!(!data.path().join("ferrymq-journal").exists());
}

#[tokio::test]
async fn each_limit_fails_the_send_that_exceeds_it() {
    let directory = tempfile::tempdir().unwrap();
    let builder = Broker::builder().name("limits").data_directory(directory.path());
    let builder = builder.memory_limit(1 << 20).when_full(WhenFull::Fail);
    for (builder, is_persistent, cause) in [
        (builder.clone().persistent(false), true, "memory"),
        (builder.clone().temporary_store_limit(1 << 20), false, "temporary store"),
        (
            builder.store_limit(1 << 20).when_full(WhenFull::FailAfter(Duration::from_millis(200))),
            true,
            "store",
        ),
    ] {
        let broker = builder.start().await.unwrap();
        let session = broker.connect().await.unwrap().session().await.unwrap();
        let producer = session.producer(Destination::queue("Q")).await.unwrap();
        let message = Message::bytes(vec![0; 32 << 10]).with_persistent(is_persistent);
        let mut refusal = None;
        for _ in 0..200 {
            refusal = producer.send(message.clone()).await.err();
            if refusal.is_some() {
                break;
            }
        }
        let refusal = refusal.expect(cause);
        assert!(
            refusal.kind() == ResourceExhausted && refusal.to_string().contains(cause),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn advisories_and_the_scheduler_can_be_turned_off() {
    for is_on in [true, false] {
        let broker =
            in_memory("switches").advisories(is_on).scheduler(is_on).start().await.unwrap();
        let session = broker.connect().await.unwrap().session().await.unwrap();
        let topics = Destination::topic("ActiveMQ.Advisory.Queue,T");
        let mut listener = session.consumer(topics).await.unwrap();

        let delayed = Message::text("a").with_delay(Duration::from_secs(3600));
        session.send(Destination::queue("Q"), Message::text("a")).await.unwrap();
        session.send(Destination::queue("Q"), delayed).await.unwrap();
        session.send(Destination::topic("T"), Message::text("last")).await.unwrap();

        assert_eq!(listener.receive().await.unwrap().jms_type() == Some("Advisory"), is_on);
        assert_eq!(broker.statistics().await.unwrap().scheduled_messages, u64::from(is_on));
    }
}

#[tokio::test]
async fn a_file_gives_the_settings_and_the_builder_wins() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("activemq.xml");
    let xml = format!(
        "<broker brokerName='file' persistent='false'>\
         <transportConnectorURIs><value>{ANY_PORT}</value></transportConnectorURIs></broker>"
    );
    std::fs::write(&file, xml).unwrap();

    for builder in
        [Builder::from_file(&file), Builder::from_uri(format!("xbean:file:{}", file.display()))]
    {
        assert_eq!(builder.clone().build().unwrap().name(), "file");
        let broker = builder.name("built").connector("auto://127.0.0.1:0").start().await.unwrap();
        let [plain, auto] = &broker.connectors()[..] else { panic!("{:?}", broker.connectors()) };
        send(&connect(&plain.url).await.unwrap(), "a").await;
        assert_eq!(receive(&connect(&auto.url).await.unwrap()).await, "a");
        assert_eq!((broker.name(), broker.admin_address()), ("built", None));
    }
}

#[tokio::test]
async fn the_admin_port_answers() {
    let broker = in_memory("admin").admin("127.0.0.1:0").start().await.unwrap();
    let (mut socket, mut answer) =
        (TcpStream::connect(broker.admin_address().unwrap()).unwrap(), String::new());
    socket.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut answer).unwrap();
    assert!(answer.contains(" 200 OK"), "{answer}");
}

#[test]
fn a_wrong_setting_is_named_with_its_fix() {
    for (builder, expected) in [
        (in_memory("a").connector("tpc://a:1"), "did you mean `tcp`?"),
        (
            in_memory("a").connector("tcp://a:1?trce=true"),
            "`trce` is not known; did you mean `trace`?",
        ),
        (in_memory("a").admin("8161"), "it has no host"),
        (in_memory("a").io_threads(0), "from 1 to 256"),
        (in_memory(""), "`name` is empty"),
        (Builder::from_file("no/such.toml"), "no/such.toml"),
        (Builder::from_uri("broker:()?persistant=false"), "did you mean `persistent`?"),
    ] {
        let error = builder.build().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Config && error.to_string().contains(expected),
            "{error}"
        );
    }
}
