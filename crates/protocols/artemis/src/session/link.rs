//! What the sessions of one connection share.

use std::sync::Arc;

use ferrymq_broker::Client;
use ferrymq_protocol::RefusalLog;
use ferrymq_transport::{Now, Output, Peer, Visitor};

use super::Endpoint;
use super::answers::Answers;
use super::consuming::Consumers;
use super::xa::Branches;
use crate::codec::version;
use crate::envelope::FORMAT;

/// What every handler is given.
pub(super) struct Turn<'a> {
    pub now: Now,
    pub output: &'a mut Output,
}

pub(super) struct Link {
    pub endpoint: Arc<Endpoint>,
    pub peer: Peer,
    pub client: Client,
    /// The lower of the broker's and the first that the client has announced.
    version: Option<i32>,
    /// That of its first session.
    pub user: Option<String>,
    /// The channel whose session has given the connection its client id.
    pub client_id_holder: Option<i64>,
    pub answers: Answers,
    pub consumers: Consumers,
    pub branches: Branches,
    /// In sends that wait for room, and the packets behind them.
    pub parked_bytes: u64,
    /// In the beginnings of large messages.
    pub buffered_bytes: usize,
    /// In what its sessions remember of the addresses that they send to.
    pub outlet_bytes: usize,
    pub refusals: RefusalLog,
    last_id: u128,
}

impl Link {
    pub fn new(endpoint: Arc<Endpoint>, visitor: Visitor) -> Self {
        let peer = visitor.peer;
        let mut client = ferrymq_protocol::admit(&endpoint.broker, &visitor);
        client.speak(FORMAT);
        Self {
            endpoint,
            peer,
            client,
            version: None,
            user: None,
            client_id_holder: None,
            answers: Answers::default(),
            consumers: Consumers::default(),
            branches: Branches::default(),
            parked_bytes: 0,
            buffered_bytes: 0,
            outlet_bytes: 0,
            refusals: RefusalLog::default(),
            last_id: fastrand::u128(..),
        }
    }

    pub fn version(&self) -> i32 {
        self.version.unwrap_or(version::NEWEST)
    }

    /// A client that has reconnected states the version of its last broker when it makes a session.
    pub fn note_version(&mut self, announced: i32) {
        self.version.get_or_insert(announced.min(version::NEWEST));
    }

    pub fn is_management(&self, name: &str) -> bool {
        name == self.client.broker().management_address()
    }

    /// For a message that has come without one.
    pub fn next_id(&mut self) -> u128 {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }
}
