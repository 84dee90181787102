//! Turns a link's source into one of the broker's consumers, by the JMS mapping.

use std::sync::Arc;

use ferrymq_broker::{
    BrokerError, ConsumerId, ConsumerOptions, Label, Source as Origin, SubscriptionTerms,
    subscription_queue_name,
};
use ferrymq_selector::Selector;

use super::conversation::Conversation;
use super::links::{LinkId, answer_to};
use super::outlet::{Keeps, Terms};
use super::problem::*;
use super::targets::Named;
use crate::address::{Kind, Place};
use crate::codec::descriptor::{NO_LOCAL_FILTER, SELECTOR_FILTER};
use crate::codec::{
    Attach, Compound, Encoded, Field, SENDS_SETTLED, Source, Symbol, Symbols, Value, code,
    put_descriptor,
};

const COPY: Symbol<'_> = Symbol("copy");
const SHARED: &str = "shared";
const GLOBAL: &str = "global";
/// The terminus durability `unsettled-state`.
const DURABLE: u32 = 2;

impl Conversation {
    pub fn attach_outlet(&mut self, id: LinkId, attach: &Attach<'_>) -> Result<(), Problem> {
        let recalled;
        let mut source = match <Option<Source<'_>>>::read(attach.source)? {
            Some(source) => source,
            None => {
                recalled = self.recall_source(attach)?;
                Source::read(Encoded::of(&recalled))?
            }
        };
        let (mut options, filter) = read_filters(source.filter)?;
        let priority = attach.properties.get("priority").and_then(Encoded::integer);
        options.priority = priority.map_or(0, |it| it.clamp(i8::MIN.into(), i8::MAX.into()) as i8);
        options.session = id.channel.into();

        let created =
            source.dynamic.then(|| self.create_node(Kind::of_capabilities(source.capabilities)));
        let (node, address) = created.transpose()?.unzip();
        source.address = address.as_deref().or(source.address);
        let subscribed = self.subscribe(attach.name, &source, options);
        if let (Err(_), Some(node)) = (&subscribed, &node) {
            self.client.delete_temporary(node)?;
        }
        let (consumer, terms) = subscribed?;
        let terms = Terms {
            sends_settled: attach.snd_settle_mode == Some(SENDS_SETTLED),
            max_message_bytes: attach.max_message_size.filter(|it| *it > 0),
            default_outcome: source.default_outcome.and_then(|it| self.outcome_of(it)),
            ..terms
        };
        self.add_outlet(id, id.handle, consumer, terms);

