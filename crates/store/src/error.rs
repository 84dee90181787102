use std::io;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("cannot {action} {}: {cause}; {}", path.display(), advice(cause))]
    Io { action: &'static str, path: PathBuf, cause: Arc<io::Error> },

    #[error(
        "the journal in {} is in use by {holder}; stop that broker, or give this one its own \
         directory with --data",
        directory.display()
    )]
    Locked { directory: PathBuf, holder: String },

    #[error(
        "{} is damaged at offset {offset}: {problem}; the file was left as it is; check the \
         disk, then restore the directory from a backup, or run `ferrymq data repair`",
        path.display()
    )]
    Damaged { path: PathBuf, offset: u64, problem: String },

    #[error(
        "the index {} is damaged at offset {offset}; no message is lost, and the next start \
         rebuilds it from the journal; check the disk",
        path.display()
    )]
    IndexDamaged { path: PathBuf, offset: u64 },

    #[error(
        "the store has an entry for message {message}, and not its body; restore the directory \
         from a backup, or run `ferrymq data repair`"
    )]
    MissingBody { message: u64 },

    #[error(
        "the journal segment {} is missing, and may hold messages; put it back, restore the \
         directory from a backup, or run `ferrymq data repair`",
        path.display()
    )]
    MissingSegment { path: PathBuf },

    #[error(
        "{} has format version {found}, and this release reads up to version {supported}; run \
         the newer FerryMQ that wrote it",
        path.display()
    )]
    NewerFormat { path: PathBuf, found: u32, supported: u32 },

    #[error(
        "{size_bytes} bytes are waiting for one journal write, and the limit is {limit_bytes}; \
         send smaller messages"
    )]
    BatchTooLarge { size_bytes: usize, limit_bytes: usize },

    /// It is one of several. The problem ends with its fix.
    #[error("the journal in {} {problem}", directory.display())]
    Parts { directory: PathBuf, problem: String },

    #[error("another broker has taken the store over")]
    Fenced,

    #[error("the lock on {subject} is lost: {how}")]
    LockLost { subject: String, how: String },

    /// The problem ends with its fix, where there is one.
    #[error("the database {database} {problem}")]
    Database { database: String, problem: String },

    #[error("the store is closed")]
    Closed,
}

impl StoreError {
    pub(crate) fn io(action: &'static str, path: PathBuf, cause: io::Error) -> Self {
        cause.downcast().unwrap_or_else(|cause| Self::Io { action, path, cause: Arc::new(cause) })
    }

    /// Whether it says that the store is another broker's now, and nothing against the store.
    pub fn is_loss_of_lock(&self) -> bool {
        matches!(self, Self::Fenced | Self::LockLost { .. })
    }

    pub(crate) fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(self, Self::Io { cause, .. } if matches!(cause.kind(), StorageFull | QuotaExceeded))
    }
}

fn advice(cause: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match cause.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => "free some space",
        PermissionDenied | ReadOnlyFilesystem | NotADirectory | AlreadyExists => {
            "give the broker a directory that it may write to"
        }
        _ => "check the disk and start the broker again",
    }
}
