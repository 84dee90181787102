//! The rights that each request takes, given what exists.

use ferrymq_message::{Destination, RoutingType, Target};

use super::login::Need;
use super::{ConsumerOptions, Source};
use crate::address::{DurableDefinition, Listed, Table};
use crate::security::Clearance;
use crate::{
    AddressDefinition, Broker, BrokerError, Holding, Lifespan, QueueDefinition, Right, RightsRule,
    pattern,
};

pub(super) type Verdict = Result<(), BrokerError>;

pub(super) struct Judge<'a> {
    pub broker: &'a Broker,
    pub table: &'a Table,
    pub clearance: &'a Clearance,
}

fn topic(name: &str) -> Target {
    Destination::multicast(name).into()
}

impl Judge<'_> {
    fn require_all(&self, rights: &[Right], target: &Target, queue: Option<&str>) -> Verdict {
        rights.iter().try_for_each(|right| self.clearance.require(*right, target, queue))
    }

    /// Any that exists may be named.
    pub fn naming(&self, destination: &Destination) -> Verdict {
        let rights = self.table.rights_to_create(destination);
        self.require_all(&rights, &destination.clone().into(), None)?;
        if rights.is_empty() || destination.is_topic() {
            return Ok(());
        }
        self.tapping(destination)
    }

    /// An advisory topic, or a topic `address::name`, takes no right to create. It does take one of
    /// the broker's places for addresses, so only those who can use it may bring it about.
    pub fn creating(&self, destination: &Destination) -> Verdict {
        if self.table.knows_address(destination)
            || !self.table.rights_to_create(destination).is_empty()
        {
            return self.naming(destination);
        }
        let target = Target::from(destination.clone());
        let require = |right| self.clearance.require(right, &target, None);
        require(Right::Consume)
            .or_else(|_| require(Right::Send))
            .or_else(|_| require(Right::CreateAddress))
    }

    /// A queue that joins an address takes a share of its messages, so joining is creating.
    pub fn joining(&self, address: &str, queue: &str) -> Verdict {
        if self.table.queues_of(address).iter().any(|it| *it.name == *queue && !it.is_multicast()) {
            return Ok(());
        }
        self.creating_queue(&QueueDefinition::new(address, queue, RoutingType::Anycast))
    }

    /// A new queue that a virtual topic feeds is a subscription to it, unless a rule allows such
    /// queues by naming the topic.
    fn tapping(&self, queue: &Destination) -> Verdict {
        let Clearance { regime, identity } = self.clearance;
        let (Some(rulebook), Some(identity)) = (&regime.rulebook, identity) else { return Ok(()) };
        let names_topic = |rule: &RightsRule| {
            let mut topics = self.broker.topics_feeding(&rule.pattern).into_iter();
            topics.any(|it| !pattern::fixed_start(&it).is_empty())
                && rule.grants(Right::CreateDurableQueue, identity)
        };
        if rulebook.rules_covering(&queue.clone().into()).any(names_topic) {
            return Ok(());
        }
        let mut topics = self.broker.topics_feeding(&queue.address).into_iter();
        topics.try_for_each(|it| self.clearance.require(Right::Consume, &topic(&it), None))
    }

    /// `right` is one to create or delete a queue.
    fn changing_queue(&self, right: Right, source: &Target, queue: Option<&str>) -> Verdict {
        let rulebook = self.clearance.regime.rulebook.as_ref();
        let is_free = source.destination.is_topic()
            && rulebook.is_some_and(|it| !it.rights.guards_subscriptions);
        self.clearance.require(if is_free { Right::Consume } else { right }, source, queue)
    }

    /// Core reaches one by its bare name, so it could stand in for a destination that is missing.
    /// A name that no client library would make up therefore takes the right to that too.
    pub fn creating_temporary(&self, destination: &Destination) -> Verdict {
        let name = &*destination.address;
        let is_uuid =
            name.len() == 36 && name.bytes().all(|it| it == b'-' || it.is_ascii_hexdigit());
        if !is_uuid && !name.starts_with("ID:") {
            self.clearance.require(Right::CreateAddress, &destination.clone().into(), None)?;
        }
        let target = Target { destination: destination.clone(), is_temporary: true };
        self.require_all(&[Right::CreateNonDurableQueue, Right::CreateAddress], &target, None)
    }

    pub fn creating_address(&self, definition: &AddressDefinition) -> Verdict {
        // One without a routing type could be given either.
        let has_none = !definition.is_anycast && !definition.is_multicast;
        let wanted = |it: &Destination| has_none || definition.supports(it.routing);
        let is_change =
            |it: &Destination| !(definition.is_auto_created && self.table.knows_address(it));
        let mut halves = halves(&definition.name).filter(wanted).filter(is_change);
        halves.try_for_each(|it| self.clearance.require(Right::CreateAddress, &it.into(), None))
    }

    pub fn deleting_address(&self, name: &str) -> Verdict {
        let has_any = halves(name).any(|it| self.table.knows_address(&it));
        let mut halves = halves(name).filter(|it| !has_any || self.table.knows_address(it));
        halves.try_for_each(|it| self.clearance.require(Right::DeleteAddress, &it.into(), None))
    }

    pub fn creating_queue(&self, definition: &QueueDefinition) -> Verdict {
        let QueueDefinition { name, address, lifespan, .. } = definition;
        let destination = definition.source();
        if *lifespan == Lifespan::Connection
            && name == address
            && self.table.find_address(address).is_none()
        {
            return self.creating_temporary(&destination);
        }
        let is_temporary = self.table.temporary_route(&destination).is_ok();
        let source = Target { destination, is_temporary };
        self.changing_queue(to_create(*lifespan == Lifespan::Durable), &source, Some(name))?;
        if !self.table.knows_address(&source.destination) {
            self.clearance.require(Right::CreateAddress, &source, None)?;
        }
        match source.destination.is_topic() {
            true => Ok(()),
            false if name == address => self.tapping(&source.destination),
            false => self.tapping(&Destination::anycast(&format!("{address}::{name}"))),
        }
    }

    pub fn deleting_queue(&self, listed: &Listed) -> Verdict {
        let right = match listed.is_durable() {
            true => Right::DeleteDurableQueue,
            false => Right::DeleteNonDurableQueue,
        };
        let mut sources = self.table.sources_of(listed).into_iter();
        sources.try_for_each(|it| self.changing_queue(right, &it, Some(&listed.name)))
    }

    pub fn purging(&self, listed: &Listed) -> Verdict {
        let mut sources = self.table.sources_of(listed).into_iter();
        sources.try_for_each(|it| self.clearance.require(Right::Consume, &it, Some(&listed.name)))
    }

    /// A topic's durable subscriptions go with it.
    pub fn deleting_destination(&self, destination: &Destination) -> Verdict {
        let rights = [Right::DeleteDurableQueue, Right::DeleteAddress];
        self.require_all(&rights, &destination.clone().into(), None)
    }

    /// By its client id, or the empty one, and its name.
    pub fn deleting_durable(&self, key: (&str, &str)) -> Verdict {
        let Some(known) = self.table.subscription(key, true) else { return Ok(()) };
        let (right, queue) = (Right::DeleteDurableQueue, known.queue_name());
        known.topics.iter().try_for_each(|it| self.changing_queue(right, &topic(it), Some(&queue)))
    }

    /// A session deletes what it holds as it ends, so it may hold only what its user could empty.
    pub fn holding(&self, client_id: &str, holding: &Holding) -> Verdict {
        let key = match holding {
            Holding::Durable(name) => (client_id, &**name),
            Holding::Shared(name) => ("", &**name),
            Holding::Queue(name) => {
                return self.clearance.require(
                    Right::Consume,
                    &Destination::anycast(name).into(),
                    None,
                );
            }
        };
        let Some(known) = self.table.subscription(key, true) else { return Ok(()) };
        let queue = known.queue_name();
        known
            .topics
            .iter()
            .try_for_each(|it| self.clearance.require(Right::Consume, &topic(it), Some(&queue)))
    }

    /// Returns what the consumer needs for as long as it lasts.
    pub fn subscribing(
        &self,
        source: &Source,
        client_id: &str,
        options: &ConsumerOptions,
    ) -> Result<Vec<Need>, BrokerError> {
        let (mut targets, mut queue) = (source.targets(), None);
        if targets.is_empty() {
            return Err(BrokerError::EmptyName);
        }
        // With whether it is durable.
        let mut subscription = None;
        match source {
            Source::Queue(name) => {
                let Some(listed) = self.table.find_queue(name) else { return Ok(Vec::new()) };
                (targets, queue) = (self.table.sources_of(&listed), Some(listed.name.to_string()));
            }
            Source::Durable { name, topics } => {
                subscription = Some((definition(client_id, name, topics, options), true));
            }
            Source::Shared { name, topics, is_durable } => {
                subscription = Some((definition("", name, topics, options), *is_durable));
            }
            Source::Route(_) | Source::Queues(_) | Source::Topics(_) => {}
        }
        let queue = queue.or_else(|| subscription.as_ref().map(|(it, _)| it.queue_name()));
        let is_named = matches!(source, Source::Queue(_));
        // A topic cannot be browsed, whatever its subscriber says.
        let right =
            |it: &Target| match options.is_browser && (is_named || !it.destination.is_topic()) {
                true => Right::Browse,
                false => Right::Consume,
            };
        let need = |target| Need { right: right(&target), target, queue: queue.clone() };
        let needs = Vec::from_iter(targets.into_iter().map(need));
        for Need { right, target, queue } in &needs {
            self.clearance.require(*right, target, queue.as_deref())?;
        }
        if !is_named {
            self.starting(&needs, subscription)?;
        }
        Ok(needs)
    }

    /// What a new consumer creates, and the durable subscription that it may replace.
    fn starting(&self, needs: &[Need], subscription: Option<(DurableDefinition, bool)>) -> Verdict {
        let is_durable = subscription.as_ref().is_some_and(|(_, is_durable)| *is_durable);
        if let Some((asked, _)) = &subscription {
            let key = (&*asked.client_id, &*asked.name);
            match self.table.subscription(key, is_durable) {
                Some(known) if known == asked => return Ok(()),
                Some(_) if !asked.client_id.is_empty() => self.deleting_durable(key)?,
                _ => {}
            }
        }
        for Need { target, queue, .. } in needs {
            let Destination { address: name, routing } = &target.destination;
            let is_tap = *routing == RoutingType::Anycast && self.broker.is_virtual_consumer(name);
            if !target.is_temporary && (is_tap || !self.broker.is_wildcard(name)) {
                self.naming(&target.destination)?;
            }
            if target.destination.is_topic() {
                self.changing_queue(to_create(is_durable), target, queue.as_deref())?;
            }
        }
        Ok(())
    }
}

pub(super) fn halves(name: &str) -> impl Iterator<Item = Destination> {
    [Destination::anycast(name), Destination::multicast(name)].into_iter()
}

fn to_create(is_durable: bool) -> Right {
    if is_durable { Right::CreateDurableQueue } else { Right::CreateNonDurableQueue }
}

fn definition(
    client_id: &str,
    name: &str,
    topics: &[String],
    options: &ConsumerOptions,
) -> DurableDefinition {
    let (client_id, name, topics) = (client_id.to_owned(), name.to_owned(), topics.to_vec());
    let selector = options.selector.as_ref().map_or_else(String::new, |it| it.text().to_owned());
    let no_local = options.no_local && !client_id.is_empty();
    DurableDefinition { no_local, client_id, name, selector, topics }
}
