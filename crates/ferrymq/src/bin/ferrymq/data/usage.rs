//! `ferrymq data usage`.

use ferrymq_store::data;

use super::words::{self, Size, count, excerpt};
use super::{Failure, Job};

pub fn usage(Job { journal, progress, out }: Job<'_>) -> Result<(), Failure> {
    let usage = data::usage(journal, progress)?;
    let queues =
        usage.queues.iter().map(|(id, binding, it)| (words::queue(*id, binding.as_ref()), it));
    let prepared = usage.prepared.iter().map(|(prepared, it)| {
        let consumed = count(prepared.consumed.len() as u64, "message");
        (format!("prepared transaction {}, which consumed {consumed}", excerpt(&prepared.name)), it)
    });
    let mut holders: Vec<_> = queues.chain(prepared).collect();
    holders.sort_by_key(|(_, it)| std::cmp::Reverse(it.size_bytes));

    writeln!(out, "{:>12}  {:>10}  {:>14}  held by", "messages", "size", "oldest segment")?;
    for (name, it) in holders {
        let oldest = it.oldest_segment.map_or("-".to_owned(), |segment| segment.to_string());
        writeln!(
            out,
            "{:>12}  {:>10}  {oldest:>14}  {name}",
            it.message_count,
            Size(it.size_bytes)
        )?;
    }
    if usage.empty_queue_count > 0 {
        writeln!(out, "and {}", count(usage.empty_queue_count as u64, "empty queue"))?;
    }
    let parts = [
        (usage.live_bytes, "live, with each body counted once"),
        (usage.dead_bytes, "dead, to be collected"),
        (usage.reserve_bytes, "reserve, ready for new records"),
        (usage.index_bytes, "index"),
    ];
    writeln!(out)?;
    parts.iter().try_for_each(|(bytes, what)| writeln!(out, "{:>10}  {what}", Size(*bytes)))?;
    let total = Size(parts.iter().map(|(bytes, _)| bytes).sum());
    Ok(writeln!(out, "{total:>10}  in {}", journal.directory.display())?)
}
