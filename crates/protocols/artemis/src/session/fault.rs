//! Why a connection is closed. Each completes "closed the connection from <peer>: ".

use std::time::Duration;

use ferrymq_broker::BrokerError;
use ferrymq_protocol::{Halted, NoLogin, NotReading, Stalled};

use crate::codec::Malformed;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(
        "it did not start with ARTEMIS, and this port speaks Core; check the client's protocol and port"
    )]
    NoGreeting,

    #[error("its packet of type {kind} is malformed: {cause}; check the client")]
    Malformed { kind: i8, cause: Malformed },

    #[error("it sent something that is no packet: {0}; check the client")]
    NoPacket(Malformed),

    #[error(
        "it sent a packet of {size_bytes} bytes, and the limit is {limit_bytes}; lower the \
         client's minLargeMessageSize, or raise wireFormat.maxFrameSize"
    )]
    TooLarge { size_bytes: usize, limit_bytes: usize },

    #[error("it sent a packet of {0} bytes before it had a session; check the client")]
    TooLargeEarly(usize),

    #[error(
        "it wants to form a cluster or a federation, which is not supported yet; remove this \
         broker from its configuration"
    )]
    Cluster,

    #[error(
        "it sent nothing for {} ms; check the network, or raise the client's connectionTTL",
        .0.as_millis()
    )]
    Silent(Duration),

    #[error("it left in the middle of a packet")]
    Truncated,

    #[error("a send was refused, which a client before 2.7 would take for a success: {0}")]
    Unreportable(String),

    #[error("one of its consumers is too slow for the destination's policy")]
    TooSlow,

    #[error("an operator has asked for that")]
    Dismissed,

    #[error(transparent)]
    NoLogin(#[from] NoLogin),

    #[error(transparent)]
    Revoked(BrokerError),

    #[error("a large message could not be read: {0}")]
    Download(BrokerError),

    #[error(transparent)]
    Stalled(#[from] Stalled),

    #[error(transparent)]
    NotReading(#[from] NotReading),

    #[error(transparent)]
    Halted(#[from] Halted),
}
