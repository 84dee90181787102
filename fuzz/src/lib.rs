//! Feeds bytes to a protocol's session on a new broker. No input may make either panic.
//!
//! `cargo fuzz run stomp --features libfuzzer --sanitizer none`; likewise `mqtt`, `amqp`, `core`,
//! `websocket` and `openwire`. An input's first byte says how it is cut into reads, and whether it
//! follows a sound handshake. Each function returns what the session has written.

use std::sync::Arc;
use std::task::Waker;

use bytes::{Buf, BytesMut};
use ferrymq_amqp::{AmqpFormat, AmqpSettings};
use ferrymq_artemis::{CoreFormat, CoreSettings};
use ferrymq_broker::{Broker, BrokerSettings};
use ferrymq_message::Format;
use ferrymq_mqtt::{MqttFormat, MqttSettings};
use ferrymq_openwire::codec::{self, ConnectionId, ConnectionInfo, Encoder, WireFormatInfo};
use ferrymq_openwire::{OpenWireFormat, OpenWireSession, WireSettings};
use ferrymq_stomp::{StompFormat, StompSettings};
use ferrymq_store::MemoryStore;
use ferrymq_transport::{AnySession, Now, Output, Peer, Session, Status};
use ferrymq_websocket::{Choice, WebSocket};

const FORMATS: &[&dyn Format] =
    &[&OpenWireFormat, &StompFormat, &MqttFormat, &AmqpFormat, &CoreFormat];
const PEER: Peer = Peer::InProcess(1);

pub fn stomp(input: &[u8]) -> Vec<u8> {
    let greeting =
        b"CONNECT\naccept-version:1.2\n\n\0SUBSCRIBE\nid:1\ndestination:/queue/a\nack:client\n\n\0";
    feed(stomp_session(&broker()), greeting, input)
}

pub fn mqtt(input: &[u8]) -> Vec<u8> {
    let endpoint = ferrymq_mqtt::Endpoint::new(&broker(), &MqttSettings::default());
    // CONNECT of version 5, and SUBSCRIBE to `#`.
    let greeting = b"\x10\x0e\0\x04MQTT\x05\x02\0\0\0\0\x01c\x82\x07\0\x01\0\0\x01#\x02";
    feed(endpoint.new_session(PEER), greeting, input)
}

pub fn amqp(input: &[u8]) -> Vec<u8> {
    let endpoint = ferrymq_amqp::Endpoint::new(&broker(), &AmqpSettings::default());
    // Open and begin; a sender, a receiver and a coordinator on the handles 0 to 2; and credit.
    let performatives: [(u8, u8, &[u8]); 6] = [
        (0x10, 1, b"\xa1\x01c"),
        (0x11, 4, b"@C\x52\xff\x52\xff"),
        (0x12, 7, b"\xa1\x01sCB@@@\0\x53\x29\xc0\x04\x01\xa1\x01a"),
        (0x12, 6, b"\xa1\x01r\x52\x01A@@\0\x53\x28\xc0\x04\x01\xa1\x01a"),
        (0x12, 7, b"\xa1\x01t\x52\x02B@@@\0\x53\x30\x45"),
        (0x13, 7, b"C\x52\xffC\x52\xff\x52\x01C\x52\x09"),
    ];
    let mut greeting = b"AMQP\0\x01\0\0".to_vec();
    for (descriptor, count, fields) in performatives {
        let size = fields.len() as u8;
        greeting.extend([
            0,
            0,
            0,
            size + 14,
            2,
            0,
            0,
            0,
            0,
            0x53,
            descriptor,
            0xc0,
            size + 1,
            count,
        ]);
        greeting.extend(fields);
    }
    feed(endpoint.new_session(PEER), &greeting, input)
}

pub fn core(input: &[u8]) -> Vec<u8> {
    let endpoint = ferrymq_artemis::Endpoint::new(&broker(), &CoreSettings::default());
    let (a, consumer): (&[u8], &[u8]) = (b"\0\0\0\x02a\0", &[0; 8]);
    // A session on channel 10, and a started consumer without limit on the new queue `a`.
    let greeting = [
        b"ARTEMIS".to_vec(),
        core_packet(30, 1, &[&[0; 11], b"\x0a\0\0\0\x88\0\0\0\0\x04\0\0\x01\x01\0\0\x01\0\0\0"]),
        core_packet(34, 10, &[a, a, &[0; 4]]),
        core_packet(40, 10, &[consumer, a, &[0; 3]]),
        core_packet(70, 10, &[consumer, &[0xff; 4]]),
        core_packet(67, 10, &[]),
    ];
    feed(endpoint.new_session(PEER), &greeting.concat(), input)
}

