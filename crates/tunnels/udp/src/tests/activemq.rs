//! The broker's link, met by what the Java client sends.

use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use ferrymq_uri::Side;

use super::{MESSAGE, delivered, frame, link, message};
use crate::datagram::{self, Datagram, replay};
use crate::ending::Ending;
use crate::link::Link;

struct Broker {
    link: Link,
    input: BytesMut,
    now: Instant,
}

impl Broker {
    fn new(options: &str) -> Self {
        let now = Instant::now();
        Self { link: link(options, Side::Listening, now), input: BytesMut::new(), now }
    }

    fn with_messages(count: usize, bytes: usize) -> Self {
        Self { input: message(&vec![0; bytes]).repeat(count)[..].into(), ..Self::new("") }
    }

    fn receive(&mut self, datagrams: impl IntoIterator<Item = Bytes>) -> Result<(), Ending> {
        datagrams.into_iter().try_for_each(|datagram| self.link.receive(self.now, &datagram))
    }

    /// What it sends after that time, greetings aside.
    fn after_ms(&mut self, ms: u64) -> String {
        self.now += Duration::from_millis(ms);
        self.link.advance(self.now, &mut self.input).unwrap();
        let describe = |bytes: Bytes| match Datagram::parse(&bytes).unwrap() {
            Datagram::Data { number, .. } => Some(number.to_string()),
            Datagram::Request { first, last } => Some(format!("ask:{first}-{last}")),
            Datagram::Probe => Some("probe".to_owned()),
            _ => None,
        };
        self.link.outgoing.drain(..).filter_map(describe).collect::<Vec<_>>().join(" ")
    }
}

fn whole(number: i32) -> Bytes {
    frame(MESSAGE, number, false, &[number as u8]).into()
}

/// A message of `bytes` times `fill`, in three parts with these numbers.
fn parts(numbers: [i32; 3], fill: u8, bytes: usize) -> [Bytes; 3] {
    let frame = frame(MESSAGE, numbers[0], false, &vec![fill; bytes]);
    let pieces = [&frame[..20], &frame[20..40], &frame[40..]];
    [0, 1, 2].map(|index| datagram::part(numbers[index], index == 2, pieces[index]))
}

#[test]
fn a_burst_stops_at_the_window_until_the_probe_is_answered() {
    let mut broker = Broker::with_messages(16, 4086);
    assert_eq!(broker.after_ms(0), "1 2 3 4 5 6 7 8 9 10 11 12 13 14 probe");
    assert_eq!(broker.after_ms(40), "probe");

    broker.receive([replay(1, 15, 15)]).unwrap();
    assert_eq!(broker.after_ms(0), "15 16");
}

#[test]
fn a_lost_last_datagram_is_found_by_the_probe() {
    let mut broker = Broker::with_messages(2, 10);
    assert_eq!(broker.after_ms(0), "1 2");
    assert_eq!(broker.after_ms(20), "probe");

    broker.receive([replay(1, 2, 2)]).unwrap();
    assert_eq!(broker.after_ms(0), "2 probe");
}

#[test]
fn a_gap_is_asked_about_once_it_is_far_behind() {
    let mut broker = Broker::new("");
    broker.receive((3..13).map(whole)).unwrap();
    assert_eq!(broker.after_ms(0), "");

    broker.receive((13..40).map(whole)).unwrap();
    assert_eq!(broker.after_ms(0), "ask:1-2");
}

#[test]
fn many_reports_of_one_gap_draw_one_repeat() {
    let mut broker = Broker::with_messages(12, 10);
    broker.after_ms(0);

    broker.receive((1..5).map(|number| replay(number, 2, 6 + number))).unwrap();
    assert_eq!(broker.after_ms(0), "2");
}

#[test]
fn a_report_uses_up_a_number_and_shows_a_lost_last_datagram() {
    let mut broker = Broker::new("");
    broker.receive([whole(1), replay(3, 1, 1)]).unwrap();
    assert_eq!(broker.after_ms(0), "");
    assert_eq!(broker.after_ms(40), "ask:2-2");

    broker.receive([whole(4), whole(2), whole(2)]).unwrap();
    assert_eq!(delivered(&mut broker.link), [message(&[1]), message(&[2]), message(&[4])]);
}

#[test]
fn a_gap_that_stays_open_ends_the_connection_and_nothing_passes_it() {
    let mut broker = Broker::new("wireFormat.maxInactivityDuration=5000");
    broker.receive([whole(1), whole(1000)]).unwrap();
    assert_eq!(broker.after_ms(0), "ask:2-65");

    let late = broker.now + Duration::from_secs(5);
    assert_eq!(broker.link.advance(late, &mut broker.input), Err(Ending::Lost(2)));
    assert_eq!(delivered(&mut broker.link), [message(&[1])]);
}

#[test]
fn a_client_that_talks_but_never_answers_a_probe_is_named() {
    let mut broker = Broker::new("");
    broker.receive([whole(1), whole(2)]).unwrap();
    assert_eq!(broker.after_ms(1000), "probe");

    let late = broker.now + Duration::from_secs(30);
    assert_eq!(broker.link.advance(late, &mut broker.input), Err(Ending::Unreliable));
}

#[test]
fn frames_of_several_threads_are_told_apart_by_order_or_size() {
    for (first, second, second_bytes) in [([1, 2, 5], [3, 6, 7], 50), ([1, 6, 7], [2, 3, 5], 51)] {
        let mut broker = Broker::new("");
        let all = [parts(first, b'a', 50), parts(second, b'b', second_bytes)].concat();
        broker.receive(all.into_iter().chain([whole(4)])).unwrap();

        let mut frames = delivered(&mut broker.link);
        frames.sort();
        assert_eq!(
            frames,
            [message(&[4]), message(&[b'a'; 50]), message(&vec![b'b'; second_bytes])]
        );
    }
}

#[test]
fn frames_that_cannot_be_told_apart_are_not_guessed() {
    let mut broker = Broker::new("");
    let all = [parts([1, 5, 6], b'a', 50), parts([2, 3, 4], b'b', 50)].concat();

    assert_eq!(broker.receive(all), Err(Ending::Entangled));
    assert!(delivered(&mut broker.link).is_empty());
}

#[test]
fn a_frame_over_the_limit_is_refused_at_its_first_part() {
    let [start, ..] = parts([1, 2, 3], 0, 2000);

    let refusal = Broker::new("wireFormat.maxFrameSize=1024").receive([start]);
    assert_eq!(refusal, Err(Ending::FrameTooLarge { length: 2006, limit: 1024 }));
}

#[test]
fn a_client_that_outruns_the_broker_is_closed_at_the_bound() {
    for first in [1, 2] {
        let mut broker = Broker::new("wireFormat.maxFrameSize=65536");
        let flood = (first..1000).map(|number| frame(MESSAGE, number, false, &[0; 60_000]).into());

        let ending = broker.receive(flood);
        assert!(matches!(ending, Err(Ending::Overrun(bytes)) if bytes < 33 << 20), "{ending:?}");
    }
}
