//! Turns a ConsumerInfo into the broker's terms.

use std::sync::Arc;

use ferrymq_broker::{ConsumerOptions, Policy, Source, is_pattern};
use ferrymq_selector::Selector;

use super::conversation::{Answer, Conversation, Turn};
use super::refusal::{Failure, Refusal};
use super::{advisories, destinations, unsupported};
use crate::codec::{
    ConsumerControl, ConsumerInfo, DestinationKind, RemoveSubscriptionInfo, WireDestination,
};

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
        let parts =
            destinations::parts(info.destination.as_ref().ok_or(Refusal::Missing("destination"))?)?;
        let selector = info.selector.as_ref().map(|text| text.decode());
        let selector =
            selector.filter(|text| !text.trim().is_empty()).map(|text| Selector::parse(&text));
        let selector = selector.transpose().map_err(Refusal::BadSelector)?.map(Arc::new);
        if let Some(watched) = advisories::watched_by(&parts).filter(|_| selector.is_none()) {
            return self.add_watcher(id, watched, turn);
        }
        unsupported::check_consumer(&info, &parts)?;

        let options = ConsumerOptions {
            selector,
            no_local: info.no_local,
            is_browser: info.is_browser,
            is_exclusive: info.is_exclusive,
            priority: info.priority,
        };
        let source = self.source(&info, &parts)?;
        let handle = self.client.subscribe(source, options)?;
        if let Some(prefetch) =
            self.client.policy(handle).and_then(|it| prefetch(it, &info, &parts[0]))
        {
            // The client decides by its own figure when to acknowledge, and whether to pull.
            info.prefetch = prefetch;
            let (consumer, destination) = (info.id.clone(), info.destination.clone());
            let control = ConsumerControl { consumer, destination, prefetch, ..Default::default() };
            self.outbox.send(&control, turn.output);
        }
        let answer =
            if info.subscription_name.is_some() { Answer::WhenDurable } else { Answer::Now };
        self.consumers.add(&id, handle, info);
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
        let are_topics = parts.iter().all(|part| part.kind == DestinationKind::Topic);
        let topics = || parts.iter().map(|part| part.name.decode().into_owned()).collect();
        match (&info.subscription_name, parts) {
            (Some(name), _) if are_topics => {
                Ok(Source::Durable { name: name.decode().into(), topics: topics() })
            }
            (Some(_), _) => Err(Refusal::DurableWithoutTopic.into()),
            (None, [only]) if !(are_topics && is_pattern(&only.name.decode())) => {
                self.route(only).map(Source::Route)
            }
            (None, _) if are_topics => Ok(Source::Topics(topics())),
            (None, _) => Err(Refusal::Unsupported("consumers of several queues are").into()),
        }
    }
}

/// A policy replaces only a prefetch that is one of the Java client's defaults.
fn prefetch(policy: &Policy, info: &ConsumerInfo, destination: &WireDestination) -> Option<i32> {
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
    let configured = configured.filter(|_| defaults.contains(&info.prefetch));
    configured.map(|prefetch| prefetch.try_into().unwrap_or(i32::MAX))
}
