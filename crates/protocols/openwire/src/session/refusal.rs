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

    /// In answer to a transaction manager.
    #[error("{0}, xaErrorCode:{code}", code = xa_code(.0))]
    Xa(BrokerError),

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

    #[error("advisories are not kept for a durable subscription; use an ordinary consumer")]
    DurableAdvisories,

    #[error(
        "a consumer's list of destinations must be all queues or all topics, none of them \
         temporary; use one consumer for each"
    )]
    MixedSources,

    #[error("a command of type {0} is not one that a client sends; check the client library")]
    UnexpectedCommand(u8),

    #[error("the {what} {value} is unknown; check the client library")]
    UnknownCode { what: &'static str, value: i8 },

    #[error(
        "the acknowledgement names a message that is not in flight to this consumer; after a \
         reconnection, that message is delivered again"
    )]
    UnmatchedAck,

    #[error(
        "the acknowledgement counts {counted} message(s), and its range holds {found}; check the client library"
    )]
    MiscountedAck { counted: i32, found: u64 },

    #[error("the transaction has not been begun on this connection, or has already ended")]
    UnknownTransaction,
}

/// The Java client reads it from the end of the exception's message.
fn xa_code(error: &BrokerError) -> i32 {
    const XA_RBROLLBACK: i32 = 100;
    const XAER_RMERR: i32 = -3;
    const XAER_NOTA: i32 = -4;
    const XAER_PROTO: i32 = -6;
    // A manager tries again after it, and takes the outcome for neither of the two.
    const XAER_RMFAIL: i32 = -7;
    match error {
        _ if error.is_of_security() => XAER_RMFAIL,
        BrokerError::RolledBack(_) | BrokerError::DuplicateId(_) => XA_RBROLLBACK,
        BrokerError::UnknownBranch(_) => XAER_NOTA,
        BrokerError::NotPrepared(_) => XAER_PROTO,
        _ => XAER_RMERR,
    }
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
            Self::Broker(cause) if cause.is_of_security() => "java.lang.SecurityException",
            Self::Broker(ClientIdInUse { .. }) => "javax.jms.InvalidClientIDException",
            Self::BadSelector(_) => "javax.jms.InvalidSelectorException",
            Self::Broker(
                EmptyName | NameTooLong { .. } | TooManySources { .. } | UnknownSubscription(_),
            )
            | Self::Broker(ForeignTemporary(_) | NoSuchAddress(_) | NoSuchQueue(_))
            | Self::Broker(WrongRoutingType(_))
            | Self::TooManyParts(_)
            | Self::MixedSources
            | Self::DurableWithoutTopic => "javax.jms.InvalidDestinationException",
            Self::Broker(
                TooMany { .. }
                | OverQuota { .. }
                | TooManyAddresses { .. }
                | TooManySubscriptions { .. },
            )
            | Self::Broker(TransactionTooLarge { .. } | NoRoomToBrowse(_) | NoRoom { .. })
            | Self::Broker(BodyTooLarge { .. } | NoRoomForBody { .. } | BodyBlocksConsumers)
            | Self::Broker(TransactionFillsStore { .. })
            | Self::Broker(TooManyBranches { .. } | TooManyJobs { .. } | TooMuchRetained { .. }) => {
                "javax.jms.ResourceAllocationException"
            }
            Self::Broker(NotAnInteger { .. } | TooManyRepeats { .. } | BadCron(_))
            | Self::Broker(CronNeverMatches | BadJobRequest(_)) => {
                "javax.jms.MessageFormatException"
            }
            Self::Broker(RolledBack(_) | DuplicateId(_)) => {
                "javax.jms.TransactionRolledBackException"
            }
            Self::Xa(_) => "javax.transaction.xa.XAException",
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
