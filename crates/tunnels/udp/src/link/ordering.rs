//! Puts the peer's datagrams in order, drops repeats, and asks for those that are missing.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{ENTRY_BYTES, RETRY, Timing};
use crate::datagram::{self, Piece};
use crate::ending::Ending;

/// More than a peer keeps. ActiveMQ logs a line for each number that it no longer has.
const MAX_ASKED: i32 = 64;
const MAX_ASKED_GAPS: usize = 8;

/// `None` for a datagram that only uses up its number.
pub(super) type Content = Option<(Piece, Bytes)>;

/// The wait for the expected datagram, while later ones are here.
struct Gap {
    since: Instant,
    ask_at: Instant,
    pause: Duration,
}

pub(super) struct Orderer {
    timing: Timing,
    expected: i32,
    early: BTreeMap<i32, Content>,
    held_bytes: usize,
    gap: Option<Gap>,
}

impl Orderer {
    pub fn new(timing: Timing) -> Self {
        Self { timing, expected: 1, early: BTreeMap::new(), held_bytes: 0, gap: None }
    }

    pub fn expected(&self) -> i32 {
        self.expected
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    pub fn add(&mut self, number: i32, content: Content, outgoing: &mut Vec<Bytes>) {
        if number < self.expected || self.early.contains_key(&number) {
            return;
        }
        let unseen = self.early.last_key_value().map_or(self.expected, |(last, _)| last + 1);
        if number > unseen {
            // At once, since the Java client keeps only its last 48 datagrams.
            outgoing.push(ask(unseen, number));
        }
        self.held_bytes += cost(&content);
        self.early.insert(number, content);
    }

    pub fn next(&mut self) -> Option<(i32, Content)> {
        let (number, content) = self.early.remove_entry(&self.expected)?;
        self.expected += 1;
        self.held_bytes -= cost(&content);
        self.gap = None;
        Some((number, content))
    }

    pub fn advance(&mut self, now: Instant, outgoing: &mut Vec<Bytes>) -> Result<(), Ending> {
        if self.early.is_empty() {
            return Ok(());
        }
        let gap = self.gap.get_or_insert(Gap { since: now, ask_at: now + RETRY, pause: RETRY });
        if now < gap.ask_at {
            return Ok(());
        }
        if now >= gap.since + self.timing.patience {
            return Err(Ending::Lost(self.expected));
        }
        gap.pause = self.timing.longer(gap.pause);
        gap.ask_at = now + gap.pause;
        let after_each = [self.expected].into_iter().chain(self.early.keys().map(|it| it + 1));
        let gaps = after_each.zip(self.early.keys()).filter(|(first, end)| first < *end);
        outgoing.extend(gaps.take(MAX_ASKED_GAPS).map(|(first, end)| ask(first, *end)));
        Ok(())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.gap.as_ref().map(|gap| gap.ask_at)
    }
}

fn ask(first: i32, end: i32) -> Bytes {
    datagram::request(first, (end - 1).min(first + (MAX_ASKED - 1)))
}

fn cost(content: &Content) -> usize {
    ENTRY_BYTES + content.as_ref().map_or(0, |(_, bytes)| bytes.len())
}
