//! What ends a connection. Each completes the log line "closed the connection from <peer>: ".

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// With the HTTP status that answers it.
    #[error("its WebSocket handshake is refused: {1}")]
    Refused(&'static str, String),

    #[error("it did not finish a WebSocket handshake within {} s", .0.as_secs())]
    NoHandshake(Duration),

    #[error("it sent nothing for {} ms; send heart-beats, or raise websocket.maxIdleTime", .0.as_millis())]
    Idle(Duration),

    #[error("it broke the WebSocket protocol: {0}; check the client library")]
    Malformed(&'static str),

    #[error("it sent a text message that is not UTF-8; send such data in a binary message")]
    NotUtf8,

    #[error("it sent a text message, which its subprotocol forbids; send binary messages")]
    NotBinary,

    #[error("it sent a message of more than {1} bytes; send smaller ones, or raise websocket.{0}")]
    TooLarge(&'static str, u64),

    #[error("{0}")]
    Inner(String),
}

impl Fault {
    /// RFC 6455, section 7.4.1.
    pub(crate) fn close_code(&self) -> u16 {
        match self {
            Self::Idle(_) => 1001,
            Self::Malformed(_) => 1002,
            Self::NotBinary => 1003,
            Self::NotUtf8 => 1007,
            Self::TooLarge(..) => 1009,
            _ => 1008,
        }
    }
}
