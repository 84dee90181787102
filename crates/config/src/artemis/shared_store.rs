//! `<shared-store>`, and the cluster connection by which the two brokers name each other.

use roxmltree::Node;

use super::File;
use super::clusters::{NO_CLUSTERS, read_scale_down};
use crate::FailoverRole;
use crate::diagnostics::{Report, quote};
use crate::failover::public_address;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{Fate, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::{Once, Repeated, Text};
use crate::xml::reader::{Child, Reader, start_of};

type Row = (&'static str, Fate<Child<File>>);

const NO_FORWARDING: &str = "two brokers on one store pass no messages to each other";

const ROLES: &Rules<Child<File>> = &[
    ("primary master", Applied(Once(|r, it, to| read_role(r, it, FailoverRole::Primary, to)))),
    ("backup slave", Applied(Once(|r, it, to| read_role(r, it, FailoverRole::Backup, to)))),
    ("colocated", NotYet("run the backup as a broker of its own")),
];

const ON_SHUTDOWN: Row = (
    "failover-on-shutdown",
    Applied(Text(|to, s, _| {
        s.boolean().map(|on| to.draft.failover.settings.fails_over_on_stop = on)
    })),
);
const FAILBACK_DELAY: Row = ("failback-delay", NotNeeded("Artemis ignores it too"));

const PRIMARY: &Rules<Child<File>> = &[
    ON_SHUTDOWN,
    (
        "wait-for-activation",
        Applied(Text(|to, s, _| {
            s.boolean().map(|on| to.draft.lifecycle.starts_in_background = !on)
        })),
    ),
    FAILBACK_DELAY,
];

const BACKUP: &Rules<Child<File>> = &[
    ON_SHUTDOWN,
    (
        "allow-failback",
        Applied(Text(|to, s, _| {
            s.boolean().map(|on| to.draft.failover.settings.allows_failback = on)
        })),
    ),
    (
        "restart-backup",
        Applied(Text(|to, s, _| {
            s.boolean().map(|on| to.draft.failover.settings.restarts_after_failback = on)
        })),
    ),
    ("scale-down", Applied(Once(read_scale_down))),
    FAILBACK_DELAY,
];

pub(super) const CLUSTERS: &Rules<Child<File>> = &[
    ("cluster-connection", Applied(Once(read_connection))),
    ("cluster-connection-uri", NotYet(NO_CLUSTERS)),
];

const CONNECTION_ATTRIBUTES: &Rules<Apply<File>> =
    &[("name", Applied(|_, s, _| s.line_of_text().map(drop))), ("address", NotYet(NO_CLUSTERS))];

const CONNECTION: &Rules<Child<File>> = &[
    ("connector-ref", Applied(Text(name_own))),
    ("static-connectors", Applied(Once(read_partners))),
    ("discovery-group-ref", NotYet("name the other broker in <static-connectors>")),
    (
        "address call-failover-timeout call-timeout check-period client-id confirmation-window-size
         connection-ttl forward-when-no-consumers initial-connect-attempts max-hops
         max-retry-interval message-load-balancing min-large-message-size notification-attempts
         notification-interval producer-window-size reconnect-attempts retry-interval
         retry-interval-multiplier scale-down-connector topology-scanner-attempts
         use-duplicate-detection",
        NotNeeded(NO_FORWARDING),
    ),
];

const PARTNERS_ATTRIBUTES: &Rules<Apply<File>> =
    &[("allow-direct-connections-only", NotNeeded(NO_FORWARDING))];
const PARTNERS: &Rules<Child<File>> = &[(
    "connector-ref",
    Applied(Repeated(|r, it, to| r.text(it, |name, report| name.apply(name_partner, to, report)))),
)];

pub(super) fn read(reader: &mut Reader, policy: Node, file: &mut File) {
    reader.choice(policy, ROLES, file);
}

fn read_role(reader: &mut Reader, element: Node, role: FailoverRole, file: &mut File) {
    let (draft, is_backup) = (&mut file.draft, role == FailoverRole::Backup);
    (draft.failover.settings.role, draft.failover.settings.fails_over_on_stop) = (role, false);
    draft.lifecycle.starts_in_background = is_backup;
    draft.database.lease(super::database::LEASE, |_| {});
    reader.wrapper(element, if is_backup { BACKUP } else { PRIMARY }, file);
}

fn read_connection(reader: &mut Reader, connection: Node, file: &mut File) {
    reader.attributes(connection, CONNECTION_ATTRIBUTES, file);
    reader.children_by_row(connection, CONNECTION, file);
    let (failover, at) = (&mut file.draft.failover, start_of(connection));
    match (&failover.own, &failover.partner) {
        (Some(_), Some(partner)) => {
            let notice = format!(
                "{} is taken to be the other broker on this store: Core clients are told of it, \
                 and no messages go there",
                partner.value
            );
            reader.report.notice(at, notice);
        }
        _ => (failover.own, failover.partner) = (None, None),
    }
}

fn read_partners(reader: &mut Reader, list: Node, file: &mut File) {
    reader.attributes(list, PARTNERS_ATTRIBUTES, file);
    reader.children(list, PARTNERS, file);
}

fn connector<'a>(file: &'a File, name: &Setting<'a>) -> Result<Setting<'a>, String> {
    let found = file.connectors.iter().find(|(known, _)| known == name.text);
    let unknown = || format!("no connector is named {}; add it to <connectors>", quote(name.text));
    Ok(Setting { text: &found.ok_or_else(unknown)?.1, spelling: "", ..*name })
}

fn name_own(file: &mut File, name: &Setting, _: &mut Report) -> Outcome {
    public_address(&connector(file, name)?).map(|it| file.draft.failover.own = it)
}

/// The list may name this broker too.
fn name_partner(file: &mut File, name: &Setting, _: &mut Report) -> Outcome {
    let Some(named) = public_address(&connector(file, name)?)? else { return Ok(()) };
    let failover = &mut file.draft.failover;
    if failover.own.iter().chain(&failover.partner).any(|it| it.value == named.value) {
        return Ok(());
    }
    match failover.partner.replace(named) {
        Some(_) => Err(format!("<static-connectors> names a third broker; {NO_CLUSTERS}")),
        None => Ok(()),
    }
}
