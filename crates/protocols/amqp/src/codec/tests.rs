use super::*;
use crate::hostile_values;

fn value(bytes: &[u8]) -> Result<Value<'_>, DecodeError> {
    Encoded::take(&mut &*bytes)?.value()
}

fn validate(bytes: &[u8]) -> Result<(), DecodeError> {
    Budget::for_bytes(bytes.len()).validate(Encoded::take(&mut &*bytes)?)
}

#[test]
fn every_encoding_of_every_primitive_is_read() {
    let uuid = [&[0x98][..], &[1; 16]].concat();
    for (bytes, expected) in [
        (&b"\x40"[..], Value::Null),
        (b"\x41", Value::Bool(true)),
        (b"\x42", Value::Bool(false)),
        (b"\x56\x01", Value::Bool(true)),
        (b"\x50\xff", Value::Ubyte(255)),
        (b"\x60\x01\x02", Value::Ushort(258)),
        (b"\x43", Value::Uint(0)),
        (b"\x52\xff", Value::Uint(255)),
        (b"\x70\xff\0\0\0", Value::Uint(255 << 24)),
        (b"\x44", Value::Ulong(0)),
        (b"\x53\xff", Value::Ulong(255)),
        (b"\x80\xff\0\0\0\0\0\0\0", Value::Ulong(255 << 56)),
        (b"\x51\xff", Value::Byte(-1)),
        (b"\x61\xff\xfe", Value::Short(-2)),
        (b"\x54\xfd", Value::Int(-3)),
        (b"\x71\xff\xff\xff\xfc", Value::Int(-4)),
        (b"\x55\xfb", Value::Long(-5)),
        (b"\x81\xff\xff\xff\xff\xff\xff\xff\xfa", Value::Long(-6)),
        (b"\x72\x3f\xc0\0\0", Value::Float(1.5)),
        (b"\x82\x3f\xf8\0\0\0\0\0\0", Value::Double(1.5)),
        (b"\x74abcd", Value::Decimal(b"abcd")),
        (b"\x73\0\x01\xf6\xa2", Value::Char('🚢'.into())),
        (b"\x83\0\0\0\0\0\0\x01\0", Value::Timestamp(256)),
        (&uuid, Value::Uuid(u128::from_be_bytes([1; 16]))),
        (b"\xa0\x01x", Value::Binary(b"x")),
        (b"\xb0\0\0\0\x01x", Value::Binary(b"x")),
        (b"\xa1\x01x", Value::Text(b"x")),
        (b"\xb3\0\0\0\x01x", Value::Text(b"x")),
    ] {
        assert_eq!(value(bytes), Ok(expected));
        assert_eq!(value(&bytes[..bytes.len() - 1]), Err(DecodeError::Truncated), "{expected:?}");
    }
}

#[test]
fn lists_and_arrays_of_both_widths_have_the_same_elements() {
    for bytes in [
        &b"\xc0\x05\x02\x52\x01\x52\x02"[..],
        b"\xd0\0\0\0\x08\0\0\0\x02\x52\x01\x52\x02",
        b"\xe0\x04\x02\x52\x01\x02",
        b"\xf0\0\0\0\x0a\0\0\0\x02\0\x53\x09\x52\x01\x02",
    ] {
        let Ok(Value::List(items)) = value(bytes) else { panic!("{bytes:?}") };
        let numbers: Vec<_> = items.map(|item| item.unwrap().integer().unwrap()).collect();
        assert_eq!(numbers, [1, 2]);
    }
}

#[test]
fn a_descriptor_may_be_a_name_and_later_fields_are_passed_over() {
    let detach = b"\0\xa3\x10amqp:detach:list\xc0\x07\x04\x52\x07\x41\x40\x50\x01";
    let expected = Detach { handle: 7, closed: true, error: None };
    assert_eq!(Detach::read(Encoded::of(detach)), Ok(expected));
    assert_eq!(expected.to_vec(), b"\0\x53\x16\xc0\x04\x02\x52\x07\x41");
}

#[test]
fn a_bad_field_is_named() {
    let error = Detach::read(Encoded::of(b"\0\x53\x16\xc0\x04\x01\xa1\x01x")).unwrap_err();
    assert_eq!(error.to_string(), "the field handle of Detach is missing or has the wrong type");
}

#[test]
fn a_composite_comes_back_on_either_side_of_the_short_form() {
    for length in 240..270 {
        let (name, capabilities) = ("n".repeat(length), Symbols::Own(&["a", "bc"]));
        let bytes = Attach { name: &name, offered_capabilities: capabilities, ..Attach::default() }
            .to_vec();
        let attach = Attach::read(Encoded::of(&bytes)).unwrap();
        assert_eq!((attach.name, validate(&bytes)), (&*name, Ok(())));
        assert!(
            attach.offered_capabilities.contains("bc")
                && !attach.offered_capabilities.contains("b")
        );
    }
}

#[test]
fn values_that_would_cost_more_than_their_bytes_are_refused() {
    let expected = [DecodeError::TooDeep, DecodeError::Truncated, DecodeError::TooManyElements];
    assert_eq!(hostile_values().map(|bytes| validate(&bytes).unwrap_err()), expected);
    for (bytes, expected) in [
        (vec![0; 60_000], DecodeError::TooDeep),
        (b"\xf0\0\0\0\x05\xff\xff\xff\xff\x40".into(), DecodeError::TooManyElements),
        (b"\xd0\0\0\0\x04\xff\xff\xff\xff".into(), DecodeError::Truncated),
        (b"\xc1\x02\x01\x40".into(), DecodeError::OddMap),
        (b"\xc0\x02\x01\x4f".into(), DecodeError::UnknownType(0x4f)),
    ] {
        assert_eq!(validate(&bytes), Err(expected));
    }
}

#[test]
fn a_frame_is_judged_by_its_header_alone() {
    let read = |head: &[u8; 8]| Frame::read(head, 512).map(|it| it.map(|frame| frame.body.len()));
    assert_eq!(read(&EMPTY_FRAME), Ok(Some(0)));
    assert_eq!(read(b"\0\0\x02\0\x02\0\0\0"), Ok(None));
    assert_eq!(
        read(b"\0\0\x02\x01\x02\0\0\0"),
        Err(FramingError::TooLarge { size: 513, limit: 512 })
    );
    for head in [
        b"\0\0\0\x07\x02\0\0\0",
        b"\0\0\0\x08\x01\0\0\0",
        b"\0\0\0\x08\x03\0\0\0",
        b"\0\0\0\x08\x02\x02\0\0",
    ] {
        assert_eq!(read(head), Err(FramingError::BadHeader));
    }
}
