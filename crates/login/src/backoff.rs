//! Slows the guessing of one user's password from one host. It locks no user out from elsewhere,
//! and no other user of that host.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use ferrymq_broker::Credentials;

const FREE_FAILURES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(125);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const MEMORY: Duration = Duration::from_secs(600);
const MAX_RECORDS: usize = 100_000;

struct Record {
    failures: u32,
    tried_at: Instant,
}

#[derive(Default)]
pub(crate) struct Backoff {
    records: HashMap<u64, Record>,
    hasher: RandomState,
}

impl Backoff {
    pub fn key(&self, credentials: &Credentials) -> u64 {
        let peer = &*credentials.peer;
        let host = peer.rsplit_once([':', '#']).map_or(peer, |(host, _)| host);
        self.hasher.hash_one((host, &credentials.user))
    }

    /// The error is when to ask again. A right password waits too, or a quick yes would tell.
    pub fn take_turn(&mut self, key: u64, now: Instant) -> Result<(), Instant> {
        let Some(record) = self.records.get_mut(&key) else { return Ok(()) };
        if now.duration_since(record.tried_at) > MEMORY {
            record.failures = 0;
        }
        if let Some(excess) = record.failures.checked_sub(FREE_FAILURES) {
            let due = record.tried_at + LONGEST_PAUSE.min(FIRST_PAUSE * (1 << excess.min(8)));
            if now < due {
                return Err(due);
            }
        }
        record.tried_at = now;
        Ok(())
    }

    pub fn note(&mut self, key: u64, has_succeeded: bool, now: Instant) {
        if has_succeeded {
            self.records.remove(&key);
            return;
        }
        if self.records.len() >= MAX_RECORDS {
            // A flood of names must not make it forget those that are being slowed.
            let mut room = 0..MAX_RECORDS / 2;
            self.records.retain(|_, it| it.failures >= FREE_FAILURES && room.next().is_some());
        }
        let record = self.records.entry(key).or_insert(Record { failures: 0, tried_at: now });
        record.failures = record.failures.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_after_five_failures_and_end_with_a_success() {
        let (mut backoff, mut now) = (Backoff::default(), Instant::now());
        let [key, other_port, other_host, other_user] =
            [("h:1", "a"), ("h:2", "a"), ("g:1", "a"), ("h:1", "b")].map(|(peer, user)| {
                let (peer, user) = (peer.to_owned(), Some(user.to_owned()));
                backoff.key(&Credentials { peer, user, ..Credentials::default() })
            });
        let mut pauses_ms = Vec::new();
        for _ in 0..12 {
            let due = backoff.take_turn(key, now).err().unwrap_or(now);
            pauses_ms.push((due - now).as_millis());
            now = due;
            backoff.note(key, false, now);
            backoff.records.get_mut(&key).unwrap().tried_at = now;
        }
        assert_eq!(pauses_ms, [0, 0, 0, 0, 0, 125, 250, 500, 1000, 2000, 4000, 4000]);
        let may_try =
            [other_port, other_host, other_user].map(|it| backoff.take_turn(it, now).is_ok());
        assert_eq!(may_try, [false, true, true]);
        backoff.note(key, true, now);
        assert_eq!(backoff.take_turn(key, now), Ok(()));
    }
}
