//! Each cause that `why` can give, provoked. An answer lists the findings as `CAUSE:MESSAGES`, with
//! `!` for one that is stuck, `~` for one that waits, and `+` for "at least".

use ferrymq_store::{JournalSettings, SyncPolicy};

use super::rig::{self, Disks, Rig, credit, destination};
use super::script::{LIMIT_BYTES, Words, check, check_on, check_under, check_with};
use super::{addresses::SYNC, clock};
use crate::*;

/// The script's commands about this. `why q says=TEXT` also looks for that, with `_` for a space.
pub fn call(broker: &Broker, words: &Words) -> Result<Option<String>, BrokerError> {
    let health = broker.health(&broker.queue_info(words.0[1]).unwrap());
    if words.0[0] == "oldest" {
        assert_eq!(broker.oldest_at(), health.oldest_at);
        return Ok(Some(health.oldest_at.map_or("none".into(), |it| it.unix_ms().to_string())));
    }
    let Diagnosis { is_stuck, findings, .. } = broker.why(words.0[1])?;
    assert_eq!(health.stuck, findings.first().map(|it| it.cause).filter(|_| is_stuck), "its row");
    let prose = String::from_iter(findings.iter().map(|it| format!("{} {}\n", it.what, it.fix)));
    for text in words.0.iter().filter_map(|it| it.strip_prefix("says=")) {
        assert!(prose.replace(' ', "_").contains(text), "no {text} in: {prose}");
    }
    let shown = findings.iter().map(|it| {
        let mark = ["!", "~", ""][it.severity as usize];
        let more = if it.what.starts_with("At least") { "+" } else { "" };
        format!("{mark}{}:{}{more}", it.cause.name(), it.messages)
    });
    Ok(Some(Vec::from_iter(shown).join(" ")))
}

#[test]
fn every_cause_is_provoked_here_and_is_in_the_manual() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/stuck.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    for name in Hindrance::ALL.iter().map(|it| it.name()) {
        assert!(include_str!("why.rs").contains(&format!("{name}:")), "provoke {name}");
        assert!(manual.contains(&format!("`{name}`")), "describe {name}");
    }
}

#[test]
fn a_busy_queue_is_not_stuck_however_deep_or_slow() {
    check(&[
        ("subscribe c1 q credit=1", ""),
        ("why q", ""),
        ("tick 100000", ""),
        ("send q 0..5", "c1:0"),
        ("why q", "consumers_busy:4"),
        ("tick 125000", ""),
        ("accept c1 0", ""),
        ("grant c1 2", "c1:1"),
        // It has shown that it takes 25 s over a message, and comes back.
        ("tick 185000", ""),
        ("why q", "~consumer_holds_prefetch:1"),
        ("tick 200000", ""),
        ("why q says=The_queue_has_3_more", "!consumer_holds_prefetch:1"),
    ]);
}

#[test]
fn no_consumer_is_stuck_unless_one_has_just_left() {
    check(&[
        ("send q 0..3", ""),
        ("subscribe c0 #q", ""),
        ("why q says=3_messages_wait says=topic_of_the_same_name", "!no_consumer:3"),
        ("subscribe c1 q", ""),
        ("unsubscribe c1 seen=0", ""),
        ("why q", "~no_consumer:3"),
        ("tick 30000", ""),
        ("why q says=for_30_seconds", "!no_consumer:3"),
    ]);
}

#[test]
fn dead_letters_and_offline_subscribers_are_expected_to_wait() {
    check(&[
        ("identify me 1", ""),
        ("subscribe c1 #t durable=news credit=1", ""),
        ("send #t 0..3", "c1:0"),
        ("reject c1 0", ""),
        ("flush", ""),
        ("unsubscribe c1 seen=1", ""),
        ("why me.news says=`me:news`", "~offline_subscriber:2"),
        ("tick 3600000", ""),
        ("why me.news", "!offline_subscriber:2"),
        ("why ActiveMQ.DLQ says=queue_retry_ActiveMQ.DLQ", "dead_letters:1"),
        ("delete-durable news", ""),
    ]);
}

