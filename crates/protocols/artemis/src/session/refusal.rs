//! Why a request is refused, with the code from which the client chooses its exception's class.

use ferrymq_broker::{BrokerError, Quota};
use ferrymq_protocol::{Halted, Stalled};
use ferrymq_selector::SelectorError;

use crate::codec::version;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Broker(#[from] BrokerError),

    #[error(transparent)]
    Filter(#[from] SelectorError),

    #[error(
        "the client speaks version {0} of Core, and the oldest supported is {oldest}; use a client \
         of Artemis 2.0 or later",
        oldest = version::OLDEST
    )]
    TooOld(i32),

    #[error("the session has no consumer {0}: it has been closed")]
    NoConsumer(i64),

    #[error(
        "the consumer {consumer} has no unacknowledged message {message}: it has been \
         acknowledged, or has gone back to its queue"
    )]
    NoDelivery { consumer: i64, message: i64 },

    #[error("{0}; check the client")]
    OutOfOrder(&'static str),

    #[error("the message has no address; give its producer one, or name one in the send")]
    NoAddress,

    #[error("the message has a delivery delay, and the broker's scheduler is off; turn it on")]
    NoScheduler,

    #[error("the large message has been given up, because {} and the message's stream", Stalled)]
    StalledUpload,

    #[error(
        "another session has the metadata '{}' with the value '{}'; choose another",
        key.escape_debug(),
        value.escape_debug()
    )]
    MetadataInUse { key: String, value: String },

    #[error(
        "the shared queue '{}' exists with another {differs}; ask for the same, use another name, \
         or delete it first",
        name.escape_debug()
    )]
    SharedQueueDiffers { name: String, differs: &'static str },
}

impl From<Halted> for Refusal {
    fn from(_: Halted) -> Self {
        BrokerError::Halted.into()
    }
}

const ILLEGAL_STATE: i32 = 104;
const GENERIC: i32 = 999;

impl Refusal {
    pub fn code(&self) -> i32 {
        match self {
            Self::Broker(cause) => code_of(cause),
            Self::Filter(_) => 103,
            Self::TooOld(_) => 108,
            Self::NoScheduler | Self::StalledUpload => GENERIC,
            Self::NoAddress => 106,
            Self::MetadataInUse { .. } => 114,
            Self::SharedQueueDiffers { .. } => 116,
            Self::NoConsumer(_) | Self::NoDelivery { .. } | Self::OutOfOrder(_) => ILLEGAL_STATE,
        }
    }
}

fn code_of(error: &BrokerError) -> i32 {
    use BrokerError::*;
    match error {
        NoSuchQueue(_) | NoSuchTemporary(_) => 100,
        QueueExists(_) => 101,
        BadFilter(_) => 103,
        QueueHasConsumers(_) | HasConsumers(_) | SubscriptionInUse(_) | ForeignTemporary(_)
        | UnknownTransaction | AlreadyPrepared => ILLEGAL_STATE,
        _ if error.is_of_security() => 105,
        OverQuota { quota: Quota::Queues, .. } => 105,
        OverQuota { .. } => 112,
        NoSuchAddress(_) => 106,
        RolledBack(_) => 111,
        DuplicateId(_) => 113,
        ClientIdInUse { .. } => 114,
        AddressHasQueues(_) => 205,
        NoRoom { .. } | NoRoomForBody { .. } | BodyBlocksConsumers => 210,
        TooManyConsumers { .. } => 214,
        WrongRoutingType(_) => 215,
        BadQueue { .. } => 216,
        _ => GENERIC,
    }
}
