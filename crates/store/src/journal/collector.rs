//! Keeps disk use in line with the live data.
//!
//! Segments retire oldest first, so a removal is never forgotten before the entry it removes,
//! and the log alone always rebuilds the index. What still lives in old segments is restated
//! at the end of the log.

use std::sync::atomic::Ordering::Relaxed;

use super::Shared;
use super::checkpointing::Checkpoints;
use super::log::{Log, SealedSegment, start_batch};
use crate::index::{Fact, Found, Generation, Reading};
use crate::{Record, StoreError, codec};

pub(super) const MAX_CHUNK_BYTES: u64 = 512 << 10;
/// Dead data may exceed its share by this many segments.
const SLACK_SEGMENTS: u64 = 2;
/// For the padding of a pass's last batch, and the batch that retires the segment.
const LAST_BLOCKS_BYTES: u64 = 8 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Plan {
    Retire(SealedSegment),
    Restate { through: Generation },
}

/// A round of the whole log, made to find room for waiting producers.
#[derive(Clone, Copy)]
pub(super) struct Lap {
    ends_at: Generation,
    live_bytes_at_start: u64,
    appended_bytes_at_start: u64,
}

impl Shared {
    /// Checkpoints, retires what it can, and has room ready.
    pub fn maintain(&self) -> Result<(), StoreError> {
        let checkpoints = &mut *self.checkpoints.lock();
        let result = self.collect(checkpoints).and_then(|()| self.make_room());
        self.collected_at_bytes.store(self.appended_bytes.load(Relaxed), Relaxed);
        let is_disk_full = result.as_ref().is_err_and(StoreError::is_disk_full);
        if self.is_disk_full.swap(is_disk_full, Relaxed) != is_disk_full {
            match &result {
                Err(cause) => {
                    tracing::warn!("producers are held back, and consumers go on: {cause}")
                }
                Ok(()) => tracing::info!("the disk has room again, and producers go on"),
            }
        }
        if is_disk_full { self.pending.lock().check_running() } else { result }
    }

    /// A padded acknowledgement can take more room than it frees. So between two collections they
    /// get only a part of a reserve that cannot be refilled, and the rest is for the copying.
    pub fn must_collect_first(&self) -> bool {
        let due_at_bytes = self.collected_at_bytes.load(Relaxed) + self.files.segment_bytes / 8;
        self.appended_bytes.load(Relaxed) >= due_at_bytes
            && (self.is_reserve_short() || self.is_short_of_room())
    }

    fn is_reserve_short(&self) -> bool {
        self.is_disk_full.load(Relaxed) && !self.files.is_reserve_full()
    }

    fn collect(&self, checkpoints: &mut Checkpoints) -> Result<(), StoreError> {
        let mut last_plan = None;
        loop {
            self.pending.lock().check_running()?;
            self.seal_oversized_segment()?;
            if self.is_checkpoint_due(checkpoints) {
                self.checkpoint_even_if_full(checkpoints)?;
            }
            let plan = self.plan(&mut checkpoints.lap).filter(|_| checkpoints.is_published());
            match plan {
                // A backup may hold the segments back, but not at the producers' cost.
                Some(Plan::Retire(segment)) => match self.files.disk().exclude_readers() {
                    None if !self.is_out_of_room() => return Ok(()),
                    _exclusion => self.retire(segment)?,
                },
                // A commit may have moved an old entry behind the pass; the next look finds it.
                Some(Plan::Restate { through }) if plan != last_plan => {
                    self.restate_through(through, checkpoints)?;
                    self.checkpoint_even_if_full(checkpoints)?;
                }
                _ => return Ok(()),
            }
            last_plan = plan;
        }
    }

    /// Only sealed segments retire, and one from before the limit was lowered can exceed it alone.
    fn seal_oversized_segment(&self) -> Result<(), StoreError> {
        let is_at_limit = self.limit_bytes.is_some_and(|it| self.used_bytes.load(Relaxed) >= it);
        let is_oversized = |log: &Log| log.tail > self.files.segment_bytes;
        if !is_at_limit || !is_oversized(&self.log.lock()) {
            return Ok(());
        }
        match self.have_next_segment_ready(true) {
            Err(error) if error.is_disk_full() => return Ok(()),
            result => result?,
        }
        let mut log = self.log.lock();
        if is_oversized(&log) {
            // A next segment of the old size is sealed in its turn, once its tail is this far.
            log.roll(self)?;
            // Only a checkpoint in a later segment lets this one go.
            self.write_records(&mut log, &[])?;
        }
        Ok(())
    }

