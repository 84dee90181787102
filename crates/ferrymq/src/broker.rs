//! The handle by which a program starts, asks and stops a broker.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use ferrymq_client::{Connection, ConnectionFactory};
use ferrymq_uri::vm_url;
use tokio::sync::{oneshot, watch};
use tracing::Span;

use crate::reload::{Reading, Request};
use crate::running::Running;
use crate::supervisor::{Plan, Run};
use crate::{
    Builder, Connector, Error, ErrorKind, Reloaded, Role, Statistics, in_process, registry,
    statistics,
};

/// A broker in this process.
///
/// Clones are handles of the same broker. **Dropping the last one stops it**, and blocks until it
/// has stopped. Every method is cancel-safe: a start or a stop that nobody awaits still happens.
#[derive(Clone)]
#[must_use = "the broker stops when its last handle is dropped"]
pub struct Broker(pub(crate) Arc<Owner>);

pub(crate) struct Owner {
    plan: Arc<Plan>,
    /// The latest, which may have ended.
    run: watch::Sender<Option<Arc<Run>>>,
}

impl Broker {
    /// A builder with FerryMQ's defaults: persistent, in `./data`, with no port open.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The broker of this name that is starting or running; of several, the first to start.
    /// For `localhost` or an empty name, if there is none, it is the first of any name.
    pub fn lookup(name: &str) -> Option<Self> {
        registry::find(name)?.owner.upgrade().map(Self)
    }

    pub(crate) fn new(builder: Builder, reading: Reading) -> Self {
        Self(Arc::new(Owner {
            plan: Arc::new(Plan::new(builder, reading)),
            run: watch::Sender::new(None),
        }))
    }

    /// Starts it, unless it is starting or running, and waits until clients can connect. With
    /// `startAsync` in its configuration, it does not wait.
    ///
    /// While another broker holds the store's lock, this one is a [standby](Role::Standby), and the
    /// wait lasts until it has taken over. A stop ends that wait, with an error.
    ///
    /// A start that fails has released all that it took. A broker that has stopped starts again.
    pub async fn start(&self) -> Result<(), Error> {
        let run = self.launch(None);
        let lifecycle = self.0.plan.reading().loaded.config.lifecycle;
        if lifecycle.starts_in_background { Ok(()) } else { run.started().await }
    }

    /// Starts it without waiting. [`wait_until_started`](Self::wait_until_started) tells the outcome.
    pub fn start_in_background(&self) {
        self.launch(None);
    }

    /// Waits until the latest start, or the first one to come, has succeeded or failed.
    pub async fn wait_until_started(&self) -> Result<(), Error> {
        self.wait_for_run().await.started().await
    }

    /// Closes its connections, syncs and releases its store, runs its hooks and ends its threads.
    /// If it is not running, this does nothing. The error is that of a store which failed.
    pub async fn stop(&self) -> Result<(), Error> {
        let Some(run) = self.run() else { return Ok(()) };
        run.request_stop();
        let outcome = run.stopped().await;
        if run.has_failed_to_start() { Ok(()) } else { outcome }
    }

    /// Waits until it has stopped, after the latest start or the first one to come. The error says
    /// why it failed to start, or stopped by itself.
    pub async fn wait_until_stopped(&self) -> Result<(), Error> {
        self.wait_for_run().await.stopped().await
    }

    /// Reads its files again, with what the builder has set, and takes on all that can change
    /// while it runs: policies, addresses, routing rules and more. No connection is dropped. The
    /// rest comes with the next start. A standby keeps the changes for when it takes over.
    ///
    /// The outcome is logged too. After an error of the kind [`Config`](ErrorKind::Config), which
    /// lists every problem, nothing has changed. A broker that has no file gives that error.
    pub async fn reload(&self) -> Result<Reloaded, Error> {
        if !matches!(self.role(), Role::Active | Role::Standby { .. }) {
            return Err(self.not_running());
        }
        let (reply, answer) = oneshot::channel();
        if self.0.plan.reading().loaded.files.is_empty() {
            let problem = "there is no configuration file to reload; start the broker from one";
            self.span().in_scope(|| tracing::warn!("{problem}"));
            return Err(Error::new(ErrorKind::Config, problem));
        }
        self.run().ok_or_else(|| self.not_running())?.ask(Request::Reload(reply));
        answer.await.unwrap_or_else(|_| Err(self.not_running()))
    }

    /// Adds a hook that runs after each stop, once the ports and the store are released. Hooks run
    /// in order, on the broker's thread, and the stop waits for them.
    ///
    /// So a hook must not wait for this broker to start or stop. One that owns a handle of the
    /// broker keeps it from stopping when the others are dropped.
    pub fn on_shutdown(&self, hook: impl FnMut() + Send + 'static) {
        self.0.plan.add_hook(Box::new(hook));
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.plan.name()
    }

    /// Whether clients can connect.
    pub fn is_running(&self) -> bool {
        self.running().is_ok()
    }

    /// Whether it is the active broker of its store, a standby, or neither.
    pub fn role(&self) -> Role {
        self.run().map_or(Role::Stopped, |run| run.role())
    }

