//! The one error type, and how a broker's exceptions map to it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ferrymq_openwire::codec::{DecodeError, Text, Throwable};
use ferrymq_uri::UriError;
use ferrymq_uri::safe_text::escape;

/// The result of most of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Match on its [`kind`](Self::kind), and show it to people as it is.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: Arc<str>,
    xa_code: Option<i32>,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The URI, or one of its options, is malformed or not known.
    InvalidUri,
    /// A name, a header or a message cannot be sent as it is. Nothing was sent.
    InvalidArgument,
    /// The call does not fit the state of the session, such as a commit without a transaction.
    IllegalState,
    /// No broker could be reached.
    Connect,
    /// The connection broke, or the broker went silent. The connection has ended.
    ConnectionLost,
    /// The peer does not speak OpenWire, or broke its rules. The connection has ended.
    Protocol,
    /// A `failover:` connection broke while this was under way. The connection goes on.
    Interrupted,
    /// A time limit ran out. What was already sent may still take effect.
    Timeout,
    /// This handle, or one that it was made from, has been closed.
    Closed,
    /// A message arrived whose body or properties cannot be read. The consumer goes on.
    UnreadableMessage,
    /// The broker refused the credentials, or the user lacks a right.
    Security,
    /// Another connection has this client id.
    InvalidClientId,
    /// The broker cannot parse the selector.
    InvalidSelector,
    /// The destination or subscription does not exist, or may not be used in this way.
    InvalidDestination,
    /// The broker has no room, or one of its limits is reached.
    ResourceExhausted,
    /// The transaction did not commit, and none of its work took effect.
    TransactionRolledBack,
    /// The broker's answer is missing: all of the transaction took effect, or none of it.
    TransactionInDoubt,
    /// The broker refused for another reason.
    Refused,
}

impl Error {
    /// Which kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The XA error code, if the broker gave one: -4 is `XAER_NOTA`, for example.
    pub fn xa_code(&self) -> Option<i32> {
        self.xa_code
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string().into(), xa_code: None }
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn illegal_state(message: &str) -> Self {
        Self::new(ErrorKind::IllegalState, message)
    }

    pub(crate) fn closed(thing: &str) -> Self {
        Self::new(ErrorKind::Closed, format_args!("the {thing} has been closed"))
    }

    pub(crate) fn timeout(awaited: &str, limit: Duration, option: &str) -> Self {
        let limit_ms = limit.as_millis();
        Self::new(ErrorKind::Timeout, format_args!("no {awaited} within {limit_ms} ms ({option})"))
    }

    pub(crate) fn uri(cause: UriError) -> Self {
        Self::new(ErrorKind::InvalidUri, format_args!("the broker URI is refused: {cause}"))
    }

    pub(crate) fn malformed(cause: DecodeError) -> Self {
        Self::new(ErrorKind::Protocol, format_args!("the broker sent a malformed frame: {cause}"))
    }

    pub(crate) fn rolled_back(cause: impl fmt::Display) -> Self {
        let message = format_args!("the transaction was rolled back, so do it again: {cause}");
        Self::new(ErrorKind::TransactionRolledBack, message)
    }

    pub(crate) fn in_doubt(cause: &Self) -> Self {
        let message = format_args!(
            "the transaction is in doubt, so check its outcome before doing it again: {cause}"
        );
        Self::new(ErrorKind::TransactionInDoubt, message)
    }

    /// The class name only picks the kind.
    pub(crate) fn refusal(exception: Option<Throwable>) -> Self {
        let exception = exception.unwrap_or_default();
        let class = exception.class.as_ref().map(Text::decode).unwrap_or_default();
        let text = exception.message.as_ref().map(Text::decode).unwrap_or_default();
        let xa_code = text.rsplit_once("xaErrorCode:").and_then(|(_, it)| it.trim().parse().ok());
        let class = class.rsplit('.').next().unwrap_or_default();
        let kind = match class {
            _ if class.ends_with("SecurityException") => ErrorKind::Security,
            "InvalidClientIDException" => ErrorKind::InvalidClientId,
            "InvalidSelectorException" | "ActiveMQInvalidFilterExpressionException" => {
                ErrorKind::InvalidSelector
            }
            "InvalidDestinationException"
            | "DestinationDoesNotExistException"
            | "ActiveMQNonExistentQueueException" => ErrorKind::InvalidDestination,
            "ResourceAllocationException" => ErrorKind::ResourceExhausted,
            "TransactionRolledBackException" => ErrorKind::TransactionRolledBack,
            // From XA_RBBASE to XA_RBEND.
            _ if matches!(xa_code, Some(100..=107)) => ErrorKind::TransactionRolledBack,
            _ => ErrorKind::Refused,
        };
        let message = escape(&format!("the broker refused: {text} ({class})"));
        Self { kind, message: message.into(), xa_code }
    }

    /// The same kind of error, in other words.
    pub(crate) fn reworded(self, message: impl fmt::Display) -> Self {
        Self { message: message.to_string().into(), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Error {}

/// A string for one of OpenWire's fields, which would otherwise be cut.
pub(crate) fn checked_text(what: &str, text: &str) -> Result<Text> {
    const MAX_BYTES: usize = 16_000;
    if text.len() > MAX_BYTES {
        return Err(Error::invalid(format_args!(
            "the {what} is longer than {MAX_BYTES} bytes; shorten it"
        )));
    }
    Ok(text.into())
}

pub(crate) fn optional_text(what: &str, text: Option<&str>) -> Result<Option<Text>> {
    text.map(|text| checked_text(what, text)).transpose()
}
