//! The limit of the journal, or of the temporary store.

use std::path::Path;

use super::{AskedLimit, Fitter, PERCENTAGE_WINS, percentage, rounded, share};
use crate::diagnostics::{NOWHERE, Place, Report};
use crate::export::{Document, Value};
use crate::setting::{Outcome, Placed, Setting};

/// The protocols report sizes as signed 64-bit numbers.
const MAX_BYTES: u64 = i64::MAX as u64;

#[derive(Clone, Default)]
pub(crate) struct DiskLimit {
    percent: Option<Placed<u8>>,
    /// 0 is no limit.
    bytes: Option<Placed<u64>>,
    /// Stands in for the size of the file system.
    total_bytes: Option<u64>,
    /// In place of all those: what the store must leave free on its disk.
    reserve: Option<Placed<Reserve>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reserve {
    Percent(u8),
    Bytes(u64),
}

impl DiskLimit {
    pub fn set_percent(&mut self, setting: &Setting, _: &mut Report) -> Outcome {
        percentage(setting).map(|percent| self.percent = percent)
    }

    /// Follows the percentage.
    pub fn set_size(&mut self, setting: &Setting, report: &mut Report) -> Outcome {
        let bytes = size_or_zero(setting)?;
        match self.percent {
            Some(_) => setting.not_needed(PERCENTAGE_WINS, report),
            None => self.bytes = setting.placed(bytes),
        }
        Ok(())
    }

    /// Follows the percentage and the size.
    pub fn set_total(&mut self, setting: &Setting, report: &mut Report) -> Outcome {
        self.total_bytes = Some(size_or_zero(setting)?).filter(|bytes| *bytes > 0);
        if self.percent.is_none() && self.bytes.as_ref().is_none_or(|bytes| bytes.value == 0) {
            setting.not_needed("no limit is set beside it", report);
        }
        Ok(())
    }

    /// A dialect's default, which no line of the file says.
    pub fn leaving_percent(percent: u8) -> Self {
        let reserve = Some(Placed { value: Reserve::Percent(percent), at: NOWHERE });
        Self { reserve, ..Self::default() }
    }

    /// What to say when the room that must stay free leaves the journal none.
    pub fn crowding(&self, directory: &Path, fitter: &Fitter) -> Option<String> {
        let (reserve, disk) = (self.reserve.as_ref()?, (fitter.machine.disk)(directory)?);
        let taken_bytes = disk.size_bytes.saturating_sub(disk.room_bytes());
        let used = (u128::from(taken_bytes) * 100).div_ceil(disk.size_bytes.max(1).into());
        let rule = match reserve.value {
            Reserve::Percent(percent) => format!("`max-disk-usage` allows {}%", 100 - percent),
            Reserve::Bytes(bytes) => format!("`min-disk-free` keeps {} free", rounded(bytes)),
        };
        Some(format!(
            "the disk under {} is {used}% full and {rule}, so persistent sends are held back; free \
             some space and restart, or change that setting",
            directory.display()
        ))
    }

    /// How full the whole disk may get.
    pub fn set_disk_usage(&mut self, setting: &Setting) -> Outcome {
        let percent = u8::try_from(setting.integer(-1..=100_i8)?).ok().filter(|it| *it < 100);
        self.reserve = percent.and_then(|it| setting.placed(Reserve::Percent(100 - it)));
        Ok(())
    }

    /// Follows the usage, over which it wins.
    pub fn set_free_size(&mut self, setting: &Setting) -> Outcome {
        if !setting.is_negative() {
            self.reserve = setting.placed(Reserve::Bytes(setting.size(0..=MAX_BYTES)?));
        }
        Ok(())
    }

    pub fn disk_usage_percent(&self) -> Option<u8> {
        match self.reserve.as_ref()?.value {
            Reserve::Percent(percent) => Some(100 - percent),
            Reserve::Bytes(_) => None,
        }
    }

