//! The I/O threads. A connection stays on one of them, so its work never changes cores, and
//! connections that share a thread wake each other without a system call.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// How many turns busy connections take before the sockets are asked what else is ready.
const TURNS_BETWEEN_POLLS: u32 = 61;

struct Worker {
    runtime: Handle,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

/// Dropping this closes every connection, and waits until their sessions have been dropped.
pub struct Workers {
    workers: Vec<Worker>,
    next_turn: AtomicUsize,
}

impl Workers {
    /// With no `count`, half of the cores; the rest are for the store and the kernel's TCP.
    pub fn start(count: Option<usize>) -> io::Result<Self> {
        let half_of_cores = || std::thread::available_parallelism().map_or(1, usize::from) / 2;
        let mut started = Self { workers: Vec::new(), next_turn: AtomicUsize::new(0) };
        for index in 0..count.unwrap_or_else(half_of_cores).max(1) {
            let mut builder = Builder::new_current_thread();
            let runtime = builder.enable_all().event_interval(TURNS_BETWEEN_POLLS).build()?;
            let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
            let run = move || drop(runtime.block_on(stopped));
            let thread = std::thread::Builder::new().name(format!("io-{index}")).spawn(run)?;
            started.workers.push(Worker { runtime: handle, stop, thread });
        }
        Ok(started)
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let turn = self.next_turn.fetch_add(1, Relaxed);
        self.workers[turn % self.workers.len()].runtime.spawn(task);
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for Worker { stop, thread, .. } in self.workers.drain(..) {
            drop(stop);
            let _ = thread.join();
        }
    }
}
