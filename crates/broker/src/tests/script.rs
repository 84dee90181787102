//! The fixture for tests written as data: each step is a command and all that it causes.
//!
//! A command runs on connection `a`, or on `b` if it starts with `b/`. Messages are numbered,
//! durable, and cost 1,000 bytes unless `size=` is given. Nothing is synced or read back before
//! a `flush`. In the answers, `c1:0..3` is messages 0, 1 and 2 going to consumer `c1`, `c1:4*2`
//! is message 4 with a delivery count of 2, and a dead letter is followed by its origin and cause.
//! `!` marks the first message of a group for its consumer.
//! Time stands still, until `tick 500` makes it 500 ms after the start.
//!
//! The memory limit is 1 MiB. So a queue, a transaction and the intake may each hold 256 KiB,
//! and a transaction stages what is beyond 64 KiB.

use std::collections::BTreeMap;
use std::ops::Range;

use ferrymq_message::{GroupHash, Message, Priority, Timestamp, Value};
use ferrymq_selector::Selector;
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Store, StoreError};

use super::clock;
use super::rig::{self, Rig, credit, destination};
use crate::broker::now;
use crate::budget::MESSAGE_OVERHEAD_BYTES;
use crate::queue::later_by;
use crate::{
    BrokerError, BrokerSettings, Change, Charge, Client, ConsumerId, ConsumerOptions, Credit,
    Delivery, Label, Notice, Outcome, Outgoing, Policy, PolicyRule, Rollback, Route, Schedule,
    Scope, Sequence, Source, Ticket, TransactionId, Xid,
};

pub const LIMIT_BYTES: u64 = BrokerSettings::MIN_MEMORY_LIMIT_BYTES;

#[track_caller]
pub fn check(steps: &[(&str, &str)]) {
    check_on(Rig::start(SimulatedDisk::default(), LIMIT_BYTES), steps);
}

#[track_caller]
pub fn check_under(policy: Policy, steps: &[(&str, &str)]) {
    let policies = vec![PolicyRule { scope: Scope::Everything, policy }];
    check_with(BrokerSettings { policies, ..Default::default() }, steps);
}

#[track_caller]
pub fn check_with(settings: BrokerSettings, steps: &[(&str, &str)]) {
    let settings = BrokerSettings { memory_limit_bytes: LIMIT_BYTES, ..settings };
    check_on(Rig::start_with(SimulatedDisk::default(), settings), steps);
}

/// It starts with the first settings, and `reload 1` brings the second.
#[track_caller]
pub fn check_across(settings: &[BrokerSettings], steps: &[(&str, &str)]) {
    let small =
        |it: &BrokerSettings| BrokerSettings { memory_limit_bytes: LIMIT_BYTES, ..it.clone() };
    let settings = Vec::from_iter(settings.iter().map(small));
    play(Rig::start_with(SimulatedDisk::default(), settings[0].clone()), settings, steps);
}

#[track_caller]
pub fn check_on(rig: Rig, steps: &[(&str, &str)]) {
    play(rig, Vec::new(), steps);
}

/// Ends by consuming what is left, which must bring all accounts back to zero.
#[track_caller]
pub fn play(rig: Rig, settings: Vec<BrokerSettings>, steps: &[(&str, &str)]) {
    clock::set(0);
    let mut script =
        Script { rig, settings, open: Open::default(), heard: Vec::new(), has_halted: false };
    for (index, (command, expected)) in steps.iter().enumerate() {
        assert_eq!(script.step(command), *expected, "step {index}: {command}");
    }
    drop(script.open);
    if !script.has_halted {
        rig::assert_accounts_return_to_zero(&script.rig.broker);
    }
}

struct Script {
    rig: Rig,
    settings: Vec<BrokerSettings>,
    open: Open,
    heard: Vec<Heard>,
    has_halted: bool,
}

/// All that a crash ends.
#[derive(Default)]
struct Open {
    clients: BTreeMap<String, Client>,
    consumers: BTreeMap<String, ConsumerId>,
    transactions: BTreeMap<String, TransactionId>,
    frames: Vec<Charge>,
}

enum Heard {
    Deliveries { consumer: String, numbers: Range<u64>, remark: String },
    Other(String),
}

pub struct Words<'a>(pub Vec<&'a str>);

impl Words<'_> {
    pub fn has(&self, flag: &str) -> bool {
        self.0.contains(&flag)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.text(key).map(|text| text.parse().unwrap())
    }

    fn range(&self, index: usize) -> Range<u64> {
        let parse = |text: &str| text.parse().unwrap();
        let word = self.0[index];
        word.split_once("..")
            .map_or_else(|| parse(word)..parse(word) + 1, |(from, to)| parse(from)..parse(to))
    }
}

