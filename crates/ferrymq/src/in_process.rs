//! `vm://`: connections to a broker of this process, through a pipe in memory.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ferrymq_client::{ConnectionFactory, Dial, InProcess};
use ferrymq_openwire::WireSettings;
use ferrymq_transport::{BoxStream, Peer, Tap};
use ferrymq_uri::safe_text::quote;
use ferrymq_uri::{Composite, Options, Uri, UriError, vm_name};
use parking_lot::Mutex;

use crate::registry::{self, Entry};
use crate::supervisor::Run;
use crate::{Broker, Builder};

/// Keeps two connections from each creating the broker.
static CREATING: Mutex<()> = Mutex::new(());
static CONNECTION_COUNT: AtomicU64 = AtomicU64::new(0);

/// Like [`ConnectionFactory::new`], and it also takes `vm://NAME`, alone or in a `failover:` list.
///
/// That connects to the broker which [`Broker::lookup`] finds. If there is none, it starts one,
/// which stops when its last such connection has closed.
///
/// | Option | Meaning |
/// |---|---|
/// | `create=false` | Fails instead of starting a broker. |
/// | `waitForStart=MS` | First waits this long for a broker to have started. |
/// | `broker.ATTRIBUTE=VALUE` | An attribute of the broker that it starts, such as `broker.persistent=false`. |
/// | `brokerConfig=URI` | Starts the broker of [`Builder::from_uri`] instead. |
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), ferrymq::client::Error> {
/// let factory = ferrymq::connection_factory("vm://test?broker.persistent=false")?;
/// let connection = factory.connect().await?;
/// assert!(ferrymq::Broker::lookup("test").is_some());
/// connection.close().await?;
/// assert!(ferrymq::Broker::lookup("test").is_none());
/// # Ok(()) }
/// ```
pub fn connection_factory(url: &str) -> Result<ConnectionFactory, ferrymq_client::Error> {
    ConnectionFactory::with_in_process(url, Arc::new(ByName))
}

/// For this very broker, whichever others have its name.
pub(crate) fn factory_for(runs: Runs, name: &str) -> ConnectionFactory {
    let own = Own { runs, name: name.to_owned() };
    ConnectionFactory::with_in_process("vm://localhost", Arc::new(own)).expect("the URL is valid")
}

/// A broker's latest run.
type Runs = tokio::sync::watch::Receiver<Option<Arc<Run>>>;
type Dialling<'a> = Pin<Box<dyn Future<Output = io::Result<BoxStream>> + Send + 'a>>;

#[derive(Clone)]
struct Own {
    runs: Runs,
    name: String,
}

impl InProcess for Own {
    fn prepare(&self, _: &str) -> Result<(WireSettings, Arc<dyn Dial>), UriError> {
        Ok((WireSettings::in_process(), Arc::new(self.clone())))
    }
}

impl Dial for Own {
    fn dial(&self) -> Dialling<'_> {
        Box::pin(async {
            let run = self.runs.borrow().clone().ok_or_else(|| not_running(&self.name))?;
            enter(&run, &self.name).await
        })
    }
}

struct ByName;

struct Route {
    name: String,
    creation: Option<Builder>,
    wait: Option<Duration>,
}

impl InProcess for ByName {
    fn prepare(&self, uri: &str) -> Result<(WireSettings, Arc<dyn Dial>), UriError> {
        let (name, builder, mut options) = read_broker(uri)?;
        let creates = options.take("create", |it| it.boolean()).unwrap_or(true);
        let wait = options.take("waitForStart", |it| it.time_limit()).flatten();
        let wire = WireSettings::read_in_process(&mut options);
        options.check()?;
        Ok((wire, Arc::new(Route { name, creation: creates.then_some(builder), wait })))
    }
}

