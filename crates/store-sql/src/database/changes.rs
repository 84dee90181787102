//! What one transaction writes. It names each key at most once, so the order is free.

use std::collections::BTreeMap;

use super::Cell;
use super::tables::Table;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    /// Its rows have only their keys.
    Delete,
    Insert,
    /// Inserts or replaces, which is slower.
    Put,
}

#[derive(Default)]
pub struct Changes(BTreeMap<(&'static Table, Verb), Vec<Vec<Cell>>>);

pub struct Change<'a> {
    pub table: &'static Table,
    pub verb: Verb,
    pub rows: &'a [Vec<Cell>],
}

impl Changes {
    pub fn add(&mut self, verb: Verb, table: &'static Table, row: Vec<Cell>) {
        self.0.entry((table, verb)).or_default().push(row);
    }

    /// Divides them so that each share, written as text, takes no more than `max_bytes`. There is
    /// at least one.
    pub fn packets(&self, max_bytes: usize) -> Vec<Vec<Change<'_>>> {
        let (mut packets, mut packet, mut packet_bytes) = (Vec::new(), Vec::new(), 0);
        for (&(table, verb), rows) in &self.0 {
            let mut start = 0;
            for (index, row) in rows.iter().enumerate() {
                let row_bytes = text_bytes(row);
                if packet_bytes > 0 && packet_bytes + row_bytes > max_bytes {
                    let rows = &rows[start..index];
                    packet.extend((index > start).then_some(Change { table, verb, rows }));
                    packets.push(std::mem::take(&mut packet));
                    (start, packet_bytes) = (index, 0);
                }
                packet_bytes += row_bytes;
            }
            packet.push(Change { table, verb, rows: &rows[start..] });
        }
        packets.push(packet);
        packets
    }
}

/// At most, with a statement of its own.
fn text_bytes(row: &[Cell]) -> usize {
    let of_cell = |cell: &Cell| match cell {
        Cell::Number(_) => 0,
        Cell::Bytes(bytes) => 2 * bytes.len(),
        Cell::Text(text) => 2 * text.len(),
    };
    row.iter().map(|cell| of_cell(cell) + 24).sum::<usize>() + 200
}
