//! Why a connection ends. "It" is the peer.

use std::io;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Ending {
    /// The local side has closed, and nothing that matters is still on its way.
    #[error("the connection is closed")]
    Finished,

    #[error("it closed the connection")]
    Closed,

    #[error("it closed the connection, saying \"{0}\"")]
    Dismissed(String),

    #[error("it no longer knows this connection, and may have restarted; connect again")]
    Forgotten,

    #[error(
        "it answered nothing for {0} ms; check that it runs and that the network carries UDP, or \
         raise wireFormat.maxInactivityDuration"
    )]
    Silent(u128),

    #[error(
        "it sends commands but answers no probe, like the Java client under failover:, which \
         cannot notice a loss; use udp:// without failover:, or use tcp://"
    )]
    Unreliable,

    #[error(
        "it has not received datagram {number} after {ms} ms of resending; check the network, \
         lower datagramSize, or use tcp://"
    )]
    Undelivered { number: i32, ms: u128 },

    #[error(
        "its datagram {0} is lost, and it did not send it again; send less at a time, raise the \
         receiver's receiveBufferSize and net.core.rmem_max, or use tcp://"
    )]
    Lost(i32),

    #[error(
        "it sent more than could be handled, and {0} bytes of it were waiting; send \
         synchronously, set jms.producerWindowSize, or use tcp://"
    )]
    Overrun(usize),

    #[error("it has sent more than {0} bytes without logging in; check the client")]
    NoLogin(usize),

    #[error(
        "it declared a frame of {length} bytes, and the limit is {limit}; send smaller \
         messages, or raise wireFormat.maxFrameSize"
    )]
    FrameTooLarge { length: usize, limit: usize },

    #[error(
        "it sent several large frames at once, and their parts cannot be told apart; give each \
         thread that sends large messages its own connection, or use tcp://"
    )]
    Entangled,

    #[error("it sent {0}, which is not OpenWire over UDP; check its protocol and port")]
    Malformed(&'static str),

    #[error(
        "it speaks OpenWire version {theirs} and not {own}, and UDP negotiates nothing; set the \
         same wireFormat.version on both sides"
    )]
    OtherVersion { theirs: i32, own: u8 },

    #[error("it has left {0} requests unanswered; check the broker")]
    Unanswered(usize),

    #[error("the connection has used up its datagram numbers; connect again")]
    Exhausted,
}

impl Ending {
    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::Finished | Self::Closed)
    }
}

impl From<Ending> for io::Error {
    fn from(ending: Ending) -> Self {
        use Ending::*;
        let kind = match ending {
            Silent(_) | Unreliable | Undelivered { .. } | Lost(_) => io::ErrorKind::TimedOut,
            Closed | Dismissed(_) | Forgotten => io::ErrorKind::ConnectionReset,
            FrameTooLarge { .. } | Entangled | Malformed(_) | OtherVersion { .. } => {
                io::ErrorKind::InvalidData
            }
            Finished | Overrun(_) | NoLogin(_) | Unanswered(_) | Exhausted => {
                io::ErrorKind::ConnectionAborted
            }
        };
        Self::new(kind, ending)
    }
}
