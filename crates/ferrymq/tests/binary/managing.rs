//! Management and forced deletion at their edges, over a plain STOMP socket.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::process::{Broker, PATIENCE};

const MANAGEMENT: &str = "destination:/queue/activemq.management";

pub struct Stomp(BufReader<TcpStream>);

impl Stomp {
    pub fn connect(broker: &mut Broker) -> Self {
        let socket = TcpStream::connect(broker.listener()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut stomp = Self(BufReader::new(socket));
        stomp.0.get_mut().write_all(b"CONNECT\naccept-version:1.2\nhost:a\n\n\0").unwrap();
        assert!(stomp.frame().contains("CONNECTED"));
        stomp
    }

    /// It is empty once the connection is closed.
    fn frame(&mut self) -> String {
        let mut frame = Vec::new();
        self.0.read_until(0, &mut frame).unwrap();
        String::from_utf8(frame).unwrap()
    }

    /// Returns the other frames that come up to the receipt, and `more` after it.
    pub fn ask(&mut self, head: &str, body: &str, more: usize) -> String {
        write!(self.0.get_mut(), "{head}\nreceipt:r\n\n{body}\0").unwrap();
        let frames = Vec::from_iter((0..=more).map(|_| self.frame())).concat();
        assert!(frames.contains("RECEIPT"), "{frames}");
        frames
    }

    fn manage(&mut self, resource: &str, operation: &str, arguments: &str) -> String {
        let head = format!(
            "SEND\n{MANAGEMENT}\nreply-to:/queue/replies\n_AMQ_ResourceName:{resource}\n_AMQ_OperationName:{operation}"
        );
        self.ask(&head, arguments, 1)
    }
}

fn artemis(settings: &str) -> Broker {
    let text = format!(
        "<configuration><core><security-enabled>false</security-enabled>\
         <max-disk-usage>-1</max-disk-usage><global-max-size>4M</global-max-size>\
         <acceptors><acceptor name='a'>tcp://127.0.0.1:0</acceptor></acceptors>\
         <address-settings><address-setting match='#'>{settings}</address-setting></address-settings>\
         </core></configuration>"
    );
    Broker::spawn("broker.xml", &text, &["--admin", "off"])
}

fn manager(broker: &mut Broker) -> Stomp {
    let mut stomp = Stomp::connect(broker);
    stomp.ask("SUBSCRIBE\nid:1\ndestination:/queue/replies", "", 0);
    stomp
}

#[test]
fn a_request_cannot_send_another() {
    let mut broker = artemis("");
    let mut stomp = manager(&mut broker);
    stomp.ask(&format!("SEND\n{MANAGEMENT}"), "makes the address", 0);
    let inner = json!({ "_AMQ_ResourceName": "broker", "_AMQ_Attribute": "name" });
    let arguments = json!([inner, 3, "[]", false, null, null]).to_string();
    let reply = stomp.manage("address.activemq.management", "sendMessage", &arguments);
    assert!(reply.contains("_AMQ_OperationSucceeded:false") && reply.contains("in one"), "{reply}");
}

#[test]
fn requests_are_answered_when_memory_is_scarce() {
    let mut broker = artemis("<address-full-policy>FAIL</address-full-policy>");
    let mut stomp = manager(&mut broker);
    for queue in 0..4 {
        let mut producer = Stomp::connect(&mut broker);
        let frame =
            format!("SEND\ndestination:/queue/q{queue}\nreceipt:r\n\n{}\0", "x".repeat(20_000));
        while producer.0.get_mut().write_all(frame.as_bytes()).is_ok()
            && producer.frame().contains("RECEIPT")
        {}
    }
    let reply = stomp.manage("queue.q0", "removeAllMessages", "[]");
    assert!(reply.contains("_AMQ_OperationSucceeded:true"), "{reply}");
    assert!(stomp.manage("queue.q1", "countMessages", "[]").contains("Succeeded:true"));
}

#[test]
fn a_lost_file_deletes_no_queue_and_a_forced_deletion_closes_its_consumers() {
    let mut broker = artemis("<config-delete-queues>FORCE</config-delete-queues>");
    broker.line_with("is ready");
    let (file, pid) = (broker.directory.path().join("broker.properties"), broker.id());
    let mut reload = |outcome: &str| {
        kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::HUP).unwrap();
        broker.line_with(outcome);
        Stomp::connect(&mut broker)
    };
    fs::write(&file, "addressConfigurations.q.queueConfigs.q.routingType=ANYCAST").unwrap();
    let mut consumer = reload("reloaded the configuration: changed");
    consumer.ask("SUBSCRIBE\nid:1\ndestination:/queue/q", "", 0);

    fs::remove_file(&file).unwrap();
    reload("broker.properties has become empty, or does not exist").ask(
        "SEND\ndestination:/queue/q",
        "kept",
        0,
    );
    assert!(consumer.frame().contains("kept"));

    fs::write(&file, "# No queues.").unwrap();
    reload("deleting the queue 'q'");
    assert!(!consumer.frame().contains("MESSAGE"));
}
