use super::*;

fn listener(uri: &str) -> Case {
    toml(&format!("[[listener]]\nname = 'openwire'\nuri = '''{uri}'''"))
}

fn options(query: &str) -> Case {
    listener(&format!("tcp://localhost:61616?{query}"))
}

#[test]
fn options_are_applied() {
    for (query, expected) in [
        ("maximumConnections=7", "max_connections 7."),
        ("wireFormat.version=1", "version: 1,"),
        ("wireFormat.tightEncodingEnabled=false", "tight_encoding: false"),
        ("wireFormat.cacheEnabled=FALSE", "cache: false"),
        ("wireFormat.cacheSize=100", "cache_size: 100,"),
        ("wireFormat.cacheSize=0", "cache_size: 16383,"),
        ("wireFormat.stackTraceEnabled=false", "stack_traces: false"),
        ("wireFormat.tcpNoDelayEnabled=false", "tcp_no_delay: false"),
        ("wireFormat.maxFrameSize=1 mb", "max_frame_bytes: 1048576,"),
        ("wireFormat.maxInactivityDuration=500", "max_inactivity_ms: 500,"),
        ("wireFormat.maxInactivityDuration=-1", "max_inactivity_ms: 0,"),
        ("wireFormat.maxInactivityDurationInitalDelay=9", "inactivity_initial_delay_ms: 9,"),
        (
            "wireFormat.sizePrefixDisabled=false &amp;\n maximumConnections = 7&",
            "max_connections 7.",
        ),
        ("trace=true", "trace: true"),
        ("transport.trace=true", "trace: true"),
        ("backlog=9", "backlog 9."),
        ("transport.keepAlive=true", "keep_alive: true"),
        ("transport.tcpNoDelay=false", "no_delay: false"),
        ("transport.soWriteTimeout=1500", "write_time_limit: Some(1.5s)"),
        ("transport.receiveBufferSize=65536", "receive_buffer_bytes: Some(65536)"),
        ("transport.soLinger=0", "resets_on_close: true"),
        ("transport.diffServ=AF21", "traffic_class: Some(72)"),
        ("trafficClass=16", "traffic_class: Some(16)"),
        ("transport.useInactivityMonitor=false", "max_inactivity_ms: 0,"),
        ("transport.useKeepAlive=false", "sends_keep_alives: false"),
        ("transport.connectAttemptTimeout=5", "handshake_ms: Some(5)"),
        ("minmumWireFormatVersion=9", "min_version: 9"),
        ("transport.soTimeout=5", "notice … is not needed"),
        ("transport.closeAsync=false", "notice … `transport.closeAsync` is not needed"),
    ] {
        check(options(query), &[expected]);
    }
}

#[test]
fn frames_always_have_a_limit() {
    for query in [
        "wireFormat.maxFrameSize=9223372036854775807",
        "wireFormat.maxFrameSizeEnabled=false&wireFormat.maxFrameSize=2048",
    ] {
        check(options(query), &["max_frame_bytes: 1073741824,", "notice … 1 GiB"]);
    }
}

#[test]
fn wrong_options_are_refused_at_their_place() {
    for (query, expected) in [
        ("maximumConections=1", ":3:32: … did you mean `maximumConnections`?"),
        ("wireFromat.maxFrameSize=2048", "did you mean `wireFormat.maxFrameSize`?"),
        ("maxFrameSize=2048", "did you mean `wireFormat.maxFrameSize`?"),
        ("wireFormat.maxInactivityDurationInitialDelay=1", "DurationInitalDelay`?"),
        ("wireFormat.colour=red", "is not known; remove it"),
        ("allowLinkStealing=true", "is not supported yet"),
        ("transport.soWriteTimout=1", "did you mean `transport.soWriteTimeout`?"),
        ("diffServ=AF99", "is not a class of service"),
        ("trafficClass=256", "from 0 to 255"),
        ("auto.protocols=default", "is not known"),
        ("wireFormat.sizePrefixDisabled=true", "set it to false"),
        ("wireFormat.version=13", "from 1 to 12"),
        ("wireFormat.cacheSize=99", "from 100 to 16383"),
        ("wireFormat.maxFrameSize=0", "at least 1 KiB"),
        ("wireFormat.maxInactivityDuration=30s", "is not a whole number"),
        ("maximumConnections=0", "is out of range"),
        ("maximumConnections", "has no value"),
        ("maximumConnections=1&\n  maximumConnections=2", ":4:3: … is given twice"),
    ] {
        check(options(query), &[&format!("refused … {expected}")]);
    }
}

