//! Random work, checked against a model that keeps everything in memory.
//!
//! Deliveries must be the oldest waiting messages. A crash must leave the state after some whole
//! request, no older than the last confirmed one: so nothing confirmed is lost, nothing consumed
//! returns, and no transaction is split.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use fastrand::Rng;

use super::rig::{self, DEAD_LETTERS, Disks, Rig, credit, destination};
use crate::{
    BrokerError, BrokerSettings, Client, ConsumerId, Notice, Outcome, Outgoing, Rollback, Source,
    Ticket, TransactionId,
};

const QUEUES: [&str; 3] = ["q", "r", DEAD_LETTERS];
const DEAD: usize = 2;
/// Small, so that paging, staging and push-back are all common.
const LIMIT_BYTES: u64 = 96 << 10;
const STEPS: usize = 1000;

/// A queue, and a rank that increases in order of arrival.
type Place = (usize, u64);
/// What one request does to the store: the number and delivery count at each place, or nothing.
type Batch = Vec<(Place, Option<(u64, u32)>)>;

#[derive(Debug, Clone, Copy)]
struct Queued {
    place: Place,
    number: u64,
    durable: bool,
    count: u32,
    /// How many batches must be durable before it may be delivered.
    hidden_until: usize,
}

struct Consumer {
    id: ConsumerId,
    credit: u64,
    received: u64,
    in_flight: BTreeMap<u64, Queued>,
}

struct Transaction {
    id: TransactionId,
    sends: Vec<(usize, u64, bool)>,
    accepted: Vec<(ConsumerId, u64, Queued)>,
}

struct Connection {
    client: Client,
    consumers: [Option<Consumer>; QUEUES.len()],
    transaction: Option<Transaction>,
    /// Each open ticket, and how many batches it vouches for.
    tickets: VecDeque<(Ticket, usize)>,
    /// How many batches there were after this connection's last.
    batches: usize,
}

#[derive(Default)]
struct Model {
    waiting: BTreeMap<Place, Queued>,
    recovered: BTreeMap<Place, (u64, u32)>,
    history: Vec<Batch>,
    confirmed: usize,
    batch: Batch,
    last_number: u64,
}

impl Model {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn enqueue(&mut self, queue: usize, number: u64, durable: bool, hidden_until: usize) {
        let place = (queue, self.next_number());
        self.waiting.insert(place, Queued { place, number, durable, count: 0, hidden_until });
        self.batch.extend(durable.then_some((place, Some((number, 0)))));
    }

    fn requeue(&mut self, mut queued: Queued, counted: bool) {
        queued.count += u32::from(counted);
        self.waiting.insert(queued.place, queued);
        let change = (queued.place, Some((queued.number, queued.count)));
        self.batch.extend((queued.durable && counted).then_some(change));
    }

    fn remove(&mut self, queued: Queued) {
        self.batch.extend(queued.durable.then_some((queued.place, None)));
    }

    /// Goes on from the state that `found` shows, which must be one that a crash may leave.
    fn recover(&mut self, found: &[(usize, (u64, u32))]) {
        let mut history = std::mem::take(&mut self.history).into_iter();
        let mut unapplied = std::mem::take(&mut self.confirmed);
        let state = &mut self.recovered;
        while unapplied > 0
            || !state.iter().map(|(place, held)| (place.0, *held)).eq(found.iter().copied())
        {
            let batch = history.next().unwrap_or_else(|| panic!("no request leaves {found:?}"));
            unapplied = unapplied.saturating_sub(1);
            for (place, held) in batch {
                match held {
                    Some(held) => state.insert(place, held),
                    None => state.remove(&place),
                };
            }
        }
        let waiting = state.iter().map(|(&place, &(number, count))| {
            (place, Queued { place, number, durable: true, count, hidden_until: 0 })
        });
        self.waiting = waiting.collect();
    }
}

impl Connection {
    fn open_all(rig: &Rig) -> Vec<Self> {
        let open = |_| Self {
            client: rig.broker.connect("model".into()),
            consumers: Default::default(),
            transaction: None,
            tickets: VecDeque::new(),
            batches: 0,
        };
        (0..2).map(open).collect()
    }

