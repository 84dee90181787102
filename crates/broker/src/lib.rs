//! Addresses, queues, consumers and transactions. Internal: its API may change in any release.
//!
//! A protocol session holds a [`Client`], calls it, and reads its answers as [`Notice`]s. This
//! crate knows no socket, file or wire format, and starts no thread.
//!
//! Locks are taken in the order: address table, an address's bindings, sequencer, one queue,
//! a mailbox. The store is called with no queue locked.

mod address;
mod broker;
mod budget;
mod client;
mod dead_letter;
mod effects;
mod error;
mod identity;
mod mailbox;
mod publish;
mod queue;
mod settings;
#[cfg(test)]
mod tests;
mod transaction;

pub use address::Route;
pub use broker::{Broker, OnHalt};
pub use budget::{Charge, HeldMessage};
pub use client::{Client, Rollback};
pub use error::BrokerError;
pub use ferrymq_store::TransactionId;
pub use mailbox::{Delivery, Notice, Ticket};
pub use queue::{ConsumerId, Credit, DeliveryTag, Outcome, QueueStats};
pub use settings::BrokerSettings;
