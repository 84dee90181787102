//! `<redeliveryPlugin>`.

use ferrymq_broker::{PluginSettings, RedeliveryPolicy, RedeliverySettings, Scope};
use roxmltree::Node;

use crate::classic::rows;
use crate::classic::scope_map::ScopeMap;
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::plugins::redelivery::{self, RedeliveryDraft};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::Rules;
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const DEFAULT_BACK_OFF_THOUSANDTHS: u32 = 5000;
const DEFAULT_JITTER_PERCENT: u32 = 15;

type Policies = ScopeMap<RedeliveryPolicy>;

const ATTRIBUTES: &Rules<Apply<RedeliverySettings>> = &[
    ("fallbackToDeadLetter", Applied(|to, s, _| s.boolean().map(|on| to.passes_on_uncovered = on))),
    (
        "sendToDlqIfMaxRetriesExceeded",
        Applied(|to, s, _| s.boolean().map(|on| to.passes_on_exhausted = on)),
    ),
    rows::elements("redeliveryPolicyMap"),
    super::chain(),
    spring_id(),
];

// The outer element is the plugin's property, and the inner one of the same name is its value.
const CHILDREN: &Rules<Child<Policies>> = &[
    ("redeliveryPolicyMap", Applied(Once(|r, node, to| r.choice(node, MAPS, to)))),
    super::chain(),
];

const MAPS: &Rules<Child<Policies>> =
    &[("redeliveryPolicyMap", Applied(Once(read_map))), rows::own_class()];

const MAP_CHILDREN: &Rules<Child<Policies>> = &[
    (
        "redeliveryPolicyEntries entries",
        Applied(Repeated(|r, node, to| r.wrapper(node, ENTRIES, to))),
    ),
    ("defaultEntry", Applied(Once(|r, node, to| r.wrapper(node, DEFAULT_ENTRY, to)))),
];

const ENTRIES: &Rules<Child<Policies>> =
    &[("redeliveryPolicy", Applied(Repeated(read_entry))), rows::own_class()];

const DEFAULT_ENTRY: &Rules<Child<Policies>> =
    &[("redeliveryPolicy", Applied(Once(read_default_entry))), rows::own_class()];

const POLICY: &Rules<Apply<RedeliveryDraft>> = &[
    ("queue", Applied(|to, s, _| to.selected.names(s, Scope::Queues))),
    ("topic", Applied(|to, s, _| to.selected.names(s, Scope::Topics))),
    ("tempQueue", Applied(|to, s, _| to.selected.temporary(s, Scope::TemporaryQueues))),
    ("tempTopic", Applied(|to, s, _| to.selected.temporary(s, Scope::TemporaryTopics))),
    ("maximumRedeliveries", Applied(RedeliveryDraft::max_redeliveries)),
    ("initialRedeliveryDelay", Applied(RedeliveryDraft::first_delay)),
    ("redeliveryDelay", Applied(RedeliveryDraft::delay)),
    ("useExponentialBackOff", Applied(use_back_off)),
    ("backOffMultiplier", Applied(back_off)),
    ("maximumRedeliveryDelay", Applied(RedeliveryDraft::max_delay)),
    ("useCollisionAvoidance", Applied(use_jitter)),
    ("collisionAvoidancePercent", Applied(jitter)),
    ("preDispatchCheck", NotNeeded("only a client reads it")),
    ("destination", NotYet("use `queue` or `topic`")),
    spring_id(),
];

pub(super) fn read(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let (mut settings, at) = (RedeliverySettings::default(), start_of(element));
    let mut policies = Policies::new("redeliveryPolicy");
    reader.attributes(element, ATTRIBUTES, &mut settings);
    reader.children(element, CHILDREN, &mut policies);
    settings.rules = policies.into_rules(reader.report);
    if !draft.broker.has_scheduler {
        let fix = "set schedulerSupport=\"true\" on <broker>";
        redelivery::refuse_without_scheduler(fix, at, reader.report);
    }
    redelivery::check(&settings, at, reader.report);
    draft.broker.plugins.push(PluginSettings::Redelivery(settings));
}

fn read_map(reader: &mut Reader, element: Node, policies: &mut Policies) {
    reader.attributes(element, &[spring_id(), rows::elements("defaultEntry")], policies);
    reader.children(element, MAP_CHILDREN, policies);
}

fn read_entry(reader: &mut Reader, element: Node, policies: &mut Policies) {
    let mut draft = RedeliveryDraft::default();
    reader.attributes_and_values(element, POLICY, &mut draft);
    policies.add(element, draft.selected, draft.policy, reader.report);
}

fn read_default_entry(reader: &mut Reader, element: Node, policies: &mut Policies) {
    let mut draft = RedeliveryDraft::default();
    reader.attributes_and_values(element, POLICY, &mut draft);
    policies.set_default(draft.selected, draft.policy, reader.report);
}

fn use_back_off(draft: &mut RedeliveryDraft, switch: &Setting, _: &mut Report) -> Outcome {
    if switch.boolean()? {
        draft.policy.back_off_thousandths = DEFAULT_BACK_OFF_THOUSANDTHS;
    }
    Ok(())
}

fn back_off(draft: &mut RedeliveryDraft, factor: &Setting, report: &mut Report) -> Outcome {
    if draft.backs_off() {
        return draft.back_off(factor, report);
    }
    factor.not_needed("`useExponentialBackOff` is false", report);
    Ok(())
}

fn use_jitter(draft: &mut RedeliveryDraft, switch: &Setting, _: &mut Report) -> Outcome {
    if switch.boolean()? {
        draft.policy.jitter_percent = DEFAULT_JITTER_PERCENT;
    }
    Ok(())
}

fn jitter(draft: &mut RedeliveryDraft, percent: &Setting, report: &mut Report) -> Outcome {
    if draft.policy.jitter_percent > 0 {
        return draft.jitter(percent, report);
    }
    percent.not_needed("`useCollisionAvoidance` is false", report);
    Ok(())
}
