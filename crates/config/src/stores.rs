//! The journal and the temporary store while they are being read.

use std::path::{Path, PathBuf};

use ferrymq_store::several::PART_PREFIX;
use ferrymq_store::{CollectionSettings, JournalSettings, SyncPolicy};

use crate::diagnostics::Report;
use crate::limits::{DiskLimit, Fitter};
use crate::setting::{Outcome, Placed, Setting, display_size};
use crate::store_directory::{is_within, unless_outside};

const SPOOL_DIRECTORY: &str = "ferrymq-temp";
/// Classic's name, in the store directory.
const ARCHIVE_DIRECTORY: &str = "data-archive";
pub(crate) const DEFAULT_SYNC_INTERVAL_MS: u64 = 1000;
const MAX_DEFAULT_SPOOL_BYTES: u64 = 50 << 30;
/// The store shrinks its segments to an eighth of the limit, but not below the minimum.
const MIN_USEFUL_LIMIT_BYTES: u64 = 2 * JournalSettings::MIN_SEGMENT_BYTES;

#[derive(Clone, Default)]
pub(crate) struct JournalDraft {
    /// Its directory then holds the directories of its journals.
    pub is_of_filter: bool,
    pub segment_bytes: Option<u64>,
    pub delete_all_on_start: bool,
    pub limit: DiskLimit,
    pub sync: Option<Placed<SyncPolicy>>,
    /// `None` leaves it to whether there is an `archive_directory`.
    pub archives: Option<bool>,
    pub archive_directory: Option<Placed<PathBuf>>,
    pub uses_page_cache: bool,
    pub collection: CollectionSettings,
}

#[derive(Default)]
pub(crate) struct SpoolDraft {
    /// Holds the temporary store's own directory.
    pub parent: Option<Placed<PathBuf>>,
    pub limit: DiskLimit,
}

impl JournalDraft {
    /// Whether anything is set that only a journal has.
    pub fn is_tuned(&self) -> bool {
        self.segment_bytes.is_some()
            || self.sync.is_some()
            || self.archives.unwrap_or(self.archive_directory.is_some())
            || self.uses_page_cache
            || self.collection != CollectionSettings::default()
    }

    pub fn set_segment_size(&mut self, size: &Setting, _: &mut Report) -> Outcome {
        let range = JournalSettings::MIN_SEGMENT_BYTES..=JournalSettings::MAX_SEGMENT_BYTES;
        size.size(range).map(|bytes| self.segment_bytes = Some(bytes))
    }

    pub fn set_sync(&mut self, word: &Setting, _: &mut Report) -> Outcome {
        self.sync = word.placed(word.one_of([
            ("always", SyncPolicy::Always),
            ("periodic", SyncPolicy::Periodic { interval_ms: DEFAULT_SYNC_INTERVAL_MS }),
            ("never", SyncPolicy::Never),
        ])?);
        Ok(())
    }

    /// Follows the policy. As in Classic, periodic syncs with no interval never happen.
    pub fn set_sync_interval(&mut self, interval: &Setting, report: &mut Report) -> Outcome {
        let given = match interval.milliseconds_or_off()? {
            Some(interval_ms) => SyncPolicy::Periodic { interval_ms },
            None => SyncPolicy::Never,
        };
        match &mut self.sync {
            Some(Placed { value: policy @ SyncPolicy::Periodic { .. }, .. }) => *policy = given,
            _ => interval.not_needed("the journal's syncs are not periodic", report),
        }
        Ok(())
    }

    /// Follows the switch.
    pub fn set_archive_directory(&mut self, path: &Setting, report: &mut Report) -> Outcome {
        self.archive_directory = path.placed(path.path()?);
        if self.archives == Some(false) {
            path.not_needed("archiving is off", report);
        }
        Ok(())
    }

