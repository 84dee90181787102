//! What can be wrong with a store or a setting.

use std::fmt::Display;
use std::path::Path;

use ferrymq_uri::safe_text::escape;

/// The thing, the cause and the fix. It never holds a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TlsError(String);

impl TlsError {
    pub(crate) fn new(message: impl Display) -> Self {
        Self(escape(&message.to_string()))
    }

    /// `kind` is as in "key store".
    pub(crate) fn in_file(kind: &str, path: &Path, flaw: Flaw) -> Self {
        Self::new(format_args!("the {kind} {} {flaw}", path.display()))
    }
}

/// It follows the name of a file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("is damaged or cut short; copy or export it again")]
    Damaged,
    #[error("does not open with the password given, or is damaged; check its password")]
    WrongPassword,
    #[error("needs a password, and none is given; set it")]
    NoPassword,
    #[error("{0}")]
    Other(String),
}

impl Flaw {
    pub fn other(text: impl Into<String>) -> Self {
        Self::Other(text.into())
    }

    pub fn locked(password: Option<&str>) -> Self {
        if password.is_some() { Self::WrongPassword } else { Self::NoPassword }
    }
}

pub(crate) type Parsed<T> = Result<T, Flaw>;
