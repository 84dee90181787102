//! The strategies that only topics have: pending limits, eviction and subscription recovery.

use ferrymq_broker::{Eviction, HistoryLimit, PendingLimit};
use roxmltree::Node;

use crate::classic::rows;
use crate::policy::PolicyDraft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{Fate, Rules};
use crate::setting::Apply;
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

type Strategies = Rules<Child<PolicyDraft>>;
type Row = (&'static str, Fate<Apply<PolicyDraft>>);

const LIMITS: &Strategies = &[
    ("constantPendingMessageLimitStrategy", Applied(Once(read_constant))),
    ("prefetchRatePendingMessageLimitStrategy", Applied(Once(read_prefetch_rate))),
    rows::own_class(),
];

const EVICTIONS: &Strategies = &[
    ("oldestMessageEvictionStrategy", Applied(Once(|r, node, to| r.leaf(node, EVICTION, to)))),
    ("oldestMessageWithLowestPriorityEvictionStrategy", Applied(Once(read_lowest_priority))),
    ("uniquePropertyMessageEvictionStrategy", Applied(Once(read_unique_property))),
    rows::own_class(),
];

const WATERMARK: Row =
    ("evictExpiredMessagesHighWatermark", NotNeeded("expired messages are always the first to go"));
const EXPIRY_CHECK: Row =
    ("expiryCheckEnabled", Applied(|_, s, _| s.require(true, "is not supported yet")));

const BROKER: Row = rows::wiring("broker");

const EVICTION: &[Row] = &[WATERMARK, EXPIRY_CHECK, spring_id()];

const HISTORIES: &Strategies = &[
    ("fixedCountSubscriptionRecoveryPolicy", Applied(Once(read_fixed_count))),
    ("fixedSizedSubscriptionRecoveryPolicy", Applied(Once(read_fixed_size))),
    ("lastImageSubscriptionRecoveryPolicy", Applied(Once(read_last_image))),
    ("timedSubscriptionRecoveryPolicy", Applied(Once(read_timed))),
    (
        "noSubscriptionRecoveryPolicy",
        Applied(Once(|r, node, to| r.attributes_and_values(node, &[BROKER, spring_id()], to))),
    ),
    ("retainedMessageSubscriptionRecoveryPolicy", Applied(Once(read_retained))),
    (
        "queryBasedSubscriptionRecoveryPolicy",
        NotYet("use a policy that keeps messages, such as <fixedCountSubscriptionRecoveryPolicy>"),
    ),
    rows::own_class(),
];

pub(super) fn read_limit(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    read_for_topics(reader, element, LIMITS, draft);
}

pub(super) fn read_eviction(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    read_for_topics(reader, element, EVICTIONS, draft);
}

pub(super) fn read_history(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    read_for_topics(reader, element, HISTORIES, draft);
}

fn read_for_topics(reader: &mut Reader, element: Node, rules: &Strategies, to: &mut PolicyDraft) {
    if to.is_only_for_queues() {
        let name = element.tag_name().name();
        let notice = format!("<{name}> is not needed: it is only for topics");
        return reader.report.notice(start_of(element), notice);
    }
    reader.choice(element, rules, to);
}

fn read_constant(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    draft.policy.pending_limit = PendingLimit::Subscribers;
    reader.leaf(element, &[("limit", Applied(PolicyDraft::pending_limit)), spring_id()], draft);
}

fn read_prefetch_rate(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    const ROWS: &[Row] = &[("multiplier", Applied(PolicyDraft::pending_multiplier)), spring_id()];
    draft.policy.pending_limit = PendingLimit::ThousandthsOfPrefetch(500);
    reader.leaf(element, ROWS, draft);
}

fn read_lowest_priority(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    draft.policy.eviction = Eviction::OldestOfLowestPriority;
    reader.leaf(element, EVICTION, draft);
}

fn read_unique_property(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    const ROWS: &[Row] = &[
        ("propertyName", Applied(PolicyDraft::eviction_property)),
        WATERMARK,
        EXPIRY_CHECK,
        spring_id(),
    ];
    reader.require(element, &["propertyName"], "NAME");
    reader.leaf(element, ROWS, draft);
}

fn read_fixed_count(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    const ROWS: &[Row] =
        &[("maximumSize", Applied(PolicyDraft::history_messages)), BROKER, spring_id()];
    draft.policy.history = HistoryLimit::Messages(100);
    reader.attributes_and_values(element, ROWS, draft);
}

fn read_fixed_size(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    const ROWS: &[Row] = &[
        ("maximumSize", Applied(PolicyDraft::history_size)),
        ("useSharedBuffer", NotNeeded("each topic has a history of its own")),
        rows::java("buffer"),
        BROKER,
        spring_id(),
    ];
    draft.policy.history = HistoryLimit::Bytes(64 << 10);
    reader.attributes_and_values(element, ROWS, draft);
}

fn read_last_image(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    draft.policy.history = HistoryLimit::Messages(1);
    reader.attributes_and_values(element, &[BROKER, spring_id()], draft);
}

fn read_timed(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    const ROWS: &[Row] =
        &[("recoverDuration", Applied(PolicyDraft::history_age)), BROKER, spring_id()];
    draft.policy.history = HistoryLimit::AgeMs(60_000);
    reader.attributes_and_values(element, ROWS, draft);
}

/// Every topic keeps a retained message, so only the wrapped policy changes anything.
fn read_retained(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    reader.attributes(element, &[rows::elements("wrapped"), BROKER, spring_id()], draft);
    reader.children(
        element,
        &[("wrapped", Applied(Once(read_history))), rows::wiring("broker")],
        draft,
    );
}
