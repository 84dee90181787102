//! What a store of several journals needs of each. It has a term of its own, so these need none.

use bytes::Bytes;

use super::Journal;
use crate::index::Reading;
use crate::{Confirm, Record, Row, StoreError, SyncPolicy, TableId};

impl Journal {
    /// If the journal has stopped, this confirm or the next says so.
    pub(crate) fn write(
        &self,
        batch: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        self.shared.append(None, batch, confirm)
    }

    /// The same for records that are encoded already, in pieces that make one batch.
    pub(crate) fn write_encoded(&self, pieces: &[&[u8]]) -> Result<(), StoreError> {
        let copy = |out: &mut Vec<u8>| pieces.iter().for_each(|it| out.extend_from_slice(it));
        self.shared.append_with(None, copy, None)
    }

    /// Makes what has been confirmed outlast a power cut, whatever the policy.
    pub(crate) fn sync_confirmed(&self) -> Result<(), StoreError> {
        match self.shared.sync {
            SyncPolicy::Always => Ok(()),
            _ => self.shared.log.lock().sync(&self.shared),
        }
    }

    /// As of the last batch that has been written.
    pub(crate) fn written_rows(&self, table: TableId) -> Result<Vec<Row>, StoreError> {
        self.shared.rows(table, Bytes::new(), usize::MAX)
    }
}
