//! Looks for stored messages that a start would leave behind: ActiveMQ's, or an earlier journal's.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::diagnostics::{Place, Report};
use crate::store_directory::{JOURNAL_DIRECTORY, normalize};

/// Of the directories beside a broker's own, for those of its other names.
const MAX_NEIGHBOURS: usize = 256;

/// Where ActiveMQ's launcher would have looked, had it started the broker.
#[derive(Default)]
pub(crate) struct Habits {
    /// Directories that a relative path may have started at.
    pub homes: Vec<PathBuf>,
    /// What the placeholder for the data directory stands for now.
    pub data: PathBuf,
    /// What the launcher's own files make of it.
    pub launchers_data: Option<PathBuf>,
    /// What it would stand for without `--data`.
    pub replaced_data: Option<PathBuf>,
}

pub(crate) type Suspects = Vec<(PathBuf, Place)>;

/// Where the brokers keep messages under a data directory, unless they are told otherwise.
pub(crate) fn usual_places(data: &Path, broker_name: &str) -> [PathBuf; 5] {
    let own = data.join(broker_name);
    [
        data.join("kahadb"),
        data.join("journal"),
        own.join("KahaDB"),
        own.join("scheduler"),
        data.join("bindings"),
    ]
}

/// `store` will hold the journal, and `data` is the data directory.
pub(crate) fn search(
    suspects: Suspects,
    habits: &Habits,
    (store, data): (&Path, &Path),
    report: &mut Report,
) {
    let seen = search_activemq(suspects, habits, report);
    if !store.join(JOURNAL_DIRECTORY).exists() {
        warn_of_own_journal(seen, data, report);
    }
}

/// Returns the directories that it has looked at.
pub(crate) fn search_activemq(
    mut suspects: Suspects,
    habits: &Habits,
    report: &mut Report,
) -> Vec<PathBuf> {
    let moved_to = |other: &Option<PathBuf>| -> Suspects {
        let moved = |(path, at): &(PathBuf, Place)| {
            Some((other.as_ref()?.join(path.strip_prefix(&habits.data).ok()?), *at))
        };
        suspects.iter().filter_map(moved).collect()
    };
    let (mut added, replaced) = (moved_to(&habits.launchers_data), moved_to(&habits.replaced_data));
    for (path, at) in suspects.iter().filter(|(path, _)| path.is_relative()) {
        added.extend(habits.homes.iter().map(|home| (home.join(path), *at)));
    }
    suspects.append(&mut added);
    let meant = suspects.len();
    suspects.extend(replaced);

    let mut seen = Vec::new();
    for (index, (directory, at)) in suspects.iter().enumerate() {
        if seen.contains(&normalize(directory)) {
            continue;
        }
        seen.push(normalize(directory));
        let shown = directory.display();
        match find_activemq_file(directory) {
            Ok(Some(file)) if index >= meant => report.warn(
                *at,
                format!("the directory {shown} holds an ActiveMQ store ({file}), and with another data directory its messages are not served"),
            ),
            Ok(Some(file)) => report.obstruct(
                *at,
                format!(
                    "the directory {shown} holds an ActiveMQ store ({file}); FerryMQ would start \
                     without its messages, and importing them is not supported yet; drain them \
                     with ActiveMQ and move the store away, or configure another directory"
                ),
            ),
            Err(error) if index < meant => report.obstruct(
                *at,
                format!(
                    "the directory {shown} cannot be checked for ActiveMQ's messages: {error}; \
                     make it readable, or configure another directory"
                ),
            ),
            _ => {}
        }
    }
    seen
}

fn warn_of_own_journal(suspects: Vec<PathBuf>, data: &Path, report: &mut Report) {
    let neighbours = data.read_dir().into_iter().flatten().flatten().take(MAX_NEIGHBOURS);
    let places = suspects
        .into_iter()
        .chain([data.to_owned()])
        .chain(neighbours.map(|it| it.path().join("KahaDB")));
    if let Some(other) = places.map(|it| it.join(JOURNAL_DIRECTORY)).find(|it| it.is_dir()) {
        let warning = format!(
            "the broker starts with a new journal, and {} is another; if that has this broker's \
             messages, name its directory or move it",
            other.display()
        );
        report.warn(None, warning);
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
        if is_of_activemq(&name) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn is_of_activemq(name: &str) -> bool {
    let log = name.strip_suffix(".log").unwrap_or_default();
    let is_of_kahadb = matches!(name, "db.data" | "scheduleDB.data" | "txStore")
        || ["queue#3a", "topic#3a"].iter().any(|of_filter| name.starts_with(of_filter))
        || log.strip_prefix("db-").is_some_and(|number| number.parse::<u64>().is_ok());
    let is_of_artemis =
        name.starts_with("activemq-") && (name.ends_with(".amq") || name.ends_with(".bindings"));
    // LevelDB's log, and the indexes of the AMQ and Kaha stores.
    let is_older = matches!(name, "dirty.index" | "kr-store" | "index-kaha" | "kaha.idx")
        || (log.len() == 16 && u64::from_str_radix(log, 16).is_ok());
    is_of_kahadb || is_of_artemis || is_older
}
