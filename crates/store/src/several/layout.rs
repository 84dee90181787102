//! Which journals there are to be, and where those that exist are found.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use ferrymq_message::Destination;

use super::rows::Listing;
use crate::data::is_of_journal;
use crate::disk::FileLock;
use crate::{Journal, JournalSettings, StoreError};

/// Starts the name of each directory that holds a part.
pub const PART_PREFIX: &str = "ferrymq-part-";
const MAX_LABEL_CHARS: usize = 60;

pub(super) type PartId = u64;
pub(super) const MAIN: PartId = 0;

/// Some destinations that have a journal of their own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter {
    /// No other has it. With a new one, it gets a new journal.
    pub name: String,
    pub is_per_destination: bool,
    /// Each of its journals is a subdirectory of the directory, and of the archive.
    pub journal: JournalSettings,
}

/// Gives the index of a destination's filter, if it has one.
pub type Choice = Box<dyn Fn(&Destination) -> Option<usize> + Send + Sync>;

pub struct Layout {
    pub main: JournalSettings,
    pub filters: Vec<Filter>,
    pub choose: Choice,
}

/// All access to directories, so that tests can put each journal on a simulated disk.
pub trait Site: Send + Sync {
    /// Creates the journal if need be.
    fn open(&self, settings: &JournalSettings) -> Result<Journal, StoreError>;
    /// A directory that is missing is empty.
    fn list(&self, directory: &Path) -> io::Result<Vec<String>>;
    /// Durably removes a file, or a directory with all in it, if it is there.
    fn remove(&self, path: &Path) -> io::Result<()>;
}

/// Without a lock, nothing fences its journals.
pub(crate) struct OsSite(pub Option<Arc<FileLock>>);

impl Site for OsSite {
    fn open(&self, settings: &JournalSettings) -> Result<Journal, StoreError> {
        match &self.0 {
            Some(lock) => Journal::open_under(settings, lock),
            None => Journal::open(settings),
        }
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<String>> {
        match fs::read_dir(directory.join(".")) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?.map(|it| Ok(it?.file_name().to_string_lossy().into())).collect(),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| fs::File::open(parent_of(path))?.sync_all()),
        }
    }
}

/// One of the journals.
pub(super) struct Part {
    pub id: PartId,
    pub listing: Listing,
    pub settings: JournalSettings,
    /// The one whose new destinations it may get.
    pub filter: Option<usize>,
    /// A new part has none until the first round that needs it.
    pub opened: OnceLock<Journal>,
}

impl Part {
    pub fn journal(&self) -> &Journal {
        self.opened.get().expect("whatever is for a new part waits for the round that opens it")
    }

    /// Whether it goes with its last queue.
    pub fn is_passing(&self) -> bool {
        self.id != MAIN && (self.listing.is_for_one || self.filter.is_none())
    }
}

fn in_full(path: &Path) -> PathBuf {
    std::path::absolute(path.join(".")).unwrap_or_else(|_| path.into())
}

fn parent_of(path: &Path) -> PathBuf {
    in_full(path).parent().unwrap_or(path).to_owned()
}

pub(super) fn names_in(site: &dyn Site, directory: &Path) -> Result<Vec<String>, StoreError> {
    site.list(directory).map_err(|cause| StoreError::io("list", directory.into(), cause))
}

impl Layout {
    /// Each has up to four threads. Further destinations share their filter's journal.
    pub const MAX_OWN_JOURNALS: usize = 128;
    pub const MAX_FILTERS: usize = 64;

    /// The directory that holds the main journal.
    fn root(&self) -> PathBuf {
        parent_of(&self.main.directory)
    }

    /// Those in which a part may have been made.
    pub(super) fn directories(&self) -> Vec<PathBuf> {
        let named = self.filters.iter().map(|it| in_full(&it.journal.directory));
        let mut directories = Vec::from_iter(named.chain([self.root()]));
        directories.sort_unstable();
        directories.dedup();
        directories
    }

    /// For one destination, or for all of the filter's.
    pub(super) fn new_part(&self, filter: usize, only: Option<&Destination>) -> Part {
        let Filter { name, journal, .. } = &self.filters[filter];
        let kind = |it: &Destination| if it.is_topic() { "topic" } else { "queue" };
        let label = only.map_or(name.clone(), |it| format!("{} {}", kind(it), it.address));
        let safe = |it: char| if it.is_ascii_alphanumeric() || it == '.' { it } else { '_' };
        let label = String::from_iter(label.chars().take(MAX_LABEL_CHARS).map(safe));
        let id = fastrand::u64(1..);
        let listing = Listing {
            is_live: true,
            is_for_one: only.is_some(),
            filter: name.clone(),
            name: format!("{PART_PREFIX}{label}-{id:016x}"),
            parent: PathBuf::new(),
        };
        self.part_in(&in_full(&journal.directory), id, listing)
    }

    /// Beside the main journal, where its filter now says, or where it was last. In that order, a
    /// backup uses its own copy and not the original. The error is the place where it is expected.
    pub(super) fn find(
        &self,
        site: &dyn Site,
        id: PartId,
        listing: &Listing,
    ) -> Result<Result<Part, PathBuf>, StoreError> {
        let own = self.filters.iter().filter(|it| it.name == listing.filter);
        let (root, last) = (self.root(), self.root().join(&listing.parent));
        let named = own.map(|it| in_full(&it.journal.directory));
        for parent in [root].into_iter().chain(named).chain([last.clone()]) {
            // One that was being made or removed may have any of its files, or none.
            let is_there = match listing.is_live {
                true => {
                    names_in(site, &parent.join(&listing.name))?.iter().any(|it| is_of_journal(it))
                }
                false => names_in(site, &parent)?.contains(&listing.name),
            };
            if is_there {
                return Ok(Ok(self.part_in(&parent, id, listing.clone())));
            }
        }
        Ok(Err(last.join(&listing.name)))
    }

    /// One whose filter has gone is set like another in its directory, or else like the main one.
    fn part_in(&self, parent: &Path, id: PartId, listing: Listing) -> Part {
        let is_there = |it: &Filter| in_full(&it.journal.directory) == parent;
        let filter = self.filters.iter().position(|it| it.name == listing.filter && is_there(it));
        let like = filter.or_else(|| self.filters.iter().position(is_there));
        let like = like.map_or(&self.main, |index| &self.filters[index].journal);
        let settings = JournalSettings {
            directory: parent.join(&listing.name),
            archive_directory: like.archive_directory.as_ref().map(|it| it.join(&listing.name)),
            delete_all_on_start: false,
            ..like.clone()
        };
        // A copy of the whole directory must not lead back to the original.
        let parent = parent.strip_prefix(self.root()).unwrap_or(parent).to_owned();
        Part {
            id,
            listing: Listing { parent, ..listing },
            settings,
            filter,
            opened: OnceLock::new(),
        }
    }
}
