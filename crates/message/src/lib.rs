//! FerryMQ's message model. Internal: its API may change in any release.
//!
//! A message is a small decoded header and the sender's own bytes. This crate knows no
//! protocol: it never looks inside those bytes.

mod blob;
mod destination;
mod format;
mod message;
mod neutral;
mod overlay;
mod revision;
mod value;

pub use blob::{BlobId, BlobRef, BlobWatch};
pub use destination::{Destination, RoutingType, Target};
pub use format::{Field, Format, Operand};
pub use message::{
    CorrelationHash, FormatTag, GroupHash, Header, Message, MessageId, Priority, Timestamp,
};
pub use neutral::{Body, Item, Neutral, Unconvertible};
pub use overlay::{Original, Overlay};
pub use revision::{Edit, MintedId, NewBody, Reply, Revision};
pub use value::Value;
