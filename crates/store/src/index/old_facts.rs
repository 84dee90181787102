//! The facts that keep old segments alive, and the records that would restate them.

use std::ops::ControlFlow;

use bytes::Bytes;
use ferrymq_message::MessageId;

use super::stored::{self, Name, StoredBody};
use super::{BINDINGS, Body, Checkpoint, Found, Generation, Homed, Index, ListId, PREPARED};
use crate::{Entry, Record, StoreError, TableId};

/// As a checkpoint has it.
pub(crate) enum Fact {
    Body(Found),
    Entry(ListId, Homed<Entry>),
    Row(TableId, Bytes, Bytes),
}

impl Checkpoint {
    /// The next facts, of about `max_bytes` in all, that are at home in a segment up to `through`.
    /// `cursor` starts empty, and is `None` when there are no more.
    pub fn old_facts(
        &self,
        through: Generation,
        cursor: &mut Option<Vec<u8>>,
        max_bytes: u64,
    ) -> Result<Vec<Fact>, StoreError> {
        let (from, mut facts, mut found_bytes) = (cursor.take().unwrap_or_default(), Vec::new(), 0);
        self.tree.scan_old(&from, through, |item| {
            if found_bytes >= max_bytes {
                *cursor = Some(item.key.to_vec());
                return ControlFlow::Break(());
            }
            found_bytes += stored::weight(item.value);
            facts.extend(Name::of(item.key).and_then(|name| match name {
                Name::Body(id) => {
                    let Homed { value, home } = StoredBody::get(item)?.at?;
                    found_bytes += u64::from(value.length);
                    Some(Fact::Body((id, Homed { value: Body::InSegment(value, None), home })))
                }
                Name::Entry(list, key) => Some(Fact::Entry(list, stored::get_entry(key, item)?)),
                Name::Row(table, key) => {
                    Some(Fact::Row(table, Bytes::copy_from_slice(key), stored::get_row(item).value))
                }
                Name::Summary(..) => None,
            }));
            ControlFlow::Continue(())
        })?;
        Ok(facts)
    }
}

impl Index {
    /// Whether a later record has stated this body already.
    pub fn has_restated(&self, id: MessageId) -> bool {
        self.layers().any(|layer| layer.bodies.get(&id).is_some_and(|body| body.stored.is_some()))
    }

    /// The record that states an entry or a row of the checkpoint as it is now, unless it has
    /// gone or been stated again since.
    pub fn restate(&self, fact: &Fact) -> Option<Record<'static>> {
        match fact {
            Fact::Body(_) => None,
            Fact::Entry(list, old) => {
                let mut slots = self.layers().filter_map(|layer| layer.slot(*list, old.value.key));
                let now = slots
                    .try_fold(old.clone(), |below, slot| slot.over(old.value.key, Some(below)));
                let entry = now.filter(|now| now.home == old.home)?.value;
                Some(match *list {
                    (None, queue) => Record::Enqueued(queue, entry),
                    (Some(transaction), queue) => Record::Staged(transaction, queue, entry),
                })
            }
            Fact::Row(table, key, _)
                if self.layers().any(|it| it.rows.contains_key(&(*table, key.clone()))) =>
            {
                None
            }
            Fact::Row(BINDINGS | PREPARED, _, value) => crate::decode_record(value),
            Fact::Row(table, key, value) => {
                Some(Record::RowPut { table: *table, key: key.clone(), value: value.clone() })
            }
        }
    }
}
