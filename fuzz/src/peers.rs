//! A broker in memory, and for each protocol a session and the bytes with which a client begins.

use std::sync::Arc;

use bytes::Buf;
use ferrymq_amqp::{AmqpFormat, AmqpSettings};
use ferrymq_artemis::{CoreFormat, CoreSettings};
use ferrymq_broker::{Broker, BrokerSettings, StartError};
use ferrymq_message::Format;
use ferrymq_mqtt::{MqttFormat, MqttSettings};
use ferrymq_openwire::codec::{
    self, ConnectionId, ConnectionInfo, ConsumerId, ConsumerInfo, DestinationKind, Encoder,
    ProducerId, ProducerInfo, SessionId, SessionInfo, Structure, WireDestination, WireFormatInfo,
};
use ferrymq_openwire::{OpenWireFormat, OpenWireSession, WireSettings};
use ferrymq_stomp::{StompFormat, StompSettings};
use ferrymq_store::{MemoryStore, Store};
use ferrymq_transport::{AnySession, Output, Peer};
use ferrymq_websocket::{Choice, WebSocket};

const FORMATS: &[&dyn Format] =
    &[&OpenWireFormat, &StompFormat, &MqttFormat, &AmqpFormat, &CoreFormat];
const PEER: Peer = Peer::InProcess(1);

/// A session, and the greeting of a client of this name that then consumes from `a`.
pub type Connect = fn(&Arc<Broker>, u8) -> (AnySession, Vec<u8>);

pub fn recover(store: Arc<dyn Store>) -> Result<Arc<Broker>, StartError> {
    let settings = BrokerSettings { has_scheduler: true, ..BrokerSettings::default() };
    let on_halt = Box::new(|cause| panic!("the broker halted: {cause}"));
    Broker::recover(settings, store, None, FORMATS, on_halt)
}

pub fn broker() -> Arc<Broker> {
    recover(Arc::new(MemoryStore::default())).expect("an empty store recovers")
}

pub fn stomp(broker: &Arc<Broker>, _: u8) -> (AnySession, Vec<u8>) {
    let greeting = b"CONNECT\naccept-version:1.2\n\n\0\
        SUBSCRIBE\nid:1\ndestination:/queue/a\nack:client\n\n\0\
        SUBSCRIBE\nid:2\ndestination:/queue/>\nselector:n > 1 OR JMSType IS NULL\n\n\0\
        SUBSCRIBE\nid:3\ndestination:/topic/a\n\n\0";
    let endpoint = ferrymq_stomp::Endpoint::new(broker, &StompSettings::default());
    (endpoint.new_session(PEER), greeting.to_vec())
}

pub fn mqtt(broker: &Arc<Broker>, name: u8) -> (AnySession, Vec<u8>) {
    // CONNECT of version 5, and SUBSCRIBE to `#`.
    let greeting: [&[u8]; 3] =
        [b"\x10\x0e\0\x04MQTT\x05\x02\0\0\0\0\x01", &[name], b"\x82\x07\0\x01\0\0\x01#\x02"];
    let endpoint = ferrymq_mqtt::Endpoint::new(broker, &MqttSettings::default());
    (endpoint.new_session(PEER), greeting.concat())
}

pub fn amqp(broker: &Arc<Broker>, name: u8) -> (AnySession, Vec<u8>) {
    // Open and begin; a sender, a receiver and a coordinator on the handles 0 to 2; and credit.
    let greeting = [
        b"AMQP\0\x01\0\0".to_vec(),
        amqp_frame(0x10, 1, &[0xa1, 1, name], b""),
        amqp_frame(0x11, 4, b"@C\x52\xff\x52\xff", b""),
        amqp_frame(0x12, 7, b"\xa1\x01sCB@@@\0\x53\x29\xc0\x04\x01\xa1\x01a", b""),
        amqp_frame(0x12, 6, b"\xa1\x01r\x52\x01A@@\0\x53\x28\xc0\x04\x01\xa1\x01a", b""),
        amqp_frame(0x12, 7, b"\xa1\x01t\x52\x02B@@@\0\x53\x30\x45", b""),
        amqp_frame(0x13, 7, b"C\x52\xffC\x52\xff\x52\x01C\x52\x09", b""),
    ];
    let endpoint = ferrymq_amqp::Endpoint::new(broker, &AmqpSettings::default());
    (endpoint.new_session(PEER), greeting.concat())
}

