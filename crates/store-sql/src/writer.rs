//! Group commit. Whatever arrives during one transaction goes into the next.

use std::sync::Arc;

use ferrymq_store::{Fate, Recovered, StoreError};

use crate::contents::messages::Formats;
use crate::contents::{Contents, Item};
use crate::database::tables::{CONTENTS, STATE};
use crate::database::{Connection, Fault, Mark, Stamp, warn_unless_durable};
use crate::line::Line;
use crate::lock::{Tenure, warn_of_classic_messages};
use crate::store::{Group, Shared};

pub struct Writer {
    shared: Arc<Shared>,
    formats: Formats,
    line: Line,
    contents: Contents,
    /// Of the last commit.
    stamp: Stamp,
}

impl Writer {
    pub fn run(shared: &Arc<Shared>, formats: Formats) {
        let (line, (contents, stamp)) = (Line::new(shared, "confirms"), Default::default());
        let mut writer = Self { shared: Arc::clone(shared), formats, line, contents, stamp };
        while let Some(Group { items, confirms, recovery }) =
            shared.next_group(writer.contents.has_deleted_queues())
        {
            let fate = match shared.check_running() {
                Err(error) => Fate::Failed(error),
                Ok(()) => writer.write(items).map_or_else(Fate::Unknown, |()| Fate::Durable),
            };
            if let Fate::Failed(error) | Fate::Unknown(error) = &fate {
                shared.stop(error.clone());
            }
            confirms.into_iter().for_each(|confirm| confirm(fate.clone()));
            if let Some(reply) = recovery {
                _ = reply.send(writer.recover().inspect_err(|error| shared.stop(error.clone())));
            }
            writer.line.keep_alive();
        }
        writer.line.hang_up();
    }

    fn write(&mut self, items: Vec<Item>) -> Result<(), StoreError> {
        if !items.is_empty() || self.contents.has_deleted_queues() {
            self.commit(items)?;
        }
        // As after a freeze. What it committed is safe, but its clients should go to the new broker.
        let (tenure, stamp) = (&self.shared.tenure, self.stamp);
        if tenure.is_overdue() && stamp.term > 0 {
            self.line.persist(|connection, is_new| match is_new {
                true => resume(connection, tenure, stamp, false).map(drop),
                false => tenure.check(connection),
            })?;
        }
        tenure.loss().map_or(Ok(()), Err)
    }

    fn commit(&mut self, items: Vec<Item>) -> Result<(), StoreError> {
        let Self { shared, formats, line, contents, stamp: last } = self;
        let (purge, dialect) = line.persist(|connection, is_new| {
            if is_new {
                resume(connection, &shared.tenure, *last, false)?;
            }
            Ok((contents.look_up(connection, &items)?, connection.dialect.clone()))
        })?;
        let changes = contents.fold(purge, items, (&dialect, formats));
        let Contents { highest_id, message_bytes, .. } = *contents;
        let stamp =
            Stamp { commit_number: last.commit_number + 1, highest_id, message_bytes, ..*last };
        let mut is_in_doubt = false;
        line.persist(|connection, is_new| {
            if is_new && resume(connection, &shared.tenure, *last, is_in_doubt)? {
                return Ok(());
            }
            is_in_doubt = true;
            connection.commit(&changes, stamp)
        })?;
        *last = stamp;
        shared.set_usage(message_bytes);
        Ok(())
    }

    fn recover(&mut self) -> Result<Recovered, StoreError> {
        let (settings, tenure) = (&self.shared.settings, &self.shared.tenure);
        let recovered;
        (self.stamp, (self.contents, recovered)) = self.line.persist(|connection, is_new| {
            tenure.check(connection)?;
            if is_new {
                connection.seize(Mark::Writer)?;
            }
            warn_unless_durable(connection, settings)?;
            warn_of_classic_messages(connection, settings)?;
            let stamp = begin_term(connection, tenure)?;
            Ok((stamp, Contents::load(connection, stamp)?))
        })?;
        self.shared.set_usage(self.stamp.message_bytes);
        self.write(self.contents.rollbacks())?;
        Ok(recovered)
    }
}

/// From here on, no earlier term can commit. A broker that froze before this, and has been
/// replaced since, finds a higher tenure.
fn begin_term(connection: &mut Connection, tenure: &Tenure) -> Result<Stamp, Fault> {
    let (state, number) = (connection.dialect.name(&STATE), tenure.number);
    connection.execute("BEGIN")?;
    let raise = format!(
        "UPDATE {state} SET tenure = {number}, term = term + 1 WHERE id = 1 AND tenure <= {number}"
    );
    if connection.execute(raise)? == 0 {
        return Err(StoreError::Fenced.into());
    }
    if tenure.empties_store() {
        for table in CONTENTS {
            connection.execute(format!("DELETE FROM {}", connection.dialect.name(table)))?;
        }
        connection.execute(format!("UPDATE {state} SET message_bytes = 0"))?;
    }
    let stamp = read_stamp(connection)?;
    connection.execute("COMMIT")?;
    tenure.note_emptied();
    Ok(stamp)
}

/// Makes a new connection the writer's. Returns whether the commit after `last` has happened.
fn resume(
    connection: &mut Connection,
    tenure: &Tenure,
    last: Stamp,
    is_in_doubt: bool,
) -> Result<bool, Fault> {
    tenure.check(connection)?;
    connection.seize(Mark::Writer)?;
    // The old session may have been ended while its commit waited for a replica. This waits again.
    let state = connection.dialect.name(&STATE);
    connection.execute(format!("UPDATE {state} SET term = term WHERE id = 1"))?;
    let found = read_stamp(connection)?;
    if found.term > last.term {
        return Err(StoreError::Fenced.into());
    }
    match found.commit_number.checked_sub(last.commit_number).filter(|_| found.term == last.term) {
        Some(0) => Ok(false),
        Some(1) if is_in_doubt => Ok(true),
        _ => Err(tenure.lose(format!(
            "the database is at commit {} after it confirmed commit {}, as when it is restored or \
             a replica that was behind takes over; what it has lost is gone",
            found.commit_number, last.commit_number
        )).into()),
    }
}

fn read_stamp(connection: &mut Connection) -> Result<Stamp, Fault> {
    let row = connection.query_row(connection.dialect.select(&STATE))?;
    let [_, _, _, term, commit_number, highest_id, message_bytes] = row.numbers()?;
    Ok(Stamp { term, commit_number, highest_id, message_bytes })
}
