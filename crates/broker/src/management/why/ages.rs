//! Reads, in the background, when those oldest messages came that are only on disk.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use ferrymq_message::Timestamp;
use parking_lot::Mutex;

use crate::Broker;
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::{Age, QueueHandle};
use crate::reading::{Place, READ_ROUND_ENTRIES};

/// It has each queue at most once.
#[derive(Default)]
pub(crate) struct Undated {
    /// With whether nothing stands in for the answer.
    wanted: Mutex<VecDeque<(Weak<QueueHandle>, Place, bool)>>,
    reading_count: AtomicUsize,
    blank_count: AtomicUsize,
}

impl Undated {
    pub(super) fn note(&self, queue: &Arc<QueueHandle>, age: Age) -> Option<Timestamp> {
        let (arrived_at, unread) = age;
        if let Some(place) = unread {
            self.blank_count.fetch_add(arrived_at.is_none().into(), Relaxed);
            self.wanted.lock().push_back((Arc::downgrade(queue), place, arrived_at.is_none()));
        }
        arrived_at
    }
}

impl Broker {
    /// When the oldest message of any queue came.
    pub fn oldest_at(&self) -> Option<Timestamp> {
        let (queues, now) = (self.table.read().queues(), now());
        let date =
            |queue: &Arc<QueueHandle>| self.undated.note(queue, queue.inspect(|it| it.age(now)));
        queues.iter().filter_map(date).min()
    }

    /// Whether some age has been given as unknown, and is about to be known.
    pub fn lacks_ages(&self) -> bool {
        self.undated.blank_count.load(Relaxed) > 0
    }

    /// A slow disk is given no more until it has answered, since consumers' pages wait behind these.
    pub(crate) fn read_ages(self: &Arc<Self>, effects: &mut Effects) {
        for _ in self.undated.reading_count.load(Relaxed)..READ_ROUND_ENTRIES {
            let Some((queue, place, is_blank)) = self.undated.wanted.lock().pop_front() else {
                return;
            };
            let Some(queue) = queue.upgrade().filter(|it| !it.was_deleted()) else {
                self.undated.blank_count.fetch_sub(is_blank.into(), Relaxed);
                continue;
            };
            self.undated.reading_count.fetch_add(1, Relaxed);
            self.read_each(vec![place], effects, move |broker, found, _| {
                broker.undated.reading_count.fetch_sub(1, Relaxed);
                queue.inspect(|it| it.learn_arrival(place, found[0].as_ref(), now()));
                broker.undated.blank_count.fetch_sub(is_blank.into(), Relaxed);
            });
        }
    }
}
