use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;

use crate::client::Client;
use crate::process::{Broker, LISTENER, PATIENCE};

#[test]
fn health_check_answers() {
    let mut broker = Broker::start(LISTENER);
    let mut stream = TcpStream::connect(broker.address("health check at http://")).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: broker\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200") && answer.trim_end().ends_with("ok"), "{answer}");
}

#[test]
fn signal_closes_the_connections_and_stops_it_cleanly() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut broker = Broker::start(LISTENER);
        let mut client = Client::connect(&mut broker, "producer");
        client.send("Q", 1);
        let log = broker.stop(signal);
        assert!(log.last().unwrap().ends_with("stopped"), "{log:#?}");
        client.wait_until_closed();
    }
}

#[test]
fn open_file_limit_is_raised() {
    let mut broker = Broker::start(LISTENER);
    let limits = broker.fact("limits", "Max open files");
    assert_eq!(limits[0], limits[1], "the soft limit is not the hard one");
    let mut clients: Vec<_> = (0..300).map(|_| Client::dial(&mut broker)).collect();
    clients.pop().unwrap().shake_hands(0).identify("last", "last").unwrap();
}

#[test]
fn messages_cross_io_threads_in_order() {
    let mut broker = Broker::start(&format!("io_threads = 4\n{LISTENER}"));
    let mut consumer = Client::connect(&mut broker, "consumer");
    consumer.consume("Q");
    let producers = [0, 1, 2, 3].map(|it| (it, Client::connect(&mut broker, &it.to_string())));
    let mut received: Vec<i64> = std::thread::scope(|scope| {
        for (number, mut producer) in producers {
            scope.spawn(move || (0..50).for_each(|at| producer.send("Q", number * 50 + at)));
        }
        (0..200).map(|_| consumer.receive().producer_sequence).collect()
    });
    received.sort_by_key(|sequence| sequence / 50);
    assert_eq!(received, Vec::from_iter(0..200));

    let tasks = std::fs::read_dir(format!("/proc/{}/task", broker.id())).unwrap();
    let names = tasks.map(|task| std::fs::read_to_string(task.unwrap().path().join("comm")));
    assert_eq!(names.flatten().filter(|name| name.starts_with("io-")).count(), 4);
}
