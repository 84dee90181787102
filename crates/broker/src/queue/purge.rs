//! Empties a queue of what waits in it. Messages in flight stay with their consumers.

use ferrymq_store::{EntryKey, Position};

use super::Queue;
use super::lane::Slot;
use crate::effects::{Afterwards, Effects};

/// Nothing is delivered while it runs.
pub(super) struct Purge {
    until: Position,
    afterwards: Vec<Afterwards>,
}

impl Queue {
    pub fn purge(&mut self, afterwards: Afterwards) {
        let until = self.end_of_waiting();
        let mut waiting = self.purge.take().map(|earlier| earlier.afterwards).unwrap_or_default();
        waiting.push(afterwards);
        self.purge = Some(Purge { until, afterwards: waiting });
    }

    /// It goes on if someone else has asked for it too.
    pub fn give_up_purge(&mut self, effects: &mut Effects) {
        if self.purge.as_ref().is_some_and(|it| it.afterwards.len() == 1) {
            self.end_purge(effects);
        }
    }

    /// Returns where it waits for the store, if it does.
    pub(super) fn continue_purge(&mut self, effects: &mut Effects) -> Option<EntryKey> {
        let until = self.purge.as_ref()?.until;
        for lane in 0..self.lanes.len() {
            while let Some((position, slot)) = self.lanes[lane].next_from(0)
                && position < until
            {
                if let Slot::Paged { .. } = slot {
                    return Some(EntryKey::new(self.lanes[lane].priority, position));
                }
                self.drop_waiting(lane, position, effects);
                self.totals.purged += 1;
            }
        }
        self.end_purge(effects);
        None
    }

    pub(super) fn end_purge(&mut self, effects: &mut Effects) {
        effects.afterwards.extend(self.purge.take().into_iter().flat_map(|it| it.afterwards));
    }
}
