//! The result of reading a configuration, made of each crate's own settings.

use std::path::PathBuf;

use ferrymq_broker::BrokerSettings;
use ferrymq_openwire::WireSettings;
use ferrymq_store::JournalSettings;
use ferrymq_transport::ListenerSettings;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Config {
    pub broker: BrokerSettings,
    /// The store may have been put elsewhere.
    pub data_directory: PathBuf,
    pub store: StoreConfig,
    /// The temporary store, which each start empties. There is none without a journal.
    pub spool: Option<JournalSettings>,
    /// Never empty.
    pub listeners: Vec<Listener>,
    /// `None` when the admin port is off.
    pub admin: Option<ListenerSettings>,
    /// `None` leaves the number to whoever starts the threads.
    pub io_threads: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StoreConfig {
    Memory,
    Journal(JournalSettings),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listener {
    /// The name that it was given, or else its URI without the options.
    pub name: String,
    /// In lower case.
    pub scheme: String,
    pub socket: ListenerSettings,
    pub wire: WireSettings,
}
