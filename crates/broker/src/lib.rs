//! Addresses, queues, consumers and transactions. Internal: its API may change in any release.
//!
//! A protocol session holds a [`Client`], calls it, and reads its answers as [`Notice`]s. This
//! crate knows no socket, file or wire format, and starts no thread.
//!
//! Locks are taken in the order: observers, XA branches, scheduler, sessions, address table, an address's
//! bindings, sequencer, one queue, its consumers' pools, a mailbox. The store is called with no
//! queue locked.

mod address;
mod blobs;
mod broker;
mod budget;
mod client;
mod dead_letters;
mod duplicates;
mod effects;
mod error;
mod events;
mod filter;
mod identity;
mod mailbox;
mod management;
mod message_row;
mod pattern;
mod plugins;
mod publish;
mod queue;
mod reading;
mod reload;
mod requests;
mod room;
mod roster;
mod routing;
mod schedule;
mod security;
mod sequences;
mod sessions;
mod settings;
mod spool;
#[cfg(test)]
mod tests;
mod timers;
mod transaction;

pub use address::{
    AddressInfo, AddressSummary, Consumption, DestinationStats, Edge, Graph, Link, Node, QueueInfo,
    RETAINED_PROPERTY, Route, SubscriptionFigures, subscription_queue_name,
};
pub use address::{DestinationFigures, DurableName, Subscriber};
pub use blobs::{Download, MAX_BLOB_BYTES, Upload};
pub use broker::{Broker, OnHalt};
pub use budget::{Charge, HeldMessage};
pub use client::{
    Case, Client, ConsumerOptions, Desk, Foreign, Outgoing, Rollback, Source, SubscriptionTerms,
};
pub use dead_letters::DeadLetterMarks;
pub use duplicates::DUPLICATE_ID_PROPERTY;
pub use error::{BrokerError, StartError};
pub use events::{
    Change, Event, EventKind, EventKinds, MessageEvent, Observer, Outlet, Site, TransactionStep,
};
pub use ferrymq_store::TransactionId;
pub use filter::parse_filter;
pub use mailbox::{Delivery, Notice, Ticket};
pub use management::*;
pub use pattern::{is_pattern, overlap};
pub use plugins::{PluginCounts, Premises};
pub use queue::{ConsumerId, Credit, DeliveryTag, Outcome, QueueStats, Volume, Waits};
pub use reload::{Differences, ReloadCounts};
pub use room::Shortage;
pub use roster::{ConnectionFacts, ConsumerFacts, Label, ProducerFacts, ProducerId};
pub use schedule::{JobInfo, JobQuery, Schedule};
pub use security::{
    AUDIT, Audit, Authenticator, Credentials, Identity, LoginAnswer, Quoted, Verdicts,
};
pub use sequences::Sequence;
pub use sessions::{Holding, SessionTerms, Will};
pub use settings::*;
pub use transaction::{PreparedBranch, Resolution, Vote, Xid};
