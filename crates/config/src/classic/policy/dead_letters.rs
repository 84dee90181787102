//! `<deadLetterStrategy>`.

use ferrymq_broker::DeadLetterTarget;
use ferrymq_message::RoutingType::{self, Anycast, Multicast};
use roxmltree::Node;

use crate::classic::destinations;
use crate::classic::rows;
use crate::destinations::Affix::{Prefix, Suffix};
use crate::diagnostics::Report;
use crate::policy::PolicyDraft;
use crate::policy::dead_letters::{self, affix};
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::{Fate, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, has_child, spring_id, start_of};

const STRATEGIES: &Rules<Child<PolicyDraft>> = &[
    ("sharedDeadLetterStrategy", Applied(Once(read_shared))),
    ("individualDeadLetterStrategy", Applied(Once(read_individual))),
    ("discarding", Applied(Once(read_discarding))),
    rows::own_class(),
];

type Row = (&'static str, Fate<Apply<PolicyDraft>>);

const EXPIRED: Row = ("processExpired", Applied(dead_letters::takes_expired));
const NON_PERSISTENT: Row = ("processNonPersistent", Applied(dead_letters::takes_non_persistent));
const EXPIRATION: Row = ("expiration", Applied(dead_letters::time_to_live));
const AUDIT: Row = ("enableAudit", Applied(audit));
const AUDIT_SIZES: Row =
    ("maxAuditDepth maxProducersToAudit", NotNeeded("it sizes ActiveMQ's search for duplicates"));

const NO_QUEUE: Row = ("deadLetterQueue", NotNeeded("every dead letter is discarded"));

const DISCARDING: &[Row] =
    &[NO_QUEUE, EXPIRED, NON_PERSISTENT, EXPIRATION, spring_id(), AUDIT, AUDIT_SIZES];

const SHARED: &[Row] = &[
    ("deadLetterQueue", Applied(queue_attribute)),
    EXPIRED,
    NON_PERSISTENT,
    EXPIRATION,
    spring_id(),
    AUDIT,
    AUDIT_SIZES,
];

const INDIVIDUAL: &[Row] = &[
    ("queuePrefix", Applied(|to, s, r| affix(to, (Anycast, Prefix), s, r))),
    ("queueSuffix", Applied(|to, s, r| affix(to, (Anycast, Suffix), s, r))),
    ("topicPrefix", Applied(|to, s, r| affix(to, (Multicast, Prefix), s, r))),
    ("topicSuffix", Applied(|to, s, r| affix(to, (Multicast, Suffix), s, r))),
    ("useQueueForQueueMessages", Applied(|to, s, r| use_queue(to, Anycast, s, r))),
    ("useQueueForTopicMessages", Applied(|to, s, r| use_queue(to, Multicast, s, r))),
    ("destinationPerDurableSubscriber", Applied(dead_letters::per_durable_subscriber)),
    EXPIRED,
    NON_PERSISTENT,
    EXPIRATION,
    spring_id(),
    AUDIT,
    AUDIT_SIZES,
];

const SHARED_CHILDREN: &Rules<Child<PolicyDraft>> =
    &[("deadLetterQueue", Applied(Once(|reader, node, to| reader.choice(node, QUEUES, to))))];

const QUEUES: &Rules<Child<PolicyDraft>> = &[
    ("queue", Applied(Once(|r, node, to| destinations::read(r, node, dead_letters::queue, to)))),
    ("topic", Applied(Once(|r, node, to| destinations::read(r, node, dead_letters::topic, to)))),
    rows::temporary(),
    rows::own_class(),
];

pub(super) fn read(reader: &mut Reader, strategy: Node, draft: &mut PolicyDraft) {
    reader.choice(strategy, STRATEGIES, draft);
}

fn read_shared(reader: &mut Reader, shared: Node, draft: &mut PolicyDraft) {
    if shared.has_attribute("deadLetterQueue") && has_child(shared, "deadLetterQueue") {
        reader.report.refuse(start_of(shared), "`deadLetterQueue` is given twice; keep one");
    }
    reader.attributes(shared, SHARED, draft);
    reader.children(shared, SHARED_CHILDREN, draft);
}

fn read_individual(reader: &mut Reader, individual: Node, draft: &mut PolicyDraft) {
    draft.policy.dead_letters.target = dead_letters::individual_target();
    reader.leaf(individual, INDIVIDUAL, draft);
    dead_letters::check(draft, start_of(individual), reader.report);
}

fn read_discarding(reader: &mut Reader, discarding: Node, draft: &mut PolicyDraft) {
    draft.policy.dead_letters.target = DeadLetterTarget::Discard;
    reader.attributes_and_values(discarding, DISCARDING, draft);
}

fn audit(to: &mut PolicyDraft, switch: &Setting, report: &mut Report) -> Outcome {
    if !switch.boolean()? {
        return Ok(());
    }
    if matches!(to.policy.dead_letters.target, DeadLetterTarget::Discard) {
        switch.not_needed("every dead letter is discarded", report);
    } else {
        let notice = "`enableAudit` has no effect: FerryMQ keeps every dead letter";
        report.notice(switch.at, notice.to_owned());
    }
    Ok(())
}

fn use_queue(to: &mut PolicyDraft, source: RoutingType, s: &Setting, r: &mut Report) -> Outcome {
    // A queue is the default, which needs no notice in a policy for the other kind of source.
    if s.boolean()? { Ok(()) } else { dead_letters::kind(to, (source, Multicast), s, r) }
}

fn queue_attribute(to: &mut PolicyDraft, name: &Setting, r: &mut Report) -> Result<(), String> {
    // Classic reads this attribute as a client reads a destination's name.
    let text = name.text.trim();
    match text.strip_prefix("topic://") {
        Some(text) => dead_letters::topic(to, &Setting { text, ..*name }, r),
        None => {
            let text = text.strip_prefix("queue://").unwrap_or(text);
            dead_letters::queue(to, &Setting { text, ..*name }, r)
        }
    }
}