    pub fn export(&self, out: &mut Document) {
        out.optional("limit_percent", self.percent.as_ref().map(|it| it.value));
        out.optional("limit", self.bytes.as_ref().map(|it| Value::size(it.value)));
        out.optional("disk_size", self.total_bytes.map(Value::size));
        match self.reserve.as_ref().map(|it| &it.value) {
            Some(Reserve::Percent(free)) => out.key("max_disk_percent", 100 - free),
            Some(Reserve::Bytes(free)) => out.key("min_disk_free", Value::size(*free)),
            None => {}
        }
    }

    pub(super) fn asked(&self) -> AskedLimit {
        AskedLimit {
            percent: self.percent.as_ref().map(|it| it.value),
            bytes: self.bytes.as_ref().map(|it| it.value),
            total_bytes: self.total_bytes,
            reserve: self.reserve.as_ref().map(|it| it.value),
        }
    }

    /// `None` if the file sets no limit.
    pub fn place(&self) -> Place {
        let at = self.percent.as_ref().map(|it| it.at).or(self.bytes.as_ref().map(|it| it.at));
        at.or(self.reserve.as_ref().map(|it| it.at))
    }

    /// For a store in a database, whose disk cannot be seen from here.
    pub fn without_disk(&self, report: &mut Report) -> Option<u64> {
        let shares = [self.percent.as_ref().map(|it| it.at), self.reserve.as_ref().map(|it| it.at)];
        for at in shares.into_iter().flatten().filter(|at| *at != NOWHERE) {
            report.notice(at, "a limit by the disk's size is not needed: a database is the store");
        }
        self.bytes.as_ref().map(|it| it.value).filter(|bytes| *bytes > 0)
    }

    /// `store` is what messages call the owner of `directory`.
    pub fn fit(
        &self,
        store: &str,
        directory: &Path,
        fitter: &Fitter,
        report: &mut Report,
    ) -> Option<u64> {
        let at = self.place()?;
        let (disk, shown) = ((fitter.machine.disk)(directory), directory.display());
        if let Some(reserve) = &self.reserve {
            let Some(disk) = disk else {
                let warning =
                    format!("the disk under {shown} tells no size, so {store} may fill it");
                if at != NOWHERE {
                    report.warn(at, warning);
                }
                return None;
            };
            return Some(steady(disk.room_bytes().saturating_sub(match reserve.value {
                Reserve::Percent(percent) => share(disk.size_bytes, percent),
                Reserve::Bytes(bytes) => bytes,
            })));
        }
        let asked = match (&self.percent, self.total_bytes.or(disk.map(|disk| disk.size_bytes))) {
            (Some(percent), Some(size_bytes)) => share(size_bytes, percent.value),
            (Some(_), None) => {
                let problem = format!(
                    "the size of the disk under {shown} cannot be found out; set `limit` to a \
                     size, in place of the percentage"
                );
                report.refuse(at, problem);
                return None;
            }
            (None, _) => self.bytes.as_ref().map(|it| it.value).filter(|bytes| *bytes > 0)?,
        };
        let room = disk.map(|disk| disk.room_bytes()).into_iter().chain(self.total_bytes).min();
        let Some(room) = room.filter(|room| *room < asked) else { return Some(asked) };
        let excess = format!(
            "the limit of {store} is {}, but {shown} has room for only {}",
            rounded(asked),
            rounded(room)
        );
        Some(fitter.lower(at, &excess, room, report))
    }
}

/// Down by at most a 32nd, so that two looks at a busy disk seldom give different limits.
fn steady(bytes: u64) -> u64 {
    let dropped_bits = bytes.checked_ilog2().unwrap_or(0).saturating_sub(5);
    bytes >> dropped_bits << dropped_bits
}

fn size_or_zero(setting: &Setting) -> Result<u64, String> {
    if setting.is_negative() { Ok(0) } else { setting.size(0..=MAX_BYTES) }
}
