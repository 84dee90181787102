//! The dead-letter settings of a policy. The target is chosen before any of them is set.

use ferrymq_broker::{DeadLetterPolicy, DeadLetterTarget};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};

use super::{Outcome, PolicyDraft, milliseconds};
use crate::destinations;
use crate::diagnostics::Report;
use crate::setting::Setting;

pub(crate) fn individual_target() -> DeadLetterTarget {
    DeadLetterTarget::Individual {
        queue_prefix: DeadLetterTarget::DEFAULT_QUEUE_PREFIX.to_owned(),
        queue_suffix: String::new(),
        topic_prefix: DeadLetterTarget::DEFAULT_TOPIC_PREFIX.to_owned(),
        topic_suffix: String::new(),
    }
}

pub(crate) fn takes_expired(to: &mut PolicyDraft, s: &Setting, r: &mut Report) -> Outcome {
    set_if_kept(to, s, r, |to| s.boolean().map(|on| to.takes_expired = on))
}

pub(crate) fn takes_non_persistent(to: &mut PolicyDraft, s: &Setting, r: &mut Report) -> Outcome {
    set_if_kept(to, s, r, |to| s.boolean().map(|on| to.takes_non_persistent = on))
}

pub(crate) fn time_to_live(to: &mut PolicyDraft, s: &Setting, r: &mut Report) -> Outcome {
    set_if_kept(to, s, r, |to| milliseconds(s).map(|ms| to.time_to_live_ms = ms))
}

fn set_if_kept(
    draft: &mut PolicyDraft,
    setting: &Setting,
    report: &mut Report,
    set: impl FnOnce(&mut DeadLetterPolicy) -> Outcome,
) -> Outcome {
    if draft.policy.dead_letters.target != DeadLetterTarget::Discard {
        return set(&mut draft.policy.dead_letters);
    }
    let notice = format!("`{}` is not needed: dead letters are discarded", setting.name);
    report.notice(setting.at, notice);
    Ok(())
}

pub(crate) fn queue(draft: &mut PolicyDraft, setting: &Setting, _: &mut Report) -> Outcome {
    let DeadLetterTarget::Shared(queue) = &mut draft.policy.dead_letters.target else {
        return Err(needs_target(setting, "shared"));
    };
    *queue = destinations::name(setting)?.to_owned();
    Ok(())
}

#[derive(Clone, Copy)]
pub(crate) enum Affix {
    Prefix,
    Suffix,
}

pub(crate) fn affix(
    draft: &mut PolicyDraft,
    (routing, affix): (RoutingType, Affix),
    setting: &Setting,
    report: &mut Report,
) -> Outcome {
    if !draft.reaches(routing, setting, report) {
        return Ok(());
    }
    let DeadLetterTarget::Individual { queue_prefix, queue_suffix, topic_prefix, topic_suffix } =
        &mut draft.policy.dead_letters.target
    else {
        return Err(needs_target(setting, "individual"));
    };
    let (prefix, suffix) = match routing {
        Anycast => (queue_prefix, queue_suffix),
        Multicast => (topic_prefix, topic_suffix),
    };
    let text = if setting.text.trim().is_empty() { "" } else { setting.line_of_text()? };
    let (changed, shortest_name) = match affix {
        Affix::Prefix => (prefix, format!("{text}x{suffix}")),
        Affix::Suffix => (suffix, format!("{prefix}x{text}")),
    };
    destinations::check_name(setting, &shortest_name)?;
    text.clone_into(changed);
    Ok(())
}

/// For when all the settings are read.
pub(crate) fn check(draft: &PolicyDraft, at: usize, report: &mut Report) {
    if let DeadLetterTarget::Individual { queue_prefix, queue_suffix, .. } =
        &draft.policy.dead_letters.target
        && queue_prefix.is_empty()
        && queue_suffix.is_empty()
    {
        let problem = "with neither a prefix nor a suffix, a queue would be its own dead-letter \
                       queue; give it one, or discard dead letters";
        report.refuse(at, problem);
    }
}

fn needs_target(setting: &Setting, target: &str) -> String {
    format!("`{}` needs target = \"{target}\"; set that, or remove it", setting.name)
}
