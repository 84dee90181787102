//! One life of the broker: the real broker and journals, with no threads.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};

use fastrand::Rng;
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, StoreError};

use super::super::rig::{self, Disks, Numbered, destination};
use super::disk::WatchedDisk;
use super::model::{BRANCHES, DEAD, Held, JOBS, QUEUES};
use crate::{
    Broker, BrokerSettings, Composite, Forward, Keeps, Outcome, Policy, PolicyRule, RoutingRule,
    Scope,
};

pub struct Setup {
    broker: BrokerSettings,
    disks: Disks,
}

impl Setup {
    pub fn choose(random: &mut Rng) -> Self {
        let policy = Policy { expiry_period_ms: 1, ..Policy::default() };
        let broker = BrokerSettings {
            // Small, so that paging, staging and push-back are all common.
            memory_limit_bytes: [48, 96, 96, 512][random.usize(..4)] << 10,
            destinations: QUEUES.map(destination).into(),
            policies: vec![PolicyRule { scope: Scope::Everything, policy }],
            ..BrokerSettings::default()
        };
        let mut disks = Disks::with_spool();
        disks.spool.take_if(|_| random.bool());
        disks.journal.limit_bytes = (random.u8(..8) == 0).then_some(384 << 10);
        Self { broker, disks }
    }
}

pub struct Process {
    pub broker: Arc<Broker>,
    pub journal: Arc<Journal>,
    pub halts: mpsc::Receiver<StoreError>,
    spool: Option<Arc<Journal>>,
}

impl Process {
    pub fn start(disk: &WatchedDisk, setup: &Setup) -> Result<Self, StoreError> {
        let journal =
            Arc::new(Journal::open_stepped(Arc::new(disk.clone()), &setup.disks.journal)?);
        let spool = setup.disks.spool.as_ref().map(|settings| {
            Arc::new(Journal::open_stepped(Arc::new(SimulatedDisk::default()), settings).unwrap())
        });
        let (sender, halts) = mpsc::channel();
        let broker = Broker::recover(
            setup.broker.clone(),
            journal.clone(),
            spool.clone().map(|it| it as _),
            &[&Numbered],
            Box::new(move |cause| drop(sender.send(cause))),
        )
        .map_err(|cause| match cause {
            crate::StartError::Store(cause) => cause,
            other => panic!("{other}"),
        })?;
        let process = Self { broker, journal, halts, spool };
        process.sync();
        process.halts.try_recv().map_or(Ok(process), Err)
    }

    /// Returns whether the broker says that all its work is durable.
    pub fn sync(&self) -> bool {
        let is_synced = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&is_synced);
        self.broker.probe_store(move || flag.store(true, Relaxed));
        self.broker.flush();
        is_synced.load(Relaxed)
    }

    /// Until the broker has nothing more to do at once.
    pub fn tick(&self) {
        let is_done =
            |_| self.broker.tick().as_millis() > 1 || self.broker.check_running().is_err();
        assert!((0..100).any(is_done), "the broker stays busy");
    }

    /// To settings that change how messages are held and routed, and not where they end up.
    pub fn reload(&self, random: &mut Rng) {
        let mut settings = BrokerSettings::clone(&self.broker.settings());
        let policy = &mut settings.policies[0].policy;
        (policy.is_prioritized, policy.spools) = (random.bool(), random.bool());
        policy.memory_limit_bytes = random.bool().then(|| random.u64(16..128) << 10);
        settings.routing = BrokerSettings::default().routing;
        if random.bool() {
            let from = destination(QUEUES[random.usize(..DEAD)]);
            let forwards = vec![Forward { to: destination("#unheard"), selector: None }];
            let composite = Composite { from, forwards, keeps: Keeps::Everything };
            settings.routing.push(RoutingRule::Composite(composite));
        }
        // A failure halts the broker.
        let _ = self.broker.reload(&settings);
    }

    pub fn maintain(&self) {
        // A failure halts the broker.
        let _ = self.journal.maintain();
        self.spool.iter().for_each(|spool| spool.maintain().unwrap());
    }

    /// All that it holds, in the model's terms.
    pub fn contents(&self) -> Vec<(usize, Held)> {
        let unseen = Outcome::Released { counted: false };
        let messages = QUEUES.iter().enumerate().flat_map(|(queue, name)| {
            let held = rig::receive_all(&self.broker, &destination(name), &unseen);
            held.into_iter().map(move |held| (queue, held))
        });
        let jobs = std::iter::repeat_n((JOBS, (0, 0)), self.broker.job_count());
        let prepared = self.broker.connect("manager".into()).prepared_branches();
        let mut branches =
            Vec::from_iter(prepared.iter().map(|xid| (BRANCHES, (xid.format as u64, 0))));
        branches.sort_unstable();
        messages.chain(jobs).chain(branches).collect()
    }
}
