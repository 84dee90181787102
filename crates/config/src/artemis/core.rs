//! `<core>`. Its children are read in the order of the rows, wherever they stand in the file.

use std::num::NonZero;
use std::time::Duration;

use roxmltree::Node;

use super::clusters::{self, NO_CLUSTERS, NO_HA};
use super::{File, acceptors, addresses, journal, plugins, security};
use crate::diagnostics::Report;
use crate::quantities::MAX_MILLISECONDS;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::{Outcome, Setting};
use crate::xml::reader::Child::{Once, Text};
use crate::xml::reader::{Child, Reader, start_of};

pub(super) const CHILDREN: &Rules<Child<File>> = &[
    ("name", Applied(Text(|to, s, _| to.draft.set_name(s, s.line_of_text()?)))),
    (
        "configuration-file-refresh-period",
        Applied(Text(|to, s, r| to.draft.set_reload_period(s, r))),
    ),
    ("security-enabled", Applied(Text(|to, s, _| s.boolean().map(|on| to.is_secured = on)))),
    ("mask-password", Applied(Once(acceptors::read_mask_switch))),
    ("password-codec", Applied(Once(acceptors::read_codec))),
    ("security-settings", Applied(Once(security::read))),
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
    ("journal-compact-percentage", Applied(Text(journal::compact_percent))),
    ("journal-compact-min-files", Applied(Text(journal::compact_min_files))),
    ("journal-min-files", Applied(Text(journal::min_files))),
    ("journal-pool-files", Applied(Text(journal::pool_files))),
    ("journal-retention-directory", Applied(Once(journal::read_retention))),
    ("store", Applied(Once(journal::read_store))),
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
        "persist-delivery-count-before-delivery reject-empty-validated-user management-message-rbac",
        Applied(Text(|_, s, _| s.require(false, "is not supported yet"))),
    ),
    (
        "resolve-protocols create-journal-dir mqtt-subscription-persistence-enabled",
        Applied(Text(|_, s, _| s.require(true, "is not supported yet"))),
    ),
    ("connectors", Applied(Once(clusters::read_connectors))),
    ("ha-policy", Applied(Once(clusters::read_ha_policy))),
    (
        "bridges federations cluster-connections broker-connections connection-routers
         broker-balancers broadcast-groups discovery-groups lock-coordinators",
        Applied(Once(clusters::read_list)),
    ),
    ("network-check-list network-check-URL-list", Applied(Text(|_, s, _| unset(s, NO_HA)))),
    ("broker-plugins", Applied(Once(plugins::read_plugins))),
    ("metrics", Applied(Once(plugins::read_metrics))),
    ("metrics-plugin", Applied(Once(plugins::read_metrics_plugin))),
    (
        "remoting-incoming-interceptors remoting-outgoing-interceptors",
        Applied(Once(plugins::read_interceptors)),
    ),
    ("connector-services", Applied(Once(plugins::read_services))),
    ("resource-limit-settings", Applied(Once(super::user_limits::read))),
    ("graceful-shutdown-enabled", Applied(Text(graceful_shutdown))),
    ("graceful-shutdown-timeout", Applied(Text(graceful_timeout))),
    ("critical-analyzer", Applied(Text(|to, s, r| to.draft.lifecycle.switch_watchdog(s, r)))),
    (
        "critical-analyzer-timeout",
        Applied(Text(|to, s, r| to.draft.lifecycle.set_stuck_timeout(s, r))),
    ),
    (
        "critical-analyzer-check-period",
        Applied(Text(|to, s, r| to.draft.lifecycle.set_stuck_period(s, r))),
    ),
    ("critical-analyzer-policy", Applied(Text(|to, s, r| to.draft.lifecycle.set_when_stuck(s, r)))),
    // It has been heeded before the file is read.
    ("system-property-prefix", Applied(Text(|_, s, _| s.line_of_text().map(drop)))),
    ("internal-naming-prefix", Applied(Text(internal_prefix))),
    (
        "temporary-queue-namespace uuid-namespace literal-match-markers",
        Applied(Text(|_, s, _| unset(s, REMOVE_IT))),
    ),
    (
        "message-counter-enabled",
        Applied(Text(|_, s, r| warn_if(s, true, "queues are always counted, with no history", r))),
    ),
    (
        "log-journal-write-rate",
        Applied(Text(|_, s, r| warn_if(s, true, "the journal's rate is not logged", r))),
    ),
    (
        "suppress-session-notifications",
        Applied(Text(|_, s, r| warn_if(s, false, "sessions send no notifications", r))),
    ),
    (
        "amqp-use-core-subscription-naming",
        Applied(Text(|_, s, r| warn_if(s, false, "subscriptions always have Core's names", r))),
    ),
    (
        "bindings-directory create-bindings-dir large-messages-directory large-message-sync",
        NotNeeded("the journal also holds the queues' definitions and the large messages"),
    ),
    ("max-redelivery-records", NotNeeded("the journal drops old delivery counts by itself")),
    (
        "journal-lock-monitor-timeout journal-lock-monitor-max-retries",
        NotNeeded("nothing is confirmed while the lock is in doubt"),
    ),
    (
        "journal-buffer-timeout journal-buffer-size journal-max-io journal-device-block-size
         journal-file-open-timeout",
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
        "jmx-management-enabled jmx-notification-enabled jmx-domain jmx-use-broker-name
         memory-warning-threshold memory-measure-interval server-dump-interval
         log-delegate-factory-class-name",
        NotNeeded("it is for the JVM and its management"),
    ),
    (
        "message-counter-sample-period message-counter-max-day-history",
        NotNeeded("it only tunes what `message-counter-enabled` turns on"),
    ),
    (
        "network-check-period network-check-timeout network-check-NIC network-check-ping-command
         network-check-ping6-command",
        NotNeeded("no host is listed for a network check"),
    ),
    ("perf-blast-pages run-sync-speed-test", NotNeeded("it served the developers of Artemis 1")),
    (
        "security-invalidation-interval authentication-cache-size authorization-cache-size",
        NotNeeded("a change to users or rights takes effect at once"),
    ),
    ("cluster-user cluster-password", NotNeeded("there is no cluster, so that user cannot log in")),
    (
        "management-rbac-prefix view-permission-method-match-pattern",
        NotNeeded("the right `manage` decides who may manage the broker"),
    ),
    (
        "mirror-ack-manager-queue-attempts mirror-ack-manager-page-attempts
         mirror-ack-manager-retry-delay mirror-ack-manager-warn-unacked mirror-page-transaction",
        NotNeeded("it is for mirrors"),
    ),
    ("grouping-handler", NotYet(NO_CLUSTERS)),
    (
        "journal-lock-acquisition-timeout",
        Applied(Text(|to, s, r| to.draft.failover.set_max_wait(s, r))),
    ),
    ("node-manager-lock-directory", NotYet("remove it; the lock is in the journal's directory")),
];

