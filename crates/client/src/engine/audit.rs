//! Recognises a message that comes again because its acknowledgement was lost with a connection.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use ferrymq_openwire::codec::WireMessage;
use foldhash::HashSet;
use foldhash::quality::RandomState;

/// A hash of the producer and the destination, and the producer's sequence.
type Identity = (u64, i64);

pub(super) struct Audit {
    depth: usize,
    hasher: RandomState,
    /// The latest `depth` that were acknowledged.
    recent: VecDeque<Identity>,
    /// What `recent` held when the connection was last lost.
    suspects: HashSet<Identity>,
}

impl Audit {
    pub fn new(depth: usize) -> Self {
        let (hasher, recent, suspects) = Default::default();
        Self { depth, hasher, recent, suspects }
    }

    pub fn remember(&mut self, message: &WireMessage) {
        if self.recent.len() >= self.depth {
            self.recent.pop_front();
        }
        self.recent.extend(self.identity(message));
    }

    pub fn note_interruption(&mut self) {
        self.suspects = self.recent.iter().copied().collect();
    }

    /// It says so once for each interruption.
    pub fn is_repeat(&mut self, message: &WireMessage) -> bool {
        !self.suspects.is_empty()
            && self.identity(message).is_some_and(|it| self.suspects.remove(&it))
    }

    /// A consumer of several queues may get a copy of one message from each.
    fn identity(&self, message: &WireMessage) -> Option<Identity> {
        let id = message.id.as_ref()?;
        let origin = self.hasher.hash_one((&id.producer, &id.text_view, &message.destination));
        Some((origin, id.producer_sequence))
    }
}
