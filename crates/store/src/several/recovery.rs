//! Adds up what the journals recover, and learns from it where everything is.

use std::collections::BTreeMap;

use super::Shared;
use super::layout::MAIN;
use super::opening::rows_of;
use super::rounds::sync;
use super::routes::{ROAMING_TABLES, Routes};
use super::rows::GUARD;
use crate::{Record, Recovered, RecoveredTransaction, Store, StoreError, Term, TransactionId};

/// Nothing is held, and nothing can be appended meanwhile.
pub(super) fn recover(store: &Shared) -> Result<(Recovered, Routes), StoreError> {
    let parts = store.state.lock().routes.parts.clone();
    let mut routes = Routes::over(parts.clone());
    let (mut term, mut queues) = (Term::default(), Vec::new());
    let mut prepared = BTreeMap::<TransactionId, RecoveredTransaction>::new();
    for (&id, part) in &parts {
        let journal = part.journal();
        let own = journal.recover(store.watcher())?;
        if id == MAIN {
            term = own.term;
            routes.highest_id = rows_of(journal, &part.settings.directory)?.highest_id;
        }
        routes.highest_id = routes.highest_id.max(own.highest_id);
        for queue in own.queues {
            routes.note_queue(queue.binding.queue, &queue.binding.destination, id);
            queues.push(queue);
        }
        for mut branch in own.prepared {
            // Its round was not committed, or it would have been made up.
            if branch.name == GUARD {
                journal.write(&[Record::RolledBack(branch.transaction)], None)?;
                continue;
            }
            routes.note_prepared(branch.transaction, id);
            if let Some(mut earlier) = prepared.remove(&branch.transaction) {
                branch.staged.append(&mut earlier.staged);
                branch.consumed.append(&mut earlier.consumed);
                branch.staged.sort_by_key(|(queue, entry)| (*queue, entry.key));
            }
            prepared.insert(branch.transaction, branch);
        }
        for table in ROAMING_TABLES {
            routes.note_roaming(table, journal.written_rows(table)?, id);
        }
    }
    sync(parts.values().map(|it| it.journal()))?;
    queues.sort_by_key(|it| it.binding.queue);
    let (highest_id, prepared) = (routes.highest_id, prepared.into_values().collect());
    Ok((Recovered { term, highest_id, queues, prepared }, routes))
}
