//! A broker on a journal that writes only when flushed, and numbered messages to send through it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::task::Waker;

use ferrymq_message::{
    Body, CorrelationHash, Destination, Field, Format, FormatTag, Header, Message, Neutral,
    Operand, Priority, Reply, Revision, Target, Unconvertible,
};
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{
    BacklogQuery, EntryKey, Journal, JournalSettings, QueueId, Store, StoreError, SyncPolicy,
};

use crate::broker::wait_for;
use crate::{Broker, BrokerSettings, Client, Credit, Delivery, Notice, Outcome, Source};

pub const DEAD_LETTERS: &str = "ActiveMQ.DLQ";

pub struct Rig {
    pub disk: SimulatedDisk,
    pub journal: Arc<Journal>,
    pub broker: Arc<Broker>,
    pub halts: mpsc::Receiver<StoreError>,
    pub spool: Option<Arc<Journal>>,
    pub disks: Disks,
}

#[derive(Clone)]
pub struct Disks {
    pub journal: JournalSettings,
    pub spool: Option<JournalSettings>,
}

impl Disks {
    pub fn with_spool() -> Self {
        let spool = JournalSettings { sync: SyncPolicy::Never, ..small_segments() };
        Self { journal: small_segments(), spool: Some(spool) }
    }
}

impl Rig {
    pub fn start(disk: SimulatedDisk, memory_limit_bytes: u64) -> Self {
        Self::start_with(disk, BrokerSettings { memory_limit_bytes, ..BrokerSettings::default() })
    }

    pub fn start_with(disk: SimulatedDisk, settings: BrokerSettings) -> Self {
        Self::start_on(disk, settings, Disks { journal: small_segments(), spool: None })
    }

    pub fn start_on(disk: SimulatedDisk, settings: BrokerSettings, disks: Disks) -> Self {
        let open =
            |disk, settings| Arc::new(Journal::open_stepped(Arc::new(disk), settings).unwrap());
        let journal = open(disk.clone(), &disks.journal);
        let spool = disks.spool.as_ref().map(|it| open(SimulatedDisk::default(), it));
        let (broker, halts) =
            recover_with(journal.clone(), spool.clone().map(|it| it as _), settings);
        Self { disk, journal, spool, broker, halts, disks }
    }

    /// What the journals' own threads would do.
    pub fn maintain(&self) {
        self.spool.iter().chain([&self.journal]).for_each(|journal| journal.maintain().unwrap());
    }

    /// Cuts the power, so that nothing which `clients` do as they go is written, and starts again.
    pub fn crash<T>(&mut self, clients: T, random: &mut fastrand::Rng) {
        self.disk.fail_after(0);
        drop(clients);
        self.disk.lose_power(random);
        let settings = BrokerSettings::clone(&self.broker.settings());
        *self = Self::start_on(self.disk.clone(), settings, self.disks.clone());
    }
}

pub fn small_segments() -> JournalSettings {
    let segment_bytes = JournalSettings::MIN_SEGMENT_BYTES;
    JournalSettings { segment_bytes, ..JournalSettings::new("") }
}

pub fn recover(
    store: Arc<dyn Store>,
    memory_limit_bytes: u64,
) -> (Arc<Broker>, mpsc::Receiver<StoreError>) {
    recover_with(store, None, BrokerSettings { memory_limit_bytes, ..BrokerSettings::default() })
}

fn recover_with(
    store: Arc<dyn Store>,
    spool: Option<Arc<dyn Store>>,
    settings: BrokerSettings,
) -> (Arc<Broker>, mpsc::Receiver<StoreError>) {
    let (sender, halts) = mpsc::channel();
    let on_halt = Box::new(move |cause| drop(sender.send(cause)));
    (Broker::recover(settings, store, spool, &[&Numbered], on_halt).unwrap(), halts)
}

/// Each property is the message's number, and so is its correlation id. A message with an envelope
/// closes its group, and that is the action which it asks of the scheduler. A number that could be
/// a time is when it arrived.
pub struct Numbered;

impl Format for Numbered {
    fn tag(&self) -> FormatTag {
        FormatTag(1)
    }

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a> {
        match field {
            Field::CorrelationId => Operand::Text(number_in(message).to_string().into()),
            Field::BrokerInTime if number_in(message) >> 40 > 0 => {
                Operand::Long(number_in(message) as i64)
            }
            _ => Operand::Int(-(message.envelope.len() as i32)),
        }
    }

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a> {
        match name {
            "AMQ_SCHEDULER_ACTION" => Operand::Text(String::from_utf8_lossy(&message.envelope)),
            "ACTION_START_TIME" | "absent" => Operand::Null,
            "last_digit" => Operand::Long(number_in(message) as i64 % 10),
            "last_three" => Operand::Long(number_in(message) as i64 % 1000),
            _ => Operand::Long(number_in(message) as i64),
        }
    }

