//! The limit of the journal, or of the temporary store.

use std::path::Path;

use super::{AskedLimit, Fitter, PERCENTAGE_WINS, percentage, rounded, share};
use crate::diagnostics::{Place, Report};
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
                report.warn(
                    at,
                    format!("the disk under {shown} tells no size, so {store} may fill it"),
                );
                return None;
            };
            return Some(disk.room_bytes().saturating_sub(match reserve.value {
                Reserve::Percent(percent) => share(disk.size_bytes, percent),
                Reserve::Bytes(bytes) => bytes,
            }));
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

fn size_or_zero(setting: &Setting) -> Result<u64, String> {
    if setting.is_negative() { Ok(0) } else { setting.size(0..=MAX_BYTES) }
}
