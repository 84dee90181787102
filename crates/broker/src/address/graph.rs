//! The ways that a message can take from one address, for an operator to look at.

use std::collections::VecDeque;
use std::sync::Arc;

use ferrymq_message::{Destination, Target};
use foldhash::HashSet;

use super::catalog::ROUTING_TYPES;
use super::{Table, address_of};
use crate::queue::{Queue, QueueHandle};
use crate::{Broker, ConsumerFacts, DeadLetterTarget, ProducerFacts, RoutingRule};

const MAX_NODES: usize = 200;
const MAX_CLIENTS_EACH: usize = 12;

pub enum Node {
    Producer(Arc<ProducerFacts>),
    Address(String),
    /// A subscriber's own queue has no key.
    Queue {
        id: u64,
        name: String,
        key: Option<String>,
        messages: u64,
    },
    Consumer(Arc<ConsumerFacts>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Link {
    Sends,
    Anycast,
    Multicast,
    Forward,
    DeadLetter,
    Delivers,
}

/// Between two nodes, by their indices.
#[derive(PartialEq, Eq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub link: Link,
    pub filter: Option<String>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The links that there was no room for.
    pub omitted: usize,
}

impl Node {
    /// Unique in a graph.
    pub fn id(&self) -> String {
        match self {
            Self::Producer(it) => format!("producer:{}", it.id.number()),
            Self::Address(name) => format!("address:{name}"),
            Self::Queue { id, .. } => format!("queue:{id}"),
            Self::Consumer(it) => format!("consumer:{}", it.id.number()),
        }
    }
}

struct Walk<'a> {
    broker: &'a Broker,
    table: &'a Table,
    graph: Graph,
    ids: Vec<String>,
}

impl Broker {
    /// Its first node is the address.
    pub fn routes_from(&self, address: &str) -> Option<Graph> {
        let (producers, table, address) =
            (self.producers(), self.table.read(), address_of(address));
        table.find_address(address)?;
        let mut walk =
            Walk { broker: self, table: &table, graph: Graph::default(), ids: Vec::new() };
        let root = walk.place(Node::Address(address.to_owned()))?;
        let names_it = |it: &Target| address_of(&it.destination.address) == address;
        let producers =
            Vec::from_iter(producers.into_iter().filter(|it| it.targets.iter().any(names_it)));
        walk.graph.omitted += producers.len().saturating_sub(MAX_CLIENTS_EACH);
        for producer in producers.into_iter().take(MAX_CLIENTS_EACH) {
            let from = walk.place(Node::Producer(producer));
            walk.join(from, Some(root), Link::Sends, None);
        }
        walk.add_feeders(address, root);
        let (mut ahead, mut seen) =
            (VecDeque::from([(address.to_owned(), root)]), HashSet::default());
        while let Some((name, index)) = ahead.pop_front() {
            if seen.insert(index) {
                walk.add_queues(&name, index);
                ahead.extend(walk.add_forwards(&name, index));
            }
        }
        Some(walk.graph)
    }
}

