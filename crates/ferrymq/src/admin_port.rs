//! The admin port, on a thread of its own: it answers through a recovery, and no request holds up
//! a client's connect.

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use ferrymq_admin::{Admin, BLOCKING_THREADS, Facts, Health, Stage};
use ferrymq_config::{Config, Origin, StoreConfig};
use ferrymq_transport::Listener;
use tokio::sync::oneshot;
use tracing::{Span, info};

use crate::error::no_threads;
use crate::running::{Running, check_health};
use crate::{Error, ErrorKind, operators};

/// Dropping it closes the port.
pub(crate) struct AdminPort {
    pub admin: Admin,
    pub address: SocketAddr,
    scheme: &'static str,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl AdminPort {
    /// `None` if it is off. It must be called inside a tokio runtime.
    pub fn open(config: &Config) -> Result<Option<Self>, Error> {
        let Some(settings) = &config.admin else { return Ok(None) };
        let listener = Listener::bind(settings).map_err(|cause| {
            let Origin { prefix, setting, .. } = &config.origins.admin;
            let fix = match *setting {
                "" => "or set its address to \"off\"".to_owned(),
                flag => format!("or set its address to \"off\", in the file or with {flag}"),
            };
            Error::new(ErrorKind::Listen, format!("{prefix}the admin port {cause}, {fix}"))
        })?;
        let (address, (socket, tls)) = (listener.address(), listener.into_parts());
        let scheme = if tls.is_some() { "https" } else { "http" };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.max_blocking_threads(BLOCKING_THREADS).thread_name("admin-work");
        let runtime = runtime.enable_all().build().map_err(no_threads)?;
        let socket = {
            let _within = runtime.enter();
            socket.into_std().and_then(tokio::net::TcpListener::from_std)
        };
        let socket = match socket {
            Ok(socket) => socket,
            Err(cause) => {
                runtime.shutdown_background();
                return Err(no_threads(cause));
            }
        };
        let (admin, (stop, stopped)) = (Admin::new(operators::of(config)), oneshot::channel());
        let (serving, span) = (admin.clone().serve(socket, tls), Span::current());
        let serve = move || {
            let _within = span.enter();
            runtime.block_on(async {
                tokio::select! {
                    () = serving => {}
                    _ = stopped => {}
                }
            });
            // Work that waits for a hung disk must not hold up a stop.
            runtime.shutdown_background();
        };
        let thread =
            thread::Builder::new().name("admin".into()).spawn(serve).map_err(no_threads)?;
        Ok(Some(Self { admin, address, scheme, running: Some((stop, thread)) }))
    }

    pub fn stage(&self) -> &Stage {
        self.admin.stage()
    }

    /// Call it once the start can no longer fail: it may write the generated password.
    pub fn announce(&self, config: &Config) {
        let Self { scheme, address, .. } = self;
        info!("console at {scheme}://{address}/, health check at {scheme}://{address}/healthz");
        operators::prepare(config);
        operators::warn_of_stock_passwords(config, *address);
    }

    pub fn present(&self, config: &Config, running: &Running) {
        let (broker, workers) = (Arc::clone(&running.broker), Arc::clone(&running.workers));
        let health: Health =
            Arc::new(move || Box::pin(check_health(Arc::clone(&broker), Arc::clone(&workers))));
        let (store_kind, store_location) = describe(&config.store);
        let connectors = running.connectors.iter().map(|it| (it.name.clone(), it.url.clone()));
        let facts = Facts {
            started_at_ms: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
            connectors: connectors.collect(),
            store_kind,
            store_location,
            artemis: Some(ferrymq_admin::ArtemisBeans {
                attributes: ferrymq_artemis::bean_attributes,
                operations: ferrymq_artemis::bean_operations,
                call: ferrymq_artemis::call_bean,
            }),
            has_message_api: config.has_message_api,
        };
        self.stage().present(Arc::clone(&running.broker), facts, health);
    }
}

fn describe(store: &StoreConfig) -> (&'static str, Option<String>) {
    match store {
        StoreConfig::Memory => ("memory", None),
        StoreConfig::Sql(database) => (database.engine.scheme(), Some(database.to_string())),
        StoreConfig::Journal(journal) => {
            let directory = std::path::absolute(&journal.directory).ok();
            ("journal", directory.map(|it| it.display().to_string()))
        }
    }
}

impl Drop for AdminPort {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
