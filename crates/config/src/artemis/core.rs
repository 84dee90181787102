//! `<core>`. Its children are read in the order of the rows, wherever they stand in the file.

use std::num::NonZero;
use std::time::Duration;

use roxmltree::Node;

use super::{File, INCLUDE, acceptors, addresses, journal};
use crate::diagnostics::Report;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{NO_NETWORKS, REMOVE_IT, REMOVE_IT_IF_UNCHECKED, Rules};
use crate::setting::{Outcome, Setting};
use crate::xml::reader::Child::{Once, Text};
use crate::xml::reader::{Child, Reader, start_of};

const CHILDREN: &Rules<Child<File>> = &[
    ("name", Applied(Text(|to, s, _| to.draft.set_name(s, s.line_of_text()?)))),
    (
        "configuration-file-refresh-period",
        Applied(Text(|to, s, r| to.draft.set_reload_period(s, r))),
    ),
    ("security-enabled", Applied(Text(|to, s, _| s.boolean().map(|on| to.is_secured = on)))),
    ("security-settings", Applied(Once(security_settings))),
    (
        "populate-validated-user",
        Applied(Text(|to, s, _| s.boolean().map(|on| to.draft.broker.stamps_user_id = on))),
    ),
    (
        "persistence-enabled",
        Applied(Text(|to, s, _| s.boolean().map(|on| to.draft.persistent = on))),
    ),
    (
        "journal-directory",
        Applied(Text(|to, s, _| s.path().map(|it| to.draft.location.store = s.placed(it)))),
    ),
    (
        "paging-directory",
        Applied(Text(|to, s, _| s.path().map(|it| to.draft.spool.parent = s.placed(it)))),
    ),
    ("journal-type", Applied(Text(journal::kind))),
    ("journal-file-size", Applied(Text(|to, s, r| to.draft.journal.set_segment_size(s, r)))),
    ("journal-sync-non-transactional", Applied(Text(|to, s, r| to.draft.set_send_syncs(s, r)))),
    ("journal-sync-transactional", Applied(Text(journal::sync_commits))),
    ("journal-datasync", Applied(Text(journal::data_sync))),
    ("max-disk-usage", Applied(Text(|to, s, _| to.draft.journal.limit.set_disk_usage(s)))),
    ("min-disk-free", Applied(Text(|to, s, _| to.draft.journal.limit.set_free_size(s)))),
    (
        "global-max-size-percent-of-jvm-max-memory",
        Applied(Text(|to, s, r| to.draft.memory.set_percent(s, r))),
    ),
    ("global-max-size", Applied(Text(journal::memory_limit))),
    ("global-max-messages", Applied(Text(|to, s, r| to.draft.set_max_messages(s, r)))),
    ("thread-pool-max-size", Applied(Text(thread_pool))),
    (
        "message-expiry-scan-period",
        Applied(Text(|to, s, _| s.milliseconds().map(|ms| to.defaults.expiry_period_ms = ms))),
    ),
    (
        "address-queue-scan-period",
        Applied(Text(|to, s, r| to.draft.set_inactive_check_period(s, r))),
    ),
    (
        "id-cache-size",
        Applied(Text(|to, s, _| s.count().map(|it| to.defaults.duplicate_id_count = Some(it)))),
    ),
    (
        "persist-id-cache",
        Applied(Text(|to, s, _| s.boolean().map(|on| to.draft.broker.stores_duplicate_ids = on))),
    ),
    (
        "connection-ttl-override",
        Applied(Text(|to, s, _| {
            s.milliseconds_or_off()
                .map(|ms| to.acceptors.core.ttl_override = ms.map(Duration::from_millis))
        })),
    ),
    (
        "transaction-timeout",
        Applied(Text(|to, s, _| {
            s.period().map(|ms| to.acceptors.core.transaction_timeout = Duration::from_millis(ms))
        })),
    ),
    (
        "management-address",
        Applied(Text(|to, s, _| {
            crate::addresses::name(s).map(|it| to.draft.broker.management_address = it)
        })),
    ),
    (
        "management-notification-address",
        Applied(Text(|to, s, r| to.draft.set_notification_address(s, r))),
    ),
    ("wildcard-addresses", Applied(Once(addresses::read_wildcards))),
    (
        "wild-card-routing-enabled",
        Applied(Text(|to, s, _| {
            s.boolean().map(|on| to.model.wildcards.get_or_insert_default().routes &= on)
        })),
    ),
    ("acceptors", Applied(Once(acceptors::read))),
    ("addresses", Applied(Once(addresses::read_addresses))),
    ("queues", Applied(Once(addresses::read_queues))),
    ("address-settings", Applied(Once(addresses::read_settings))),
    ("diverts", Applied(Once(addresses::read_diverts))),
    (
        "persist-delivery-count-before-delivery reject-empty-validated-user",
        Applied(Text(|_, s, _| s.require(false, "is not supported yet"))),
    ),
    (
        "resolve-protocols create-journal-dir mqtt-subscription-persistence-enabled",
        Applied(Text(|_, s, _| s.require(true, "is not supported yet"))),
    ),
    (
        "bridges federations cluster-connections broker-connections connection-routers
         broadcast-groups discovery-groups grouping-handler",
        Applied(Once(|reader, it, _| refuse_unless_empty(reader, it, NO_NETWORKS))),
    ),
    (
        "remoting-incoming-interceptors remoting-outgoing-interceptors broker-plugins
         connector-services",
        Applied(Once(|reader, it, _| {
            refuse_unless_empty(reader, it, "it is Java code, so remove it")
        })),
    ),
    ("connectors", NotNeeded("only bridges and clusters dial them")),
    (
        "bindings-directory create-bindings-dir large-messages-directory large-message-sync",
        NotNeeded("the journal also holds the queues' definitions and the large messages"),
    ),
    (
        "journal-compact-percentage journal-compact-min-files journal-min-files journal-pool-files
         max-redelivery-records",
        NotNeeded("the journal copies sparse segments forward and reuses the others by itself"),
    ),
    (
        "journal-buffer-timeout journal-buffer-size journal-max-io journal-device-block-size
         journal-file-open-timeout log-journal-write-rate",
        NotNeeded("the journal syncs whatever has arrived during the last sync, with no timer"),
    ),
    (
        "page-sync-timeout page-max-concurrent-io read-whole-page purge-page-folders",
        NotNeeded("a backlog stays in the journal, and there are no page files"),
    ),
    (
        "scheduled-thread-pool-max-size async-connection-execution-enabled
         message-expiry-thread-priority disk-scan-period connection-ttl-check-interval
         transaction-timeout-scan-period mqtt-session-scan-interval
         mqtt-session-state-persistence-timeout",
        NotNeeded("it tunes the threads and timers of Artemis"),
    ),
    (
        "critical-analyzer critical-analyzer-timeout critical-analyzer-check-period
         critical-analyzer-policy",
        NotNeeded("/healthz on the admin port reports a broker that is stuck"),
    ),
    (
        "jmx-management-enabled jmx-domain jmx-use-broker-name memory-warning-threshold
         memory-measure-interval server-dump-interval log-delegate-factory-class-name
         message-counter-enabled message-counter-sample-period message-counter-max-day-history",
        NotNeeded("it is for the JVM and its management"),
    ),
    (
        "security-invalidation-interval authentication-cache-size authorization-cache-size
         password-codec mask-password cluster-user cluster-password management-rbac-prefix
         management-message-rbac view-permission-method-match-pattern",
        NotNeeded("nobody logs in"),
    ),
    (
        "mirror-ack-manager-queue-attempts mirror-ack-manager-page-attempts
         mirror-ack-manager-retry-delay mirror-ack-manager-warn-unacked mirror-page-transaction",
        NotNeeded("it is for mirrors"),
    ),
    ("amqp-use-core-subscription-naming", NotNeeded("subscriptions always have Core's names")),
    ("graceful-shutdown-timeout", NotNeeded("a stop does not wait for clients to leave")),
    (
        "graceful-shutdown-enabled",
        Applied(Text(|_, s, _| s.require(false, "is not supported yet"))),
    ),
    ("include", NotYet(INCLUDE)),
    ("resource-limit-settings", NotYet(REMOVE_IT_IF_UNCHECKED)),
    (
        "ha-policy store journal-retention-directory journal-retention
         journal-lock-acquisition-timeout
         node-manager-lock-directory network-check-list network-check-URL-list network-check-period
         network-check-timeout network-check-NIC network-check-ping-command
         network-check-ping6-command metrics metrics-plugin system-property-prefix
         internal-naming-prefix temporary-queue-namespace
         uuid-namespace literal-match-markers suppress-session-notifications",
        NotYet(REMOVE_IT),
    ),
];

