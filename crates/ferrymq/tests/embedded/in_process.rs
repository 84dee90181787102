//! The registry, and `vm://`.

use std::pin::pin;

use super::*;

#[tokio::test]
async fn a_name_or_an_alias_finds_its_broker() {
    let one = in_memory("one").connector("vm://uno?maximumConnections=1").start().await.unwrap();
    let two = in_memory("two").start().await.unwrap();
    assert_eq!([one.url(), two.url()], ["vm://uno", "vm://two"]);

    let by_alias = connect("vm://uno?create=false").await.unwrap();
    send(&by_alias, "a").await;
    send(&connect("vm://one").await.unwrap(), "b").await;
    assert_eq!([depth(&one).await, depth(&two).await], [2, 0]);
    assert!(connect("vm://uno").await.unwrap_err().to_string().contains("no room"));

    assert_eq!(Broker::lookup("uno").unwrap().name(), "one");
    drop(one);
    assert!(Broker::lookup("one").is_none() && by_alias.session().await.is_err());
}

#[tokio::test]
async fn the_url_leads_back_whatever_the_name() {
    for name in ["two words", "what?", "a@b:1", "50%25 (é), more"] {
        let broker = in_memory(name).start().await.unwrap();
        send(
            &connect(&format!("failover:({}?create=false)?maxReconnectAttempts=0", broker.url()))
                .await
                .unwrap(),
            "a",
        )
        .await;
        assert_eq!(depth(&broker).await, 1, "{name}");
    }
}

#[tokio::test]
async fn a_port_is_no_part_of_a_name() {
    let broker = in_memory("ported").connector("vm://berth:0").start().await.unwrap();
    for url in ["vm://ported:61616?create=false", "vm://berth?create=false"] {
        send(&connect(url).await.unwrap(), "a").await;
    }
    assert_eq!(depth(&broker).await, 2);
}

#[tokio::test]
async fn brokers_of_one_name_stay_apart() {
    let first = in_memory("twin").start().await.unwrap();
    let second = in_memory("twin").start().await.unwrap();
    send(&connect("vm://twin").await.unwrap(), "a").await;
    assert_eq!([depth(&first).await, depth(&second).await], [1, 0]);
    send(&second.connect().await.unwrap(), "b").await;
    assert_eq!([depth(&first).await, depth(&second).await], [1, 1]);
}

#[tokio::test]
async fn a_created_broker_lives_as_long_as_its_connections() {
    let url = "vm://created?broker.persistent=false";
    let (first, second) = tokio::join!(connect(url), connect(url));
    let (first, second) = (first.unwrap(), second.unwrap());
    send(&first, "a").await;
    first.close().await.unwrap();
    assert_eq!(receive(&second).await, "a");

    second.close().await.unwrap();
    assert!(Broker::lookup("created").is_none());
}

#[tokio::test]
async fn created_brokers_share_a_data_directory_and_find_their_messages_again() {
    let directory = tempfile::tempdir().unwrap();
    let url = |name| format!("vm://{name}?broker.dataDirectory={}", directory.path().display());
    let (left, right) =
        (connect(&url("left")).await.unwrap(), connect(&url("right")).await.unwrap());
    send(&left, "l").await;
    send(&right, "r").await;
    left.close().await.unwrap();

    assert_eq!(receive(&connect(&url("left")).await.unwrap()).await, "l");
}

#[tokio::test]
async fn a_broker_can_be_created_from_a_uri() {
    for (url, name) in [
        (format!("vm:(broker:({ANY_PORT})/inner?persistent=false)?jms.sendTimeout=60000"), "inner"),
        (
            format!("vm://outer?brokerConfig=broker:({ANY_PORT})/other%3Fpersistent%3Dfalse"),
            "other",
        ),
    ] {
        let (connection, again) = (connect(&url).await.unwrap(), connect(&url).await.unwrap());
        let broker = Broker::lookup(name).unwrap();
        for connection in [connection, again, connect(&broker.url()).await.unwrap()] {
            send(&connection, "a").await;
        }
        assert_eq!(depth(&broker).await, 3);
    }
}

#[tokio::test]
async fn a_connection_can_wait_for_a_start() {
    let error = connect("vm://late?create=false&waitForStart=10").await.unwrap_err();
    assert!(error.to_string().contains("no broker named `late` is running"), "{error}");

    let mut waiting = pin!(connect("vm://late?create=false&waitForStart=60000"));
    assert!(tokio::time::timeout(Duration::from_millis(10), &mut waiting).await.is_err());
    let broker = in_memory("late").start().await.unwrap();
    send(&waiting.await.unwrap(), "a").await;
    assert_eq!(depth(&broker).await, 1);
}

#[tokio::test]
async fn failover_follows_a_restart() {
    let broker = in_memory("restarted").start().await.unwrap();
    let connection = connect("failover:(vm://restarted?create=false)").await.unwrap();
    let session = connection.session().await.unwrap();
    let mut consumer = session.consumer(Destination::queue("Q")).await.unwrap();

    broker.stop().await.unwrap();
    broker.start().await.unwrap();

    send(&broker.connect().await.unwrap(), "a").await;
    assert_eq!(consumer.receive().await.unwrap().as_text(), Some("a"));
}

#[tokio::test]
async fn a_message_larger_than_the_pipe_passes() {
    let (broker, text) = (in_memory("large").start().await.unwrap(), "0123456789".repeat(300_000));
    let connection = broker.connect().await.unwrap();
    send(&connection, &text).await;
    assert!(receive(&connection).await == text);
}

#[test]
fn a_wrong_option_is_named_with_the_nearest() {
    for (url, expected) in [
        ("vm://a?craete=false", "did you mean `create`?"),
        ("vm://a?broker.persistant=false", "did you mean `persistent`?"),
        ("vm://a?waitForStart=soon", "is not a whole number"),
        ("vm://admin:hunter2@a", "it has a user name"),
        ("vm:(broker:(vm://admin:hunter2@a))", "it has a user name"),
        ("vm:(broker:(),broker:())", "takes one URI"),
        ("vm:(broker:(tpc://a:1))", "did you mean `tcp`?"),
    ] {
        let error = ferrymq::connection_factory(url).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
