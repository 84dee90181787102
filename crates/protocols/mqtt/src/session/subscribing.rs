//! SUBSCRIBE and UNSUBSCRIBE.

use std::sync::Arc;
use std::time::Instant;

use ferrymq_broker::{BrokerError, ConsumerId, ConsumerOptions, Holding, Label, Right, Source};
use ferrymq_message::Destination;
use ferrymq_transport::Output;

use super::conversation::Conversation;
use super::notes;
use super::subscription::{Definition, Subscription};
use crate::codec::{Qos, SubscriptionOptions, Version, kind, writer};
use crate::fault::{Fault, Reason};
use crate::topics::{self, Filter};

const MAX_SUBSCRIPTIONS: usize = 10_000;

fn invalid_filter() -> Fault {
    let cause = "a topic filter is empty, or has a wildcard that is not a whole level; correct it";
    Fault::new(Reason::FilterInvalid, cause)
}

impl Conversation {
    pub(super) fn subscribe(
        &mut self,
        packet_id: u16,
        id: u32,
        filters: &[(&str, SubscriptionOptions)],
        now: Instant,
        output: &mut Output,
    ) -> Result<(), Fault> {
        let (version, mut codes) = (self.outbox.version, Vec::new());
        let mut by_plugin = None;
        for (text, options) in filters {
            let granted = match Filter::parse(text) {
                Some(filter) if filter.group.is_some() && options.no_local() => {
                    return Err(Fault::breach("a shared subscription has the option No Local"));
                }
                Some(filter) => self.subscribe_to(text, filter, *options, id),
                None if version == Version::V5 => Err(invalid_filter()),
                None => return Err(invalid_filter()),
            };
            codes.push(match granted {
                Ok(qos) => qos as u8,
                Err(fault) => {
                    self.log_refusal(&fault, now);
                    by_plugin = by_plugin.or_else(|| fault.is_of_plugin.then(|| fault.clone()));
                    match fault.reason {
                        _ if version != Version::V5 => Reason::Unspecified as u8,
                        Reason::TopicInvalid => Reason::FilterInvalid as u8,
                        reason => reason as u8,
                    }
                }
            });
        }
        self.await_sync()?;
        let packet_id = packet_id.to_be_bytes();
        let suback = by_plugin
            .and_then(|fault| self.outbox.explain(kind::SUBACK, (&packet_id, &codes), &fault))
            .unwrap_or_else(|| writer::packet(version, kind::SUBACK, &packet_id, &[], &codes));
        self.outbox.answer(&suback, output);
        Ok(())
    }

    fn subscribe_to(
        &mut self,
        text: &str,
        filter: Filter<'_>,
        options: SubscriptionOptions,
        id: u32,
    ) -> Result<Qos, Fault> {
        let known = self.subscriptions.by_filter.get(text).copied();
        if known.is_none() && self.subscriptions.by_filter.len() >= MAX_SUBSCRIPTIONS {
            return Err(
                BrokerError::TooMany { things: "subscriptions", limit: MAX_SUBSCRIPTIONS }.into()
            );
        }
        if known.is_none() {
            self.client.check_room_for_note()?;
        }
        let mut definition = self.define(text, filter, options, id);
        let topics = definition.topics(self.endpoint.spelling);
        let wants_retained = filter.group.is_none() && options.wants_retained(known.is_none());
        if wants_retained {
            self.check_unsent_retained(&topics)?;
        }
        let existing =
            known.and_then(|it| Some((it, self.subscriptions.by_consumer.get_mut(&it)?)));
        let consumer = match existing {
            // Its queue stays, unless it needs a lasting one for the first time.
            Some((consumer, Subscription { definition: old, .. }))
                if old.holding.is_some() || definition.holding.is_none() =>
            {
                (old.options, old.id) = (definition.options, id);
                (definition.holding, definition.is_virtual) = (old.holding.clone(), old.is_virtual);
                let (key, value) = definition.encode();
                self.client.put_note(key, value);
                consumer
            }
            _ => {
                let (key, value) = definition.encode();
                let holding = definition.holding.clone();
                let replaced = known.map(|old| (old, self.client.enqueued_count(old)));
                let consumer = self.attach(definition).inspect_err(|_| {
                    holding.iter().for_each(|holding| self.client.release(holding));
                })?;
                self.client.put_note(key, value);
                match replaced {
                    Some((old, enqueued)) => self.begin_handover(old, consumer, enqueued),
                    None => self.renew_credit(consumer),
                }
                consumer
            }
        };
        if wants_retained {
            let given_bytes = self.client.give_retained(consumer, &topics);
            self.subscriptions.note_retained(consumer, given_bytes);
        }
        Ok(options.qos())
    }

