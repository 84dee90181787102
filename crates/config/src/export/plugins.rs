//! `[[plugin]]`.

use ferrymq_broker::{
    DiscardSettings, LoggingSettings, PluginSettings, RedeliveryPolicy, RedeliverySettings,
    TimeStampingSettings,
};
use ferrymq_wasm::{Limits, ModuleSettings};

use super::{Document, Purpose, Value, policies, security};
use crate::ListedModule;

pub(super) fn write(out: &mut Document, plugins: &[PluginSettings], modules: &[ListedModule]) {
    let mut others = plugins.iter().filter(|it| !matches!(it, PluginSettings::Custom(_)));
    let mut written = 0;
    for ListedModule { position, settings } in modules {
        others.by_ref().take(position - written).for_each(|it| built_in(out, it));
        written = *position;
        module(out, settings);
    }
    others.for_each(|it| built_in(out, it));
}

fn module(out: &mut Document, ModuleSettings { name, file, properties, limits }: &ModuleSettings) {
    let Limits { fuel, memory_bytes, stack_bytes, table_entries, file_bytes, instances } = *limits;
    let usual = Limits::default();
    out.list_item("plugin");
    out.key("type", "wasm");
    out.key("file", file.as_path());
    out.key("name", name);
    out.setting("fuel", fuel, usual.fuel);
    out.setting("max_memory", Value::size(memory_bytes), Value::size(usual.memory_bytes));
    out.setting("max_stack", Value::size(stack_bytes), Value::size(usual.stack_bytes));
    out.setting("max_table_entries", table_entries, usual.table_entries);
    out.setting("max_file_size", Value::size(file_bytes), Value::size(usual.file_bytes));
    out.setting("instances", instances, usual.instances);
    out.table("plugin.properties");
    for (key, value) in properties {
        // Its name need not tell that it is a secret.
        let is_converted = out.purpose == Purpose::Convert;
        let veiled = is_converted.then(|| out.veiling.veil(&value.expose().into())).flatten();
        let value = veiled.map_or_else(|| value.clone(), Into::into);
        security::secret(out, &Value::from(key).into_key(), &value);
    }
}

fn built_in(out: &mut Document, plugin: &PluginSettings) {
    out.list_item("plugin");
    match plugin {
        PluginSettings::Statistics => out.key("type", "statistics"),
        PluginSettings::Redelivery(settings) => redelivery(out, settings),
        PluginSettings::TimeStamping(settings) => {
            let TimeStampingSettings { default_time_to_live_ms, max_time_to_live_ms, only_extends } =
                *settings;
            out.key("type", "time_stamping");
            out.optional("default_time_to_live_ms", default_time_to_live_ms);
            out.optional("max_time_to_live_ms", max_time_to_live_ms);
            out.setting("only_extend", only_extends, false);
        }
        PluginSettings::Logging(settings) => {
            let LoggingSettings { connections, consumers, producers, transactions, internals } =
                *settings;
            out.key("type", "logging");
            out.key("connections", connections);
            out.setting("consumers", consumers, false);
            out.setting("producers", producers, false);
            out.setting("transactions", transactions, false);
            out.setting("internals", internals, false);
        }
        PluginSettings::DiscardDeadLetters(settings) => discard(out, settings),
        PluginSettings::ForcePersistence { is_persistent } => {
            out.key("type", "force_persistence");
            out.key("persistent", *is_persistent);
        }
        PluginSettings::TracePath { property } => {
            out.key("type", "trace_path");
            out.key("property", property);
        }
        PluginSettings::Destinations { file } => {
            out.key("type", "destinations");
            out.optional("file", file.as_deref());
        }
        PluginSettings::Custom(_) => unreachable!("a module is written from its settings"),
    }
}

fn discard(out: &mut Document, settings: &DiscardSettings) {
    let DiscardSettings {
        all,
        of_temporary_queues,
        of_temporary_topics,
        of_names,
        report_interval,
    } = settings;
    out.key("type", "discard_dead_letters");
    out.key("all", *all);
    out.key("temporary_queues", *of_temporary_queues);
    out.key("temporary_topics", *of_temporary_topics);
    out.optional("patterns", (!of_names.is_empty()).then(|| Value::list(of_names)));
    out.setting("report_interval", *report_interval, DiscardSettings::default().report_interval);
}

fn redelivery(out: &mut Document, settings: &RedeliverySettings) {
    let RedeliverySettings { rules, passes_on_uncovered, passes_on_exhausted } = settings;
    out.key("type", "redelivery");
    out.setting("dead_letter_uncovered", *passes_on_uncovered, true);
    out.setting("dead_letter_exhausted", *passes_on_exhausted, true);
    for (scope, policy) in rules {
        let RedeliveryPolicy {
            max_redeliveries,
            first_delay_ms,
            delay_ms,
            back_off_thousandths,
            max_delay_ms,
            jitter_percent,
        } = *policy;
        out.list_item("plugin.policy");
        policies::scope(out, scope);
        out.key("max_redeliveries", Value::or_none(max_redeliveries));
        out.key("first_delay_ms", first_delay_ms);
        out.key("delay_ms", delay_ms);
        out.changed("back_off", Value::factor(back_off_thousandths), Value::factor(1000));
        out.optional("max_delay_ms", max_delay_ms);
        out.changed("jitter_percent", jitter_percent, 0);
    }
}
