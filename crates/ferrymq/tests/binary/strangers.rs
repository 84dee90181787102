//! The first bytes of each protocol, over a plain socket.

use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::{Buf, BufMut};
use ferrymq_openwire::WireSettings;
use ferrymq_openwire::codec::*;
use ferrymq_transport::Output;

use crate::client::ANSWER_ME;
use crate::process::{Broker, PATIENCE};

pub const USERS: &str = "[[login]]\ntype = 'users'\n\
    user = [{ name = 'ann', password = 'right-secret', roles = ['tills'] }, \
            { name = 'root', password = 'right-secret', roles = ['admins'] }]\n";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Protocol {
    OpenWire,
    Core,
    Stomp,
    Mqtt,
    Amqp,
}

pub struct Stranger(pub TcpStream);

impl Protocol {
    pub const ALL: [Self; 5] = [Self::OpenWire, Self::Core, Self::Stomp, Self::Mqtt, Self::Amqp];

    /// Enough to tell the protocol by.
    pub fn greeting(self) -> Vec<u8> {
        match self {
            Self::OpenWire => encode(Format::STANDALONE, &offer().0),
            Self::Core => b"ARTEMIS".into(),
            Self::Stomp => b"CONNECT\n".into(),
            Self::Mqtt => b"\x10".into(),
            Self::Amqp => b"AMQP\x03\x01\0\0".into(),
        }
    }

    /// What follows the greeting. Both texts must have from 1 to 50 bytes.
    pub fn login(self, user: &str, password: &str) -> Vec<u8> {
        let short = |text: &str| [&[0, text.len() as u8], text.as_bytes()].concat();
        match self {
            Self::OpenWire => {
                let id = Some(ConnectionId {
                    value: Some(fastrand::u64(..).to_string().as_str().into()),
                });
                let (user_name, password) = (Some(user.into()), Some(password.into()));
                openwire(&ConnectionInfo {
                    header: ANSWER_ME,
                    id,
                    user_name,
                    password,
                    ..Default::default()
                })
            }
            Self::Core => {
                let text = |text: &str| {
                    let wide = text.bytes().flat_map(|it| [0, it]).collect();
                    [
                        vec![0, 0, 0, text.len() as u8],
                        if text.len() < 9 { wide } else { short(text) },
                    ]
                    .concat()
                };
                let channel_and_version = vec![0, 0, 0, 0, 0, 0, 0, 10, 0, 0, 0, 135];
                let fields = [
                    text("s"),
                    channel_and_version,
                    vec![1],
                    text(user),
                    vec![1],
                    text(password),
                    vec![0; 13],
                ];
                core(30, 1, &fields.concat())
            }
            Self::Stomp => {
                format!("accept-version:1.2\nlogin:{user}\npasscode:{password}\n\n\0").into()
            }
            Self::Mqtt => {
                let body =
                    [b"\0\x04MQTT\x05\xc2\0\0\0\0\0".into(), short(user), short(password)].concat();
                [vec![body.len() as u8], body].concat()
            }
            Self::Amqp => {
                let plain = format!("\0{user}\0{password}");
                let size = plain.len() as u8;
                let head = [0, 0, 0, size + 23, 2, 1, 0, 0, 0, 0x53, 0x41, 0xc0, size + 10, 2];
                [&head, &b"\xa3\x05PLAIN\xa0"[..], &[size], plain.as_bytes()].concat()
            }
        }
    }
}

fn offer() -> (WireFormatInfo, WireSettings) {
    let own = WireSettings { max_inactivity_ms: 0, ..Default::default() };
    (WireFormatInfo::offering(&own), own)
}

fn encode(format: Format, command: &impl Structure) -> Vec<u8> {
    let mut output = Output::default();
    Encoder::new(format).encode(command, &mut output);
    output.copy_to_bytes(output.remaining()).into()
}

pub fn openwire(command: &impl Structure) -> Vec<u8> {
    let (offer, own) = offer();
    encode(offer.agree(&own).unwrap().format, command)
}

pub fn core(kind: u8, channel: u64, body: &[u8]) -> Vec<u8> {
    let mut packet = Vec::new();
    packet.put_u32(body.len() as u32 + 9);
    packet.put_u8(kind);
    packet.put_u64(channel);
    [&packet, body].concat()
}

impl Stranger {
    pub fn dial(broker: &mut Broker, scheme: &str) -> Self {
        let socket =
            TcpStream::connect(broker.address(&format!("listening on {scheme}://"))).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(socket)
    }

    /// On the broker's `auto://` listener.
    pub fn log_in(broker: &mut Broker, protocol: Protocol, user: &str, password: &str) -> Self {
        let mut it = Self::dial(broker, "auto");
        it.say(&[protocol.greeting(), protocol.login(user, password)].concat());
        it
    }

    /// The broker may hang up before it has all.
    pub fn say(&mut self, bytes: &[u8]) {
        let _ = self.0.write_all(bytes);
    }

    /// Reads up to the end of `expected`.
    #[track_caller]
    pub fn hear(&mut self, expected: &[u8]) {
        let (mut heard, mut byte) = (Vec::new(), [0]);
        while !heard.ends_with(expected) {
            let outcome = self.0.read_exact(&mut byte);
            assert!(
                outcome.is_ok(),
                "`{}` lacks `{}`",
                heard.escape_ascii(),
                expected.escape_ascii()
            );
            heard.extend(byte);
        }
    }

    /// As the log has it, up to what follows it.
    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    /// Waits for the line that says why.
    pub fn end(&self, broker: &mut Broker) -> String {
        broker.line_with(&format!("connection from {}: ", self.address()))
    }
}
