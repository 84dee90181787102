//! Writes a snapshot as a fresh journal: a log that restates every live fact, and its index.
//!
//! Its segments are numbered on from the source's. So it reads as a log whose start has been cut
//! off, in which a body may come long before its entries.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferrymq_message::{Destination, MessageId};

use super::blobs::Owners;
use super::scan::is_unreadable;
use super::snapshot::Snapshot;
use super::{Copied, DataError, Loss, Progress, Source, Step, failed, names_in, sync_directory};
use crate::disk::OsDisk;
use crate::index::{Body, Content, Found, Generation, Homed};
use crate::journal::collector::MAX_CHUNK_BYTES;
use crate::journal::format::{BatchHeader, Salt, SegmentHeader};
use crate::journal::log::start_batch;
use crate::journal::recovery;
use crate::journal::segments::{FIRST_SEGMENT_BYTES, OpenSegment, SegmentFiles, segment_name};
use crate::{Binding, JournalSettings, QueueId, Record, StoreError, codec};

/// Without one, the first loss is an error.
type OnLoss<'a> = Option<&'a mut dyn FnMut(Loss<'_>)>;

/// A journal in the making. It is deleted unless it has been renamed.
pub(super) struct Draft {
    settings: JournalSettings,
    files: SegmentFiles,
}

impl Draft {
    /// Takes the place of one that was interrupted.
    pub fn create(directory: PathBuf, settings: &JournalSettings) -> Result<Self, StoreError> {
        let files = SegmentFiles::new(Arc::new(OsDisk::lock(&directory)?), settings);
        files.remove_all()?;
        Ok(Self { settings: JournalSettings { directory, ..settings.clone() }, files })
    }

    pub fn fill(
        &self,
        source: &Source<'_>,
        snapshot: &Snapshot,
        on_loss: OnLoss<'_>,
    ) -> Result<Copied, StoreError> {
        let (last, _) = snapshot.scanned.last.unwrap_or_default();
        let first = source.newest().saturating_add(1);
        let header = BatchHeader {
            term: last.term,
            highest_id: snapshot.highest_id,
            oldest_segment: first,
            ..BatchHeader::default()
        };
        let mut export = Export {
            source,
            snapshot,
            on_loss,
            writer: Writer::new(&self.files, header)?,
            unread: Vec::new(),
            unread_bytes: 0,
            lost: Vec::new(),
            owners: Owners::default(),
            renamed: BTreeSet::new(),
            entry_count: 0,
        };
        snapshot.contents.each(|content| export.add(content))?;
        export.copy_bodies()?;
        export.writer.finish()?;
        (source.progress)(Step::Indexing, 0);
        recovery::replay(&self.files)?;
        let size = |name: &String| fs::metadata(self.settings.directory.join(name)).ok();
        let size_bytes =
            names_in(&self.settings.directory)?.iter().filter_map(size).map(|it| it.len()).sum();
        Ok(Copied { entry_count: export.entry_count, size_bytes })
    }

    pub fn verify(&self, progress: Progress<'_>) -> Result<(), DataError> {
        let verdict = super::verify(&self.settings, progress)?;
        if verdict.is_sound() {
            return Ok(());
        }
        let index = StoreError::IndexDamaged { path: verdict.index_path, offset: 0 };
        Err(verdict.damage.into_iter().next().unwrap_or(index).into())
    }

    pub fn rename(&self, to: &Path) -> Result<(), StoreError> {
        let from = &self.settings.directory;
        fs::rename(from, to).map_err(failed("rename", from))?;
        sync_directory(&to.join(".."))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.settings.directory);
    }
}

struct Export<'a, 'b> {
    source: &'a Source<'a>,
    snapshot: &'a Snapshot,
    on_loss: OnLoss<'b>,
    writer: Writer<'a>,
    unread: Vec<Found>,
    unread_bytes: u64,
    /// Sorted, once the bodies are through.
    lost: Vec<MessageId>,
    /// Checked, and emptied, once the bodies are through.
    owners: Owners,
    renamed: BTreeSet<QueueId>,
    entry_count: u64,
}

impl Export<'_, '_> {
    fn add(&mut self, content: Content) -> Result<(), StoreError> {
        match content {
            Content::Body(id, None) => self.lose(id, StoreError::MissingBody { message: id.0 }),
            Content::Body(id, Some(Homed { value, home })) => {
                self.unread.push((id, Homed { value: Body::InSegment(value, None), home }));
                self.unread_bytes += u64::from(value.length);
                if self.unread_bytes >= MAX_CHUNK_BYTES { self.copy_bodies() } else { Ok(()) }
            }
            Content::Record(record) => self.add_record(record.value),
        }
    }

    fn lose(&mut self, id: MessageId, cause: StoreError) -> Result<(), StoreError> {
        use StoreError::{Damaged, MissingBody, MissingSegment};
        let is_damage =
            matches!(cause, Damaged { .. } | MissingBody { .. } | MissingSegment { .. });
        if self.on_loss.is_none() || !(is_damage || is_unreadable(&cause)) {
            return Err(cause);
        }
        let at = self.lost.partition_point(|it| *it < id);
        self.lost.insert(at, id);
        Ok(())
    }

    fn copy_bodies(&mut self) -> Result<(), StoreError> {
        let (files, unread) = (&self.source.files, std::mem::take(&mut self.unread));
        self.unread_bytes = 0;
        let mut together = files.bodies(&unread, false).unwrap_or_default().into_iter();
        for found in &unread {
            let alone =
                || files.bodies(std::slice::from_ref(found), false).map(|mut it| it.remove(0));
            match together.next().map_or_else(alone, Ok) {
                Ok(message) => {
                    self.owners.note(found.0, &message);
                    self.write(Record::Stored(found.0, &message))?;
                }
                Err(cause) => self.lose(found.0, cause)?,
            }
        }
        Ok(())
    }

