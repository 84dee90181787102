//! The I/O threads. A connection stays on one of them, so its work never changes cores, and
//! connections that share a thread wake each other without a system call.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::entrance::Seats;
use crate::pacing;

/// How many turns busy connections take before the sockets are asked what else is ready.
const TURNS_BETWEEN_POLLS: u32 = 61;

const FILES_PER_THREAD: usize = 4;

pub struct Workers {
    runtimes: Vec<Handle>,
    /// Each thread runs until its sender is dropped.
    threads: Mutex<Vec<(oneshot::Sender<()>, JoinHandle<()>)>>,
    next_turn: AtomicUsize,
    /// For the sockets of all listeners together.
    pub(crate) seats: Seats,
}

impl Workers {
    /// With no `count`, half of the cores; the rest are for the store and the kernel's TCP.
    /// The threads and their connections take no more than `open_files` descriptors.
    pub fn start(count: Option<usize>, open_files: usize) -> io::Result<Self> {
        let half_of_cores = || std::thread::available_parallelism().map_or(1, usize::from) / 2;
        let (mut runtimes, mut threads) = (Vec::new(), Vec::new());
        for index in 0..count.unwrap_or_else(half_of_cores).max(1) {
            let mut builder = Builder::new_current_thread();
            builder
                .enable_all()
                .event_interval(TURNS_BETWEEN_POLLS)
                .on_thread_park(pacing::on_idle);
            let runtime = builder.build()?;
            runtimes.push(runtime.handle().clone());
            let (stop, stopped) = oneshot::channel();
            // The owner's span says whose log lines these are, also while the tasks are dropped.
            let span = tracing::Span::current();
            let run = move || {
                let _entered = span.enter();
                drop(runtime.block_on(stopped));
                drop(runtime);
            };
            let thread = std::thread::Builder::new().name(format!("io-{index}")).spawn(run)?;
            threads.push((stop, thread));
        }
        let seats = Seats::new(open_files.saturating_sub(FILES_PER_THREAD * runtimes.len()).max(1));
        Ok(Self { seats, runtimes, threads: Mutex::new(threads), next_turn: AtomicUsize::new(0) })
    }

    /// Closes every connection, and waits until their sessions have been dropped.
    pub fn stop(&self) {
        for (stop, thread) in std::mem::take(&mut *self.threads.lock()) {
            drop(stop);
            let _ = thread.join();
        }
    }

    /// Runs one of `task`'s futures on each thread in turn. Returns whether all gave true.
    pub async fn all<F>(&self, task: impl Fn() -> F) -> bool
    where
        F: Future<Output = bool> + Send + 'static,
    {
        for runtime in &self.runtimes {
            if !runtime.spawn(task()).await.unwrap_or(false) {
                return false;
            }
        }
        true
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let turn = self.next_turn.fetch_add(1, Relaxed);
        self.runtimes[turn % self.runtimes.len()].spawn(task);
    }
}
