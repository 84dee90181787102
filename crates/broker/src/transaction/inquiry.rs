//! What XA branches keep from a queue.

use std::sync::Arc;

use ferrymq_message::Timestamp;
use ferrymq_store::TransactionId;

use super::{Branches, Transaction};
use crate::ConnectionFacts;
use crate::queue::QueueHandle;
use crate::routing::{Post, Recipient};

/// How many sends one inquiry looks at, while every branch waits for it.
const MAX_POSTS_SEEN: usize = 100_000;

/// When a branch began, its id, how many it has sent, and who began it.
type Sends = (Timestamp, TransactionId, u64, Option<Arc<ConnectionFacts>>);

impl Transaction {
    /// A prepare stages what it also keeps as a post.
    fn count_sends_to(&self, queue: &QueueHandle, steps: &mut usize) -> u64 {
        let staged = self.staged.get(&queue.id()).map_or(&[][..], |it| &it.items);
        let is_for_it = |(offset, post): &&(u64, Post)| {
            matches!(&post.to, Recipient::Route(it) if *it.destination() == queue.binding.destination)
                && staged.binary_search_by_key(offset, |it| it.position()).is_err()
        };
        let posts = &self.posts[..self.posts.len().min(*steps)];
        *steps -= posts.len();
        (staged.len() + posts.iter().filter(is_for_it).count()) as u64
    }
}

impl Branches {
    pub fn sends_to(&self, queue: &QueueHandle) -> Vec<Sends> {
        let mut steps = MAX_POSTS_SEEN;
        let sending = self.each().filter_map(|(transaction, connection)| {
            let count = transaction.count_sends_to(queue, &mut steps);
            (count > 0).then(|| (transaction.began_at, transaction.id, count, connection.cloned()))
        });
        sending.collect()
    }
}
