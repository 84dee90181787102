//! Gathers a broker's settings from a program, a file or a URI.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ferrymq_broker::{CustomPlugin, PluginSettings};
use ferrymq_config::{Config, ConfigError, Loaded, Overrides};
use tracing::{info, warn};

use crate::plugin::Plugin;
use crate::reload::{Look, Reading};
use crate::{Broker, Error, ErrorKind, Store};

const DEFAULT_RELOAD_PERIOD_MS: u64 = 5000;

/// The settings of a [`Broker`]. Nothing is read or checked until [`build`](Self::build).
///
/// What a method sets wins over the file or the URI.
///
/// ```
/// use ferrymq::Builder;
///
/// let broker = Builder::from_uri("broker:(tcp://127.0.0.1:0)?persistent=false").name("a").build()?;
/// assert_eq!(broker.name(), "a");
/// # Ok::<(), ferrymq::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Builder {
    source: Source,
    overrides: Overrides,
    admin: Option<String>,
    stops_on_signal: Option<bool>,
    exit_code: Option<Option<u8>>,
    max_lock_wait_ms: Option<Option<u64>>,
    watches_files: bool,
    plugins: Vec<CustomPlugin>,
}

#[derive(Clone)]
enum Source {
    Defaults,
    File(PathBuf),
    Uri(String),
}

/// What becomes of a send that a limit leaves no room for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WhenFull {
    /// It waits for room, which is the default.
    Wait,
    /// It fails at once.
    Fail,
    /// It waits this long, and then fails.
    FailAfter(Duration),
}

impl Default for Builder {
    fn default() -> Self {
        Self::with(Source::Defaults)
    }
}

impl Builder {
    /// From a `ferrymq.toml`, an `activemq.xml`, a `broker.xml` or a `bootstrap.xml`; or from the
    /// directory of an installation that has one of them.
    pub fn from_file(path: impl Into<PathBuf>) -> Self {
        Self::with(Source::File(path.into()))
    }

    /// From `broker:(CONNECTOR,…)/NAME?ATTRIBUTE=VALUE`, which has the attributes and the defaults
    /// of `<broker>` in an `activemq.xml`; or from the file of `xbean:PATH` or `xml:PATH`.
    pub fn from_uri(uri: impl Into<String>) -> Self {
        let uri = uri.into();
        match uri.trim().split_once(':') {
            Some(("xbean" | "xml", _)) => Self::from_file(uri.trim()),
            _ => Self::with(Source::Uri(uri)),
        }
    }

    fn with(source: Source) -> Self {
        let overrides = Overrides { is_embedded: true, ..Overrides::default() };
        Self {
            source,
            overrides,
            admin: None,
            stops_on_signal: None,
            exit_code: None,
            max_lock_wait_ms: None,
            watches_files: false,
            plugins: Vec::new(),
        }
    }

