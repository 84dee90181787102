use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::Bytes;
use ferrymq_broker::{Broker, BrokerError, BrokerSettings, Client, Outgoing, WhenFull};
use ferrymq_message::{Destination, FormatTag, Header, Message};
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, JournalSettings, MemoryStore, Store};
use ferrymq_transport::Output;

use crate::*;

const SECOND: Duration = Duration::from_secs(1);

fn broker(has_disk: bool, when_full: WhenFull) -> Arc<Broker> {
    let store: Arc<dyn Store> = if has_disk {
        let settings = JournalSettings { segment_bytes: 1 << 20, ..JournalSettings::new("") };
        Arc::new(Journal::open_stepped(Arc::new(SimulatedDisk::default()), &settings).unwrap())
    } else {
        Arc::new(MemoryStore::default())
    };
    let settings = BrokerSettings {
        memory_limit_bytes: 16 << 20,
        queue_memory_limit_bytes: Some(16 << 10),
        when_full,
        ..BrokerSettings::default()
    };
    Broker::recover(settings, store, None, &[], Box::new(drop)).unwrap()
}

fn client(has_disk: bool) -> Client {
    broker(has_disk, BrokerSettings::default().when_full).connect("peer".into())
}

fn take_in(client: &mut Client, mut body: &[u8]) -> LargeBody {
    let mut intake = Intake::new(client, body.len() as u64, Instant::now());
    while !body.is_empty() {
        body = &body[intake.offer(body, client, Instant::now()).unwrap()..];
        client.flush();
    }
    intake.finish().unwrap()
}

#[test]
fn frames_wait_behind_a_blob_and_keep_their_ends() {
    let (mut client, body) =
        (client(true), Vec::from_iter((0..900_000).map(|at| (at % 251) as u8)));
    let LargeBody::Stored(blob) = take_in(&mut client, &body) else { panic!("it is in memory") };
    let (mut outbox, mut output) = (Outbox::default(), Output::framed());
    for _ in 0..2 {
        outbox.tail(&mut output).put(b"head");
        outbox.put_blob(&blob);
        outbox.tail(&mut output).put(b"end");
        outbox.end_frame(&mut output);
        outbox.answer(&mut output, |out| out.put(b"answer"));
        outbox.end_frame(&mut output);
    }
    let mut frames = vec![Vec::new()];
    while !outbox.is_idle(&output) {
        outbox.stream(&mut client, Waker::noop(), &mut output).unwrap();
        client.flush();
        while let Some((bytes, has_ended)) = output.take_frame() {
            assert!(bytes.len() < 600_000, "it has read too far ahead");
            frames.last_mut().unwrap().extend(bytes);
            frames.extend(has_ended.then(Vec::new));
        }
    }
    let large = [b"head", &body[..], b"end"].concat();
    assert!(frames == [&large[..], b"answer", &large, b"answer", b""]);
}

#[test]
fn only_answers_that_pile_up_count_as_unread() {
    let (mut outbox, mut output, mebibyte) =
        (Outbox::default(), Output::default(), Bytes::from(vec![0; 1 << 20]));
    for _ in 0..16 {
        outbox.tail(&mut output).put_shared(&mebibyte);
        outbox.answer(&mut output, |out| out.put_shared(&mebibyte));
    }
    assert_eq!(outbox.check_is_read(&output), Ok(()));
    outbox.answer(&mut output, |out| out.put(b"1"));
    assert_eq!(outbox.check_is_read(&output), Err(NotReading));
    assert_eq!(outbox.check_is_read(&Output::default()), Ok(()));
    assert_eq!(outbox.check_is_read(&output), Ok(()));
}

