//! What a plugin implements, and what its hooks are shown. All but [`host`] is public API, as
//! `ferrymq::plugin`.

#![deny(missing_docs)]

mod content;
mod destination;
mod hooks;
pub mod host;
mod message;
mod parties;
mod refusal;

pub use content::{Body, Value};
pub use destination::{Destination, Queue};
pub use hooks::{Hooks, Plugin};
pub use message::Message;
pub use parties::{Connection, Consumer, Session};
pub use refusal::{Failure, Refusal};
