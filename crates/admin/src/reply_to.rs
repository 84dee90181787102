//! Where the reply to an operator's message is to go.

use ferrymq_message::{Destination, Target};

/// Reads what [`Target::to_uri`] writes. Anything else is the name of a queue.
pub(crate) fn parse(text: &str) -> Target {
    let (destination, is_temporary) = match text.split_once("://") {
        Some(("queue", name)) => (Destination::anycast(name), false),
        Some(("topic", name)) => (Destination::multicast(name), false),
        Some(("temp-queue", name)) => (Destination::anycast(name), true),
        Some(("temp-topic", name)) => (Destination::multicast(name), true),
        _ => (Destination::anycast(text), false),
    };
    Target { destination, is_temporary }
}
