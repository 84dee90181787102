//! `ferrymq why`, with real connections. The broker's own tests have every cause, and a clock with
//! which a wait becomes long enough to be stuck.

use std::time::SystemTime;

use super::application::{Application, STOMP};
use super::commands::Operator;
use super::http::Http;
use crate::instance::{Instance, wait_until};
use crate::process::{Broker, SMALL_QUEUES};

impl Operator {
    #[track_caller]
    fn finds(&self, queue: &str, cause: &str, expected: &[&str]) {
        let command = format!("why {queue}");
        wait_until(|| self.run(&command, &[]).contains(&format!(": {cause}\n")));
        self.run(&command, expected);
    }
}

fn subscribe(broker: &mut Broker, client_id: &str, queue: &str, headers: &str) -> Application {
    let mut client = Application::connect(broker, client_id);
    let own = format!("id:1\nack:client\nactivemq.prefetchSize:1\ndestination:/queue/{queue}");
    client.ask(&format!("SUBSCRIBE\n{own}{headers}"), "");
    client
}

#[test]
fn it_names_what_holds_messages_back() {
    let mut it = Operator::new("");
    let broker = &mut it.broker;
    let _consumers = [
        ("picky", "unmatched", "\nselector:region = 'north'"),
        ("hung", "held", ""),
        ("chief", "exclusive", "\nactivemq.exclusive:true"),
        ("deputy", "exclusive", ""),
        ("owner", "grouped", ""),
    ]
    .map(|(client_id, queue, headers)| subscribe(broker, client_id, queue, headers));
    let mut producer = Application::connect(broker, "producer");
    for queue in ["lonely", "unmatched", "held", "exclusive", "grouped\nJMSXGroupID:g"] {
        producer.send(&format!("/queue/{queue}"), 3);
    }
    let _idle = subscribe(broker, "idle", "grouped", "");
    producer.send("/queue/later\nAMQ_SCHEDULED_DELAY:900000", 1);
    producer.ask("BEGIN\ntransaction:t", "");
    producer.send("/queue/lonely\ntransaction:t", 2);

    it.finds("lonely", "no_consumer", &["lonely: It is stuck: it has no consumer.", "3 messages"]);
    it.finds("unmatched", "no_matching_selector", &["is stuck", "`picky`", "`region = 'north'`"]);
    it.finds("later", "scheduled", &["not stuck", "1 message is scheduled"]);
    it.finds("held", "consumer_holds_prefetch", &["`hung` from 127.0.0.1:", "has 2 more"]);
    it.finds("exclusive", "stalled_exclusive", &["3 messages", "`chief`"]);
    it.finds("grouped", "stalled_group", &["2 messages", "`owner`"]);
    it.finds("lonely", "uncommitted_sends", &["2 messages were sent by client id `producer`"]);
    it.run("queue pause held", &[]);
    it.finds("held", "paused", &["is stuck", "`ferrymq queue resume held`"]);
    it.run("queue resume held", &[]);

    let consumer = &it.json("why held")[0]["findings"][0]["consumers"][0];
    it.run(&format!("consumer close {consumer} --yes"), &[]);
    it.finds("held", "no_consumer", &["3 messages"]);
}

#[tokio::test(flavor = "current_thread")]
async fn it_names_a_transaction_that_holds_them() {
    use ferrymq::client::{Destination, Xid, connect};

    let mut it = Operator::new("");
    Application::connect(&mut it.broker, "producer").send("/queue/orders", 1);
    let url = format!("tcp://{}", it.broker.address("listening on tcp://"));
    let connection = connect(url).await.unwrap();
    let (session, xid) = (connection.xa_session().await.unwrap(), Xid::new(1, "g", "b"));
    let mut consumer = session.consumer(Destination::queue("orders")).await.unwrap();
    session.start(&xid).await.unwrap();
    consumer.receive().await.unwrap();
    session.end(&xid).await.unwrap();
    session.prepare(&xid).await.unwrap();

    let commit = format!("transaction commit {}", it.json("transaction list")[0]["id"]);
    it.finds("orders", "held_by_transaction", &["prepared XA transaction 1:67:62", &commit]);
    it.run(&format!("{commit} --yes"), &[]);
    it.run("why orders", &["It is not stuck: it is empty."]);
}

#[test]
fn it_names_the_limit_that_blocks_a_producer_in_the_words_of_the_file() {
    let classic = r#"<broker xmlns="http://activemq.apache.org/schema/core" persistent="false">
        <destinationPolicy><policyMap><policyEntries>
          <policyEntry queue=">" memoryLimit="16kb"/>
        </policyEntries></policyMap></destinationPolicy>
        <transportConnectors><transportConnector uri="stomp://127.0.0.1:0"/></transportConnectors>
        </broker>"#;
    for (file, content, setting) in [
        ("ferrymq.toml", &*format!("{SMALL_QUEUES}{STOMP}"), "`memory_limit` of its `[[policy]]`"),
        ("activemq.xml", classic, "`memoryLimit` of its `<policyEntry>`"),
    ] {
        let mut it = Operator::of(Broker::spawn(file, content, &["--admin", "127.0.0.1:0"]));
        it.broker.line_with("is ready");
        let mut producer = Application::connect(&mut it.broker, "eager");
        producer.ask("SEND\ndestination:/queue/orders", &"x".repeat(20_000));
        producer.0.say(b"SEND\ndestination:/queue/orders\n\nx\0");
        it.finds("orders", "producers_blocked", &["16 KiB", "`eager`", setting]);
    }
}

#[test]
fn the_oldest_message_keeps_its_age_over_a_restart() {
    let now_ms = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let instance = Instance::new();
    let oldest_at = |arguments: &[&str]| {
        let line = instance.check(arguments, 0, &[]);
        serde_json::from_str::<serde_json::Value>(&line).unwrap()["oldest_at"].as_u64().unwrap()
    };
    instance.check(&["start"], 0, &[]);
    let before = now_ms();
    instance.check(&["send", "orders", "first"], 0, &[]);
    let sent_at = oldest_at(&["queue", "stat", "orders", "--json"]);
    assert!((before..=now_ms()).contains(&sent_at));
    instance.check(&["send", "orders", "second"], 0, &[]);
    instance.check(&["restart"], 0, &[]);
    assert_eq!(oldest_at(&["queue", "list", "--stuck", "--json"]), sent_at);
    assert_eq!(oldest_at(&["top", "--json"]), sent_at);
}

#[test]
fn the_history_has_the_age_of_the_oldest_message() {
    let mut broker = Broker::start(STOMP);
    Application::connect(&mut broker, "producer").send("/queue/orders", 1);
    for path in ["/api/v1/history", "/api/v1/history?queue=orders"] {
        let is_dated = |it: &serde_json::Value| it["oldest_age_ms"].is_u64();
        let has_age =
            |it: &serde_json::Value| it["samples"].as_array().unwrap().iter().any(is_dated);
        Http::admin(&mut broker).get_when(path, has_age);
    }
}
