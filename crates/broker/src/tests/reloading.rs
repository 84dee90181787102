//! New settings for a broker that has messages, consumers and producers.

use ferrymq_message::RoutingType;
use ferrymq_store::disk::SimulatedDisk;

use super::addresses::{SYNC, definition};
use super::rig::{self, Disks, Rig, destination};
use super::routing::composites;
use super::script::{LIMIT_BYTES, Words, check_across, play};
use crate::*;

fn under(change: impl FnOnce(&mut Policy)) -> BrokerSettings {
    let mut policy = Policy::default();
    change(&mut policy);
    let policies = vec![PolicyRule { scope: Scope::Everything, policy }];
    BrokerSettings { policies, memory_limit_bytes: LIMIT_BYTES, ..Default::default() }
}

/// Each is written like the script's `define`.
fn defining(queues: &[&str]) -> BrokerSettings {
    let read = |text: &&str| definition(&Words([""].into_iter().chain(text.split(' ')).collect()));
    BrokerSettings { queues: queues.iter().map(read).collect(), ..Default::default() }
}

#[track_caller]
fn check_from_defaults(settings: BrokerSettings, steps: &[(&str, &str)]) {
    check_across(&[BrokerSettings::default(), settings], steps);
}

#[test]
fn a_limit_holds_a_producer_back_until_it_is_raised_or_its_patience_ends() {
    let limited = |count| under(|it| it.max_messages = Some(count));
    let failing = BrokerSettings { when_full: WhenFull::Fail { after_ms: 0 }, ..limited(4) };
    check_across(
        &[BrokerSettings::default(), limited(2), limited(4), failing],
        &[
            ("send q 0..3", ""),
            ("reload 1", ""),
            ("send q 3", "full:3"),
            ("reload 2", "room room"),
            ("send q 3..5", "full:4"),
            ("reload 3", "room room"),
            ("send q 4", "full:4(0ns)"),
        ],
    );
}

