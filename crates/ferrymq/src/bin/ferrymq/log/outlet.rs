//! Hands lines to a thread that writes them, so that a disk or a reader cannot hold the broker up.
//!
//! Whoever logs waits for the write, which keeps the log in step with what clients see and
//! complete after a crash. That waiting has a budget; beyond it lines queue, and then are dropped.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tracing::{Level, warn};

use super::line::{Entry, Style};
use crate::Outcome;

const MAX_QUEUED_BYTES: usize = 4 << 20;
/// For all threads together.
const WAIT_PER_SECOND: Duration = Duration::from_millis(50);
const FLUSH_LIMIT: Duration = Duration::from_secs(2);

pub trait Sink: Send + 'static {
    fn name(&self) -> String;

    /// Is given whole lines.
    fn take(&mut self, lines: &[u8]) -> io::Result<()>;
}

pub struct Outlet(Arc<Shared>);

struct Shared {
    style: Style,
    queue: Mutex<Queue>,
    has_lines: Condvar,
    has_written: Condvar,
}

struct Queue {
    lines: Vec<u8>,
    /// How many lines have been queued, and how many of those the writer is done with.
    queued_count: u64,
    done_count: u64,
    dropped_count: u64,
    /// Nobody waits again until the writer is done with this line.
    overdue: u64,
    second_started_at: Instant,
    waited: Duration,
}

impl Outlet {
    pub fn start(sink: impl Sink, style: Style) -> Outcome<Self> {
        let queue = Mutex::new(Queue {
            lines: Vec::new(),
            queued_count: 0,
            done_count: 0,
            dropped_count: 0,
            overdue: 0,
            second_started_at: Instant::now(),
            waited: Duration::ZERO,
        });
        let (has_lines, has_written) = (Condvar::new(), Condvar::new());
        let shared = Arc::new(Shared { style, queue, has_lines, has_written });
        let (thread, own) = (std::thread::Builder::new().name("log".into()), Arc::clone(&shared));
        thread.spawn(move || own.keep_writing(sink)).map_err(|cause| {
            format!("cannot start the log's thread: {cause}; check the limit on processes")
        })?;
        Ok(Self(shared))
    }

    pub fn write(&self, entry: &Entry) {
        let line = self.0.style.line(entry);
        let mut queue = self.0.queue.lock();
        if queue.lines.len() + line.len() > MAX_QUEUED_BYTES {
            queue.dropped_count += 1;
            return;
        }
        queue.lines.extend_from_slice(line.as_bytes());
        queue.queued_count += 1;
        self.0.has_lines.notify_one();

        let (own, now) = (queue.queued_count, Instant::now());
        if now - queue.second_started_at >= Duration::from_secs(1) {
            (queue.second_started_at, queue.waited) = (now, Duration::ZERO);
        }
        let allowed = WAIT_PER_SECOND.saturating_sub(queue.waited);
        if !allowed.is_zero() && queue.done_count >= queue.overdue {
            self.0.has_written.wait_while_for(&mut queue, |it| it.done_count < own, allowed);
            queue.waited += now.elapsed();
            if queue.done_count < own {
                queue.overdue = queue.overdue.max(own);
            }
        }
    }

    pub fn flush(&self) {
        let mut queue = self.0.queue.lock();
        let last = queue.queued_count;
        self.0.has_written.wait_while_for(&mut queue, |it| it.done_count < last, FLUSH_LIMIT);
    }
}

impl Shared {
    fn keep_writing(&self, mut sink: impl Sink) {
        let (mut lost_count, mut is_failing) = (0, false);
        loop {
            let mut queue = self.queue.lock();
            self.has_lines.wait_while(&mut queue, |it| it.lines.is_empty());
            let mut lines = std::mem::take(&mut queue.lines);
            let (last, count) = (queue.queued_count, queue.queued_count - queue.done_count);
            lost_count += std::mem::take(&mut queue.dropped_count);
            drop(queue);

            if lost_count > 0 {
                let gap = format!("this log lacks {lost_count} line(s) that it could not take");
                lines.extend(self.style.line(&Entry::now(Level::WARN, &gap)).bytes());
            }
            let outcome = sink.take(&lines);
            self.queue.lock().done_count = last;
            self.has_written.notify_all();

            lost_count = if outcome.is_ok() { 0 } else { lost_count + count };
            let was_failing = std::mem::replace(&mut is_failing, outcome.is_err());
            if let (Err(cause), false) = (outcome, was_failing) {
                // The other outlet may still work.
                warn!("cannot write the log to {}: {cause}; the broker goes on", sink.name());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, Sender, channel};

    use ferrymq_config::LogFormat;
    use jiff::tz::TimeZone;

    use super::*;

    /// Each write waits to be told its outcome.
    struct Scripted(Receiver<io::Result<()>>, Sender<String>);

    impl Sink for Scripted {
        fn name(&self) -> String {
            "the script".to_owned()
        }

        fn take(&mut self, lines: &[u8]) -> io::Result<()> {
            self.0.recv().unwrap_or(Ok(()))?;
            self.1.send(String::from_utf8_lossy(lines).into()).map_err(io::Error::other)
        }
    }

    #[test]
    fn every_line_is_written_or_counted_though_the_sink_hangs_and_fails() {
        let ((outcomes, script), (written, batches)) = (channel(), channel());
        let (format, zone) = (LogFormat::Text, TimeZone::UTC);
        let style = Style { format, zone, broker: String::new(), has_colour: false };
        let outlet = Outlet::start(Scripted(script, written), style).unwrap();
        let entry = Entry::now(Level::INFO, &"x".repeat(10_000));
        (0..1000).for_each(|_| outlet.write(&entry));
        assert!(outlet.0.queue.lock().lines.len() <= MAX_QUEUED_BYTES);

        outcomes.send(Err(io::ErrorKind::StorageFull.into())).unwrap();
        drop(outcomes);
        outlet.flush();
        outlet.write(&entry);
        let mut count = 0;
        while count < 1001 {
            for line in batches.recv_timeout(Duration::from_secs(30)).unwrap().lines() {
                let lacking = line.split_once("lacks ").and_then(|(_, it)| it.split_once(' '));
                count += lacking.map_or(1, |(number, _)| number.parse().unwrap());
            }
        }
        assert_eq!(count, 1001);
    }
}
