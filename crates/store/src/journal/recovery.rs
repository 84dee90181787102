//! Replays the log from the last checkpoint, or all of it without one, and tells a torn tail from
//! damage. It changes no segment until it knows.

use std::collections::VecDeque;
use std::sync::Arc;

use super::checkpointing::is_worth_a_checkpoint;
use super::format::{BatchHeader, SegmentHeader};
use super::log::{self, Log, SealedSegment};
use super::segment_reader::SegmentReader;
use super::segments::{OpenSegment, SegmentFiles};
use crate::disk::{OsDisk, SECTOR_BYTES};
use crate::index::{Generation, Index, IndexFile, LogPlace};
use crate::{JournalSettings, StoreError, Term};

const START: u64 = SegmentHeader::BYTES as u64;
/// A replay writes checkpoints of its own only if it has this many times as much as is usual.
const PATIENCE: usize = 8;

pub(super) struct Replayed {
    pub index: Index,
    pub index_file: Option<IndexFile>,
    pub log: Log,
    pub next_segment: Option<OpenSegment>,
}

/// Looks before the lock is taken, since that writes to the directory. Any other fault is for
/// the replay to find.
pub(super) fn refuse_newer_format(settings: &JournalSettings) -> Result<(), StoreError> {
    let files = SegmentFiles::new(Arc::new(OsDisk::read_only(&settings.directory)), settings);
    let newest = files.list_segments().unwrap_or_default().pop();
    match newest.map(|newest| SegmentReader::open(&files, newest)) {
        Some(Err(error @ StoreError::NewerFormat { .. })) => Err(error),
        _ => Ok(()),
    }
}

pub(super) fn replay(files: &SegmentFiles) -> Result<Replayed, StoreError> {
    let generations = files.list_segments()?;
    if let Some(pair) = generations.windows(2).find(|pair| pair[0] + 1 != pair[1]) {
        return Err(files.missing(pair[0] + 1));
    }
    // Before an index of an older format can be taken for damage, and replaced.
    generations.last().map(|newest| SegmentReader::open(files, *newest)).transpose()?;
    let resumed = Replay::from_checkpoint(files, &generations);
    let why_not = match resumed.and_then(|it| it.map(|replay| replay.run(&generations)).transpose())
    {
        Ok(Some(replayed)) => return Ok(replayed),
        Ok(None) => "missing, out of date or that of another journal",
        Err(StoreError::IndexDamaged { .. }) => "damaged",
        Err(error) => return Err(error),
    };
    if generations.len() > 2 {
        let (directory, count) = (files.disk().path_of(""), generations.len());
        tracing::warn!(
            "the index in {} is {why_not}; rebuilding it from {count} segments",
            directory.display()
        );
    }
    let is_rebuild = generations.first().is_some_and(|oldest| *oldest > 1);
    let rebuild = || {
        let replay = Replay {
            files,
            index: Index::default(),
            index_file: None,
            last: None,
            is_rebuild,
            is_unpublished: false,
            replayed_bytes: 0,
        };
        replay.run(&generations).inspect_err(|_| IndexFile::remove_draft(&**files.disk()))
    };
    match rebuild() {
        // The old index is otherwise kept to the last, since a repair can use it.
        Err(error) if error.is_disk_full() => {
            IndexFile::remove(&**files.disk());
            rebuild()
        }
        result => result,
    }
}

/// Syncs as well: the last run may have left a whole batch in the page cache only, and the next
/// batch will vouch for it.
fn reopen(files: &SegmentFiles, segment: Generation) -> Result<OpenSegment, StoreError> {
    let mut open = SegmentReader::open(files, segment)?.segment;
    open.file.sync().map_err(|cause| files.error("sync", segment, cause))?;
    Ok(open)
}

struct Replay<'a> {
    files: &'a SegmentFiles,
    index: Index,
    index_file: Option<IndexFile>,
    /// The last good batch.
    last: Option<(BatchHeader, LogPlace)>,
    /// The log's start has been cut off, so facts come in any order.
    is_rebuild: bool,
    is_unpublished: bool,
    /// Since the checkpoint.
    replayed_bytes: u64,
}

