//! Connections on threads of their own, with the journal's threads. Each moves only when woken,
//! so a deadlock or a lost wake-up shows as a wait that runs out.

use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::time::Duration;

use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, Store};

use super::rig::{self, DEAD_LETTERS, credit, destination};
use super::routing::composites;
use crate::{
    Broker, BrokerSettings, Client, ConsumerId, Notice, Outcome, Policy, PolicyRule, RoutingRule,
    Scope, Source, Ticket, VirtualTopic,
};

const PATIENCE: Duration = Duration::from_secs(60);
const PRODUCERS: u64 = 3;
const MESSAGES_EACH: u64 = 1500;
const BATCH: u64 = 25;
/// Tells the consumer that gets it to leave.
const STOP: u64 = u64::MAX;

struct Bell(mpsc::Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // Its connection may have ended.
        let _ = self.0.send(());
    }
}

struct Connection {
    client: Client,
    waker: Waker,
    rings: mpsc::Receiver<()>,
}

impl Connection {
    fn open(broker: &Arc<Broker>) -> Self {
        let (bell, rings) = mpsc::channel();
        let waker = Waker::from(Arc::new(Bell(bell)));
        let mut client = broker.connect("thread".into());
        client.take_notices(&waker, &mut Vec::new());
        Self { client, waker, rings }
    }

    fn wait(&mut self) -> Vec<Notice> {
        self.client.flush();
        self.rings.recv_timeout(PATIENCE).expect("a connection was never woken");
        let mut notices = Vec::new();
        self.client.take_notices(&self.waker, &mut notices);
        notices
    }

    /// Sends each number to every one of `names`. Every other batch is a transaction.
    fn produce(mut self, names: &[&str], numbers: &[u64]) {
        let mut done = Vec::new();
        let mut wait = |this: &mut Self| {
            done.extend(this.wait().into_iter().filter_map(|notice| match notice {
                Notice::Done(Ticket(ticket)) => Some(ticket),
                _ => None,
            }));
            done.len()
        };
        let batches = numbers.chunks(BATCH as usize);
        let (tickets, mut returned) = (batches.len(), 0);
        for (index, batch) in (0..).zip(batches) {
            let transaction = (index % 2 == 1).then(|| self.client.begin().unwrap());
            for (number, name) in batch.iter().flat_map(|n| names.iter().map(move |it| (*n, it))) {
                let route = self.client.route(&destination(name)).unwrap();
                let message =
                    crate::Outgoing::new(route, rig::message(number, is_durable(number), 600));
                while !self.client.has_room(&message).unwrap() {
                    returned = wait(&mut self);
                }
                match transaction {
                    Some(id) => self.client.send_in(id, message).unwrap(),
                    None => self.client.send(message, None).unwrap(),
                }
            }
            match transaction {
                Some(id) => self.client.commit(id, Some(Ticket(index))).unwrap(),
                None => self.client.barrier(Ticket(index)).unwrap(),
            }
            self.client.flush();
        }
        while returned < tickets {
            returned = wait(&mut self);
        }
        assert!(done.into_iter().eq(0..tickets as u64), "tickets came back out of order");
    }

    fn consume(mut self, consumer: ConsumerId, rejects: bool) -> Vec<u64> {
        let mut numbers = Vec::new();
        loop {
            self.client.grant(consumer, credit(numbers.len() as u64 + 8));
            for notice in self.wait() {
                let Notice::Delivery(delivery) = notice else { continue };
                let (number, tags) = (rig::number_of(&delivery), delivery.tag..delivery.tag + 1);
                if rejects && is_poison(number) {
                    self.client.settle(consumer, tags, &Outcome::Dead { cause: "poison".into() });
                } else if number.is_multiple_of(5) {
                    let transaction = self.client.begin().unwrap();
                    self.client.accept_in(transaction, consumer, tags).unwrap();
                    self.client.commit(transaction, None).unwrap();
                } else {
                    self.client.settle(consumer, tags, &Outcome::Accepted);
                }
                if number == STOP {
                    return numbers;
                }
                numbers.push(number);
            }
        }
    }
}

fn is_durable(number: u64) -> bool {
    !number.is_multiple_of(3)
}

fn is_poison(number: u64) -> bool {
    is_durable(number) && number.is_multiple_of(7)
}

/// Unlike a join, the function that this returns gives up on a thread that is stuck.
fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl FnOnce() -> T {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()).is_ok());
    move || result.recv_timeout(PATIENCE).expect("a thread failed or is stuck")
}

