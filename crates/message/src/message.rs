use std::num::{NonZeroU32, NonZeroU64};

use bytes::Bytes;

use crate::BlobRef;

/// Unique in a broker, positive, and increasing in order of arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageId(pub u64);

/// Wall-clock time in milliseconds. Never 0, which most protocols use for "no time".
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Timestamp(NonZeroU64);

impl Timestamp {
    pub const EARLIEST: Self = Self(NonZeroU64::MIN);

    pub fn from_unix_ms(unix_ms: u64) -> Option<Self> {
        NonZeroU64::new(unix_ms).map(Self)
    }

    pub fn unix_ms(self) -> u64 {
        self.0.get()
    }
}

/// From 0 to 9, the most urgent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Priority(u8);

impl Priority {
    pub const DEFAULT: Self = Self(4);
    pub const HIGHEST: Self = Self(9);

    pub fn clamped(level: i32) -> Self {
        Self(level.clamp(0, Self::HIGHEST.0.into()) as u8)
    }

    pub fn level(self) -> u8 {
        self.0
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// Stands for a message group's name in a queue's index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupHash(pub NonZeroU64);

impl GroupHash {
    /// 64-bit FNV-1a. The result is stored, so the function can never change.
    pub fn of(name: &[u8]) -> Self {
        let hash = name.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3)
        });
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }
}

/// Stands for a correlation id in a queue's index, so that a reply is found without reading others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CorrelationHash(pub NonZeroU32);

impl CorrelationHash {
    /// The two halves of its [`GroupHash`], folded together. It is stored too.
    pub fn of(id: &str) -> Self {
        let hash = GroupHash::of(id.as_bytes()).0.get();
        Self(NonZeroU32::new((hash ^ (hash >> 32)) as u32).unwrap_or(NonZeroU32::MIN))
    }
}

/// Names the encoding of a message's opaque parts. Tags are stored, so none is ever reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FormatTag(pub u8);

/// What the broker needs to know about a message, whatever protocol brought it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Header {
    pub durable: bool,
    pub priority: Priority,
    pub expires_at: Option<Timestamp>,
    pub group: Option<GroupHash>,
    pub correlation: Option<CorrelationHash>,
}

/// Holds nothing that belongs to a connection, and no slice of a read buffer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub header: Header,
    pub format: FormatTag,
    /// The protocol's own header fields.
    pub envelope: Bytes,
    pub properties: Bytes,
    pub body: Bytes,
    /// A large body is here, and `body` is then empty.
    pub blob: Option<BlobRef>,
}

impl Message {
    pub fn has_body(&self) -> bool {
        !self.body.is_empty() || self.blob.is_some()
    }

    /// Without its blob.
    pub fn size_bytes(&self) -> usize {
        self.envelope.len() + self.properties.len() + self.body.len()
    }

    pub fn blob_bytes(&self) -> u64 {
        self.blob.as_ref().map_or(0, BlobRef::size_bytes)
    }

    /// With its blob.
    pub fn whole_size_bytes(&self) -> u64 {
        self.size_bytes() as u64 + self.blob_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn group_hash_matches_the_published_fnv_vector() {
        assert_eq!(GroupHash::of(b"foobar").0.get(), 0x8594_4171_f739_67e8);
    }

    #[test]
    fn priority_out_of_range_takes_the_nearest_level() {
        assert_eq!([-5, 0, 9, 127].map(|level| Priority::clamped(level).level()), [0, 0, 9, 9]);
    }
}
