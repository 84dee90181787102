//! Reads a running broker's files again, when asked or when they change.
//!
//! It has a thread of its own, so a slow disk holds up no connection, and reloads never overlap.

mod look;
mod restart;
mod watch;

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ferrymq_admin::Admin;
use ferrymq_broker::{BrokerSettings, Differences};
use ferrymq_config::Loaded;
pub(crate) use look::Look;
use tokio::sync::oneshot;
use tracing::{Span, error, info, warn};
use watch::Watch;

use crate::error::no_threads;
use crate::security::{self, Prepared};
use crate::supervisor::Plan;
use crate::{Error, ErrorKind, operators};

/// What [`Broker::reload`](crate::Broker::reload) has done. It prints as one line.
///
/// The entries are for people to read, and their wording may change in any release.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reloaded {
    /// The settings that have changed and are in force, such as `policies`.
    pub applied: Vec<String>,
    /// The settings that differ from those in force until a restart, such as `the admin port`.
    /// Each reload names them again.
    pub needs_restart: Vec<String>,
    /// A sentence for each thing that an operator should look at.
    pub warnings: Vec<String>,
}

impl fmt::Display for Reloaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.applied[..] {
            [] => f.write_str("nothing in force has changed")?,
            applied => write!(f, "changed {}", applied.join(", "))?,
        }
        if !self.needs_restart.is_empty() {
            write!(f, "; a restart is needed to change {}", self.needs_restart.join(", "))?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "; {warning}"))
    }
}

/// Settings, and the files that they were read from.
pub(crate) struct Reading {
    pub loaded: Loaded,
    pub look: Look,
}

impl Reading {
    /// These settings, and what a reload would take on of a `later` reading.
    pub fn with(&self, later: &Self) -> Self {
        let (mut loaded, Loaded { config, warnings, files, asked, .. }) =
            (self.loaded.clone(), later.loaded.clone());
        let own = &mut loaded.config;
        own.broker = BrokerSettings { name: own.broker.name.clone(), ..config.broker };
        (own.modules, own.security) = (config.modules, config.security);
        (own.operators, own.reload_period_ms) = (config.operators, config.reload_period_ms);
        (loaded.warnings, loaded.files, loaded.asked.memory) = (warnings, files, asked.memory);
        Self { loaded, look: later.look.clone() }
    }
}

pub(crate) enum Request {
    Reload(oneshot::Sender<Result<Reloaded, Error>>),
    Stop,
}

/// Dropping it waits for a reload that is under way.
pub(crate) struct Reloader {
    pub requests: mpsc::Sender<Request>,
    thread: Option<JoinHandle<()>>,
}

impl Reloader {
    pub fn start(
        plan: &Arc<Plan>,
        started_with: &Arc<Reading>,
        broker: Option<&Arc<ferrymq_broker::Broker>>,
        admin: Option<Admin>,
    ) -> Result<Self, Error> {
        let ((requests, inbox), span) = (mpsc::channel(), Span::current());
        let worker = Worker {
            watch: Watch::new(started_with.look.clone()),
            plan: Arc::clone(plan),
            started_with: Arc::clone(started_with),
            in_force: Arc::clone(started_with),
            broker: broker.cloned(),
            admin,
        };
        let thread = thread::Builder::new().name("reload".into());
        let thread = thread.spawn(move || span.in_scope(|| worker.serve(&inbox)));
        Ok(Self { requests, thread: Some(thread.map_err(no_threads)?) })
    }
}

