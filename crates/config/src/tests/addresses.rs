//! Addresses, their settings and diverts, in `broker.xml` and in `ferrymq.toml`.

use std::sync::Arc;

use ferrymq_broker::{
    DeadLetterTarget, Policy, QueueAttribute, Slowness, TimeToLive, Unrouted, WhenFull,
};

use super::*;

/// Each entry is a pattern, and then names and values with `=` between them.
fn address_settings(entries: &[&str]) -> Case {
    let entry = |text: &&str| {
        let (pattern, values) = text.split_once(' ').unwrap();
        let values = values.split(' ').map(|it| it.split_once('=').unwrap());
        let values = String::from_iter(values.map(|(name, it)| format!("<{name}>{it}</{name}>")));
        format!("<address-setting match='{pattern}'>{values}</address-setting>")
    };
    core(&format!(
        "<address-settings>{}</address-settings>",
        String::from_iter(entries.iter().map(entry))
    ))
}

fn policy(case: Case, address: &str) -> Arc<Policy> {
    settings(case).resolver.unwrap().0.policy_for(address)
}

fn under(values: &str) -> Arc<Policy> {
    policy(address_settings(&[&format!("# {values}")]), "a")
}

#[test]
fn each_value_comes_from_the_most_specific_entry_that_has_it() {
    let entries = [
        "a.*.c max-delivery-attempts=4",
        "# max-delivery-attempts=1 address-full-policy=FAIL",
        "a.b.c max-delivery-attempts=6 max-size-bytes=1K",
        "a.b.* max-delivery-attempts=5",
        "*.b.c max-delivery-attempts=3",
        "a.# max-delivery-attempts=2",
    ];
    let of = |address| policy(address_settings(&entries), address);
    let attempts =
        ["z", "a", "z.b.c", "a.z.c", "a.b.z", "a.b.c"].map(|it| of(it).max_delivery_attempts);
    assert_eq!(attempts, [1, 2, 3, 4, 5, 6].map(Some));
    let merged = of("a.b.c");
    assert_eq!(merged.max_size_bytes, Some(1024));
    assert_eq!(merged.when_full, Some(WhenFull::Fail { after_ms: 0 }));
}

#[test]
fn a_match_may_end_in_a_wildcard_without_a_delimiter() {
    let of = |address| policy(address_settings(&["a.b# enable-ingress-timestamp=true"]), address);
    assert_eq!(["a.b", "a.b.c", "a.bc"].map(|it| of(it).stamps_ingress), [true, true, false]);
}

#[test]
fn both_dialects_limit_the_messages_and_name_the_notification_address() {
    let native = toml("notification_address = 'events'\n[memory]\nmax_messages = 9");
    let artemis = core(
        "<global-max-messages>9</global-max-messages>
         <management-notification-address>events</management-notification-address>",
    );
    for it in [native, artemis].map(settings) {
        assert_eq!((it.max_unpaged_messages, &*it.notification_address), (Some(9), "events"));
    }
}

#[test]
fn the_dialect_decides_what_no_entry_says() {
    let of_artemis = policy(core(""), "a");
    assert!(of_artemis.is_prioritized && of_artemis.automation.deletes_queues);
    assert_eq!(of_artemis.max_delivery_attempts, Some(10));
    assert_eq!(of_artemis.dead_letters.target, DeadLetterTarget::Discard);
    let own = policy(toml("[[address_setting]]\nmatch = '#'\nsend_to_dla_on_no_route = true"), "a");
    let (unrouted, default_address_routing) =
        (Unrouted::DeadLettered, ferrymq_message::RoutingType::Anycast);
    assert_eq!(*own, Policy { unrouted, default_address_routing, ..Policy::default() });
}

