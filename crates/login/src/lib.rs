//! Login modules, user files and password hashes. Internal: its API may change in any release.
//!
//! [`Logins`] is the broker's [`Authenticator`](ferrymq_broker::Authenticator). It runs a chain of
//! modules by the rules of JAAS, on threads of its own. It knows no protocol and no dialect of the
//! configuration.

mod backoff;
mod chain;
mod ciphers;
mod directory;
mod editing;
pub mod ldap;
mod logins;
mod password;
mod settings;
#[cfg(test)]
mod tests;
mod tokens;

pub use ciphers::Cipher;
pub use editing::Roll;
pub use logins::Logins;
pub use password::{hash_password, random_password};
pub use settings::*;
pub use tokens::{ANY_AUDIENCE, KeySource, ProviderSettings, TokenSettings, read_as_token_or_keys};

/// Why the users cannot be loaded, and the fix. It never holds a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);
