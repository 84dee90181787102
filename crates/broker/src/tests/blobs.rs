//! Large bodies: who keeps them, and that they go when nobody does.

use std::sync::Arc;
use std::task::{Poll, Waker};

use ferrymq_message::{BlobRef, Message, MessageId, Priority, Timestamp};
use ferrymq_store::{BacklogQuery, EntryKey, JournalSettings, MemoryStore, QueueId};

use super::rig::{DEAD_LETTERS, Disks, Rig, credit, destination, message, notices, recover};
use crate::blobs::{CHUNK_BYTES, TABLE};
use crate::broker::{now, read_table, wait_for};
use crate::queue::{Home, Item};
use crate::{
    BrokerError, BrokerSettings, Client, ConsumerId, Credit, Download, HeldMessage, MAX_BLOB_BYTES,
    Notice, Outcome, Outgoing, Rollback, Source, Ticket, Upload, WhenFull,
};

const SIZE: usize = 2 * CHUNK_BYTES + 1000;

struct Bench {
    rig: Rig,
    client: Client,
    clock_ms: u64,
}

fn content(size_bytes: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..251).collect();
    period.repeat(size_bytes / 251 + 1)[..size_bytes].to_vec()
}

impl Bench {
    fn new() -> Self {
        Self::with(None, WhenFull::Wait)
    }

    fn with(limit_bytes: Option<u64>, when_full: WhenFull) -> Self {
        let journal =
            JournalSettings { segment_bytes: 1 << 20, limit_bytes, ..JournalSettings::new("") };
        let settings = BrokerSettings { when_full, ..Default::default() };
        let rig = Rig::start_on(Default::default(), settings, Disks { journal, spool: None });
        Self { client: rig.broker.connect("client".into()), rig, clock_ms: now().unix_ms() }
    }

    fn crash(&mut self, seed: u64) {
        self.rig.crash((), &mut fastrand::Rng::with_seed(seed));
        self.client = self.rig.broker.connect("client".into());
    }

    fn begin(&mut self, bytes: &[u8]) -> Upload {
        let mut upload = self.client.begin_upload().unwrap();
        assert_eq!(self.client.upload(&mut upload, bytes), Ok(bytes.len()));
        self.rig.broker.probe_store(|| {});
        upload
    }

    fn blob(&mut self, size_bytes: usize) -> BlobRef {
        self.begin(&content(size_bytes)).finish().unwrap()
    }

    fn outgoing(&mut self, queue: &str, blob: BlobRef, durable: bool) -> Outgoing {
        let route = self.client.route(&destination(queue)).unwrap();
        Outgoing::new(route, Message { blob: Some(blob), ..message(0, durable, 8) })
    }

    fn send(&mut self, queue: &str, blob: BlobRef, durable: bool) {
        let outgoing = self.outgoing(queue, blob, durable);
        self.client.send(outgoing, Some(Ticket(0))).unwrap();
        self.client.flush();
        assert!(matches!(notices(&mut self.client)[..], [Notice::Done(_)]));
    }

    fn receive(&mut self, queue: &str, credit: Credit) -> (ConsumerId, Vec<BlobRef>) {
        let route = self.client.route(&destination(queue)).unwrap();
        let consumer = self.client.subscribe(Source::Route(route), Default::default()).unwrap();
        self.client.grant(consumer, credit);
        self.client.flush();
        let blobs = notices(&mut self.client).into_iter().map(|notice| match notice {
            Notice::Delivery(it) => it.message.message.blob.clone().unwrap(),
            other => panic!("{other:?} among the deliveries"),
        });
        (consumer, blobs.collect())
    }

    fn consume(&mut self, queue: &str, outcome: &Outcome) -> Vec<BlobRef> {
        let (consumer, blobs) = self.receive(queue, credit(u64::MAX));
        self.client.settle(consumer, 0..u64::MAX, outcome);
        self.client.unsubscribe(consumer, 0);
        self.client.flush();
        blobs
    }

    fn read(&mut self, blob: BlobRef) -> Result<Vec<u8>, BrokerError> {
        let (mut download, mut bytes) = (Download::new(blob), Vec::new());
        loop {
            match self.client.download(&mut download, Waker::noop())? {
                Poll::Ready(Some(chunk)) => bytes.extend_from_slice(&chunk),
                Poll::Ready(None) => return Ok(bytes),
                Poll::Pending => {
                    assert!(self.client.needs_flush(), "it waits for nothing");
                    self.client.flush();
                }
            }
        }
    }

