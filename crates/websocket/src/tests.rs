//! A session that echoes lines, behind WebSocket.

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use ferrymq_transport::{AnySession, Now, Output, Received, Session, Status};
use ferrymq_uri::Options;

use crate::frames::{BINARY, CLOSE, CONTINUATION, PING, PONG, TEXT};
use crate::{Choice, WebSocket, WebSocketSettings};

const FIN: u8 = 0x80;
/// The key and its answer are the example of RFC 6455, section 1.3.
const REQUEST: &str = "GET /any/path HTTP/1.1\r\nHost: h\r\nupgrade: WebSocket\r\n\
    Connection: keep-alive, Upgrade\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\
    Sec-WebSocket-Version: 13\r\nOrigin: https://shop.example.com\r\n\
    Sec-WebSocket-Protocol: other, echo\r\n\r\n";

#[derive(Default)]
struct Echo {
    has_ended: bool,
    is_paused: bool,
}

impl Session for Echo {
    type Fault = &'static str;

    fn receive(
        &mut self,
        _: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Self::Fault> {
        while let Some(end) = input.iter().position(|byte| *byte == b'\n') {
            let line = input.split_to(end + 1);
            match &line[..] {
                b"begin\n" => output.put(&line),
                b"end\n" => output.end_frame(),
                b"pause\n" => self.is_paused = true,
                _ => {
                    output.put(&line);
                    output.end_frame();
                }
            }
            if line[..] == *b"fail\n" {
                return Err("it failed");
            }
        }
        Ok(Received::default())
    }

    fn end_input(&mut self, _: &[u8], _: Option<io::Error>) -> Option<Self::Fault> {
        self.has_ended = true;
        None
    }

    fn advance(&mut self, _: Now, _: &Waker, output: &mut Output) -> Result<(), Self::Fault> {
        self.is_paused &= output.is_backed_up();
        Ok(())
    }

    fn status(&self) -> Status {
        match (self.has_ended, self.is_paused) {
            (true, _) => Status::Finished,
            (_, true) => Status::Paused,
            _ => Status::Reading,
        }
    }

    fn deadline(&self) -> Option<Instant> {
        None
    }

    fn needs_flush(&self) -> bool {
        false
    }

    fn flush(&mut self) {}
}

fn socket(options: &str) -> WebSocket {
    let settings = Arc::new(WebSocketSettings::read(&mut Options::parse(options)));
    WebSocket::new(settings, |offered| {
        let subprotocol =
            offered.iter().find(|it| *it == "echo").ok_or("offer echo")?.clone().into();
        Ok(Choice { subprotocol, prefers_text: true, session: AnySession::new(Echo::default()) })
    })
}

fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    let length = match payload.len() {
        length @ ..126 => vec![0x80 | length as u8],
        length => [&[0xff][..], &(length as u64).to_be_bytes()].concat(),
    };
    let mask = [1, 2, 3, 4];
    let masked = payload.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask);
    [first].into_iter().chain(length).chain(mask).chain(masked).collect()
}

/// The answer to the handshake, the frames, and the fault.
fn talk(options: &str, bytes: &[u8], step: usize) -> (String, Vec<(u8, Vec<u8>)>, String) {
    let (mut socket, mut input, mut output) = (socket(options), BytesMut::new(), Output::default());
    let mut written = Vec::new();
    let outcome = bytes.chunks(step).try_for_each(|piece| {
        input.extend_from_slice(piece);
        let received = socket.receive(Now::read(), &mut input, &mut output);
        let outcome =
            received.and_then(|_| socket.advance(Now::read(), Waker::noop(), &mut output));
        written.extend(output.copy_to_bytes(output.remaining()));
        outcome
    });
    let fault = outcome.err().map(|fault| fault.to_string()).unwrap_or_default();
    let end = written.windows(4).position(|it| it == b"\r\n\r\n").map_or(0, |at| at + 4);
    let (answer, mut rest) =
        (String::from_utf8_lossy(&written[..end]).into_owned(), &written[end..]);
    let mut frames = Vec::new();
    while answer.contains(" 101 ") && rest.has_remaining() {
        let first = rest.get_u8();
        let length = match rest.get_u8() {
            126 => rest.get_u16().into(),
            127 => rest.get_u64() as usize,
            length => length.into(),
        };
        frames.push((first, rest.copy_to_bytes(length).to_vec()));
    }
    (answer, frames, fault)
}

