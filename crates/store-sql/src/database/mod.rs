//! All that differs between the engines. It knows tables, and nothing of messages.

pub mod changes;
mod commit;
mod connection;
mod dialect;
mod fault;
mod marks;
pub mod schema;
mod session;
pub mod tables;

pub use commit::Stamp;
pub use connection::{Cancel, Connection, Row};
pub use dialect::{Cell, Dialect};
pub use fault::Fault;
pub use marks::Mark;
pub use session::warn_unless_durable;