    /// A broker that stores next to nothing pays for neither the next segment nor the reserve.
    fn make_room(&self) -> Result<(), StoreError> {
        let sealed_count = self.log.lock().sealed.len();
        self.have_next_segment_ready(self.is_disk_full.load(Relaxed))?;
        if sealed_count > 0 {
            self.files.fill_reserve()?;
        }
        // One at a time, so that neither a checkpoint nor the stop waits for them all.
        if self.files.add_spare_ahead(sealed_count + 1)? {
            self.maintenance.request();
        }
        Ok(())
    }

    fn have_next_segment_ready(&self, is_needed: bool) -> Result<(), StoreError> {
        // Held until no roll can come between: only the last segment may be without a batch.
        let log = self.log.lock();
        if (is_needed && !log.is_active_empty()) || log.wants_next_segment() {
            let (mut next, has_sealed) = (self.next_segment.lock(), !log.sealed.is_empty());
            drop(log);
            if next.is_none() {
                // The last spare stays for the index, without which no segment could be freed.
                if has_sealed && self.is_disk_full.load(Relaxed) {
                    self.files.fill_reserve()?;
                }
                *next = Some(self.prepare_segment()?);
            }
        }
        Ok(())
    }

    fn plan(&self, lap: &mut Option<Lap>) -> Option<Plan> {
        let checkpoint = self.index.lock().checkpoint()?;
        let mut sealed = self.log.lock().sealed.clone();
        sealed.retain(|segment| segment.generation < checkpoint.last_batch.segment);
        let live = |segment: &SealedSegment| checkpoint.live_bytes_in(segment.generation);
        let dead = |segment: &SealedSegment| segment.size_bytes.saturating_sub(live(segment));
        let oldest = sealed.front()?;
        if live(oldest) == 0 {
            return Some(Plan::Retire(*oldest));
        }
        let (live_bytes, dead_bytes): (u64, u64) =
            (sealed.iter().map(live).sum(), sealed.iter().map(dead).sum());
        let segment_bytes = self.files.segment_bytes;
        // While producers wait for room, much more copying is worth while. But the ends of
        // segments that large messages leave unused look dead, and no lap gets rid of them.
        let is_out_of_room = self.is_out_of_room();
        let all_live_bytes = checkpoint.live_bytes();
        let (is_reserve_short, appended_bytes) =
            (self.is_reserve_short(), self.appended_bytes.load(Relaxed));
        lap.take_if(|it| {
            let worth_another = segment_bytes.min(it.live_bytes_at_start / 4);
            let has_new_padding = appended_bytes > it.appended_bytes_at_start + segment_bytes / 2;
            !is_out_of_room
                || all_live_bytes + worth_another < it.live_bytes_at_start
                || (is_reserve_short && has_new_padding)
        });
        let collection = self.files.collection;
        if !is_out_of_room && sealed.len() < collection.compact_min_segments.into() {
            return None;
        }
        let fresh = Lap {
            ends_at: checkpoint.last_batch.segment,
            live_bytes_at_start: all_live_bytes,
            appended_bytes_at_start: appended_bytes,
        };
        let tolerated_bytes =
            if !is_out_of_room || oldest.generation > lap.get_or_insert(fresh).ends_at {
                let percent = u64::from(collection.compact_percent);
                let allowed_bytes = live_bytes * (100 - percent) / percent;
                // The index, with its old nodes, comes out of the same allowance.
                allowed_bytes.saturating_sub(2 * checkpoint.size_bytes()).max(live_bytes / 4)
                    + SLACK_SEGMENTS * segment_bytes
            } else if is_reserve_short {
                segment_bytes / 2
            } else {
                live_bytes / 16 + segment_bytes / 2
            };
        // A pass frees nothing until it ends, so it copies no more than the reserve can take.
        let mut copied_bytes = 0;
        let pass = sealed.iter().take_while(|segment| {
            copied_bytes += live(segment);
            copied_bytes <= segment_bytes / 2
        });
        let through = pass.last().unwrap_or(oldest).generation;
        (dead_bytes > tolerated_bytes).then_some(Plan::Restate { through })
    }

