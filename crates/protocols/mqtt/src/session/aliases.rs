//! The topic aliases that the broker sends (section 3.3.2.3.4 of MQTT 5).
//!
//! The first topics keep theirs. Replacing them would cost more than it saves once a client's
//! topics outnumber its aliases.

use foldhash::HashMap;

use crate::codec::writer::PublishHead;

const MAX_COUNT: u32 = 32;
/// An alias takes 3 bytes, and a topic that has one is kept in memory.
const TOPIC_BYTES: std::ops::RangeInclusive<usize> = 4..=256;

pub(super) struct Aliases {
    limit: usize,
    by_topic: HashMap<Box<str>, u16>,
}

impl Aliases {
    /// `None` if the client allows none.
    pub fn new(allowed: u32) -> Option<Box<Self>> {
        let limit = allowed.min(MAX_COUNT) as usize;
        (limit > 0).then(|| Box::new(Self { limit, by_topic: HashMap::default() }))
    }

    /// For a packet that is certain to be sent, and fits in `max_packet_bytes` as it is.
    pub fn apply(&mut self, head: &mut PublishHead<'_>, max_packet_bytes: usize) {
        if !TOPIC_BYTES.contains(&head.topic.len()) {
            return;
        }
        if let Some(alias) = self.by_topic.get(head.topic) {
            (head.alias, head.topic) = (*alias, "");
        } else if self.by_topic.len() < self.limit {
            head.alias = self.by_topic.len() as u16 + 1;
            match head.packet_bytes() <= max_packet_bytes {
                true => drop(self.by_topic.insert(head.topic.into(), head.alias)),
                false => head.alias = 0,
            }
        }
    }

    /// The next topics get the same numbers, with new meanings.
    pub fn forget(&mut self) {
        self.by_topic = HashMap::default();
    }
}
