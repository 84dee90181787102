//! Finds the first entry that a [`Seek`] wants, and reads as few bodies as it can.

use bytes::Bytes;
use ferrymq_message::{Header, Message};

use super::queries::{STRETCH_ENTRIES, Stretch};
use super::{Body, Found, Outline, Reading};
use crate::{BacklogQuery, Entry, MessageTest, Seek, Sought, StoreError};

/// One seek gives way to other reads after this much.
const MAX_ENTRIES: usize = 32_768;
const MAX_READ_BYTES: u64 = 8 << 20;
/// How much of that is in memory at a time.
const STEP_BYTES: u64 = 1 << 20;

pub(super) fn seek(
    store: &(impl Reading + ?Sized),
    query: &BacklogQuery,
    seek: &Seek,
) -> Result<Sought, StoreError> {
    let mut sought =
        Sought { position: query.from.position(), is_found: false, earliest_expiry: None };
    let (mut seen_entries, mut read_bytes) = (0, 0);
    while sought.position < query.until
        && seen_entries < MAX_ENTRIES
        && read_bytes < MAX_READ_BYTES
        && !sought.is_found
    {
        let stretch = store.stretch(query, sought.position, STRETCH_ENTRIES)?;
        let mut admitted = stretch.entries.iter().filter(|entry| seek.admits(entry));
        let (stop, is_found) = match &seek.test {
            Some(test) => {
                let suspects = suspects(&stretch, admitted.collect(), seek, test)?;
                read_suspects(store, &suspects, test, &mut read_bytes)?
            }
            None => admitted.next().map_or((None, false), |entry| (Some(entry), true)),
        };
        let position = stop.map_or(stretch.next, |entry| entry.key.position());
        let passed = stretch.entries.iter().take_while(|entry| entry.key.position() < position);
        let earliest_expiry =
            passed.filter_map(|entry| entry.expires_at).chain(sought.earliest_expiry).min();
        sought = Sought { position, is_found, earliest_expiry };
        seen_entries += stretch.entries.len().max(STRETCH_ENTRIES / 2);
    }
    Ok(sought)
}

/// Those that their outlines do not rule out, up to the first that its outline speaks for.
fn suspects<'e>(
    stretch: &Stretch,
    entries: Vec<&'e Entry>,
    seek: &Seek,
    test: &MessageTest,
) -> Result<Vec<(&'e Entry, Found)>, StoreError> {
    let mut suspects = Vec::new();
    for (found, entry) in stretch.locate(&entries)?.into_iter().zip(entries) {
        match &found.1.value {
            Body::InSegment(_, Some(outline)) if seek.tests_only_properties => {
                if test(entry, &sketch(outline)) {
                    suspects.push((entry, found));
                    break;
                }
            }
            _ => suspects.push((entry, found)),
        }
    }
    Ok(suspects)
}

/// The first that passes, or else the first that it had no time for.
fn read_suspects<'e>(
    store: &(impl Reading + ?Sized),
    mut suspects: &[(&'e Entry, Found)],
    test: &MessageTest,
    read_bytes: &mut u64,
) -> Result<(Option<&'e Entry>, bool), StoreError> {
    while !suspects.is_empty() && *read_bytes < MAX_READ_BYTES {
        let (mut step, step_end) = (Vec::new(), *read_bytes + STEP_BYTES);
        let mut entries = Vec::new();
        while *read_bytes < step_end
            && let Some((entry, found)) = suspects.split_off_first()
        {
            *read_bytes += u64::from(entry.size_bytes);
            step.push(found.clone());
            entries.push(*entry);
        }
        let messages = store.bodies(&step, false)?;
        if let Some((entry, _)) = entries.into_iter().zip(&messages).find(|(it, m)| test(it, m)) {
            return Ok((Some(entry), true));
        }
    }
    Ok((suspects.first().map(|(entry, _)| *entry), false))
}

fn sketch(outline: &Outline) -> Message {
    Message {
        header: Header::default(),
        format: outline.format,
        envelope: Bytes::new(),
        properties: outline.properties.clone(),
        body: Bytes::new(),
        blob: None,
    }
}
