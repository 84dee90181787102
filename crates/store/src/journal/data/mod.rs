//! Checks, lists, copies, compacts and repairs a journal from outside its broker.
//!
//! Each tool works from an index of its own in a temporary file, so its memory does not grow
//! with the backlog. None writes to a segment that exists.

mod blobs;
mod export;
mod parts;
mod replace;
mod scan;
mod snapshot;
mod source;
mod usage;

use std::path::{Path, PathBuf};
use std::{fs, io};

use ferrymq_message::{Message, MessageId};

use super::recovery;
use crate::codec::{self, Decoded, Records};
use crate::disk::OsDisk;
use crate::{Binding, Entry, JournalSettings, QueueId, Record, StoreError, Term};
pub use parts::{exclude_brokers, mark_as_main, parts};
use replace::Replacement;
pub(super) use replace::finish_replacement;
use snapshot::Basis;
use source::Source;
pub use source::is_journal;
pub(crate) use source::is_of_journal;
pub use usage::{Holding, Usage};

#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error(transparent)]
    Store(#[from] StoreError),

    #[error(
        "there is no journal in {}; give the --config or --data that the broker runs with",
        directory.display()
    )]
    NoJournal { directory: PathBuf },

    #[error(
        "segments in {} were retired while they were being read, as when the broker runs out of \
         room; try again when it has some, or stop it first",
        directory.display()
    )]
    Overtaken { directory: PathBuf },

    #[error(
        "a repair or compaction of {} has not finished; if it was interrupted, run it again or \
         start the broker, and either finishes it",
        directory.display()
    )]
    Unfinished { directory: PathBuf },

    #[error("{} exists already; remove it, or choose another destination", path.display())]
    DestinationTaken { path: PathBuf },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Reading,
    Copying,
    Indexing,
}

/// Hears how many percent of a step are done, many times a second.
pub type Progress<'a> = &'a dyn Fn(Step, u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IndexState {
    /// It was not compared with the log if that is damaged.
    Sound,
    /// There is none for this log, and a start makes one.
    Absent,
    Damaged {
        offset: u64,
    },
    /// It passes its checksums, and says something else than the log.
    Wrong,
}

#[derive(Debug)]
pub struct Verdict {
    pub segment_count: usize,
    pub batch_count: u64,
    pub body_count: u64,
    /// Each place, in the order of the log.
    pub damage: Vec<StoreError>,
    pub index: IndexState,
    pub index_path: PathBuf,
}

impl Verdict {
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty() && matches!(self.index, IndexState::Sound | IndexState::Absent)
    }
}

pub struct Batch<'a> {
    pub segment: u32,
    pub offset: u64,
    pub index: u64,
    pub term: Term,
    pub records: Vec<Record<'a>>,
}

