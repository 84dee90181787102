//! Your own code in the broker's chain of plugins.

pub use ferrymq_plugin::{
    Body, Connection, Consumer, Destination, Failure, Hooks, Message, Plugin, Queue, Refusal,
    Session, Value,
};