#[test]
fn without_a_disk_bodies_take_turns_and_waiting_is_not_stalling() {
    let (mut client, now) = (client(false), Instant::now());
    let first = take_in(&mut client, &vec![1; 4 << 20]);
    let mut second = Intake::new(&client, 2, now);
    assert_eq!(second.offer(b"ab", &mut client, now), Ok(0));
    assert!(second.awaits_room() && second.check_progress(now + 99 * SECOND).is_ok());
    drop(first);
    second.resume(now + 99 * SECOND);
    assert_eq!(second.deadline(), Some(now + 129 * SECOND));
    assert_eq!(second.offer(b"ab", &mut client, now), Ok(2));
    assert!(matches!(second.finish(), Ok(LargeBody::Held(body, Some(_))) if body == "ab"));
}

#[test]
fn only_a_whole_step_puts_the_deadline_off() {
    let now = Instant::now();
    let mut progress = Progress::new(0, now);
    progress.note((256 << 10) - 1, now + 20 * SECOND);
    assert_eq!(progress.check(now + 30 * SECOND), Err(Stalled));
    progress.note(256 << 10, now + 20 * SECOND);
    assert_eq!(progress.check(now + 49 * SECOND), Ok(()));
}

#[test]
fn a_send_without_room_waits_for_as_long_as_its_policy_says() {
    let mut client = broker(false, WhenFull::Fail { after_ms: 1000 }).connect("peer".into());
    let route = client.route(&Destination::anycast("q")).unwrap();
    let message = Message {
        header: Header::default(),
        format: FormatTag(1),
        envelope: Bytes::new(),
        properties: Bytes::new(),
        body: vec![0; 16 << 10].into(),
        blob: None,
    };
    let (copies, now) = ([Outgoing::new(route.clone(), message.clone())], Instant::now());
    assert!(matches!(judge(&mut client, copies.iter(), now, now), Ok(Verdict::Send)));
    client.send(Outgoing::new(route, message), None).unwrap();
    let verdict = judge(&mut client, copies.iter(), now, now);
    assert!(matches!(verdict, Ok(Verdict::Wait(Some(until))) if until == now + SECOND));
    let verdict = judge(&mut client, copies.iter(), now, now + SECOND);
    assert!(matches!(verdict, Ok(Verdict::Refuse(BrokerError::NoRoom { .. }))));
}

#[test]
fn waiting_work_keeps_its_order_and_its_size() {
    let (mut waiting, now) = (Waiting::default(), Instant::now());
    (1..=4).for_each(|work| waiting.push(work, work.into(), now + work * SECOND));
    assert_eq!(waiting.extract(|work| work % 2 == 1), [1, 3]);
    assert_eq!((waiting.size_bytes(), waiting.first()), (6, Some((&2, now + 2 * SECOND))));
    assert_eq!([(); 3].map(|()| waiting.pop()), [Some(2), Some(4), None]);
    assert_eq!(waiting.size_bytes(), 0);
}

#[test]
fn the_nearer_of_a_beat_and_the_silence_limit_is_the_deadline() {
    let now = Instant::now();
    let mut liveness = Liveness::new(Some(3 * SECOND), Some(2 * SECOND), now);
    assert_eq!(liveness.deadline(), Some(now + 2 * SECOND));
    assert!(liveness.is_beat_due(now + 2 * SECOND) && !liveness.is_beat_due(now + SECOND));
    liveness.spoke_at = now + 2 * SECOND;
    assert_eq!(liveness.deadline(), Some(now + 3 * SECOND));
    assert_eq!([2, 3].map(|it| liveness.passed_limit(now + it * SECOND)), [None, Some(3 * SECOND)]);
    assert_eq!(Liveness::new(None, None, now).deadline(), None);
}

#[test]
fn the_socket_window_opens_when_half_is_used_and_the_output_moves() {
    let mut window = SocketWindow::default();
    let steps = [(0, false), (256 << 10, false), (300 << 10, true), (300 << 10, false)];
    let seen =
        steps.map(|(sent, is_stuck)| (window.top_up(sent, is_stuck), window.limit_bytes() >> 10));
    assert_eq!(seen, [(false, 512), (false, 512), (true, 512), (false, 812)]);
}
