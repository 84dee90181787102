//! Rules that take a message to more destinations than the one it was sent to, or to others.

use ferrymq_message::{Destination, RoutingType};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RoutingRule {
    VirtualTopic(VirtualTopic),
    Composite(Composite),
    Mirror(Mirror),
    Divert(Divert),
}

/// What is sent to an address, of either routing type, goes to another too or instead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Divert {
    /// It may have the wildcards of a queue's address.
    pub address: String,
    /// Each gets a copy. There is at least one.
    pub to: Vec<String>,
    /// The inclusive diverts of an address that agree in it take its messages in turn.
    pub routing_name: Option<String>,
    /// One that parses.
    pub filter: Option<String>,
    /// What it takes reaches neither the address's queues nor its other, inclusive diverts.
    pub is_exclusive: bool,
    pub routing: DivertRouting,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DivertRouting {
    /// Each type that the new address has.
    Any,
    /// The type that the message was sent with.
    Same,
    Only(RoutingType),
}

/// A queue named `prefix`, a topic and `suffix` gets what is sent to that topic.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VirtualTopic {
    /// One name, which may have wildcards.
    pub topics: String,
    /// In these, `*` is any one word. They are not both empty.
    pub prefix: String,
    pub suffix: String,
    /// The queue gets only what one of its present consumers selects.
    pub is_selector_aware: bool,
    /// Whether consumers see the queue as the message's destination, and not the topic.
    pub renames: bool,
    /// A full queue, whose producers would fail, misses the message, and the others get it.
    pub skips_full_queues: bool,
}

impl Default for VirtualTopic {
    fn default() -> Self {
        Self {
            topics: "VirtualTopic.>".to_owned(),
            prefix: "Consumer.*.".to_owned(),
            suffix: String::new(),
            is_selector_aware: false,
            renames: true,
            skips_full_queues: false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Composite {
    /// Its name may have wildcards.
    pub from: Destination,
    pub forwards: Vec<Forward>,
    pub keeps: Keeps,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Forward {
    pub to: Destination,
    /// One that parses.
    pub selector: Option<String>,
}

/// What a composite destination also gets itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keeps {
    Nothing,
    Everything,
    WhatIsNotForwarded,
}

/// What is sent to a queue also goes to the topic named `prefix`, the queue and `suffix`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mirror {
    pub prefix: String,
    pub suffix: String,
    pub includes_temporary: bool,
}

impl Default for Mirror {
    fn default() -> Self {
        let prefix = "VirtualTopic.Mirror.".to_owned();
        Self { prefix, suffix: String::new(), includes_temporary: false }
    }
}
