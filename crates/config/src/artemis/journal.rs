//! What `<core>` says about syncs and memory.

use ferrymq_store::SyncPolicy;

use super::File;
use crate::diagnostics::Report;
use crate::limits::MemoryLimit;
use crate::setting::{Outcome, Setting};
use crate::stores::DEFAULT_SYNC_INTERVAL_MS;

pub(super) fn kind(_: &mut File, word: &Setting, report: &mut Report) -> Outcome {
    let kind = word.one_of([("NIO", "NIO"), ("ASYNCIO", "ASYNCIO"), ("MAPPED", "MAPPED")])?;
    let notice = format!(
        "`{}` {kind} selects FerryMQ's one journal, which is synced as journal-datasync and \
         journal-sync-* say",
        word.name
    );
    report.notice(word.at, notice);
    Ok(())
}

/// Follows the switch for other sends. A commit is visible only once the store has confirmed it.
pub(super) fn sync_commits(file: &mut File, switch: &Setting, report: &mut Report) -> Outcome {
    match (switch.boolean()?, file.draft.broker.syncs_sends) {
        (true, _) => {}
        (false, true) => {
            switch.not_needed("commits are synced for as long as other sends are", report)
        }
        (false, false) => {
            // The store then confirms what it has written, which outlasts the process.
            file.draft.broker.syncs_sends = true;
            let interval_ms = DEFAULT_SYNC_INTERVAL_MS;
            file.draft.journal.sync = switch.placed(SyncPolicy::Periodic { interval_ms });
        }
    }
    Ok(())
}

pub(super) fn data_sync(file: &mut File, switch: &Setting, _: &mut Report) -> Outcome {
    if !switch.boolean()? {
        file.draft.journal.sync = switch.placed(SyncPolicy::Never);
    }
    Ok(())
}

/// Follows the percentage, over which it wins.
pub(super) fn memory_limit(file: &mut File, size: &Setting, report: &mut Report) -> Outcome {
    if size.is_negative() {
        return Ok(());
    }
    file.draft.memory = MemoryLimit::default();
    file.draft.memory.set_size(size, report)
}