    /// The name that `vm://`, [`Broker::lookup`] and the log know it by. The default is `localhost`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.overrides.name = Some(name.into());
        self
    }

    /// Adds an address to listen on, such as `tcp://0.0.0.0:61616`. With port 0, the system picks
    /// one, which [`Broker::connectors`] tells.
    pub fn connector(mut self, uri: impl Into<String>) -> Self {
        self.overrides.listeners.push(uri.into());
        self
    }

    /// Serves the console, the management API and the health checks at `HOST:PORT`, or not at all with `off`.
    pub fn admin(mut self, address: impl Into<String>) -> Self {
        self.admin = Some(address.into());
        self
    }

    /// Opens the ports of `ferrymq run` where no others are named: `tcp://localhost:61616`, and
    /// the admin port `127.0.0.1:8161`. Otherwise a broker opens no port unasked.
    pub fn default_ports(mut self) -> Self {
        self.overrides.is_embedded = false;
        self
    }

    /// Defines `${name}` for an XML file, as Java's `-Dname=value` does.
    pub fn property(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.overrides.properties.push((name.into(), value.into()));
        self
    }

    /// Whether the process's `FERRYMQ_…` variables, as they are now, win over the file. They do
    /// not by default.
    pub fn environment_settings(mut self, is_on: bool) -> Self {
        self.overrides.variables = if is_on { ferrymq_config::setting_variables() } else { vec![] };
        self
    }

    /// Whether messages are kept on disk, which is the default.
    pub fn persistent(mut self, is_persistent: bool) -> Self {
        self.overrides.persistent = Some(is_persistent);
        self
    }

    /// Where messages are kept, and how.
    pub fn store(mut self, store: impl Into<Store>) -> Self {
        store.into().choose(&mut self.overrides);
        self
    }

    /// The directory for all its files. The default is `data`.
    pub fn data_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.overrides.data = Some(directory.into());
        self
    }

    /// Whether each start empties the store.
    pub fn delete_all_messages_on_start(mut self, deletes: bool) -> Self {
        self.overrides.delete_all_on_start = Some(deletes);
        self
    }

    /// Whether it publishes to the `ActiveMQ.Advisory` topics, which is the default.
    pub fn advisories(mut self, is_on: bool) -> Self {
        self.overrides.has_advisories = Some(is_on);
        self
    }

    /// Whether it holds messages back that have a delay. As in ActiveMQ, it does not by default
    /// if it is made from an `activemq.xml` or a `broker:` URI.
    pub fn scheduler(mut self, is_on: bool) -> Self {
        self.overrides.has_scheduler = Some(is_on);
        self
    }

    /// The bytes of memory that messages may take. The default is half of the machine's.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.overrides.memory_limit_bytes = Some(bytes);
        self
    }

    /// The bytes of disk that the store may take. The default is no limit.
    pub fn store_limit(mut self, bytes: u64) -> Self {
        self.overrides.store_limit_bytes = Some(bytes);
        self
    }

    /// The bytes of disk for backlogs of non-persistent messages.
    pub fn temporary_store_limit(mut self, bytes: u64) -> Self {
        self.overrides.spool_limit_bytes = Some(bytes);
        self
    }

    /// What becomes of a send that a limit leaves no room for.
    pub fn when_full(mut self, when_full: WhenFull) -> Self {
        self.overrides.when_full = Some(match when_full {
            WhenFull::Wait => ferrymq_broker::WhenFull::Wait,
            WhenFull::Fail => ferrymq_broker::WhenFull::Fail { after_ms: 0 },
            WhenFull::FailAfter(time) => {
                ferrymq_broker::WhenFull::Fail { after_ms: milliseconds(time) }
            }
        });
        self
    }

    /// How many threads serve its connections. The default is half of the cores.
    pub fn io_threads(mut self, count: usize) -> Self {
        self.overrides.io_threads = Some(count);
        self
    }

    /// Whether SIGTERM and SIGINT stop the broker and run its hooks before they end the process,
    /// as `useShutdownHook` does. Leave it off in a program that handles signals itself.
    pub fn stop_on_signal(mut self, is_on: bool) -> Self {
        self.stops_on_signal = Some(is_on);
        self
    }

    /// The code with which the process exits once the broker has stopped, as with
    /// `systemExitOnShutdown`. After a failure, 0 becomes 1.
    pub fn exit_on_stop(mut self, code: Option<u8>) -> Self {
        self.exit_code = Some(code);
        self
    }

    /// How long a start waits as a [standby](crate::Role::Standby) while another broker has the
    /// store, before it fails. The default, `None`, is for ever.
    pub fn max_lock_wait(mut self, limit: Option<Duration>) -> Self {
        self.max_lock_wait_ms = Some(limit.map(milliseconds));
        self
    }

    /// [Reloads](Broker::reload) when a file of its configuration changes, as `ferrymq run` does.
    /// It looks every 5 s. A file that names a period, or turns this off, has its way regardless.
    pub fn watch_files(mut self) -> Self {
        self.watches_files = true;
        self
    }

    /// Adds a plugin to the end of the chain: after those of the configuration, and after those
    /// that were added before. It stays through a reload and a restart.
    pub fn plugin(mut self, plugin: impl Plugin) -> Self {
        self.plugins.push(CustomPlugin::new(Arc::new(plugin)));
        self
    }

    /// Reads and checks the settings, and gives a broker that has not started. The error lists
    /// every problem.
    pub fn build(self) -> Result<Broker, Error> {
        let loaded = self.load()?;
        let (notices, warnings) = (loaded.notices.clone(), loaded.warnings.clone());
        let broker = Broker::new(self, Reading { look: Look::at(&loaded.files), loaded });
        broker.span().in_scope(|| {
            notices.iter().for_each(|notice| info!("{notice}"));
            warnings.iter().for_each(|warning| warn!("{warning}"));
        });
        Ok(broker)
    }

    /// [Builds](Self::build) the broker and [starts](Broker::start) it.
    pub async fn start(self) -> Result<Broker, Error> {
        let broker = self.build()?;
        broker.start().await?;
        Ok(broker)
    }

    pub(crate) fn watch_period(&self, config: &Config) -> Option<Duration> {
        let usual_ms = self.watches_files.then_some(DEFAULT_RELOAD_PERIOD_MS);
        config.reload_period_ms.or(usual_ms).filter(|ms| *ms > 0).map(Duration::from_millis)
    }

    pub(crate) fn load(&self) -> Result<Loaded, Error> {
        self.read()?.map_err(ErrorKind::Config.because())
    }

    /// The outer error is about what the program has set.
    pub(crate) fn read(&self) -> Result<Result<Loaded, ConfigError>, Error> {
        let admin = self.admin.as_deref().map(str::parse).transpose().map_err(|cause| {
            Error::new(ErrorKind::Config, format!("the admin port's address is not valid: {cause}"))
        })?;
        let overrides = Overrides { admin, ..self.overrides.clone() };
        let loaded = match &self.source {
            Source::Defaults => ferrymq_config::load(None, &overrides),
            Source::File(path) => ferrymq_config::load(Some(path), &overrides),
            Source::Uri(uri) => ferrymq_config::load_uri(uri, &overrides),
        };
        Ok(loaded.map(|mut loaded| {
            let lifecycle = &mut loaded.config.lifecycle;
            lifecycle.stops_on_signal = self.stops_on_signal.unwrap_or(lifecycle.stops_on_signal);
            lifecycle.exit_code = self.exit_code.unwrap_or(lifecycle.exit_code);
            let failover = &mut loaded.config.failover;
            failover.max_wait_ms = self.max_lock_wait_ms.unwrap_or(failover.max_wait_ms);
            let own = self.plugins.iter().cloned().map(PluginSettings::Custom);
            loaded.config.broker.plugins.extend(own);
            loaded
        }))
    }
}

/// It shows no settings, since a URI may hold a password.
impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("name", &self.overrides.name).finish_non_exhaustive()
    }
}

/// At most about 49 days, which can be added to any time.
pub(crate) fn milliseconds(time: Duration) -> u64 {
    u32::try_from(time.as_millis()).unwrap_or(u32::MAX).into()
}
