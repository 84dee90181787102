use ferrymq_message::Destination;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BrokerError {
    /// The outcome of the request is unknown. Close the connection, and answer nothing.
    #[error("the broker has stopped because its store failed")]
    Halted,

    #[error("a destination's name is empty; give it a name")]
    EmptyName,

    #[error("a destination's name has {length} bytes, and the limit is {limit}; shorten it")]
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
}