fn core_packet(kind: u8, channel: u64, fields: &[&[u8]]) -> Vec<u8> {
    let body = fields.concat();
    [&(body.len() as u32 + 9).to_be_bytes()[..], &[kind], &channel.to_be_bytes(), &body].concat()
}

pub fn websocket(input: &[u8]) -> Vec<u8> {
    let broker = broker();
    let session = WebSocket::new(Arc::default(), move |_| {
        Ok(Choice { subprotocol: None, prefers_text: true, session: stomp_session(&broker) })
    });
    let greeting = b"GET / HTTP/1.1\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    feed(session, greeting, input)
}

pub fn openwire(input: &[u8]) -> Vec<u8> {
    let (settings, mut greeting) = (WireSettings::default(), Output::default());
    let offer = WireFormatInfo::offering(&settings);
    Encoder::new(codec::Format::STANDALONE).encode(&offer, &mut greeting);
    let id = Some(ConnectionId { value: Some("c".into()) });
    let login = ConnectionInfo { id, client_id: Some("c".into()), ..ConnectionInfo::default() };
    let format = offer.agree(&settings).expect("it agrees with itself").format;
    Encoder::new(format).encode(&login, &mut greeting);

    let (prefixes, url) = (Default::default(), "vm://a".into());
    let endpoint = ferrymq_openwire::Endpoint { broker: broker(), settings, prefixes, url };
    feed(
        OpenWireSession::new(endpoint.into(), PEER),
        &greeting.copy_to_bytes(greeting.remaining()),
        input,
    )
}

fn stomp_session(broker: &Arc<Broker>) -> AnySession {
    ferrymq_stomp::Endpoint::new(broker, &StompSettings::default()).new_session(PEER)
}

fn broker() -> Arc<Broker> {
    let on_halt = Box::new(|cause| panic!("the broker halted: {cause}"));
    Broker::recover(
        BrokerSettings::default(),
        Arc::new(MemoryStore::default()),
        None,
        FORMATS,
        on_halt,
    )
    .expect("an empty store recovers")
}

fn feed(mut session: impl Session, greeting: &[u8], input: &[u8]) -> Vec<u8> {
    let (plan, input) = input.split_first().unwrap_or((&0, &[]));
    let greeting = if plan & 1 == 0 { greeting } else { &[] };
    let reads = [&[][..], greeting].into_iter().chain(input.chunks(usize::from(plan / 2) + 1));
    let (mut unread, mut output, mut written) = (BytesMut::new(), Output::default(), Vec::new());
    // The reads at the end let answers that wait for a flush come out.
    for read in reads.chain([&[][..]; 3]) {
        unread.extend_from_slice(read);
        let has_input = session.status() == Status::Reading && !unread.is_empty();
        let has_failed = (has_input
            && session.receive(Now::read(), &mut unread, &mut output).is_err())
            || session.advance(Now::read(), Waker::noop(), &mut output).is_err();
        written.extend(output.copy_to_bytes(output.remaining()));
        if has_failed || session.status() == Status::Finished {
            return written;
        }
        session.flush();
    }
    session.end_input(&unread, None);
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_target_gets_past_its_handshake() {
        let keep_alive = b"\0\0\0\0\x07\x0a\x01\x01\0\0\0\0";
        let send =
            core_packet(71, 10, &[b"\0\0\0\x12hello", &[0; 8], b"\x01\0\0\0\x02a\0", &[0; 22]]);
        for (written, expected) in [
            (stomp(b"\0SEND\ndestination:/queue/a\n\nhello\0"), &b"\n\nhello\0"[..]),
            (mqtt(b"\0\x30\x09\0\x01a\0hello"), b"a\0hello"),
            (
                amqp(b"\0\0\0\0\x1a\x02\0\0\0\0\x53\x14\xc0\x03\x02CC\0\x53\x77\xa1\x05hello"),
                b"\x05hello",
            ),
            (websocket(b"\0\x89\x85\0\0\0\0hello"), b"\x8a\x05hello"),
            (core(&[&[0], &send[..]].concat()), b"\x12hello"),
            (openwire(keep_alive), b"\0\0\0\x07\x0a"),
        ] {
            assert!(
                written.windows(expected.len()).any(|it| it == expected),
                "{}",
                written.escape_ascii()
            );
        }
    }
}