    fn text<'a>(&self, _: &'a Message, _: usize) -> Option<Cow<'a, str>> {
        None
    }

    fn destination(&self, _: &Message) -> Option<Target> {
        None
    }

    fn reply_to(&self, _: &Message) -> Option<Target> {
        Some(destination("replies").into())
    }

    fn revise(&self, message: &Message, _: &Revision) -> Option<Message> {
        Some(message.clone())
    }

    /// The body inflates a thousandfold, unless it comes from a blob.
    fn neutral(&self, message: &Message) -> Result<Neutral, Unconvertible> {
        let size_bytes = match (message.body.len(), &message.blob) {
            (_, Some(_)) => return Err(Unconvertible::BodyNeeded),
            (0, _) => return Err(Unconvertible::Because("it is empty".into())),
            (length @ ..100_000, _) => length * 1000,
            (length, _) => length,
        };
        Ok(Neutral { body: Body::Bytes(vec![0; size_bytes].into()), ..Neutral::default() })
    }

    fn reply(&self, _: &Message, _: &Reply) -> Option<Message> {
        None
    }
}

/// A name that starts with `#` is a topic's.
pub fn destination(name: &str) -> Destination {
    name.strip_prefix('#').map_or_else(|| Destination::anycast(name), Destination::multicast)
}

pub fn credit(messages: u64) -> Credit {
    Credit { messages, bytes: u64::MAX }
}

pub fn message(number: u64, durable: bool, size_bytes: usize) -> Message {
    Message {
        header: Header {
            durable,
            correlation: Some(CorrelationHash::of(&number.to_string())),
            ..Header::default()
        },
        format: FormatTag(1),
        envelope: Default::default(),
        properties: number.to_le_bytes().to_vec().into(),
        body: vec![number as u8; size_bytes - size_of::<u64>()].into(),
        blob: None,
    }
}

fn number_in(message: &Message) -> u64 {
    u64::from_le_bytes(message.properties[..].try_into().unwrap())
}

/// Also checks that the body is the one that was sent under this number.
pub fn number_of(delivery: &Delivery) -> u64 {
    let (number, body) = (number_in(&delivery.message.message), &delivery.message.message.body);
    assert!(*body == vec![number as u8; body.len()], "message {number} has another's body");
    number
}

pub fn notices(client: &mut Client) -> Vec<Notice> {
    let mut notices = Vec::new();
    client.take_notices(Waker::noop(), &mut notices);
    notices
}

/// Receives all that a queue holds, settles it, and returns the numbers and delivery counts.
pub fn receive_all(
    broker: &Arc<Broker>,
    queue: &Destination,
    outcome: &Outcome,
) -> Vec<(u64, u32)> {
    let mut client = broker.connect("reader".into());
    let route = client.route(queue);
    let consumer =
        match route.and_then(|it| client.subscribe(Source::Route(it), Default::default())) {
            // Its policy does not let a consumer create it.
            Err(crate::BrokerError::NoSuchQueue(_) | crate::BrokerError::NoSuchAddress(_)) => {
                return Vec::new();
            }
            subscribed => subscribed.unwrap(),
        };
    client.grant(consumer, credit(u64::MAX));
    client.flush();
    client.grant(consumer, credit(0));
    client.settle(consumer, 0..u64::MAX, outcome);
    let received = notices(&mut client).into_iter().map(|notice| match notice {
        Notice::Delivery(delivery) => (number_of(&delivery), delivery.delivery_count),
        other => panic!("{other:?} among the deliveries"),
    });
    received.collect()
}

/// Consumes everything, after which no queue may have a depth and no budget a charge.
pub fn assert_accounts_return_to_zero(broker: &Arc<Broker>) {
    broker.flush();
    let queues = BTreeSet::from_iter(broker.queue_stats().into_iter().map(|(queue, _)| queue));
    // The dead letters come last, since consuming the others may expire messages.
    for queue in queues.into_iter().chain([destination(DEAD_LETTERS)]) {
        receive_all(broker, &queue, &Outcome::Accepted);
    }
    for (queue, stats) in broker.queue_stats() {
        assert_eq!((stats.depth, stats.consumers), (0, 0), "depth and consumers of {queue}");
    }
    // A removal that the spool never hears of would fill it in the end.
    if let Some(spool) = &broker.spool {
        for queue in 0..broker.next_id().min(2000) {
            let from = EntryKey::new(Priority::DEFAULT, 0);
            let until = EntryKey::MAX_POSITION;
            let query =
                BacklogQuery { queue: QueueId(queue), from, until, max_entries: 1, max_bytes: 0 };
            let read = |reply| {
                spool.store.read(query, reply);
                Ok(())
            };
            let page = wait_for(&*spool.store, read).unwrap().unwrap();
            assert_eq!(page.entries, [], "left in the spool");
        }
    }
    let budgets = [&broker.memory, &broker.uncommitted, &broker.retained, &broker.intake];
    assert_eq!(budgets.map(|budget| budget.used_bytes()), [0; 4]);
}
