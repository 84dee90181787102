//! Internal to FerryMQ: one typed [`Config`], read from a `ferrymq.toml`, an `activemq.xml` or
//! a `broker.xml`.
//!
//! This crate owns the dialects, the defaults and the wording of what is wrong with a file. It must
//! not know the running broker: it uses only the other crates' settings types, opens no socket,
//! resolves no host name and writes no file.
//!
//! A file is decoded (`text`), and its dialect (`native`, `classic` or `artemis`) fills a `draft` by
//! tables of `rules`. Every setting is applied, gets a notice that it is not needed, or is refused.
//! The draft then takes the flags and the checks that all dialects share. `export` writes the result
//! as TOML again, which is also how `variables` reach the settings of an XML file.

mod address;
mod addresses;
mod artemis;
mod canonical;
pub mod catalog;
mod classic;
mod config;
mod database;
mod destinations;
mod diagnostics;
mod directories;
mod draft;
mod examination;
mod export;
mod failover;
mod filters;
mod lifecycle;
mod limits;
mod listener_uri;
mod loading;
mod locate;
mod log;
mod machine;
mod native;
mod origins;
mod other_stores;
mod overrides;
mod plugins;
mod policy;
mod properties;
mod quantities;
mod routing;
mod rules;
mod secrets;
mod security;
mod setting;
mod store_directory;
mod stores;
#[cfg(test)]
mod survey;
#[cfg(test)]
mod tests;
mod text;
mod tls;
mod variables;
mod xml;

use std::ffi::OsString;
use std::path::Path;

pub use config::{
    Carrier, Config, Lifecycle, Listener, Protocols, StoreConfig, Watchdog, WhenStuck,
};
use diagnostics::Report;
pub use diagnostics::{ConfigError, Finding, Verdict};
pub use examination::{Examination, Loaded};
pub use failover::{Failover, FailoverRole};
pub use filters::JournalFilter;
pub use limits::{AskedLimit, AskedLimits};
use loading::Loader;
pub use log::{LogFormat, LogLevel, LogSettings};
use machine::Machine;
pub use origins::{Origin, Origins};
pub use overrides::{AdminFlag, Overrides};
pub use plugins::modules::ListedModule;
pub use security::SecuritySettings;
pub use security::hosts::Hosts;
pub use security::operators::OperatorSettings;
pub use variables::setting_variables;

/// Looks up an environment variable. It is passed in so that tests need not change their process.
type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Reads `file`, or takes the defaults when there is none, and applies the command line's flags.
pub fn load(file: Option<&Path>, overrides: &Overrides) -> Result<Loaded, ConfigError> {
    examine(file, overrides).conclude()
}

/// Like [`load`], and keeps all that there is to say, whether or not the broker could start.
pub fn examine(file: Option<&Path>, overrides: &Overrides) -> Examination {
    let environment = &|name: &str| std::env::var_os(name);
    Loader { environment, machine: Machine::this_one(), overrides }.examine(file)
}

/// Reads `broker:(CONNECTOR,…)/NAME?ATTRIBUTE=VALUE`, whose attributes are those of `<broker>`.
pub fn load_uri(uri: &str, overrides: &Overrides) -> Result<Loaded, ConfigError> {
    let mut report = Report::default();
    let draft = classic::read_uri(uri, Machine::this_one(), &mut report);
    let config = draft.map(|draft| draft.finish(overrides, &mut report));
    Examination::new(config, Machine::this_one(), report).conclude()
}
