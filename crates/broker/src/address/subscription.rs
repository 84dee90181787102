//! A queue that topics feed: by name, by wildcard, or several of either.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::Destination;

use super::{Address, Bound, Table, Wildcard, check_name};
use crate::broker::now;
use crate::effects::Effects;
use crate::filter::Filter;
use crate::publish::Sequenced;
use crate::queue::{Lifetime, QueueHandle, QueueSpec};
use crate::{Broker, BrokerError, Route, WildcardSyntax, pattern};

pub(crate) struct Subscription {
    pub queue: Arc<QueueHandle>,
    /// The topics that it names without a wildcard.
    routes: Vec<Route>,
    /// For sends to this queue alone. It is in no table.
    pub(super) entrance: Option<Route>,
}

/// A new subscription, which may be due its topics' histories.
pub(crate) struct Newcomer<'a> {
    pub is_retroactive: bool,
    pub effects: &'a mut Effects,
}

impl Table {
    pub(super) fn check_topics(&mut self, topics: &[String]) -> Result<(), BrokerError> {
        check_name(topics.first().map_or("", String::as_str))?;
        let topics = topics.iter().map(|name| Destination::multicast(name));
        let new: Vec<_> = topics.filter(|topic| !self.lasting.contains_key(topic)).collect();
        new.iter().try_for_each(|topic| self.check_room(topic))
    }

    pub(super) fn unbind(&mut self, subscription: &Subscription) {
        subscription
            .routes
            .iter()
            .chain(&subscription.entrance)
            .for_each(|route| route.0.unbind(&subscription.queue));
        self.remove_wildcards(&subscription.queue);
    }
}

impl Broker {
    /// The syntax by which `name` is a wildcard, if that is not the one of `*` and `>`.
    pub(super) fn wildcard_syntax(&self, name: &str, is_defined: bool) -> Option<WildcardSyntax> {
        let syntax = match is_defined {
            true => Some(self.settings.wildcards.unwrap_or_default()),
            false => self.settings.wildcards.filter(|_| !pattern::is_pattern(name)),
        };
        syntax.filter(|it| it.routes && it.is_pattern(name))
    }

    pub(super) fn matches(&self, pattern: &str, name: &str) -> bool {
        let by_syntax = self.wildcard_syntax(pattern, false).map(|it| it.matches(pattern, name));
        by_syntax.unwrap_or_else(|| pattern::matches(pattern, name))
    }

    /// By `*` and `>`, or by the configured syntax. `address::queue` names one queue.
    pub fn is_wildcard(&self, name: &str) -> bool {
        (pattern::is_pattern(name) || self.wildcard_syntax(name, false).is_some())
            && !(name.contains("::") && self.follows_addresses())
    }

    pub(super) fn are_several(&self, topics: &[String]) -> bool {
        topics.len() > 1 || topics.iter().any(|name| self.is_wildcard(name))
    }

    pub(crate) fn subscribe_to_topics(
        &self,
        table: &mut Table,
        topics: &[String],
        filter: Filter,
        newcomer: Newcomer<'_>,
    ) -> Result<Subscription, BrokerError> {
        table.check_topics(topics)?;
        let spec =
            self.new_spec(&Destination::multicast(&topics[0]), Lifetime::Subscription, false);
        self.charge_queue(table, &spec)?;
        let has_several_sources = self.are_several(topics);
        let queue = QueueHandle::new(QueueSpec { filter, has_several_sources, ..spec }, 0, self);
        Ok(self.bind_to_topics(table, topics, &queue, Some(newcomer)))
    }

    pub(crate) fn subscribe_to_temporary(
        &self,
        table: &Table,
        route: Route,
        filter: Filter,
        newcomer: Newcomer<'_>,
    ) -> Result<Subscription, BrokerError> {
        let spec = self.new_spec(route.destination(), Lifetime::Subscription, true);
        self.charge_queue(table, &spec)?;
        let queue = QueueHandle::new(QueueSpec { filter, ..spec }, 0, self);
        Ok(self.bind_to_temporary(route, queue, newcomer))
    }

    pub(super) fn bind_to_temporary(
        &self,
        route: Route,
        queue: Arc<QueueHandle>,
        newcomer: Newcomer<'_>,
    ) -> Subscription {
        self.bind_subscriber(&route.0, Bound::to(&queue), &mut Some(newcomer));
        Subscription { queue, routes: vec![route], entrance: None }
    }

