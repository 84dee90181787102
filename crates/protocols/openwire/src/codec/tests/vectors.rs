//! Encodings, byte for byte.

use super::*;

#[track_caller]
fn check<T: Structure + PartialEq + std::fmt::Debug>(format: Format, value: T, frame: &str) {
    let value = vec![value];
    assert_eq!(encode(format, &value), frames(frame));
    assert_eq!(decode(format, &frames(frame)), Ok(value));
}

#[test]
fn frames_match_those_seen_from_java() {
    check(TIGHT, KeepAliveInfo::default(), "0a 0100 00000000");
    check(TIGHT, Response { correlation_id: 7, ..Default::default() }, "1e 0100 00000000 00000007");
}

#[test]
fn tight_long_takes_the_least_width_and_a_negative_one_the_most() {
    let cases = [
        (0, "00"),
        (1, "04 0001"),
        (0xffff, "04 ffff"),
        (0x1_0000, "02 00010000"),
        (0xffff_ffff, "02 ffffffff"),
        (0x1_0000_0000, "06 0000000100000000"),
        (-1, "06 ffffffffffffffff"),
        (i64::MIN, "06 8000000000000000"),
    ];
    for (value, bytes) in cases {
        check(TIGHT, SessionId { connection: None, value }, &format!("79 01 {bytes}"));
    }
}

#[test]
fn text_is_modified_utf8_and_flagged_if_ascii() {
    let cases = [
        ("", "03 0000"),
        ("a", "03 0001 61"),
        ("\0", "01 0002 c080"),
        ("é", "01 0002 c3a9"),
        ("😀", "01 0006 eda0bd edb880"),
    ];
    for (text, bytes) in cases {
        check(TIGHT, BrokerId { value: Some(text.into()) }, &format!("7c 01 {bytes}"));
        assert_eq!(Text::from(text).decode(), text);
    }
}

#[test]
fn malformed_text_passes_through_unchanged() {
    let frame = frames("7c 01 0003 eda0bd");
    assert_eq!(encode(LOOSE, &decode::<BrokerId>(LOOSE, &frame).unwrap()), frame);
}

#[test]
fn overlong_text_is_cut_to_what_java_reads() {
    for unit in ["\0", "a", "€", "😀"] {
        let text = Text::from(unit.repeat(40_000).as_str());
        assert!((1..32_767).contains(&text.as_bytes().len()));
        assert_eq!(text.decode().replace(unit, ""), "");
    }
}

#[test]
fn stack_traces_and_causes_are_passed_over() {
    let trace = "0001 01000163 0100016d 00 00000009";
    let frame =
        format!("10 00000000 00 01 01000145 01000178 {trace} 01 01000146 00 {trace} 00 017800");
    let errors =
        decode::<ConnectionError>(Format { has_stack_traces: true, ..LOOSE }, &frames(&frame));
    let error = errors.unwrap().remove(0);
    assert_eq!(error.exception.unwrap().to_string(), "E: x");
    assert_eq!(error.connection, Some(ConnectionId::default()));
}