    fn assert_delivers(&mut self, queue: &str, size_bytes: usize) {
        let [blob] = self.consume(queue, &Outcome::Accepted).try_into().unwrap();
        // Only the reference keeps it now.
        self.sweep();
        assert!(self.read(blob).unwrap() == content(size_bytes));
    }

    fn tick(&mut self) -> Timestamp {
        self.clock_ms += 1000;
        Timestamp::from_unix_ms(self.clock_ms).unwrap()
    }

    /// Gives the sweep all the time that it needs, and returns the chunks and rows that are left.
    fn sweep(&mut self) -> (usize, usize) {
        for _ in 0..16 {
            let now = self.tick();
            self.rig.broker.probe_store(|| {});
            self.rig.journal.maintain().unwrap();
            self.rig.broker.tick_at(now);
        }
        let store = &*self.rig.broker.store;
        let query = BacklogQuery {
            queue: QueueId::BLOBS,
            from: EntryKey::new(Priority::DEFAULT, 0),
            until: EntryKey::MAX_POSITION,
            max_entries: usize::MAX,
            max_bytes: u64::MAX,
        };
        let page = wait_for(store, |reply| {
            store.read(query, reply);
            Ok(())
        });
        (page.unwrap().unwrap().entries.len(), read_table(store, TABLE).unwrap().len())
    }
}

#[test]
fn body_of_any_length_comes_back_however_it_was_cut() {
    let mut bench = Bench::new();
    for size_bytes in [0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 5 * CHUNK_BYTES] {
        for step in [4099, CHUNK_BYTES, usize::MAX] {
            let (bytes, mut upload) = (content(size_bytes), bench.begin(&[]));
            for piece in bytes.chunks(step) {
                assert_eq!(bench.client.upload(&mut upload, piece), Ok(piece.len()));
            }
            assert!(bench.read(upload.finish().unwrap()).unwrap() == bytes);
        }
    }
    assert_eq!(bench.sweep(), (0, 0));
}

#[test]
fn confirmed_body_survives_a_crash_is_stored_once_and_goes_with_its_last_message() {
    for seed in 0..4 {
        let mut bench = Bench::new();
        let blob = bench.blob(SIZE);
        bench.send("a", blob.clone(), true);
        bench.send("b", blob, true);
        assert!(bench.rig.broker.memory_used_bytes() < 4096);
        bench.crash(seed);
        assert_eq!(bench.sweep(), (3, 3));
        bench.assert_delivers("a", SIZE);
        assert_eq!(bench.sweep(), (3, 2));
        bench.crash(seed);
        bench.assert_delivers("b", SIZE);
        assert_eq!(bench.sweep(), (0, 0));
    }
}

#[test]
fn upload_keeps_its_chunks_until_it_is_dropped_or_the_broker_crashes() {
    let mut bench = Bench::new();
    let [dropped, _cut_off] = [(); 2].map(|()| bench.begin(&content(SIZE)));
    assert_eq!(bench.sweep(), (4, 2));
    drop(dropped);
    assert_eq!(bench.sweep(), (2, 1));
    bench.crash(0);
    // A new blob must not take the id of the one that was cut off.
    let blob = bench.blob(10);
    assert_eq!(bench.sweep(), (1, 1));
    assert_eq!(bench.read(blob), Ok(content(10)));
}

#[test]
fn non_persistent_body_goes_with_its_message_or_at_a_restart() {
    let mut bench = Bench::new();
    for queue in ["a", "b"] {
        let blob = bench.blob(SIZE);
        bench.send(queue, blob, false);
    }
    assert_eq!(bench.sweep(), (6, 2));
    bench.assert_delivers("a", SIZE);
    assert_eq!(bench.sweep(), (3, 1));
    bench.crash(0);
    assert_eq!(bench.sweep(), (0, 0));
}

#[test]
fn dead_letter_keeps_its_body() {
    let mut bench = Bench::new();
    let blob = bench.blob(SIZE);
    bench.send("a", blob, true);
    bench.crash(0);
    bench.consume("a", &Outcome::Dead { cause: "test".into() });
    assert_eq!(bench.sweep().0, 3);
    bench.crash(0);
    bench.assert_delivers(DEAD_LETTERS, SIZE);
    assert_eq!(bench.sweep(), (0, 0));
}

