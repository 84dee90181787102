//! One run of a broker, from its start to its stop, on a thread of its own.
//!
//! The thread does all that blocks, so a caller on any executor only ever waits for its state.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle, ThreadId};

use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::{Span, error, info};

use crate::error::no_threads;
use crate::reload::{Reading, Reloader, Request};
use crate::running::{Parts, Running, check_health};
use crate::signals::SignalHook;
use crate::{Builder, Error, ErrorKind, registry, watchdog};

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
struct State {
    is_ending: bool,
    has_started: bool,
    running: Option<Arc<Running>>,
    reloader: Option<mpsc::Sender<Request>>,
    /// Set once everything is released.
    outcome: Option<Result<(), Error>>,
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
        self.wait_until(|state| state.has_started || state.outcome.is_some()).await;
        if self.has_failed_to_start() { self.stopped().await } else { Ok(()) }
    }

    pub async fn stopped(&self) -> Result<(), Error> {
        self.wait_until(|state| state.outcome.is_some()).await;
        // The thread has nothing left to do.
        self.join();
        self.state.borrow().outcome.clone().unwrap_or(Ok(()))
    }

    pub fn running(&self) -> Option<Arc<Running>> {
        let state = self.state.borrow();
        state.running.clone().filter(|_| !state.is_ending)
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
        let config = &reading.loaded.config;
        if config.lifecycle.stops_on_signal {
            *signals = Some(SignalHook::install().map_err(no_threads)?);
        }
        let mut parts = Parts::default();
        let outcome = async {
            let running = Arc::new(parts.start(config)?);
            let (broker, workers) = (Arc::clone(&running.broker), Arc::clone(&running.workers));
            let probe = || check_health(Arc::clone(&broker), Arc::clone(&workers));
            let has_files = !reading.loaded.files.is_empty();
            let admin = parts.admin.as_ref().map(|it| it.admin.clone());
            let reloader = has_files.then(|| Reloader::start(plan, reading, &broker, admin));
            let reloader = reloader.transpose()?;
            self.state.send_modify(|state| {
                (state.has_started, state.running) = (true, Some(running));
                state.reloader = reloader.as_ref().map(|it| it.requests.clone());
            });
            let outcome = tokio::select! {
                () = self.wait_until(|state| state.is_ending) => Ok(()),
                () = SignalHook::wait(signals) => Ok(()),
                cause = parts.halted() => Err(cause),
                cause = watchdog::watch(config.lifecycle.watchdog, probe) => Err(cause),
            };
            info!("stopping");
            if outcome.is_ok() {
                parts.wait_for_clients(config.lifecycle.shutdown_wait_ms).await;
            }
            outcome
        };
        let outcome = outcome.await;
        let mut running = None;
        self.state.send_modify(|state| (state.is_ending, running) = (true, state.running.take()));
        drop(running);
        let released = parts.release().await;
        outcome.and(released).inspect(|()| info!("stopped"))
    }

    fn conclude(&self, outcome: Result<(), Error>) {
        registry::remove(self);
        self.state.send_modify(|state| {
            *state = State {
                is_ending: true,
                has_started: state.has_started,
                running: None,
                reloader: None,
                outcome: Some(outcome),
            };
        });
    }
}
