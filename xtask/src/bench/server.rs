//! A running broker, with a free port and a fresh data directory.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::launcher::{Launcher, Profile};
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
    pub fn start(launcher: &Launcher, profile: Profile) -> Result<Self> {
        let directory = launcher.installation.scratch.join(launcher.broker.name);
        Self::start_with(directory, |directory, port| launcher.command(directory, port, profile))
    }

    /// `prepare` is given the directory and the port, and makes the subdirectory `data`.
    pub fn start_with(
        directory: PathBuf,
        prepare: impl FnOnce(&Path, u16) -> Result<Command>,
    ) -> Result<Self> {
        make_empty(&directory)?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let command = prepare(&directory, address.port())?;

        let started = Instant::now();
        let process = spawn(command, directory.join("broker.log"))?;
        let mut server = Self { time_to_listen: Duration::ZERO, process, address, directory };
        ensure!(
            server.listens_by(started + START_LIMIT)?,
            "the broker is not listening on {address} after {START_LIMIT:?}; {}",
            server.process.log_tail()
        );
        server.time_to_listen = started.elapsed();
        Ok(server)
    }

    /// Does `kill -9` and starts the broker on the same data and port. Returns when it was started.
    pub fn crash_and_restart(&mut self, launcher: &Launcher, profile: Profile) -> Result<Instant> {
        self.process.kill();
        let command = launcher.command(&self.directory, self.address.port(), profile)?;
        let started = Instant::now();
        self.process = spawn(command, self.directory.join("restarted.log"))?;
        Ok(started)
    }

    /// Starts a second FerryMQ on the same data and port, and waits until it is a standby.
    pub fn start_standby(
        &self,
        launcher: &Launcher,
        profile: Profile,
        number: u32,
    ) -> Result<Process> {
        let log = self.directory.join(format!("standby-{number}.log"));
        let standby = spawn(launcher.command(&self.directory, self.address.port(), profile)?, log)?;
        let started = Instant::now();
        while !standby.log_tail().contains("waiting as a standby") {
            ensure!(started.elapsed() < START_LIMIT, "it is no standby; {}", standby.log_tail());
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(standby)
    }

    pub fn listens_by(&mut self, deadline: Instant) -> Result<bool> {
        while !accepts(self.address) {
            if let Some(status) = self.process.child.try_wait()? {
                bail!(
                    "the broker ended before it listened ({status}); {}",
                    self.process.log_tail()
                );
            }
            if Instant::now() >= deadline {
                return Ok(false);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(true)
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

fn spawn(command: Command, log: PathBuf) -> Result<Process> {
    Process::spawn(command, log, |command, log| {
        command.stdout(log.try_clone()?).stderr(log);
        Ok(())
    })
}

fn accepts(address: SocketAddr) -> bool {
    // A socket that happens to be given the very port it dials connects to itself.
    TcpStream::connect(address)
        .and_then(|stream| stream.local_addr())
        .is_ok_and(|own| own != address)
}
