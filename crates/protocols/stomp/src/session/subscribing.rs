//! Turns SUBSCRIBE and UNSUBSCRIBE into the broker's terms.

use std::borrow::Cow;
use std::sync::Arc;

use ferrymq_broker::{BrokerError, BrokerSettings, ConsumerOptions, Credit, Label, Source};
use ferrymq_message::{RoutingType, Target};
use ferrymq_selector::Selector;

use super::answers::Answer;
use super::conversation::Conversation;
use super::naming::{Named, routing_type};
use super::refusal::{Refusal, Shown, number};
use super::sent::is_true;
use super::subscription::{AckMode, Terms};
use crate::codec::{Headers, Version};
use crate::maps::{TRANSFORMATION, known_transformation};

const MAX_ID_BYTES: usize = BrokerSettings::MAX_DESTINATION_NAME_BYTES;
/// The misspelling is Classic's.
const CLASSIC_DURABLE_NAMES: [&str; 2] = ["activemq.subscriptionName", "activemq.subcriptionName"];
const ARTEMIS_DURABLE_NAMES: [&str; 2] = ["durable-subscription-name", "durable-subscriber-name"];

impl Conversation {
    pub fn subscribe(&mut self, headers: &Headers<'_>) -> Result<Answer, Refusal> {
        let id = self.new_subscription_id(headers)?;
        let (ack_mode, mut options) = (ack_mode(headers)?, consumer_options(headers)?);
        if options.is_browser && self.version == Version::V1_0 {
            return Err(Refusal::TooOld("a browser"));
        }
        let destination = headers.text("destination").ok_or(Refusal::Missing("destination"))?;
        let parts = self.resolve(&destination, self.subscription_type(headers)?)?;
        let durable_name = durable_name(headers);
        let prefetch = number::<i32>(
            "activemq.prefetchSize",
            headers.get("activemq.prefetchSize").as_deref(),
        )?;
        options.prefetch = prefetch.map_or_else(
            || self.default_prefetch(&parts[0].target, options.is_browser, durable_name.is_some()),
            |prefetch| prefetch.try_into().unwrap_or(0),
        );
        // A STOMP client cannot ask for a message, so it must be sent one.
        options.prefetch = options.prefetch.max(1);
        let window_bytes = match number::<i64>(
            "consumer-window-size",
            headers.get("consumer-window-size").as_deref(),
        )? {
            _ if ack_mode == AckMode::Auto => None,
            Some(bytes) => bytes.try_into().ok(),
            None => self.endpoint.settings.window_bytes,
        };
        let terms = Terms {
            id,
            targets: parts.iter().map(|part| part.target.clone()).collect(),
            prefix: parts[0].is_of_artemis.then(|| parts[0].prefix.unwrap_or_default().into()),
            ack_mode,
            window: Credit {
                messages: options.prefetch.into(),
                bytes: window_bytes.unwrap_or(u64::MAX).max(1),
            },
            transformation: headers.text(TRANSFORMATION).and_then(|it| known_transformation(&it)),
            is_browser: options.is_browser,
        };

        let source = self.source(&parts, durable_name, options.is_browser)?;
        // Looking at a queue must not give it a share of the address's messages.
        for part in parts.iter().filter(|it| it.anycast_queue.is_some() && !options.is_browser) {
            self.open(part)?;
        }
        options.label = Label { name: self.names.next_id().to_owned(), detail: None };
        let consumer = self.client.subscribe(source, options)?;
        let receipt = headers.get("receipt").map(|_| self.answers.next_ticket());
        self.subscriptions.add(consumer, terms, receipt);
        Ok(Answer::WhenDurable)
    }

    /// With the name of a durable subscription, it also deletes that.
    pub fn unsubscribe(&mut self, headers: &Headers<'_>) -> Result<Answer, Refusal> {
        let durable_name = durable_name(headers);
        let (name, consumer) = match (headers.get("id"), headers.text("destination")) {
            (Some(id), _) => (Shown::new(&id), self.subscriptions.with_id(&id)),
            (None, Some(destination)) if self.version == Version::V1_0 => {
                let parts = self.resolve(&destination, self.subscription_type(headers)?)?;
                let targets = || parts.iter().map(|part| &part.target);
                let found = self.subscriptions.find(|it| it.terms.targets.iter().eq(targets()));
                (Shown::new(destination.as_bytes()), found)
            }
            _ if durable_name.is_some() => (Shown::new(b""), None),
            _ => return Err(Refusal::Missing("id")),
        };
        consumer.iter().for_each(|consumer| self.end_subscription(*consumer));
        match durable_name {
            Some(name) if name.contains("::") => self.delete_named_queue(&name)?,
            Some(name) => self.client.delete_durable(&name)?,
            None if consumer.is_none() => return Err(Refusal::UnknownSubscription(name)),
            None => {}
        }
        Ok(Answer::WhenDurable)
    }

    /// A topic's comes first, then a durable subscription that has such a name, then an anycast one.
    fn delete_named_queue(&mut self, name: &str) -> Result<(), BrokerError> {
        let Err(cause) = self.client.delete_shared(name) else { return Ok(()) };
        let Err(other) = self.client.delete_durable(name) else { return Ok(()) };
        let is_in_use =
            [&cause, &other].iter().any(|it| matches!(it, BrokerError::SubscriptionInUse(_)));
        let halves = name.split_once("::").filter(|_| !is_in_use);
        let queue = halves.and_then(|(address, queue)| self.client.named_queue(address, queue));
        self.client.delete_destination(&queue.ok_or(cause)?)
    }

