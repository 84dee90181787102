//! `<broker>`.

use roxmltree::Node;

use super::reader::Child::{Once, Repeated};
use super::reader::{Child, Reader, has_child, spring_id, start_of};
use super::{connectors, destinations, kahadb, policy};
use crate::diagnostics::{Report, quote};
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::{Apply, Setting};

const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    ("brokerName", Applied(broker_name)),
    ("dataDirectory", Applied(|to, s, _| s.path().map(|path| to.location.data = s.placed(path)))),
    ("persistent", Applied(|to, s, _| s.boolean().map(|on| to.persistent = on))),
    (
        "deleteAllMessagesOnStartup",
        Applied(|to, s, _| s.boolean().map(|on| to.delete_all_on_start = on)),
    ),
    (
        "useVirtualTopics",
        Applied(|to, s, _| s.boolean().map(|on| to.broker.has_virtual_topics = on)),
    ),
    ("useJmx", Applied(use_jmx)),
    (
        "advisorySupport anonymousProducerAdvisorySupport schedulerSupport populateJMSXUserID
         useMirroredQueues useTempMirroredQueues useVirtualDestSubs
         useVirtualDestSubsOnCreation useLocalHostBrokerName rejectDurableConsumers",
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
    ("dataDirectoryFile", NotYet("use dataDirectory")),
    ("persistenceAdapter", NotYet("put <kahaDB> in a <persistenceAdapter> element")),
    ("transportConnectorURIs", NotYet("use <transportConnectors>")),
    (
        "adjustUsageLimits allowTempAutoCreationOnSend brokerId cacheTempDestinations
         consumerSystemUsagePortion diskUsageCheckRegrowThreshold
         enableMessageExpirationOnActiveDurableSubs enableStatistics keepDurableSubsActive
         maxInflatedDataSize maxPurgedDestinationsPerSweep maxSchedulerRepeatAllowed
         maxUncommittedCount monitorConnectionSplits networkConnectorStartAsync
         networkConnectorURIs offlineDurableSubscriberTaskSchedule offlineDurableSubscriberTimeout
         passiveSlave producerSystemUsagePortion restartAllowed rollbackOnlyOnAsyncException
         schedulePeriodForDestinationPurge schedulePeriodForDiskUsageCheck schedulerDirectory
         schedulerDirectoryFile shutdownOnMasterFailure shutdownOnSlaveFailure
         splitSystemUsageForProducersConsumers systemExitOnShutdownExitCode
         timeBeforePurgeTempDestinations tmpDataDirectory useAuthenticatedPrincipalForJMSXUserID
         vmConnectorURI waitForSlave waitForSlaveTimeout",
        NotYet(REMOVE_IT),
    ),
];

const CHILDREN: &Rules<Child> = &[
    ("persistenceAdapter", Applied(Once(kahadb::read_adapter))),
    ("transportConnectors", Applied(Repeated(connectors::read_list))),
    ("destinationPolicy", Applied(Once(policy::read))),
    ("destinations", Applied(Repeated(destinations::read_list))),
    ("systemUsage", NotYet("remove it; a ferrymq.toml can set the memory limits")),
    (
        "plugins messageAuthorizationPolicy sslContext",
        NotYet("remove it only if clients may connect without the checks that it sets up"),
    ),
    ("transportConnectorURIs", NotYet("use <transportConnectors>")),
    (
        "adminView brokerContext consumerSystemUsage destinationFactory destinationInterceptors
         ioExceptionHandler jmsBridgeConnectors jobSchedulerStore managementContext
         networkConnectors networkConnectorURIs persistenceFactory persistenceTaskRunnerFactory
         producerSystemUsage property proxyConnectors regionBroker services shutdownHooks
         taskRunnerFactory tempDataStore",
        NotYet(REMOVE_IT),
    ),
];

pub(super) fn read(reader: &mut Reader, broker: Node, draft: &mut Draft) {
    reader.attributes(broker, ATTRIBUTES, draft);
    reader.children(broker, CHILDREN, draft);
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

fn use_jmx(_: &mut Draft, setting: &Setting, report: &mut Report) -> Result<(), String> {
    if setting.boolean()? {
        report.notice(setting.at, "`useJmx` on <broker> is not needed: FerryMQ has no JMX");
    }
    Ok(())
}
