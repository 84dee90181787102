//! Why a connection or a request fails: a reason code of MQTT 5, and the cause in words.

use std::fmt;

use ferrymq_broker::BrokerError;
use ferrymq_protocol::{Halted, NotReading, Stalled};

/// Section 2.4 of MQTT 5.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Success = 0x00,
    NoSubscriptionExisted = 0x11,
    Unspecified = 0x80,
    Malformed = 0x81,
    ProtocolError = 0x82,
    ImplementationSpecific = 0x83,
    UnsupportedVersion = 0x84,
    ClientIdNotValid = 0x85,
    BadCredentials = 0x86,
    NotAuthorized = 0x87,
    BadAuthenticationMethod = 0x8c,
    KeepAliveTimeout = 0x8d,
    SessionTakenOver = 0x8e,
    FilterInvalid = 0x8f,
    TopicInvalid = 0x90,
    PacketIdNotFound = 0x92,
    AliasInvalid = 0x94,
    PacketTooLarge = 0x95,
    QuotaExceeded = 0x97,
    AdministrativeAction = 0x98,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fault {
    pub reason: Reason,
    /// The broker has said no, as against the listener.
    pub is_denial: bool,
    /// Its reason code alone would not tell the client why.
    pub is_of_plugin: bool,
    cause: Box<str>,
}

impl Fault {
    #[cold]
    pub fn new(reason: Reason, cause: impl fmt::Display) -> Self {
        Self { reason, is_denial: false, is_of_plugin: false, cause: cause.to_string().into() }
    }

    pub fn malformed(what: impl fmt::Display) -> Self {
        let cause = format_args!("it sent a malformed MQTT packet: {what}; check the client");
        Self::new(Reason::Malformed, cause)
    }

    pub fn breach(what: impl fmt::Display) -> Self {
        let cause = format_args!("it broke the rules of MQTT: {what}; check the client");
        Self::new(Reason::ProtocolError, cause)
    }

    /// What the client asked for may or may not have happened, so it must get no answer.
    pub fn is_outcome_unknown(&self) -> bool {
        self.reason == Reason::Unspecified
    }
}

impl From<BrokerError> for Fault {
    fn from(cause: BrokerError) -> Self {
        use BrokerError::*;
        let reason = match cause {
            Halted => Reason::Unspecified,
            LoginRefused => Reason::BadCredentials,
            _ if cause.is_of_security() => Reason::NotAuthorized,
            ClientIdInUse { .. } => Reason::ClientIdNotValid,
            EmptyName | NameTooLong { .. } | NoSuchAddress(_) | WrongRoutingType(_) => {
                Reason::TopicInvalid
            }
            NoRoom { .. }
            | TooMany { .. }
            | LoginsBusy
            | OverQuota { .. }
            | TooManyAddresses { .. }
            | TooManySessions { .. }
            | TooManySubscriptions { .. }
            | TooMuchRetained { .. }
            | TooMuchSessionState { .. } => Reason::QuotaExceeded,
            _ => Reason::ImplementationSpecific,
        };
        let is_of_plugin = matches!(cause, RefusedByPlugin(_) | PluginFailed(_));
        Self { is_denial: cause.is_of_security(), is_of_plugin, ..Self::new(reason, cause) }
    }
}

impl From<Halted> for Fault {
    fn from(cause: Halted) -> Self {
        Self::new(Reason::Unspecified, cause)
    }
}

impl From<Stalled> for Fault {
    fn from(cause: Stalled) -> Self {
        Self::new(Reason::QuotaExceeded, cause)
    }
}

impl From<NotReading> for Fault {
    fn from(cause: NotReading) -> Self {
        Self::new(Reason::QuotaExceeded, cause)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}
