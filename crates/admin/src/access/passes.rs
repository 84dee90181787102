//! Logins that are remembered, under a keyed hash of what their bearers present.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrymq_broker::Identity;
use parking_lot::Mutex;

const MAX_PASSES: usize = 1000;

pub(super) type Key = [u8; 32];

pub(super) struct Passes {
    lifetime: Duration,
    by_key: Mutex<HashMap<Key, (Arc<Identity>, Instant)>>,
}

impl Passes {
    pub fn lasting(lifetime: Duration) -> Self {
        Self { lifetime, by_key: Mutex::default() }
    }

    /// With too many, the oldest of the user who has the most ends, so that none can end another's.
    pub fn add(&self, key: Key, identity: Identity, now: Instant) {
        let mut all = self.by_key.lock();
        all.retain(|_, (_, ends_at)| *ends_at > now);
        if all.len() >= MAX_PASSES {
            let mut counts = HashMap::<&str, usize>::new();
            all.values().for_each(|(it, _)| *counts.entry(&it.user).or_default() += 1);
            let first = all.iter().min_by_key(|(_, (it, at))| (!counts[&*it.user], *at));
            first.map(|(key, _)| *key).and_then(|key| all.remove(&key));
        }
        all.insert(key, (Arc::new(identity), now + self.lifetime));
    }

    pub fn find(&self, key: &Key, now: Instant) -> Option<Arc<Identity>> {
        self.by_key.lock().get(key).filter(|it| it.1 > now).map(|it| Arc::clone(&it.0))
    }

    pub fn remove(&self, key: &Key) {
        self.by_key.lock().remove(key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_ends_with_its_time_and_never_by_another_users_flood() {
        let (passes, start) = (Passes::lasting(Duration::from_secs(60)), Instant::now());
        let key = |number: usize| std::array::from_fn(|it| (number >> (8 * (it % 2))) as u8);
        for number in 0..=MAX_PASSES {
            let user = if number == 0 { "quiet" } else { "busy" }.to_owned();
            let identity = Identity { user, roles: vec![], proof: Box::new(()), expires_at: None };
            passes.add(key(number), identity, start + Duration::from_millis(number as u64));
        }
        assert_eq!([0, 1, 2].map(|it| passes.find(&key(it), start).is_some()), [true, false, true]);
        assert!(passes.find(&key(0), start + Duration::from_secs(60)).is_none());
    }
}
