//! `<acceptors>`. Each is a listener, whose URI may also have Artemis's names for its options.

use ferrymq_artemis::CoreSettings;
use ferrymq_uri::Options;
use roxmltree::Node;

use super::File;
use crate::Listener;
use crate::diagnostics::Report;
use crate::draft::ListenerDraft;
use crate::listener_uri::{self, Dialect};
use crate::rules::Fate::Applied;
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::{Apply, Setting};
use crate::xml::reader::Child::Repeated;
use crate::xml::reader::Reader;

const ATTRIBUTES: &Rules<Apply<ListenerDraft>> = &[("name", Applied(ListenerDraft::set_name))];

/// What the acceptors have in common.
#[derive(Default)]
pub(super) struct Acceptors {
    pub core: CoreSettings,
    /// Whether any of them speaks OpenWire and supports them.
    pub has_advisories: bool,
}

pub(super) fn read(reader: &mut Reader, list: Node, file: &mut File) {
    reader.wrapper(list, &[("acceptor", Applied(Repeated(read_acceptor)))], file);
}

fn read_acceptor(reader: &mut Reader, acceptor: Node, file: &mut File) {
    let mut draft = ListenerDraft::default();
    reader.attributes(acceptor, ATTRIBUTES, &mut draft);
    let delimiter = file.model.wildcards.unwrap_or_default().delimiter;
    reader.text(acceptor, |uri, report| {
        let listener = parse(uri, &mut file.acceptors, report);
        if delimiter != '.' && listener.as_ref().is_some_and(|it| it.protocols.mqtt.is_some()) {
            let problem = "MQTT with a wildcard delimiter other than `.` is not supported yet; \
                           leave MQTT out of `protocols`, or use `.` in place of `/`";
            report.refuse(uri.at, problem);
        }
        draft.listener = listener.and_then(|it| uri.placed(it));
    });
    file.draft.add_listener(draft, reader.report);
}

fn parse(uri: &Setting, acceptors: &mut Acceptors, report: &mut Report) -> Option<Listener> {
    let mut listener = listener_uri::parse_in(acceptors, uri, report)?;
    if let Some(core) = &mut listener.protocols.core {
        core.ttl_override = core.ttl_override.or(acceptors.core.ttl_override);
        core.transaction_timeout = acceptors.core.transaction_timeout;
        core.management_address.clone_from(&acceptors.core.management_address);
    }
    Some(listener)
}

impl Dialect for Acceptors {
    fn prepare(&mut self, scheme: &str, options: &mut Options) {
        options.alias("tcpSendBufferSize", "sendBufferSize");
        options.alias("tcpReceiveBufferSize", "receiveBufferSize");
        options.alias("tcpKeepAlive", "keepAlive");
        options.alias("maxInactivityDuration", "wireFormat.maxInactivityDuration");
        if scheme == "tcp" {
            options.add_defaults(&Options::parse("protocols=CORE,OPENWIRE,AMQP,STOMP,MQTT"));
        }
    }

    fn complete(&mut self, options: &mut Options, listener: &mut Listener) {
        let advises = options.take("supportAdvisory", |it| it.boolean()).unwrap_or(true);
        self.has_advisories |= advises && listener.protocols.has_openwire;
        let allowed = options.take("connectionsAllowed", |it| it.integer(-1..=i32::MAX));
        if let Some(count @ 1..) = allowed {
            listener.socket.max_connections = count as usize;
        }
        options.take("sslEnabled", |it| it.require(false, "is not supported yet"));
        options.take("amqpDuplicateDetection", |it| it.require(true, "is not supported yet"));
        options.take("autoStart", |it| it.require(true, "is not supported yet"));
        options.not_needed(
            "keyStorePath keyStorePassword keyStoreType keyStoreProvider keyStoreAlias
             trustStorePath trustStorePassword trustStoreType trustStoreProvider needClientAuth
             wantClientAuth verifyHost sslProvider enabledProtocols enabledCipherSuites
             sslAutoReload",
            "it is only for TLS",
        );
        options.not_needed(
            "useEpoll useKQueue useNio remotingThreads nioRemotingThreads batchDelay directDeliver
             writeBufferLowWaterMark writeBufferHighWaterMark quietPeriod shutdownTimeout",
            "it tunes Netty",
        );
        options.not_needed("suppressInternalManagementObjects", "it is for JMX");
        options.not_needed(
            "amqpCredits amqpLowCredits amqpMinCredits amqpMinLargeMessageSize amqpIdleTimeout",
            "no AMQP client of this acceptor needs it",
        );
        options.not_yet("virtualTopicConsumerWildcards router securityDomain", REMOVE_IT);
    }
}
