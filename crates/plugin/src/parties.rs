//! Connections, sessions and consumers. The broker makes these; so may a plugin's tests.

use std::sync::Arc;

use crate::Destination;

/// A client's connection, of any protocol.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Connection {
    id: u64,
    protocol: &'static str,
    peer: Arc<str>,
    user: Option<Arc<str>>,
    client_id: Option<Arc<str>>,
}

impl Connection {
    /// One that has no protocol, peer, user or client id yet.
    pub fn new(id: u64) -> Self {
        Self { id, protocol: "", peer: Arc::default(), user: None, client_id: None }
    }

    /// Sets [`protocol`](Self::protocol).
    #[must_use]
    pub fn with_protocol(self, protocol: &'static str) -> Self {
        Self { protocol, ..self }
    }

    /// Sets [`peer`](Self::peer).
    #[must_use]
    pub fn with_peer(self, peer: &str) -> Self {
        Self { peer: peer.into(), ..self }
    }

    /// Sets [`user`](Self::user).
    #[must_use]
    pub fn with_user(self, user: &str) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    /// Sets [`client_id`](Self::client_id).
    #[must_use]
    pub fn with_client_id(self, client_id: &str) -> Self {
        Self { client_id: Some(client_id.into()), ..self }
    }

    /// No other connection has it while the broker runs.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// `openwire`, which `vm://` speaks too, `amqp`, `stomp`, `mqtt` or `core`. It is empty for
    /// the broker's own work.
    pub fn protocol(&self) -> &str {
        self.protocol
    }

    /// Where it comes from, as the log says it.
    pub fn peer(&self) -> &str {
        &self.peer
    }

    /// Who has logged in. A broker that has no users gives the name that the client claims.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// The client's own choice, or one that was made up for it. It proves nothing.
    pub fn client_id(&self) -> Option<&str> {
        self.client_id.as_deref()
    }
}

/// A session within a connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    id: i64,
    connection: Connection,
}

impl Session {
    /// The session `id` of `connection`.
    pub fn new(id: i64, connection: Connection) -> Self {
        Self { id, connection }
    }

    /// No other open session of its connection has it.
    pub fn id(&self) -> i64 {
        self.id
    }

    /// The one that it belongs to.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }
}

/// A consumer, a subscriber or a browser.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Consumer {
    id: u64,
    connection: Connection,
    destinations: Vec<Destination>,
    selector: Option<String>,
    is_browser: bool,
}

impl Consumer {
    /// One without a selector.
    pub fn new(
        id: u64,
        connection: Connection,
        destinations: impl IntoIterator<Item = Destination>,
    ) -> Self {
        let destinations = destinations.into_iter().collect();
        Self { id, connection, destinations, selector: None, is_browser: false }
    }

    /// Sets [`selector`](Self::selector).
    #[must_use]
    pub fn with_selector(self, selector: &str) -> Self {
        Self { selector: Some(selector.to_owned()), ..self }
    }

    /// Makes it a [browser](Self::is_browser).
    #[must_use]
    pub fn browsing(self) -> Self {
        Self { is_browser: true, ..self }
    }

    /// No other consumer has it while the broker runs.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The one that it belongs to.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// What it consumes from. Their names may have wildcards.
    pub fn destinations(&self) -> &[Destination] {
        &self.destinations
    }

    /// As the client wrote it.
    pub fn selector(&self) -> Option<&str> {
        self.selector.as_deref()
    }

    /// Whether it only looks at a queue's messages.
    pub fn is_browser(&self) -> bool {
        self.is_browser
    }
}
