//! Feeds bytes to a protocol's session on a new broker.
//!
//! An input's first byte says how it is cut into reads, and whether it follows a sound greeting.
//! The second picks the protocol of a bystander, for whom the messages are converted.

use std::sync::Arc;
use std::task::Waker;

use bytes::{Buf, BytesMut};
use ferrymq_broker::Broker;
use ferrymq_openwire::codec::{MessageId, MessageKind, ProducerId, WireMessage};
use ferrymq_transport::{AnySession, Now, Output, Session, Status};

use crate::Target;
use crate::peers::{self, Connect, amqp_frame, core_packet};

const BYSTANDERS: [Connect; 5] =
    [peers::stomp, peers::mqtt, peers::amqp, peers::core, peers::openwire];
/// The body of each seed's message.
const HELLO: &[u8] = b"hello";

pub const STOMP: Target = Target {
    name: "stomp",
    run: |input| run(peers::stomp, input),
    seeds: || {
        seeds(&[
            b"SEND\ndestination:/queue/a\n\nhello\0".to_vec(),
            b"BEGIN\ntransaction:t\n\n\0SEND\ndestination:/topic/a\ntransaction:t\npersistent:true\n\
              priority:7\nexpires:0\nreply-to:/temp-queue/r\ncontent-length:5\nreceipt:r\n\nhello\0\
              COMMIT\ntransaction:t\n\n\0UNSUBSCRIBE\nid:1\n\n\0"
                .to_vec(),
            b"SEND\ndestination:/queue/a\ntransformation:jms-map-json\n\n\
              {\"map\":{\"entry\":{\"string\":[\"a\",\"hello\"]}}}\0"
                .to_vec(),
        ])
    },
};

pub const MQTT: Target = Target {
    name: "mqtt",
    run: |input| run(peers::mqtt, input),
    seeds: || {
        seeds(&[
            b"\x30\x09\0\x01a\0hello".to_vec(),
            // Retained, of QoS 2 and with a user property, and its release.
            b"\x35\x12\0\x01a\0\x01\x07\x26\0\x01n\0\x012hello\x62\x02\0\x01".to_vec(),
        ])
    },
};

pub const AMQP: Target = Target {
    name: "amqp",
    run: |input| run(peers::amqp, input),
    seeds: || {
        let sections = b"\0\x53\x70\xc0\x02\x01A\0\x53\x73\xc0\x04\x01\xa1\x01i\
            \0\x53\x74\xc1\x06\x02\xa1\x01n\x54\x02\0\x53\x75\xa0\x05hello";
        seeds(&[&b"\0\x53\x77\xa1\x05hello"[..], sections].map(|it| amqp_frame(0x14, 2, b"CC", it)))
    },
};

pub const CORE: Target = Target {
    name: "core",
    run: |input| run(peers::core, input),
    seeds: || {
        let fields: [&[u8]; 4] = [b"\0\0\0\x12hello", &[0; 8], b"\x01\0\0\0\x02a\0", &[0; 22]];
        seeds(&[core_packet(71, 10, &fields)])
    },
};

pub const OPENWIRE: Target = Target {
    name: "openwire",
    run: |input| run(peers::openwire, input),
    seeds: || {
        let producer = Some(ProducerId { connection: Some("c".into()), session: 1, value: 1 });
        seeds(&[peers::openwire_frame(&WireMessage {
            id: Some(MessageId { producer: producer.clone(), ..MessageId::default() }),
            kind: MessageKind::Bytes,
            producer,
            destination: Some(peers::openwire_queue()),
            content: Some(HELLO.into()),
            ..WireMessage::default()
        })])
    },
};

pub const WEBSOCKET: Target = Target {
    name: "websocket",
    run: |input| run(peers::websocket, input),
    // A ping, alone and between the fragments of a STOMP frame.
    seeds: || {
        seeds(&[
            b"\x89\x85\0\0\0\0hello".to_vec(),
            b"\x01\x84\0\0\0\0CONN\x89\x85\0\0\0\0hello\x80\x86\0\0\0\0ECT\n\n\0".to_vec(),
        ])
    },
};

/// Each stream, after the greeting and with each bystander.
fn seeds(streams: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let with = |bystander: u8| streams.iter().map(move |it| [&[0xfe, bystander], &it[..]].concat());
    (0..=BYSTANDERS.len() as u8).flat_map(with).collect()
}

fn run(connect: Connect, input: &[u8]) -> bool {
    let Some((&[plan, bystander], input)) = input.split_first_chunk() else { return false };
    let broker = peers::broker();
    let bystander = BYSTANDERS.get(usize::from(bystander) % (BYSTANDERS.len() + 1));
    let mut bystander = bystander.map(|connect| Client::greeted(*connect, &broker, b'b'));
    let mut client = match plan & 1 {
        0 => Client::greeted(connect, &broker, b'c'),
        _ => Client::new(connect(&broker, b'c').0),
    };
    for read in input.chunks(usize::from(plan / 2) + 1) {
        client.feed(read);
    }
    client.settle();
    bystander.iter_mut().for_each(Client::settle);
    client.end() | bystander.is_some_and(Client::end)
}

pub struct Client {
    session: AnySession,
    unread: BytesMut,
    written: Vec<u8>,
    is_over: bool,
}

impl Client {
    fn new(session: AnySession) -> Self {
        Self { session, unread: BytesMut::new(), written: Vec::new(), is_over: false }
    }

    pub fn greeted(connect: Connect, broker: &Arc<Broker>, name: u8) -> Self {
        let (session, greeting) = connect(broker, name);
        let mut client = Self::new(session);
        client.feed(&[]);
        client.feed(&greeting);
        client.settle();
        client
    }

    pub fn feed(&mut self, read: &[u8]) {
        if self.is_over {
            return;
        }
        let (session, mut output) = (&mut self.session, Output::default());
        self.unread.extend_from_slice(read);
        let has_input = session.status() == Status::Reading && !self.unread.is_empty();
        self.is_over = (has_input
            && session.receive(Now::read(), &mut self.unread, &mut output).is_err())
            || session.advance(Now::read(), Waker::noop(), &mut output).is_err()
            || session.status() == Status::Finished;
        self.written.extend(output.copy_to_bytes(output.remaining()));
        session.flush();
    }

    /// Lets answers that wait for a flush come out.
    fn settle(&mut self) {
        (0..3).for_each(|_| self.feed(&[]));
    }

    /// Whether it has been sent a seed's message.
    pub fn end(mut self) -> bool {
        if !self.is_over {
            self.session.end_input(&self.unread, None);
        }
        self.written.windows(HELLO.len()).any(|it| it == HELLO)
    }
}