    fn retire(&self, segment: SealedSegment) -> Result<(), StoreError> {
        let mut log = self.log.lock();
        log.sealed.pop_front();
        log.sealed_bytes -= segment.size_bytes;
        // Its header tells recovery not to expect the file any more.
        self.write_records(&mut log, &[])?;
        let sealed_count = log.sealed.len();
        drop(log);
        drop(self.retiring.write());
        let retired = self.files.retire(segment.generation, segment.size_bytes, sealed_count);
        // Even for a full archive, since going on would leave a gap among the segments.
        retired.inspect_err(|error| self.stop(error.clone()))
    }

    fn live_bytes_through(&self, through: Generation) -> u64 {
        let Some(checkpoint) = self.index.lock().checkpoint() else { return 0 };
        let oldest = checkpoint.oldest_live_segment().unwrap_or(through);
        (oldest..=through).map(|segment| checkpoint.live_bytes_in(segment)).sum()
    }

    fn restate_through(
        &self,
        through: Generation,
        checkpoints: &mut Checkpoints,
    ) -> Result<(), StoreError> {
        let (chunk_bytes, mut cursor) =
            (MAX_CHUNK_BYTES.min(self.files.segment_bytes / 4), Some(Vec::new()));
        let pass_bytes = self.live_bytes_through(through);
        let mut copied_bytes = 0;
        while cursor.is_some() {
            // What is left of the active segment is for acknowledgements, unless a spare can be,
            // or the rest of the pass fits and so frees a segment.
            let needed_bytes =
                pass_bytes.saturating_sub(copied_bytes) + pass_bytes / 32 + LAST_BLOCKS_BYTES;
            let fits = || needed_bytes <= self.log.lock().room_bytes();
            match self.have_next_segment_ready(true) {
                Err(error) if error.is_disk_full() && (self.files.has_spare() || fits()) => {}
                result => result?,
            }
            let Some(checkpoint) = self.index.lock().checkpoint() else { break };
            let facts = checkpoint.old_facts(through, &mut cursor, chunk_bytes)?;
            let bodies = facts.iter().filter_map(|fact| match fact {
                Fact::Body(found) => Some(found.clone()),
                _ => None,
            });
            let bodies: Vec<Found> = bodies.collect();
            let messages = self.bodies(&bodies, false)?;
            // It would have to grow a file, and a write that fails stops the journal.
            let size_bytes: u64 = messages.iter().map(|it| it.size_bytes() as u64).sum();
            if size_bytes > self.files.segment_bytes && self.is_disk_full.load(Relaxed) {
                break;
            }

            // Held from the look at the index to the write, so that no removal can slip in between
            // and be undone.
            let mut log = self.log.lock();
            let index = self.index.lock();
            let unstated =
                bodies.iter().zip(&messages).filter(|((id, _), _)| !index.has_restated(*id));
            let stored = unstated.map(|((id, _), message)| Record::Stored(*id, message));
            let records: Vec<_> =
                stored.chain(facts.iter().filter_map(|fact| index.restate(fact))).collect();
            drop(index);
            if !records.is_empty() {
                let before_bytes = log.uncheckpointed_bytes;
                self.write_records(&mut log, &records)?;
                copied_bytes += log.uncheckpointed_bytes - before_bytes;
            }
            parking_lot::MutexGuard::unlock_fair(log);
            if self.is_checkpoint_due(checkpoints) {
                self.checkpoint_even_if_full(checkpoints)?;
            }
        }
        Ok(())
    }

    /// Writes and syncs a batch of the journal's own, ahead of whatever waits in the append buffer.
    pub fn write_records(&self, log: &mut Log, records: &[Record<'_>]) -> Result<(), StoreError> {
        self.pending.lock().check_running()?;
        let mut batch = Vec::new();
        start_batch(&mut batch);
        codec::encode(records, &mut batch);
        log.sync(self)?;
        let fate = log.write(self, &mut batch, true);
        self.stop_unless_durable(fate)
    }
}
