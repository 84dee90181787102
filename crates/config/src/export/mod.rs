//! Writes a configuration of any dialect as a `ferrymq.toml`.
//!
//! Each settings type is taken apart without `..`, so that a new field cannot be forgotten.

mod addresses;
mod database;
mod document;
mod failover;
mod ldap;
mod listeners;
mod plugins;
mod policies;
pub(crate) mod proof;
mod routing;
mod secrets;
mod security;
mod storage;
mod tls;
mod tokens;

use std::sync::Arc;

pub(crate) use document::{Document, Purpose, Value};
use ferrymq_broker::BrokerSettings;
use ferrymq_message::RoutingType::{Anycast, Multicast};

use crate::addresses::Merger;
use crate::limits::{DiskLimit, MemoryLimit};
use crate::listener_uri::Spelling;
use crate::secrets::Unveiled;
use crate::{
    Config, Lifecycle, LogFormat, LogLevel, LogSettings, StoreConfig, Watchdog, WhenStuck,
};

/// What a file asked for, where a [`Config`] has only what became of it.
pub(crate) struct Asked {
    /// Those that the ports with TLS share.
    pub stores: ferrymq_tls::Stores,
    pub adjusts_limits: bool,
    pub memory: MemoryLimit,
    pub journal_limit: DiskLimit,
    pub spool_limit: DiskLimit,
    pub segment_bytes: Option<u64>,
    /// The limit and the size of segments, for each of the journal's filters.
    pub filters: Vec<(DiskLimit, Option<u64>)>,
    pub secret_url: Option<crate::database::SecretUrl>,
    /// One for each listener.
    pub spellings: Vec<Spelling>,
    pub address_settings: Option<Arc<Merger>>,
}

pub(crate) fn write(config: &Config, asked: &Asked, purpose: Purpose) -> String {
    fill(Document::new(purpose), config, asked).finish()
}

/// As for [`Purpose::Convert`], with each password that was masked or encrypted in that form.
pub(crate) fn write_veiled(
    config: &Config,
    asked: &Asked,
    known: &[Unveiled],
) -> Result<String, String> {
    let mut document = Document::new(Purpose::Convert);
    document.veiling = secrets::Veiling::of(known);
    secrets::finish(fill(document, config, asked))
}