/// Each way from `in` to `q` is broken by any mixture with another.
fn ways_to_the_queue() -> [BrokerSettings; 3] {
    let virtual_topic =
        VirtualTopic { topics: "T".into(), prefix: "Consumer.".into(), ..VirtualTopic::default() };
    let mut by_topic = composites(&[("in", &["#T"]), ("Consumer.T", &["q"])]);
    by_topic.routing.push(RoutingRule::VirtualTopic(virtual_topic));
    by_topic.destinations.push(destination("Consumer.T"));
    let mut by_right = composites(&[("in", &["right"]), ("right", &["q"])]);
    let policy = Policy { is_prioritized: true, max_messages: Some(40), ..Policy::default() };
    by_right.policies.push(PolicyRule { scope: Scope::Everything, policy });
    [composites(&[("in", &["left"]), ("left", &["q"])]), by_right, by_topic]
}

#[test]
fn reloads_under_load_lose_repeat_and_reorder_nothing() {
    let journal = Journal::open_on(Arc::new(SimulatedDisk::default()), &rig::small_segments());
    let journal = Arc::new(journal.unwrap());
    let (broker, _) = rig::recover(journal.clone(), 256 << 10);
    let ways = ways_to_the_queue();
    broker.reload(&ways[0]).unwrap();
    let mut connection = Connection::open(&broker);
    let route = connection.client.route(&destination("q")).unwrap();
    let consumer = connection.client.subscribe(Source::Route(route), Default::default()).unwrap();
    let received = spawn(move || connection.consume(consumer, false));

    let (sent, connection) = (Vec::from_iter(0..MESSAGES_EACH), Connection::open(&broker));
    let numbers = [&sent[..], &[STOP]].concat();
    let producer = std::thread::spawn(move || connection.produce(&["in"], &numbers));
    for settings in ways.iter().cycle().take_while(|_| !producer.is_finished()) {
        broker.reload(settings).unwrap();
        broker.tick();
        std::thread::yield_now();
    }
    assert_eq!(received(), sent);
    journal.close().unwrap();
}

#[test]
fn every_message_arrives_once_and_in_order_between_threads() {
    let journal = Journal::open_on(Arc::new(SimulatedDisk::default()), &rig::small_segments());
    let journal = Arc::new(journal.unwrap());
    let (broker, halts) = rig::recover(journal.clone(), 256 << 10);
    let ticking = Arc::downgrade(&broker);
    std::thread::spawn(move || {
        while let Some(pause) = ticking.upgrade().map(|broker| broker.tick()) {
            std::thread::park_timeout(pause);
        }
    });

    let consumers = ["q", "q", "#t", DEAD_LETTERS].map(|name| {
        let mut connection = Connection::open(&broker);
        let route = connection.client.route(&destination(name)).unwrap();
        let consumer =
            connection.client.subscribe(Source::Route(route), Default::default()).unwrap();
        spawn(move || connection.consume(consumer, name == "q"))
    });
    let produce = |names: &'static [&str], numbers: Vec<u64>| {
        let connection = Connection::open(&broker);
        spawn(move || connection.produce(names, &numbers))
    };
    let numbers_of =
        |producer| (producer * MESSAGES_EACH..(producer + 1) * MESSAGES_EACH).collect();
    let producers: Vec<_> =
        (0..PRODUCERS).map(|it| produce(&["q", "#t"], numbers_of(it))).collect();
    producers.into_iter().for_each(|finish| finish());

    let [first, second, subscriber, dead] = consumers;
    produce(&["q", "q", "#t"], vec![STOP])();
    let (first, second, subscriber) = (first(), second(), subscriber());
    produce(&[DEAD_LETTERS], vec![STOP])();
    for numbers in [&first, &second, &subscriber] {
        for producer in 0..PRODUCERS {
            assert!(numbers.iter().filter(|it| *it / MESSAGES_EACH == producer).is_sorted());
        }
    }
    let all: Vec<u64> = (0..PRODUCERS * MESSAGES_EACH).collect();
    let poison: Vec<u64> = all.iter().copied().filter(|number| is_poison(*number)).collect();
    for (mut numbers, sent) in
        [([first, second].concat(), &all), (subscriber, &all), (dead(), &poison)]
    {
        numbers.sort_unstable();
        assert_eq!(numbers, *sent);
    }
    journal.close().unwrap();
    assert!(halts.try_recv().is_err());
    assert_eq!(broker.memory_used_bytes(), 0);
}
