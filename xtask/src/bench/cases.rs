//! The workloads, and by how much FerryMQ means to beat a peer in each.

use super::brokers::{Broker, Product};
use super::launcher::Profile;

pub const START_TARGET: f64 = 20.0;
pub const IDLE_MEMORY_TARGET: f64 = 7.0;

pub struct Case {
    pub name: &'static str,
    pub title: &'static str,
    pub protocol: Protocol,
    pub workload: Workload,
    /// How many times less broker CPU per message. There is none where a database does the work.
    pub cpu_target: Option<f64>,
    /// How many times more messages per second.
    pub rate_target: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    /// Each broker's own: OpenWire, or Artemis's Core.
    Native,
    /// With Qpid JMS.
    Amqp,
    /// With Artemis's client, on FerryMQ too.
    Core,
    /// OpenWire, with the messages in PostgreSQL.
    Sql,
}

impl Protocol {
    /// The title of the broker that the targets are set against.
    pub fn baseline(self) -> &'static str {
        if matches!(self, Self::Native | Self::Sql) { "Classic" } else { "Artemis" }
    }

    /// The `--case` that stands for all its cases, whose names begin with it.
    pub fn group(self) -> Option<&'static str> {
        match self {
            Self::Native | Self::Sql => None,
            Self::Amqp => Some("amqp"),
            Self::Core => Some("core"),
        }
    }

    pub fn is_measured_on(self, broker: &Broker) -> bool {
        match self {
            Self::Native => true,
            Self::Amqp | Self::Core => broker.product != Product::Classic,
            Self::Sql => !matches!(broker.product, Product::Artemis(_)),
        }
    }

    pub fn profile(self) -> Profile {
        match self {
            Self::Native | Self::Core => Profile::Throughput,
            Self::Amqp => Profile::Amqp,
            Self::Sql => Profile::Sql,
        }
    }
}

/// Every producer and consumer has a connection of its own.
pub struct Workload {
    pub topic: bool,
    pub persistent: bool,
    pub producers: u32,
    pub consumers: u32,
    /// Messages per transaction, on both sides. `None` is auto-acknowledge.
    pub commit_every: Option<u32>,
    pub body_bytes: u32,
}

const PERSISTENT_QUEUE: Workload = Workload {
    topic: false,
    persistent: true,
    producers: 1,
    consumers: 1,
    commit_every: None,
    body_bytes: 1024,
};

const MANY_PRODUCERS: Workload = Workload { producers: 16, consumers: 4, ..PERSISTENT_QUEUE };
const TRANSACTED: Workload = Workload { commit_every: Some(100), ..PERSISTENT_QUEUE };
const NON_PERSISTENT: Workload = Workload { persistent: false, ..PERSISTENT_QUEUE };
const TOPIC: Workload = Workload { topic: true, consumers: 10, ..NON_PERSISTENT };

pub const CASES: &[Case] = &[
    Case {
        name: "persistent-1",
        title: "Persistent, 1 blocking producer",
        protocol: Protocol::Native,
        workload: PERSISTENT_QUEUE,
        cpu_target: Some(2.5),
        rate_target: 1.5,
    },
    Case {
        name: "persistent-16",
        title: "Persistent, 16 producers, 4 consumers",
        protocol: Protocol::Native,
        workload: MANY_PRODUCERS,
        cpu_target: Some(4.0),
        rate_target: 1.8,
    },
    Case {
        name: "transacted",
        title: "Persistent, commit every 100",
        protocol: Protocol::Native,
        workload: TRANSACTED,
        cpu_target: Some(8.0),
        rate_target: 3.0,
    },
    Case {
        name: "non-persistent",
        title: "Non-persistent queue",
        protocol: Protocol::Native,
        workload: NON_PERSISTENT,
        cpu_target: Some(3.0),
        rate_target: 1.5,
    },
    Case {
        name: "topic",
        title: "Topic, 10 subscribers",
        protocol: Protocol::Native,
        workload: TOPIC,
        cpu_target: Some(4.0),
        rate_target: 1.4,
    },
    Case {
        name: "postgres-16",
        title: "PostgreSQL, 16 producers, 4 consumers",
        protocol: Protocol::Sql,
        workload: MANY_PRODUCERS,
        cpu_target: None,
        rate_target: 3.0,
    },
    amqp("amqp-persistent-1", "AMQP, persistent, 1 blocking producer", PERSISTENT_QUEUE),
    amqp("amqp-persistent-16", "AMQP, persistent, 16 producers, 4 consumers", MANY_PRODUCERS),
    amqp("amqp-transacted", "AMQP, persistent, commit every 100", TRANSACTED),
    amqp("amqp-non-persistent", "AMQP, non-persistent queue", NON_PERSISTENT),
    amqp("amqp-topic", "AMQP, topic, 10 subscribers", TOPIC),
    core("core-persistent-1", "Core, persistent, 1 blocking producer", PERSISTENT_QUEUE),
    core("core-persistent-16", "Core, persistent, 16 producers, 4 consumers", MANY_PRODUCERS),
    core("core-transacted", "Core, persistent, commit every 100", TRANSACTED),
    core("core-non-persistent", "Core, non-persistent queue", NON_PERSISTENT),
    core("core-topic", "Core, topic, 10 subscribers", TOPIC),
];

const fn core(name: &'static str, title: &'static str, workload: Workload) -> Case {
    Case { protocol: Protocol::Core, ..amqp(name, title, workload) }
}

const fn amqp(name: &'static str, title: &'static str, workload: Workload) -> Case {
    Case {
        name,
        title,
        protocol: Protocol::Amqp,
        workload,
        cpu_target: Some(3.0),
        rate_target: 1.0,
    }
}
