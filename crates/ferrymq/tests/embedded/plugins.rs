//! A program's own plugins, as clients of several protocols meet them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use ferrymq::client::{Acknowledge, ErrorKind, Value};
use ferrymq::plugin::{self, Body, Hooks, Plugin, Refusal};

use super::*;

/// A plugin with only a hook for sends.
struct OnSend<F>(F);

impl<F> Plugin for OnSend<F>
where
    F: Fn(&plugin::Connection, &mut plugin::Message) -> Result<(), Refusal> + Send + Sync + 'static,
{
    fn name(&self) -> &str {
        "own"
    }

    fn hooks(&self) -> Hooks {
        Hooks::SEND
    }

    fn message_sending(
        &self,
        sender: &plugin::Connection,
        message: &mut plugin::Message,
    ) -> Result<(), Refusal> {
        self.0(sender, message)
    }
}

/// It refuses whatever has `bad` in it.
fn rewrite(sender: &plugin::Connection, message: &mut plugin::Message) -> Result<(), Refusal> {
    let text = message.text().unwrap_or("unreadable").to_uppercase();
    if text.contains("BAD") {
        return Err(Refusal::new("no bad news"));
    }
    message.set_text(text);
    message.remove_property("card");
    message.set_property("by", sender.protocol());
    message.set_correlation_id("c1");
    message.set_type_name("checked");
    message.set_priority(8);
    message.set_expires_at(Some(SystemTime::now() + 100 * PATIENCE));
    Ok(())
}

/// It refuses the user, and the destination, `bad`.
struct Gate;

impl Plugin for Gate {
    fn name(&self) -> &str {
        "gate"
    }

    fn hooks(&self) -> Hooks {
        Hooks::CONNECTIONS | Hooks::CONSUMERS
    }

    fn connection_opening(&self, it: &plugin::Connection) -> Result<(), Refusal> {
        if it.user() == Some("bad") { Err(Refusal::new("not this user")) } else { Ok(()) }
    }

    fn consumer_opening(&self, it: &plugin::Consumer) -> Result<(), Refusal> {
        if it.destinations()[0].name() == "bad" { Err(Refusal::new("not there")) } else { Ok(()) }
    }
}

async fn start(name: &str) -> Broker {
    let builder = in_memory(name).connector("auto://127.0.0.1:0");
    builder.plugin(Gate).plugin(OnSend(rewrite)).start().await.unwrap()
}

struct Wire(BufReader<TcpStream>);

impl Wire {
    fn open(broker: &Broker) -> Self {
        let url = broker.url().to_string();
        let socket = TcpStream::connect(url.split_once("://").unwrap().1).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(socket))
    }

    fn stomp(&mut self, frame: &str) -> String {
        write!(self.0.get_mut(), "{frame}\0").unwrap();
        let mut answer = Vec::new();
        self.0.read_until(0, &mut answer).unwrap();
        String::from_utf8(answer).unwrap()
    }

    /// Each packet, either way, has fewer than 128 bytes.
    fn mqtt(&mut self, kind: u8, rest: &[u8]) -> Vec<u8> {
        self.0.get_mut().write_all(&[&[kind, rest.len() as u8], rest].concat()).unwrap();
        let mut packet = vec![0; 2];
        self.0.read_exact(&mut packet).unwrap();
        packet.resize(2 + usize::from(packet[1]), 0);
        self.0.read_exact(&mut packet[2..]).unwrap();
        packet
    }
}

fn has(packet: &[u8], part: &str) -> bool {
    String::from_utf8_lossy(packet).contains(part)
}

#[track_caller]
fn assert_rewritten(message: &Message, protocol: &str) {
    assert_eq!(message.as_text(), Some("NEWS"));
    assert_eq!((message.property("by"), message.property("card")), (Some(&protocol.into()), None));
    assert_eq!(message.property("kept"), Some(&Value::from("1")));
    assert_eq!((message.correlation_id(), message.jms_type()), (Some("c1"), Some("checked")));
    assert_eq!((message.priority(), message.expiration().is_some()), (8, true));
}

