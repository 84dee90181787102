//! Lets a stream of small frames gather, as a network card does with interrupts.
//!
//! A thread that is faster than its clients would sleep and be woken for every few frames, which
//! costs both sides more than the frames do. So while frames stream in that nobody waits on, it
//! naps before it looks at its sockets again. A nap that gathers little is not repeated soon,
//! so request-and-reply traffic keeps its latency.

use std::cell::Cell;
use std::time::Duration;

use crate::Received;

const NAP: Duration = Duration::from_micros(100);
/// A nap is worth its delay if one connection's read finds this many frames after it.
const WORTHWHILE_FRAMES: u32 = 4;
/// How many idle moments pass without a nap after one that was in vain, at first and at most.
const FIRST_BACK_OFF: u32 = 4;
const LONGEST_BACK_OFF: u32 = 1024;
/// And how many after a peer has waited for an answer.
const AFTER_A_REQUEST: u32 = 64;

#[derive(Debug, Clone, Copy, Default)]
struct Pacing {
    /// The most frames that one read has found since the thread was last idle.
    largest_read: u32,
    has_napped: bool,
    idles_to_skip: u32,
    back_off: u32,
}

impl Pacing {
    fn note(&mut self, received: Received) {
        self.largest_read = self.largest_read.max(received.frames);
        if received.is_answer_awaited {
            self.idles_to_skip = self.idles_to_skip.max(AFTER_A_REQUEST);
        }
    }

    fn should_nap(&mut self) -> bool {
        let largest_read = std::mem::take(&mut self.largest_read);
        if self.has_napped && largest_read >= WORTHWHILE_FRAMES {
            self.back_off = 0;
        } else if self.has_napped {
            self.back_off = (2 * self.back_off).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF);
            self.idles_to_skip = self.idles_to_skip.max(self.back_off);
        }
        self.has_napped = self.idles_to_skip == 0 && largest_read > 0;
        self.idles_to_skip = self.idles_to_skip.saturating_sub(1);
        self.has_napped
    }
}

thread_local! {
    static PACING: Cell<Pacing> = Cell::default();
}

fn with_pacing<T>(change: impl FnOnce(&mut Pacing) -> T) -> T {
    let mut pacing = PACING.get();
    let result = change(&mut pacing);
    PACING.set(pacing);
    result
}

pub(crate) fn note(received: Received) {
    with_pacing(|pacing| pacing.note(received));
}

/// Called when an I/O thread has nothing left to do.
pub(crate) fn on_idle() {
    if with_pacing(Pacing::should_nap) {
        std::thread::sleep(NAP);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the thread naps after each of `reads`, which is one read between two idle moments.
    fn naps(pacing: &mut Pacing, reads: &[u32], is_answer_awaited: bool) -> Vec<bool> {
        let idle = |frames: &u32| {
            pacing.note(Received { frames: *frames, is_answer_awaited });
            pacing.should_nap()
        };
        reads.iter().map(idle).collect()
    }

    #[test]
    fn a_stream_is_gathered_until_it_ends() {
        let naps = naps(&mut Pacing::default(), &[0, 1, 20, 20, 0, 0], false);
        assert_eq!(naps, [false, true, true, true, false, false]);
    }

    #[test]
    fn one_frame_at_a_time_is_hardly_ever_delayed() {
        let naps = naps(&mut Pacing::default(), &[1; 10_000], false);
        assert!(naps.into_iter().filter(|has_napped| *has_napped).count() < 20);
    }

    #[test]
    fn nothing_is_delayed_near_a_request() {
        let pacing = &mut Pacing::default();
        assert!(!naps(pacing, &[100; 1000], true).contains(&true));
        let afterwards = naps(pacing, &[100; 100], false);
        assert_eq!(afterwards.iter().position(|has_napped| *has_napped), Some(63));
    }
}
