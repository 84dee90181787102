//! A broker on a simulated disk, its clients and their clock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use ferrymq_broker::{Broker, BrokerSettings};
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, JournalSettings};
use ferrymq_transport::{Now, Output, Peer, Session, Status};
use ferrymq_uri::Options;

use super::conversion::TextFormat;
use super::{heard, script};
use crate::codec::{Head, Version};
use crate::session::MqttSession;
use crate::{Endpoint, MqttFormat, MqttSettings};

pub type Steps<'a> = &'a [(&'a str, &'a str)];

/// In 3.1.1 and in 5.
#[track_caller]
pub fn check(steps: Steps<'_>) {
    Rig::new(Version::V311).check(steps);
    check_5(steps);
}

#[track_caller]
pub fn check_5(steps: Steps<'_>) {
    Rig::new(Version::V5).check(steps);
}

struct Alarm(AtomicBool);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

pub struct Connection {
    session: Option<MqttSession>,
    version: Version,
    pub input: BytesMut,
    has_new_input: bool,
    output: Output,
    packet: Vec<u8>,
    alarm: Arc<Alarm>,
    pub is_reading: bool,
    heard: Vec<String>,
    pub fault: String,
}

impl Connection {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.input.extend_from_slice(bytes);
        self.has_new_input = true;
    }

    pub fn status(&self) -> Status {
        self.session.as_ref().map_or(Status::Finished, Session::status)
    }

    /// Only if the connection loop would, so that a missing wake-up shows.
    fn take_turn(&mut self, now: Now, may_flush: bool) -> bool {
        let Some(session) = &mut self.session else { return false };
        let reads = self.has_new_input && session.status() == Status::Reading;
        let flushes = may_flush && session.needs_flush();
        let is_late = session.deadline().is_some_and(|it| it <= now.instant);
        if !(self.alarm.0.swap(false, SeqCst) || reads || flushes || is_late) {
            return false;
        }
        if flushes {
            session.flush();
        }
        let mut result = Ok(());
        if reads {
            result = session.receive(now, &mut self.input, &mut self.output).map(drop);
            self.has_new_input = session.status() == Status::Paused;
        }
        let waker = Waker::from(Arc::clone(&self.alarm));
        result = result.and_then(|()| session.advance(now, &waker, &mut self.output));
        let is_over = result.is_err() || session.status() == Status::Finished;
        if self.is_reading && self.output.is_backed_up() {
            waker.wake();
        }
        while self.is_reading
            && let Some((piece, has_ended)) = self.output.take_frame()
        {
            self.packet.extend_from_slice(&piece);
            assert!(has_ended);
            if Head::read(&self.packet)
                .unwrap()
                .is_some_and(|it| it.packet_bytes <= self.packet.len())
            {
                self.heard.push(heard::describe(self.version, &std::mem::take(&mut self.packet)));
            }
        }
        if is_over {
            self.fault = result.err().map(|it| it.to_string()).unwrap_or_default();
            self.session = None;
            self.heard.push("closed".into());
        }
        true
    }
}

pub struct Rig {
    connections: BTreeMap<String, Connection>,
    pub endpoint: Arc<Endpoint>,
    pub version: Version,
    disk: SimulatedDisk,
    waited: Duration,
    started: Instant,
    may_flush: bool,
}

fn recover(disk: &SimulatedDisk, settings: BrokerSettings) -> Arc<Broker> {
    let segment_bytes = JournalSettings::MIN_SEGMENT_BYTES;
    let journal = JournalSettings { segment_bytes, ..JournalSettings::new("") };
    let journal = Arc::new(Journal::open_stepped(Arc::new(disk.clone()), &journal).unwrap());
    Broker::recover(settings, journal, None, &[&MqttFormat, &TextFormat], Box::new(drop)).unwrap()
}

impl Rig {
    pub fn new(version: Version) -> Self {
        Self::with(version, "", BrokerSettings::default())
    }

    pub fn with(version: Version, options: &str, settings: BrokerSettings) -> Self {
        let disk = SimulatedDisk::default();
        let endpoint = Endpoint::new(
            &recover(&disk, settings),
            &MqttSettings::read(&mut Options::parse(options)),
        );
        let (connections, started) = (BTreeMap::new(), Instant::now());
        Self {
            connections,
            endpoint,
            version,
            disk,
            waited: Duration::ZERO,
            started,
            may_flush: true,
        }
    }

