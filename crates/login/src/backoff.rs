//! Slows the guessing of passwords from one host: that of one user, and a few of many users. It
//! locks nobody out, and slows no other host.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use ferrymq_broker::Credentials;

const FREE_FAILURES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(125);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const MEMORY: Duration = Duration::from_secs(600);
const MAX_RECORDS: usize = 100_000;
/// So many names may fail from one host before each further failure holds that host up.
const FREE_NAMES: u32 = 20;
/// It is short, and a success starts none, since many clients may be behind one address.
const HOST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(crate) struct Key {
    name: u64,
    host: u64,
}

struct Record {
    failures: u32,
    tried_at: Instant,
}

#[derive(Default)]
pub(crate) struct Backoff {
    records: HashMap<u64, Record>,
    /// Each counts the names that have failed, and has the time of the last failure.
    hosts: HashMap<u64, Record>,
    hasher: RandomState,
}

impl Backoff {
    pub fn key(&self, credentials: &Credentials) -> Key {
        let peer = &*credentials.peer;
        let host = match peer.parse::<SocketAddr>().map(|it| it.ip().to_canonical()) {
            // One machine can choose any address of its /64.
            Ok(IpAddr::V6(address)) => self.hasher.hash_one(&address.segments()[..4]),
            Ok(address) => self.hasher.hash_one(address),
            Err(_) => self.hasher.hash_one(peer.rsplit_once([':', '#']).map_or(peer, |it| it.0)),
        };
        // An LDAP server takes many spellings for one name.
        let name = credentials.user.as_deref().map(crate::ldap::folded);
        // One who gets in under that name as a guest, by a token or by a certificate has not shown
        // its password, and must not end the pauses for guessing that.
        let password = credentials.password.as_deref().filter(|it| !it.is_empty());
        let way =
            (password.map(crate::tokens::is_token), credentials.certificate_subject.is_some());
        Key { name: self.hasher.hash_one((host, name, way)), host }
    }

    /// The error is when to ask again. A right password waits too, or a quick yes would tell.
    pub fn take_turn(&mut self, key: Key, now: Instant) -> Result<(), Instant> {
        if let Some(host) = self.hosts.get(&key.host).filter(|it| it.failures > FREE_NAMES)
            && now < host.tried_at + HOST_PAUSE
        {
            return Err(host.tried_at + HOST_PAUSE);
        }
        let Some(record) = self.records.get_mut(&key.name) else { return Ok(()) };
        record.age(now);
        if let Some(excess) = record.failures.checked_sub(FREE_FAILURES) {
            let due = record.tried_at + LONGEST_PAUSE.min(FIRST_PAUSE * (1 << excess.min(8)));
            if now < due {
                return Err(due);
            }
        }
        record.tried_at = now;
        Ok(())
    }

    /// A success leaves its host's record, or one account would be enough to clear it.
    pub fn note(&mut self, key: Key, has_succeeded: bool, now: Instant) {
        if has_succeeded {
            self.records.remove(&key.name);
            return;
        }
        let record = record_in(&mut self.records, key.name, FREE_FAILURES, now);
        record.failures = record.failures.saturating_add(1);
        let is_new_name = record.failures == 1;
        let host = record_in(&mut self.hosts, key.host, FREE_NAMES, now);
        host.age(now);
        (host.failures, host.tried_at) = (host.failures.saturating_add(is_new_name.into()), now);
    }
}

impl Record {
    fn age(&mut self, now: Instant) {
        if now.duration_since(self.tried_at) > MEMORY {
            self.failures = 0;
        }
    }
}

/// A flood must not make it forget those with more than the `free` failures, which are being slowed.
fn record_in(records: &mut HashMap<u64, Record>, key: u64, free: u32, now: Instant) -> &mut Record {
    if records.len() >= MAX_RECORDS {
        let mut room = 0..MAX_RECORDS / 2;
        records.retain(|_, it| it.failures >= free && room.next().is_some());
    }
    records.entry(key).or_insert(Record { failures: 0, tried_at: now })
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
            backoff.records.get_mut(&key.name).unwrap().tried_at = now;
        }
        assert_eq!(pauses_ms, [0, 0, 0, 0, 0, 125, 250, 500, 1000, 2000, 4000, 4000]);
        let may_try =
            [other_port, other_host, other_user].map(|it| backoff.take_turn(it, now).is_ok());
        assert_eq!(may_try, [false, true, true]);
        backoff.note(key, true, now);
        assert_eq!(backoff.take_turn(key, now), Ok(()));
    }

    #[test]
    fn a_success_without_the_password_does_not_end_the_pauses() {
        let (mut backoff, now) = (Backoff::default(), Instant::now());
        let [guess, others @ ..] =
            [("guess", None), ("", None), ("ey.own.token", None), ("guess", Some("CN=own"))].map(
                |(password, subject)| {
                    backoff.key(&Credentials {
                        user: Some("admin".to_owned()),
                        password: Some(password.into()),
                        certificate_subject: subject.map(Into::into),
                        peer: "h:1".to_owned(),
                    })
                },
            );
        (0..FREE_FAILURES).for_each(|_| backoff.note(guess, false, now));
        others.into_iter().for_each(|other| backoff.note(other, true, now));
        assert_eq!(backoff.take_turn(guess, now), Err(now + FIRST_PAUSE));
    }

    #[test]
    fn a_host_that_fails_with_many_names_waits_after_each_further_failure() {
        let (mut backoff, now) = (Backoff::default(), Instant::now());
        let key = |backoff: &Backoff, peer: &str, user: u32| {
            let (peer, user) = (peer.to_owned(), Some(user.to_string()));
            backoff.key(&Credentials { peer, user, ..Credentials::default() })
        };
        for user in 0..=FREE_NAMES {
            let key = key(&backoff, &format!("[2001:db8::{user}]:1"), user);
            assert_eq!(backoff.take_turn(key, now), Ok(()));
            backoff.note(key, false, now);
        }
        let [own, other] =
            ["[2001:db8::ff]:2", "[2001:db8:1::1]:1"].map(|it| key(&backoff, it, 99));
        let later = now + HOST_PAUSE;
        assert_eq!([own, other].map(|it| backoff.take_turn(it, now)), [Err(later), Ok(())]);
        backoff.note(own, true, later);
        assert_eq!(backoff.take_turn(own, later), Ok(()));
        backoff.note(own, false, later);
        assert_eq!(backoff.take_turn(own, later), Err(later + HOST_PAUSE));

        let much_later = later + MEMORY * 2;
        backoff.note(own, false, much_later);
        assert_eq!(backoff.take_turn(own, much_later), Ok(()));
    }
}
