//! Cuts a body into chunks as it arrives. Its length need not be known.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use bytes::{Bytes, BytesMut};
use ferrymq_message::{BlobId, BlobRef, FormatTag, Header, Message, MessageId, Timestamp};
use ferrymq_store::{Entry, Fullness, QueueId, Record};

use super::rows::BlobRow;
use super::{CHUNK_BYTES, MAX_BLOB_BYTES, chunk_key};
use crate::mailbox::Mailbox;
use crate::{Broker, BrokerError, Shortage, WhenFull};

/// No protocol has this tag.
const CHUNK_FORMAT: FormatTag = FormatTag(0);
/// The acknowledgements that would make room may be behind the body, on its own connection.
const LONGEST_WAIT_BESIDE_CONSUMERS_MS: u64 = 10_000;

/// A body that is arriving. Dropping it gives up what has been stored.
pub struct Upload {
    broker: Arc<Broker>,
    /// Keeps the chunks until the size is known.
    claim: BlobRef,
    /// Less than a chunk.
    buffer: BytesMut,
    stored_bytes: u64,
    waits_since: Option<Timestamp>,
}

impl Upload {
    pub(crate) fn new(broker: &Arc<Broker>) -> Self {
        let claim = BlobRef::new(BlobId(broker.next_id()), 0);
        broker.store.blobs.watch(&claim);
        let (broker, buffer) = (Arc::clone(broker), BytesMut::new());
        Self { broker, claim, buffer, stored_bytes: 0, waits_since: None }
    }

    pub fn size_bytes(&self) -> u64 {
        self.stored_bytes + self.buffer.len() as u64
    }

    /// The result goes into [`Message::blob`].
    pub fn finish(mut self) -> Result<BlobRef, BrokerError> {
        if !self.buffer.is_empty() {
            self.store_chunk()?;
        }
        let blob = BlobRef::new(self.claim.id(), self.stored_bytes);
        self.broker.store.blobs.watch(&blob);
        Ok(blob)
    }

    pub(crate) fn check_size(&self, more_bytes: u64) -> Result<(), BrokerError> {
        if self.size_bytes().saturating_add(more_bytes) > MAX_BLOB_BYTES {
            return Err(BrokerError::BodyTooLarge { limit_bytes: MAX_BLOB_BYTES });
        }
        Ok(())
    }

    /// Takes as much as completes a chunk, and says how much that was.
    pub(crate) fn take(&mut self, bytes: &[u8]) -> Result<usize, BrokerError> {
        let count = bytes.len().min(CHUNK_BYTES - self.buffer.len());
        self.buffer.reserve(CHUNK_BYTES - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..count]);
        if self.buffer.len() == CHUNK_BYTES {
            self.store_chunk()?;
        }
        Ok(count)
    }

    /// If the store is full, `mailbox` hears at the next tick.
    pub(crate) fn must_wait(
        &mut self,
        mailbox: &Arc<Mailbox>,
        blocks_consumers: bool,
        now: Timestamp,
    ) -> Result<bool, BrokerError> {
        let Broker { store, settings, .. } = &*self.broker;
        let Some(fullness) = store.fullness_for(QueueId::BLOBS) else {
            self.waits_since = None;
            return Ok(false);
        };
        if fullness != Fullness::Behind {
            let used_bytes = store.usage_bytes_for(QueueId::BLOBS).0;
            let since = *self.waits_since.get_or_insert(now);
            let waited_ms = now.unix_ms().saturating_sub(since.unix_ms());
            let is_late =
                matches!(settings.when_full, WhenFull::Fail { after_ms } if waited_ms >= after_ms);
            // No consumer can free what uploads hold, so they would wait for each other for ever.
            let is_hopeless =
                self.stored_bytes > 0 && store.blobs.arriving_bytes.load(Relaxed) > used_bytes / 2;
            if blocks_consumers && waited_ms >= LONGEST_WAIT_BESIDE_CONSUMERS_MS {
                return Err(BrokerError::BodyBlocksConsumers);
            } else if is_late || is_hopeless {
                return Err(BrokerError::NoRoomForBody { used_bytes });
            }
            if store.blobs.warned_at.take_turn() {
                tracing::warn!("a large message waits, because {}", Shortage::Store(fullness));
            }
        }
        store.blobs.waiters.lock().add(mailbox);
        Ok(true)
    }

    fn store_chunk(&mut self) -> Result<(), BrokerError> {
        let (broker, blob) = (&self.broker, self.claim.id());
        let (index, size_bytes) = (self.stored_bytes / CHUNK_BYTES as u64, self.buffer.len());
        let chunk = Message {
            header: Header::default(),
            format: CHUNK_FORMAT,
            envelope: Bytes::new(),
            properties: Bytes::new(),
            body: self.buffer.split().freeze(),
            blob: None,
        };
        // It is higher than the blob's id, which no restart can therefore give out again.
        let id = MessageId(broker.next_id());
        let entry = Entry {
            key: chunk_key(blob, index),
            message: id,
            size_bytes: size_bytes as u32,
            delivery_count: 0,
            expires_at: None,
            group: None,
            correlation: None,
            overlay: None,
        };
        let batch = [
            Record::Stored(id, &chunk),
            Record::Enqueued(QueueId::BLOBS, entry),
            BlobRow::Chunks(blob, index + 1).put(),
        ];
        broker.append(&batch, None)?;
        self.stored_bytes += size_bytes as u64;
        broker.store.blobs.arriving_bytes.fetch_add(size_bytes as u64, Relaxed);
        broker.store.blobs.may_exist.store(true, SeqCst);
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.broker.store.blobs.arriving_bytes.fetch_sub(self.stored_bytes, Relaxed);
    }
}

impl Broker {
    /// A store does not say when it stops being full, so those who wait look again.
    pub(crate) fn resume_uploads(&self) {
        let waiters = std::mem::take(&mut *self.store.blobs.waiters.lock());
        waiters.announce_room();
    }
}
