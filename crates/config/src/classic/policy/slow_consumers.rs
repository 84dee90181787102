//! `<slowConsumerStrategy>`.

use ferrymq_broker::{SlowConsumerPolicy, Slowness};
use roxmltree::Node;

use crate::classic::rows;
use crate::policy::{PolicyDraft, slow_consumers};
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::{NO_NETWORKS, Rules};
use crate::setting::Apply;
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const STRATEGIES: &Rules<Child<PolicyDraft>> = &[
    (
        "abortSlowConsumerStrategy",
        Applied(Once(|r, node, to| read_strategy(r, node, Slowness::Backlog, to))),
    ),
    (
        "abortSlowAckConsumerStrategy",
        Applied(Once(|r, node, to| read_strategy(r, node, slow_consumers::SILENCE, to))),
    ),
    rows::own_class(),
];

const ATTRIBUTES: &Rules<Apply<SlowConsumerPolicy>> = &[
    ("maxTimeSinceLastAck", Applied(slow_consumers::silence)),
    ("ignoreIdleConsumers", Applied(slow_consumers::spare_idle)),
    ("checkPeriod", Applied(slow_consumers::check_period)),
    ("maxSlowDuration", Applied(slow_consumers::max_duration)),
    ("maxSlowCount", Applied(slow_consumers::max_count)),
    ("abortConnection", Applied(slow_consumers::close_connection)),
    ("ignoreNetworkConsumers", NotNeeded(NO_NETWORKS)),
    ("name", NotNeeded("a strategy has no MBean")),
    rows::wiring("brokerService"),
    spring_id(),
];

/// The first rows of `ATTRIBUTES`, which only the strategy for acknowledgements has.
const SILENCE_ROWS: usize = 2;

pub(super) fn read(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    reader.choice(element, STRATEGIES, draft);
}

fn read_strategy(reader: &mut Reader, element: Node, slowness: Slowness, draft: &mut PolicyDraft) {
    let rows = if slowness == Slowness::Backlog { &ATTRIBUTES[SILENCE_ROWS..] } else { ATTRIBUTES };
    let policy = draft.policy.slow_consumers.insert(slow_consumers::defaults(slowness));
    reader.attributes_and_values(element, rows, policy);
    slow_consumers::check(policy, start_of(element), reader.report);
}
