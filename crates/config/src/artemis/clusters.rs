//! What joins a broker to others. An empty list, or a policy without a backup, joins it to none.

use ferrymq_uri::{Composite, Uri};
use roxmltree::Node;

use super::{File, shared_store};
use crate::FailoverRole;
use crate::diagnostics::{Report, quote};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::Rules;
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::{Once, Repeated, Text};
use crate::xml::reader::{Child, Reader, start_of};

pub(super) const NO_HA: &str = "high availability is built only for a <shared-store>, so use that, or remove it if this broker may run alone";
pub(super) const NO_CLUSTERS: &str =
    "clusters are still to be built, so remove it only if this broker may run alone";
pub(super) const NO_BRIDGES: &str = "bridges, federation and mirrors are still to be built, so remove it only \
                          if its messages may stay on this broker";

const BRIDGES: &Rules<Child<File>> = &[("bridge", NotYet(NO_BRIDGES))];
const FEDERATIONS: &Rules<Child<File>> = &[("federation", NotYet(NO_BRIDGES))];
const DOWNSTREAM: &Rules<Apply<File>> =
    &[("downstream-authorization", NotNeeded("no broker can federate with this one"))];
const BROKER_CONNECTIONS: &Rules<Child<File>> = &[("amqp-connection", NotYet(NO_BRIDGES))];
const CLUSTERS: &Rules<Child<File>> =
    &[("cluster-connection cluster-connection-uri", NotYet(NO_CLUSTERS))];
const ROUTERS: &Rules<Child<File>> = &[("connection-router broker-balancer", NotYet(NO_CLUSTERS))];
const BROADCAST_GROUPS: &Rules<Child<File>> = &[("broadcast-group", NotYet(NO_CLUSTERS))];
const DISCOVERY_GROUPS: &Rules<Child<File>> = &[("discovery-group", NotYet(NO_CLUSTERS))];
const LOCK_COORDINATORS: &Rules<Child<File>> = &[("lock-coordinator", NotYet(NO_HA))];

const HA_POLICY: &Rules<Child<File>> = &[
    ("primary-only live-only", Applied(Once(|reader, it, to| reader.wrapper(it, ALONE, to)))),
    ("shared-store", Applied(Once(shared_store::read))),
    ("replication", NotYet(NO_HA)),
];
const ALONE: &Rules<Child<File>> = &[("scale-down", Applied(Once(read_scale_down)))];
const SCALE_DOWN: &Rules<Child<bool>> = &[
    ("enabled", Applied(Text(|to, s, _| s.boolean().map(|on| *to = on)))),
    (
        "group-name discovery-group-ref connectors commit-interval",
        NotNeeded("it counts only while scaling down is enabled"),
    ),
];

/// The name and the URI of each.
pub(super) type Connectors = Vec<(String, String)>;

const CONNECTORS: &Rules<Child<Connectors>> = &[("connector", Applied(Repeated(read_connector)))];
const CONNECTOR: &Rules<Apply<Connectors>> = &[
    ("name", Applied(name_connector)),
    ("lock-coordinator", NotNeeded("Artemis heeds it only on an acceptor")),
];

pub(super) fn read_list(reader: &mut Reader, list: Node, file: &mut File) {
    let name = list.tag_name().name();
    let entries = match name {
        "bridges" => BRIDGES,
        "federations" => FEDERATIONS,
        "broker-connections" => BROKER_CONNECTIONS,
        "cluster-connections" if file.draft.failover.settings.role != FailoverRole::Peer => {
            shared_store::CLUSTERS
        }
        "cluster-connections" => CLUSTERS,
        "broadcast-groups" => BROADCAST_GROUPS,
        "discovery-groups" => DISCOVERY_GROUPS,
        "lock-coordinators" => LOCK_COORDINATORS,
        _ => ROUTERS,
    };
    reader.attributes(list, if name == "federations" { DOWNSTREAM } else { &[] }, file);
    reader.children(list, entries, file);
    for stack in list.descendants().filter(|it| it.tag_name().name() == "jgroups-file") {
        let problem = "<jgroups-file> needs JGroups, a Java library that FerryMQ cannot run; \
                       remove its group";
        reader.report.refuse(start_of(stack), problem);
    }
}

pub(super) fn read_ha_policy(reader: &mut Reader, policy: Node, file: &mut File) {
    reader.wrapper(policy, HA_POLICY, file);
}

pub(super) fn read_scale_down(reader: &mut Reader, element: Node, _: &mut File) {
    let mut is_enabled = true;
    reader.wrapper(element, SCALE_DOWN, &mut is_enabled);
    if is_enabled {
        let problem = format!("<scale-down> is not supported yet; {NO_BRIDGES}");
        reader.report.refuse(start_of(element), problem);
    }
}

/// Only the cluster connection of a shared store makes use of them.
pub(super) fn read_connectors(reader: &mut Reader, list: Node, file: &mut File) {
    reader.wrapper(list, CONNECTORS, &mut file.connectors);
    let is_user = |it: Node| it.tag_name().name() == "cluster-connection";
    if !file.connectors.is_empty() && !list.document().descendants().any(is_user) {
        let notice = "<connectors> is not needed: only clusters, bridges and federation use them";
        reader.report.notice(start_of(list), notice);
    }
}

fn read_connector(reader: &mut Reader, connector: Node, names: &mut Connectors) {
    reader.require(connector, &["name"], "NAME");
    reader.attributes(connector, CONNECTOR, names);
    reader.text(connector, |uri, report| {
        uri.apply(check_connector, &mut (), report);
        names.last_mut().into_iter().for_each(|(_, text)| uri.text.clone_into(text));
    });
}

fn name_connector(names: &mut Connectors, name: &Setting, report: &mut Report) -> Outcome {
    let text = name.line_of_text()?.to_owned();
    if names.iter().any(|(known, _)| *known == text) {
        report.warn(name.at, format!("two connectors are named {}; rename one", quote(&text)));
    }
    names.push((text, String::new()));
    Ok(())
}

/// The options are the dialling client's. Several addresses stand in parentheses, or after a `#`.
fn check_connector(_: &mut (), uri: &Setting, _: &mut Report) -> Outcome {
    let invalid = |cause: &dyn ToString| format!("<connector> is not valid: {}", cause.to_string());
    let members = match uri.text.starts_with('(') {
        true => Composite::parse(&format!("list:{}", uri.text)).map_err(|it| invalid(&it))?.members,
        false => uri.text.split('#').take(1).map(str::to_owned).collect(),
    };
    members.iter().try_for_each(|member| {
        let Uri { scheme, location, .. } = Uri::parse(member).map_err(|it| invalid(&it))?;
        match scheme.as_str() {
            "tcp" => {
                let address = location.trim_end_matches('/').parse::<ferrymq_uri::Address>();
                address.map(drop).map_err(|it| invalid(&it))
            }
            "vm" => Ok(()),
            _ => Err(invalid(&"its scheme is neither tcp nor vm; write tcp://HOST:PORT")),
        }
    })
}
