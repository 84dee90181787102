//! Counts what holds the disk.

use std::collections::BTreeMap;

use ferrymq_message::MessageId;

use super::{Basis, Source};
use crate::index::{Content, Generation, Homed, INDEX_NAME};
use crate::journal::format::SegmentHeader;
use crate::journal::segments::{SEGMENT_SUFFIX, SPARE_SUFFIX, parse_name};
use crate::{Binding, Prepared, QueueId, Record, StoreError, TransactionId};

/// How many bodies are looked up at a time.
const CHUNK: usize = 8192;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Holding {
    pub message_count: u64,
    /// A body that several hold counts for each.
    pub size_bytes: u64,
    pub oldest_segment: Option<u32>,
}

impl Holding {
    fn reach(&mut self, segment: Generation) {
        self.oldest_segment = Some(self.oldest_segment.map_or(segment, |it| it.min(segment)));
    }
}

#[derive(Debug, Default)]
pub struct Usage {
    /// Those that hold anything. The broker's own lists have no binding.
    pub queues: Vec<(QueueId, Option<Binding>, Holding)>,
    pub empty_queue_count: usize,
    /// With what each has sent.
    pub prepared: Vec<(Prepared, Holding)>,
    pub live_bytes: u64,
    pub dead_bytes: u64,
    /// Spare files, and the segments' room after the last batch.
    pub reserve_bytes: u64,
    pub index_bytes: u64,
}

#[derive(Default)]
pub(super) struct Sizes {
    segments: BTreeMap<Generation, u64>,
    spare_bytes: u64,
    index_bytes: u64,
}

impl Sizes {
    pub fn total_bytes(&self) -> u64 {
        self.segments.values().sum::<u64>() + self.spare_bytes + self.index_bytes
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Queue(QueueId),
    Transaction(TransactionId),
}

impl Source<'_> {
    pub fn sizes(&self) -> Result<Sizes, StoreError> {
        let (disk, mut sizes) = (self.files.disk(), Sizes::default());
        for name in disk.list().map_err(super::failed("list", &disk.path_of("")))? {
            // A running broker renames and deletes its spares.
            let size_bytes = || disk.open(&name).and_then(|it| it.size_bytes()).unwrap_or(0);
            if let Some(segment) = parse_name(&name, SEGMENT_SUFFIX) {
                sizes.segments.insert(segment, size_bytes());
            } else if parse_name(&name, SPARE_SUFFIX).is_some() {
                sizes.spare_bytes += size_bytes();
            } else if name.starts_with(INDEX_NAME) {
                sizes.index_bytes += size_bytes();
            }
        }
        Ok(sizes)
    }

    pub fn usage(&self) -> Result<Usage, StoreError> {
        let mut snapshot = self.snapshot(Basis::Either)?.undamaged()?;
        let (mut holdings, mut prepared) = (BTreeMap::<Holder, Holding>::new(), Vec::new());
        let mut bodies: Vec<(MessageId, Holder)> = Vec::new();
        let find_homes = |bodies: &mut Vec<_>, holdings: &mut BTreeMap<_, Holding>| {
            let reach = |holder: &Holder, home| holdings.entry(*holder).or_default().reach(home);
            snapshot.contents.find_homes(bodies.drain(..), reach)
        };
        snapshot.contents.each(|content| {
            let Content::Record(Homed { value, home }) = content else { return Ok(()) };
            let (holder, entry) = match value {
                // The size of a large message's entry includes its chunks.
                Record::Enqueued(QueueId::BLOBS, _) => return Ok(()),
                Record::Enqueued(queue, entry) => (Holder::Queue(queue), entry),
                Record::Staged(transaction, _, entry) => (Holder::Transaction(transaction), entry),
                Record::Prepared(transaction) => {
                    prepared.push(transaction);
                    return Ok(());
                }
                _ => return Ok(()),
            };
            let holding = holdings.entry(holder).or_default();
            holding.message_count += 1;
            holding.size_bytes += u64::from(entry.size_bytes);
            holding.reach(home);
            bodies.push((entry.message, holder));
            if bodies.len() == CHUNK { find_homes(&mut bodies, &mut holdings) } else { Ok(()) }
        })?;
        find_homes(&mut bodies, &mut holdings)?;

        let with_holding = |it: Prepared| {
            let holding = holdings.remove(&Holder::Transaction(it.transaction));
            (it, holding.unwrap_or_default())
        };
        let prepared = prepared.into_iter().map(with_holding).collect();
        let queues = holdings.into_iter().filter_map(|(holder, holding)| match holder {
            Holder::Queue(queue) => Some((queue, snapshot.bindings.remove(&queue), holding)),
            Holder::Transaction(_) => None,
        });
        let queues = queues.collect();

        let sizes = self.sizes()?;
        let (active, tail) = snapshot
            .scanned
            .last
            .map_or((self.oldest(), SegmentHeader::BYTES as u64), |(header, place)| {
                (place.segment, place.offset + u64::from(header.padded_bytes))
            });
        let written_bytes = sizes.segments.range(..active).map(|(_, it)| it).sum::<u64>() + tail;
        // The estimate is of a restatement, which can be larger than what was written.
        let live_bytes = snapshot.contents.live_bytes().min(written_bytes);
        Ok(Usage {
            queues,
            empty_queue_count: snapshot.bindings.len(),
            prepared,
            live_bytes,
            dead_bytes: written_bytes - live_bytes,
            reserve_bytes: (sizes.total_bytes() - sizes.index_bytes).saturating_sub(written_bytes),
            index_bytes: sizes.index_bytes,
        })
    }
}
