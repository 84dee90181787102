//! The settings of the plugins.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use ferrymq_plugin::Plugin;

use crate::Scope;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PluginSettings {
    /// Answers requests to `ActiveMQ.Statistics.…`.
    Statistics,
    /// Needs the scheduler.
    Redelivery(RedeliverySettings),
    TimeStamping(TimeStampingSettings),
    Logging(LoggingSettings),
    DiscardDeadLetters(DiscardSettings),
    ForcePersistence {
        is_persistent: bool,
    },
    /// Adds the broker's name to this property of each message.
    TracePath {
        property: String,
    },
    /// Lists the destinations in a file, and creates them again at each start. Without a
    /// name, it is `destinations` in the broker's own data directory.
    Destinations {
        file: Option<PathBuf>,
    },
    /// One that is not built in. Only a restart adds, removes or reorders these.
    Custom(CustomPlugin),
}

impl PluginSettings {
    pub(crate) fn as_custom(&self) -> Option<&CustomPlugin> {
        if let Self::Custom(custom) = self { Some(custom) } else { None }
    }
}

/// It equals its clones, and others of the same [`CustomPlugin::made_from`].
#[derive(Clone)]
pub struct CustomPlugin {
    pub(crate) plugin: Arc<dyn Plugin>,
    origin: Option<Arc<str>>,
}

impl CustomPlugin {
    pub fn new(plugin: Arc<dyn Plugin>) -> Self {
        Self { plugin, origin: None }
    }

    /// For one that is made anew each time that the configuration is read. While `origin` stays
    /// the same, a reload sees no difference. It is never shown.
    pub fn made_from(self, origin: &str) -> Self {
        Self { origin: Some(origin.into()), ..self }
    }
}

impl PartialEq for CustomPlugin {
    fn eq(&self, other: &Self) -> bool {
        self.origin == other.origin
            && (self.origin.is_some() || Arc::ptr_eq(&self.plugin, &other.plugin))
    }
}

impl Eq for CustomPlugin {}

impl fmt::Debug for CustomPlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CustomPlugin").finish_non_exhaustive()
    }
}

/// A rejected message goes back to its queue later, in place of becoming a dead letter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RedeliverySettings {
    /// The first that covers the message's destination applies.
    pub rules: Vec<(Scope, RedeliveryPolicy)>,
    /// Otherwise a message that no rule covers is dropped.
    pub passes_on_uncovered: bool,
    /// Otherwise a message that has had all its redeliveries is dropped.
    pub passes_on_exhausted: bool,
}

impl Default for RedeliverySettings {
    fn default() -> Self {
        Self { rules: Vec::new(), passes_on_uncovered: true, passes_on_exhausted: true }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RedeliveryPolicy {
    pub max_redeliveries: Option<u32>,
    pub first_delay_ms: u64,
    /// Each later one, without a back-off.
    pub delay_ms: u64,
    /// Above 1,000, each delay is this many thousandths of the one before.
    pub back_off_thousandths: u32,
    pub max_delay_ms: Option<u64>,
    /// Each later delay is longer or shorter by up to this much, at random. At most 100.
    pub jitter_percent: u32,
}

impl Default for RedeliveryPolicy {
    fn default() -> Self {
        Self {
            max_redeliveries: Some(6),
            first_delay_ms: 1000,
            delay_ms: 1000,
            back_off_thousandths: 1000,
            max_delay_ms: None,
            jitter_percent: 0,
        }
    }
}

/// Moves a message's timestamp and expiry to the broker's clock.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TimeStampingSettings {
    /// For a message that has none.
    pub default_time_to_live_ms: Option<u64>,
    pub max_time_to_live_ms: Option<u64>,
    /// Leaves a message alone if it would expire sooner.
    pub only_extends: bool,
}

/// Which events are logged.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoggingSettings {
    pub connections: bool,
    /// And what they acknowledge.
    pub consumers: bool,
    /// And what they send.
    pub producers: bool,
    pub transactions: bool,
    /// Destinations, dispatch, expiry, dead letters, slow consumers and full queues.
    pub internals: bool,
}

impl Default for LoggingSettings {
    fn default() -> Self {
        Self {
            connections: true,
            consumers: false,
            producers: false,
            transactions: false,
            internals: false,
        }
    }
}

/// Which dead letters are dropped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiscardSettings {
    pub all: bool,
    pub of_temporary_queues: bool,
    pub of_temporary_topics: bool,
    /// Regular expressions for whole destination names, each valid in a selector's `REGEX`.
    pub of_names: Vec<String>,
    /// A line is logged each time that this many more have been dropped; 0 is never.
    pub report_interval: u64,
}

impl Default for DiscardSettings {
    fn default() -> Self {
        Self {
            all: true,
            of_temporary_queues: true,
            of_temporary_topics: true,
            of_names: Vec::new(),
            report_interval: 1000,
        }
    }
}