fn after_handshake(frames: &[Vec<u8>]) -> Vec<u8> {
    [REQUEST.as_bytes(), &frames.concat()].concat()
}

#[test]
fn frames_are_understood_wherever_the_bytes_are_cut() {
    let (ship, long) = ("🚢\n".as_bytes(), [&[b'x'; 300][..], b"\n"].concat());
    let bytes = after_handshake(&[
        frame(TEXT, &ship[..1]),
        frame(CONTINUATION, b""),
        frame(FIN | CONTINUATION, &[&ship[1..], b"two\nth"].concat()),
        frame(FIN | BINARY, b"ree\xff\n"),
        frame(FIN | PONG, b""),
        frame(FIN | TEXT, &long),
        frame(FIN | CLOSE, &1000_u16.to_be_bytes()),
        frame(FIN | TEXT, b"too late\n"),
    ]);
    for step in 1..=bytes.len() {
        let (answer, frames, fault) = talk("", &bytes, step);
        assert!(
            answer.contains(
                "Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\nSec-WebSocket-Protocol: echo\r\n"
            )
        );
        let expected: [(u8, &[u8]); 5] = [
            (TEXT, ship),
            (TEXT, b"two\n"),
            (BINARY, b"three\xff\n"),
            (TEXT, &long),
            (CLOSE, &[3, 232]),
        ];
        assert_eq!(
            frames,
            expected.map(|(opcode, it)| (FIN | opcode, it.to_vec())),
            "{step}: {fault}"
        );
    }
}

#[test]
fn a_binary_subprotocol_takes_no_text() {
    let mut input =
        BytesMut::from(&[frame(FIN | BINARY, b"a"), frame(FIN | TEXT, b"b")].concat()[..]);
    let (mut data, settings) = (BytesMut::new(), WebSocketSettings::read(&mut Options::default()));
    let fault = crate::frames::Reader::new(false).read(&mut input, &mut data, &settings).err();
    assert_eq!((&data[..], fault.map(|it| it.close_code())), (&b"a"[..], Some(1003)));
}

#[test]
fn a_ping_is_answered_in_the_middle_of_a_message() {
    let bytes = after_handshake(&[frame(TEXT, b"a"), frame(FIN | PING, b"p"), frame(FIN, b"\n")]);
    assert_eq!(talk("", &bytes, 1).1, [(FIN | PONG, b"p".to_vec()), (FIN | TEXT, b"a\n".to_vec())]);
}

#[test]
fn a_bad_frame_gets_its_close_code_after_what_came_before_it() {
    for (bad, code, cause) in [
        (vec![FIN | TEXT, 0], 1002_u16, "not masked"),
        (frame(FIN | 0x40 | TEXT, b""), 1002, "reserved bit"),
        (frame(FIN | 3, b""), 1002, "reserved opcode"),
        (frame(FIN | CONTINUATION, b""), 1002, "out of order"),
        ([frame(TEXT, b""), frame(TEXT, b"")].concat(), 1002, "out of order"),
        (frame(PING, b""), 1002, "fragmented"),
        (frame(FIN | PING, &[0; 126]), 1002, "too long"),
        (frame(FIN | TEXT, b"\xff"), 1007, "not UTF-8"),
        (frame(FIN | TEXT, b"\xf0\x9f"), 1007, "not UTF-8"),
        ([frame(BINARY, &[0; 6]), frame(FIN, &[0; 5])].concat(), 1009, "maxBinaryMessageSize"),
        (frame(FIN | TEXT, b"fail\n"), 1008, "it failed"),
    ] {
        let bytes = after_handshake(&[frame(FIN | TEXT, b"fine\n"), bad]);
        let (_, frames, fault) = talk("websocket.maxBinaryMessageSize=10", &bytes, usize::MAX);
        assert_eq!(frames[0].1, b"fine\n");
        assert_eq!(frames.last().unwrap(), &(FIN | CLOSE, code.to_be_bytes().to_vec()), "{fault}");
        assert!(fault.contains(cause), "{fault}");
    }
}

