//! What each property changes in `<core>`.

use ferrymq_uri::nearest;

use super::acceptors;
use super::tree::{Element, Part, part};
use crate::addresses::WILDCARDS;
use crate::addresses::definitions::{DIVERT, QUEUE};
use crate::addresses::settings::SETTINGS;
use crate::artemis::clusters::{NO_BRIDGES, NO_CLUSTERS, NO_HA};
use crate::artemis::core::CHILDREN;
use crate::artemis::journal::NO_RETENTION;
use crate::artemis::plugins::METRICS;
use crate::artemis::user_limits::LIMITS;
use crate::diagnostics::{Report, shorten};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{self, REMOVE_IT_IF_UNCHECKED, Rules};
use crate::setting::Outcome;
use crate::xml::placeholders::Placeholders;

/// One property, of which the key's first word has been read.
pub(super) struct Change<'a> {
    pub key: &'a str,
    /// The key's further words.
    pub path: &'a [&'a str],
    pub at: usize,
    pub value: &'a Part,
    /// Whether the value is the one that takes an entry out of its list.
    pub removes: bool,
    pub placeholders: &'a Placeholders<'a>,
}

type Edit = fn(&mut Element, &Change) -> Outcome;

/// Any other key is a child of `<core>`.
const GROUPS: &Rules<Edit> = &[
    ("addressSettings addressesSettings", Applied(address_setting)),
    ("addressConfigurations", Applied(address)),
    ("acceptorConfigurations", Applied(|core, it| acceptors::edit(core, it, "acceptor"))),
    ("connectorConfigurations", Applied(|core, it| acceptors::edit(core, it, "connector"))),
    ("divertConfigurations", Applied(divert)),
    (
        "wildcardConfiguration wildCardConfiguration",
        Applied(|core, it| it.set(core.child("wildcard-addresses", it.at), it.path, WILDCARDS)),
    ),
    ("securityRoles", Applied(role)),
    ("brokerPlugins", Applied(plugin)),
    ("metricsConfiguration", Applied(metrics)),
    ("incomingInterceptorClassNames", Applied(|core, it| interceptors(core, it, "incoming"))),
    ("outgoingInterceptorClassNames", Applied(|core, it| interceptors(core, it, "outgoing"))),
    ("status", NotNeeded("it only labels a configuration for whoever wrote it")),
    ("bridgeConfigurations federationConfigurations AMQPConnections", NotYet(NO_BRIDGES)),
    (
        "clusterConfigurations broadcastGroupConfigurations discoveryGroupConfigurations
         groupingHandlerConfiguration connectionRouters",
        NotYet(NO_CLUSTERS),
    ),
    ("HAPolicyConfiguration lockCoordinatorConfigurations", NotYet(NO_HA)),
    ("storeConfiguration", Applied(store)),
    ("journalRetentionPeriod journalRetentionMaxBytes", NotYet(NO_RETENTION)),
    ("resourceLimitSettings", Applied(user_limit)),
    ("securitySettingPlugins jaasConfigs", NotYet(REMOVE_IT_IF_UNCHECKED)),
];

/// Where a property's name is not its element's in camel case.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("enabledAsyncConnectionExecution", "async-connection-execution-enabled"),
    ("addressFullMessagePolicy", "address-full-policy"),
    ("pageFullMessagePolicy", "page-full-policy"),
    ("diskFullMessagePolicy", "disk-full-policy"),
    ("redeliveryMultiplier", "redelivery-delay-multiplier"),
    ("pageCacheMaxSize", "page-max-cache-size"),
    ("filterString", "filter"),
    ("transformerConfiguration", "transformer"),
    ("jvmThread", "jvm-threads"),
];

/// `change.path` is still the whole key.
pub(super) fn apply(core: &mut Element, change: &Change, report: &mut Report) {
    let (first, path) = change.path.split_first().unwrap_or((&"", &[]));
    let outcome = if path.is_empty() && rules::row_of(GROUPS, first).is_none() {
        change.set(core, change.path, CHILDREN)
    } else {
        let edit = rules::decide(GROUPS, first, &change.thing(), change.at, report);
        edit.map_or(Ok(()), |edit| edit(core, &Change { path, ..*change }))
    };
    if let Err(problem) = outcome {
        report.refuse(change.at, problem);
    }
}

