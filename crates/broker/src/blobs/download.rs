//! Reads a blob back, a little ahead of whoever takes its chunks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, Waker};

use bytes::Bytes;
use ferrymq_message::BlobRef;
use ferrymq_store::{BacklogQuery, Page, QueueId, StoreError};
use parking_lot::Mutex;

use super::{CHUNK_BYTES, chunk_key};
use crate::effects::Effects;
use crate::{Broker, BrokerError};

/// The next read starts when fewer than this are left, so under twice as many are in memory.
const CHUNKS_PER_READ: usize = 2;

/// Keeps its blob, and reads nothing until it is first asked.
pub struct Download {
    blob: BlobRef,
    asked_chunks: u64,
    taken_bytes: u64,
    arrivals: Arc<Mutex<Arrivals>>,
}

#[derive(Default)]
struct Arrivals {
    chunks: VecDeque<Bytes>,
    is_reading: bool,
    has_hole: bool,
    waker: Option<Waker>,
}

impl Download {
    pub fn new(blob: BlobRef) -> Self {
        Self { blob, asked_chunks: 0, taken_bytes: 0, arrivals: Arc::default() }
    }

    pub(crate) fn poll(
        &mut self,
        broker: &Arc<Broker>,
        waker: &Waker,
        effects: &mut Effects,
    ) -> Result<Poll<Option<Bytes>>, BrokerError> {
        let left_bytes = self.blob.size_bytes() - self.taken_bytes;
        if left_bytes == 0 {
            return Ok(Poll::Ready(None));
        }
        broker.check_running()?;
        let mut arrivals = self.arrivals.lock();
        let chunk = arrivals.chunks.pop_front();
        let expected_bytes = left_bytes.min(CHUNK_BYTES as u64);
        if arrivals.has_hole || chunk.as_ref().is_some_and(|it| it.len() as u64 != expected_bytes) {
            return Err(BrokerError::BodyIncomplete { blob: self.blob.id().0 });
        }
        arrivals.waker = chunk.is_none().then(|| waker.clone());
        let unasked = self.blob.size_bytes().div_ceil(CHUNK_BYTES as u64) - self.asked_chunks;
        let reads = unasked > 0 && !arrivals.is_reading && arrivals.chunks.len() < CHUNKS_PER_READ;
        arrivals.is_reading |= reads;
        drop(arrivals);
        if reads {
            self.read(broker, unasked.min(CHUNKS_PER_READ as u64));
            effects.needs_flush = true;
        }
        self.taken_bytes += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        Ok(chunk.map_or(Poll::Pending, |chunk| Poll::Ready(Some(chunk))))
    }

    fn read(&mut self, broker: &Arc<Broker>, count: u64) {
        let from = chunk_key(self.blob.id(), self.asked_chunks);
        self.asked_chunks += count;
        let query = BacklogQuery {
            queue: QueueId::BLOBS,
            from,
            until: from.position() + count,
            max_entries: CHUNKS_PER_READ,
            max_bytes: u64::MAX,
        };
        let (owner, arrivals) = (Arc::downgrade(broker), Arc::clone(&self.arrivals));
        let reply = move |page: Result<Page, StoreError>| {
            let entries = page.map(|page| page.entries).unwrap_or_else(|cause| {
                owner.upgrade().inspect(|broker| broker.halt(cause.clone()));
                Vec::new()
            });
            let mut arrivals = arrivals.lock();
            arrivals.is_reading = false;
            arrivals.has_hole |= entries.len() as u64 != count;
            arrivals.chunks.extend(entries.into_iter().map(|(_, chunk)| chunk.body));
            let waker = arrivals.waker.take();
            drop(arrivals);
            waker.into_iter().for_each(Waker::wake);
        };
        broker.store.read(query, Box::new(reply));
    }
}