    pub(crate) fn end_subscription(&self, subscription: &Subscription, effects: &mut Effects) {
        let mut table = self.table.write();
        table.unbind(subscription);
        self.roster.unfed.lock().remove(&subscription.queue.id());
        self.discharge_queue(subscription.queue.id());
        self.mark_deleted(&subscription.queue, &self.sequencer.lock());
        drop(table);
        subscription.queue.release_waiters(effects);
    }

    /// Its queue can still be read, until [`Broker::end_subscription`].
    pub(crate) fn stop_feeding(&self, subscription: &Subscription, effects: &mut Effects) {
        let mut table = self.table.write();
        table.unbind(subscription);
        self.roster.unfed.lock().insert(subscription.queue.id(), Arc::clone(&subscription.queue));
        drop(table);
        subscription.queue.mark_deleted(&self.sequencer.lock());
        subscription.queue.release_waiters(effects);
    }

    /// A topic that is named or matched twice still feeds the queue once.
    pub(super) fn bind_to_topics(
        &self,
        table: &mut Table,
        topics: &[String],
        queue: &Arc<QueueHandle>,
        mut newcomer: Option<Newcomer<'_>>,
    ) -> Subscription {
        let is_defined = queue.definition.is_some();
        let syntax_of = |name: &str| self.wildcard_syntax(name, is_defined);
        let (patterns, names): (Vec<_>, Vec<_>) = topics
            .iter()
            .partition(|it| syntax_of(it).is_some() || !is_defined && pattern::is_pattern(it));
        let routes = names.into_iter().map(|name| self.topic(table, &Destination::multicast(name)));
        let routes: Vec<Route> = routes.collect();
        let mut bind = |topic: &Address, bound| self.bind_subscriber(topic, bound, &mut newcomer);
        routes.iter().for_each(|route| bind(&route.0, Bound::to(queue)));
        for pattern in patterns.into_iter().cloned() {
            table.add_wildcard(
                Wildcard {
                    syntax: syntax_of(&pattern),
                    pattern,
                    within: None,
                    bound: Bound::to(queue),
                },
                &mut bind,
            );
        }
        Subscription { queue: Arc::clone(queue), routes, entrance: None }
    }

    /// The bindings stay locked until the history is in the queue, so that a later message
    /// neither overtakes it nor comes twice.
    fn bind_subscriber(&self, topic: &Address, bound: Bound, newcomer: &mut Option<Newcomer<'_>>) {
        let mut queues = topic.queues.write();
        let is_new = topic.bind_locked(&mut queues, bound.clone());
        let Some(Newcomer { is_retroactive, effects }) = newcomer else { return };
        let is_durable = bound.queue.lifetime == Lifetime::Lasting;
        let policy = topic.policy();
        let is_due = policy.has_lasting_history || (policy.is_always_retroactive && !is_durable);
        if !is_new || !(*is_retroactive || is_due) {
            return;
        }
        self.give_history(topic, &bound, &self.sequencer.lock(), effects);
    }

    /// A virtual topic's queue that has never had a message is a new subscription too.
    pub(crate) fn catch_up(&self, route: &Route, newcomer: Newcomer<'_>) {
        let fed_by = route.0.fed_by.lock().clone();
        let due = fed_by.iter().map(|topic| &topic.0);
        for topic in due.filter(|it| newcomer.is_retroactive || it.policy().is_always_retroactive) {
            let queues = topic.queues.read();
            let its = queues.iter().find(|it| it.queue.binding.destination == *route.destination());
            let sequenced = self.sequencer.lock();
            if let Some(bound) =
                its.filter(|it| it.queue.stats().enqueued + it.queue.stats().depth == 0)
            {
                self.give_history(topic, bound, &sequenced, newcomer.effects);
            }
        }
    }

    pub(super) fn give_history(
        &self,
        topic: &Address,
        bound: &Bound,
        sequenced: &Sequenced,
        effects: &mut Effects,
    ) {
        topic.version.fetch_add(1, Relaxed);
        self.trim_history(topic, now());
        let history = topic.history.lock().messages();
        for kept in
            history.into_iter().filter(|it| bound.admits(self.formats, &it.body.message, None))
        {
            let target = Bound { overlay: bound.overlay.clone().or(kept.overlay), ..bound.clone() };
            // It fails only by halting the broker.
            let _ = self.push(sequenced, &[&target], &kept.body, Vec::new(), None, effects);
        }
    }
}
