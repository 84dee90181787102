//! Takes the broker's errands to their end. Each turn is on a worker's thread, and between turns a
//! long errand holds none.

use std::sync::{Arc, mpsc};
use std::task::{Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use ferrymq_broker::{Broker, BrokerError, Errand, Progress, Report, Task};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::extract::blocking;

/// An errand that nothing wakes gets a turn all the same, to see a stop or a halt.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
const SYNC_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Bell(Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

struct Sleeper(Thread);

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Dropping the future gives up what is left of the task.
pub(crate) async fn run(
    broker: &Arc<Broker>,
    queue: &str,
    task: Task,
) -> Result<Report, BrokerError> {
    follow(start(broker, queue, task).await?, |_| false).await
}

/// For one that takes a sync or so. It ends whatever becomes of the future.
pub(crate) async fn finish(
    start: impl FnOnce() -> Result<Errand, BrokerError> + Send + 'static,
) -> Result<Report, BrokerError> {
    on_worker(|| wait(start()?)).await
}

/// For code that is on a worker's thread already, which it holds throughout.
pub(crate) fn wait(mut errand: Errand) -> Result<Report, BrokerError> {
    let waker = Waker::from(Arc::new(Sleeper(thread::current())));
    loop {
        match errand.poll(&waker)? {
            Poll::Ready(report) => return Ok(report),
            Poll::Pending => thread::park_timeout(LONGEST_PAUSE),
        }
    }
}

pub(crate) async fn start(
    broker: &Arc<Broker>,
    queue: &str,
    task: Task,
) -> Result<Errand, BrokerError> {
    let (broker, queue) = (Arc::clone(broker), queue.to_owned());
    on_worker(move || start_here(&broker, &queue, task)).await
}

/// A commit or a move is counted at once, and can be reached only once it is durable. So this first
/// waits for a sync, though not for a store that hangs.
pub(crate) fn start_here(
    broker: &Arc<Broker>,
    queue: &str,
    task: Task,
) -> Result<Errand, BrokerError> {
    let (synced, has_synced) = mpsc::channel();
    broker.probe_store(move || _ = synced.send(()));
    let _ = has_synced.recv_timeout(SYNC_PATIENCE);
    Errand::start(broker, queue, task)
}

/// `watch` is called after each turn, and says whether to stop early.
pub(crate) async fn follow(
    mut errand: Errand,
    mut watch: impl FnMut(&Progress) -> bool,
) -> Result<Report, BrokerError> {
    let (bell, mut stops) = (Arc::<Bell>::default(), false);
    loop {
        let waker = Waker::from(Arc::clone(&bell));
        let turn = on_worker(move || {
            if stops {
                errand.stop();
            }
            let (polled, progress) = (errand.poll(&waker), errand.progress().clone());
            Ok(match polled {
                Ok(Poll::Pending) => (progress, Ok(errand)),
                Ok(Poll::Ready(report)) => (progress, Err(Ok(report))),
                Err(cause) => (progress, Err(Err(cause))),
            })
        });
        let (progress, unfinished) = turn.await?;
        stops = watch(&progress);
        errand = match unfinished {
            Ok(errand) => errand,
            Err(outcome) => return outcome,
        };
        let _ = timeout(LONGEST_PAUSE, bell.0.notified()).await;
    }
}

async fn on_worker<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, BrokerError> + Send + 'static,
) -> Result<T, BrokerError> {
    blocking(work).await.unwrap_or(Err(BrokerError::Stopping))
}
