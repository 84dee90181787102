//! A client that makes random requests, and makes each of the model too.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use fastrand::Rng;
use ferrymq_store::Fullness;

use super::super::rig::{self, credit, destination};
use super::model::{DEAD, DURABLE, EXPIRING, JOBS, MIXED, Model, OLD, QUEUES, Queued, SUBSCRIBERS};
use super::tally::Event;
use super::transactions::Transaction;
use super::world::TICK_MS;
use crate::broker::now;
use crate::queue::later_by;
use crate::{BrokerError, Client, ConsumerId, Outcome, Outgoing, Schedule, Source, Ticket};

const TOPIC: &str = "#VirtualTopic.T";

pub struct Consumer {
    pub id: ConsumerId,
    pub credit: u64,
    pub received: u64,
    pub in_flight: BTreeMap<u64, Queued>,
}

pub struct Connection {
    pub client: Client,
    pub consumers: [Option<Consumer>; OLD],
    pub transaction: Option<Transaction>,
    /// Each open ticket, and how many batches it vouches for.
    pub tickets: VecDeque<(Ticket, usize)>,
    /// A send that found no room, until the broker says that there may be some.
    pub held_back: Option<Outgoing>,
    /// How many batches there were after this connection's last.
    batches: usize,
}

impl Connection {
    pub fn new(client: Client) -> Self {
        let (consumers, tickets) = Default::default();
        Self { client, consumers, tickets, transaction: None, held_back: None, batches: 0 }
    }

    /// A client that is just dropped ends its consumers in an order that no seed decides.
    pub fn close(mut self) {
        for consumer in self.consumers.iter().flatten() {
            self.client.unsubscribe(consumer.id, consumer.received);
        }
    }

    /// Of its requests, `sending_percent` are sends.
    pub fn act(&mut self, sending_percent: u8, model: &mut Model, random: &mut Rng) {
        let queue = [MIXED, MIXED, MIXED, DURABLE, DURABLE, DEAD, SUBSCRIBERS[0], SUBSCRIBERS[1]]
            [random.usize(..8)];
        let is_transacted = self.transaction.is_some() && random.bool();
        match (random.u8(..16), &mut self.consumers[queue]) {
            _ if random.u8(..100) < sending_percent => {
                let queue = match random.u8(..12) {
                    0 if !is_transacted => JOBS,
                    1 if !is_transacted => EXPIRING,
                    _ => queue,
                };
                (0..random.u8(1..8)).for_each(|_| self.send(queue, is_transacted, model, random));
            }
            (0..=1, _) => self.begin_or_end(model, random),
            (2, _) => self.barrier(model),
            (_, absent @ None) => {
                let route = self.client.route(&destination(QUEUES[queue])).unwrap();
                let id = self.client.subscribe(Source::Route(route), Default::default()).unwrap();
                *absent = Some(Consumer { id, credit: 0, received: 0, in_flight: BTreeMap::new() });
            }
            (3, present) => {
                let Consumer { id, received, in_flight, .. } = present.take().unwrap();
                let seen_until = random.u64(..=received);
                self.client.unsubscribe(id, seen_until);
                in_flight.into_iter().for_each(|(tag, it)| model.requeue(it, tag < seen_until));
            }
            (4..=8, Some(consumer)) => {
                consumer.credit = (consumer.received + random.u64(..40)).saturating_sub(3);
                self.client.grant(consumer.id, credit(consumer.credit));
            }
            (_, Some(consumer)) => {
                let start = consumer.in_flight.keys().next().unwrap_or(&0) + random.u64(..3);
                let tags = start.saturating_sub(1)..start + random.u64(..40);
                self.settle(queue, tags, is_transacted, model, random);
            }
        }
        self.end_batch(model);
    }

    /// A send to a subscriber's queue goes to the topic, and so to both.
    pub fn send(&mut self, queue: usize, is_transacted: bool, model: &mut Model, random: &mut Rng) {
        let durable = [DURABLE, OLD, JOBS].contains(&queue) || random.u8(..4) > 0;
        let (number, most_bytes) = (model.next_number(), [100, 1000, 4000][random.usize(..3)]);
        let message = rig::message(number, durable, random.usize(8..most_bytes));
        let (name, queues) = match queue {
            JOBS => (QUEUES[DURABLE], &[JOBS][..]),
            _ if SUBSCRIBERS.contains(&queue) => (TOPIC, &SUBSCRIBERS[..]),
            _ => (QUEUES[queue], &[queue][..]),
        };
        let mut outgoing = Outgoing::new(self.client.route(&destination(name)).unwrap(), message);
        if [JOBS, EXPIRING].contains(&queue) {
            // Between two ticks, so that it is plain which of them is the first to see it.
            let delay_ms = random.u64(..4) * TICK_MS + random.u64(10..TICK_MS - 10);
            model.deadlines_ms.insert(number, model.now_ms + delay_ms);
            let schedule = Schedule { delay_ms, period_ms: 0, repeats: Some(0), cron: None };
            outgoing.schedule = (queue == JOBS).then(|| Box::new(schedule));
            outgoing.message.header.expires_at =
                (queue == EXPIRING).then(|| later_by(now(), delay_ms));
        }
        let fullness = self.client.broker().store.fullness().filter(|_| durable);
        if !self.client.has_room(&outgoing).unwrap() {
            Event::HeldBackByFullDisk.count_times((fullness == Some(Fullness::DiskFull)).into());
            self.held_back = Some(outgoing);
            return;
        }
        assert_eq!(fullness, None, "a full store takes a message");
        Event::SharedBody.count_times((durable && queues.len() > 1).into());
        if let Some(Transaction { id, work, .. }) =
            self.transaction.as_mut().filter(|_| is_transacted)
        {
            return match self.client.send_in(*id, outgoing) {
                Ok(()) => work.sends.extend(queues.iter().map(|queue| (*queue, number, durable))),
                Err(error) => assert!(matches!(error, BrokerError::TransactionTooLarge { .. })),
            };
        }
        queues.iter().for_each(|queue| model.enqueue(*queue, number, durable, 0));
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
            transaction.work.accepted.extend(taken.map(|(tag, queued)| (Some(*id), tag, queued)));
            return self.client.accept_in(transaction.id, *id, tags).unwrap();
        }
        let outcome = match random.u8(..8) {
            0 => Outcome::Released { counted: random.bool() },
            1 => Outcome::Dead { cause: "poison".into() },
            _ => Outcome::Accepted,
        };
        for (_, queued) in taken {
            match outcome {
                Outcome::Released { counted } => model.requeue(queued, counted),
                Outcome::Dead { .. } => model.reject(queued),
                _ => model.remove(queued),
            }
        }
        self.client.settle(*id, tags, &outcome);
        if matches!(outcome, Outcome::Dead { .. }) {
            // Its ticket tells the model when the move is durable.
            self.barrier(model);
        }
    }

    fn barrier(&mut self, model: &mut Model) {
        self.end_batch(model);
        let ticket = self.ticket(self.batches, model);
        self.client.barrier(ticket).unwrap();
    }

    /// Returns how many batches there are now, or 0 if the request stored nothing.
    pub fn end_batch(&mut self, model: &mut Model) -> usize {
        let batches = model.end_batch();
        self.batches = self.batches.max(batches);
        batches
    }

    pub fn ticket(&mut self, batches: usize, model: &mut Model) -> Ticket {
        let ticket = Ticket(model.next_number());
        self.tickets.push_back((ticket, batches));
        ticket
    }
}
