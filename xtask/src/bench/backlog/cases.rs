//! The backlog cases, their figures and FerryMQ's targets.

use anyhow::Result;

use self::Target::{AtMost, Under, Unset, Zero};
use super::trial::Trial;
use super::{dead_letters, scripts};

/// What a store may keep beyond twice its live bytes.
pub const DISK_RESERVE_MIB: f64 = 256.0;

#[derive(PartialEq)]
pub struct Case {
    pub name: &'static str,
    pub title: &'static str,
}

impl Case {
    /// No peer has that API.
    pub fn needs_rest(&self) -> bool {
        *self == DEAD_LETTERS
    }
}

/// One life of a broker. It may serve two cases, and a case may need two.
pub struct Scenario {
    pub name: &'static str,
    pub script: fn(&mut Trial) -> Result<()>,
    pub figures: &'static [Figure],
}

#[derive(PartialEq)]
pub struct Figure {
    pub case: &'static Case,
    /// The name that the script records it under.
    pub key: &'static str,
    pub title: &'static str,
    pub target: Target,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Unset,
    Under(f64),
    AtMost(f64),
    /// A count of wrong deliveries. Any fails the run, if it is FerryMQ's.
    Zero,
}

impl Target {
    pub fn is_met_by(self, value: f64) -> bool {
        match self {
            Unset => true,
            Under(limit) => value < limit,
            AtMost(limit) => value <= limit,
            Zero => value == 0.0,
        }
    }
}

const DEEP_QUEUE: Case =
    Case { name: "deep-queue", title: "10 million persistent messages, no consumer" };
const RESTART: Case = Case { name: "crash-restart", title: "`kill -9` with 10 million messages" };
const BURIED: Case = Case { name: "buried-message", title: "One message behind 1 million others" };
const CORRELATION: Case = Case {
    name: "correlation",
    title: "1,000 `JMSCorrelationID` consumers, 100,000 abandoned replies",
};
const RECLAIM: Case = Case {
    name: "reclaim",
    title: "5 GB through one queue, one message per 30 MB left in another",
};
const SCHEDULED: Case =
    Case { name: "scheduled", title: "1 million scheduled for next year, 20,000 due 1 ms apart" };
const MANY: Case = Case {
    name: "many-destinations",
    title: "100,000 queues; 1,000 offline durable subscribers with 100,000 messages each",
};
const ISOLATION: Case = Case {
    name: "isolation",
    title: "Another queue's latency beside a frozen subscriber or a full queue",
};
const DEAD_LETTERS: Case =
    Case { name: "dead-letters", title: "1 million dead letters searched, grouped and retried" };

pub const CASES: &[&Case] = &[
    &DEEP_QUEUE,
    &RESTART,
    &BURIED,
    &CORRELATION,
    &RECLAIM,
    &SCHEDULED,
    &MANY,
    &ISOLATION,
    &DEAD_LETTERS,
];

const fn figure(
    case: &'static Case,
    key: &'static str,
    title: &'static str,
    target: Target,
) -> Figure {
    Figure { case, key, title, target }
}

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "deep queue",
        script: scripts::deep_queue,
        figures: &[
            figure(&DEEP_QUEUE, "tenth_mib", "Resident at a tenth of the backlog, MiB", Unset),
            figure(&DEEP_QUEUE, "resident_mib", "Resident, MiB", Under(64.0)),
            figure(&DEEP_QUEUE, "growth", "Resident, times that at a tenth", AtMost(1.2)),
            figure(&DEEP_QUEUE, "peak_mib", "Peak resident, MiB", Unset),
            figure(&RESTART, "first_ms", "From launch to the first message, ms", AtMost(1000.0)),
        ],
    },
    Scenario {
        name: "selector",
        script: scripts::selector,
        figures: &[figure(&BURIED, "found_ms", "Selector match: found after, ms", AtMost(2000.0))],
    },
    Scenario {
        name: "priority",
        script: scripts::priority,
        figures: &[
            figure(&BURIED, "found_ms", "Priority 9: delivered after, ms", AtMost(100.0)),
            figure(&BURIED, "ahead", "Priority 9: messages delivered before it", Zero),
        ],
    },
    Scenario {
        name: "correlation",
        script: scripts::correlation,
        figures: &[
            figure(&CORRELATION, "p50_ms", "Median reply, ms", Unset),
            figure(&CORRELATION, "max_ms", "Slowest reply, ms", AtMost(100.0)),
        ],
    },
    Scenario {
        name: "reclaim",
        script: scripts::reclaim,
        figures: &[
            figure(
                &RECLAIM,
                "excess_mib",
                "Disk beyond twice the live bytes, MiB",
                AtMost(DISK_RESERVE_MIB),
            ),
            figure(&RECLAIM, "waited_s", "Read after, s (60 at most)", Unset),
        ],
    },
    Scenario {
        name: "scheduled",
        script: scripts::scheduled,
        figures: &[
            figure(&SCHEDULED, "resident_mib", "Resident, MiB", Unset),
            figure(&SCHEDULED, "growth", "Resident, times that at a tenth", AtMost(1.2)),
            figure(&SCHEDULED, "early", "Delivered early", Zero),
            figure(&SCHEDULED, "overtaken", "Delivered out of order", Zero),
            figure(&SCHEDULED, "p99_ms", "Lateness, p99, ms", Under(100.0)),
        ],
    },
    Scenario {
        name: "many queues",
        script: scripts::many_queues,
        figures: &[figure(&MANY, "resident_mib", "Queues: resident, MiB", Under(256.0))],
    },
    Scenario {
        name: "durable subscribers",
        script: scripts::durable_subscribers,
        figures: &[
            figure(&MANY, "resident_mib", "Subscribers: resident, MiB", Under(256.0)),
            figure(&MANY, "copies", "Subscribers: copies of a body on disk", Under(1.5)),
            figure(&MANY, "disk_mib", "Subscribers: disk, MiB", Unset),
        ],
    },
    Scenario {
        name: "frozen subscriber",
        script: scripts::frozen_subscriber,
        figures: &[
            figure(&ISOLATION, "taken_percent", "Frozen: share of the flood taken, %", Unset),
            figure(&ISOLATION, "p99_ms", "Frozen: p99, ms", Unset),
            figure(&ISOLATION, "p50_ratio", "Frozen: median, times that before", AtMost(1.5)),
            figure(&ISOLATION, "p99_ratio", "Frozen: p99, times that before", AtMost(2.0)),
        ],
    },
    Scenario {
        name: "full queue",
        script: scripts::full_queue,
        figures: &[
            figure(&ISOLATION, "taken_percent", "Full: share of the flood taken, %", Under(100.0)),
            figure(&ISOLATION, "p99_ms", "Full: p99, ms", Unset),
            figure(&ISOLATION, "p50_ratio", "Full: median, times that before", AtMost(1.5)),
            figure(&ISOLATION, "p99_ratio", "Full: p99, times that before", AtMost(2.0)),
        ],
    },
    Scenario {
        name: "dead letters",
        script: dead_letters::run,
        figures: &[
            figure(&DEAD_LETTERS, "tenth_mib", "Most resident with a tenth of them, MiB", Unset),
            figure(&DEAD_LETTERS, "resident_mib", "Most resident, MiB", Unset),
            figure(&DEAD_LETTERS, "growth", "Most resident, times that with a tenth", AtMost(1.2)),
            figure(&DEAD_LETTERS, "search_s", "A search that matches none, s", Unset),
            figure(&DEAD_LETTERS, "retry_s", "Retrying all, s", Unset),
        ],
    },
];
