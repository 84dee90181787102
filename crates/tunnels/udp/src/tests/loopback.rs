//! Real sockets, with a broker that sends every frame back.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use ferrymq_openwire::WireSettings;
use ferrymq_openwire::codec::{ConnectionInfo, Decoder, Format, WireFormatInfo};
use ferrymq_transport::{
    BoxStream, Entrance, ListenerSettings, Now, Output, Peer, Received, Service, Session, Status,
    Tap, Visitor, Workers,
};
use ferrymq_uri::Side;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UdpSocket;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use super::{frame, message, settings, take_commands};
use crate::{UdpListener, datagram};

#[derive(Debug, PartialEq)]
enum Event {
    Opened(Peer),
    Ended(Option<io::ErrorKind>),
}

struct Echo {
    events: UnboundedSender<Event>,
    status: Status,
}

impl Service for Echo {
    type Session = Self;

    fn new_session(&self, Visitor { peer, .. }: Visitor) -> Self {
        let _ = self.events.send(Event::Opened(peer));
        Self { events: self.events.clone(), status: Status::Reading }
    }

    fn new_tap(&self, _: Peer) -> Option<Box<dyn Tap>> {
        None
    }
}

impl Session for Echo {
    type Fault = Infallible;

    fn receive(
        &mut self,
        _: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Infallible> {
        output.put(&input.split());
        Ok(Received::default())
    }

    fn end_input(&mut self, _: &[u8], cause: Option<io::Error>) -> Option<Infallible> {
        let _ = self.events.send(Event::Ended(cause.map(|it| it.kind())));
        self.status = Status::Finished;
        None
    }

    fn advance(&mut self, _: Now, _: &Waker, _: &mut Output) -> Result<(), Infallible> {
        Ok(())
    }

    fn status(&self) -> Status {
        self.status
    }

    fn deadline(&self) -> Option<Instant> {
        None
    }

    fn needs_flush(&self) -> bool {
        false
    }

    fn flush(&mut self) {}
}

struct Broker {
    address: SocketAddr,
    events: UnboundedReceiver<Event>,
    task: JoinHandle<()>,
}

impl Broker {
    fn start(options: &str, max_connections: usize) -> Self {
        let (udp, wire) = settings(options, Side::Listening);
        let socket = ListenerSettings { max_connections, ..ListenerSettings::new("127.0.0.1", 0) };
        let listener = UdpListener::bind(&socket, &udp, &wire).unwrap();
        let workers = Arc::new(Workers::start(Some(1), 1024).unwrap());
        let (sender, events) = unbounded_channel();
        let echo = Echo { events: sender, status: Status::Reading };
        let entrance = Entrance::new("udp://test".into(), workers, 100, echo);
        Self { address: listener.address(), events, task: tokio::spawn(listener.serve(entrance)) }
    }

    async fn next_event(&mut self) -> Event {
        patiently(self.events.recv()).await.unwrap()
    }
}

async fn patiently<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(20), work).await.unwrap()
}

async fn dial(target: impl ToString, options: &str) -> io::Result<BoxStream> {
    let (udp, wire) = settings(options, Side::Dialling);
    patiently(crate::dial(&target.to_string().parse().unwrap(), &udp, &wire)).await
}

async fn failure(stream: io::Result<BoxStream>) -> String {
    let read = async { stream?.read_to_end(&mut Vec::new()).await };
    patiently(read).await.unwrap_err().to_string()
}

async fn plain_socket() -> UdpSocket {
    UdpSocket::bind("127.0.0.1:0").await.unwrap()
}

async fn receive(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut bytes = Vec::with_capacity(4096);
    let (_, source) = patiently(socket.recv_buf_from(&mut bytes)).await.unwrap();
    (bytes, source)
}

#[tokio::test]
async fn frames_go_there_and_back_and_a_dropped_stream_closes() {
    let mut broker = Broker::start("", 1);
    let mut stream = dial(format!("{}/127.0.0.2:0", broker.address), "").await.unwrap();
    let frames: Vec<_> = (0..500).map(|it| message(&vec![it as u8; 23 * it])).collect();
    stream.write_all(&frames.concat()).await.unwrap();

    let (mut input, mut echoed) = (BytesMut::new(), Vec::new());
    patiently(stream.read_buf(&mut input)).await.unwrap();
    while !Decoder::has_whole_frame(&input) {
        patiently(stream.read_buf(&mut input)).await.unwrap();
    }
    let offer: WireFormatInfo = Decoder::new(Format::STANDALONE).next(&mut input).unwrap().unwrap();
    assert_eq!(offer.agree(&WireSettings::default()).unwrap().format, Format::STANDALONE);
    while echoed.len() < frames.len() {
        assert_ne!(patiently(stream.read_buf(&mut input)).await.unwrap(), 0);
        echoed.extend(take_commands(&mut input));
    }
    assert!(echoed == frames);

    drop(stream);
    let Event::Opened(peer) = broker.next_event().await else { panic!("no session") };
    assert!(peer.to_string().starts_with("127.0.0.2:"));
    assert_eq!(broker.next_event().await, Event::Ended(None));
}

