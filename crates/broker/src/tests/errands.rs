use std::task::{Poll, Waker};

use ferrymq_message::MessageId;
use ferrymq_store::disk::SimulatedDisk;

use super::rig::{Rig, destination, message};
use crate::{BrokerError, Client, Disposal, Errand, Outgoing, Report, Task};

pub fn finish(mut errand: Errand) -> Result<Report, BrokerError> {
    for _ in 0..1000 {
        if let Poll::Ready(report) = errand.poll(Waker::noop())? {
            return Ok(report);
        }
    }
    panic!("the errand does not end");
}

fn ids_in(rig: &Rig, queue: &str) -> Vec<MessageId> {
    let task = Task::Browse { filter: None, skip: 0, count: 1000 };
    match finish(Errand::start(&rig.broker, queue, task).unwrap()) {
        Ok(Report::Messages(glimpses)) => glimpses.iter().map(|it| it.id).collect(),
        other => panic!("{other:?}"),
    }
}

fn start_move(rig: &Rig, id: MessageId) -> Errand {
    Errand::start(&rig.broker, "from", Task::Dispose(id, Disposal::MoveTo("to".into()))).unwrap()
}

fn filled(count: u64) -> (Rig, Client) {
    let rig = Rig::start(SimulatedDisk::default(), 1 << 20);
    let mut client = rig.broker.connect("test".into());
    let [from, _] = ["from", "to"].map(|name| client.route(&destination(name)).unwrap());
    for number in 0..count {
        client.send(Outgoing::new(from.clone(), message(number, true, 2000)), None).unwrap();
    }
    (rig, client)
}

#[test]
fn a_message_keeps_its_place_if_its_target_is_deleted_or_its_move_given_up() {
    let (rig, mut client) = filled(3);
    let ids = ids_in(&rig, "from");
    drop(start_move(&rig, ids[0]));
    let under_way = start_move(&rig, ids[1]);
    client.delete_queue("to").unwrap();
    assert_eq!(finish(under_way).unwrap_err(), BrokerError::NoSuchQueue("to".into()));
    assert_eq!(ids_in(&rig, "from"), ids);
}

#[test]
fn a_move_reaches_into_the_store_and_the_sizes_are_the_same_after_a_crash() {
    let (mut rig, client) = filled(900);
    let mut ids = ids_in(&rig, "from");
    let moved = ids.remove(890);
    assert!(matches!(finish(start_move(&rig, moved)), Ok(Report::Found(true))));
    assert!(matches!(finish(start_move(&rig, moved)), Ok(Report::Found(false))));
    let volumes = |rig: &Rig| ["from", "to"].map(|it| rig.broker.queue_figures(it).unwrap().all);
    let before = volumes(&rig);
    assert_eq!(
        before.map(|it| (it.durable_count, it.durable_bytes >= 2000)),
        [(899, true), (1, true)]
    );
    rig.crash(client, &mut fastrand::Rng::with_seed(1));
    assert_eq!((volumes(&rig), ids_in(&rig, "from")), (before, ids));
}
