//! One policy of the redelivery plugin, and the checks on the whole plugin.

use ferrymq_broker::{RedeliveryPolicy, RedeliverySettings};

use crate::diagnostics::Report;
use crate::policy::selection::Selected;
use crate::setting::{Outcome, Setting};

const NO_BACK_OFF: u32 = 1000;

#[derive(Default)]
pub(crate) struct RedeliveryDraft {
    pub selected: Selected,
    pub policy: RedeliveryPolicy,
}

impl RedeliveryDraft {
    pub fn max_redeliveries(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        s.count_or_unlimited().map(|count| self.policy.max_redeliveries = count)
    }

    pub fn first_delay(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        s.milliseconds().map(|ms| self.policy.first_delay_ms = ms)
    }

    pub fn delay(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        s.milliseconds().map(|ms| self.policy.delay_ms = ms)
    }

    pub fn backs_off(&self) -> bool {
        self.policy.back_off_thousandths > NO_BACK_OFF
    }

    pub fn back_off(&mut self, setting: &Setting, report: &mut Report) -> Outcome {
        let thousandths = setting.thousandths()?;
        if thousandths < NO_BACK_OFF {
            setting.not_needed("a factor below 1 is no back-off", report);
        }
        self.policy.back_off_thousandths = thousandths.max(NO_BACK_OFF);
        Ok(())
    }

    /// Follows the delay and the back-off. As in Classic, it bounds only what a back-off gives.
    pub fn max_delay(&mut self, setting: &Setting, report: &mut Report) -> Outcome {
        let Some(max_ms) = setting.milliseconds_or_never()? else { return Ok(()) };
        if !self.backs_off() {
            setting.not_needed("without a back-off the delay does not grow", report);
            return Ok(());
        }
        let delay_ms = self.policy.delay_ms;
        if max_ms < delay_ms {
            let notice = format!("`{}` is raised to the delay, {delay_ms} ms", setting.name);
            report.notice(setting.at, notice);
        }
        self.policy.max_delay_ms = Some(max_ms.max(delay_ms));
        Ok(())
    }

    pub fn jitter(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        s.integer(0..=100).map(|percent| self.policy.jitter_percent = percent)
    }
}

pub(crate) fn check(settings: &RedeliverySettings, at: usize, report: &mut Report) {
    if settings.rules.is_empty() {
        report.notice(at, "the redelivery plugin has no policy, so it redelivers nothing");
    }
}

/// `fix` is how the dialect turns the scheduler on.
pub(crate) fn refuse_without_scheduler(fix: &str, at: usize, report: &mut Report) {
    report.refuse(at, format!("the redelivery plugin needs the scheduler, which is off; {fix}"));
}
