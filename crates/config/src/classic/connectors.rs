//! `<transportConnectors>`.

use roxmltree::Node;

use super::reader::Child::Repeated;
use super::reader::{Child, Reader, spring_id, start_of};
use crate::draft::{Draft, ListenerDraft};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::Apply;

const LIST_CHILDREN: &Rules<Child> = &[
    ("transportConnector", Applied(Repeated(read_connector))),
    ("bean ref", NotYet("use <transportConnector>")),
];

const ATTRIBUTES: &Rules<Apply<ListenerDraft>> = &[
    ("name", Applied(ListenerDraft::set_name)),
    ("uri", Applied(ListenerDraft::set_uri)),
    (
        "updateClusterClients updateClusterClientsOnRemove rebalanceClusterClients
         allowLinkStealing auditNetworkProducers enableStatusMonitor",
        Applied(|_, s, _| s.require(false, "is not supported yet")),
    ),
    spring_id(),
    ("disableAsyncDispatch", NotNeeded("it tunes ActiveMQ's dispatch threads")),
    (
        "autoStart discoveryUri displayStackTrace maximumConsumersAllowedPerConnection
         maximumProducersAllowedPerConnection updateClusterFilter warnOnRemoteClose",
        NotYet(REMOVE_IT),
    ),
];

const CHILDREN: &Rules<Child> = &[(
    "brokerInfo discoveryAgent messageAuthorizationPolicy property publishedAddressPolicy server
     taskRunnerFactory",
    NotYet(REMOVE_IT),
)];

pub(super) fn read_list(reader: &mut Reader, list: Node, draft: &mut Draft) {
    reader.wrapper(list, LIST_CHILDREN, draft);
}

fn read_connector(reader: &mut Reader, connector: Node, draft: &mut Draft) {
    if !connector.attributes().any(|attribute| attribute.name() == "uri") {
        let problem = "<transportConnector> has no `uri`; add uri=\"tcp://HOST:PORT\"";
        reader.report.refuse(start_of(connector), problem);
    }
    let mut listener = ListenerDraft::default();
    reader.attributes(connector, ATTRIBUTES, &mut listener);
    reader.children(connector, CHILDREN, draft);
    draft.add_listener(listener, reader.report);
}
