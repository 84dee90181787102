//! The options of a `udp://` URI.

use std::ops::RangeInclusive;

use ferrymq_openwire::WireSettings;
use ferrymq_transport::SocketSettings;
use ferrymq_uri::{Options, Side, Value};

/// The largest is what fits into an IPv4 packet.
const DATAGRAM_SIZES: RangeInclusive<usize> = 512..=65_507;
const FIXED_FORMAT: &str = "cannot hold over UDP, where the format is not negotiated";
const NEEDS_CHECKS: &str = "would leave a dead peer unnoticed, since UDP does not report one";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UdpSettings {
    /// The largest datagram to send. Any size is received.
    pub(crate) datagram_bytes: usize,
    /// Where a client sends from, if the URI has no local address. 0 lets the system pick.
    pub(crate) local_port: u16,
    pub(crate) socket: SocketSettings,
}

impl Default for UdpSettings {
    fn default() -> Self {
        Self { datagram_bytes: 4096, local_port: 0, socket: SocketSettings::default() }
    }
}

impl UdpSettings {
    /// Takes this transport's options, but for `maximumConnections`, and gives the wire settings.
    pub fn read(options: &mut Options, side: Side) -> (Self, WireSettings) {
        let mut it = Self::default();
        options.alias("transport.", "");
        options.alias("socket.", "");
        options.set("datagramSize", &mut it.datagram_bytes, |it| it.integer(DATAGRAM_SIZES));
        options.set("port", &mut it.local_port, |it| match side {
            Side::Dialling => it.integer(0..=u16::MAX),
            Side::Listening => Err(it.invalid("only a client can have; write udp://HOST:PORT")),
        });
        options.take("replayEnabled", |it| it.require(true, "would make every loss final"));
        options.take("tcpNoDelay keepAlive reuseAddress soLinger soWriteTimeout", only_for_tcp);
        it.socket = SocketSettings::read(options, side);
        (it, read_wire(options))
    }
}

/// What is taken here first is hidden from the reader that all transports share.
fn read_wire(options: &mut Options) -> WireSettings {
    options.take(
        "wireFormat.tightEncodingEnabled wireFormat.cacheEnabled wireFormat.stackTraceEnabled",
        |it| it.require(false, FIXED_FORMAT),
    );
    options.take("wireFormat.cacheSize", |it| {
        Err::<(), _>(it.invalid(format_args!("{FIXED_FORMAT}; remove it")))
    });
    options.take("wireFormat.tcpNoDelayEnabled", only_for_tcp);
    options.take("useInactivityMonitor useKeepAlive", |it| it.require(true, NEEDS_CHECKS));
    options.not_needed(
        "keepAliveResponseRequired wireFormat.maxInactivityDurationInitalDelay",
        "over UDP the peer is asked for an answer every second, from the start",
    );
    options.not_needed("connectAttemptTimeout negotiateTimeout", "UDP negotiates nothing");
    let period =
        options.take("wireFormat.maxInactivityDuration", |it| match it.milliseconds()? {
            0 => Err(it.invalid(format_args!("{NEEDS_CHECKS}; write a time in milliseconds"))),
            period => Ok(period),
        });
    let wire = fixed_format(&WireSettings::read(options));
    WireSettings { max_inactivity_ms: period.unwrap_or(wire.max_inactivity_ms), ..wire }
}

/// ActiveMQ's UDP peers never leave the format in which a TCP connection starts.
pub(crate) fn fixed_format(wire: &WireSettings) -> WireSettings {
    WireSettings { tight_encoding: false, cache: false, stack_traces: false, ..wire.clone() }
}

fn only_for_tcp(value: &Value<'_>) -> Result<(), String> {
    Err(value.invalid("applies only to TCP; remove it"))
}