    pub fn finish(
        self,
        directory: PathBuf,
        data_flag: Option<&Path>,
        fitter: &Fitter,
        report: &mut Report,
    ) -> JournalSettings {
        let segment_bytes = self.segment_bytes.unwrap_or(JournalSettings::DEFAULT_SEGMENT_BYTES);
        let limit_bytes = self.limit.fit("the journal", &directory, fitter, report);
        let is_tiny = limit_bytes.is_some_and(|limit| limit < MIN_USEFUL_LIMIT_BYTES);
        if is_tiny && let Some(crowding) = self.limit.crowding(&directory, fitter) {
            report.warn(self.limit.place(), crowding);
        } else if is_tiny {
            let warning = format!(
                "the limit of the journal is less than {}, which is two of the smallest segments, \
                 so producers may find it full for ever; give it more room",
                display_size(MIN_USEFUL_LIMIT_BYTES)
            );
            report.warn(self.limit.place(), warning);
        }
        if let Some(sync) = &self.sync {
            warn_of_loss(sync, report);
        }
        let archives = self.archives.unwrap_or(self.archive_directory.is_some());
        let own = if self.is_of_filter { directory.join(PART_PREFIX) } else { directory.clone() };
        let archive_directory =
            archives.then(|| archive(self.archive_directory, &own, data_flag, report));
        JournalSettings {
            segment_bytes: fit_segment(segment_bytes, &directory, fitter),
            directory,
            delete_all_on_start: self.delete_all_on_start,
            sync: self.sync.map_or(SyncPolicy::Always, |sync| sync.value),
            limit_bytes,
            archive_directory,
            has_direct_io: !self.uses_page_cache,
            collection: self.collection,
        }
    }
}

pub(crate) fn segment_count(setting: &Setting) -> Result<u16, String> {
    setting.integer(0..=CollectionSettings::MAX_SEGMENTS)
}

/// A disk without room for a few segments and the reserve would always be full.
fn fit_segment(segment_bytes: u64, directory: &Path, fitter: &Fitter) -> u64 {
    let Some(disk) = (fitter.machine.disk)(directory) else { return segment_bytes };
    let eighth = (disk.room_bytes() / 8).max(JournalSettings::MIN_SEGMENT_BYTES);
    // A power of two seldom changes between starts, and spares of another size are deleted.
    if segment_bytes <= eighth { segment_bytes } else { 1 << eighth.ilog2() }
}

fn warn_of_loss(sync: &Placed<SyncPolicy>, report: &mut Report) {
    let (when, since) = match sync.value {
        SyncPolicy::Always => return,
        SyncPolicy::Periodic { interval_ms } => (format!("every {interval_ms} ms"), "in that time"),
        SyncPolicy::Never => ("when a segment is full".to_owned(), "since the last one filled"),
    };
    let warning = format!(
        "the journal is synced only {when}: a power cut or a crash of the operating system can \
         lose the messages confirmed {since}, and bring back those acknowledged"
    );
    report.warn(sync.at, warning);
}

fn archive(
    named: Option<Placed<PathBuf>>,
    journal: &Path,
    data_flag: Option<&Path>,
    report: &mut Report,
) -> PathBuf {
    let Some(named) = unless_outside(named, "archive", data_flag, report) else {
        return journal.with_file_name(ARCHIVE_DIRECTORY);
    };
    if is_within(&named.value, journal) {
        let problem = "the archive is inside the journal's own directory; name another";
        report.refuse(named.at, problem);
    }
    named.value
}

impl SpoolDraft {
    pub fn finish(
        self,
        data_directory: &Path,
        data_flag: Option<&Path>,
        journals: &[&JournalSettings],
        fitter: &Fitter,
        report: &mut Report,
    ) -> JournalSettings {
        let parent = unless_outside(self.parent, "temporary", data_flag, report);
        let at = parent.as_ref().map(|parent| parent.at);
        let directory = parent.map_or(data_directory.into(), |it| it.value).join(SPOOL_DIRECTORY);
        let journals = journals.iter();
        for kept in journals.flat_map(|it| it.archive_directory.iter().chain([&it.directory])) {
            if is_within(kept, &directory) {
                let problem = format!(
                    "{} is inside the temporary store, which each start empties; move one of them",
                    kept.display()
                );
                report.refuse(at, problem);
            }
        }
        let limit_bytes = if self.limit.place().is_some() {
            self.limit.fit("the temporary store", &directory, fitter, report)
        } else {
            // What it holds counts as free, since the start empties it.
            let half = (fitter.machine.disk)(&directory).map(|disk| disk.room_bytes() / 2);
            Some(half.unwrap_or(u64::MAX).min(MAX_DEFAULT_SPOOL_BYTES))
        };
        let segment_bytes = JournalSettings::DEFAULT_SEGMENT_BYTES;
        JournalSettings {
            segment_bytes: fit_segment(segment_bytes, &directory, fitter),
            delete_all_on_start: true,
            sync: SyncPolicy::Never,
            limit_bytes,
            ..JournalSettings::new(directory)
        }
    }
}
