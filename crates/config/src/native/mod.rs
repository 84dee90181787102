//! FerryMQ's own dialect, `ferrymq.toml`.

mod addresses;
mod database;
mod failover;
pub(crate) mod ldap;
mod log;
mod modules;
pub(crate) mod operators;
mod plugins;
mod policies;
mod reader;
mod routing;
mod scope_list;
mod secrets;
mod security;
mod storage;
mod syntax;
mod tls;
mod tokens;
mod user_limits;

use std::path::{Path, PathBuf};

use ferrymq_broker::{PluginSettings, Policy};
use reader::Entry::{Key, List, Table, Tables};
use reader::{Keys, Reader, Value};
use scope_list::ScopeList;
pub(crate) use security::GUESTS;
use toml::Spanned;
use toml::de::DeValue;

use crate::addresses::Model;
use crate::diagnostics::Report;
use crate::draft::{Draft, ListenerDraft};
use crate::limits::when_full;
use crate::machine::Machine;
use crate::routing::RuleList;
use crate::rules::Fate::Applied;
use crate::security::limits::set_login_timeout;
use crate::tls::Lookup;
use crate::variables::Variable;
use crate::{Lifecycle, Watchdog, catalog, rules};

/// The draft, and the lists that go into it once they are complete.
struct File {
    /// Where relative paths start.
    directory: PathBuf,
    draft: Draft,
    policies: ScopeList<Policy>,
    routing: RuleList,
    model: Model,
    address_defaults: Option<Policy>,
}

const TOP_LEVEL: &Keys<File> = &[
    ("secrets", Applied(Table(secrets::read))),
    ("name", Applied(Key(|to, s, _| to.draft.set_name(s, s.line_of_text()?)))),
    (
        "data_directory",
        Applied(Key(|to, s, _| s.path().map(|p| to.draft.location.data = s.placed(p)))),
    ),
    ("persistent", Applied(Key(|to, s, _| s.boolean().map(|on| to.draft.persistent = on)))),
    (
        "delete_all_messages_on_start",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.draft.journal.delete_all_on_start = on))),
    ),
    ("io_threads", Applied(Key(|to, s, r| to.draft.set_io_threads(s, r)))),
    (
        "virtual_topics",
        Applied(Key(|to, s, _| s.switch().map(|on| to.draft.switches.virtual_topics = on))),
    ),
    (
        "management_address",
        Applied(Key(|to, s, _| {
            crate::addresses::name(s).map(|it| to.draft.broker.management_address = it)
        })),
    ),
    (
        "stamp_user_id",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.draft.broker.stamps_user_id = on))),
    ),
    ("inactive_check_period_ms", Applied(Key(|to, s, r| to.draft.set_inactive_check_period(s, r)))),
    ("reload_period_ms", Applied(Key(|to, s, r| to.draft.set_reload_period(s, r)))),
    ("offline_subscriber_timeout_ms", Applied(Key(|to, s, r| to.draft.set_offline_timeout(s, r)))),
    ("offline_check_period_ms", Applied(Key(|to, s, r| to.draft.set_offline_check_period(s, r)))),
    ("login_timeout_ms", Applied(Key(|to, s, r| set_login_timeout(&mut to.draft, s, r)))),
    ("adjust_limits", Applied(Key(|to, s, _| s.boolean().map(|on| to.draft.fitter.lowers = on)))),
    ("when_full", Applied(Key(|to, s, _| when_full::choose(&mut to.draft.when_full, s)))),
    ("fail_after_ms", Applied(Key(|to, s, _| when_full::fail_after(&mut to.draft.when_full, s)))),
    ("queues", Applied(List(|to, s, r| to.draft.destinations.add_queue(s, r)))),
    ("topics", Applied(List(|to, s, r| to.draft.destinations.add_topic(s, r)))),
    ("memory", Applied(Table(storage::read_memory))),
    ("journal", Applied(Table(storage::read_journal))),
    ("database", Applied(Table(database::read))),
    ("temporary_store", Applied(Table(storage::read_temporary))),
    ("admin", Applied(Table(|r, name, it, to| _ = r.table(name, it, ADMIN, &mut to.draft)))),
    (
        "advisories",
        Applied(Table(|r, name, it, to| _ = r.table(name, it, ADVISORIES, &mut to.draft))),
    ),
    (
        "scheduler",
        Applied(Table(|r, name, it, to| _ = r.table(name, it, SCHEDULER, &mut to.draft))),
    ),
    (
        "lifecycle",
        Applied(Table(|r, name, it, to| _ = r.table(name, it, LIFECYCLE, &mut to.draft.lifecycle))),
    ),
    ("tls", Applied(Table(tls::read))),
    ("log", Applied(Table(|r, name, it, to| _ = r.table(name, it, log::LOG, &mut to.draft)))),
    ("failover", Applied(Table(failover::read))),
    ("watchdog", Applied(Table(read_watchdog))),
    ("listener", Applied(Tables(read_listener))),
    ("user_limit", Applied(Tables(user_limits::read))),
    ("policy", Applied(Tables(policies::read))),
    ("virtual_topic", Applied(Tables(routing::read_virtual_topic))),
    ("composite", Applied(Tables(routing::read_composite))),
    ("mirror", Applied(Tables(routing::read_mirror))),
    ("wildcards", Applied(Table(addresses::read_wildcards))),
    ("address", Applied(Tables(addresses::read_address))),
    ("address_defaults", Applied(Table(addresses::read_defaults))),
    ("address_setting", Applied(Tables(addresses::read_setting))),
    ("divert", Applied(Tables(addresses::read_divert))),
    (
        "store_duplicate_ids",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.draft.broker.stores_duplicate_ids = on))),
    ),
    ("notification_address", Applied(Key(|to, s, r| to.draft.set_notification_address(s, r)))),
    ("plugin", Applied(Tables(plugins::read))),
    ("login", Applied(Tables(security::read_login))),
    ("rights", Applied(Table(security::read_rights))),
];

