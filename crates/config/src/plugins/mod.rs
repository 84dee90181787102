//! The plugins' settings while they are being read. Both dialects set their values through here.

pub(crate) mod discard;
pub(crate) mod modules;
pub(crate) mod redelivery;

use ferrymq_broker::{LoggingSettings, TimeStampingSettings};

use crate::diagnostics::Report;
use crate::setting::{Outcome, Setting};

pub(crate) const DEFAULT_TRACE_PROPERTY: &str = "BrokerPath";

pub(crate) const LOG_EVERYTHING: LoggingSettings = LoggingSettings {
    connections: true,
    consumers: true,
    producers: true,
    transactions: true,
    internals: true,
};

pub(crate) fn default_life(to: &mut TimeStampingSettings, s: &Setting, _: &mut Report) -> Outcome {
    s.milliseconds_or_off().map(|ms| to.default_time_to_live_ms = ms)
}

pub(crate) fn max_life(to: &mut TimeStampingSettings, s: &Setting, _: &mut Report) -> Outcome {
    s.milliseconds_or_off().map(|ms| to.max_time_to_live_ms = ms)
}

/// As in ActiveMQ, it overrides the other switches.
pub(crate) fn log_all(settings: &mut LoggingSettings, switch: &Setting, _: &mut Report) -> Outcome {
    if switch.boolean()? {
        *settings = LOG_EVERYTHING;
    }
    Ok(())
}
