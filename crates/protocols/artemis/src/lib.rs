//! Core, the protocol of Artemis's own clients. Internal: its API may change in any release.
//!
//! This crate has the codec, the stored form of a message, and the broker's side of a connection.
//! It knows no socket and no other protocol.

mod bodies;
mod codec;
mod conversion;
mod editing;
mod envelope;
mod format;
mod keys;
mod management;
mod pair;
mod session;
mod settings;

pub use format::CoreFormat;
pub use management::{bean_attributes, bean_operations, call_bean, start_management};
pub use pair::{Pair, PublicAddress};
pub use session::Endpoint;
pub use settings::CoreSettings;
