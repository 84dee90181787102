//! The destinations plugin: a file that lists the destinations, as `queue://name` or
//! `topic://name` on each line, so that they are there again after a restart.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ferrymq_broker::{Broker, Event, EventKind, EventKinds, Observer, Outlet};
use ferrymq_message::{Destination, Target};
use tracing::warn;

/// Room for as many destinations as a broker can have.
const MAX_FILE_BYTES: u64 = 128 << 20;
/// Changes that come closer together than this are written at once.
const WRITE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("cannot read the list of destinations in {}: {cause}; correct the file, or delete it", .path.display())]
pub struct Unreadable {
    path: PathBuf,
    cause: String,
}

/// Dropping it writes the file for the last time.
pub struct DestinationsFile {
    stop: SyncSender<()>,
    writer: Option<JoinHandle<()>>,
}

struct Changes(SyncSender<()>);

impl Observer for Changes {
    fn interest(&self) -> EventKinds {
        EventKind::Destination.into()
    }

    fn observe(&mut self, event: &Event, _: &mut Outlet<'_>) {
        if matches!(event, Event::Destination { target, .. } if !target.is_temporary) {
            // One mark is enough.
            let _ = self.0.try_send(());
        }
    }
}

impl DestinationsFile {
    /// Creates what the file lists, and keeps it up to date from then on.
    pub fn open(path: &Path, broker: &Arc<Broker>) -> Result<Self, Unreadable> {
        let failed = |cause: String| Unreadable { path: path.to_owned(), cause };
        restore(path, broker).map_err(failed)?;
        let ((change, changed), (stop, stopped)) = (sync_channel(1), sync_channel(1));
        let _ = change.try_send(());
        broker.add_observer(Box::new(Changes(change)));
        let (file, broker) = (path.to_owned(), Arc::clone(broker));
        let writer = thread::Builder::new().name("destinations".into());
        let span = tracing::Span::current();
        let writer =
            writer.spawn(move || span.in_scope(|| keep_up(&file, &broker, &changed, &stopped)));
        Ok(Self { stop, writer: Some(writer.map_err(|cause| failed(cause.to_string()))?) })
    }
}

impl Drop for DestinationsFile {
    fn drop(&mut self) {
        let _ = self.stop.try_send(());
        let _ = self.writer.take().map(JoinHandle::join);
    }
}

fn restore(path: &Path, broker: &Arc<Broker>) -> Result<(), String> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        file => file.map_err(|cause| cause.to_string())?,
    };
    let mut client = broker.connect_trusted(path.display().to_string());
    for (index, line) in BufReader::new(file.take(MAX_FILE_BYTES)).lines().enumerate() {
        let at_line = |cause: &dyn std::fmt::Display| format!("line {}: {cause}", index + 1);
        if let Some(destination) = parse(&line.map_err(|cause| at_line(&cause))?) {
            client.create_destination(&destination).map_err(|cause| at_line(&cause))?;
        }
    }
    Ok(())
}

/// Classic also lists its temporary destinations and advisory topics, which are not created.
fn parse(line: &str) -> Option<Destination> {
    match line.trim_start_matches('\u{feff}').trim() {
        line if line.is_empty() || line.starts_with("temp-") && line.contains("://") => None,
        line if line.starts_with("topic://ActiveMQ.Advisory.") => None,
        line => Some(match line.strip_prefix("topic://") {
            Some(name) => Destination::multicast(name),
            None => Destination::anycast(line.strip_prefix("queue://").unwrap_or(line)),
        }),
    }
}

fn keep_up(path: &Path, broker: &Broker, changed: &Receiver<()>, stopped: &Receiver<()>) {
    loop {
        let is_last = stopped.recv_timeout(WRITE_INTERVAL) != Err(RecvTimeoutError::Timeout);
        if changed.try_recv().is_ok()
            && let Err(cause) = write(path, broker.destinations())
        {
            warn!(
                "cannot write the list of destinations to {}: {cause}; make its directory writable",
                path.display(),
            );
        }
        if is_last {
            return;
        }
    }
}

/// A name that would not read back as itself is left out.
fn write(path: &Path, destinations: Vec<Target>) -> io::Result<()> {
    let reads_back = |it: &&Target| {
        !it.destination.address.contains(['\n', '\r'])
            && parse(&it.to_uri()).as_ref() == Some(&it.destination)
    };
    let mut lines: Vec<_> = destinations.iter().filter(reads_back).map(Target::to_uri).collect();
    lines.sort();
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = path.with_added_extension("new");
    let mut file = BufWriter::new(File::create(&draft)?);
    lines.iter().try_for_each(|line| writeln!(file, "{line}"))?;
    file.into_inner()?.sync_all()?;
    fs::rename(draft, path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_read_as_people_and_classic_write_them() {
        let read = |line| parse(line).map(|it| Target::from(it).to_uri());
        for line in ["queue://a", "\u{feff}queue://a\r", " a "] {
            assert_eq!(read(line).as_deref(), Some("queue://a"), "{line:?}");
        }
        assert_eq!(read("topic://a").as_deref(), Some("topic://a"));
        assert_eq!(
            ["", "temp-queue://ID:1", "topic://ActiveMQ.Advisory.Queue"].map(read),
            [None, None, None]
        );
    }
}
