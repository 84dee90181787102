//! The Health MBean.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{Class, naming};
use crate::health::{PATIENCE, probe};
use crate::stage::Active;

const WORRYING_PERCENT: u64 = 90;

pub(super) const HEALTH: Class<Active> = Class {
    name: "org.apache.activemq.broker.jmx.HealthView",
    // Classic renews it only in an operation, so probes that read it never fail for a queue.
    attributes: &[&[("String", "CurrentStatus", |active| status(&of_broker(active)))]],
    operations: &["String healthStatus()
        List healthList()
        TabularData health()"],
    call: |active, operation, _| {
        let worries = Vec::from_iter(of_broker(active).into_iter().chain(of_queues(active)));
        Ok(match operation {
            "healthStatus" => status(&worries),
            "healthList" => worries.iter().map(Worry::to_json).collect(),
            _ => table(&worries),
        })
    },
};

struct Worry {
    id: String,
    message: String,
    resource: String,
}

impl Worry {
    fn new(id: &str, message: String, resource: String) -> Self {
        Self { id: format!("org.apache.activemq.{id}"), message, resource }
    }

    fn to_json(&self) -> Json {
        let Self { id, message, resource } = self;
        json!({ "healthId": id, "level": "WARNING", "message": message, "resource": resource })
    }
}

fn of_broker(active: &Active) -> Vec<Worry> {
    let (broker, name) = (&active.broker, || naming::of_broker(&active.broker).printed(false));
    let answer = tokio::runtime::Handle::current().block_on(probe(active, PATIENCE));
    let mut worries =
        Vec::from_iter(answer.err().map(|cause| Worry::new("Stalled", cause, name())));
    let figures = broker.store_figures();
    for (id, store, share) in [
        ("StoreLimit", "message store", figures.store),
        ("TempStoreLimit", "temporary store", figures.temporary.unwrap_or_default()),
    ] {
        if share.percent() > WORRYING_PERCENT {
            let message = format!("The {store} is at {}% of its limit", share.percent());
            worries.push(Worry::new(id, message, name()));
        }
    }
    worries
}

/// Those that have a producer and no consumer.
fn of_queues(active: &Active) -> Vec<Worry> {
    let (broker, producers, mut seen) =
        (&active.broker, active.broker.producers(), BTreeSet::new());
    let queues = producers.iter().flat_map(|it| &it.targets).filter(|it| {
        naming::type_of(it) == "Queue"
            && seen.insert(it.destination.address.clone())
            && broker.destination_figures(it).is_some_and(|it| it.census.stats.consumers == 0)
    });
    Vec::from_iter(queues.map(|it| {
        let message = format!("Queue {} has no consumers", it.destination.address);
        Worry::new("noConsumer", message, naming::of_destination(broker, it).printed(false))
    }))
}

fn status(worries: &[Worry]) -> Json {
    let each = worries
        .iter()
        .map(|it| format!("{}: WARNING {} from {} , ", it.id, it.message, it.resource));
    match worries {
        [] => "Good".into(),
        _ => format!("Getting Worried {{{} }}", String::from_iter(each)).into(),
    }
}

/// Jolokia nests a table by each column of its index.
fn table(worries: &[Worry]) -> Json {
    let mut table = json!({});
    for it in worries {
        table[&it.id]["WARNING"][&it.message][&it.resource] = it.to_json();
    }
    table
}