/// Gives the broker's name, how to create it, and the options that are left.
fn read_broker(uri: &str) -> Result<(String, Builder, Options), UriError> {
    let is_composite =
        uri.split_once(':').is_some_and(|(_, rest)| rest.trim_start_matches('/').starts_with('('));
    if is_composite {
        let Composite { members, options, .. } = Composite::parse(uri)?;
        let [inner] = &members[..] else {
            return Err(UriError::new(
                "vm:(…) takes one URI; write vm:(broker:(CONNECTOR,…)/NAME)",
            ));
        };
        let builder = Builder::from_uri(inner);
        return Ok((name_of(&builder)?, builder, options));
    }
    let Uri { location, mut options, .. } = Uri::parse(uri)?;
    let name = Some(vm_name(&location)?).filter(|name| !name.is_empty());
    let name = name.unwrap_or_else(|| "localhost".to_owned());
    let Some(config) = options.take("brokerConfig", |it| Ok(it.text.to_owned())) else {
        let attributes = options.split_off("broker.").into_query();
        let builder = Builder::from_uri(format!("broker:()?{attributes}")).name(&name);
        // A mistake in them is one whether or not a broker has to be created.
        if !attributes.is_empty() {
            name_of(&builder)?;
        }
        return Ok((name, builder, options));
    };
    Ok((name.clone(), Builder::from_uri(config), options))
}

fn name_of(builder: &Builder) -> Result<String, UriError> {
    let loaded = builder.load().map_err(|error| UriError::new(error.to_string()))?;
    Ok(loaded.config.broker.name)
}

impl Dial for Route {
    fn dial(&self) -> Dialling<'_> {
        Box::pin(async {
            if let Some(wait) = self.wait {
                let has_started =
                    async { registry::wait_for(&self.name).await.run.started().await };
                let is_late = tokio::time::timeout(wait, has_started).await.is_err();
                if is_late && registry::find(&self.name).is_some() {
                    let (name, ms) = (quote(&self.name), wait.as_millis());
                    let problem =
                        format!("the broker {name} is still starting after {ms} ms (waitForStart)");
                    return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
                }
            }
            let (run, keeper) = self.find_or_create().await?;
            let stream = enter(&run, &self.name).await?;
            Ok(keeper
                .into_iter()
                .fold(stream, |it, keeper| ferrymq_transport::tap(it, Box::new(keeper))))
        })
    }
}

/// Rides on a connection, to keep a broker running that was started for it.
struct Keeper(#[expect(dead_code, reason = "it is only held")] Broker);

impl Tap for Keeper {
    fn received(&mut self, _: &[u8]) {}
    fn sent(&mut self, _: &[u8]) {}
}

impl Route {
    async fn find_or_create(&self) -> io::Result<(Arc<Run>, Option<Keeper>)> {
        loop {
            let ending = {
                let _creating = CREATING.lock();
                match (registry::find(&self.name), &self.creation) {
                    (Some(Entry { run, is_on_demand: false, .. }), _) => return Ok((run, None)),
                    (Some(Entry { run, owner, .. }), _) => match owner.upgrade() {
                        Some(owner) => return Ok((run, Some(Keeper(Broker(owner))))),
                        None => run,
                    },
                    (None, None) => return Err(not_running(&self.name)),
                    (None, Some(builder)) => match registry::find_ending(&self.name) {
                        Some(ending) => ending,
                        None => {
                            let broker = builder.clone().build().map_err(io::Error::other)?;
                            return Ok((broker.launch(Some(&self.name)), Some(Keeper(broker))));
                        }
                    },
                }
            };
            let _ = ending.stopped().await;
        }
    }
}

async fn enter(run: &Run, name: &str) -> io::Result<BoxStream> {
    run.started().await.map_err(io::Error::other)?;
    let running = run.running().ok_or_else(|| not_running(name))?;
    let (near, far) = ferrymq_transport::pipe();
    let peer = Peer::InProcess(CONNECTION_COUNT.fetch_add(1, Relaxed) + 1);
    if running.in_process_entrance(name).admit(far, peer) {
        return Ok(near);
    }
    let problem = format!("the broker {} has no room for another connection", quote(name));
    Err(io::Error::new(io::ErrorKind::ConnectionRefused, problem))
}

fn not_running(name: &str) -> io::Error {
    let problem = format!("no broker named {} is running in this process; start it", quote(name));
    io::Error::new(io::ErrorKind::ConnectionRefused, problem)
}
