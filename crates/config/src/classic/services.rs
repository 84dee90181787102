//! The parts of a `<broker>` that serve its JVM, and the lists of what is still to be built.

use roxmltree::Node;

use super::rows::{self, NETWORKS, NO_JMX};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::{ANY_OTHER, REMOVE_IT, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id};

pub(super) const MANAGEMENT_CONTEXTS: &Rules<Child> =
    &[("managementContext", Applied(Once(read_management))), rows::own_class()];

const MANAGEMENT: &Rules<Apply<Draft>> = &[
    ("createConnector", Applied(jmx_connector)),
    (
        "allowRemoteAddressInMBeanNames brokerName connectorHost connectorPath connectorPort
         createMBeanServer environment findTigerMbeanServer jmxDomainName MBeanServer rmiServerPort
         server sslContext suppressMBean useMBeanServer",
        NotNeeded(NO_JMX),
    ),
    spring_id(),
];

pub(super) const ERROR_HANDLERS: &Rules<Child> = &[
    (
        "defaultIOExceptionHandler jDBCIOExceptionHandler leaseLockerIOExceptionHandler",
        Applied(Once(|reader, node, to| reader.attributes_and_values(node, ERROR_HANDLER, to))),
    ),
    rows::own_class(),
];

const ERROR_HANDLER: &Rules<Apply<Draft>> = &[
    (
        "ignoreAllErrors",
        Applied(|_, s, _| s.require(false, "would go on after a failed write, and lose messages")),
    ),
    (
        "ignoreNoSpaceErrors noSpaceMessage resumeCheckSleepPeriod stopStartConnectors
         systemExitOnShutdown",
        NotNeeded(
            "a full disk holds producers back, a lost lock makes a standby, and any other failure ends the process",
        ),
    ),
    (
        "ignoreSQLExceptions sqlExceptionMessage",
        NotNeeded("confirms wait while the database is away"),
    ),
    rows::wiring("brokerService"),
    spring_id(),
];

pub(super) const SHUTDOWN_HOOKS: &Rules<Child> = &[
    ("springContextHook", NotNeeded("it only stops Spring")),
    (
        "bean",
        Refused(
            "it needs your own Java class, which cannot run here; remove it, or embed the broker \
             and call `on_shutdown`",
        ),
    ),
];

pub(super) const SERVICES: &Rules<Child> = &[rows::own_class(), (ANY_OTHER, NotYet(REMOVE_IT))];

pub(super) const NETWORK_CONNECTORS: &Rules<Child> = &[
    ("networkConnector multicastNetworkConnector ldapNetworkConnector", NotYet(NETWORKS)),
    rows::own_class(),
];

pub(super) const JMS_BRIDGES: &Rules<Child> = &[
    (
        "jmsQueueConnector jmsTopicConnector",
        NotYet("bridges are still to be built; remove it if you can do without it"),
    ),
    rows::own_class(),
];

pub(super) const PROXIES: &Rules<Child> = &[
    ("proxyConnector", NotYet("proxies are still to be built; remove it if you can do without it")),
    rows::own_class(),
];

fn read_management(reader: &mut Reader, context: Node, draft: &mut Draft) {
    reader.attributes_and_values(context, MANAGEMENT, draft);
}

fn jmx_connector(_: &mut Draft, switch: &Setting, report: &mut Report) -> Outcome {
    if switch.boolean()? {
        let warning = format!("`createConnector` opens no port, since RMI needs a JVM; {NO_JMX}");
        report.warn(switch.at, warning);
    }
    Ok(())
}
