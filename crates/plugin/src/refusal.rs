//! How a hook says no, and how it says that it is broken.
//!
//! Neither type is an [`Error`], so that `?` can turn any error into one.

use std::error::Error;
use std::fmt;

/// A hook's no. The client gets its protocol's error, with the reason.
///
/// `?` makes one of any error or [`Failure`]. The client is then only told that the plugin has failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    reason: String,
    is_failure: bool,
}

impl Refusal {
    /// The client is shown the first 1,024 bytes of `reason`.
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), is_failure: false }
    }

    /// Why it refuses, or the cause of its failure.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Whether it was made of a [`Failure`] or an error.
    pub fn is_failure(&self) -> bool {
        self.is_failure
    }
}

/// A hook could not do its work. The broker counts that and logs the cause, which no client sees.
///
/// `?` makes one of any error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    cause: String,
}

impl Failure {
    /// The log gets the first 1,024 bytes of `cause`.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into() }
    }

    /// What went wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self { reason: failure.cause, is_failure: true }
    }
}

impl<E: Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}

impl<E: Error> From<E> for Refusal {
    fn from(error: E) -> Self {
        Failure::from(error).into()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}
