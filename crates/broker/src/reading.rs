//! Reads single entries back from the store, for work that no queue's paging covers.

use std::sync::Arc;

use ferrymq_message::Message;
use ferrymq_store::{BacklogQuery, EntryKey, Page, QueueId};
use parking_lot::Mutex;

use crate::Broker;
use crate::effects::Effects;

/// How much one round of reads should fetch. The first entry is read whatever its size.
pub(crate) const READ_ROUND_BYTES: u64 = 2 << 20;
pub(crate) const READ_ROUND_ENTRIES: usize = 512;

/// For each place that was asked for: the first message at or after it, if there is one.
pub(crate) type Found = Vec<Option<Message>>;

/// One entry, or the first from `from` on if `is_exact` is false.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub queue: QueueId,
    pub from: EntryKey,
    pub is_exact: bool,
}

struct Gathering<Then> {
    found: Found,
    awaited: usize,
    then: Option<Then>,
}

impl Broker {
    /// `then` runs later, with no lock held, and never if the broker halts. There must be at
    /// least one place.
    pub(crate) fn read_each(
        self: &Arc<Self>,
        places: Vec<Place>,
        effects: &mut Effects,
        then: impl FnOnce(&Arc<Self>, Found, &mut Effects) + Send + 'static,
    ) {
        let (found, awaited) = (vec![None; places.len()], places.len());
        let gathering = Arc::new(Mutex::new(Gathering { found, awaited, then: Some(then) }));
        for (index, Place { queue, from, is_exact }) in places.into_iter().enumerate() {
            let until = if is_exact { from.position() + 1 } else { EntryKey::MAX_POSITION };
            let query = BacklogQuery { queue, from, until, max_entries: 1, max_bytes: 0 };
            let (broker, gathering) = (Arc::downgrade(self), Arc::clone(&gathering));
            let reply = move |page: Result<Page, _>| {
                let Some(broker) = broker.upgrade() else { return };
                let mut page = match page {
                    Ok(page) => page,
                    Err(cause) => return broker.halt(cause),
                };
                let mut gathering = gathering.lock();
                gathering.found[index] = page.entries.pop().map(|(_, message)| message);
                gathering.awaited -= 1;
                if gathering.awaited == 0
                    && let Some(then) = gathering.then.take()
                {
                    let mut effects = Effects::default();
                    then(&broker, std::mem::take(&mut gathering.found), &mut effects);
                    broker.run_and_flush(effects);
                }
            };
            self.store.read(query, Box::new(reply));
        }
        effects.needs_flush = true;
    }
}
