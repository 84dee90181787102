//! Why a connection is closed. Each completes "closed the connection from <peer>: ".

use std::time::Duration;

use ferrymq_broker::BrokerError;
use ferrymq_protocol::{NotReading, Stalled};

use super::refusal::Refusal;
use crate::codec::DecodeError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(transparent)]
    Malformed(#[from] DecodeError),

    #[error("the first frame is not CONNECT or STOMP; connect first")]
    NotConnected,

    #[error("CONNECT came a second time; use one socket for each connection")]
    AlreadyConnected,

    #[error(
        "no CONNECT frame came within {} ms; end it with an empty line and a NUL byte, or raise \
         connectAttemptTimeout",
        .0.as_millis()
    )]
    NoConnect(Duration),

    #[error("accept-version names no version that the broker speaks; offer 1.0, 1.1 or 1.2")]
    NoCommonVersion,

    #[error("heart-beat is not two periods in milliseconds; write it as in 10000,10000")]
    BadHeartBeat,

    #[error(transparent)]
    Refused(Refusal),

    #[error(
        "nothing came for {} ms; send heart-beats in time, or raise hbGracePeriodMultiplier or \
         connectionTtl",
        .0.as_millis()
    )]
    Silent(Duration),

    #[error(
        "a frame has not ended within {} s; end it with a NUL byte, and check its content-length",
        .0.as_secs()
    )]
    Unfinished(Duration),

    #[error(transparent)]
    Stalled(#[from] Stalled),

    #[error(transparent)]
    NotReading(#[from] NotReading),

    #[error("its consumer is too slow for the destination's policy; acknowledge sooner")]
    TooSlow,

    #[error("an operator has asked for that")]
    Dismissed,

    #[error("another connection has taken over its client id")]
    Replaced,

    #[error("it ended in the middle of a frame, which was dropped")]
    Truncated,

    #[error("a stored message is damaged; check the store with `ferrymq data`")]
    Unreadable,

    #[error("a large message cannot be delivered, because {0}")]
    Download(BrokerError),

    #[error("the broker has stopped because its store failed")]
    Halted,
}

impl Fault {
    pub fn of_download(cause: BrokerError) -> Self {
        if matches!(cause, BrokerError::Halted) { Self::Halted } else { Self::Download(cause) }
    }

    /// Nothing may follow half a frame, and nothing is answered after a halt.
    pub fn can_be_told(&self) -> bool {
        !matches!(self, Self::Halted | Self::Download(_) | Self::NotReading(_))
    }
}
