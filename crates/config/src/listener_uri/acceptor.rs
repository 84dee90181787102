//! Artemis's names for the options of `tcp://`, which every dialect may use.

use std::time::Duration;

use ferrymq_uri::Options;

use crate::quantities::MAX_MILLISECONDS;
use crate::rules::REMOVE_IT;
use crate::{Carrier, Listener};

/// Before the protocols read theirs.
pub(super) fn translate(options: &mut Options) {
    options.alias("tcpSendBufferSize", "sendBufferSize");
    options.alias("tcpReceiveBufferSize", "receiveBufferSize");
    options.alias("tcpKeepAlive", "keepAlive");
    options.alias("maxInactivityDuration", "wireFormat.maxInactivityDuration");
    options.alias("stomp-enable-message-id", "stompEnableMessageId");
    options.alias("stomp-min-large-message-size", "stompMinLargeMessageSize");
}

/// It gets those that are left.
pub(super) fn read(options: &mut Options, listener: &mut Listener) {
    if listener.socket.tls.is_none() {
        options
            .not_needed("activemq.usemaskedpassword activemq.passwordcodec", "it is only for TLS");
    }
    if let Some(core) = &mut listener.protocols.core {
        options.set("transactionTimeout", &mut core.transaction_timeout, |it| {
            it.integer(1..=MAX_MILLISECONDS).map(Duration::from_millis)
        });
    }
    let allowed = options.take("connectionsAllowed", |it| it.integer(-1..=i32::MAX));
    if let Some(count @ 1..) = allowed {
        listener.socket.max_connections = count as usize;
    }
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
    read_limits(options, listener);
    if !listener.protocols.has_openwire {
        options.not_needed("anycastPrefix multicastPrefix", "MQTT has only topics");
    }
    pass_over(options);
    refuse_unbuilt(options);
}

fn read_limits(options: &mut Options, listener: &mut Listener) {
    if let Some(seconds) = options.take("handshake-timeout", |it| it.integer(0..=u32::MAX)) {
        let limit = (seconds > 0).then(|| Duration::from_secs(seconds.into()));
        match &mut listener.carrier {
            Carrier::Auto { time_limit } => *time_limit = limit,
            _ => listener.wire.handshake_ms = limit.map(|it| it.as_millis() as u64),
        }
    }
    if let Some(mqtt) = &mut listener.protocols.mqtt {
        options.set("defaultMaximumInFlightPublishMessages", &mut mqtt.max_in_flight, |it| {
            it.integer(1..=u16::MAX)
        });
    }
}

fn pass_over(options: &mut Options) {
    for (names, why) in [
        (
            "amqpCredits amqpLowCredits amqpMinLargeMessageSize amqpIdleTimeout
             initialRemoteMaxFrameSize saslMechanisms amqpTreatRejectAsUnmodifiedDeliveryFailed
             amqpUseModifiedForTransientDeliveryErrors connectionTtl connectionTtlMax
             connectionTtlMin heartBeatToConnectionTtlModifier stompConsumerCredits
             stompConsumerWindowSize stompEnableMessageId stompMinLargeMessageSize
             useKeepAlive wireFormat.maxInactivityDuration
             wireFormat.maxInactivityDurationInitalDelay maximumPacketSize
             defaultMaximumInFlightPublishMessages",
            "it is for a protocol that this acceptor does not have",
        ),
        (
            "sslContext crlPath crcOptions ocspResponderURL sniHost trustManagerFactoryPlugin",
            "it is only for TLS",
        ),
        (
            "httpEnabled httpClientIdleTime httpClientIdleScanPeriod httpRequiresSessionId
             httpUpgradeEndpoint useServlet servletPath useNioGlobalWorkerPool useGlobalWorkerPool
             activemqServerName localAddress localPort trustAll forceSSLParameters
             useDefaultSslContext socksEnabled socksHost socksPort socksVersion socksUsername
             socksPassword socksRemoteDNS connect-timeout-millis amqpMinCredits scheme",
            "an acceptor of Artemis does not heed it either",
        ),
        (
            "clusterConnection rebalanceClusterClients updateClusterClients
             updateClusterClientsOnRemove ackManagerFlushTimeout mirrorMaxPendingAcks",
            "this broker is in no cluster and has no mirror",
        ),
        (
            "openwireMaxPacketChunkSize actorThresholdBytes openWireDestinationCacheSize
             virtualTopicConsumerLruCacheMax",
            "it tunes the buffers and caches of Artemis",
        ),
        (
            "webSocketMaxFramePayloadLength stompMaxFramePayloadLength",
            "WebSocket frames are not gathered, so the protocol's own limit is enough",
        ),
    ] {
        options.not_needed(names, why);
    }
}

/// Some have one value that describes FerryMQ.
fn refuse_unbuilt(options: &mut Options) {
    options.take(
        "amqpDuplicateDetection autoStart openwireUseDuplicateDetectionOnFailover
         closeMqttConnectionOnPublishAuthorizationFailure",
        |it| it.require(true, "is not supported yet"),
    );
    options.take(
        "proxyProtocolEnabled httpUpgradeEnabled useInvm disableStompServerHeader
         webSocketCompressionSupported amqpDrainOnTransientDeliveryErrors",
        |it| it.require(false, "is not supported yet"),
    );
    options.take("defaultMqttSessionExpiryInterval serverKeepAlive", |it| match it.text {
        "-1" => Ok(()),
        _ => Err(it.invalid("is not supported yet; write -1, or remove it")),
    });
    options.not_yet("host port", "write it before the `?`");
    options.not_yet(
        "virtualTopicConsumerWildcards router securityDomain saslLoginConfigScope brokerName
         pubSubPrefix amqpLinkQuiesceTimeout topicAliasMaximum receiveMaximum webSocketEncoderType
         httpResponseTime httpServerScanPeriod",
        REMOVE_IT,
    );
}
