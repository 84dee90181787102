//! What ends a connection. Each completes the log line "closed the connection from <peer>: ".

use std::io;

use ferrymq_broker::BrokerError;
use ferrymq_protocol::{NoLogin, NotReading, Stalled};

use crate::codec::DecodeError;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it speaks {protocol}, and this port speaks OpenWire; {advice}")]
    OtherProtocol { protocol: &'static str, advice: &'static str },

    #[error(
        "it does not speak OpenWire: its first bytes are \"{0}\"; check the client's protocol \
         and port"
    )]
    NotOpenWire(String),

    #[error("it did not start an OpenWire handshake within {0} ms; check the client's protocol")]
    NoHandshake(u64),

    #[error(
        "it sent nothing for {0} ms, not even a keep-alive; check the client and the network, \
         or raise wireFormat.maxInactivityDuration on both sides"
    )]
    Inactive(u64),

    #[error(
        "it declared a frame of {length} bytes, and the limit is {limit}; send smaller \
         messages, or raise the connector's wireFormat.maxFrameSize"
    )]
    FrameTooLarge { length: u32, limit: u32 },

    #[error(
        "it declared a frame of {length} bytes before it had connected, when the limit is \
         {limit}; check the client's protocol"
    )]
    EarlyFrameTooLarge { length: u32, limit: u32 },

    #[error(transparent)]
    Stalled(#[from] Stalled),

    #[error("it sent a malformed frame: {0}; check the client library")]
    Malformed(#[from] DecodeError),

    #[error("it hung up in the middle of a frame, after {0} bytes of it, which were discarded")]
    Truncated(usize),

    #[error("the client went away without closing it ({0}); what it held will be redelivered")]
    Abandoned(String),

    #[error(transparent)]
    NotReading(#[from] NotReading),

    #[error("one of its consumers is too slow, and the policy says to close the connection")]
    TooSlow,

    #[error("an operator has asked for that")]
    Dismissed,

    #[error(transparent)]
    NoLogin(#[from] NoLogin),

    #[error(transparent)]
    Revoked(BrokerError),

    #[error("the same client has connected again")]
    Replaced,

    #[error("it is a broker, and networks of brokers are not supported yet")]
    Network,

    #[error(
        "it was due a blob message, which its OpenWire version {0} cannot carry; use version 3 \
         or later"
    )]
    BlobTooNew(u8),

    #[error("a stored message for it cannot be read ({0}); it stays in its queue")]
    Unreadable(DecodeError),

    #[error(
        "it was due a message with a body of {0} bytes, which no OpenWire frame can carry; \
         consume it by the protocol that sent it"
    )]
    BodyTooLarge(u64),

    #[error("it was due a message that cannot be read: {0}")]
    Download(BrokerError),

    #[error("the broker has stopped because its store failed")]
    Halted,
}

impl Fault {
    pub(super) fn of_download(cause: BrokerError) -> Self {
        if matches!(cause, BrokerError::Halted) { Self::Halted } else { Self::Download(cause) }
    }

    pub(super) fn abandoned(cause: Option<io::Error>) -> Self {
        Self::Abandoned(cause.map_or("end of stream".into(), |cause| cause.to_string()))
    }
}
