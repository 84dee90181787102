//! The headers of segments and batches. Numbers are little-endian; checksums are CRC-32.

use bytes::{Buf, BufMut};

use crate::Term;
use crate::index::{Generation, LogPlace};

pub(super) const FORMAT_VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"FerryMQJ";

/// Seeds a segment's checksums. It is drawn anew each time a file is reused, so neither the
/// file's old batches nor a batch forged inside a message body can pass for a real one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Salt(pub u32);

impl Salt {
    pub fn checksum(self, data: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.0);
        hasher.update(data);
        hasher.finalize()
    }

    /// The one under which a batch's header matches its checksum: CRC-32, run backwards.
    pub fn of_batch(header: &[u8]) -> Self {
        const POLYNOMIAL: u32 = 0xedb8_8320;
        let Some((checksum, fields)) = header.split_first_chunk() else { return Self(0) };
        let unshift = |state: u32, _| match state >> 31 {
            0 => state << 1,
            _ => (state ^ POLYNOMIAL) << 1 | 1,
        };
        let undo = |state, byte: &u8| (0..8).fold(state, unshift) ^ u32::from(*byte);
        Self(!fields.iter().rfold(!u32::from_le_bytes(*checksum), undo))
    }
}

/// `magic: 8 | format version: u32 | generation: u32 | salt: u32 | size: u32 | checksum: u32`,
/// padded with zeros. Every later format keeps the magic and the version where they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct SegmentHeader {
    pub generation: Generation,
    pub salt: Salt,
    /// A large batch can grow the file beyond this; nothing shrinks it.
    pub prepared_bytes: u32,
}

pub(super) enum BadSegmentHeader {
    Version(u32),
    Damaged,
}

impl SegmentHeader {
    pub const BYTES: usize = 4096;
    const CHECKED_BYTES: usize = 24;

    pub fn encode(&self) -> Vec<u8> {
        let mut block = MAGIC.to_vec();
        block.put_u32_le(FORMAT_VERSION);
        block.put_u32_le(self.generation);
        block.put_u32_le(self.salt.0);
        block.put_u32_le(self.prepared_bytes);
        block.put_u32_le(crc32fast::hash(&block));
        block.resize(Self::BYTES, 0);
        block
    }

    pub fn decode(block: &[u8]) -> Result<Self, BadSegmentHeader> {
        let fields = block.strip_prefix(MAGIC).filter(|_| block.len() >= Self::BYTES);
        let mut fields = fields.ok_or(BadSegmentHeader::Damaged)?;
        let version = fields.get_u32_le();
        if version > FORMAT_VERSION {
            return Err(BadSegmentHeader::Version(version));
        }
        let header = Self {
            generation: fields.get_u32_le(),
            salt: Salt(fields.get_u32_le()),
            prepared_bytes: fields.get_u32_le(),
        };
        let is_whole = fields.get_u32_le() == crc32fast::hash(&block[..Self::CHECKED_BYTES]);
        is_whole.then_some(header).ok_or(BadSegmentHeader::Damaged)
    }
}

/// Starts each batch, on a sector boundary: `checksum of the rest of the header: u32`, then the
/// fields in the order below, then 8 bytes of zeros.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct BatchHeader {
    pub records_checksum: u32,
    pub records_bytes: u32,
    /// From this header to the next: padding keeps a write off sectors that were confirmed.
    pub padded_bytes: u32,
    pub term: Term,
    /// Counts batches from 1, without gaps.
    pub index: u64,
    /// The last batch that was known to be synced when this one was written. A broken batch
    /// that a later one vouches for is damage, and not a torn tail.
    pub synced_index: u64,
    /// Keeps ids from being reused after their records have been recycled.
    pub highest_id: u64,
    /// The segments that must exist, so that a lost file is noticed.
    pub oldest_segment: Generation,
    pub newest_segment: Generation,
}

impl BatchHeader {
    pub const BYTES: usize = 64;

    pub fn place(&self, segment: Generation, offset: u64) -> LogPlace {
        LogPlace { segment, offset, checksum: self.records_checksum, index: self.index }
    }

    pub fn encode(&self, salt: Salt) -> [u8; Self::BYTES] {
        let mut encoded = [0; Self::BYTES];
        let (checksum, fields) = encoded.split_at_mut(4);
        let mut out = &mut fields[..];
        out.put_u32_le(self.records_checksum);
        out.put_u32_le(self.records_bytes);
        out.put_u32_le(self.padded_bytes);
        out.put_u64_le(self.term.0);
        out.put_u64_le(self.index);
        out.put_u64_le(self.synced_index);
        out.put_u64_le(self.highest_id);
        out.put_u32_le(self.oldest_segment);
        out.put_u32_le(self.newest_segment);
        checksum.copy_from_slice(&salt.checksum(fields).to_le_bytes());
        encoded
    }

    pub fn decode(data: &[u8], salt: Salt) -> Option<Self> {
        let mut fields = data.get(..Self::BYTES)?;
        if fields.get_u32_le() != salt.checksum(fields) {
            return None;
        }
        let header = Self {
            records_checksum: fields.get_u32_le(),
            records_bytes: fields.get_u32_le(),
            padded_bytes: fields.get_u32_le(),
            term: Term(fields.get_u64_le()),
            index: fields.get_u64_le(),
            synced_index: fields.get_u64_le(),
            highest_id: fields.get_u64_le(),
            oldest_segment: fields.get_u32_le(),
            newest_segment: fields.get_u32_le(),
        };
        // Old bytes match a checksum once in 2^32 tries; they do not also make sense.
        let used_bytes = Self::BYTES + header.records_bytes as usize;
        let padding = (header.padded_bytes as usize).checked_sub(used_bytes)?;
        (padding < SegmentHeader::BYTES && fields == [0; 8]).then_some(header)
    }

    /// The checksum and the length of the records, as a header that may be damaged has them.
    pub fn unchecked_records(header: &[u8]) -> Option<(u32, u32)> {
        let field = |at: usize| Some(u32::from_le_bytes(*header.get(at..)?.first_chunk()?));
        field(4).zip(field(8))
    }
}
