//! What an operator can set on a listener.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListenerSettings {
    /// A host name or an IP address, without brackets.
    pub host: String,
    /// 0 lets the system pick one.
    pub port: u16,
    /// Connections beyond this many are closed as they arrive.
    pub max_connections: usize,
}

impl ListenerSettings {
    pub const DEFAULT_MAX_CONNECTIONS: usize = 100_000;

    pub fn new(host: impl Into<String>, port: u16) -> Self {
        Self { host: host.into(), port, max_connections: Self::DEFAULT_MAX_CONNECTIONS }
    }
}
