//! Random sends, acknowledgements, rollbacks, expiries, purges and restarts on one queue. After
//! each, the queue's depth, a browser and a consumer that drains it must all agree with a model.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::rig::{self, DEAD_LETTERS, Rig, credit, destination};
use crate::broker::now;
use crate::queue::later_by;
use crate::{
    BrokerSettings, Client, ConsumerId, ConsumerOptions, Notice, Outcome, Outgoing, Policy,
    PolicyRule, Rollback, Scope, Source, Ticket,
};

const QUEUE: &str = "q";
const STEPS: usize = 120;

/// By number, which is also the order: whether each is durable.
type Held = BTreeMap<u64, bool>;

struct World {
    rig: Rig,
    client: Client,
    random: Rng,
    held: Held,
    dead_count: u64,
    next_number: u64,
}

impl World {
    fn subscribe(&mut self, is_browser: bool, most: u64) -> (ConsumerId, Vec<u64>) {
        let source = Source::Route(self.client.route(&destination(QUEUE)).unwrap());
        let options = ConsumerOptions { is_browser, ..Default::default() };
        let id = self.client.subscribe(source, options).unwrap();
        self.client.grant(id, credit(most));
        self.client.flush();
        self.client.grant(id, credit(0));
        let numbers =
            rig::notices(&mut self.client).into_iter().filter_map(|notice| match notice {
                Notice::Delivery(delivery) => Some(rig::number_of(&delivery)),
                _ => None,
            });
        (id, numbers.collect())
    }

    fn send(&mut self) {
        let transaction = self.random.bool().then(|| self.client.begin().unwrap());
        let (mut sent, mut dead_count) = (Held::new(), 0);
        for _ in 0..self.random.u8(1..30) {
            let (number, is_durable, expires) =
                (self.next_number, self.random.u8(..4) > 0, self.random.u8(..6) == 0);
            self.next_number += 1;
            let mut message = rig::message(number, is_durable, self.random.usize(8..1500));
            message.header.expires_at = expires.then_some(ferrymq_message::Timestamp::EARLIEST);
            let outgoing = Outgoing::new(self.client.route(&destination(QUEUE)).unwrap(), message);
            if !self.client.has_room(&outgoing).unwrap() {
                break;
            }
            match transaction {
                Some(id) => self.client.send_in(id, outgoing).unwrap(),
                None => self.client.send(outgoing, None).unwrap(),
            }
            sent.extend((!expires).then_some((number, is_durable)));
            dead_count += u64::from(expires && is_durable);
        }
        match transaction {
            Some(id) if self.random.u8(..3) == 0 => {
                return self.client.roll_back(id, Rollback::Requeue);
            }
            Some(id) => self.client.commit(id, None).unwrap(),
            None => {}
        }
        self.held.extend(sent);
        self.dead_count += dead_count;
    }

    /// Takes some messages, checks with them in flight, and settles a part.
    fn consume(&mut self) {
        let most = self.random.u64(1..20);
        let (id, numbers) = self.subscribe(false, most);
        assert_eq!(self.depth(QUEUE), self.held.len() as u64);
        assert_eq!(self.browse(), Vec::from_iter(self.held.keys().copied()));
        let start = self.random.usize(..=numbers.len());
        let end = self.random.usize(start..=numbers.len());
        let (tags, mut gone) = (start as u64..end as u64, &numbers[start..end]);
        match self.random.u8(..5) {
            0 => self.client.settle(id, tags, &Outcome::Accepted),
            1 => {
                self.client.settle(id, tags, &Outcome::Expired);
                self.dead_count += gone.iter().filter(|number| self.held[number]).count() as u64;
            }
            ending => {
                let transaction = self.client.begin().unwrap();
                self.client.accept_in(transaction, id, tags).unwrap();
                match ending {
                    2 => self.client.commit(transaction, None).unwrap(),
                    3 => self.client.roll_back(transaction, Rollback::Requeue),
                    _ => self.client.roll_back(transaction, Rollback::LeaveWithConsumer),
                }
                gone = if ending == 2 { gone } else { &[] };
            }
        }
        self.held.retain(|number, _| !gone.contains(number));
        self.client.unsubscribe(id, self.random.u64(..=most));
    }

    /// What is in flight stays.
    fn purge(&mut self) {
        let most = self.random.u64(..4);
        let (id, in_flight) = self.subscribe(false, most);
        let route = self.client.route(&destination(QUEUE)).unwrap();
        self.client.purge(&route, None).unwrap();
        self.client.flush();
        self.client.unsubscribe(id, 0);
        self.held.retain(|number, _| in_flight.contains(number));
    }

    fn restart(&mut self) {
        self.client.sync(Ticket(0)).unwrap();
        self.client.flush();
        self.rig.crash((), &mut self.random);
        self.client = self.rig.broker.connect("model".into());
        self.held.retain(|_, is_durable| *is_durable);
    }

    fn depth(&self, name: &str) -> u64 {
        let stats = self.rig.broker.destination_stats(Some(&destination(name).into()));
        stats.iter().map(|it| it.stats.depth).sum()
    }

    fn browse(&mut self) -> Vec<u64> {
        let (id, numbers) = self.subscribe(true, u64::MAX);
        self.client.unsubscribe(id, 0);
        numbers
    }

    fn check(&mut self) {
        self.client.flush();
        // The next sweep for expired messages is due in a millisecond at most.
        let swept_at = later_by(now(), 2);
        while now() < swept_at {
            std::thread::yield_now();
        }
        self.rig.broker.tick();
        let expected = Vec::from_iter(self.held.keys().copied());
        assert_eq!(
            (self.depth(QUEUE), self.depth(DEAD_LETTERS)),
            (expected.len() as u64, self.dead_count)
        );
        assert_eq!(self.browse(), expected, "browsed");
        // Draining brings the backlog into memory, which would hide faults in paging.
        if self.random.u8(..4) == 0 {
            let (id, drained) = self.subscribe(false, u64::MAX);
            self.client.unsubscribe(id, 0);
            assert_eq!(drained, expected, "drained");
        }
    }
}

fn run(seed: u64) {
    let policy =
        Policy { expiry_period_ms: 1, memory_limit_bytes: Some(48 << 10), ..Default::default() };
    let policies = vec![PolicyRule { scope: Scope::Everything, policy }];
    let rig =
        Rig::start_with(Default::default(), BrokerSettings { policies, ..Default::default() });
    let (client, random) = (rig.broker.connect("model".into()), Rng::with_seed(seed));
    let mut world = World { rig, client, random, held: Held::new(), dead_count: 0, next_number: 0 };
    for _ in 0..STEPS {
        match world.random.u8(..40) {
            0 => world.purge(),
            1..=3 => world.restart(),
            4..=20 => world.send(),
            _ => world.consume(),
        }
        world.check();
    }
    drop(world.client);
    rig::assert_accounts_return_to_zero(&world.rig.broker);
}

#[test]
fn depth_is_what_a_browser_sees_and_what_can_be_drained() {
    let is_full = std::env::var("FERRYMQ_TEST_FULL").is_ok_and(|value| value == "1");
    for seed in 0..if is_full { 60 } else { 6 } {
        assert!(std::panic::catch_unwind(|| run(seed)).is_ok(), "seed {seed} failed");
    }
}