#[test]
fn a_bad_handshake_gets_its_status() {
    for (from, to, status) in [
        ("GET", "POST", 426),
        ("WebSocket\r", "h2c\r", 426),
        (": 13", ": 8", 426),
        ("ZQ==", "", 400),
        ("other, echo", "other", 400),
        ("GET /", "\x10\0", 400),
        ("Host: h", &format!("Cookie: {}", "c".repeat(20_000)), 431),
        ("Host: h", &["A: b"; 200].join("\r\n"), 431),
    ] {
        let (answer, _, fault) = talk("", REQUEST.replace(from, to).as_bytes(), 1000);
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status} ")) && !fault.is_empty(),
            "{answer}"
        );
    }
}

#[test]
fn only_the_listed_origins_are_let_in() {
    for (allowed, status) in [
        ("*", 101),
        ("http://a|HTTPS://shop.example.com/", 101),
        ("https://*.example.com", 101),
        ("https://*.ample.com", 403),
        ("http://shop.example.com", 403),
        ("https://shop.example.com:8443", 403),
        ("", 403),
    ] {
        let options = format!("websocket.allowedOrigins={allowed}");
        assert!(
            talk(&options, REQUEST.as_bytes(), 1000).0.contains(&format!(" {status} ")),
            "{allowed}"
        );
        let without_origin = REQUEST.replace("Origin:", "Other:");
        assert!(talk(&options, without_origin.as_bytes(), 1000).0.contains(" 101 "));
    }
}

#[test]
fn silence_ends_a_handshake_and_an_open_connection() {
    for (bytes, seconds, cause) in
        [("GET", 30, "handshake within 30 s"), (REQUEST, 2, "nothing for 2000 ms")]
    {
        let (mut socket, output, now) =
            (socket("websocket.maxIdleTime=2000"), &mut Output::default(), Now::read());
        socket.advance(now, Waker::noop(), output).unwrap();
        socket.receive(now, &mut bytes.into(), output).unwrap();

        let instant = socket.deadline().unwrap();
        assert_eq!(instant - now.instant, Duration::from_secs(seconds));
        let fault = socket.advance(Now { instant, ..now }, Waker::noop(), output).unwrap_err();
        assert!(fault.to_string().contains(cause), "{fault}");
    }
}

#[test]
fn damaged_input_never_panics() {
    let sound = after_handshake(&[
        frame(TEXT, "é".as_bytes()),
        frame(FIN, &[b'\n'; 200]),
        frame(FIN | PING, b"p"),
    ]);
    let faults = (0..2000).filter(|seed| {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(*seed), sound.clone());
        (0..3).for_each(|_| {
            bytes[random.usize(REQUEST.len() - 20..REQUEST.len() + 30)] = random.u8(..)
        });
        !talk("", &bytes, random.usize(1..100)).2.is_empty()
    });
    assert!(faults.count() > 500);
}

#[test]
fn a_streamed_frame_is_finished_when_its_end_brings_no_bytes() {
    let lines = ["begin\n", "end\n", "end\n", "next\n"];
    let bytes = after_handshake(&lines.map(|line| frame(FIN | TEXT, line.as_bytes())));
    let expected = [(BINARY, "begin\n"), (FIN | CONTINUATION, ""), (FIN | TEXT, "next\n")];
    assert_eq!(talk("", &bytes, 1).1, expected.map(|(first, it)| (first, it.into())));
}

#[test]
fn the_time_of_a_pause_is_not_silence() {
    let (mut socket, output, now) =
        (socket("websocket.maxIdleTime=2000"), &mut Output::default(), Now::read());
    let bytes = after_handshake(&[frame(FIN | TEXT, b"pause\n")]);
    socket.receive(now, &mut bytes[..].into(), output).unwrap();

    let instant = socket.deadline().unwrap();
    socket.advance(Now { instant, ..now }, Waker::noop(), output).unwrap();
    assert_eq!(socket.status(), Status::Reading);
}

#[test]
fn the_inner_session_is_backed_up_until_the_socket_has_taken_its_frame() {
    let (mut socket, mut output, now) = (socket(""), Output::default(), Now::read());
    let lines = [&[b'x'; 300_000][..], b"\npause\n"].concat();
    let mut input = BytesMut::from(&[REQUEST.as_bytes(), &frame(FIN | TEXT, &lines)].concat()[..]);
    socket.receive(now, &mut input, &mut output).unwrap();
    for expected in [Status::Paused, Status::Reading] {
        socket.advance(now, Waker::noop(), &mut output).unwrap();
        assert_eq!(socket.status(), expected);
        output.advance(output.remaining());
    }
}
