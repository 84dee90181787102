//! What decides which of several brokers on one store is the active one.

use std::time::Duration;

use crate::StoreError;

/// The right to open a store: a file's lock, a database's lock or a lease.
///
/// Any call may block for as long as the disk or the network may, and none waits for another
/// broker. The lock only says whose turn it is: the store itself must confirm nothing once the
/// lock is lost, however late [`Lock::keep`] is called.
pub trait Lock: Send + Sync {
    /// What is locked, to follow "the lock on" in a message. It holds no secret.
    fn subject(&self) -> String;

    /// Changes nothing in the store while another holds the lock. It may be called again after a
    /// release. An error is one that waiting will not mend, such as a wrong password.
    fn try_take(&self) -> Result<Attempt, StoreError>;

    /// Checks that the lock is still held, and renews it if it is a lease. An error means that it
    /// is lost.
    fn keep(&self) -> Result<(), StoreError>;

    /// Lets another take it at once. It does nothing to a lock that is not held.
    fn release(&self);

    /// Asks the holder to hand over, for a fail-back. It is repeated after each failed attempt.
    /// The request ends when the lock is taken, and lapses soon after the asker has gone.
    fn ask_for(&self);

    /// For a holder that is about to release it: leaves a request that does not lapse.
    fn reserve(&self);

    /// Whether another broker's request stands, whoever holds the lock. If in doubt, none does.
    fn is_asked_for(&self) -> bool;

    fn pace(&self) -> Pace;
}

#[derive(Debug, Clone)]
pub enum Attempt {
    Taken,
    /// Who has it, to follow "is held by" in a message. Text from outside is escaped.
    HeldBy(String),
    /// Nobody can tell for now, as while a database restarts.
    Unreachable(StoreError),
}

/// How long to pause between calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pace {
    pub try_take: Duration,
    pub keep: Duration,
}
