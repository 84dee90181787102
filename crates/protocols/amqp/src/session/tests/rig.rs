//! A broker, its peers and their clock. `script` has the words that steps are written in.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use ferrymq_broker::{Broker, BrokerSettings};
use ferrymq_message::Destination;
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, JournalSettings, MemoryStore, Store};
use ferrymq_transport::{AnySession, Now, Output, Session, Status};
use ferrymq_uri::Options;

use super::script::Script;
use crate::{AmqpFormat, AmqpSettings, Endpoint};

#[track_caller]
pub fn check(steps: &[(&str, &str)]) {
    Rig::with("").check(steps);
}

/// One session of the broker's, and the wire in front of it.
pub struct Wire {
    pub session: AnySession,
    pub input: BytesMut,
    pub output: Output,
    /// With the line for the log, if there is one.
    pub end: Option<String>,
}

impl Wire {
    pub fn new(session: AnySession) -> Self {
        Self { session, input: BytesMut::new(), output: Output::default(), end: None }
    }

    pub fn turn(&mut self, now: Now, may_sync: bool) {
        if self.end.is_some() {
            return;
        }
        let (session, output) = (&mut self.session, &mut self.output);
        let read = match session.status() == Status::Reading && !self.input.is_empty() {
            true => session.receive(now, &mut self.input, output).map(drop),
            false => Ok(()),
        };
        let advanced = read.and_then(|()| session.advance(now, Waker::noop(), output));
        self.end = advanced.err().or((session.status() == Status::Finished).then(String::new));
        if may_sync {
            session.flush();
        }
    }

    pub fn take_output(&mut self) -> bytes::Bytes {
        self.output.copy_to_bytes(self.output.remaining())
    }
}

pub struct Rig {
    pub peers: BTreeMap<String, (Wire, Script)>,
    pub broker: Arc<Broker>,
    pub endpoint: Arc<Endpoint>,
    pub now: Now,
    may_sync: bool,
}

impl Rig {
    /// With a listener's options. A message of 16 KiB fills a queue.
    pub fn with(query: &str) -> Self {
        Self::on(Arc::new(MemoryStore::default()), query, |_| {})
    }

    pub fn changed(query: &str, change: impl FnOnce(&mut BrokerSettings)) -> Self {
        Self::on(Arc::new(MemoryStore::default()), query, change)
    }

    pub fn with_journal(query: &str) -> Self {
        let journal = Journal::open_stepped(
            Arc::new(SimulatedDisk::default()),
            &JournalSettings { segment_bytes: 1 << 20, ..JournalSettings::new("") },
        );
        Self::on(Arc::new(journal.unwrap()), query, |_| {})
    }

    fn on(store: Arc<dyn Store>, query: &str, change: impl FnOnce(&mut BrokerSettings)) -> Self {
        let mut settings =
            BrokerSettings { queue_memory_limit_bytes: Some(16 << 10), ..Default::default() };
        change(&mut settings);
        let broker =
            Broker::recover(settings, store, None, &[&AmqpFormat], Box::new(drop)).unwrap();
        let endpoint = Endpoint::new(&broker, &AmqpSettings::read(&mut Options::parse(query)));
        Self { peers: BTreeMap::new(), broker, endpoint, now: Now::read(), may_sync: true }
    }

    /// A new one has opened and begun, unless it is called `raw…`.
    pub fn peer(&mut self, name: &str) -> &mut (Wire, Script) {
        if !self.peers.contains_key(name) {
            let session = self.endpoint.new_session(ferrymq_transport::Peer::InProcess(1));
            self.peers.insert(name.into(), (Wire::new(session), Script::default()));
            if !name.starts_with("raw") {
                self.check(&[(
                    &format!("{name}> header; open id={name}; begin"),
                    &format!("{name}> header open begin"),
                )]);
            }
        }
        self.peers.get_mut(name).unwrap()
    }

    /// `b> ` in front of a step is for the peer `b`, and so is what that hears.
    #[track_caller]
    pub fn check(&mut self, steps: &[(&str, &str)]) {
        for (step, expected) in steps {
            assert_eq!(self.step(step), expected.trim_start_matches("a> "), "after `{step}`");
        }
    }

    pub fn step(&mut self, step: &str) -> String {
        let (name, commands) = step.split_once("> ").unwrap_or(("a", step));
        for command in commands.split("; ") {
            match command.split_once(' ').unwrap_or((command, "")) {
                ("hold-syncs", _) => self.may_sync = false,
                ("sync", _) => self.may_sync = true,
                ("wait", ms) => self.now.instant += Duration::from_millis(ms.parse().unwrap()),
                ("vanish", _) => drop(self.peer(name).0.session.end_input(&[], None)),
                _ => {
                    let (wire, script) = self.peer(name);
                    wire.input.extend(script.say(command));
                }
            }
        }
        self.settle()
    }

    /// Takes turns until nothing more happens. Returns what has been heard.
    pub fn settle(&mut self) -> String {
        let mut quiet_turns = 0;
        while quiet_turns < 8 {
            quiet_turns += 1;
            for (wire, script) in self.peers.values_mut() {
                let unread = wire.input.len();
                wire.turn(self.now, self.may_sync);
                if wire.input.len() != unread || !(script.is_deaf || wire.output.is_empty()) {
                    quiet_turns = 0;
                }
                if !script.is_deaf {
                    script.hear(&wire.take_output());
                }
            }
        }
        let heard = self.peers.iter_mut().filter(|(_, (_, it))| !it.heard.is_empty());
        let lines = heard
            .map(|(name, (_, it))| format!("{name}> {}", std::mem::take(&mut it.heard).join(" ")));
        lines.collect::<Vec<_>>().join(" ").trim_start_matches("a> ").to_owned()
    }

    pub fn depth(&self, queue: &str) -> u64 {
        let stats = self.broker.queue_stats().into_iter();
        stats.filter(|(it, _)| *it == Destination::anycast(queue)).map(|(_, it)| it.depth).sum()
    }

    pub fn log(&mut self, name: &str) -> String {
        self.step(&format!("{name}> wait 1000"));
        self.peer(name).0.end.clone().expect("it is still open")
    }
}
