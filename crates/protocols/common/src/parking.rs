//! Sends that wait for room, and how long they may.

use std::collections::VecDeque;
use std::time::Instant;

use ferrymq_broker::{BrokerError, Client, Outgoing};

use crate::Halted;

/// What is to become of a send now.
#[derive(Debug)]
pub enum Verdict {
    Send,
    /// Ask again after [`Notice::Room`](ferrymq_broker::Notice::Room), or at this time.
    Wait(Option<Instant>),
    Refuse(BrokerError),
}

/// For the copies of a send that came at `since`. They go together or not at all.
pub fn judge<'a>(
    client: &mut Client,
    copies: impl Iterator<Item = &'a Outgoing> + Clone,
    since: Instant,
    now: Instant,
) -> Result<Verdict, Halted> {
    let mut has_room = true;
    for copy in copies.clone() {
        has_room = has_room && client.has_room(copy).map_err(|_| Halted)?;
    }
    if has_room {
        return Ok(Verdict::Send);
    }
    Ok(without_room(client, copies, since, now).map_or_else(Verdict::Refuse, Verdict::Wait))
}

/// For a send that is known to have no room: until when it may wait, or its refusal.
pub fn without_room<'a>(
    client: &Client,
    copies: impl Iterator<Item = &'a Outgoing>,
    since: Instant,
    now: Instant,
) -> Result<Option<Instant>, BrokerError> {
    let limits = copies.filter_map(|copy| client.patience(copy));
    let Some((patience, error)) = limits.min_by_key(|(patience, _)| *patience) else {
        return Ok(None);
    };
    match since.checked_add(patience) {
        Some(deadline) if deadline <= now => Err(error),
        deadline => Ok(deadline),
    }
}

/// Work that keeps its order behind a send that has no room, and the bytes that it holds.
pub struct Waiting<T> {
    /// Each with when it came, and its size.
    entries: VecDeque<(T, Instant, u64)>,
    size_bytes: u64,
}

impl<T> Default for Waiting<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), size_bytes: 0 }
    }
}

impl<T> Waiting<T> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|(work, ..)| work)
    }

    pub fn push(&mut self, work: T, size_bytes: u64, now: Instant) {
        self.size_bytes += size_bytes;
        self.entries.push_back((work, now, size_bytes));
    }

    /// With when it came.
    pub fn first(&self) -> Option<(&T, Instant)> {
        self.entries.front().map(|(work, since, _)| (work, *since))
    }

    pub fn pop(&mut self) -> Option<T> {
        let (work, _, size_bytes) = self.entries.pop_front()?;
        self.size_bytes -= size_bytes;
        if self.entries.is_empty() {
            self.entries.shrink_to_fit();
        }
        Some(work)
    }

    /// Takes out, in order, all that passes the test.
    pub fn extract(&mut self, is_wanted: impl Fn(&T) -> bool) -> Vec<T> {
        let mut taken = Vec::new();
        for (work, since, size_bytes) in std::mem::take(self).entries {
            if is_wanted(&work) { taken.push(work) } else { self.push(work, size_bytes, since) }
        }
        taken
    }
}
