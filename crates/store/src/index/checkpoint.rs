//! The index as it was after one batch of the log.

use std::collections::BTreeMap;

use super::Generation;
use super::tree::{Pointer, Tree};
use crate::codec::varint;

/// Names a batch, so that an index is never used with another log than its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct LogPlace {
    pub segment: Generation,
    pub offset: u64,
    /// That of the batch's records, under its segment's salt.
    pub checksum: u32,
    pub index: u64,
}

#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub(super) tree: Tree,
    pub last_batch: LogPlace,
    pub(super) highest_id: u64,
    /// For each segment that holds any: about what restating its live facts would write.
    pub(super) live_bytes: BTreeMap<Generation, u64>,
}

impl Checkpoint {
    pub(super) fn empty(tree: Tree) -> Self {
        Self { tree, last_batch: LogPlace::default(), highest_id: 0, live_bytes: BTreeMap::new() }
    }

    pub fn size_bytes(&self) -> u64 {
        self.tree.size_bytes
    }

    pub fn live_bytes_in(&self, segment: Generation) -> u64 {
        self.live_bytes.get(&segment).copied().unwrap_or(0)
    }

    pub fn live_bytes(&self) -> u64 {
        self.live_bytes.values().sum()
    }

    pub fn oldest_live_segment(&self) -> Option<Generation> {
        self.live_bytes.keys().next().copied()
    }

    /// Varints: the batch, the highest id, the tree's size, the count of segments, and each with
    /// its live bytes. Then the root, if there is one.
    pub(super) fn encode(&self) -> Vec<u8> {
        let (LogPlace { segment, offset, checksum, index }, mut out) =
            (self.last_batch, Vec::new());
        let numbers =
            [segment.into(), offset, checksum.into(), index, self.highest_id, self.tree.size_bytes];
        let live =
            self.live_bytes.iter().flat_map(|(segment, bytes)| [u64::from(*segment), *bytes]);
        for number in numbers.into_iter().chain([self.live_bytes.len() as u64]).chain(live) {
            varint::put(number, &mut out);
        }
        self.tree.root.iter().for_each(|root| root.encode(&mut out));
        out
    }

    pub(super) fn decode(mut input: &[u8], tree: Tree) -> Option<Self> {
        let mut next = || varint::get(&mut input);
        let last_batch = LogPlace {
            segment: next()? as u32,
            offset: next()?,
            checksum: next()? as u32,
            index: next()?,
        };
        let (highest_id, size_bytes) = (next()?, next()?);
        let live_bytes =
            (0..next()?).map(|_| Some((next()? as u32, next()?))).collect::<Option<_>>()?;
        let root = if input.is_empty() { None } else { Some(Pointer::decode(&mut input)?) };
        Some(Self { tree: Tree { root, size_bytes, ..tree }, last_batch, highest_id, live_bytes })
    }
}