#[test]
fn transaction_keeps_its_body_until_it_is_rolled_back() {
    let mut bench = Bench::new();
    let (blob, transaction) = (bench.blob(SIZE), bench.client.begin().unwrap());
    let outgoing = bench.outgoing("a", blob, true);
    bench.client.send_in(transaction, outgoing).unwrap();
    assert_eq!(bench.sweep().0, 3);
    bench.client.roll_back(transaction, Rollback::LeaveWithConsumer);
    assert_eq!(bench.sweep(), (0, 0));
}

#[test]
fn copy_that_is_stored_in_the_middle_of_a_round_keeps_the_body() {
    let mut bench = Bench::new();
    let blob = bench.blob(SIZE);
    let (now, broker) = (bench.tick(), Arc::clone(&bench.rig.broker));
    broker.sweep_blobs(now, &mut Default::default());
    let copy = Message { blob: Some(blob), ..message(0, true, 8) };
    let id = MessageId(broker.next_id());
    let held = HeldMessage::new(id, copy.clone(), &broker.memory);
    let entry = Item::new(&held, EntryKey::new(Priority::DEFAULT, 1), None, Home::Store).entry;
    let (owner, schedule) = (Arc::clone(&broker), QueueId::SCHEDULE);
    drop(held);
    // This runs after the round has read its rows, and before it decides.
    let store_copy = broker.once_durable(move || {
        use ferrymq_store::Record::{Enqueued, Stored};
        owner.append(&[Stored(id, &copy), Enqueued(schedule, entry)], None).unwrap();
    });
    broker.append(&[], Some(store_copy)).unwrap();
    broker.store.flush();
    assert_eq!(bench.sweep(), (3, 2));
}

#[test]
fn more_blobs_and_more_copies_than_one_round_are_all_freed() {
    let mut bench = Bench::new();
    // A journal finds out that a body is dead only while it has a full segment.
    let ballast = bench.client.route(&destination("ballast")).unwrap();
    bench.client.send(Outgoing::new(ballast, message(0, true, 2 << 20)), None).unwrap();
    let shared = bench.blob(1);
    for _ in 0..600 {
        let own = bench.blob(1);
        bench.send("own", own, true);
        bench.send("shared", shared.clone(), true);
    }
    bench.send("last", shared, true);
    bench.crash(0);
    assert_eq!(bench.sweep(), (601, 1802));
    bench.consume("own", &Outcome::Accepted);
    bench.consume("shared", &Outcome::Accepted);
    assert_eq!(bench.sweep(), (1, 2));
    bench.assert_delivers("last", 1);
    assert_eq!(bench.sweep(), (0, 0));
}

#[test]
fn idle_broker_looks_at_its_blobs_ever_more_rarely_and_never_if_it_has_none() {
    let mut bench = Bench::new();
    let rounds_in_an_hour = |bench: &mut Bench| {
        let begins_round = |_: &u32| {
            let (now, mut effects) = (bench.tick(), Default::default());
            bench.rig.broker.sweep_blobs(now, &mut effects);
            bench.rig.broker.store.flush();
            effects.needs_flush
        };
        (0..3600).filter(begins_round).count()
    };
    assert_eq!(rounds_in_an_hour(&mut bench), 0);
    let blob = bench.blob(1);
    bench.send("a", blob, true);
    assert_eq!([(); 3].map(|()| rounds_in_an_hour(&mut bench)), [12, 1, 1]);
}

#[test]
fn blob_counts_against_byte_credit() {
    let mut bench = Bench::new();
    let blob = bench.blob(SIZE);
    (0..3).for_each(|_| bench.send("a", blob.clone(), true));
    assert_eq!(bench.receive("a", Credit { messages: 9, bytes: SIZE as u64 }).1.len(), 1);
}

#[test]
fn upload_waits_for_a_congested_store() {
    let mut bench = Bench::new();
    let (bytes, mut upload) = (content(12 << 20), bench.begin(&[]));
    let taken = bench.client.upload(&mut upload, &bytes).unwrap();
    assert!(taken < 9 << 20);
    bench.client.flush();
    assert!(matches!(notices(&mut bench.client)[..], [Notice::Room]));
    assert_eq!(bench.client.upload(&mut upload, &bytes[taken..]), Ok(bytes.len() - taken));
    assert!(bench.read(upload.finish().unwrap()).unwrap() == bytes);
}