impl<'a> Replay<'a> {
    fn from_checkpoint(
        files: &'a SegmentFiles,
        generations: &[Generation],
    ) -> Result<Option<Self>, StoreError> {
        let Some(index_file) = IndexFile::open(files.disk())? else { return Ok(None) };
        let checkpoint = index_file.checkpoint();
        let place = checkpoint.last_batch;
        // An older checkpoint than the last may point into segments that have retired since.
        let mut needed = [place.segment].into_iter().chain(checkpoint.oldest_live_segment());
        if needed.any(|segment| !generations.contains(&segment)) {
            return Ok(None);
        }
        let mut reader = SegmentReader::open(files, place.segment)?;
        reader.check_checkpointed(place)?;
        let batch = reader.batch_at(place.offset)?;
        let Some((header, _)) =
            batch.filter(|(it, _)| it.place(place.segment, place.offset) == place)
        else {
            return Ok(None);
        };
        let (index, index_file, last) =
            (Index::from_checkpoint(checkpoint)?, Some(index_file), Some((header, place)));
        Ok(Some(Self {
            files,
            index,
            index_file,
            last,
            is_rebuild: false,
            is_unpublished: false,
            replayed_bytes: 0,
        }))
    }

    fn run(mut self, generations: &[Generation]) -> Result<Replayed, StoreError> {
        let (files, resumes_in) = (self.files, self.last.map_or(0, |(_, place)| place.segment));
        // Each with where its batches end, if it was read.
        let mut segments: VecDeque<(SealedSegment, u64)> = VecDeque::new();
        for &generation in generations {
            // This reads only the header's block.
            let reader = SegmentReader::open(files, generation)?;
            reader.check_size()?;
            let size_bytes = reader.segment.size_bytes;
            let end =
                if generation < resumes_in { size_bytes } else { self.replay_segment(reader)? };
            // A segment is only left once it has a batch, and only one is prepared ahead.
            if let Some(&(before, START)) = segments.back()
                && (end > START || segments.len() > 1)
            {
                return Err(files.damaged(
                    before.generation,
                    START,
                    "its first batch is unreadable",
                ));
            }
            segments.push_back((SealedSegment { generation, size_bytes }, end));
        }
        self.check_none_is_missing(generations)?;

        let has_next = segments.len() > 1 && segments.back().is_some_and(|(_, end)| *end == START);
        let next_segment =
            segments.pop_back_if(|_| has_next).map(|(next, _)| reopen(files, next.generation));
        let (active, tail) = match segments.pop_back() {
            Some((active, tail)) => (reopen(files, active.generation)?, tail),
            None => (files.prepare(1, files.first_segment_bytes())?, START),
        };
        self.finish_index()?;
        IndexFile::remove_draft(&**files.disk());
        files.adopt_spares()?;
        // The last run may have died between a rename and its sync.
        files.sync_directory()?;
        let (BatchHeader { term: synced_term, .. }, last_batch) = self.last.unwrap_or_default();
        let log = Log {
            sealed_bytes: segments.iter().map(|(segment, _)| segment.size_bytes).sum(),
            sealed: segments.into_iter().map(|(segment, _)| segment).collect(),
            active,
            tail,
            last_batch,
            synced_index: last_batch.index,
            unsynced_since: None,
            uncheckpointed_bytes: self.replayed_bytes,
            term: Term(synced_term.0 + 1),
            synced_term,
            batch: Vec::new(),
        };
        Ok(Replayed {
            index: self.index,
            index_file: self.index_file,
            log,
            next_segment: next_segment.transpose()?,
        })
    }

    fn check_none_is_missing(&self, generations: &[Generation]) -> Result<(), StoreError> {
        let (Some(&oldest), Some(&newest)) = (generations.first(), generations.last()) else {
            return Ok(());
        };
        match self.last.map_or((1, 1), |(last, _)| (last.oldest_segment, last.newest_segment)) {
            (needed, _) if needed < oldest => Err(self.files.missing(oldest - 1)),
            (_, needed) if needed > newest => Err(self.files.missing(newest + 1)),
            _ => Ok(()),
        }
    }

