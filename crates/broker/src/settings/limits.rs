//! How much one user, or one connection, may hold.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct UserLimits {
    /// For each user, as far as an entry of its own does not say.
    pub usual: Quotas,
    pub by_user: BTreeMap<String, Quotas>,
}

/// Each is the most of its kind that a user may have.
pub type Quotas = BTreeMap<Quota, Option<u32>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quota {
    Connections,
    /// A connection that has none counts as one.
    Sessions,
    /// Those that the user has created, with subscriptions and temporary ones.
    Queues,
}

impl UserLimits {
    pub fn of(&self, user: &str, quota: Quota) -> Option<u32> {
        let own = self.by_user.get(user).and_then(|it| it.get(&quota));
        *own.or(self.usual.get(&quota))?
    }
}

impl fmt::Display for Quota {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Connections => "connection(s)",
            Self::Sessions => "session(s)",
            Self::Queues => "queue(s) and subscription(s)",
        })
    }
}

/// The most of each that one connection may have at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ConnectionLimits {
    pub consumers: u32,
    pub producers: u32,
    pub sessions: u32,
    pub temporaries: u32,
    /// Local ones, and the XA branches that it has joined.
    pub transactions: u32,
}

impl Default for ConnectionLimits {
    fn default() -> Self {
        let most = 100_000;
        Self {
            consumers: most,
            producers: most,
            sessions: most,
            temporaries: most,
            transactions: most,
        }
    }
}
