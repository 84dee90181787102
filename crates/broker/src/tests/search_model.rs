//! Random selective consumers on a prioritised queue that is mostly on disk. Each must get exactly
//! the first messages that match, and a browser must see what a drain would yield.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fastrand::Rng;
use ferrymq_message::{Priority, Timestamp};
use ferrymq_selector::Selector;

use super::rig::{self, Disks, Rig, credit, destination};
use crate::{
    BrokerSettings, Client, ConsumerId, ConsumerOptions, Notice, Outcome, Policy, PolicyRule,
    Scope, Source, Ticket,
};

/// A message's priority and number, in the order of delivery.
type Place = (Reverse<u8>, u64);

struct Selective {
    id: ConsumerId,
    /// It takes the numbers that this divides.
    divisor: u64,
    received: u64,
    in_flight: BTreeMap<u64, Place>,
}

struct World {
    rig: Rig,
    client: Client,
    consumers: Vec<Selective>,
    /// Waiting or in flight, and whether each is durable.
    held: BTreeMap<Place, bool>,
    last_number: u64,
}

impl World {
    fn subscribe(&mut self, options: ConsumerOptions) -> ConsumerId {
        let route = self.client.route(&destination("q")).unwrap();
        self.client.subscribe(Source::Route(route), options).unwrap()
    }

    /// Lets a consumer that has had `received` take up to `count` more.
    fn receive(&mut self, id: ConsumerId, received: u64, count: u64) -> Vec<u64> {
        let mut numbers = Vec::new();
        self.client.grant(id, credit(received + count));
        self.client.drain(id);
        let mut is_drained = false;
        while !is_drained && (numbers.len() as u64) < count {
            self.client.flush();
            for notice in rig::notices(&mut self.client) {
                match notice {
                    Notice::Delivery(delivery) => numbers.push(rig::number_of(&delivery)),
                    other => is_drained |= matches!(other, Notice::Drained(_)),
                }
            }
        }
        numbers
    }

    fn send(&mut self, random: &mut Rng) {
        let route = self.client.route(&destination("q")).unwrap();
        self.last_number += 1;
        let (level, durable) = ([0, 4, 4, 9][random.usize(..4)], random.u8(..10) > 2);
        let mut message = rig::message(self.last_number, durable, random.usize(8..1500));
        message.header.priority = Priority::clamped(level.into());
        if random.u8(..15) == 0 {
            message.header.expires_at = Some(Timestamp::EARLIEST);
        } else {
            self.held.insert((Reverse(level), self.last_number), durable);
        }
        self.client.send(crate::Outgoing::new(route, message), None).unwrap();
    }

    fn consume(&mut self, index: usize, count: u64) {
        let Selective { id, divisor, received, .. } = self.consumers[index];
        let taken = |place: &Place| {
            self.consumers.iter().any(|it| it.in_flight.values().any(|at| at == place))
        };
        let free = self.held.keys().filter(|place| place.1 % divisor == 0 && !taken(place));
        let expected: Vec<Place> = free.take(count as usize).copied().collect();
        assert_eq!(
            self.receive(id, received, count),
            Vec::from_iter(expected.iter().map(|it| it.1))
        );
        self.consumers[index].received += expected.len() as u64;
        self.consumers[index].in_flight.extend((received..).zip(expected));
    }

    fn settle(&mut self, index: usize, random: &mut Rng) {
        let consumer = &mut self.consumers[index];
        for (tag, place) in
            consumer.in_flight.extract_if(.., |_, _| random.bool()).collect::<Vec<_>>()
        {
            let outcome = match random.u8(..3) {
                0 => Outcome::Released { counted: random.bool() },
                _ => self.held.remove(&place).map(|_| Outcome::Accepted).unwrap(),
            };
            self.client.settle(consumer.id, tag..tag + 1, &outcome);
        }
    }

    fn browse(&mut self) {
        let browser = self.subscribe(ConsumerOptions { is_browser: true, ..Default::default() });
        assert_eq!(self.receive(browser, 0, u64::MAX), self.numbers());
        self.client.unsubscribe(browser, 0);
    }

    fn crash(&mut self, random: &mut Rng) {
        self.client.barrier(Ticket(0)).unwrap();
        self.client.flush();
        self.rig.crash((), random);
        self.client = self.rig.broker.connect("model".into());
        self.consumers.clear();
        self.held.retain(|_, durable| *durable);
    }

    fn numbers(&self) -> Vec<u64> {
        self.held.keys().map(|(_, number)| *number).collect()
    }

    fn step(&mut self, random: &mut Rng) {
        let index = random.usize(..self.consumers.len().max(1));
        match random.u8(..40) {
            0..10 if self.held.len() < 150 => (0..random.u8(..30)).for_each(|_| self.send(random)),
            10 => self.crash(random),
            11..13 => self.browse(),
            13 => self.rig.maintain(),
            _ if self.consumers.len() < 3 => {
                let divisor = [1, 2, 3, 17][random.usize(..4)];
                let selector = Some(Selector::parse(&format!("n % {divisor} = 0")).unwrap().into());
                let id = self.subscribe(ConsumerOptions { selector, ..Default::default() });
                self.consumers.push(Selective {
                    id,
                    divisor,
                    received: 0,
                    in_flight: BTreeMap::new(),
                });
            }
            14..16 => self.client.unsubscribe(self.consumers.remove(index).id, random.u64(..9)),
            16..28 => self.consume(index, random.u64(1..12)),
            _ => self.settle(index, random),
        }
    }
}

#[test]
fn searches_find_exactly_the_first_matches_and_leave_the_rest_whole() {
    let seeds = if std::env::var_os("FERRYMQ_TEST_FULL").is_some() { 200 } else { 12 };
    for seed in 0..seeds {
        println!("seed {seed}");
        let policy = Policy { is_prioritized: true, ..Policy::default() };
        let settings = BrokerSettings {
            memory_limit_bytes: 1 << 20,
            queue_memory_limit_bytes: Some(BrokerSettings::MIN_QUEUE_MEMORY_LIMIT_BYTES),
            policies: vec![PolicyRule { scope: Scope::Queues("q".into()), policy }],
            ..BrokerSettings::default()
        };
        let (rig, random) = (
            Rig::start_on(Default::default(), settings, Disks::with_spool()),
            &mut Rng::with_seed(seed),
        );
        let client = rig.broker.connect("model".into());
        let mut world =
            World { rig, client, consumers: Vec::new(), held: BTreeMap::new(), last_number: 0 };
        (0..400).for_each(|_| world.step(random));

        world.client.leave(|_| 0);
        let last = world.subscribe(ConsumerOptions::default());
        assert_eq!(world.receive(last, 0, u64::MAX), world.numbers());
        let mut queues = world.rig.broker.queue_stats().into_iter();
        let (_, stats) = queues.find(|(queue, _)| *queue == destination("q")).unwrap();
        assert_eq!(stats.depth, world.held.len() as u64);
        drop(world.client);
        rig::assert_accounts_return_to_zero(&world.rig.broker);
    }
}