        // A durable subscription exists once the peer has been told so.
        if self.client.barrier_if_needed(self.outbox.next_ticket())? {
            self.outbox.close_gate();
        }
        let source = Source { filter: Encoded::of(&filter), ..source }.to_vec();
        self.outbox.send(id.channel, &Attach { source: Encoded::of(&source), ..answer_to(attach) });
        Ok(())
    }

    /// A link without a source asks for the durable subscription that has its name.
    fn recall_source(&self, attach: &Attach<'_>) -> Result<Vec<u8>, Problem> {
        let is_global = attach.desired_capabilities.contains(GLOBAL);
        let own = self.client.durable_terms(attach.name).filter(|_| !is_global);
        let capabilities: &[&str] = match (&own, is_global) {
            (Some(_), _) => &["topic"],
            (None, false) => &["topic", SHARED],
            (None, true) => &["topic", SHARED, GLOBAL],
        };
        let found =
            own.or_else(|| self.client.shared_terms(&self.shared_name(attach.name, is_global)));
        let SubscriptionTerms { topics, selector, no_local } =
            found.ok_or_else(|| BrokerError::UnknownSubscription(shown(attach.name)))?;
        let address = [Kind::Topic.prefix(), &topics.join(",")].concat();
        let filter = write_filters(selector.as_deref(), no_local);
        let source = Source {
            address: Some(&address),
            durable: Some(DURABLE),
            expiry_policy: Some(Symbol("never")),
            distribution_mode: Some(COPY),
            filter: Encoded::of(&filter),
            capabilities: Symbols::Own(capabilities),
            ..Source::default()
        };
        Ok(source.to_vec())
    }

    /// As Artemis's own JMS client names its queue. What follows a `|` only tells links apart.
    fn shared_name(&self, link_name: &str, is_global: bool) -> String {
        let name = link_name.split('|').next().unwrap_or(link_name);
        subscription_queue_name(self.client.client_id().filter(|_| !is_global), name)
    }

    pub fn subscribe(
        &mut self,
        link_name: &str,
        source: &Source<'_>,
        mut options: ConsumerOptions,
    ) -> Result<(ConsumerId, Terms), Problem> {
        let is_shared = source.capabilities.contains(SHARED);
        let hint = Kind::of_capabilities(source.capabilities).or(is_shared.then_some(Kind::Topic));
        let (parts, query) = self.resolve(source.address.unwrap_or_default(), hint)?;
        take_classic_options(query, &mut options)?;
        let mut terms = Terms::default();
        let origin = match parts[..] {
            [Named::Subscription { topic, name }] => {
                self.named_subscription(topic, name, &mut options)?
            }
            [Named::Member { address, queue }] => {
                terms.is_browser = source.distribution_mode == Some(COPY);
                // Looking at a queue must not give it a share of the address's messages.
                match self.client.named_queue(address, queue).filter(|_| terms.is_browser) {
                    Some(known) => Origin::Route(self.client.route(&known)?),
                    None => Origin::Route(self.client.named_queue_route(address, queue)?),
                }
            }
            _ => self.plain_origin(&parts, (link_name, is_shared), source, &mut terms)?,
        };
        options.is_browser = terms.is_browser;
        options.may_release = true;
        options.label = Label { name: self.next_name(), detail: None };
        let Keeps::Shared(name) = &terms.keeps else {
            return Ok((self.client.subscribe(origin, options)?, terms));
        };
        // As in JMS, one that is not in use starts again if it is asked for on other terms.
        let consumer = match self.client.subscribe(origin.clone(), options.clone()) {
            Err(BrokerError::SharedSubscriptionDiffers(_))
                if self.client.delete_shared(name).is_ok() =>
            {
                self.client.subscribe(origin, options)?
            }
            subscribed => subscribed?,
        };
        Ok((consumer, terms))
    }

    /// A link without a selector takes the queue as it is.
    fn named_subscription(
        &self,
        topic: &str,
        name: &str,
        options: &mut ConsumerOptions,
    ) -> Result<Origin, Problem> {
        let known = self.client.shared_terms(name).and_then(|it| it.selector);
        if let (Some(selector), None) = (known, &options.selector) {
            options.selector = Some(Arc::new(Selector::parse(&selector)?));
        }
        Ok(Origin::Shared {
            name: name.to_owned(),
            topics: vec![topic.to_owned()],
            is_durable: true,
        })
    }

    fn plain_origin(
        &mut self,
        parts: &[Named<'_>],
        (link_name, is_shared): (&str, bool),
        source: &Source<'_>,
        terms: &mut Terms,
    ) -> Result<Origin, Problem> {
        let plain =
            |part: &Named<'_>| if let Named::Plain(place) = part { Some(place.kind) } else { None };
        let kind = plain(&parts[0]).filter(|kind| {
            parts.iter().all(|it| plain(it) == Some(*kind))
                && (parts.len() == 1 || !kind.is_temporary())
        });
        let cause = "one link reads queues, or topics, or one temporary destination or \
                     address::queue; attach a link for each";
        let kind = kind.ok_or_else(|| Problem::new(NOT_IMPLEMENTED, cause))?;
        let name = |part: &Named<'_>| {
            if let Named::Plain(it) = part { Some(it.name.to_owned()) } else { None }
        };
        let names: Vec<String> = parts.iter().filter_map(name).collect();
        let are_several = names.len() > 1 || self.client.broker().is_wildcard(&names[0]);
        let is_durable = source.durable.is_some_and(|it| it > 0);
        terms.is_browser = !kind.is_topic() && source.distribution_mode == Some(COPY);

        Ok(match kind {
            Kind::Topic if is_shared => {
                let name = self.shared_name(link_name, source.capabilities.contains(GLOBAL));
                terms.keeps = if is_durable { Keeps::Shared(name.clone()) } else { Keeps::Nothing };
                Origin::Shared { name, topics: names, is_durable }
            }
            Kind::Topic if is_durable => {
                terms.keeps = Keeps::Durable(link_name.to_owned());
                Origin::Durable { name: link_name.to_owned(), topics: names }
            }
            _ if kind.is_topic() && (is_shared || is_durable) => {
                let cause = "a temporary topic has no durable or shared subscriptions; use a topic";
                return Err(Problem::new(NOT_FOUND, cause));
            }
            Kind::Topic if are_several => Origin::Topics(names),
            Kind::Queue if are_several => Origin::Queues(names),
            Kind::Queue if let Some(name) = self.client.broker().stand_in_queue(&names[0]) => {
                Origin::Queue(name)
            }
            _ => {
                let route = self.route_to(Place { kind, name: &names[0] })?;
                terms.node =
                    kind.is_temporary().then(|| (route.destination().clone(), source.dynamic));
                Origin::Route(route)
            }
        })
    }
}

