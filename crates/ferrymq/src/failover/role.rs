//! What a broker is doing, as its handle tells it.

/// Whether a broker serves clients, or why not.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It has not been started, is stopping, or has stopped.
    Stopped,
    /// It is starting, or recovers the store that it has just taken over.
    Starting,
    /// It waits for the store's lock. Only its admin port is open.
    #[non_exhaustive]
    Standby {
        /// Who holds the lock, for people to read. The wording may change in any release.
        reason: String,
    },
    /// Clients can connect.
    Active,
}
