//! The diverts that match one address.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use ferrymq_message::{Destination, Overlay};
use ferrymq_selector::Selector;

use super::Table;
use super::catalog::ROUTING_TYPES;
use crate::dead_letters::mark_origin;
use crate::filter::parse_filter;
use crate::{Broker, Divert, DivertRouting, HeldMessage, RoutingRule};

/// For one forwarding address: each routing type that may be used, the message's own first.
type Choices = Vec<Arc<Overlay>>;

struct Diversion {
    targets: Vec<Choices>,
    filter: Option<Selector>,
}

/// Of its diversions, one gets each message.
struct Group {
    routing_name: Option<String>,
    diversions: Vec<Diversion>,
    turns: AtomicU32,
}

#[derive(Default)]
pub(super) struct Diverts {
    exclusive: Vec<Diversion>,
    inclusive: Vec<Group>,
}

impl Diverts {
    pub fn add(&mut self, divert: &Divert, from: &Destination) {
        let (diversion, name) = (Diversion::new(divert, from), &divert.routing_name);
        match self.inclusive.iter_mut().find(|it| name.is_some() && it.routing_name == *name) {
            _ if divert.is_exclusive => self.exclusive.push(diversion),
            Some(group) => group.diversions.push(diversion),
            None => self.inclusive.push(Group {
                routing_name: name.clone(),
                diversions: vec![diversion],
                turns: AtomicU32::new(0),
            }),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.exclusive.is_empty() && self.inclusive.is_empty()
    }

    pub fn overlays(&self) -> impl Iterator<Item = &Arc<Overlay>> {
        let all = self.inclusive.iter().flat_map(|it| &it.diversions).chain(&self.exclusive);
        all.flat_map(|it| &it.targets).flatten()
    }

    /// Adds to the empty `onward`. Returns whether an exclusive divert has taken the message.
    ///
    /// A message has one turn for its whole way. Only one in `stride` turns comes here, so it is
    /// divided by that, and `stride` grows by the choices made here.
    pub fn lead_on<'a>(
        &'a self,
        broker: &Broker,
        body: &HeldMessage,
        stride: &mut usize,
        onward: &mut Vec<&'a Arc<Overlay>>,
    ) -> bool {
        let takes = |it: &&Diversion| {
            it.filter.as_ref().is_none_or(|it| broker.formats.selects(it, &body.message, None))
        };
        self.exclusive.iter().filter(takes).for_each(|it| it.lead_on(broker, true, onward));
        if !onward.is_empty() {
            return true;
        }
        let arriving = *stride;
        for Group { diversions, turns, .. } in &self.inclusive {
            let mut taking = diversions.iter().filter(takes);
            let count = if diversions.len() > 1 { taking.clone().count() } else { 1 };
            let turn =
                if count > 1 { body.turn_from(turns) as usize / arriving % count } else { 0 };
            *stride = stride.saturating_mul(count.max(1));
            taking.nth(turn).into_iter().for_each(|it| it.lead_on(broker, false, onward));
        }
        false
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
        let overlay = |address: &str, routing| {
            let to = Destination { address: address.into(), routing };
            let mut overlay = Overlay::new(to, from.clone());
            mark_origin(&mut overlay, from);
            Arc::new(overlay)
        };
        let choices = |to: &String| types.iter().map(|routing| overlay(to, *routing)).collect();
        let filter = divert.filter.as_deref().and_then(|it| parse_filter(it).ok());
        Self { targets: divert.to.iter().map(choices).collect(), filter }
    }

    /// To the types that each address has.
    fn lead_on<'a>(
        &'a self,
        broker: &Broker,
        is_exclusive: bool,
        onward: &mut Vec<&'a Arc<Overlay>>,
    ) {
        let table = broker.table.read();
        for choices in &self.targets {
            let before = onward.len();
            onward.extend(choices.iter().filter(|it| match it.destination.is_topic() {
                true => table.has_address(&it.destination),
                false => table.has_anycast_queue(&it.destination),
            }));
            if onward.len() == before {
                onward.extend(choose_new(&table, choices, is_exclusive));
            }
        }
    }
}

/// For an address that does not exist. A new topic that nobody hears would drop the only copy.
fn choose_new<'a>(
    table: &Table,
    choices: &'a [Arc<Overlay>],
    is_only_copy: bool,
) -> Option<&'a Arc<Overlay>> {
    let keeps = |it: &&Arc<Overlay>| {
        !it.destination.is_topic() || !table.bindings_of(&it.destination).is_empty()
    };
    choices.iter().find(keeps).filter(|_| is_only_copy).or(choices.first())
}

impl Broker {
    pub(super) fn is_diverted_by(&self, divert: &Divert, address: &str) -> bool {
        match self.wildcard_syntax(&divert.address, true) {
            Some(syntax) => {
                divert.to.iter().all(|to| to != address) && syntax.matches(&divert.address, address)
            }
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
