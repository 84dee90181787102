//! Two links over a simulated network.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use fastrand::Rng;
use ferrymq_uri::Side;

use super::{delivered, frame, link, message};
use crate::ending::Ending;
use crate::link::Link;

const CLIENT: usize = 0;
const BROKER: usize = 1;

struct End {
    link: Link,
    input: BytesMut,
    is_reading: bool,
    received: Vec<Vec<u8>>,
    ending: Option<Ending>,
}

struct Network {
    now: Instant,
    random: Rng,
    ends: [End; 2],
    /// By time of arrival and order of departure, with the receiver.
    flying: BTreeMap<(Instant, usize), (usize, Bytes)>,
    sent: usize,
    /// Of losses, and of duplicates.
    percent: u8,
    largest_bytes: usize,
}

impl Network {
    fn new(seed: u64, percent: u8, options: &str) -> Self {
        let now = Instant::now();
        let ends = [Side::Dialling, Side::Listening].map(|side| End {
            link: link(options, side, now),
            input: BytesMut::new(),
            is_reading: true,
            received: Vec::new(),
            ending: None,
        });
        let (random, flying) = (Rng::with_seed(seed), BTreeMap::new());
        Self { now, random, ends, flying, sent: 0, percent, largest_bytes: usize::MAX }
    }

    fn write(&mut self, end: usize, frames: &[Vec<u8>]) {
        self.ends[end].input.extend_from_slice(&frames.concat());
    }

    fn random_messages(&mut self) -> Vec<Vec<u8>> {
        let one = |_| {
            let most = [20, 600, 6000][self.random.usize(..3)];
            let mut fields = vec![0; self.random.usize(..most)];
            self.random.fill(&mut fields);
            message(&fields)
        };
        (0..60).map(one).collect()
    }

    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let limit = self.now + Duration::from_secs(600);
        loop {
            self.take_turn(CLIENT, None);
            self.take_turn(BROKER, None);
            if is_done(self) {
                return;
            }
            let open = self.ends.iter().filter(|end| end.ending.is_none());
            let arrival = self.flying.first_key_value().map(|((at, _), _)| *at);
            let next = open.map(|end| end.link.deadline()).chain(arrival).min();
            let endings = self.ends.each_ref().map(|end| &end.ending);
            self.now = next.filter(|at| *at < limit).unwrap_or_else(|| panic!("{endings:?}"));
            if arrival == next {
                let (_, (receiver, datagram)) = self.flying.pop_first().unwrap();
                self.take_turn(receiver, Some(datagram));
            }
        }
    }

    fn run_for(&mut self, seconds: u64) {
        let end = self.now + Duration::from_secs(seconds);
        self.run_until(|it| it.now >= end);
    }

    fn take_turn(&mut self, index: usize, datagram: Option<Bytes>) {
        let (now, end) = (self.now, &mut self.ends[index]);
        if end.ending.is_some() {
            return;
        }
        let received = datagram.map_or(Ok(()), |datagram| end.link.receive(now, &datagram));
        if end.is_reading {
            end.received.extend(delivered(&mut end.link));
        }
        if let Err(ending) = received.and_then(|()| end.link.advance(now, &mut end.input)) {
            end.link.say_goodbye(&ending);
            end.ending = Some(ending);
        }
        for datagram in end.link.outgoing.drain(..).filter(|it| it.len() <= self.largest_bytes) {
            let is_lost = self.random.u8(..100) < self.percent;
            let copies =
                if is_lost { 0 } else { 1 + u8::from(self.random.u8(..100) < self.percent) };
            for _ in 0..copies {
                let at =
                    now + Duration::from_millis(self.random.u64(1..=1 + u64::from(self.percent)));
                self.sent += 1;
                self.flying.insert((at, self.sent), (1 - index, datagram.clone()));
            }
        }
    }

    fn has_ended(&self) -> bool {
        self.ends.iter().all(|end| end.ending.is_some())
    }
}

#[test]
fn frames_arrive_once_and_in_order_despite_loss_reordering_and_duplicates() {
    for seed in 0..60 {
        let mut network = Network::new(seed, (seed % 30) as u8, "datagramSize=512");
        let (up, down) = (network.random_messages(), network.random_messages());
        network.write(CLIENT, &up);
        network.write(BROKER, &down);

        network.run_until(|it| it.ends.iter().all(|end| end.received.len() >= 60));
        network.run_for(3);

        assert!(network.ends[BROKER].received == up, "seed {seed}");
        assert!(network.ends[CLIENT].received == down, "seed {seed}");
        assert!(network.ends.iter().all(|end| end.link.held_bytes() == 0), "seed {seed}");
    }
}

