//! `[[plugin]]`, whose `type` decides which other keys it has.

use std::mem::discriminant;
use std::path::PathBuf;

use ferrymq_broker::{
    DiscardSettings, LoggingSettings, PluginSettings, RedeliveryPolicy, RedeliverySettings, Scope,
    TimeStampingSettings,
};

use self::Type::BuiltIn;
use super::reader::Entry::{self, Key, List, Tables};
use super::reader::{Keys, Reader, Value, has_any};
use super::scope_list::ScopeList;
use super::{File, modules};
use crate::diagnostics::Report;
use crate::plugins::redelivery::{self, RedeliveryDraft};
use crate::plugins::{self, DEFAULT_TRACE_PROPERTY, discard};
use crate::rules::Fate::{self, Applied};
use crate::setting::{Outcome, Setting};

type ReadPlugin = fn(&mut Reader, &Value) -> PluginSettings;

#[derive(Clone, Copy)]
enum Type {
    BuiltIn(ReadPlugin),
    Module,
}

const TYPES: [(&str, Type); 9] = [
    ("statistics", BuiltIn(|r, it| settings(r, it, &[type_key()], PluginSettings::Statistics))),
    ("redelivery", BuiltIn(read_redelivery)),
    (
        "time_stamping",
        BuiltIn(|r, it| {
            PluginSettings::TimeStamping(settings(r, it, TIME_STAMPING, Default::default()))
        }),
    ),
    (
        "logging",
        BuiltIn(|r, it| PluginSettings::Logging(settings(r, it, LOGGING, Default::default()))),
    ),
    ("discard_dead_letters", BuiltIn(read_discard)),
    (
        "force_persistence",
        BuiltIn(|r, it| {
            r.require("plugin", it, &["persistent"], "true");
            let is_persistent = settings(r, it, FORCE_PERSISTENCE, false);
            PluginSettings::ForcePersistence { is_persistent }
        }),
    ),
    (
        "trace_path",
        BuiltIn(|r, it| {
            let property = settings(r, it, TRACE_PATH, DEFAULT_TRACE_PROPERTY.to_owned());
            PluginSettings::TracePath { property }
        }),
    ),
    (
        "destinations",
        BuiltIn(|r, it| PluginSettings::Destinations { file: settings(r, it, DESTINATIONS, None) }),
    ),
    ("wasm", Type::Module),
];

/// It has been read before the others.
pub(super) const fn type_key<T>() -> (&'static str, Fate<Entry<T>>) {
    ("type", Applied(Key(|_, _, _| Ok(()))))
}

#[derive(Default)]
struct Redelivery {
    settings: RedeliverySettings,
    policies: ScopeList<RedeliveryPolicy>,
}

const REDELIVERY: &Keys<Redelivery> = &[
    type_key(),
    (
        "dead_letter_uncovered",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.settings.passes_on_uncovered = on))),
    ),
    (
        "dead_letter_exhausted",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.settings.passes_on_exhausted = on))),
    ),
    ("policy", Applied(Tables(read_redelivery_policy))),
];

const REDELIVERY_POLICY: &Keys<RedeliveryDraft> = &[
    ("queue", Applied(Key(|to, s, _| to.selected.names(s, Scope::Queues)))),
    ("topic", Applied(Key(|to, s, _| to.selected.names(s, Scope::Topics)))),
    ("temporary_queues", Applied(Key(|to, s, _| to.selected.temporary(s, Scope::TemporaryQueues)))),
    ("temporary_topics", Applied(Key(|to, s, _| to.selected.temporary(s, Scope::TemporaryTopics)))),
    ("max_redeliveries", Applied(Key(RedeliveryDraft::max_redeliveries))),
    ("first_delay_ms", Applied(Key(RedeliveryDraft::first_delay))),
    ("delay_ms", Applied(Key(RedeliveryDraft::delay))),
    ("back_off", Applied(Key(RedeliveryDraft::back_off))),
    ("max_delay_ms", Applied(Key(RedeliveryDraft::max_delay))),
    ("jitter_percent", Applied(Key(RedeliveryDraft::jitter))),
];

const TIME_STAMPING: &Keys<TimeStampingSettings> = &[
    type_key(),
    ("default_time_to_live_ms", Applied(Key(plugins::default_life))),
    ("max_time_to_live_ms", Applied(Key(plugins::max_life))),
    ("only_extend", Applied(Key(|to, s, _| s.boolean().map(|on| to.only_extends = on)))),
];

