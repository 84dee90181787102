//! `<broker>`.

use roxmltree::Node;

use super::reader::Child::{Once, Repeated};
use super::reader::{Child, Reader, has_child, spring_id, start_of};
use super::{connectors, destinations, interceptors, kahadb, plugins, policy, system_usage};
use crate::diagnostics::{Report, quote};
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, REMOVE_IT_IF_UNCHECKED, Rules};
use crate::setting::{Apply, Outcome, Setting};

const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    ("brokerName", Applied(broker_name)),
    ("dataDirectory", Applied(|to, s, _| s.path().map(|path| to.location.data = s.placed(path)))),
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
    ("schedulerDirectory", Applied(scheduler_directory)),
    ("schedulePeriodForDestinationPurge", Applied(Draft::set_inactive_check_period)),
    ("offlineDurableSubscriberTimeout", Applied(Draft::set_offline_timeout)),
    ("offlineDurableSubscriberTaskSchedule", Applied(Draft::set_offline_check_period)),
    ("useJmx", Applied(use_jmx)),
    (
        "useVirtualDestSubs useVirtualDestSubsOnCreation useLocalHostBrokerName
         rejectDurableConsumers",
        Applied(|_, s, _| s.require(false, "is not supported yet")),
    ),
    spring_id(),
    (
        "start startAsync useShutdownHook useLoggingForShutdownErrors systemExitOnShutdown
         destroyApplicationContextOnStop destroyApplicationContextOnShutdown",
        NotNeeded("the broker starts and stops with its process"),
    ),
    (
        "dedicatedTaskRunner virtualThreadTaskRunner taskRunnerPriority persistenceThreadPriority",
        NotNeeded("it tunes the JVM's threads"),
    ),
    (
        "brokerObjectName mbeanInvocationTimeout populateUserNameInMBeans",
        NotNeeded("FerryMQ has no JMX"),
    ),
    ("storeOpenWireVersion", NotNeeded("the journal has its own format")),
    (
        "maxPurgedDestinationsPerSweep",
        NotNeeded("it tunes how long ActiveMQ locks its destinations"),
    ),
    ("useAuthenticatedPrincipalForJMSXUserID", NotNeeded("a user's name is the only principal")),
    ("schedulerDirectoryFile", NotYet("use schedulerDirectory")),
    (
        "destinationInterceptors plugins systemUsage",
        NotYet("write it as an element inside <broker>"),
    ),
    ("dataDirectoryFile", NotYet("use dataDirectory")),
    ("persistenceAdapter", NotYet("put <kahaDB> in a <persistenceAdapter> element")),
    ("transportConnectorURIs", NotYet("use <transportConnectors>")),
    (
        "allowTempAutoCreationOnSend brokerId cacheTempDestinations
         consumerSystemUsagePortion diskUsageCheckRegrowThreshold
         enableMessageExpirationOnActiveDurableSubs enableStatistics keepDurableSubsActive
         maxInflatedDataSize maxUncommittedCount monitorConnectionSplits networkConnectorStartAsync
         networkConnectorURIs passiveSlave producerSystemUsagePortion restartAllowed
         rollbackOnlyOnAsyncException schedulePeriodForDiskUsageCheck shutdownOnMasterFailure
         shutdownOnSlaveFailure splitSystemUsageForProducersConsumers systemExitOnShutdownExitCode
         timeBeforePurgeTempDestinations vmConnectorURI waitForSlave
         waitForSlaveTimeout",
        NotYet(REMOVE_IT),
    ),
];

const CHILDREN: &Rules<Child> = &[
    ("persistenceAdapter", Applied(Once(kahadb::read_adapter))),
    ("transportConnectors", Applied(Repeated(connectors::read_list))),
    ("destinationPolicy", Applied(Once(policy::read))),
    ("destinations", Applied(Repeated(destinations::read_list))),
    ("destinationInterceptors", Applied(Once(interceptors::read))),
    ("plugins", Applied(Once(plugins::read))),
    // It has been read already.
    ("systemUsage", Applied(Once(|_, _, _| ()))),
    ("messageAuthorizationPolicy sslContext", NotYet(REMOVE_IT_IF_UNCHECKED)),
    ("transportConnectorURIs", NotYet("use <transportConnectors>")),
    (
        "adminView brokerContext consumerSystemUsage destinationFactory
         ioExceptionHandler jmsBridgeConnectors jobSchedulerStore managementContext
         networkConnectors networkConnectorURIs persistenceFactory persistenceTaskRunnerFactory
         producerSystemUsage property proxyConnectors regionBroker services shutdownHooks
         taskRunnerFactory tempDataStore",
        NotYet(REMOVE_IT),
    ),
];

pub(super) fn read(reader: &mut Reader, broker: Node, draft: &mut Draft) {
    reader.attributes(broker, ATTRIBUTES, draft);
    draft.broker.routing = interceptors::defaults(&draft.switches);
    // Policies depend on it, wherever it stands.
    if let Some(usage) = broker.children().find(|node| node.tag_name().name() == "systemUsage") {
        system_usage::read(reader, usage, draft);
    }
    reader.children(broker, CHILDREN, draft);
    interceptors::check_switches(broker, draft, reader.report);
    let mut lists = broker.children().filter(|n| n.tag_name().name() == "transportConnectors");
    if !lists.any(|list| has_child(list, "transportConnector")) {
        let problem = "<broker> has no connector, so no client could reach it; add \
                       <transportConnector uri=\"tcp://localhost:61616\"/> in \
                       <transportConnectors>";
        reader.report.refuse(start_of(broker), problem);
    }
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

fn temporary_directory(draft: &mut Draft, setting: &Setting, report: &mut Report) -> Outcome {
    draft.spool.parent = setting.placed(setting.without_file_scheme().path()?);
    if !draft.persistent {
        setting.not_needed("`persistent` is false", report);
    }
    Ok(())
}

/// It is only searched for what ActiveMQ has left there.
fn scheduler_directory(draft: &mut Draft, setting: &Setting, report: &mut Report) -> Outcome {
    draft.location.activemq_scheduler = setting.placed(setting.path()?);
    setting.not_needed("scheduled messages are kept with all others", report);
    Ok(())
}

fn use_jmx(_: &mut Draft, setting: &Setting, report: &mut Report) -> Result<(), String> {
    if setting.boolean()? {
        report.notice(setting.at, "`useJmx` on <broker> is not needed: FerryMQ has no JMX");
    }
    Ok(())
}