/// With the filters that are applied, which are all that the answer may name.
fn read_filters(filters: Encoded<'_>) -> Result<(ConsumerOptions, Vec<u8>), Problem> {
    let (mut options, mut applied) = (ConsumerOptions::default(), Vec::new());
    let mut map = Compound::new(&mut applied, code::MAP_8);
    for (name, filter) in filters.entries() {
        match filter.value()? {
            Value::Described(NO_LOCAL_FILTER, _) => options.no_local = true,
            Value::Described(SELECTOR_FILTER, _) if options.selector.is_some() => {
                return Err(Problem::new(
                    INVALID_FIELD,
                    "a source has two selectors; join them with AND",
                ));
            }
            Value::Described(SELECTOR_FILTER, text) => {
                let text = <Option<&str>>::read(text)?.filter(|text| !text.trim().is_empty());
                options.selector = text.map(Selector::parse).transpose()?.map(Arc::new);
            }
            _ => continue,
        }
        map.put(&name);
        map.put(&filter);
    }
    map.end();
    Ok((options, if filters.is_null() { Vec::new() } else { applied }))
}

/// Empty if there are none.
pub(super) fn write_filters(selector: Option<&str>, no_local: bool) -> Vec<u8> {
    let mut out = Vec::new();
    if selector.is_none() && !no_local {
        return out;
    }
    let mut map = Compound::new(&mut out, code::MAP_8);
    for (name, descriptor, text) in [
        ("jms-selector", SELECTOR_FILTER, selector),
        ("no-local", NO_LOCAL_FILTER, no_local.then_some("NoLocalFilter{}")),
    ] {
        let Some(text) = text else { continue };
        map.put(&Symbol(name));
        map.put_with(|out| {
            put_descriptor(out, descriptor);
            text.write(out);
        });
    }
    map.end();
    out
}

/// Those that Classic reads after a `?`. Any others tune its dispatch, and credit does that here.
fn take_classic_options(query: &str, options: &mut ConsumerOptions) -> Result<(), Problem> {
    for (name, value) in query.split('&').filter_map(|option| option.split_once('=')) {
        let invalid =
            || Problem::new(INVALID_FIELD, format_args!("{name} is not a number from -128 to 127"));
        match name {
            "consumer.exclusive" => options.is_exclusive = value.eq_ignore_ascii_case("true"),
            "consumer.retroactive" => options.is_retroactive = value.eq_ignore_ascii_case("true"),
            "consumer.priority" => options.priority = value.parse().map_err(|_| invalid())?,
            _ => {}
        }
    }
    Ok(())
}
