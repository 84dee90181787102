//! Addresses and queues by name. In `define q #a`, `q` is a multicast queue of the address `a`.

use ferrymq_message::RoutingType;

use super::rig::{Rig, destination};
use super::script::{Words, check, check_under, check_with};
use crate::*;

pub fn definition(words: &Words) -> QueueDefinition {
    use QueueAttribute::*;
    let source = destination(words.0[2]);
    let attributes = [
        words.number("max").map(|it| MaxConsumers(Some(it as u32))),
        words.number("ring").map(|it| RingSize(Some(it))),
        words.number("buckets").map(|it| GroupBuckets(Some(it as u32))),
        words.number("wait-for").map(|it| ConsumersBeforeDispatch(it as u32)),
        words.text("key").map(|it| LastValueKey(Some(it.to_owned()))),
        words.has("purging").then_some(PurgesWithoutConsumers(true)),
        words.has("exclusive").then_some(Exclusive(true)),
        words.has("non-destructive").then_some(NonDestructive(true)),
        words.has("disabled").then_some(Enabled(false)),
        words.has("rebalancing").then_some(RebalancesGroups(true)),
        words.has("pausing").then_some(PausesToRebalance(true)),
    ];
    let lifespans = [
        ("transient", Lifespan::UntilRestart),
        ("temporary", Lifespan::Connection),
        ("shared", Lifespan::Consumers),
    ];
    QueueDefinition {
        filter: words.text("where").map(str::to_owned),
        lifespan: lifespans.iter().find(|it| words.has(it.0)).map_or(Lifespan::Durable, |it| it.1),
        is_auto_created: words.has("auto"),
        attributes: attributes.into_iter().flatten().collect(),
        ..QueueDefinition::new(&source.address, words.0[1], source.routing)
    }
}

/// The script's commands about addresses.
pub fn call(client: &mut Client, words: &Words) -> Result<Option<String>, BrokerError> {
    let name = words.0[1];
    match words.0[0] {
        "define" => client.create_queue(definition(words))?,
        "undefine" => client.delete_queue(name)?,
        "declare" => client.create_address(&AddressDefinition {
            name: name.to_owned(),
            is_anycast: words.has("anycast"),
            is_multicast: words.has("multicast"),
            is_auto_created: words.has("auto"),
        })?,
        "configure" => super::configured::configure(client.broker(), &words.0[1..])?,
        "undeclare" => client.delete_address(name)?,
        "address" => {
            let shown = client.broker().address_info(name).map(|it| {
                let types = [(it.definition.is_anycast, "A"), (it.definition.is_multicast, "M")];
                let types: String = types.iter().filter(|it| it.0).map(|it| it.1).collect();
                format!("{types}[{}] unrouted={}", it.queues.join(","), it.unrouted)
            });
            return Ok(Some(shown.unwrap_or("none".into())));
        }
        "queue" => {
            let shown = client.broker().queue_info(name).map(|it| {
                format!("{} {:?} {}", it.definition.address, it.definition.lifespan, it.stats.depth)
            });
            return Ok(Some(shown.unwrap_or("none".into())));
        }
        other => panic!("there is no command '{other}'"),
    }
    Ok(None)
}

pub const SYNC: [(&str, &str); 2] = [("sync ticket=1", ""), ("flush", "done:1")];

#[test]
fn a_send_without_a_type_reaches_both_and_each_queue_has_its_filter() {
    check(&[
        ("define low a where=n<2", ""),
        ("define high a where=n>2", ""),
        ("define odd #a where=n%2=1", ""),
        ("define all #a", ""),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("send @a 0..4", ""),
        ("send a 2", ""),
        ("send #a 5", ""),
        ("send @a::odd 6..8", ""),
        ("send @a::high 8", ""),
        ("send @a 9 delay=5", "ScheduledForBothTypes(\"a\")"),
        ("address a", "AM[low,high,odd,all] unrouted=2"),
        ("consume c1 low named", "c1:0..2"),
        ("consume c2 a::high named", "c2:3 c2:8"),
        ("consume c3 odd named browser where=n>1", "c3:3 c3:5 c3:7"),
        ("consume c4 odd named", "c4:1 c4:3 c4:5 c4:7"),
        ("consume c5 all named", "c5:0..4 c5:5"),
    ]);
}

