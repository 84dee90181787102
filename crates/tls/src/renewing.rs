//! What is made from files, and made again when they change.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tracing::{info, warn};

use crate::{TlsError, TlsSettings};

/// It follows links, since Kubernetes and certbot replace a file by moving one.
#[derive(Clone, PartialEq, Eq)]
pub struct Stamp(Option<(u64, u64, [i64; 4])>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        Self(path.metadata().ok().map(|it| {
            (it.ino(), it.len(), [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()])
        }))
    }
}

/// What a load has met, whether or not it succeeds.
#[derive(Default)]
pub struct Notes {
    pub files: Vec<(PathBuf, Stamp)>,
    pub warnings: Vec<String>,
}

type Load<T> = fn(&TlsSettings, &mut Notes) -> Result<T, TlsError>;

pub struct Renewing<T> {
    pub settings: TlsSettings,
    /// As in "the listener on …".
    owner: String,
    load: Load<T>,
    current: Mutex<Arc<T>>,
    /// As they were at the last load, so that a bad one is reported once.
    files: Mutex<Vec<(PathBuf, Stamp)>>,
}

impl<T> Renewing<T> {
    pub fn new(
        settings: &TlsSettings,
        owner: String,
        load: Load<T>,
    ) -> Result<(Self, Vec<String>), TlsError> {
        let mut notes = Notes::default();
        let current = Mutex::new(Arc::new(load(settings, &mut notes)?));
        let (settings, files) = (settings.clone(), Mutex::new(notes.files));
        Ok((Self { settings, owner, load, current, files }, notes.warnings))
    }

    pub fn current(&self) -> Arc<T> {
        Arc::clone(&self.current.lock())
    }

    /// How the files are now, if that is not how they were loaded. It blocks.
    pub fn change(&self) -> Option<Vec<Stamp>> {
        let files = self.files.lock();
        let stamps: Vec<Stamp> = files.iter().map(|(path, _)| Stamp::of(path)).collect();
        stamps.iter().ne(files.iter().map(|(_, stamp)| stamp)).then_some(stamps)
    }

    /// It blocks.
    pub fn renew(&self) {
        let (mut files, mut notes, owner) = (self.files.lock(), Notes::default(), &self.owner);
        match (self.load)(&self.settings, &mut notes) {
            Ok(loaded) => {
                *self.current.lock() = Arc::new(loaded);
                info!("{owner} has read its changed TLS files, for new connections");
                notes.warnings.iter().for_each(|warning| warn!("{warning}"));
            }
            Err(cause) => warn!("{owner} keeps the TLS files that it had: {cause}"),
        }
        *files = notes.files;
    }
}