#[test]
fn values_that_depend_on_each_other_may_come_in_any_order() {
    let dead = under(
        "dead-letter-queue-suffix=.x auto-create-dead-letter-resources=true dead-letter-address=D",
    );
    let own_queues = Some(("DLQ.".to_owned(), ".x".to_owned()));
    assert_eq!(
        dead.dead_letters.target,
        DeadLetterTarget::Address { name: "D".into(), own_queues }
    );
    let paging = under("max-size-bytes=1M page-full-policy=DROP page-limit-messages=9");
    assert_eq!((paging.memory_limit_bytes, paging.max_size_bytes), (Some(1 << 20), None));
    assert!(paging.spools && paging.drops_when_full && paging.max_messages == Some(9));
    let limit = under("max-expiry-delay=9 min-expiry-delay=1").time_to_live;
    assert_eq!(limit, Some(TimeToLive::Between { min_ms: Some(1), max_ms: Some(9) }));
    assert_eq!(under("redelivery-delay=50").redelivery.as_ref().unwrap().max_delay_ms, Some(500));
    let slow = under(
        "slow-consumer-threshold-measurement-unit=MESSAGES_PER_MINUTE slow-consumer-threshold=2",
    );
    assert_eq!(
        slow.slow_consumers.unwrap().slowness,
        Slowness::Rate { messages: 1, period_ms: 30_000 }
    );
    let keyed = under("default-last-value-key=k default-last-value-queue=true");
    assert_eq!(keyed.kind.last_value_key.as_deref(), Some("k"));
}

#[test]
fn both_dialects_define_the_same_model() {
    let native = settings(toml(
        "virtual_topics = false
         [wildcards]
         any_words = '>'
         [[address]]
         name = 'a'
         routing_type = ['anycast', 'multicast']
         queue = [{ name = 'q', ring_size = 3, filter = 'AMQPriority > 4', durable = false }]
         [[divert]]
         address = 'a.>'
         forwarding_address = 'b'
         exclusive = true",
    ));
    let artemis = settings(core(
        "<diverts><divert name='d'><address>a.></address><exclusive>true</exclusive>
         <forwarding-address>b</forwarding-address></divert></diverts>
         <addresses><address name='a'><multicast/><anycast><queue name='q' ring-size='3'>
         <filter string='AMQPriority > 4'/><durable>false</durable></queue></anycast></address>
         </addresses><wildcard-addresses><any-words>></any-words></wildcard-addresses>",
    ));
    assert_eq!(native.queues[0].attributes, [QueueAttribute::RingSize(Some(3))]);
    let model = |it: BrokerSettings| (it.addresses, it.queues, it.routing, it.wildcards);
    assert_eq!(model(native), model(artemis));
}

#[test]
fn a_definition_that_cannot_work_is_refused_at_its_place() {
    let queues = |address: &str, queues: &str| {
        core(&format!(
            "<addresses><address name='{address}'><anycast>{queues}</anycast></address></addresses>"
        ))
    };
    let divert = |children: &str| core(&format!("<diverts><divert>{children}</divert></diverts>"));
    for (case, expected) in [
        (queues("a", "<queue name='q'/><queue name='q'/>"), "two queues are named"),
        (queues("a", "<queue name='a::q'/>"), "name only one"),
        (queues("a", "<queue/>"), "<queue> has no `name`"),
        (queues("a", "<queue name='q' ring-size='0'/>"), "would keep nothing"),
        (queues("a", "<queue name='q'><filter string='a ='/></queue>"), "selector"),
        (divert("<address>a</address>"), "lacks its `address` or its `forwarding-address`"),
        (
            divert("<address>a</address><forwarding-address>b, a</forwarding-address>"),
            "forwards to its own address",
        ),
        (address_settings(&["# address-full-policy=WAIT"]), "write page, block, fail or drop"),
        (address_settings(&["# config-delete-queues=ON"]), "write off or force"),
        (
            core("<wildcard-addresses><delimiter>*</delimiter></wildcard-addresses>"),
            "not all different",
        ),
        (
            toml("[[address_setting]]\nmatch = '#'\nexpiry_dealy = 1"),
            "did you mean `expiry-delay`?",
        ),
    ] {
        check(case, &[&format!("refused … {expected}")]);
    }
}