#[test]
fn names_are_broker_wide_and_cover_what_other_protocols_make() {
    check(&[
        ("send plain 0", ""),
        ("identify my.id x", ""),
        ("subscribe c1 #t durable=news", ""),
        ("queue plain", "plain Durable 1"),
        ("queue my\\.id.news", "t Durable 0"),
        ("define plain #t", "QueueExists(\"plain\")"),
        ("undefine my\\.id.news", "QueueHasConsumers(\"my\\\\.id.news\")"),
        ("undeclare t", "AddressHasQueues(\"t\")"),
        ("unsubscribe c1 seen=0", ""),
        ("undefine my\\.id.news", ""),
        ("undeclare t", ""),
        ("address t", "none"),
        ("subscribe c2 t::plain named", "NoSuchQueue(\"t::plain\")"),
    ]);
}

#[test]
fn each_queue_and_address_lives_as_long_as_it_was_defined_to() {
    check(&[
        ("declare kept anycast", ""),
        ("declare kept multicast auto", ""),
        ("declare passing anycast auto", ""),
        ("define q1 a transient", ""),
        ("b/define q2 #t temporary", ""),
        ("b/define q3 #t shared", ""),
        ("b/define temp temp temporary", ""),
        ("b/define reply #reply temporary where=1=2", ""),
        ("b/define q4 #reply temporary", ""),
        ("b/subscribe c2 q4 named credit=1", ""),
        ("send @reply 0", "c2:0"),
        ("send temp 1", ""),
        ("subscribe c1 q3 named", ""),
        ("b/disconnect", ""),
        ("address temp", "none"),
        ("address reply", "none"),
        ("address t", "M[q3] unrouted=0"),
        ("unsubscribe c1 seen=0", ""),
        ("queue q3", "none"),
        ("queue q1", "a UntilRestart 0"),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("queue q1", "none"),
        ("address passing", "none"),
        ("address kept", "AM[] unrouted=0"),
    ]);
}