#[test]
fn a_consumer_that_sits_on_its_prefetch_is_named_though_others_are_idle() {
    check(&[
        ("identify till-7 1", ""),
        ("subscribe c1 q credit=9", ""),
        ("send q 0..2", "c1:0..2"),
        ("b/subscribe c2 q credit=9", ""),
        ("why q", ""),
        ("tick 30000", ""),
        ("why q says=`till-7`_from_a says=prefetch_of_9", "!consumer_holds_prefetch:2"),
    ]);
}

#[test]
fn a_consumer_without_credit_matters_only_if_no_other_takes_the_messages() {
    check(&[
        ("subscribe c1 q", ""),
        ("send q 0..3", ""),
        ("tick 30000", ""),
        ("why q says=started_its_connection", "!no_credit:3"),
        ("subscribe c2 q credit=1", "c2:0"),
        ("why q", "consumers_busy:2"),
    ]);
}

#[test]
fn a_consumer_of_higher_priority_that_reads_nothing_holds_up_the_others() {
    check(&[
        ("subscribe c1 q priority=5", ""),
        ("grant c1 9 bytes=0", ""),
        ("subscribe c2 q credit=9", ""),
        ("send q 0..3", ""),
        ("tick 30000", ""),
        ("why q says=its_socket", "!no_credit:3"),
    ]);
}

#[test]
fn selectors_that_match_nothing_in_memory_or_on_disk() {
    check(&[
        ("send q 0..50", ""),
        ("subscribe c1 q where=n>99 credit=9", ""),
        ("why q says=selects_`n>99`", "!no_matching_selector:50"),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("subscribe c1 q where=n>99 credit=1", ""),
        ("flush", ""),
        ("why q", "!no_matching_selector:50"),
    ]);
}

#[test]
fn a_reply_may_come_before_the_consumer_that_selects_it() {
    check(&[
        ("subscribe c1 q where=n<9 credit=9", ""),
        ("send q 0", "c1:0"),
        ("accept c1 0", ""),
        ("send q 1800000000000", ""),
        ("why q", "~no_matching_selector:1"),
        ("tick 30000", ""),
        ("why q", "!no_matching_selector:1"),
    ]);
}

#[test]
fn a_stalled_owner_of_a_group_or_of_the_queue() {
    check(&[
        ("subscribe c1 q credit=1", ""),
        ("send q 0..4 group=g", "c1:0!"),
        ("subscribe c2 q credit=9", ""),
        ("subscribe c3 r credit=1 exclusive", ""),
        ("subscribe c4 r credit=9", ""),
        ("send r 0..4", "c3:0"),
        ("why q", "consumers_busy:3"),
        ("tick 30000", ""),
        ("why q", "!stalled_group:3"),
        ("why r", "!stalled_exclusive:4"),
    ]);
}

#[test]
fn messages_that_every_consumer_has_refused() {
    clock::set(0);
    let rig = Rig::start(Default::default(), LIMIT_BYTES);
    let mut client = rig.broker.connect("a".into());
    let route = client.route(&destination("q")).unwrap();
    client.send(Outgoing::new(route.clone(), rig::message(0, true, 99)), None).unwrap();
    let consumer = client.subscribe(Source::Route(route), Default::default()).unwrap();
    client.grant(consumer, credit(9));
    client.settle(consumer, 0..1, &Outcome::Refused { counted: false });
    let answer = call(&rig.broker, &Words(vec!["why", "q"])).unwrap();
    assert_eq!(answer.unwrap(), "!refused_by_consumers:1");
}

#[test]
fn a_pause_stops_delivery() {
    clock::set(0);
    let rig = Rig::start(Default::default(), LIMIT_BYTES);
    rig.broker
        .connect("a".into())
        .create_queue(super::addresses::definition(&Words(vec!["", "q", "q"])))
        .unwrap();
    rig.broker.pause_queue("q", false).unwrap();
    let steps = [
        ("why q", "paused:0"),
        ("subscribe c1 q credit=9", ""),
        ("send q 0 ttl=5", ""),
        ("why q says=`ferrymq_queue_resume_q`", "!paused:1"),
        ("purge q", ""),
    ];
    check_on(rig, &steps);
}

#[test]
fn dispatch_waits_for_more_consumers() {
    let policy = Policy {
        consumers_before_dispatch: 2,
        time_before_dispatch_ms: 90_000,
        ..Policy::default()
    };
    let steps = [
        ("send q 0", ""),
        ("subscribe c1 q credit=1", ""),
        ("why q says=once_2_consumers says=in_90_seconds", "~awaiting_consumers:1"),
        ("tick 30000", ""),
        ("why q", "!awaiting_consumers:1"),
        ("tick 90000", "c1:0"),
        ("accept c1 0", ""),
    ];
    check_under(policy, &steps);
}