impl Change<'_> {
    fn thing(&self) -> String {
        format!("the property `{}`", shorten(self.key))
    }

    pub fn malformed(&self, expected: &str) -> String {
        let (thing, group) = (self.thing(), self.key.split('.').next().unwrap_or_default());
        format!(
            "{thing} is not known; write {group}.{expected}, with quotes around a name with dots"
        )
    }

    pub fn value(&self) -> Part {
        part(&self.value.value, self.value.at)
    }

    /// The `kind` of element that the key names in `list`, and the key's words after the name. It
    /// is made if need be, and is `None` if the property removes it.
    pub fn entry<'e>(
        &self,
        list: &'e mut Element,
        (kind, attribute): (&str, &str),
    ) -> Result<Option<(&'e mut Element, &[&str])>, String> {
        let (name, rest) = self.path.split_first().ok_or_else(|| self.malformed("NAME.SETTING"))?;
        if rest.is_empty() && self.removes {
            list.children.retain(|it| !it.has(attribute, name));
            return Ok(None);
        }
        let new = Element::new(kind, self.at).with(attribute, name);
        let entry = list.find_or(|it| it.has(attribute, name), new);
        // An export repeats each entry's name as a setting.
        Ok(Some((entry, rest)).filter(|_| rest != ["name"]))
    }

    /// Gives `element` the child of `table` that `path` names.
    fn set<T>(&self, element: &mut Element, path: &[&str], table: &Rules<T>) -> Outcome {
        let word = match path {
            [word] | [word @ "transformerConfiguration", ..] => word,
            _ => return Err(self.malformed("NAME.SETTING")),
        };
        let word = word.trim_end_matches("_AIO").trim_end_matches("_NIO");
        let other = OTHER_NAMES.iter().find(|(other, _)| *other == word).map(|(_, name)| *name);
        let is_meant = |name: &&str| name.replace('-', "").eq_ignore_ascii_case(word);
        let name = other.or_else(|| rules::names(table).find(is_meant)).ok_or_else(|| {
            let fix = match nearest(rules::names(table), word) {
                Some(name) => format!("did you mean `{}`?", camel_case(name)),
                None => "remove it, or look it up in docs/broker-xml.md".to_owned(),
            };
            format!("{} is not known; {fix}", self.thing())
        })?;
        element.set(name, self.at, self.value());
        Ok(())
    }

    fn items(&self) -> impl Iterator<Item = &str> {
        self.value.value.split(',').map(str::trim).filter(|it| !it.is_empty())
    }
}

fn camel_case(name: &str) -> String {
    let other = OTHER_NAMES.iter().find(|(_, own)| *own == name).map(|(other, _)| *other);
    let mut words = other.unwrap_or(name).split('-');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_ascii_uppercase() + &word[1..])
}

fn address_setting(core: &mut Element, change: &Change) -> Outcome {
    let list = core.child("address-settings", change.at);
    let entry = change.entry(list, ("address-setting", "match"))?;
    entry.map_or(Ok(()), |(setting, path)| change.set(setting, path, SETTINGS))
}

fn user_limit(core: &mut Element, change: &Change) -> Outcome {
    let list = core.child("resource-limit-settings", change.at);
    let entry = change.entry(list, ("resource-limit-setting", "match"))?;
    entry.map_or(Ok(()), |(setting, path)| change.set(setting, path, LIMITS))
}

fn store(core: &mut Element, change: &Change) -> Outcome {
    let store = core.child("store", change.at);
    let is_file = change.path.is_empty() && change.value.value.trim() == "FILE";
    let kind = if is_file { "file-store" } else { "database-store" };
    store.children.retain(|it| it.name.value == kind);
    let store = store.child(kind, change.at);
    match change.path {
        [] if is_file || change.value.value.trim() == "DATABASE" => Ok(()),
        ["dataSourceProperties", key] => {
            let list = store.child("data-source-properties", change.at);
            list.children.retain(|it| !it.has("key", key));
            let property = Element::new("data-source-property", change.at).with("key", key);
            list.children.push(property.with("value", &change.value.value));
            Ok(())
        }
        [word] => change.set(
            store,
            &[word.trim_end_matches("Millis")],
            crate::artemis::database::CHILDREN,
        ),
        _ => Err(change.malformed("SETTING")),
    }
}

fn divert(core: &mut Element, change: &Change) -> Outcome {
    let entry = change.entry(core.child("diverts", change.at), ("divert", "name"))?;
    entry.map_or(Ok(()), |(divert, path)| change.set(divert, path, DIVERT))
}