pub(super) fn read(reader: &mut Reader, core: Node, file: &mut File) {
    reader.attributes(core, &[], file);
    reader.children_by_row(core, CHILDREN, file);
    file.draft.fit_memory(reader.report);
    let problem = "<core> has no acceptor, so no client could reach it; add \
                   <acceptor name=\"main\">tcp://localhost:61616</acceptor> in <acceptors>";
    file.draft.lacks_listener = Some((start_of(core), problem));
    if file.is_secured {
        let switch = core.children().find(|it| it.tag_name().name() == "security-enabled");
        let problem = "security is on, as it is by default, and logins are not supported yet; set \
                       <security-enabled>false</security-enabled> only if any client may connect \
                       and do anything";
        reader.report.refuse(start_of(switch.unwrap_or(core)), problem);
    }
}

fn security_settings(reader: &mut Reader, element: Node, file: &mut File) {
    if !file.is_secured {
        reader
            .report
            .notice(start_of(element), "<security-settings> is not needed: security is off");
    }
}

fn refuse_unless_empty(reader: &mut Reader, list: Node, fix: &str) {
    if list.children().any(|it| it.is_element()) {
        let name = list.tag_name().name();
        reader.report.refuse(start_of(list), format!("<{name}> is not supported yet; {fix}"));
    }
}

/// The pool's size is a bound on the threads that serve connections.
fn thread_pool(file: &mut File, size: &Setting, _: &mut Report) -> Outcome {
    let default = std::thread::available_parallelism().map_or(1, NonZero::get) / 2;
    let most = size.count_or_unlimited()?.map(|it| it.max(1) as usize);
    file.draft.io_threads = most.filter(|most| *most < default);
    Ok(())
}