#[test]
fn dispatch_waits_to_rebalance_for_a_commit_and_for_a_purge() {
    check(&[
        ("define r r rebalancing pausing", ""),
        ("subscribe c1 r credit=1", ""),
        ("send r 0..2", "c1:0"),
        ("subscribe c2 r credit=1", ""),
        ("why r", "~rebalancing:1"),
        ("begin t", ""),
        ("send q 0..9 in=t", ""),
        ("commit t", ""),
        ("why q", "!no_consumer:9 ~awaiting_store:0"),
        ("flush", ""),
        ("crash", ""),
        ("purge q", ""),
        ("why q", "~purging:9"),
        ("flush", ""),
        ("why q", ""),
    ]);
}

#[test]
fn messages_that_come_later_or_again() {
    check(&[
        ("send q 0 delay=5000", ""),
        ("why q", "~scheduled:1"),
        ("flush", ""),
        ("tick 5000", ""),
    ]);
    let redelivery = RedeliveryPolicy { first_delay_ms: 9000, ..RedeliveryPolicy::default() };
    let steps = [
        ("subscribe c1 q credit=1", ""),
        ("send q 0", "c1:0"),
        ("release c1 0 counted", ""),
        ("why q says=due_in_9_seconds", "~redelivery_delay:1"),
        ("tick 9000", ""),
    ];
    check_under(Policy { redelivery: Some(redelivery), ..Policy::default() }, &steps);
    let again = (0..12).map(|it| (format!("release c1 {it} counted"), format!("c1:0*{}", it + 1)));
    let again = Vec::from_iter(again);
    let mut steps = vec![("subscribe c1 q credit=99", ""), ("send q 0", "c1:0")];
    steps.extend(again.iter().map(|(step, answer)| (&**step, &**answer)));
    check(&[&steps[..], &[("why q", "~redelivered_again:1")]].concat());
}

#[test]
fn an_open_transaction_holds_what_it_has_consumed_and_sent() {
    check(&[
        ("identify me 1", ""),
        ("subscribe c1 q credit=9", ""),
        ("send q 0..2", "c1:0..2"),
        ("begin t", ""),
        ("accept c1 0..2 in=t", ""),
        ("send q 2..5 in=t", ""),
        ("why q", ""),
        ("tick 30000", ""),
        ("why q says=an_open_transaction", "!held_by_transaction:2 ~uncommitted_sends:3"),
        ("requeue t", "c1:0..2*1"),
        ("why q", ""),
    ]);
}

#[test]
fn a_prepared_transaction_holds_them_across_a_restart() {
    check(&[
        ("subscribe c1 q credit=1", ""),
        ("send q 0", "c1:0"),
        ("join x", ""),
        ("accept c1 0 in=x", ""),
        ("send q 1..3 in=x", ""),
        ("tick 1000", ""),
        ("why q says=the_open_XA", "~held_by_transaction:1 ~uncommitted_sends:2"),
        ("prepare x", "Commit"),
        ("why q says=the_prepared_XA", "~held_by_transaction:1 ~uncommitted_sends:2"),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("tick 31000", ""),
        ("why q says=transaction_commit", "!held_by_transaction:1 ~uncommitted_sends:2"),
        ("commit-branch x", ""),
        ("sync ticket=2", ""),
        ("flush", "done:2"),
        ("why q", "!no_consumer:2"),
    ]);
}

#[test]
fn a_blocked_producer_is_named_with_its_limit_until_it_sends_or_leaves() {
    let steps = [
        ("define slow #t", ""),
        ("define quick #t where=n>9", ""),
        ("send #t 0..2", ""),
        ("why slow", "!no_consumer:2 full:0"),
        ("b/send #t 2", "full:2"),
        ("why slow says=2_messages says=max_size_messages", "!no_consumer:2 ~producers_blocked:0"),
        ("tick 30000", ""),
        ("why quick says=queue_`slow` says=30_seconds", "!producers_blocked:0 filtered:0"),
        ("b/disconnect", ""),
        ("why quick", "filtered:0"),
        ("undefine slow", ""),
    ];
    check_under(Policy { max_messages: Some(2), ..Policy::default() }, &steps);
}

