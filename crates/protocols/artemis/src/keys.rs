//! The properties that have a meaning to Artemis.

pub const CORRELATION_ID: &str = "JMSCorrelationID";
pub const TYPE: &str = "JMSType";
pub const REPLY_TO: &str = "JMSReplyTo";
pub const ROUTING_TYPE: &str = "_AMQ_ROUTING_TYPE";
pub const GROUP: &str = "_AMQ_GROUP_ID";
pub const GROUP_SEQUENCE: &str = "_AMQ_GROUP_SEQUENCE";
pub const USER: &str = "_AMQ_VALIDATED_USER";
pub const DUE_TIME: &str = "_AMQ_SCHED_DELIVERY";
pub const DUPLICATE_ID: &str = "_AMQ_DUPL_ID";
pub const ORIGINAL_ADDRESS: &str = "_AMQ_ORIG_ADDRESS";
pub const ORIGINAL_ROUTING_TYPE: &str = "_AMQ_ORIG_ROUTING_TYPE";
pub const COMPRESSED: &str = "_AMQ_LARGE_COMPRESSED";
/// That of a large body, before any compression.
pub const PLAIN_SIZE: &str = "_AMQ_LARGE_SIZE";
pub const CONNECTION: &str = "__AMQ_CID";
/// Another protocol's message id, where that is not a UUID.
pub const FOREIGN_ID: &str = "NATIVE_MESSAGE_ID";
/// Marks the message that answers a forced delivery.
pub const FORCED_SEQUENCE: &str = "_hornetq.forced.delivery.seq";

/// These are headers to JMS, or describe the encoding, so they are no properties elsewhere.
pub const HEADERS: [&str; 10] = [
    CORRELATION_ID,
    TYPE,
    REPLY_TO,
    ROUTING_TYPE,
    GROUP,
    GROUP_SEQUENCE,
    USER,
    COMPRESSED,
    PLAIN_SIZE,
    CONNECTION,
];
