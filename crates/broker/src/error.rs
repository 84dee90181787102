use ferrymq_message::Destination;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BrokerError {
    /// The outcome of the request is unknown. Close the connection, and answer nothing.
    #[error("the broker has stopped because its store failed")]
    Halted,

    #[error("the name of a destination or subscription is empty; give it a name")]
    EmptyName,

    #[error(
        "the name of a destination or subscription has {length} bytes, and the limit is {limit}; \
         shorten it"
    )]
    NameTooLong { length: usize, limit: usize },

    #[error(
        "cannot create {destination}: the broker already has {limit} addresses, which is the \
         limit; use fewer destinations"
    )]
    TooManyAddresses { destination: Destination, limit: usize },

    #[error(
        "this connection already has {limit} {things}, which is the limit; close those that it \
         no longer uses"
    )]
    TooMany { things: &'static str, limit: usize },

    #[error(
        "the client id '{}' is in use by the connection from {holder}; close that connection, \
         or give this one its own client id",
        client_id.escape_debug()
    )]
    ClientIdInUse { client_id: String, holder: String },

    #[error(
        "{holder} would hold more than {limit_bytes} bytes of uncommitted messages in memory; \
         commit more often, or raise the broker's memory limit"
    )]
    TransactionTooLarge { holder: &'static str, limit_bytes: u64 },

    #[error("the transaction has already ended; begin a new one")]
    UnknownTransaction,

    #[error("the temporary {0} does not exist: it was deleted, or its connection has closed")]
    NoSuchTemporary(Destination),

    #[error("the temporary {0} belongs to another connection; others may only send to it")]
    ForeignTemporary(Destination),

    #[error("cannot delete {0}: it still has consumers; close them first")]
    HasConsumers(Destination),

    #[error(
        "there is no memory to browse {0}; close other browsers, consume messages, or raise the \
         broker's memory limit"
    )]
    NoRoomToBrowse(Destination),

    #[error("{0} was deleted while the transaction was sending to it; run the transaction again")]
    DeletedMeanwhile(Destination),

    #[error("a subscription names {count} topics, and the limit is {limit}; use a wildcard")]
    TooManyTopics { count: usize, limit: usize },

    #[error("a durable subscription needs a client id; set one on the connection")]
    NoClientId,

    #[error(
        "the durable subscription '{}' is in use by a consumer; close that first",
        .0.escape_debug()
    )]
    SubscriptionInUse(String),

    #[error(
        "this client id has no durable subscription '{}'; check the name and the client id",
        .0.escape_debug()
    )]
    UnknownSubscription(String),

    #[error(
        "the broker already has {limit} durable subscriptions, which is the limit; unsubscribe \
         those that are no longer used"
    )]
    TooManySubscriptions { limit: usize },
}
