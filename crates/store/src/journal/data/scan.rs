//! Reads the log's batches in order, and goes on after damage.
//!
//! It tells damage from a torn tail as a start does. A broker may be writing ahead of it, so a
//! place that looks damaged is read once more.

use bytes::Bytes;

use super::{Source, Step};
use crate::StoreError;
use crate::codec::{self, Decoded, Records};
use crate::disk::SECTOR_BYTES;
use crate::index::{Generation, LogPlace};
use crate::journal::format::{BatchHeader, SegmentHeader};
use crate::journal::segment_reader::SegmentReader;

const START: u64 = SegmentHeader::BYTES as u64;

pub(super) type Placed = (BatchHeader, LogPlace);
/// Is given only batches whose every record decodes. Returns whether to go on.
type Visit<'a> = &'a mut dyn FnMut(&BatchHeader, LogPlace, &Bytes) -> Result<bool, StoreError>;

#[derive(Default)]
pub(super) struct Scanned {
    pub last: Option<Placed>,
    pub damage: Vec<StoreError>,
    pub batch_count: u64,
    pub body_count: u64,
}

struct Scan<'a> {
    source: &'a Source<'a>,
    visit: Visit<'a>,
    found: Scanned,
    /// Damage since the last good batch explains why the next is not its sequel.
    is_in_gap: bool,
    is_stopped: bool,
}

impl Source<'_> {
    /// Starts `after` a batch, or else at the oldest.
    pub fn scan(&self, after: Option<Placed>, visit: Visit<'_>) -> Result<Scanned, StoreError> {
        let found = Scanned { last: after, ..Scanned::default() };
        let mut scan = Scan { source: self, visit, found, is_in_gap: false, is_stopped: false };
        let first = after.map_or(self.oldest(), |(_, place)| place.segment);
        let segments = &self.segments[self.segments.partition_point(|it| *it < first)..];
        for (done, &segment) in segments.iter().enumerate() {
            (self.progress)(Step::Reading, (100 * done / segments.len()) as u64);
            if done > 0 {
                scan.report_missing(segments[done - 1] + 1..segment);
            }
            scan.segment(segment)?;
            if scan.is_stopped {
                return Ok(scan.found);
            }
        }
        scan.check_ends(after.is_none());
        Ok(scan.found)
    }
}

/// Whether the disk cannot read the place, as opposed to this process not being allowed to.
pub(super) fn is_unreadable(error: &StoreError) -> bool {
    let StoreError::Io { action: "read", cause, .. } = error else { return false };
    cause.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error())
}

fn end_of((header, place): Placed) -> u64 {
    place.offset + u64::from(header.padded_bytes)
}

