use ferrymq_transport::SocketSettings;
use ferrymq_uri::{Options, Side};
use socket2::SockRef;

use super::settings;
use crate::{UdpSettings, socket};

#[test]
fn options_are_applied() {
    let query = "transport.datagramSize=1200&port=7&trace=true&wireFormat.version=11\
                 &wireFormat.maxInactivityDuration=900&wireFormat.cacheEnabled=false";
    let (udp, wire) = settings(query, Side::Dialling);

    assert_eq!((udp.datagram_bytes, udp.local_port), (1200, 7));
    assert_eq!((wire.trace, wire.version, wire.max_inactivity_ms), (true, 11, 900));
    assert!(!wire.tight_encoding && !wire.cache && !wire.stack_traces);
}

#[tokio::test]
async fn the_socket_gets_its_options() {
    let mut options = Options::parse("socketBufferSize=16384&trafficClass=16");
    let settings = SocketSettings::read(&mut options, Side::Dialling);
    let socket = socket::bind(([127, 0, 0, 1], 0).into(), &settings).unwrap();

    let socket = SockRef::from(&socket);
    // Linux doubles them, for its own bookkeeping.
    assert_eq!(socket.recv_buffer_size().unwrap(), 32768);
    assert_eq!(socket.send_buffer_size().unwrap(), 32768);
    assert_eq!(socket.tos_v4().unwrap(), 16);
}

#[test]
fn an_option_that_cannot_hold_is_refused() {
    for (query, expected) in [
        ("wireFormat.tightEncodingEnabled=true", "cannot hold over UDP"),
        ("wireFormat.cacheSize=200", "cannot hold over UDP"),
        ("wireFormat.maxInactivityDuration=0", "dead peer"),
        ("transport.useInactivityMonitor=false", "dead peer"),
        ("socket.tcpNoDelay=true", "only to TCP"),
        ("replayEnabled=false", "every loss"),
        ("port=7", "only a client"),
        ("datagramSize=70000", "512 to 65507"),
        ("datagramSise=1000", "did you mean `datagramSize`?"),
    ] {
        let mut options = Options::parse(query);
        UdpSettings::read(&mut options, Side::Listening);
        let refusal = options.check().unwrap_err().to_string();
        assert!(refusal.contains(expected), "{query}: {refusal}");
    }
}
