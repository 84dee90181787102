//! `<transportConnectors>` and `transportConnectorURIs`.

use roxmltree::Node;

use super::rows;
use crate::diagnostics::{Report, shorten};
use crate::draft::{Draft, ListenerDraft};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{NO_NETWORKS, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::Repeated;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const LIST_CHILDREN: &Rules<Child> =
    &[("transportConnector", Applied(Repeated(read_connector))), rows::own_class()];

const ATTRIBUTES: &Rules<Apply<ListenerDraft>> = &[
    ("name", Applied(ListenerDraft::set_name)),
    ("uri", Applied(ListenerDraft::set_uri)),
    (
        "updateClusterClients updateClusterClientsOnRemove rebalanceClusterClients",
        Applied(|_, s, _| {
            s.require(false, "needs networks of brokers, which are not supported yet")
        }),
    ),
    ("enableStatusMonitor", Applied(|_, s, _| s.require(false, "is not supported yet"))),
    ("autoStart", Applied(|_, s, _| s.require(true, "is not supported yet"))),
    (
        "maximumConsumersAllowedPerConnection maximumProducersAllowedPerConnection",
        Applied(ListenerDraft::set_allowance),
    ),
    ("allowLinkStealing", Applied(ListenerDraft::set_link_stealing)),
    spring_id(),
    ("disableAsyncDispatch taskRunnerFactory", NotNeeded("it tunes ActiveMQ's dispatch threads")),
    ("displayStackTrace warnOnRemoteClose", NotNeeded("it tunes ActiveMQ's log")),
    ("auditNetworkProducers updateClusterFilter", NotNeeded(NO_NETWORKS)),
    ("discoveryAgent discoveryUri publishedAddressPolicy", NotYet(rows::NETWORKS)),
    rows::wiring("broker brokerInfo brokerName brokerService"),
    rows::java("messageAuthorizationPolicy server"),
];

pub(super) fn read_list(reader: &mut Reader, list: Node, draft: &mut Draft) {
    reader.wrapper(list, LIST_CHILDREN, draft);
}

fn read_connector(reader: &mut Reader, connector: Node, draft: &mut Draft) {
    if !connector.attributes().any(|attribute| attribute.name() == "uri") {
        let problem = "<transportConnector> has no `uri`, as in a template that a hosting service \
                       fills in; add uri=\"tcp://HOST:PORT\"";
        reader.report.refuse(start_of(connector), problem);
    }
    let mut listener = ListenerDraft::default();
    reader.attributes_and_values(connector, ATTRIBUTES, &mut listener);
    draft.add_listener(listener, reader.report);
}

/// Spring splits a text at its commas where Classic wants an array.
pub(super) fn add_uris(draft: &mut Draft, uris: &Setting, report: &mut Report) -> Outcome {
    if uris.text.chars().all(|c| c == ',' || c.is_whitespace()) {
        return Err(format!("`{}` is empty; write tcp://HOST:PORT", uris.name));
    }
    for text in split_uris(uris.text) {
        let start = uris.spelling.find(text.trim()).unwrap_or(0);
        let uri = Setting { text, at: uris.at + start, spelling: &uris.spelling[start..], ..*uris };
        draft.add_listener_uri(&uri, report)?;
    }
    Ok(())
}

/// A comma that no scheme follows is part of an option, as in `defaultHeartBeat=0,0`.
fn split_uris(text: &str) -> impl Iterator<Item = &str> {
    let starts_uri = |at: &usize| {
        let word = text[at + 1..].trim_start().split_once("://").map(|(word, _)| word);
        word.is_some_and(|word| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '+'))
    };
    let ends = text.match_indices(',').map(|(at, _)| at).filter(starts_uri).chain([text.len()]);
    let pieces = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]));
    let is_filler = |c: char| c == ',' || c.is_whitespace();
    pieces.map(move |piece| piece.trim_matches(is_filler)).filter(|piece| !piece.is_empty())
}

/// The URIs stand as text, or in Spring's `<value>`, `<list>` and `<array>`.
pub(super) fn read_uris(reader: &mut Reader, element: Node, draft: &mut Draft) {
    const NAME: &str = "transportConnectorURIs";
    let mut is_empty = true;
    for node in element.descendants().skip(1) {
        let (at, name) = (start_of(node), node.tag_name().name());
        if node.is_element() && !matches!(name, "value" | "list" | "array") {
            let problem = format!("<{}> in <{NAME}> is not known; write <value>", shorten(name));
            reader.report.refuse(at, problem);
        }
        let Some(text) = node.text().filter(|text| node.is_text() && !text.trim().is_empty())
        else {
            continue;
        };
        is_empty = false;
        let spelling = node.document().input_text().get(at..node.range().end).unwrap_or("");
        match reader.expand(NAME, text) {
            Ok(text) => {
                Setting { name: NAME, text: &text, at, spelling }.apply(
                    add_uris,
                    draft,
                    reader.report,
                );
            }
            Err(cause) => reader.report.refuse(at, format!("<{NAME}> {cause}")),
        }
    }
    if is_empty {
        let problem = format!("<{NAME}> is empty; put in <value>tcp://HOST:PORT</value>");
        reader.report.refuse(start_of(element), problem);
    }
}