/// A new queue stands in the address itself, and moves to the list of its routing type.
fn address(core: &mut Element, change: &Change) -> Outcome {
    let list = core.child("addresses", change.at);
    let Some((address, path)) = change.entry(list, ("address", "name"))? else { return Ok(()) };
    match path {
        ["routingTypes"] => {
            let types: Vec<_> =
                change.items().map(|it| routing_type(it, change)).collect::<Result<_, _>>()?;
            address.children.retain(|it| !it.children.is_empty() || it.name.value == "queue");
            types.into_iter().for_each(|name| _ = address.child(name, change.at));
            Ok(())
        }
        ["queueConfigs" | "queueConfigurations", path @ ..] => {
            queue(address, &Change { path, ..*change })
        }
        _ => Err(change.malformed("NAME.routingTypes or NAME.queueConfigs.QUEUE.SETTING")),
    }
}

fn queue(address: &mut Element, change: &Change) -> Outcome {
    let name = change.path.first().copied().unwrap_or_default();
    let holds = |list: &Element| list.children.iter().any(|it| it.has("name", name));
    let list = match address.children.iter().position(holds) {
        Some(index) => &mut address.children[index],
        None => &mut *address,
    };
    let Some((queue, path)) = change.entry(list, ("queue", "name"))? else { return Ok(()) };
    change.set(queue, path, QUEUE)
}

/// Puts each queue that the properties have added into the list of its routing type.
pub(super) fn sort_queues(core: &mut Element, added: impl Fn(&Element) -> bool) {
    let lists = core.children.iter_mut().filter(|it| it.name.value == "addresses");
    for address in lists.flat_map(|list| &mut list.children) {
        let is_new = |it: &mut Element| it.name.value == "queue" && added(it);
        for queue in Vec::from_iter(address.children.extract_if(.., is_new)) {
            let is_anycast = |it: &Element| {
                it.name.value == "routing-type" && it.whole_text().eq_ignore_ascii_case("anycast")
            };
            let list = if queue.children.iter().any(is_anycast) { "anycast" } else { "multicast" };
            address.child(list, queue.name.at).children.push(queue);
        }
    }
}

fn routing_type(word: &str, change: &Change) -> Result<&'static str, String> {
    let known = ["anycast", "multicast"].into_iter().find(|it| it.eq_ignore_ascii_case(word));
    known.ok_or_else(|| format!("{} names another type; list ANYCAST or MULTICAST", change.thing()))
}

fn role(core: &mut Element, change: &Change) -> Outcome {
    let list = core.child("security-settings", change.at);
    let Some((setting, path)) = change.entry(list, ("security-setting", "match"))? else {
        return Ok(());
    };
    let [role, kind] = path else { return Err(change.malformed("MATCH.ROLE.PERMISSION")) };
    let is_granted = ferrymq_uri::Value { name: kind, text: &change.value.value }.boolean()?;
    for permission in setting.children.iter_mut().filter(|it| it.has("type", kind)) {
        for (_, roles) in permission.attributes.iter_mut().filter(|it| it.0.value == "roles") {
            let others = roles.value.split(',').filter(|it| it.trim() != *role);
            roles.value = Vec::from_iter(others).join(",");
        }
    }
    setting.children.retain(|it| !it.has("roles", ""));
    let permission = Element::new("permission", change.at).with("type", kind).with("roles", role);
    setting.children.extend(is_granted.then_some(permission));
    Ok(())
}

/// `brokerPlugins."CLASS.class".init=KEY=VALUE,…`
fn plugin(core: &mut Element, change: &Change) -> Outcome {
    let [class, "init"] = change.path else { return Err(change.malformed("\"CLASS.class\".init")) };
    let class = class.trim_end_matches(".class");
    let mut plugin = Element::new("broker-plugin", change.at).with("class-name", class);
    for (key, value) in change.items().map(|it| it.split_once('=').unwrap_or((it, ""))) {
        plugin
            .children
            .push(Element::new("property", change.at).with("key", key).with("value", value));
    }
    core.child("broker-plugins", change.at).children.push(plugin);
    Ok(())
}

fn metrics(core: &mut Element, change: &Change) -> Outcome {
    let metrics = core.child("metrics", change.at);
    match change.path {
        ["plugin"] => {
            let class = change.value.value.trim().trim_end_matches(".class");
            metrics.children.retain(|it| it.name.value != "plugin");
            metrics.children.push(Element::new("plugin", change.at).with("class-name", class));
            Ok(())
        }
        // It hands its own properties to the plugin, which gets its fate by its class.
        ["plugin", "init"] => Ok(()),
        path => change.set(metrics, path, METRICS),
    }
}

fn interceptors(core: &mut Element, change: &Change, direction: &str) -> Outcome {
    let list = core.child(&format!("remoting-{direction}-interceptors"), change.at);
    let named = |class| Element {
        text: vec![part(class, change.value.at)],
        ..Element::new("class-name", change.at)
    };
    list.children = change.items().map(named).collect();
    Ok(())
}
