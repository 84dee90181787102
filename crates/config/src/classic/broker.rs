//! `<broker>`.

use roxmltree::Node;

use super::rows::{self, NETWORKS, NO_JMX, REPLICATION, THREADS};
use super::{
    connectors, destinations, interceptors, kahadb, plugins, policy, services, ssl, system_usage,
};
use crate::diagnostics::{Report, quote};
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{NO_NETWORKS, REMOVE_IT, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, has_child, spring_id, start_of};

const URIS: &str = "transportConnectorURIs";

pub(super) const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    ("brokerName", Applied(broker_name)),
    (
        "dataDirectory dataDirectoryFile",
        Applied(|to, s, _| s.path().map(|path| to.location.data = s.placed(path))),
    ),
    ("persistent", Applied(|to, s, _| s.boolean().map(|on| to.persistent = on))),
    (
        "deleteAllMessagesOnStartup",
        Applied(|to, s, _| s.boolean().map(|on| to.journal.delete_all_on_start = on)),
    ),
    ("tmpDataDirectory", Applied(temporary_directory)),
    ("adjustUsageLimits", Applied(|to, s, _| s.boolean().map(|on| to.fitter.lowers = on))),
    ("useVirtualTopics", Applied(|to, s, _| s.switch().map(|on| to.switches.virtual_topics = on))),
    ("useMirroredQueues", Applied(|to, s, _| s.switch().map(|on| to.switches.mirrors = on))),
    (
        "useTempMirroredQueues",
        Applied(|to, s, _| s.switch().map(|on| to.switches.temporary_mirrors = on)),
    ),
    ("populateJMSXUserID", Applied(|to, s, _| s.boolean().map(|on| to.broker.stamps_user_id = on))),
    ("advisorySupport", Applied(|to, s, _| s.boolean().map(|on| to.broker.has_advisories = on))),
    ("anonymousProducerAdvisorySupport", Applied(Draft::set_anonymous_advisories)),
    ("schedulerSupport", Applied(|to, s, _| s.boolean().map(|on| to.broker.has_scheduler = on))),
    ("maxSchedulerRepeatAllowed", Applied(Draft::set_max_repeats)),
    ("schedulerDirectory schedulerDirectoryFile", Applied(scheduler_directory)),
    ("schedulePeriodForDestinationPurge", Applied(Draft::set_inactive_check_period)),
    ("offlineDurableSubscriberTimeout", Applied(Draft::set_offline_timeout)),
    ("offlineDurableSubscriberTaskSchedule", Applied(Draft::set_offline_check_period)),
    ("useJmx", Applied(use_jmx)),
    (
        "useVirtualDestSubs useVirtualDestSubsOnCreation useLocalHostBrokerName
         rejectDurableConsumers allowTempAutoCreationOnSend cacheTempDestinations
         splitSystemUsageForProducersConsumers",
        Applied(|_, s, _| s.require(false, "is not supported yet")),
    ),
    ("rollbackOnlyOnAsyncException", Applied(|_, s, _| s.require(true, "is not supported yet"))),
    ("maxUncommittedCount", Applied(|_, s, _| rows::only(s, "0"))),
    spring_id(),
    ("transportConnectorURIs", Applied(connectors::add_uris)),
    (
        "startAsync",
        Applied(|to, s, _| s.boolean().map(|on| to.lifecycle.starts_in_background = on)),
    ),
    (
        "useShutdownHook",
        Applied(|to, s, _| s.boolean().map(|on| to.lifecycle.stops_on_signal = on)),
    ),
    (
        "systemExitOnShutdown",
        Applied(|to, s, _| s.boolean().map(|on| to.lifecycle.exit_code = on.then_some(0))),
    ),
    ("systemExitOnShutdownExitCode", Applied(exit_code)),
    (
        "start useLoggingForShutdownErrors destroyApplicationContextOnStop
         destroyApplicationContextOnShutdown",
        NotNeeded("there is no Spring context to start or stop with the broker"),
    ),
    (
        "dedicatedTaskRunner virtualThreadTaskRunner taskRunnerPriority persistenceThreadPriority",
        NotNeeded(THREADS),
    ),
    ("brokerObjectName mbeanInvocationTimeout populateUserNameInMBeans", NotNeeded(NO_JMX)),
    ("storeOpenWireVersion", NotNeeded("the journal has its own format")),
    (
        "maxPurgedDestinationsPerSweep",
        NotNeeded("it tunes how long ActiveMQ locks its destinations"),
    ),
    ("useAuthenticatedPrincipalForJMSXUserID", NotNeeded("a user's name is the only principal")),
    ("enableStatistics", NotNeeded("counters are always kept")),
    ("keepDurableSubsActive", NotNeeded("it tunes what ActiveMQ keeps in memory")),
    (
        "enableMessageExpirationOnActiveDurableSubs",
        NotNeeded("messages expire whether their subscriber is online or not"),
    ),
    ("timeBeforePurgeTempDestinations", NotNeeded("`cacheTempDestinations` is false")),
    (
        "consumerSystemUsagePortion producerSystemUsagePortion",
        NotNeeded("`splitSystemUsageForProducersConsumers` is false"),
    ),
    (
        "diskUsageCheckRegrowThreshold schedulePeriodForDiskUsageCheck",
        NotNeeded("a disk that fills holds producers back until it has room again"),
    ),
    (
        "restartAllowed",
        Applied(|to, s, _| s.boolean().map(|on| to.failover.settings.restarts = on)),
    ),
    ("clustered monitorConnectionSplits networkConnectorStartAsync", NotNeeded(NO_NETWORKS)),
    (
        "passiveSlave shutdownOnMasterFailure shutdownOnSlaveFailure supportFailOver waitForSlave
         waitForSlaveTimeout",
        NotNeeded("it is left over from a kind of replication that ActiveMQ has dropped"),
    ),
    ("brokerId networkConnectorURIs", NotYet(NETWORKS)),
    ("masterConnectorURI", NotYet(REPLICATION)),
    ("maxInflatedDataSize", NotYet("remove it; wireFormat.maxFrameSize limits what is received")),
    ("vmConnectorURI", NotYet("remove it, or add a connector with that URI")),
    rows::wiring("adminView brokerContext startException"),
    rows::elements(
        "consumerSystemUsage destinationFactory destinationInterceptors destinationPolicy
         destinations ioExceptionHandler jobSchedulerStore managementContext
         messageAuthorizationPolicy networkConnectors persistenceAdapter persistenceFactory
         persistenceTaskRunnerFactory plugins producerSystemUsage regionBroker sslContext
         systemUsage taskRunnerFactory tempDataStore transportConnectors",
    ),
];

