//! `<broker>`.

use roxmltree::Node;

use super::{connectors, destinations, interceptors, kahadb, plugins, policy, system_usage};
use crate::diagnostics::{Report, quote};
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, REMOVE_IT_IF_UNCHECKED, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, has_child, spring_id, start_of};

const URIS: &str = "transportConnectorURIs";

pub(super) const ATTRIBUTES: &Rules<Apply<Draft>> = &[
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
    (
        "allowTempAutoCreationOnSend brokerId cacheTempDestinations
         consumerSystemUsagePortion diskUsageCheckRegrowThreshold
         enableMessageExpirationOnActiveDurableSubs enableStatistics keepDurableSubsActive
         maxInflatedDataSize maxUncommittedCount monitorConnectionSplits networkConnectorStartAsync
         networkConnectorURIs passiveSlave producerSystemUsagePortion restartAllowed
         rollbackOnlyOnAsyncException schedulePeriodForDiskUsageCheck shutdownOnMasterFailure
         shutdownOnSlaveFailure splitSystemUsageForProducersConsumers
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
    ("transportConnectorURIs", Applied(Once(connectors::read_uris))),
    ("shutdownHooks", Applied(Once(read_shutdown_hooks))),
    (
        "adminView brokerContext consumerSystemUsage destinationFactory
         ioExceptionHandler jmsBridgeConnectors jobSchedulerStore managementContext
         networkConnectors networkConnectorURIs persistenceFactory persistenceTaskRunnerFactory
         producerSystemUsage property proxyConnectors regionBroker services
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
    let has_uris = broker.has_attribute(URIS) || has_child(broker, URIS);
    if !has_uris && !lists.any(|list| has_child(list, "transportConnector")) {
        let problem = "<broker> has no connector, so no client could reach it; add \
                           <transportConnector uri=\"tcp://localhost:61616\"/> in \
                           <transportConnectors>";
        draft.lacks_listener = Some((start_of(broker), problem));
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

fn read_shutdown_hooks(reader: &mut Reader, hooks: Node, draft: &mut Draft) {
    const HOOKS: &Rules<Child> = &[(
        "bean",
        Applied(Repeated(|reader, bean, _| {
            let (class, at) = (bean.attribute("class").unwrap_or_default().trim(), start_of(bean));
            if class == "org.apache.activemq.hooks.SpringContextHook" {
                reader.report.notice(at, "the shutdown hook is not needed: it only stops Spring");
            } else {
                let class = quote(class.rsplit('.').next().unwrap_or_default());
                let problem = format!(
                    "the shutdown hook {class} is Java code, which cannot run here; remove it, \
                     or embed the broker and call `on_shutdown`"
                );
                reader.report.refuse(at, problem);
            }
        })),
    )];
    reader.wrapper(hooks, HOOKS, draft);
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
