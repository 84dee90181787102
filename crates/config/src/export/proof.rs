//! Reads a converted file back, so that one which means something else is never handed out.

use std::path::{Path, PathBuf};

use ferrymq_broker::PluginSettings;
use ferrymq_login::UserSource;

use crate::diagnostics::{Report, Verdict};
use crate::machine::Machine;
use crate::store_directory::normalize;
use crate::{Config, Overrides, StoreConfig, native};

pub(crate) fn check(text: &str, original: &Config, machine: Machine) -> Result<(), String> {
    let mut report = Report::default();
    let source = report.invent("the converted file", text.to_owned());
    let draft = native::read(Path::new("/"), &source.text, &[], machine, &mut report);
    let overrides =
        Overrides { is_embedded: original.listeners.is_empty(), ..Overrides::default() };
    let config = draft.map(|it| it.finish(&overrides, &mut report).0);
    let (findings, _) = report.conclude();
    let cause = match findings.iter().find(|it| it.verdict == Verdict::Refused) {
        Some(problem) => problem.to_string(),
        None if config.map(comparable) == Some(comparable(original.clone())) => return Ok(()),
        None => "it would be read back as other settings".to_owned(),
    };
    Err(format!(
        "ferrymq.toml cannot say all that this file does ({cause}); run from the file as it is"
    ))
}

/// With full paths, and without what follows the free space, which changes by the moment.
pub(crate) fn comparable(mut config: Config) -> Config {
    let in_full = |path: &mut PathBuf| *path = normalize(path);
    in_full(&mut config.data_directory);
    config.log.directory.iter_mut().for_each(in_full);
    config.operators.password_file.iter_mut().for_each(in_full);
    let journal = match &mut config.store {
        StoreConfig::Journal(journal) => Some(journal),
        StoreConfig::Memory | StoreConfig::Sql(_) => None,
    };
    let filtered = config.journal_filters.iter_mut().map(|it| &mut it.filter.journal);
    for store in journal.into_iter().chain(filtered).chain(&mut config.spool) {
        in_full(&mut store.directory);
        store.archive_directory.iter_mut().for_each(in_full);
        store.limit_bytes = store.limit_bytes.map(|_| 0);
    }
    for plugin in &mut config.broker.plugins {
        if let PluginSettings::Destinations { file } = plugin {
            file.iter_mut().for_each(in_full);
        }
    }
    for login in config.security.iter_mut().map(|it| &mut it.login) {
        for module in login.modules.iter_mut().chain(&mut login.certificate_modules) {
            if let UserSource::Passwords { files, .. } | UserSource::Certificates(files) =
                &mut module.source
            {
                files.roles.iter_mut().chain([&mut files.users]).for_each(in_full);
            }
            if let UserSource::Tokens(tokens) = &mut module.source {
                tokens.path_mut().into_iter().for_each(in_full);
            }
        }
    }
    config
}