/// They are read in this order, wherever they stand: limits depend on the store, and policies on
/// the limits.
const CHILDREN: &Rules<Child> = &[
    ("persistenceAdapter", Applied(Once(kahadb::read_adapter))),
    ("persistenceFactory", Applied(Once(super::jdbc::read_factory))),
    ("tempDataStore", Applied(Once(kahadb::read_temporary_store))),
    ("systemUsage", Applied(Once(system_usage::read))),
    ("transportConnectors", Applied(Repeated(connectors::read_list))),
    ("destinationPolicy", Applied(Once(policy::read))),
    ("destinations", Applied(Repeated(destinations::read_list))),
    ("destinationInterceptors", Applied(Once(interceptors::read))),
    ("plugins", Applied(Once(plugins::read))),
    ("sslContext", Applied(Once(ssl::read))),
    ("transportConnectorURIs", Applied(Once(connectors::read_uris))),
    ("shutdownHooks", Applied(Once(|r, it, to| r.wrapper(it, services::SHUTDOWN_HOOKS, to)))),
    (
        "managementContext",
        Applied(Once(|r, it, to| r.wrapper(it, services::MANAGEMENT_CONTEXTS, to))),
    ),
    ("ioExceptionHandler", Applied(Once(|r, it, to| r.wrapper(it, services::ERROR_HANDLERS, to)))),
    (
        "networkConnectors",
        Applied(Once(|r, it, to| r.wrapper(it, services::NETWORK_CONNECTORS, to))),
    ),
    ("jmsBridgeConnectors", Applied(Once(|r, it, to| r.wrapper(it, services::JMS_BRIDGES, to)))),
    ("proxyConnectors", Applied(Once(|r, it, to| r.wrapper(it, services::PROXIES, to)))),
    ("services", Applied(Once(|r, it, to| r.wrapper(it, services::SERVICES, to)))),
    ("persistenceTaskRunnerFactory taskRunnerFactory", NotNeeded(THREADS)),
    ("brokerObjectName", NotNeeded(NO_JMX)),
    ("networkConnectorURIs", NotYet(NETWORKS)),
    ("consumerSystemUsage jobSchedulerStore producerSystemUsage", NotYet(REMOVE_IT)),
    rows::wiring("adminView brokerContext startException"),
    rows::java("destinationFactory messageAuthorizationPolicy regionBroker"),
];

