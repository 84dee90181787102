//! The commands that manage a broker through its admin port.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use ferrymq::client::{Destination, Message, Xid, connect};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::application::{Application, STOMP};
use crate::instance::{Instance, check, ferrymq, wait_until};
use crate::process::{ADMIN_PASSWORD, Broker, LISTENER};

pub struct Operator {
    pub broker: Broker,
    admin: String,
}

impl Operator {
    pub fn new(toml: &str) -> Self {
        Self::of(Broker::start(&format!("{toml}{LISTENER}{STOMP}")))
    }

    pub fn of(mut broker: Broker) -> Self {
        Self { admin: broker.address("health check at http://").to_string(), broker }
    }

    /// The arguments are separated by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = ferrymq(&self.broker.directory);
        command.args(arguments.split(' ')).env("FERRYMQ_ADMIN_URL", &self.admin);
        command.env("FERRYMQ_ADMIN_PASSWORD", ADMIN_PASSWORD);
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, expected: &[&str]) -> String {
        check(&mut self.command(arguments), 0, expected)
    }

    #[track_caller]
    fn fail(&self, arguments: &str, expected: &[&str]) {
        check(&mut self.command(arguments), 1, expected);
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        let lines = self.run(&format!("{arguments} --json"), &[]);
        lines.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    fn depth(&self, queue: &str) -> Value {
        self.json(&format!("queue stat {queue}"))[0]["messages"].take()
    }
}

#[test]
fn queues_are_made_searched_moved_and_emptied() {
    let mut it = Operator::new("");
    it.run("queue create parked", &["created the queue 'parked'"]);
    let mut producer = Application::connect(&mut it.broker, "producer");
    for number in 0..6 {
        producer.ask(
            &format!("SEND\ndestination:/queue/orders\nn:{number}"),
            &format!("body-{number}"),
        );
    }
    it.run("queue list --stuck", &["QUEUE", "orders", "no_consumer", " ago"]);
    it.run("queue list --sort messages -r -n 1", &["orders", "these are 1 of 2"]);
    it.run("queue stat orders", &["settings.is_enabled", "size_bytes"]);
    it.run("queue browse orders -n 2", &["body-1", "the first 2"]);
    let id = &it.json("queue browse orders --selector n='3'")[0]["id"];
    it.run(&format!("queue show orders {id}"), &["stomp", "string", "body-3"]);
    assert_eq!(it.run(&format!("queue show orders {id} --body"), &[]), "body-3");

    it.run(&format!("queue move orders parked --id {id}"), &["moved 1 message\n"]);
    it.fail(&format!("queue move orders parked --id {id}"), &["1 of the ids"]);
    it.run("queue copy orders parked --all --max 2", &["copied 2 messages"]);
    assert_eq!(it.run("queue count parked", &[]), "3\n");
    check(&mut it.command("queue move orders parked"), 2, &["--all"]);
    it.fail("queue count orders --selector n=", &["selector"]);

    for destructive in ["purge orders", "delete orders", "remove orders --all"] {
        it.fail(&format!("queue {destructive}"), &["'orders' (5 messages)", "add --yes"]);
    }
    it.run("queue remove orders --selector n='0' --yes", &["deleted 1 message"]);
    it.run("queue purge orders --yes", &["deleted 4 messages"]);
    it.run("queue delete parked --yes", &["deleted the queue"]);
    it.fail("why parked", &["parked"]);
    it.run("operation list", &["purge", "done", "admin"]);
}

#[test]
fn dead_letters_are_grouped_and_retried() {
    let mut it = Operator::new("[[policy]]\nqueue = 'orders'\nmax_delivery_attempts = 1\n");
    let mut failing = Application::connect(&mut it.broker, "failing");
    failing.send("/queue/orders", 3);
    failing.ask("SUBSCRIBE\nid:1\nack:client\ndestination:/queue/orders", "");
    wait_until(|| it.json("queue stat orders")[0]["in_flight"] == 3);
    drop(failing);
    wait_until(|| it.json("queue list --dead-letters").iter().any(|it| it["messages"] == 3));

    it.run("why ActiveMQ.DLQ", &["not stuck", "ferrymq queue causes ActiveMQ.DLQ"]);
    it.run("queue causes ActiveMQ.DLQ", &["3  orders", "not consumed"]);
    it.run("queue browse ActiveMQ.DLQ", &["ORIGIN", "not consumed"]);
    it.run("queue retry ActiveMQ.DLQ --origin orders", &["retried 3 messages"]);
    assert_eq!(it.depth("orders"), 3);
    it.fail("queue retry orders --all", &["skipped 3 messages"]);
}

#[test]
fn a_long_operation_shows_progress_and_ctrl_c_cancels_it() {
    let mut it = Operator::new(
        "[[address_setting]]\nmatch = 'small'\nmax_size_messages = 1\naddress_full_policy = 'block'\n",
    );
    let mut producer = Application::connect(&mut it.broker, "producer");
    producer.send("/queue/orders", 2);
    producer.send("/queue/small", 1);
    // A move waits for room only in a queue that has a consumer.
    producer.ask("SUBSCRIBE\nid:1\nack:client\ndestination:/queue/small", "");
    let mut moving = it.command("queue move orders small --all");
    let mut moving = moving.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(moving.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|it| it.contains("of 2 examined, 0 done; it waits")));
    kill_process(Pid::from_child(&moving), Signal::INT).unwrap();
    assert!(said.any(|it| it.contains("it was cancelled")));
    assert_eq!(moving.wait().unwrap().code(), Some(1));
    assert_eq!(it.json("operation list")[0]["state"], "cancelled");

    let id = it.run("queue move orders small --all --no-wait", &[]);
    it.run(&format!("operation cancel {}", id.trim()), &["cancelled: moved 0"]);
    it.fail(&format!("operation follow {}", id.trim()), &["it was cancelled"]);
    assert_eq!(it.depth("orders"), 2);
}

