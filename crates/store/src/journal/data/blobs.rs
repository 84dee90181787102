//! Finds the large messages that have lost a chunk.

use std::collections::BTreeMap;

use ferrymq_message::{BlobRef, Message, MessageId};

use crate::index::{Checkpoint, Content, Homed};
use crate::several::rows::is_identity_of_part;
use crate::{QueueId, Record, StoreError};

/// The stored format fixes both.
const CHUNK_BYTES: u64 = 256 << 10;
const POSITIONS_PER_BLOB: u64 = 8192;

/// The messages that name a blob.
#[derive(Default)]
pub(super) struct Owners(BTreeMap<MessageId, BlobRef>);

impl Owners {
    pub fn note(&mut self, id: MessageId, message: &Message) {
        self.0.extend(message.blob.clone().map(|blob| (id, blob)));
    }

    /// Those alive in `contents` of which a chunk has no entry, or a body in the sorted `lost`.
    pub fn incomplete(
        self,
        contents: &Checkpoint,
        lost: &[MessageId],
    ) -> Result<Vec<MessageId>, StoreError> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        // For each blob, how many chunks it has before the first gap.
        let (mut alive, mut runs) = (Vec::new(), BTreeMap::<u64, u64>::new());
        let mut has_chunks = true;
        contents.each(|content| {
            match content {
                Content::Body(id, _) => alive.extend(self.0.get_key_value(&id)),
                Content::Record(Homed {
                    value: Record::Enqueued(QueueId::BLOBS, entry), ..
                }) if lost.binary_search(&entry.message).is_err() => {
                    let position = entry.key.position();
                    let run = runs.entry(position / POSITIONS_PER_BLOB).or_default();
                    *run += u64::from(*run == position % POSITIONS_PER_BLOB);
                }
                Content::Record(it) => has_chunks &= !is_identity_of_part(&it.value),
            }
            Ok(())
        })?;
        alive.retain(|(_, blob)| {
            has_chunks
                && runs.get(&blob.id().0).copied().unwrap_or(0)
                    < blob.size_bytes().div_ceil(CHUNK_BYTES)
        });
        Ok(alive.into_iter().map(|(id, _)| *id).collect())
    }
}
