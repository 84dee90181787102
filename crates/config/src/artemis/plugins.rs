//! Whatever names a Java class. Those that come with Artemis map to what FerryMQ has built in.

use ferrymq_broker::{LoggingSettings, PluginSettings};
use roxmltree::Node;

use super::File;
use crate::diagnostics::{Report, quote};
use crate::plugins::log_all;
use crate::rules::Fate::{Applied, NotNeeded, Refused};
use crate::rules::{self, JAVA_CODE, Rules};
use crate::setting::{Apply, Placed, Setting};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader};

const STOCK_PACKAGE: &str = "org.apache.activemq.artemis.core.server.plugin.impl.";
/// Its package has changed with its vendor.
const PROMETHEUS: &str = ".ArtemisPrometheusMetricsPlugin";

const INTERCEPTORS: &Rules<Child<File>> = &[("class-name", Refused(JAVA_CODE))];
const SERVICES: &Rules<Child<File>> = &[("connector-service", Refused(JAVA_CODE))];
const PLUGINS: &Rules<Child<File>> = &[("broker-plugin", Applied(Repeated(read_plugin)))];

pub(super) const METRICS: &Rules<Child<File>> = &[
    ("plugin", Applied(Once(read_metrics_plugin))),
    (
        "jvm-memory jvm-threads jvm-gc netty-pool file-descriptors processor uptime logging
         security-caches executor-services",
        NotNeeded("it chooses among the JVM's own metrics"),
    ),
];

#[derive(Default)]
struct Plugin {
    class: Option<Placed<String>>,
    properties: Vec<Pair>,
}

#[derive(Default)]
struct Pair {
    key: Option<Placed<String>>,
    value: Option<Placed<String>>,
}

const CLASS: &Rules<Apply<Plugin>> = &[(
    "class-name",
    Applied(|to, s, _| s.line_of_text().map(|it| to.class = s.placed(it.to_owned()))),
)];
const PROPERTIES: &Rules<Child<Plugin>> = &[("property", Applied(Repeated(read_property)))];
const PROPERTY: &Rules<Apply<Pair>> = &[
    ("key", Applied(|to, s, _| s.line_of_text().map(|it| to.key = s.placed(it.to_owned())))),
    ("value", Applied(|to, s, _| s.text_or_nothing().map(|it| to.value = s.placed(it.to_owned())))),
];

const LOGGING: &Rules<Apply<LoggingSettings>> = &[
    (
        "LOG_CONNECTION_EVENTS LOG_SESSION_EVENTS",
        Applied(|to, s, _| s.boolean().map(|on| to.connections |= on)),
    ),
    (
        "LOG_CONSUMER_EVENTS LOG_DELIVERING_EVENTS",
        Applied(|to, s, _| s.boolean().map(|on| to.consumers |= on)),
    ),
    ("LOG_SENDING_EVENTS", Applied(|to, s, _| s.boolean().map(|on| to.producers |= on))),
    ("LOG_INTERNAL_EVENTS", Applied(|to, s, _| s.boolean().map(|on| to.internals |= on))),
    ("LOG_ALL_EVENTS", Applied(log_all)),
];

const NOTIFICATIONS: &Rules<Apply<()>> = &[
    (
        "SEND_CONNECTION_NOTIFICATIONS SEND_ADDRESS_NOTIFICATIONS",
        Applied(|_, s, _| s.require(true, "is not supported yet, since they are always sent")),
    ),
    (
        "SEND_DELIVERED_NOTIFICATIONS SEND_EXPIRED_NOTIFICATIONS",
        Applied(|_, s, _| s.require(false, "is not supported yet")),
    ),
];

pub(super) fn read_interceptors(reader: &mut Reader, list: Node, file: &mut File) {
    reader.wrapper(list, INTERCEPTORS, file);
}

pub(super) fn read_services(reader: &mut Reader, list: Node, file: &mut File) {
    reader.wrapper(list, SERVICES, file);
}

pub(super) fn read_plugins(reader: &mut Reader, list: Node, file: &mut File) {
    reader.wrapper(list, PLUGINS, file);
}

pub(super) fn read_metrics(reader: &mut Reader, element: Node, file: &mut File) {
    reader.wrapper(element, METRICS, file);
}

pub(super) fn read_metrics_plugin(reader: &mut Reader, element: Node, file: &mut File) {
    let Some(class) = read_class(reader, element).class else { return };
    if class.value.ends_with(PROMETHEUS) {
        file.draft.serves_metrics = true;
    } else {
        reader.report.refuse(class.at, own_class(&class.value));
    }
}

pub(crate) fn own_class(name: &str) -> String {
    let short = quote(name.rsplit('.').next().unwrap_or(name));
    format!("{short} cannot be used: {JAVA_CODE}")
}

fn read_plugin(reader: &mut Reader, element: Node, file: &mut File) {
    let Plugin { class: Some(class), properties } = read_class(reader, element) else { return };
    match class.value.strip_prefix(STOCK_PACKAGE) {
        Some("LoggingActiveMQServerPlugin") => {
            let mut settings = LoggingSettings { connections: false, ..Default::default() };
            apply_properties(&properties, LOGGING, &mut settings, reader.report);
            file.draft.broker.plugins.push(PluginSettings::Logging(settings));
        }
        Some("NotificationActiveMQServerPlugin") => {
            apply_properties(&properties, NOTIFICATIONS, &mut (), reader.report);
        }
        Some(other) => {
            let fix = rules::REMOVE_IT_IF_UNCHECKED;
            let problem = format!("the plugin {} is not supported yet; {fix}", quote(other));
            reader.report.refuse(class.at, problem);
        }
        None => reader.report.refuse(class.at, own_class(&class.value)),
    }
}

fn read_class(reader: &mut Reader, element: Node) -> Plugin {
    let mut plugin = Plugin::default();
    reader.require(element, &["class-name"], "CLASS");
    reader.attributes(element, CLASS, &mut plugin);
    reader.children(element, PROPERTIES, &mut plugin);
    plugin
}

fn read_property(reader: &mut Reader, element: Node, plugin: &mut Plugin) {
    let mut property = Pair::default();
    reader.require(element, &["key"], "KEY");
    reader.require(element, &["value"], "VALUE");
    reader.leaf(element, PROPERTY, &mut property);
    plugin.properties.push(property);
}

fn apply_properties<T>(all: &[Pair], table: &Rules<Apply<T>>, to: &mut T, report: &mut Report) {
    for (key, value) in all.iter().filter_map(|it| it.key.as_ref().zip(it.value.as_ref())) {
        let (name, thing) = (&key.value, format!("the plugin's property {}", quote(&key.value)));
        if let Some(apply) = rules::decide(table, name, &thing, key.at, report) {
            Setting { at: value.at, ..Setting::given(name, &value.value) }.apply(apply, to, report);
        }
    }
}