#[test]
fn a_new_limit_on_size_counts_the_backlog_from_before_the_start() {
    check_from_defaults(
        under(|it| it.max_size_bytes = Some(3000)),
        &[
            ("send q 0..5", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("reload 1", ""),
            ("send q 5", "full:5"),
        ],
    );
}

#[test]
fn a_message_in_flight_meets_the_new_limit_on_deliveries_and_the_new_dead_letter_queue() {
    let settings = under(|it| {
        it.max_delivery_attempts = Some(1);
        it.dead_letters.target = DeadLetterTarget::Shared(destination("dead"));
    });
    check_from_defaults(
        settings,
        &[
            ("send q 0", ""),
            ("subscribe c1 q credit=1", "c1:0"),
            ("reload 1", ""),
            ("release c1 0 counted", ""),
            ("flush", ""),
            ("stats dead", "depth=1 enqueued=1 accepted=0 expired=0 rejected=0"),
        ],
    );
}

#[test]
fn expiry_and_the_time_to_live_follow_the_policy() {
    let expiring = under(|it| it.time_to_live = Some(TimeToLive::DefaultMs(50)));
    check_across(
        &[under(|it| it.expiry_period_ms = 0), expiring],
        &[
            ("send q 0 ttl=10", ""),
            ("tick 20", ""),
            ("stats q", "depth=1 enqueued=1 accepted=0 expired=0 rejected=0"),
            ("reload 1", ""),
            ("send q 1", ""),
            ("stats q", "depth=1 enqueued=2 accepted=0 expired=1 rejected=0"),
            ("tick 40000", ""),
            ("stats q", "depth=0 enqueued=2 accepted=0 expired=2 rejected=0"),
        ],
    );
}

#[test]
fn present_consumers_are_ranked_again_and_a_wait_for_more_of_them_ends() {
    let exclusive = under(|it| it.are_all_consumers_exclusive = true);
    check_across(
        &[under(|it| it.consumers_before_dispatch = 3), exclusive, BrokerSettings::default()],
        &[
            ("subscribe c1 q credit=2", ""),
            ("subscribe c2 q credit=2", ""),
            ("send q 0..4", ""),
            ("reload 1", "c1:0..2"),
            ("reload 2", "c2:2..4"),
        ],
    );
}

#[test]
fn a_present_consumer_is_found_to_be_slow() {
    let policy = SlowConsumerPolicy {
        slowness: Slowness::Silence { limit_ms: 100, spares_idle: true },
        check_period_ms: 100,
        max_duration_ms: None,
        max_count: Some(1),
        closes_connection: false,
    };
    check_from_defaults(
        under(|it| it.slow_consumers = Some(policy)),
        &[
            ("send q 0", ""),
            ("subscribe c1 q credit=1", "c1:0"),
            ("reload 1", ""),
            ("tick 200", "too-slow:c1"),
        ],
    );
}

#[test]
fn a_topic_starts_and_stops_keeping_a_history() {
    check_from_defaults(
        under(|it| it.history = HistoryLimit::Messages(2)),
        &[
            ("send #t 0", ""),
            ("reload 1", ""),
            ("send #t 1..4", ""),
            ("subscribe c1 #t retroactive credit=9", "c1:2..4"),
            ("reload 0", ""),
            ("subscribe c2 #t retroactive credit=9", ""),
        ],
    );
}

#[test]
fn priority_order_waits_until_the_queue_is_empty() {
    check_from_defaults(
        under(|it| it.is_prioritized = true),
        &[
            ("send q 0 priority=9", ""),
            ("reload 1", "warning:q"),
            ("tick 100", ""),
            ("send q 1 priority=9", ""),
            ("consume c1 q", "c1:0..2"),
            ("unsubscribe c1 seen=2", ""),
            ("tick 200", ""),
            ("send q 2", ""),
            ("send q 3 priority=9", ""),
            ("consume c2 q", "c2:3 c2:2"),
        ],
    );
}

#[test]
fn a_last_value_key_drops_nothing_of_a_backlog() {
    check_from_defaults(
        under(|it| it.kind.last_value_key = Some("last_digit".into())),
        &[
            ("send full 1", ""),
            ("send full 11", ""),
            ("subscribe c0 empty", ""),
            ("reload 1", "warning:full"),
            ("send empty 1", ""),
            ("send empty 11", ""),
            ("consume c1 full", "c1:1 c1:11"),
            ("consume c2 empty", "c2:11"),
        ],
    );
}

#[test]
fn a_pending_limit_waits_for_a_subscriber_whose_backlog_is_on_disk() {
    let settings = vec![under(|_| {}), under(|it| it.pending_limit = PendingLimit::Messages(1))];
    play(
        Rig::start_on(SimulatedDisk::default(), settings[0].clone(), Disks::with_spool()),
        settings,
        &[
            ("subscribe c1 #deep", ""),
            ("subscribe c2 #shallow", ""),
            ("send #deep 0..300 transient", ""),
            ("send #shallow 0..3 transient", ""),
            ("reload 1", "warning:deep"),
            ("grant c2 9", "c2:2"),
            ("grant c1 1", "c1:0"),
        ],
    );
}

#[test]
fn new_queues_are_created_changed_ones_keep_their_messages_and_removed_ones_stay() {
    let mut changed = defining(&["picky #a where=n>5", "new #a", "moved b"]);
    changed.destinations.push(destination("plain"));
    check_across(
        &[defining(&["picky #a where=n<5", "old #a", "moved a"]), changed],
        &[
            ("send #a 4..7", ""),
            ("reload 1", "warning:moved"),
            ("exists plain", "true"),
            ("send #a 4..7", ""),
            // It would stop the next start.
            ("undefine moved", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("consume c1 picky named", "c1:4 c1:6"),
            ("consume c2 new named", "c2:4..7"),
            ("consume c3 old named", "c3:4..7 c3:4..7"),
        ],
    );
}

#[test]
fn a_queue_that_a_client_made_takes_on_a_definition_and_keeps_its_own_attributes() {
    check_from_defaults(
        defining(&["q q where=n>0", "implied implied where=n>0"]),
        &[
            ("define q q ring=2", ""),
            ("send implied 0", ""),
            ("reload 1", ""),
            ("send q 1..4", ""),
            ("send q 0", ""),
            ("send implied 0..2", ""),
            ("consume c1 q", "c1:2..4"),
            ("consume c2 implied", "c2:0..2"),
        ],
    );
}

#[test]
fn routes_that_were_looked_up_before_follow_the_new_rules_and_policies() {
    let rig = Rig::start_with(SimulatedDisk::default(), defining(&["q #a"]));
    let mut client = rig.broker.connect("producer".into());
    let routes = [client.route(&destination("in")), client.address_route("a::q", None)];
    let routing = composites(&[("in", &["out"])]).routing;
    let expiring = under(|it| it.time_to_live = Some(TimeToLive::DefaultMs(60_000)));
    rig.broker.reload(&BrokerSettings { routing, ..expiring }).unwrap();
    for (route, queue) in routes.into_iter().zip(["out", "q"]) {
        client.send(Outgoing::new(route.unwrap(), rig::message(0, true, 100)), None).unwrap();
        let consumer = client.subscribe(Source::Queue(queue.into()), Default::default()).unwrap();
        client.grant(consumer, rig::credit(1));
        let notices = rig::notices(&mut client);
        assert!(
            matches!(&notices[..], [Notice::Delivery(it)] if it.expires_at.is_some()),
            "{queue}"
        );
    }
}

#[test]
fn a_virtual_topic_binds_and_unbinds_the_queues_that_exist() {
    let rule = VirtualTopic { topics: "T.>".into(), renames: false, ..Default::default() };
    let routing = vec![RoutingRule::VirtualTopic(rule)];
    check_from_defaults(
        BrokerSettings { routing, ..Default::default() },
        &[
            ("subscribe c1 Consumer.A.T.x credit=9", ""),
            ("subscribe c2 Consumer.A.VirtualTopic.x credit=9", ""),
            ("reload 1", ""),
            ("send #T.x 0", "c1:0"),
            ("send #VirtualTopic.x 1", ""),
            ("reload 0", ""),
            ("send #T.x 2", ""),
            ("send #VirtualTopic.x 3", "c2:3(VirtualTopic.x,copy)"),
        ],
    );
}

#[test]
fn a_transaction_goes_by_the_rules_of_its_commit_unless_it_was_prepared() {
    let routing = DivertRouting::Only(RoutingType::Anycast);
    let divert = Divert {
        address: "in".into(),
        to: vec!["out".into()],
        routing_name: None,
        filter: None,
        is_exclusive: true,
        routing,
    };
    check_from_defaults(
        BrokerSettings { routing: vec![RoutingRule::Divert(divert)], ..Default::default() },
        &[
            ("join x", ""),
            ("send in 0 in=x", ""),
            ("end x", ""),
            ("prepare x", "Commit"),
            ("begin t", ""),
            ("send in 1 in=t", ""),
            ("reload 1", ""),
            ("commit t", ""),
            ("commit-branch x", ""),
            ("flush", ""),
            ("consume c1 in", "c1:0"),
            ("stats out", "depth=1 enqueued=1 accepted=0 expired=0 rejected=0"),
        ],
    );
}

#[test]
fn the_redelivery_plugin_starts_at_once() {
    let rules = vec![(Scope::Everything, RedeliveryPolicy::default())];
    let plugin = PluginSettings::Redelivery(RedeliverySettings { rules, ..Default::default() });
    let rig = Rig::start(SimulatedDisk::default(), LIMIT_BYTES);
    let mut client = rig.broker.connect("producer".into());
    let route = client.route(&destination("q")).unwrap();
    client.send(Outgoing::new(route, rig::message(0, true, 100)), None).unwrap();
    rig.broker.reload(&BrokerSettings { plugins: vec![plugin], ..Default::default() }).unwrap();
    rig::receive_all(&rig.broker, &destination("q"), &Outcome::Dead { cause: "poison".into() });
    rig.broker.flush();
    assert_eq!(rig.broker.job_count(), 1);
}

#[test]
fn what_needs_a_restart_is_named_each_time_and_left_as_it_is() {
    let rig = Rig::start(SimulatedDisk::default(), LIMIT_BYTES);
    let wanted = BrokerSettings {
        name: "other".into(),
        wildcards: Some(WildcardSyntax { delimiter: '/', ..Default::default() }),
        queues: defining(&["q #a/#"]).queues,
        plugins: vec![PluginSettings::Statistics],
        ..under(|it| it.spools = false)
    };
    let waiting = ["the broker's name", "the wildcard syntax", "queues", "the statistics plugin"];
    for applied in [&["policies"][..], &[]] {
        let differences = rig.broker.reload(&wanted).unwrap();
        assert_eq!(differences.applied, applied);
        assert_eq!(differences.need_restart, waiting);
    }
    assert_eq!((rig.broker.name(), rig.broker.queue_names().len()), ("localhost", 0));
    assert_eq!(rig.broker.reload_counts(), ReloadCounts { succeeded: 2, failed: 0 });
}
