//! Key stores, trust and TLS streams. Internal: its API may change in any release.
//!
//! It wraps a stream that it is handed, and opens no socket. The ciphers, the handshake and the
//! checks of a certificate chain are those of rustls and ring.

mod acceptor;
pub mod as_pem;
mod certificate;
mod connector;
mod der;
mod error;
mod explain;
mod guests;
mod identity;
mod name;
mod options;
mod public_keys;
mod renewing;
mod revocation;
mod settings;
mod stores;
mod stream;
#[cfg(test)]
mod tests;
mod trust;

pub use acceptor::{Accepted, Acceptor};
pub use connector::Connector;
pub use error::TlsError;
pub use public_keys::VerifyingKey;
pub use settings::{ClientAuth, Stores, TlsSettings, locate};
pub use stream::{Secured, Socket};

/// Whether a connection's first bytes begin a TLS handshake.
pub fn is_handshake(first_bytes: &[u8]) -> bool {
    first_bytes.starts_with(b"\x16\x03")
}

/// Runs each reader of files over `bytes`, for the fuzzer. Without a password no checksum stops it.
pub fn read_as_any_file(bytes: &[u8]) -> bool {
    let store = stores::parse(bytes, None).inspect(|contents| {
        contents.keys.iter().for_each(|key| drop(identity::open(key, None)));
    });
    store.is_ok()
        | revocation::parse(bytes).is_ok()
        | certificate::Certificate::parse(bytes).is_ok()
}
