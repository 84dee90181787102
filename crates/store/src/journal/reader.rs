//! Reads bodies back from the segments.

use bytes::Bytes;
use ferrymq_message::{Message, MessageId};

use super::Shared;
use super::segments::SegmentFiles;
use crate::index::{Body, Found, Generation, Index, Location, Reading};
use crate::{StoreError, codec};

/// Reading over a gap of this size costs less than another read.
const MAX_GAP_BYTES: u64 = 32 << 10;
const MAX_SPAN_BYTES: u64 = 2 << 20;

type Wanted = (MessageId, Generation, Location);

impl Location {
    fn start(self) -> u64 {
        self.offset.into()
    }

    fn end(self) -> u64 {
        self.start() + u64::from(self.length)
    }
}

/// The caller keeps the segments from being retired meanwhile.
impl Reading for Shared {
    fn with_index<T>(&self, look: impl FnOnce(&Index) -> T) -> T {
        look(&self.index.lock())
    }

    fn bodies(&self, found: &[Found], are_kept: bool) -> Result<Vec<Message>, StoreError> {
        self.files.bodies(found, are_kept)
    }
}

impl SegmentFiles {
    pub fn bodies(&self, found: &[Found], are_kept: bool) -> Result<Vec<Message>, StoreError> {
        let in_segment = |(id, body): &Found| match body.value {
            Body::InSegment(location, _) => Ok((*id, body.home, location)),
            Body::InMemory(_) => Err(StoreError::MissingBody { message: id.0 }),
        };
        let wanted: Vec<Wanted> = found.iter().map(in_segment).collect::<Result<_, _>>()?;
        let mut messages = Vec::with_capacity(wanted.len());
        for mut rest in wanted.chunk_by(|one, other| one.1 == other.1) {
            let segment = rest[0].1;
            let file = self.open(segment)?;
            while let Some(neighbours) =
                rest.split_off(..count_neighbours(rest)).filter(|it| !it.is_empty())
            {
                let start = neighbours[0].2.start();
                let length = neighbours[neighbours.len() - 1].2.end() - start;
                let span = file.read_at(start, length as usize);
                let span = span.map_err(|cause| self.error("read", segment, cause))?;
                for (id, _, location) in neighbours {
                    let range =
                        (location.start() - start) as usize..(location.end() - start) as usize;
                    // One that is kept is copied, so that it does not pin the whole span.
                    let take =
                        |it| if are_kept { Bytes::copy_from_slice(it) } else { span.slice_ref(it) };
                    let message =
                        span.get(range).and_then(|fields| codec::decode_body(&take(fields), *id));
                    messages.push(message.ok_or_else(|| {
                        let problem = format!("message {} does not match its checksum", id.0);
                        self.damaged(segment, location.start(), &problem)
                    })?);
                }
            }
        }
        Ok(messages)
    }
}

/// How many bodies at the front of `wanted` one read should fetch.
fn count_neighbours(wanted: &[Wanted]) -> usize {
    let Some((.., first)) = wanted.first() else { return 0 };
    let follows_closely = |pair: &&[Wanted]| {
        let (before, after) = (pair[0].2, pair[1].2);
        after.start().checked_sub(before.end()).is_some_and(|gap| gap <= MAX_GAP_BYTES)
            && after.end() - first.start() <= MAX_SPAN_BYTES
    };
    1 + wanted.windows(2).take_while(follows_closely).count()
}
