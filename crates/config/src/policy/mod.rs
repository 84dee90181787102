//! One destination policy while it is being read. Both dialects set its values through here.

pub(crate) mod dead_letters;
pub(crate) mod patterns;
pub(crate) mod selection;
pub(crate) mod slow_consumers;
mod subscribers;

use ferrymq_broker::{BrokerSettings, Policy, PolicyRule, Reports, Scope};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};

use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::limits::when_full::SendFailure;
use crate::quantities::MAX_MEMORY_BYTES;
use crate::setting::{Outcome, Setting, display_size};
use selection::Selected;

pub(crate) struct PolicyDraft {
    /// The one kind of destination that it is for, or `None` for both.
    routing: Option<RoutingType>,
    broker: BrokerFacts,
    pub selected: Selected,
    pub policy: Policy,
}

/// The broker's settings on which it depends whether a policy's can take effect.
#[derive(Clone, Copy)]
pub(crate) struct BrokerFacts {
    memory_limit_bytes: u64,
    has_advisories: bool,
    checks_for_inactive: bool,
    send_failure: SendFailure,
}

impl From<&Draft> for BrokerFacts {
    fn from(draft: &Draft) -> Self {
        let broker = &draft.broker;
        Self {
            memory_limit_bytes: broker.memory_limit_bytes,
            has_advisories: broker.has_advisories,
            checks_for_inactive: broker.inactive_check_period_ms > 0,
            send_failure: draft.send_failure,
        }
    }
}

impl PolicyDraft {
    pub fn new(is_for_queues: bool, is_for_topics: bool, broker: BrokerFacts) -> Self {
        let routing = match (is_for_queues, is_for_topics) {
            (true, false) => Some(Anycast),
            (false, true) => Some(Multicast),
            _ => None,
        };
        Self { routing, broker, selected: Selected::default(), policy: Policy::default() }
    }

    pub fn is_only_for_queues(&self) -> bool {
        self.routing == Some(Anycast)
    }

    /// Whether a setting that only `routing` has could take effect here. If not, says so.
    pub fn reaches(&self, routing: RoutingType, setting: &Setting, report: &mut Report) -> bool {
        let reaches = self.routing.is_none_or(|own| own == routing);
        if !reaches {
            let kind = if routing == Anycast { "queues" } else { "topics" };
            setting.not_needed(&format!("it is only for {kind}"), report);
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
        s.milliseconds().map(|ms| self.policy.expiry_period_ms = ms)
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
        self.set_for(Anycast, s, r, |to| s.count().map(|n| to.consumers_before_dispatch = n))
    }

    pub fn time_before_dispatch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| s.milliseconds().map(|ms| to.time_before_dispatch_ms = ms))
    }

    pub fn queue_prefetch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| s.count().map(|n| to.queue_prefetch = Some(n)))
    }

    pub fn browser_prefetch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Anycast, s, r, |to| s.count().map(|n| to.browser_prefetch = Some(n)))
    }

    pub fn topic_prefetch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| s.count().map(|n| to.topic_prefetch = Some(n)))
    }

    pub fn durable_topic_prefetch(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| s.count().map(|n| to.durable_topic_prefetch = Some(n)))
    }

    /// 0 is no limit.
    pub fn max_delivery_attempts(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        s.count().map(|n| self.policy.max_delivery_attempts = Some(n).filter(|n| *n > 0))
    }

    pub fn flow_control(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        s.boolean().map(|on| self.policy.has_flow_control = on)
    }

    pub fn fail_at_once(&mut self, s: &Setting, _: &mut Report) -> Outcome {
        self.broker.send_failure.set_at_once(s).map(|it| self.policy.when_full = Some(it))
    }

    /// As in Classic, -1 leaves the broker's timeout.
    pub fn fail_after_timeout(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        if s.milliseconds_or_never()?.is_some() {
            self.policy.when_full = Some(self.broker.send_failure.set_timeout(s, r)?);
        }
        Ok(())
    }

    pub fn memory_limit(&mut self, setting: &Setting, report: &mut Report) -> Outcome {
        let bytes =
            setting.size(BrokerSettings::MIN_QUEUE_MEMORY_LIMIT_BYTES..=MAX_MEMORY_BYTES)?;
        if bytes > self.broker.memory_limit_bytes {
            let (name, limit) = (setting.name, display_size(self.broker.memory_limit_bytes));
            let notice =
                format!("`{name}` is above the broker's limit of {limit}, which holds too");
            report.notice(setting.at, notice);
        }
        self.policy.memory_limit_bytes = Some(bytes);
        Ok(())
    }

    /// `period_name` is the dialect's name for how often the broker checks.
    pub fn remove_when_inactive(
        &mut self,
        timeout_ms: u64,
        period_name: &str,
        setting: &Setting,
        report: &mut Report,
    ) {
        self.policy.inactive_timeout_ms = Some(timeout_ms);
        if !self.broker.checks_for_inactive {
            let notice = format!(
                "`{}` removes nothing, as the broker never checks; set `{period_name}` above 0",
                setting.name
            );
            report.notice(setting.at, notice);
        }
    }

    pub fn advise(
        &mut self,
        switch: &Setting,
        report: &mut Report,
        event: fn(&mut Reports) -> &mut bool,
    ) -> Outcome {
        let is_on = switch.boolean()?;
        if is_on && !self.broker.has_advisories {
            switch.not_needed("the broker's advisories are off", report);
        }
        *event(&mut self.policy.reports) = is_on;
        Ok(())
    }
}

pub(crate) fn rules(policies: Vec<(Scope, Policy)>) -> Vec<PolicyRule> {
    policies.into_iter().map(|(scope, policy)| PolicyRule { scope, policy }).collect()
}
