//! Drives sessions as the connection loop does, and only when it would.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Wake, Waker};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use ferrymq_broker::{Broker, BrokerSettings};
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, JournalSettings};
use ferrymq_transport::{AnySession, Now, Output, Peer, Session, Status};

use super::script::{self, Delivered};
use crate::codec::{GREETING, HEAD_BYTES, Head};
use crate::{CoreFormat, CoreSettings, Endpoint};

/// Each is `client: request; request`, and all that the clients hear of it, in order of their names.
/// `hold` and `sync` stop and resume the flushes, and `wait N` lets N seconds pass.
pub type Steps<'a> = &'a [(&'a str, &'a str)];

#[track_caller]
pub fn check(steps: Steps<'_>) {
    Rig::new(BrokerSettings::default()).check(steps);
}

#[derive(Default)]
struct Wakeup(AtomicBool);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

#[derive(Default)]
struct Peering {
    session: Option<AnySession>,
    input: BytesMut,
    is_input_new: bool,
    wakeup: Arc<Wakeup>,
    delivered: Delivered,
    heard: Vec<String>,
}

pub struct Rig {
    pub endpoint: Arc<Endpoint>,
    /// How many bytes arrive at a time.
    pub read_bytes: usize,
    clients: BTreeMap<String, Peering>,
    now: Now,
    holds_flushes: bool,
}

impl Peering {
    /// Returns whether it had anything to do.
    fn take_turn(&mut self, now: Now, holds_flushes: bool) -> bool {
        let Some(session) = &mut self.session else { return false };
        let flushes = session.needs_flush() && !holds_flushes;
        let reads = self.is_input_new && session.status() == Status::Reading;
        let is_due = session.deadline().is_some_and(|deadline| deadline <= now.instant);
        if !self.wakeup.0.swap(false, SeqCst) && !flushes && !reads && !is_due {
            return false;
        }
        let (mut output, waker) = (Output::default(), Waker::from(Arc::clone(&self.wakeup)));
        flushes.then(|| session.flush());
        let received = reads.then(|| session.receive(now, &mut self.input, &mut output));
        self.is_input_new &= !reads || session.status() == Status::Paused;
        let fault = received.transpose().and_then(|_| session.advance(now, &waker, &mut output));
        output.is_backed_up().then(|| waker.wake());
        let mut written = output.copy_to_bytes(output.remaining());
        while let Some(head) = Head::read(&written).unwrap() {
            let packet = written.split_to(head.size_bytes);
            self.heard.push(script::describe(head, &packet[HEAD_BYTES..], &mut self.delivered));
        }
        if let Err(fault) = fault {
            self.heard.push(format!("closed: {}", fault.split(';').next().unwrap()));
            self.session = None;
        }
        true
    }
}

impl Rig {
    pub fn new(settings: BrokerSettings) -> Self {
        let disk = Arc::new(SimulatedDisk::default());
        let store = Arc::new(Journal::open_stepped(disk, &JournalSettings::new("")).unwrap());
        let broker = Broker::recover(settings, store, None, &[&CoreFormat], Box::new(drop));
        let broker = broker.unwrap();
        crate::start_management(&broker);
        Self {
            endpoint: Endpoint::new(&broker, &CoreSettings::default()),
            read_bytes: usize::MAX,
            clients: BTreeMap::new(),
            now: Now::read(),
            holds_flushes: false,
        }
    }

    #[track_caller]
    pub fn check(&mut self, steps: Steps<'_>) {
        for (step, expected) in steps {
            assert_eq!(self.take_step(step), *expected, "after '{step}'");
        }
    }

    pub fn take_step(&mut self, step: &str) -> String {
        let (name, requests) = step.split_once(": ").unwrap_or(("", step));
        match requests.split_once(' ').unwrap_or((requests, "")) {
            ("hold" | "sync", _) => self.holds_flushes = requests == "hold",
            ("wait", seconds) => self.now.instant += Duration::from_secs(seconds.parse().unwrap()),
            ("break", _) => drop(self.clients.remove(name)),
            _ => {
                let delivered = &self.client(name).delivered;
                let packets = requests.split("; ").flat_map(|it| script::encode(it, delivered));
                let bytes: Vec<u8> = packets.collect();
                return self.feed(name, &bytes);
            }
        }
        self.feed(name, &[])
    }

    /// Returns what the clients have heard.
    pub fn feed(&mut self, name: &str, bytes: &[u8]) -> String {
        for read in bytes.chunks(self.read_bytes) {
            let client = self.client(name);
            client.input.extend_from_slice(read);
            client.is_input_new = true;
            self.settle();
        }
        self.settle();
        let heard = self.clients.values_mut().flat_map(|it| std::mem::take(&mut it.heard));
        heard.collect::<Vec<_>>().join(", ")
    }

    fn settle(&mut self) {
        let (now, holds_flushes) = (self.now, self.holds_flushes);
        while self.clients.values_mut().any(|it| it.take_turn(now, holds_flushes)) {}
    }

    fn client(&mut self, name: &str) -> &mut Peering {
        self.clients.entry(name.to_owned()).or_insert_with(|| {
            let mut session = self.endpoint.new_session(Peer::InProcess(1));
            session.advance(self.now, Waker::noop(), &mut Output::default()).unwrap();
            Peering { session: Some(session), input: GREETING.into(), ..Peering::default() }
        })
    }
}
