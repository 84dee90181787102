//! `[[plugin]]`.

use ferrymq_broker::{
    DiscardSettings, LoggingSettings, PluginSettings, RedeliveryPolicy, RedeliverySettings,
    TimeStampingSettings,
};

use super::{Document, Value, policies};

pub(super) fn write(out: &mut Document, plugin: &PluginSettings) {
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
        PluginSettings::Custom(_) => unreachable!("it is added after the configuration is read"),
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
