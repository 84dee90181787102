//! Your own code in the broker's chain of plugins. Implement [`Plugin`], and give it to
//! [`Builder::plugin`](crate::Builder::plugin).
//!
//! ```
//! use ferrymq::plugin::{Connection, Destination, Hooks, Message, Plugin, Refusal};
//!
//! struct Signing;
//!
//! impl Plugin for Signing {
//!     fn name(&self) -> &str {
//!         "signing"
//!     }
//!
//!     fn hooks(&self) -> Hooks {
//!         Hooks::SEND
//!     }
//!
//!     fn message_sending(&self, sender: &Connection, message: &mut Message) -> Result<(), Refusal> {
//!         let user = sender.user().ok_or_else(|| Refusal::new("log in to send"))?;
//!         message.set_property("sent_by", user);
//!         Ok(())
//!     }
//! }
//!
//! let builder = ferrymq::Broker::builder().plugin(Signing);
//!
//! // A test needs no broker.
//! let mut message = Message::new(Destination::queue("orders"));
//! assert!(Signing.message_sending(&Connection::new(1), &mut message).is_err());
//! Signing.message_sending(&Connection::new(2).with_user("ann"), &mut message).unwrap();
//! assert_eq!(message.property("sent_by"), Some(&"ann".into()));
//! ```

pub use ferrymq_plugin::{
    Body, Connection, Consumer, Destination, Failure, Hooks, Message, Plugin, Queue, Refusal,
    Session, Value,
};
