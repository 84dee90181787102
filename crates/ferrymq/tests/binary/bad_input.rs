use std::io::Write;
use std::net::Shutdown;

use ferrymq_openwire::codec::*;
use rustix::process::Signal;

use crate::client::{ANSWER_ME, Client, message};
use crate::process::{Broker, LISTENER, SMALL_QUEUES};

/// How far a client gets before it misbehaves.
#[derive(Clone, Copy)]
enum After {
    Dialling,
    Handshake,
    Connecting,
}

const TWO_GB: &[u8] = b"\x7f\xff\xff\xff";
const HALF_A_FRAME: &[u8] = b"\0\0\0\x64\x01Active";
const CUT_SHORT: &str = "hung up in the middle of a frame, after 11 bytes";

#[test]
fn each_kind_closes_its_connection_with_one_line_and_disturbs_nobody() {
    use After::*;
    let cases: [(After, &[u8], &str); 13] = [
        (Dialling, b"\xde\xad\n\x1b[2J\0", r#"its first bytes are "\xde\xad\n\x1b[2J\x00""#),
        (Dialling, b"GET / HTTP/1.1\r\nHost: broker\r\n\r\n", "it speaks HTTP"),
        (Dialling, HALF_A_FRAME, CUT_SHORT),
        (Dialling, TWO_GB, "a frame of 2147483647 bytes before it had connected"),
        (Dialling, b"", "did not start an OpenWire handshake within 1000 ms"),
        (Handshake, TWO_GB, "a frame of 2147483647 bytes"),
        (Handshake, b"\x06\0\0\0", "a frame of 100663296 bytes before it had connected"),
        (Handshake, b"", "it sent nothing for 1000 ms"),
        (Connecting, b"\0\0\0\x03\xff\0\0", "it sent a malformed frame"),
        (Connecting, b"GET / HTTP/1.1\r\n\r\n", "a frame of 1195725856 bytes"),
        (Connecting, HALF_A_FRAME, CUT_SHORT),
        (Connecting, b"\x06\0\0\0\x01Active", CUT_SHORT),
        (Connecting, TWO_GB, "a frame of 2147483647 bytes, and the limit is 104857600"),
    ];
    let times =
        "wireFormat.maxInactivityDuration=1000&wireFormat.maxInactivityDurationInitalDelay=0";
    let mut broker = Broker::start(&LISTENER.replace("?", &format!("?{times}&")));
    let mut producer = Client::connect(&mut broker, "producer");
    let mut consumer = Client::connect(&mut broker, "consumer");
    consumer.consume("Q");
    producer.send("Q", -1);
    consumer.receive();
    let peaks_kib = |broker: &Broker| {
        ["VmHWM:", "VmPeak:"].map(|key| broker.fact("status", key)[0].parse::<u64>().unwrap())
    };
    let [resident_kib, mapped_kib] = peaks_kib(&broker);

    let mut expected = Vec::new();
    for (sequence, (after, bytes, reason)) in (0..).zip(cases) {
        let mut client = match after {
            Dialling => Client::dial(&mut broker),
            Handshake => Client::dial(&mut broker).shake_hands(1000),
            Connecting => Client::connect(&mut broker, "bad"),
        };
        let peer = client.stream.local_addr().unwrap();
        client.stream.write_all(bytes).unwrap();
        if reason == CUT_SHORT {
            client.stream.shutdown(Shutdown::Write).unwrap();
        }
        producer.send("Q", sequence);
        client.wait_until_closed();
        assert_eq!(consumer.receive().producer_sequence, sequence);
        let start = format!("WARN  closed the connection from {peer}: ");
        expected.push((start, reason));
    }

    let [resident_now_kib, mapped_now_kib] = peaks_kib(&broker);
    assert!(resident_now_kib < resident_kib + (16 << 10), "{resident_now_kib} KiB were resident");
    // Untouched memory is not resident. The margin is for the allocator's arenas.
    assert!(mapped_now_kib < mapped_kib + (1 << 20), "{mapped_now_kib} KiB were mapped");
    let log = broker.stop(Signal::TERM);
    let warnings: Vec<_> = log.iter().filter(|line| !line.contains(" INFO ")).collect();
    assert_eq!(warnings.len(), expected.len(), "{log:#?}");
    for (line, (start, reason)) in warnings.into_iter().zip(expected) {
        assert!(line.contains(&start) && line.contains(reason), "`{line}` lacks `{reason}`");
    }
}

#[test]
fn text_from_the_wire_stays_text_and_cannot_forge_a_log_line() {
    const FORGERY: &str = "x\r\nERROR forged \x1b[2J\0\u{85}\u{2028}";
    let mut broker = Broker::start(&format!("{SMALL_QUEUES}{LISTENER}"));
    let mut client = Client::connect(&mut broker, FORGERY);
    let refusal = Client::dial(&mut broker).shake_hands(0).identify("other", FORGERY).unwrap_err();
    assert!(refusal.starts_with("javax.jms.InvalidClientIDException: "), "{refusal}");

    let class = Some("org.springframework.context.support.ClassPathXmlApplicationContext".into());
    let thrown = Some(Throwable { class, message: Some(FORGERY.into()) });
    let exception = thrown.clone();
    let echo = client.ask(&ExceptionResponse { header: ANSWER_ME, exception, correlation_id: 0 });
    assert!(echo.unwrap_err().starts_with("javax.jms.JMSException: "));
    let exception = thrown.clone();
    client.ask(&ConnectionError { header: ANSWER_ME, exception, connection: None }).unwrap();

    client.send("Q", 1);
    client.consume("Q");
    let (consumer, last) = (Some(ConsumerId::default()), Some(client.receive()));
    let (header, kind) = (ANSWER_ME, MessageAck::POISON);
    let ack =
        MessageAck { header, consumer, kind, last, poison_cause: thrown, ..Default::default() };
    client.ask(&ack).unwrap();

    let large = WireMessage { content: Some(vec![0; 16 << 10].into()), ..message(FORGERY, 2) };
    client.ask(&large).unwrap();
    client.say(&large);
    assert!(broker.line_with("waits to send").contains(r"x\r\nERROR forged"));
    assert!(broker.line_with("is in use").contains(r"x\r\nERROR forged"));
    for line in broker.stop(Signal::TERM) {
        assert!(line.starts_with(|first: char| first.is_ascii_digit()), "{line:?}");
        assert!(!line.contains(|it: char| it.is_control() || it == '\u{2028}'), "{line:?}");
    }
}
