//! One seed's run: requests, time and maintenance in random order, and the faults between them.

use std::io::ErrorKind;

use fastrand::Rng;
use ferrymq_store::disk::Disk;
use ferrymq_store::{Fullness, Store, StoreError};

use super::super::{clock, rig};
use super::checks::{self, check_notices};
use super::connection::Connection;
use super::disk::{INDEX, Phase, Task, Trap, WatchedDisk};
use super::model::{BRANCHES, DEAD, DURABLE, EXPIRING, JOBS, Model, OLD};
use super::process::{Process, Setup};
use super::tally::Event;
use super::transactions::{resolve_branch, xid};

pub const TICK_MS: u64 = 1000;
/// Acknowledgements take room too, and the reserve has enough for this many steps of them.
const MAX_FULL_STEPS: u32 = 120;

/// The broker has stopped.
struct Down;

/// A time during which the disk has little or no free space.
struct Squeeze {
    steps_left: u32,
    /// If the journal had its reserve when this began, it has no reason to halt.
    has_reserve: bool,
}

struct World {
    random: Rng,
    setup: Setup,
    disk: WatchedDisk,
    model: Model,
    squeeze: Option<Squeeze>,
    sending_percent: u8,
}

/// Panics if the broker does wrong.
pub fn run(seed: u64, disk: WatchedDisk) {
    // The broker and the journal draw from this thread's generator.
    fastrand::seed(!seed);
    clock::set(0);
    let mut random = Rng::with_seed(seed);
    let (setup, sending_percent) = (Setup::choose(&mut random), random.u8(8..28));
    let mut steps_left = [100, 150, 250, 400, 1200][random.usize(..5)];
    let mut world =
        World { random, setup, disk, model: Model::default(), squeeze: None, sending_percent };
    loop {
        let process = world.recover();
        let connect = || Connection::new(process.broker.connect("simulated".into()));
        let mut connections = [connect(), connect()];
        if world.serve(&process, &mut connections, &mut steps_left).is_ok() {
            connections.into_iter().for_each(Connection::close);
            return world.drain(&process);
        }
        world.kill((connections, process));
    }
}

impl World {
    fn serve(
        &mut self,
        process: &Process,
        connections: &mut [Connection],
        steps_left: &mut u32,
    ) -> Result<(), Down> {
        if self.model.waiting_in(OLD).next().is_none() && self.random.u8(..4) > 0 {
            connections[0].send(OLD, false, &mut self.model, &mut self.random);
        }
        while *steps_left > 0 {
            *steps_left -= 1;
            // So that some runs end on a full disk, which consumers must then drain.
            if *steps_left == MAX_FULL_STEPS / 3 && self.random.u8(..4) == 0 {
                self.begin_squeeze(process, connections)?;
            }
            self.step(process, connections)?;
        }
        self.disk.watch.lock().trap = None;
        self.flush(process, connections)
    }

    fn step(&mut self, process: &Process, connections: &mut [Connection]) -> Result<(), Down> {
        match self.random.u16(..1000) {
            0 => return Err(Down),
            1..16 => self.set_trap(),
            16..20 => self.begin_squeeze(process, connections)?,
            20..45 => self.maintain(process, connections)?,
            45..60 => self.tick(process, connections)?,
            60..160 => self.flush(process, connections)?,
            160..175 => resolve_branch(connections, &mut self.model, &mut self.random),
            175..185 => {
                process.reload(&mut self.random);
                Event::Reloaded.count();
                self.observe(process, connections)?;
            }
            _ => {
                let connection = &mut connections[self.random.usize(..connections.len())];
                connection.act(self.sending_percent, &mut self.model, &mut self.random);
            }
        }
        check_notices(connections, &mut self.model);
        let Some(squeeze) = &mut self.squeeze else { return Ok(()) };
        squeeze.steps_left -= 1;
        if squeeze.steps_left == 0 {
            self.end_squeeze();
            self.maintain(process, connections)?;
            assert_ne!(process.journal.fullness(), Some(Fullness::DiskFull));
            return self.tick(process, connections);
        }
        // As promptly as the journal's threads would.
        self.flush(process, connections)?;
        self.maintain(process, connections)
    }

    fn set_trap(&mut self) {
        let (task, spared) =
            (Task::ALL[self.random.usize(1..Task::ALL.len())], self.random.u32(..8));
        let trap = Trap { task, spared, is_single: self.random.u8(..3) == 0 };
        // The other tasks are rare, and these would end most lives before them.
        let is_common = matches!(task, Task::Append | Task::NewSegment | Task::Checkpoint);
        if !is_common || self.random.u8(..4) == 0 {
            self.disk.watch.lock().trap = Some(trap);
        }
    }

    fn flush(&mut self, process: &Process, connections: &mut [Connection]) -> Result<(), Down> {
        connections.iter_mut().for_each(|connection| connection.client.flush());
        self.observe(process, connections)?;
        checks::assert_nothing_is_stuck(connections, &self.model);
        Ok(())
    }

    fn sync(&mut self, process: &Process, connections: &mut [Connection]) -> Result<(), Down> {
        if process.sync() {
            self.model.confirmed = self.model.batch_count();
        }
        self.flush(process, connections)
    }

    fn maintain(&mut self, process: &Process, connections: &mut [Connection]) -> Result<(), Down> {
        self.disk.watch.lock().phase = Phase::Maintaining;
        process.maintain();
        self.disk.watch.lock().phase = Phase::Serving;
        self.observe(process, connections)
    }

