//! Runs a command on each journal of a store that has several.

use std::path::Path;

use ferrymq_store::JournalSettings;
use ferrymq_store::data;

use super::{Command, Failure, Job, execute};

/// `main` has the main journal.
pub fn execute_on_all(
    command: &Command,
    Job { journal: main, progress, out }: Job<'_>,
    parts: &[JournalSettings],
    main_name: &Path,
) -> Result<(), Failure> {
    // Copies from different moments would not add up to one state.
    let is_backup = matches!(command, Command::Backup { .. });
    let _alone = is_backup.then(|| data::exclude_brokers(main)).transpose()?;
    let (mut outcome, mut unknown) = (Ok(()), Vec::new());
    // The main journal comes last, so that a backup that is cut short cannot be started.
    for journal in parts.iter().chain([main]) {
        let own_name = journal.directory.file_name().filter(|_| journal != main);
        writeln!(out, "== {}", journal.directory.display())?;
        match execute(
            command,
            Job { journal, progress, out },
            own_name.map_or(main_name, Path::new),
        ) {
            Ok(()) => {}
            Err(failure @ Failure::NoSuchDestination(_)) => unknown.push(failure),
            Err(failure @ (Failure::Damaged | Failure::BadIndex(_))) => {
                outcome = outcome.and(Err(failure));
            }
            Err(failure) => return Err(failure),
        }
    }
    if let Command::Backup { destination } = command {
        data::mark_as_main(&destination.join(main_name))?;
    }
    let is_nowhere = unknown.len() > parts.len();
    outcome.and(unknown.pop().filter(|_| is_nowhere).map_or(Ok(()), Err))
}
