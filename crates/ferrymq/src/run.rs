//! `ferrymq run`: wires the store, the broker and the listeners together, and takes them apart
//! again in the reverse order.

use std::io;
use std::path::Path;
use std::sync::Arc;

use ferrymq_admin::Health;
use ferrymq_broker::{Broker, PluginSettings, Premises};
use ferrymq_config::{Config, ConfigError, Overrides, StoreConfig};
use ferrymq_message::Format;
use ferrymq_openwire::{OpenWireFormat, start_advisories};
use ferrymq_store::{Journal, MemoryStore, Store, StoreError};
use ferrymq_transport::{ListenError, Listener, Workers};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tracing::{info, warn};

use crate::destinations_file::{DestinationsFile, Unreadable};
use crate::listening::Bound;

const FORMATS: &[&dyn Format] = &[&OpenWireFormat];
/// For the store and the admin port. Clients must not take them: a store that cannot open a file halts.
const RESERVED_FILES: usize = 128;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Config(#[from] ConfigError),

    #[error(transparent)]
    Store(#[from] StoreError),

    #[error(transparent)]
    Listen(#[from] ListenError),

    #[error(transparent)]
    Destinations(#[from] Unreadable),

    #[error("the admin port {0}, or pass --admin off")]
    Admin(ListenError),

    #[error("the broker stopped, so as to confirm nothing that it cannot keep: {0}")]
    Halted(StoreError),

    #[error("cannot start the broker's threads: {0}; check the limits on processes and open files")]
    Threads(#[from] io::Error),
}

pub fn run(file: Option<&Path>, overrides: &Overrides) -> Result<(), RunError> {
    let loaded = ferrymq_config::load(file, overrides)?;
    loaded.notices.iter().for_each(|notice| info!("{notice}"));
    loaded.warnings.iter().for_each(|warning| warn!("{warning}"));
    raise_open_file_limit();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(serve(loaded.config))
}

async fn serve(config: Config) -> Result<(), RunError> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;

    // The store comes first, so that a second broker hears who has it, not that a port is taken.
    let store = open_store(&config.store)?;
    let spool = config.spool.as_ref().map(Journal::open).transpose()?;
    let spool = spool.map(|spool| Arc::new(spool) as Arc<dyn Store>);
    let (halt, halted) = oneshot::channel();
    let on_halt = Box::new(move |cause| drop(halt.send(cause)));
    let broker =
        Broker::recover(config.broker.clone(), Arc::clone(&store), spool, FORMATS, on_halt)?;
    report_backlog(&broker);
    let destinations_file = open_destinations_file(&config, &broker)?;

    let open_files = getrlimit(Resource::Nofile).current.and_then(|limit| limit.try_into().ok());
    let reserved_files = RESERVED_FILES + 2 * config.listeners.len();
    let spare_files = open_files.unwrap_or(usize::MAX).saturating_sub(reserved_files);
    let workers = Arc::new(Workers::start(config.io_threads, spare_files)?);
    let mut listeners = listen(&config, &broker, &workers)?;
    info!("FerryMQ {} '{}' is ready", env!("CARGO_PKG_VERSION"), broker.name().escape_debug());

    let outcome = tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        Ok(cause) = halted => Err(RunError::Halted(cause)),
    };
    info!("stopping");
    broker.begin_stopping();
    listeners.shutdown().await;
    workers.stop();
    drop(destinations_file);
    let closed = store.close();
    outcome?;
    closed?;
    info!("stopped");
    Ok(())
}

fn open_store(config: &StoreConfig) -> Result<Arc<dyn Store>, StoreError> {
    let StoreConfig::Journal(settings) = config else {
        info!("storing messages in memory only; they are lost when the broker stops");
        return Ok(Arc::new(MemoryStore::default()));
    };
    let journal = Journal::open(settings)?;
    let directory = std::path::absolute(&settings.directory);
    info!("storing messages in {}", directory.as_ref().unwrap_or(&settings.directory).display());
    Ok(Arc::new(journal))
}

fn report_backlog(broker: &Broker) {
    let queues = broker.queue_stats();
    if !queues.is_empty() {
        let messages: u64 = queues.iter().map(|(_, stats)| stats.depth).sum();
        info!("recovered {messages} message(s) in {} queue(s)", queues.len());
    }
    if broker.job_count() > 0 {
        info!("recovered {} scheduled job(s)", broker.job_count());
    }
}

fn open_destinations_file(
    config: &Config,
    broker: &Arc<Broker>,
) -> Result<Option<DestinationsFile>, Unreadable> {
    let usual = || config.data_directory.join(broker.name()).join("destinations");
    let path = config.broker.plugins.iter().find_map(|plugin| match plugin {
        PluginSettings::Destinations { file } => Some(file.clone().unwrap_or_else(usual)),
        _ => None,
    });
    path.map(|path| DestinationsFile::open(&path, broker)).transpose()
}

/// Binds every port before it serves any, so that a failed start has accepted nobody.
fn listen(
    config: &Config,
    broker: &Arc<Broker>,
    workers: &Arc<Workers>,
) -> Result<JoinSet<()>, RunError> {
    let sockets: Vec<Bound> = config.listeners.iter().map(Bound::new).collect::<Result<_, _>>()?;
    let admin = config.admin.as_ref().map(Listener::bind).transpose().map_err(RunError::Admin)?;

    let urls: Vec<String> = sockets.iter().map(Bound::url).collect();
    start_advisories(broker, &urls[0]);
    let data_directory =
        config.data_directory.canonicalize().unwrap_or(config.data_directory.clone());
    broker.set_premises(Premises {
        urls: urls.clone(),
        data_directory: data_directory.display().to_string(),
    });

    let mut tasks = JoinSet::new();
    workers.spawn(keep_time(Arc::clone(broker)));
    for socket in sockets {
        socket.serve(broker, workers, &mut tasks);
    }
    if let Some(admin) = admin {
        info!("health check at http://{}/healthz", admin.address());
        let (broker, workers) = (Arc::clone(broker), Arc::clone(workers));
        let health: Health =
            Arc::new(move || Box::pin(check_health(Arc::clone(&broker), Arc::clone(&workers))));
        tasks.spawn(ferrymq_admin::serve(admin.into_socket(), health));
    }
    Ok(tasks)
}

/// Runs on an I/O thread, since a tick may sync, and signals must be heard meanwhile.
async fn keep_time(broker: Arc<Broker>) {
    loop {
        tokio::time::sleep(broker.tick()).await;
    }
}

/// Goes the way of a confirm, through each I/O thread and the store, so a hung disk stalls it.
async fn check_health(broker: Arc<Broker>, workers: Arc<Workers>) -> Result<(), String> {
    let probe = || {
        let broker = Arc::clone(&broker);
        async move {
            let (synced, has_synced) = oneshot::channel();
            broker.probe_store(move || _ = synced.send(()));
            has_synced.await.is_ok()
        }
    };
    if workers.all(probe).await { Ok(()) } else { Err("the broker's store has failed".into()) }
}

/// Each connection takes a file descriptor, and the usual soft limit is 1,024.
fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current != maximum
        && let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })
    {
        let current = current.unwrap_or(u64::MAX);
        warn!("cannot raise the open-file limit from {current}: {cause}; raise it with ulimit -n");
    }
}
