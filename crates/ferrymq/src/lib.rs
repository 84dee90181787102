//! A message broker for Apache ActiveMQ's clients, to run inside your program or test.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use ferrymq::Broker;
//! use ferrymq::client::{Destination, Message};
//!
//! let broker = Broker::builder().persistent(false).connector("tcp://127.0.0.1:0").start().await?;
//! println!("clients connect to {}", broker.url());
//!
//! let session = broker.connect().await?.session().await?;
//! session.send(Destination::queue("orders"), Message::text("two anchors")).await?;
//! assert_eq!(broker.statistics().await?.queue("orders").unwrap().messages, 1);
//! broker.stop().await?;
//! # Ok(()) }
//! ```
//!
//! A broker has threads of its own, and logs through `tracing`, in a span that holds its name.

#![deny(missing_docs)]

mod admin_port;
mod broker;
mod builder;
mod destinations_file;
mod directories;
mod error;
mod failover;
mod in_process;
mod listening;
mod operators;
pub mod plugin;
mod protocols;
mod registry;
mod reload;
mod running;
mod security;
mod signals;
mod statistics;
mod storage;
mod store;
mod supervisor;
mod watchdog;

pub use broker::Broker;
pub use builder::{Builder, WhenFull};
pub use error::{Error, ErrorKind};
pub use failover::Role;
/// The client, in the version that this broker was built with.
pub use ferrymq_client as client;
pub use in_process::connection_factory;
pub use reload::Reloaded;
pub use running::Connector;
pub use statistics::{DestinationKind, DestinationStatistics, PluginStatistics, Statistics};
pub use store::{Database, Journal, Store, Syncing};
