//! Routing rules while they are being read. Both dialects set their values through here.

use ferrymq_broker::{Composite, Forward, Keeps, Mirror, RoutingRule, VirtualTopic};
use ferrymq_message::{Destination, RoutingType};
use ferrymq_selector::Selector;

use crate::destinations::{self, Affix};
use crate::diagnostics::Report;
use crate::policy::patterns::pattern_includes;
use crate::setting::{Outcome, Placed, Setting};

/// Each name in a list is a rule of its own, with all the forwards.
const MAX_RULES: usize = 1024;
const MAX_FORWARDS: usize = 4096;

/// The broker's switches for the rules that a file need not spell out.
#[derive(Default)]
pub(crate) struct RuleSwitches {
    pub virtual_topics: Option<Placed<bool>>,
    pub mirrors: Option<Placed<bool>>,
    pub temporary_mirrors: Option<Placed<bool>>,
}

#[derive(Default)]
pub(crate) struct VirtualTopicDraft {
    pub topics: Vec<String>,
    pub rule: VirtualTopic,
}

impl VirtualTopicDraft {
    pub fn topics(&mut self, setting: &Setting, _: &mut Report) -> Outcome {
        widest_names(setting).map(|names| self.topics = names)
    }

    pub fn affix(&mut self, affix: Affix, setting: &Setting) -> Outcome {
        affix.set(setting, &mut self.rule.prefix, &mut self.rule.suffix, check_queue_pattern)
    }
}

pub(crate) fn mirror_affix(mirror: &mut Mirror, affix: Affix, setting: &Setting) -> Outcome {
    affix.set(setting, &mut mirror.prefix, &mut mirror.suffix, destinations::check_name)
}

pub(crate) struct CompositeDraft {
    pub routing: RoutingType,
    names: Vec<String>,
    forwards: Vec<Forward>,
    pub keeps: Keeps,
}

impl CompositeDraft {
    pub fn new(routing: RoutingType) -> Self {
        Self { routing, names: Vec::new(), forwards: Vec::new(), keeps: Keeps::Nothing }
    }

    pub fn names(&mut self, setting: &Setting, _: &mut Report) -> Outcome {
        if !self.names.is_empty() {
            return Err(second_destination(setting, "composite"));
        }
        widest_names(setting).map(|names| self.names = names)
    }

    pub fn add(&mut self, forward: ForwardDraft) {
        self.forwards.extend(forward.to.map(|to| Forward { to, selector: forward.selector }));
    }
}

#[derive(Default)]
pub(crate) struct ForwardDraft {
    to: Option<Destination>,
    selector: Option<String>,
}

impl ForwardDraft {
    pub fn queue(&mut self, setting: &Setting, _: &mut Report) -> Outcome {
        self.aim(setting, Destination::anycast)
    }

    pub fn topic(&mut self, setting: &Setting, _: &mut Report) -> Outcome {
        self.aim(setting, Destination::multicast)
    }

    fn aim(&mut self, setting: &Setting, kind: fn(&str) -> Destination) -> Outcome {
        match self.to.replace(kind(destinations::name(setting)?)) {
            Some(_) => Err(second_destination(setting, "forward")),
            None => Ok(()),
        }
    }

    pub fn selector(&mut self, setting: &Setting, _: &mut Report) -> Outcome {
        if setting.text.trim().is_empty() {
            return Err(format!("`{}` is empty; give it a value", setting.name));
        }
        Selector::parse(setting.text).map_err(|error| error.to_string())?;
        self.selector = Some(setting.text.trim().to_owned());
        Ok(())
    }
}

/// The rules of a file, within the limits. Each `at` is the place of the whole rule.
#[derive(Default)]
pub(crate) struct RuleList {
    pub rules: Vec<RoutingRule>,
    forwards: usize,
    is_full: bool,
}

impl RuleList {
    pub fn add_virtual_topic(&mut self, draft: VirtualTopicDraft, at: usize, report: &mut Report) {
        if draft.rule.prefix.is_empty() && draft.rule.suffix.is_empty() {
            let problem = "this virtual topic has neither a prefix nor a suffix to tell its queues \
                           from others; give it one, or forward with a composite topic";
            return report.refuse(at, problem);
        }
        for topics in draft.topics {
            let rule = VirtualTopic { topics, ..draft.rule.clone() };
            self.add(RoutingRule::VirtualTopic(rule), at, report);
        }
    }

    pub fn add_composite(&mut self, draft: CompositeDraft, at: usize, report: &mut Report) {
        if draft.forwards.is_empty() && draft.keeps == Keeps::Nothing {
            report
                .notice(at, "this composite forwards and keeps nothing, so it drops every message");
        }
        for name in &draft.names {
            if self.is_full {
                return;
            }
            self.forwards += draft.forwards.len();
            let from = Destination { address: name.as_str().into(), routing: draft.routing };
            let rule = Composite { from, forwards: draft.forwards.clone(), keeps: draft.keeps };
            self.add(RoutingRule::Composite(rule), at, report);
        }
    }

    pub fn add(&mut self, rule: RoutingRule, at: usize, report: &mut Report) {
        if self.is_full {
            return;
        }
        if self.rules.contains(&rule) {
            return report.notice(at, "this routing rule is not needed: it repeats an earlier one");
        }
        self.rules.push(rule);
        let problem = if self.rules.len() > MAX_RULES {
            format!("the routing rules have more than {MAX_RULES} names; join some with wildcards")
        } else if self.forwards > MAX_FORWARDS {
            format!("the composites have more than {MAX_FORWARDS} forwards; use a virtual topic")
        } else {
            return;
        };
        self.is_full = true;
        report.refuse(at, problem);
    }
}

/// Leaves out a name that another in the list covers, since each would forward the message.
fn widest_names(setting: &Setting) -> Result<Vec<String>, String> {
    let names = destinations::patterns(setting)?;
    if names.len() > MAX_RULES {
        let cause_and_fix = format!("has more than {MAX_RULES} names; join some with wildcards");
        return Err(setting.invalid(cause_and_fix));
    }
    let mut widest: Vec<String> = Vec::new();
    for name in names {
        if !widest.iter().any(|wide| pattern_includes(wide, name)) {
            widest.retain(|narrow| !pattern_includes(name, narrow));
            widest.push(name.to_owned());
        }
    }
    Ok(widest)
}

fn check_queue_pattern(setting: &Setting, name: &str) -> Outcome {
    if name.split('.').any(|word| word == ">") {
        return Err(setting.invalid("has a `>`; write a `*` for each word"));
    }
    if name.split('.').any(|word| word != "*" && word.contains('*')) {
        return Err(setting.invalid("has a `*` that is not a whole word; set it apart with dots"));
    }
    destinations::check_name(setting, &name.replace('*', "x"))
}

fn second_destination(setting: &Setting, thing: &str) -> String {
    format!("`{}` gives this {thing} a second destination; write a {thing} for each", setting.name)
}
