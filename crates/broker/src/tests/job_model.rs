//! Random work on a scheduler with a tiny window, checked against a list of the jobs.
//!
//! Jobs are due on the hour and ticks come at half past, so the real clock plays no part. The
//! journal answers a scan with later batches applied, and the memory store without them.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrymq_message::{Format, Message, Timestamp};
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, MemoryStore, Store};

use super::job_format::Lines;
use super::rig::{self, credit, destination};
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::later_by;
use crate::{
    Broker, BrokerSettings, Client, Notice, Outcome, Outgoing, Rollback, Schedule, Source, Xid,
};

const HOUR_MS: u64 = 3_600_000;
const QUEUES: [&str; 4] = ["a", "b", "c", "d"];
const FILLER: u64 = u64::MAX;

struct Expected {
    queue: usize,
    /// The next delivery comes no earlier.
    due_hour: u64,
    period_hours: u64,
    deliveries_left: u32,
    has_fired: bool,
    /// Known once it has fired or been listed.
    name: Option<String>,
}

type Jobs = BTreeMap<u64, Expected>;

struct World {
    random: fastrand::Rng,
    /// `None` for the memory store.
    disk: Option<SimulatedDisk>,
    window: usize,
    broker: Arc<Broker>,
    client: Client,
    start: Timestamp,
    hour: u64,
    sent: u64,
    jobs: Jobs,
    prepared: Vec<(Xid, Jobs)>,
    is_full: [bool; QUEUES.len()],
}

fn connect(store: Arc<dyn Store>, window: usize) -> (Client, Arc<Broker>) {
    let settings = BrokerSettings { memory_limit_bytes: 16 << 20, ..Default::default() };
    let settings = BrokerSettings { queue_memory_limit_bytes: Some(256 << 10), ..settings };
    let broker = Broker::recover(settings, store, None, &[&Lines], Box::new(drop)).unwrap();
    broker.scheduler.set_window_size(window);
    (broker.connect("model".into()), broker)
}

