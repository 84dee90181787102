//! One run of a broker, from its start to its stop, on a thread of its own.
//!
//! The thread does all that blocks, so a caller on any executor only ever waits for its state.

use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle, ThreadId};

use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::{Span, error, info};

use crate::error::no_threads;
use crate::reload::{Reading, Reloader, Request};
use crate::running::Running;
use crate::signals::SignalHook;
use crate::{Builder, Error, ErrorKind, Role, failover, registry};

type Hook = Box<dyn FnMut() + Send>;

/// What all runs of a broker share.
pub(crate) struct Plan {
    pub builder: Builder,
    /// The last that was valid.
    reading: Mutex<Arc<Reading>>,
    first_name: String,
    /// If a start has found another name. That is leaked, since handles lend it out.
    later_name: Mutex<Option<&'static str>>,
    span: Mutex<Span>,
    hooks: Mutex<Vec<Hook>>,
    /// Of the run whose turn it is.
    thread_id: Mutex<Option<ThreadId>>,
}

impl Plan {
    pub fn new(builder: Builder, reading: Reading) -> Self {
        let first_name = reading.loaded.config.broker.name.clone();
        Self {
            builder,
            reading: Mutex::new(Arc::new(reading)),
            span: Mutex::new(span_named(&first_name)),
            first_name,
            later_name: Mutex::default(),
            hooks: Mutex::default(),
            thread_id: Mutex::default(),
        }
    }

    pub fn reading(&self) -> Arc<Reading> {
        Arc::clone(&self.reading.lock())
    }

    pub fn keep(&self, reading: &Arc<Reading>) {
        *self.reading.lock() = Arc::clone(reading);
    }

    pub fn name(&self) -> &str {
        self.later_name.lock().unwrap_or(&self.first_name)
    }

    pub fn span(&self) -> Span {
        self.span.lock().clone()
    }

    /// What a run starts with.
    fn begin(&self) -> Arc<Reading> {
        let reading = self.reading();
        let name = &reading.loaded.config.broker.name;
        if name != self.name() {
            *self.later_name.lock() = Some(name.clone().leak());
            *self.span.lock() = span_named(name);
        }
        reading
    }

    /// Then no run can be waited for: a later one waits for this one.
    pub fn is_on_own_thread(&self) -> bool {
        *self.thread_id.lock() == Some(thread::current().id())
    }

    pub fn add_hook(&self, hook: Hook) {
        self.hooks.lock().push(hook);
    }

    fn run_hooks(&self) {
        // A hook may add another.
        let mut hooks = std::mem::take(&mut *self.hooks.lock());
        for hook in &mut hooks {
            if catch_unwind(AssertUnwindSafe(hook)).is_err() {
                error!("a shutdown hook panicked; the others still run");
            }
        }
        self.hooks.lock().splice(..0, hooks);
    }
}

/// At this level, no filter that lets a line through hides the name.
fn span_named(name: &str) -> Span {
    tracing::error_span!(parent: None, "broker", name)
}

pub(crate) struct Run {
    state: watch::Sender<State>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
pub(crate) enum Phase {
    #[default]
    Starting,
    /// With the reason.
    Standby(String),
    Active(Arc<Running>),
}

#[derive(Default)]
struct State {
    is_ending: bool,
    /// As a standby, or as the active one.
    has_started: bool,
    has_been_active: bool,
    phase: Phase,
    admin_address: Option<SocketAddr>,
    reloader: Option<mpsc::Sender<Request>>,
    /// Set once everything is released.
    outcome: Option<Result<(), Error>>,
}

impl State {
    fn role(&self) -> Role {
        match &self.phase {
            _ if self.is_ending => Role::Stopped,
            Phase::Starting => Role::Starting,
            Phase::Standby(reason) => Role::Standby { reason: reason.clone() },
            Phase::Active(_) => Role::Active,
        }
    }
}

impl Run {
    /// It waits for the `previous` run to end. `enter` sees it before it can start or end.
    pub fn launch(
        plan: &Arc<Plan>,
        previous: Option<Arc<Self>>,
        enter: impl FnOnce(&Arc<Self>),
    ) -> Arc<Self> {
        let state = watch::Sender::default();
        let run = Arc::new(Self { state, thread: Mutex::default() });
        let mut slot = run.thread.lock();
        let reading = plan.begin();
        enter(&run);
        let (own, plan) = (Arc::clone(&run), Arc::clone(plan));
        let supervise = move || {
            previous.into_iter().for_each(|previous| previous.join());
            *plan.thread_id.lock() = Some(thread::current().id());
            plan.span().in_scope(|| own.supervise(&plan, &reading));
        };
        match thread::Builder::new().name("ferrymq".into()).spawn(supervise) {
            Ok(thread) => *slot = Some(thread),
            Err(cause) => run.conclude(Err(no_threads(cause))),
        }
        drop(slot);
        run
    }