#[tokio::test]
async fn a_client_is_told_why_it_is_refused() {
    let broker = Broker::start("", 2);
    let _first = dial(broker.address, "").await.unwrap();
    let refusal = failure(dial(broker.address, "wireFormat.version=11").await).await;
    assert!(refusal.contains("version 11 and not 12"), "{refusal}");

    let broker = Broker::start("", 1);
    let _first = dial(broker.address, "").await.unwrap();
    let refusal = failure(dial(broker.address, "").await).await;
    assert!(refusal.contains("too many connections"), "{refusal}");
}

#[tokio::test]
async fn a_listener_that_stops_tells_its_clients() {
    let broker = Broker::start("", 1);
    let stream = dial(broker.address, "").await;

    broker.task.abort();

    assert!(failure(stream).await.contains("the broker is stopping"));
}

#[tokio::test]
async fn a_broker_that_is_absent_silent_or_garbled_gives_an_error() {
    let greeting = datagram::greeting(&WireSettings::default(), None);
    let cases: [(&[&[u8]], _, _); 4] = [
        (&[], "connectionTimeout=200", "no answer within 200 ms"),
        (&[&greeting], "wireFormat.maxInactivityDuration=200", "answered nothing for 200 ms"),
        (&[b"HTTP/1.1 400"], "", "not OpenWire over UDP"),
        (&[&greeting, b"\0\0\0\x09\x17"], "", "not OpenWire over UDP"),
    ];
    for (answers, options, expected) in cases {
        let broker = plain_socket().await;
        let answering = async {
            let (_, client) = receive(&broker).await;
            for answer in answers {
                broker.send_to(answer, client).await.unwrap();
            }
        };
        let (stream, ()) = tokio::join!(dial(broker.local_addr().unwrap(), options), answering);
        let error = failure(stream).await;
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn the_client_follows_a_broker_that_answers_from_a_new_port() {
    let (first, second) = (plain_socket().await, plain_socket().await);
    let answering = async {
        let (_, client) = receive(&first).await;
        second.send_to(&frame(2, 1, false, &[]), client).await.unwrap();
    };
    let (stream, ()) = tokio::join!(dial(first.local_addr().unwrap(), ""), answering);

    stream.unwrap().write_all(&message(b"hello")).await.unwrap();

    while !receive(&second).await.0.ends_with(b"hello") {}
}

#[tokio::test]
async fn strangers_get_five_bytes_at_most_and_no_session() {
    let mut broker = Broker::start("", 1);
    let (stranger, mut random) = (plain_socket().await, fastrand::Rng::with_seed(1));
    for size in 0..100 {
        let garbage: Vec<u8> = (0..size).map(|_| random.u8(..)).collect();
        stranger.send_to(&garbage, broker.address).await.unwrap();
    }
    let broken_opening = frame(ConnectionInfo::CODE, 1, true, &[1]);
    stranger.send_to(&broken_opening, broker.address).await.unwrap();

    assert_eq!(receive(&stranger).await.0, datagram::unknown());
    assert!(broker.events.try_recv().is_err());
}

#[tokio::test]
async fn a_dead_client_is_dropped_and_a_late_copy_of_its_opening_starts_nothing() {
    let mut broker = Broker::start("wireFormat.maxInactivityDuration=200", 1);
    let client = plain_socket().await;
    let opening = datagram::greeting(&WireSettings::default(), Some(1));
    client.send_to(&opening, broker.address).await.unwrap();
    assert!(matches!(broker.next_event().await, Event::Opened(_)));
    assert_eq!(broker.next_event().await, Event::Ended(Some(io::ErrorKind::TimedOut)));
    while receive(&client).await.0 != datagram::unknown() {}

    client.send_to(&opening, broker.address).await.unwrap();

    assert_eq!(receive(&client).await.0, datagram::unknown());
    assert!(broker.events.try_recv().is_err());
}

#[tokio::test]
async fn a_new_client_at_the_same_address_replaces_the_old_one() {
    let mut broker = Broker::start("", 1);
    let client = plain_socket().await;
    for nonce in [1, 1, 2] {
        let opening = datagram::greeting(&WireSettings::default(), Some(nonce));
        client.send_to(&opening, broker.address).await.unwrap();
    }

    let events = [broker.next_event().await, broker.next_event().await, broker.next_event().await];
    assert_eq!(events.iter().filter(|it| **it == Event::Ended(None)).count(), 1, "{events:?}");
}
