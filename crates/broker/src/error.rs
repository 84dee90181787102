use ferrymq_cron::CronError;
use ferrymq_message::Destination;
use ferrymq_store::StoreError;

use crate::{Quota, Shortage, Xid};

/// Why a broker could not be built from its store.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The configured addresses and queues do not fit the stored ones.
    #[error(transparent)]
    Definitions(BrokerError),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BrokerError {
    /// The outcome of the request is unknown. Close the connection, and answer nothing.
    #[error("the broker has stopped because its store failed")]
    Halted,

    #[error("the broker is stopping, and has left the rest undone; ask again once it runs")]
    Stopping,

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

    #[error("there is no room for a message to {destination}, because {shortage}")]
    NoRoom { destination: Destination, shortage: Shortage },

    #[error(
        "the store is full, and a large message that waited any longer would keep this \
         connection's consumers from making room; send it again later, or on a connection of its own"
    )]
    BodyBlocksConsumers,

    #[error(
        "the transaction would hold more than {limit_bytes} bytes of the store, which is half of \
         its limit; commit more often, or raise that limit"
    )]
    TransactionFillsStore { limit_bytes: u64 },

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

    #[error("the transaction was rolled back, because part of it failed: {0}")]
    RolledBack(String),

    #[error("the XA transaction {0} is unknown: it was never begun, or has already ended")]
    UnknownBranch(Xid),

    #[error("the XA transaction {0} has not been prepared; prepare it, or commit it in one phase")]
    NotPrepared(Xid),

    #[error("the XA transaction has been prepared, and takes no more work; begin another")]
    AlreadyPrepared,

    #[error("a part of an XA transaction's id has more than {limit} bytes; XA allows 64")]
    XidTooLong { limit: usize },

    #[error(
        "the broker already has {limit} XA transactions, which is the limit; have their managers \
         resolve them"
    )]
    TooManyBranches { limit: usize },

    #[error("the property {property} is not a whole number; give it milliseconds or a count")]
    NotAnInteger { property: &'static str },

    #[error(
        "a scheduled message asks for {count} repeats, and the limit is {limit}; ask for fewer, \
         or raise the scheduler's limit on repeats"
    )]
    TooManyRepeats { count: u32, limit: u32 },

    #[error(transparent)]
    BadCron(#[from] CronError),

    #[error("the cron expression names a date that never comes; check its day and month")]
    CronNeverMatches,

    #[error(
        "scheduled jobs already hold {limit_bytes} bytes of memory, which is their limit; remove \
         some, or raise the broker's memory limit"
    )]
    TooManyJobs { limit_bytes: u64 },

    #[error(
        "the request to the scheduler {0}; send BROWSE with a reply-to, REMOVE with a \
         scheduledJobId, or REMOVEALL"
    )]
    BadJobRequest(&'static str),

    #[error(
        "retained messages would hold more than {limit_bytes} bytes of memory; clear some by \
         retaining an empty body, or raise the broker's memory limit"
    )]
    TooMuchRetained { limit_bytes: u64 },

    #[error(
        "the state of MQTT sessions holds {limit_bytes} bytes of memory, which is the limit; end \
         sessions or subscriptions that are no longer used, or raise the broker's memory limit"
    )]
    TooMuchSessionState { limit_bytes: u64 },

    #[error("a message's body has more than {limit_bytes} bytes, which is the limit; split it")]
    BodyTooLarge { limit_bytes: u64 },

    #[error(
        "there is no room for a large message: the store is full at {used_bytes} bytes; consume \
         messages, free disk space, or raise the store's limit"
    )]
    NoRoomForBody { used_bytes: u64 },

    #[error(
        "the store lacks part of the large body {blob}; restore the data directory from a \
         backup, or remove the message"
    )]
    BodyIncomplete { blob: u64 },

    #[error("a consumer names {count} destinations, and the limit is {limit}; use a wildcard")]
    TooManySources { count: usize, limit: usize },

    #[error(
        "the broker already keeps {limit} sessions of absent clients, which is the limit; give \
         sessions an expiry, or end those that are no longer used"
    )]
    TooManySessions { limit: usize },

    #[error(
        "there is no address '{}'; check the name, create it, or let its policy create addresses",
        .0.escape_debug()
    )]
    NoSuchAddress(String),

    #[error(
        "there is no queue '{}'; check the name, create it, or let its policy create queues",
        .0.escape_debug()
    )]
    NoSuchQueue(String),

    #[error(
        "there is no {0}: that address has only the other routing type; use that, or give the \
         address both"
    )]
    WrongRoutingType(Destination),

    #[error("a queue '{}' exists already; use it, or choose another name", .0.escape_debug())]
    QueueExists(String),

    #[error(
        "the configured queue '{}' exists already with another address or routing type: it is on \
         {place}, and holds {depth} message(s); define it there, give the new one another name, \
         or set config-delete-queues to FORCE for that address, which deletes those messages",
        name.escape_debug()
    )]
    QueueElsewhere { name: String, place: Destination, depth: u64 },

    #[error("cannot create the queue '{}': {cause}", name.escape_debug())]
    BadQueue { name: String, cause: &'static str },

    #[error("the queue's filter is not valid: {0}")]
    BadFilter(String),

    #[error(
        "cannot delete the address '{}': it still has queues; delete them first",
        .0.escape_debug()
    )]
    AddressHasQueues(String),

    #[error(
        "cannot delete the queue '{}': it still has consumers; close them first",
        .0.escape_debug()
    )]
    QueueHasConsumers(String),

    #[error(
        "the queue '{}' already has {limit} consumer(s), which is its limit; close one, or raise \
         its max-consumers",
        name.escape_debug()
    )]
    TooManyConsumers { name: String, limit: u32 },

    #[error(
        "the address '{}' is both anycast and multicast, so a scheduled message must say which \
         it is for; give it a routing type",
        .0.escape_debug()
    )]
    ScheduledForBothTypes(String),

    #[error(
        "the transaction was rolled back, because the address '{}' has already had a message with \
         one of its duplicate ids; do not send that message again",
        .0.escape_debug()
    )]
    DuplicateId(String),

    #[error("a message's duplicate id has more than {limit} bytes, which is the limit; shorten it")]
    DuplicateIdTooLong { limit: usize },

    /// It is the same whatever was wrong, so that it does not tell which users exist.
    #[error("the user name or the password is invalid; check both")]
    LoginRefused,

    #[error("the login cannot be checked now, after too many others; try again later")]
    LoginsBusy,

    #[error(
        "the login is no longer valid, because it has expired or the broker's users have changed; log in again"
    )]
    LoginRevoked,

    #[error("the connection has logged in as another user; use one connection for each user")]
    OtherUser,

    #[error("{0}")]
    Denied(String),

    #[error("{0}")]
    RefusedByPlugin(String),

    #[error("{0}")]
    PluginFailed(String),

    #[error(
        "the user '{}' may have {limit} {quota}, and has no more to spare; give some up, or raise \
         that user's limit",
        user.escape_debug()
    )]
    OverQuota { user: String, quota: Quota, limit: u32 },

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
        "there is no durable shared subscription '{}'; check the name",
        .0.escape_debug()
    )]
    UnknownSharedSubscription(String),

    #[error(
        "the shared subscription '{}' exists with other topics or another selector; ask for the \
         same, use another name, or delete it first",
        .0.escape_debug()
    )]
    SharedSubscriptionDiffers(String),

    #[error(
        "the broker already has {limit} durable subscriptions, which is the limit; unsubscribe \
         those that are no longer used"
    )]
    TooManySubscriptions { limit: usize },
}

impl BrokerError {
    /// Whether a protocol is to give its own security error.
    pub fn is_of_security(&self) -> bool {
        matches!(self, Self::LoginRefused | Self::LoginRevoked | Self::OtherUser | Self::Denied(_))
            || matches!(self, Self::RefusedByPlugin(_))
    }
}
