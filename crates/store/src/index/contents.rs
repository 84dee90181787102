//! Everything in a checkpoint, for the tools that count, compare and copy it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use bytes::Bytes;
use ferrymq_message::MessageId;

use super::stored::{self, Growth, Name, StoredBody};
use super::tree::Item;
use super::{BINDINGS, Checkpoint, Generation, Homed, Location, PREPARED};
use crate::{Record, StoreError};

pub(crate) enum Content {
    /// It has no location if entries point at it, and its record is lost.
    Body(MessageId, Option<Homed<Location>>),
    /// What would state an entry, a binding, a prepared transaction or a row.
    Record(Homed<Record<'static>>),
}

impl Checkpoint {
    /// Shows the bodies first, in order of id, and then the rest.
    pub fn each(
        &self,
        mut visit: impl FnMut(Content) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut result = Ok(());
        self.tree.scan(&[], |item| {
            result = match Name::of(item.key) {
                Some(Name::Summary(..)) => Ok(()),
                name => name
                    .and_then(|name| content(name, item))
                    .map_or_else(|| Err(self.tree.damaged(0)), &mut visit),
            };
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        result
    }

    /// Shows the segment of each of these bodies, with what goes with it.
    pub fn find_homes<T>(
        &self,
        bodies: impl Iterator<Item = (MessageId, T)>,
        mut visit: impl FnMut(&T, Generation),
    ) -> Result<(), StoreError> {
        let mut keys: Vec<_> = bodies.map(|(id, tag)| (Name::Body(id).key(), tag)).collect();
        keys.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        self.tree.look_up(&keys, |tag, item| visit(tag, item.home))
    }

    /// Is the same for two that hold the same, however each came by it.
    pub fn fingerprint(&self) -> Result<u64, StoreError> {
        let mut hasher = DefaultHasher::new();
        self.live_bytes.hash(&mut hasher);
        self.tree.scan(&[], |item| {
            match Name::of(item.key) {
                // Its bounds depend on when the checkpoints were.
                Some(Name::Summary(..)) => {
                    (item.key, Growth::get(item).map(|it| it.count)).hash(&mut hasher)
                }
                _ => (item.key, item.home, item.value).hash(&mut hasher),
            }
            ControlFlow::Continue(())
        })?;
        Ok(hasher.finish())
    }
}

fn content(name: Name<'_>, item: Item<'_>) -> Option<Content> {
    let value = match name {
        Name::Body(id) => return Some(Content::Body(id, StoredBody::get(item)?.at)),
        Name::Entry((None, queue), key) => {
            Record::Enqueued(queue, stored::get_entry(key, item)?.value)
        }
        Name::Entry((Some(transaction), queue), key) => {
            Record::Staged(transaction, queue, stored::get_entry(key, item)?.value)
        }
        Name::Row(BINDINGS | PREPARED, _) => crate::decode_record(item.value)?,
        Name::Row(table, key) => {
            let (key, value) = (Bytes::copy_from_slice(key), stored::get_row(item).value);
            Record::RowPut { table, key, value }
        }
        Name::Summary(..) => return None,
    };
    Some(Content::Record(Homed { value, home: item.home }))
}