impl Scan<'_> {
    fn report(&mut self, segment: Generation, offset: u64, problem: &str) {
        self.found.damage.push(self.source.files.damaged(segment, offset, problem));
        self.is_in_gap = true;
    }

    /// A stray file with a high number must not make for billions of reports.
    fn report_missing(&mut self, segments: std::ops::Range<Generation>) {
        for segment in segments.take(1000) {
            self.found.damage.push(self.source.files.missing(segment));
            self.is_in_gap = true;
        }
    }

    fn last_index(&self) -> u64 {
        self.found.last.map_or(0, |(last, _)| last.index)
    }

    fn segment(&mut self, segment: Generation) -> Result<(), StoreError> {
        let files = &self.source.files;
        let opened = SegmentReader::open(files, segment).or_else(|error| match error {
            StoreError::Damaged { .. } => {
                self.found.damage.push(error);
                SegmentReader::salvage(files, segment)
            }
            error => Err(error),
        });
        let mut is_visiting = false;
        match opened.and_then(|mut reader| self.batches(&mut reader, &mut is_visiting)) {
            Err(error) if is_unreadable(&error) && !is_visiting => {
                self.found.damage.push(error);
                self.is_in_gap = true;
                Ok(())
            }
            result => result,
        }
    }

    fn batches(
        &mut self,
        reader: &mut SegmentReader<'_>,
        is_visiting: &mut bool,
    ) -> Result<(), StoreError> {
        let SegmentHeader { generation, prepared_bytes, .. } = reader.segment.header;
        let resumed = self.found.last.filter(|(_, place)| place.segment == generation);
        let mut next = Some(resumed.map_or(START, end_of));
        while let Some(offset) = next.filter(|_| !self.is_stopped) {
            let Some((header, records)) = self.later_batch_at(reader, offset)? else {
                next = self.skip_damage(reader, offset)?;
                continue;
            };
            let place = header.place(generation, offset);
            *is_visiting = true;
            self.check_sequence(place)?;
            if !self.is_stopped {
                self.take((header, place), &records)?;
            }
            *is_visiting = false;
            next = Some(end_of((header, place)));
        }
        if reader.segment.size_bytes < prepared_bytes.into() {
            self.report(generation, reader.segment.size_bytes, "the file was cut short");
        }
        Ok(())
    }

    /// One of an older term was never synced, and has been written around since.
    fn later_batch_at(
        &self,
        reader: &mut SegmentReader<'_>,
        offset: u64,
    ) -> Result<Option<(BatchHeader, Bytes)>, StoreError> {
        let (last, _) = self.found.last.unwrap_or_default();
        Ok(reader.batch_at(offset)?.filter(|(it, _)| it.index > last.index && it.term >= last.term))
    }

    /// Returns where to go on, or `None` at the end of the segment's batches.
    fn skip_damage(
        &mut self,
        reader: &mut SegmentReader<'_>,
        offset: u64,
    ) -> Result<Option<u64>, StoreError> {
        let SegmentHeader { generation, salt, .. } = reader.segment.header;
        let sectors = (offset..reader.segment.size_bytes).step_by(SECTOR_BYTES);
        let mut was_synced = false;
        for at in sectors.clone() {
            let header = BatchHeader::decode(&reader.read(at, BatchHeader::BYTES)?, salt);
            was_synced = header.is_some_and(|it| it.synced_index > self.last_index());
            if was_synced {
                break;
            }
        }
        if !was_synced {
            return Ok(None);
        }
        reader.forget();
        for at in sectors {
            if self.later_batch_at(reader, at)?.is_some() {
                return Ok(Some(at));
            }
            if at == offset {
                self.report(
                    generation,
                    at,
                    "a batch that had been synced does not match its checksum",
                );
            }
        }
        Ok(None)
    }

    fn check_sequence(&mut self, next: LogPlace) -> Result<(), StoreError> {
        let is_unexplained = |scan: &Self| !scan.is_in_gap && next.index - 1 != scan.last_index();
        let Some((_, last)) = self.found.last else {
            if !self.is_in_gap && next.segment > self.source.oldest() {
                self.report(self.source.oldest(), START, "its first batch is unreadable");
            }
            return Ok(());
        };
        if is_unexplained(self) && last.segment + 1 == next.segment {
            // The broker may have filled it since it was read.
            let known = self.found.damage.len();
            self.segment(last.segment)?;
            self.found.damage.truncate(known);
            self.is_in_gap = false;
        }
        if let Some(last) = self.found.last.filter(|_| is_unexplained(self) && !self.is_stopped) {
            let problem = format!("batch {} is unreadable or missing", self.last_index() + 1);
            self.report(last.1.segment, end_of(last), &problem);
        }
        Ok(())
    }

    fn take(&mut self, (header, place): Placed, records: &Bytes) -> Result<(), StoreError> {
        (self.found.last, self.is_in_gap) = (Some((header, place)), false);
        let checked = Records::new(records).try_fold(0, |count, decoded| match decoded? {
            Decoded::Body(id, at) => codec::decode_body(&records.slice(at.clone()), id)
                .map(|_| count + 1)
                .ok_or(at.start),
            Decoded::Other(_) => Ok(count),
        });
        match checked {
            Ok(body_count) => {
                self.found.batch_count += 1;
                self.found.body_count += body_count;
                self.is_stopped = !(self.visit)(&header, place, records)?;
            }
            Err(at) => {
                let offset = place.offset + (BatchHeader::BYTES + at) as u64;
                self.report(place.segment, offset, "the record there cannot be decoded");
            }
        }
        Ok(())
    }

    /// The last batch says which segments must exist.
    fn check_ends(&mut self, is_whole_log: bool) {
        let (oldest, newest) = (self.source.oldest(), self.source.newest());
        let first_empty =
            self.found.last.map_or(oldest, |(_, last)| last.segment.saturating_add(1));
        let is_new = self.found.last.is_none() && oldest == 1 && newest <= 2;
        if !self.is_in_gap && !is_new && (first_empty < newest || self.found.last.is_none()) {
            self.report(first_empty, START, "its first batch is unreadable");
        }
        let Some((last, _)) = self.found.last else { return };
        if is_whole_log {
            self.report_missing(last.oldest_segment..oldest);
        }
        // A running broker may have made it since the listing.
        if last.newest_segment > newest && self.source.files.open(last.newest_segment).is_err() {
            self.report_missing(newest + 1..last.newest_segment.saturating_add(1));
        }
    }
}
