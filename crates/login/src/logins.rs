//! The queue of logins, and the threads that work through it and watch the users' files.
//!
//! A login that comes to an LDAP module starts again in a second lane, so that a slow server holds up
//! no login that is settled without it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ferrymq_broker::{Authenticator, Credentials, Identity, LoginAnswer, Rights};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::backoff::Backoff;
use crate::chain::{self, Module, MustWait, Proof};
use crate::directory::Stamp;
use crate::ldap::{Realm, RightsKeeper};
use crate::{LoadError, LoginModule, LoginSettings};

const QUICK: usize = 0;
const SLOW: usize = 1;
/// For each lane.
const THREADS: [usize; 2] = [2, 8];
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
    ldap_rights: Option<RightsKeeper>,
    /// For each lane.
    has_changed: [Condvar; 2],
    version: AtomicU64,
}

struct State {
    /// For each lane, by when each may be tried, and its number.
    waiting: [BTreeMap<(Instant, u64), Attempt>; 2],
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
                waiting: Default::default(),
                attempt_count: 0,
                backoff: Backoff::default(),
                watch_at: Instant::now() + WATCH_PERIOD,
                stamps: [stamps.clone(), stamps],
                is_stopped: false,
            }),
            ldap_rights: settings.ldap_rights.as_deref().map(RightsKeeper::start).transpose()?,
            has_changed: Default::default(),
            version: AtomicU64::new(0),
        }));
        let lanes = [QUICK].into_iter().chain(logins.0.realms().next().map(|_| SLOW));
        for lane in lanes.flat_map(|lane| std::iter::repeat_n(lane, THREADS[lane])) {
            let shared = Arc::clone(&logins.0);
            let thread = std::thread::Builder::new().name("ferrymq-login".to_owned());
            thread.spawn(move || shared.work(lane)).map_err(|cause| {
                LoadError(format!("cannot start a thread for logins: {cause}; raise the limit"))
            })?;
        }
        Ok(logins)
    }

    /// Why the rights in LDAP could not be read at its start.
    pub fn missed_rights(&self) -> Option<&str> {
        self.0.ldap_rights.as_ref()?.first_failure.as_deref()
    }
}

impl Drop for Logins {
    fn drop(&mut self) {
        self.0.state.lock().is_stopped = true;
        self.0.has_changed.iter().for_each(|it| _ = it.notify_all());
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
        if state.waiting[QUICK].len() < MAX_WAITING {
            state.attempt_count += 1;
            let (place, gives_up_at) = ((now, state.attempt_count), now + LONGEST_WAIT);
            state.waiting[QUICK].insert(place, Attempt { credentials, answer, gives_up_at });
            self.0.has_changed[QUICK].notify_one();
        }
    }

    fn review(&self, identity: &Identity) -> Option<Identity> {
        let proof = identity.proof.downcast_ref::<Proof>()?;
        chain::run(self.0.modules_for(proof), proof.clone(), None).ok()?.ok()
    }

    fn version(&self) -> u64 {
        let of_rights = self.0.ldap_rights.iter().map(RightsKeeper::version);
        let of_ldap: u64 = self.0.realms().map(Realm::version).chain(of_rights).sum();
        self.0.version.load(Relaxed) + of_ldap
    }

    fn rights(&self, configured: &Rights) -> Option<Rights> {
        self.0.ldap_rights.as_ref().map(|it| it.join(configured))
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

    fn realms(&self) -> impl Iterator<Item = &Realm> {
        self.modules.iter().chain(&self.certificate_modules).filter_map(|it| it.realm.as_ref())
    }

    fn work(&self, lane: usize) {
        let mut state = self.state.lock();
        while !state.is_stopped {
            let (now, watch_at) = (Instant::now(), state.watch_at);
            if watch_at <= now {
                state.watch_at = now + WATCH_PERIOD;
                self.watch(&mut state);
            } else if let Some(first) =
                state.waiting[lane].first_entry().filter(|it| it.key().0 <= now)
            {
                let ((_, number), attempt) = first.remove_entry();
                self.take_up(&mut state, lane, number, attempt);
            } else {
                let due =
                    state.waiting[lane].keys().next().map_or(watch_at, |it| it.0.min(watch_at));
                self.has_changed[lane].wait_until(&mut state, due);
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

    fn take_up(
        &self,
        state: &mut MutexGuard<'_, State>,
        lane: usize,
        number: u64,
        attempt: Attempt,
    ) {
        let (key, now) = (state.backoff.key(&attempt.credentials), Instant::now());
        if now > attempt.gives_up_at {
            return;
        } else if let Err(due) = state.backoff.take_turn(key, now) {
            state.waiting[lane]
                .extend((due <= attempt.gives_up_at).then_some(((due, number), attempt)));
            return;
        }
        let Ok(verdict) = MutexGuard::unlocked(state, || self.check(&attempt.credentials, lane))
        else {
            if state.waiting[SLOW].len() < MAX_WAITING {
                state.waiting[SLOW].insert((now, number), attempt);
                self.has_changed[SLOW].notify_one();
            }
            return;
        };
        state.backoff.note(key, verdict.is_ok(), now);
        // Answering writes to the audit log, which may take a while.
        MutexGuard::unlocked(state, || match verdict {
            Ok(identity) => attempt.answer.give(Some(identity)),
            Err(cause) => attempt.answer.refuse(&cause),
        });
    }

    fn check(
        &self,
        credentials: &Credentials,
        lane: usize,
    ) -> Result<Result<Identity, impl Display + use<>>, MustWait> {
        let mut proof = Proof::of(credentials);
        proof.may_wait = lane == SLOW;
        let modules = self.modules_for(&proof);
        modules.iter().for_each(|module| drop(module.refresh()));
        chain::run(modules, proof, Some(credentials.password.as_deref().unwrap_or_default()))
    }
}