const ADMIN: &Keys<Draft> = &[
    ("admin_roles viewer_roles", Applied(List(operators::add_role))),
    ("allow", Applied(List(|to, s, _| to.operators.add_hosts(s, true)))),
    ("deny", Applied(List(|to, s, _| to.operators.add_hosts(s, false)))),
    ("user", Applied(Tables(operators::read_user))),
    (
        "address",
        Applied(Key(|to, s, _| {
            to.admin = s.text.parse().map_err(|error| {
                format!("`{}` is neither \"off\" nor an address: {error}", s.name)
            })?;
            to.admin_at = Some(s.at);
            Ok(())
        })),
    ),
    ("message_api", Applied(Key(|to, s, _| s.boolean().map(|on| to.has_message_api = on)))),
];

const ADVISORIES: &Keys<Draft> = &[
    ("enabled", Applied(Key(|to, s, _| s.boolean().map(|on| to.broker.has_advisories = on)))),
    ("anonymous_producers", Applied(Key(Draft::set_anonymous_advisories))),
];

const SCHEDULER: &Keys<Draft> = &[
    ("enabled", Applied(Key(|to, s, _| s.boolean().map(|on| to.broker.has_scheduler = on)))),
    ("max_repeats", Applied(Key(Draft::set_max_repeats))),
];

const LIFECYCLE: &Keys<Lifecycle> = &[
    (
        "start_in_background",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.starts_in_background = on))),
    ),
    ("stop_on_signal", Applied(Key(|to, s, _| s.boolean().map(|on| to.stops_on_signal = on)))),
    (
        "exit_code",
        Applied(Key(|to, s, _| s.integer(0..=u8::MAX).map(|it| to.exit_code = Some(it)))),
    ),
    ("shutdown_wait_ms", Applied(Key(Lifecycle::set_shutdown_wait))),
];