fn fill(mut document: Document, config: &Config, asked: &Asked) -> Document {
    let Config {
        broker,
        modules,
        data_directory,
        store,
        journal_filters,
        spool,
        listeners,
        admin,
        operators,
        has_message_api,
        io_threads,
        lifecycle,
        failover,
        log,
        origins: _,
        reload_period_ms,
        security,
    } = config;
    let BrokerSettings {
        name,
        memory_limit_bytes,
        queue_memory_limit_bytes,
        max_unpaged_messages,
        notification_address,
        when_full,
        policies,
        resolver: _,
        destinations,
        addresses,
        queues,
        wildcards,
        routing,
        plugins,
        stamps_user_id,
        stores_duplicate_ids,
        syncs_sends,
        management_address,
        // The journal's limit says it.
        max_disk_usage_percent: _,
        has_advisories,
        advises_anonymous_producers,
        has_scheduler,
        max_scheduled_repeats,
        inactive_check_period_ms,
        offline_subscriber_timeout_ms,
        offline_check_period_ms,
        user_limits,
        login_timeout_ms,
    } = broker;
    let (purpose, usual) = (document.purpose, BrokerSettings::default());
    let out = &mut document;

    out.setting("name", name, &usual.name);
    out.key("data_directory", data_directory.as_path());
    out.setting("persistent", *store != StoreConfig::Memory, true);
    if *store != StoreConfig::Memory {
        out.setting("delete_all_messages_on_start", store.deletes_all_on_start(), false);
    }
    out.optional("io_threads", *io_threads);
    out.optional("reload_period_ms", *reload_period_ms);
    out.setting("adjust_limits", asked.adjusts_limits, true);
    policies::when_full(
        out,
        Some(*when_full).filter(|it| purpose == Purpose::Show || *it != usual.when_full),
    );
    out.setting("management_address", management_address, &usual.management_address);
    out.setting("stamp_user_id", *stamps_user_id, usual.stamps_user_id);
    out.setting("notification_address", notification_address, &usual.notification_address);
    out.setting("store_duplicate_ids", *stores_duplicate_ids, usual.stores_duplicate_ids);
    out.setting(
        "inactive_check_period_ms",
        *inactive_check_period_ms,
        usual.inactive_check_period_ms,
    );
    out.optional("offline_subscriber_timeout_ms", *offline_subscriber_timeout_ms);
    out.changed("offline_check_period_ms", *offline_check_period_ms, usual.offline_check_period_ms);
    out.changed("login_timeout_ms", *login_timeout_ms, usual.login_timeout_ms);
    routing::switch(out, routing);
    for (key, kind) in [("queues", Anycast), ("topics", Multicast)] {
        let names = destinations.iter().filter(|it| it.routing == kind).map(|it| &*it.address);
        out.changed(key, Value::list(names), Value::list([""; 0]));
    }

    out.table("admin");
    let address =
        admin.as_ref().map_or("off".to_owned(), |it| tls::admin_address(out, it, &asked.stores));
    out.setting("address", address.as_str(), crate::draft::DEFAULT_ADMIN_ADDRESS);
    out.setting("message_api", *has_message_api, false);
    security::operators(out, operators);
    tls::write(out, &asked.stores);
    write_lifecycle(out, lifecycle);
    failover::write(out, failover);
    write_log(out, log);
    storage::memory(out, asked, *memory_limit_bytes, *queue_memory_limit_bytes);
    out.optional("max_messages", *max_unpaged_messages);
    if let StoreConfig::Journal(journal) = store {
        storage::journal(out, journal, data_directory, asked);
        out.setting("sync_sends", *syncs_sends, usual.syncs_sends);
        storage::filters(out, journal_filters, asked);
    } else {
        out.table("journal");
        out.changed("sync_sends", *syncs_sends, usual.syncs_sends);
    }
    if let StoreConfig::Sql(settings) = store {
        database::write(out, settings, asked.secret_url.as_ref());
    }
    spool.iter().for_each(|spool| storage::spool(out, spool, data_directory, asked));
    out.table("advisories");
    out.setting("enabled", *has_advisories, usual.has_advisories);
    out.changed("anonymous_producers", *advises_anonymous_producers, false);
    out.table("scheduler");
    out.setting("enabled", *has_scheduler, usual.has_scheduler);
    out.changed("max_repeats", *max_scheduled_repeats, usual.max_scheduled_repeats);

    listeners
        .iter()
        .zip(&asked.spellings)
        .for_each(|(it, spelling)| listeners::write(out, it, spelling, &asked.stores));
    listeners::write_user_limits(out, user_limits);
    policies.iter().for_each(|rule| policies::write(out, rule));
    routing::write(out, routing);
    addresses::write(out, *wildcards, addresses, queues);
    asked.address_settings.iter().for_each(|settings| settings.export(out));
    plugins::write(out, plugins, modules);
    security.iter().for_each(|it| security::write(out, it));
    document
}

fn write_lifecycle(out: &mut Document, lifecycle: &Lifecycle) {
    let Lifecycle { starts_in_background, stops_on_signal, exit_code, shutdown_wait_ms, watchdog } =
        *lifecycle;
    out.table("lifecycle");
    out.changed("start_in_background", starts_in_background, false);
    out.changed("stop_on_signal", stops_on_signal, false);
    out.optional("exit_code", exit_code);
    out.changed("shutdown_wait_ms", shutdown_wait_ms, 0);
    if let Some(Watchdog { timeout_ms, check_period_ms, when_stuck }) = watchdog {
        out.table("watchdog");
        out.key("timeout_ms", timeout_ms);
        out.optional("check_period_ms", check_period_ms);
        let word = match when_stuck {
            WhenStuck::Log => "log",
            WhenStuck::Stop => "shutdown",
            WhenStuck::Exit => "halt",
        };
        out.setting("when_stuck", word, "log");
    }
}

fn write_log(out: &mut Document, log: &LogSettings) {
    fn word<T: PartialEq>(names: &[(&'static str, T)], value: &T) -> &'static str {
        names.iter().find(|(_, it)| it == value).map_or("", |(name, _)| name)
    }
    let LogSettings { format, level, directory, file_bytes, file_count, audits } = log;
    let usual = LogSettings::default();
    out.table("log");
    out.setting("format", word(&LogFormat::NAMES, format), word(&LogFormat::NAMES, &usual.format));
    out.setting("level", word(&LogLevel::NAMES, level), word(&LogLevel::NAMES, &usual.level));
    out.optional("directory", directory.as_deref());
    out.changed("audit", *audits, false);
    out.changed("file_size", Value::size(*file_bytes), Value::size(usual.file_bytes));
    out.changed("file_count", *file_count, usual.file_count);
}
