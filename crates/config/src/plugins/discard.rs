//! Which dead letters are dropped. Whether all of them are is set before any of these.

use ferrymq_broker::DiscardSettings;
use ferrymq_selector::NamePattern;

use crate::diagnostics::{Report, quote};
use crate::setting::{Outcome, Setting};

const MAX_PATTERNS: usize = 64;

pub(crate) fn temporary_queues(to: &mut DiscardSettings, s: &Setting, r: &mut Report) -> Outcome {
    spare(to.all, s, r).map(|on| to.of_temporary_queues = on)
}

pub(crate) fn temporary_topics(to: &mut DiscardSettings, s: &Setting, r: &mut Report) -> Outcome {
    spare(to.all, s, r).map(|on| to.of_temporary_topics = on)
}

fn spare(drops_all: bool, switch: &Setting, report: &mut Report) -> Result<bool, String> {
    let drops = switch.boolean()?;
    if drops_all && !drops {
        notice_all_dropped(switch, report);
    }
    Ok(drops)
}

/// Adds `pattern`, which is the value of `setting` or a part of it.
pub(crate) fn add_pattern(
    to: &mut DiscardSettings,
    pattern: &str,
    setting: &Setting,
    report: &mut Report,
) -> Outcome {
    let name = setting.name;
    if to.all && to.of_names.is_empty() {
        notice_all_dropped(setting, report);
    }
    to.of_names.push(pattern.to_owned());
    match to.of_names.len().checked_sub(MAX_PATTERNS + 1) {
        None => NamePattern::parse(pattern).map(drop).map_err(|cause| {
            format!("`{name}` has {}, which is not a regular expression: {cause}", quote(pattern))
        }),
        Some(0) => {
            Err(format!("`{name}` has more than {MAX_PATTERNS} patterns; join some with `|`"))
        }
        // Only the first one beyond the limit is reported.
        Some(_) => Ok(()),
    }
}

pub(crate) fn report_interval(to: &mut DiscardSettings, s: &Setting, _: &mut Report) -> Outcome {
    s.count_or_unlimited().map(|count| to.report_interval = count.unwrap_or(0).into())
}

fn notice_all_dropped(setting: &Setting, report: &mut Report) {
    setting.not_needed("the switch that drops all dead letters is on", report);
}
