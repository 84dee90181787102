//! The queue of logins, and the threads that work through it and watch the users' files.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ferrymq_broker::{Authenticator, Credentials, Identity, LoginAnswer};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::backoff::Backoff;
use crate::chain::{self, Module, Proof};
use crate::directory::Stamp;
use crate::{LoadError, LoginModule, LoginSettings};

const THREADS: usize = 2;
const MAX_WAITING: usize = 10_000;
const MAX_CREDENTIAL_BYTES: usize = 4096;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const WATCH_PERIOD: Duration = Duration::from_millis(500);

/// Its threads end once it has been dropped.
pub struct Logins(Arc<Shared>);

struct Shared {
    modules: Vec<Module>,
    certificate_modules: Vec<Module>,
    state: Mutex<State>,
    has_changed: Condvar,
    version: AtomicU64,
}

struct State {
    /// By when each may be tried, and its number.
    waiting: BTreeMap<(Instant, u64), Attempt>,
    attempt_count: u64,
    backoff: Backoff,
    watch_at: Instant,
    /// The files at the last look, and at the last change of the version.
    stamps: [Vec<Stamp>; 2],
    is_stopped: bool,
}

struct Attempt {
    credentials: Credentials,
    answer: LoginAnswer,
    gives_up_at: Instant,
}

impl Logins {
    pub fn start(settings: &LoginSettings) -> Result<Self, LoadError> {
        let load = |it: &[LoginModule]| it.iter().map(Module::load).collect::<Result<Vec<_>, _>>();
        let all = settings.modules.iter().chain(&settings.certificate_modules);
        let stamps = Vec::from_iter(all.map(|it| it.source.stamp()));
        let logins = Self(Arc::new(Shared {
            modules: load(&settings.modules)?,
            certificate_modules: load(&settings.certificate_modules)?,
            state: Mutex::new(State {
                waiting: BTreeMap::new(),
                attempt_count: 0,
                backoff: Backoff::default(),
                watch_at: Instant::now() + WATCH_PERIOD,
                stamps: [stamps.clone(), stamps],
                is_stopped: false,
            }),
            has_changed: Condvar::new(),
            version: AtomicU64::new(0),
        }));
        for _ in 0..THREADS {
            let shared = Arc::clone(&logins.0);
            let thread = std::thread::Builder::new().name("ferrymq-login".to_owned());
            thread.spawn(move || shared.work()).map_err(|cause| {
                LoadError(format!("cannot start a thread for logins: {cause}; raise the limit"))
            })?;
        }
        Ok(logins)
    }
}

impl Drop for Logins {
    fn drop(&mut self) {
        self.0.state.lock().is_stopped = true;
        self.0.has_changed.notify_all();
    }
}

impl Authenticator for Logins {
    fn log_in(&self, credentials: Credentials, answer: LoginAnswer) {
        let Credentials { user, password, .. } = &credentials;
        let longest = user.as_ref().map(String::len).max(password.as_ref().map(Vec::len));
        if longest > Some(MAX_CREDENTIAL_BYTES) && !self.0.may_be_long(&credentials) {
            let cause = "its name or password has over 4 KiB, or its token over 10,000 bytes";
            return answer.refuse(&cause);
        }
        let (mut state, now) = (self.0.state.lock(), Instant::now());
        if state.waiting.len() < MAX_WAITING {
            state.attempt_count += 1;
            let (place, gives_up_at) = ((now, state.attempt_count), now + LONGEST_WAIT);
            state.waiting.insert(place, Attempt { credentials, answer, gives_up_at });
            self.0.has_changed.notify_one();
        }
    }

    fn review(&self, identity: &Identity) -> Option<Identity> {
        let proof = identity.proof.downcast_ref::<Proof>()?;
        chain::run(self.0.modules_for(proof), proof.clone(), None).ok()
    }

    fn version(&self) -> u64 {
        self.0.version.load(Relaxed)
    }
}

impl Shared {
    fn modules_for(&self, proof: &Proof) -> &[Module] {
        match proof.certificate_subject.is_some() && !self.certificate_modules.is_empty() {
            true => &self.certificate_modules,
            false => &self.modules,
        }
    }

    fn may_be_long(&self, Credentials { user, password, .. }: &Credentials) -> bool {
        self.modules.iter().chain(&self.certificate_modules).any(Module::takes_tokens)
            && user.as_ref().is_none_or(|it| it.len() <= MAX_CREDENTIAL_BYTES)
            && password.as_deref().is_some_and(crate::tokens::is_token_within_limit)
    }

    fn work(&self) {
        let mut state = self.state.lock();
        while !state.is_stopped {
            let (now, watch_at) = (Instant::now(), state.watch_at);
            if watch_at <= now {
                state.watch_at = now + WATCH_PERIOD;
                self.watch(&mut state);
            } else if let Some(first) = state.waiting.first_entry().filter(|it| it.key().0 <= now) {
                let ((_, number), attempt) = first.remove_entry();
                self.take_up(&mut state, number, attempt);
            } else {
                let due = state.waiting.keys().next().map_or(watch_at, |it| it.0.min(watch_at));
                self.has_changed.wait_until(&mut state, due);
            }
        }
    }

    /// Open connections are reviewed only once the files have stayed the same for a period, since
    /// one that is half written lacks users.
    fn watch(&self, state: &mut MutexGuard<'_, State>) {
        let modules = self.modules.iter().chain(&self.certificate_modules);
        let stamps: Vec<Stamp> =
            MutexGuard::unlocked(state, || modules.map(Module::refresh).collect());
        let [seen, settled] = &mut state.stamps;
        if stamps == *seen && stamps != *settled {
            settled.clone_from(&stamps);
            self.version.fetch_add(1, Relaxed);
        }
        *seen = stamps;
    }

    fn take_up(&self, state: &mut MutexGuard<'_, State>, number: u64, attempt: Attempt) {
        let (key, now) = (state.backoff.key(&attempt.credentials), Instant::now());
        if now > attempt.gives_up_at {
            return;
        } else if let Err(due) = state.backoff.take_turn(key, now) {
            state.waiting.extend((due <= attempt.gives_up_at).then_some(((due, number), attempt)));
            return;
        }
        let verdict = MutexGuard::unlocked(state, || self.check(&attempt.credentials));
        state.backoff.note(key, verdict.is_ok(), now);
        // Answering writes to the audit log, which may take a while.
        MutexGuard::unlocked(state, || match verdict {
            Ok(identity) => attempt.answer.give(Some(identity)),
            Err(cause) => attempt.answer.refuse(&cause),
        });
    }

    fn check(&self, credentials: &Credentials) -> Result<Identity, impl Display + use<>> {
        let proof = Proof::of(credentials);
        let modules = self.modules_for(&proof);
        modules.iter().for_each(|module| drop(module.refresh()));
        chain::run(modules, proof, Some(credentials.password.as_deref().unwrap_or_default()))
    }
}
