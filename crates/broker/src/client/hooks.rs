//! Asks the plugins before a connection opens or creates something, and tells them of its end.
//!
//! The table must not be locked. The broker's own work is not asked about.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrymq_message::{Destination, Message, RoutingType, Target};
use ferrymq_plugin::{Connection, Consumer, Hooks, Session, host};

use super::addressing::no_such_queue;
use super::judging::{Verdict, halves};
use super::{Client, ConsumerOptions, Source};
use crate::plugins::views;
use crate::{
    AddressDefinition, BrokerError, ConnectionFacts, ConsumerFacts, ConsumerId, QueueDefinition,
    Route,
};

const CONNECTION: (Hooks, &str) = (Hooks::CONNECTIONS, "connection");
const SESSION: (Hooks, &str) = (Hooks::SESSIONS, "session");
const CONSUMER: (Hooks, &str) = (Hooks::CONSUMERS, "consumer");

/// What the plugins have agreed to, as they saw it.
#[derive(Default)]
pub(super) struct Agreed {
    connection: Option<Connection>,
    sessions: BTreeMap<i64, Session>,
    consumers: BTreeMap<ConsumerId, Consumer>,
    /// While its session waits to open.
    will: Option<Message>,
}

impl Client {
    fn is_hooked(&self, hooks: Hooks) -> bool {
        self.broker.plugins.customs.want(hooks) && !self.guard.is_trusted
    }

    /// Runs `claim` if the plugins agree. They are not asked again as the client id changes.
    pub(super) fn open_with_plugins(
        &mut self,
        (client_id, user): (&str, &Option<String>),
        claim: impl FnOnce(&mut Self) -> Verdict,
    ) -> Verdict {
        let open = self.agreed.as_ref().and_then(|it| it.connection.as_ref());
        if !self.is_hooked(Hooks::CONNECTIONS)
            || open.is_some_and(|it| it.user() == user.as_deref())
        {
            return claim(self);
        }
        self.tell_connection_closed();
        let (client_id, user) = (Some(client_id.into()), user.clone());
        let view = views::connection(&ConnectionFacts { client_id, user, ..(*self.facts).clone() });
        let customs = &self.broker.plugins.customs;
        customs.ask(
            CONNECTION,
            |it| it.connection_opening(&view),
            |it| it.connection_closed(&view),
        )?;
        self.agreed.get_or_insert_default().connection = Some(view);
        claim(self).inspect_err(|_| self.tell_connection_closed())
    }

    /// And of its sessions' end.
    pub(super) fn tell_connection_closed(&mut self) {
        let Some(agreed) = &mut self.agreed else { return };
        let customs = &self.broker.plugins.customs;
        for view in std::mem::take(&mut agreed.sessions).into_values() {
            customs.tell(SESSION, |it| it.session_closed(&view));
        }
        if let Some(view) = agreed.connection.take() {
            customs.tell(CONNECTION, |it| it.connection_closed(&view));
        }
        agreed.will = None;
    }

    pub(super) fn ask_for_session(&mut self, number: i64) -> Verdict {
        let is_open = self.agreed.as_ref().is_some_and(|it| it.sessions.contains_key(&number));
        if self.is_hooked(Hooks::SESSIONS) && !is_open {
            let view = Session::new(number, views::connection(&self.facts));
            let customs = &self.broker.plugins.customs;
            customs.ask(SESSION, |it| it.session_opening(&view), |it| it.session_closed(&view))?;
            self.agreed.get_or_insert_default().sessions.insert(number, view);
        }
        Ok(())
    }

    pub(super) fn tell_session_closed(&mut self, number: i64) {
        if let Some(view) = self.agreed.as_mut().and_then(|it| it.sessions.remove(&number)) {
            self.broker.plugins.customs.tell(SESSION, |it| it.session_closed(&view));
        }
    }

