//! The `jms.*` options of a URI, which are the properties of Java's connection factory.

use std::fmt;
use std::time::Duration;

use ferrymq_uri::{Options, Value};

use super::milliseconds;
use crate::RedeliveryPolicy;

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub client_id: Option<String>,
    pub client_id_prefix: Option<String>,
    pub connection_id_prefix: Option<String>,
    pub user: Option<String>,
    pub password: Option<Password>,
    pub prefetch: Prefetch,
    pub redelivery: RedeliveryPolicy,
    pub send_timeout: Option<Duration>,
    pub request_timeout: Option<Duration>,
    pub login_timeout: Option<Duration>,
    pub close_timeout: Duration,
    pub compresses: bool,
    pub omits_timestamps: bool,
    /// How much one producer may have unconfirmed.
    pub window_bytes: usize,
    pub sends_acks_async: bool,
    /// Whether automatic acknowledgements are gathered like those of `DupsOk`.
    pub gathers_acks: bool,
    pub gathering_time: Duration,
    pub checks_expiry: bool,
    /// The least that a consumer remembers of what it has acknowledged. `None` is nothing.
    pub audit_depth: Option<usize>,
    pub is_exclusive: bool,
    pub is_retroactive: bool,
    pub dispatches_async: bool,
}

#[derive(Clone)]
pub(crate) struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Prefetch {
    pub queue: u32,
    pub browser: u32,
    pub topic: u32,
    pub durable: u32,
    pub max_pending: i32,
}

impl Settings {
    pub fn read(options: &mut Options) -> Self {
        let text = |value: &Value<'_>| Ok(value.text.to_owned());
        let mut switch = |name| options.take(name, |value| value.boolean());
        let audits = switch("jms.checkForDuplicates").unwrap_or(true);
        let settings = Self {
            compresses: switch("jms.useCompression").unwrap_or(false),
            omits_timestamps: switch("jms.disableTimeStampsByDefault").unwrap_or(false),
            sends_acks_async: switch("jms.sendAcksAsync").unwrap_or(true),
            gathers_acks: switch("jms.optimizeAcknowledge").unwrap_or(false),
            checks_expiry: switch("jms.consumerExpiryCheckEnabled").unwrap_or(true),
            is_exclusive: switch("jms.exclusiveConsumer").unwrap_or(false),
            is_retroactive: switch("jms.useRetroactiveConsumer").unwrap_or(false),
            dispatches_async: switch("jms.dispatchAsync").unwrap_or(true),
            client_id: options.take("jms.clientID", text),
            client_id_prefix: options.take("jms.clientIDPrefix", text),
            connection_id_prefix: options.take("jms.connectionIDPrefix", text),
            user: options.take("jms.userName", text),
            password: options.take("jms.password", text).map(Password),
            prefetch: Prefetch::read(options),
            redelivery: RedeliveryPolicy::read(options),
            send_timeout: options.take("jms.sendTimeout", |it| it.time_limit()).flatten(),
            request_timeout: options.take("jms.requestTimeout", |it| it.time_limit()).flatten(),
            login_timeout: options
                .take("jms.connectResponseTimeout", |it| it.time_limit())
                .flatten(),
            close_timeout: options
                .take("jms.closeTimeout", |it| it.time_limit())
                .unwrap_or(Some(Duration::from_secs(15)))
                .unwrap_or(Duration::from_millis(i32::MAX as u64)),
            window_bytes: options
                .take("jms.producerWindowSize", |it| it.size(0..=i32::MAX as u64))
                .filter(|bytes| *bytes > 0)
                .map_or(4 << 20, |bytes| bytes as usize),
            gathering_time: options
                .take(
                    "jms.optimizeAcknowledgeTimeOut jms.optimizedAckScheduledAckInterval",
                    milliseconds,
                )
                .unwrap_or(Duration::from_millis(300)),
            audit_depth: options
                .take("jms.auditDepth", |it| it.integer(1..=1 << 24))
                .or(Some(2048))
                .filter(|_| audits),
        };
        dismiss_the_rest(options);
        settings
    }
}

impl Prefetch {
    /// The defaults are Java's, since a broker's policy replaces only those.
    fn read(options: &mut Options) -> Self {
        let mut count = |name| options.take(name, |it| it.integer(0..=i32::MAX as u32));
        let all = count("jms.prefetchPolicy.all");
        Self {
            queue: count("jms.prefetchPolicy.queuePrefetch").or(all).unwrap_or(1000),
            browser: count("jms.prefetchPolicy.queueBrowserPrefetch").or(all).unwrap_or(500),
            topic: count("jms.prefetchPolicy.topicPrefetch").or(all).unwrap_or(32_767),
            durable: count("jms.prefetchPolicy.durableTopicPrefetch").or(all).unwrap_or(100),
            max_pending: count("jms.prefetchPolicy.maximumPendingMessageLimit").unwrap_or(0) as i32,
        }
    }
}

fn dismiss_the_rest(options: &mut Options) {
    options.not_needed(
        "jms.useAsyncSend jms.alwaysSyncSend",
        "`send` waits for the broker, and `send_pipelined` does not",
    );
    options.not_needed(
        "jms.alwaysSessionAsync jms.useDedicatedTaskRunner jms.useVirtualThreadTaskRunner
         jms.maxThreadPoolSize jms.optimizedMessageDispatch jms.copyMessageOnSend jms.statsEnabled
         jms.warnAboutUnstartedConnectionTimeout jms.strictCompliance jms.rmIdFromConnectionId
         jms.prefetchPolicy.optimizeDurableTopicPrefetch",
        "it tunes the insides of the Java client",
    );
    options.not_needed(
        "jms.trustAllPackages jms.trustedPackages jms.objectMessageSerializationDefered",
        "objects are never serialized or deserialized",
    );
    options.not_needed("jms.watchTopicAdvisories", "the broker is asked about each destination");
    options.not_needed(
        "jms.consumerFailoverRedeliveryWaitPeriod jms.transactedIndividualAck",
        "a transaction that a failover interrupts is rolled back",
    );
    options.not_needed("jms.auditMaximumProducerNumber", "jms.auditDepth covers all producers");
    options.take("jms.nestedMapAndListEnabled", |it| it.require(true, "is not supported"));
    options.take("jms.nonBlockingRedelivery", |it| {
        it.require(false, "is not supported: a redelivery keeps the order of messages")
    });
    options.take("jms.messagePrioritySupported", |it| {
        it.require(
            false,
            "is not supported: only the broker orders by priority, so lower the prefetch",
        )
    });
    options
        .not_yet("jms.maxInflatedDataSizeRatio", "wireFormat.maxFrameSize limits an inflated body");
    options.not_yet(
        "jms.blobTransferPolicy.uploadUrl jms.blobTransferPolicy.defaultUploadUrl
         jms.blobTransferPolicy.brokerUploadUrl jms.blobTransferPolicy.bufferSize",
        "send a bytes message",
    );
}
