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
mod filter;
mod identity;
mod mailbox;
mod pattern;
mod policy;
mod publish;
mod queue;
mod sequences;
mod settings;
#[cfg(test)]
mod tests;
mod timers;
mod transaction;

pub use address::Route;
pub use broker::{Broker, OnHalt};
pub use budget::{Charge, HeldMessage};
pub use client::{Client, ConsumerOptions, Outgoing, Rollback, Source};
pub use error::BrokerError;
pub use ferrymq_store::TransactionId;
pub use mailbox::{Delivery, Event, Notice, Ticket};
pub use pattern::is_pattern;
pub use policy::{DeadLetterPolicy, DeadLetterTarget, Policy, PolicyRule, Scope};
pub use queue::{ConsumerId, Credit, DeliveryTag, Outcome, QueueStats};
pub use sequences::Sequence;
pub use settings::BrokerSettings;
