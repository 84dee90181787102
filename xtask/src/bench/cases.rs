//! The workloads, and by how much FerryMQ means to beat Classic in each.

/// The broker that the targets are set against.
pub const BASELINE: &str = "classic";
pub const START_TARGET: f64 = 20.0;
pub const IDLE_MEMORY_TARGET: f64 = 7.0;

pub struct Case {
    pub name: &'static str,
    pub title: &'static str,
    pub workload: Workload,
    /// How many times less broker CPU per message.
    pub cpu_target: f64,
    /// How many times more messages per second.
    pub rate_target: f64,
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

pub const CASES: &[Case] = &[
    Case {
        name: "persistent-1",
        title: "Persistent, 1 blocking producer",
        workload: PERSISTENT_QUEUE,
        cpu_target: 2.5,
        rate_target: 1.5,
    },
    Case {
        name: "persistent-16",
        title: "Persistent, 16 producers, 4 consumers",
        workload: Workload { producers: 16, consumers: 4, ..PERSISTENT_QUEUE },
        cpu_target: 4.0,
        rate_target: 1.8,
    },
    Case {
        name: "transacted",
        title: "Persistent, commit every 100",
        workload: Workload { commit_every: Some(100), ..PERSISTENT_QUEUE },
        cpu_target: 8.0,
        rate_target: 3.0,
    },
    Case {
        name: "non-persistent",
        title: "Non-persistent queue",
        workload: Workload { persistent: false, ..PERSISTENT_QUEUE },
        cpu_target: 3.0,
        rate_target: 1.5,
    },
    Case {
        name: "topic",
        title: "Topic, 10 subscribers",
        workload: Workload { topic: true, persistent: false, consumers: 10, ..PERSISTENT_QUEUE },
        cpu_target: 4.0,
        rate_target: 1.4,
    },
];
