//! Errands on many messages at once.

use std::sync::Arc;
use std::task::Waker;

use ferrymq_message::Priority;
use ferrymq_selector::Selector;

use super::errands::finish;
use super::rig::{self, DEAD_LETTERS, Rig, destination, message, receive_all};
use crate::{
    BrokerError, BrokerSettings, Choice, Client, Disposal, Errand, Outcome, Outgoing, Policy,
    PolicyRule, Report, Scope, Shortage, Skip, Source, Task,
};

const MEMORY_BYTES: u64 = 1 << 20;

/// The queue `ranked` has priorities, and `small` takes 150 messages.
fn start() -> (Rig, Client) {
    let rule = |name: &str, policy| PolicyRule { scope: Scope::Queues(name.into()), policy };
    let policies = vec![
        rule("ranked", Policy { is_prioritized: true, ..Policy::default() }),
        rule("small", Policy { max_messages: Some(150), ..Policy::default() }),
    ];
    let settings =
        BrokerSettings { memory_limit_bytes: MEMORY_BYTES, policies, ..Default::default() };
    let rig = Rig::start_with(Default::default(), settings);
    let mut client = rig.broker.connect("test".into());
    for name in ["from", "to", "small"] {
        client.route(&destination(name)).unwrap();
    }
    (rig, client)
}

/// Every third is urgent.
fn send(client: &mut Client, queue: &str, numbers: std::ops::Range<u64>) {
    let route = client.route(&destination(queue)).unwrap();
    for number in numbers {
        let mut message = message(number, true, 100);
        message.header.priority =
            if number % 3 == 0 { Priority::HIGHEST } else { Priority::DEFAULT };
        client.send(Outgoing::new(route.clone(), message), None).unwrap();
    }
    client.shared_broker().probe_store(|| {});
}

fn selecting(text: &str) -> Choice {
    Choice::selecting(Some(Arc::new(Selector::parse(text).unwrap())))
}

fn start_move(rig: &Rig, from: &str, choice: Choice, to: &str) -> Errand {
    let task = Task::DisposeAll(choice, Disposal::MoveTo(to.into()));
    Errand::start(&rig.broker, from, task).unwrap()
}

fn count(errand: Errand) -> u64 {
    match finish(errand) {
        Ok(Report::Count(count)) => count,
        other => panic!("{other:?}"),
    }
}

fn numbers_in(rig: &Rig, queue: &str) -> Vec<u64> {
    let received = receive_all(&rig.broker, &destination(queue), &Outcome::Accepted);
    assert!(received.iter().all(|(_, delivery_count)| *delivery_count == 0));
    received.into_iter().map(|(number, _)| number).collect()
}

fn take_turns(errand: &mut Errand, turns: usize) {
    (0..turns).for_each(|_| assert!(errand.poll(Waker::noop()).unwrap().is_pending()));
}

#[test]
fn a_move_passes_once_over_a_paged_backlog_by_priority_in_bounded_memory() {
    let (rig, mut client) = start();
    send(&mut client, "ranked", 0..12_000);
    let (mut errand, mut peak_bytes) =
        (start_move(&rig, "ranked", selecting("last_digit < 5"), "to"), 0);
    send(&mut client, "ranked", 12_000..12_010);
    while errand.poll(Waker::noop()).unwrap().is_pending() {
        peak_bytes = peak_bytes.max(rig.broker.memory_used_bytes());
    }
    assert!(peak_bytes < 2 * MEMORY_BYTES, "{peak_bytes}");
    let progress = errand.progress().clone();
    assert_eq!((progress.total, progress.examined, progress.affected), (12_000, 12_000, 6000));
    drop(errand);

    let mut all = Vec::from_iter(0..12_010);
    all.sort_by_key(|it| it % 3 != 0);
    let (moved, left): (Vec<_>, _) = all.into_iter().partition(|it| it % 10 < 5 && *it < 12_000);
    assert_eq!((numbers_in(&rig, "to"), numbers_in(&rig, "ranked")), (moved, left));
    rig::assert_accounts_return_to_zero(&rig.broker);
}

#[test]
fn a_crash_at_any_write_leaves_each_message_in_one_queue() {
    let mut moved_counts = std::collections::BTreeSet::new();
    for writes in (0..70).step_by(3) {
        let (mut rig, mut client) = start();
        send(&mut client, "from", 0..3000);
        let mut errand = start_move(&rig, "from", Choice::default(), "to");
        rig.disk.fail_after(writes);
        while errand.poll(Waker::noop()).is_ok_and(|it| it.is_pending()) {}
        let reported = errand.progress().affected as usize;
        rig.crash((client, errand), &mut fastrand::Rng::with_seed(writes));
        let (moved, left) = (numbers_in(&rig, "to"), numbers_in(&rig, "from"));
        assert!(moved.len() >= reported);
        moved_counts.insert(moved.len());
        assert_eq!([moved, left].concat(), Vec::from_iter(0..3000));
    }
    assert!(moved_counts.len() > 2, "{moved_counts:?}");
}

#[test]
fn a_stopped_move_reports_what_it_has_done_and_leaves_the_rest_in_order() {
    let (rig, mut client) = start();
    send(&mut client, "from", 0..5000);
    let mut errand = start_move(&rig, "from", Choice::default(), "to");
    take_turns(&mut errand, 2);
    errand.stop();
    let moved = count(errand);
    assert!((1..5000).contains(&moved));
    assert_eq!(numbers_in(&rig, "to"), Vec::from_iter(0..moved));
    assert_eq!(numbers_in(&rig, "from"), Vec::from_iter(moved..5000));
    rig::assert_accounts_return_to_zero(&rig.broker);
}

