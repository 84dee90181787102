//! The consumers that live on between requests.

use std::collections::HashMap;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use axum::http::StatusCode;
use ferrymq_message::Destination;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::consumer::Consumer;
use crate::access::Caller;
use crate::error::{ApiError, ApiResult};

const MAX_CONSUMERS: usize = 1000;
const MAX_IDLE_TIME: Duration = Duration::from_secs(600);
/// Of a session whose cookie has never come back. Most clients keep none.
const MAX_UNCLAIMED_TIME: Duration = Duration::from_secs(30);
const SWEEP_PERIOD: Duration = Duration::from_secs(1);

/// It is locked for as long as a request uses it, and empty until one has opened the consumer.
pub(super) type Seat = Arc<tokio::sync::Mutex<Option<Consumer>>>;

/// Each user has client ids and sessions of their own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Owner {
    user: String,
    name: String,
    is_session: bool,
}

impl Owner {
    pub fn named(caller: &Caller, client_id: &str) -> Self {
        Self { user: caller.user.clone(), name: client_id.to_owned(), is_session: false }
    }

    pub fn session(caller: &Caller, cookie: &str) -> Self {
        Self { is_session: true, ..Self::named(caller, cookie) }
    }
}

struct Entry {
    seat: Seat,
    used_at: Instant,
    is_claimed: bool,
}

pub(super) struct Registry {
    entries: Mutex<HashMap<(Owner, Destination), Entry>>,
    sweeper: Once,
}

impl Default for Registry {
    fn default() -> Self {
        Self { entries: Mutex::default(), sweeper: Once::new() }
    }
}

impl Registry {
    /// `is_claimed` says that the client has named the owner itself.
    pub fn seat(self: &Arc<Self>, key: (Owner, Destination), is_claimed: bool) -> ApiResult<Seat> {
        self.sweeper.call_once(|| drop(tokio::spawn(keep_sweeping(Arc::downgrade(self)))));
        let (mut entries, used_at) = (self.entries.lock(), Instant::now());
        if entries.len() >= MAX_CONSUMERS && !entries.contains_key(&key) {
            let unclaimed = entries.iter().filter(|(_, it)| !it.is_claimed);
            let oldest = unclaimed.min_by_key(|(_, it)| it.used_at).map(|(key, _)| key.clone());
            entries.remove(&oldest.ok_or_else(too_many)?);
        }
        let fresh = || Entry { seat: Seat::default(), used_at, is_claimed };
        let entry = entries.entry(key).or_insert_with(fresh);
        (entry.used_at, entry.is_claimed) = (used_at, is_claimed);
        Ok(Arc::clone(&entry.seat))
    }

    /// A consumer that a request is using ends with that request.
    pub fn dismiss(&self, owner: &Owner) {
        self.entries.lock().retain(|(its, _), _| its != owner);
    }

    fn sweep(&self, now: Instant) {
        self.entries.lock().retain(|_, entry| {
            let Ok(mut consumer) = entry.seat.try_lock() else {
                entry.used_at = now;
                return true;
            };
            let patience = if entry.is_claimed { MAX_IDLE_TIME } else { MAX_UNCLAIMED_TIME };
            now < entry.used_at + patience && consumer.as_mut().is_some_and(|it| !it.is_dismissed())
        });
    }
}

async fn keep_sweeping(registry: Weak<Registry>) {
    while registry.upgrade().map(|it| it.sweep(Instant::now())).is_some() {
        sleep(SWEEP_PERIOD).await;
    }
}

fn too_many() -> ApiError {
    let message = format!(
        "/api/message has {MAX_CONSUMERS} consumers, which is its limit; use each clientId again, \
         end those that are done with action=unsubscribe, or ask with oneShot=true"
    );
    ApiError::new(StatusCode::TOO_MANY_REQUESTS, "too_many_consumers", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn at_the_limit_only_a_session_that_nobody_has_claimed_makes_room() {
        let registry = Arc::new(Registry::default());
        let seat = |number: usize, is_claimed: bool| {
            let owner = Owner { user: "u".into(), name: number.to_string(), is_session: true };
            registry.seat((owner, Destination::multicast("t")), is_claimed).map(drop)
        };
        (0..MAX_CONSUMERS).try_for_each(|number| seat(number, number != 7)).unwrap();
        seat(MAX_CONSUMERS, true).unwrap();
        assert_eq!(seat(7, true).unwrap_err().code, "too_many_consumers");
        seat(8, true).unwrap();
    }
}