#[test]
fn each_limit_is_named_as_the_configuration_spells_it() {
    let blocked = |settings: BrokerSettings, disks: Disks, dialect, is_durable| {
        let settings = BrokerSettings { memory_limit_bytes: LIMIT_BYTES, ..settings };
        let rig = Rig::start_on(Default::default(), settings, disks);
        rig.broker.plugins.premises.lock().dialect = dialect;
        let mut client = rig.broker.connect("a".into());
        let route = client.route(&destination("q")).unwrap();
        let _elsewhere =
            (dialect == Dialect::Native).then(|| rig.broker.memory.charge(LIMIT_BYTES));
        (0..1000).find_map(|number| {
            let outgoing = Outgoing::new(route.clone(), rig::message(number, is_durable, 20_000));
            if client.has_room(&outgoing).unwrap() {
                client.send(outgoing, None).unwrap();
            }
            let findings = rig.broker.why("q").unwrap().findings;
            client.flush();
            rig::notices(&mut client);
            rig.broker.probe_store(|| {});
            rig.maintain();
            findings.into_iter().find(|it| it.cause == Hindrance::ProducersBlocked).map(|it| it.fix)
        })
    };
    let under = |policy| {
        let policies = vec![PolicyRule { scope: Scope::Everything, policy }];
        BrokerSettings { policies, ..Default::default() }
    };
    let plain = || Disks { journal: rig::small_segments(), spool: None };
    let small = || JournalSettings { limit_bytes: Some(512 << 10), ..rig::small_segments() };
    let unpaged = under(Policy { spools: false, ..Policy::default() });
    let (classic, artemis) = (Dialect::Classic, Dialect::Artemis);
    for (setting, settings, disks, dialect, is_durable) in [
        ("`limit` under `[memory]`", Default::default(), plain(), Dialect::Native, true),
        ("`memoryLimit`", Default::default(), plain(), classic, false),
        (
            "`<storeUsage>`",
            Default::default(),
            Disks { journal: small(), ..plain() },
            classic,
            true,
        ),
        (
            "`<tempUsage>`",
            Default::default(),
            Disks {
                spool: Some(JournalSettings { sync: SyncPolicy::Never, ..small() }),
                ..plain()
            },
            classic,
            false,
        ),
        (
            "`<max-size-bytes>`",
            under(Policy { max_size_bytes: Some(9), ..Policy::default() }),
            plain(),
            artemis,
            true,
        ),
        (
            "`<global-max-messages>`",
            BrokerSettings { max_unpaged_messages: Some(2), ..unpaged },
            plain(),
            artemis,
            true,
        ),
    ] {
        let fix = blocked(settings, disks, dialect, is_durable);
        assert!(fix.as_ref().is_some_and(|it| it.contains(setting)), "{setting}: {fix:?}");
    }
}

#[test]
fn settings_that_turn_messages_or_consumers_away() {
    check(&[
        ("define off off disabled", ""),
        ("why off", "disabled:0"),
        ("define shy shy purging", ""),
        ("why shy", "drops_messages:0"),
        ("define one one max=1 non-destructive", ""),
        ("subscribe c1 one", ""),
        ("send one 0", ""),
        ("why one", "non_destructive:1 consumer_limit:0"),
        ("purge one", ""),
    ]);
    let policy = Policy { max_messages: Some(1), drops_when_full: true, ..Policy::default() };
    check_under(policy, &[("send q 0..2", ""), ("why q", "!no_consumer:1 drops_messages:0")]);
}

#[test]
fn the_oldest_message_is_dated_in_memory_in_flight_and_on_disk() {
    let steps = [
        ("send q 1700000000000..1700000000003", ""),
        ("oldest q", "1700000000000"),
        ("subscribe c1 q credit=2", "c1:1700000000000..1700000000002"),
        ("accept c1 0", ""),
        ("oldest q", "1700000000001"),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("oldest q", "none"),
        ("tick 1", ""),
        ("oldest q", "1700000000001"),
        ("purge q", ""),
        ("flush", ""),
        ("oldest q", "none"),
    ];
    check_with(BrokerSettings::default(), &steps);
}
