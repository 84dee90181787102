//! One destination policy while it is being read. Both dialects set its values through here.

pub(crate) mod dead_letters;
pub(crate) mod patterns;

use ferrymq_broker::{Policy, PolicyRule, Scope};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};

use crate::destinations;
use crate::diagnostics::Report;
use crate::setting::{Placed, Setting};

/// Each name in a list counts as one.
const MAX_RULES: usize = 1024;
/// The protocols carry counts as signed 32-bit numbers.
const MAX_COUNT: u32 = i32::MAX as u32;
/// A century, so that adding a duration to a time cannot overflow.
const MAX_MILLISECONDS: i64 = 100 * 365 * 24 * 3600 * 1000;

type Outcome = Result<(), String>;

pub(crate) struct PolicyDraft {
    /// The one kind of destination that it is for, or `None` for both.
    routing: Option<RoutingType>,
    pub selection: Option<Placed<Selection>>,
    pub policy: Policy,
}

/// The destinations that a policy is for.
pub(crate) struct Selection {
    /// As the file has it, commas included.
    pub text: String,
    pub scopes: Vec<Scope>,
}

impl PolicyDraft {
    pub fn new(is_for_queues: bool, is_for_topics: bool) -> Self {
        let routing = match (is_for_queues, is_for_topics) {
            (true, false) => Some(Anycast),
            (false, true) => Some(Multicast),
            _ => None,
        };
        Self { routing, selection: None, policy: Policy::default() }
    }

    pub fn select_names(&mut self, setting: &Setting, scope: fn(String) -> Scope) -> Outcome {
        let names = destinations::patterns(setting)?;
        self.select(setting, names.into_iter().map(|name| scope(name.to_owned())).collect())
    }

    pub fn select_temporary(&mut self, setting: &Setting, scope: Scope) -> Outcome {
        // Classic selects them whatever the value is, which nobody who writes `false` means.
        setting.require(true, "selects nothing")?;
        self.select(setting, vec![scope])
    }

    fn select(&mut self, setting: &Setting, scopes: Vec<Scope>) -> Outcome {
        if self.selection.is_some() {
            return Err(format!(
                "`{}` gives this policy a second kind of destination; write a policy for each",
                setting.name
            ));
        }
        self.selection = setting.placed(Selection { text: setting.text.trim().to_owned(), scopes });
        Ok(())
    }

    /// Whether a setting that only `routing` has could take effect here. If not, says so.
    fn reaches(&self, routing: RoutingType, setting: &Setting, report: &mut Report) -> bool {
        let reaches = self.routing.is_none_or(|own| own == routing);
        if !reaches {
            let kind = if routing == Anycast { "queues" } else { "topics" };
            let name = setting.name;
            report.notice(setting.at, format!("`{name}` is not needed: it is only for {kind}"));
        }
        reaches
    }

    fn set_for(
        &mut self,
        routing: RoutingType,
        setting: &Setting,
        report: &mut Report,
        set: impl FnOnce(&mut Policy) -> Outcome,
    ) -> Outcome {
        if self.reaches(routing, setting, report) { set(&mut self.policy) } else { Ok(()) }
    }

    pub fn prioritized(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        s.boolean().map(|on| self.policy.is_prioritized = on)
    }

    pub fn expiry_period(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        milliseconds(s).map(|ms| self.policy.expiry_period_ms = ms)
    }

    pub fn strict_order_dispatch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| s.boolean().map(|on| to.has_strict_order_dispatch = on))
    }

    pub fn all_consumers_exclusive(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| s.boolean().map(|on| to.are_all_consumers_exclusive = on))
    }

    pub fn consumer_priority(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| s.boolean().map(|on| to.uses_consumer_priority = on))
    }

    pub fn consumers_before_dispatch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| count(s).map(|n| to.consumers_before_dispatch = n))
    }

    pub fn time_before_dispatch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| milliseconds(s).map(|ms| to.time_before_dispatch_ms = ms))
    }

    pub fn queue_prefetch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| count(s).map(|n| to.queue_prefetch = Some(n)))
    }

    pub fn browser_prefetch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| count(s).map(|n| to.browser_prefetch = Some(n)))
    }

    pub fn topic_prefetch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| count(s).map(|n| to.topic_prefetch = Some(n)))
    }

    pub fn durable_topic_prefetch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| count(s).map(|n| to.durable_topic_prefetch = Some(n)))
    }

    /// As in Classic, -1 is no limit, and with 0 nothing waits.
    pub fn pending_limit(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| {
            s.integer(-1..=i32::MAX).map(|limit| to.pending_limit = limit.try_into().ok())
        })
    }
}

fn count(setting: &Setting) -> Result<u32, String> {
    setting.integer(0..=MAX_COUNT)
}

/// Classic takes -1 as it does 0.
fn milliseconds(setting: &Setting) -> Result<u64, String> {
    Ok(setting.integer(-1..=MAX_MILLISECONDS)?.try_into().unwrap_or(0))
}

/// Counts the rules of a file, and refuses the first policy that takes them beyond the limit.
#[derive(Default)]
pub(crate) struct RuleCount(usize);

impl RuleCount {
    pub fn admits(&mut self, rules: usize, at: usize, report: &mut Report) -> bool {
        let before = self.0;
        self.0 += rules;
        if before <= MAX_RULES && self.0 > MAX_RULES {
            let problem =
                format!("the policies have more than {MAX_RULES} names; join some with wildcards");
            report.refuse(at, problem);
        }
        self.0 <= MAX_RULES
    }
}

pub(crate) fn rule(scope: &Scope, policy: &Policy) -> PolicyRule {
    PolicyRule { scope: scope.clone(), policy: policy.clone() }
}
