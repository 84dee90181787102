//! Recognises a send that its producer repeats because the confirm was lost.

use bytes::Bytes;
use ferrymq_store::{Record, Row, TableId};
use foldhash::HashMap;

/// Producer → the number of its last stored send, as a big-endian `u64`.
pub(crate) const TABLE: TableId = TableId(3);
/// Producers that leave in good order are forgotten at once. Of the rest, the idle half goes.
const MAX_PRODUCERS: usize = 65_536;

/// A send's place among those of its producer. Numbers increase, and may leave gaps.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sequence {
    pub producer: Bytes,
    pub number: u64,
}

struct Last {
    number: u64,
    is_stored: bool,
    seen_at: u64,
}

#[derive(Default)]
pub(crate) struct Sequences {
    by_producer: HashMap<Bytes, Last>,
    clock: u64,
}

impl Sequences {
    pub fn recover(rows: Vec<Row>) -> Self {
        let rows = rows.into_iter().filter_map(|(producer, number)| {
            let number = u64::from_be_bytes(number[..].try_into().ok()?);
            Some((producer, Last { number, is_stored: true, seen_at: 0 }))
        });
        Self { by_producer: rows.collect(), clock: 0 }
    }

    /// Returns false for a repeat. Otherwise `records` must go into the message's own batch.
    pub fn admit(
        &mut self,
        sequence: &Sequence,
        is_stored: bool,
        records: &mut Vec<Record<'_>>,
    ) -> bool {
        let Sequence { producer, number } = sequence.clone();
        let known = self.by_producer.get(&producer);
        if known.is_some_and(|last| last.number >= number) {
            return false;
        }
        let has_row = is_stored || known.is_some_and(|last| last.is_stored);
        if known.is_none() && self.by_producer.len() >= MAX_PRODUCERS {
            let mut by_age: Vec<_> =
                self.by_producer.iter().map(|(id, it)| (it.seen_at, id.clone())).collect();
            by_age.sort_unstable_by_key(|(seen_at, _)| *seen_at);
            records
                .extend(by_age[..MAX_PRODUCERS / 2].iter().filter_map(|(_, id)| self.forget(id)));
        }
        if is_stored {
            let (key, value) = (producer.clone(), Bytes::copy_from_slice(&number.to_be_bytes()));
            records.push(Record::RowPut { table: TABLE, key, value });
        }
        self.clock += 1;
        self.by_producer.insert(producer, Last { number, is_stored: has_row, seen_at: self.clock });
        true
    }

    pub fn forget(&mut self, producer: &Bytes) -> Option<Record<'static>> {
        let (key, last) = self.by_producer.remove_entry(producer)?;
        last.is_stored.then_some(Record::RowDeleted { table: TABLE, key })
    }
}
