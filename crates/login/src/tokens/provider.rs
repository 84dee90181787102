//! The keys of one identity provider, and the thread that keeps them current.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Condvar, Mutex};

use super::keys::KeySet;
use super::{ProviderSettings, fetch};
use crate::LoadError;

/// A login that waits for a fetch holds a thread that other logins need.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// A reload makes new modules while the old ones live. These hand their keys on, so that it closes
/// no connection, even while the provider is down.
static RUNNING: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// Its thread ends once it has been dropped.
pub(crate) struct Provider(Arc<Shared>);

struct Shared {
    issuer: String,
    settings: ProviderSettings,
    state: Mutex<State>,
    has_changed: Condvar,
}

struct State {
    keys: Arc<KeySet>,
    /// When a key was last withdrawn.
    shrunk_at: SystemTime,
    due_at: Instant,
    /// Of the fetch that is under way or asked for.
    began_at: Option<Instant>,
    ended_at: Option<Instant>,
    is_stopped: bool,
}

impl Provider {
    pub fn start(issuer: &str, settings: &ProviderSettings) -> Result<Self, LoadError> {
        let mut running = RUNNING.lock();
        running.retain(|it| it.strong_count() > 0);
        let origin = (issuer, &settings.url, &settings.trust_store);
        let mut others = running.iter().rev().filter_map(Weak::upgrade);
        let earlier =
            others.find(|it| (&*it.issuer, &it.settings.url, &it.settings.trust_store) == origin);
        let keys = earlier.map(|it| Arc::clone(&it.state.lock().keys)).unwrap_or_default();
        let now = Instant::now();
        let state = Mutex::new(State {
            keys,
            shrunk_at: SystemTime::UNIX_EPOCH,
            due_at: now,
            began_at: Some(now),
            ended_at: None,
            is_stopped: false,
        });
        let (issuer, settings) = (issuer.to_owned(), settings.clone());
        let shared = Arc::new(Shared { issuer, settings, state, has_changed: Condvar::new() });
        running.push(Arc::downgrade(&shared));
        let provider = Self(Arc::clone(&shared));
        let thread = std::thread::Builder::new().name("ferrymq-keys".to_owned());
        thread.spawn(move || shared.work()).map(|_| provider).map_err(|cause| {
            LoadError(format!("cannot start a thread to fetch keys: {cause}; raise the limit"))
        })
    }

    pub fn keys(&self) -> Arc<KeySet> {
        Arc::clone(&self.0.state.lock().keys)
    }

    pub fn shrunk_at(&self) -> SystemTime {
        self.0.state.lock().shrunk_at
    }

    /// For a token whose key may be new. However many such come, fetches keep their pause.
    pub fn newest_keys(&self) -> Arc<KeySet> {
        let (mut state, now) = (self.0.state.lock(), Instant::now());
        let has_paused = state.ended_at.is_some_and(|at| at + self.0.settings.retry_pause <= now);
        if has_paused && state.began_at.is_none() {
            (state.due_at, state.began_at) = (now, Some(now));
            self.0.has_changed.notify_all();
        }
        if let Some(began_at) = state.began_at {
            let is_under_way = |it: &mut State| it.began_at == Some(began_at);
            self.0.has_changed.wait_while_until(&mut state, is_under_way, began_at + LONGEST_WAIT);
        }
        Arc::clone(&state.keys)
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.0.state.lock().is_stopped = true;
        self.0.has_changed.notify_all();
    }
}

impl Shared {
    fn work(&self) {
        while self.wait_until_due() {
            let fetched = fetch::keys(&self.issuer, &self.settings).inspect_err(|cause| {
                tracing::warn!(
                    "cannot fetch the keys for tokens, so they stay as they were: {cause}"
                );
            });
            let (mut state, now) = (self.state.lock(), Instant::now());
            (state.began_at, state.ended_at) = (None, Some(now));
            state.due_at = now + self.settings.retry_pause;
            if let Ok(keys) = fetched {
                if !keys.includes(&state.keys) {
                    state.shrunk_at = SystemTime::now();
                }
                (state.keys, state.due_at) = (Arc::new(keys), now + self.settings.refresh_period);
            }
            self.has_changed.notify_all();
        }
    }

    /// Returns whether it is to go on.
    fn wait_until_due(&self) -> bool {
        let mut state = self.state.lock();
        while let Some(due_at) =
            Some(state.due_at).filter(|at| !state.is_stopped && Instant::now() < *at)
        {
            self.has_changed.wait_until(&mut state, due_at);
        }
        state.began_at.get_or_insert_with(Instant::now);
        !state.is_stopped
    }
}
