//! Takes one broker through one scenario, within the time limit, and deletes its data.

use std::time::Instant;

use anyhow::{Result, anyhow, ensure};

use super::Plan;
use super::cases::{Figure, Scenario};
use super::client::{Client, OutOfTime, Values};
use super::outcome::{Ending, Outcome};
use crate::bench::launcher::{Launcher, Profile};
use crate::bench::server::Server;
use crate::bench::usage;

/// What a script works with.
pub struct Trial<'a> {
    pub plan: &'a Plan,
    pub deadline: Instant,
    launcher: &'a Launcher<'a>,
    pub server: &'a mut Server,
    client: Client,
    wanted: &'a [&'static Figure],
    values: &'a mut Values,
}

pub fn run(
    launcher: &Launcher,
    scenario: &Scenario,
    figures: Vec<&'static Figure>,
    plan: &Plan,
) -> Outcome {
    let label = format!("{}, {}", launcher.broker.name, scenario.name);
    let started = Instant::now();
    let mut values = Values::new();
    let needs_rest = figures.iter().any(|it| it.case.needs_rest());
    let profile = if needs_rest { Profile::Managed } else { Profile::Backlog };
    let result = Server::start(launcher, profile).and_then(|mut server| {
        eprintln!("{label}: broker pid {}", server.process.pid());
        let result = Trial::begin(launcher, &mut server, plan, &figures, &mut values)
            .and_then(|mut trial| (scenario.script)(&mut trial));
        // A peer that runs out of heap ends, which its client may see as anything or not at all.
        let ended = server.process.child.try_wait()?;
        if result.is_err() {
            eprintln!("{label}: {}", server.process.log_tail());
        }
        server.process.kill();
        server.remove()?;
        match ended {
            Some(status) => Err(anyhow!("the broker ended ({status})")),
            None => result,
        }
    });

    let ending = match result {
        Ok(()) => {
            eprintln!("{label}: checked after {:.1} s", started.elapsed().as_secs_f64());
            Ending::Checked
        }
        Err(error) => {
            eprintln!("{label}: {error:#}");
            match error.downcast() {
                Ok(OutOfTime(step)) => Ending::Unfinished(step),
                Err(error) => Ending::Failed(error.to_string().lines().take(1).collect()),
            }
        }
    };
    Outcome { broker: launcher.broker, scenario: scenario.name, figures, values, ending }
}

impl<'a> Trial<'a> {
    fn begin(
        launcher: &'a Launcher<'a>,
        server: &'a mut Server,
        plan: &'a Plan,
        wanted: &'a [&'static Figure],
        values: &'a mut Values,
    ) -> Result<Self> {
        let client = Client::start(launcher, server, "client")?;
        let deadline = Instant::now() + plan.limit;
        let mut trial = Self { plan, deadline, launcher, server, client, wanted, values };
        trial.step("warm")?;
        Ok(trial)
    }

    pub fn step(&mut self, step: &str) -> Result<Values> {
        self.client.step(step, self.deadline)
    }

    /// Takes a step and records its figures.
    pub fn measure(&mut self, step: &str) -> Result<()> {
        let values = self.step(step)?;
        self.values.extend(values);
        Ok(())
    }

    /// Takes the closing step, which is no part of the case and so has a limit of its own.
    pub fn check(&mut self, step: &str) -> Result<()> {
        self.renew_limit();
        self.step(step).map(drop)
    }

    pub fn renew_limit(&mut self) {
        self.deadline = Instant::now() + self.plan.limit;
    }

    pub fn record(&mut self, key: &str, value: f64) {
        self.values.insert(key.to_owned(), value);
    }

    pub fn wants(&self, key: &str) -> bool {
        self.wanted.iter().any(|figure| figure.key == key)
    }

    pub fn another_client(&self, name: &str) -> Result<Client> {
        Client::start(self.launcher, self.server, name)
    }

    /// Returns, once the broker listens again, when it was started.
    pub fn crash_and_restart(&mut self) -> Result<Instant> {
        let started = self.server.crash_and_restart(self.launcher, Profile::Backlog)?;
        ensure!(self.server.listens_by(self.deadline)?, OutOfTime("restart".to_owned()));
        Ok(started)
    }

    /// Records the resident memory after a pause, and its peak so far.
    pub fn record_memory(&mut self) -> Result<f64> {
        let resident = self.settled_resident_mib()?;
        self.record("resident_mib", resident);
        self.record("peak_mib", usage::peak_resident_mib(self.server.process.pid())?);
        Ok(resident)
    }

    pub fn settled_resident_mib(&self) -> Result<f64> {
        std::thread::sleep(self.plan.settle);
        usage::resident_mib(self.server.process.pid())
    }

    pub fn disk_mib(&self) -> f64 {
        usage::disk_mib(&self.server.directory.join("data"))
    }
}
