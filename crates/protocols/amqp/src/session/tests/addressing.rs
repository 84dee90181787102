use super::rig::{Rig, check};

#[test]
fn a_prefix_wins_over_a_capability_and_a_bare_name_is_a_queue() {
    let mut rig = Rig::with("anycastPrefix=q/;multicastPrefix=t/");
    rig.check(&[
        ("b> receiver 0 x topic settled; credit 0 99", "b> attach"),
        ("c> receiver 0 x settled; credit 0 99", "c> attach"),
    ]);
    for (address, heard) in [
        ("x", "c> m"),
        ("x topic", "b> m"),
        ("queue://x topic", "c> m"),
        ("topic://x queue", "b> m"),
        ("q/x", "c> m"),
        ("topic://t/x", "b> m"),
        ("x,topic://x,x", "b> m c> m"),
    ] {
        rig.check(&[(
            &format!("sender 0 {address}; send 0 m settled; unlink 0"),
            &format!("attach unlink {heard}"),
        )]);
    }
}

#[test]
fn the_relay_routes_each_message_by_its_address() {
    check(&[
        ("sender 0 -; receiver 1 topic://t; credit 1 9", "attach attach"),
        ("send 0 a to=q; send 0 b to=topic://t; send 0 c", "ok:0..1 rejected:2(invalid-field) b"),
        ("send 0 d to=temp-queue://gone", "rejected:3(not-found)"),
        ("receiver 2 q; credit 2 9", "attach a"),
    ]);
}

#[test]
fn a_dynamic_node_ends_with_its_link_and_is_read_only_by_its_owner() {
    let mut rig = Rig::with("");
    rig.check(&[("sender 0 - dynamic", "attach"), ("receiver 1 $; credit 1 9", "attach")]);
    rig.peer("b").1.node = rig.peer("a").1.node.clone();
    rig.check(&[
        ("b> receiver 1 $", "b> refused unlink(unauthorized-access)"),
        ("b> sender 0 $; send 0 reply", "reply b> attach ok:0"),
        ("unlink 0", "unlink unlink(resource-deleted)"),
        ("b> send 0 late", "b> rejected:1(not-found)"),
        ("receiver 2 - dynamic temporary-topic; credit 2 9", "attach"),
        ("sender 3 $; send 3 news settled", "attach news"),
    ]);
}

#[test]
fn a_selector_picks_and_a_browser_leaves() {
    let mut rig = Rig::with("");
    rig.check(&[
        ("sender 0 q; send 0 a type=x; send 0 b type=y", "attach ok:0..1"),
        ("receiver 1 q copy; credit 1 9 drain", "attach a b flow(9+0)"),
        ("accept a; reject b; receiver 2 q selector=JMSType='y'; credit 2 9", "attach b"),
        ("receiver 3 q selector=(", "refused unlink(invalid-field)"),
    ]);
    assert_eq!(rig.depth("q"), 2);
}

#[test]
fn detaching_keeps_a_durable_subscription_and_closing_ends_it() {
    check(&[
        (
            "sender 0 t topic; receiver 1 t topic durable name=s selector=JMSType='x'; detach 1",
            "attach attach detach",
        ),
        ("send 0 a type=x; send 0 b", "ok:0..1"),
        ("receiver 1 ? name=s; credit 1 9", "attach a"),
        (
            "raw> header; open id=a; begin; receiver 0 ? name=s",
            "raw> header open begin refused unlink(resource-locked)",
        ),
        ("unlink 1; receiver 1 ? name=s", "unlink refused unlink(not-found)"),
    ]);
}

#[test]
fn a_shared_subscription_belongs_to_its_container_unless_it_is_global() {
    check(&[
        (
            "b> receiver 0 t shared global name=s|1; receiver 1 t shared name=s|2; credit 0 1; credit 1 9",
            "b> attach attach",
        ),
        (
            "c> receiver 0 t shared global name=s|3; receiver 1 t shared name=s|4; credit 0 1",
            "c> attach attach",
        ),
        ("sender 0 t topic; send 0 x settled", "attach b> x x"),
        ("send 0 y settled", "b> y c> y"),
        ("c> credit 1 9", "c> x y"),
    ]);
}

#[test]
fn a_shared_durable_subscription_changes_or_ends_only_when_unused() {
    let other_terms = "receiver 1 t shared global durable name=s selector=JMSType='x'";
    check(&[
        ("b> receiver 0 t shared global durable name=s|global", "b> attach"),
        ("receiver 0 ? shared global name=s|global; unlink 0", "attach unlink(resource-locked)"),
        (other_terms, "refused unlink(resource-locked)"),
        ("b> detach 0", "b> detach"),
        (&format!("unlink 1; {other_terms}; unlink 1"), "attach unlink"),
        ("receiver 0 ? shared global name=s|global", "refused unlink(not-found)"),
    ]);
}

#[test]
fn a_queue_is_named_with_its_address() {
    check(&[
        (
            "receiver 0 t::all topic; unlink 0; sender 0 t topic; send 0 a",
            "attach unlink attach ok:0",
        ),
        (
            "sender 1 t::all; send 1 b; receiver 2 t::all queue; credit 2 9",
            "attach attach ok:1 a b",
        ),
        ("receiver 3 x::one; credit 3 9; sender 4 x; send 4 c", "attach attach ok:2 c"),
        ("sender 5 t::none topic", "refused unlink(not-found)"),
    ]);
}

#[test]
fn a_delay_holds_a_message_back_also_without_the_schedulers_properties() {
    let mut rig = Rig::changed("", |it| it.has_scheduler = false);
    rig.check(&[(
        "sender 0 q; receiver 1 q; credit 1 9; send 0 soon delay=1; send 0 late delay=9999999",
        "attach attach ok:0..1",
    )]);
    let mut heard = String::new();
    while heard.is_empty() {
        rig.broker.tick();
        heard = rig.settle();
    }
    assert_eq!((&*heard, rig.broker.job_count()), ("soon", 1));
}
