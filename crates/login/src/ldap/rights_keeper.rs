//! Keeps the rules that LDAP has up to date, and joins them with those of the file.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ferrymq_broker::{Rights, RightsRule, RuleKind, WildcardSyntax};
use parking_lot::Mutex;

use super::RightsSource;
use super::periodic::{Periodic, RETRY_PERIOD};
use super::rights::{self, Reading};
use super::session::Dialler;
use crate::LoadError;

const MAX_REMARKS: usize = 20;

pub(crate) struct RightsKeeper {
    shared: Arc<Shared>,
    /// Why the first reading failed.
    pub first_failure: Option<String>,
    _reader: Periodic,
}

struct Shared {
    source: RightsSource,
    reading: Mutex<Option<Reading>>,
    version: AtomicU64,
}

impl RightsKeeper {
    /// It waits for the first reading to end, one way or the other.
    pub fn start(source: &RightsSource) -> Result<Self, LoadError> {
        let dialler = Dialler::new(&source.server)?;
        let (reading, version) = Default::default();
        let shared = Arc::new(Shared { source: source.clone(), reading, version });
        let (kept, (tell, told)) = (Arc::clone(&shared), mpsc::sync_channel(1));
        let mut failing = None;
        let _reader = Periodic::start(move || {
            let pause = kept.refresh(&dialler, &mut failing);
            let _ = tell.try_send(failing.as_ref().map(|(_, cause)| cause.clone()));
            pause
        })?;
        Ok(Self { shared, first_failure: told.recv().ok().flatten(), _reader })
    }

    pub fn version(&self) -> u64 {
        self.shared.version.load(Acquire)
    }

    pub fn join(&self, configured: &Rights) -> Rights {
        let reading = self.shared.reading.lock();
        join(configured, reading.as_ref().map(|it| &it.rules[..]), &self.shared.source)
    }
}

impl Shared {
    /// `failing` is since when, and the latest cause. Returns the pause before the next.
    fn refresh(&self, dialler: &Dialler, failing: &mut Option<(Instant, String)>) -> Duration {
        let server = &self.source.server;
        let failure = match dialler.open().and_then(|it| rights::read(&self.source, it)) {
            Ok(reading) => {
                failing.take().inspect(|_| tracing::warn!("the rights in LDAP can be read again"));
                self.enforce(reading);
                return server.refresh_period;
            }
            Err(failure) => failure,
        };
        let (cause, is_in_force) = (failure.to_string(), self.reading.lock().is_some());
        let (since, logged) = failing.get_or_insert_with(|| (Instant::now(), String::new()));
        if is_in_force && since.elapsed() >= server.outage_limit {
            tracing::error!("the rights in LDAP are withdrawn, as they cannot be read: {cause}");
            *self.reading.lock() = None;
            self.version.fetch_add(1, Release);
        } else if *logged != cause {
            let state = if is_in_force { "stay as they were" } else { "are denied to all" };
            tracing::warn!("the rights in LDAP cannot be read, and {state}: {cause}");
        }
        *logged = cause;
        let pause = if failure.is_outage { RETRY_PERIOD } else { 10 * RETRY_PERIOD };
        pause.min(server.refresh_period)
    }

    fn enforce(&self, reading: Reading) {
        let mut in_force = self.reading.lock();
        if in_force.as_ref() != Some(&reading) {
            tracing::info!("read {} rules from LDAP", reading.rules.len());
            reading.remarks.iter().take(MAX_REMARKS).for_each(|it| tracing::warn!("in LDAP, {it}"));
            *in_force = Some(reading);
            self.version.fetch_add(1, Release);
        }
    }
}

/// While nothing has been `read`, it grants nothing that the directory might deny.
pub(super) fn join(
    configured: &Rights,
    read: Option<&[RightsRule]>,
    source: &RightsSource,
) -> Rights {
    let mut rights = configured.clone();
    let Some(read) = read else {
        if rights.is_first_rule_final {
            rights.rules.clear();
        } else if source.temporary_base.is_some() {
            rights.rules.push(RightsRule { kind: RuleKind::Temporary, ..RightsRule::default() });
        }
        return rights;
    };
    let classic = WildcardSyntax { any_words: '>', ..WildcardSyntax::default() };
    let syntax = rights.wildcards.unwrap_or(classic);
    let mut read = read.to_vec();
    for rule in &mut read {
        let respelled = rule.pattern.chars().map(|it| match it {
            '.' => syntax.delimiter,
            '*' => syntax.single_word,
            '>' => syntax.any_words,
            other => other,
        });
        rule.pattern = respelled.collect();
    }
    if !rights.is_first_rule_final {
        rights.rules.extend(read);
        return rights;
    }
    // Each goes before the first rule of the file that is at least as general.
    read.sort_by_cached_key(|rule| syntax.generality(&rule.pattern));
    read.iter_mut().for_each(|rule| syntax.detach_last_wildcard(&mut rule.pattern));
    let mut read = read.into_iter().peekable();
    for own in std::mem::take(&mut rights.rules) {
        let limit = syntax.generality(&own.pattern);
        let next = || read.next_if(|it| syntax.generality(&it.pattern) <= limit);
        rights.rules.extend(std::iter::from_fn(next));
        rights.rules.push(own);
    }
    rights.rules.extend(read);
    rights
}
