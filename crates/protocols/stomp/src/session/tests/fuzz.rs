//! One conversation, cut at every byte and mutated at random.

use super::Rig;
use super::rig::frame;

fn conversation() -> Vec<u8> {
    let frames = [
        "SUBSCRIBE id:s to:/queue/q ack:client selector:n>1 transformation:jms-xml receipt:1",
        "SEND to:/queue/q n:2 a\\cb:\\n priority:7 timestamp:1 content-length:3 receipt:2 = a\0b",
        "SEND to:q,/topic/t n:3 transformation:jms-map-json reply-to:/topic/r receipt:3 = \
         {\"map\":{\"entry\":{\"string\":\"a\",\"int\":1}}}",
        "BEGIN transaction:t",
        "SEND to:/temp-queue/r transaction:t persistent:true expires:0 = é",
        "ACK id:1-s transaction:t",
        "NACK id:2-s",
        "COMMIT transaction:t receipt:4",
        "SUBSCRIBE id:b to:q browser:true consumer-window-size:10",
        "SUBSCRIBE id:d to:a::b transformation:jms-json",
        "SEND to:a::b transformation:jms-map-xml = <map><entry><string>&lt;</string><null/></entry></map>",
        "UNSUBSCRIBE id:s receipt:5",
        "DISCONNECT receipt:6",
    ];
    let greeting = b"\r\nCONNECT\r\naccept-version:1.2\r\nheart-beat:0,0\r\n\r\n\0";
    let frames = frames.into_iter().flat_map(|words| [frame(words), b"\r\n\n".into()].concat());
    greeting.iter().copied().chain(frames).collect()
}

/// Each frame is answered before the next comes, so that cuts cannot change the order of answers.
fn answers(bytes: &[u8], cuts: impl Fn(usize) -> bool) -> Vec<String> {
    let (mut rig, mut heard, mut start) = (Rig::with(""), Vec::new(), 0);
    for end in (1..=bytes.len()).filter(|end| bytes[end - 1] == 0 || cuts(*end)) {
        heard.extend(rig.exchange("raw", &bytes[start..end]));
        start = end;
    }
    let lines = String::from_utf8(heard).unwrap();
    lines.lines().filter(|line| !line.contains(":ID")).map(str::to_owned).collect()
}

#[test]
fn frames_may_be_split_at_every_byte() {
    let bytes = conversation();
    let expected = answers(&bytes, |_| false);
    let count = |command| expected.iter().filter(|line| *line == command).count();
    assert_eq!([count("RECEIPT"), count("MESSAGE"), count("ERROR")], [6, 4, 0]);
    assert_eq!(answers(&bytes, |_| true), expected);
    for cut in 1..bytes.len() {
        assert_eq!(answers(&bytes, |end| end == cut), expected, "cut at {cut}");
    }
}

#[test]
fn no_mutation_causes_a_panic_or_harms_another_connection() {
    let whole = conversation();
    for seed in 0..1500 {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), whole.clone());
        for _ in 0..random.usize(1..6) {
            let (at, from) = (random.usize(..bytes.len()), random.usize(..whole.len() - 40));
            match random.u8(..4) {
                0 => bytes[at] = random.u8(..),
                1 => bytes[at] = *random.choice(b"\0\n\r:\\,-9").unwrap(),
                2 => drop(bytes.drain(at..bytes.len().min(at + random.usize(..20)))),
                _ => drop(bytes.splice(at..at, whole[from..from + random.usize(..40)].to_vec())),
            }
        }
        let mut rig = Rig::with("");
        for piece in bytes.chunks(random.usize(20..400)) {
            rig.exchange("raw", piece);
        }
        rig.step("raw> hang-up");
        assert_eq!(rig.step("SUBSCRIBE id:s to:own; SEND to:own = x"), "x", "seed {seed}");
    }
}
