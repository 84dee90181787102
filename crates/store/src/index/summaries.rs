//! How much each queue holds. The cost follows the queues and the changes since the checkpoint,
//! never the backlog.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use ferrymq_message::Priority;

use super::layer::Slot;
use super::stored::{self, Growth, Name};
use super::tree::Key;
use super::{Checkpoint, Index};
use crate::{EntryKey, QueueId, QueueSize, StoreError};

type Summaries = BTreeMap<(QueueId, Priority), Growth>;

/// What the layers in memory say. The disk is read afterwards, without the index's lock.
pub(crate) struct RecentSummaries {
    added: Summaries,
    /// Entries that a change replaces or removes, if the checkpoint has them.
    maybe_settled: Vec<(Key, (QueueId, EntryKey))>,
    cold: Option<Arc<Checkpoint>>,
}

impl Checkpoint {
    pub(super) fn summaries(&self) -> Result<Summaries, StoreError> {
        let mut summaries = Summaries::new();
        self.tree.scan(stored::SUMMARIES, |item| {
            match Name::of(item.key).zip(Growth::get(item)) {
                Some((Name::Summary(queue, priority), it)) => {
                    summaries.insert((queue, priority), it);
                    ControlFlow::Continue(())
                }
                _ => ControlFlow::Break(()),
            }
        })?;
        Ok(summaries)
    }
}

impl Index {
    pub fn recent_summaries(&self) -> RecentSummaries {
        let mut slots: BTreeMap<(QueueId, EntryKey), &Slot> = BTreeMap::new();
        for (list, changes) in
            self.layers().flat_map(|layer| &layer.lists).filter(|(list, _)| list.0.is_none())
        {
            let counted = changes.iter().filter(|(_, slot)| !matches!(slot, Slot::Count(_)));
            slots.extend(counted.map(|(key, slot)| ((list.1, *key), slot)));
        }
        let (mut added, mut maybe_settled) = (Summaries::new(), Vec::new());
        for ((queue, key), slot) in slots {
            if self.may_be_settled((None, queue), key) {
                maybe_settled.push((Name::Entry((None, queue), key).key(), (queue, key)));
            }
            if let Some(entry) = slot.over(key, None) {
                added.entry((queue, key.priority())).or_default().add(&entry.value);
            }
        }
        RecentSummaries { added, maybe_settled, cold: self.checkpoint() }
    }
}

impl RecentSummaries {
    pub(super) fn resolve(self) -> Result<Summaries, StoreError> {
        let Self { added: mut summaries, maybe_settled, cold } = self;
        let Some(cold) = cold else { return Ok(summaries) };
        for (lane, settled) in cold.summaries()? {
            summaries.entry(lane).or_default().join(settled);
        }
        let mut is_sensible = true;
        cold.tree.look_up(&maybe_settled, |(queue, key), item| {
            match stored::get_entry(*key, item) {
                Some(gone) => {
                    summaries.entry((*queue, key.priority())).or_default().remove(&gone.value)
                }
                None => is_sensible = false,
            }
        })?;
        is_sensible.then_some(summaries).ok_or_else(|| cold.tree.damaged(0))
    }

    pub fn queue_sizes(self) -> Result<BTreeMap<QueueId, QueueSize>, StoreError> {
        let mut sizes = BTreeMap::<QueueId, QueueSize>::new();
        for ((queue, _), lane) in self.resolve()?.into_iter().filter(|(_, lane)| lane.count > 0) {
            let size = sizes.entry(queue).or_default();
            size.count += lane.count as u64;
            size.size_bytes += lane.size_bytes as u64;
        }
        Ok(sizes)
    }
}
