//! A running broker, with a free port and a fresh data directory.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::launcher::Launcher;
use super::process::Process;

const START_LIMIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_micros(250);

pub struct Server {
    pub process: Process,
    pub address: SocketAddr,
    /// Holds the configuration, the data and the logs.
    pub directory: PathBuf,
    /// From just before the process was started until its port accepted a connection.
    pub time_to_listen: Duration,
}

impl Server {
    pub fn start(launcher: &Launcher) -> Result<Self> {
        let directory = launcher.installation.scratch.join(launcher.broker.name);
        make_empty(&directory)?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let command = launcher.command(&directory, address.port())?;

        let started = Instant::now();
        let mut process = Process::spawn(command, directory.join("broker.log"), |command, log| {
            command.stdout(log.try_clone()?).stderr(log);
            Ok(())
        })?;
        while !accepts(address) {
            if let Some(status) = process.child.try_wait()? {
                bail!("the broker ended before it listened ({status}); {}", process.log_tail());
            }
            ensure!(
                started.elapsed() < START_LIMIT,
                "the broker is not listening on {address} after {START_LIMIT:?}; {}",
                process.log_tail()
            );
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(Self { time_to_listen: started.elapsed(), process, address, directory })
    }

    /// Stops the broker and deletes its data. After a failure it is only dropped, so the data stays.
    pub fn remove(self) -> Result<()> {
        drop(self.process);
        fs::remove_dir_all(self.directory.join("data"))?;
        // The next broker's first sync must not pay for this deletion.
        Ok(fs::File::open(&self.directory)?.sync_all()?)
    }
}

pub fn make_empty(directory: &Path) -> Result<()> {
    let removed = if directory.exists() { fs::remove_dir_all(directory) } else { Ok(()) };
    removed
        .and_then(|()| fs::create_dir_all(directory))
        .with_context(|| format!("cannot make an empty {}", directory.display()))
}

fn accepts(address: SocketAddr) -> bool {
    // A socket that happens to be given the very port it dials connects to itself.
    TcpStream::connect(address)
        .and_then(|stream| stream.local_addr())
        .is_ok_and(|own| own != address)
}
