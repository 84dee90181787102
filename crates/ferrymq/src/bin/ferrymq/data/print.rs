//! `ferrymq data print`: a line for each batch, and one for each of its records.

use std::collections::{HashMap, HashSet};
use std::fmt::Write as _;
use std::io::{self, Write};

use ferrymq_message::MessageId;
use ferrymq_store::data::{self, Batch, Listed};
use ferrymq_store::{Binding, Entry, EntryKey, QueueId, Record};

use super::words::{self, Size, excerpt};
use super::{Failure, Job};

struct Printer<'a> {
    destination: Option<&'a str>,
    is_destination_known: bool,
    bindings: HashMap<QueueId, Binding>,
}

pub fn print(
    Job { journal, progress, out }: Job<'_>,
    destination: Option<&str>,
) -> Result<(), Failure> {
    let mut printer =
        Printer { destination, is_destination_known: false, bindings: HashMap::new() };
    let mut written = Ok(());
    let damage = data::list(journal, progress, &mut |listed| {
        match listed {
            Listed::Queue(binding) => printer.learn(binding),
            Listed::Batch(batch) => written = printer.batch(&batch, out),
        }
        written.is_ok()
    })?;
    written?;
    damage.iter().try_for_each(|it| writeln!(out, "{}", words::damage(it)))?;
    match destination {
        _ if !damage.is_empty() => Err(Failure::Damaged),
        Some(name) if !printer.is_destination_known => Err(Failure::NoSuchDestination(name.into())),
        _ => Ok(()),
    }
}

impl Printer<'_> {
    fn learn(&mut self, binding: &Binding) {
        self.bindings.insert(binding.queue, binding.clone());
        self.is_destination_known |= self.is_wanted(binding.queue);
    }

    fn is_wanted(&self, queue: QueueId) -> bool {
        let address = self.bindings.get(&queue).map(|it| &*it.destination.address);
        self.destination.is_none() || address == self.destination
    }

    fn batch(&mut self, batch: &Batch<'_>, out: &mut dyn Write) -> io::Result<()> {
        let Batch { segment, offset, index, term, records } = batch;
        for record in records {
            if let Record::Bound(binding) = record {
                self.learn(binding);
            }
        }
        let bodies = records.iter().filter_map(|record| match record {
            Record::Enqueued(queue, entry) | Record::Staged(_, queue, entry) => {
                self.is_wanted(*queue).then_some(entry.message)
            }
            _ => None,
        });
        let bodies: HashSet<MessageId> = bodies.collect();
        let mut shown = records.iter().filter(|it| self.concerns(it, &bodies)).peekable();
        if shown.peek().is_some() {
            writeln!(out, "segment {segment} offset {offset}: batch {index}, term {}", term.0)?;
        }
        shown.try_for_each(|record| writeln!(out, "  {}", self.describe(record)))?;
        for record in records {
            if let Record::Unbound(queue) = record {
                self.bindings.remove(queue);
            }
        }
        Ok(())
    }

    fn concerns(&self, record: &Record<'_>, bodies: &HashSet<MessageId>) -> bool {
        match record {
            _ if self.destination.is_none() => true,
            Record::Stored(id, _) => bodies.contains(id),
            Record::Bound(Binding { queue, .. })
            | Record::Unbound(queue)
            | Record::Enqueued(queue, _)
            | Record::Removed(queue, _)
            | Record::Redelivered { queue, .. }
            | Record::Staged(_, queue, _) => self.is_wanted(*queue),
            Record::Prepared(it) => it.consumed.iter().any(|(queue, _)| self.is_wanted(*queue)),
            Record::Committed(_, bases) => bases.iter().any(|(queue, _)| self.is_wanted(*queue)),
            Record::RolledBack(_) | Record::RowPut { .. } | Record::RowDeleted { .. } => false,
        }
    }

    fn describe(&self, record: &Record<'_>) -> String {
        match record {
            Record::Bound(it) => format!("bound {} as #{}", self.name(it.queue), it.queue.0),
            Record::Unbound(queue) => format!("unbound {}", self.name(*queue)),
            Record::Stored(id, message) => {
                let size = Size(message.size_bytes() as u64);
                let body = message.blob.as_ref().map_or_else(
                    || excerpt(&message.body),
                    |blob| format!("of {} in parts", Size(blob.size_bytes())),
                );
                format!("stored message {} ({size}), body {body}", id.0)
            }
            Record::Enqueued(queue, entry) => format!("enqueued {}", self.entry(*queue, entry)),
            Record::Removed(queue, key) => format!("removed from {}", self.place(*queue, *key)),
            Record::Redelivered { queue, key, delivery_count } => {
                format!("delivery count {delivery_count} in {}", self.place(*queue, *key))
            }
            Record::Staged(transaction, queue, entry) => {
                format!("transaction {} staged {}", transaction.0, self.entry(*queue, entry))
            }
            Record::Prepared(it) => {
                let consumed = words::count(it.consumed.len() as u64, "message");
                let (id, name) = (it.transaction.0, excerpt(&it.name));
                format!("transaction {id} prepared as {name}, having consumed {consumed}")
            }
            Record::Committed(transaction, bases) => {
                let base =
                    |(queue, at): &_| format!(", into {} from position {at}", self.name(*queue));
                let bases: String = bases.iter().map(base).collect();
                format!("transaction {} committed{bases}", transaction.0)
            }
            Record::RolledBack(transaction) => format!("transaction {} rolled back", transaction.0),
            Record::RowPut { table, key, value } => {
                format!("table {}: put {} = {}", table.0, excerpt(key), excerpt(value))
            }
            Record::RowDeleted { table, key } => {
                format!("table {}: deleted {}", table.0, excerpt(key))
            }
        }
    }

    fn name(&self, queue: QueueId) -> String {
        words::queue(queue, self.bindings.get(&queue))
    }

    fn place(&self, queue: QueueId, key: EntryKey) -> String {
        let (position, priority) = (key.position(), key.priority().level());
        format!("{} at position {position}, priority {priority}", self.name(queue))
    }

    fn entry(&self, queue: QueueId, entry: &Entry) -> String {
        let mut text = format!("message {} in {}", entry.message.0, self.place(queue, entry.key));
        if entry.delivery_count > 0 {
            let _ = write!(text, ", delivery count {}", entry.delivery_count);
        }
        if let Some(time) = entry.expires_at {
            let _ = write!(text, ", expires at {} ms", time.unix_ms());
        }
        if let Some(overlay) = &entry.overlay {
            let _ = write!(text, ", from {}", overlay.origin);
        }
        text
    }
}