    /// Returns where the segment's good batches end.
    fn replay_segment(&mut self, mut reader: SegmentReader<'_>) -> Result<u64, StoreError> {
        let generation = reader.segment.header.generation;
        let end_of = |(header, place): (BatchHeader, LogPlace)| {
            place.offset + u64::from(header.padded_bytes)
        };
        let mut offset =
            self.last.filter(|(_, place)| place.segment == generation).map_or(START, end_of);
        while let Some((header, records)) = reader.batch_at(offset)? {
            match self.last {
                // It was never synced, and has been written around since.
                Some((last, _)) if header.term < last.term => break,
                Some(last) if header.index != last.0.index + 1 => {
                    let problem = format!("batch {} is unreadable or missing", last.0.index + 1);
                    return Err(self.files.damaged(last.1.segment, end_of(last), &problem));
                }
                _ => {}
            }
            log::apply(&mut self.index, &records, generation, offset).map_err(|offset| {
                self.files.damaged(generation, offset, "the record there cannot be decoded")
            })?;
            self.index.sweep(self.is_rebuild);
            self.index.note_id(header.highest_id);
            self.last = Some((header, header.place(generation, offset)));
            offset += u64::from(header.padded_bytes);
            self.replayed_bytes += u64::from(header.padded_bytes);
            if is_worth_a_checkpoint(
                self.index.change_count() / PATIENCE,
                0,
                self.files.segment_bytes,
            ) {
                self.checkpoint()?;
            }
        }
        self.check_tail(&mut reader, offset)?;
        Ok(offset)
    }

    fn checkpoint(&mut self) -> Result<(), StoreError> {
        let file = match &mut self.index_file {
            Some(file) => file,
            absent => absent.insert(IndexFile::create(self.files.disk())?),
        };
        let (layer, (_, last_batch)) = (self.index.freeze(), self.last.unwrap_or_default());
        let highest_id = self.index.highest_id();
        self.files.even_if_full(|| file.merge(&layer, last_batch, highest_id, self.is_rebuild))?;
        self.index.settle(file.checkpoint());
        (self.is_unpublished, self.replayed_bytes) = (true, 0);
        Ok(())
    }

    fn finish_index(&mut self) -> Result<(), StoreError> {
        self.index.drop_open_transactions()?;
        self.index.sweep(self.is_rebuild);
        if self.is_rebuild {
            self.checkpoint()?;
        }
        let Some(file) = &mut self.index_file else {
            IndexFile::remove(&**self.files.disk());
            return Ok(());
        };
        if self.is_rebuild
            && let Some(message) = self.files.even_if_full(|| file.drop_unreferenced_bodies())?
        {
            return Err(StoreError::MissingBody { message });
        }
        if self.is_unpublished {
            self.files.even_if_full(|| file.publish())?;
            self.index.settle(file.checkpoint());
        }
        // Damage to what every start reads is met here, while a rebuild is still possible.
        self.index.recovered(Term::default()).map(drop)
    }

    /// What follows the last good batch is a torn write or unused space, unless a later batch
    /// says that more had been synced.
    fn check_tail(&self, reader: &mut SegmentReader<'_>, tail: u64) -> Result<(), StoreError> {
        let SegmentHeader { generation, salt, .. } = reader.segment.header;
        let last_index = self.last.map_or(0, |(last, _)| last.index);
        let size_bytes = reader.segment.size_bytes;
        for offset in (tail..size_bytes).step_by(SECTOR_BYTES) {
            let header = BatchHeader::decode(&reader.read(offset, BatchHeader::BYTES)?, salt);
            if header.is_some_and(|header| header.synced_index > last_index) {
                let problem = "a batch that had been synced does not match its checksum";
                return Err(self.files.damaged(generation, tail, problem));
            }
        }
        Ok(())
    }
}
