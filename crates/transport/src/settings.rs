//! What a URI can set on a listener, and on a TCP socket at either end.

use std::time::Duration;

use ferrymq_tls::TlsSettings;
use ferrymq_uri::{Address, Options, Side, Value};

use crate::Allowance;

const MAX_BUFFER_BYTES: u64 = i32::MAX as u64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListenerSettings {
    /// Port 0 lets the system pick one.
    pub address: Address,
    /// Connections beyond this many are closed as they arrive.
    pub max_connections: usize,
    pub allowance: Allowance,
    /// How many connections the system holds until they are accepted.
    pub backlog: u32,
    pub socket: SocketSettings,
    pub tls: Option<Box<TlsSettings>>,
}

impl ListenerSettings {
    pub const DEFAULT_MAX_CONNECTIONS: usize = 100_000;

    pub fn new(host: impl Into<String>, port: u16) -> Self {
        Self::on(Address { host: host.into(), port })
    }

    pub fn on(address: Address) -> Self {
        let max_connections = Self::DEFAULT_MAX_CONNECTIONS;
        Self {
            address,
            max_connections,
            allowance: Allowance::default(),
            backlog: 4096,
            socket: SocketSettings::default(),
            tls: None,
        }
    }

    pub fn read_tcp(&mut self, options: &mut Options) {
        options.set("backlog", &mut self.backlog, |it| it.integer(1..=i32::MAX as u32));
        options.not_needed("useQueueForAccept", "it tunes the threads of ActiveMQ's transport");
        self.socket = SocketSettings::read(options, Side::Listening);
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SocketSettings {
    /// On by default: writes are batched already, and Nagle's algorithm would only delay them.
    pub no_delay: bool,
    pub keep_alive: bool,
    /// On by default, so that a restart need not wait for the last run's connections to time out.
    pub reuses_address: bool,
    /// `None` lets the system tune it.
    pub receive_buffer_bytes: Option<u32>,
    pub send_buffer_bytes: Option<u32>,
    pub resets_on_close: bool,
    /// The IP header's type-of-service byte.
    pub traffic_class: Option<u8>,
    /// A connection that takes no byte for this long is closed.
    pub write_time_limit: Option<Duration>,
    pub connect_time_limit: Option<Duration>,
}

impl Default for SocketSettings {
    fn default() -> Self {
        Self {
            no_delay: true,
            keep_alive: false,
            reuses_address: true,
            receive_buffer_bytes: None,
            send_buffer_bytes: None,
            resets_on_close: false,
            traffic_class: None,
            write_time_limit: None,
            connect_time_limit: Some(Duration::from_secs(30)),
        }
    }
}

impl SocketSettings {
    pub fn read(options: &mut Options, side: Side) -> Self {
        let mut it = Self::default();
        options.alias("transport.", "");
        options.alias("socket.", "");
        options.set_switch("tcpNoDelay", &mut it.no_delay);
        options.set_switch("keepAlive", &mut it.keep_alive);
        options.set_switch("reuseAddress", &mut it.reuses_address);
        let both = options.take("socketBufferSize", buffer_size);
        it.receive_buffer_bytes = options.take("receiveBufferSize", buffer_size).or(both).flatten();
        it.send_buffer_bytes = options.take("sendBufferSize", buffer_size).or(both).flatten();
        match options.take("soLinger", |it| it.integer(-1..=i32::MAX)) {
            Some(0) => it.resets_on_close = true,
            Some(1..) => options.notice("soLinger", "is not needed: closing never drops output"),
            _ => {}
        }
        it.traffic_class = options.take("trafficClass typeOfService", |it| it.integer(0..=255));
        it.traffic_class = options.take("diffServ", class_of_service).or(it.traffic_class);
        options.set("soWriteTimeout", &mut it.write_time_limit, |it| it.time_limit());
        match side {
            Side::Dialling => {
                options.set("connectionTimeout", &mut it.connect_time_limit, |it| it.time_limit());
            }
            Side::Listening => options.not_needed("connectionTimeout", "a listener does not dial"),
        }
        options.not_needed("soTimeout", "ActiveMQ only reads again when it runs out");
        options.not_needed("useLocalHost", "names are resolved by the system");
        options.not_needed(
            "closeAsync ioBufferSize daemon stackSize",
            "it tunes the threads and streams of ActiveMQ's transport",
        );
        it
    }
}

/// As in ActiveMQ, 0 or less leaves it to the system.
fn buffer_size(value: &Value<'_>) -> Result<Option<u32>, String> {
    if value.text.parse::<i64>().is_ok_and(|bytes| bytes <= 0) {
        return Ok(None);
    }
    Ok(Some(value.size(1..=MAX_BUFFER_BYTES)? as u32))
}

/// A code point of RFC 2474, 2597 or 3246, which is the upper six bits of the traffic class.
fn class_of_service(value: &Value<'_>) -> Result<u8, String> {
    let code_point = match value.text.trim().to_ascii_uppercase().as_bytes() {
        b"EF" => 46,
        [b'C', b'S', class @ b'0'..=b'7'] => (class - b'0') << 3,
        [b'A', b'F', class @ b'1'..=b'4', drop @ b'1'..=b'3'] => {
            (class - b'0') << 3 | (drop - b'0') << 1
        }
        _ => value.integer(0..=63).map_err(|_: String| {
            value
                .invalid("is not a class of service; write 0 to 63, CS0 to CS7, AF11 to AF43 or EF")
        })?,
    };
    Ok(code_point << 2)
}