#[test]
fn a_network_that_fails_ends_both_sides_after_a_clean_prefix() {
    for seed in 0..30 {
        let mut network = Network::new(seed, 20, "datagramSize=512");
        let frames = network.random_messages();
        network.write(CLIENT, &frames);
        network.run_until(|it| it.sent > 5 * seed as usize);

        network.percent = 100;
        network.run_until(Network::has_ended);

        assert!(frames.starts_with(&network.ends[BROKER].received), "seed {seed}");
        assert_eq!(network.ends[CLIENT].ending, Some(Ending::Silent(30_000)), "seed {seed}");
    }
}

#[test]
fn frames_of_every_size_around_the_boundaries_arrive() {
    let mut network = Network::new(0, 0, "datagramSize=512");
    network.largest_bytes = 512;
    let frames: Vec<_> = (480..520).chain(970..1020).map(|size| message(&vec![7; size])).collect();
    network.write(CLIENT, &frames);

    network.run_for(5);

    assert!(network.ends[BROKER].received == frames);
}

#[test]
fn a_path_that_drops_large_datagrams_is_named() {
    let mut network = Network::new(0, 0, "");
    network.largest_bytes = 1400;
    network.write(CLIENT, &[message(&[0; 2000])]);

    network.run_until(Network::has_ended);

    assert_eq!(network.ends[CLIENT].ending, Some(Ending::Undelivered { number: 1, ms: 30_000 }));
    let told = network.ends[BROKER].ending.as_ref().unwrap().to_string();
    assert!(told.contains("gave up on the broker: it has not received datagram 1"), "{told}");
}

#[test]
fn a_side_that_does_not_read_holds_the_other_back_for_as_long_as_it_likes() {
    let mut network = Network::new(0, 5, "");
    let frames = vec![message(&[1; 10_000]); 200];
    network.write(CLIENT, &frames);
    network.ends[BROKER].is_reading = false;

    network.run_for(100);
    assert!(network.ends[BROKER].link.deliveries.remaining() < 400 << 10);

    network.ends[BROKER].is_reading = true;
    network.run_until(|it| it.ends[BROKER].received.len() == frames.len());
    assert!(network.ends[BROKER].received == frames);
}

#[test]
fn closing_waits_for_the_last_frames() {
    let mut network = Network::new(3, 10, "");
    let frames = network.random_messages();
    network.write(BROKER, &frames);
    network.ends[BROKER].link.end_input(network.now);

    network.run_until(|it| it.ends[BROKER].ending.is_some());

    assert_eq!(network.ends[BROKER].ending, Some(Ending::Finished));
    assert!(network.ends[CLIENT].received == frames);
}

#[test]
fn a_close_that_drops_frames_is_not_passed_off_as_orderly() {
    let mut network = Network::new(0, 0, "");
    network.largest_bytes = 1400;
    network.write(BROKER, &[message(&[0; 2000])]);
    network.ends[BROKER].link.end_input(network.now);

    network.run_until(Network::has_ended);

    assert!(matches!(network.ends[CLIENT].ending, Some(Ending::Dismissed(_))));
}

#[test]
fn a_response_gets_the_id_of_its_request_and_a_stray_one_ends_the_connection() {
    let response = |id: i32| frame(30, 0, false, &id.to_be_bytes());
    let mut network = Network::new(0, 0, "");
    network.write(CLIENT, &[message(&[0; 5000]), frame(4, 77, true, &[])]);
    network.run_for(1);

    network.write(BROKER, &[response(3), response(77)]);
    network.run_until(Network::has_ended);

    assert_eq!(network.ends[CLIENT].received, [response(77)]);
    assert_eq!(network.ends[CLIENT].ending, Some(Ending::Malformed("a response to no request")));
}

#[test]
fn damaged_datagrams_never_panic_nor_give_part_of_a_frame() {
    let mut failures = 0;
    for seed in 0..300 {
        let mut network = Network::new(seed, 10, "datagramSize=512&wireFormat.maxFrameSize=9000");
        network.write(CLIENT, &vec![message(&[seed as u8; 700]); 10]);
        network.run_until(|it| it.sent > seed as usize % 30);

        let Network { flying, random, .. } = &mut network;
        for (_, datagram) in flying.values_mut() {
            let mut bytes = datagram.to_vec();
            match random.u8(..20) {
                0 => bytes.truncate(random.usize(..bytes.len())),
                1..6 => bytes[random.usize(..datagram.len().min(24))] = random.u8(..),
                _ => {}
            }
            *datagram = bytes.into();
        }
        network.run_until(|it| {
            it.has_ended() || it.ends[BROKER].received.len() >= 10 || it.sent > 300
        });
        failures += usize::from(network.ends[BROKER].ending.is_some());
    }
    assert!(failures > 0);
}
