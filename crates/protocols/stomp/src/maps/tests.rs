use super::*;

fn map(entries: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<(String, Item)> {
    entries.into_iter().map(|(key, value)| (key.to_owned(), Item::Value(value))).collect()
}

#[test]
fn every_type_comes_back_in_either_notation() {
    let all = map([
        ("<text> & \"é\"", Value::Text(" 12\r\n🚢 ".into())),
        ("empty", Value::Text(String::new())),
        ("null", Value::Null),
        ("bool", Value::Bool(true)),
        ("byte", Value::Byte(-1)),
        ("char", Value::Char(0xe9)),
        ("short", Value::Short(2)),
        ("int", Value::Int(3)),
        ("long", Value::Long(i64::MIN)),
        ("float", Value::Float(0.1)),
        ("double", Value::Double(f64::NEG_INFINITY)),
        ("bytes", Value::Bytes(vec![0, 255].into())),
    ]);
    for notation in [Notation::Xml, Notation::Json] {
        for entries in [&all[..], &all[..1], &[]] {
            let written = write_map(entries, notation);
            assert_eq!(read_map(written.as_bytes(), notation).as_deref(), Ok(entries), "{written}");
        }
    }
}

#[test]
fn a_stream_keeps_its_order() {
    let items = [Value::Int(1), Value::Text("a".into()), Value::Int(2)].map(Item::Value);
    assert_eq!(
        write_list(&items, Notation::Json),
        r#"{"list":[{"int":1},{"string":"a"},{"int":2}]}"#
    );
}

#[test]
fn what_is_not_a_flat_map_is_refused_with_the_cause() {
    let (deep_xml, deep_json) = ("<map>".repeat(100_000), "[".repeat(100_000));
    let long_key =
        write_map(&[("k".repeat(MAX_KEY_BYTES + 1), Item::Value(Value::Null))], Notation::Xml);
    for (notation, body, cause) in [
        (Notation::Xml, "<map><entry><string>a</string></entry></map>", "a string and a value"),
        (Notation::Xml, "<map><entry><string>a</string><int>x</int></entry></map>", "the type"),
        (Notation::Xml, "<map><entry><string>&x;</string></entry></map>", "entity"),
        (Notation::Xml, "<!DOCTYPE map><map/>", "not a <map>"),
        (Notation::Xml, "<map></entry>", "well-formed"),
        (Notation::Xml, &long_key, "16 KiB"),
        (Notation::Xml, &deep_xml, "not a <map>"),
        (Notation::Json, r#"{"a":1}"#, "no member"),
        (Notation::Json, r#"{"map":{"a":1}}"#, "other than"),
        (Notation::Json, r#"{"map":{"entry":{"string":"a","map":{}}}}"#, "plain values"),
        (Notation::Json, &deep_json, "recursion"),
        (Notation::Json, &" ".repeat(MAX_WHOLE_BODY_BYTES + 1), "1 MiB"),
    ] {
        let refusal = read_map(body.as_bytes(), notation).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
