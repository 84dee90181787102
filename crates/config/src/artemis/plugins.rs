//! Whatever names a Java class. Those that come with Artemis map to what FerryMQ has built in.

use ferrymq_broker::{LoggingSettings, PluginSettings};
use roxmltree::Node;

use super::File;
use crate::diagnostics::{Report, quote};
use crate::plugins::log_all;
use crate::plugins::modules::{self, JAVA_PLUGIN, ModuleDraft};
use crate::rules::Fate::{Applied, NotNeeded, Refused};
use crate::rules::{self, JAVA_CODE, Rules};
use crate::setting::{Apply, Outcome, Placed, Setting};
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

impl Pair {
    fn both(&self) -> Option<(&Placed<String>, &Placed<String>)> {
        self.key.as_ref().zip(self.value.as_ref())
    }
}

const CLASS: &Rules<Apply<Plugin>> = &[(
    "class-name",
    Applied(|to, s, _| s.line_of_text().map(|it| to.class = s.placed(it.to_owned()))),
)];
const PROPERTIES: &Rules<Child<Plugin>> = &[("property", Applied(Repeated(read_property)))];
const PROPERTY: &Rules<Apply<Pair>> = &[
    ("key", Applied(|to, s, _| s.line_of_text().map(|it| to.key = s.placed(it.to_owned())))),
    ("value", Applied(read_value)),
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

pub(super) fn read_metrics_plugin(reader: &mut Reader, element: Node, _: &mut File) {
    let Some(class) = read_class(reader, element).class else { return };
    if class.value.ends_with(PROMETHEUS) {
        let message = "the Prometheus plugin's series are built in, but /metrics needs a login; \
                       give Prometheus a viewer's in `basic_auth`, and remove the plugin";
        reader.report.warn(class.at, message);
    } else {
        reader.report.refuse(class.at, own_class(&class.value));
    }
}

pub(crate) fn own_class(name: &str) -> String {
    refuse_class(name, JAVA_CODE)
}

fn refuse_class(name: &str, why: &str) -> String {
    let short = quote(name.rsplit('.').next().unwrap_or(name));
    format!("{short} cannot be used: {why}")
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
        None if modules::is_module(&class.value) => {
            let mut module = ModuleDraft::of_class(&class, reader.report);
            for (key, value) in properties.iter().filter_map(Pair::both) {
                module.set_from_xml(key, value, reader.report);
            }
            module.add_to(&mut file.draft, class.at, reader.report);
        }
        None => reader.report.refuse(class.at, refuse_class(&class.value, JAVA_PLUGIN)),
    }
}

/// It may be a secret, so no error quotes it.
fn read_value(pair: &mut Pair, value: &Setting, report: &mut Report) -> Outcome {
    report.conceal(value.at);
    pair.value = value.placed(value.text.to_owned());
    Ok(())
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
    for (key, value) in all.iter().filter_map(Pair::both) {
        let (name, thing) = (&key.value, format!("the plugin's property {}", quote(&key.value)));
        if let Some(apply) = rules::decide(table, name, &thing, key.at, report) {
            Setting { at: value.at, ..Setting::given(name, &value.value) }.apply(apply, to, report);
        }
    }
}
