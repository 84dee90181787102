//! Wires the store, the broker and the listeners together, and takes them apart again in the
//! reverse order.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ferrymq_broker::{Broker, PluginSettings, Premises, StartError};
use ferrymq_config::{Config, StoreConfig};
use ferrymq_message::Format;
use ferrymq_openwire::{OpenWireFormat, start_advisories};
use ferrymq_store::{Journal, Store, StoreError};
use ferrymq_transport::{Entrance, ListenerSettings, Workers};
use ferrymq_uri::vm_url;
use rustix::process::{Resource, getrlimit};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tracing::info;

use crate::destinations_file::DestinationsFile;
use crate::error::no_threads;
use crate::listening::{Bound, Ports};
use crate::protocols::Protocols;
use crate::security::{self, Prepared};
use crate::storage::Storage;
use crate::{Error, ErrorKind};

pub(crate) const FORMATS: &[&dyn Format] = &[
    &OpenWireFormat,
    &ferrymq_stomp::StompFormat,
    &ferrymq_mqtt::MqttFormat,
    &ferrymq_amqp::AmqpFormat,
    &ferrymq_artemis::CoreFormat,
];
/// For the store and the admin port. Clients must not take them: a store that cannot open a file halts.
const RESERVED_FILES: usize = 128;
const LEAVING_CHECK_PERIOD: Duration = Duration::from_millis(50);

/// An address that a running broker listens on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Connector {
    /// The name from the configuration, or else the URI without its options.
    pub name: String,
    /// For clients, with the port that was bound.
    pub url: String,
    /// `None` for `vm://`.
    pub address: Option<SocketAddr>,
}

/// What a handle can reach of a broker while that runs.
pub(crate) struct Running {
    pub broker: Arc<Broker>,
    pub workers: Arc<Workers>,
    pub connectors: Vec<Connector>,
    /// By URL. The last is for `vm://` with any other name.
    entrances: Vec<(String, Entrance)>,
}

impl Running {
    pub fn in_process_entrance(&self, name: &str) -> &Entrance {
        let wanted = vm_url(name);
        let named = self.entrances.iter().position(|(url, _)| *url == wanted);
        &self.entrances[named.unwrap_or(self.entrances.len() - 1)].1
    }
}

/// Why a start has failed.
pub(crate) enum Failure {
    Store(StoreError),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(cause: Error) -> Self {
        Self::Other(cause)
    }
}

/// All that a start has taken so far.
#[derive(Default)]
pub(crate) struct Parts {
    stores: Vec<Arc<dyn Store>>,
    broker: Option<Arc<Broker>>,
    halted: Option<oneshot::Receiver<StoreError>>,
    destinations_file: Option<DestinationsFile>,
    workers: Option<Arc<Workers>>,
    listeners: JoinSet<()>,
}