    fn new_subscription_id(&self, headers: &Headers<'_>) -> Result<Option<Box<[u8]>>, Refusal> {
        match headers.get("id") {
            None if self.version == Version::V1_0 => Ok(None),
            None => Err(Refusal::Missing("id")),
            Some(id) if id.len() > MAX_ID_BYTES => {
                Err(Refusal::Invalid { header: "id", expected: "at most 1024 bytes" })
            }
            Some(id) if self.subscriptions.with_id(&id).is_some() => {
                Err(Refusal::SubscriptionExists(Shown::new(&id)))
            }
            Some(id) => Ok(Some(id.into())),
        }
    }

    /// Artemis's name for a durable subscription implies a topic, and needs the client's own id.
    fn subscription_type(&self, headers: &Headers<'_>) -> Result<Option<RoutingType>, Refusal> {
        let routing =
            routing_type("subscription-type", headers.get("subscription-type").as_deref())?;
        if ARTEMIS_DURABLE_NAMES.iter().all(|name| headers.get(name).is_none()) {
            return Ok(routing);
        } else if self.client.client_id() == Some(self.names.connection()) {
            return Err(Refusal::Unsupported(
                "a durable subscription needs a client id; add client-id to CONNECT",
            ));
        }
        let destination = headers.text("destination").unwrap_or_default();
        Ok(routing.or((!self.has_prefix(&destination)).then_some(RoutingType::Multicast)))
    }

    /// The Java client's, unless a policy has its own.
    fn default_prefetch(&self, target: &Target, is_browser: bool, is_durable: bool) -> u32 {
        let policy = self.client.broker().policy_for(target);
        match target.destination.routing {
            _ if is_browser => policy.browser_prefetch.unwrap_or(500),
            _ if is_durable => policy.durable_topic_prefetch.unwrap_or(100),
            RoutingType::Anycast => policy.queue_prefetch.unwrap_or(1000),
            RoutingType::Multicast => policy.topic_prefetch.unwrap_or(32_767),
        }
    }

    fn source(
        &mut self,
        parts: &[Named<'_>],
        durable_name: Option<Cow<'_, str>>,
        is_browser: bool,
    ) -> Result<Source, Refusal> {
        let targets = || parts.iter().map(|part| &part.target);
        let are_all =
            |routing| targets().all(|it| it.destination.routing == routing && !it.is_temporary);
        let names = || targets().map(|it| it.destination.address.to_string()).collect();
        let refuse = |cause_and_fix| Err(Refusal::Unsupported(cause_and_fix));
        match (durable_name, parts) {
            _ if is_browser && targets().any(|it| it.destination.is_topic()) => {
                refuse("a topic cannot be browsed; browse a queue")
            }
            (None, [Named { shared_queue: Some(name), .. }]) => {
                Ok(Source::Shared { name: (*name).to_owned(), topics: names(), is_durable: true })
            }
            _ if parts.iter().any(|part| part.shared_queue.is_some()) => refuse(
                "address::queue names a durable queue by itself; leave out the subscription's \
                 name and any other destination",
            ),
            (Some(name), _) if are_all(RoutingType::Multicast) => {
                Ok(Source::Durable { name: name.into(), topics: names() })
            }
            (Some(_), _) => refuse("only a topic has durable subscriptions; leave out the name"),
            (None, [Named { target, .. }])
                if target.is_temporary
                    || !self.client.broker().is_wildcard(&target.destination.address) =>
            {
                Ok(Source::Route(self.route(target)?))
            }
            (None, _) if are_all(RoutingType::Multicast) => Ok(Source::Topics(names())),
            (None, _) if are_all(RoutingType::Anycast) => Ok(Source::Queues(names())),
            (None, _) => refuse(
                "one subscription cannot read queues, topics and temporary destinations \
                 together; subscribe to each kind apart",
            ),
        }
    }
}

fn durable_name<'a>(headers: &Headers<'a>) -> Option<Cow<'a, str>> {
    CLASSIC_DURABLE_NAMES.iter().chain(&ARTEMIS_DURABLE_NAMES).find_map(|name| headers.text(name))
}

fn ack_mode(headers: &Headers<'_>) -> Result<AckMode, Refusal> {
    match headers.get("ack").as_deref() {
        None | Some(b"auto" | b"") => Ok(AckMode::Auto),
        Some(b"client") => Ok(AckMode::Cumulative),
        Some(b"client-individual") => Ok(AckMode::Individual),
        // Taking a misspelling for auto would lose messages.
        Some(_) => {
            Err(Refusal::Invalid { header: "ack", expected: "auto, client or client-individual" })
        }
    }
}

fn consumer_options(headers: &Headers<'_>) -> Result<ConsumerOptions, Refusal> {
    const PENDING_LIMIT: &str = "activemq.maximumPendingMessageLimit";
    let is_set = |name| is_true(headers.get(name).as_deref());
    // Every header is text, so a selector must convert one to compare it with a number.
    let selector = headers.text("selector").filter(|text| !text.trim().is_empty());
    let selector = selector.map(|text| format!("convert_string_expressions:{text}").into());
    let selector = selector.or_else(|| headers.text("activemq.selector"));
    let pending_limit = number::<i32>(PENDING_LIMIT, headers.get(PENDING_LIMIT).as_deref())?;
    let priority = number("activemq.priority", headers.get("activemq.priority").as_deref())?;
    Ok(ConsumerOptions {
        selector: selector.map(|text| Selector::parse(&text)).transpose()?.map(Arc::new),
        no_local: is_set("activemq.noLocal") || is_set("no-local"),
        is_browser: is_set("browser") || is_set("activemq.browser"),
        is_exclusive: is_set("activemq.exclusive"),
        is_retroactive: is_set("activemq.retroactive"),
        priority: priority.unwrap_or(0),
        pending_limit: pending_limit.and_then(|it| it.try_into().ok()).filter(|it| *it > 0),
        ..ConsumerOptions::default()
    })
}