const WATCHDOG: &Keys<Lifecycle> = &[
    ("enabled", Applied(Key(Lifecycle::switch_watchdog))),
    ("timeout_ms", Applied(Key(Lifecycle::set_stuck_timeout))),
    ("check_period_ms", Applied(Key(Lifecycle::set_stuck_period))),
    ("when_stuck", Applied(Key(Lifecycle::set_when_stuck))),
];

const LISTENER: &Keys<ListenerDraft> = &[
    ("name", Applied(Key(ListenerDraft::set_name))),
    ("uri", Applied(Key(ListenerDraft::set_uri))),
];

const EXAMPLE_URI: &str = "\"tcp://HOST:PORT\"";

pub(crate) fn read(
    path: &Path,
    text: &str,
    variables: &[Variable],
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let mut table = syntax::parse(text, report)?;
    variables.iter().for_each(|variable| variable.overlay(&mut table, report));
    let document = Spanned::new(0..text.len(), DeValue::Table(table));
    let directory = path.parent().unwrap_or(Path::new(""));
    let listeners = document.get_ref().get("listener");
    let draft = Draft::new(directory.join("data"), machine);
    let mut file = File {
        directory: directory.to_owned(),
        draft,
        policies: ScopeList::default(),
        routing: RuleList::default(),
        model: Model::default(),
        address_defaults: None,
    };
    let mut reader = Reader { text, report };
    reader.table("", &document, TOP_LEVEL, &mut file);
    let is_empty = |list: &&Value| list.get_ref().as_array().is_some_and(|it| it.is_empty());
    if let Some(list) = listeners.filter(is_empty) {
        reader.require("listener", list, &["uri"], EXAMPLE_URI);
    }
    routing::add_default(&mut file);

    let mut draft = file.draft;
    draft.broker.policies = crate::policy::rules(file.policies.rules);
    file.model.finish(file.address_defaults, &mut draft);
    draft.tls.lookup = Lookup::From(directory.to_owned());
    draft.broker.routing = file.routing.rules;
    for plugin in &mut draft.broker.plugins {
        if let PluginSettings::Destinations { file: Some(file) } = plugin {
            *file = directory.join(&file);
        }
    }
    let paths = [
        &mut draft.location.data,
        &mut draft.location.store,
        &mut draft.journal.archive_directory,
        &mut draft.spool.parent,
        &mut draft.log_directory,
    ];
    let filters = draft.filters.list.iter_mut();
    let of_filters = filters.flat_map(|it| [&mut it.directory, &mut it.journal.archive_directory]);
    for path in paths.into_iter().chain(of_filters).flatten() {
        path.value = directory.join(&path.value);
    }
    Some(draft)
}

fn read_watchdog(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    file.draft.lifecycle.watchdog = Some(Watchdog::default());
    reader.table(name, table, WATCHDOG, &mut file.draft.lifecycle);
}

fn read_listener(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let mut listener = ListenerDraft::default();
    reader.require(name, table, &["uri"], EXAMPLE_URI);
    reader.table(name, table, LISTENER, &mut listener);
    file.draft.add_listener(listener, reader.report);
}

/// A key that is appended to a file lands in the last table, whichever one was meant.
fn home_of(key: &str) -> Option<String> {
    // In a table, `name` is more likely meant for that table than for the broker.
    if key == "name" {
        return None;
    }
    let top_level = rules::row_of(TOP_LEVEL, key).map(|row| &TOP_LEVEL[row].1);
    if matches!(top_level, Some(Applied(Key(_) | List(_)))) {
        return Some("above the first [table]".to_owned());
    }
    // A filter repeats the keys of other tables.
    let tables = catalog::tables().filter(|it| it.path != "journal.filter");
    let mut homes = tables.filter(|it| it.keys.iter().any(|(name, ..)| *name == key));
    // A key that several tables have says nothing about which was meant.
    let home = homes.next().filter(|_| homes.next().is_none())?;
    let (open, close) = if home.is_repeated { ("[[", "]]") } else { ("[", "]") };
    Some(format!("under {open}{}{close}", home.path))
}
