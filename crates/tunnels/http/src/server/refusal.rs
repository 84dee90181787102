//! Why a request is not served.

use std::io;

use hyper::StatusCode;

use crate::body::BodyError;
use crate::xml::XmlError;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "this port serves ActiveMQ's HTTP tunnel, which needs a clientID header of at most {0} \
         bytes; connect with an ActiveMQ client"
    )]
    NoChannelName(usize),

    #[error("the tunnel takes HEAD, OPTIONS, GET and POST; connect with an ActiveMQ client")]
    Method,

    #[error("a channel with this clientID is open already; choose another")]
    NameInUse,

    #[error(
        "the listener has no room for another connection; try later, or raise maximumConnections"
    )]
    Full,

    #[error("the channel is closed, and the broker's log may say why; connect again")]
    Closed,

    #[error("the answer to a poll may not have arrived, so the channel is closed; connect again")]
    AnswerLost,

    #[error("the request's body is refused: {0}")]
    Body(#[from] BodyError),

    #[error("the command is refused: {0}; check the client library")]
    Xml(#[from] XmlError),

    #[error("the broker's command cannot be passed on: {0}")]
    Frame(#[from] io::Error),
}

impl Refusal {
    /// Never 408, after which the Java client would only poll again.
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Method => StatusCode::METHOD_NOT_ALLOWED,
            Self::Full => StatusCode::SERVICE_UNAVAILABLE,
            Self::Closed | Self::AnswerLost => StatusCode::GONE,
            Self::Body(BodyError::TooLarge(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Frame(_) => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        }
    }
}