pub(super) fn read(reader: &mut Reader, broker: Node, draft: &mut Draft) {
    reader.attributes(broker, ATTRIBUTES, draft);
    draft.broker.routing = interceptors::defaults(&draft.switches);
    reader.children_by_row(broker, CHILDREN, draft);
    draft.tls.shared.fall_back_on(&ssl::of_system(&reader.placeholders));
    interceptors::check_switches(broker, draft, reader.report);
    let mut lists = broker.children().filter(|n| n.tag_name().name() == "transportConnectors");
    let has_uris = broker.has_attribute(URIS) || has_child(broker, URIS);
    if !has_uris && !lists.any(|list| list.has_children()) {
        let problem = "<broker> has no connector, so no client could reach it; add \
                       <transportConnector uri=\"tcp://localhost:61616\"/> in \
                       <transportConnectors>, or fill it in if the file is a template";
        draft.lacks_listener = Some((crate::Verdict::Refused, start_of(broker), problem));
    }
}

/// Follows the switch.
fn exit_code(draft: &mut Draft, setting: &Setting, report: &mut Report) -> Outcome {
    let given = setting.integer(0..=u8::MAX)?;
    match &mut draft.lifecycle.exit_code {
        Some(code) => *code = given,
        None => setting.not_needed("`systemExitOnShutdown` is false", report),
    }
    Ok(())
}

/// Replaces the characters that Classic does, since the name is part of the store's path.
fn broker_name(draft: &mut Draft, setting: &Setting, report: &mut Report) -> Result<(), String> {
    let given = setting.line_of_text()?;
    let name = given.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-:".contains(c), "_");
    if name != given {
        let notice = format!("`brokerName` becomes {}, as it does in ActiveMQ", quote(&name));
        report.notice(setting.at, notice);
    }
    draft.set_name(setting, &name)
}

pub(super) fn temporary_directory(
    draft: &mut Draft,
    setting: &Setting,
    report: &mut Report,
) -> Outcome {
    draft.spool.parent = setting.placed(setting.without_file_scheme().path()?);
    if !draft.persistent {
        setting.not_needed("`persistent` is false", report);
    }
    Ok(())
}

/// It is only searched for what ActiveMQ has left there.
fn scheduler_directory(draft: &mut Draft, setting: &Setting, report: &mut Report) -> Outcome {
    draft.location.unused.extend(setting.placed(setting.path()?));
    setting.not_needed("scheduled messages are kept with all others", report);
    Ok(())
}

fn use_jmx(_: &mut Draft, setting: &Setting, report: &mut Report) -> Result<(), String> {
    if setting.boolean()? {
        report.notice(setting.at, format!("`useJmx` on <broker> is not needed: {NO_JMX}"));
    }
    Ok(())
}
