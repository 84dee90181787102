//! Decides where the journal goes, and keeps it away from ActiveMQ's stored messages.

use std::path::{Component, Path, PathBuf};

use crate::diagnostics::{NOWHERE, Report};
use crate::other_stores::{self, Habits};
use crate::setting::Placed;

/// The journal has a directory of its own, so that it never touches a file that it did not write.
pub(crate) const JOURNAL_DIRECTORY: &str = "ferrymq-journal";

pub(crate) struct StoreLocation {
    default_data: PathBuf,
    pub data: Option<Placed<PathBuf>>,
    pub store: Option<Placed<PathBuf>>,
    /// Whether an unnamed store is Classic's `<data>/<broker>/KahaDB` or the data directory itself.
    pub classic_layout: bool,
    /// A further directory in which ActiveMQ would keep messages, given the same file.
    pub activemq_store: Option<Placed<PathBuf>>,
    /// Others that the file names and FerryMQ has no use for, such as the scheduler's.
    pub unused: Vec<Placed<PathBuf>>,
    pub habits: Habits,
}

impl StoreLocation {
    pub fn new(default_data: PathBuf) -> Self {
        Self {
            default_data,
            data: None,
            store: None,
            classic_layout: false,
            activemq_store: None,
            unused: Vec::new(),
            habits: Habits::default(),
        }
    }

    pub fn data_directory(&self, data_flag: Option<&Path>) -> PathBuf {
        let named = self.data.as_ref().map(|named| named.value.as_path());
        data_flag.or(named).unwrap_or(&self.default_data).to_owned()
    }

    /// Beside a database, Classic still keeps its scheduled jobs in files.
    pub fn leave_for_database(
        self,
        broker_name: &str,
        data_flag: Option<&Path>,
        report: &mut Report,
    ) {
        let scheduler = self.data_directory(data_flag).join(broker_name).join("scheduler");
        let mut suspects = vec![(scheduler, None)];
        suspects.extend(self.unused.into_iter().map(|it| (it.value, Some(it.at))));
        other_stores::search_activemq(suspects, &self.habits, report);
        if let Some(named) = self.store {
            report
                .notice(named.at, "the journal's directory is not needed: a database is the store");
        }
    }

    pub fn journal_directory(
        self,
        broker_name: &str,
        data_flag: Option<&Path>,
        report: &mut Report,
    ) -> PathBuf {
        let data = self.data_directory(data_flag);
        let data_at = self.data.filter(|_| data_flag.is_none()).map(|named| named.at);
        let classic_store = data.join(broker_name).join("KahaDB");
        let (mut store, store_at) = match self.store {
            Some(named) => (named.value, Some(named.at)),
            None if self.classic_layout => (classic_store, data_at),
            None => (data.clone(), data_at),
        };
        let mut suspects = vec![(store.clone(), store_at)];
        suspects.extend(other_stores::usual_places(&data, broker_name).map(|it| (it, data_at)));
        let others = self.activemq_store.into_iter().chain(self.unused);
        suspects.extend(others.map(|other| (other.value, Some(other.at))));

        if data_flag.is_some() && store_at != Some(NOWHERE) && !is_within(&store, &data) {
            let (named, flag) = (store.display(), data.display());
            let notice = format!("the store directory {named} is not used: --data {flag} wins");
            report.notice(store_at, notice);
            suspects.push((data.clone(), None));
            store = data.clone();
        }
        other_stores::search(suspects, &self.habits, (&store, &data), report);
        store.join(JOURNAL_DIRECTORY)
    }
}

/// Drops a named directory that `--data` does not hold. `kind` is what the notice calls it.
pub(crate) fn unless_outside(
    named: Option<Placed<PathBuf>>,
    kind: &str,
    data_flag: Option<&Path>,
    report: &mut Report,
) -> Option<Placed<PathBuf>> {
    let named = named?;
    let Some(flag) = data_flag.filter(|flag| !is_within(&named.value, flag)) else {
        return Some(named);
    };
    let (path, flag) = (named.value.display(), flag.display());
    report.notice(named.at, format!("the {kind} directory {path} is not used: --data {flag} wins"));
    None
}

/// True by spelling or through links. The answer must not change once the directories have been
/// created, or the second start would open another journal than the first.
pub(crate) fn is_within(inner: &Path, outer: &Path) -> bool {
    let (inner, outer) = (normalize(inner), normalize(outer));
    inner.starts_with(&outer) || follow_links(&inner).starts_with(follow_links(&outer))
}

/// The absolute path without `.` and `..`.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path.join(".")).unwrap_or_else(|_| path.to_owned());
    let mut normal = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}

/// Resolves the part of the path that exists.
fn follow_links(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|ancestor| {
        Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?))
    });
    resolved.unwrap_or_else(|| path.to_owned())
}
