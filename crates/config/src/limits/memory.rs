//! The budget for messages in memory.

use ferrymq_broker::BrokerSettings;

use super::{AskedLimit, Fitter, PERCENTAGE_WINS, percentage, rounded, share};
use crate::diagnostics::Report;
use crate::export::{Document, Value};
use crate::quantities::MAX_MEMORY_BYTES;
use crate::setting::{Outcome, Placed, Setting};

const LEAST_BYTES: u64 = BrokerSettings::MIN_MEMORY_LIMIT_BYTES;
const DEFAULT_PERCENT: u8 = 50;
/// A limit above the machine's memory falls to this share, since the process needs some too.
const LOWERED_PERCENT: u8 = 70;

#[derive(Default)]
pub(crate) struct MemoryLimit {
    pub bytes: Option<Placed<u64>>,
    percent: Option<Placed<u8>>,
}

impl MemoryLimit {
    pub fn set_percent(&mut self, setting: &Setting, _: &mut Report) -> Outcome {
        percentage(setting).map(|percent| self.percent = percent)
    }

    /// Follows the percentage.
    pub fn set_size(&mut self, setting: &Setting, report: &mut Report) -> Outcome {
        self.bytes = setting.placed(setting.size(LEAST_BYTES..=MAX_MEMORY_BYTES)?);
        if self.percent.is_some() {
            self.bytes = None;
            setting.not_needed(PERCENTAGE_WINS, report);
        }
        Ok(())
    }

    /// `fitted_bytes` is what it comes to on this machine.
    pub fn export(&self, out: &mut Document, fitted_bytes: u64) {
        let percent = self.percent.as_ref().map_or(DEFAULT_PERCENT, |it| it.value);
        match &self.bytes {
            Some(bytes) => out.key("limit", Value::size(bytes.value)),
            None => out.setting("limit_percent", percent, DEFAULT_PERCENT),
        }
        if self.bytes.as_ref().is_none_or(|asked| asked.value != fitted_bytes) {
            out.remark(&format!("On this machine, the limit is {}.", rounded(fitted_bytes)));
        }
    }

    pub(super) fn asked(&self) -> AskedLimit {
        let percent = self.percent.as_ref().map(|it| it.value);
        AskedLimit { percent, bytes: self.bytes.as_ref().map(|it| it.value), ..Default::default() }
    }

    pub fn fit(&self, fitter: &Fitter, report: &mut Report) -> u64 {
        let Some(has) = fitter.machine.memory_bytes else {
            if let Some(percent) = &self.percent {
                let problem = "the machine's memory cannot be found out; set `limit` to a size, \
                               in place of the percentage";
                report.refuse(percent.at, problem);
            }
            let default = BrokerSettings::default().memory_limit_bytes;
            return self.bytes.as_ref().map_or(default, |asked| asked.value);
        };
        let part = |percent| share(has, percent).clamp(LEAST_BYTES, MAX_MEMORY_BYTES);
        match &self.bytes {
            Some(asked) if asked.value > has => {
                let excess = format!(
                    "the memory limit is {}, but the machine or container has only {}",
                    rounded(asked.value),
                    rounded(has)
                );
                fitter.lower(asked.at, &excess, part(LOWERED_PERCENT), report)
            }
            Some(asked) => asked.value,
            None => part(self.percent.as_ref().map_or(DEFAULT_PERCENT, |percent| percent.value)),
        }
    }
}
