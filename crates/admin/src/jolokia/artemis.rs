//! Artemis's MBean names. What they stand for is the vocabulary of the management address.

use std::sync::Arc;

use ferrymq_broker::{Broker, BrokerError, Errand, Report};
use ferrymq_message::RoutingType;
use serde_json::Value as Json;

use super::bean::{Bean, Search};
use super::fault::Fault;
use super::object_name::{ObjectName, quote, unquote};
use super::request::Fields;
use super::signature::Operations;
use crate::stage::Active;

pub(super) const DOMAIN: &str = "org.apache.activemq.artemis";
const BROKER: &str = "org.apache.activemq.artemis.core.management.impl.ActiveMQServerControlImpl";
const ACCEPTOR: &str = "org.apache.activemq.artemis.core.management.impl.AcceptorControlImpl";
const ADDRESS: &str = "org.apache.activemq.artemis.core.management.impl.AddressControlImpl";
const QUEUE: &str = "org.apache.activemq.artemis.core.management.impl.QueueControlImpl";

type Wait = fn(Errand) -> Result<Report, BrokerError>;
type Call = fn(&Arc<Broker>, &str, (&str, &[Json]), Wait) -> Result<Json, String>;

/// Artemis's attributes and operations, of a resource such as `broker` or `queue.NAME`.
#[derive(Debug, Clone, Copy)]
pub struct ArtemisBeans {
    /// At least those that are named, or else all.
    pub attributes: fn(&Broker, &str, &[String]) -> Option<Fields>,
    /// Texts with a Java declaration in each line. Only those of the first text change nothing.
    pub operations: fn(&str) -> Operations,
    pub call: Call,
}

struct Resource {
    broker: Arc<Broker>,
    vocabulary: ArtemisBeans,
    class: &'static str,
    name: String,
}

impl Bean for Resource {
    fn class(&self) -> &'static str {
        self.class
    }

    fn attributes(&self) -> Vec<(String, &'static str)> {
        let kind = |value: &Json| match value {
            Json::Bool(_) => "boolean",
            Json::Number(number) if number.is_f64() => "double",
            Json::Number(_) => "long",
            Json::Null | Json::String(_) => "String",
            Json::Array(_) => "String[]",
            Json::Object(_) => "Map",
        };
        self.read(&[]).iter().map(|(name, value)| (name.clone(), kind(value))).collect()
    }

    fn read(&self, wanted: &[String]) -> Fields {
        (self.vocabulary.attributes)(&self.broker, &self.name, wanted).unwrap_or_default()
    }

    fn operations(&self) -> Operations {
        (self.vocabulary.operations)(&self.name)
    }

    fn call(&self, operation: &str, arguments: &[Json]) -> Result<Json, Fault> {
        let call = self.vocabulary.call;
        call(&self.broker, &self.name, (operation, arguments), crate::errands::wait)
            .map_err(Fault::failed)
    }
}

pub(super) fn offer(active: &Active, search: &mut Search<'_>) -> Result<(), Fault> {
    let (Some(vocabulary), broker) = (active.facts.artemis, &active.broker) else { return Ok(()) };
    let (pattern, root) =
        (search.pattern, ObjectName::new(DOMAIN).with("broker", quote(broker.name())));
    let mut offer = |bean_name, class, name: String| {
        search
            .offer(bean_name, || Some(Resource { broker: broker.clone(), vocabulary, class, name }))
    };
    offer(root.clone(), BROKER, "broker".to_owned())?;
    for acceptor in broker.acceptors() {
        let name = root.clone().with("component", "acceptors").with("name", quote(&acceptor.name));
        offer(name, ACCEPTOR, format!("acceptor.{}", acceptor.name))?;
    }
    let root = root.with("component", "addresses");
    let wants_addresses = pattern.may_match(&root, &["address"]);
    let wants_queues =
        pattern.may_match(&root, &["address", "subcomponent", "routing-type", "queue"]);
    if !wants_addresses && !wants_queues {
        return Ok(());
    }
    // A value without quotes names nothing.
    let named = |key| pattern.literal(key).map(|it| Vec::from_iter(unquote(it)));
    for address in named("address").unwrap_or_else(|| broker.address_names()) {
        let own = root.clone().with("address", quote(&address));
        let info = || broker.address_info(&address).filter(|it| it.definition.name == address);
        if pattern.matches(&own) && info().is_some() {
            offer(own.clone(), ADDRESS, format!("address.{address}"))?;
        }
        if !pattern.may_match(&own, &["subcomponent", "routing-type", "queue"]) {
            continue;
        }
        for queue in named("queue").or_else(|| info().map(|it| it.queues)).unwrap_or_default() {
            let key = format!("{address}::{queue}");
            let Some(info) = broker.queue_info(&key) else { continue };
            let is_anycast = info.definition.routing == RoutingType::Anycast;
            let name = (own.clone().with("subcomponent", "queues"))
                .with("routing-type", quote(if is_anycast { "anycast" } else { "multicast" }))
                .with("queue", quote(&info.definition.name));
            offer(name, QUEUE, format!("queue.{key}"))?;
        }
    }
    Ok(())
}
