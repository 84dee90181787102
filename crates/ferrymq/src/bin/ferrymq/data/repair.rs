//! `ferrymq data verify` and `ferrymq data repair`.

use std::io::{self, Write};

use ferrymq_store::data::{self, IndexState, Loss, Verdict};

use super::words::{self, Size, count};
use super::{Failure, Job};

pub fn verify(Job { journal, progress, out }: Job<'_>) -> Result<(), Failure> {
    let verdict = data::verify(journal, progress)?;
    report(&verdict, out)?;
    match (verdict.is_sound(), verdict.damage.is_empty()) {
        (true, _) => Ok(writeln!(out, "{} is sound", journal.directory.display())?),
        (false, true) => Err(Failure::BadIndex(verdict.index_path)),
        (false, false) => Err(Failure::Damaged),
    }
}

fn report(verdict: &Verdict, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "read {} with {} and {}",
        count(verdict.segment_count as u64, "segment"),
        count(verdict.batch_count, "batch"),
        count(verdict.body_count, "stored message"),
    )?;
    verdict.damage.iter().try_for_each(|it| writeln!(out, "{}", words::damage(it)))?;
    let index = verdict.index_path.display();
    match verdict.index {
        IndexState::Sound => Ok(()),
        IndexState::Absent => writeln!(out, "this log has no index yet; the broker makes one"),
        IndexState::Damaged { offset } => writeln!(out, "{index} is damaged at offset {offset}"),
        IndexState::Wrong => writeln!(out, "{index} does not agree with the log"),
    }
}

pub fn repair(Job { journal, progress, out }: Job<'_>) -> Result<(), Failure> {
    // Output that fails is no reason to stop halfway.
    let (mut lost_count, mut written) = (0, Ok(()));
    let repaired = data::repair(journal, progress, &mut |loss| {
        let line = match loss {
            Loss::Message(queue, binding, entry) => {
                lost_count += 1;
                let (id, size) = (entry.message.0, Size(entry.size_bytes.into()));
                format!("lost message {id} ({size}) of {}", words::queue(queue, binding))
            }
            Loss::Name(binding) => {
                format!("lost the name of a queue; its messages are now in {}", binding.destination)
            }
        };
        if written.is_ok() {
            written = writeln!(out, "{line}");
        }
    })?;
    written?;
    report(&repaired.found, out)?;
    let Some((saved, original)) = repaired.outcome else {
        return Ok(writeln!(out, "{} is sound; nothing was changed", journal.directory.display())?);
    };
    let (saved, lost) = (count(saved.entry_count, "message"), count(lost_count, "message"));
    if repaired.gaps.is_empty() {
        writeln!(out, "saved {saved} and lost {lost}; nothing else is lost")?;
    } else {
        writeln!(out, "saved {saved}; lost {lost} listed above, and whatever was recorded here:")?;
        repaired.gaps.iter().try_for_each(|it| writeln!(out, "  {}", words::damage(it)))?;
        writeln!(
            out,
            "messages that were sent there are gone, and messages whose acknowledgements were \
             there may be delivered again"
        )?;
        if repaired.uncommitted_count > 0 {
            let dropped = count(repaired.uncommitted_count as u64, "message");
            writeln!(out, "dropped {dropped} sent in transactions whose commit was not found")?;
        }
    }
    Ok(writeln!(
        out,
        "the original is in {}; delete it when it is no longer needed",
        original.display()
    )?)
}