impl Script {
    fn step(&mut self, command: &str) -> String {
        let (connection, command) = command.split_once('/').unwrap_or(("a", command));
        let words = Words(command.split(' ').collect());
        match words.0[0] {
            "flush" => self.open.clients.values_mut().for_each(Client::flush),
            "disconnect" => drop(self.open.clients.remove(connection)),
            "halt" => self.rig.broker.halt(StoreError::Closed),
            "fail-disk" => self.rig.disk.fail_after(0),
            "fence" => drop(self.rig.journal.recover(Box::new(drop)).unwrap()),
            "crash" => {
                let random = &mut fastrand::Rng::with_seed(1);
                self.rig.crash(std::mem::take(&mut self.open), random);
                self.has_halted = false;
            }
            "tick" => {
                clock::set(words.range(1).start);
                self.rig.broker.tick();
            }
            "reload" => {
                let settings = &self.settings[words.range(1).start as usize];
                let warnings = self.rig.broker.reload(settings).unwrap().warnings;
                let subjects = warnings.iter().filter_map(|it| it.split('\'').nth(1));
                self.heard.extend(subjects.map(|name| Heard::Other(format!("warning:{name}"))));
            }
            "maintain" => self.rig.maintain(),
            "consume" => self.consume(connection, &words),
            _ => match self.call(connection, &words) {
                Ok(answer) => self.heard.extend(answer.map(Heard::Other)),
                Err(BrokerError::UnknownBranch(_)) => {
                    self.heard.push(Heard::Other("UnknownBranch".into()))
                }
                Err(error) => self.heard.push(Heard::Other(format!("{error:?}"))),
            },
        }
        self.listen();
        let heard = self.heard.drain(..).map(|heard| match heard {
            Heard::Deliveries { consumer, numbers, remark } => match numbers.end - numbers.start {
                1 => format!("{consumer}:{}{remark}", numbers.start),
                _ => format!("{consumer}:{numbers:?}{remark}"),
            },
            Heard::Other(text) => text,
        });
        heard.collect::<Vec<_>>().join(" ")
    }

