//! The reads. Each sees one snapshot, whatever is committed meanwhile.

use std::collections::{BTreeMap, HashSet};

use ferrymq_message::MessageId;
use ferrymq_store::{
    BacklogQuery, Entry, MessageTest, Page, Position, QueueId, QueueSize, Seek, Sought, StoreError,
};

use crate::contents::entries::{self, Summary};
use crate::contents::{by_keys, messages};
use crate::database::tables::{BACKLOGS, MESSAGES, STATE};
use crate::database::{Connection, Fault};

/// How many entries are read at a time. A seek starts with few, since most end soon.
const STRETCH_ENTRIES: usize = 2048;
const FIRST_SEEK_ENTRIES: usize = 32;
/// One seek gives way to other reads after this much.
const MAX_SEEK_ENTRIES: usize = 16_384;
const MAX_SEEK_BYTES: u64 = 8 << 20;
/// How much of that is in memory at a time.
const STEP_BYTES: u64 = 1 << 20;

/// A broker that has been replaced must not deliver what its successor stores.
pub fn in_snapshot<T>(
    connection: &mut Connection,
    tenure: u64,
    ask: impl FnOnce(&mut Connection) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let dialect = &connection.dialect;
    let begin = dialect
        .pick("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "START TRANSACTION READ ONLY");
    let opening = format!("{begin}; SELECT tenure FROM {} WHERE id = 1", dialect.name(&STATE));
    if connection.query_row(opening)?.number(0)? != tenure {
        return Err(StoreError::Fenced.into());
    }
    let answer = ask(connection)?;
    connection.execute("COMMIT")?;
    Ok(answer)
}

pub fn page(connection: &mut Connection, query: &BacklogQuery) -> Result<Page, Fault> {
    let (mut chosen, mut page_bytes) = (Vec::new(), 0);
    let mut next = first_position(connection, query)?;
    'reading: while next < query.until {
        let most = query.max_entries.saturating_sub(chosen.len()).clamp(1, STRETCH_ENTRIES) + 1;
        let found;
        (found, next) = stretch(connection, query, next, most)?;
        for entry in found {
            page_bytes += u64::from(entry.size_bytes);
            if !chosen.is_empty()
                && (chosen.len() >= query.max_entries || page_bytes > query.max_bytes)
            {
                next = entry.key.position();
                break 'reading;
            }
            chosen.push(entry);
        }
    }
    let messages = messages::read_for(connection, chosen.iter(), false)?;
    Ok(Page { entries: chosen.into_iter().zip(messages).collect(), next })
}

pub fn seek(
    connection: &mut Connection,
    query: &BacklogQuery,
    seek: &Seek,
) -> Result<Sought, Fault> {
    let position = first_position(connection, query)?;
    let mut sought = Sought { position, is_found: false, earliest_expiry: None };
    let (mut seen_entries, mut read_bytes) = (0, 0);
    while sought.position < query.until
        && !sought.is_found
        && seen_entries < MAX_SEEK_ENTRIES
        && read_bytes < MAX_SEEK_BYTES
    {
        let most = (4 * seen_entries).clamp(FIRST_SEEK_ENTRIES, STRETCH_ENTRIES);
        let (found, next) = stretch(connection, query, sought.position, most)?;
        let admitted = Vec::from_iter(found.iter().filter(|entry| seek.admits(entry)));
        let (stop, is_found) = match &seek.test {
            Some(test) => first_to_pass(
                connection,
                &admitted,
                (test, seek.tests_only_properties),
                &mut read_bytes,
            )?,
            None => (admitted.first().copied(), !admitted.is_empty()),
        };
        let position = stop.map_or(next, |entry| entry.key.position());
        let passed = found.iter().filter(|entry| entry.key.position() < position);
        let expiries = passed.filter_map(|entry| entry.expires_at).chain(sought.earliest_expiry);
        sought = Sought { position, is_found, earliest_expiry: expiries.min() };
        seen_entries += most;
    }
    Ok(sought)
}

/// Or else the first that it had no time for.
fn first_to_pass<'e>(
    connection: &mut Connection,
    mut entries: &[&'e Entry],
    (test, only_properties): (&MessageTest, bool),
    read_bytes: &mut u64,
) -> Result<(Option<&'e Entry>, bool), Fault> {
    while !entries.is_empty() && *read_bytes < MAX_SEEK_BYTES {
        let (mut count, step_end) = (0, *read_bytes + STEP_BYTES);
        while count < entries.len() && *read_bytes < step_end {
            *read_bytes += u64::from(entries[count].size_bytes);
            count += 1;
        }
        let step;
        (step, entries) = entries.split_at(count);
        let messages = messages::read_for(connection, step.iter().copied(), only_properties)?;
        if let Some((entry, _)) = step.iter().zip(&messages).find(|(entry, it)| test(entry, it)) {
            return Ok((Some(entry), true));
        }
    }
    Ok((entries.first().copied(), false))
}

pub fn holds(connection: &mut Connection, ids: &[MessageId]) -> Result<Vec<bool>, Fault> {
    let keys = Vec::from_iter(ids.iter().copied().map(messages::key));
    let select = |it: &Connection| format!("SELECT message_id FROM {}", it.dialect.name(&MESSAGES));
    let rows = by_keys(connection, &MESSAGES, &keys, select)?;
    let held = rows.iter().map(|row| row.number(0)).collect::<Result<HashSet<_>, _>>()?;
    Ok(ids.iter().map(|id| held.contains(&id.0)).collect())
}

pub fn queue_sizes(connection: &mut Connection) -> Result<BTreeMap<QueueId, QueueSize>, Fault> {
    let mut sizes = BTreeMap::<QueueId, QueueSize>::new();
    let all = connection.dialect.select(&BACKLOGS);
    for row in connection.query(format!("{all} WHERE entry_count > 0 AND is_deleted = 0"))? {
        let ((queue, _), summary) = Summary::read(&row)?;
        let size = sizes.entry(queue).or_default();
        size.count += summary.count;
        size.size_bytes += summary.size_bytes;
    }
    Ok(sizes)
}

/// Passes over what the index still has of consumed entries, and over all of a deleted queue.
fn first_position(connection: &mut Connection, query: &BacklogQuery) -> Result<Position, Fault> {
    let key = entries::lane_key((query.queue, query.from.priority()));
    let row = by_keys(connection, &BACKLOGS, &[key], |it| it.dialect.select(&BACKLOGS))?.pop();
    let summary = row.as_ref().map(Summary::read).transpose()?.map(|(_, summary)| summary);
    let first =
        summary.filter(|it| it.count > 0 && !it.is_deleted).map_or(query.until, |it| it.from);
    Ok(first.min(query.until).max(query.from.position()))
}

/// Every entry from `from` up to the position that is returned.
fn stretch(
    connection: &mut Connection,
    query: &BacklogQuery,
    from: Position,
    most: usize,
) -> Result<(Vec<Entry>, Position), Fault> {
    let found = entries::stretch(
        connection,
        (query.queue, query.from.priority()),
        from..query.until,
        most,
    )?;
    let next = found.get(most - 1).map_or(query.until, |last| last.key.position() + 1);
    Ok((found, next))
}
