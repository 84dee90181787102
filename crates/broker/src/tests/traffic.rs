//! The broker's totals, while queues come and go.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use ferrymq_message::Destination;

use super::rig::{Rig, destination, message};
use crate::{Client, ConsumerId, Outgoing, Source};

const ROUNDS: u64 = 1000;
const PATIENCE: Duration = Duration::from_secs(60);

fn subscribe_and_send(client: &mut Client) -> ConsumerId {
    let topic = client.route(&Destination::multicast("news")).unwrap();
    let consumer = client.subscribe(Source::Route(topic.clone()), Default::default()).unwrap();
    client.send(Outgoing::new(topic, message(0, false, 10)), None).unwrap();
    consumer
}

#[test]
fn totals_that_are_read_while_queues_are_deleted_neither_hang_nor_fall() {
    let (rig, (ended, ends)) = (Rig::start(Default::default(), 64 << 20), mpsc::channel());
    let (mut client, broker) = (rig.broker.connect("test".into()), Arc::clone(&rig.broker));
    let changer = thread::spawn(move || {
        for _ in 0..ROUNDS {
            let queue = client.route(&destination("brief")).unwrap();
            client.send(Outgoing::new(queue, message(0, false, 10)), None).unwrap();
            client.delete_destination(&destination("brief")).unwrap();
            let consumer = subscribe_and_send(&mut client);
            client.unsubscribe(consumer, 0);
        }
    });
    thread::spawn(move || {
        let (mut last, mut falls) = (0, 0);
        while !changer.is_finished() {
            let enqueued = broker.traffic().enqueued;
            falls += u64::from(enqueued < std::mem::replace(&mut last, enqueued));
        }
        ended.send((falls, broker.traffic().enqueued))
    });
    assert_eq!(ends.recv_timeout(PATIENCE), Ok((0, 2 * ROUNDS)));
}

#[test]
fn a_subscription_that_is_no_longer_fed_counts_once() {
    let rig = Rig::start(Default::default(), 64 << 20);
    let mut client = rig.broker.connect("test".into());
    let counts = || (rig.broker.traffic().enqueued, rig.broker.traffic().depth);
    let consumer = subscribe_and_send(&mut client);
    client.stop_feeding(consumer);
    assert_eq!(counts(), (1, 1));
    client.unsubscribe(consumer, 0);
    assert_eq!(counts(), (1, 0));
}