    fn act(&mut self, model: &mut Model, random: &mut Rng) {
        let queue = [0, 0, 0, 1, 1, DEAD][random.usize(..6)];
        let is_transacted = self.transaction.is_some() && random.bool();
        match (random.u8(..20), &mut self.consumers[queue]) {
            (0..=4, _) => {
                (0..random.u8(1..8)).for_each(|_| self.send(queue, is_transacted, model, random));
            }
            (5..=6, _) => self.begin_or_end(model, random),
            (7, _) => self.barrier(model),
            (_, absent @ None) => {
                let route = self.client.route(&destination(QUEUES[queue])).unwrap();
                let id = self.client.subscribe(Source::Route(route), Default::default()).unwrap();
                *absent = Some(Consumer { id, credit: 0, received: 0, in_flight: BTreeMap::new() });
            }
            (8, present) => {
                let Consumer { id, received, in_flight, .. } = present.take().unwrap();
                let seen_until = random.u64(..=received);
                self.client.unsubscribe(id, seen_until);
                in_flight.into_iter().for_each(|(tag, it)| model.requeue(it, tag < seen_until));
            }
            (9..=13, Some(consumer)) => {
                consumer.credit = (consumer.received + random.u64(..25)).saturating_sub(3);
                self.client.grant(consumer.id, credit(consumer.credit));
            }
            (_, Some(consumer)) => {
                let start = consumer.in_flight.keys().next().unwrap_or(&0) + random.u64(..3);
                let tags = start.saturating_sub(1)..start + random.u64(..20);
                self.settle(queue, tags, is_transacted, model, random);
            }
        }
        self.end_batch(model);
    }

    fn send(&mut self, queue: usize, is_transacted: bool, model: &mut Model, random: &mut Rng) {
        let (number, durable) = (model.next_number(), random.u8(..5) > 0);
        let most_bytes = [100, 1000, 4000][random.usize(..3)];
        let message = rig::message(number, durable, random.usize(8..most_bytes));
        let route = self.client.route(&destination(QUEUES[queue])).unwrap();
        let outgoing = Outgoing::new(route, message);
        if !self.client.has_room(&outgoing).unwrap() {
            return;
        }
        if let Some(transaction) = self.transaction.as_mut().filter(|_| is_transacted) {
            return match self.client.send_in(transaction.id, outgoing) {
                Ok(()) => transaction.sends.push((queue, number, durable)),
                Err(error) => assert!(matches!(error, BrokerError::TransactionTooLarge { .. })),
            };
        }
        model.enqueue(queue, number, durable, 0);
        let batches = self.end_batch(model);
        let ticket = random.bool().then(|| self.ticket(batches, model));
        self.client.send(outgoing, ticket).unwrap();
    }

    fn settle(
        &mut self,
        queue: usize,
        tags: Range<u64>,
        is_transacted: bool,
        model: &mut Model,
        random: &mut Rng,
    ) {
        let Consumer { id, in_flight, .. } = self.consumers[queue].as_mut().unwrap();
        let taken = in_flight.extract_if(tags.clone(), |_, _| true);
        if let Some(transaction) = self.transaction.as_mut().filter(|_| is_transacted) {
            transaction.accepted.extend(taken.map(|(tag, queued)| (*id, tag, queued)));
            return self.client.accept_in(transaction.id, *id, tags).unwrap();
        }
        let outcome = match random.u8(..8) {
            0..=1 => Outcome::Released { counted: random.bool() },
            2 => Outcome::Dead { cause: "poison".into() },
            _ => Outcome::Accepted,
        };
        for (_, queued) in taken {
            match outcome {
                Outcome::Released { counted } => model.requeue(queued, counted),
                Outcome::Dead { .. } if queued.durable => {
                    model.remove(queued);
                    model.enqueue(DEAD, queued.number, true, model.history.len() + 1);
                }
                _ => model.remove(queued),
            }
        }
        self.client.settle(*id, tags, &outcome);
        if matches!(outcome, Outcome::Dead { .. }) {
            // Its ticket tells the model when the move is durable.
            self.barrier(model);
        }
    }

    fn begin_or_end(&mut self, model: &mut Model, random: &mut Rng) {
        let Some(Transaction { id, sends, accepted }) = self.transaction.take() else {
            let id = self.client.begin().unwrap();
            self.transaction = Some(Transaction { id, sends: Vec::new(), accepted: Vec::new() });
            return;
        };
        if random.u8(..3) > 0 {
            accepted.into_iter().for_each(|(.., queued)| model.remove(queued));
            let is_stored = !model.batch.is_empty() || sends.iter().any(|(.., durable)| *durable);
            let hidden_until = if is_stored { model.history.len() + 1 } else { 0 };
            for (queue, number, durable) in sends {
                model.enqueue(queue, number, durable, hidden_until);
            }
            let batches = self.end_batch(model);
            let ticket = self.ticket(batches, model);
            return self.client.commit(id, Some(ticket)).unwrap();
        }
        let mode = if random.bool() { Rollback::Requeue } else { Rollback::LeaveWithConsumer };
        for (id, tag, queued) in accepted {
            match &mut self.consumers[queued.place.0] {
                Some(consumer) if consumer.id == id && mode == Rollback::LeaveWithConsumer => {
                    consumer.in_flight.insert(tag, queued);
                }
                _ => model.requeue(queued, true),
            }
        }
        self.client.roll_back(id, mode);
    }

    fn barrier(&mut self, model: &mut Model) {
        self.end_batch(model);
        let ticket = self.ticket(self.batches, model);
        self.client.barrier(ticket).unwrap();
    }

