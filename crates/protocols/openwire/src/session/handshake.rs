//! Reads a connection's first frame, and tells what a stranger speaks instead.

use bytes::BytesMut;

use super::Fault;
use crate::WireSettings;
use crate::codec::{Agreement, Decoder, Format, WireFormatInfo, declared_length};

const MAX_FIRST_FRAME_BYTES: u32 = 16 << 10;
const SHOWN_BYTES: usize = 16;

const STRANGERS: [(&[&[u8]], &str, &str); 6] = [
    (
        &[b"GET ", b"POST", b"PUT ", b"HEAD", b"OPTI", b"DELE", b"PRI "],
        "HTTP",
        "send HTTP requests to the admin port, and WebSocket to a ws:// listener",
    ),
    (&[b"\x16\x03"], "TLS", "connect with tcp:// in place of ssl://"),
    (&[b"AMQP"], "AMQP", "connect to an amqp:// or an auto:// listener"),
    (&[b"ARTE"], "Artemis Core", "add CORE to the listener's protocols"),
    (&[b"CONN", b"STOM"], "STOMP", "connect to a stomp:// or an auto:// listener"),
    (&[b"\x10"], "MQTT", "connect to an mqtt:// or an auto:// listener"),
];

/// Returns false while there are too few bytes to be sure. A stranger is known by its first five.
pub(super) fn recognize(input: &[u8]) -> Result<bool, Fault> {
    let Some(length) = declared_length(input) else { return Ok(false) };
    for (starts, protocol, advice) in STRANGERS {
        if starts.iter().any(|start| input.starts_with(start)) {
            return Err(Fault::OtherProtocol { protocol, advice });
        }
    }
    let mut expected = [WireFormatInfo::CODE].into_iter().chain(WireFormatInfo::MAGIC);
    if !input[4..].iter().zip(&mut expected).all(|(found, expected)| *found == expected) {
        let shown = &input[..input.len().min(SHOWN_BYTES)];
        return Err(Fault::NotOpenWire(shown.escape_ascii().to_string()));
    }
    if length > MAX_FIRST_FRAME_BYTES {
        return Err(Fault::EarlyFrameTooLarge { length, limit: MAX_FIRST_FRAME_BYTES });
    }
    Ok(expected.next().is_none())
}

/// `None` until the frame is whole.
pub(super) fn read(input: &mut BytesMut, own: &WireSettings) -> Result<Option<Agreement>, Fault> {
    recognize(input)?;
    let peer: Option<WireFormatInfo> = Decoder::new(Format::STANDALONE).next(input)?;
    Ok(peer.map(|peer| peer.agree(own)).transpose()?)
}