#[tokio::test]
async fn openwire_is_changed_and_refused_over_tcp_and_in_the_process() {
    let broker = start("plugins-openwire").await;
    let tcp = broker.url().to_string().replace("auto", "tcp");
    for url in [&format!("{tcp}?jms.useCompression=true"), "vm://plugins-openwire?create=false"] {
        let session = connect(url).await.unwrap().session().await.unwrap();
        let queue = Destination::queue("Q");
        let mut consumer =
            session.consumer(&queue).selector("JMSCorrelationID = 'c1'").await.unwrap();
        let sent = Message::text("news").with_property("card", 4).with_property("kept", "1");
        session.send(&queue, sent).await.unwrap();
        assert_rewritten(&consumer.receive().await.unwrap(), "openwire");
        consumer.close().await.unwrap();

        let refusal = session.send(&queue, Message::text("bad")).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Security);
        assert!(refusal.to_string().contains("the plugin 'own' refuses the message: no bad news"));
        let refusal = session.consumer(Destination::queue("bad")).await.unwrap_err();
        assert!(refusal.to_string().contains("refuses the consumer: not there"), "{refusal}");
    }
    let refusal = broker.connection_factory().credentials("bad", "").connect().await.unwrap_err();
    assert!(refusal.to_string().contains("refuses the connection: not this user"), "{refusal}");

    let statistics = broker.statistics().await.unwrap();
    let counts = statistics.plugins.iter().map(|it| (&*it.name, it.refusals, it.failures));
    assert_eq!(Vec::from_iter(counts), [("gate", 3, 0), ("own", 2, 0)]);
    assert_eq!(depth(&broker).await, 0);
}

#[tokio::test]
async fn stomp_is_changed_and_refused() {
    let broker = start("plugins-stomp").await;
    let session = broker.connect().await.unwrap().session().await.unwrap();
    let mut consumer = session.consumer(Destination::topic("T")).await.unwrap();
    let hello = "CONNECT\naccept-version:1.2\nhost:h\n";
    let mut wire = Wire::open(&broker);
    wire.stomp(&format!("{hello}\n"));
    wire.stomp("SUBSCRIBE\ndestination:/topic/T\nid:1\nreceipt:1\n\n");
    let got = wire.stomp("SEND\ndestination:/topic/T\ncard:4\nkept:1\n\nnews");
    for part in ["\nby:stomp\n", "\npriority:8\n", "\ncorrelation-id:c1\n", "\n\nNEWS\0"] {
        assert!(got.contains(part) && !got.contains("card"), "{got}");
    }
    assert_rewritten(&consumer.receive().await.unwrap(), "stomp");

    let refusal = wire.stomp("SEND\ndestination:/topic/T\nreceipt:2\n\nbad");
    assert!(refusal.contains("ERROR") && refusal.contains("no bad news"), "{refusal}");
    let refusal = Wire::open(&broker).stomp(&format!("{hello}login:bad\n\n"));
    assert!(refusal.contains("ERROR") && refusal.contains("not this user"), "{refusal}");
}

#[tokio::test]
async fn mqtt_is_changed_and_refused_with_its_retained_messages_and_wills() {
    let broker = start("plugins-mqtt").await;
    let session = broker.connect().await.unwrap().session().await.unwrap();
    let mut consumer = session.consumer(Destination::topic("T")).await.unwrap();
    let with_will =
        |text: &str| [b"\0\x04MQTT\x05\x06\0\0\0\0\x01a\0\0\x01T\0\x04", text.as_bytes()].concat();
    let refusal = Wire::open(&broker).mqtt(0x10, &with_will("bad!"));
    assert!(refusal[3] == 0x87 && has(&refusal, "no bad news"), "{refusal:?}");
    let mut wire = Wire::open(&broker);
    assert_eq!(wire.mqtt(0x10, &with_will("gone"))[3], 0);

    let properties = b"\x14\x26\0\x04card\0\x014\x26\0\x04kept\0\x011";
    let publish = |text: &str| [b"\0\x01T\0\x01", &properties[..], text.as_bytes()].concat();
    assert_eq!(wire.mqtt(0x33, &publish("news")), [0x40, 2, 0, 1]);
    assert_rewritten(&consumer.receive().await.unwrap(), "mqtt");
    let refusal = wire.mqtt(0x33, &publish("bad"));
    assert!(refusal[4] == 0x87 && has(&refusal, "no bad news"), "{refusal:?}");
    let refusal = wire.mqtt(0x82, b"\0\x02\0\0\x03bad\0");
    assert!(refusal.ends_with(b"not there\x87"), "{refusal:?}");

    wire.mqtt(0x82, b"\0\x03\0\0\x01T\0");
    // The retained message and the answer to this ping come in either order.
    let packets = [wire.mqtt(0xc0, b""), wire.mqtt(0xc0, b"")].concat();
    assert!(has(&packets, "NEWS") && has(&packets, "by\0\x04mqtt") && !has(&packets, "card"));
    drop(wire);
    assert_eq!(consumer.receive().await.unwrap().as_text(), Some("GONE"));
}

