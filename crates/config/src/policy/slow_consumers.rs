//! When a policy closes a slow consumer. The kind of slowness is chosen before any of these is set.

use ferrymq_broker::{SlowConsumerPolicy, Slowness};

use crate::diagnostics::Report;
use crate::setting::{Outcome, Setting};

/// Classic's default for each of the three times.
const DEFAULT_MS: u64 = 30_000;

pub(crate) const SILENCE: Slowness = Slowness::Silence { limit_ms: DEFAULT_MS, spares_idle: true };

pub(crate) fn defaults(slowness: Slowness) -> SlowConsumerPolicy {
    SlowConsumerPolicy {
        slowness,
        check_period_ms: DEFAULT_MS,
        max_duration_ms: Some(DEFAULT_MS),
        max_count: None,
        closes_connection: false,
    }
}

pub(crate) fn check_period(to: &mut SlowConsumerPolicy, s: &Setting, _: &mut Report) -> Outcome {
    s.period().map(|ms| to.check_period_ms = ms)
}

pub(crate) fn max_duration(to: &mut SlowConsumerPolicy, s: &Setting, _: &mut Report) -> Outcome {
    s.milliseconds_or_off().map(|ms| to.max_duration_ms = ms)
}

pub(crate) fn max_count(to: &mut SlowConsumerPolicy, s: &Setting, _: &mut Report) -> Outcome {
    s.count_or_unlimited().map(|count| to.max_count = count.filter(|count| *count > 0))
}

pub(crate) fn close_connection(
    to: &mut SlowConsumerPolicy,
    s: &Setting,
    _: &mut Report,
) -> Outcome {
    s.boolean().map(|on| to.closes_connection = on)
}

pub(crate) fn silence(to: &mut SlowConsumerPolicy, s: &Setting, _: &mut Report) -> Outcome {
    let Slowness::Silence { limit_ms, .. } = &mut to.slowness else { return needs_silence(s) };
    *limit_ms = s.milliseconds_or_never()?.ok_or_else(|| {
        s.invalid("finds no consumer slow; write a time, or remove all the slow-consumer settings")
    })?;
    Ok(())
}

pub(crate) fn spare_idle(to: &mut SlowConsumerPolicy, s: &Setting, _: &mut Report) -> Outcome {
    let Slowness::Silence { spares_idle, .. } = &mut to.slowness else { return needs_silence(s) };
    s.boolean().map(|on| *spares_idle = on)
}

/// For when all the settings are read.
pub(crate) fn check(policy: &SlowConsumerPolicy, at: usize, report: &mut Report) {
    if policy.max_duration_ms.is_none() && policy.max_count.is_none() {
        report.notice(at, "with no maximum duration or count, a slow consumer is never closed");
    }
}

fn needs_silence(setting: &Setting) -> Outcome {
    Err(format!("`{}` needs detect = \"silence\"; set that, or remove it", setting.name))
}
