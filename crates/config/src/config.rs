//! The result of reading a configuration, made of each crate's own settings.

use std::path::PathBuf;
use std::time::Duration;

use ferrymq_amqp::AmqpSettings;
use ferrymq_artemis::CoreSettings;
use ferrymq_broker::BrokerSettings;
use ferrymq_http::HttpSettings;
use ferrymq_mqtt::MqttSettings;
use ferrymq_openwire::WireSettings;
use ferrymq_protocol::Prefixes;
use ferrymq_stomp::StompSettings;
use ferrymq_store::JournalSettings;
use ferrymq_store_sql::SqlSettings;
use ferrymq_transport::ListenerSettings;
use ferrymq_udp::UdpSettings;
use ferrymq_websocket::WebSocketSettings;

use crate::{Failover, ListedModule, LogSettings, OperatorSettings, Origins, SecuritySettings};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Config {
    pub broker: BrokerSettings,
    /// What the WebAssembly plugins among the broker's were made from.
    pub modules: Vec<ListedModule>,
    /// The store may have been put elsewhere.
    pub data_directory: PathBuf,
    pub store: StoreConfig,
    /// The destinations that are not in the store's own journal.
    pub journal_filters: Vec<crate::JournalFilter>,
    /// The temporary store, which each start empties. There is none without a journal.
    pub spool: Option<JournalSettings>,
    pub failover: Failover,
    /// Only an embedded broker may have none.
    pub listeners: Vec<Listener>,
    /// `None` when the admin port is off.
    pub admin: Option<ListenerSettings>,
    /// Whether the admin port has `/api/message`.
    pub has_message_api: bool,
    /// `None` leaves the number to whoever starts the threads.
    pub io_threads: Option<usize>,
    pub lifecycle: Lifecycle,
    pub log: LogSettings,
    pub origins: Origins,
    /// How often to look for a change to the files; 0 is never. `None` leaves it to the program.
    pub reload_period_ms: Option<u64>,
    /// Without it, any client may do anything.
    pub security: Option<SecuritySettings>,
    pub operators: OperatorSettings,
}

/// How the broker's start and stop bear on the process that it runs in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Lifecycle {
    /// Whether a start returns before the broker is ready.
    pub starts_in_background: bool,
    /// Whether SIGTERM and SIGINT stop the broker before they end the process.
    pub stops_on_signal: bool,
    /// The code with which the process exits once the broker has stopped.
    pub exit_code: Option<u8>,
    /// How long a stop waits for the clients to leave, once the ports are closed.
    pub shutdown_wait_ms: u64,
    pub watchdog: Option<Watchdog>,
}

/// Asks the I/O threads and the journal for an answer, again and again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Watchdog {
    pub timeout_ms: u64,
    /// `None` is half the timeout.
    pub check_period_ms: Option<u64>,
    pub when_stuck: WhenStuck,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhenStuck {
    Log,
    Stop,
    /// The process ends at once.
    Exit,
}

impl Watchdog {
    pub fn period_ms(&self) -> u64 {
        self.check_period_ms.unwrap_or(self.timeout_ms.div_ceil(2))
    }
}

impl Default for Watchdog {
    fn default() -> Self {
        Self { timeout_ms: 120_000, check_period_ms: None, when_stuck: WhenStuck::Log }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StoreConfig {
    Memory,
    Journal(JournalSettings),
    Sql(Box<SqlSettings>),
}

impl StoreConfig {
    pub(crate) fn journal(&self) -> Option<&JournalSettings> {
        match self {
            Self::Journal(journal) => Some(journal),
            Self::Memory | Self::Sql(_) => None,
        }
    }

    pub(crate) fn deletes_all_on_start(&self) -> bool {
        match self {
            Self::Memory => false,
            Self::Journal(journal) => journal.delete_all_on_start,
            Self::Sql(database) => database.delete_all_on_start,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listener {
    /// The name that it was given, or else its URI without the options.
    pub name: String,
    /// In lower case.
    pub scheme: String,
    pub socket: ListenerSettings,
    /// OpenWire's settings.
    pub wire: WireSettings,
    pub protocols: Protocols,
    pub carrier: Carrier,
}

/// What a listener speaks. Unless it detects the protocol, that is one, OpenWire and Core, or
/// those of WebSocket.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Protocols {
    pub has_openwire: bool,
    pub openwire_prefixes: Prefixes,
    pub core: Option<CoreSettings>,
    pub stomp: Option<StompSettings>,
    pub mqtt: Option<MqttSettings>,
    pub amqp: Option<AmqpSettings>,
    pub websocket: Option<WebSocketSettings>,
}

/// How a listener's frames travel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Carrier {
    Tcp,
    /// TCP, where the client speaks first, within the time limit.
    Auto {
        time_limit: Option<Duration>,
    },
    Udp(UdpSettings),
    Http(HttpSettings),
    /// The listener's host is a further name for `vm://` to find the broker by.
    InProcess,
}
