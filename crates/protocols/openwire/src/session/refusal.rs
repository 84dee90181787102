//! What fails one command and leaves the connection open.

use ferrymq_broker::BrokerError;
use ferrymq_message::{Destination, RoutingType};
use ferrymq_selector::SelectorError;

use super::Fault;
use crate::codec::{DecodeError, Throwable};

#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0} not supported yet by FerryMQ")]
    Unsupported(&'static str),

    #[error(transparent)]
    Broker(BrokerError),

    #[error("the connection has not been opened; send a ConnectionInfo first")]
    NotConnected,

    #[error("the command has no {0}; check the client library")]
    Missing(&'static str),

    #[error("the message's properties are malformed: {0}; check the client library")]
    BadProperties(DecodeError),

    #[error("the message's headers are too complex to store: {0}; check the client library")]
    TooComplex(DecodeError),

    #[error(transparent)]
    BadSelector(SelectorError),

    #[error("a composite destination has more than {0} parts; name fewer")]
    TooManyParts(usize),

    #[error("a durable subscription needs a topic that is not temporary")]
    DurableWithoutTopic,

    #[error("a command of type {0} is not one that a client sends; check the client library")]
    UnexpectedCommand(u8),

    #[error("the {what} {value} is unknown; check the client library")]
    UnknownCode { what: &'static str, value: i8 },

    #[error(
        "the acknowledgement names a message that is not in flight to this consumer; after a \
         reconnection, that message is delivered again"
    )]
    UnmatchedAck,

    #[error("transaction {0} has not been begun on this connection, or has already ended")]
    UnknownTransaction(i64),

    #[error("the transaction was rolled back, because part of it failed: {0}")]
    RolledBack(Box<Refusal>),
}

impl Refusal {
    /// Clients build the class that is named here, so it is never one that a peer has sent.
    /// The Jakarta client translates these names, and older ones know no others.
    pub fn throwable(&self) -> Throwable {
        use BrokerError::*;
        if let Self::Broker(NoSuchTemporary(Destination { address, routing })) = self {
            // This class makes a sentence of the name, and callers read the name back from it.
            let kind = if *routing == RoutingType::Anycast { "queue" } else { "topic" };
            let class = Some("org.apache.activemq.DestinationDoesNotExistException".into());
            return Throwable {
                class,
                message: Some(format!("temp-{kind}://{address}").as_str().into()),
            };
        }
        let class = match self {
            Self::Broker(ClientIdInUse { .. }) => "javax.jms.InvalidClientIDException",
            Self::BadSelector(_) => "javax.jms.InvalidSelectorException",
            Self::Broker(
                EmptyName | NameTooLong { .. } | TooManyTopics { .. } | UnknownSubscription(_),
            )
            | Self::Broker(ForeignTemporary(_))
            | Self::TooManyParts(_)
            | Self::DurableWithoutTopic => "javax.jms.InvalidDestinationException",
            Self::Broker(
                TooMany { .. } | TooManyAddresses { .. } | TooManySubscriptions { .. },
            )
            | Self::Broker(TransactionTooLarge { .. } | NoRoomToBrowse(_)) => {
                "javax.jms.ResourceAllocationException"
            }
            Self::RolledBack(_) => "javax.jms.TransactionRolledBackException",
            _ => "javax.jms.JMSException",
        };
        Throwable { class: Some(class.into()), message: Some(self.to_string().as_str().into()) }
    }
}

/// Why a command did not succeed.
pub(super) enum Failure {
    Refused(Refusal),
    Fatal(Fault),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<BrokerError> for Failure {
    fn from(error: BrokerError) -> Self {
        match error {
            // An exception would tell the client that nothing happened, which is not known.
            BrokerError::Halted => Self::Fatal(Fault::Halted),
            error => Self::Refused(Refusal::Broker(error)),
        }
    }
}
