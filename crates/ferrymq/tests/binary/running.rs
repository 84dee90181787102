use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;

use crate::client::Client;
use crate::process::{Broker, LISTENER, PATIENCE, SMALL_QUEUES};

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
fn connections_leave_the_store_the_files_that_it_needs() {
    let toml = format!("[journal]\nsegment_size = 65536\n{LISTENER}");
    let mut broker = Broker::spawn_under("-n 256", "ferrymq.toml", &toml, &["--admin", "off"]);
    let mut producer = Client::connect(&mut broker, "producer");
    let address = broker.address("listening on tcp://");
    let _silent: Vec<_> = (0..300).map(|_| TcpStream::connect(address).unwrap()).collect();
    broker.line_with("open-file limit");
    (0..1000).for_each(|sequence| producer.send("Q", sequence));
}

#[test]
fn sockets_of_the_http_tunnel_leave_the_store_its_files_too() {
    let tunnel = "[[listener]]\nuri = 'http://127.0.0.1:0'\n";
    let toml = format!("[journal]\nsegment_size = 65536\n{LISTENER}{tunnel}");
    let mut broker = Broker::spawn_under("-n 256", "ferrymq.toml", &toml, &["--admin", "off"]);
    let mut producer = Client::connect(&mut broker, "producer");
    let address = broker.address("listening on http://");
    let _silent: Vec<_> = (0..300).map(|_| TcpStream::connect(address).unwrap()).collect();
    broker.line_with("open-file limit");
    (0..1000).for_each(|sequence| producer.send("Q", sequence));
}

#[test]
fn peer_that_dies_while_its_input_is_paused_gives_up_what_it_held() {
    let mut broker = Broker::start(&format!("{SMALL_QUEUES}{LISTENER}"));
    let mut dying = Client::dial(&mut broker).shake_hands(300);
    dying.identify("first", "app").unwrap();
    dying.send_large("Q", 20 << 10);
    dying.send_large("Q", 300 << 10);
    broker.line_with("waits to send");
    drop(dying);
    broker.line_with("closed the connection");
    Client::dial(&mut broker).shake_hands(0).identify("second", "app").unwrap();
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
