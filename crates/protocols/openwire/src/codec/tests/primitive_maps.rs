use ferrymq_message::Value;

use super::*;

fn named_k(value: Value) -> Vec<(String, Value)> {
    vec![("k".into(), value)]
}

fn map_of(value: &str) -> Vec<u8> {
    hex(&format!("00000001 0001 6b {value}"))
}

#[test]
fn each_value_has_its_tag() {
    let long_text = format!("0d 00001fff {}", "61".repeat(8191));
    let cases = [
        (Value::Null, "00"),
        (Value::Bool(true), "01 01"),
        (Value::Byte(-1), "02 ff"),
        (Value::Char(0xd83d), "03 d83d"),
        (Value::Short(-2), "04 fffe"),
        (Value::Int(3), "05 00000003"),
        (Value::Long(4), "06 0000000000000004"),
        (Value::Double(1.0), "07 3ff0000000000000"),
        (Value::Float(1.0), "08 3f800000"),
        (Value::Text("😀".into()), "09 0004 f09f9880"),
        (Value::Bytes(vec![7].into()), "0a 00000001 07"),
        (Value::Text("a".repeat(8191)), &long_text),
    ];
    for (value, bytes) in cases {
        assert_eq!(primitive_map::encode(&named_k(value.clone())), map_of(bytes));
        assert_eq!(primitive_map::decode(&map_of(bytes)), Ok(named_k(value)));
    }
}

#[test]
fn what_only_peers_write_is_read_or_refused() {
    let cases = [
        (vec![], Ok(vec![])),
        (hex("ffffffff"), Ok(vec![])),
        (map_of("09 0008 eda0bdedb880 c080"), Ok(named_k(Value::Text("😀\0".into())))),
        (map_of("0b 00000001 0001 6b 0c 00000001 00"), Ok(vec![])),
        (hex("7fffffff"), Err(DecodeError::Truncated)),
        (map_of("0c 7fffffff 00"), Err(DecodeError::Truncated)),
        (map_of("0a 7fffffff"), Err(DecodeError::Truncated)),
        (map_of("0d ffffffff"), Err(DecodeError::NegativeLength(-1))),
        (map_of("0e"), Err(DecodeError::UnknownValueTag(14))),
        (map_of(&"0c 00000001".repeat(10_000)), Err(DecodeError::TooDeep(32))),
        (map_of(&"0b 00000001 0000".repeat(10_000)), Err(DecodeError::TooDeep(32))),
    ];
    for (index, (map, expected)) in cases.into_iter().enumerate() {
        assert_eq!(primitive_map::decode(&map), expected, "case {index}");
    }
}

#[test]
fn amending_replaces_and_removes_by_name_and_keeps_the_bytes_of_the_rest() {
    let list = "0001 6c 0c 00000001 09 0002 c080";
    let amended = primitive_map::amend(
        &hex(&format!("00000003 0001 6b 00 0001 6d 00 {list}")),
        &named_k(Value::Byte(1)),
        &["m"],
    );
    assert_eq!(amended.unwrap(), hex(&format!("00000002 {list} 0001 6b 02 01")));
}
