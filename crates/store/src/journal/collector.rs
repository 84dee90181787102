//! Keeps disk use in line with the live data.
//!
//! Segments retire oldest first, so a removal is never forgotten before the entry it removes,
//! and the log alone always rebuilds the index. What still lives in old segments is restated
//! at the end of the log.

use ferrymq_message::Message;
use foldhash::HashSet;

use super::log::{SealedSegment, start_batch};
use super::reader::Wanted;
use super::{Shared, codec};
use crate::index::{Cursor, Fact, Generation};
use crate::{Record, StoreError};

const MAX_CHUNK_BYTES: u64 = 512 << 10;

enum Plan {
    Retire(SealedSegment),
    RestateDefinitions { through: Generation },
    RestateEverything { through: Generation },
}

impl Shared {
    /// Retires what it can and has the next segment ready. One thread at a time calls this.
    pub fn maintain(&self) -> Result<(), StoreError> {
        loop {
            self.pending.lock().check_running()?;
            let plan = self.plan();
            // Retiring comes first, so that the next segment is a reused one.
            if !matches!(plan, Some(Plan::Retire(_) | Plan::RestateDefinitions { .. })) {
                self.have_next_segment_ready()?;
            }
            match plan {
                None => return Ok(()),
                Some(Plan::Retire(segment)) => self.retire(segment)?,
                Some(Plan::RestateDefinitions { through }) => self.restate_definitions(through)?,
                Some(Plan::RestateEverything { through }) => {
                    self.restate_messages(through)?;
                    self.restate_definitions(through)?;
                }
            }
        }
    }

    fn have_next_segment_ready(&self) -> Result<(), StoreError> {
        if self.log.lock().wants_next_segment() {
            let mut next = self.next_segment.lock();
            if next.is_none() {
                *next = Some(self.prepare_segment()?);
            }
        }
        Ok(())
    }

    fn plan(&self) -> Option<Plan> {
        let sealed = self.log.lock().sealed.clone();
        let oldest = *sealed.front()?;
        let index = self.index.lock();
        let in_oldest = index.live_in(oldest.generation);
        if in_oldest.total_bytes() == 0 {
            return Some(Plan::Retire(oldest));
        }
        if in_oldest.message_bytes == 0 && in_oldest.definition_bytes < oldest.used_bytes / 4 {
            return Some(Plan::RestateDefinitions { through: oldest.generation });
        }

        let live = |segment: &SealedSegment| index.live_in(segment.generation).total_bytes();
        let dead = |segment: &SealedSegment| segment.used_bytes.saturating_sub(live(segment));
        let dead_bytes: u64 = sealed.iter().map(dead).sum();
        if dead_bytes <= sealed.iter().map(live).sum::<u64>() + 2 * self.files.segment_bytes {
            return None;
        }
        // A pass looks at every entry, so it has to free enough to be worth it.
        let mut freed_bytes = 0;
        let last = sealed.iter().find(|segment| {
            freed_bytes += dead(segment);
            freed_bytes >= dead_bytes / 2
        })?;
        Some(Plan::RestateEverything { through: last.generation })
    }

    fn retire(&self, segment: SealedSegment) -> Result<(), StoreError> {
        let mut log = self.log.lock();
        log.sealed.pop_front();
        // Its header tells recovery not to expect the file any more.
        self.write_records(&mut log, &[])?;
        drop(log);
        let _no_reads = self.retiring.write();
        self.files.retire(segment.generation, segment.size_bytes)
    }

    fn chunk_bytes(&self) -> u64 {
        MAX_CHUNK_BYTES.min(self.files.segment_bytes / 4)
    }

    fn restate_definitions(&self, through: Generation) -> Result<(), StoreError> {
        let definitions = self.index.lock().old_definitions(through);
        let mut chunk = Vec::new();
        let mut chunk_bytes = 0;
        for (fact, size_bytes) in definitions {
            chunk.push(fact);
            chunk_bytes += size_bytes;
            if chunk_bytes >= self.chunk_bytes() {
                self.restate(&std::mem::take(&mut chunk), &[])?;
                chunk_bytes = 0;
            }
        }
        self.restate(&chunk, &[])
    }

    fn restate_messages(&self, through: Generation) -> Result<(), StoreError> {
        let mut cursor = Some(Cursor::START);
        while let Some(from) = cursor {
            let index = self.index.lock();
            let facts;
            (facts, cursor) = index.old_entries(through, from, self.chunk_bytes());
            let mut seen = HashSet::default();
            let old_body = |fact: &Fact| match *fact {
                Fact::Entry(_, _, id) if seen.insert(id) => {
                    index.body(id).filter(|body| body.home <= through).map(|at| (id, at.clone()))
                }
                _ => None,
            };
            let wanted: Vec<Wanted> = facts.iter().filter_map(old_body).collect();
            drop(index);

            let messages = self.read_bodies(&wanted)?;
            self.restate(&facts, &wanted.into_iter().zip(messages).collect::<Vec<_>>())?;
            self.have_next_segment_ready()?;
        }
        Ok(())
    }

    /// Holds the log from the look at the index to the write, so that no removal can slip in
    /// between and be undone.
    fn restate(&self, facts: &[Fact], bodies: &[(Wanted, Message)]) -> Result<(), StoreError> {
        if facts.is_empty() {
            return Ok(());
        }
        let mut log = self.log.lock();
        let index = self.index.lock();
        let alive = bodies.iter().filter(|((id, _), _)| index.body(*id).is_some());
        let records: Vec<Record<'_>> = alive
            .map(|((id, _), message)| Record::Stored(*id, message))
            .chain(facts.iter().filter_map(|fact| index.restate(fact)))
            .collect();
        drop(index);
        self.write_records(&mut log, &records)
    }

    /// Writes a batch of the journal's own, ahead of whatever waits in the append buffer.
    pub fn write_records(
        &self,
        log: &mut super::log::Log,
        records: &[Record<'_>],
    ) -> Result<(), StoreError> {
        self.pending.lock().check_running()?;
        let mut batch = Vec::new();
        start_batch(&mut batch);
        records.iter().for_each(|record| codec::encode(record, &mut batch));
        let fate = log.write(self, &mut batch);
        self.stop_unless_durable(fate)
    }
}