pub(super) fn read(reader: &mut Reader, core: Node, file: &mut File) {
    reader.attributes(core, &[], file);
    reader.children_by_row(core, CHILDREN, file);
    file.draft.fit_memory(reader.report);
    let warning = "<core> has no acceptor, so the broker listens only on tcp://localhost:61616; \
                   add an <acceptor> in <acceptors> for other machines to reach it";
    file.draft.lacks_listener = Some((crate::Verdict::Warning, start_of(core), warning));
    if file.is_secured {
        let switch = core.children().find(|it| it.tag_name().name() == "security-enabled");
        security::read_login(reader, start_of(switch.unwrap_or(core)), file);
    }
}

fn internal_prefix(_: &mut File, prefix: &Setting, _: &mut Report) -> Outcome {
    let refusal =
        || prefix.invalid("is not supported yet; write $.artemis.internal., or remove it");
    (prefix.text == "$.artemis.internal.").then_some(()).ok_or_else(refusal)
}

/// For a setting that does nothing while it is empty.
fn unset(setting: &Setting, fix: &str) -> Outcome {
    match setting.text.is_empty() {
        true => Ok(()),
        false => Err(format!("<{}> in <core> is not supported yet; {fix}", setting.name)),
    }
}

/// For a switch whose other position only whoever watches the broker would miss.
fn warn_if(switch: &Setting, position: bool, fact: &str, report: &mut Report) -> Outcome {
    if switch.boolean()? == position {
        let name = switch.name;
        report.warn(switch.at, format!("`{name}` is {position}, which has no effect yet: {fact}"));
    }
    Ok(())
}

fn graceful_shutdown(file: &mut File, switch: &Setting, _: &mut Report) -> Outcome {
    let wait_ms = if switch.boolean()? { MAX_MILLISECONDS } else { 0 };
    file.draft.lifecycle.shutdown_wait_ms = wait_ms;
    Ok(())
}

/// Follows the switch.
fn graceful_timeout(file: &mut File, time: &Setting, report: &mut Report) -> Outcome {
    if file.draft.lifecycle.shutdown_wait_ms > 0 {
        return file.draft.lifecycle.set_shutdown_wait(time, report);
    }
    time.milliseconds().map(|_| time.not_needed("`graceful-shutdown-enabled` is false", report))
}

/// The pool's size is a bound on the threads that serve connections.
fn thread_pool(file: &mut File, size: &Setting, _: &mut Report) -> Outcome {
    let default = std::thread::available_parallelism().map_or(1, NonZero::get) / 2;
    let most = size.count_or_unlimited()?.map(|it| it.max(1) as usize);
    file.draft.io_threads = most.filter(|most| *most < default);
    Ok(())
}
