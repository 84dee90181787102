//! Wakes queues that wait for a time.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ferrymq_message::Timestamp;
use parking_lot::Mutex;

use crate::Broker;
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::QueueHandle;

#[derive(Default)]
pub(crate) struct Timers(Mutex<BTreeMap<Timestamp, Vec<Weak<QueueHandle>>>>);

impl Timers {
    pub fn add(&self, due_at: Timestamp, queue: Weak<QueueHandle>) {
        self.0.lock().entry(due_at).or_default().push(queue);
    }

    fn take_due(&self, now: Timestamp) -> Option<Vec<Weak<QueueHandle>>> {
        self.0.lock().first_entry().filter(|first| *first.key() <= now).map(|due| due.remove())
    }
}

impl Broker {
    pub const TICK_PERIOD: Duration = Duration::from_millis(100);

    /// The broker's owner calls this every [`Broker::TICK_PERIOD`]. It may sync on this thread.
    pub fn tick(self: &Arc<Self>) {
        self.tick_at(now());
    }

    pub(crate) fn tick_at(self: &Arc<Self>, now: Timestamp) {
        while let Some(queues) = self.timers.take_due(now) {
            for queue in queues.iter().filter_map(Weak::upgrade) {
                let mut effects = Effects::default();
                queue.update(now, &mut effects, |_, _| {});
                self.run_and_flush(effects);
            }
        }
    }
}