    /// Waits until its [`role`](Self::role) is another than `known`, and gives that. One that
    /// lasts only a moment may be missed.
    pub async fn role_after(&self, known: &Role) -> Role {
        let mut runs = self.0.run.subscribe();
        loop {
            let run = runs.borrow_and_update().clone();
            let change = async {
                match run {
                    Some(run) => run.role_after(known).await,
                    None if *known == Role::Stopped => std::future::pending().await,
                    None => Role::Stopped,
                }
            };
            tokio::select! {
                role = change => return role,
                _ = runs.changed() => {}
            }
        }
    }

    /// What it listens on, in the order in which that was given. It is empty unless it is running.
    pub fn connectors(&self) -> Vec<Connector> {
        self.running().map(|running| running.connectors.clone()).unwrap_or_default()
    }

    /// The URL of the first of its [`connectors`](Self::connectors), or else `vm://NAME`.
    pub fn url(&self) -> String {
        let first = self.connectors().into_iter().next();
        first.map_or_else(|| vm_url(self.name()), |connector| connector.url)
    }

    /// Where its admin port is, if it has one and is running or a standby.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.run()?.admin_address()
    }

    /// Connects to this very broker, without a socket. The connection does not keep it running.
    pub async fn connect(&self) -> ferrymq_client::Result<Connection> {
        self.connection_factory().connect().await
    }

    /// Makes connections like [`connect`](Self::connect), and takes further settings for them.
    pub fn connection_factory(&self) -> ConnectionFactory {
        in_process::factory_for(self.0.run.subscribe(), self.name())
    }

    /// Counts what each destination holds and has seen. The cost does not grow with the backlog.
    pub async fn statistics(&self) -> Result<Statistics, Error> {
        let gathering = statistics::gather(&*self.running()?);
        gathering.await.unwrap_or_else(|| Err(self.not_running()))
    }

    /// For the `ferrymq` command. It is no part of the stable interface.
    #[doc(hidden)]
    pub fn config(&self) -> ferrymq_config::Config {
        self.0.plan.reading().loaded.config.clone()
    }

    pub(crate) fn span(&self) -> Span {
        self.0.plan.span()
    }

    /// One that is started for `vm://` and this name is kept running by its in-process connections.
    pub(crate) fn launch(&self, demanded_as: Option<&str>) -> Arc<Run> {
        let mut launched = None;
        self.0.run.send_modify(|latest| {
            if latest.as_ref().is_none_or(|run| run.is_ending()) {
                let enter = |run: &Arc<Run>| registry::add(self, run, demanded_as);
                *latest = Some(Run::launch(&self.0.plan, latest.take(), enter));
            }
            launched = latest.clone();
        });
        launched.expect("a run was just put there")
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.0.plan
    }

    fn run(&self) -> Option<Arc<Run>> {
        self.0.run.borrow().clone()
    }

    async fn wait_for_run(&self) -> Arc<Run> {
        let mut runs = self.0.run.subscribe();
        let run = runs.wait_for(Option::is_some).await.ok().and_then(|run| run.clone());
        run.expect("this handle keeps the sender alive")
    }

    fn running(&self) -> Result<Arc<Running>, Error> {
        self.run().and_then(|run| run.running()).ok_or_else(|| self.not_running())
    }

    fn not_running(&self) -> Error {
        let name = self.name().escape_debug();
        let problem = match self.role() {
            Role::Standby { reason } => format!("is a standby, since {reason}; ask the active one"),
            Role::Starting => "is not running yet; wait until it has started".to_owned(),
            _ => "is not running; start it".to_owned(),
        };
        Error::new(ErrorKind::NotRunning, format!("the broker '{name}' {problem}"))
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(run) = self.run.send_replace(None) {
            run.request_stop();
            // A hook may drop the last handle.
            if !self.plan.is_on_own_thread() {
                run.join();
            }
        }
    }
}

impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Broker");
        fields.field("name", &self.name()).field("is_running", &self.is_running()).finish()
    }
}

#[cfg(test)]
mod tests {
    use ferrymq_client::{Acknowledge, Destination, Message};

    use super::*;

    #[tokio::test]
    async fn a_stop_frees_the_messages_although_handles_and_connections_remain() {
        for is_persistent in [false, true] {
            let directory = tempfile::tempdir().unwrap();
            let builder =
                Broker::builder().data_directory(directory.path()).persistent(is_persistent);
            let broker = builder.start().await.unwrap();
            let core = Arc::downgrade(&broker.running().unwrap().broker);
            let connection = broker.connect().await.unwrap();
            let session = connection.session_with(Acknowledge::Transacted).await.unwrap();
            let (both, message) = (Destination::queue("Q,topic://T"), Message::text("a"));
            let mut consumer = session.consumer(Destination::topic("T")).await.unwrap();
            session.send(&both, message.clone()).await.unwrap();
            let delayed = message.clone().with_delay(std::time::Duration::from_secs(3600));
            session.send(&both, delayed).await.unwrap();
            session.commit().await.unwrap();
            consumer.receive().await.unwrap();
            session.send(&both, message).await.unwrap();

            broker.stop().await.unwrap();
            assert_eq!(core.strong_count(), 0, "persistent: {is_persistent}");
        }
    }
}