const LOGGING: &Keys<LoggingSettings> = &[
    type_key(),
    ("connections", Applied(Key(|to, s, _| s.boolean().map(|on| to.connections = on)))),
    ("consumers", Applied(Key(|to, s, _| s.boolean().map(|on| to.consumers = on)))),
    ("producers", Applied(Key(|to, s, _| s.boolean().map(|on| to.producers = on)))),
    ("transactions", Applied(Key(|to, s, _| s.boolean().map(|on| to.transactions = on)))),
    ("internals", Applied(Key(|to, s, _| s.boolean().map(|on| to.internals = on)))),
];

const DISCARD: &Keys<DiscardSettings> = &[
    type_key(),
    ("all", Applied(Key(|to, s, _| s.boolean().map(|on| to.all = on)))),
    ("temporary_queues", Applied(Key(discard::temporary_queues))),
    ("temporary_topics", Applied(Key(discard::temporary_topics))),
    ("patterns", Applied(List(|to, s, r| discard::add_pattern(to, s.line_of_text()?, s, r)))),
    ("report_interval", Applied(Key(discard::report_interval))),
];

const FORCE_PERSISTENCE: &Keys<bool> =
    &[type_key(), ("persistent", Applied(Key(|to, s, _| s.boolean().map(|on| *to = on))))];

const TRACE_PATH: &Keys<String> =
    &[type_key(), ("property", Applied(Key(|to, s, _| s.property_name().map(|it| *to = it))))];

const DESTINATIONS: &Keys<Option<PathBuf>> =
    &[type_key(), ("file", Applied(Key(|to, s, _| s.path().map(|it| *to = Some(it)))))];

pub(super) fn read(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let (at, mut kind) = (table.span().start, None);
    reader.require(name, table, &["type"], "\"statistics\", or another type");
    if let Some(value) = table.get_ref().get("type") {
        reader.value("plugin.type", value, choose, &mut kind);
    }
    let plugin = match kind {
        Some(BuiltIn(read)) => read(reader, table),
        Some(Type::Module) => return modules::read(reader, table, &mut file.draft),
        None => return,
    };
    let broker = &mut file.draft.broker;
    if matches!(plugin, PluginSettings::Redelivery(_)) && !broker.has_scheduler {
        redelivery::refuse_without_scheduler("remove `scheduler.enabled`", at, reader.report);
    }
    if broker.plugins.iter().any(|earlier| discriminant(earlier) == discriminant(&plugin)) {
        return reader.report.refuse(at, "an earlier [[plugin]] has the same type; merge the two");
    }
    broker.plugins.push(plugin);
}

fn choose(kind: &mut Option<Type>, setting: &Setting, _: &mut Report) -> Outcome {
    setting.one_of(TYPES).map(|it| *kind = Some(it))
}

fn settings<T>(reader: &mut Reader, table: &Value, keys: &Keys<T>, mut defaults: T) -> T {
    reader.table("plugin", table, keys, &mut defaults);
    defaults
}

fn read_discard(reader: &mut Reader, table: &Value) -> PluginSettings {
    // Whoever says which dead letters to drop does not mean all of them.
    let all = !has_any(table, &["all", "patterns", "temporary_queues", "temporary_topics"]);
    let defaults = DiscardSettings {
        all,
        of_temporary_queues: all,
        of_temporary_topics: all,
        ..Default::default()
    };
    PluginSettings::DiscardDeadLetters(settings(reader, table, DISCARD, defaults))
}

fn read_redelivery(reader: &mut Reader, table: &Value) -> PluginSettings {
    let plugin = settings(reader, table, REDELIVERY, Redelivery::default());
    let settings = RedeliverySettings { rules: plugin.policies.rules, ..plugin.settings };
    redelivery::check(&settings, table.span().start, reader.report);
    PluginSettings::Redelivery(settings)
}

fn read_redelivery_policy(reader: &mut Reader, name: &str, table: &Value, to: &mut Redelivery) {
    let mut draft = RedeliveryDraft::default();
    if reader.table(name, table, REDELIVERY_POLICY, &mut draft) || draft.selected.0.is_some() {
        to.policies.add(table, draft.selected, draft.policy, reader.report);
    }
}