    pub async fn started(&self) -> Result<(), Error> {
        self.wait_until(|state| state.has_been_active || state.outcome.is_some()).await;
        if self.state.borrow().has_been_active {
            return Ok(());
        }
        self.stopped().await?;
        Err(Error::new(ErrorKind::NotRunning, "the broker was stopped while it was a standby"))
    }

    pub async fn stopped(&self) -> Result<(), Error> {
        self.wait_until(|state| state.outcome.is_some()).await;
        // The thread has nothing left to do.
        self.join();
        self.state.borrow().outcome.clone().unwrap_or(Ok(()))
    }

    pub fn running(&self) -> Option<Arc<Running>> {
        let state = self.state.borrow();
        match &state.phase {
            Phase::Active(running) if !state.is_ending => Some(Arc::clone(running)),
            _ => None,
        }
    }

    pub fn role(&self) -> Role {
        self.state.borrow().role()
    }

    pub async fn role_after(&self, known: &Role) -> Role {
        let mut states = self.state.subscribe();
        let changed = states.wait_for(|state| state.role() != *known).await;
        changed.map_or(Role::Stopped, |state| state.role())
    }

    pub fn admin_address(&self) -> Option<SocketAddr> {
        let state = self.state.borrow();
        state.admin_address.filter(|_| !state.is_ending)
    }

    pub fn set_admin_address(&self, address: Option<SocketAddr>) {
        self.state.send_modify(|state| state.admin_address = address);
    }

    pub fn enter(&self, mut phase: Phase, reloader: Option<&Reloader>) {
        // The old phase is dropped outside the lock.
        self.state.send_modify(|state| {
            state.has_started |= !matches!(phase, Phase::Starting);
            state.has_been_active |= matches!(phase, Phase::Active(_));
            state.reloader = reloader.map(|it| it.requests.clone());
            std::mem::swap(&mut state.phase, &mut phase);
        });
    }

    pub async fn ending(&self) {
        self.wait_until(|state| state.is_ending).await;
    }

    /// If it has stopped, the request is dropped.
    pub fn ask(&self, request: Request) {
        let _ = self.state.borrow().reloader.as_ref().map(|reloader| reloader.send(request));
    }

    pub fn is_ending(&self) -> bool {
        self.state.borrow().is_ending
    }

    pub fn has_failed_to_start(&self) -> bool {
        let state = self.state.borrow();
        state.outcome.is_some() && !state.has_started
    }

    pub fn request_stop(&self) {
        self.state.send_modify(|state| state.is_ending = true);
    }

    pub fn join(&self) {
        // The lock makes a second caller wait too.
        let mut thread = self.thread.lock();
        let _ = thread.take().map(JoinHandle::join);
    }

    async fn wait_until(&self, is_reached: impl FnMut(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(is_reached).await;
    }

    fn supervise(&self, plan: &Arc<Plan>, reading: &Arc<Reading>) {
        let mut signals = None;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map_err(no_threads)?.block_on(self.serve(plan, reading, &mut signals))
        }));
        let panicked = || Error::new(ErrorKind::Halted, "the broker panicked; please report it");
        let outcome = outcome.unwrap_or_else(|_| Err(panicked()));

        let has_started = self.state.borrow().has_started;
        if has_started {
            plan.run_hooks();
        }
        if let Some(code) = reading.loaded.config.lifecycle.exit_code.filter(|_| has_started) {
            outcome.iter().for_each(|()| info!("exiting, as systemExitOnShutdown asks"));
            let failure = outcome.err().inspect(|cause| error!("{cause}"));
            std::process::exit(code.max(failure.is_some().into()).into());
        }
        drop(signals);
        self.conclude(outcome);
    }

    async fn serve(
        &self,
        plan: &Arc<Plan>,
        reading: &Arc<Reading>,
        signals: &mut Option<SignalHook>,
    ) -> Result<(), Error> {
        if reading.loaded.config.lifecycle.stops_on_signal {
            *signals = Some(SignalHook::install().map_err(no_threads)?);
        }
        failover::take_turns(self, plan, reading, signals).await.inspect(|()| info!("stopped"))
    }

    fn conclude(&self, outcome: Result<(), Error>) {
        registry::remove(self);
        self.state.send_modify(|state| {
            *state = State {
                is_ending: true,
                has_started: state.has_started,
                has_been_active: state.has_been_active,
                outcome: Some(outcome),
                ..State::default()
            };
        });
    }
}