fn open(disk: &SimulatedDisk) -> Arc<dyn Store> {
    Arc::new(Journal::open_stepped(Arc::new(disk.clone()), &rig::small_segments()).unwrap())
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (disk, window) =
            (seed.is_multiple_of(2).then(SimulatedDisk::default), random.usize(1..24));
        let store = disk.as_ref().map_or_else(|| Arc::new(MemoryStore::default()) as _, open);
        let ((client, broker), start, is_full) =
            (connect(store, window), now(), Default::default());
        let (jobs, prepared) = Default::default();
        Self {
            random,
            disk,
            window,
            broker,
            client,
            start,
            hour: 0,
            sent: 0,
            jobs,
            prepared,
            is_full,
        }
    }

    fn broker(&self) -> Arc<Broker> {
        Arc::clone(&self.broker)
    }

    fn time(&self) -> Timestamp {
        later_by(self.start, self.hour * HOUR_MS + HOUR_MS / 2)
    }

    fn step(&mut self) {
        match self.random.u32(..20) {
            0..5 => self.schedule(),
            5..7 => self.transact(),
            7 => self.resolve(),
            8..11 => self.start_tick(),
            11..13 => self.hour += 1,
            13 => self.fill(),
            14 => self.check_punctual(),
            15 => self.check_listed(),
            16 | 17 => self.remove(),
            18 => self.crash(),
            _ => self.client.flush(),
        }
        let held = self.broker.scheduler.jobs_in_window();
        assert!(held <= 2 * self.window + self.window.div_ceil(4), "{held} jobs are in memory");
    }

    /// Some are overdue from the start.
    fn send_jobs(&mut self, mut send: impl FnMut(&mut Client, Outgoing)) -> Jobs {
        let mut jobs = Jobs::new();
        for _ in 0..self.random.u32(1..16) {
            let queue = self.random.usize(..QUEUES.len()).min(self.random.usize(..QUEUES.len()));
            let due_hour = (self.hour + self.random.u64(..10)).saturating_sub(3).max(1);
            let (period_hours, repeats) = (self.random.u64(1..3), self.random.u32(..8).max(5) - 5);
            let (delay_ms, period_ms) = (due_hour * HOUR_MS, period_hours * HOUR_MS);
            let schedule = Schedule { delay_ms, period_ms, repeats: Some(repeats), cron: None };
            let route = self.client.route(&destination(QUEUES[queue])).unwrap();
            self.sent += 1;
            let job = Outgoing::new(route, rig::message(self.sent, true, 16));
            send(&mut self.client, Outgoing { schedule: Some(schedule.into()), ..job });
            let deliveries_left = repeats + 1;
            let expected = Expected {
                queue,
                due_hour,
                period_hours,
                deliveries_left,
                has_fired: false,
                name: None,
            };
            jobs.insert(self.sent, expected);
        }
        jobs
    }

    fn schedule(&mut self) {
        let jobs = self.send_jobs(|client, job| client.send(job, None).unwrap());
        self.jobs.extend(jobs);
    }

    fn transact(&mut self) {
        let xid = Xid { format: 1, global: self.sent.to_string().into(), branch: "".into() };
        let is_branch = self.random.bool();
        let id = if is_branch { self.client.join_branch(&xid, false) } else { self.client.begin() };
        let id = id.unwrap();
        let jobs = self.send_jobs(|client, job| client.send_in(id, job).unwrap());
        if is_branch {
            self.client.end_branch(id);
            self.client.prepare_branch(&xid).unwrap();
            self.prepared.push((xid, jobs));
        } else if self.random.bool() {
            self.client.commit(id, None).unwrap();
            self.jobs.extend(jobs);
        } else {
            self.client.roll_back(id, Rollback::Requeue);
        }
    }

    fn resolve(&mut self) {
        let Some((xid, jobs)) = self.prepared.pop() else { return };
        if self.random.bool() {
            self.client.commit_branch(&xid, false).unwrap();
            self.jobs.extend(jobs);
        } else {
            self.client.roll_back_branch(&xid).unwrap();
        }
    }

    /// Leaves its scans and reads in flight, for the next steps to race with.
    fn start_tick(&mut self) {
        let (broker, mut effects) = (self.broker(), Effects::default());
        broker.run_scheduler(self.time(), &mut effects);
        broker.run(&mut effects);
    }

    fn sync(&mut self) {
        self.client.flush();
        self.broker.probe_store(|| {});
    }

    fn fill(&mut self) {
        let queue = self.random.usize(..QUEUES.len());
        if !std::mem::replace(&mut self.is_full[queue], true) {
            let route = self.client.route(&destination(QUEUES[queue])).unwrap();
            let filler = Outgoing::new(route, rig::message(FILLER, false, 300_000));
            self.client.send(filler, None).unwrap();
        }
    }

    /// The numbers of a queue's messages, each with its job's name.
    fn receive(&mut self, queue: &str) -> Vec<(u64, String)> {
        let route = self.client.route(&destination(queue)).unwrap();
        let consumer = self.client.subscribe(Source::Route(route), Default::default()).unwrap();
        self.client.grant(consumer, credit(u64::MAX));
        self.sync();
        self.client.settle(consumer, 0..u64::MAX, &Outcome::Accepted);
        let received = rig::notices(&mut self.client).into_iter().filter_map(|notice| {
            let Notice::Delivery(delivery) = notice else { return None };
            let name = Lines.property(&delivery.message.message, "scheduledJobId");
            Some((rig::number_of(&delivery), name.as_text()?.to_owned()))
        });
        let received = received.collect();
        self.client.unsubscribe(consumer, u64::MAX);
        received
    }

    fn check_deliveries(&mut self, queue: usize) {
        self.is_full[queue] = false;
        for (number, name) in self.receive(QUEUES[queue]) {
            let job = self.jobs.get_mut(&number).expect("a job that has ended is not delivered");
            assert!(job.queue == queue && job.due_hour <= self.hour, "job {number} is early");
            assert_eq!(*job.name.get_or_insert(name.clone()), name);
            job.due_hour += job.period_hours;
            job.deliveries_left -= 1;
            job.has_fired = true;
            if job.deliveries_left == 0 {
                self.jobs.remove(&number);
            }
        }
    }

    /// Whatever is full, all else that is due for the first time fires.
    fn check_punctual(&mut self) {
        let is_due = |job: &Expected| job.due_hour <= self.hour && !self.is_full[job.queue];
        let unfired = self.jobs.iter().filter(|(_, job)| is_due(job) && !job.has_fired);
        let due: Vec<u64> = unfired.map(|(number, _)| *number).collect();
        self.run_until_idle();
        for queue in 0..QUEUES.len() {
            if !self.is_full[queue] {
                self.check_deliveries(queue);
            }
        }
        for number in due {
            assert!(self.jobs.get(&number).is_none_or(|it| it.has_fired), "{number} is late");
        }
    }

    fn run_until_idle(&mut self) {
        let (broker, time) = (self.broker(), self.time());
        let is_idle = |_| {
            self.sync();
            broker.tick_at(time);
            broker.scheduler.next_due_ms().is_none_or(|due_ms| due_ms > time.unix_ms())
        };
        assert!((0..1000).any(is_idle), "the scheduler never comes to rest");
    }

    fn request(&mut self, action: &str, more: &str) {
        let envelope = format!("AMQ_SCHEDULER_ACTION={action}\n{more}").into();
        let route = self.client.route(&destination("#ActiveMQ.Scheduler.Management")).unwrap();
        let request = Message { envelope, ..rig::message(0, false, 8) };
        self.client.send(Outgoing::new(route, request), None).unwrap();
    }

    fn check_all_deliveries(&mut self) {
        self.sync();
        (0..QUEUES.len()).for_each(|queue| self.check_deliveries(queue));
    }

    /// Each job is listed once, unless it ends meanwhile.
    fn check_listed(&mut self) {
        self.request("BROWSE", "");
        self.check_all_deliveries();
        let mut listed = BTreeMap::new();
        loop {
            let replies = self.receive("replies");
            if replies.is_empty() {
                break;
            }
            for (number, name) in replies {
                assert!(listed.insert(number, name).is_none(), "job {number} is listed twice");
            }
            self.run_until_idle();
        }
        self.check_all_deliveries();
        for (number, job) in &mut self.jobs {
            let name = listed.remove(number).expect("every job is listed");
            assert_eq!(*job.name.get_or_insert(name.clone()), name);
        }
        assert_eq!(self.broker.job_count(), self.jobs.len());
    }

    /// By name, by span or all, while a tick is under way.
    fn remove(&mut self) {
        self.check_all_deliveries();
        self.start_tick();
        let mut removed = Vec::new();
        if self.random.u32(..8) == 0 {
            self.request("REMOVEALL", "");
            removed.extend(self.jobs.keys());
        }
        for _ in 0..self.random.u32(..6).min(self.jobs.len() as u32) {
            let (&number, job) = self.random.choice(&self.jobs).unwrap();
            if let Some(name) = &job.name {
                self.request("REMOVE", &format!("scheduledJobId={name}"));
                self.jobs.get_mut(&number).unwrap().due_hour = u64::MAX;
                removed.push(number);
            }
        }
        // No job that has fired is due this late.
        let hour = self.hour + 5;
        let [from_ms, to_ms] =
            [0, HOUR_MS / 4].map(|ms| self.start.unix_ms() + hour * HOUR_MS + ms);
        self.request("REMOVEALL", &format!("ACTION_START_TIME={from_ms}\nACTION_END_TIME={to_ms}"));
        removed.extend(self.jobs.iter().filter(|(_, job)| job.due_hour == hour).map(|it| it.0));
        self.schedule();
        self.check_all_deliveries();
        self.jobs.retain(|number, _| !removed.contains(number));
        assert_eq!(self.broker.job_count(), self.jobs.len());
    }

    /// The power fails at some point of a tick.
    fn crash(&mut self) {
        self.sync();
        let broker = self.broker();
        let store = match &self.disk {
            Some(disk) => {
                disk.fail_after(self.random.u64(..12) as _);
                broker.tick_at(self.time());
                disk.fail_after(0);
                (self.client, self.broker) = connect(Arc::new(MemoryStore::default()), 1);
                drop(broker);
                disk.lose_power(&mut self.random);
                open(disk)
            }
            None => {
                // Its queues do not store their messages.
                self.check_all_deliveries();
                broker.store.untracked()
            }
        };
        ((self.client, self.broker), self.is_full) =
            (connect(store, self.window), Default::default());
    }

    fn finish(mut self) {
        while !self.prepared.is_empty() {
            self.resolve();
        }
        for _ in 0..4 {
            self.hour += 10;
            self.check_all_deliveries();
            self.check_punctual();
        }
        let broker = self.broker();
        assert_eq!((self.jobs.len(), broker.job_count()), (0, 0), "jobs are left");
        drop(self.client);
        rig::assert_accounts_return_to_zero(&broker);
    }
}

#[test]
fn no_job_is_early_lost_or_doubled_and_few_are_in_memory() {
    for seed in 0..20 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        (0..150).for_each(|_| world.step());
        world.finish();
    }
}