    fn tick(&mut self, process: &Process, connections: &mut [Connection]) -> Result<(), Down> {
        self.sync(process, connections)?;
        self.model.now_ms += TICK_MS;
        clock::set(self.model.now_ms);
        Event::Expired.count_times(self.model.move_due(EXPIRING, DEAD));
        Event::JobFired.count_times(self.model.move_due(JOBS, DURABLE));
        process.tick();
        // Otherwise messages would expire while the recovered queues are being looked at.
        self.sync(process, connections).inspect_err(|_| self.model.now_ms -= TICK_MS)?;
        // Taking deliveries frees memory, which may have posted one more notice.
        check_notices(connections, &mut self.model);
        checks::assert_no_producer_is_forgotten(connections);
        let queues = process.broker.table.read().queues();
        Event::Spooled.count_times(queues.iter().any(|it| it.stats().spooled > 0).into());
        Ok(())
    }

    /// After anything that uses the disk. The broker halts if, and only if, that has failed.
    fn observe(&mut self, process: &Process, connections: &mut [Connection]) -> Result<(), Down> {
        check_notices(connections, &mut self.model);
        let has_failed = self.disk.watch.lock().has_failed;
        let Ok(cause) = process.halts.try_recv() else {
            if has_failed {
                // It may go on after failing to delete a file, until it finds that the disk has died.
                assert!(self.disk.inner.sync_directory().is_err(), "a failure went unnoticed");
                return Err(Down);
            }
            return Ok(());
        };
        if !has_failed {
            let is_excused = self.squeeze.as_ref().is_some_and(|it| !it.has_reserve);
            assert!(
                is_excused && is_disk_full(&cause),
                "the broker halted: {cause}; {:?}",
                self.disk
            );
            Event::HaltedByFullDisk.count();
            self.end_squeeze();
        }
        checks::assert_nothing_is_confirmed(process, connections);
        Err(Down)
    }

    fn begin_squeeze(
        &mut self,
        process: &Process,
        connections: &mut [Connection],
    ) -> Result<(), Down> {
        if self.squeeze.is_none() {
            self.sync(process, connections)?;
            self.maintain(process, connections)?;
            let free_bytes = self.random.usize(..80 << 10) * self.random.usize(..2);
            self.disk.inner.set_capacity(Some(self.disk.inner.used_bytes() + free_bytes));
            let has_reserve = self.disk.count_files(".spare") >= 2;
            self.squeeze =
                Some(Squeeze { steps_left: self.random.u32(2..MAX_FULL_STEPS), has_reserve });
        }
        Ok(())
    }

    fn end_squeeze(&mut self) {
        self.squeeze = None;
        self.disk.inner.set_capacity(None);
    }

    /// Nothing that `doomed` does as it goes is written.
    fn kill<T>(&mut self, doomed: T) {
        self.disk.watch.lock().trap = None;
        self.disk.inner.fail_after(0);
        drop(doomed);
        if self.random.u8(..3) == 0 {
            Event::ProcessDeath.count();
            self.disk.inner.heal();
        } else {
            Event::PowerLoss.count();
            self.disk.inner.lose_power(&mut self.random);
        }
        if self.random.u8(..8) == 0 && self.disk.inner.remove(INDEX).is_ok() {
            Event::IndexDeleted.count();
        }
    }

    fn recover(&mut self) -> Process {
        clock::set(self.model.now_ms);
        let process = self.start();
        self.model.recover(&process.contents());
        Event::BranchRecovered.count_times(self.model.waiting_in(BRANCHES).count());
        if self.model.waiting.is_empty() || self.random.bool() {
            return process;
        }
        // Once more, since looking has brought the backlog into memory.
        self.kill(process);
        self.start()
    }

    fn start(&mut self) -> Process {
        loop {
            let (spared, is_single) = (self.random.u32(..12), self.random.u8(..3) == 0);
            let trap = (self.random.u8(..4) == 0).then_some(Trap {
                task: Task::Recovery,
                spared,
                is_single,
            });
            let mut watch = self.disk.watch.lock();
            (watch.phase, watch.trap, watch.has_failed) = (Phase::Starting, trap, false);
            drop(watch);
            let started = Process::start(&self.disk, &self.setup);
            if let (Ok(process), Some(_)) = (&started, &self.squeeze) {
                process.maintain();
            }
            let mut watch = self.disk.watch.lock();
            (watch.phase, watch.trap) = (Phase::Serving, None);
            let has_failed = watch.has_failed;
            drop(watch);
            match started {
                started if has_failed => self.kill(started),
                Ok(process) => return process,
                Err(cause) => {
                    let is_excused = self.squeeze.as_ref().is_some_and(|it| !it.has_reserve);
                    assert!(
                        is_excused && is_disk_full(&cause),
                        "the broker does not start: {cause}"
                    );
                    self.end_squeeze();
                }
            }
        }
    }

    /// Consumers can empty every queue, and that alone makes room on a full disk.
    fn drain(&mut self, process: &Process) {
        if self.squeeze.as_ref().is_some_and(|it| !it.has_reserve) {
            self.end_squeeze();
        }
        let was_full =
            self.squeeze.is_some() && process.journal.fullness() == Some(Fullness::DiskFull);
        let mut manager = process.broker.connect("manager".into());
        for branch in self.model.waiting_in(BRANCHES) {
            manager.roll_back_branch(&xid(branch.number)).unwrap();
        }
        clock::set(self.model.now_ms + 5 * TICK_MS);
        process.tick();
        rig::assert_accounts_return_to_zero(&process.broker);
        assert!(process.sync(), "the broker halted: {:?}", process.halts.try_recv());
        process.maintain();
        process.maintain();
        assert_eq!(process.journal.fullness(), None, "an empty store is full: {:?}", self.disk);
        Event::DrainedFullDisk.count_times(was_full.into());
    }
}

fn is_disk_full(error: &StoreError) -> bool {
    matches!(error, StoreError::Io { cause, .. } if cause.kind() == ErrorKind::StorageFull)
}
