//! A subscription that is raised from QoS 0 in a kept session needs a lasting queue. The flow must
//! not break (section 3.8.4), so its old queue is read to the end before the new one starts.

use std::collections::VecDeque;

use ferrymq_broker::ConsumerId;
use ferrymq_message::MessageId;

use super::conversation::Conversation;

pub(super) struct Handover {
    pub old: ConsumerId,
    pub new: ConsumerId,
    /// How many messages came while both queues were fed. Each may be in both.
    overlap: usize,
    /// That many of the last from the old queue.
    last_taken: VecDeque<MessageId>,
    /// The old queue has nothing more to deliver.
    pub is_drained: bool,
}

impl Handover {
    pub fn note_taken(&mut self, message: MessageId) {
        self.last_taken.push_back(message);
        if self.last_taken.len() > self.overlap {
            self.last_taken.pop_front();
        }
    }
}

impl Conversation {
    /// `enqueued` is the old queue's count from before the new one was bound.
    pub(super) fn begin_handover(&mut self, old: ConsumerId, new: ConsumerId, enqueued: u64) {
        self.client.stop_feeding(old);
        let overlap = (self.client.enqueued_count(old) - enqueued) as usize;
        let last_taken = VecDeque::new();
        self.subscriptions.handovers.push(Handover {
            old,
            new,
            overlap,
            last_taken,
            is_drained: false,
        });
        self.client.drain(old);
    }

    pub(super) fn finish_handovers(&mut self) {
        let pending = &self.pending;
        let is_done = |it: &mut Handover| {
            it.is_drained && !pending.iter().any(|pending| pending.delivery.consumer == it.old)
        };
        for it in Vec::from_iter(self.subscriptions.handovers.extract_if(.., is_done)) {
            self.detach(it.old);
            if let Some(subscription) = self.subscriptions.by_consumer.get_mut(&it.new) {
                subscription.repeats = Vec::from(it.last_taken).into();
            }
            self.renew_credit(it.new);
        }
    }

    /// For a subscription that is ending.
    pub(super) fn abandon_handover(&mut self, new: ConsumerId) {
        if let Some(index) = self.subscriptions.handovers.iter().position(|it| it.new == new) {
            let old = self.subscriptions.handovers.swap_remove(index).old;
            self.detach(old);
        }
    }
}
