//! Classic's MBeans. Each kind is a table of attributes over a view of the broker.

mod broker;
mod consumer;
mod destination;
mod health;
mod messages;
mod naming;
mod scheduler;

use serde_json::{Value as Json, json};

use super::bean::{Bean, Search};
use super::fault::Fault;
use super::object_name::ObjectName;
use super::request::Fields;
use super::signature::Operations;
use crate::stage::Active;

pub(super) const DOMAIN: &str = "org.apache.activemq";

/// Its type, its name and its getter.
type Attribute<T> = (&'static str, &'static str, fn(&T) -> Json);

struct Class<T: 'static> {
    name: &'static str,
    attributes: &'static [&'static [Attribute<T>]],
    operations: Operations,
    call: fn(&T, &str, &[Json]) -> Result<Json, Fault>,
}

struct Instance<T: 'static>(&'static Class<T>, T);

impl<T> Instance<T> {
    fn table(&self) -> impl Iterator<Item = &'static Attribute<T>> {
        self.0.attributes.iter().copied().flatten()
    }
}

impl<T> Bean for Instance<T> {
    fn class(&self) -> &'static str {
        self.0.name
    }

    fn attributes(&self) -> Vec<(String, &'static str)> {
        self.table().map(|(kind, name, _)| (name.to_string(), *kind)).collect()
    }

    fn read(&self, wanted: &[String]) -> Fields {
        let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|it| it == name);
        let rows = self.table().filter(|(_, name, _)| is_wanted(name));
        rows.map(|(_, name, get)| (name.to_string(), get(&self.1))).collect()
    }

    fn operations(&self) -> Operations {
        self.0.operations
    }

    fn call(&self, operation: &str, arguments: &[Json]) -> Result<Json, Fault> {
        (self.0.call)(&self.1, operation, arguments)
    }
}

pub(super) fn offer(active: &Active, search: &mut Search<'_>) -> Result<(), Fault> {
    let (root, pattern) = (naming::of_broker(&active.broker), search.pattern);
    broker::offer(active, &root, search)?;
    let name = root.clone().with("service", "Health");
    search.offer(name, || Some(Instance(&health::HEALTH, active.clone())))?;
    if active.broker.has_scheduler() {
        let name = naming::of_scheduler(&active.broker);
        search.offer(name, || Some(Instance(&scheduler::SCHEDULER, active.broker.clone())))?;
    }
    let own_keys = &naming::KEYS[..2];
    if !pattern.may_match(&root, own_keys) && !pattern.may_match(&root, &naming::KEYS) {
        return Ok(());
    }
    for target in naming::candidates(&active.broker, pattern) {
        let name = naming::of_destination(&active.broker, &target);
        if pattern.may_match(&name, &naming::KEYS[2..]) {
            consumer::offer(&active.broker, &target, search)?;
        }
        search.offer(name, || destination::bean(&active.broker, &target))?;
    }
    Ok(())
}

/// As Jolokia shows an attribute that is a name.
fn reference(name: &ObjectName) -> Json {
    json!({ "objectName": name.printed(true) })
}

/// Signatures are checked first, so only a null where a text is needed leads here.
fn null_argument(operation: &str) -> Fault {
    Fault::malformed(format!("an argument of {operation} is null; give a text"))
}
