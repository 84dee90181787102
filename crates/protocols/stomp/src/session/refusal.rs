//! Why a well-formed frame is answered with ERROR. As in Classic, the connection stays open.

use ferrymq_broker::BrokerError;
use ferrymq_selector::SelectorError;
use ferrymq_uri::safe_text::{escape, shorten};

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Broker(#[from] BrokerError),

    #[error(transparent)]
    BadSelector(#[from] SelectorError),

    #[error("the frame has no {0} header; add one")]
    Missing(&'static str),

    #[error("the header {header} is not valid; give it {expected}")]
    Invalid { header: &'static str, expected: &'static str },

    #[error("{0} needs STOMP 1.1 or later; ask for that with accept-version")]
    TooOld(&'static str),

    #[error("the subscription '{0}' exists already; give each its own id")]
    SubscriptionExists(Shown),

    #[error("there is no subscription '{0}'; check its id")]
    UnknownSubscription(Shown),

    #[error(
        "no message '{0}' awaits acknowledgement; acknowledge each once, by its ack header in \
         STOMP 1.2 and otherwise by its message-id, and not with ack:auto"
    )]
    UnexpectedAck(Shown),

    #[error("the transaction '{0}' has begun already; end it, or use another name")]
    TransactionExists(Shown),

    #[error("there is no transaction '{0}'; send BEGIN first")]
    UnknownTransaction(Shown),

    #[error("a destination has more than {0} parts; use a wildcard")]
    TooManyParts(usize),

    /// With the cause and the fix.
    #[error("{0}")]
    Unsupported(&'static str),
}

/// A client's name for something, made safe for a log.
#[derive(Debug)]
pub(super) struct Shown(String);

impl Shown {
    pub fn new(name: &[u8]) -> Self {
        Self(escape(&shorten(&String::from_utf8_lossy(name))))
    }
}

impl std::fmt::Display for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// The value of a header, if it is there.
pub(super) fn number<T: std::str::FromStr>(
    header: &'static str,
    value: Option<&[u8]>,
) -> Result<Option<T>, Refusal> {
    let parse = |digits: &[u8]| str::from_utf8(digits.trim_ascii()).ok()?.parse().ok();
    let invalid = || Refusal::Invalid { header, expected: "a whole number within its range" };
    value.map(|digits| parse(digits).ok_or_else(invalid)).transpose()
}
