//! The limits on users and on connections.

use ferrymq_message::RoutingType::{Anycast, Multicast};

use super::rig::{Rig, destination};
use super::security::*;
use crate::*;

fn limits(usual: &[(Quota, u32)], of_root: &[(Quota, Option<u32>)]) -> BrokerSettings {
    let usual = usual.iter().map(|(quota, limit)| (*quota, Some(*limit))).collect();
    let by_user = [("root".to_owned(), of_root.iter().copied().collect())].into();
    BrokerSettings { user_limits: UserLimits { usual, by_user }, ..BrokerSettings::default() }
}

fn open_to_ann(rig: &Rig) {
    let all: &[&[Right]] = &[&[Right::Send, Right::Consume, Right::DeleteAddress], &ADMIN];
    secure(rig, &[rule(">", all), rule("#>", all)], false);
}

fn limited(settings: BrokerSettings) -> Rig {
    let rig = Rig::start_with(Default::default(), settings);
    open_to_ann(&rig);
    rig
}

#[track_caller]
fn assert_over<T>(result: Result<T, BrokerError>, expected: Quota) {
    let cause = result.err();
    assert!(
        matches!(cause, Some(BrokerError::OverQuota { quota, .. }) if quota == expected),
        "{cause:?}"
    );
}

#[test]
fn a_user_has_its_own_limit_or_else_the_usual_one() {
    let rig = limited(limits(&[(Quota::Connections, 1)], &[(Quota::Connections, None)]));
    let mut first = connect(&rig, "ann", "1").unwrap();
    assert_over(connect(&rig, "ann", "2"), Quota::Connections);
    let _roots = ["3", "4"].map(|id| connect(&rig, "root", id).unwrap());
    // As each further session of Core does.
    assert_eq!(log_in(&mut first, "ann", Some(b"x")), Ok(true));
    drop(first);
    let _second = connect(&rig, "ann", "2").unwrap();

    rig.broker.reload(&limits(&[(Quota::Connections, 2)], &[])).unwrap();
    assert_over(connect(&rig, "root", "5"), Quota::Connections);
    assert!(connect(&rig, "ann", "6").is_ok());
}

#[test]
fn sessions_are_counted_over_all_connections_and_each_has_at_least_one() {
    let rig = limited(limits(&[(Quota::Sessions, 3)], &[]));
    let [mut first, mut second] = ["1", "2"].map(|id| connect(&rig, "ann", id).unwrap());
    [1, 2, 2].into_iter().for_each(|number| first.list_session(number).unwrap());
    assert_over(first.list_session(3), Quota::Sessions);
    assert_over(first.check_session(3), Quota::Sessions);
    assert_over(connect(&rig, "ann", "3"), Quota::Sessions);
    assert_eq!((first.check_session(2), second.list_session(1)), (Ok(()), Ok(())));
    first.unlist_session(1);
    assert_eq!((first.check_session(3), second.list_session(2)), (Ok(()), Ok(())));
}

#[test]
fn every_way_to_create_a_queue_counts_until_the_queue_is_gone() {
    type Create = fn(&mut Client) -> Result<(), BrokerError>;
    fn shared(is_durable: bool) -> Source {
        Source::Shared { name: "s".into(), topics: names("t"), is_durable }
    }
    // Each with whether it outlasts the connection.
    let ways: [(Create, bool); 9] = [
        (|it| send(it, "q"), true),
        (|it| it.named_queue_route("a", "q").map(drop), true),
        (|it| it.create_queue(QueueDefinition::new("a", "q", Anycast)), true),
        (|it| it.create_queue(QueueDefinition::new("t", "q", Multicast)), true),
        (
            |it| subscribe(it, Source::Durable { name: "s".into(), topics: names("t") }).map(drop),
            true,
        ),
        (|it| subscribe(it, shared(true)).map(drop), true),
        (|it| subscribe(it, shared(false)).map(drop), false),
        (|it| subscribe(it, Source::Topics(names("t"))).map(drop), false),
        (|it| it.create_temporary(&destination("ID:t")), false),
    ];
    for (create, lasts) in ways {
        let mut rig = limited(limits(&[(Quota::Queues, 1)], &[]));
        let [mut ann, _] = both(&rig);
        send(&mut ann, "first").unwrap();
        assert_over(create(&mut ann), Quota::Queues);
        ann.delete_queue("first").unwrap();
        create(&mut ann).unwrap();
        assert_over(send(&mut ann, "more"), Quota::Queues);
        drop(ann);

        let mut ann = connect(&rig, "ann", "ann").unwrap();
        if lasts {
            ann.sync(Ticket(0)).unwrap();
            ann.flush();
            rig.crash(ann, &mut fastrand::Rng::with_seed(1));
            open_to_ann(&rig);
            ann = connect(&rig, "ann", "ann").unwrap();
            assert_over(send(&mut ann, "more"), Quota::Queues);
            let mut root = connect(&rig, "root", "root").unwrap();
            rig.broker.queue_names().iter().for_each(|it| root.delete_queue(it).unwrap());
        }
        assert_eq!(send(&mut ann, "more"), Ok(()));
    }
}

#[test]
fn a_queue_that_the_broker_makes_for_a_reply_is_the_askers() {
    let rig = limited(limits(&[(Quota::Queues, 0)], &[]));
    let [mut ann, _] = both(&rig);
    assert_over(send(&mut ann, "#ActiveMQ.Scheduler.Management"), Quota::Queues);
}

#[test]
fn a_connection_has_its_listeners_limits() {
    let rig = Rig::start_with(Default::default(), BrokerSettings::default());
    let mut client = rig.broker.connect("peer".into());
    let (consumers, producers, sessions, temporaries, transactions) = (1, 2, 3, 4, 5);
    client.set_limits(ConnectionLimits {
        consumers,
        producers,
        sessions,
        temporaries,
        transactions,
    });
    let mut granted = |take: fn(&mut Client, i64) -> Result<(), BrokerError>| {
        (0..9).filter(|number| take(&mut client, *number).is_ok()).count()
    };
    assert_eq!(granted(|it, _| subscribe(it, Source::Topics(names("t"))).map(drop)), 1);
    assert_eq!(granted(|it, _| it.add_producer(vec![], vec![], Label::default()).map(drop)), 2);
    assert_eq!(granted(Client::list_session), 3);
    assert_eq!(granted(|it, number| it.create_temporary(&destination(&format!("t{number}")))), 4);
    let begin = |it: &mut Client, format: i64| match format % 2 {
        0 => it.begin().map(drop),
        _ => {
            let xid = Xid { format: format as i32, global: "g".into(), branch: "b".into() };
            it.join_branch(&xid, false).map(drop)
        }
    };
    assert_eq!(granted(begin), 5);
}