#[test]
fn addresses_are_checked() {
    check(listener(" TCP://localhost:\n  61616/ "), &[]);
    check(listener("nio://[fe80::1%eth0]:0"), &["listener nio://[fe80::1%eth0]:0"]);
    for (uri, expected) in [
        ("localhost:61616", "has no scheme"),
        ("multicast://a:1", "`multicast` is not supported yet"),
        ("tpc://a:1", "did you mean `tcp`?"),
        ("tcp://a", "has no port"),
        ("tcp://[::1]", "has no port"),
        ("tcp://:1", "has no host"),
        ("tcp://a:65536", "from 0 to 65535"),
        ("tcp://::1:61616", "[IPV6]:PORT"),
        ("tcp://0.0.0:1", "neither a name nor an IP address"),
        ("tcp://a:1&maximumConnections=1", "something follows the port"),
        ("tcp://me@a:1", "has a user name"),
    ] {
        check(listener(uri), &[&format!("refused … {expected}")]);
    }
}

#[test]
fn the_scheme_chooses_the_carrier() {
    let auto = "auto+nio://localhost:1?protocolDetectionTimeOut=7&auto.protocols=default\
                &wireFormat.default.version=9";
    check(listener(auto), &["listener auto+nio:", "carrier Auto … 7ms", "version: 9"]);
    let in_process = loaded(listener("vm://orders")).config.listeners.remove(0);
    assert_eq!(in_process.carrier, crate::Carrier::InProcess);
    assert_eq!(in_process.socket.address.host, "orders");
    for (uri, expected) in [
        ("auto://a:1?auto.protocols=default,xmpp", "list default, amqp, core, stomp, mqtt or ws"),
        ("auto://a:1?auto.protocols=default&websocket.maxIdleTime=1", "is not known"),
        ("ws://a:1?websocket.allowedOrigins=example.com", "is not a list of origins"),
        ("vm://", "has no name"),
        ("vm://a?trafficClass=1", "is not known"),
    ] {
        check(listener(uri), &[&format!("refused … {expected}")]);
    }
}

#[test]
fn udp_and_tcp_can_share_a_port() {
    let both = "[[listener]]\nuri = 'tcp://localhost:1'\n[[listener]]\nuri = 'udp://localhost:1'";
    assert_eq!(loaded(toml(both)).config.listeners.len(), 2);
    check(toml(&both.replace("udp", "http")), &["refused … needs the same address"]);
}

#[test]
fn ports_whose_clients_may_have_no_heart_beats_probe_them() {
    for (uri, expected) in [
        ("tcp://a:1", false),
        ("stomp://a:1", true),
        ("mqtt+nio://a:1", true),
        ("auto://a:1", true),
        ("ws://a:1?transport.keepAlive=false", false),
    ] {
        assert_eq!(
            loaded(listener(uri)).config.listeners[0].socket.socket.keep_alive,
            expected,
            "{uri}"
        );
    }
}

#[test]
fn link_stealing_on_a_connector_is_for_mqtt() {
    let connector = |scheme: &str, switch: bool| {
        let attributes = format!("uri='{scheme}://localhost:1' allowLinkStealing='{switch}'");
        broker(
            "",
            &format!(
                "<transportConnectors><transportConnector {attributes}/></transportConnectors>"
            ),
        )
    };
    for switch in [true, false] {
        let listener = loaded(connector("mqtt", switch)).config.listeners.remove(0);
        assert_eq!(listener.protocols.mqtt.map(|it| it.allows_takeover), Some(switch));
    }
    assert!(outcome(&connector("tcp", true)).unwrap_err().contains("only for MQTT"));
}

#[test]
fn the_dialect_decides_what_becomes_of_an_undeliverable_message() {
    use ferrymq_amqp::Undeliverable::{DeadLetter, KeptForOthers};
    let classic = |uri: &str| broker(&format!("transportConnectorURIs='{uri}'"), "");
    for (case, expected) in [
        (listener("amqp://a:1"), None),
        (listener("ws://a:1?amqpUndeliverableHere=deadLetter"), Some(DeadLetter)),
        (classic("auto://a:1"), Some(DeadLetter)),
        (classic("amqp+nio://a:1?amqpUndeliverableHere=otherConsumers"), Some(KeptForOthers)),
    ] {
        let amqp = loaded(case).config.listeners.remove(0).protocols.amqp;
        assert_eq!(amqp.unwrap().undeliverable, expected);
    }
}

#[test]
fn a_tcp_port_speaks_openwire_and_core_or_the_protocols_that_it_lists() {
    check(options("anycastPrefix=jms.queue.,/queue/"), &[]);
    check(options("protocols=openwire&anycastPrefix=a"), &[]);
    check(options("protocols=CORE,HORNETQ"), &["carrier Auto", "warning … names HORNETQ"]);
    for (query, expected) in [
        ("protocols=CORE,OPENWIRE", "carrier Auto"),
        ("protocols=HORNETQ", "refused … names none that is supported"),
        ("protocols=CORE,XMPP", "refused … names another protocol"),
    ] {
        check(options(query), &[expected]);
    }
}
