//! Reads entries back from the store and the spool, as if those were one.

use std::sync::Arc;

use ferrymq_message::Message;
use ferrymq_store::{BacklogQuery, Entry, EntryKey, Position, QueueId, Reply, Seek, Sought, Store};
use parking_lot::Mutex;

use crate::Broker;
use crate::effects::Effects;
use crate::queue::Home;

/// How much one round of reads should fetch. The first entry is read whatever its size.
pub(crate) const READ_ROUND_BYTES: u64 = 2 << 20;
pub(crate) const READ_ROUND_ENTRIES: usize = 512;

/// For each place that was asked for: the first message at or after it, if there is one.
pub(crate) type Found = Vec<Option<Message>>;

/// Where the wanted entries may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Homes {
    Store,
    Spool,
    Both,
}

/// Every entry from a query's start up to, and not including, `next`.
pub(crate) struct Loaded {
    pub entries: Vec<(Home, Entry, Message)>,
    pub next: Position,
}

/// One entry, or the first from `from` on if `is_exact` is false.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub queue: QueueId,
    pub homes: Homes,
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
        for (index, Place { queue, homes, from, is_exact }) in places.into_iter().enumerate() {
            let until = if is_exact { from.position() + 1 } else { EntryKey::MAX_POSITION };
            let query = BacklogQuery { queue, from, until, max_entries: 1, max_bytes: 0 };
            let gathering = Arc::clone(&gathering);
            self.load(homes, query, move |broker, loaded| {
                let mut gathering = gathering.lock();
                gathering.found[index] = loaded.entries.into_iter().next().map(|(.., it)| it);
                gathering.awaited -= 1;
                if gathering.awaited == 0
                    && let Some(then) = gathering.then.take()
                {
                    let mut effects = Effects::default();
                    then(broker, std::mem::take(&mut gathering.found), &mut effects);
                    broker.run_and_flush(effects);
                }
            });
        }
        effects.needs_flush = true;
    }

    /// Like every question, it waits for a flush.
    pub(crate) fn load(
        self: &Arc<Self>,
        homes: Homes,
        query: BacklogQuery,
        then: impl FnOnce(&Arc<Self>, Loaded) + Send + 'static,
    ) {
        if homes != Homes::Both {
            return self.load_from(homes, query, then);
        }
        self.load_from(Homes::Store, query, move |broker, stored| {
            let query = BacklogQuery { until: stored.next, ..query };
            broker.load_from(Homes::Spool, query, move |broker, Loaded { mut entries, next }| {
                let is_covered = |(_, entry, _): &(_, Entry, _)| entry.key.position() < next;
                entries.extend(stored.entries.into_iter().filter(is_covered));
                entries.sort_by_key(|(_, entry, _)| entry.key);
                then(broker, Loaded { entries, next });
            });
            broker.flush();
        });
    }

    pub(crate) fn seek(
        self: &Arc<Self>,
        homes: Homes,
        query: BacklogQuery,
        seek: Seek,
        then: impl FnOnce(&Arc<Self>, Sought) + Send + 'static,
    ) {
        if homes != Homes::Both {
            return self.store_of(homes).seek(query, seek, self.unless_failed(then));
        }
        let in_spool = seek.clone();
        let ask_spool = move |broker: &Arc<Self>, stored: Sought| {
            let join = move |broker: &Arc<Self>, spooled: Sought| {
                let first = if spooled.position < stored.position { spooled } else { stored };
                let expiries = stored.earliest_expiry.into_iter().chain(spooled.earliest_expiry);
                then(broker, Sought { earliest_expiry: expiries.min(), ..first });
            };
            let query = BacklogQuery { until: stored.position, ..query };
            broker.store_of(Homes::Spool).seek(query, in_spool, broker.unless_failed(join));
            broker.flush();
        };
        self.store.seek(query, seek, self.unless_failed(ask_spool));
    }

    fn load_from(
        self: &Arc<Self>,
        homes: Homes,
        query: BacklogQuery,
        then: impl FnOnce(&Arc<Self>, Loaded) + Send + 'static,
    ) {
        let home = if homes == Homes::Spool { Home::Spool } else { Home::Store };
        let reply = self.unless_failed(move |broker, page: ferrymq_store::Page| {
            let entries = page.entries.into_iter().map(|(entry, message)| (home, entry, message));
            then(broker, Loaded { entries: entries.collect(), next: page.next });
        });
        match home {
            Home::Spool => self.store_of(homes).read(query, reply),
            _ => self.store.read(query, reply),
        }
    }

    fn store_of(&self, homes: Homes) -> &dyn Store {
        match &self.spool {
            Some(spool) if homes == Homes::Spool => &*spool.store,
            _ => &*self.store,
        }
    }

    /// `then` never runs if the store fails, which halts the broker.
    pub(crate) fn unless_failed<T>(
        self: &Arc<Self>,
        then: impl FnOnce(&Arc<Self>, T) + Send + 'static,
    ) -> Reply<T> {
        let broker = Arc::downgrade(self);
        Box::new(move |answer| match (broker.upgrade(), answer) {
            (Some(broker), Ok(answer)) => then(&broker, answer),
            (Some(broker), Err(cause)) => broker.halt(cause),
            (None, _) => {}
        })
    }
}
