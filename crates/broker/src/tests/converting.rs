//! The pace and the memory of conversions for a consumer of another protocol.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};

use ferrymq_message::{FormatTag, Message};
use ferrymq_store::disk::SimulatedDisk;

use super::rig::{Rig, credit, destination, message, number_of};
use crate::{Client, ConsumerId, Foreign, Notice, Outgoing, Source, Ticket};

/// Sizes whose copies have about 1 KB, 300 KB and 3 MB. The last fills the budget.
const SMALL: usize = 9;
const MEDIUM: usize = 300;
const LARGE: usize = 3000;

#[derive(Default)]
struct Alarm(AtomicBool);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

struct Reader {
    client: Client,
    consumer: ConsumerId,
    alarm: Arc<Alarm>,
}

fn rig() -> Rig {
    Rig::start(SimulatedDisk::default(), 8 << 20)
}

impl Reader {
    fn of(rig: &Rig, queue: &str, sizes: &[usize]) -> Self {
        let mut client = rig.broker.connect(queue.into());
        client.speak(FormatTag(9));
        let route = client.route(&destination(queue)).unwrap();
        let consumer = client.subscribe(Source::Route(route), Default::default()).unwrap();
        client.grant(consumer, credit(100));
        let mut reader = Self { client, consumer, alarm: Arc::default() };
        (1..).zip(sizes).for_each(|(n, size)| reader.send(queue, message(n, false, *size)));
        reader
    }

    fn send(&mut self, queue: &str, message: Message) {
        let route = self.client.route(&destination(queue)).unwrap();
        self.client.send(Outgoing::new(route, message), None).unwrap();
    }

    fn is_woken(&self) -> bool {
        self.alarm.0.load(Relaxed)
    }

    /// Ends with `…` if it has asked for another.
    fn turn(&mut self, ends_backed_up: bool) -> String {
        self.alarm.0.store(false, Relaxed);
        let (waker, mut notices) = (Waker::from(Arc::clone(&self.alarm)), Vec::new());
        self.client.take_notices(&waker, &mut notices);
        self.client.pace_conversions(ends_backed_up, &waker);
        self.client.flush();
        let heard = notices.iter().map(|notice| match notice {
            Notice::Delivery(it) => match it.foreign {
                Some(Foreign::Converted(_)) => number_of(it).to_string(),
                Some(Foreign::Rejected) => "rejected".into(),
                None => format!("own{}", number_of(it)),
            },
            Notice::Done(ticket) => format!("done{}", ticket.0),
            Notice::Drained(_) => "drained".into(),
            other => format!("{other:?}"),
        });
        Vec::from_iter(heard.chain(self.is_woken().then(|| "…".into()))).join(" ")
    }
}

#[test]
fn a_turn_converts_its_share_and_asks_for_another() {
    let mut reader = Reader::of(&rig(), "q", &[MEDIUM, MEDIUM, SMALL, 8, SMALL]);
    assert_eq!([(); 3].map(|()| reader.turn(false)), ["1 2 …", "3 rejected …", "5"]);
}

#[test]
fn a_backed_up_output_holds_deliveries_drains_and_echoes_but_no_confirm() {
    let mut reader = Reader::of(&rig(), "q", &[LARGE, SMALL]);
    assert_eq!(reader.turn(true), "1");
    reader.client.drain(reader.consumer);
    reader.client.barrier(Ticket(1)).unwrap();
    reader.client.echo(Ticket(2)).unwrap();
    reader.client.barrier(Ticket(3)).unwrap();
    reader.client.flush();
    assert_eq!(reader.turn(true), "done1");
    assert_eq!([(); 2].map(|()| reader.turn(false)), ["…", "2 drained done2 done3"]);
}

#[test]
fn large_copies_wait_for_those_of_other_connections_and_small_ones_do_not() {
    let rig = rig();
    let mut stuck = Reader::of(&rig, "a", &[LARGE]);
    assert_eq!(stuck.turn(true), "1");
    let mut other = Reader::of(&rig, "b", &[SMALL, LARGE, SMALL]);
    assert_eq!([(); 2].map(|()| other.turn(false)), ["1", ""]);
    assert!((2 << 20..4 << 20).contains(&rig.broker.copies.used_bytes()));

    stuck.turn(false);
    assert!(other.is_woken());
    assert_eq!([(); 2].map(|()| other.turn(false)), ["2 Room …", "3"]);
    assert_eq!(rig.broker.copies.used_bytes(), 0);
}

#[test]
fn a_stream_of_its_own_format_does_not_keep_a_large_copy_counted() {
    let rig = rig();
    let mut reader = Reader::of(&rig, "q", &[LARGE]);
    assert_eq!(reader.turn(true), "1");
    reader.send("q", Message { format: FormatTag(9), ..message(2, false, SMALL) });
    assert_eq!([reader.turn(true), reader.turn(false), reader.turn(true)], ["", "…", "own2"]);
    assert_eq!(rig.broker.copies.used_bytes(), 0);
}

#[test]
fn a_body_is_charged_before_it_is_read_and_no_longer_once_its_consumer_has_left() {
    let rig = rig();
    let mut reader = Reader::of(&rig, "q", &[]);
    let mut upload = reader.client.begin_upload().unwrap();
    let mut left = &vec![1; 3 << 20][..];
    while !left.is_empty() {
        left = &left[reader.client.upload(&mut upload, left).unwrap()..];
        reader.client.flush();
    }
    reader.send("q", Message { blob: Some(upload.finish().unwrap()), ..message(1, false, 8) });
    assert!(!reader.turn(false).contains('1'));
    assert_eq!(rig.broker.copies.used_bytes(), 3 << 20);
    reader.client.unsubscribe(reader.consumer, 0);
    assert_eq!(rig.broker.copies.used_bytes(), 0);
    assert_eq!(reader.turn(false), "");
}

#[test]
fn nothing_is_converted_for_a_consumer_that_has_left() {
    let rig = rig();
    let mut reader = Reader::of(&rig, "q", &[LARGE, LARGE]);
    assert_eq!(reader.turn(false), "1 …");
    reader.send("q", message(3, false, LARGE));
    reader.client.unsubscribe(reader.consumer, 0);
    assert_eq!(reader.turn(true), "");
    assert_eq!(Reader::of(&rig, "q", &[]).turn(true), "1");
}
