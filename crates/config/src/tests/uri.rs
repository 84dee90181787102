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
        ("wireformat.maxFrameSize=2048", "did you mean `wireFormat.maxFrameSize`?"),
        ("maxFrameSize=2048", "did you mean `wireFormat.maxFrameSize`?"),
        ("wireFormat.maxInactivityDurationInitialDelay=1", "DurationInitalDelay`?"),
        ("wireFormat.colour=red", "is not known; remove it"),
        ("trace=true", "is not supported yet"),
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
        ("ssl://a:1", "`ssl` is not supported yet"),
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