    fn add_record(&mut self, record: Record<'_>) -> Result<(), StoreError> {
        self.copy_bodies()?;
        let owners = std::mem::take(&mut self.owners);
        for id in owners.incomplete(&self.snapshot.contents, &self.lost)? {
            self.lose(id, StoreError::MissingBody { message: id.0 })?;
        }
        if let Record::Enqueued(queue, entry) | Record::Staged(_, queue, entry) = &record {
            let is_message = *queue != QueueId::BLOBS;
            if let Some(on_loss) = &mut self.on_loss {
                if self.lost.binary_search(&entry.message).is_ok() {
                    if is_message {
                        on_loss(Loss::Message(*queue, self.snapshot.bindings.get(queue), entry));
                    }
                    return Ok(());
                }
                if self.snapshot.is_nameless(*queue) && self.renamed.insert(*queue) {
                    let destination = Destination::anycast(&format!("recovered.{}", queue.0));
                    let binding =
                        Binding { queue: *queue, name: destination.address.clone(), destination };
                    on_loss(Loss::Name(&binding));
                    self.write(Record::Bound(binding))?;
                }
            }
            self.entry_count += u64::from(is_message);
        }
        self.write(record)
    }

    fn write(&mut self, record: Record<'_>) -> Result<(), StoreError> {
        codec::encode(&[record], &mut self.writer.batch);
        if self.writer.batch.len() as u64
            >= MAX_CHUNK_BYTES.min(self.writer.files.segment_bytes / 4)
        {
            self.writer.write_batch()?;
            let live_bytes = self.snapshot.contents.live_bytes().max(1);
            (self.source.progress)(
                Step::Copying,
                (100 * self.writer.written_bytes / live_bytes).min(99),
            );
        }
        Ok(())
    }
}

/// Makes segments that are no larger than their batches.
struct Writer<'a> {
    files: &'a SegmentFiles,
    /// That of the last batch.
    header: BatchHeader,
    segment: OpenSegment,
    batch: Vec<u8>,
    written_bytes: u64,
}

impl<'a> Writer<'a> {
    fn new(files: &'a SegmentFiles, header: BatchHeader) -> Result<Self, StoreError> {
        let (segment, batch) = (create(files, header.oldest_segment)?, vec![0; BatchHeader::BYTES]);
        Ok(Self { files, header, segment, batch, written_bytes: 0 })
    }

    fn write_batch(&mut self) -> Result<(), StoreError> {
        let records = BatchHeader::BYTES..self.batch.len();
        self.batch.resize(records.end.next_multiple_of(self.segment.file.block_bytes()), 0);
        let is_used = self.segment.size_bytes > SegmentHeader::BYTES as u64;
        if is_used && self.segment.size_bytes + self.batch.len() as u64 > self.files.segment_bytes {
            self.seal()?;
            self.segment = create(self.files, self.segment.header.generation.saturating_add(1))?;
        }
        let SegmentHeader { generation, salt, .. } = self.segment.header;
        self.header = BatchHeader {
            records_checksum: salt.checksum(&self.batch[records.clone()]),
            records_bytes: records.len() as u32,
            padded_bytes: self.batch.len() as u32,
            index: self.header.index + 1,
            // Nobody reads a draft until all of it is synced.
            synced_index: self.header.index,
            newest_segment: generation,
            ..self.header
        };
        self.batch[..BatchHeader::BYTES].copy_from_slice(&self.header.encode(salt));
        self.append()
    }

    fn append(&mut self) -> Result<(), StoreError> {
        let OpenSegment { header, file, size_bytes } = &mut self.segment;
        let written = file.write_at(*size_bytes, &self.batch);
        written.map_err(|cause| self.files.error("write", header.generation, cause))?;
        *size_bytes += self.batch.len() as u64;
        self.written_bytes += self.batch.len() as u64;
        start_batch(&mut self.batch);
        Ok(())
    }

    fn seal(&mut self) -> Result<(), StoreError> {
        let OpenSegment { header, file, size_bytes } = &mut self.segment;
        header.prepared_bytes = *size_bytes as u32;
        let written = file.write_at(0, &header.encode()).and_then(|()| file.sync());
        written.map_err(|cause| self.files.error("write", header.generation, cause))
    }

    fn finish(&mut self) -> Result<(), StoreError> {
        self.write_batch()?;
        // An empty batch vouches for the last real one.
        self.write_batch()?;
        // As much room as a new journal has, so that a start needs no more of the disk.
        let room_bytes = FIRST_SEGMENT_BYTES.min(self.files.segment_bytes);
        let end =
            (self.segment.size_bytes + room_bytes).next_multiple_of(SegmentHeader::BYTES as u64);
        self.batch = vec![0; (end - self.segment.size_bytes) as usize];
        self.append()?;
        self.seal()?;
        self.files.sync_directory()
    }
}

fn create(files: &SegmentFiles, generation: Generation) -> Result<OpenSegment, StoreError> {
    let file = files.disk().create(&segment_name(generation));
    Ok(OpenSegment {
        header: SegmentHeader { generation, salt: Salt(fastrand::u32(1..)), prepared_bytes: 0 },
        file: file.map_err(|cause| files.error("create", generation, cause))?,
        size_bytes: SegmentHeader::BYTES as u64,
    })
}
