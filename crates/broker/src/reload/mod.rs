//! Swaps the settings of a running broker.
//!
//! Addresses and queues change in place, so routes, consumers and transactions stay valid. A send
//! notes the [`Generation`] before it reads any rule, and is planned again if that has moved by the
//! time it has the sequencer. So each message goes wholly by the old rules, or wholly by the new.

mod differences;
mod in_force;
mod live;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub use differences::Differences;
pub(crate) use in_force::{Basics, Rules};
pub(crate) use live::Live;

use crate::effects::Effects;
use crate::{Broker, BrokerError, BrokerSettings, Change, Event, EventKind};

/// Rises as a reload begins, and again as it ends.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Generation(pub u64);

impl Generation {
    fn is_settled(self) -> bool {
        self.0.is_multiple_of(2)
    }
}

/// On a cache line of its own, since every send reads it.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Reloads {
    generation: AtomicU64,
    succeeded: AtomicU64,
    failed: AtomicU64,
}

/// Since the start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ReloadCounts {
    pub succeeded: u64,
    pub failed: u64,
}

impl Broker {
    /// Takes on all of `wanted` that can change. The store is told of new queues, and not synced.
    pub fn reload(self: &Arc<Self>, wanted: &BrokerSettings) -> Result<Differences, BrokerError> {
        self.check_running()?;
        let (mut table, mut effects) = (self.table.write(), Effects::default());
        let before = self.rules();
        let mut settings = BrokerSettings::clone(&before.settings);
        let mut differences = Differences::merge(&mut settings, wanted);
        if !differences.applied.is_empty() {
            let sequenced = self.sequencer.lock();
            self.reloads.generation.fetch_add(1, Release);
            drop(sequenced);
            self.put_in_force(settings, &before.settings);
            differences.warnings = self.renew_all(&mut table, &before, &mut effects);
            self.reloads.generation.fetch_add(1, Release);
            // Each finds out for itself whether it has room now, or may wait no longer.
            effects.waiters.push(self.memory.take_waiters());
            effects.waiters.extend(self.disk_waiters.take_all());
        }
        drop(table);
        self.run_and_flush(effects);
        self.check_running()?;
        self.reloads.succeeded.fetch_add(1, Relaxed);
        Ok(differences)
    }

    /// For settings that could not be read.
    pub fn count_failed_reload(&self) {
        self.reloads.failed.fetch_add(1, Relaxed);
    }

    pub fn reload_counts(&self) -> ReloadCounts {
        let Reloads { succeeded, failed, .. } = &self.reloads;
        ReloadCounts { succeeded: succeeded.load(Relaxed), failed: failed.load(Relaxed) }
    }

    pub(crate) fn rules(&self) -> Arc<Rules> {
        Arc::clone(&self.rules.read())
    }

    pub(crate) fn generation(&self) -> Generation {
        Generation(self.reloads.generation.load(Acquire))
    }

    /// Waits for a reload to end.
    pub(crate) fn settled_generation(&self) -> Generation {
        let generation = self.generation();
        if generation.is_settled() {
            return generation;
        }
        let _table = self.table.read();
        self.generation()
    }

    /// Whether all that was read since `generation` was of one set of rules. Under the sequencer,
    /// it is the present set too.
    pub(crate) fn is_still(&self, generation: Generation) -> bool {
        generation.is_settled() && self.generation() == generation
    }

    fn put_in_force(&self, settings: BrokerSettings, before: &BrokerSettings) {
        let basics = Basics::of(&settings);
        if basics != *self.settings {
            self.settings.set(basics);
        }
        if (&settings.plugins, settings.stamps_user_id) != (&before.plugins, before.stamps_user_id)
        {
            self.plugins.replace_chain(&settings);
        }
        for (change, of) in [(Change::Added, &settings), (Change::Removed, before)] {
            for topic in of.forwarded_topics() {
                self.events
                    .emit(EventKind::Forwarding, || Event::Forwarding(change, topic.clone()));
            }
        }
        *self.rules.write() = Rules::new(settings);
    }
}
