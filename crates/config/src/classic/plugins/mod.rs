//! `<plugins>`.

mod module;
mod redelivery;
mod security;

use std::path::PathBuf;

use ferrymq_broker::{DiscardSettings, LoggingSettings, PluginSettings, TimeStampingSettings};
use roxmltree::Node;

use super::rows;
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::plugins::{self, DEFAULT_TRACE_PROPERTY, discard, log_all, modules};
use crate::rules::Fate::{self, Applied, NotNeeded, NotYet, Refused};
use crate::rules::{ANY_OTHER, NO_NETWORKS, REMOVE_IT, REMOVE_IT_IF_UNCHECKED, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, spring_id};

const PLUGINS: &Rules<Child> = &[
    ("statisticsBrokerPlugin", Applied(Once(read_statistics))),
    ("redeliveryPlugin", Applied(Once(redelivery::read))),
    ("timeStampingBrokerPlugin", Applied(Once(read_time_stamping))),
    ("loggingBrokerPlugin", Applied(Once(read_logging))),
    ("discardingDLQBrokerPlugin", Applied(Once(read_discarding))),
    ("forcePersistencyModeBrokerPlugin", Applied(Once(read_force_persistence))),
    ("traceBrokerPathPlugin", Applied(Once(read_trace_path))),
    ("destinationsPlugin", Applied(Once(read_destinations))),
    ("runtimeConfigurationPlugin", Applied(Once(|r, it, to| r.leaf(it, RELOADING, to)))),
    ("simpleAuthenticationPlugin", Applied(Once(security::read_simple))),
    (
        "jaasAuthenticationPlugin jaasDualAuthenticationPlugin jaasCertificateAuthenticationPlugin",
        Applied(Once(security::read_jaas)),
    ),
    ("authorizationPlugin", Applied(Once(security::read_authorization))),
    ("partitionBrokerPlugin", NotYet(rows::NETWORKS)),
    (
        "virtualSelectorCacheBrokerPlugin destinationPathSeparatorPlugin udpTraceBrokerPlugin
         multicastTraceBrokerPlugin connectionDotFilePlugin destinationDotFilePlugin",
        NotYet(REMOVE_IT),
    ),
    (modules::BEAN, Applied(Repeated(module::read))),
    ("bean", Refused(modules::JAVA_PLUGIN)),
    rows::java("camelRoutesBrokerPlugin"),
    (ANY_OTHER, NotYet(REMOVE_IT_IF_UNCHECKED)),
];

const TIME_STAMPING: &Rules<Apply<TimeStampingSettings>> = &[
    ("zeroExpirationOverride", Applied(plugins::default_life)),
    ("ttlCeiling", Applied(plugins::max_life)),
    ("futureOnly", Applied(|to, s, _| s.boolean().map(|on| to.only_extends = on))),
    ("processNetworkMessages", NotNeeded(NO_NETWORKS)),
    chain(),
    spring_id(),
];

const LOGGING: &Rules<Apply<LoggingSettings>> = &[
    ("logConnectionEvents", Applied(|to, s, _| s.boolean().map(|on| to.connections = on))),
    ("logConsumerEvents", Applied(|to, s, _| s.boolean().map(|on| to.consumers = on))),
    ("logProducerEvents", Applied(|to, s, _| s.boolean().map(|on| to.producers = on))),
    ("logTransactionEvents", Applied(|to, s, _| s.boolean().map(|on| to.transactions = on))),
    ("logInternalEvents", Applied(|to, s, _| s.boolean().map(|on| to.internals = on))),
    ("logAll", Applied(log_all)),
    ("logSessionEvents", Applied(log_sessions)),
    ("logMessageEvents", NotNeeded("ActiveMQ ignores it too")),
    ("perDestinationLogger", NotNeeded("it names the JVM's loggers")),
    chain(),
    spring_id(),
];

