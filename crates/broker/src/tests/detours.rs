//! One user's ways to another's messages and transactions, which must be closed.

use ferrymq_message::RoutingType::Anycast;

use super::rig::{Rig, credit, destination, message, notices};
use super::security::*;
use crate::Right::*;
use crate::*;

fn deliveries(client: &mut Client) -> usize {
    client.flush();
    notices(client).iter().filter(|it| matches!(it, Notice::Delivery(_))).count()
}

#[test]
fn a_wildcard_consumer_gets_no_queue_that_holds_more_than_its_wildcard_matches() {
    // A wildcard's own queues, a virtual topic's, and one that only looks like `*.x`.
    for (pattern, (address, queue), sent_to) in [
        ("a.*", ("a.#", "a.#"), "a.b.secret"),
        ("a.*", ("a.#", "q"), "a.b.secret"),
        ("*.x", ("secret", "q.x"), "secret"),
        (
            "Consumer.A.VirtualTopic.*",
            ("Consumer.A.VirtualTopic.>", "Consumer.A.VirtualTopic.>"),
            "#VirtualTopic.b.secret",
        ),
    ] {
        for comes_first in [true, false] {
            let rig = start(&[rule(pattern, &[&[Consume], &ADMIN])]);
            let [mut ann, mut root] = both(&rig);
            let mut create =
                || root.create_queue(QueueDefinition::new(address, queue, Anycast)).unwrap();
            comes_first.then(&mut create);
            let consumer = subscribe(&mut ann, Source::Queues(names(pattern))).unwrap();
            (!comes_first).then(create);
            ann.grant(consumer, credit(10));
            send(&mut root, sent_to).unwrap();
            assert_eq!(deliveries(&mut ann), 0, "{pattern} {queue}");

            let consumer = subscribe(&mut root, Source::Queues(names(">"))).unwrap();
            root.grant(consumer, credit(10));
            assert_ne!(deliveries(&mut root), 0, "{pattern} {queue}");
        }
    }
}

#[test]
fn a_topic_that_takes_no_right_to_create_is_not_created_for_one_who_cannot_use_it() {
    let rig = start(&[rule("#ActiveMQ.Advisory.Queue", &[&[Consume]])]);
    let [mut ann, mut root] = both(&rig);
    send(&mut root, "#wages").unwrap();
    for name in ["#ActiveMQ.Advisory.Junk", "#wages::junk"] {
        assert_denied(ann.route(&destination(name)), "create the address");
        assert!(rig.broker.existing_route(&destination(name)).is_none(), "{name}");
    }
    let route = ann.route(&destination("#ActiveMQ.Advisory.Queue")).unwrap();
    subscribe(&mut ann, Source::Route(route)).unwrap();
}

fn xid() -> Xid {
    Xid { format: 1, global: "g".into(), branch: "b".into() }
}

fn work_in_branch(client: &mut Client, queue: &str) {
    let (id, route) =
        (client.join_branch(&xid(), false).unwrap(), client.route(&destination(queue)).unwrap());
    client.send_in(id, Outgoing::new(route, message(1, true, 8))).unwrap();
    client.end_branch(id);
}

fn crash(rig: &mut Rig, mut client: Client, rules: &[RightsRule]) {
    client.sync(Ticket(0)).unwrap();
    client.flush();
    rig.crash(client, &mut fastrand::Rng::with_seed(1));
    secure(rig, rules, false);
}

#[test]
fn anothers_branch_takes_the_rights_to_its_work_or_to_manage() {
    let mut rig = start(&[]);
    let [mut ann, mut root] = both(&rig);
    work_in_branch(&mut root, "wages");
    assert_denied(ann.commit_branch(&xid(), true), "another user's");
    assert_denied(ann.prepare_branch(&xid()), "another user's");
    assert_eq!(root.prepare_branch(&xid()), Ok(Vote::Commit));
    drop(ann);
    crash(&mut rig, root, &[]);

    let [mut ann, root] = both(&rig);
    assert_eq!([&ann, &root].map(|it| it.prepared_branches().len()), [0, 1]);
    assert_denied(ann.commit_branch(&xid(), false), "another user's");
    assert_denied(ann.roll_back_branch(&xid()), "another user's");
    for grant in [rule("activemq.management", &[&[Manage]]), rule("wages", &[&[Send]])] {
        secure(&rig, &[grant], false);
        notices(&mut ann);
        assert_eq!(ann.prepared_branches(), [xid()]);
    }
    assert_eq!(ann.commit_branch(&xid(), false), Ok(()));
}

#[test]
fn a_branch_stays_its_users_when_the_rights_to_its_work_are_gone() {
    let mut rig = start(&[rule("q", &[&[Send], &ADMIN])]);
    let [mut ann, _] = both(&rig);
    work_in_branch(&mut ann, "q");
    ann.prepare_branch(&xid()).unwrap();
    crash(&mut rig, ann, &[]);
    let [mut ann, _] = both(&rig);
    assert_eq!(ann.prepared_branches(), [xid()]);
    assert_eq!(ann.commit_branch(&xid(), false), Ok(()));
}

#[test]
fn a_producers_name_does_not_make_another_users_sends_repeats() {
    let rig = start(&[rule("q", &[&[Send], &ADMIN])]);
    let mut users = both(&rig);
    for (user, number) in [(0, 1000), (1, 1), (1, 1)] {
        let client = &mut users[user];
        let sequence = Some(Sequence { producer: client.sequence_name(b"same"), number });
        let outgoing =
            Outgoing::new(client.route(&destination("q")).unwrap(), message(1, false, 8));
        client.send(Outgoing { sequence, ..outgoing }, None).unwrap();
    }
    assert_eq!(rig.broker.queue_info("q").map(|it| it.stats.depth), Some(2));
}

#[test]
fn a_session_cannot_take_anothers_subscription_with_it() {
    let rig = start(&[rule("#open", &[&[Consume]])]);
    let durable = Source::Durable { name: "open".into(), topics: names("secret") };
    subscribe(&mut connect(&rig, "root", "id").unwrap(), durable).unwrap();
    let mut ann = connect(&rig, "ann", "id").unwrap();
    ann.open_session(SessionTerms::default()).unwrap();
    assert_denied(ann.hold(Holding::Durable("open".into())), "topic 'secret'");
    drop(ann);
    assert!(rig.broker.queue_info("id.open").is_some());
}

#[test]
fn statistics_take_the_rights_to_ask_about_that_destination_and_to_send_the_reply() {
    let settings =
        BrokerSettings { plugins: vec![PluginSettings::Statistics], ..Default::default() };
    let rig = Rig::start_with(Default::default(), settings);
    let mine = rule("ActiveMQ.Statistics.Destination.mine", &[&[Send]]);
    secure(&rig, std::slice::from_ref(&mine), false);
    let [mut ann, _] = both(&rig);
    let mut ask = |about: &str| send(&mut ann, &format!("ActiveMQ.Statistics.{about}"));
    assert_denied(ask("Destination.mine"), "send to queue 'replies'");
    secure(&rig, &[mine, rule("replies", &[&[Send], &ADMIN])], false);
    assert_eq!(ask("Destination.mine"), Ok(()));
    for about in ["Destination.secret", "Destination.>", "Subscription", "Broker"] {
        assert_denied(ask(about), about);
    }
}
