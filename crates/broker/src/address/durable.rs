//! Durable subscriptions: lasting queues on topics, known by a client id and a name.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use ferrymq_message::{Destination, Timestamp};
use ferrymq_selector::Selector;
use ferrymq_store::{QueueId, Record, TableId};
use foldhash::HashMap;

use super::definition_rows::{put_text, queue_row, take_text};
use super::{Listed, Newcomer, Subscription, Table, check_name};
use crate::effects::Effects;
use crate::filter::Filter;
use crate::queue::{Lifetime, Queue, QueueHandle, QueueSpec};
use crate::{
    Broker, BrokerError, Change, ConnectionFacts, Event, EventKind, QueueDefinition,
    SubscriptionTerms,
};

/// A queue's id, as a big-endian `u64` → its [`DurableDefinition`].
pub(crate) const TABLE: TableId = TableId(2);
const MAX_SUBSCRIPTIONS: usize = 100_000;
const NO_LOCAL: u8 = 1;

/// By client id and name.
pub(super) type Subscriptions = HashMap<(String, String), (DurableDefinition, Subscription)>;

/// Stored as a byte of flags and then the texts in this order, each after a little-endian `u32`
/// length. No selector is an empty one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct DurableDefinition {
    pub no_local: bool,
    pub client_id: String,
    pub name: String,
    pub selector: String,
    pub topics: Vec<String>,
}

/// How Artemis's JMS client names the queue of a subscription.
pub fn subscription_queue_name(client_id: Option<&str>, name: &str) -> String {
    let escaped = |part: &str| part.replace('\\', "\\\\").replace('.', "\\.");
    client_id.into_iter().chain([name]).map(escaped).collect::<Vec<String>>().join(".")
}

impl DurableDefinition {
    pub fn row_key(queue: QueueId) -> Bytes {
        Bytes::copy_from_slice(&queue.0.to_be_bytes())
    }

    pub fn encode(&self) -> Bytes {
        let mut row = vec![if self.no_local { NO_LOCAL } else { 0 }];
        for text in [&self.client_id, &self.name, &self.selector].into_iter().chain(&self.topics) {
            put_text(&mut row, text);
        }
        row.into()
    }

    pub fn decode(mut row: &[u8]) -> Option<Self> {
        let no_local = row.try_get_u8().ok()? & NO_LOCAL != 0;
        let mut texts = std::iter::from_fn(|| take_text(&mut row));
        let (client_id, name, selector) = (texts.next()?, texts.next()?, texts.next()?);
        Some(Self { no_local, client_id, name, selector, topics: texts.collect() })
    }

    pub(super) fn filter(&self) -> Filter {
        let parsed = (!self.selector.is_empty()).then(|| Selector::parse(&self.selector));
        let selector = parsed.transpose().unwrap_or_else(|cause| {
            // Keeping too much can be put right later; dropping messages cannot.
            let name = self.name.escape_debug();
            tracing::warn!("the durable subscription '{name}' keeps every message: {cause}");
            None
        });
        Filter {
            selector: selector.map(Arc::new),
            not_from: self.no_local.then(|| self.client_id.as_str().into()),
        }
    }

    pub(super) fn is_shared(&self) -> bool {
        self.client_id.is_empty()
    }

    pub(super) fn subscriber(&self) -> Arc<str> {
        match self.is_shared() {
            true => self.name.as_str().into(),
            false => format!("{}:{}", self.client_id, self.name).into(),
        }
    }

    /// Its name among all queues, which is the one that Artemis's clients give it.
    pub fn queue_name(&self) -> String {
        let on_topic = self.name.split_once("::").filter(|(topic, _)| self.topics == [*topic]);
        match self.is_shared() {
            true => on_topic.map_or(&*self.name, |(_, name)| name).to_owned(),
            false => Self::joined_name(&self.client_id, &self.name),
        }
    }

    pub fn joined_name(client_id: &str, name: &str) -> String {
        subscription_queue_name(Some(client_id), name)
    }

    pub(super) fn listed(&self, queue: &Arc<QueueHandle>) -> Listed {
        Listed::new(&self.queue_name(), &self.topics[0], queue)
    }

    pub(super) fn key(&self) -> (String, String) {
        (self.client_id.clone(), self.name.clone())
    }
}

impl Table {
    pub fn durable_queue(&self, client_id: &str, name: &str) -> Option<&Arc<QueueHandle>> {
        self.durable.get(&(client_id.to_owned(), name.to_owned())).map(|(_, it)| &it.queue)
    }

    pub fn durable_terms(&self, client_id: &str, name: &str) -> Option<SubscriptionTerms> {
        let (known, _) = self.durable.get(&(client_id.to_owned(), name.to_owned()))?;
        let selector = Some(known.selector.clone()).filter(|it| !it.is_empty());
        Some(SubscriptionTerms { topics: known.topics.clone(), selector, no_local: known.no_local })
    }

    pub fn durable_queue_by_id(&self, id: QueueId) -> Option<&Arc<QueueHandle>> {
        self.listed_queue(id).filter(|it| it.is_multicast()).map(|it| &it.queue)
    }
}

