//! A broker, its peers and their clock.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ferrymq_broker::{Broker, BrokerSettings};
use ferrymq_store::{MemoryStore, Store, StoreError};
use ferrymq_transport::Now;

use super::peer::Peer;
use super::script;
use crate::{Endpoint, WireSettings};

pub struct Rig {
    peers: BTreeMap<String, Peer>,
    pub endpoint: Arc<Endpoint>,
    pub halts: mpsc::Receiver<StoreError>,
    now: Now,
    may_flush: bool,
}

impl Rig {
    pub fn in_memory() -> Self {
        Self::with(WireSettings::default())
    }

    pub fn with(settings: WireSettings) -> Self {
        Self::on(Arc::new(MemoryStore::default()), settings)
    }

    /// A message of 16 KiB fills a queue, and large frames may take 16 MiB.
    pub fn on(store: Arc<dyn Store>, settings: WireSettings) -> Self {
        let limits = BrokerSettings {
            memory_limit_bytes: 64 << 20,
            queue_memory_limit_bytes: Some(16 << 10),
            ..BrokerSettings::default()
        };
        let (halt, halts) = mpsc::channel();
        let broker = Broker::recover(
            limits,
            store,
            None,
            &[&crate::OpenWireFormat],
            Box::new(move |cause| drop(halt.send(cause))),
        );
        let (prefixes, url) = (Default::default(), "tcp://broker".into());
        let endpoint = Endpoint { broker: broker.unwrap(), settings, prefixes, url };
        let now = Now { instant: Instant::now(), unix_ms: 1 };
        Self { peers: BTreeMap::new(), endpoint: Arc::new(endpoint), halts, now, may_flush: true }
    }

    /// A new peer called `raw…` has said nothing. Any other has connected under its name.
    pub fn peer(&mut self, name: &str) -> &mut Peer {
        if !self.peers.contains_key(name) {
            let mut peer = Peer::new(&self.endpoint, self.now);
            if !name.starts_with("raw") {
                script::act(&mut peer, &format!("handshake; connect? id={name}"));
                peer.take_turn(self.now, true);
                assert_eq!(std::mem::take(&mut peer.heard), ["BrokerInfo", "ok connect"]);
            }
            self.peers.insert(name.into(), peer);
        }
        self.peers.get_mut(name).unwrap()
    }

    #[track_caller]
    pub fn check(&mut self, steps: &[(&str, &str)]) {
        for (index, (step, expected)) in steps.iter().enumerate() {
            assert_eq!(self.step(step), *expected, "at step {index}, `{step}`");
        }
    }

    /// `b: …` is for the peer `b`, and so is what it hears. With no name, it is `a`.
    pub fn step(&mut self, step: &str) -> String {
        match step.split_once(' ').unwrap_or((step, "")) {
            ("wait", ms) => self.wait(Duration::from_millis(ms.parse().unwrap())),
            ("depth", queue) => return self.depth(queue).to_string(),
            ("hold-syncs", _) => self.may_flush = false,
            ("sync", _) => self.may_flush = true,
            _ => {
                let (name, actions) = step.split_once(": ").unwrap_or(("a", step));
                script::act(self.peer(name), actions);
            }
        }
        self.settle()
    }

    /// Takes turns until none is due, and returns what was heard.
    pub fn settle(&mut self) -> String {
        self.take_turns();
        let speakers = self.peers.iter_mut().filter(|(_, peer)| !peer.heard.is_empty());
        let lines = speakers.map(|(name, peer)| {
            let heard = std::mem::take(&mut peer.heard).join(", ");
            if name == "a" { heard } else { format!("{name}: {heard}") }
        });
        lines.collect::<Vec<_>>().join(" | ")
    }

    fn take_turns(&mut self) {
        for _ in 0..10_000 {
            let turns = self.peers.values_mut().map(|it| it.take_turn(self.now, self.may_flush));
            if turns.filter(|was_due| *was_due).count() == 0 {
                return;
            }
        }
        panic!("a session keeps asking for turns");
    }

    fn wait(&mut self, span: Duration) {
        let end = self.now.instant + span;
        while self.now.instant < end {
            self.now.instant = self.peers.values().filter_map(Peer::deadline).fold(end, Ord::min);
            self.take_turns();
        }
    }

    fn depth(&self, queue: &str) -> u64 {
        let queues = self.endpoint.broker.queue_stats();
        queues.iter().filter(|(it, _)| *it.address == *queue).map(|(_, stats)| stats.depth).sum()
    }
}
