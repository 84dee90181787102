//! A broker, its peers and their clock, for tests written as data.
//!
//! A step is frames with `; ` between them. Each is a command and its headers with spaces between
//! them, and then perhaps ` = ` and a body. `_` in a header is a space, and `to:` is
//! `destination:`. `b> ` in front is for the peer `b`, and so is what that hears.
//!
//! What is heard is `ok:RECEIPT`, a message's body, or `error(` and its first words `)`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use ferrymq_broker::{Broker, BrokerSettings};
use ferrymq_message::Destination;
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, JournalSettings, MemoryStore, Store};
use ferrymq_transport::{AnySession, Now, Output, Session, Status};
use ferrymq_uri::Options;

use crate::{Endpoint, StompFormat, StompSettings};

const ERROR_WORDS: usize = 4;

#[track_caller]
pub fn check(steps: &[(&str, &str)]) {
    Rig::with("").check(steps);
}

pub struct Peer {
    session: AnySession,
    pub input: BytesMut,
    output: Output,
    partial: Vec<u8>,
    /// Whole frames, each with its end.
    pub frames: Vec<Vec<u8>>,
    pub is_reading: bool,
    /// With the line for the log, if there is one.
    pub end: Option<String>,
}

impl Peer {
    pub fn is_paused(&self) -> bool {
        self.session.status() == Status::Paused
    }

    /// Returns whether it has done anything.
    fn take_turn(&mut self, now: Now, may_flush: bool) -> bool {
        let (unread_bytes, may_flush) = (self.input.len(), may_flush && self.session.needs_flush());
        if may_flush {
            self.session.flush();
        }
        if self.end.is_none() {
            let mut result = Ok(());
            if self.session.status() == Status::Reading && !self.input.is_empty() {
                result = self.session.receive(now, &mut self.input, &mut self.output).map(drop);
            }
            match result.and_then(|()| self.session.advance(now, Waker::noop(), &mut self.output)) {
                Err(fault) => self.end = Some(fault),
                Ok(()) if self.session.status() == Status::Finished => self.end = Some("".into()),
                Ok(()) => {}
            }
        }
        let has_output = self.is_reading && !self.output.is_empty();
        while let Some((bytes, has_ended)) = has_output.then(|| self.output.take_frame()).flatten()
        {
            self.partial.extend_from_slice(&bytes);
            self.frames.extend(has_ended.then(|| std::mem::take(&mut self.partial)));
        }
        has_output || may_flush || self.input.len() != unread_bytes
    }
}

pub struct Rig {
    peers: BTreeMap<String, Peer>,
    pub broker: Arc<Broker>,
    pub disk: SimulatedDisk,
    endpoint: Arc<Endpoint>,
    now: Now,
    may_flush: bool,
}

impl Rig {
    /// With a listener's options.
    pub fn with(query: &str) -> Self {
        Self::on(Arc::new(MemoryStore::default()), SimulatedDisk::default(), query, |_| {})
    }

    pub fn changed(change: impl FnOnce(&mut BrokerSettings)) -> Self {
        Self::on(Arc::new(MemoryStore::default()), SimulatedDisk::default(), "", change)
    }

    pub fn with_journal(query: &str) -> Self {
        let disk = SimulatedDisk::default();
        let settings = JournalSettings { segment_bytes: 1 << 20, ..JournalSettings::new("") };
        let journal = Journal::open_stepped(Arc::new(disk.clone()), &settings).unwrap();
        Self::on(Arc::new(journal), disk, query, |_| {})
    }

    /// A message of 16 KiB fills a queue.
    fn on(
        store: Arc<dyn Store>,
        disk: SimulatedDisk,
        query: &str,
        change: impl FnOnce(&mut BrokerSettings),
    ) -> Self {
        let mut limits = BrokerSettings {
            memory_limit_bytes: 64 << 20,
            queue_memory_limit_bytes: Some(16 << 10),
            ..BrokerSettings::default()
        };
        change(&mut limits);
        let broker = Broker::recover(limits, store, None, &[&StompFormat], Box::new(drop)).unwrap();
        let mut options = Options::parse(query);
        let endpoint = Endpoint::new(&broker, &StompSettings::read(&mut options));
        assert_eq!(options.check().unwrap(), [""; 0]);
        let now = Now { instant: Instant::now(), unix_ms: 1 };
        Self { peers: BTreeMap::new(), broker, disk, endpoint, now, may_flush: true }
    }

    /// A new peer called `raw…` has said nothing. `v10` and `v11` speak those versions.
    pub fn peer(&mut self, name: &str) -> &mut Peer {
        self.peers.entry(name.into()).or_insert_with(|| {
            let mut peer = Peer {
                session: self.endpoint.new_session(ferrymq_transport::Peer::InProcess(1)),
                input: BytesMut::new(),
                output: Output::framed(),
                partial: Vec::new(),
                frames: Vec::new(),
                is_reading: true,
                end: None,
            };
            if !name.starts_with("raw") {
                let minor = name.strip_prefix("v1").unwrap_or("2");
                peer.input
                    .extend(frame(&format!("CONNECT accept-version:1.{minor} client-id:{name}")));
            }
            peer.take_turn(self.now, true);
            assert!(peer.frames.drain(..).all(|frame| frame.starts_with(b"CONNECTED\n")));
            peer
        })
    }