impl Parts {
    /// It blocks, and must be called inside a tokio runtime.
    pub fn start<'a>(
        &mut self,
        config: &'a Config,
        storage: &Storage,
        ports: Option<Ports<'a>>,
        is_takeover: bool,
    ) -> Result<Running, Failure> {
        let bind = || if is_takeover { Ports::bind_patiently(config) } else { Ports::bind(config) };
        // No store is emptied for a start that a port will fail, and no client waits through a recovery.
        let ports = ports.map(Ok).or_else(|| (!storage.has_messages_to_recover()).then(bind));
        let ports = ports.transpose()?;
        let broker = self.recover(config, storage).map_err(|cause| match cause {
            StartError::Store(cause) => Failure::Store(cause),
            StartError::Definitions(cause) => Error::new(ErrorKind::Config, cause).into(),
        })?;
        if let Some(settings) = &config.security {
            Prepared::new(settings)?.enforce(&broker);
        }
        report_backlog(&broker);
        self.destinations_file = open_destinations_file(config, &broker)?;

        let open_files = getrlimit(Resource::Nofile).current.and_then(|it| it.try_into().ok());
        let reserved_files = RESERVED_FILES + 2 * config.listeners.len();
        let spare_files = open_files.unwrap_or(usize::MAX).saturating_sub(reserved_files);
        let workers = Workers::start(config.io_threads, spare_files).map_err(no_threads)?;
        let workers = Arc::clone(self.workers.insert(Arc::new(workers)));
        Ok(self.listen(config, ports.map_or_else(bind, Ok)?, broker, workers))
    }

    pub async fn halted(&mut self) -> StoreError {
        let Some(halted) = &mut self.halted else { return std::future::pending().await };
        let Ok(cause) = halted.await else { return std::future::pending().await };
        cause
    }

    /// Closes the ports, and serves the clients that are there until they have left.
    pub async fn wait_for_clients(&mut self, most_ms: u64) {
        let Some(broker) = self.broker.clone().filter(|_| most_ms > 0) else { return };
        self.listeners.shutdown().await;
        info!("waiting for {} connection(s) to close", broker.connections().len());
        let all_left = async {
            while !broker.connections().is_empty() {
                tokio::time::sleep(LEAVING_CHECK_PERIOD).await;
            }
        };
        let _ = tokio::time::timeout(Duration::from_millis(most_ms), all_left).await;
    }

    pub async fn release(mut self) -> Result<(), StoreError> {
        self.broker.iter().for_each(|broker| broker.begin_stopping());
        self.listeners.shutdown().await;
        self.workers.iter().for_each(|workers| workers.stop());
        self.destinations_file = None;
        let closed: Vec<_> = self.stores.iter().map(|store| store.close()).collect();
        // The temporary store holds nothing that the next start needs.
        closed.into_iter().next().unwrap_or(Ok(()))
    }

    fn recover(&mut self, config: &Config, storage: &Storage) -> Result<Arc<Broker>, StartError> {
        self.stores.push(storage.open()?);
        if let Some(spool) = &config.spool {
            self.stores.push(Arc::new(Journal::open(spool)?));
        }
        let (store, spool) = (Arc::clone(&self.stores[0]), self.stores.get(1).cloned());
        let (halt, halted) = oneshot::channel();
        self.halted = Some(halted);
        let on_halt = Box::new(move |cause| drop(halt.send(cause)));
        let broker = Broker::recover(config.broker.clone(), store, spool, FORMATS, on_halt)?;
        Ok(Arc::clone(self.broker.insert(broker)))
    }

    fn listen(
        &mut self,
        config: &Config,
        Ports { sockets }: Ports,
        broker: Arc<Broker>,
        workers: Arc<Workers>,
    ) -> Running {
        let connectors: Vec<Connector> = sockets.iter().map(Bound::connector).collect();
        security::warn_if_open(config.security.as_ref(), &connectors);
        let urls: Vec<String> = connectors.iter().map(|it| it.url.clone()).collect();
        let own_url = vm_url(broker.name());
        start_advisories(&broker, urls.first().unwrap_or(&own_url));
        ferrymq_artemis::start_management(&broker);
        let directory = config.data_directory.canonicalize();
        let data_directory = directory.as_ref().unwrap_or(&config.data_directory).display();
        let disk = match &config.store {
            StoreConfig::Journal(it) => Some((it.directory.clone(), used_share_of_disk as _)),
            _ => None,
        };
        let (data_directory, dialect) = (data_directory.to_string(), config.origins.dialect);
        broker.set_premises(Premises { urls, data_directory, dialect, disk });

        workers.spawn(keep_time(Arc::clone(&broker)));
        let serve = |it: Bound| (it.url(), it.serve(&broker, &workers, &mut self.listeners));
        let mut entrances: Vec<(String, Entrance)> = sockets.into_iter().map(serve).collect();
        broker.set_acceptors(connectors.iter().zip(&entrances).map(|(it, (_, entrance))| {
            let connections = Box::new(entrance.connection_counter());
            ferrymq_broker::Acceptor { name: it.name.clone(), url: it.url.clone(), connections }
        }));
        let protocols = Protocols::in_process(&broker, &own_url);
        let most = ListenerSettings::DEFAULT_MAX_CONNECTIONS;
        entrances.push((own_url.clone(), Entrance::new(own_url, workers.clone(), most, protocols)));

        Running { broker, workers, connectors, entrances }
    }
}

fn used_share_of_disk(directory: &std::path::Path) -> Option<f64> {
    let disk = rustix::fs::statvfs(directory).ok().filter(|it| it.f_blocks > 0)?;
    Some(1.0 - disk.f_bavail as f64 / disk.f_blocks as f64)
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
) -> Result<Option<DestinationsFile>, Error> {
    let usual = || config.data_directory.join(broker.name()).join("destinations");
    let path = config.broker.plugins.iter().find_map(|plugin| match plugin {
        PluginSettings::Destinations { file } => Some(file.clone().unwrap_or_else(usual)),
        _ => None,
    });
    let opened = path.map(|path| DestinationsFile::open(&path, broker)).transpose();
    opened.map_err(ErrorKind::Config.because())
}

/// Runs on an I/O thread, since a tick may sync, and signals must be heard meanwhile.
async fn keep_time(broker: Arc<Broker>) {
    loop {
        tokio::time::sleep(broker.tick()).await;
    }
}

/// Goes the way of a confirm, through each I/O thread and the store, so a hung disk stalls it.
pub(crate) async fn check_health(broker: Arc<Broker>, workers: Arc<Workers>) -> Result<(), String> {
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