    /// Each filter queues its own copies of the retained messages, which no queue's limit stops.
    /// All of those messages fit twice.
    fn check_unsent_retained(&mut self, topics: &str) -> Result<(), Fault> {
        if !self.client.has_room_for_retained(topics) {
            let cause = "the broker has no memory for more copies of a filter's retained messages; \
                         subscribe later, or raise limit under [memory]";
            return Err(Fault::new(Reason::QuotaExceeded, cause));
        }
        let limit_bytes = self.client.broker().settings().memory_limit_bytes / 2;
        if self.subscriptions.has_room_for_retained(limit_bytes) {
            return Ok(());
        }
        let cause = format_args!(
            "its subscriptions have {limit_bytes} bytes of retained messages still to read; read \
             those first, or use filters that overlap less"
        );
        Err(Fault::new(Reason::QuotaExceeded, cause))
    }

    fn define(
        &self,
        text: &str,
        filter: Filter<'_>,
        options: SubscriptionOptions,
        id: u32,
    ) -> Definition {
        let prefix = topics::prefix_for(filter.levels, self.endpoint.settings.uses_virtual_topics);
        let mut it = Definition {
            filter: text.into(),
            options,
            id,
            is_virtual: !prefix.is_empty(),
            holding: None,
        };
        if let Some(group) = filter.group {
            it.holding = Some(Holding::Shared(format!("$share/{group}/{prefix}{}", filter.levels)));
        } else if self.is_kept {
            it.holding = it.lasting_holding(self.client.client_id().unwrap_or_default());
        }
        it
    }

    /// The consumer starts without credit. A failure keeps the holding, which may have messages.
    pub(super) fn attach(&mut self, definition: Definition) -> Result<ConsumerId, Fault> {
        // Letting go of a holding deletes it, and one that is new has nothing to be judged by.
        let source = match &definition.holding {
            Some(Holding::Queue(name)) => Destination::anycast(name),
            _ => Destination::multicast(&definition.topics(self.endpoint.spelling)),
        };
        self.client.check(Right::Consume, &source.into())?;
        definition.holding.iter().try_for_each(|holding| self.client.hold(holding.clone()))?;
        let topics = vec![definition.topics(self.endpoint.spelling)];
        let source = match definition.holding.clone() {
            None => Ok(Source::Topics(topics)),
            Some(Holding::Durable(name)) => Ok(Source::Durable { name, topics }),
            Some(Holding::Shared(name)) => Ok(Source::Shared { name, topics, is_durable: true }),
            Some(Holding::Queue(name)) => {
                self.client.create_destination(&Destination::anycast(&name)).map(Source::Route)
            }
        };
        let options = ConsumerOptions {
            prefetch: self.in_flight.limit as u32,
            label: Label { name: definition.filter.to_string(), detail: None },
            ..ConsumerOptions::default()
        };
        let source = source?;
        let starts_late = matches!(&source, Source::Route(queue) if {
            let policy = self.client.broker().policy_for(queue.target());
            policy.consumers_before_dispatch > 0 || policy.time_before_dispatch_ms > 0
        });
        let consumer = self.client.subscribe(source, options)?;
        let may_withhold = starts_late || self.client.is_prioritized(consumer);
        self.subscriptions.by_filter.insert(Arc::clone(&definition.filter), consumer);
        let subscription = Subscription::new(definition, may_withhold);
        self.subscriptions.by_consumer.insert(consumer, subscription);
        Ok(consumer)
    }

    pub(super) fn detach(&mut self, consumer: ConsumerId) {
        self.settle_accepted();
        if let Some(Subscription { definition, taken, .. }) =
            self.subscriptions.by_consumer.remove(&consumer)
        {
            self.client.unsubscribe(consumer, taken.messages);
            definition.holding.iter().for_each(|holding| self.client.release(holding));
        }
    }

    pub(super) fn renew_credit(&mut self, consumer: ConsumerId) {
        if let Some(credit) =
            self.subscriptions.by_consumer.get_mut(&consumer).and_then(Subscription::renew)
        {
            self.client.grant(consumer, credit);
        }
    }

    pub(super) fn unsubscribe(
        &mut self,
        packet_id: u16,
        filters: &[&str],
        now: Instant,
        output: &mut Output,
    ) -> Result<(), Fault> {
        let (version, mut codes) = (self.outbox.version, Vec::new());
        for filter in filters {
            let reason = match self.subscriptions.by_filter.remove(*filter) {
                Some(consumer) => {
                    self.abandon_handover(consumer);
                    self.set_aside_all_of(consumer, now);
                    self.detach(consumer);
                    self.client.erase_note(&notes::subscription_key(filter));
                    Reason::Success
                }
                None if Filter::parse(filter).is_some() => Reason::NoSubscriptionExisted,
                None if version == Version::V5 => Reason::FilterInvalid,
                None => return Err(invalid_filter()),
            };
            codes.extend((version == Version::V5).then_some(reason as u8));
        }
        self.await_sync()?;
        let unsuback =
            writer::packet(version, kind::UNSUBACK, &packet_id.to_be_bytes(), &[], &codes);
        self.outbox.answer(&unsuback, output);
        Ok(())
    }
}
