//! Turns a ConsumerInfo into the broker's terms.

use std::sync::Arc;

use ferrymq_broker::{ConsumerOptions, Label, Policy, Right, Source};
use ferrymq_message::Target;
use ferrymq_selector::Selector;

use super::conversation::{Answer, Conversation, Turn};
use super::refusal::{Failure, Refusal};
use super::{destinations, temporaries};
use crate::advisories::is_advisory;
use crate::codec::{
    ConsumerControl, ConsumerInfo, DestinationKind, RemoveSubscriptionInfo, WireDestination,
};
use crate::naming::printed_child;

impl Conversation {
    pub fn add_consumer(
        &mut self,
        mut info: ConsumerInfo,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let id = info.id.clone().ok_or(Refusal::Missing("consumer id"))?;
        if self.consumers.contains(&id) {
            return Ok(Answer::Now);
        }
        let whole = info.destination.as_ref().ok_or(Refusal::Missing("destination"))?;
        let mut parts = destinations::parts(whole, &self.prefixes)?;
        // A list of queues and topics together is read only for those of its own kind.
        if parts.iter().any(|part| part.kind == whole.kind) {
            parts.retain(|part| part.kind == whole.kind);
        }
        let selector = info.selector.as_ref().map(|text| text.decode());
        let selector =
            selector.filter(|text| !text.trim().is_empty()).map(|text| Selector::parse(&text));
        let selector = selector.transpose().map_err(Refusal::BadSelector)?.map(Arc::new);
        if let Some(watched) = temporaries::watched_by(&id, &parts).filter(|_| selector.is_none()) {
            parts.iter().try_for_each(|part| self.client.check(Right::Consume, &part.into()))?;
            return self.add_watcher(id, watched, turn);
        } else if info.predicate.is_some() {
            return Err(Refusal::Unsupported("networks of brokers are").into());
        }

        // A client's own consumers are of the session -1, which it never opens.
        if id.session >= 0 {
            self.client.check_session(id.session)?;
        }
        let source = self.source(&info, &parts)?;
        let policy = self.client.broker().policy_for(&Target::from(&parts[0]));
        let rule = PrefetchRule::new(&policy, &info, &parts[0]);
        let imposed_prefetch = rule.replace(info.prefetch);
        info.prefetch = imposed_prefetch.unwrap_or(info.prefetch);
        info.client_id = self.client.client_id().map(Into::into);
        let name = printed_child(id.connection.as_ref(), id.session, id.value);
        let options = ConsumerOptions {
            selector,
            no_local: info.no_local,
            is_browser: info.is_browser,
            is_exclusive: info.is_exclusive,
            priority: info.priority,
            is_retroactive: info.is_retroactive,
            may_release: false,
            prefetch: info.prefetch.try_into().unwrap_or(0),
            pending_limit: info.max_pending.try_into().ok().filter(|limit| *limit > 0),
            session: id.session,
            label: Label { name, detail: Some(Arc::new(info.clone())) },
        };
        let handle = self.client.subscribe(source, options)?;
        if let Some(prefetch) = imposed_prefetch {
            // The client decides by its own figure when to acknowledge, and whether to pull.
            let (consumer, destination) = (info.id.clone(), info.destination.clone());
            let control = ConsumerControl { consumer, destination, prefetch, ..Default::default() };
            self.outbox.send(&control, turn.output);
        }
        let answer =
            if info.subscription_name.is_some() { Answer::WhenDurable } else { Answer::Now };
        self.consumers.add(&id, handle, info, rule);
        Ok(answer)
    }

    pub fn delete_durable(&mut self, info: &RemoveSubscriptionInfo) -> Result<Answer, Failure> {
        let name = info.subscription_name.as_ref().ok_or(Refusal::Missing("subscription name"))?;
        self.client.delete_durable(&name.decode())?;
        Ok(Answer::WhenDurable)
    }

    fn source(
        &mut self,
        info: &ConsumerInfo,
        parts: &[WireDestination],
    ) -> Result<Source, Failure> {
        let are_all = |kind| parts.iter().all(|part| part.kind == kind);
        let names = || parts.iter().map(|part| part.name.decode().into_owned()).collect();
        match (&info.subscription_name, parts) {
            (Some(_), _)
                if parts.iter().any(|part| is_advisory(&Target::from(part).destination)) =>
            {
                Err(Refusal::DurableAdvisories.into())
            }
            (Some(name), _) if are_all(DestinationKind::Topic) => {
                Ok(Source::Durable { name: name.decode().into(), topics: names() })
            }
            (Some(_), _) => Err(Refusal::DurableWithoutTopic.into()),
            (None, [only])
                if destinations::is_temporary(only)
                    || !self.client.broker().is_wildcard(&only.name.decode()) =>
            {
                self.route(only).map(Source::Route)
            }
            (None, _) if are_all(DestinationKind::Topic) => Ok(Source::Topics(names())),
            (None, _) if are_all(DestinationKind::Queue) => Ok(Source::Queues(names())),
            (None, _) => Err(Refusal::MixedSources.into()),
        }
    }
}

/// A policy replaces only a prefetch that is one of the Java client's defaults.
#[derive(Clone, Copy)]
pub(super) struct PrefetchRule {
    defaults: &'static [i32],
    configured: Option<u32>,
}

impl PrefetchRule {
    fn new(policy: &Policy, info: &ConsumerInfo, destination: &WireDestination) -> Self {
        let (defaults, configured): (&[i32], _) = match destination.kind {
            _ if info.is_browser => (&[500], policy.browser_prefetch),
            _ if info.subscription_name.is_some() => (&[100, 1000], policy.durable_topic_prefetch),
            DestinationKind::Queue | DestinationKind::TemporaryQueue => {
                (&[1000], policy.queue_prefetch)
            }
            DestinationKind::Topic | DestinationKind::TemporaryTopic => {
                (&[32_767], policy.topic_prefetch)
            }
        };
        Self { defaults, configured }
    }

    pub fn replace(self, asked: i32) -> Option<i32> {
        let configured = self.configured.filter(|_| self.defaults.contains(&asked));
        configured.map(|prefetch| prefetch.try_into().unwrap_or(i32::MAX))
    }
}