/// What [`list`] shows.
pub enum Listed<'a> {
    /// Comes first, for each queue that exists now: its record may be further on than its entries.
    Queue(&'a Binding),
    Batch(Batch<'a>),
}

/// A fresh journal.
#[derive(Debug, Clone, Copy, Default)]
pub struct Copied {
    pub entry_count: u64,
    pub size_bytes: u64,
}

pub struct Compacted {
    pub before_bytes: u64,
    /// `None` if a rewrite was no smaller, and the journal stays as it was.
    pub after_bytes: Option<u64>,
}

/// What [`repair`] cannot save. There can be millions.
pub enum Loss<'a> {
    /// An entry whose body is gone, or a chunk of it.
    Message(QueueId, Option<&'a Binding>, &'a Entry),
    /// A queue's name. Its messages go to this one.
    Name(&'a Binding),
}

pub struct Repaired {
    pub found: Verdict,
    /// Damage that the index does not make up for. What the records there said is unknown.
    pub gaps: Vec<StoreError>,
    /// Sent in transactions of which no prepare or commit was found.
    pub uncommitted_count: usize,
    /// The new journal and the place of the old, unless nothing was wrong.
    pub outcome: Option<(Copied, PathBuf)>,
}

/// Checks every checksum, and the index against the log. A broker may be running.
pub fn verify(settings: &JournalSettings, progress: Progress<'_>) -> Result<Verdict, DataError> {
    Source::open(settings, progress)?.read(Source::verify)
}

/// The same on any disk.
#[cfg(feature = "testing")]
pub fn verify_on(disk: std::sync::Arc<dyn crate::disk::Disk>) -> Result<Verdict, DataError> {
    Source::on(disk, &JournalSettings::new(""), &|_, _| {})?.read(Source::verify)
}

/// Says what holds the disk. A broker may be running.
pub fn usage(settings: &JournalSettings, progress: Progress<'_>) -> Result<Usage, DataError> {
    Source::open(settings, progress)?.read(Source::usage)
}

/// Shows the log until `show` returns false, and returns the damage that it passed over. A broker
/// may be running.
pub fn list(
    settings: &JournalSettings,
    progress: Progress<'_>,
    show: &mut dyn FnMut(Listed<'_>) -> bool,
) -> Result<Vec<StoreError>, DataError> {
    Source::open(settings, progress)?.read(|source| {
        source
            .snapshot(Basis::Either)?
            .bindings
            .values()
            .for_each(|it| _ = show(Listed::Queue(it)));
        let scanned = source.scan(None, &mut |header, place, bytes| {
            let decoded: Vec<_> = Records::new(bytes).flatten().collect();
            let bodies = decoded.iter().filter_map(|it| match it {
                Decoded::Body(id, at) => {
                    Some((*id, codec::decode_body(&bytes.slice(at.clone()), *id)?))
                }
                Decoded::Other(_) => None,
            });
            let bodies: Vec<(MessageId, Message)> = bodies.collect();
            let mut bodies = bodies.iter();
            let records = decoded.into_iter().filter_map(|it| match it {
                Decoded::Body(..) => bodies.next().map(|(id, body)| Record::Stored(*id, body)),
                Decoded::Other(record) => Some(record),
            });
            let (segment, offset, index) = (place.segment, place.offset, place.index);
            let records = records.collect();
            Ok(show(Listed::Batch(Batch { segment, offset, index, term: header.term, records })))
        })?;
        Ok(scanned.damage)
    })
}

/// Makes `directory` a journal with what this one held after one batch, and verifies it. It has
/// that name only once it is whole. A broker may be running.
pub fn backup(
    settings: &JournalSettings,
    directory: &Path,
    progress: Progress<'_>,
) -> Result<Copied, DataError> {
    let source = Source::open(settings, progress)?;
    if directory.symlink_metadata().is_ok() {
        return Err(DataError::DestinationTaken { path: directory.into() });
    }
    let draft = export::Draft::create(directory.with_added_extension("partial"), settings)?;
    let copied = source.read(|source| {
        let snapshot = source.snapshot(Basis::Either)?.undamaged()?;
        draft.fill(source, &snapshot, None)
    })?;
    // The broker may collect again.
    drop(source);
    draft.verify(progress)?;
    draft.rename(directory)?;
    Ok(copied)
}

/// Rewrites the journal with only what is alive. No broker may be running.
pub fn compact(settings: &JournalSettings, progress: Progress<'_>) -> Result<Compacted, DataError> {
    let _lock = lock(settings)?;
    let source = Source::open(settings, progress)?;
    let before_bytes = source.sizes()?.total_bytes();
    let snapshot = source.snapshot(Basis::Either)?.undamaged()?;
    let replacement = Replacement::begin(settings, &source)?;
    let after_bytes = replacement.draft.fill(&source, &snapshot, None)?.size_bytes;
    if after_bytes >= before_bytes {
        return Ok(Compacted { before_bytes, after_bytes: None });
    }
    replacement.draft.verify(progress)?;
    replacement.commit()?;
    Ok(Compacted { before_bytes, after_bytes: Some(after_bytes) })
}

/// Replaces a damaged journal with what can be read of it, and keeps its files in a subdirectory.
/// No broker may be running.
pub fn repair(
    settings: &JournalSettings,
    progress: Progress<'_>,
    on_loss: &mut dyn FnMut(Loss<'_>),
) -> Result<Repaired, DataError> {
    let _lock = lock(settings)?;
    let source = Source::open(settings, progress)?;
    let found = source.verify()?;
    if found.is_sound() {
        return Ok(Repaired { found, gaps: Vec::new(), uncommitted_count: 0, outcome: None });
    }
    // A sound index remembers what the damaged records before its checkpoint said.
    let snapshot = source.snapshot(if found.index == IndexState::Sound {
        Basis::Either
    } else {
        Basis::Log
    })?;
    let replacement = Replacement::begin(settings, &source)?;
    let copied = replacement.draft.fill(&source, &snapshot, Some(on_loss))?;
    replacement.draft.verify(progress)?;
    let original = replacement.keep_original()?;
    replacement.commit()?;
    let (mut gaps, uncommitted_count) = (snapshot.scanned.damage, snapshot.uncommitted_count);
    // A scan passes over the checkpoint's own batch as a torn tail, if that is the last.
    if gaps.is_empty() && found.index != IndexState::Sound {
        let places = found.damage.iter().filter(|it| matches!(it, StoreError::Damaged { .. }));
        gaps.extend(places.cloned());
    }
    Ok(Repaired { found, gaps, uncommitted_count, outcome: Some((copied, original)) })
}

fn lock(settings: &JournalSettings) -> Result<OsDisk, DataError> {
    if !is_journal(&settings.directory)? {
        return Err(DataError::NoJournal { directory: settings.directory.clone() });
    }
    recovery::refuse_newer_format(settings)?;
    let lock = OsDisk::lock(&settings.directory)?;
    finish_replacement(settings)?;
    Ok(lock)
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |cause| StoreError::io(action, path.into(), cause)
}

fn names_in(directory: &Path) -> Result<Vec<String>, StoreError> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    let names = fs::read_dir(directory).and_then(|entries| entries.map(name).collect());
    names.map_err(failed("list", directory))
}

fn sync_directory(directory: &Path) -> Result<(), StoreError> {
    fs::File::open(directory).and_then(|it| it.sync_all()).map_err(failed("sync", directory))
}
