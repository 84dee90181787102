//! The state after one batch, as an index in a temporary file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::blobs::Owners;
use super::scan::{Placed, Scanned, is_unreadable};
use super::{IndexState, Source, Verdict, failed};
use crate::codec::{self, Decoded, Records};
use crate::disk::{Disk, OsDisk};
use crate::index::{Checkpoint, INDEX_NAME, Index, IndexFile, LogPlace};
use crate::journal::log;
use crate::journal::segment_reader::SegmentReader;
use crate::{Binding, QueueId, StoreError, Term};

/// These bound what is in memory between two writes to the file.
const MAX_CHANGES: usize = 65_536;
const MAX_LOG_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub(super) enum Basis {
    Log,
    /// The journal's index and the log after it, unless that index is of no use.
    Either,
}

pub(super) struct Snapshot {
    pub contents: Arc<Checkpoint>,
    pub bindings: BTreeMap<QueueId, Binding>,
    pub highest_id: u64,
    pub scanned: Scanned,
    pub uncommitted_count: usize,
    /// A message that has an entry and no body, if there is one.
    bodiless: Option<u64>,
    /// Of the part of the log that was read.
    owners: Owners,
}

impl Snapshot {
    pub fn undamaged(self) -> Result<Self, StoreError> {
        let bodiless = self.bodiless.map(|message| StoreError::MissingBody { message });
        self.scanned.damage.first().cloned().or(bodiless).map_or(Ok(self), Err)
    }

    /// The broker's own lists have no binding either, and ids that its counter never gives.
    pub fn is_nameless(&self, queue: QueueId) -> bool {
        (1..=self.highest_id).contains(&queue.0) && !self.bindings.contains_key(&queue)
    }
}

