//! The composite and mirror rules that match one address.

use std::sync::Arc;

use ferrymq_message::{Destination, Message, Overlay, RoutingType, Target};
use ferrymq_selector::Selector;

use crate::filter::Formats;
use crate::{Composite, Keeps, RoutingRule, pattern};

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
    composites: Vec<Rule>,
    mirrors: Vec<Arc<Overlay>>,
}

impl Forwarding {
    pub fn new(rules: &[RoutingRule], target: &Target) -> Self {
        let (mut forwarding, from) = (Self::default(), &target.destination);
        for rule in rules {
            match rule {
                RoutingRule::Composite(composite)
                    if !target.is_temporary && pattern::covers(&composite.from, from) =>
                {
                    forwarding.composites.push(Rule::new(composite, from));
                }
                RoutingRule::Mirror(mirror)
                    if from.routing == RoutingType::Anycast
                        && (mirror.includes_temporary || !target.is_temporary) =>
                {
                    let name = format!("{}{}{}", mirror.prefix, from.address, mirror.suffix);
                    let topic = Destination::multicast(&name);
                    forwarding.mirrors.push(Arc::new(Overlay::new(topic.clone(), topic)));
                }
                _ => {}
            }
        }
        forwarding
    }

    pub fn is_empty(&self) -> bool {
        self.composites.is_empty() && self.mirrors.is_empty()
    }

    /// Where `message` goes on to, and whether it also stays here.
    pub fn of(&self, formats: Formats, message: &Message) -> (Vec<&Arc<Overlay>>, bool) {
        let (mut onward, mut is_kept) = (Vec::new(), self.composites.is_empty());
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
        forwards.chain(&self.mirrors).map(|overlay| &overlay.destination)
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
