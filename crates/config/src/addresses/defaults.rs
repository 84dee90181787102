//! What holds for an address where no address setting says.

use ferrymq_broker::{Automation, DeadLetterPolicy, DeadLetterTarget, Policy, Unrouted};
use ferrymq_message::RoutingType;

use crate::export::Document;

/// A setting for some addresses must not turn every other new name into a topic.
pub(crate) fn own() -> Policy {
    Policy { default_address_routing: RoutingType::Anycast, ..Policy::default() }
}

pub(crate) fn of_artemis() -> Policy {
    let discard = DeadLetterTarget::Discard;
    Policy {
        is_prioritized: true,
        max_delivery_attempts: Some(10),
        dead_letters: DeadLetterPolicy { target: discard.clone(), ..Default::default() },
        expired_target: Some(discard),
        automation: Automation {
            deletes_addresses: true,
            deletes_queues: true,
            deletes_unused_addresses: false,
            ..Default::default()
        },
        unrouted: Unrouted::Warned,
        duplicate_id_count: Some(20_000),
        ..Policy::default()
    }
}

/// `[address_defaults]`. With no address setting, only the table tells that there are defaults.
pub(super) fn export(defaults: &Policy, is_alone: bool, out: &mut Document) {
    let is_of_artemis = defaults.unrouted == of_artemis().unrouted;
    let (name, preset) = if is_of_artemis { ("artemis", of_artemis()) } else { ("ferrymq", own()) };
    out.table("address_defaults");
    out.optional("preset", (is_of_artemis || is_alone).then_some(name));
    out.setting("expiry_period_ms", defaults.expiry_period_ms, preset.expiry_period_ms);
    let count = defaults.duplicate_id_count;
    out.optional("id_cache_size", count.filter(|_| count != preset.duplicate_id_count));
}
