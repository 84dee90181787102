//! Runs confirms in the order of their batches, whichever journal finishes first.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use crate::{Confirm, Fate, StoreError};

#[derive(Default)]
pub(super) struct Tickets {
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    first_number: u64,
    waiting: VecDeque<(Option<Fate>, Option<Confirm>)>,
    /// A confirm speaks for every batch before its own, so none is good after this.
    failure: Option<StoreError>,
    is_confirming: bool,
}

impl Tickets {
    /// Later ones wait for it, also if it has no confirm.
    pub fn issue(&self, confirm: Option<Confirm>) -> u64 {
        let mut queue = self.queue.lock();
        queue.waiting.push_back((None, confirm));
        queue.first_number + queue.waiting.len() as u64 - 1
    }

    pub fn settling(self: &Arc<Self>, number: u64) -> Confirm {
        let tickets = Arc::clone(self);
        Box::new(move |fate| tickets.settle([number], &fate))
    }

    /// Takes back the last one, whose batch was refused.
    pub fn withdraw(&self) -> Option<Confirm> {
        self.queue.lock().waiting.pop_back()?.1
    }

    pub fn settle(&self, numbers: impl IntoIterator<Item = u64>, fate: &Fate) {
        let mut queue = self.queue.lock();
        for number in numbers {
            let index = (number - queue.first_number) as usize;
            queue.waiting[index].0 = Some(fate.clone());
        }
        if std::mem::replace(&mut queue.is_confirming, true) {
            return;
        }
        while let Some((Some(fate), confirm)) = queue.waiting.pop_front_if(|it| it.0.is_some()) {
            queue.first_number += 1;
            if let Fate::Failed(error) | Fate::Unknown(error) = fate {
                queue.failure.get_or_insert(error);
            }
            // Another journal may well have its part of the batch.
            let fate = queue.failure.clone().map_or(Fate::Durable, Fate::Unknown);
            if let Some(confirm) = confirm {
                MutexGuard::unlocked(&mut queue, || confirm(fate));
            }
        }
        queue.is_confirming = false;
    }
}