#[test]
fn upload_waits_for_a_full_store_and_goes_on_once_that_is_drained() {
    let mut bench = Bench::with(Some(6 << 20), WhenFull::Wait);
    let mut upload = bench.begin(&content(CHUNK_BYTES));
    let blob = bench.blob(7 << 20);
    bench.send("a", blob, true);
    assert_eq!(bench.client.upload(&mut upload, b"more"), Ok(0));
    bench.consume("a", &Outcome::Accepted);
    bench.sweep();
    assert!(matches!(notices(&mut bench.client)[..], [Notice::Room]));
    assert_eq!(bench.client.upload(&mut upload, b"more"), Ok(4));
}

#[test]
fn upload_fails_if_it_has_filled_the_store_itself_or_the_settings_say_not_to_wait() {
    let refusal = |bench: &mut Bench, mut upload| bench.client.upload(&mut upload, b"more");
    let mut bench = Bench::with(Some(6 << 20), WhenFull::Wait);
    let upload = bench.begin(&content(7 << 20));
    assert!(matches!(refusal(&mut bench, upload), Err(BrokerError::NoRoomForBody { .. })));
    assert_eq!(bench.sweep(), (0, 0));

    let mut bench = Bench::with(Some(6 << 20), WhenFull::Fail { after_ms: 0 });
    let (_kept, upload) = (bench.blob(7 << 20), bench.begin(&[]));
    assert!(matches!(refusal(&mut bench, upload), Err(BrokerError::NoRoomForBody { .. })));
}

#[test]
fn body_has_a_limit_and_one_that_lacks_a_chunk_is_an_error() {
    let mut bench = Bench::new();
    let upload = bench.begin(b"x");
    assert_eq!(upload.check_size(MAX_BLOB_BYTES - 1), Ok(()));
    assert!(upload.check_size(MAX_BLOB_BYTES).is_err());
    let blob = bench.blob(CHUNK_BYTES);
    for size_bytes in [1, CHUNK_BYTES as u64 + 1, u64::MAX] {
        let read = bench.read(BlobRef::new(blob.id(), size_bytes));
        assert_eq!(read, Err(BrokerError::BodyIncomplete { blob: blob.id().0 }));
    }
}

#[test]
fn store_without_a_disk_takes_no_blobs() {
    let (broker, _) = recover(Arc::new(MemoryStore::default()), 1 << 20);
    assert!(broker.connect("client".into()).begin_upload().is_none());
}

#[test]
fn blobs_that_a_restart_would_drop_have_the_spools_limit() {
    let mut disks = Disks::with_spool();
    disks.spool = disks.spool.map(|it| JournalSettings { limit_bytes: Some(1 << 20), ..it });
    let rig = Rig::start_on(Default::default(), Default::default(), disks);
    let mut bench = Bench { client: rig.broker.connect("client".into()), rig, ..Bench::new() };
    let blob = bench.blob(SIZE);
    (0..2).for_each(|_| bench.send("q", blob.clone(), false));
    let has_room = |bench: &mut Bench, queue, durable| {
        let outgoing = bench.outgoing(queue, blob.clone(), durable);
        bench.client.has_room(&outgoing).unwrap()
    };
    assert!(has_room(&mut bench, "q", true) && has_room(&mut bench, "r", false));
    assert!(!has_room(&mut bench, "q", false));
    bench.consume("q", &Outcome::Accepted);
    bench.rig.broker.tick();
    assert!(matches!(notices(&mut bench.client)[..], [Notice::Room]));
    assert!(has_room(&mut bench, "q", false));
}

#[test]
fn upload_to_a_full_store_gives_way_to_the_consumers_of_its_connection() {
    let mut bench = Bench::with(Some(1 << 20), WhenFull::Wait);
    let blob = bench.blob(1 << 20);
    bench.send("q", blob, true);
    bench.receive("q", credit(1));
    super::clock::set(0);
    let mut upload = bench.client.begin_upload().unwrap();
    assert_eq!(bench.client.upload(&mut upload, b"body"), Ok(0));
    super::clock::set(10_000);
    assert_eq!(bench.client.upload(&mut upload, b"body"), Err(BrokerError::BodyBlocksConsumers));
}
