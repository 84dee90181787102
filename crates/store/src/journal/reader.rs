//! Reads bodies back from the segments.

use bytes::Bytes;
use ferrymq_message::{Message, MessageId};

use super::{BodyLocation, Shared, codec};
use crate::index::Homed;
use crate::{BacklogQuery, Page, StoreError};

/// Reading over a gap of this size costs less than another read.
const MAX_GAP_BYTES: u64 = 32 << 10;
const MAX_SPAN_BYTES: u64 = 2 << 20;

pub(super) type Wanted = (MessageId, Homed<BodyLocation>);

impl Shared {
    pub fn read_page(&self, query: &BacklogQuery) -> Result<Page, StoreError> {
        let _segments_stay = self.retiring.read();
        let (found, next) = self.index.lock().page(query);
        let (entries, wanted): (Vec<_>, Vec<_>) = found
            .into_iter()
            .map(|(entry, body)| {
                let id = entry.message;
                (entry, (id, body))
            })
            .unzip();
        Ok(Page { entries: entries.into_iter().zip(self.read_bodies(&wanted)?).collect(), next })
    }

    /// The caller keeps the segments from being retired meanwhile.
    pub fn read_bodies(&self, wanted: &[Wanted]) -> Result<Vec<Message>, StoreError> {
        let mut messages = Vec::with_capacity(wanted.len());
        for in_segment in wanted.chunk_by(|a, b| a.1.home == b.1.home) {
            let segment = in_segment[0].1.home;
            let file = self.files.open(segment)?;
            let mut rest = in_segment;
            while !rest.is_empty() {
                let (neighbours, after) = rest.split_at(count_neighbours(rest));
                rest = after;
                let start = neighbours[0].1.value.start();
                let length = neighbours[neighbours.len() - 1].1.value.end() - start;
                let span = file.read_at(start, length as usize);
                let span = span.map_err(|cause| self.files.error("read", segment, cause))?;
                for (id, Homed { value: location, .. }) in neighbours {
                    let range =
                        (location.start() - start) as usize..(location.end() - start) as usize;
                    // A copy, so that one message does not pin the whole span.
                    let fields = span.get(range).map(Bytes::copy_from_slice);
                    let message = fields.and_then(|fields| codec::decode_body(&fields, *id));
                    messages.push(message.ok_or_else(|| {
                        let problem = format!("message {} does not match its checksum", id.0);
                        self.files.damaged(segment, location.start(), &problem)
                    })?);
                }
            }
        }
        Ok(messages)
    }
}

/// How many bodies at the front of `wanted` one read should fetch.
fn count_neighbours(wanted: &[Wanted]) -> usize {
    let start = wanted[0].1.value.start();
    let follows_closely = |pair: &&[Wanted]| {
        let (before, after) = (pair[0].1.value, pair[1].1.value);
        after.start().checked_sub(before.end()).is_some_and(|gap| gap <= MAX_GAP_BYTES)
            && after.end() - start <= MAX_SPAN_BYTES
    };
    1 + wanted.windows(2).take_while(follows_closely).count()
}
