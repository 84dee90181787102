//! What the peer is told has gone wrong, in AMQP's conditions (section 2.8.15 and on).

use std::fmt::{self, Display};

use ferrymq_broker::BrokerError;
use ferrymq_protocol::Halted;
use ferrymq_selector::SelectorError;
use ferrymq_uri::safe_text::{escape, shorten};

use crate::codec::{Compound, DecodeError, Encoded, Error, Field, FramingError, Symbol, code};

pub(super) const DECODE_ERROR: &str = "amqp:decode-error";
pub(super) const FRAMING_ERROR: &str = "amqp:connection:framing-error";
pub(super) const FORCED: &str = "amqp:connection:forced";
pub(super) const FRAME_TOO_SMALL: &str = "amqp:frame-size-too-small";
pub(super) const HANDLE_IN_USE: &str = "amqp:session:handle-in-use";
pub(super) const ILLEGAL_STATE: &str = "amqp:illegal-state";
pub(super) const INTERNAL_ERROR: &str = "amqp:internal-error";
pub(super) const INVALID_FIELD: &str = "amqp:invalid-field";
pub(super) const LIMIT_EXCEEDED: &str = "amqp:resource-limit-exceeded";
pub(super) const MESSAGE_TOO_LARGE: &str = "amqp:link:message-size-exceeded";
pub(super) const NO_CREDIT: &str = "amqp:link:transfer-limit-exceeded";
pub(super) const NOT_ALLOWED: &str = "amqp:not-allowed";
pub(super) const NOT_FOUND: &str = "amqp:not-found";
pub(super) const NOT_IMPLEMENTED: &str = "amqp:not-implemented";
pub(super) const RESOURCE_DELETED: &str = "amqp:resource-deleted";
pub(super) const RESOURCE_LOCKED: &str = "amqp:resource-locked";
pub(super) const ROLLED_BACK: &str = "amqp:transaction:rollback";
pub(super) const UNATTACHED_HANDLE: &str = "amqp:session:unattached-handle";
pub(super) const UNAUTHORIZED: &str = "amqp:unauthorized-access";
pub(super) const UNKNOWN_TRANSACTION: &str = "amqp:transaction:unknown-id";
pub(super) const WINDOW_VIOLATION: &str = "amqp:session:window-violation";
/// It is sent as [`INVALID_FIELD`], with the field's name.
pub(super) const CONTAINER_ID_IN_USE: &str = "container-id";
/// It is never sent: after a halt, any answer could pass for a rollback.
const HALTED: &str = "";
/// With the rest of its frame, it fits the smallest that a peer may ask for.
const MAX_DESCRIPTION_BYTES: usize = 360;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Problem {
    pub condition: &'static str,
    description: Box<str>,
}

impl Problem {
    #[cold]
    pub fn new(condition: &'static str, description: impl Display) -> Self {
        Self { condition, description: description.to_string().into() }
    }

    /// What has to pass before the peer is told of it.
    pub fn check_can_be_told(&self) -> Result<(), Halted> {
        if self.is_halt() { Err(Halted) } else { Ok(()) }
    }

    pub fn is_halt(&self) -> bool {
        self.condition == HALTED
    }

    pub fn with_error<T>(&self, take: impl FnOnce(Error<'_>) -> T) -> T {
        let (mut condition, mut info) = (self.condition, Vec::new());
        if condition == CONTAINER_ID_IN_USE {
            let mut map = Compound::new(&mut info, code::MAP_8);
            map.put(&Symbol("invalid-field"));
            map.put(&Symbol(std::mem::replace(&mut condition, INVALID_FIELD)));
            map.end();
        }
        let end = self.description.floor_char_boundary(MAX_DESCRIPTION_BYTES);
        let description = Field::to_vec(&&self.description[..end]);
        take(Error {
            condition: Some(Symbol(condition)),
            description: Encoded::of(&description),
            info: Encoded::of(&info),
        })
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// What a peer has said, made safe for a log.
pub(super) fn shown(text: &str) -> String {
    escape(&shorten(text))
}

pub(super) fn describe(error: Option<Error<'_>>) -> String {
    let Some(Error { condition, description, .. }) = error else { return "no cause".into() };
    let description = description.text().unwrap_or_default();
    let description = &description[..description.floor_char_boundary(MAX_DESCRIPTION_BYTES)];
    format!("{} ({})", escape(description), shown(condition.unwrap_or_default().0))
}

impl From<Halted> for Problem {
    fn from(halted: Halted) -> Self {
        Self::new(HALTED, halted)
    }
}

impl From<DecodeError> for Problem {
    fn from(cause: DecodeError) -> Self {
        Self::new(
            DECODE_ERROR,
            format_args!("it is malformed: {cause}; check the client's encoder"),
        )
    }
}

impl From<FramingError> for Problem {
    fn from(cause: FramingError) -> Self {
        Self::new(FRAMING_ERROR, cause)
    }
}

impl From<SelectorError> for Problem {
    fn from(cause: SelectorError) -> Self {
        Self::new(INVALID_FIELD, cause)
    }
}

impl From<BrokerError> for Problem {
    fn from(cause: BrokerError) -> Self {
        use BrokerError::*;
        let condition = match cause {
            Halted => HALTED,
            NoSuchTemporary(_) | UnknownSubscription(_) | UnknownSharedSubscription(_) => NOT_FOUND,
            NoSuchAddress(_) | NoSuchQueue(_) | WrongRoutingType(_) => NOT_FOUND,
            ForeignTemporary(_) => UNAUTHORIZED,
            _ if cause.is_of_security() => UNAUTHORIZED,
            SubscriptionInUse(_) | SharedSubscriptionDiffers(_) | HasConsumers(_) => {
                RESOURCE_LOCKED
            }
            RolledBack(_) | DuplicateId(_) => ROLLED_BACK,
            UnknownTransaction => UNKNOWN_TRANSACTION,
            BodyTooLarge { .. } => MESSAGE_TOO_LARGE,
            BodyIncomplete { .. } => INTERNAL_ERROR,
            TooManyAddresses { .. }
            | TooMany { .. }
            | LoginsBusy
            | OverQuota { .. }
            | TransactionTooLarge { .. }
            | TransactionFillsStore { .. }
            | NoRoom { .. }
            | NoRoomForBody { .. }
            | NoRoomToBrowse(_)
            | BodyBlocksConsumers
            | TooManyConsumers { .. }
            | TooManyJobs { .. }
            | TooMuchRetained { .. }
            | TooManySubscriptions { .. } => LIMIT_EXCEEDED,
            _ => INVALID_FIELD,
        };
        Self::new(condition, cause)
    }
}