#[tokio::test]
async fn scheduled_transacted_composite_and_large_messages_pass_the_hook_once() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let notes = Arc::clone(&seen);
    let hook = OnSend(move |sender: &plugin::Connection, message: &mut plugin::Message| {
        let is_read = *message.body() != Body::Unreadable;
        let note = format!("{} {is_read} {:?}", message.destination(), message.property("n"));
        notes.lock().unwrap().push(note);
        rewrite(sender, message)
    });
    let directory = tempfile::tempdir().unwrap();
    let builder = Broker::builder().name("plugins-kinds").data_directory(directory.path());
    let broker = builder.plugin(hook).start().await.unwrap();
    let connection = broker.connect().await.unwrap();
    let session = connection.session_with(Acknowledge::Transacted).await.unwrap();
    for (to, message, received) in [
        ("Q", Message::text("later").with_delay(Duration::from_millis(1)), "LATER"),
        ("Q,R", Message::text("both"), "BOTH"),
        ("Q", Message::bytes(vec![0; 20 << 20]).with_property("n", 1), "UNREADABLE"),
    ] {
        session.send(Destination::queue(to), message).await.unwrap();
        session.commit().await.unwrap();
        assert_eq!(receive(&connection).await, received);
    }
    let expected = ["Q true None", "Q true None", "R true None", "Q false Some(Int(1))"];
    assert_eq!(*seen.lock().unwrap(), expected.map(|it| format!("queue://{it}")));
}

#[tokio::test]
async fn a_failure_or_a_forbidden_change_refuses_only_that_send() {
    let kept = Mutex::new(None);
    let hook = OnSend(move |_: &plugin::Connection, message: &mut plugin::Message| {
        match message.text().unwrap_or_default() {
            "panic" => panic!("a secret"),
            "error" => _ = "a secret".parse::<u8>()?,
            "user" => message.set_property("JMSXUserID", "root"),
            "validated" => message.set_property("_AMQ_VALIDATED_USER", "root"),
            "long" => message.set_property("a", "a".repeat(20_000)),
            "swap" => *message = kept.lock().unwrap().clone().unwrap(),
            _ => *kept.lock().unwrap() = Some(message.clone()),
        }
        Ok(())
    });
    let broker = in_memory("plugins-failing").plugin(hook).start().await.unwrap();
    let connection = broker.connect().await.unwrap();
    let session = connection.session().await.unwrap();
    for text in ["panic", "error", "user", "validated", "long", "swap"] {
        let sent = session.send(Destination::queue("Q"), Message::text(text)).await;
        let error = sent.unwrap_err().to_string();
        assert!(
            error.contains("the plugin 'own' has failed") && !error.contains("secret"),
            "{error}"
        );
        send(&connection, "fine").await;
        assert_eq!(receive(&connection).await, "fine");
    }
    let statistics = broker.statistics().await.unwrap();
    assert_eq!(statistics.plugin("own").map(|it| (it.refusals, it.failures)), Some((0, 6)));
}

#[tokio::test]
async fn it_comes_after_the_files_plugins_and_the_rights_and_outlasts_a_reload_and_a_restart() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("ferrymq.toml");
    let write = |property: &str| {
        let text = format!(
            "[[plugin]]\ntype = 'trace_path'\nproperty = '{property}'\n\
             [[login]]\ntype = 'guest'\nname = 'ann'\nroles = ['users']\n\
             [[rights.rule]]\nqueue = '>'\nadmin = ['users']\n\
             [[rights.rule]]\nqueue = 'Q'\nsend = ['users']\nconsume = ['users']\n"
        );
        std::fs::write(&file, text).unwrap();
    };
    let hook = OnSend(|sender: &plugin::Connection, message: &mut plugin::Message| {
        let names = Vec::from_iter(message.properties().map(|(name, _)| name)).join(" ");
        assert_eq!(message.destination().name(), "Q");
        message.set_text(format!("{} {names}", sender.user().unwrap_or_default()));
        Ok(())
    });
    write("old");
    let builder = Builder::from_file(&file).name("plugins-order").persistent(false).plugin(hook);
    let broker = builder.start().await.unwrap();
    let echo = async || {
        let connection = broker.connect().await.unwrap();
        let session = connection.session().await.unwrap();
        let denied = session.send(Destination::queue("R"), Message::text("")).await.unwrap_err();
        assert_eq!(denied.kind(), ErrorKind::Security);
        send(&connection, "").await;
        receive(&connection).await
    };
    assert_eq!(echo().await, "ann old");
    write("new");
    assert_eq!(broker.reload().await.unwrap().to_string(), "changed plugins");
    assert_eq!(echo().await, "ann new");
    broker.stop().await.unwrap();
    broker.start().await.unwrap();
    assert_eq!(echo().await, "ann new");
}