#[test]
fn a_queue_on_a_wildcard_gets_what_matches_in_the_configured_syntax() {
    let wildcards = Some(WildcardSyntax { delimiter: ':', single_word: '+', ..Default::default() });
    check_with(
        BrokerSettings { wildcards, ..Default::default() },
        &[
            ("define q #news:#:uk", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("subscribe c1 #news:+ credit=9", ""),
            ("send #news:uk 0", "c1:0"),
            ("send #news:a:b:uk 1", ""),
            ("send #news:a:b 2", ""),
            ("consume c2 q named", "c2:0..2"),
            ("undefine q", "QueueHasConsumers(\"q\")"),
            ("unsubscribe c2 seen=0", ""),
            ("undefine q", ""),
            ("unsubscribe c1 seen=0", ""),
        ],
    );
}

#[test]
fn the_anycast_queues_of_a_wildcard_share_a_copy_of_what_it_matches() {
    check(&[
        ("send news.old 0", ""),
        ("define x news.*", ""),
        ("define y news.*", ""),
        ("send news.old 1", ""),
        ("send news.new 2", ""),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("send news.new 3", ""),
        ("send #news.new 4", ""),
        ("send news.new.more 5", ""),
        ("consume c1 x named", "c1:1 c1:3"),
        ("consume c2 y named", "c2:2"),
        ("consume c3 news.new", "c3:2..4"),
        ("disconnect", ""),
        ("undefine x", ""),
        ("undefine y", ""),
        ("send news.new 6", ""),
        ("address news.*", "none"),
    ]);
}

#[test]
fn a_queue_is_not_deleted_as_unused_while_a_send_to_it_is_on_its_way() {
    let automation = Automation { deletes_queues: true, ..Default::default() };
    check_under(
        Policy { automation, ..Default::default() },
        &[
            ("define q #t auto", ""),
            ("consume c1 q named", ""),
            ("unsubscribe c1 seen=0", ""),
            ("begin x", ""),
            ("send @t::q 0 in=x", ""),
            ("tick 10000", ""),
            ("commit x", ""),
            ("consume c2 q named", "c2:0"),
            ("unsubscribe c2 seen=0", ""),
            ("tick 20000", ""),
            ("queue q", "none"),
        ],
    );
}

#[test]
fn an_address_that_has_never_had_a_queue_may_be_spared() {
    let automation = Automation {
        deletes_addresses: true,
        deletes_unused_addresses: false,
        ..Default::default()
    };
    check_under(
        Policy { automation, ..Default::default() },
        &[
            ("declare new anycast auto", ""),
            ("declare used multicast auto", ""),
            ("subscribe c1 #used", ""),
            ("disconnect", ""),
            ("tick 10000", ""),
            ("tick 20000", ""),
            ("address new", "A[] unrouted=0"),
            ("address used", "none"),
        ],
    );
}

#[test]
fn nothing_is_created_that_the_policy_forbids() {
    let automation =
        Automation { creates_addresses: false, creates_queues: false, ..Default::default() };
    check_under(
        Policy { automation, ..Default::default() },
        &[
            ("declare ActiveMQ.DLQ anycast", ""),
            ("define ActiveMQ.DLQ ActiveMQ.DLQ", ""),
            ("send a 0", "NoSuchAddress(\"a\")"),
            ("subscribe c1 #a,b", "NoSuchAddress(\"a\")"),
            ("define q a", "NoSuchAddress(\"a\")"),
            ("declare a anycast", ""),
            ("send a 0", "NoSuchQueue(\"a\")"),
            ("send @a::q 0", "NoSuchQueue(\"a::q\")"),
            ("define q #a", "WrongRoutingType(Destination { address: \"a\", routing: Multicast })"),
            ("define q a", ""),
            ("send a 0", ""),
            ("consume c1 q named", "c1:0"),
        ],
    );
}

#[test]
fn what_was_created_by_use_goes_once_it_has_been_used_and_is_empty() {
    let automation =
        Automation { deletes_queues: true, deletes_addresses: true, ..Default::default() };
    check_under(
        Policy { automation, ..Default::default() },
        &[
            ("define fresh fresh auto", ""),
            ("define defined defined", ""),
            ("declare t multicast auto", ""),
            ("send full 0", ""),
            ("send #t 1", ""),
            ("subscribe c1 full", ""),
            ("subscribe c2 empty", ""),
            ("subscribe c3 defined", ""),
            ("disconnect", ""),
            ("tick 10000", ""),
            ("tick 20000", ""),
            ("address empty", "none"),
            ("address t", "none"),
            ("queue fresh", "fresh Durable 0"),
            ("queue defined", "defined Durable 0"),
            ("queue full", "full Durable 1"),
        ],
    );
}

#[test]
fn the_configuration_creates_its_queues_once() {
    let ring = |address, name, routing| QueueDefinition {
        attributes: vec![QueueAttribute::RingSize(Some(1))],
        ..QueueDefinition::new(address, name, routing)
    };
    let queues = vec![ring("a", "x", RoutingType::Anycast), ring("a", "y", RoutingType::Multicast)];
    check_with(
        BrokerSettings { queues, ..Default::default() },
        &[
            ("send @a 0..3", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("address a", "AM[x,y] unrouted=0"),
            ("consume c1 x named", "c1:2"),
            ("consume c2 y named", "c2:2"),
        ],
    );
}

#[test]
fn dead_expired_and_unrouted_messages_go_to_their_addresses() {
    let address = |name: &str| DeadLetterTarget::Address { name: name.into(), own_queues: None };
    let policy = Policy {
        dead_letters: DeadLetterPolicy { target: address("dead"), ..Default::default() },
        expired_target: Some(address("old")),
        time_to_live: Some(TimeToLive::DefaultMs(100)),
        expiry_period_ms: 1,
        unrouted: Unrouted::DeadLettered,
        ..Default::default()
    };
    check_under(
        policy,
        &[
            ("define q a", ""),
            ("define kept dead", ""),
            ("send a 0..2", ""),
            ("send a 2 ttl=900", ""),
            ("send #nobody 3 ttl=900", ""),
            ("subscribe c1 q named credit=1", "c1:0"),
            ("reject c1 0", ""),
            ("tick 200", ""),
            ("flush", ""),
            ("consume c2 kept named", "c2:3(nobody,nobody) c2:0"),
            ("consume c3 old", "c3:1"),
            ("queue q", "a Durable 1"),
        ],
    );
}

#[test]
fn a_duplicate_id_is_remembered_by_its_address_through_a_crash() {
    check(&[
        ("send a 0..2 id=x ticket=1", ""),
        ("flush", "done:1 done:1"),
        ("send b 2 id=x", ""),
        ("begin t", ""),
        ("send a 3 id=y in=t", ""),
        ("commit t", ""),
        ("send a 4..6 id=z delay=10", ""),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("send a 6 id=y", ""),
        ("send a 7 id=z", ""),
        ("begin t", ""),
        ("send a 8 in=t", ""),
        ("send a 9 id=x in=t", ""),
        ("commit t", "DuplicateId(\"a\")"),
        ("tick 10", ""),
        ("flush", ""),
        ("consume c1 a", "c1:0 c1:3..5"),
        ("consume c2 b", "c2:2"),
    ]);
}

#[test]
fn an_address_forgets_its_oldest_duplicate_id_first() {
    check_under(
        Policy { duplicate_id_count: Some(2), ..Default::default() },
        &[
            ("send a 0..3", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("send a 1..3", ""),
            ("send a 0", ""),
            ("send a 2", ""),
            ("consume c1 a", "c1:0..3 c1:0"),
        ],
    );
}

#[test]
fn a_protocol_without_named_queues_still_reaches_them() {
    let addresses = vec![AddressDefinition { name: "a".into(), ..Default::default() }];
    check_with(
        BrokerSettings { addresses, ..Default::default() },
        &[
            ("define work a", ""),
            ("define me.news #t", ""),
            ("define audit #t", ""),
            ("identify me x", ""),
            ("send a 0", ""),
            ("send #t 1..3", ""),
            ("consume c1 work", "c1:0"),
            ("consume c2 #t durable=news", "c2:1..3"),
            ("consume c3 #t shared=t::audit lasting where=n=2", "c3:2"),
            ("consume c4 audit", "c4:1"),
            ("unsubscribe c2 seen=0", ""),
            ("delete-durable news", ""),
            ("address t", "M[audit] unrouted=0"),
        ],
    );
}

#[test]
fn a_send_that_is_not_to_be_synced_is_confirmed_at_once() {
    let settings = BrokerSettings { syncs_sends: false, ..Default::default() };
    check_with(settings, &[("send a 0 ticket=1", "done:1")]);
}

#[test]
fn a_full_name_does_not_pass_by_the_filter_of_the_addresses_own_queue() {
    check(&[
        ("define a a where=n>0", ""),
        ("define other a", ""),
        ("send @a::a 0..3", ""),
        ("consume c1 a", "c1:1..3"),
        ("address a", "A[a,other] unrouted=1"),
    ]);
}

#[test]
fn an_untyped_name_is_read_by_its_address() {
    let topic = AddressDefinition { name: "t".into(), is_multicast: true, ..Default::default() };
    let queues = vec![QueueDefinition::new("a", "work", RoutingType::Anycast)];
    let settings = BrokerSettings { addresses: vec![topic], queues, ..Default::default() };
    let broker = Rig::start_with(Default::default(), settings).broker;
    let routings = ["t", "a", "new"].map(|name| broker.implied_routing(name));
    assert_eq!(routings, [RoutingType::Multicast, RoutingType::Anycast, RoutingType::Anycast]);
    assert_eq!(broker.stand_in_queue("a").as_deref(), Some("a::work"));
}

#[test]
fn an_untyped_send_goes_where_a_consumer_of_its_name_looks() {
    let queues = vec![QueueDefinition::new("a", "work", RoutingType::Anycast)];
    let addresses = vec![AddressDefinition { name: "a".into(), ..Default::default() }];
    check_with(
        BrokerSettings { addresses, queues, ..Default::default() },
        &[
            ("send @jobs 0", ""),
            ("send @work 1", ""),
            ("consume c1 jobs", "c1:0"),
            ("consume c2 work", "c2:1"),
        ],
    );
}

#[test]
fn a_restart_gives_an_address_with_a_transient_queue_no_other() {
    let work = QueueDefinition::new("a", "work", RoutingType::Anycast);
    let queues = vec![QueueDefinition { lifespan: Lifespan::UntilRestart, ..work }];
    check_with(
        BrokerSettings { queues, ..Default::default() },
        &[
            ("send a 0", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("send a 1..5", ""),
            ("consume c1 work named", "c1:1..5"),
        ],
    );
}

#[test]
fn a_consumer_cannot_add_an_addresses_own_queue_against_the_policy() {
    let automation = Automation { creates_queues: false, ..Default::default() };
    check_under(
        Policy { automation, ..Default::default() },
        &[
            ("define work a", ""),
            ("subscribe c1 a", "NoSuchQueue(\"a\")"),
            ("address a", "A[work] unrouted=0"),
        ],
    );
}

#[test]
fn the_brokers_own_topics_need_no_leave() {
    let automation = Automation { creates_addresses: false, ..Default::default() };
    let steps =
        [("subscribe c1 #activemq.notifications", ""), ("subscribe c2 #t", "NoSuchAddress(\"t\")")];
    check_under(Policy { automation, ..Default::default() }, &steps);
}

#[test]
fn a_subscription_does_not_hide_the_queue_that_has_its_name() {
    check(&[
        ("send orders.eu 0", ""),
        ("identify orders x", ""),
        ("subscribe c1 #t durable=eu", ""),
        ("queue orders.eu", "orders.eu Durable 1"),
        ("queue t::orders.eu", "t Durable 0"),
    ]);
}
