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
/// A gap is asked about when a datagram this far ahead arrives, or after a pause. The Java client
/// keeps only its last 48. But its threads also leave brief gaps, and a request for a datagram that
/// is just being written makes that write throw.
const TOLERATED_DISTANCE: i32 = 12;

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
    /// The gaps before this have been asked about.
    asked_to: i32,
    gap: Option<Gap>,
}

impl Orderer {
    pub fn new(timing: Timing) -> Self {
        Self { timing, expected: 1, early: BTreeMap::new(), held_bytes: 0, asked_to: 1, gap: None }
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
        self.held_bytes += cost(&content);
        self.early.insert(number, content);
        let (from, horizon) = (self.asked_to.max(self.expected), number - TOLERATED_DISTANCE);
        if from <= horizon {
            self.asked_to = self.ask(from, horizon, outgoing);
        }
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
        self.ask(self.expected, i32::MAX, outgoing);
        Ok(())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.gap.as_ref().map(|gap| gap.ask_at)
    }

    /// Asks about the gaps that start from `first` to `last`, and returns how far it got.
    fn ask(&self, mut first: i32, last: i32, outgoing: &mut Vec<Bytes>) -> i32 {
        let mut gaps = 0;
        for (&present, _) in self.early.range(first..) {
            if first > last || gaps == MAX_ASKED_GAPS {
                break;
            }
            if first < present {
                outgoing.push(datagram::request(first, present.min(first + MAX_ASKED) - 1));
                gaps += 1;
            }
            first = present + 1;
        }
        first
    }
}

fn cost(content: &Content) -> usize {
    ENTRY_BYTES + content.as_ref().map_or(0, |(_, bytes)| bytes.len())
}
