//! What a client may spend before its login, and hold after it, on each transport and protocol.

use ferrymq::client::{Destination, Message};
use ferrymq::connection_factory;
use ferrymq_openwire::codec::KeepAliveInfo;

use crate::process::Broker;
use crate::strangers::Protocol::{self, *};
use crate::strangers::{Stranger, USERS, core, openwire};

const UPGRADE: &str = "GET / HTTP/1.1\r\nHost: h\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
    Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";

fn start(top: &str, uris: &[&str]) -> Broker {
    let listeners = uris.iter().map(|uri| format!("[[listener]]\nuri = '{uri}'\n"));
    Broker::start(&format!("{top}\n{USERS}{}", String::from_iter(listeners)))
}

/// Each protocol after its greeting and `more`, plainly and within a WebSocket.
fn strangers(broker: &mut Broker, more: impl Fn(Protocol) -> Vec<u8>) -> Vec<(Protocol, Stranger)> {
    let plain = Protocol::ALL.map(|it| (it, None));
    let carried = [(Stomp, Some("v12.stomp")), (Mqtt, Some("mqtt")), (Amqp, Some("amqp"))];
    let dial = |(protocol, subprotocol): (Protocol, Option<&str>)| {
        let (mut it, bytes) =
            (Stranger::dial(broker, "auto"), [protocol.greeting(), more(protocol)].concat());
        if let Some(name) = subprotocol {
            it.say(format!("{UPGRADE}Sec-WebSocket-Protocol: {name}\r\n\r\n").as_bytes());
            it.hear(b"\r\n\r\n");
            it.say(&[&[0x82, 0xff][..], &(1u64 << 19).to_be_bytes(), &[0; 4]].concat());
        }
        it.say(&bytes);
        (protocol, it)
    };
    plain.into_iter().chain(carried).map(dial).collect()
}

fn chatter(protocol: Protocol) -> Vec<u8> {
    match protocol {
        OpenWire => openwire(&KeepAliveInfo::default()),
        Core => core(10, 0, &60_000u64.to_be_bytes()),
        Stomp => b"a:b\n".into(),
        Mqtt => b"\x7f\0\x04MQTT".into(),
        Amqp => Vec::new(),
    }
}

#[test]
fn a_client_that_does_not_log_in_is_closed_in_time_and_one_that_has_stays() {
    let mut broker =
        start("login_timeout_ms = 1500", &["auto://127.0.0.1:0?connectAttemptTimeout=1500"]);
    let mut members =
        [OpenWire, Core].map(|it| (it, Stranger::log_in(&mut broker, it, "ann", "right-secret")));
    for (protocol, stranger) in strangers(&mut broker, chatter) {
        let line = stranger.end(&mut broker);
        assert!(line.contains("within"), "{protocol:?}: {line}");
    }
    for (protocol, member) in &mut members {
        member.say(b"\x7f\xff\xff\xff\0\0\0\0\0\0\0\0\x0a");
        let line = member.end(&mut broker);
        assert!(line.contains("21474836"), "{protocol:?}: {line}");
    }
}

#[test]
fn a_large_frame_before_the_login_closes_the_connection() {
    let mut broker = start("", &["auto://127.0.0.1:0"]);
    let large = |protocol| match protocol {
        OpenWire => b"\0\x01\0\x01\x17".into(),
        Core => core(30, 1, &[0; 33 << 10]),
        Stomp => format!("a:{}\n", "b".repeat(1 << 10)).repeat(17).into(),
        Mqtt => b"\x81\x80\x09\0\x04MQTT\x05\x02\0\0".into(),
        Amqp => b"\0\0\x44\0\x02\x01\0\0".into(),
    };
    for (protocol, stranger) in strangers(&mut broker, large) {
        let line = stranger.end(&mut broker);
        assert!(line.contains("bytes"), "{protocol:?}: {line}");
    }
}

#[test]
fn so_do_many_small_ones() {
    let mut broker = start("", &["auto://127.0.0.1:0"]);
    for protocol in [OpenWire, Core] {
        let mut stranger = Stranger::dial(&mut broker, "auto");
        stranger.say(&[protocol.greeting(), chatter(protocol).repeat(1100)].concat());
        assert!(stranger.end(&mut broker).contains("262144 bytes without logging in"));
    }
}

