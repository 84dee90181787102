//! How long after `kill -9` a standby on the same directory confirms its first message.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::super::launcher::{Launcher, Profile};
use super::super::markdown::number;
use super::super::results::Sample;
use super::super::server::Server;
use super::wire::{Connection, Mode};
use super::{section, verdict};

pub const CASE: &str = "takeover";
const TARGET_MS: f64 = 1000.0;
const LIMIT: Duration = Duration::from_secs(60);
const BODY: [u8; 1024] = [b'x'; 1024];

/// Each round adds `backlog` messages, and kills the broker that took over in the one before.
pub fn measure(launcher: &Launcher, rounds: u32, backlog: u32) -> Result<String> {
    let mut server = Server::start(launcher, Profile::Stomp)?;
    let mut times_ms = Vec::new();
    for round in 0..rounds {
        send(&server, backlog)?;
        let standby = server.start_standby(launcher, Profile::Stomp, round)?;
        let killed_at = Instant::now();
        server.process.kill();
        server.process = standby;
        ensure!(server.listens_by(killed_at + LIMIT)?, "{}", server.process.log_tail());
        send(&server, 1)?;
        times_ms.push(killed_at.elapsed().as_secs_f64() * 1e3);
    }
    server.remove()?;
    let Sample { median, highest, .. } = Sample::of(times_ms);
    let target = format!("under {}: {}", number(TARGET_MS), verdict(highest < TARGET_MS));
    let row = vec!["File lock".to_owned(), number(median), number(highest), target];
    Ok(section(
        "Takeover after a kill",
        &["Lock", "Median, ms", "Slowest, ms", "Target"],
        vec![row],
    ))
}

fn send(server: &Server, count: u32) -> Result<()> {
    let mode = Mode::Stomp { is_persistent: true };
    let mut connection = Connection::open(server.address, mode, CASE)?;
    let confirmed = (0..count)
        .try_for_each(|_| connection.send(&BODY).and_then(|()| connection.await_answer()));
    confirmed.with_context(|| server.process.log_tail())
}
