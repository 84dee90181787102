//! An async client for FerryMQ, Apache ActiveMQ Classic and Artemis, over OpenWire. It runs on
//! tokio.
//!
//! ```no_run
//! use ferrymq_client::{Destination, Message};
//!
//! # async fn example() -> ferrymq_client::Result<()> {
//! let connection = ferrymq_client::connect("tcp://localhost:61616").await?;
//! let session = connection.session().await?;
//!
//! let producer = session.producer(Destination::queue("orders")).await?;
//! producer.send(Message::text("two anchors").with_property("count", 2)).await?;
//!
//! let mut consumer = session.consumer(Destination::queue("orders")).selector("count > 0").await?;
//! let message = consumer.receive().await?;
//! assert_eq!(message.as_text(), Some("two anchors"));
//!
//! connection.close().await
//! # }
//! ```
//!
//! A [`ConnectionFactory`] makes a [`Connection`], which has [`Session`]s, each with its
//! [`Producer`]s, [`Consumer`]s and [`Browser`]s.
//!
//! # Dropping and cancelling
//!
//! A handle keeps open what it was made from, and dropping it closes what it stands for, in the
//! background. Call [`Connection::close`] before the program ends, to wait for that.
//!
//! Any future may be dropped. A cancelled receive loses no message. A cancelled send or commit
//! has either not begun, or runs to its end.

#![deny(missing_docs)]

mod browser;
mod connection;
mod consumer;
mod destination;
mod driver;
mod engine;
mod error;
mod events;
mod factory;
mod membership;
mod message;
mod producer;
mod redelivery;
mod requestor;
mod session;
mod settings;
mod temporary;
mod xa;

pub use browser::{Browser, BrowserBuilder};
pub use connection::Connection;
pub use consumer::{Consumer, ConsumerBuilder};
pub use destination::Destination;
pub use error::{Error, ErrorKind, Result};
pub use events::{Event, Events};
pub use factory::{ConnectionFactory, connect};
pub use message::{Body, Message, MessageId, Value};
pub use producer::{Confirmation, Producer};
pub use redelivery::RedeliveryPolicy;
pub use requestor::Requestor;
pub use session::{Acknowledge, Session};
#[doc(hidden)]
pub use settings::{Dial, InProcess};
pub use temporary::TemporaryDestination;
pub use xa::{Vote, XaSession, Xid};
