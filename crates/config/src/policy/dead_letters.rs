//! The dead-letter settings of a policy. The target is chosen before any of them is set.

use ferrymq_broker::{DeadLetterName, DeadLetterPolicy, DeadLetterTarget};
use ferrymq_message::Destination;
use ferrymq_message::RoutingType::{self, Anycast, Multicast};

use super::PolicyDraft;
use crate::destinations::{self, Affix};
use crate::diagnostics::Report;
use crate::setting::{Outcome, Setting};

pub(crate) fn individual_target() -> DeadLetterTarget {
    let queues_from = |prefix: &str| DeadLetterName {
        prefix: prefix.to_owned(),
        suffix: String::new(),
        routing: Anycast,
    };
    DeadLetterTarget::Individual {
        of_queues: queues_from(DeadLetterTarget::DEFAULT_QUEUE_PREFIX),
        of_topics: queues_from(DeadLetterTarget::DEFAULT_TOPIC_PREFIX),
        is_per_durable_subscriber: false,
    }
}

pub(crate) fn takes_expired(to: &mut PolicyDraft, s: &Setting, r: &mut Report) -> Outcome {
    set_if_kept(to, s, r, |to| s.boolean().map(|on| to.takes_expired = on))
}

pub(crate) fn takes_non_persistent(to: &mut PolicyDraft, s: &Setting, r: &mut Report) -> Outcome {
    set_if_kept(to, s, r, |to| s.boolean().map(|on| to.takes_non_persistent = on))
}

pub(crate) fn time_to_live(to: &mut PolicyDraft, s: &Setting, r: &mut Report) -> Outcome {
    set_if_kept(to, s, r, |to| s.milliseconds().map(|ms| to.time_to_live_ms = ms))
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
    setting.not_needed("dead letters are discarded", report);
    Ok(())
}

pub(crate) fn queue(draft: &mut PolicyDraft, setting: &Setting, _: &mut Report) -> Outcome {
    share(draft, setting, Destination::anycast)
}

pub(crate) fn topic(draft: &mut PolicyDraft, setting: &Setting, _: &mut Report) -> Outcome {
    share(draft, setting, Destination::multicast)
}

fn share(draft: &mut PolicyDraft, setting: &Setting, kind: fn(&str) -> Destination) -> Outcome {
    let DeadLetterTarget::Shared(shared) = &mut draft.policy.dead_letters.target else {
        return Err(needs_target(setting, "shared"));
    };
    *shared = kind(destinations::name(setting)?);
    Ok(())
}

pub(crate) fn affix(
    draft: &mut PolicyDraft,
    (source, affix): (RoutingType, Affix),
    setting: &Setting,
    report: &mut Report,
) -> Outcome {
    set_name(draft, source, setting, report, |name| {
        affix.set(setting, &mut name.prefix, &mut name.suffix, destinations::check_name)
    })
}

/// Sets whether the dead letters of each `source` go to a queue or to a topic.
pub(crate) fn kind(
    draft: &mut PolicyDraft,
    (source, kind): (RoutingType, RoutingType),
    setting: &Setting,
    report: &mut Report,
) -> Outcome {
    set_name(draft, source, setting, report, |name| {
        name.routing = kind;
        Ok(())
    })
}

fn set_name(
    draft: &mut PolicyDraft,
    source: RoutingType,
    setting: &Setting,
    report: &mut Report,
    set: impl FnOnce(&mut DeadLetterName) -> Outcome,
) -> Outcome {
    if !draft.reaches(source, setting, report) {
        return Ok(());
    }
    match (&mut draft.policy.dead_letters.target, source) {
        (DeadLetterTarget::Individual { of_queues: name, .. }, Anycast)
        | (DeadLetterTarget::Individual { of_topics: name, .. }, Multicast) => set(name),
        _ => Err(needs_target(setting, "individual")),
    }
}

pub(crate) fn per_durable_subscriber(to: &mut PolicyDraft, s: &Setting, r: &mut Report) -> Outcome {
    to.set_for(Multicast, s, r, |to| match &mut to.dead_letters.target {
        DeadLetterTarget::Individual { is_per_durable_subscriber, .. } => {
            s.boolean().map(|on| *is_per_durable_subscriber = on)
        }
        _ => Err(needs_target(s, "individual")),
    })
}

/// For when all the settings are read.
pub(crate) fn check(draft: &PolicyDraft, at: usize, report: &mut Report) {
    let DeadLetterTarget::Individual { of_queues, of_topics, .. } =
        &draft.policy.dead_letters.target
    else {
        return;
    };
    for (name, source, kind) in [(of_queues, Anycast, "queue"), (of_topics, Multicast, "topic")] {
        if name.routing == source && name.prefix.is_empty() && name.suffix.is_empty() {
            let problem = format!(
                "with neither a prefix nor a suffix, a {kind} would be its own dead-letter {kind}; \
                 give it one, or discard dead letters"
            );
            report.refuse(at, problem);
        }
    }
}

fn needs_target(setting: &Setting, target: &str) -> String {
    format!("`{}` needs target = \"{target}\"; set that, or remove it", setting.name)
}
