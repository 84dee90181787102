//! What a topic's policy keeps for its subscribers: their backlog, and the topic's history.

use ferrymq_broker::{Eviction, HistoryLimit, PendingLimit};
use ferrymq_message::RoutingType::Multicast;

use super::PolicyDraft;
use crate::diagnostics::Report;
use crate::quantities::MAX_MEMORY_BYTES;
use crate::setting::{Outcome, Setting};

impl PolicyDraft {
    /// As in Classic, a negative limit leaves it to the subscriber, and with 0 nothing waits.
    pub fn pending_limit(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| {
            let limit = if s.is_negative() { None } else { s.count_or_unlimited()? };
            to.pending_limit = limit.map_or(PendingLimit::Subscribers, PendingLimit::Messages);
            Ok(())
        })
    }

    pub fn pending_multiplier(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| {
            s.thousandths().map(|n| to.pending_limit = PendingLimit::ThousandthsOfPrefetch(n))
        })
    }

    pub fn evict_lowest_priority(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| {
            if s.boolean()? {
                to.eviction = Eviction::OldestOfLowestPriority;
            }
            Ok(())
        })
    }

    pub fn eviction_property(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| {
            s.property_name().map(|name| to.eviction = Eviction::UniqueProperty(name))
        })
    }

    pub fn always_retroactive(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_for(Multicast, s, r, |to| s.boolean().map(|on| to.is_always_retroactive = on))
    }

    pub fn history_messages(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_history(HistoryLimit::Messages(s.count()?), s, r)
    }

    pub fn history_size(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_history(HistoryLimit::Bytes(s.size(0..=MAX_MEMORY_BYTES)?), s, r)
    }

    pub fn history_age(&mut self, s: &Setting, r: &mut Report) -> Outcome {
        self.set_history(HistoryLimit::AgeMs(s.milliseconds()?), s, r)
    }

    fn set_history(&mut self, limit: HistoryLimit, s: &Setting, r: &mut Report) -> Outcome {
        use HistoryLimit::{AgeMs, Bytes, Messages};
        self.set_for(Multicast, s, r, |to| {
            let is_zero = matches!(limit, Messages(0) | Bytes(0) | AgeMs(0));
            to.history = if is_zero { HistoryLimit::None } else { limit };
            Ok(())
        })
    }

    /// An eviction order does nothing until there is a limit to pass.
    pub fn check_eviction(&self, at: usize, report: &mut Report) {
        if self.policy.eviction != Eviction::Oldest
            && self.policy.pending_limit == PendingLimit::None
        {
            report
                .notice(at, "this policy's eviction order is not needed: it has no pending limit");
        }
    }
}
