//! Artemis's names for the options of `tcp://`, which every dialect may use.

use std::time::Duration;

use ferrymq_uri::Options;

use crate::Listener;
use crate::quantities::MAX_MILLISECONDS;
use crate::rules::REMOVE_IT;

/// Before the protocols read theirs.
pub(super) fn translate(options: &mut Options) {
    options.alias("tcpSendBufferSize", "sendBufferSize");
    options.alias("tcpReceiveBufferSize", "receiveBufferSize");
    options.alias("tcpKeepAlive", "keepAlive");
    options.alias("maxInactivityDuration", "wireFormat.maxInactivityDuration");
}

/// It gets those that are left.
pub(super) fn read(options: &mut Options, listener: &mut Listener) {
    if let Some(core) = &mut listener.protocols.core {
        options.set("transactionTimeout", &mut core.transaction_timeout, |it| {
            it.integer(1..=MAX_MILLISECONDS).map(Duration::from_millis)
        });
    }
    let allowed = options.take("connectionsAllowed", |it| it.integer(-1..=i32::MAX));
    if let Some(count @ 1..) = allowed {
        listener.socket.max_connections = count as usize;
    }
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