    /// Returns how many batches there are now, or 0 if the request stored nothing.
    fn end_batch(&mut self, model: &mut Model) -> usize {
        if model.batch.is_empty() {
            return 0;
        }
        model.history.push(std::mem::take(&mut model.batch));
        self.batches = model.history.len();
        self.batches
    }

    fn ticket(&mut self, batches: usize, model: &mut Model) -> Ticket {
        let ticket = Ticket(model.next_number());
        self.tickets.push_back((ticket, batches));
        ticket
    }
}

fn check_notices(connections: &mut [Connection], model: &mut Model) {
    let mut delivered: Vec<Queued> = Vec::new();
    for Connection { client, consumers, tickets, .. } in connections {
        let mut last_places = [None; QUEUES.len()];
        for notice in rig::notices(client) {
            if let Notice::Done(ticket) = notice {
                let (expected, batches) = tickets.pop_front().unwrap();
                assert_eq!(ticket, expected);
                model.confirmed = model.confirmed.max(batches);
            }
            let Notice::Delivery(delivery) = notice else { continue };
            let is_receiver =
                |it: &Option<Consumer>| it.as_ref().is_some_and(|it| it.id == delivery.consumer);
            let queue = consumers.iter().position(is_receiver).unwrap();
            let consumer = consumers[queue].as_mut().unwrap();
            let number = rig::number_of(&delivery);
            let mut waiting = model.waiting.range((queue, 0)..(queue + 1, 0)).map(|(_, it)| *it);
            let queued = waiting.find(|it| it.number == number).expect("it is not waiting");
            assert_eq!((delivery.tag, delivery.delivery_count), (consumer.received, queued.count));
            assert!(consumer.received < consumer.credit, "{queued:?} came without credit");
            assert!(last_places[queue].replace(queued.place) < Some(queued.place), "out of order");
            consumer.received += 1;
            consumer.in_flight.insert(delivery.tag, queued);
            model.waiting.remove(&queued.place);
            delivered.push(queued);
        }
    }
    for queued in delivered {
        assert!(queued.hidden_until <= model.confirmed, "{queued:?} is not durable yet");
        let overtaken = model.waiting.range((queued.place.0, 0)..queued.place).next();
        assert!(overtaken.is_none(), "{queued:?} overtook {overtaken:?}");
    }
}

fn flush(connections: &mut [Connection], model: &mut Model) {
    connections.iter_mut().for_each(|connection| connection.client.flush());
    check_notices(connections, model);
}

fn assert_nothing_is_stuck(connections: &[Connection], model: &Model) {
    for Connection { consumers, tickets, .. } in connections {
        assert_eq!(tickets.front(), None);
        for (queue, consumer) in consumers.iter().enumerate() {
            let has_credit = consumer.as_ref().is_some_and(|it| it.received < it.credit);
            let first = model.waiting.range((queue, 0)..(queue + 1, 0)).next();
            assert!(!has_credit || first.is_none(), "{first:?} waits beside unused credit");
        }
    }
}

fn run(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let settings = BrokerSettings { memory_limit_bytes: LIMIT_BYTES, ..Default::default() };
    let disks =
        Disks { spool: Disks::with_spool().spool.filter(|_| seed % 2 == 1), ..Disks::with_spool() };
    let mut rig = Rig::start_on(Default::default(), settings, disks);
    let (mut connections, mut model) = (Connection::open_all(&rig), Model::default());
    for _ in 0..STEPS {
        match random.u8(..200) {
            0 => {
                rig.disk.fail_after(random.u64(..3));
                flush(&mut connections, &mut model);
                rig.crash(connections, random);
                let found = QUEUES.iter().enumerate().flat_map(|(queue, name)| {
                    let unseen = Outcome::Released { counted: false };
                    let held = rig::receive_all(&rig.broker, &destination(name), &unseen);
                    held.into_iter().map(move |held| (queue, held))
                });
                model.recover(&found.collect::<Vec<_>>());
                // Once more, since looking has brought the backlog into memory.
                rig.crash((), random);
                connections = Connection::open_all(&rig);
            }
            1..=2 => rig.maintain(),
            3..=22 => {
                flush(&mut connections, &mut model);
                assert_nothing_is_stuck(&connections, &model);
            }
            _ => {
                let index = random.usize(..connections.len());
                connections[index].act(&mut model, random);
                check_notices(&mut connections, &mut model);
            }
        }
    }
    drop(connections);
    rig::assert_accounts_return_to_zero(&rig.broker);
}

#[test]
fn random_work_and_crashes_agree_with_the_model() {
    let is_full = std::env::var("FERRYMQ_TEST_FULL").is_ok_and(|value| value == "1");
    for seed in 0..if is_full { 400 } else { 20 } {
        assert!(std::panic::catch_unwind(|| run(seed)).is_ok(), "seed {seed} failed");
    }
}