impl Source<'_> {
    pub fn snapshot(&self, basis: Basis) -> Result<Snapshot, StoreError> {
        if let Basis::Either = basis
            && let Ok(snapshot) = self.replay_from_index(u64::MAX)?
        {
            return Ok(snapshot);
        }
        self.replay(None, u64::MAX)
    }

    pub fn verify(&self) -> Result<Verdict, StoreError> {
        let Snapshot { contents, scanned, bodiless, owners, .. } = self.snapshot(Basis::Log)?;
        let Scanned { last, mut damage, batch_count, body_count } = scanned;
        if damage.is_empty() {
            damage.extend(bodiless.map(|message| StoreError::MissingBody { message }));
        }
        // The log alone would take it for a torn tail.
        if damage.is_empty()
            && let Ok(checkpoint) = &self.checkpoint
            && let Ok(mut reader) = SegmentReader::open(&self.files, checkpoint.last_batch.segment)
        {
            damage.extend(reader.check_checkpointed(checkpoint.last_batch).err());
        }
        let index = match self.replay_from_index(last.map_or(0, |(it, _)| it.index))? {
            Ok(it)
                if damage.is_empty() && it.contents.fingerprint()? != contents.fingerprint()? =>
            {
                IndexState::Wrong
            }
            Ok(_) => IndexState::Sound,
            Err(state) => state,
        };
        if damage.is_empty() {
            let incomplete = owners.incomplete(&contents, &[])?.into_iter();
            damage.extend(incomplete.map(|id| StoreError::MissingBody { message: id.0 }));
        }
        let (segment_count, index_path) =
            (self.segments.len(), self.files.disk().path_of(INDEX_NAME));
        Ok(Verdict { segment_count, batch_count, body_count, damage, index, index_path })
    }

    fn replay_from_index(&self, through: u64) -> Result<Result<Snapshot, IndexState>, StoreError> {
        let checkpoint = match &self.checkpoint {
            Ok(checkpoint) => checkpoint,
            Err(state) => return Ok(Err(*state)),
        };
        let Some(batch) = self.batch(checkpoint.last_batch)? else {
            return Ok(Err(IndexState::Absent));
        };
        match self.replay(Some((checkpoint, batch)), through) {
            Err(StoreError::IndexDamaged { offset, .. }) => Ok(Err(IndexState::Damaged { offset })),
            snapshot => snapshot.map(Ok),
        }
    }

    /// `None` unless this log has that very batch.
    fn batch(&self, place: LogPlace) -> Result<Option<Placed>, StoreError> {
        let reader = SegmentReader::open(&self.files, place.segment).or_else(|error| match error {
            StoreError::Damaged { .. } => SegmentReader::salvage(&self.files, place.segment),
            error => Err(error),
        });
        match reader.and_then(|mut reader| reader.batch_at(place.offset)) {
            Ok(batch) => Ok(batch
                .map(|(header, _)| (header, header.place(place.segment, place.offset)))
                .filter(|(_, found)| *found == place)),
            Err(StoreError::MissingSegment { .. }) => Ok(None),
            Err(error) if is_unreadable(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Takes no batch with a higher index than `through`.
    fn replay(
        &self,
        from: Option<(&Checkpoint, Placed)>,
        through: u64,
    ) -> Result<Snapshot, StoreError> {
        let (mut file, mut index, mut log_bytes) = (temporary_index()?, Index::default(), 0);
        if let Some((checkpoint, _)) = from {
            file.fill_from(checkpoint)?;
            index = Index::from_checkpoint(file.checkpoint())?;
        }
        let mut owners = Owners::default();
        let scanned = self.scan(from.map(|(_, batch)| batch), &mut |header, place, records| {
            if header.index > through {
                return Ok(false);
            }
            log::apply(&mut index, records, place.segment, place.offset).map_err(|offset| {
                self.files.damaged(place.segment, offset, "the record there cannot be decoded")
            })?;
            for decoded in Records::new(records).flatten() {
                if let Decoded::Body(id, at) = decoded
                    && let Some(message) = codec::decode_body(&records.slice(at), id)
                {
                    owners.note(id, &message);
                }
            }
            index.sweep(true);
            index.note_id(header.highest_id);
            log_bytes += records.len();
            if index.change_count() >= MAX_CHANGES || log_bytes >= MAX_LOG_BYTES {
                log_bytes = 0;
                settle(&mut index, &mut file)?;
            }
            Ok(true)
        })?;
        let uncommitted_count = index.drop_open_transactions()?;
        index.sweep(true);
        settle(&mut index, &mut file)?;
        let bodiless = file.drop_unreferenced_bodies()?;
        let queues = index.recovered(Term::default())?.queues;
        Ok(Snapshot {
            contents: file.checkpoint(),
            bindings: queues.into_iter().map(|it| (it.binding.queue, it.binding)).collect(),
            highest_id: index.highest_id(),
            scanned,
            uncommitted_count,
            bodiless,
            owners,
        })
    }
}

fn settle(index: &mut Index, file: &mut IndexFile) -> Result<(), StoreError> {
    file.merge(&index.freeze(), LogPlace::default(), index.highest_id(), true)?;
    if file.is_wasteful(MAX_LOG_BYTES as u64) {
        let full = std::mem::replace(file, temporary_index()?);
        file.fill_from(&full.checkpoint())?;
    }
    index.settle(file.checkpoint());
    Ok(())
}

/// It loses its name at once, so that nothing stays behind however the process ends.
fn temporary_index() -> Result<IndexFile, StoreError> {
    use std::os::unix::fs::DirBuilderExt;
    let directory = std::env::temp_dir().join(format!("ferrymq-{:016x}", fastrand::u64(..)));
    let created = std::fs::DirBuilder::new().mode(0o700).create(&directory);
    created.map_err(failed("create the temporary directory", &directory))?;
    let file = OsDisk::lock(&directory)
        .and_then(|disk| IndexFile::create(&(Arc::new(disk) as Arc<dyn Disk>)));
    let _ = std::fs::remove_dir_all(&directory);
    file
}