fn tunnel(broker: &mut Broker) -> Stranger {
    let mut it = Stranger::dial(broker, "http");
    it.say(b"HEAD / HTTP/1.1\r\nHost: h\r\nclientID: c\r\n\r\n");
    it.hear(b"200 OK");
    it
}

#[test]
fn a_refused_login_earns_no_large_body_in_the_http_tunnel() {
    let mut broker = start("", &["http://127.0.0.1:0"]);
    let mut stranger = tunnel(&mut broker);
    let post = |length| {
        format!("POST / HTTP/1.1\r\nHost: h\r\nclientID: c\r\nContent-Length: {length}\r\n\r\n")
    };
    let info = "<org.apache.activemq.command.ConnectionInfo><connectionId><value>c</value></connectionId>\
                </org.apache.activemq.command.ConnectionInfo>";
    stranger.say((post(info.len()) + info).as_bytes());
    broker.line_with("refused the login");
    stranger.say(post(1 << 20).as_bytes());
    stranger.hear(b"HTTP/1.1 413");
}

#[test]
fn the_time_to_log_in_holds_in_the_http_tunnel() {
    let mut broker = start("login_timeout_ms = 100", &["http://127.0.0.1:0"]);
    assert!(tunnel(&mut broker).end(&mut broker).contains("has not logged in within"));
}

#[test]
fn each_listener_keeps_to_its_number_of_connections() {
    let schemes = ["nio", "stomp", "mqtt", "amqp", "ws", "auto"];
    let uris = schemes.map(|it| format!("{it}://127.0.0.1:0?maximumConnections=1"));
    let acceptor = "tcp://127.0.0.1:0?protocols=CORE,AMQP;connectionsAllowed=1";
    let mut broker = start("", &Vec::from_iter(uris.iter().map(String::as_str).chain([acceptor])));
    for scheme in schemes.into_iter().chain(["tcp"]) {
        let [_first, second] = [(); 2].map(|()| Stranger::dial(&mut broker, scheme));
        assert!(second.end(&mut broker).contains("it already has 1"), "{scheme}");
    }
}

#[tokio::test]
async fn the_tunnels_carry_large_messages_after_a_login_and_keep_to_their_connections() {
    let uris = ["http", "udp"].map(|it| format!("{it}://127.0.0.1:0?maximumConnections=1"));
    let mut broker = start("", &[&uris[0], &uris[1]]);
    for scheme in ["http", "udp"] {
        let address = broker.address(&format!("listening on {scheme}://"));
        let url = format!("{scheme}://{address}?jms.userName=ann&jms.password=right-secret");
        let factory = connection_factory(&url).unwrap();
        let first = factory.connect().await.unwrap();
        let session = first.session().await.unwrap();
        session.send(&Destination::queue("q"), Message::text("x".repeat(1 << 19))).await.unwrap();
        assert!(factory.connect().await.is_err(), "{scheme}");
        broker.line_with(&format!("{address} refused a connection"));
    }
}

#[test]
fn a_user_at_its_limit_gets_each_protocols_own_error() {
    let mut broker = start("[[user_limit]]\nmax_connections = 1", &["auto://127.0.0.1:0"]);
    let mut first = Stranger::log_in(&mut broker, Stomp, "ann", "right-secret");
    first.hear(b"CONNECTED");
    let errors: [&[u8]; 5] = [
        b"javax.jms.ResourceAllocationException",
        // An exception on the sessions' channel, with the code 112.
        b"\x14\0\0\0\0\0\0\0\x01\0\0\0\x70",
        b"may have 1 connection(s)",
        b"\0\x97",
        // SASL's sys-temp.
        b"\x01\x50\x04",
    ];
    for (protocol, error) in Protocol::ALL.into_iter().zip(errors) {
        Stranger::log_in(&mut broker, protocol, "ann", "right-secret").hear(error);
    }
    Stranger::log_in(&mut broker, Stomp, "root", "right-secret").hear(b"CONNECTED");
}