#[tokio::test(flavor = "current_thread")]
async fn everything_else_is_listed_and_ended() {
    let mut it = Operator::new("");
    let mut client = Application::connect(&mut it.broker, "till-7");
    client.ask("SUBSCRIBE\nid:1\ndestination:/topic/news\nactivemq.subscriptionName:all", "");
    client.ask("SEND\ndestination:/queue/later\nAMQ_SCHEDULED_DELAY:900000", "");
    let url = format!("tcp://{}", it.broker.address("listening on tcp://"));
    let connection = connect(url).await.unwrap();
    let session = connection.xa_session().await.unwrap();
    let _producer = session.producer(Destination::queue("paid")).await.unwrap();
    for name in ["kept", "dropped"] {
        let xid = Xid::new(1, name, "b");
        session.start(&xid).await.unwrap();
        session.send(Destination::queue("paid"), Message::text(name)).await.unwrap();
        session.end(&xid).await.unwrap();
        session.prepare(&xid).await.unwrap();
    }
    let first = |list: &str, field: &str| it.json(list)[0][field].to_string().replace('"', "");

    it.run("producer list", &["openwire", "paid"]);
    it.run("transaction list", &["6b657074"]);
    for decision in ["commit", "rollback"] {
        let command = format!("transaction {decision} {}", first("transaction list", "id"));
        it.fail(&command, &["add --yes"]);
        it.run(&format!("{command} --yes"), &[]);
    }
    assert_eq!(first("queue browse paid", "preview"), "kept");
    assert_eq!(it.depth("paid"), 1);

    it.run("job list", &["later", "in 14m"]);
    it.run(&format!("job delete {} -y", first("job list", "id")), &["deleted the job"]);
    it.run("address routes news", &["address news", "multicast", "delivers"]);
    it.run("address create both --anycast --multicast", &[]);
    it.run("address list --search both", &["anycast,multicast"]);
    it.run("address delete both -y", &[]);
    it.run("store", &["journal", "used_bytes"]);

    it.run("consumer list", &["till-7", "news"]);
    it.run(&format!("consumer close {} -y", first("consumer list --search till", "id")), &[]);
    wait_until(|| first("subscription list", "is_active") == "false");
    it.run(&format!("subscription delete {} -y", first("subscription list", "key")), &[]);
    let _other = Application::connect(&mut it.broker, "till-8");
    let id = &it.json("connection list --search till-8")[0]["id"];
    it.run(&format!("connection close {id} -y"), &["127.0.0.1"]);
    for list in
        ["connection list --search till-8", "subscription list", "job list", "transaction list"]
    {
        wait_until(|| it.json(list).is_empty());
    }
}

#[test]
fn top_prints_plain_rounds_and_no_text_reaches_the_terminal_as_a_command() {
    const ODD: &str = "x\u{1b}[2J\u{9b}";
    let mut it = Operator::new("");
    let mut client = Application::connect(&mut it.broker, ODD);
    client.ask(&format!("SUBSCRIBE\nid:1\ndestination:/queue/{ODD}\nselector:a = '{ODD}'"), "");
    client.ask(&format!("SEND\ndestination:/queue/{ODD}\n{ODD}:{ODD}"), ODD);
    let id = &it.json(&format!("queue browse {ODD}"))[0]["id"];
    let of_queue = ["why", "queue stat", "queue browse"].map(|it| format!("{it} {ODD}"));
    let others = ["top", "queue list", "consumer list", &format!("queue show {ODD} {id}")];
    for command in others.into_iter().chain(of_queue.iter().map(String::as_str)) {
        for shown in ["", " --json"].map(|flag| it.run(&format!("{command}{flag}"), &["[2J"])) {
            assert!(!shown.contains(['\u{1b}', '\u{9b}']), "{command}: {shown:?}");
        }
    }

    let shown = it.run("top -n 2 --interval 100ms", &["1 messages", "no_matching_selector"]);
    assert_eq!(shown.matches("IN/S").count(), 2);
    let rates = it.json("top -n 2 --interval 100ms");
    let rates = rates.iter().map(|it| it["top_queues"][0]["enqueued_per_second"].as_u64());
    assert_eq!(Vec::from_iter(rates), [None, Some(0)]);
}

#[test]
fn the_port_and_the_password_are_found() {
    let instance = Instance::new();
    instance.check(&["queue", "list"], 1, &["not running"]);
    instance.check(&["start"], 0, &[]);
    instance.check(&["queue", "create", "orders"], 0, &["created"]);

    let it = Operator::of(Broker::start_without_password(LISTENER));
    it.fail("store", &["does not let admin in with that password"]);
    let without = |arguments| {
        let mut command = it.command(arguments);
        command.env_remove("FERRYMQ_ADMIN_PASSWORD");
        command
    };
    check(&mut without("store"), 0, &["journal"]);
    check(&mut without("store --user ann"), 1, &["no password for ann"]);
    check(&mut without("store --data elsewhere"), 1, &["elsewhere/admin-password cannot be read"]);
    let file = it.broker.directory.path().join("named.toml");
    std::fs::write(&file, format!("admin.address = '{}'\n{LISTENER}", it.admin)).unwrap();
    check(without("store --config named.toml").env_remove("FERRYMQ_ADMIN_URL"), 0, &["journal"]);
}