    fn call(&mut self, connection: &str, words: &Words) -> Result<Option<String>, BrokerError> {
        let Open { clients, consumers, transactions, frames } = &mut self.open;
        let broker = &self.rig.broker;
        let client = clients.entry(connection.into());
        let client = client.or_insert_with(|| broker.connect(connection.into()));
        let name = words.0.get(1).copied().unwrap_or_default();
        let (tags, ticket) = (|| words.range(2), words.number("ticket").map(Ticket));
        let transaction = words.text("in").map(|name| transactions[name]);
        let message = |number: u64| {
            let is_transient = words.has("transient") || words.has("mixed") && number % 7 == 3;
            let size_bytes = words.number("size").unwrap_or(1000 - MESSAGE_OVERHEAD_BYTES);
            let mut message = rig::message(number, !is_transient, size_bytes as usize);
            message.header.expires_at = words
                .has("expired")
                .then_some(Timestamp::EARLIEST)
                .or(words.number("ttl").map(|ttl_ms| later_by(now(), ttl_ms)));
            message.header.priority =
                Priority::clamped(words.number("priority").unwrap_or(4) as i32);
            message.header.group = words.text("group").map(|name| GroupHash::of(name.as_bytes()));
            message.envelope = if words.has("closing") { "x" } else { "" }.into();
            message
        };
        let xid = Xid { format: 1, global: name.to_owned().into(), branch: Default::default() };
        let answer = |text: String| Ok(Some(text));

        match words.0[0] {
            "send" => {
                let route = route(client, name)?;
                for number in words.range(2) {
                    let producer = words.text("from").map(|name| name.to_owned().into());
                    let outgoing = Outgoing {
                        sequence: producer.map(|producer| Sequence { producer, number }),
                        schedule: words.number("delay").map(|delay_ms| {
                            let period_ms = words.number("period").unwrap_or(0);
                            let repeats = Some(words.number("repeats").unwrap_or(0) as u32);
                            Box::new(Schedule { delay_ms, period_ms, repeats, cron: None })
                        }),
                        is_retained: words.has("retained"),
                        duplicate_id: words.text("id").map(|id| id.to_owned().into()),
                        ..Outgoing::new(route.clone(), message(number))
                    };
                    if !client.has_room(&outgoing)? {
                        let limit = client.patience(&outgoing);
                        let limit = limit.map(|(patience, _)| format!("({patience:?})"));
                        return answer(format!("full:{number}{}", limit.unwrap_or_default()));
                    }
                    match transaction {
                        Some(id) => client.send_in(id, outgoing)?,
                        None => client.send(outgoing, ticket)?,
                    }
                }
            }
            "jobs" => {
                let request = Message { envelope: name.to_owned().into(), ..message(0) };
                let route = route(client, "#ActiveMQ.Scheduler.Management")?;
                client.send(Outgoing::new(route, request), ticket)?;
            }
            "subscribe" => {
                let names =
                    || words.0[2].trim_start_matches('#').split(',').map(str::to_owned).collect();
                let source = match words.text("durable") {
                    Some(name) => Source::Durable { name: name.into(), topics: names() },
                    None if let Some(name) = words.text("shared") => Source::Shared {
                        name: name.into(),
                        topics: names(),
                        is_durable: words.has("lasting"),
                    },
                    None if words.has("named") => Source::Queue(words.0[2].into()),
                    None if !words.0[2].contains(['*', '>', ',']) => {
                        Source::Route(route(client, words.0[2])?)
                    }
                    None if words.0[2].starts_with('#') => Source::Topics(names()),
                    None => Source::Queues(names()),
                };
                let options = ConsumerOptions {
                    selector: words.text("where").map(|text| Selector::parse(text).unwrap().into()),
                    no_local: words.has("no-local"),
                    is_browser: words.has("browser"),
                    is_exclusive: words.has("exclusive"),
                    priority: words.number("priority").unwrap_or(0) as i8,
                    is_retroactive: words.has("retroactive"),
                    prefetch: words.number("credit").unwrap_or(0) as u32,
                    ..ConsumerOptions::default()
                };
                let id = client.subscribe(source, options)?;
                client.grant(id, credit(words.number("credit").unwrap_or(0)));
                consumers.insert(name.into(), id);
            }
            "grant" => {
                let bytes = words.number("bytes").unwrap_or(u64::MAX);
                client.grant(consumers[name], Credit { messages: words.range(2).start, bytes });
            }
            "drain" => client.drain(consumers[name]),
            "unsubscribe" => client.unsubscribe(consumers[name], words.number("seen").unwrap()),
            "accept" => match transaction {
                Some(id) => client.accept_in(id, consumers[name], tags())?,
                None => client.settle(consumers[name], tags(), &Outcome::Accepted),
            },
            "release" => {
                let counted = words.has("counted");
                client.settle(consumers[name], tags(), &Outcome::Released { counted });
            }
            "reject" => {
                client.settle(consumers[name], tags(), &Outcome::Dead { cause: "poison".into() });
            }
            "expire" => client.settle(consumers[name], tags(), &Outcome::Expired),
            "begin" => drop(transactions.insert(name.into(), client.begin()?)),
            "commit" => client.commit(transactions[name], ticket)?,
            "requeue" => client.roll_back(transactions[name], Rollback::Requeue),
            "rollback" => client.roll_back(transactions[name], Rollback::LeaveWithConsumer),
            "join" => drop(transactions.insert(name.into(), client.join_branch(&xid, true)?)),
            "end" => client.end_branch(transactions[name]),
            "prepare" => return answer(format!("{:?}", client.prepare_branch(&xid)?)),
            "commit-branch" => client.commit_branch(&xid, words.has("one-phase"))?,
            "rollback-branch" => client.roll_back_branch(&xid)?,
            "recover" => return answer(format!("{} prepared", client.prepared_branches().len())),
            "sync" => client.sync(ticket.unwrap())?,
            "purge" => {
                let route = route(client, name)?;
                client.purge(&route, ticket)?;
            }
            "exists" => {
                return answer(broker.existing_route(&destination(name)).is_some().to_string());
            }
            "delete" => client.delete_destination(&destination(name))?,
            "delete-durable" => client.delete_durable(name)?,
            "delete-shared" => client.delete_shared(name)?,
            "create-temporary" => client.create_temporary(&destination(name))?,
            "watch" => return answer(format!("{} exist", client.watch_temporaries().len())),
            "forget" => client.forget_sequence(&name.to_owned().into()),
            "barrier" => client.barrier(ticket.unwrap())?,
            "identify" => {
                client.identify(name, None, Label { name: words.0[2].into(), detail: None })?
            }
            "reserve-frame" => match client.reserve_intake(words.number("size").unwrap()) {
                Some(charge) => frames.push(charge),
                None => return answer("full".into()),
            },
            "finish-frame" => drop(frames.pop()),
            "spooled" => {
                let queues = broker.table.read().queues();
                let count = queues.iter().map(|it| it.stats().spooled).sum::<u64>();
                return answer(count.to_string());
            }
            "memory" => return answer(format!("{} KiB", broker.memory_used_bytes() >> 10)),
            "stats" => {
                let mut queues = broker.queue_stats().into_iter();
                let (_, stats) = queues.find(|(queue, _)| *queue == destination(name)).unwrap();
                let crate::QueueStats { depth, enqueued, acknowledged, expired, rejected, .. } =
                    stats;
                let gone = format!("accepted={acknowledged} expired={expired} rejected={rejected}");
                return answer(format!("depth={depth} enqueued={enqueued} {gone}"));
            }
            "why" | "oldest" => return super::why::call(broker, words),
            _ => return super::addresses::call(client, words),
        }
        Ok(None)
    }

