//! The table of blobs. A key is a blob's id and a second number, both big-endian `u64`.
//!
//! The second is the id of a stored body that names the blob, with no value. Or it is all ones,
//! in the blob's last row, whose value is its count of chunks.

use bytes::Bytes;
use ferrymq_message::{BlobId, MessageId};
use ferrymq_store::{Record, Row, TableId};

use super::MAX_CHUNKS;

pub(crate) const TABLE: TableId = TableId(6);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(u128);

impl Key {
    pub fn first_of(blob: BlobId) -> Self {
        Self::new(blob, 0)
    }

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub fn to_bytes(self) -> Bytes {
        Bytes::copy_from_slice(&self.0.to_be_bytes())
    }

    fn new(blob: BlobId, second: u64) -> Self {
        Self(u128::from(blob.0) << 64 | u128::from(second))
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum BlobRow {
    NamedBy(BlobId, MessageId),
    Chunks(BlobId, u64),
}

impl BlobRow {
    pub fn decode((key, value): &Row) -> Option<Self> {
        let key = u128::from_be_bytes(key[..].try_into().ok()?);
        let blob = BlobId((key >> 64) as u64);
        Some(match key as u64 {
            u64::MAX => {
                Self::Chunks(blob, u64::from_be_bytes(value[..].try_into().ok()?).min(MAX_CHUNKS))
            }
            body => Self::NamedBy(blob, MessageId(body)),
        })
    }

    pub fn blob(self) -> BlobId {
        let (Self::NamedBy(blob, _) | Self::Chunks(blob, _)) = self;
        blob
    }

    pub fn key(self) -> Key {
        match self {
            Self::NamedBy(blob, body) => Key::new(blob, body.0),
            Self::Chunks(blob, _) => Key::new(blob, u64::MAX),
        }
    }

    pub fn put(self) -> Record<'static> {
        let value = match self {
            Self::NamedBy(..) => Bytes::new(),
            Self::Chunks(_, count) => Bytes::copy_from_slice(&count.to_be_bytes()),
        };
        Record::RowPut { table: TABLE, key: self.key().to_bytes(), value }
    }

    pub fn deletion(self) -> Record<'static> {
        Record::RowDeleted { table: TABLE, key: self.key().to_bytes() }
    }
}
