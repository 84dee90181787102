//! Decides where the journal goes, and keeps it away from ActiveMQ's stored messages.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use crate::diagnostics::{NOWHERE, Place, Report};
use crate::setting::Placed;

/// The journal has a directory of its own, so that it never touches a file that it did not write.
const JOURNAL_DIRECTORY: &str = "ferrymq-journal";

pub(crate) struct StoreLocation {
    default_data: PathBuf,
    pub data: Option<Placed<PathBuf>>,
    pub store: Option<Placed<PathBuf>>,
    /// Whether an unnamed store is Classic's `<data>/<broker>/KahaDB` or the data directory itself.
    pub classic_layout: bool,
    /// A further directory in which ActiveMQ would keep messages, given the same file.
    pub activemq_store: Option<Placed<PathBuf>>,
    /// Where the file tells ActiveMQ to keep its scheduled messages.
    pub activemq_scheduler: Option<Placed<PathBuf>>,
}

impl StoreLocation {
    pub fn new(default_data: PathBuf) -> Self {
        Self {
            default_data,
            data: None,
            store: None,
            classic_layout: false,
            activemq_store: None,
            activemq_scheduler: None,
        }
    }

    pub fn data_directory(&self, data_flag: Option<&Path>) -> PathBuf {
        let named = self.data.as_ref().map(|named| named.value.as_path());
        data_flag.or(named).unwrap_or(&self.default_data).to_owned()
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
            None if self.classic_layout => (classic_store.clone(), data_at),
            None => (data.clone(), data_at),
        };
        let mut suspects = vec![
            (store.clone(), store_at),
            (data.join("kahadb"), data_at),
            (data.join("journal"), data_at),
            (classic_store, data_at),
            (data.join(broker_name).join("scheduler"), data_at),
        ];
        let others = self.activemq_store.into_iter().chain(self.activemq_scheduler);
        suspects.extend(others.map(|other| (other.value, Some(other.at))));

        if data_flag.is_some() && store_at != Some(NOWHERE) && !is_within(&store, &data) {
            let (named, flag) = (store.display(), data.display());
            let notice = format!("the store directory {named} is not used: --data {flag} wins");
            report.notice(store_at, notice);
            suspects.push((data.clone(), None));
            store = data;
        }
        refuse_activemq_stores(&suspects, report);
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

fn refuse_activemq_stores(suspects: &[(PathBuf, Place)], report: &mut Report) {
    for (index, (directory, at)) in suspects.iter().enumerate() {
        if suspects[..index].iter().any(|(earlier, _)| earlier == directory) {
            continue;
        }
        let problem = match find_activemq_file(directory) {
            Ok(None) => continue,
            Ok(Some(file)) => format!(
                "holds an ActiveMQ store ({file}); FerryMQ would start without its messages, and \
                 importing them is not supported yet; drain them with ActiveMQ and move the store \
                 away, or configure another directory"
            ),
            Err(error) => format!(
                "cannot be checked for ActiveMQ's messages: {error}; make it readable, or \
                 configure another directory"
            ),
        };
        report.obstruct(*at, format!("the directory {} {problem}", directory.display()));
    }
}

fn find_activemq_file(directory: &Path) -> io::Result<Option<String>> {
    // Joining `.` makes an empty path mean the working directory.
    let entries = match directory.join(".").read_dir() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        entries => entries?,
    };
    for entry in entries {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let log_number = name.strip_prefix("db-").and_then(|rest| rest.strip_suffix(".log"));
        let is_index = name == "db.data" || name == "scheduleDB.data";
        let is_of_artemis = name.starts_with("activemq-data-") && name.ends_with(".amq");
        // LevelDB's log, and the indexes of the AMQ and Kaha stores.
        let is_older = matches!(&*name, "dirty.index" | "kr-store" | "index-kaha" | "kaha.idx")
            || name
                .strip_suffix(".log")
                .is_some_and(|it| it.len() == 16 && u64::from_str_radix(it, 16).is_ok());
        if is_index
            || is_older
            || is_of_artemis
            || log_number.is_some_and(|number| number.parse::<u64>().is_ok())
        {
            return Ok(Some(name));
        }
    }
    Ok(None)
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
