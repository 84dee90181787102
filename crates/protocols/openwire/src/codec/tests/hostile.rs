use super::DecodeError::*;
use super::*;

/// A ConnectionError that names the class `E`, as an object field.
const THROWER: &str = "01 10 00000000 00 01 01 0001 45 00 00";
/// A loose message's fields up to its data structure.
const MESSAGE: &str = "17 00000000 00 000000000000 00 00000000 00 00 0000000000000000 00 00 \
                       0000000000000000 00 00 00";

#[test]
fn malformed_frame_is_an_error() {
    let unexpected = |found, expected| UnexpectedType { found, expected };
    let out_of_range = |slot| CacheSlotOutOfRange { slot, size: 4 };
    let nested_brokers = "02 00000000 00 00 00 01 0001 01".repeat(10_000);
    let nested_messages = format!("{MESSAGE} 01").repeat(1000);
    let null_peers = format!("02 00000000 00 00 00 01 ffff {}", "00".repeat(0xffff));
    let token = "12 00000000 00 0000000000 000000 01";
    let cases = [
        (LOOSE, String::new(), Truncated),
        (LOOSE, "ff".into(), unexpected(0xff, "a command")),
        (LOOSE, "01".into(), unexpected(1, "a command")),
        (Format { version: 2, ..LOOSE }, "1d".into(), unexpected(29, "a message")),
        (LOOSE, nested_brokers, TooDeep(12)),
        (LOOSE, nested_messages, TooDeep(12)),
        (LOOSE, null_peers, TooManyStructures(1024)),
        (LOOSE, "0e 00000000 00 01 ffff 41".into(), Truncated),
        (LOOSE, format!("{token} 7fffffff"), Truncated),
        (LOOSE, format!("{token} 80000000"), NegativeLength(i32::MIN)),
        (TIGHT, "0a 80ffff 00".into(), Truncated),
        (TIGHT, "0a 00 00000000".into(), Truncated),
        (TIGHT, "15 01 18 00000000 17".into(), EmbeddedFrame),
        (CACHED, "04 00000000 00 00 0004".into(), out_of_range(4)),
        (CACHED, "04 00000000 00 00 ffff".into(), out_of_range(-1)),
        (CACHED, "04 00000000 00 01 fffe 00".into(), out_of_range(-2)),
        (
            CACHED,
            "0c 00000000 00 01 0001 01 78 00 0000000000000000 | 04 00000000 00 00 0001".into(),
            unexpected(120, "a SessionId"),
        ),
        (LOOSE, format!("{MESSAGE} {THROWER}"), unexpected(16, "what an advisory describes")),
        (LOOSE, format!("{MESSAGE} 01 1f"), unexpected(31, "what an advisory describes")),
        (LOOSE, format!("{MESSAGE} 01 16"), unexpected(22, "what an advisory describes")),
        (LOOSE, format!("17 00000000 00 00 {THROWER}"), unexpected(16, "a destination")),
        (LOOSE, format!("17 00000000 00 00000000 {THROWER}"), unexpected(16, "a MessageId")),
        (LOOSE, format!("0c 00000000 00 {THROWER}"), unexpected(16, "an id or a destination")),
        (LOOSE, format!("06 00000000 00 0000 01 0001 {THROWER}"), unexpected(16, "a BrokerId")),
    ];
    for (index, (format, frame, error)) in cases.into_iter().enumerate() {
        assert_eq!(decode::<Command>(format, &frames(&frame)), Err(error), "case {index}");
    }
}

#[test]
fn command_that_is_cut_anywhere_is_an_error() {
    for format in [LOOSE, TIGHT, CACHED] {
        for command in samples(12) {
            let bytes = encode(format, &[command]);
            for length in 0..bytes.len() - 4 {
                let cut = [&(length as u32).to_be_bytes()[..], &bytes[4..][..length]].concat();
                assert_eq!(decode::<Command>(format, &cut), Err(Truncated));
            }
        }
    }
}

#[test]
fn mutated_frame_is_refused_or_can_be_written_again() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for format in formats() {
        let originals: Vec<_> =
            samples(format.version).into_iter().map(|it| encode(format, &[it])).collect();
        for original in originals.iter().cycle().take(500) {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..4) {
                let choices = [0, 1, 0x7f, 0x80, 0xff, random.u8(..32), random.u8(..)];
                bytes[random.usize(4..original.len())] = choices[random.usize(..choices.len())];
            }
            if let Ok(commands) = decode::<Command>(format, &bytes) {
                let again = decode(format, &encode(format, &commands));
                assert_eq!(again, Ok(commands), "{format:?} {bytes:02x?}");
                accepted += 1;
            }
        }
    }
    assert!((2000..22_000).contains(&accepted), "{accepted} of 24,000 were accepted");
}