    /// Empties a queue through a consumer with a small window, within the memory limit.
    fn consume(&mut self, connection: &str, words: &Words) {
        self.call(connection, &Words([&["subscribe"], &words.0[1..]].concat())).unwrap();
        let (consumer, mut received) = (self.open.consumers[words.0[1]], 0);
        loop {
            let client = self.open.clients.get_mut(connection).unwrap();
            client.settle(consumer, 0..received, &Outcome::Accepted);
            client.grant(consumer, credit(received + 4));
            client.flush();
            assert!(self.rig.broker.memory_used_bytes() < LIMIT_BYTES);
            match self.listen() {
                0 => return,
                deliveries => received += deliveries,
            }
        }
    }

    /// Returns how many deliveries there were.
    fn listen(&mut self) -> u64 {
        let Open { clients, consumers, .. } = &mut self.open;
        let name_of = |id| consumers.iter().find(|(_, known)| **known == id).unwrap().0;
        let mut deliveries = 0;
        for (connection, client) in clients {
            let prefix = if connection == "a" { String::new() } else { format!("{connection}/") };
            for notice in rig::notices(client) {
                let text = match notice {
                    Notice::Delivery(delivery) => {
                        deliveries += 1;
                        note_delivery(&mut self.heard, name_of(delivery.consumer), &delivery);
                        continue;
                    }
                    Notice::Drained(id) => format!("drained:{}", name_of(id)),
                    Notice::Done(Ticket(ticket)) => format!("{prefix}done:{ticket}"),
                    Notice::Room => format!("{prefix}room"),
                    Notice::Dismissed { .. } => format!("{prefix}dismissed"),
                    Notice::Revoked { .. } => format!("{prefix}revoked"),
                    Notice::Replaced => format!("{prefix}replaced"),
                    Notice::Temporary(Change::Added, it) => format!("{prefix}+{}", it.address),
                    Notice::Temporary(Change::Removed, it) => format!("{prefix}-{}", it.address),
                    Notice::TooSlow { consumer, .. } => format!("too-slow:{}", name_of(consumer)),
                };
                self.heard.push(Heard::Other(text));
            }
        }
        if self.rig.halts.try_recv().is_ok() {
            self.has_halted = true;
            self.heard.push(Heard::Other("halt".into()));
        }
        deliveries
    }
}

/// A name that starts with `temp` is a temporary queue's, and `@a` is an address without a type.
fn route(client: &mut Client, name: &str) -> Result<Route, BrokerError> {
    if let Some(name) = name.strip_prefix('@') {
        return client.address_route(name, None);
    }
    if let Some((address, queue)) = name.split_once("::") {
        return client.named_queue_route(address, queue);
    }
    match name.starts_with("temp") {
        true => client.temporary_route(&destination(name)),
        false => client.route(&destination(name)),
    }
}

fn note_delivery(heard: &mut Vec<Heard>, name: &str, delivery: &Delivery) {
    let number = rig::number_of(delivery);
    let mut new_remark = match delivery.delivery_count {
        0 => String::new(),
        count => format!("*{count}"),
    };
    if delivery.is_first_of_group {
        new_remark += "!";
    }
    if let Some(overlay) = &delivery.overlay {
        let cause = overlay.properties.iter().rev().find_map(|(_, value)| match value {
            Value::Text(cause) if cause.contains("expired") => Some("expired"),
            Value::Text(cause) => Some(cause.as_str()),
            _ => None,
        });
        new_remark += &format!("({},{})", overlay.origin.address, cause.unwrap_or("copy"));
    }
    match heard.last_mut() {
        Some(Heard::Deliveries { consumer, numbers, remark })
            if consumer == name && numbers.end == number && *remark == new_remark =>
        {
            numbers.end += 1;
        }
        _ => {
            let (consumer, numbers) = (name.into(), number..number + 1);
            heard.push(Heard::Deliveries { consumer, numbers, remark: new_remark });
        }
    }
}
