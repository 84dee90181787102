//! A lane's slots, by position. Most queues of a large broker have only one range on disk, for
//! which a tree's node would be half of their memory.

use std::collections::BTreeMap;

use ferrymq_store::Position;

use super::lane::Slot;

#[derive(Clone, Default)]
pub(super) struct Slots {
    /// The tree is empty while there is one.
    only: Option<(Position, Slot)>,
    tree: BTreeMap<Position, Slot>,
}

impl Slots {
    pub fn len(&self) -> usize {
        self.tree.len() + usize::from(self.only.is_some())
    }

    pub fn first(&self) -> Option<(Position, &Slot)> {
        self.only().or_else(|| self.tree.first_key_value().map(|(start, slot)| (*start, slot)))
    }

    pub fn starting_from(&self, from: Position) -> impl Iterator<Item = (Position, &Slot)> {
        let only = self.only().filter(|(start, _)| *start >= from);
        only.into_iter().chain(self.tree.range(from..).map(|(start, slot)| (*start, slot)))
    }

    pub fn last_before(&self, until: Position) -> Option<(Position, &Slot)> {
        let in_tree = || self.tree.range(..until).next_back().map(|(start, slot)| (*start, slot));
        self.only().filter(|(start, _)| *start < until).or_else(in_tree)
    }

    pub fn last_before_mut(&mut self, until: Position) -> Option<(Position, &mut Slot)> {
        match &mut self.only {
            Some((start, slot)) => (*start < until).then_some((*start, slot)),
            None => self.tree.range_mut(..until).next_back().map(|(start, slot)| (*start, slot)),
        }
    }

    pub fn insert_sparingly(&mut self, start: Position, slot: Slot) {
        match self.len() {
            0 => *self = Self { only: Some((start, slot)), tree: BTreeMap::new() },
            _ => drop(self.tree().insert(start, slot)),
        }
    }

    /// With every slot in it.
    pub fn tree(&mut self) -> &mut BTreeMap<Position, Slot> {
        if let Some((start, slot)) = self.only.take() {
            self.tree.insert(start, slot);
        }
        &mut self.tree
    }

    fn only(&self) -> Option<(Position, &Slot)> {
        self.only.as_ref().map(|(start, slot)| (*start, slot))
    }
}