impl Drop for Reloader {
    fn drop(&mut self) {
        let _ = self.requests.send(Request::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Worker {
    plan: Arc<Plan>,
    started_with: Arc<Reading>,
    in_force: Arc<Reading>,
    /// A standby has none.
    broker: Option<Arc<ferrymq_broker::Broker>>,
    admin: Option<Admin>,
    watch: Watch,
}

impl Worker {
    fn serve(mut self, inbox: &Receiver<Request>) {
        loop {
            let period = self.plan.builder.watch_period(&self.in_force.loaded.config);
            let period = period.filter(|_| self.watch.read.stream().is_none());
            match inbox.recv_timeout(period.map_or(Duration::MAX, |it| self.watch.pause(it))) {
                Ok(Request::Reload(reply)) => {
                    let reading = self.read(&self.watch.read.again());
                    drop(reply.send(self.conclude(reading)));
                }
                Err(RecvTimeoutError::Timeout) => self.look(),
                Ok(Request::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn look(&mut self) {
        let look = self.watch.read.again();
        if !self.watch.is_due(&look) {
            return;
        }
        let reading = self.read(&look);
        // Otherwise a writer has come back meanwhile, and the next look sees that.
        if look.again() == look {
            let _ = self.conclude(reading);
        } else {
            self.watch = Watch::new(self.in_force.look.clone());
        }
    }

    /// `look` is from just before.
    fn read(&mut self, look: &Look) -> Result<Reading, Error> {
        if let Some(file) = look.stream() {
            let problem = format!("{} cannot be read twice; start from a file", file.display());
            return Err(Error::new(ErrorKind::Config, problem));
        }
        let loaded = self.plan.builder.read()?;
        let read = look.turned_to(loaded.as_ref().map_or_else(|it| it.files(), |it| &it.files));
        let look = match &loaded {
            Ok(_) => read.clone(),
            Err(error) => look.turned_to(error.files().iter().chain(&self.in_force.loaded.files)),
        };
        self.watch = Watch::new(look.clone());
        // A file that may be left out is still not given up by accident: that could delete queues.
        if let Some(file) = read.lost_since(&self.in_force.look) {
            let fix = "restore it, or if that is meant, leave a comment in it";
            let problem = format!("{} has become empty, or does not exist; {fix}", file.display());
            return Err(Error::new(ErrorKind::Config, problem));
        }
        Ok(Reading { loaded: loaded.map_err(ErrorKind::Config.because())?, look })
    }

    fn conclude(&mut self, reading: Result<Reading, Error>) -> Result<Reloaded, Error> {
        let outcome = reading.and_then(|reading| self.apply(reading));
        match &outcome {
            Ok(it) if it.needs_restart.is_empty() && it.warnings.is_empty() => {
                info!("reloaded the configuration: {it}");
            }
            Ok(it) => warn!("reloaded the configuration: {it}"),
            Err(cause) => {
                self.broker.iter().for_each(|broker| broker.count_failed_reload());
                error!("the configuration is not reloaded, so the settings in force stay: {cause}");
            }
        }
        outcome
    }

    fn apply(&mut self, reading: Reading) -> Result<Reloaded, Error> {
        let (started, before) = (&self.started_with.loaded, &self.in_force.loaded);
        let (wanted, mut settings) = (&reading.loaded, reading.loaded.config.broker.clone());
        if wanted.asked.memory == started.asked.memory {
            settings.memory_limit_bytes = started.config.broker.memory_limit_bytes;
        }
        let security = wanted.config.security.as_ref().map(Prepared::for_reload).transpose()?;
        let reloaded = self.broker.as_ref().map(|broker| broker.reload(&settings)).transpose();
        let reloaded = reloaded.map_err(|cause| match cause {
            ferrymq_broker::BrokerError::Halted => Error::new(ErrorKind::Halted, cause),
            cause => Error::new(ErrorKind::Config, cause),
        });
        let mut differences = reloaded?.unwrap_or_default();
        let [mut period, new_period] =
            [before, wanted].map(|it| self.plan.builder.watch_period(&it.config));
        differences.apply("how often the files are looked at", &mut period, &new_period);
        let (old, new) = (&before.config, &wanted.config);
        if let Some(broker) = &self.broker {
            security::renew(broker, old.security.as_ref(), security, &mut differences);
        } else if (&old.broker, &old.security) != (&new.broker, &new.security) {
            differences.applied.push("what this standby will take over with".into());
        }
        if let Some(admin) = &self.admin {
            if before.config.operators != wanted.config.operators {
                differences.applied.push("the admin port's users".into());
                operators::prepare(&wanted.config);
            }
            admin.set_operators(operators::of(&wanted.config));
        }
        restart::hold_back(started, wanted, &mut differences);
        let Differences { applied, need_restart, mut warnings } = differences;
        warnings.extend(wanted.warnings.iter().filter(|it| !before.warnings.contains(it)).cloned());
        self.in_force = Arc::new(reading);
        self.plan.keep(&self.in_force);
        Ok(Reloaded { applied, needs_restart: need_restart, warnings })
    }
}