    /// And for the destinations that it would create.
    pub(super) fn ask_for_consumer(
        &mut self,
        id: ConsumerId,
        source: &Source,
        options: &ConsumerOptions,
    ) -> Verdict {
        if !self.is_hooked(Hooks::CONSUMERS) && !self.is_hooked(Hooks::DESTINATIONS) {
            return Ok(());
        }
        let broker = Arc::clone(&self.broker);
        let table = broker.table.read();
        // Plugins hear only of what the user has the right to.
        if let Err(cause) = self.permit_consumer(&table, source, options) {
            drop(table);
            return self.witness(Err(cause));
        }
        let named = match source {
            Source::Queue(name) => {
                Some(table.sources_of(&table.find_queue(name).ok_or_else(|| no_such_queue(name))?))
            }
            _ => None,
        };
        drop(table);
        let is_created = |it: &Target| {
            let Destination { address: name, routing } = &it.destination;
            let is_tap = *routing == RoutingType::Anycast && broker.is_virtual_consumer(name);
            named.is_none() && !it.is_temporary && (is_tap || !broker.is_wildcard(name))
        };
        let targets = source.targets();
        targets.iter().filter(|it| is_created(it)).try_for_each(|it| self.ask_to_create(it))?;
        if self.is_hooked(Hooks::CONSUMERS) {
            let (connection, sources) = (Arc::clone(&self.facts), named.unwrap_or(targets));
            let facts = ConsumerFacts { id, connection, sources, options: options.clone() };
            let (view, customs) = (views::consumer(&facts), &broker.plugins.customs);
            customs.ask(
                CONSUMER,
                |it| it.consumer_opening(&view),
                |it| it.consumer_closed(&view),
            )?;
            self.agreed.get_or_insert_default().consumers.insert(id, view);
        }
        Ok(())
    }

    pub(super) fn tell_consumer_closed(&mut self, id: ConsumerId) {
        if let Some(view) = self.agreed.as_mut().and_then(|it| it.consumers.remove(&id)) {
            self.broker.plugins.customs.tell(CONSUMER, |it| it.consumer_closed(&view));
        }
    }

    /// Nobody is asked if it exists.
    pub(super) fn ask_to_create(&self, target: &Target) -> Verdict {
        let is_new = || match target.is_temporary {
            true => self.temporary_route(&target.destination).is_err(),
            false => !self.broker.table.read().rights_to_create(&target.destination).is_empty(),
        };
        if !self.is_hooked(Hooks::DESTINATIONS) || !is_new() {
            return Ok(());
        }
        let (creator, shown) = (views::connection(&self.facts), host::show_destination(target));
        self.broker.plugins.customs.ask(
            (Hooks::DESTINATIONS, "destination"),
            |it| it.destination_creating(&creator, &shown),
            |_| Ok(()),
        )
    }

    pub(super) fn ask_to_create_address(&self, definition: &AddressDefinition) -> Verdict {
        // One without a routing type could be given either.
        let has_none = !definition.is_anycast && !definition.is_multicast;
        let wanted =
            halves(&definition.name).filter(|it| has_none || definition.supports(it.routing));
        let mut new = wanted.filter(|it| !self.broker.table.read().knows_address(it));
        new.try_for_each(|it| self.ask_to_create(&it.into()))
    }

    /// A topic's queue is a subscription, so only its topic can be new.
    pub(super) fn ask_to_create_queue(&self, definition: &QueueDefinition) -> Verdict {
        let (source, QueueDefinition { name, address, .. }) = (definition.source(), definition);
        if self.temporary_route(&source).is_ok() {
            Ok(())
        } else if source.is_topic() || name == address {
            self.ask_to_create(&source.into())
        } else {
            self.ask_to_create(&Destination::anycast(&format!("{address}::{name}")).into())
        }
    }

    /// The chain sees it once, however often its session has to ask to be opened.
    pub(super) fn pass_will(
        &mut self,
        route: &Route,
        will: &mut Message,
    ) -> Result<(), BrokerError> {
        if let Some(passed) = self.agreed.as_ref().and_then(|it| it.will.clone()) {
            *will = passed;
            return Ok(());
        }
        self.broker.apply_plugins(&self.facts, route, will)?;
        if self.is_hooked(Hooks::SEND) {
            self.agreed.get_or_insert_default().will = Some(will.clone());
        }
        Ok(())
    }

    pub(super) fn forget_passed_will(&mut self) {
        self.agreed.iter_mut().for_each(|it| it.will = None);
    }
}