const DISCARDING: &Rules<Apply<DiscardSettings>> = &[
    ("dropAll", Applied(|to, s, _| s.boolean().map(|on| to.all = on))),
    ("dropTemporaryQueues", Applied(discard::temporary_queues)),
    ("dropTemporaryTopics", Applied(discard::temporary_topics)),
    ("dropOnly", Applied(drop_only)),
    ("reportInterval", Applied(discard::report_interval)),
    spring_id(),
];

const FORCE_PERSISTENCE: &Rules<Apply<bool>> =
    &[("persistenceFlag", Applied(|to, s, _| s.boolean().map(|on| *to = on))), spring_id()];

const TRACE_PATH: &Rules<Apply<String>> = &[
    ("stampProperty", Applied(|to, s, _| s.property_name().map(|it| *to = it))),
    chain(),
    spring_id(),
];

const RELOADING: &Rules<Apply<Draft>> =
    &[("checkPeriod", Applied(Draft::set_reload_period)), chain(), spring_id()];

const DESTINATIONS: &Rules<Apply<Option<PathBuf>>> =
    &[("location", Applied(destinations_file)), chain(), spring_id()];

const fn chain<Action>() -> (&'static str, Fate<Action>) {
    rows::wiring("adminConnectionContext next")
}

pub(super) fn read(reader: &mut Reader, element: Node, draft: &mut Draft) {
    reader.wrapper(element, PLUGINS, draft);
    // In Classic each plugin wraps those before it, so the last sees a message first.
    draft.broker.plugins.reverse();
    draft.modules.reverse(draft.broker.plugins.len());
}

fn settings<T>(reader: &mut Reader, element: Node, rules: &Rules<Apply<T>>, mut defaults: T) -> T {
    reader.attributes_and_values(element, rules, &mut defaults);
    defaults
}

fn read_statistics(reader: &mut Reader, element: Node, draft: &mut Draft) {
    reader.leaf(element, &[spring_id()], &mut ());
    draft.broker.plugins.push(PluginSettings::Statistics);
}

fn read_time_stamping(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let settings = settings(reader, element, TIME_STAMPING, TimeStampingSettings::default());
    draft.broker.plugins.push(PluginSettings::TimeStamping(settings));
}

fn read_logging(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let settings = settings(reader, element, LOGGING, LoggingSettings::default());
    draft.broker.plugins.push(PluginSettings::Logging(settings));
}

fn read_discarding(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let settings = settings(reader, element, DISCARDING, DiscardSettings::default());
    draft.broker.plugins.push(PluginSettings::DiscardDeadLetters(settings));
}

fn read_force_persistence(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let is_persistent = settings(reader, element, FORCE_PERSISTENCE, false);
    draft.broker.plugins.push(PluginSettings::ForcePersistence { is_persistent });
}

fn read_trace_path(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let property = settings(reader, element, TRACE_PATH, DEFAULT_TRACE_PROPERTY.to_owned());
    draft.broker.plugins.push(PluginSettings::TracePath { property });
}

fn read_destinations(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let file = settings(reader, element, DESTINATIONS, None);
    draft.broker.plugins.push(PluginSettings::Destinations { file });
}

fn destinations_file(file: &mut Option<PathBuf>, location: &Setting, _: &mut Report) -> Outcome {
    let as_url = location.line_of_text()?.strip_prefix("file:");
    *file = Some(as_url.map_or_else(|| location.path(), |path| Ok(path.into()))?);
    Ok(())
}

fn log_sessions(_: &mut LoggingSettings, switch: &Setting, report: &mut Report) -> Outcome {
    if switch.boolean()? {
        let notice = "`logSessionEvents` has no effect: sessions are not logged";
        report.notice(switch.at, notice.to_owned());
    }
    Ok(())
}

fn drop_only(settings: &mut DiscardSettings, list: &Setting, report: &mut Report) -> Outcome {
    let mut patterns = list.text_or_nothing()?.split(' ').filter(|pattern| !pattern.is_empty());
    patterns.try_for_each(|pattern| discard::add_pattern(settings, pattern, list, report))
}
