//! Internal to FerryMQ: one typed [`Config`], read from a `ferrymq.toml`, an `activemq.xml` or
//! a `broker.xml`.
//!
//! This crate owns the dialects, the defaults and the wording of what is wrong with a file. It must
//! not know the running broker: it uses only the other crates' settings types, opens no socket,
//! resolves no host name and writes no file.
//!
//! A file is decoded (`text`), and its dialect (`native`, `classic` or `artemis`) fills a `draft` by
//! tables of `rules`. Every setting is applied, gets a notice that it is not needed, or is refused.
//! The draft then takes the flags and the checks that all dialects share.

mod address;
mod addresses;
mod artemis;
mod classic;
mod config;
mod destinations;
mod diagnostics;
mod draft;
mod limits;
mod listener_uri;
mod machine;
mod native;
mod overrides;
mod plugins;
mod policy;
mod quantities;
mod routing;
mod rules;
mod setting;
mod store_directory;
mod stores;
#[cfg(test)]
mod tests;
mod text;
mod xml;

use std::ffi::OsString;
use std::path::Path;

pub use config::{Carrier, Config, Lifecycle, Listener, Protocols, StoreConfig};
pub use diagnostics::ConfigError;
use diagnostics::Report;
use draft::Draft;
use machine::Machine;
pub use overrides::{AdminFlag, Overrides};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loaded {
    pub config: Config,
    /// One line for each setting that is not needed, or that was adjusted.
    pub notices: Vec<String>,
    /// One line for each limit that the machine cannot meet, and each setting that risks messages.
    pub warnings: Vec<String>,
}

/// Looks up an environment variable. It is passed in so that tests need not change their process.
type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Reads `file`, or takes the defaults when there is none, and applies the command line's flags.
pub fn load(file: Option<&Path>, overrides: &Overrides) -> Result<Loaded, ConfigError> {
    load_in(&|name| std::env::var_os(name), Machine::this_one(), file, overrides)
}

/// Reads `broker:(CONNECTOR,…)/NAME?ATTRIBUTE=VALUE`, whose attributes are those of `<broker>`.
pub fn load_uri(uri: &str, overrides: &Overrides) -> Result<Loaded, ConfigError> {
    let mut report = Report::default();
    let draft = classic::read_uri(uri, Machine::this_one(), &mut report);
    let config = draft.map(|draft| draft.finish(overrides, &mut report));
    report.conclude(None, "", config)
}

fn load_in(
    environment: Environment,
    machine: Machine,
    file: Option<&Path>,
    overrides: &Overrides,
) -> Result<Loaded, ConfigError> {
    let mut report = Report::default();
    let Some(file) = file else {
        let draft = Draft::new("data".into(), machine);
        let config = draft.finish(overrides, &mut report);
        return report.conclude(None, "", Some(config));
    };
    let text = text::read(file).map_err(|cause| ConfigError::about_file(file, &cause))?;
    let draft = if is_xml(file, &text) {
        xml::read(file, &text, overrides, environment, machine, &mut report)
    } else {
        native::read(file, &text, machine, &mut report)
    };
    let config = draft.map(|draft| draft.finish(overrides, &mut report));
    report.conclude(Some(file), &text, config)
}

fn is_xml(file: &Path, text: &str) -> bool {
    match file.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("xml") => true,
        Some(extension) if extension.eq_ignore_ascii_case("toml") => false,
        _ => text.trim_start().starts_with('<'),
    }
}
