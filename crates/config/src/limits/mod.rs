//! The limits on memory and disk space, and how they are fitted to the machine.

mod disk;
mod memory;
pub(crate) mod when_full;

pub(crate) use disk::DiskLimit;
pub(crate) use memory::MemoryLimit;

use crate::diagnostics::Report;
use crate::export::Asked;
use crate::machine::Machine;
use crate::setting::{Placed, Setting, display_size};

/// The sizes as they were asked for. Unlike those of a [`Config`](crate::Config), they do not
/// change with the machine's memory and free space.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AskedLimits {
    pub memory: AskedLimit,
    pub journal: AskedLimit,
    pub segment_bytes: Option<u64>,
    pub spool: AskedLimit,
    /// The limit and the size of segments, for each of the journal's filters.
    pub filters: Vec<(AskedLimit, Option<u64>)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AskedLimit {
    percent: Option<u8>,
    bytes: Option<u64>,
    total_bytes: Option<u64>,
    reserve: Option<disk::Reserve>,
}

impl AskedLimits {
    pub(crate) fn of(asked: &Asked) -> Self {
        Self {
            memory: asked.memory.asked(),
            journal: asked.journal_limit.asked(),
            segment_bytes: asked.segment_bytes,
            spool: asked.spool_limit.asked(),
            filters: asked.filters.iter().map(|(limit, size)| (limit.asked(), *size)).collect(),
        }
    }
}

/// Holds a limit against what the machine has.
#[derive(Clone, Copy)]
pub(crate) struct Fitter {
    pub machine: Machine,
    /// Whether a limit that is too large is lowered, and not refused.
    pub lowers: bool,
    /// The dialect's name for `lowers`.
    pub switch_name: &'static str,
}

impl Fitter {
    pub fn new(machine: Machine) -> Self {
        Self { machine, lowers: true, switch_name: "adjust_limits" }
    }

    /// `excess` names the limit and what the machine has.
    fn lower(&self, at: usize, excess: &str, to_bytes: u64, report: &mut Report) -> u64 {
        if self.lowers {
            report.warn(at, format!("{excess}; it is lowered to {}", rounded(to_bytes)));
        } else {
            let switch = self.switch_name;
            report.refuse(at, format!("{excess}; lower it, or set `{switch}` to true"));
        }
        to_bytes
    }
}

/// As in Classic, 0 is the same as none.
fn percentage(setting: &Setting) -> Result<Option<Placed<u8>>, String> {
    Ok(setting.placed(setting.integer(0..=100)?).filter(|percent| percent.value > 0))
}

fn share(bytes: u64, percent: u8) -> u64 {
    (u128::from(bytes) * u128::from(percent) / 100) as u64
}

/// Down to whole MiB, since a machine's figures are never round.
fn rounded(bytes: u64) -> String {
    match bytes >> 20 {
        0 => format!("{bytes} bytes"),
        mebibytes => display_size(mebibytes << 20),
    }
}

const PERCENTAGE_WINS: &str = "the percentage beside it sets the limit";