impl Broker {
    /// A subscription whose definition has changed starts again, empty.
    pub(crate) fn open_durable(
        &self,
        table: &mut Table,
        definition: DurableDefinition,
        newcomer: Newcomer<'_>,
    ) -> Result<Arc<QueueHandle>, BrokerError> {
        check_name(&definition.name)?;
        // One that exists needs no room, however many addresses there are.
        if let Some((known, subscription)) = table.durable.get(&definition.key())
            && *known == definition
        {
            return Ok(Arc::clone(&subscription.queue));
        }
        table.check_topics(&definition.topics)?;
        if table.durable.contains_key(&definition.key()) {
            let DurableDefinition { client_id, name, .. } = &definition;
            self.delete_durable(table, client_id, name, newcomer.effects)?;
        }
        self.add_durable(table, definition, None, newcomer)
    }

    pub(super) fn add_durable(
        &self,
        table: &mut Table,
        definition: DurableDefinition,
        defined: Option<&Arc<QueueDefinition>>,
        newcomer: Newcomer<'_>,
    ) -> Result<Arc<QueueHandle>, BrokerError> {
        if table.durable.len() >= MAX_SUBSCRIPTIONS {
            return Err(BrokerError::TooManySubscriptions { limit: MAX_SUBSCRIPTIONS });
        }
        let is_durable = self.store.is_persistent();
        let spec = QueueSpec { is_durable, ..self.lasting_spec(&definition, defined, false) };
        let creator = self.charge_queue(table, &spec)?;
        if is_durable {
            let id = spec.binding.queue;
            let (key, value) = (DurableDefinition::row_key(id), definition.encode());
            let row = Record::RowPut { table: TABLE, key, value };
            let mut records = vec![Record::Bound(spec.binding.clone()), row];
            records.extend(defined.map(|it| queue_row(id, it)).into_iter().chain(creator));
            self.append(&records, None)?;
            newcomer.effects.has_appended = true;
        }
        let queue = QueueHandle::new(spec, 0, self);
        self.bind_durable(table, definition, &queue, Some(newcomer));
        Ok(queue)
    }

    /// Of a queue that the store does not know.
    pub(super) fn lasting_spec(
        &self,
        definition: &DurableDefinition,
        defined: Option<&Arc<QueueDefinition>>,
        is_temporary: bool,
    ) -> QueueSpec {
        let topic = Destination::multicast(&definition.topics[0]);
        let mut spec = self.new_spec(&topic, Lifetime::Lasting, is_temporary);
        spec.binding.name = definition.name.as_str().into();
        let spec = QueueSpec {
            filter: if defined.is_some() { Filter::default() } else { definition.filter() },
            has_several_sources: self.are_several(&definition.topics),
            is_shared_subscription: definition.is_shared(),
            subscriber: Some(definition.subscriber()),
            ..spec
        };
        self.defined(spec, defined)
    }

    /// Returns the topics that it had.
    pub(crate) fn delete_durable(
        &self,
        table: &mut Table,
        client_id: &str,
        name: &str,
        effects: &mut Effects,
    ) -> Result<Vec<String>, BrokerError> {
        let known = table.durable.remove(&(client_id.to_owned(), name.to_owned()));
        let (definition, subscription) =
            known.ok_or_else(|| BrokerError::UnknownSubscription(name.into()))?;
        table.catalog.unlist(&subscription.queue);
        self.report_subscription(table, Change::Removed, &subscription.queue);
        table.unbind(&subscription);
        let key = DurableDefinition::row_key(subscription.queue.id());
        let records = vec![Record::RowDeleted { table: TABLE, key }];
        self.delete_queue(&subscription.queue, records, effects)?;
        Ok(definition.topics)
    }

    /// Deletes the subscriptions that have had no consumer since `since` or before.
    pub(crate) fn delete_offline_durables(&self, since: Timestamp, effects: &mut Effects) {
        let mut table = self.table.write();
        let offline = table.durable.iter().filter(|(_, (_, subscription))| {
            subscription.queue.inspect(Queue::unattended_since).is_some_and(|it| it <= since)
        });
        let offline: Vec<_> =
            offline.map(|(key, (_, it))| (key.clone(), it.queue.stats())).collect();
        for ((client_id, name), stats) in offline {
            tracing::info!(
                "deleting the durable subscription '{}' of the client id '{}' and its {} \
                 message(s), since it has been offline for longer than the time-out",
                name.escape_debug(),
                client_id.escape_debug(),
                stats.depth,
            );
            if let Ok(topics) = self.delete_durable(&mut table, &client_id, &name, effects) {
                let client_id = Some(client_id.into());
                let connection = Arc::new(ConnectionFacts { client_id, ..Default::default() });
                self.events.emit(EventKind::Consumer, || Event::Unsubscribed {
                    connection,
                    name,
                    topics,
                });
            }
        }
    }

    pub(super) fn bind_durable(
        &self,
        table: &mut Table,
        definition: DurableDefinition,
        queue: &Arc<QueueHandle>,
        newcomer: Option<Newcomer<'_>>,
    ) {
        let subscription = self.bind_to_topics(table, &definition.topics, queue, newcomer);
        let client_id = Some(definition.client_id.as_str().into());
        self.report_subscription(table, Change::Added, queue);
        table.catalog.list(Listed { client_id, ..definition.listed(queue) });
        table.durable.insert(definition.key(), (definition, subscription));
    }
}