#[test]
fn a_full_target_ends_a_move_unless_its_consumers_make_room() {
    let (rig, mut client) = start();
    send(&mut client, "from", 0..400);
    let refusal =
        BrokerError::NoRoom { destination: destination("small"), shortage: Shortage::QueueSize };
    assert_eq!(finish(start_move(&rig, "from", Choice::default(), "small")).unwrap_err(), refusal);

    client.subscribe(Source::Queue("small".into()), Default::default()).unwrap();
    let mut errand = start_move(&rig, "from", Choice::default(), "small");
    take_turns(&mut errand, 5);
    assert_eq!(errand.progress().held_back, Some(refusal));
    assert_eq!(numbers_in(&rig, "small"), Vec::from_iter(0..150));
    take_turns(&mut errand, 5);
    assert_eq!(numbers_in(&rig, "small"), Vec::from_iter(150..300));
    assert_eq!(count(errand), 250);
    assert_eq!(numbers_in(&rig, "small"), Vec::from_iter(300..400));
}

#[test]
fn a_retry_returns_each_to_its_queue_and_does_not_chase_one_that_dies_again() {
    let (rig, mut client) = start();
    let dead = Outcome::Dead { cause: "order 7 failed".into() };
    send(&mut client, DEAD_LETTERS, 9000..9002);
    for (queue, numbers) in [("from", 0..2500), ("to", 2500..2600)] {
        send(&mut client, queue, numbers);
        receive_all(&rig.broker, &destination(queue), &dead);
    }
    client.delete_queue("to").unwrap();
    let summary = Errand::start(&rig.broker, DEAD_LETTERS, Task::Summarize(Choice::default()));
    let Ok(Report::Groups(groups)) = finish(summary.unwrap()) else { panic!() };
    let groups = Vec::from_iter(groups.iter().map(|it| (&*it.cause, &*it.origin, it.count)));
    assert_eq!(groups[..2], [("order # failed", "from", 2500), ("order # failed", "to", 100)]);

    let task = Task::DisposeAll(Choice::default(), Disposal::Retry);
    let (mut errand, mut retried) =
        (Errand::start(&rig.broker, DEAD_LETTERS, task).unwrap(), Vec::new());
    while errand.poll(Waker::noop()).unwrap().is_pending() {
        retried.extend(receive_all(&rig.broker, &destination("from"), &dead));
    }
    assert_eq!(retried, Vec::from_iter((0..2500).map(|number| (number, 0))));
    let progress = errand.progress();
    assert_eq!((progress.affected, progress.skipped), (2600, 2));
    assert_eq!(progress.skip_cause, Some(Skip::NoOrigin));
    assert_eq!(numbers_in(&rig, "to"), Vec::from_iter(2500..2600));
    assert_eq!(numbers_in(&rig, DEAD_LETTERS)[..3], [9000, 9001, 0]);
}

#[test]
fn a_copy_and_a_removal_keep_to_their_maximum() {
    let (rig, mut client) = start();
    send(&mut client, "from", 0..100);
    for (max, disposal) in [(3, Disposal::CopyTo("to".into())), (9, Disposal::Remove)] {
        let task =
            Task::DisposeAll(Choice { max: Some(max), ..selecting("number > 89") }, disposal);
        assert_eq!(count(Errand::start(&rig.broker, "from", task).unwrap()), max);
    }
    assert_eq!(numbers_in(&rig, "to"), [90, 91, 92]);
    assert_eq!(numbers_in(&rig, "from"), Vec::from_iter((0..90).chain([99])));
}

#[test]
fn a_search_pages_through_every_priority_and_what_is_in_flight_unseen() {
    let (rig, mut client) = start();
    send(&mut client, "ranked", 0..6000);
    let consumer = client.subscribe(Source::Queue("ranked".into()), Default::default()).unwrap();
    client.grant(consumer, rig::credit(1));
    client.flush();
    let (mut after, mut pages) = (None, Vec::new());
    while pages.is_empty() || after.is_some() {
        let task = Task::Search(Choice { max: Some(2), ..selecting("last_three = 0") }, after);
        let errand = Errand::start(&rig.broker, "ranked", task).unwrap();
        let stats = rig.broker.queue_info("ranked").unwrap().stats;
        assert_eq!((stats.consumers, stats.dispatched), (1, 1));
        let Ok(Report::Page(page, next)) = finish(errand) else { panic!() };
        let number = |it: &crate::Glimpse| it.dead_letter.clone().unwrap().cause;
        pages.push(Vec::from_iter(page.iter().map(number)).join(" "));
        after = next;
    }
    assert_eq!(pages, ["0 3000", "1000 2000", "4000 5000"]);
}

#[test]
fn a_pause_outlasts_a_crash_only_if_it_is_kept() {
    let (mut rig, mut client) = start();
    for (queue, is_kept) in [("from", true), ("to", false)] {
        rig.broker.pause_queue(queue, is_kept).unwrap();
        send(&mut client, queue, 0..2);
        assert_eq!(numbers_in(&rig, queue), []);
    }
    rig.crash(client, &mut fastrand::Rng::with_seed(1));
    assert_eq!((numbers_in(&rig, "from"), numbers_in(&rig, "to")), (vec![], vec![0, 1]));
    rig.broker.resume_queue("from").unwrap();
    finish(Errand::sync(&rig.broker).unwrap()).unwrap();
    rig.crash((), &mut fastrand::Rng::with_seed(1));
    assert_eq!(numbers_in(&rig, "from"), [0, 1]);
}
