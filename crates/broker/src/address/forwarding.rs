//! The composite, mirror and divert rules that match one address.

use std::sync::Arc;

use ferrymq_message::{Destination, Overlay, RoutingType, Target};
use ferrymq_selector::Selector;

use super::diverts::Diverts;
use crate::{Broker, Composite, HeldMessage, Keeps, RoutingRule, pattern};

struct Onward {
    /// Names the destination.
    overlay: Arc<Overlay>,
    selector: Option<Arc<Selector>>,
}

struct Rule {
    onward: Vec<Onward>,
    keeps: Keeps,
}

#[derive(Default)]
pub(crate) struct Forwarding {
    diverts: Diverts,
    composites: Vec<Rule>,
    mirrors: Vec<Arc<Overlay>>,
}

impl Forwarding {
    pub fn new(broker: &Broker, target: &Target) -> Self {
        let (mut forwarding, from) = (Self::default(), &target.destination);
        for rule in broker.rules_for(&broker.settings().routing, target) {
            match rule {
                RoutingRule::Composite(it) => forwarding.composites.push(Rule::new(it, from)),
                RoutingRule::Mirror(mirror) => {
                    let name = format!("{}{}{}", mirror.prefix, from.address, mirror.suffix);
                    let topic = Destination::multicast(&name);
                    forwarding.mirrors.push(Arc::new(Overlay::new(topic.clone(), topic)));
                }
                RoutingRule::Divert(it) => forwarding.diverts.add(it, from),
                RoutingRule::VirtualTopic(_) => {}
            }
        }
        forwarding
    }

    /// The message itself goes to each, so none is its origin.
    pub fn to_each(destinations: [Destination; 2]) -> Self {
        let onward = destinations
            .map(|it| Onward { overlay: Arc::new(Overlay::new(it.clone(), it)), selector: None });
        let rule = Rule { onward: onward.into(), keeps: Keeps::Nothing };
        Self { composites: vec![rule], ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.composites.is_empty() && self.mirrors.is_empty() && self.diverts.is_empty()
    }

    /// Where a message goes on to, and whether it also stays here.
    pub fn of(
        &self,
        broker: &Broker,
        body: &HeldMessage,
        stride: &mut usize,
    ) -> (Vec<&Arc<Overlay>>, bool) {
        let message = &body.message;
        let (formats, mut onward, mut is_kept) =
            (broker.formats, Vec::new(), self.composites.is_empty());
        if self.diverts.lead_on(broker, body, stride, &mut onward) {
            return (onward, false);
        }
        for rule in &self.composites {
            let before = onward.len();
            let selects = |it: &&Onward| {
                it.selector.as_ref().is_none_or(|selector| formats.selects(selector, message, None))
            };
            onward.extend(rule.onward.iter().filter(selects).map(|it| &it.overlay));
            is_kept |= match rule.keeps {
                Keeps::Nothing => false,
                Keeps::Everything => true,
                Keeps::WhatIsNotForwarded => onward.len() == before,
            };
        }
        onward.extend(&self.mirrors);
        (onward, is_kept)
    }

    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        let forwards = self.composites.iter().flat_map(|rule| &rule.onward).map(|it| &it.overlay);
        let diverted = self.diverts.overlays();
        forwards.chain(&self.mirrors).chain(diverted).map(|overlay| &overlay.destination)
    }
}

impl Rule {
    fn new(composite: &Composite, from: &Destination) -> Self {
        let onward = composite.forwards.iter().map(|forward| Onward {
            overlay: Arc::new(Overlay::new(forward.to.clone(), from.clone())),
            // One that did not parse would forward too much, which loses nothing.
            selector: forward
                .selector
                .as_ref()
                .and_then(|it| Selector::parse(it).ok())
                .map(Arc::new),
        });
        Self { onward: onward.collect(), keeps: composite.keeps }
    }
}

impl Broker {
    /// Those that forward the messages of `target`.
    pub(super) fn rules_for<'a>(
        &self,
        routing: &'a [RoutingRule],
        target: &Target,
    ) -> impl Iterator<Item = &'a RoutingRule> {
        let (from, is_temporary) = (&target.destination, target.is_temporary);
        routing.iter().filter(move |rule| match rule {
            RoutingRule::Composite(it) => !is_temporary && pattern::covers(&it.from, from),
            RoutingRule::Mirror(it) => {
                from.routing == RoutingType::Anycast && (it.includes_temporary || !is_temporary)
            }
            RoutingRule::Divert(it) => self.is_diverted_by(it, &from.address),
            RoutingRule::VirtualTopic(_) => false,
        })
    }
}