    #[track_caller]
    pub fn check(&mut self, steps: &[(&str, &str)]) {
        for (index, (step, expected)) in steps.iter().enumerate() {
            assert_eq!(self.step(step), *expected, "at step {index}, `{step:.200}`");
        }
    }

    pub fn step(&mut self, step: &str) -> String {
        let (name, action) = step.split_once("> ").unwrap_or(("a", step));
        match action.split_once(' ').unwrap_or((action, "")) {
            ("wait", ms) => self.wait(Duration::from_millis(ms.parse().unwrap())),
            ("depth", queue) => return self.depth(queue).to_string(),
            ("hold-syncs", _) => self.may_flush = false,
            ("sync", _) => self.may_flush = true,
            ("hang-up", _) => {
                let peer = self.peer(name);
                let fault = peer.session.end_input(&std::mem::take(&mut peer.input), None);
                peer.frames.extend(fault.map(|it| format!("ERROR\nmessage:{it}\n\n").into()));
            }
            _ => self.peer(name).input.extend(action.split("; ").flat_map(frame)),
        }
        self.hear()
    }

    /// Returns all that comes back to the peer, as it is on the wire.
    pub fn exchange(&mut self, name: &str, bytes: &[u8]) -> Vec<u8> {
        self.peer(name).input.extend_from_slice(bytes);
        self.settle();
        std::mem::take(&mut self.peer(name).frames).concat()
    }

    /// The same for a step, in lines that are joined by spaces.
    pub fn show(&mut self, name: &str, action: &str) -> String {
        let bytes = self.exchange(name, &action.split("; ").flat_map(frame).collect::<Vec<u8>>());
        let text = String::from_utf8(bytes).unwrap();
        let lines = text.split_terminator('\n').filter(|line| !line.starts_with("message-id:"));
        lines.collect::<Vec<&str>>().join(" ")
    }

    pub fn hear(&mut self) -> String {
        self.settle();
        let mut heard = Vec::new();
        for (name, peer) in &mut self.peers {
            let own = peer.frames.drain(..).map(|frame| brief(&frame));
            let own = own.chain(peer.end.as_ref().map(|_| "closed".to_owned()));
            heard.extend(own.map(|it| if name == "a" { it } else { format!("{name}>{it}") }));
        }
        self.peers.retain(|_, peer| peer.end.is_none());
        heard.join(" ")
    }

    /// A turn that shows nothing may still have caused something for the next.
    pub fn settle(&mut self) {
        let mut quiet_rounds = 0;
        while quiet_rounds < 3 {
            let turns = self.peers.values_mut().map(|it| it.take_turn(self.now, self.may_flush));
            quiet_rounds = if turns.filter(|it| *it).count() > 0 { 0 } else { quiet_rounds + 1 };
        }
    }

    /// Only a session's own deadline wakes it.
    fn wait(&mut self, span: Duration) {
        let until = self.now.instant + span;
        loop {
            let open = self.peers.values().filter(|peer| peer.end.is_none());
            let due = open.filter_map(|peer| peer.session.deadline()).min();
            let Some(due) = due.filter(|due| *due <= until) else { break };
            self.now.instant = due.max(self.now.instant);
            self.settle();
        }
        self.now.instant = until;
    }

    fn depth(&self, queue: &str) -> u64 {
        let mut queues = self.broker.queue_stats().into_iter();
        queues.find(|(it, _)| *it == Destination::anycast(queue)).map_or(0, |(_, it)| it.depth)
    }
}

pub fn frame(words: &str) -> Vec<u8> {
    let (head, body) = words.split_once(" = ").unwrap_or((words, ""));
    let lines = head.split(' ').map(|word| match word.strip_prefix("to:") {
        Some(name) => format!("destination:{name}\n"),
        None if word.starts_with("AMQ_") => format!("{word}\n"),
        None => format!("{}\n", word.replace('_', " ")),
    });
    format!("{}\n{body}\0", lines.collect::<String>()).into()
}

fn brief(frame: &[u8]) -> String {
    let frame = String::from_utf8_lossy(frame);
    let Some((head, body)) = frame.split_once("\n\n") else { return "beat".into() };
    let header = |name| head.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    match head.lines().next().unwrap() {
        "RECEIPT" => format!("ok:{}", header("receipt-id:")),
        "CONNECTED" => format!("connected:{}:{}", header("version:"), header("heart-beat:")),
        "MESSAGE" if header("browser:") == "end" => "end".into(),
        "MESSAGE" => {
            let mark = if header("redelivered:").is_empty() { "" } else { "*" };
            format!("{:.12}{mark}", body.strip_suffix("\0\n").unwrap())
        }
        _ => {
            let words: Vec<&str> = header("message:").split(' ').take(ERROR_WORDS).collect();
            format!("error({})", words.join(" "))
        }
    }
}
