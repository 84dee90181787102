//! The watchdog and the wait at a stop, while they are being read.

use crate::diagnostics::Report;
use crate::quantities::MAX_MILLISECONDS;
use crate::setting::{Outcome, Setting};
use crate::{Lifecycle, Watchdog, WhenStuck};

impl Lifecycle {
    /// -1 waits for as long as it takes.
    pub(crate) fn set_shutdown_wait(&mut self, wait: &Setting, _: &mut Report) -> Outcome {
        self.shutdown_wait_ms = wait.milliseconds_or_never()?.unwrap_or(MAX_MILLISECONDS);
        Ok(())
    }

    pub(crate) fn switch_watchdog(&mut self, switch: &Setting, _: &mut Report) -> Outcome {
        switch.boolean().map(|on| self.watchdog = on.then(Watchdog::default))
    }

    /// This and the next two follow the switch.
    pub(crate) fn set_stuck_timeout(&mut self, time: &Setting, report: &mut Report) -> Outcome {
        time.period().map(|ms| self.tune_watchdog(time, report, |it| it.timeout_ms = ms))
    }

    pub(crate) fn set_stuck_period(&mut self, time: &Setting, report: &mut Report) -> Outcome {
        let ms = time.milliseconds_or_off()?;
        self.tune_watchdog(time, report, |it| it.check_period_ms = ms);
        Ok(())
    }

    pub(crate) fn set_when_stuck(&mut self, word: &Setting, report: &mut Report) -> Outcome {
        let choices =
            [("log", WhenStuck::Log), ("shutdown", WhenStuck::Stop), ("halt", WhenStuck::Exit)];
        word.one_of(choices).map(|how| self.tune_watchdog(word, report, |it| it.when_stuck = how))
    }

    fn tune_watchdog(&mut self, by: &Setting, report: &mut Report, tune: impl Fn(&mut Watchdog)) {
        match &mut self.watchdog {
            Some(watchdog) => tune(watchdog),
            None => by.not_needed("nothing watches for a stuck broker", report),
        }
    }
}