pub fn amqp_frame(descriptor: u8, count: u8, fields: &[u8], payload: &[u8]) -> Vec<u8> {
    let size = ((14 + fields.len() + payload.len()) as u32).to_be_bytes();
    let start = [2, 0, 0, 0, 0, 0x53, descriptor, 0xc0, fields.len() as u8 + 1, count];
    [&size[..], &start, fields, payload].concat()
}

pub fn core(broker: &Arc<Broker>, _: u8) -> (AnySession, Vec<u8>) {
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
    let endpoint = ferrymq_artemis::Endpoint::new(broker, &CoreSettings::default());
    (endpoint.new_session(PEER), greeting.concat())
}

pub fn core_packet(kind: u8, channel: u64, fields: &[&[u8]]) -> Vec<u8> {
    let body = fields.concat();
    [&(body.len() as u32 + 9).to_be_bytes()[..], &[kind], &channel.to_be_bytes(), &body].concat()
}

pub fn websocket(broker: &Arc<Broker>, name: u8) -> (AnySession, Vec<u8>) {
    let broker = Arc::clone(broker);
    let session = WebSocket::new(Arc::default(), move |_| {
        Ok(Choice { subprotocol: None, prefers_text: true, session: stomp(&broker, name).0 })
    });
    let greeting = b"GET / HTTP/1.1\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\
        Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    (AnySession::new(session), greeting.to_vec())
}

pub fn openwire(broker: &Arc<Broker>, name: u8) -> (AnySession, Vec<u8>) {
    let settings = WireSettings::default();
    let connection = Some(char::from(name).to_string().as_str().into());
    let greeting = [
        encode(codec::Format::STANDALONE, &openwire_offer()),
        openwire_frame(&ConnectionInfo {
            id: Some(ConnectionId { value: connection.clone() }),
            client_id: connection.clone(),
            ..ConnectionInfo::default()
        }),
        openwire_frame(&SessionInfo {
            id: Some(SessionId { connection: connection.clone(), value: 1 }),
            ..SessionInfo::default()
        }),
        openwire_frame(&ProducerInfo {
            id: Some(ProducerId { connection: connection.clone(), session: 1, value: 1 }),
            ..ProducerInfo::default()
        }),
        openwire_frame(&ConsumerInfo {
            id: Some(ConsumerId { connection, session: 1, value: 1 }),
            destination: Some(openwire_queue()),
            prefetch: 9,
            ..ConsumerInfo::default()
        }),
    ];
    let (broker, prefixes, url) = (Arc::clone(broker), Default::default(), "vm://a".into());
    let endpoint = ferrymq_openwire::Endpoint { broker, settings, prefixes, url };
    (AnySession::new(OpenWireSession::new(endpoint.into(), PEER)), greeting.concat())
}

pub fn openwire_queue() -> WireDestination {
    WireDestination { kind: DestinationKind::Queue, name: "a".into() }
}

/// Without the cache, so that each frame stands alone.
fn openwire_offer() -> WireFormatInfo {
    WireFormatInfo::offering(&WireSettings { cache: false, ..WireSettings::default() })
}

pub fn openwire_frame(structure: &impl Structure) -> Vec<u8> {
    let agreement = openwire_offer().agree(&WireSettings::default());
    encode(agreement.expect("the defaults agree").format, structure)
}

pub fn encode(format: codec::Format, structure: &impl Structure) -> Vec<u8> {
    let mut output = Output::default();
    Encoder::new(format).encode(structure, &mut output);
    output.copy_to_bytes(output.remaining()).into()
}