impl Walk<'_> {
    /// `None` if it is new, and there is no room for it.
    fn place(&mut self, node: Node) -> Option<usize> {
        let id = node.id();
        self.ids.iter().position(|it| *it == id).or_else(|| {
            (self.ids.len() < MAX_NODES).then(|| {
                self.ids.push(id);
                self.graph.nodes.push(node);
                self.ids.len() - 1
            })
        })
    }

    fn join(&mut self, from: Option<usize>, to: Option<usize>, link: Link, filter: Option<&str>) {
        let Some((from, to)) = from.zip(to) else { return self.graph.omitted += 1 };
        let edge = Edge { from, to, link, filter: filter.map(str::to_owned) };
        if !self.graph.edges.contains(&edge) {
            self.graph.edges.push(edge);
        }
    }

    /// The virtual topics that feed its queue, and the rules that name it.
    fn add_feeders(&mut self, address: &str, root: usize) {
        let settings = self.broker.settings();
        let topics = self.broker.topics_feeding(address);
        let mut feeders = Vec::from_iter(topics.iter().map(|it| (it.as_str(), None)));
        for rule in &settings.routing {
            match rule {
                RoutingRule::Divert(it) if it.to.iter().any(|to| to == address) => {
                    feeders.push((&it.address, it.filter.as_deref()));
                }
                RoutingRule::Composite(it) => {
                    let here = it.forwards.iter().filter(|it| *it.to.address == *address);
                    feeders.extend(here.map(|to| (&*it.from.address, to.selector.as_deref())));
                }
                _ => {}
            }
        }
        for (name, filter) in feeders {
            let from = self.place(Node::Address(name.to_owned()));
            self.join(from, Some(root), Link::Forward, filter);
        }
    }

    fn add_queues(&mut self, address: &str, from: usize) {
        let table = self.table;
        for listed in table.queues_of(address) {
            let link = if listed.is_multicast() { Link::Multicast } else { Link::Anycast };
            self.add_queue(&listed.queue, from, link);
        }
        let Some(topic) = table.any_address(&Destination::multicast(address)) else { return };
        for bound in topic.queues.read().clone() {
            self.add_queue(&bound.queue, from, Link::Multicast);
        }
    }

    fn add_queue(&mut self, queue: &Arc<QueueHandle>, from: usize, link: Link) {
        if self.ids.len() == MAX_NODES {
            return self.graph.omitted += 1;
        }
        let listed = self.table.listing_of(queue);
        let node = Node::Queue {
            id: queue.id().0,
            name: listed.as_ref().map_or("subscription", |it| &it.name).to_owned(),
            key: listed.as_ref().map(|it| self.table.key_of(it)),
            messages: queue.stats().depth,
        };
        let (known, index) = (self.ids.contains(&node.id()), self.place(node));
        self.join(Some(from), index, link, queue.filter.selector.as_ref().map(|it| it.text()));
        if known {
            return;
        }
        let consumers = queue.inspect(Queue::consumer_stats);
        self.graph.omitted += consumers.len().saturating_sub(MAX_CLIENTS_EACH);
        for consumer in consumers.into_iter().take(MAX_CLIENTS_EACH).map(|it| it.facts) {
            // A subscriber's selector is its queue's filter.
            let selector =
                consumer.options.selector.clone().filter(|_| queue.filter.selector.is_none());
            let to = self.place(Node::Consumer(consumer));
            self.join(index, to, Link::Delivers, selector.as_ref().map(|it| it.text()));
        }
        let own = &queue.binding.destination;
        for target in queue.policy.expired_target.iter().chain([&queue.policy.dead_letters.target])
        {
            let name = match target {
                DeadLetterTarget::Discard => continue,
                DeadLetterTarget::Shared(it) => it.address.to_string(),
                DeadLetterTarget::Address { name, .. } => name.clone(),
                DeadLetterTarget::Individual { of_queues, of_topics, .. } => {
                    let around = if own.is_topic() { of_topics } else { of_queues };
                    format!("{}{}{}", around.prefix, own.address, around.suffix)
                }
            };
            if name != address_of(&own.address) && self.table.find_address(&name).is_some() {
                let to = self.place(Node::Address(name));
                self.join(index, to, Link::DeadLetter, None);
            }
        }
    }

    /// Returns the addresses that they lead to.
    fn add_forwards(&mut self, address: &str, from: usize) -> Vec<(String, usize)> {
        let (broker, settings, mut onward) = (self.broker, self.broker.settings(), Vec::new());
        let halves = ROUTING_TYPES.map(|routing| Destination { address: address.into(), routing });
        for half in halves.into_iter().filter(|it| self.table.has_address(it)) {
            for rule in broker.rules_for(&settings.routing, &half.into()) {
                match rule {
                    RoutingRule::Composite(it) => onward.extend(
                        it.forwards
                            .iter()
                            .map(|it| (it.to.address.to_string(), it.selector.as_deref())),
                    ),
                    RoutingRule::Divert(it) => {
                        onward.extend(it.to.iter().map(|to| (to.clone(), it.filter.as_deref())));
                    }
                    RoutingRule::Mirror(it) => {
                        onward.push((format!("{}{address}{}", it.prefix, it.suffix), None));
                    }
                    RoutingRule::VirtualTopic(_) => {}
                }
            }
        }
        let reach = |(name, filter): (String, Option<&str>)| {
            let to = self.place(Node::Address(name.clone()));
            self.join(Some(from), to, Link::Forward, filter);
            Some((name, to?))
        };
        onward.into_iter().filter_map(reach).collect()
    }
}
