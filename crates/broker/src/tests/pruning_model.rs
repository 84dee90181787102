//! A queue that is both a ring and a last-value queue, against a list, through paging, spooling,
//! returns and crashes.

use ferrymq_message::RoutingType;
use ferrymq_store::disk::SimulatedDisk;

use super::rig::{self, Disks, Rig, credit, destination};
use super::script::LIMIT_BYTES;
use crate::*;

const RING_SIZE: usize = 700;

/// Each message that waits, with whether it is durable.
#[derive(Default)]
struct Model(Vec<(u64, bool)>);

impl Model {
    fn add(&mut self, number: u64, is_durable: bool) {
        self.0.retain(|(other, _)| other % 1000 != number % 1000);
        self.0.push((number, is_durable));
        self.0.drain(..self.0.len().saturating_sub(RING_SIZE));
    }
}

fn take(client: &mut Client, count: u64, outcome: &Outcome) -> Vec<u64> {
    let consumer = client.subscribe(Source::Queue("q".into()), Default::default()).unwrap();
    client.grant(consumer, credit(count));
    client.flush();
    let deliveries = rig::notices(client).into_iter().filter_map(|notice| match notice {
        Notice::Delivery(delivery) => Some(rig::number_of(&delivery)),
        _ => None,
    });
    let numbers = deliveries.collect();
    client.grant(consumer, credit(0));
    client.settle(consumer, 0..count, outcome);
    client.unsubscribe(consumer, 0);
    numbers
}

fn run(seed: u64) {
    let attributes = vec![
        QueueAttribute::RingSize(Some(RING_SIZE as u64)),
        QueueAttribute::LastValueKey(Some("last_three".into())),
    ];
    let queues = vec![QueueDefinition {
        attributes,
        ..QueueDefinition::new("q", "q", RoutingType::Anycast)
    }];
    let settings = BrokerSettings { memory_limit_bytes: LIMIT_BYTES, queues, ..Default::default() };
    let mut rig = Rig::start_on(SimulatedDisk::default(), settings, Disks::with_spool());
    let (mut random, mut model) = (fastrand::Rng::with_seed(seed), Model::default());
    let (mut client, mut last) = (rig.broker.connect("a".into()), 0);
    for step in 0..30 {
        match random.u8(..8) {
            0 => {
                client.sync(Ticket(0)).unwrap();
                client.flush();
                rig.crash(client, &mut random);
                client = rig.broker.connect("a".into());
                model.0.retain(|(_, is_durable)| *is_durable);
            }
            choice @ (1 | 2) => {
                let outcome = if choice == 1 {
                    Outcome::Accepted
                } else {
                    Outcome::Released { counted: true }
                };
                let count = random.usize(1..100).min(model.0.len());
                let expected = Vec::from_iter(model.0[..count].iter().map(|(number, _)| *number));
                assert_eq!(
                    take(&mut client, count as u64, &outcome),
                    expected,
                    "seed {seed}, step {step}"
                );
                model.0.drain(..if choice == 1 { count } else { 0 });
            }
            _ => {
                let route = client.route(&destination("q")).unwrap();
                for _ in 0..random.usize(..300) {
                    let is_durable = random.u8(..4) > 0;
                    last += random.u64(1..500);
                    let message = rig::message(last, is_durable, 600);
                    client.send(Outgoing::new(route.clone(), message), None).unwrap();
                    client.flush();
                    model.add(last, is_durable);
                }
                rig.maintain();
            }
        }
        let depth = rig.broker.queue_info("q").unwrap().stats.depth;
        assert_eq!(depth, model.0.len() as u64, "seed {seed}, step {step}");
    }
    drop(client);
    rig::assert_accounts_return_to_zero(&rig.broker);
}

#[test]
fn it_holds_what_the_list_does() {
    (0..6).for_each(run);
}
