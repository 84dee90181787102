//! The composite, mirror and divert rules that match one address.

use std::sync::Arc;

use ferrymq_message::{Destination, Message, Overlay, RoutingType, Target};
use ferrymq_selector::Selector;

use super::catalog::ROUTING_TYPES;
use crate::dead_letters::mark_origin;
use crate::filter::{Formats, parse_filter};
use crate::{Broker, Composite, Divert, DivertRouting, Keeps, RoutingRule, pattern};

struct Onward {
    /// Names the destination.
    overlay: Arc<Overlay>,
    selector: Option<Arc<Selector>>,
}

struct Rule {
    onward: Vec<Onward>,
    keeps: Keeps,
}

struct Diversion {
    /// For each routing type that it may use, its first choice first.
    overlays: Vec<Arc<Overlay>>,
    filter: Option<Selector>,
    is_exclusive: bool,
}

#[derive(Default)]
pub(crate) struct Forwarding {
    diversions: Vec<Diversion>,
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
                RoutingRule::Divert(it) => forwarding.diversions.push(Diversion::new(it, from)),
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
        self.composites.is_empty() && self.mirrors.is_empty() && self.diversions.is_empty()
    }

    /// Where `message` goes on to, and whether it also stays here.
    pub fn of(&self, broker: &Broker, message: &Message) -> (Vec<&Arc<Overlay>>, bool) {
        let (formats, mut onward, mut is_kept) =
            (broker.formats, Vec::new(), self.composites.is_empty());
        for is_exclusive in [true, false] {
            let diversions = self.diversions.iter().filter(|it| it.is_exclusive == is_exclusive);
            for diversion in diversions.filter(|it| it.takes(formats, message)) {
                diversion.lead_on(broker, &mut onward);
            }
            if is_exclusive && !onward.is_empty() {
                return (onward, false);
            }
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
        let diverted = self.diversions.iter().flat_map(|it| &it.overlays);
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

impl Diversion {
    fn new(divert: &Divert, from: &Destination) -> Self {
        let mut types = match divert.routing {
            DivertRouting::Any => ROUTING_TYPES.to_vec(),
            DivertRouting::Same => vec![from.routing],
            DivertRouting::Only(routing) => vec![routing],
        };
        types.sort_by_key(|routing| *routing != from.routing);
        let overlays = types.into_iter().map(|routing| {
            let to = Destination { address: divert.to.as_str().into(), routing };
            let mut overlay = Overlay::new(to, from.clone());
            mark_origin(&mut overlay, from);
            Arc::new(overlay)
        });
        let filter = divert.filter.as_deref().and_then(|it| parse_filter(it).ok());
        Self { overlays: overlays.collect(), filter, is_exclusive: divert.is_exclusive }
    }

    fn takes(&self, formats: Formats, message: &Message) -> bool {
        self.filter.as_ref().is_none_or(|filter| formats.selects(filter, message, None))
    }

    /// To the types that its address has, or to its first choice if that has none.
    fn lead_on<'a>(&'a self, broker: &Broker, onward: &mut Vec<&'a Arc<Overlay>>) {
        let (table, before) = (broker.table.read(), onward.len());
        onward.extend(self.overlays.iter().filter(|it| match it.destination.is_topic() {
            true => table.has_address(&it.destination),
            false => table.has_anycast_queue(&it.destination),
        }));
        onward.extend(self.overlays.first().filter(|_| onward.len() == before));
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

    fn is_diverted_by(&self, divert: &Divert, address: &str) -> bool {
        match self.wildcard_syntax(&divert.address, true) {
            Some(syntax) => address != divert.to && syntax.matches(&divert.address, address),
            None => divert.address == address,
        }
    }

    pub(super) fn diverts_everything(&self, address: &str) -> bool {
        self.settings().routing.iter().any(|rule| {
            let RoutingRule::Divert(it) = rule else { return false };
            it.is_exclusive && it.filter.is_none() && self.is_diverted_by(it, address)
        })
    }
}
