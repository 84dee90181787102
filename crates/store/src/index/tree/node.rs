//! A node of the tree, as bytes and as a list of items.
//!
//! A node is a byte that says whether it is a leaf, and then its items. Each is, in varints:
//! how much of its key is that of the item before, the length of the rest, that rest, its home,
//! the length of its value, and the value. A branch's items are its children: the first key in
//! each, the oldest home in it, and a [`Pointer`].

use crate::codec::varint;
use crate::index::Generation;

/// Nodes are split above this size.
const NODE_BYTES: usize = 8 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Pointer {
    pub offset: u64,
    pub length: u32,
    pub checksum: u32,
}

impl Pointer {
    pub fn encode(&self, out: &mut Vec<u8>) {
        varint::put(self.offset, out);
        varint::put(self.length.into(), out);
        out.extend_from_slice(&self.checksum.to_le_bytes());
    }

    pub fn decode(input: &mut &[u8]) -> Option<Self> {
        let (offset, length) = (varint::get(input)?, varint::get_u32(input)?);
        let checksum = u32::from_le_bytes(input.split_off(..4)?.try_into().ok()?);
        Some(Self { offset, length, checksum })
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Item<'a> {
    pub key: &'a [u8],
    pub home: Generation,
    pub value: &'a [u8],
}

/// In order of keys, and in one allocation.
#[derive(Default)]
pub(crate) struct Items {
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

#[derive(Clone, Copy)]
struct Span {
    key: usize,
    value: usize,
    end: usize,
    home: Generation,
}

impl Items {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn size_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, item: Item<'_>) {
        let key = self.bytes.len();
        self.bytes.extend_from_slice(item.key);
        self.finish(key, item.home, item.value);
    }

    fn finish(&mut self, key: usize, home: Generation, value: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(value);
        self.spans.push(Span { key, value: start, end: self.bytes.len(), home });
    }

    pub fn get(&self, index: usize) -> Option<Item<'_>> {
        let Span { key, value, end, home } = *self.spans.get(index)?;
        Some(Item { key: &self.bytes[key..value], home, value: &self.bytes[value..end] })
    }

    pub fn iter_from(&self, start: usize) -> impl Iterator<Item = Item<'_>> {
        (start..).map_while(|index| self.get(index))
    }

    /// How many come before the first key that `is_before` is false of.
    pub fn count_before(&self, is_before: impl Fn(&[u8]) -> bool) -> usize {
        self.spans.partition_point(|span| is_before(&self.bytes[span.key..span.value]))
    }

    /// Also returns whether it is a leaf.
    pub fn decode(mut node: &[u8]) -> Option<(Self, bool)> {
        let input = &mut node;
        let is_leaf = *input.split_off_first()? == 1;
        let (bytes, spans) =
            (Vec::with_capacity(4 * input.len()), Vec::with_capacity(input.len() / 8));
        let (mut items, mut previous) = (Self { bytes, spans }, 0..0);
        while !input.is_empty() {
            let shared =
                Some(varint::get(input)? as usize).filter(|shared| *shared <= previous.len())?;
            let key = items.bytes.len();
            items.bytes.extend_from_within(previous.start..previous.start + shared);
            items.bytes.extend_from_slice(counted(input)?);
            previous = key..items.bytes.len();
            let home = varint::get_u32(input)?;
            items.finish(key, home, counted(input)?);
        }
        Some((items, is_leaf))
    }

    /// Cuts them into nodes of about one size, and gives each with its first key and oldest home.
    pub(super) fn encode(&self, is_leaf: bool, mut take: impl FnMut(Item<'_>)) {
        let mut whole = vec![u8::from(is_leaf)];
        let total_bytes = self.encode_from(0, usize::MAX, &mut whole).1;
        let node_bytes = total_bytes / total_bytes.div_ceil(NODE_BYTES);
        let mut start = 0;
        while let Some(first) = self.get(start) {
            let count = if node_bytes == total_bytes {
                self.len()
            } else {
                whole.truncate(1);
                self.encode_from(start, node_bytes, &mut whole).0
            };
            let home = self.spans[start..start + count].iter().map(|span| span.home).min();
            take(Item { key: first.key, home: home.unwrap_or(first.home), value: &whole });
            start += count;
        }
    }

    /// Returns how many it took, and the node's size. With two at least, a tree cannot grow for ever.
    fn encode_from(&self, start: usize, enough_bytes: usize, out: &mut Vec<u8>) -> (usize, usize) {
        let (mut previous, mut count): (&[u8], _) = (&[], 0);
        for Item { key, home, value } in self.iter_from(start) {
            if out.len() >= enough_bytes && count >= 2 {
                break;
            }
            let shared = key.iter().zip(previous).take_while(|(one, other)| one == other).count();
            varint::put(shared as u64, out);
            varint::put((key.len() - shared) as u64, out);
            out.extend_from_slice(&key[shared..]);
            varint::put(home.into(), out);
            varint::put(value.len() as u64, out);
            out.extend_from_slice(value);
            (previous, count) = (key, count + 1);
        }
        (count, out.len())
    }
}

fn counted<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = varint::get(input)?;
    input.split_off(..length as usize)
}
