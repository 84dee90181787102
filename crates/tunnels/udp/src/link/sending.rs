//! Sends no more than the peer has room for, finds out what has arrived, and sends the rest again.
//!
//! Nothing is sent again unless the peer asks: silence draws only probes, which are tiny.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{RETRY, Timing};
use crate::datagram::{self, LAST_NUMBER};
use crate::ending::Ending;

/// After a loss, the Java client answers each datagram with a report, which takes one of the 48
/// places in its replay buffer.
const WINDOW_DATAGRAMS: usize = 32;
/// The Java client's socket holds 208 KiB on Linux, which charges up to twice a datagram's size.
const WINDOW_BYTES: usize = 56 << 10;
/// How long a few datagrams wait for more before a probe follows them.
const PROBE_DELAY: Duration = Duration::from_millis(20);
const AFTER_A_PART: Duration = Duration::from_millis(200);

struct Sent {
    bytes: Bytes,
    resent_at: Option<Instant>,
}

pub(super) struct Sender {
    timing: Timing,
    /// The replay buffer. It ends just before `next`.
    unconfirmed: VecDeque<Sent>,
    unconfirmed_bytes: usize,
    next: i32,
    is_peer_busy: bool,
    /// What `next` was when the probe that awaits its answer left.
    probed: Option<i32>,
    probe_at: Instant,
    pause: Duration,
    /// When the first probe left that has brought no good news.
    doubted_since: Option<Instant>,
    is_answering: bool,
}

impl Sender {
    pub fn new(timing: Timing, now: Instant) -> Self {
        Self {
            timing,
            unconfirmed: VecDeque::new(),
            unconfirmed_bytes: 0,
            next: 1,
            is_peer_busy: false,
            probed: None,
            probe_at: now + timing.heartbeat,
            pause: RETRY,
            doubted_since: None,
            is_answering: false,
        }
    }

    pub fn next_number(&self) -> i32 {
        self.next
    }

    pub fn has_room(&self) -> bool {
        !self.is_peer_busy && !self.fills_window_by(1)
    }

    pub fn is_all_confirmed(&self) -> bool {
        self.unconfirmed.is_empty()
    }

    /// Takes the datagram that has the next number.
    pub fn send(
        &mut self,
        now: Instant,
        bytes: Bytes,
        outgoing: &mut Vec<Bytes>,
    ) -> Result<(), Ending> {
        if self.next == LAST_NUMBER {
            return Err(Ending::Exhausted);
        }
        outgoing.push(bytes.clone());
        self.next += 1;
        self.unconfirmed_bytes += bytes.len();
        self.unconfirmed.push_back(Sent { bytes, resent_at: None });
        self.probe_soon(now);
        Ok(())
    }

    /// The peer has seen datagrams that are later than the one which it expects.
    pub fn take_gap(&mut self, now: Instant, expected: i32, outgoing: &mut Vec<Bytes>) {
        if self.is_current(expected) {
            self.confirm(expected);
            self.resend(now, expected, expected, outgoing);
            self.probe_soon(now);
        }
    }

    /// The answer to a probe.
    pub fn take_status(
        &mut self,
        now: Instant,
        expected: i32,
        is_busy: bool,
        outgoing: &mut Vec<Bytes>,
    ) {
        if !self.is_current(expected) {
            return;
        }
        (self.is_answering, self.is_peer_busy) = (true, is_busy);
        let is_missing = self.probed.take().is_some_and(|next| expected < next);
        let is_good_news = self.confirm(expected);
        if is_missing {
            self.resend(now, expected, expected, outgoing);
        }
        if self.is_all_confirmed() {
            self.probe_at = now + self.timing.heartbeat;
        } else if is_good_news {
            let is_urgent = is_missing || self.fills_window_by(2);
            self.probe_at = if is_urgent { now } else { now + PROBE_DELAY };
        }
    }

    pub fn resend(&mut self, now: Instant, first: i32, last: i32, outgoing: &mut Vec<Bytes>) {
        let oldest = self.oldest();
        for number in first.max(oldest)..=last.min(self.next - 1) {
            let sent = &mut self.unconfirmed[(number - oldest) as usize];
            if sent.resent_at.is_none_or(|at| now >= at + RETRY) {
                sent.resent_at = Some(now);
                outgoing.push(sent.bytes.clone());
            }
        }
    }

    /// While the Java client writes a large frame, its answer to a probe has to wait, and then
    /// blocks a place in its replay buffer for good.
    pub fn put_off_probe(&mut self, now: Instant) {
        if self.doubted_since.is_none() && !self.fills_window_by(2) {
            self.probe_at = self.probe_at.max(now + AFTER_A_PART);
        }
    }

    pub fn advance(&mut self, now: Instant, outgoing: &mut Vec<Bytes>) -> Result<(), Ending> {
        if now < self.probe_at {
            return Ok(());
        }
        if now >= *self.doubted_since.get_or_insert(now) + self.timing.patience {
            return Err(self.undelivered(self.timing.patience));
        }
        if self.probed.replace(self.next).is_some() && self.pause >= self.timing.heartbeat {
            self.is_answering = false;
        }
        self.probe_at = now + self.pause;
        self.pause = self.timing.longer(self.pause);
        outgoing.push(datagram::probe());
        Ok(())
    }

    pub fn undelivered(&self, waited: Duration) -> Ending {
        let (number, ms) = (self.oldest(), waited.as_millis());
        if self.is_answering { Ending::Undelivered { number, ms } } else { Ending::Silent(ms) }
    }

    pub fn deadline(&self) -> Instant {
        self.probe_at
    }

    /// Returns whether the peer has got further, or has everything.
    fn confirm(&mut self, expected: i32) -> bool {
        let count = (expected - self.oldest()) as usize;
        let sizes = self.unconfirmed.drain(..count).map(|sent| sent.bytes.len());
        self.unconfirmed_bytes -= sizes.sum::<usize>();
        let is_good_news = count > 0 || self.is_all_confirmed();
        if is_good_news {
            (self.doubted_since, self.pause) = (None, RETRY);
        }
        is_good_news
    }

    fn probe_soon(&mut self, now: Instant) {
        if self.probed.is_none() && self.doubted_since.is_none() {
            let due_at = if self.fills_window_by(2) { now } else { now + PROBE_DELAY };
            self.probe_at = self.probe_at.min(due_at);
        }
    }

    /// Whether that many times the unconfirmed datagrams would fill the window.
    fn fills_window_by(&self, times: usize) -> bool {
        times * self.unconfirmed.len() >= WINDOW_DATAGRAMS
            || times * self.unconfirmed_bytes >= WINDOW_BYTES
    }

    /// Word of an earlier one has been overtaken.
    fn is_current(&self, expected: i32) -> bool {
        (self.oldest()..=self.next).contains(&expected)
    }

    fn oldest(&self) -> i32 {
        self.next - self.unconfirmed.len() as i32
    }
}