    /// A new one has said nothing.
    pub fn connection(&mut self, name: &str) -> &mut Connection {
        self.connections.entry(name.into()).or_insert_with(|| Connection {
            session: Some(MqttSession::new(Arc::clone(&self.endpoint), Peer::InProcess(1))),
            version: self.version,
            input: BytesMut::new(),
            has_new_input: false,
            output: Output::framed(),
            packet: Vec::new(),
            alarm: Arc::new(Alarm(AtomicBool::new(true))),
            is_reading: true,
            heard: Vec::new(),
            fault: String::new(),
        })
    }

    pub fn forget(&mut self, name: &str) {
        self.connections.remove(name);
    }

    #[track_caller]
    pub fn check(&mut self, steps: Steps<'_>) {
        for (index, (step, expected)) in steps.iter().enumerate() {
            assert_eq!(
                self.step(step),
                *expected,
                "in {:?} at step {index}, `{step}`",
                self.version
            );
        }
    }

    /// `b: …` is for the connection `b`, and so is what it hears. With no name, it is `a`. A client
    /// id is a name's first letter. A connection whose name is not `raw…` connects if it has not.
    pub fn step(&mut self, step: &str) -> String {
        match step.split_once(' ').unwrap_or((step, "")) {
            ("wait", ms) => self.waited += Duration::from_millis(ms.parse().unwrap()),
            ("hold-syncs", _) => self.may_flush = false,
            ("sync", _) => self.may_flush = true,
            ("crash", _) => self.crash(),
            ("tick", _) => drop(self.endpoint.broker.tick()),
            ("tick-until-heard", _) => return self.tick_until_heard(),
            ("depth", _) => {
                let depths = self.endpoint.broker.queue_stats().into_iter();
                let mut depths = Vec::from_iter(
                    depths.map(|(it, stats)| format!("{}={}", it.address, stats.depth)),
                );
                depths.sort();
                return depths.join(" ");
            }
            _ => {
                let (name, actions) = step.split_once(": ").unwrap_or(("a", step));
                self.act(name, actions);
            }
        }
        self.settle()
    }

    fn act(&mut self, name: &str, actions: &str) {
        if !(self.connections.contains_key(name)
            || name.starts_with("raw")
            || actions.starts_with("connect"))
        {
            assert!(self.step(&format!("{name}: connect")).ends_with("connack"));
        }
        let connection = self.connection(name);
        for action in actions.split("; ") {
            match action {
                "drop" => connection.session = None,
                "read" => {
                    connection.is_reading = true;
                    connection.alarm.0.store(true, SeqCst);
                }
                _ => connection.feed(&script::encode(connection.version, &name[..1], action)),
            }
        }
    }

    /// Takes turns until none is due, and returns what was heard.
    pub fn settle(&mut self) -> String {
        for round in 0.. {
            assert!(round < 100_000, "a session keeps asking for turns");
            let unix_ms = Now::read().unix_ms + self.waited.as_millis() as u64;
            let now = Now { instant: self.started + self.waited, unix_ms };
            let turns = self.connections.values_mut().map(|it| it.take_turn(now, self.may_flush));
            if turns.filter(|was_due| *was_due).count() == 0 {
                break;
            }
        }
        let speakers = self.connections.iter_mut().filter(|(_, it)| !it.heard.is_empty());
        let lines = speakers.map(|(name, it)| {
            let heard = std::mem::take(&mut it.heard).join(", ");
            if name == "a" { heard } else { format!("{name}: {heard}") }
        });
        lines.collect::<Vec<_>>().join(" | ")
    }

    /// The broker's own clock is the real one.
    fn tick_until_heard(&mut self) -> String {
        let deadline = Instant::now() + Duration::from_secs(20);
        loop {
            let (pause, heard) = (self.endpoint.broker.tick(), self.settle());
            if !heard.is_empty() || Instant::now() > deadline {
                return heard;
            }
            std::thread::park_timeout(pause);
        }
    }

    /// Nothing more reaches the disk, and all connections go.
    fn crash(&mut self) {
        self.disk.fail_after(0);
        self.connections.clear();
        let (settings, own) =
            ((*self.endpoint.broker.settings()).clone(), self.endpoint.settings.clone());
        self.endpoint = Endpoint::new(&recover(&SimulatedDisk::default(), settings.clone()), &own);
        self.disk.lose_power(&mut fastrand::Rng::with_seed(1));
        self.endpoint = Endpoint::new(&recover(&self.disk, settings), &own);
        self.may_flush = true;
    }
}
