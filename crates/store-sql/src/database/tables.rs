//! The tables as they are in the current version. No value is ever NULL.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Holds the bits of a `u64`.
    Number,
    /// Bytes that are short enough for an index.
    Key,
    Bytes,
    Text,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    pub name: &'static str,
    pub key: &'static [(&'static str, Kind)],
    pub values: &'static [(&'static str, Kind)],
}

use Kind::{Bytes, Key, Number, Text};

pub const MAX_KEY_BYTES: usize = 520;

pub const STATE: Table = Table {
    name: "state",
    key: &[("id", Number)],
    values: &[
        ("schema_version", Number),
        ("tenure", Number),
        ("term", Number),
        ("commit_number", Number),
        ("highest_id", Number),
        ("message_bytes", Number),
    ],
};

pub const LOCK: Table = Table {
    name: "lock",
    key: &[("id", Number)],
    values: &[
        ("tenure", Number),
        ("holder", Text),
        ("expires_at_ms", Number),
        ("asked_by", Number),
        ("asked_until_ms", Number),
    ],
};

pub const QUEUES: Table = Table {
    name: "queues",
    key: &[("queue_id", Number)],
    values: &[("queue_name", Text), ("destination", Text), ("is_topic", Number)],
};

pub const BACKLOGS: Table = Table {
    name: "backlogs",
    key: &[("queue_id", Number), ("priority", Number)],
    values: &[
        ("entry_count", Number),
        ("size_bytes", Number),
        ("from_position", Number),
        ("until_position", Number),
        ("earliest_expiry_ms", Number),
        ("is_deleted", Number),
    ],
};

pub const ENTRIES: Table = Table {
    name: "entries",
    key: &[
        ("transaction_id", Number),
        ("queue_id", Number),
        ("priority", Number),
        ("queue_position", Number),
    ],
    values: &[
        ("message_id", Number),
        ("size_bytes", Number),
        ("delivery_count", Number),
        ("expires_at_ms", Number),
        ("group_hash", Number),
        ("correlation_hash", Number),
        ("changes", Bytes),
    ],
};

pub const MESSAGES: Table = Table {
    name: "messages",
    key: &[("message_id", Number)],
    values: &[
        ("size_bytes", Number),
        ("part_count", Number),
        ("protocol_format", Number),
        ("is_durable", Number),
        ("priority", Number),
        ("expires_at_ms", Number),
        ("group_hash", Number),
        ("correlation_hash", Number),
        ("blob_id", Number),
        ("blob_bytes", Number),
        ("jms_message_id", Text),
        ("envelope", Bytes),
        ("properties", Bytes),
        ("body", Bytes),
    ],
};

/// For the messages that have more than one entry.
pub const SHARES: Table =
    Table { name: "shares", key: &[("message_id", Number)], values: &[("entry_count", Number)] };

pub const ROWS: Table = Table {
    name: "rows",
    key: &[("table_id", Number), ("row_key", Key)],
    values: &[("part_count", Number), ("row_value", Bytes)],
};

/// What is too large for one statement.
pub const PARTS: Table = Table {
    name: "parts",
    key: &[("owner_key", Key), ("part_number", Number)],
    values: &[("part_value", Bytes)],
};

/// Those that hold what the broker stores.
pub const CONTENTS: [&Table; 7] = [&QUEUES, &BACKLOGS, &ENTRIES, &MESSAGES, &SHARES, &ROWS, &PARTS];

impl Table {
    pub fn columns(&self) -> impl Iterator<Item = &'static (&'static str, Kind)> + use<> {
        self.key.iter().chain(self.values)
    }

    pub fn column_list(&self) -> String {
        list(self.columns().map(|(name, _)| name))
    }

    pub fn key_list(&self) -> String {
        list(self.key.iter().map(|(name, _)| name))
    }
}

pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(", ")
}
